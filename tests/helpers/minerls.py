"""Runs Python under one of minerl's releases, which `make setup` installs."""

import os
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

# 0.2.9 and 0.3.7 use names that numpy and Python have since removed.
_OLD_NAMES = (
    "import collections, collections.abc, numpy;"
    "numpy.int, numpy.float, collections.Mapping = int, float, collections.abc.Mapping;"
)


def python_with_minerl(version, module):
    """The command and environment that run `module` as a script."""
    older = Path(sys.prefix, f"minerl-{version}")
    if not (find_spec("minerl") if version == "0.4.4" else older.is_dir()):
        pytest.skip(f"needs minerl {version}; run make setup")
    script = f"{_OLD_NAMES * older.is_dir()}import runpy; runpy.run_module({module!r}, run_name='__main__')"
    path = os.pathsep.join([str(older), str(Path(__file__).parents[2])])
    return [sys.executable, "-W", "ignore", "-c", script], os.environ | {"PYTHONPATH": path}
