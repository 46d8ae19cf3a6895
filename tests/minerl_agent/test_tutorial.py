"""The commands of docs/tutorial.md, in order. Only their sizes are changed."""

import re
import shlex
from pathlib import Path

from tests.helpers.command_line import result_of

TUTORIAL = (Path(__file__).parents[2] / "docs/tutorial.md").read_text()
SMALLER = "cloning.max_steps=10 max_steps=24 buffer_size=8 num_workers=0 num_envs=1 wrapper.frame_skip=100"
SMALLER += " demonstrations.max_total_steps=12000 validation.episodes=1 episodes=1 vis_encode_type=simple"


def test_the_tutorial_goes_from_a_first_run_to_a_comparison(capfd):
    Path("wider.yaml").write_text(re.search(r"```yaml\n(.*?)```", TUTORIAL, re.DOTALL)[1])
    results = {}
    for line in "".join(re.findall(r"```sh\n(.*?)```", TUTORIAL, re.DOTALL)).splitlines():
        _, *arguments = shlex.split(line)
        smaller = [f"--set={each}" for each in SMALLER.split() if "--config" in arguments]
        results[arguments[0]] = result_of(capfd, *arguments, *smaller)
    assert results["run"]["demo_steps"] > 0 < results["run"]["env_steps"]
    assert any(stream["kept"] for stream in results["demos"]["streams"])
    assert results["test"]["episodes"][0]["seed"] == 100 and results["test"]["dead_ends"]
    assert len(results["compare"]["groups"]) == 2
    assert Path("train/report.html").exists() and Path("sweeps/rate/comparison.html").exists()
