"""The scripted recordings that the benchmarks clone. Each folder is made once, and kept in the cache."""

from itertools import count
from pathlib import Path

from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.precedence import load_settings
from minerl_agent.configuration.run_settings import RECORDING_WORLDS
from minerl_agent.recording.episodes import EpisodeSpec, record_stream
from minerl_agent.recording.styles import HUMAN, PLAYER_NAMES, play_unseen
from minerl_agent.recording.teacher_cache import stream_folder, teacher_root
from mlagents_wrapper.dataset.arrays import read_rewards
from mlagents_wrapper.dataset.discovery import find_streams
from mlagents_wrapper.settings import Curation
from mlagents_wrapper.tasks import DEFAULT_ENV, get_task

CURATED_STEPS = 272_000
_TASK = get_task(DEFAULT_ENV)
_LONGEST = Curation().max_steps
_MOST_CUT = 300
_WORLDS_A_TASK = 2500


def human_style() -> Path:
    """The streams of `record --style human` that curation keeps. A quick unseen play finds their worlds."""
    root = teacher_root(HUMAN).with_suffix(".curated")
    finished_mark = root / "whole"
    if finished_mark.exists():
        return root
    steps = 0
    for world in count(RECORDING_WORLDS):
        rewards = play_unseen(DEFAULT_ENV, world, HUMAN, _LONGEST + _MOST_CUT).recorded.episode.rewards
        if rewards.max() < _TASK.goal_reward or len(rewards) > _LONGEST:
            continue
        steps += len(rewards)
        if steps > CURATED_STEPS:
            break
        folder = stream_folder(root, DEFAULT_ENV, world, PLAYER_NAMES[HUMAN])
        record_stream(EpisodeSpec(DEFAULT_ENV, style=HUMAN), world, folder)
    finished_mark.touch()
    return root


def human_style_with_extra() -> Path:
    """With as many runs of any outcome as the `diamond` preset takes, each task's in worlds of their own."""
    root = human_style()
    extra = load_settings(Flags("diamond"), "diamond").imitation.demonstrations.extra or {}
    for number, (env_id, multiple) in enumerate(extra.items(), start=1):
        worlds = count(RECORDING_WORLDS + number * _WORLDS_A_TASK)
        steps = 0
        while steps < multiple * CURATED_STEPS:
            world = next(worlds)
            folder = stream_folder(root, env_id, world, PLAYER_NAMES[HUMAN])
            if record_stream(EpisodeSpec(env_id, style=HUMAN), world, folder):
                steps += len(read_rewards(*find_streams(folder)))
    return root
