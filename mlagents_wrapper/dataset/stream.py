"""One recording, in a folder or inside a zip archive."""

import io
import json
import os
import re
import zipfile
import zlib
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path, PurePosixPath
from typing import Any, BinaryIO

from mlagents_wrapper.support.errors import StreamError
from mlagents_wrapper.support.text import printable

METADATA = "metadata.json"
SIMULATED_PLAYER = "simulated_teacher"
PERSON_PLAYER = "person_in_embedded_world"
ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError, OverflowError)
MAX_FILE_BYTES = 1 << 30
MAX_METADATA_BYTES = 1 << 20


def bare_name(name: str) -> str:
    """A stream's name without the prefix that changed with each release of the dataset."""
    return re.sub(r"^(v\d+_|player_stream_|r2g1_?)", "", printable(name))


def files_in(archive: zipfile.ZipFile) -> dict[str, zipfile.ZipInfo]:
    """By their paths with forward slashes, since some Windows tools write backslashes."""
    named = {member.filename.replace("\\", "/"): member for member in archive.infolist()}
    return {name: member for name, member in named.items() if not name.endswith("/")}


def open_archive(path: Path) -> tuple[zipfile.ZipFile, dict[str, zipfile.ZipInfo]]:
    """A shared handle and its files, since reading a large archive's directory for each member is slow."""
    status = path.stat()
    # A forked process needs its own handle, or the two would move each other's place in the file.
    return _open_archive(path, status.st_size, status.st_ctime_ns, os.getpid())


@lru_cache(maxsize=8)
def _open_archive(path: Path, *_version: int) -> tuple[zipfile.ZipFile, dict[str, zipfile.ZipInfo]]:
    archive = zipfile.ZipFile(path)
    return archive, files_in(archive)


@dataclass(frozen=True)
class Stream:
    name: str
    """Its folder's name, made printable."""
    env_id: str | None
    """The task that its folder is named for, if any."""
    folder: str
    """A path on disk or, with `archive`, inside it."""
    files: tuple[str, ...]
    archive: Path | None = None

    @property
    def location(self) -> str:
        return f"{self.archive}/{self.folder}" if self.archive else self.folder

    @property
    def video(self) -> str:
        return self._only("recording.mp4")

    @property
    def arrays(self) -> str:
        return self._only("rendered.npz")

    @property
    def simulated(self) -> bool:
        named = SIMULATED_PLAYER in self.name or PERSON_PLAYER in self.name
        return named or self._stated("simulated") is True

    @property
    def played_by_person(self) -> bool:
        """Whether a person played it in the embedded world. It is then simulated, and not human data."""
        return PERSON_PLAYER in self.name or self._stated("player") == PERSON_PLAYER

    @property
    def logs_commands(self) -> bool:
        """Whether its labels are the commands that were sent to the game, as `record` writes them."""
        try:
            return self.simulated and self.metadata().get("style") != "human"
        except StreamError:
            return False

    def _stated(self, key: str) -> Any:
        try:
            return self.metadata().get(key)
        except StreamError:
            return None

    def _only(self, usual: str) -> str:
        suffix = PurePosixPath(usual).suffix
        found = [name for name in self.files if name.lower().endswith(suffix)]
        if usual in found:
            return usual
        if not found:
            raise StreamError(f"{usual} is missing")
        if len(found) > 1:
            raise StreamError(f"{usual} is missing, and it has {len(found)} other {suffix} files")
        return found[0]

    def fingerprint(self, name: str) -> tuple[int, ...]:
        """Changes when the file does. The size comes first."""
        try:
            if self.archive:
                member = open_archive(self.archive)[1][self._member(name)]
                return member.file_size, member.CRC
            status = Path(self.folder, name).stat()
            return status.st_size, status.st_mtime_ns, status.st_ctime_ns
        except (*ZIP_ERRORS, KeyError) as error:
            raise StreamError(f"{name} cannot be read ({error})") from None

    def open(self, name: str, max_bytes: int = MAX_FILE_BYTES) -> BinaryIO:
        size = self.fingerprint(name)[0]
        if size > max_bytes:
            raise StreamError(f"{name} has {size:,} bytes; the limit is {max_bytes:,}")
        if size == 0:  # also keeps us from waiting on a pipe or a device
            raise StreamError(f"{name} is empty")
        try:
            if self.archive:  # read whole: both formats seek, which a compressed member does badly
                archive, members = open_archive(self.archive)
                with archive.open(members[self._member(name)]) as member:
                    return io.BytesIO(member.read(size))
            return Path(self.folder, name).open("rb")
        except (*ZIP_ERRORS, KeyError) as error:
            raise StreamError(f"{name} cannot be read ({error})") from None

    def _member(self, name: str) -> str:
        return f"{self.folder}/{name}" if self.folder else name

    def metadata(self) -> dict[str, Any]:
        """The dataset's own values are often wrong, so callers trust only the fields that we write."""
        if METADATA not in self.files:
            raise StreamError(f"{METADATA} is missing")
        with self.open(METADATA, MAX_METADATA_BYTES) as file:
            try:
                fields = json.loads(file.read())
            except (ValueError, RecursionError, OSError) as error:
                raise StreamError(f"{METADATA} is not valid JSON ({error})") from None
        if not isinstance(fields, dict):
            raise StreamError(f"{METADATA} is not a JSON object")
        return fields
