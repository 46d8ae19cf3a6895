"""Writes a dataset for Minari, Farama's library for offline RL."""

import errno
import os
import re
import shutil
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

import numpy as np
from gymnasium import spaces
from gymnasium.envs.registration import EnvSpec

from mlagents_wrapper.brain import (
    BrainInfo,
    BrainParameters,
    branch_sizes,
    continuous_size,
    is_discrete,
    settings_of,
    vector_length,
)
from mlagents_wrapper.envs.action_spaces import boxes_of
from mlagents_wrapper.formats.trajectory import actions_taken, observed_bytes
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.files import partial_path

FORMAT_VERSION = 1
_SPARE_BYTES = 10**7
DATASET_NAME = re.compile(r"[-\w]+-v\d+")
"""Minari's own rule, such as teacher-v0."""
_NAMESPACE = re.compile(r"[-\w][-\w/]*[-\w]")


def dataset_id_at(path: Path) -> str:
    """Minari wants the path within its own folder, where each parent is a namespace. Elsewhere, the name."""
    root = Path(os.environ.get("MINARI_DATASETS_PATH", Path.home() / ".minari/datasets")).resolve()
    parent = path.parent.resolve()
    if root not in parent.parents:
        return path.name
    namespace = parent.relative_to(root).as_posix()
    if not _NAMESPACE.fullmatch(namespace):
        raise UserError(
            f"Minari cannot take {namespace!r} as a namespace. Use two or more letters, digits, - or _."
        )
    return f"{namespace}/{path.name}"


def write_minari(
    path: Path,
    brain: BrainParameters,
    episodes: Iterable[BrainInfo],
    simulated: bool = False,
    *,
    dataset_id: str | None = None,
    env_spec: EnvSpec | None = None,
    seed_of: Callable[[BrainInfo], int | None] = lambda _: None,
    metadata_of: Callable[[BrainInfo], dict[str, Any]] = lambda _: {},
    description: str | None = None,
) -> None:
    """`path` becomes the dataset's folder. Each episode is asked about before the next is drawn."""
    try:
        import minari
        from minari.data_collector import EpisodeBuffer
        from minari.dataset.minari_storage import MinariStorage
        from minari.namespace import create_namespace, list_local_namespaces
    except ImportError:
        raise UserError("A Minari dataset needs the minari extra: pip install '.[minari]'") from None

    dataset_id = dataset_id or path.name
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = partial_path(path.absolute())
    partial.mkdir()
    try:
        storage = MinariStorage.new(
            partial / "data", observation_space(brain), action_space(brain), env_spec, jpeg_encoding=False
        )
        storage.update_metadata({"dataset_id": dataset_id, "minari_version": minari.__version__})
        storage.update_metadata(_about(brain, simulated, description))
        for index, episode in enumerate(episodes):
            # HDF5 crashes on a failed write, so the room is checked first.
            if shutil.disk_usage(partial).free < 2 * observed_bytes(episode) + _SPARE_BYTES:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC), str(path))
            storage.update_episodes([EpisodeBuffer(seed=seed_of(episode), **_columns(episode, brain))])
            storage.update_episode_metadata([metadata_of(episode)], [index])
        namespace, _, _ = dataset_id.rpartition("/")
        if namespace and namespace not in list_local_namespaces():
            create_namespace(namespace)
        partial.rename(path)
    finally:
        shutil.rmtree(partial, ignore_errors=True)


def _about(brain: BrainParameters, simulated: bool, description: str | None) -> dict[str, Any]:
    where = " in minerl-mlagents' embedded world, not in Minecraft" if simulated else ""
    usual = f"Episodes of {brain.brain_name}, played by a script, a model or at random{where}."
    return {
        "description": description or usual,
        "minerl_mlagents": {
            "format_version": FORMAT_VERSION,
            "simulated": simulated,
            "branches": brain.vector_action_descriptions,
            "features": brain.vector_observation_descriptions,
            "wrapper": settings_of(brain).model_dump(mode="json"),
        },
    }


def observation_space(brain: BrainParameters) -> spaces.Space:
    vector = spaces.Box(-np.inf, np.inf, (vector_length(brain),), np.float32)
    cameras = [spaces.Box(0, 255, camera, np.uint8) for camera in brain.camera_resolutions]
    return spaces.Dict(_by_name(cameras, vector, brain)) if cameras else vector


def action_space(brain: BrainParameters) -> spaces.Space:
    sizes = branch_sizes(brain)
    if not sizes:
        return _bounded_box(brain)
    if not is_discrete(brain):
        return spaces.Tuple([_bounded_box(brain), spaces.MultiDiscrete(sizes)])
    return spaces.MultiDiscrete(sizes) if len(sizes) > 1 else spaces.Discrete(sizes[0])


def _bounded_box(brain: BrainParameters) -> spaces.Box:
    if brain.env_spaces is None:
        return spaces.Box(-np.inf, np.inf, (continuous_size(brain),), np.float32)
    boxes = boxes_of(brain.env_spaces.acted)
    low = np.concatenate([box.low.ravel() for box in boxes], dtype=np.float32)
    high = np.concatenate([box.high.ravel() for box in boxes], dtype=np.float32)
    return spaces.Box(low, high)


def _actions_of(episode: BrainInfo, brain: BrainParameters) -> Any:
    actions = actions_taken(episode, brain)
    if is_discrete(brain):
        return actions.astype(np.int64)
    if not branch_sizes(brain):
        return actions
    values, choices = np.hsplit(actions, [continuous_size(brain)])
    return values, choices.astype(np.int64)


def observations_of(steps: BrainInfo, brain: BrainParameters, rows: int | slice = slice(None)) -> Any:
    cameras = [frames[rows] for frames in steps.visual_observations]
    vectors = steps.vector_observations[rows]
    return _by_name(cameras, vectors, brain) if cameras else vectors


def _columns(episode: BrainInfo, brain: BrainParameters) -> dict[str, Any]:
    return {
        "observations": observations_of(episode, brain),
        "actions": _actions_of(episode, brain),
        "rewards": episode.rewards[1:],
        "terminations": (episode.local_done & ~episode.max_reached)[1:],
        "truncations": episode.max_reached[1:],
    }


def _by_name(cameras: list[Any], vector: Any, brain: BrainParameters) -> dict[str, Any]:
    named = {f"visual_obs{i}": camera for i, camera in enumerate(cameras)}
    if vector_length(brain):
        named["vector_obs"] = vector
    return named
