import json
from dataclasses import replace

import av
import numpy as np
import pytest

from minerl_agent.configuration.precedence import resolve_settings
from mlagents_wrapper.formats.video_writer import write_video
from mlagents_wrapper.tasks import BUTTONS, ITEMS
from tests.helpers.command_line import refusal_of, result_of, run
from tests.helpers.streams import ALL_REWARDS, frame_numbers, idle_episode, write_stream


def audited(capfd, folder):
    return result_of(capfd, "demos", folder)["streams"][0]


def sound_stream(root, episode, name="v3_a"):
    metadata = (folder := write_stream(root, name, episode)) / "metadata.json"
    metadata.write_text(
        json.dumps(json.loads(metadata.read_text()) | {"success": bool(episode.rewards.max() == 1024)})
    )
    return folder


@pytest.mark.parametrize(
    ("rewards", "item"), [(0, None), (3, "stick"), (4, "crafting_table"), (9, "iron_ore"), (12, "diamond")]
)
def test_the_furthest_item_is_shown_and_a_sound_stream_has_no_warning(capfd, project, rewards, item):
    row = audited(capfd, sound_stream(project, idle_episode(50, ALL_REWARDS[:rewards])))
    assert (row["furthest_item"], row["warnings"]) == (item, [])


@pytest.mark.parametrize(("player", "preset"), [("simulated_teacher", "quick"), ("a", "diamond")])
def test_streams_are_judged_by_the_preset_that_would_train_on_them(
    capfd, project, monkeypatch, player, preset
):
    def with_no_room_in_the_preset(flags, name, env_id=None):
        limit = ("demonstrations.max_total_steps=1",) * (name == preset)
        return resolve_settings(replace(flags, assignments=limit), name, env_id)

    monkeypatch.setattr("minerl_agent.cli.list_demos.resolve_settings", with_no_room_in_the_preset)
    folder = sound_stream(project, idle_episode(50, ALL_REWARDS), f"v3_{player}-1")
    assert "past the first 1 " in audited(capfd, folder)["reason"]


def test_each_known_fault_is_warned_of(capfd, project):
    episode = idle_episode(1000, ALL_REWARDS)
    episode.actions.buttons[:300, 0] = True
    episode.actions.items[10, 2] = 3  # these planks were crafted, and the sticks were not
    episode.inventory[11:, [ITEMS.index("planks"), ITEMS.index("stick")]] = 4
    row = audited(capfd, write_stream(project, "v3_tempting_capers_shapeshifter-14_1-2", episode))
    assert not row["kept"]
    assert row["warnings"] == [
        "this player is on minerl's blacklist: their moves were recorded as no-ops",
        "items gained with no craft action: stick 1x",
        "no keys for 700 steps in a row, from step 300",
        "the success flag says False, and the rewards say True",
    ]


def test_wrong_metadata_is_warned_of_and_changes_nothing(capfd, project):
    folder = write_stream(project, episode=idle_episode(50, ALL_REWARDS))
    (folder / "metadata.json").write_text('{"success": "True", "duration_steps": 99999}', "utf-16")
    row = audited(capfd, folder)
    assert (row["kept"], row["warnings"]) == (
        True,
        ["metadata.json gives duration_steps as 99999, and the files as 50"],
    )


def test_the_obfuscated_variant_is_listed_and_refused_by_name(capfd, shared_data):
    root = shared_data / "minerl/streams/MineRLTreechopVectorObf-v0"
    row = audited(capfd, root)
    assert (row["steps"], row["total_reward"], row["kept"]) == (1746, 64, False)
    assert "obfuscated" in row["reason"]
    for flags in ((), ("--env", root.name)):
        assert "obfuscated (VectorObf)" in refusal_of(capfd, "train", "--data-root", root, *flags)


def test_the_preview_shows_each_action_beside_its_frame(capfd, project):
    episode = idle_episode(24, ALL_REWARDS)
    episode.actions.buttons[8:12, BUTTONS.index("attack")] = True
    write_stream(project / "data", "v3_player-1", episode)
    assert "The nearest is v3_player-1" in refusal_of(capfd, "demos", "--preview", "player")
    with av.open(result_of(capfd, "demos", "--preview", "player-1")["preview"]) as video:
        frames = np.array([frame.to_ndarray(format="rgb24") for frame in video.decode()])
    assert frame_numbers(frames[:, ::4, :256:4]).tolist() == list(range(1000, 1024))
    panels = frames[:, :, 260:].astype(int)
    highlighted = (panels[..., 0] - panels[..., 2] > 80).any(axis=(1, 2))
    assert np.flatnonzero(highlighted).tolist() == [8, 9, 10, 11]


def test_a_preview_replaces_a_preview_and_no_other_video_of_its_size(capfd, project):
    preview = "demos", "--preview", write_stream(project, episode=idle_episode(24, ALL_REWARDS))
    assert result_of(capfd, *preview) == result_of(capfd, *preview)
    write_video(project / "mine.mp4", np.zeros((3, 256, 768, 3), np.uint8))
    assert "left as it is" in refusal_of(capfd, *preview, "--output", "mine.mp4")


def bulk_craft():
    episode = idle_episode(60, ALL_REWARDS)
    episode.inventory[:21, ITEMS.index("log")], episode.inventory[21:, ITEMS.index("planks")] = 11, 44
    episode.actions.items[20, 2] = 3
    return episode


def test_the_listing_says_what_was_repaired(capfd, project):
    folder = sound_stream(project, bulk_craft())
    labels = {"craft": {"recorded": 1, "repaired": 11}}
    assert audited(capfd, folder)["repairs"] == {"labels": labels, "inventory_ticks": 10, "first_pitch": 0}
    assert "repaired: craft 1 labels to 11; the inventory on 10 ticks" in run(capfd, "demos", folder)[1]
    off = result_of(capfd, "demos", folder, "--set", "demonstrations.repair_labels=false")
    assert off["streams"][0]["repairs"] is None


def test_the_preview_shows_raw_and_repaired_labels_side_by_side(capfd, project):
    folder = write_stream(project, episode=bulk_craft())
    with av.open(result_of(capfd, "demos", "--preview", folder)["preview"]) as video:
        frames = np.array([frame.to_ndarray(format="rgb24") for frame in video.decode()]).astype(int)
    highlighted = frames[..., 0] - frames[..., 2] > 80
    raw, repaired = (highlighted[:, :, left : left + 250].any(axis=(1, 2)) for left in (260, 516))
    assert (raw.argmax(), repaired.argmax()) == (20, 8)  # the decision that ends at tick 10
