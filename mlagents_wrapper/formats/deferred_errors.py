"""A file for the HDF5 library, which crashes the process once a write has failed."""

import io
from typing import Any


class DeferredErrorFile(io.FileIO):
    """Keeps failed writes in memory, and reports success. `check`, or leaving `with`, raises the error."""

    def __init__(self, path: str) -> None:
        super().__init__(path, "r+")
        self._failure: OSError | None = None
        self._unwritten: list[tuple[int, bytes]] = []

    def check(self) -> None:
        if self._failure:
            raise self._failure

    def __exit__(self, kind: Any, *_: Any) -> None:
        self.close()
        if kind is None:
            self.check()

    def write(self, data: Any) -> int:
        start = self.tell()
        rest = memoryview(data)
        try:
            while rest and not self._failure:
                rest = rest[super().write(rest) :]
        except OSError as error:
            self._failure = error
        if self._failure:
            self._unwritten.append((start, bytes(data)))
        return len(data)

    def readinto(self, buffer: Any) -> int:
        start = self.tell()
        view = memoryview(buffer)
        read = super().readinto(view) or 0
        view[read:] = bytes(len(view) - read)
        for position, data in self._unwritten:
            first, end = max(position, start), min(position + len(data), start + len(view))
            if first < end:
                view[first - start : end - start] = data[first - position : end - position]
        return len(view)

    def truncate(self, size: int | None = None) -> int:
        try:
            return super().truncate(size)
        except OSError as error:
            self._failure = self._failure or error
            return size or 0
