"""Finds, records and loads the demonstrations that a run's stages learn from."""

import logging
from collections.abc import Callable
from pathlib import Path

from minerl_agent.configuration.backends import Setup, streams_root
from minerl_agent.configuration.run_settings import RunSettings
from minerl_agent.recording.teacher_cache import record_enough
from minerl_agent.train_folder import RunState, TrainFolder
from minerl_agent.training.budget import Deadline
from minerl_agent.training.provenance import checksum, stream_checksums
from minerl_agent.training.run import Run
from mlagents_wrapper.brain import BrainParameters, require_same_spaces
from mlagents_wrapper.dataset.discovery import find_streams, require_streams
from mlagents_wrapper.dataset.extra import ANY_OUTCOME, extra_tasks
from mlagents_wrapper.dataset.loading import Demonstrations, load_streams
from mlagents_wrapper.dataset.stream import Stream
from mlagents_wrapper.formats import hdf5
from mlagents_wrapper.formats.loading import KINDS, demo_files, read_demo_files
from mlagents_wrapper.support.base_settings import expanded
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import get_task, is_minerl
from trainers.data.buffer import Buffer
from trainers.data.from_episodes import cached_buffer, trajectory_buffer
from trainers.runtime.model_file import model_file, read_stored

log = logging.getLogger("minerl_agent")
# Shares of the time that is left when each begins.
_RECORDING_TIME = 0.3
_LOADING_TIME = 0.3


def check_demonstrations(setup: Setup, brain: BrainParameters) -> None:
    """Finds the usual mistakes before anything is moved or launched."""
    settings = setup.settings
    if settings.trainer == "online_bc":
        _check_teacher(settings, brain)
    for demo_path in settings.demo_paths:
        if _names_files(settings, demo_path):
            read_demo_files(expanded(demo_path), brain)
            continue
        root = _root(setup, demo_path)
        if root:
            task = get_task(settings.env)
            require_streams(find_streams(root, task), root, task)


def _check_teacher(settings: RunSettings, brain: BrainParameters) -> None:
    path = settings.dagger.brain_to_imitate
    if path is None or not model_file(path).is_file():
        found = f" There is none at {path}." if path else ""
        raise UserError(f"trainer online_bc needs brain_to_imitate, the path of a saved model.{found}")
    folder = TrainFolder(settings.train_dir.resolve())
    model = model_file(path).resolve()
    if model == folder.model or model.is_relative_to(folder.run):
        raise UserError(f"This run would replace its own teacher, {path}. Give it another --train-dir.")
    require_same_spaces(read_stored(model).brain, brain, f"{path} does not fit the policy")


def load_buffer(run: Run, setup: Setup, demo_path: str, deadline: Deadline) -> Buffer:
    settings = run.settings
    length = settings.trained_sequence_length
    if not _names_files(settings, demo_path):
        streams = _load_streams(run, _root(setup, demo_path), deadline)
        return cached_buffer(streams, length)
    _, episodes, simulated = read_demo_files(expanded(demo_path), run.brain)
    decisions = sum(len(episode.agents) - 1 for episode in episodes)
    log.info("Read %d episodes (%s decisions) from %s.", len(episodes), f"{decisions:,}", demo_path)
    run.state.demo_steps = decisions * settings.wrapper.frame_skip
    for path in demo_files(expanded(demo_path)):
        files = [each for each in path.rglob("*") if each.is_file()] if path.is_dir() else [path]
        run.state.checksums[str(path)] = checksum(files)
    _note_origins(run.state, {"simulated" if simulated else "imported"})
    return trajectory_buffer(episodes, run.brain, length)


def _names_files(settings: RunSettings, demo_path: str) -> bool:
    """Whether `demo_path` names demonstrations in another format, rather than MineRL streams."""
    if Path(demo_path).suffix.lower() in hdf5.SUFFIXES:
        raise UserError(f"{demo_path} is episode HDF5, which is not trained on. Record a .demo or .pkl file.")
    if is_minerl(settings.env):
        return bool(demo_files(expanded(demo_path)))
    if demo_path == settings.env:
        raise UserError(
            f"{settings.env} has no teacher. As demo_path, name {KINDS}. "
            "To learn by play alone, set cloning=none."
        )
    return True


def _root(setup: Setup, demo_path: str) -> Path | None:
    """None where the teacher's recordings serve."""
    return streams_root(setup.settings, demo_path) or setup.data_root


def record_teacher(settings: RunSettings, stop: Callable[[], bool]) -> Path:
    """Returns the folder of the recordings. The curated runs come first, since extra ones can be spared."""
    chosen = settings.imitation.demonstrations
    steps = settings.recorded_steps
    workers = settings.pool.num_workers
    for mixed in chosen.mix:
        record_enough(mixed.env, mixed, mixed.max_total_steps or steps, stop, workers)
    root = record_enough(settings.env, chosen, steps, stop, workers)
    for env_id, multiple in extra_tasks(get_task(settings.env), chosen).items():
        if env_id == settings.env:
            multiple += 1  # the kept streams are among these
        if not stop():
            record_enough(env_id, ANY_OUTCOME, int(steps * multiple), stop, workers)
    return root


def _load_streams(run: Run, root: Path | None, deadline: Deadline) -> Demonstrations:
    settings = run.settings
    state = run.state
    chosen = settings.imitation.demonstrations
    is_short = False
    if root is None:
        recording = deadline.part(_RECORDING_TIME)
        root = record_teacher(settings, recording.passed)
        is_short = recording.passed()
        if is_short:
            recording.say_it_cut("the teacher's recording")
        chosen = chosen.model_copy(update={"max_total_steps": settings.recorded_steps})
    loading = deadline.part(_LOADING_TIME)
    loaded = load_streams(root, get_task(settings.env), settings.wrapper, chosen, loading.passed)
    if state.short_of_data:  # a resumed run keeps its record of the fewer streams that it learned from
        return loaded
    state.short_of_data = is_short or loaded.left_out > 0
    origins = {_origin(verdict.stream) for verdict in loaded.verdicts if verdict.kept}
    for verdict in loaded.sources:
        state.checksums |= stream_checksums(verdict.stream)
    state.demo_steps = loaded.steps
    state.extra_steps = sum(verdict.steps for verdict in loaded.extra)
    state.streams = [verdict.to_json() for verdict in loaded.verdicts]
    state.extra_streams = [verdict.to_json() | {"reason": "an extra run"} for verdict in loaded.extra]
    for row in state.streams:
        if any((row["env"], row["name"]) == (each["env"], each["name"]) for each in state.extra_streams):
            row["reason"] += "; taken as an extra run"
    _note_origins(state, origins)
    return loaded


def _origin(stream: Stream) -> str:
    if stream.played_by_person:
        return "simulated (played by a person)"
    return "simulated" if stream.simulated else "human"


def _note_origins(state: RunState, origins: set[str]) -> None:
    earlier = set(state.data_origin.split(" and ")) - {"none"}  # of `init_path`, or of another signal
    state.data_origin = " and ".join(sorted(origins | earlier))
    mismatched_origin = "human" if state.backend == "sim" else "simulated"
    if mismatched_origin in state.data_origin:
        log.warning(
            "Training on backend %s with %s recordings, which look different.",
            state.backend,
            state.data_origin,
        )
