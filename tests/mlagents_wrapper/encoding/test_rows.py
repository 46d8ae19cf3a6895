"""The ways that one recording becomes more, or better, rows."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from mlagents_wrapper import MineRLToMLAgentWrapper
from mlagents_wrapper.encoding.actions import branches
from mlagents_wrapper.encoding.mirror import mirror_steps
from mlagents_wrapper.encoding.rows import RowOptions, encode_episode, split_by_offset
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.tasks import BUTTONS, get_task
from tests.helpers.streams import DIAMOND, busy_episode, frame_numbers, idle_episode, write_stream
from trainers import demo_to_buffer, load_demonstration

SKIP_4 = WrapperSettings(frame_skip=4)


def named(actions):
    choices = branches(DIAMOND, SKIP_4).values()
    return [" ".join(names[i] for names, i in zip(choices, row, strict=True) if i) for row in actions]


@given(st.integers(0, 2**32), st.integers(1, 6), st.integers(1, 80))
def test_every_offset_starts_a_decision_on_every_tick_and_loses_nothing_at_any_offset(seed, skip, steps):
    episode, settings = busy_episode(steps + 12, seed), WrapperSettings(frame_skip=skip)
    rows, counts = encode_episode(episode, DIAMOND, settings, RowOptions(every_offset=True))
    plain, plain_counts = encode_episode(episode, DIAMOND, settings, RowOptions())
    passes = split_by_offset(rows)
    assert len(passes) == skip
    assert passes[0].tobytes() == plain.tobytes()
    assert counts == plain_counts
    assert set(rows["tick"]) == set(range(steps + 12))
    for each in passes:
        assert each["rewards"].sum() == episode.rewards.sum()
        assert (
            each["actions"][:, -len(DIAMOND.item_actions) :].sum(axis=0) == episode.actions.items.sum(axis=0)
        ).all()
        assert not each["prev_action"][0].any()


def test_the_cuts_of_a_stream_share_its_episode_number_and_no_sequence_joins_them(tmp_path):
    for name in "ab":
        write_stream(tmp_path, f"v3_{name}-1", idle_episode(30, [1024]))
    options = {"settings": {"frame_skip": 2}, "demonstrations": {"every_offset": True}}
    fields = demo_to_buffer(tmp_path, 16, **options)[1].update_buffer
    assert fields["episode"][:, -1].tolist() == [0, 0, 1, 1]
    assert fields["masks"][:].sum(axis=1).tolist() == [15, 16, 15, 16]
    assert (frame_numbers(fields["visual_obs0"][1]) - 1000).tolist() == [0, *range(1, 30, 2)]
    assert sum(info.local_done[0] for info in load_demonstration(tmp_path, **options)[1]) == 4


def test_skipping_pauses_gives_an_item_action_the_movement_that_follows_it():
    episode = idle_episode(22)
    buttons, camera, items = episode.actions
    buttons[:4, BUTTONS.index("forward")] = buttons[14:18, BUTTONS.index("attack")] = True
    camera[5, 1], items[9, 0] = 2, 4  # a resting hand's drift, then the table
    rows, _ = encode_episode(episode, DIAMOND, SKIP_4, RowOptions(skip_pauses=True))
    assert rows["tick"].tolist() == [0, 8, 14, 18]
    assert named(rows["actions"]) == ["forward", "attack crafting_table", "attack +2", ""]
    assert named(rows["prev_action"][1:]) == named(rows["actions"][:-1])


@pytest.mark.parametrize("env_id", ["MineRLObtainDiamond-v0", "MineRLNavigate-v0"])
def test_mirrored_rows_are_those_of_the_mirrored_episode(env_id):
    task, sides = get_task(env_id), [BUTTONS.index("left"), BUTTONS.index("right")]
    episode, opposite = busy_episode(200, task=task), busy_episode(200, task=task)
    opposite.actions.buttons[:, sides] = episode.actions.buttons[:, sides[::-1]]
    opposite.actions.camera[:, 1] *= -1
    opposite.compass[:] *= -1
    rows, expected = (encode_episode(e, task, SKIP_4, RowOptions())[0] for e in (episode, opposite))
    frames = np.random.default_rng(0).integers(256, size=(len(rows), 64, 64, 3), dtype=np.uint8)
    steps = {key: rows[key].copy() for key in ("vector_obs", "actions", "prev_action")}
    steps["visual_obs0"] = frames.copy()

    mirror_steps(steps, np.arange(1, len(rows)), MineRLToMLAgentWrapper.get_brain_params(env_id, SKIP_4))
    mirrored_frames = steps.pop("visual_obs0")
    assert (mirrored_frames[1:] == frames[1:, :, ::-1]).all()
    assert (mirrored_frames[0] == frames[0]).all()
    for key, values in steps.items():
        np.testing.assert_allclose(values, np.concatenate([rows[key][:1], expected[key][1:]]), atol=1e-6)


def test_skipping_pauses_counts_each_turn_once():
    episode = idle_episode(20)
    episode.actions.items[[3, 4], 2], episode.actions.camera[10, 1] = 3, 22.5
    rows, _ = encode_episode(episode, DIAMOND, SKIP_4, RowOptions(skip_pauses=True))
    assert named(rows["actions"]) == ["planks", "planks", "+22.5", ""]


@pytest.mark.parametrize(("bins", "degrees", "ticks"), [((20, 40), 20, [4, 12]), ((0.5, 1, 2), 2, [12])])
def test_a_pause_is_judged_in_degrees_whatever_the_bins(bins, degrees, ticks):
    episode, settings = idle_episode(16), WrapperSettings(frame_skip=4, camera_bins=bins)
    episode.actions.camera[5, 0] = degrees
    rows, _ = encode_episode(episode, DIAMOND, settings, RowOptions(skip_pauses=True))
    assert rows["tick"].tolist() == ticks


def test_a_skipped_pause_takes_no_time_on_the_clones_clock():
    def last_features(pause):
        episode = idle_episode(16 + pause)
        episode.actions.buttons[:12, 0] = True
        return encode_episode(episode, DIAMOND, SKIP_4, RowOptions(skip_pauses=True))[0]["vector_obs"][-1]

    assert (last_features(0) == last_features(400)).all()
