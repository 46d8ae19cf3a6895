import subprocess
import sys
import zipfile
from pathlib import Path

ROOT = Path(__file__).parents[2]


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
