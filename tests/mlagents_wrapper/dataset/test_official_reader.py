"""Our reader against minerl's own."""

import json
import shutil
import subprocess
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from minerl_agent.configuration.run_settings import RECORDING_WORLDS
from minerl_agent.recording.episodes import EpisodeSpec, record_stream
from minerl_agent.recording.teacher_cache import stream_folder
from mlagents_wrapper.dataset.arrays import read_recording
from mlagents_wrapper.dataset.discovery import find_streams
from mlagents_wrapper.tasks import BUTTONS, DEFAULT_ENV, ITEM_ACTIONS, get_task
from tests.helpers.minerls import python_with_minerl
from tests.helpers.streams import (
    DIAMOND,
    busy_episode,
    hands_holding,
    real_treechop_stream,
    rewrite_arrays,
    to_2019_layout,
    write_stream,
)
from trainers import demo_to_buffer

CLIP_FRAMES = {"treechop1": 2130, "odia2": 234, "odia3": 1169, "navigate1": 202}
TEACHERS_TICKS = 2500


def with_clip(folder, clip, shared_data):
    shutil.copyfile(shared_data / f"minerl/clips/{clip}.mp4", folder / "recording.mp4")
    (folder / "metadata.json").write_text(
        json.dumps({"true_video_frame_count": CLIP_FRAMES[clip], "total_reward": 0})
    )
    return folder


def teachers_streams(root, _request):
    """A short opening is enough, since minerl's reader is slow and the real clips' streams use every item."""
    spec = EpisodeSpec(DEFAULT_ENV, length=TEACHERS_TICKS)
    folder = record_stream(spec, RECORDING_WORLDS, stream_folder(root, DEFAULT_ENV, RECORDING_WORLDS))
    actions, rewards, inventory, _ = read_recording(find_streams(folder)[0], DIAMOND).episode
    assert actions.items.any(axis=0).sum() >= 4 and rewards.any() and inventory.any()
    return [folder]


def real_clips_streams(root, request):
    shared_data, navigate = request.getfixturevalue("shared_data"), get_task("MineRLNavigate-v0")
    folders = [with_clip(real_treechop_stream(root, shared_data), "treechop1", shared_data)]
    for clip, steps in [("odia2", 233), ("odia3", 900)]:
        hands = hands_holding(*["none", "iron_axe"] * steps)[: steps + 1]
        folders.append(
            with_clip(
                write_stream(root, f"v3_{clip}", busy_episode(steps), frames=(), hands=hands),
                clip,
                shared_data,
            )
        )
    episode = busy_episode(170, task=navigate)
    return [
        *folders,
        with_clip(write_stream(root, "v3_navigate", episode, navigate, ()), "navigate1", shared_data),
    ]


@pytest.mark.parametrize("make_streams", [teachers_streams, real_clips_streams])
@pytest.mark.parametrize("version", ["0.4.4", "0.2.9"])
def test_frames_actions_rewards_and_inventories_equal_minerls(tmp_path, request, version, make_streams):
    command, environment = python_with_minerl(version, "tests.helpers.official_reader")
    folders = make_streams(tmp_path / "data", request)
    if version == "0.2.9":
        for folder in folders:
            rewrite_arrays(folder, partial(to_2019_layout, task=get_task(folder.parent.name)))
    subprocess.run([*command, tmp_path, *folders], env=environment, check=True, cwd=tmp_path)

    for folder in folders:
        theirs, task = dict(np.load(Path(tmp_path, f"{folder.name}.npz"))), get_task(folder.parent.name)
        actions, rewards, inventory, _ = read_recording(find_streams(folder)[0], task).episode
        ours = {"reward": rewards, "action camera": actions.camera}
        ours |= {f"action {button}": actions.buttons[:, i] for i, button in enumerate(BUTTONS)}
        ours |= {f"inventory {item}": inventory[:, i] for i, item in enumerate(task.items)}
        for i, (verb, names) in enumerate(ITEM_ACTIONS.items()):
            if verb in task.item_actions:
                indices = actions.items[:, i]
                ours[f"action {verb}"] = indices if version == "0.2.9" else np.array(names)[indices]
        _, buffer = demo_to_buffer(folder, 1, demonstrations={"require_success": False, "max_steps": None})
        rows = buffer.update_buffer
        ours |= {f"row {key}": field[:] for key, field in rows.items()} | {"pov": rows["visual_obs0"][:]}

        assert ours.keys() == theirs.keys()
        for key in ("pov", "row visual_obs0"):
            assert np.abs(ours.pop(key).astype(np.int16) - theirs[key]).max() <= 2
        for key, values in ours.items():
            assert np.array_equal(values, theirs[key]), (folder.name, key)
