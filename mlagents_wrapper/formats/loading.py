"""Finds and reads demonstrations other than MineRL's streams, and checks them against a policy."""

import logging
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

from mlagents_wrapper.brain import BrainParameters, is_discrete, require_same_spaces, settings_of
from mlagents_wrapper.formats import npz_episodes
from mlagents_wrapper.formats.demo.reader import read_demo
from mlagents_wrapper.formats.limits import NO_MEMORY, memory_limit, require_memory
from mlagents_wrapper.formats.minari_reader import is_minari_dataset, read_minari
from mlagents_wrapper.formats.pickles.rollouts import read_rollouts
from mlagents_wrapper.formats.trajectory import EmptyRecording, Recording, observed_bytes
from mlagents_wrapper.support.errors import UserError

log = logging.getLogger("minerl_agent")
DEMO_SUFFIX = ".demo"
PICKLE_SUFFIXES = (".pkl", ".pickle")
KINDS = "a .demo file, a rollout pickle (.pkl), an .npz episode, a folder of these or a Minari dataset"
_LONGEST_FAULT = 400  # characters; a message may quote the file's contents
_Reader = Callable[[BrainParameters | None, int], Recording]
"""Takes the policy's brain, and the most bytes that it may hold in memory."""


def demo_files(path: Path) -> list[Path]:
    """The file or dataset itself, or the files directly in the folder. Empty for MineRL's streams."""
    if is_minari_dataset(path):
        return [path]
    files = _with_suffix(path, DEMO_SUFFIX, *PICKLE_SUFFIXES)
    arrays = _with_suffix(path, npz_episodes.SUFFIX)
    if any(map(npz_episodes.holds_actions, arrays)):
        files += arrays  # all of them, so that a damaged one is named
    return files


def _with_suffix(path: Path, *suffixes: str) -> list[Path]:
    candidates = sorted(file for file in path.glob("[!.]*") if file.is_file()) if path.is_dir() else [path]
    return [file for file in candidates if file.suffix.lower() in suffixes]


def read_demo_files(path: Path, policy: BrainParameters | None = None) -> Recording:
    """Every file must fit the `policy`'s brain or, with none given, the first file's.

    Where the policy stacks frames, an episode may hold them stacked or single.
    """
    readers = _readers(path)
    parts = _read_all(readers, policy)
    if not parts:
        raise UserError(f"{path} holds no steps: every take in it is empty.")
    first = next(iter(parts))
    brain = policy or parts[first].brain
    are_pickles = all(file.suffix.lower() in PICKLE_SUFFIXES for file in parts)
    if policy is None and is_discrete(brain) and are_pickles and len(parts) > 1:
        # A pickle shows only the choices that were made in it, so each branch takes the most that any shows.
        seen = [part.brain.vector_action_space_size for part in parts.values()]
        brain = replace(brain, vector_action_space_size=[max(sizes) for sizes in zip(*seen, strict=False)])
        parts.clear()  # frees their memory before they are read again
        parts = _read_all(readers, brain)
    for file, part in parts.items():
        complaint = f"{file} does not fit {'the policy' if policy else first}"
        require_same_spaces(_stacked_as(part.brain, brain), brain, complaint)
    episodes = [episode for part in parts.values() for episode in part.episodes]
    return Recording(brain, episodes, any(part.simulated for part in parts.values()))


def _stacked_as(recorded: BrainParameters, policy: BrainParameters) -> BrainParameters:
    """The recorded brain once its single frames are stacked, if that is what the policy sees."""
    stack = settings_of(policy).frame_stack
    cameras = [each._replace(num_channels=each.num_channels * stack) for each in recorded.camera_resolutions]
    if cameras != policy.camera_resolutions:
        return recorded
    wrapper = recorded.wrapper_settings and recorded.wrapper_settings.model_copy(
        update={"frame_stack": stack}
    )
    return replace(recorded, camera_resolutions=cameras, wrapper_settings=wrapper)


def _readers(path: Path) -> dict[Path, _Reader]:
    if not path.exists():
        raise UserError(f"There is no file or folder {path}.")
    if is_minari_dataset(path):
        return {path: partial(read_minari, path)}
    files = demo_files(path) or _with_suffix(path, npz_episodes.SUFFIX)  # their reader says what they lack
    if not files:
        raise UserError(f"{path} is not {KINDS}.")
    arrays = [file for file in files if file.suffix.lower() == npz_episodes.SUFFIX]
    readers: dict[Path, _Reader] = {file: partial(_read_whole, file) for file in files if file not in arrays}
    if arrays:
        readers[path] = partial(npz_episodes.read_npz_episodes, arrays)
    return readers


def _read_whole(file: Path, policy: BrainParameters | None, max_bytes: int) -> Recording:
    require_memory("it", file.stat().st_size, max_bytes)
    if file.suffix.lower() == DEMO_SUFFIX:
        return read_demo(file, max_bytes, policy)
    return read_rollouts(file, policy, max_bytes)


def _read_all(readers: dict[Path, _Reader], policy: BrainParameters | None) -> dict[Path, Recording]:
    parts = {}
    max_bytes = memory_limit()
    for file, read in readers.items():
        try:
            parts[file] = read(policy, max_bytes)
        except MemoryError:
            raise UserError(f"{file} cannot be read: {NO_MEMORY}.") from None
        except UserError as error:
            if isinstance(error, EmptyRecording) and len(readers) > 1:
                log.warning("%s holds no steps, and is skipped.", file)
                continue
            fault = str(error)[:_LONGEST_FAULT].removesuffix(".")
            raise UserError(f"{file} cannot be read: {fault}.") from None
        max_bytes -= sum(observed_bytes(episode) for episode in parts[file].episodes)
    return parts
