"""The scripted recordings that the benchmarks clone. Each folder is made once, and kept in the cache."""

import shutil
from itertools import count
from pathlib import Path

from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.precedence import load_settings
from minerl_agent.configuration.run_settings import RECORDING_WORLDS
from minerl_agent.recording.episodes import EpisodeSpec, record_stream
from minerl_agent.recording.recorder import write_down
from minerl_agent.recording.styles import HUMAN, PLAYER_NAMES, play_unseen
from minerl_agent.recording.teacher_cache import record_enough, stream_folder, teacher_root
from mlagents_wrapper.dataset.arrays import read_recording, read_rewards
from mlagents_wrapper.dataset.curation import curate
from mlagents_wrapper.dataset.discovery import find_streams
from mlagents_wrapper.dataset.writer import episode_arrays, new_stream_folder, write_arrays_and_metadata
from mlagents_wrapper.settings import Curation
from mlagents_wrapper.tasks import DEFAULT_ENV, HELD_ITEMS, get_task

CURATED_STEPS = 272_000
_TASK, _LONGEST = get_task(DEFAULT_ENV), Curation().max_steps
_MOST_CUT = 300
_WORLDS_A_TASK = 2500


def human_style(root: Path | None = None) -> Path:
    """The streams of `record --style human` that curation keeps. A quick unseen play finds their worlds."""
    root = root or teacher_root(HUMAN).with_suffix(".curated")
    whole, steps = root / "whole", 0
    for world in () if whole.exists() else count(RECORDING_WORLDS):
        rewards = play_unseen(DEFAULT_ENV, world, HUMAN, _LONGEST + _MOST_CUT).recorded.episode.rewards
        if rewards.max() >= _TASK.goal_reward and len(rewards) <= _LONGEST:
            if (steps := steps + len(rewards)) > CURATED_STEPS:
                break
            folder = stream_folder(root, DEFAULT_ENV, world, PLAYER_NAMES[HUMAN])
            record_stream(EpisodeSpec(DEFAULT_ENV, style=HUMAN), world, folder)
    whole.touch()
    return root


def human_style_with_extra() -> Path:
    """With as many runs of any outcome as the `diamond` preset takes, each task's in worlds of their own."""
    root = human_style()
    extra = load_settings(Flags("diamond"), "diamond").imitation.demonstrations.extra or {}
    for number, (env_id, multiple) in enumerate(extra.items(), start=1):
        steps, worlds = 0, count(RECORDING_WORLDS + number * _WORLDS_A_TASK)
        while steps < multiple * CURATED_STEPS:
            folder = stream_folder(root, env_id, world := next(worlds), PLAYER_NAMES[HUMAN])
            if record_stream(EpisodeSpec(env_id, style=HUMAN), world, folder):
                steps += len(read_rewards(*find_streams(folder)))
    return root


def tidy_written_down() -> Path:
    """The curated tidy streams, with the same videos, as the real recorder would have labelled them."""
    tidy = record_enough(DEFAULT_ENV, Curation(), CURATED_STEPS, lambda: False)
    root = teacher_root(HUMAN).with_suffix(".written_down")
    for verdict in curate(find_streams(tidy / DEFAULT_ENV), Curation(max_total_steps=CURATED_STEPS)):
        stream, metadata = verdict.stream, verdict.stream.metadata()
        if verdict.kept and not (folder := root / DEFAULT_ENV / stream.name).exists():
            live, _, hands = read_recording(stream, _TASK)
            recorded = write_down(live, [HELD_ITEMS[hand] for hand in hands], _TASK, metadata["world"])
            with new_stream_folder(folder) as partial:
                shutil.copy(Path(stream.folder, stream.video), partial)
                arrays = episode_arrays(recorded.episode, _TASK, recorded.hands)
                frames = metadata["true_video_frame_count"]
                write_arrays_and_metadata(partial, stream.name, arrays, frames, simulated=True)
    return root
