"""Writes ML-Agents' .demo files, in the later layout."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from google.protobuf.proto import serialize_length_prefixed

from mlagents_wrapper.brain import BrainInfo, BrainParameters, branch_sizes, continuous_size
from mlagents_wrapper.formats.demo import png
from mlagents_wrapper.formats.demo.messages import BRAIN_POSITION, FORMAT_VERSION, Brain, Header, Record
from mlagents_wrapper.support.files import atomic_write
from mlagents_wrapper.support.text import printable

_NAME_BYTES = 10  # all that is sure to fit before the brain


def write_demo(
    path: Path, brain: BrainParameters, episodes: Iterable[BrainInfo], simulated: bool = False
) -> None:
    name = path.stem.encode(errors="ignore")[:_NAME_BYTES].decode(errors="ignore")
    header = Header(api_version=1, name=name)
    total = 0.0
    with atomic_write(path) as file:
        file.write(bytes(BRAIN_POSITION))
        serialize_length_prefixed(_brain(brain, simulated), file)
        for episode in episodes:
            for record in _records(episode, header.episodes, continuous_size(brain)):
                serialize_length_prefixed(record, file)
            header.steps += len(episode.agents)
            header.episodes += 1
            total += float(episode.rewards.sum())
        header.mean_reward = total / max(header.episodes, 1)
        file.seek(0)
        serialize_length_prefixed(header, file)


def _brain(brain: BrainParameters, simulated: bool) -> Any:
    values = continuous_size(brain)
    branches = branch_sizes(brain)
    wrapper = brain.wrapper_settings
    return Brain(
        name=printable(brain.brain_name),
        sizes=[] if values and branches else brain.vector_action_space_size,  # it cannot state both
        descriptions=brain.vector_action_descriptions,
        continuous=not branches,
        spec={"continuous": values, "discrete": len(branches), "sizes": branches},
        simulated=simulated,
        format_version=FORMAT_VERSION,
        wrapper_settings=wrapper.model_dump_json() if wrapper else "",
    )


def _records(episode: BrainInfo, number: int, values: int) -> Iterator[Any]:
    previous = episode.previous_vector_actions
    masks = episode.action_masks
    for step, action in enumerate(np.concatenate([previous[1:], np.zeros_like(previous[:1])]).tolist()):
        seen: list[dict[str, Any]] = [
            {"shape": camera.shape[1:], "compression": 1, "png": png.encode(camera[step])}
            for camera in episode.visual_observations
        ]
        if vector := episode.vector_observations[step].tolist():
            seen.append({"shape": [len(vector)], "floats": {"data": vector}})
        agent = {
            "observations": seen,
            "reward": float(episode.rewards[step]),
            "done": bool(episode.local_done[step]),
            "max_reached": bool(episode.max_reached[step]),
            "id": number,
            "forbidden": [] if masks is None else np.logical_not(masks[step]).tolist(),
        }
        newest = {"continuous": action[:values], "discrete": list(map(int, action[values:]))}
        yield Record(agent=agent, action={"all": action, **newest})
