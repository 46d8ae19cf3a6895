"""The decorator for compiled functions, with a disk cache that cannot go stale.

numba checks only a function's own file, yet it bakes in callees and constants from other files. So each
module gets a cache folder named by a hash of its source, of every module of ours that it imports, directly
or not, and of the YAML files beside them.
"""

import ast
import hashlib
import inspect
import os
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, TypeVar, overload

import numba

from mlagents_wrapper.support.files import cache_root

Function = TypeVar("Function", bound=Callable[..., Any])
_ROOT = Path(__file__).parent.parent
_OUR_PACKAGES = ("minerl_sim", "mlagents_wrapper")


@cache
def _direct_dependencies(source: Path) -> set[Path]:
    names = []
    for node in ast.parse(source.read_bytes()).body:
        if isinstance(node, ast.Import):
            names += [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            package = source.parents[node.level - 1].relative_to(_ROOT).parts if node.level else ()
            module = ".".join(filter(None, (*package, node.module)))
            names += [module, *(f"{module}.{alias.name}" for alias in node.names)]
    paths = [name.replace(".", "/") for name in names if name.partition(".")[0] in _OUR_PACKAGES]
    modules = (_ROOT / f"{path}{suffix}" for path in paths for suffix in (".py", "/__init__.py"))
    return {*filter(Path.is_file, modules), *source.parent.glob("*.yaml")}


@cache
def _fingerprint(source: Path) -> str:
    files, unread = {source}, [source]
    while unread:
        found = _direct_dependencies(unread.pop()) - files
        files |= found
        unread += [file for file in found if file.suffix == ".py"]
    return hashlib.sha256(b"".join(file.read_bytes() for file in sorted(files))).hexdigest()[:16]


def _writable_folder(source: Path) -> Path | None:
    """None turns caching off. Given an unwritable folder, numba would use `__pycache__` and go stale."""
    folder = cache_root() / "compiled" / f"{source.stem}-{_fingerprint(source)}"
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError:
        return None
    return folder if os.access(folder, os.W_OK) else None


@overload
def jit(function: Function, /) -> Function: ...
@overload
def jit(**options: Any) -> Callable[[Function], Function]: ...
def jit(function: Callable[..., Any] | None = None, /, **options: Any) -> Any:
    """`numba.njit`, bare or with its options."""
    if function is None:
        return partial(jit, **options)
    folder = _writable_folder(Path(inspect.getfile(function)))
    # numba reads its cache folder while it decorates, so other libraries never see ours.
    usual_folder, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    try:
        return numba.njit(**{"cache": folder is not None, **options})(function)
    finally:
        numba.config.CACHE_DIR = usual_folder
