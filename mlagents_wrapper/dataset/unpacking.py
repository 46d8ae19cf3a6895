"""Unpacks an archive, never outside the data folder and never over an existing file."""

import logging
import shutil
import zipfile
from pathlib import Path, PurePosixPath

from mlagents_wrapper.dataset.stream import files_in
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.files import atomic_write
from mlagents_wrapper.support.progress import progress_bar

log = logging.getLogger("minerl_agent")


def require_free_space(folder: Path, needed: int, purpose: str) -> None:
    free = shutil.disk_usage(folder).free
    if free < needed:
        raise UserError(
            f"{folder} has {free / 1e9:.1f} GB free, and {purpose} need {needed / 1e9:.1f} GB. Make room, or "
            "name another folder with --data-root."
        )


def unpack(path: Path, root: Path, task_folder: str) -> None:
    """Every file goes under `root/task_folder`, as a plain file. Those already there are left alone."""
    with zipfile.ZipFile(path) as archive:
        targets = {member: _target(name, root, task_folder) for name, member in files_in(archive).items()}
        missing = {member: target for member, target in targets.items() if not target.exists()}
        require_free_space(root, sum(member.file_size for member in missing), "the unpacked files")
        with progress_bar("Unpacking", len(missing)) as show:
            for done, (member, target) in enumerate(missing.items(), start=1):
                with archive.open(member) as source, atomic_write(target) as file:
                    shutil.copyfileobj(source, file)
                show(done)
    differing = [target for member, target in targets.items() if target.stat().st_size != member.file_size]
    if differing:
        log.warning(
            "%d files, such as %s, differ from the archive's and were left as they are.",
            len(differing),
            differing[0],
        )


def _target(name: str, root: Path, task_folder: str) -> Path:
    parts = PurePosixPath(name).parts
    target = root.joinpath(*parts) if parts[:1] == (task_folder,) else root.joinpath(task_folder, *parts)
    if ".." in parts or not target.resolve().is_relative_to(root.resolve()):
        raise UserError(f"The archive's {name!r} would land outside {root}, so nothing was unpacked.")
    return target
