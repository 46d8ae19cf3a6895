"""Unpickles lists, dicts, numbers and numpy arrays without calling anything that the file names.

Not even numpy's own constructors are called, since they trust the state that they are given.
"""

import io
import pickle
import re
import warnings
from typing import Any

import numpy as np

from mlagents_wrapper.formats.limits import memory_limit, require_memory
from mlagents_wrapper.formats.pickles.unfolded_size import unfolded_size
from mlagents_wrapper.support.errors import UserError

_NUMPY_MODULE = re.compile(r"numpy(\._?core\.(multiarray|numeric))?")
_NUMBER_TYPE = re.compile(r"b1|[iu][1248]|f[248]")
_FAULTS = (
    pickle.UnpicklingError,
    EOFError,
    ValueError,
    TypeError,
    LookupError,
    AttributeError,
    OverflowError,
)


class _Dtype:
    def __init__(self, code: str) -> None:
        if not _NUMBER_TYPE.fullmatch(code):
            raise UserError(f"it holds an array of type {code!r}, and only numbers are read")
        self.real = np.dtype(code)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.real = self.real.newbyteorder(state[1])


class _Array:
    """numpy pickles an empty array first, and its contents after it."""

    real = np.zeros(0)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, shape, dtype, is_fortran, data = state
        self.real = _from_bytes(data, dtype, shape, "F" if is_fortran else "C")

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> np.ndarray:
        return np.asarray(self.real, dtype)


def _from_bytes(data: bytes, dtype: _Dtype, shape: tuple[int, ...], order: Any) -> np.ndarray:
    return np.frombuffer(data, dtype.real).reshape(shape, order=order)


def _filled(data: bytes, dtype: _Dtype, shape: tuple[int, ...], order: str, axes: Any = None) -> _Array:
    array = _Array()
    if axes:
        array.real = _from_bytes(data, dtype, shape, "C").transpose(axes)
    else:
        array.real = _from_bytes(data, dtype, shape, order)
    return array


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        # New functions each time, since a pickle can set attributes on whatever it is handed.
        of_numpy = {
            "ndarray": lambda: None,
            "_reconstruct": lambda *_: _Array(),
            "_frombuffer": lambda *parts: _filled(*parts),
            "dtype": lambda code, *_: _Dtype(code),
            "scalar": lambda dtype, data: _from_bytes(data, dtype, (), "C").item(),
        }
        if _NUMPY_MODULE.fullmatch(module) and name in of_numpy:
            return of_numpy[name]
        # Protocol 2 spells bytes with these two calls.
        if (module, name) == ("_codecs", "encode"):
            return lambda text, _: text.encode("latin1")
        if (module, name) == ("__builtin__", "bytes"):
            return lambda: b""
        raise UserError(f"it asks to run {f'{module}.{name}'!r}, and only plain arrays are read")


def loads(data: bytes, max_bytes: int | None = None) -> Any:
    """Arrays come back as stand-ins, which `np.asarray` accepts."""
    if max_bytes is None:
        max_bytes = memory_limit()
    try:
        with warnings.catch_warnings(action="ignore"):  # damaged text warns of its escapes
            require_memory("its arrays", unfolded_size(data), max_bytes)
            return _Unpickler(io.BytesIO(data)).load()
    except UserError:
        raise
    except _FAULTS as error:
        raise UserError(f"it is truncated, damaged or no pickle ({str(error)[:100]})") from None
