"""The `demos` command: every stream under a path, with the verdict that training would give it."""

import logging
from itertools import groupby
from pathlib import Path
from typing import Any

from minerl_agent.cli.export_demos import export_streams, require_new_dataset
from minerl_agent.cli.preview_demo import choose_stream, write_preview
from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.own_recordings import keeping_own_recordings
from minerl_agent.configuration.precedence import load_settings, resolve_settings
from minerl_agent.recording.teacher_cache import teacher_root
from minerl_agent.report.survey import Judged
from mlagents_wrapper.dataset.audit import audit
from mlagents_wrapper.dataset.curation import Cause, Verdict, curate, require_some_kept, within_total
from mlagents_wrapper.dataset.discovery import (
    default_data_root,
    find_streams,
    no_streams_error,
    streams_of_task,
)
from mlagents_wrapper.dataset.stream import Stream
from mlagents_wrapper.formats.loading import demo_files
from mlagents_wrapper.settings import Curation
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.progress import progress_bar
from mlagents_wrapper.tasks import TASKS
from mlagents_wrapper.workers.parallel import parallel_map

log = logging.getLogger("minerl_agent")
_STEPS_WORTH_WORKERS = 200_000


def list_streams(flags: Flags, path: Path | None) -> dict[str, Any]:
    return {"streams": [row for task in _judge(flags, _streams(flags, path)) for row in task.rows]}


def report_streams(flags: Flags, path: Path | None, output: Path | None) -> dict[str, Any]:
    from minerl_agent.report import demos_page  # matplotlib is slow to import

    output = output or Path()
    if output.is_dir():
        output /= "demos.html"
    demos_page.require_place_for_page(output)
    tasks = _judge(flags, _streams(flags, path))
    demos_page.write_demos_page(tasks, output)
    return {"report": str(output), "streams": [row for task in tasks for row in task.rows]}


def export_kept(flags: Flags, path: Path | None, dataset: Path) -> dict[str, Any]:
    require_new_dataset(dataset)
    streams = _streams(flags, path)
    env_ids = sorted({str(stream.env_id) for stream in streams})
    env_id = env_ids[0] if len(env_ids) == 1 else load_settings(flags, "diamond").env
    if env_id not in env_ids:
        raise UserError(f"A dataset is of one task, and there are {', '.join(env_ids)}. Choose with --env.")
    (task,) = _judge(flags, [stream for stream in streams if stream.env_id == env_id])
    require_some_kept(task.verdicts, env_id)
    kept = [verdict for verdict in task.verdicts if verdict.kept]
    return export_streams(kept, task.wrapper, task.repair_labels, dataset)


def _judge(flags: Flags, streams: list[Stream]) -> list[Judged]:
    preset = "quick" if all(stream.simulated for stream in streams) else "diamond"
    mixed = {mixed.env: mixed for mixed in load_settings(flags, preset).imitation.demonstrations.mix}
    tasks = []
    for env_id, each in groupby(streams, lambda stream: str(stream.env_id)):
        group = list(each)
        resolved = resolve_settings(flags, preset, None if env_id in mixed else env_id)
        settings = keeping_own_recordings(resolved.settings, resolved.written, group)
        chosen = settings.imitation.demonstrations
        curation = mixed.get(env_id) or chosen
        verdicts, rows = _audited(curate(group, curation), curation, chosen.repair_labels)
        tasks.append(Judged(env_id, verdicts, rows, settings.wrapper, chosen.repair_labels))
    return tasks


def _audited(
    verdicts: list[Verdict], curation: Curation, repair_labels: bool
) -> tuple[list[Verdict], list[dict[str, Any]]]:
    """A stream that proves broken frees room for another, so streams are checked until no verdict changes."""
    rows: dict[int, dict[str, Any]] = {}
    due = list(range(len(verdicts)))
    while due:
        few = sum(verdicts[i].steps for i in due) < _STEPS_WORTH_WORKERS
        with progress_bar("Checking", len(due)) as show:
            jobs = [(verdicts[i], repair_labels) for i in due]
            for done, (job, row) in enumerate(parallel_map(audit, jobs, 0 if few else None), start=1):
                index = due[job]
                rows[index] = row
                if row["reason"] != verdicts[index].reason:
                    verdicts[index] = verdicts[index].dropped(Cause.BROKEN, row["reason"])
                show(done)
        verdicts = within_total(verdicts, curation)
        due = [i for i, verdict in enumerate(verdicts) if rows[i]["reason"] != verdict.reason]
    return verdicts, [rows[index] for index in sorted(rows)]


def preview_stream(flags: Flags, path: Path | None, name: str, output: Path | None) -> dict[str, Any]:
    """`name` is a stream's name, or its folder."""
    if path is None and Path(name).is_dir():
        path = Path(name)
    stream = choose_stream(_streams(flags, path), Path(name).absolute().name)
    output = output or Path()
    if output.is_dir():
        output /= f"{stream.name}.mp4"
    settings = load_settings(flags, "diamond", stream.env_id)
    write_preview(stream, settings.wrapper, settings.imitation.demonstrations.repair_labels, output)
    return {"preview": str(output)}


def _streams(flags: Flags, path: Path | None) -> list[Stream]:
    settings = load_settings(flags, "diamond")
    path = path or settings.data_root or _unnamed_root(settings.backend)
    if files := demo_files(path):
        raise UserError(
            f"{files[0]} is no MineRL stream. Such files are taken whole: name them as demo_path."
        )
    task = TASKS.get(settings.env)
    streams = found = find_streams(path, task)
    if flags.env:
        streams = streams_of_task(found, task) if task else [s for s in found if s.env_id == flags.env]
    if not streams:
        raise no_streams_error(path, found, settings.env)
    return streams


def _unnamed_root(backend: str) -> Path:
    """The dataset's usual folder or, if that holds nothing, the teacher's."""
    root = default_data_root()
    has_data = backend != "sim" and root.exists() and find_streams(root)
    if has_data or not teacher_root().exists():
        return root
    log.info("These are the teacher's recordings, in %s.", teacher_root())
    return teacher_root()
