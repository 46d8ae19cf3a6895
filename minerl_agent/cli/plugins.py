"""Imports the user's code that `--plugin` names. No config, model or environment variable can name any."""

import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

from mlagents_wrapper.support.errors import UserError


def load_plugin(name: str) -> str:
    """`name` is a Python file, or a module on the import path. Returns the module's name."""
    path = Path(name).expanduser().resolve()
    is_file = path.suffix == ".py"
    if is_file and not path.is_file():
        raise UserError(f"There is no file {name}, which --plugin names.")
    parts = [path.stem] if is_file else name.split(".")
    if not all(part.isidentifier() for part in parts):
        raise UserError(f"--plugin takes a .py file or a module, named as `import` needs; got {name!r}.")
    if is_file:
        sys.path.append(str(path.parent))  # for the files beside it, and for worker processes
    module = ".".join(parts)
    spec = find_spec(parts[0])
    if not spec or not find_spec(module):
        raise UserError(f"There is no module {name}, which --plugin names. For a file, give its .py too.")
    if is_file and Path(spec.origin or "").resolve() != path:
        raise UserError(f"{name} has the name of another module, {spec.origin}. Rename it.")
    import_module(module)
    return module
