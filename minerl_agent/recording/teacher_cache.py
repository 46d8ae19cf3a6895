"""The scripted teacher's recordings, which stand in for human data and are kept between runs."""

import hashlib
from collections.abc import Callable, Generator
from contextlib import closing
from itertools import takewhile
from pathlib import Path

import minerl_sim
from minerl_agent.configuration.run_settings import RECORDING_WORLDS
from minerl_agent.recording.episodes import EpisodeSpec, is_recorded, record_stream
from minerl_agent.recording.styles import TIDY
from mlagents_wrapper.dataset.curation import curate
from mlagents_wrapper.dataset.discovery import find_streams
from mlagents_wrapper.dataset.stream import SIMULATED_PLAYER
from mlagents_wrapper.settings import Curation
from mlagents_wrapper.support.files import cache_root
from mlagents_wrapper.support.progress import progress_bar
from mlagents_wrapper.tasks import get_task
from mlagents_wrapper.workers.parallel import ordered_map

_WORLDS = range(RECORDING_WORLDS, RECORDING_WORLDS + 5000)
_MOST_DROPPED_IN_A_ROW = 30


def teacher_root(style: str = TIDY) -> Path:
    """Named for the code that makes them, so that recordings of another world or style are never mixed in."""
    package = Path(minerl_sim.__file__).parent
    sources = sorted([*package.rglob("*.py"), *package.rglob("*.yaml")])
    if style != TIDY:  # the recorder shapes these too
        sources += sorted(Path(__file__).parent.glob("*.py"))
    return cache_root() / "teacher" / hashlib.sha256(b"".join(map(Path.read_bytes, sources))).hexdigest()[:12]


def cached_worlds(env_id: str) -> range:
    """Training takes the first streams by name, so nothing may be recorded in the cache before these."""
    # In the same world, the two Obtain tasks' teachers would begin alike.
    return _WORLDS[len(_WORLDS) // 2 :] if get_task(env_id).goal == "iron_pickaxe" else _WORLDS


def stream_folder(root: Path, env_id: str, world: int, player: str = SIMULATED_PLAYER) -> Path:
    return root / env_id / f"v3_{player}-{world}"


def record_enough(
    env_id: str, curation: Curation, steps: int, stop: Callable[[], bool], workers: int | None = None
) -> Path:
    """Record world after world until curation keeps `steps`, or `stop()`. Earlier recordings are reused."""
    root = teacher_root()
    kept = 0
    dropped_in_a_row = 0
    curation = curation.model_copy(update={"streams": None, "max_total_steps": None})  # each is judged alone
    with (
        progress_bar("Recording the teacher", steps) as show,
        closing(_recorded(root, get_task(env_id).env_id, curation, workers)) as folders,
    ):
        for folder in folders:
            gained = sum(v.steps for v in curate(find_streams(folder), curation) if v.kept) if folder else 0
            kept += gained
            dropped_in_a_row = 0 if gained else dropped_in_a_row + 1
            show(min(kept, steps))
            if kept > steps or dropped_in_a_row > _MOST_DROPPED_IN_A_ROW or (kept and stop()):
                break
    return root


def _recorded(root: Path, env_id: str, curation: Curation, workers: int | None) -> Generator[Path | None]:
    """Yields each world's stream, or None if `curation` would drop its run.

    A dropped run is not stored. An empty file marks it, so that it is not played again.
    """
    worlds = cached_worlds(env_id)
    folders = [stream_folder(root, env_id, world) for world in worlds]
    spec = EpisodeSpec(env_id)
    # The first is stored whatever happens, so that if nothing is kept, loading can say why.
    jobs = [
        (spec, world, folder, None if world == worlds[0] else curation)
        for world, folder in zip(worlds, folders, strict=True)
    ]

    def mark(folder: Path) -> Path:
        return folder.with_name(f".{folder.name}.dropped-{curation.max_steps}-{curation.require_success}")

    known = list(takewhile(lambda folder: is_recorded(folder) or mark(folder).exists(), folders))
    yield from (folder if is_recorded(folder) else None for folder in known)
    with closing(ordered_map(record_stream, jobs[len(known) :], workers)) as results:
        for result, folder in zip(results, folders[len(known) :], strict=False):
            if result is None:
                folder.parent.mkdir(parents=True, exist_ok=True)
                mark(folder).touch()
            yield result
