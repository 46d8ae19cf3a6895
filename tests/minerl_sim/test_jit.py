import os
import shutil
import subprocess
import sys
from pathlib import Path

import minerl_sim.jit

CALLER = """
import numba
from minerl_sim.callee import answer
from minerl_sim.jit import jit

@jit
def ask():
    return answer()

print(ask(), sum(ask.stats.cache_hits.values()), repr(numba.config.CACHE_DIR))
"""
CALLEE = "from minerl_sim.jit import jit\n@jit\ndef answer():\n    return {}\n"


def test_the_cache_is_reused_until_an_imported_file_changes(tmp_path):
    package = tmp_path / "minerl_sim"
    package.mkdir()
    shutil.copy(minerl_sim.jit.__file__, package)
    (package / "__init__.py").touch()
    (package / "caller.py").write_text(CALLER)
    environment = os.environ | {
        "MINERL_AGENT_CACHE": str(tmp_path / "cache"),
        "NUMBA_CACHE_DIR": "",
        "PYTHONPATH": str(Path(minerl_sim.jit.__file__).parents[1]),
    }

    def run(answer):
        (package / "callee.py").write_text(CALLEE.format(answer))
        command = [sys.executable, "-B", "-m", "minerl_sim.caller"]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).strip()

    assert [run(1), run(1), run(2)] == ["1 0 ''", "1 1 ''", "2 0 ''"]
    assert not list(package.rglob("*.nbi"))
