"""Reads a dataset of Minari, Farama's library for offline RL, one episode at a time."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mlagents_wrapper.brain import BrainInfo, BrainParameters, EnvSpaces, settings_of
from mlagents_wrapper.envs.observation_spaces import ObservationMap
from mlagents_wrapper.envs.spaces import describe_spaces
from mlagents_wrapper.formats import raw_episodes
from mlagents_wrapper.formats.minari_dataset import FORMAT_VERSION
from mlagents_wrapper.formats.raw_episodes import RawEpisode
from mlagents_wrapper.formats.trajectory import EmptyRecording, Recording
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.support.base_settings import brief
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.text import printable


def is_minari_dataset(path: Path) -> bool:
    data = path / "data"
    # A MineRL stream in a folder named `data` has a metadata.json too.
    return (data / "metadata.json").is_file() and not any(data.glob("*.npz"))


def read_minari(path: Path, policy: BrainParameters | None, max_bytes: int) -> Recording:
    try:
        import minari
        from minari.dataset.minari_storage import MinariStorage
    except ImportError:
        raise UserError("a Minari dataset needs the minari extra: pip install '.[minari]'") from None
    try:
        metadata = MinariStorage.read_raw_metadata(path / "data")
        if not metadata.keys() >= {"observation_space", "action_space"}:
            # Minari would make the env that the file names, and so import code at a file's word.
            raise UserError("its metadata.json has no observation_space and action_space")
        dataset = minari.MinariDataset(path / "data")
        return _recording(printable(path.name), dataset, metadata.get("minerl_mlagents"), policy, max_bytes)
    except (UserError, MemoryError):
        raise
    except Exception as error:  # Minari and its storages have many ways to fail
        raise UserError(f"Minari gives {type(error).__name__}: {brief(error, 200)}") from None


def _recording(
    name: str, dataset: Any, ours: Mapping[str, Any] | None, policy: BrainParameters | None, max_bytes: int
) -> Recording:
    """`ours` is the metadata of a dataset that we wrote, whose steps are mapped already."""
    ignored = settings_of(policy).ignored_observations if policy and not ours else ()
    env_spaces = EnvSpaces(dataset.observation_space, dataset.action_space)
    if policy and policy.env_spaces and not ours:
        env_spaces = policy.env_spaces  # a stored Dict may have its keys in another order
    brain = describe_spaces(name, *env_spaces, WrapperSettings(ignored_observations=ignored))
    brain = replace(brain, wrapper_settings=None, env_spaces=None)
    if ours:
        if ours["format_version"] > FORMAT_VERSION:
            raise UserError(
                f"it has format {ours['format_version']}, and this release reads up to {FORMAT_VERSION}"
            )
        brain.wrapper_settings = WrapperSettings.parse(ours["wrapper"])
        brain.vector_action_descriptions = list(map(printable, ours["branches"]))
    episodes = raw_episodes.with_frames_on_disk(_episodes(dataset, env_spaces, ignored), max_bytes)
    if not episodes:
        raise EmptyRecording("it holds no steps")
    raw_episodes.type_the_actions(episodes, brain)
    return Recording(brain, episodes, bool(ours and ours["simulated"]))


def _episodes(dataset: Any, env_spaces: EnvSpaces, ignored: tuple[str, ...]) -> Iterator[BrainInfo]:
    observations = ObservationMap(env_spaces.observed, ignored)
    for stored in dataset.iterate_episodes():
        if not len(stored):
            continue
        raw = RawEpisode(dict(_by_path(stored.observations)), dict(_by_path(stored.actions)), stored.rewards)
        try:
            episode = raw_episodes.mapped(raw, env_spaces, observations)
        except UserError as error:
            raise UserError(f"in episode {stored.id}, {error}") from None
        episode.max_reached[-1] = not stored.terminations[-1]
        yield episode


def _by_path(values: Any, keys: tuple[str, ...] = ()) -> Iterator[tuple[str, np.ndarray]]:
    if isinstance(values, tuple):
        values = dict(enumerate(values))
    if isinstance(values, Mapping):
        for key, each in values.items():
            yield from _by_path(each, (*keys, str(key)))
    else:
        yield "/".join(keys), np.asarray(values)
