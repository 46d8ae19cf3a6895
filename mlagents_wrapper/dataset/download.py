"""Fetches a task's archive from the dataset's Zenodo record. It never deletes a file."""

import hashlib
import http.client
import logging
import re
import time
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import NamedTuple

from mlagents_wrapper.dataset.unpacking import require_free_space, unpack
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.files import exclusively
from mlagents_wrapper.support.progress import progress_bar
from mlagents_wrapper.tasks import get_task

log = logging.getLogger("minerl_agent")
ZENODO = "https://zenodo.org/records/12659939/files"
_CHUNK = 1 << 20
_TIMEOUT_SECONDS = 60
_MAX_TRIES_WITHOUT_PROGRESS = 6
_LONGEST_WAIT_SECONDS = 300
_TRANSIENT_STATUSES = (408, 425, 429, 500, 502, 503, 504)


class Archive(NamedTuple):
    size: int
    sha256: str


ARCHIVES = {
    "MineRLNavigate-v0": Archive(
        629_872_606, "71c577c0fdc204156001cb796f654704f09188621119abd060cc90ed57914325"
    ),
    "MineRLObtainDiamond-v0": Archive(
        3_648_852_478, "680c8b86c7c29870b0b4072623a0e0e8236bce00a8e56cbb52653fbbf94ce3ac"
    ),
    "MineRLObtainIronPickaxe-v0": Archive(
        2_782_119_155, "806e1575666fc4757b3a51896a6e027da1f955973ce1868e8c242065b8ba6640"
    ),
    "MineRLTreechop-v0": Archive(
        1_510_331_099, "16fe94679d3f8d7d95ba0d851f8e860f545c9fc2a52df4537eb01aae64198c2b"
    ),
}


def download(env_id: str, root: Path, address: str = ZENODO) -> Path:
    """Fetch, check and unpack. Returns the task's folder. Running it again goes on where it stopped."""
    name = get_task(env_id).sparse_id
    if name not in ARCHIVES:
        raise UserError(f"There is no archive of {env_id}. There are ones of {', '.join(ARCHIVES)}.")
    if not re.match(r"https?://[^\s/]+\S*$", address):
        raise UserError(f"The download address must be an http:// or https:// URL, got {address!r}.")
    if name != env_id:
        log.info("%s has no archive of its own; fetching that of %s, which training will use.", env_id, name)
    expected = ARCHIVES[name]
    whole = root / f"{name}.zip"
    part = root / f"{name}.zip.part"
    with exclusively(root / f".{name}.lock", f"Another download of {name} is running in {root}."):
        if whole.exists():
            _require_checksum(whole, expected)
        else:
            require_free_space(root, 2 * expected.size - _size(part), "the archive and its contents")
            _fetch(f"{address.rstrip('/')}/{whole.name}?download=1", part, expected.size)
            _require_checksum(part, expected)
            part.rename(whole)
        unpack(whole, root, name)
    return root / name


def _size(path: Path) -> int:
    return path.stat().st_size if path.exists() else 0


def _require_checksum(path: Path, expected: Archive) -> None:
    with path.open("rb") as file:
        if hashlib.file_digest(file, "sha256").hexdigest() == expected.sha256:
            return
    names = (path.with_name(f"{path.name}.wrong{number}") for number in count(1))
    aside = next(name for name in names if not name.exists())
    path.rename(aside)
    raise UserError(
        f"{path.name} has the wrong checksum, and is set aside as {aside}. Run this again to fetch it anew."
    )


def _fetch(url: str, part: Path, size: int) -> None:
    failures = 0
    with progress_bar(f"Downloading {part.stem} (MB)", size // 10**6) as show:
        while _size(part) < size:
            before = _size(part)
            try:
                _append(url, part, size, lambda received: show(received // 10**6))
                continue
            except urllib.error.HTTPError as error:
                if error.code not in _TRANSIENT_STATUSES:
                    raise UserError(
                        f"{url} answered {error.code} {error.reason}. --url names another source."
                    ) from None
                fault = f"{error.code} {error.reason}"
                retry_after = error.headers.get("Retry-After", "")
            except _Interrupted as error:
                fault = str(error)
                retry_after = ""
            failures = 0 if _size(part) > before else failures + 1
            if failures == _MAX_TRIES_WITHOUT_PROGRESS:
                raise UserError(
                    f"Gave up on {url} ({fault}). Run this again to resume, or try another --url."
                )
            wanted = int(retry_after) if retry_after.isdecimal() else 2**failures
            seconds = min(wanted, _LONGEST_WAIT_SECONDS)
            log.warning("The download stopped (%s). Trying again in %d s.", fault, seconds)
            time.sleep(seconds)


class _Interrupted(Exception):
    """The network failed, as opposed to the disk."""


def _append(url: str, part: Path, size: int, show: Callable[[int], None]) -> None:
    have = _size(part)
    request = urllib.request.Request(
        url, headers={"Range": f"bytes={have}-", "User-Agent": "minerl-mlagents"}
    )
    with _over_network():
        response = urllib.request.urlopen(request, timeout=_TIMEOUT_SECONDS)
    with response:
        if response.headers.get_content_type() == "text/html":
            raise _Interrupted("the server sent a web page")
        if span := re.fullmatch(r"bytes (\d+)-\d+/(\d+|\*)", response.headers.get("Content-Range", "")):
            position = int(span[1])
            total = span[2]
        else:  # the server ignored the range, so the bytes that we have are skipped below
            position = 0
            total = response.headers.get("Content-Length", "")
        if (total.isdecimal() and int(total) != size) or position > have:
            raise UserError(f"{url} is the wrong file: it has {total} bytes, not {size}. Try another --url.")
        with part.open("ab") as file:
            while position < size:
                with _over_network():
                    chunk = response.read1(min(_CHUNK, size - position))
                if not chunk:
                    raise _Interrupted("the connection was closed early")
                file.write(chunk[max(have - position, 0) :])
                position += len(chunk)
                show(max(position, have))


@contextmanager
def _over_network() -> Iterator[None]:
    try:
        yield
    except urllib.error.HTTPError:
        raise
    except (OSError, http.client.HTTPException) as error:
        raise _Interrupted(str(getattr(error, "reason", error))) from None
