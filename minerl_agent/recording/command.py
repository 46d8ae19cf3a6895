"""The `record` command."""

import hashlib
import logging
import os
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from itertools import count, islice
from pathlib import Path
from typing import Any

from minerl_agent.configuration.backends import Backend, Setup
from minerl_agent.configuration.flags import Flags, RecordFlags
from minerl_agent.configuration.own_recordings import keeping_own_recordings
from minerl_agent.configuration.precedence import resolve_settings
from minerl_agent.configuration.run_settings import RECORDING_WORLDS, RunSettings
from minerl_agent.configuration.stored_wrapper import wrapper_to_play
from minerl_agent.recording.cropping import Cropping
from minerl_agent.recording.episodes import EpisodeSpec, record_stream, record_trajectory
from minerl_agent.recording.minari_env import recorded_spec, replays
from minerl_agent.recording.players import RANDOM, TEACHER
from minerl_agent.recording.styles import HUMAN, PLAYER_NAMES, STYLES
from minerl_agent.recording.teacher_cache import cached_worlds, stream_folder, teacher_root
from minerl_agent.resources.pools import describe_env, usual_workers
from minerl_agent.resources.room import require_room_to_record
from mlagents_wrapper.brain import BrainInfo, BrainParameters, require_same_spaces
from mlagents_wrapper.dataset.audit import audit
from mlagents_wrapper.dataset.curation import curate
from mlagents_wrapper.dataset.discovery import find_streams, holds_human_data
from mlagents_wrapper.formats import hdf5
from mlagents_wrapper.formats.demo.writer import write_demo
from mlagents_wrapper.formats.loading import DEMO_SUFFIX, PICKLE_SUFFIXES
from mlagents_wrapper.formats.minari_dataset import DATASET_NAME, dataset_id_at, write_minari
from mlagents_wrapper.formats.pickles.rollouts import write_rollouts
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.progress import progress_bar
from mlagents_wrapper.support.replacing import staged
from mlagents_wrapper.tasks import is_minerl
from mlagents_wrapper.workers.env_group import is_multi_agent
from mlagents_wrapper.workers.parallel import ordered_map
from trainers.extensions import ENCODERS
from trainers.runtime.model_file import fingerprint, model_file, read_stored, require_its_encoder

log = logging.getLogger("minerl_agent")
_WRITERS = {
    DEMO_SUFFIX: write_demo,
    **dict.fromkeys(PICKLE_SUFFIXES, write_rollouts),
    **dict.fromkeys(hdf5.SUFFIXES, hdf5.write_hdf5),
}
_MOST_UNUSABLE_IN_A_ROW = 100
_SPARE_WORLDS = 10_000  # for a file; a spare stream would be left on disk


def record(flags: Flags, asked: RecordFlags) -> dict[str, Any]:
    _require_style(asked)
    players = (asked.player, asked.burn_in_model or RANDOM)
    models = {name: _brain_of(name) for name in players if _is_model(name)}
    first = next(iter(models.values()), None)  # it chooses the env and the wrapper's settings
    resolved = resolve_settings(flags, "quick", first.brain_name if first else None)
    settings = resolved.settings
    _require_playable(settings, asked)
    require_room_to_record(settings)
    wrapper = settings.wrapper
    if first and first.wrapper_settings:
        wrapper = wrapper_to_play(first.wrapper_settings, resolved, flags)
    brain, most_ticks = describe_env(Setup(settings, _backend(settings)), wrapper)
    _require_time_to_record(asked, most_ticks, wrapper.frame_skip)
    for name, trained_for in models.items():
        require_same_spaces(trained_for, brain, f"The model {name} does not fit {settings.env}")
    cropping = Cropping(asked.crop, asked.stack)
    framed = cropping.brain(brain)
    known_starts: set[str] = set()
    for path in asked.skip_starts_in:
        known_starts |= cropping.start_states_in(path, brain)
    spec = EpisodeSpec(
        env_id=settings.env,
        wrapper=wrapper,
        player=asked.player,
        burn_in=asked.burn_in,
        burn_in_player=_burn_in_player(asked),
        epsilon=asked.epsilon,
        length=asked.length,
        cropping=cropping,
        known_starts=frozenset(known_starts),
        style=asked.style,
    )
    if asked.output:
        return _to_file(asked.output, framed, spec, settings)
    return _to_streams(spec, settings, resolved.written)


def _backend(settings: RunSettings) -> Backend:
    return "sim" if is_minerl(settings.env) else "gymnasium"


def _is_model(player: str) -> bool:
    return player not in (TEACHER, RANDOM)


def _brain_of(model: str) -> BrainParameters:
    path = model_file(model)
    if not path.is_file():
        raise UserError(
            f"There is no model at {model}. A player is {TEACHER}, {RANDOM}, rehearsal or a model's path."
        )
    stored = read_stored(path)
    require_its_encoder(stored, path)
    return stored.brain


def _require_style(asked: RecordFlags) -> None:
    if asked.style not in STYLES:
        raise UserError(f"--style is {' or '.join(STYLES)}; got {asked.style!r}.")
    conflicts = {
        "--player": asked.player != TEACHER,
        "--output": asked.output,
        "--burn-in": any(asked.burn_in),
        "--length": asked.length,
        "--skip-starts-in": asked.skip_starts_in,
    }
    given = [flag for flag, value in conflicts.items() if value]
    if asked.style == HUMAN and given:
        raise UserError(
            f"--style human records whole runs of the teacher as MineRL streams. Leave out {given[0]}."
        )


def _require_playable(settings: RunSettings, asked: RecordFlags) -> None:
    if settings.backend == "minerl" and is_minerl(settings.env):
        raise UserError("Recording plays only in the embedded world. Pass --backend sim.")
    if is_multi_agent(settings.env):
        raise UserError(f"{settings.env} has several agents, and a recording holds one.")
    if not is_minerl(settings.env) and asked.player == TEACHER:
        raise UserError(f"{settings.env} has no teacher. Give --player a model's path, or {RANDOM}.")
    if not asked.output and (not is_minerl(settings.env) or any(asked.crop) or asked.stack):
        raise UserError(
            f"A MineRL stream holds only MineRL's own frames. Give --output a file: {', '.join(_WRITERS)}."
        )


def _require_time_to_record(asked: RecordFlags, most_ticks: int, frame_skip: int) -> None:
    """An episode that ends in its burn-in is passed over, so only some of the range need fit."""
    fewest, most = asked.burn_in
    spare = most_ticks // frame_skip - fewest - (asked.length or 0)
    if spare < 0 or most - fewest > (spare + 1) * _MOST_UNUSABLE_IN_A_ROW:
        raise UserError(
            f"--burn-in and --length ask for more than the {most_ticks:,} ticks that an episode lasts. "
            "Lower them."
        )


def _burn_in_player(asked: RecordFlags) -> str:
    fewest, most = asked.burn_in
    if not 0 <= fewest <= most:
        raise UserError(f"--burn-in takes the fewest decisions and then the most; got {fewest} {most}.")
    if not most and (asked.burn_in_model or asked.epsilon):
        raise UserError("--burn-in-model and --epsilon shape the burn-in. Give its length with --burn-in.")
    if not most:
        return RANDOM
    player = asked.burn_in_model or asked.player
    if player == TEACHER:
        raise UserError(f"The teacher plays no burn-in. Give --burn-in-model a model's path, or {RANDOM}.")
    return player


def _usable(
    function: Callable[..., Any],
    job: Callable[[int], tuple[Any, ...]],
    spec: EpisodeSpec,
    settings: RunSettings,
    spare: int = 0,
    first_world: int = RECORDING_WORLDS,
) -> Iterator[tuple[int, Any]]:
    """The first `episodes` worlds that give a result, whatever the number of workers.

    Workers are started for as many worlds as are still needed, and `spare` more.
    """
    worlds = count(first_world + settings.seed)
    kept = passed_over = unusable_in_a_row = 0
    workers = usual_workers() if settings.pool.num_workers is None else settings.pool.num_workers
    if ENCODERS and any(map(_is_model, (spec.player, spec.burn_in_player))):
        workers = 0  # only this process has the user's encoders
    with progress_bar("Recording", settings.episodes) as show:
        while kept < settings.episodes:
            wanted = list(islice(worlds, settings.episodes - kept + spare))
            with closing(ordered_map(function, list(map(job, wanted)), workers)) as results:
                for result, world in zip(results, wanted, strict=True):
                    if result is None:
                        passed_over += 1
                        unusable_in_a_row += 1
                    else:
                        yield world, result
                        kept += 1
                        unusable_in_a_row = 0
                    show(kept)
                    if kept == settings.episodes:
                        break
                    if unusable_in_a_row > _MOST_UNUSABLE_IN_A_ROW + len(spec.known_starts):
                        raise UserError(
                            f"{unusable_in_a_row} episodes in a row ended too soon or began in a known start "
                            "state. Shorten --length or --burn-in, or vary the starts with a longer burn-in."
                        )
    if passed_over:
        log.info("Passed over %d episodes that ended too soon or began in a known start state.", passed_over)


def _to_file(path: Path, brain: BrainParameters, spec: EpisodeSpec, settings: RunSettings) -> dict[str, Any]:
    summaries: list[dict[str, Any]] = []
    write: Callable[..., None] | None = _WRITERS.get(path.suffix.lower())
    if DATASET_NAME.fullmatch(path.name):
        write = _minari_writer(path, spec, lambda: summaries[-1]["seed"])
    if write is None:
        raise UserError(
            f"The suffix of --output chooses the format: {', '.join(_WRITERS)}, or -v0 for a Minari dataset. "
            f"Got {path.name!r}."
        )
    if os.path.lexists(path):
        raise UserError(f"{path} exists, and a recording is never overwritten. Choose another name.")

    def episodes() -> Iterator[BrainInfo]:
        recorded = _usable(record_trajectory, lambda world: (spec, world), spec, settings, _SPARE_WORLDS)
        for world, episode in recorded:
            score = float(episode.rewards.sum())
            summaries.append({"seed": world, "score": score, "steps": len(episode.agents) - 1})
            yield episode

    with staged(path) as output:
        write(output, brain, episodes(), _backend(settings) == "sim")
    return {"file": str(path), "backend": _backend(settings), "env": spec.env_id, "episodes": summaries}


def _minari_writer(path: Path, spec: EpisodeSpec, latest_world: Callable[[], int]) -> Callable[..., None]:
    """No env has the spaces of cropped or stacked frames. A seed is kept only if it replays its episode."""
    write = partial(write_minari, dataset_id=dataset_id_at(path))
    if spec.cropping != Cropping():
        return write

    def seed_of(episode: BrainInfo) -> int | None:
        world = latest_world()
        return world if replays(spec.env_id, spec.wrapper, world, episode) else None

    return partial(write, env_spec=recorded_spec(spec.env_id, spec.wrapper), seed_of=seed_of)


def _to_streams(spec: EpisodeSpec, settings: RunSettings, written: dict[str, Any]) -> dict[str, Any]:
    is_plain = spec == EpisodeSpec(spec.env_id, spec.wrapper, style=spec.style)
    if not is_plain and not settings.data_root:
        raise UserError("The cache holds only the teacher's whole episodes. Pass --data-root or --output.")
    root = settings.data_root or teacher_root(spec.style)
    player = PLAYER_NAMES[spec.style] if is_plain else _player_name(spec)
    if holds_human_data(root):
        raise UserError(f"{root} holds human recordings. Give the simulated ones a folder of their own.")
    first_world = RECORDING_WORLDS if settings.data_root else cached_worlds(spec.env_id).start

    def job(world: int) -> tuple[Any, ...]:
        return spec, world, stream_folder(root, spec.env_id, world, player)

    folders = _usable(record_stream, job, spec, settings, first_world=first_world)
    streams = [stream for _, folder in folders for stream in find_streams(folder)]
    log.info("The recordings, which are simulated, are in %s.", root)
    chosen = keeping_own_recordings(settings, written, streams).imitation.demonstrations
    return {
        "folder": str(root),
        "streams": [audit(each, chosen.repair_labels) for each in curate(streams, chosen)],
    }


def _player_name(spec: EpisodeSpec) -> str:
    """Each way of playing gets a name of its own, since a stream that exists is not recorded again."""
    models = [fingerprint(model_file(name)) for name in (spec.player, spec.burn_in_player) if _is_model(name)]
    described = repr((spec._replace(known_starts=frozenset()), sorted(spec.known_starts), models))
    kind = "model" if _is_model(spec.player) else spec.player
    return f"simulated_{kind}_{hashlib.sha256(described.encode()).hexdigest()[:8]}"
