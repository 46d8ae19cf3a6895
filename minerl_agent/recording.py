"""Records the scripted teacher in MineRL's own format."""

import hashlib
import logging
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing
from functools import cache
from pathlib import Path

import numpy as np

import minerl_sim
from minerl_agent.settings import RECORDING_WORLDS
from mlagents_wrapper.dataset.curation import Verdict, curate, reached_goal
from mlagents_wrapper.dataset.discovery import find_streams
from mlagents_wrapper.dataset.stream import SIMULATED_PLAYER
from mlagents_wrapper.dataset.writer import (
    episode_arrays,
    new_stream_folder,
    write_arrays_and_metadata,
    write_video,
)
from mlagents_wrapper.errors import UserError
from mlagents_wrapper.files import cache_root
from mlagents_wrapper.processes import parallel_map
from mlagents_wrapper.progress import progress_bar
from mlagents_wrapper.settings import Curation
from mlagents_wrapper.tasks import get_task
from mlagents_wrapper.ticks import Episode, actions_from_dicts, read_compass, read_inventory

log = logging.getLogger("minerl_agent")
HUMAN_CURATED_STEPS = 272_000
_SURPLUS_FRAMES = (26, 60)
_MOST_WORLDS = 5000
_MOST_WORLDS_IN_VAIN = 30


def teacher_root() -> Path:
    """Named for the world's code, so that recordings of another world are never mixed in."""
    package = Path(minerl_sim.__file__).parent
    sources = sorted([*package.rglob("*.py"), *package.rglob("*.yaml")])
    return cache_root() / "teacher" / hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:12]


def record_worlds(root: Path, env_id: str, first: int, count: int, curation: Curation) -> list[Verdict]:
    if root.exists() and not all(stream.simulated for stream in find_streams(root)):
        raise UserError(f"{root} holds human recordings. Give the teacher's a folder of their own.")
    verdicts = []
    with progress_bar("Recording", count) as show:
        for verdict in _recorded(root, env_id, range(first, first + count), curation):
            verdicts.append(verdict)
            show(len(verdicts))
    return verdicts


def record_enough(env_id: str, curation: Curation, steps: int, stop: Callable[[], bool]) -> Path:
    """Record world after world until curation keeps `steps`, or `stop()`. Earlier recordings are reused."""
    root, kept, in_vain = teacher_root(), 0, 0
    with (
        progress_bar("Recording the teacher", steps) as show,
        closing(_recorded(root, env_id, range(_MOST_WORLDS), curation)) as verdicts,
    ):
        for verdict in verdicts:
            kept += verdict.steps * verdict.kept
            in_vain = 0 if verdict.kept else in_vain + 1
            show(min(kept, steps))
            if kept > steps or in_vain > _MOST_WORLDS_IN_VAIN or (kept and stop()):
                break
    return root


def _recorded(root: Path, env_id: str, numbers: Sequence[int], curation: Curation) -> Generator[Verdict]:
    """In order, whichever worker finishes first."""
    get_task(env_id)
    curation = curation.model_copy(update={"streams": None, "max_total_steps": None})  # each is judged alone
    finished: dict[int, Path] = {}
    start = next((i for i, n in enumerate(numbers) if not _folder(root, env_id, n).exists()), len(numbers))
    for number in numbers[:start]:
        yield from curate(find_streams(_folder(root, env_id, number)), curation)
    jobs, wanted = [(root, env_id, number) for number in numbers[start:]], 0
    for index, folder in parallel_map(f"{__name__}:record_episode", jobs):
        finished[index] = folder
        while wanted in finished:
            yield from curate(find_streams(finished.pop(wanted)), curation)
            wanted += 1


def _folder(root: Path, env_id: str, number: int) -> Path:
    return root / env_id / f"v3_{SIMULATED_PLAYER}-{RECORDING_WORLDS + number}"


_world = cache(minerl_sim.make)


def record_episode(root: Path, env_id: str, number: int) -> Path:
    from minerl_sim.teacher import Teacher  # numba is slow to import

    folder, world, task, env = (
        _folder(root, env_id, number),
        RECORDING_WORLDS + number,
        get_task(env_id),
        _world(env_id),
    )
    if folder.exists():
        return folder
    actions, rewards, inventories, angles, hands = [], [], [], [], []

    def frames() -> Iterator[np.ndarray]:
        observation, _ = env.reset(seed=world)
        teacher, done = Teacher(env, world), False
        # A real recording starts with frames that belong to no step.
        yield from [np.zeros_like(observation["pov"])] * np.random.default_rng(world).integers(
            *_SURPLUS_FRAMES
        )
        while True:
            inventories.append(read_inventory(observation, task))
            angles.append(read_compass(observation, task))
            if "equipped_items" in observation:
                hands.append(observation["equipped_items"]["mainhand"])
            yield observation["pov"]
            if done or (action := teacher.act()) is None:
                return
            observation, reward, terminated, truncated, _ = env.step(action)
            actions.append(action)
            rewards.append(reward)
            done = terminated or truncated

    with new_stream_folder(folder) as partial:
        count = write_video(partial / "recording.mp4", frames())
        episode = Episode(
            actions_from_dicts(actions), np.array(rewards), np.array(inventories), np.array(angles)
        )
        success = reached_goal(task, episode.rewards, lambda: episode.inventory)
        arrays = episode_arrays(episode, task, hands)
        write_arrays_and_metadata(
            partial, folder.name, arrays, count, success=success, simulated=True, world=world
        )
    return folder
