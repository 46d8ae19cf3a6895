import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

from minerl_agent import MineRLAgent
from tests.helpers.streams import busy_episode, write_stream
from tests.helpers.toys import CueEnv
from trainers.runtime.model_file import read_stored

ROOT = Path(__file__).parents[2]


def test_the_manuals_example_runs_and_its_model_plays(project, monkeypatch, capsys):
    write_stream(project, episode=busy_episode(300))
    monkeypatch.setenv("MINERL_DATA_ROOT", str(project))
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs/library.md").read_text(), re.S)[1], {})
    assert "'nearbySmelt':" in capsys.readouterr().out
    assert read_stored(project / "final/model.npz").header["about"] == {"trainer": "ppo", "step": 300}

    shutil.move("final", "train")
    agent, env = MineRLAgent(), CueEnv()
    agent.load_agent()
    agent.run_agent_on_episode(env)
    assert env.steps == env.STEPS


def test_the_wheel_holds_the_presets_and_every_data_file(project, monkeypatch):
    subprocess.run(
        [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", project], cwd=ROOT, check=True
    )
    with zipfile.ZipFile(next(project.glob("*.whl"))) as wheel:
        wheel.extractall("site")
    script = (
        "import minerl_sim.rules, minerl_agent.configuration.precedence as c;"
        "s = c.load_settings(c.Flags('quick', ('demonstrations.streams=curated_2019',)), '');"
        "print(len(s.imitation.demonstrations.streams), c.find_config('quick'))"
    )
    monkeypatch.setenv("PYTHONPATH", str(project / "site"))
    out = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert out == f"32 {project}/site/minerl_agent/presets/quick.yaml\n"
