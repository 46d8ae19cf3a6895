"""`demos --export`: the kept streams as a Minari dataset, in the steps that a policy takes."""

import logging
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from mlagents_wrapper.brain import BrainInfo
from mlagents_wrapper.dataset.arrays import read_recording
from mlagents_wrapper.dataset.curation import Verdict
from mlagents_wrapper.dataset.labels import labels_of
from mlagents_wrapper.dataset.video import frames_at
from mlagents_wrapper.encoding.actions import encode_actions
from mlagents_wrapper.encoding.observations import encode_states, initial_state, track_states
from mlagents_wrapper.formats.minari_dataset import DATASET_NAME, dataset_id_at, write_minari
from mlagents_wrapper.formats.trajectory import trajectory
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.support.errors import StreamError, UserError
from mlagents_wrapper.support.progress import progress_bar
from mlagents_wrapper.support.replacing import staged
from mlagents_wrapper.tasks import get_task
from mlagents_wrapper.wrapper import MineRLToMLAgentWrapper

log = logging.getLogger("minerl_agent")


def require_new_dataset(path: Path) -> None:
    if not DATASET_NAME.fullmatch(path.name):
        raise UserError(f"Minari needs a name with a version, such as diamond-v0; got {path.name!r}.")
    if os.path.lexists(path):
        raise UserError(f"{path} exists, and a dataset is never overwritten. Choose another name.")


def export_streams(
    kept: Sequence[Verdict], wrapper: WrapperSettings, repair_labels: bool, path: Path
) -> dict[str, Any]:
    env_id = str(kept[0].stream.env_id)
    simulated = kept[0].stream.simulated  # curation never mixes the two kinds
    written: list[dict[str, Any]] = []

    def episodes() -> Iterator[BrainInfo]:
        with progress_bar("Exporting", len(kept)) as show:
            for done, verdict in enumerate(kept, start=1):
                try:
                    episode = _decisions_of(verdict, wrapper, repair_labels)
                except StreamError as error:
                    log.warning("Skipping %s, which is broken: %s.", verdict.stream.name, error)
                    continue
                written.append({"name": verdict.stream.name, "steps": len(episode.agents) - 1})
                yield episode
                show(done)
        if not written:
            raise UserError("Every kept stream is broken, so there is nothing to export.")

    with staged(path) as output:
        write_minari(
            output,
            MineRLToMLAgentWrapper.get_brain_params(env_id, wrapper),
            episodes(),
            simulated,
            dataset_id=dataset_id_at(path),
            description=_description(env_id, simulated, repair_labels),
            metadata_of=lambda _: {"stream": written[-1]["name"]},
        )
    return {"file": str(path), "env": env_id, "episodes": written}


def _description(env_id: str, simulated: bool, repair_labels: bool) -> str:
    labels = "repaired" if repair_labels else "raw"
    if simulated:
        origin = "They were played in minerl-mlagents' embedded world, not in Minecraft."
    else:
        origin = "They are the work of the MineRL team and its players (Guss et al., 2019)."
    return f"Recordings of {env_id}, with {labels} labels. {origin}"


def _decisions_of(verdict: Verdict, wrapper: WrapperSettings, repair_labels: bool) -> BrainInfo:
    """Every tick is in one decision, pauses too, so that each step leads to the next observation."""
    stream = verdict.stream
    task = get_task(str(stream.env_id))
    labelled = labels_of(stream, read_recording(stream, task), repair_labels)
    episode = labelled.episode
    starts, actions, _ = encode_actions(episode.actions, task, wrapper, carry_clipped=not labelled.was_live)
    seen = np.append(starts, verdict.steps)
    first = initial_state(episode.inventory[0], episode.compass[0], pitch=labelled.first_pitch)
    states = track_states(first, episode, task)
    steps = trajectory(
        [frames_at(stream, verdict.steps, seen)],
        encode_states([states[tick] for tick in seen], task, wrapper),
        actions,
        np.add.reduceat(episode.rewards, starts),
        done=True,
    )
    steps.max_reached[-1] = not verdict.success
    return steps
