"""Checks of the repository in the working directory, which is what AIcrowd receives."""

import json
from collections.abc import Iterator
from pathlib import Path

from minerl_agent.doctor.finding import Finding, Status, ask
from mlagents_wrapper.support.errors import UserError
from trainers.runtime.model_file import MODEL_NAME, read_stored

MAX_FILE_BYTES = 15_000_000
PLACEHOLDER_AUTHOR = "your-aicrowd-username"
# The evaluator reads this path, whatever --train-dir says here.
_MODEL = Path("train", MODEL_NAME)
_REQUIRED = (
    "aicrowd.json",
    "run.py",
    "train.py",
    "test.py",
    "Dockerfile",
    "environment.yml",
    "apt.txt",
    "data",
    "shared",
    "train",
)


def check_files(needed: Status) -> Finding:
    if missing := [name for name in _REQUIRED if not Path(name).exists()]:
        fix = "Run this in the repository's root, or restore them with git."
        return Finding("Files", needed, f"{Path.cwd()} lacks {', '.join(missing)}", fix)
    return Finding("Files", "ok", "all that the evaluator reads")


def check_authors() -> Finding:
    fix = 'Put your AIcrowd user names in the "authors" list of aicrowd.json.'
    try:
        authors = json.loads(Path("aicrowd.json").read_bytes())["authors"]
    except (OSError, ValueError, KeyError, TypeError) as error:
        return Finding("Authors", "error", f"aicrowd.json gives none ({type(error).__name__}: {error})", fix)
    names = isinstance(authors, list) and all(isinstance(name, str) and name.strip() for name in authors)
    if not (names and authors) or PLACEHOLDER_AUTHOR in authors:
        return Finding("Authors", "error", f"aicrowd.json says {json.dumps(authors)}", fix)
    return Finding("Authors", "ok", ", ".join(authors))


def check_model() -> Finding:
    fix = "Train on human data: utility/train_locally.sh"
    if not _MODEL.is_file():
        return Finding("Model", "error", f"there is no {_MODEL}", fix)
    try:
        about = read_stored(_MODEL).header.get("about", {})
    except UserError as error:
        return Finding("Model", "error", str(error), fix)
    backend = about.get("backend", "unknown")
    origin = about.get("data_origin", "unknown")
    detail = f"trained on backend {backend}, data origin {origin}"
    if backend == "sim" or about.get("served") or "simulated" in origin:
        return Finding("Model", "error", f"{detail}: the embedded world is not Minecraft", fix)
    if "backend" not in about:
        return Finding("Model", "error", f"{_MODEL} does not say where it was trained", fix)
    if about.get("complete") is False:
        fix = "If it was stopped, go on with --resume. Otherwise train again with more time, ticks or disk."
        return Finding("Model", "warning", f"{detail}; its run was cut short", fix)
    return Finding("Model", "ok", detail)


def check_commit() -> Iterator[Finding]:
    listing = ask("git", "ls-files", "-z")
    if listing.returncode:
        yield Finding("Commit", "error", "git finds no repository here", "git init, then commit the files.")
        return
    tracked = {Path(name) for name in listing.stdout.split("\0") if name}
    changes = [line[3:] for line in ask("git", "status", "--porcelain", ".").stdout.splitlines()]
    if _MODEL.is_file() and (_MODEL not in tracked or ask("git", "status", "-s", str(_MODEL)).stdout):
        yield Finding("Commit", "error", f"{_MODEL} is not committed", f"git add -f {_MODEL} && git commit")
    elif changes:
        yield Finding("Commit", "error", f"not committed: {_some(changes)}", "Commit them, or ignore them.")
    else:
        yield Finding("Commit", "ok", "nothing is left uncommitted")

    sizes = {path: path.stat().st_size for path in sorted({*tracked, _MODEL}) if path.is_file()}
    large = [f"{path} ({size / 1e6:.1f} MB)" for path, size in sizes.items() if size >= MAX_FILE_BYTES]
    if large:
        fix = "The evaluator deletes files over 15 MB. Remove them; for the model, lower hidden_units."
        yield Finding("Size", "error", f"too large: {_some(large)}", fix)
    else:
        yield Finding("Size", "ok", "every file is under 15 MB")


def _some(names: list[str]) -> str:
    if len(names) <= 5:
        return ", ".join(names)
    return f"{', '.join(names[:5])} and {len(names) - 5} more"
