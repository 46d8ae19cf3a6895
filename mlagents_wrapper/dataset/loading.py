"""From a path to the kept streams' cached frames and rows."""

import logging
import resource
import shutil
from collections import Counter
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from mlagents_wrapper.dataset import cache, pruning
from mlagents_wrapper.dataset.arrays import read_recording
from mlagents_wrapper.dataset.curation import Cause, Verdict, curate, require_some_kept, within_total
from mlagents_wrapper.dataset.discovery import find_streams, require_streams, streams_of_task
from mlagents_wrapper.dataset.extra import choose_extra
from mlagents_wrapper.dataset.planes import PLANAR_BYTES
from mlagents_wrapper.encoding.action_table import action_table
from mlagents_wrapper.encoding.actions import warn_of_missing_actions
from mlagents_wrapper.encoding.rows import EncodingCounts, RowOptions
from mlagents_wrapper.settings import Curation, DemoSettings, MixedTask, WrapperSettings
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.progress import progress_bar
from mlagents_wrapper.tasks import Task, get_task
from mlagents_wrapper.workers.parallel import parallel_map

log = logging.getLogger("minerl_agent")
# Starting worker processes takes about as long as decoding this many frames.
_STEPS_WORTH_WORKERS = 10_000
_BYTES_A_STEP = 7_500  # its frame and its row
_SPARE_BYTES = 10**9  # for checkpoints and videos, which may share the disk


class Demonstrations(NamedTuple):
    verdicts: list[Verdict]
    streams: list[cache.CachedStream]
    """One for each of `sources`, in the same order."""
    extra: Sequence[Verdict] = ()
    left_out: int = 0
    """How many streams were left out for lack of time or of disk space."""

    @property
    def sources(self) -> list[Verdict]:
        return [*(verdict for verdict in self.verdicts if verdict.kept), *self.extra]

    @property
    def steps(self) -> int:
        return sum(verdict.steps for verdict in self.verdicts if verdict.kept)

    @property
    def counts(self) -> EncodingCounts:
        return EncodingCounts(*map(sum, zip(*(stream.counts for stream in self.streams), strict=True)))


class _Source(NamedTuple):
    """A task whose streams are curated: the one that is trained, or one of `demonstrations.mix`."""

    task: Task
    curation: Curation
    encoding: cache.Encoding


def load_streams(
    path: Path,
    task: Task,
    wrapper: WrapperSettings,
    settings: DemoSettings,
    out_of_time: Callable[[], bool] = lambda: False,
) -> Demonstrations:
    """Once `out_of_time()`, no more streams are decoded, as long as each curated task has one."""
    table = action_table(task.env_id, wrapper)  # first, so that a bad action set fails before decoding
    found = find_streams(path, task)
    options = RowOptions(
        settings.drop_idle, settings.skip_pauses, settings.every_offset, settings.whole_turns
    )
    encoding = cache.Encoding(task.env_id, wrapper, options, settings.repair_labels)
    sources = _sources(task, settings, encoding)
    chosen = []
    for source in sources:
        require_streams(found, path, source.task)
        judged = curate(streams_of_task(found, source.task), source.curation)
        _lease_streams(judged)  # now, so that making room for one task cannot remove the frames of the next
        chosen.append(judged)

    verdicts, streams = [], []
    for source, judged in zip(sources, chosen, strict=True):
        part = _load_curated(judged, source, out_of_time)
        require_some_kept(part.verdicts, source.task.env_id)
        verdicts += part.verdicts
        streams += part.streams
    _log_summary(Demonstrations(verdicts, streams), abs(table.camera).max())

    extra = []
    for env_id, judged in choose_extra(found, verdicts, task, settings):
        _lease_streams(judged)
        part = _open_or_build(_within_disk(judged), encoding, out_of_time, required=False)
        _warn_of_broken(part.verdicts)
        if part.streams:
            log.info(f"Taking {len(part.streams)} extra streams of {env_id} ({part.steps:,} steps).")
        elif not streams_of_task(found, get_task(env_id)):
            log.info("%s has no streams of %s, which would make a better clone.", path, env_id)
        extra += part.verdicts
        streams += part.streams

    left_out = _report_left_out(verdicts + extra)
    loaded = Demonstrations(verdicts, streams, [verdict for verdict in extra if verdict.kept], left_out)
    kept = (verdict.stream for verdict in loaded.sources)
    recorded = (read_recording(stream, get_task(str(stream.env_id))).episode.actions for stream in kept)
    warn_of_missing_actions(recorded, task, wrapper)
    return loaded


def _sources(task: Task, settings: DemoSettings, encoding: cache.Encoding) -> list[_Source]:
    sources = [_Source(task, settings, encoding)]
    for mixed in settings.mix:
        _require_stated_fields(mixed, task)
        if any(source.task.sparse_id == get_task(mixed.env).sparse_id for source in sources):
            raise UserError(f"demonstrations.mix repeats the streams of {mixed.env}. Name each task once.")
        sources.append(_Source(get_task(mixed.env), mixed, encoding.filled_from(mixed)))
    return sources


def _load_curated(
    verdicts: list[Verdict], source: _Source, out_of_time: Callable[[], bool]
) -> Demonstrations:
    """A stream that proves broken makes room for the next under `max_total_steps`."""
    while True:
        part = _open_or_build(verdicts, source.encoding, out_of_time, required=True)
        verdicts = within_total(part.verdicts, source.curation)
        if verdicts == part.verdicts or (part.streams and out_of_time()):
            _warn_of_broken(part.verdicts)
            return part
        _lease_streams(verdicts)


def _within_disk(verdicts: list[Verdict]) -> list[Verdict]:
    """Keeps the streams, in order, for as long as the cache's disk has room."""
    missing = [cache.missing_frames(verdict.stream, verdict.steps) for verdict in verdicts]
    if not any(missing):
        return verdicts
    pruning.prune(PLANAR_BYTES * sum(missing))
    room = shutil.disk_usage(cache.cache_folder()).free - _SPARE_BYTES
    judged = []
    for verdict, frames in zip(verdicts, missing, strict=True):
        room -= frames * _BYTES_A_STEP
        if frames and room < 0:
            verdict = verdict.dropped(Cause.NO_ROOM, "left out, as the cache's disk is too small")
        judged.append(verdict)
    return judged


def _report_left_out(verdicts: list[Verdict]) -> int:
    counts = Counter(verdict.cause for verdict in verdicts)
    for cause in (Cause.NO_TIME, Cause.NO_ROOM):
        if counts[cause]:
            label, remedy = cause.value
            log.warning("%d streams are %s. To take them, %s.", counts[cause], label, remedy)
    return counts[Cause.NO_TIME] + counts[Cause.NO_ROOM]


def _warn_of_broken(verdicts: Iterable[Verdict]) -> None:
    for verdict in verdicts:
        if verdict.cause is Cause.BROKEN:
            log.warning("Skipping %s, which is %s.", verdict.stream.name, verdict.reason)


def _lease_streams(verdicts: Iterable[Verdict]) -> None:
    """Keeps their frames from being pruned."""
    pruning.lease(cache.entry_folder(verdict.stream) for verdict in verdicts if verdict.kept)


def _require_stated_fields(mixed: MixedTask, task: Task) -> None:
    source = get_task(mixed.env)
    if set(task.items) - set(source.items) and mixed.inventory is None:
        raise UserError(
            f"{mixed.env} does not record the inventory that {task.env_id} observes. State it in "
            "demonstrations.mix, as in `inventory: {iron_axe: 1}`; items left out count 0."
        )
    if task.has_compass and not source.has_compass and mixed.compass_angle is None:
        raise UserError(f"{mixed.env} has no compass. State a compass_angle for it in demonstrations.mix.")


def _open_or_build(
    verdicts: list[Verdict], encoding: cache.Encoding, out_of_time: Callable[[], bool], required: bool
) -> Demonstrations:
    """If they are `required`, at least one is loaded whatever the time."""
    verdicts = list(verdicts)
    _allow_open_files(3 * len(verdicts))
    opened = {i: cache.open_cached(v.stream, encoding) for i, v in enumerate(verdicts) if v.kept}
    missing = [i for i, cached in opened.items() if cached is None]
    if required:
        # Longest first, so that the other cores do not wait on one long stream at the end.
        missing.sort(key=lambda i: -verdicts[i].steps)

    def must_stop() -> bool:
        return out_of_time() and (not required or any(opened.values()))

    if missing and not must_stop():
        with closing(_build([verdicts[i] for i in missing], encoding)) as built:
            for job, fault in built:
                i = missing[job]
                opened[i] = cache.open_cached(verdicts[i].stream, encoding)
                if opened[i] is None:
                    reason = fault or "its files or the cache changed while it was being read"
                    verdicts[i] = verdicts[i].dropped(Cause.BROKEN, f"broken: {reason}")
                if must_stop():
                    break
    for i in missing:
        if verdicts[i].kept and opened[i] is None:
            verdicts[i] = verdicts[i].dropped(Cause.NO_TIME, "left out, as there was no time to decode it")
    return Demonstrations(verdicts, [cached for cached in opened.values() if cached is not None])


def _build(verdicts: list[Verdict], encoding: cache.Encoding) -> Generator[tuple[int, str | None]]:
    """Decodes the streams into the cache. Yields each one's index and its fault, if any, as it is done."""
    pruning.prune(PLANAR_BYTES * sum(cache.missing_frames(each.stream, each.steps) for each in verdicts))
    total = sum(verdict.steps for verdict in verdicts)
    workers = 0 if total < _STEPS_WORTH_WORKERS else None
    jobs = [(verdict.stream, encoding) for verdict in verdicts]
    done = 0
    with (
        progress_bar("Decoding", total) as show,
        closing(parallel_map(cache.build, jobs, workers)) as results,
    ):
        for index, fault in results:
            done += verdicts[index].steps
            show(done)
            yield index, fault


def _allow_open_files(count: int) -> None:
    """Each memory map holds a descriptor, and the usual soft limit is 256 or 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = count + 4096 if hard == resource.RLIM_INFINITY else min(count + 4096, hard)
    if soft != resource.RLIM_INFINITY and soft < wanted:
        resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _log_summary(loaded: Demonstrations, largest_turn: float) -> None:
    dropped = Counter(verdict.cause.value[0] for verdict in loaded.verdicts if verdict.cause)
    reasons = "".join(f"; {count} {label}" for label, count in dropped.most_common())
    counts = loaded.counts
    log.info(
        f"Kept {len(loaded.streams)} of {len(loaded.verdicts)} streams ({loaded.steps:,} steps){reasons}. "
        f"{counts.repaired_streams} had their labels repaired. "
        f"{counts.clipped_turns / counts.decisions:.1%} of decisions turn over {largest_turn:g}° "
        f"and are clipped, and {counts.lost_degrees / max(counts.degrees, 1):.1%} of all turning is lost; "
        f"{counts.multi_item_ticks} ticks hold more than one item action."
    )
