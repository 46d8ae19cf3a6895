"""Finds, records and loads the demonstrations that a run's stages learn from."""

import logging
from pathlib import Path

from minerl_agent.backends import Setup, streams_root
from minerl_agent.budget import Deadline
from minerl_agent.recording.teacher_cache import record_enough
from minerl_agent.run import Run
from minerl_agent.settings import RunSettings
from mlagents_wrapper.brain import BrainParameters
from mlagents_wrapper.dataset.discovery import find_streams, require_streams
from mlagents_wrapper.dataset.loading import Demonstrations, load_demonstrations
from mlagents_wrapper.errors import UserError
from mlagents_wrapper.formats.files import demo_files, read_demo_files, require_same_spaces
from mlagents_wrapper.tasks import get_task, is_minerl
from mlagents_wrapper.validation import expanded
from trainers.buffer import Buffer
from trainers.demo_buffers import cached_buffer, trajectory_buffer
from trainers.model_file import model_file, read_stored

log = logging.getLogger("minerl_agent")
_RECORDING_TIME = 0.3


def check_demonstrations(setup: Setup, brain: BrainParameters) -> None:
    """Finds the usual mistakes before anything is moved or launched."""
    settings = setup.settings
    if settings.trainer == "online_bc":
        if settings.brain_to_imitate is None:
            raise UserError("trainer online_bc needs brain_to_imitate, the path of a saved model.")
        teacher = BrainParameters.from_json(
            read_stored(model_file(settings.brain_to_imitate)).header["brain"]
        )
        require_same_spaces(teacher, brain, f"{settings.brain_to_imitate} does not fit the policy")
    for demo_path in settings.demo_paths:
        if _names_files(settings, demo_path):
            read_demo_files(expanded(demo_path), brain)
        elif root := _root(settings, setup, demo_path):
            require_streams(find_streams(root, task := get_task(settings.env)), root, task)


def load_buffer(run: Run, setup: Setup, demo_path: str, deadline: Deadline) -> Buffer:
    settings = run.settings
    length = settings.sequence_length if settings.use_recurrent else 1
    if not _names_files(settings, demo_path):
        return cached_buffer(_streams(run, _root(settings, setup, demo_path), deadline), length)
    episodes = read_demo_files(expanded(demo_path), run.brain)[1]
    decisions = sum(len(episode.agents) - 1 for episode in episodes)
    log.info("Read %d episodes (%s decisions) from %s.", len(episodes), f"{decisions:,}", demo_path)
    run.state.data_origin, run.state.demo_steps = "imported", decisions * settings.wrapper.frame_skip
    return trajectory_buffer(episodes, length)


def _names_files(settings: RunSettings, demo_path: str) -> bool:
    """As against MineRL's streams."""
    if is_minerl(settings.env):
        return bool(demo_files(expanded(demo_path)))
    if demo_path == settings.env:
        raise UserError(f"{settings.env} has no teacher. Name .demo files or rollout pickles as demo_path.")
    return True


def _root(settings: RunSettings, setup: Setup, demo_path: str) -> Path | None:
    """None where the teacher's recordings serve."""
    return streams_root(settings, demo_path) or setup.data_root


def _streams(run: Run, root: Path | None, deadline: Deadline) -> Demonstrations:
    settings, state, chosen = run.settings, run.state, run.settings.demonstrations
    if root is None:
        recording = deadline.part(_RECORDING_TIME)
        for mixed in chosen.mix:
            record_enough(
                mixed.env, mixed, mixed.max_total_steps or run.plan.recorded_steps, recording.passed
            )
        root = record_enough(settings.env, chosen, run.plan.recorded_steps, recording.passed)
        state.shortened |= recording.passed()
        chosen = chosen.model_copy(update={"max_total_steps": run.plan.recorded_steps})
    loaded = load_demonstrations(root, get_task(settings.env), settings.wrapper, chosen)
    origins = {
        "simulated" if verdict.stream.simulated else "human" for verdict in loaded.verdicts if verdict.kept
    }
    state.data_origin = " and ".join(sorted(origins))
    state.demo_steps = loaded.steps
    state.streams = [verdict.to_json() for verdict in loaded.verdicts]
    if ("human" if state.backend == "sim" else "simulated") in origins:
        log.warning(
            "Training on backend %s with %s recordings, which look different.",
            state.backend,
            state.data_origin,
        )
    return loaded
