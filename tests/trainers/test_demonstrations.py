import subprocess
import sys

import numpy as np
import pytest

from mlagents_wrapper import MineRLToMLAgentWrapper as Wrapper
from mlagents_wrapper.encoding.ticks import actions_from_dicts, actions_to_dicts
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import DEFAULT_ENV, ITEMS
from tests.helpers.streams import (
    ALL_REWARDS,
    DIAMOND,
    busy_episode,
    frame_numbers,
    idle_episode,
    real_treechop_stream,
    write_stream,
)
from tests.helpers.toys import ScriptedEnv, observation
from trainers import BCTrainer, demo_to_buffer, load_demonstration, make_demo_buffer


def assert_same_rows(one, other):
    assert one.update_buffer.keys() == other.update_buffer.keys()
    for key, field in one.update_buffer.items():
        assert np.array_equal(field, other.update_buffer[key]), key


@pytest.mark.parametrize("surplus", [0, 1, 40])
@pytest.mark.parametrize("skip", [1, 4])
def test_each_action_is_paired_with_the_frame_seen_before_it(tmp_path, surplus, skip):
    episode = idle_episode(150, ALL_REWARDS)
    episode.actions.buttons[20 : 20 + skip, 0] = True
    episode.inventory[21:, ITEMS.index("log")] = 1
    write_stream(tmp_path, episode=episode, surplus=surplus)
    brain, buffer = demo_to_buffer(tmp_path, 1, settings={"frame_skip": skip})
    rows = buffer.update_buffer
    ticks = frame_numbers(rows["visual_obs0"]) - 1000
    assert ticks.tolist() == list(range(0, 150, skip))
    attack = brain.vector_action_descriptions.index("attack")
    assert ticks[rows["actions"][:, attack] == 1].tolist() == [20]
    assert ticks[rows["prev_action"][:, attack] == 1].tolist() == [20 + skip]
    assert ticks[rows["vector_obs"][:, : len(ITEMS)].any(axis=1)][0] == 20 + skip
    assert (rows["done"][:].sum(), rows["done"][-1], rows["rewards"][:].sum()) == (1, True, 1571)


def test_an_env_id_is_looked_up_under_the_data_root_and_sequences_stay_in_their_episode(
    tmp_path, monkeypatch
):
    write_stream(tmp_path, "v3_a", busy_episode(20))
    write_stream(tmp_path, "v3_b", busy_episode(17))
    write_stream(tmp_path, "v3_failed", idle_episode(30, [1]))
    monkeypatch.setenv("MINERL_DATA_ROOT", str(tmp_path))
    rows = demo_to_buffer(DEFAULT_ENV, 8)[1].update_buffer
    assert (rows["visual_obs0"].shape, rows["visual_obs0"].dtype) == ((6, 8, 64, 64, 3), np.uint8)
    assert rows["masks"][:].sum(axis=1).tolist() == [4, 8, 8, 1, 8, 8]
    assert frame_numbers(rows["visual_obs0"][3]).tolist() == [0] * 7 + [1000]


def test_the_testing_stage_touches_no_data(tmp_path, monkeypatch):
    monkeypatch.setenv("EVALUATION_STAGE", "testing")
    monkeypatch.setenv("MINERL_DATA_ROOT", str(tmp_path / "absent"))
    for path in (DEFAULT_ENV, tmp_path / "absent"):
        brain, buffer = demo_to_buffer(path, 1)
        assert brain == Wrapper.get_brain_params(DEFAULT_ENV)
        assert len(buffer) == len(buffer.update_buffer) == 0


@pytest.mark.parametrize(("skip", "drop_idle", "length"), [(1, False, 1), (4, True, 1), (3, False, 5)])
def test_a_users_own_loop_gives_the_same_rows(tmp_path, skip, drop_idle, length):
    episodes, settings, infos = [busy_episode(70, seed) for seed in (1, 2)], {"frame_skip": skip}, []
    brain = Wrapper.get_brain_params(DEFAULT_ENV, settings)
    for number, episode in enumerate(episodes):
        frames = demo_to_buffer(write_stream(tmp_path, f"v3_{number}", episode), 1)[1].update_buffer[
            "visual_obs0"
        ]
        for t, action in enumerate([None, *actions_to_dicts(episode.actions, DIAMOND)]):
            ob = observation(frames[min(t, 69)], **dict(zip(ITEMS, episode.inventory[t], strict=True)))
            reward = episode.rewards[t - 1] if t else 0
            info = Wrapper.create_brain_info(ob, "player", brain, reward, t == 70, {}, action, False)
            infos.append(Wrapper.process_brain_info_through_wrapped_envs(DEFAULT_ENV, info, settings))
    _, expected = demo_to_buffer(tmp_path, length, brain, demonstrations={"drop_idle": drop_idle})
    assert_same_rows(make_demo_buffer(infos, brain, length, drop_idle=drop_idle), expected)


def test_one_recorded_action_becomes_branch_indices():
    brain = Wrapper.get_brain_params(DEFAULT_ENV)
    info = Wrapper.create_brain_info(observation(), 0, brain, action={"back": 1, "craft": "stick"})
    actions = Wrapper.process_brain_info_through_wrapped_envs(DEFAULT_ENV, info).previous_vector_actions
    assert actions.tolist() == [[2, 0, 0, 0, 0, 0, 0, 0, 0, 2, 0, 0]]


def test_load_demonstration_and_make_demo_buffer_agree_with_demo_to_buffer(tmp_path):
    for seed in (1, 2):
        write_stream(tmp_path, f"v3_{seed}", busy_episode(30, seed))
    brain, infos, total = load_demonstration(tmp_path)
    assert total == len(infos) == 62
    assert_same_rows(make_demo_buffer(infos, brain, 4), demo_to_buffer(tmp_path, 4)[1])


def test_live_play_and_its_recording_give_the_same_features_and_actions(tmp_path):
    episode = busy_episode(80)
    observations = [observation(**dict(zip(ITEMS, row, strict=True))) for row in episode.inventory]
    env = Wrapper(ScriptedEnv([(ob, 0, False, {}) for ob in observations[1:]], observations[0]))
    decisions = np.random.default_rng(0).integers(
        env.brain_parameters.vector_action_space_size, size=(80, 12)
    )
    decisions[:, 5] %= 4  # looking mostly up, since the wrapper cuts a turn short of straight down
    live = [env.reset(), *map(env.step, decisions)]
    write_stream(tmp_path, episode=episode._replace(actions=actions_from_dicts(env.env.actions)))
    recorded, played = demo_to_buffer(tmp_path, 1)[1], make_demo_buffer(live, env.brain_parameters, 1)
    for key in ("vector_obs", "prev_action", "actions"):
        assert np.array_equal(recorded.update_buffer[key], played.update_buffer[key])


def test_the_real_treechop_run_loads_and_is_cloned(tmp_path, shared_data, caplog):
    folder = real_treechop_stream(tmp_path, shared_data)
    brain, buffer = demo_to_buffer(folder, 1)
    assert (brain.brain_name, buffer.update_buffer["visual_obs0"].shape) == (
        "MineRLTreechop-v0",
        (1528, 64, 64, 3),
    )
    parameters = {
        "demo_path": folder,
        "batch_size": 64,
        "learning_rate": 1e-3,
        "max_steps": 100,
        "batches_per_epoch": 100,
    }
    trainer = BCTrainer(brain, parameters, True, False, 0, "treechop")
    trainer.update_policy()
    losses = trainer.stats["Losses/Cloning Loss"]
    assert np.mean(losses[-10:]) < losses[0] / 2
    with caplog.at_level("INFO"):
        demo_to_buffer(folder, 1, settings={"frame_skip": 4})
    assert "14.9% of decisions turn over 22.5°" in caplog.text


def test_a_bad_sequence_length_is_named(tmp_path):
    with pytest.raises(UserError, match="sequence_length"):
        demo_to_buffer(write_stream(tmp_path), 0)


def test_loading_imports_neither_tensorflow_nor_minerl(tmp_path):
    script = (
        "import sys; from trainers import Buffer, demo_to_buffer; demo_to_buffer(sys.argv[1], 1);"
        "import mlagents_wrapper.workers.env_pool;"
        "print({'tensorflow', 'minerl', 'gym', 'numba'} & set(sys.modules))"
    )
    assert (
        subprocess.check_output([sys.executable, "-c", script, write_stream(tmp_path)], text=True)
        == "set()\n"
    )
