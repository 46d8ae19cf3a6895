"""Episodes as .npz files, one to a file. docs/reference/formats.md gives the keys."""

import logging
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from tokenize import TokenError
from typing import NamedTuple

import numpy as np

from mlagents_wrapper.brain import BrainInfo, BrainParameters, EnvSpaces, settings_of
from mlagents_wrapper.envs.observation_spaces import ObservationMap
from mlagents_wrapper.formats import raw_episodes
from mlagents_wrapper.formats.limits import require_memory
from mlagents_wrapper.formats.raw_episodes import RawEpisode
from mlagents_wrapper.formats.trajectory import EmptyRecording, Recording
from mlagents_wrapper.support.base_settings import listed
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.text import printable

log = logging.getLogger("minerl_agent")
SUFFIX = ".npz"
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, OSError, NotImplementedError, RuntimeError, TokenError)


class _Layout(NamedTuple):
    observations: str
    actions: str
    rewards: str
    is_one_step_late: bool
    """Each row holds the action and the reward that led to its observation."""
    other_keys: tuple[str, ...] = ()
    """They tell a recorder's files from others with the same names, which may be aligned otherwise."""


_LAYOUTS = (
    _Layout("observations", "actions", "rewards", is_one_step_late=False),
    _Layout("frames", "actions", "rewards", True, ("terminal", "lives")),  # de la Cruz's Atari recordings
    _Layout("image", "action", "reward", True, ("done", "discount")),  # crafter.Recorder
)


def holds_actions(path: Path) -> bool:
    """Tells an episode from the other .npz files that we meet: a model, and a MineRL stream's arrays."""
    try:
        with zipfile.ZipFile(path) as archive:
            names = {_name_of(member.removesuffix(".npy")) for member in archive.namelist()}
    except _DAMAGE:
        return False
    return any(layout.actions in names for layout in _LAYOUTS)


def read_npz_episodes(files: list[Path], policy: BrainParameters | None, max_bytes: int) -> Recording:
    episodes = raw_episodes.with_frames_on_disk(_episodes(files, policy, max_bytes), max_bytes)
    if not episodes:
        raise EmptyRecording("it holds no steps")
    brain = raw_episodes.inferred_brain(printable(files[0].resolve().parent.name), episodes, policy)
    raw_episodes.type_the_actions(episodes, brain)
    return Recording(brain, episodes, simulated=False)


def _episodes(files: list[Path], policy: BrainParameters | None, max_bytes: int) -> Iterator[BrainInfo]:
    env_spaces = policy.env_spaces if policy else None
    ignored = settings_of(policy).ignored_observations if policy else ()
    observations = None
    first_shapes = None
    for file in files:
        try:
            raw = _read(file, max_bytes)
            if not len(raw.rewards):
                log.warning("%s holds no steps, and is skipped.", file)
                continue
            if env_spaces is None:
                observed = raw_episodes.space_of(raw.observations)
                env_spaces = EnvSpaces(observed, raw_episodes.action_space_of(raw.actions))
            observations = observations or ObservationMap(env_spaces.observed, ignored)
            episode = raw_episodes.mapped(raw, env_spaces, observations)
            first_shapes = first_shapes or raw_episodes.shapes_of(episode)
            raw_episodes.require_like_the_first(episode, first_shapes)
        except UserError as error:
            raise UserError(f"in {file.name}, {error}") from None
        yield episode


def _read(file: Path, max_bytes: int) -> RawEpisode:
    try:
        with zipfile.ZipFile(file) as archive:
            require_memory("the arrays", sum(member.file_size for member in archive.infolist()), max_bytes)
        with np.load(file, allow_pickle=False) as stored:
            layout = _layout_of(list(stored))
            observations = _arrays(stored, layout.observations)
            actions = _arrays(stored, layout.actions)
            rewards = _arrays(stored, layout.rewards).get("")
    except UserError:
        raise
    except (*_DAMAGE, ValueError, SyntaxError):
        raise UserError("the arrays are damaged, or were not written by numpy.savez") from None
    return _aligned(observations, actions, rewards, layout)


def _name_of(key: str) -> str:
    return key.partition("/")[0]


def _layout_of(keys: list[str]) -> _Layout:
    names = set(map(_name_of, keys))
    for layout in _LAYOUTS:
        if names >= {layout.observations, layout.actions, *layout.other_keys}:
            return layout
    raise UserError(
        f"the keys should be observations, actions and rewards, and are {listed(keys)}. Each action must "
        "be the one chosen on seeing the observation of its row"
    )


def _arrays(stored: np.lib.npyio.NpzFile, name: str) -> dict[str, np.ndarray]:
    """Those of `name` and of `name/PATH`, by path. Text is left out, as an env's must be."""
    arrays = {}
    for key in stored:
        if _name_of(key) != name:
            continue
        path = key.partition("/")[2]
        try:
            values = np.asarray(stored[key])
        except ValueError as error:
            if "allow_pickle" not in str(error):
                raise
            raise UserError(
                f"{key} holds Python objects, which are never loaded. Save each key of a dict as an array "
                f"of its own, named {name}/KEY"
            ) from None
        if values.dtype.kind in "SU" and path:
            continue
        if values.dtype.kind not in "biuf" or not values.ndim:
            raise UserError(f"{key} should be an array of numbers, with a row for each step")
        arrays[path] = values
    return arrays


def _aligned(
    observations: dict[str, np.ndarray],
    actions: dict[str, np.ndarray],
    rewards: np.ndarray | None,
    layout: _Layout,
) -> RawEpisode:
    if not observations or not actions:
        raise UserError("the observations and the actions should hold numbers")
    steps = len(next(iter(actions.values())))
    if rewards is None:
        rewards = np.zeros(steps)
    if rewards.size != steps:
        raise UserError(f"{layout.rewards} should hold {steps} numbers, and holds {rewards.size}")
    rewards = rewards.ravel()
    if layout.is_one_step_late:
        return RawEpisode(observations, {path: rows[1:] for path, rows in actions.items()}, rewards[1:])
    for path, rows in observations.items():
        if len(rows) == steps:  # what followed the last action was not kept
            observations[path] = np.concatenate([rows, rows[-1:]])
    return RawEpisode(observations, actions, rewards)
