import os
import shutil
import subprocess
import sys
from pathlib import Path

import minerl_sim.jit

CALLER = """
import numba
from minerl_sim.jit import jit
from minerl_sim.worldgen import answer

@jit
def ask():
    return answer()

print(ask(), sum(ask.stats.cache_hits.values()), repr(numba.config.CACHE_DIR))
"""
CALLEE = """
from minerl_sim.jit import jit
from minerl_sim.table import VALUE

@jit
def answer():
    return VALUE + {}
"""
TABLE = "from pathlib import Path\nVALUE = int(Path(__file__).with_suffix('.yaml').read_text())\n"


def test_the_cache_is_reused_until_an_imported_module_or_a_yaml_table_changes(tmp_path):
    package = tmp_path / "minerl_sim"
    for subpackage in ("physics", "worldgen"):
        (package / subpackage).mkdir(parents=True)
    shutil.copy(minerl_sim.jit.__file__, package)
    files = {
        "__init__.py": "",
        "table.py": TABLE,
        "table.yaml": "10",
        "physics/__init__.py": "",
        "physics/caller.py": CALLER,
        "worldgen/__init__.py": "from minerl_sim.worldgen.callee import answer\n",
        "worldgen/callee.py": CALLEE.format(1),
    }
    environment = os.environ | {
        "MINERL_AGENT_CACHE": str(tmp_path / "cache"),
        "NUMBA_CACHE_DIR": "",
        "PYTHONPATH": str(Path(minerl_sim.jit.__file__).parents[1]),
    }

    def run_after_writing(changes):
        for name, text in changes.items():
            (package / name).write_text(text)
        command = [sys.executable, "-B", "-m", "minerl_sim.physics.caller"]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).strip()

    assert run_after_writing(files) == "11 0 ''"
    assert run_after_writing({"worldgen/not_imported.py": "X = 1"}) == "11 1 ''"
    assert run_after_writing({"worldgen/callee.py": CALLEE.format(2)}) == "12 0 ''"
    assert run_after_writing({"table.yaml": "20"}) == "22 0 ''"
    assert not list(package.rglob("*.nbi"))


def test_compiling_the_world_is_announced_once_and_other_code_is_not(tmp_path):
    script = """
import numba
from minerl_sim.compile_notice import announce_compiling

announce_compiling()
for module in ("other", "minerl_sim.a", "minerl_sim.b"):
    function = lambda: 1
    function.__module__ = module
    print(module, flush=True)
    numba.njit(function)()
"""
    environment = os.environ | {"MINERL_AGENT_CACHE": str(tmp_path)}
    said = subprocess.check_output(
        [sys.executable, "-c", script], env=environment, stderr=subprocess.STDOUT, text=True
    )
    assert [line.split()[0] for line in said.splitlines()] == [
        "other",
        "minerl_sim.a",
        "Compiling",
        "minerl_sim.b",
    ]
