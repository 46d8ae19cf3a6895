"""Finds and reads .demo files and rollout pickles, and checks them against a policy."""

from pathlib import Path
from typing import Any

from mlagents_wrapper.brain import BrainInfo, BrainParameters
from mlagents_wrapper.errors import UserError
from mlagents_wrapper.formats.demo_reader import read_demo
from mlagents_wrapper.formats.rollouts import read_rollouts
from mlagents_wrapper.formats.trajectory import Recording

DEMO_SUFFIX, PICKLE_SUFFIXES = ".demo", (".pkl", ".pickle")


def demo_files(path: Path) -> list[Path]:
    """The file itself, or those directly in the folder. None, for a path of MineRL's streams."""
    candidates = sorted(file for file in path.glob("[!.]*") if file.is_file()) if path.is_dir() else [path]
    return [file for file in candidates if file.suffix.lower() in (DEMO_SUFFIX, *PICKLE_SUFFIXES)]


def read_demo_files(path: Path, policy: BrainParameters | None = None) -> Recording:
    """Every file must fit the `policy`'s brain or, with none given, the first file's."""
    if not (files := demo_files(path)):
        raise UserError(f"{path} is neither a .demo file, a rollout pickle (.pkl) nor a folder of them.")
    episodes: list[BrainInfo] = []
    owner = "the policy" if policy else str(files[0])
    for file in files:
        if not file.is_file():
            raise UserError(f"There is no file {file}.")
        try:
            brain, more = (
                read_demo(file) if file.suffix.lower() == DEMO_SUFFIX else read_rollouts(file, policy)
            )
        except UserError as error:
            raise UserError(f"{file} cannot be read: {error}.") from None
        require_same_spaces(brain, policy := policy or brain, f"{file} does not fit {owner}")
        episodes += more
    assert policy is not None
    return policy, episodes


def require_same_spaces(found: BrainParameters, expected: BrainParameters, complaint: str) -> None:
    ours, theirs = _spaces(expected), _spaces(found)
    if faults := [
        f"{field} should be {value}, and is {theirs[field]}"
        for field, value in ours.items()
        if theirs.get(field, value) != value
    ]:
        raise UserError(f"{complaint}: {'; '.join(faults)}.")


def _spaces(brain: BrainParameters) -> dict[str, Any]:
    vector_size = brain.vector_observation_space_size * brain.num_stacked_vector_observations
    return {
        "vector_action_space_type": brain.vector_action_space_type,
        "vector_action_space_size": list(brain.vector_action_space_size),
        "vector_observation_space_size": vector_size,
        "camera_resolutions": list(map(tuple, brain.camera_resolutions)),
        **{f"wrapper.{key}": value for key, value in brain.wrapper_settings or ()},
    }
