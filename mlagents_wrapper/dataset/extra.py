"""Chooses the runs of any outcome that are learned from beside the kept ones."""

from collections.abc import Iterator, Sequence

from mlagents_wrapper.dataset.curation import Cause, Verdict, curate, within_total
from mlagents_wrapper.dataset.discovery import streams_of_task
from mlagents_wrapper.dataset.stream import Stream, bare_name
from mlagents_wrapper.settings import Curation, DemoSettings
from mlagents_wrapper.tasks import Task, get_task

ANY_OUTCOME = Curation(max_steps=None, require_success=False)


def extra_tasks(task: Task, settings: DemoSettings) -> dict[str, float]:
    """The extra tasks that record what `task` observes, each with its multiple of the kept steps."""
    if settings.streams is not None:  # the user has named every stream to learn from
        return {}
    return {
        env_id: multiple
        for env_id, multiple in (settings.extra or {}).items()
        if multiple and get_task(env_id).items == task.items
    }


def choose_extra(
    found: Sequence[Stream], verdicts: Sequence[Verdict], task: Task, settings: DemoSettings
) -> Iterator[tuple[str, list[Verdict]]]:
    """For each extra task, the streams to take, most useful first.

    `verdicts` are those on the curated and mixed streams.
    """
    kept = [verdict for verdict in verdicts if verdict.kept]
    taken = [verdict.stream for verdict in verdicts if verdict.kept or verdict.cause is Cause.BROKEN]
    steps = sum(v.steps for v in kept if get_task(str(v.stream.env_id)).sparse_id == task.sparse_id)
    origins = {verdict.stream.simulated for verdict in kept}
    for env_id, multiple in extra_tasks(task, settings).items():
        names = {bare_name(stream.name) for stream in streams_of_task(taken, get_task(env_id))}
        others = [
            stream
            for stream in streams_of_task(found, get_task(env_id))
            if bare_name(stream.name) not in names and stream.simulated in origins
        ]
        candidates = curate(others, ANY_OUTCOME.model_copy(update={"min_reward": settings.min_reward}))
        # The teacher's runs stay in the order of recording, so that recording more changes no earlier choice.
        if not any(origins):
            candidates.sort(key=_most_useful_first)
        total = Curation(max_total_steps=max(int(multiple * steps), 1))
        chosen = [verdict for verdict in within_total(candidates, total) if verdict.kept]
        taken += [verdict.stream for verdict in chosen]
        yield env_id, chosen


def _most_useful_first(verdict: Verdict) -> tuple[bool, float, int]:
    """Runs that got further come first, and among equals the shorter ones."""
    return not verdict.success, -verdict.total_reward, verdict.steps
