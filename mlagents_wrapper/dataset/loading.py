"""From a path to the kept streams' cached frames and rows."""

import logging
import resource
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

from mlagents_wrapper.dataset import cache, pruning
from mlagents_wrapper.dataset.arrays import read_recording
from mlagents_wrapper.dataset.curation import Cause, Verdict, curate, require_some_kept, within_total
from mlagents_wrapper.dataset.discovery import find_streams, require_streams, streams_of_task
from mlagents_wrapper.dataset.extra import choose_extra
from mlagents_wrapper.dataset.planes import PLANAR_BYTES
from mlagents_wrapper.dataset.stream import Stream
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


class Demonstrations(NamedTuple):
    verdicts: list[Verdict]
    streams: list[cache.CachedStream]
    """One for each of `sources`, in the same order."""
    extra: Sequence[Verdict] = ()

    @property
    def sources(self) -> list[Verdict]:
        return [*(verdict for verdict in self.verdicts if verdict.kept), *self.extra]

    @property
    def steps(self) -> int:
        return sum(verdict.steps for verdict in self.verdicts if verdict.kept)

    @property
    def counts(self) -> EncodingCounts:
        return EncodingCounts(*map(sum, zip(*(stream.counts for stream in self.streams), strict=True)))


def load_demonstrations(
    path: Path, task: Task, wrapper: WrapperSettings, settings: DemoSettings
) -> Demonstrations:
    table = action_table(task.env_id, wrapper)  # first, so that a bad action set fails before decoding
    found = find_streams(path, task)
    options = RowOptions(settings.drop_idle, settings.skip_pauses, settings.every_offset)
    encoding = cache.Encoding(task.env_id, wrapper, options, settings.repair_labels)
    sources: list[tuple[Task, Curation, cache.Encoding]] = [(task, settings, encoding)]
    for mixed in settings.mix:
        _require_stated_fields(mixed, task)
        if any(source.sparse_id == get_task(mixed.env).sparse_id for source, _, _ in sources):
            raise UserError(f"demonstrations.mix repeats the streams of {mixed.env}. Name each task once.")
        sources.append((get_task(mixed.env), mixed, encoding.filled_from(mixed)))
    chosen = [_choose(found, path, source, curation) for source, curation, _ in sources]
    lease_streams(verdict for verdicts in chosen for verdict in verdicts)

    loaded = Demonstrations([], [])
    for (source, curation, encoding), verdicts in zip(sources, chosen, strict=True):
        part = _open_or_build(verdicts, encoding)
        while (verdicts := within_total(part.verdicts, curation)) != part.verdicts:
            lease_streams(verdicts)
            part = _open_or_build(verdicts, encoding)
        _warn_of_broken(verdicts)
        require_some_kept(part.verdicts, source.env_id)
        loaded = Demonstrations(loaded.verdicts + part.verdicts, loaded.streams + part.streams)
    _log_summary(loaded, abs(table.camera).max())
    for env_id, verdicts in choose_extra(found, loaded.verdicts, task, settings):
        lease_streams(verdicts)
        part = _open_or_build(verdicts, cache.Encoding(task.env_id, wrapper, options, settings.repair_labels))
        _warn_of_broken(part.verdicts)
        if part.streams:
            log.info(f"Taking {len(part.streams)} extra streams of {env_id} ({part.steps:,} steps).")
        elif not streams_of_task(found, get_task(env_id)):
            log.info("%s has no streams of %s, which would make a better clone.", path, env_id)
        loaded = Demonstrations(
            loaded.verdicts, loaded.streams + part.streams, [*loaded.extra, *part.sources]
        )
    kept = (verdict.stream for verdict in loaded.sources)
    recorded = (read_recording(stream, get_task(str(stream.env_id))).episode.actions for stream in kept)
    warn_of_missing_actions(recorded, task, wrapper)
    return loaded


def _warn_of_broken(verdicts: Iterable[Verdict]) -> None:
    for verdict in verdicts:
        if verdict.cause is Cause.BROKEN:
            log.warning("Skipping %s, which is %s.", verdict.stream.name, verdict.reason)


def lease_streams(verdicts: Iterable[Verdict]) -> None:
    """Keeps their frames from being pruned, and the streams themselves if they are in the cache."""
    kept = [verdict.stream for verdict in verdicts if verdict.kept]
    pruning.lease([*map(cache.entry_folder, kept), *{Path(stream.location).parent for stream in kept}])


def _choose(found: Sequence[Stream], path: Path, task: Task, curation: Curation) -> list[Verdict]:
    require_streams(found, path, task)
    return curate(streams_of_task(found, task), curation)


def _require_stated_fields(mixed: MixedTask, task: Task) -> None:
    source = get_task(mixed.env)
    if set(task.items) - set(source.items) and mixed.inventory is None:
        raise UserError(
            f"{mixed.env} does not record the inventory that {task.env_id} observes. State it in "
            "demonstrations.mix, as in `inventory: {iron_axe: 1}`; items left out count 0."
        )
    if task.has_compass and not source.has_compass and mixed.compass_angle is None:
        raise UserError(f"{mixed.env} has no compass. State a compass_angle for it in demonstrations.mix.")


def _open_or_build(verdicts: list[Verdict], encoding: cache.Encoding) -> Demonstrations:
    verdicts = list(verdicts)
    _allow_open_files(3 * len(verdicts))
    opened = {i: cache.open_cached(v.stream, encoding) for i, v in enumerate(verdicts) if v.kept}
    # Longest first, so that the other cores do not wait on one long stream at the end.
    missing = sorted((i for i, cached in opened.items() if cached is None), key=lambda i: -verdicts[i].steps)
    if missing:
        pruning.prune(
            PLANAR_BYTES * sum(cache.missing_frames(verdicts[i].stream, verdicts[i].steps) for i in missing)
        )
        total, done = sum(verdicts[i].steps for i in missing), 0
        jobs = [(verdicts[i].stream, encoding) for i in missing]
        with progress_bar("Decoding", total) as show:
            for job, fault in parallel_map(cache.build, jobs, 0 if total < _STEPS_WORTH_WORKERS else None):
                i = missing[job]
                opened[i] = cache.open_cached(*jobs[job])
                if opened[i] is None:
                    reason = fault or "its files or the cache changed while it was being read"
                    verdicts[i] = verdicts[i].dropped(Cause.BROKEN, f"broken: {reason}")
                done += verdicts[i].steps
                show(done)
    return Demonstrations(verdicts, [cached for cached in opened.values() if cached is not None])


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
