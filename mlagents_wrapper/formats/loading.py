"""Finds and reads .demo files and rollout pickles, and checks them against a policy."""

from dataclasses import replace
from pathlib import Path

from mlagents_wrapper.brain import BrainParameters, is_discrete, require_same_spaces
from mlagents_wrapper.formats.demo.reader import read_demo
from mlagents_wrapper.formats.limits import NO_MEMORY, memory_limit, require_memory
from mlagents_wrapper.formats.pickles.rollouts import read_rollouts
from mlagents_wrapper.formats.trajectory import Recording, observed_bytes
from mlagents_wrapper.support.errors import UserError

DEMO_SUFFIX = ".demo"
PICKLE_SUFFIXES = (".pkl", ".pickle")
_LONGEST_FAULT = 300  # characters; a message may quote the file's contents


def demo_files(path: Path) -> list[Path]:
    """The file itself, or those directly in the folder. Empty for a path of MineRL's streams."""
    candidates = sorted(file for file in path.glob("[!.]*") if file.is_file()) if path.is_dir() else [path]
    return [file for file in candidates if file.suffix.lower() in (DEMO_SUFFIX, *PICKLE_SUFFIXES)]


def read_demo_files(path: Path, policy: BrainParameters | None = None) -> Recording:
    """Every file must fit the `policy`'s brain or, with none given, the first file's."""
    files = demo_files(path)
    if not files:
        raise UserError(f"{path} is neither a .demo file, a rollout pickle (.pkl) nor a folder of them.")
    parts = _read_all(files, policy)
    brain = policy or parts[0].brain
    if policy is None and is_discrete(brain) and not any(map(_is_demo, files)):
        # A pickle shows only the choices that were made in it, so each branch takes the most that any shows.
        seen = [part.brain.vector_action_space_size for part in parts]
        brain = replace(brain, vector_action_space_size=[max(sizes) for sizes in zip(*seen, strict=False)])
        if len(files) > 1:
            parts.clear()  # frees their memory before they are read again
            parts = _read_all(files, brain)
    for file, part in zip(files, parts, strict=True):
        require_same_spaces(part.brain, brain, f"{file} does not fit {'the policy' if policy else files[0]}")
    episodes = [episode for part in parts for episode in part.episodes]
    return Recording(brain, episodes, any(part.simulated for part in parts))


def _is_demo(file: Path) -> bool:
    return file.suffix.lower() == DEMO_SUFFIX


def _read_all(files: list[Path], policy: BrainParameters | None) -> list[Recording]:
    parts = []
    max_bytes = memory_limit()
    for file in files:
        part = _read(file, policy, max_bytes)
        parts.append(part)
        max_bytes -= sum(observed_bytes(episode) for episode in part.episodes)
    return parts


def _read(file: Path, policy: BrainParameters | None, max_bytes: int) -> Recording:
    if not file.is_file():
        raise UserError(f"There is no file {file}.")
    try:
        require_memory("it", file.stat().st_size, max_bytes)
        return (
            read_demo(file, max_bytes, policy) if _is_demo(file) else read_rollouts(file, policy, max_bytes)
        )
    except MemoryError:
        raise UserError(f"{file} cannot be read: {NO_MEMORY}.") from None
    except UserError as error:
        raise UserError(f"{file} cannot be read: {str(error)[:_LONGEST_FAULT]}.") from None
