"""Where the held-out report is shown."""

import json
import re
from pathlib import Path

from markupsafe import escape

from tests.helpers.command_line import result_of, run
from tests.helpers.streams import ALL_REWARDS, idle_episode, real_treechop_stream, write_stream

TINY = ("--config", "tiny.yaml", "--set", "wrapper.frame_skip=4", "--set", "trainer=offline_bc")
SLY_NAME = "v3_simulated_teacher-<b>"


def test_one_real_stream_is_reported_on_its_last_tenth(capfd, project, shared_data):
    stream = real_treechop_stream(project / "data", shared_data)
    status, out, err = run(capfd, "train", *TINY, "--env", "MineRLTreechop-v0")
    assert status == 0, err
    assert f"the last 153 of the 1,528 ticks of its only stream, {stream.name}" in out
    assert re.search(r"turn right +[1-9]", out) and re.search(r"attack +[\d.]+% +0\.0%", out)
    assert "Held-out" not in err


def test_an_idle_clone_is_exposed_in_the_terminal_the_json_the_state_and_the_page(capfd, project):
    episode = idle_episode(400, ALL_REWARDS)
    episode.actions.items[[50, 380], 2] = 3
    write_stream(project / "scripted", SLY_NAME, episode)
    flags = (*TINY, "--data-root", "scripted", "--set", "cloning.learning_rate=0.01")
    status, out, err = run(capfd, "train", *flags, "--json")
    result = json.loads(out)
    assert (status, result["backend"]) == (0, "sim")
    assert err.count("craft planks (0 of 2)") == 1
    held_out = result["held_out"]
    assert held_out == json.loads(Path("train/run/state.json").read_text())["held_out"]
    assert held_out["item_actions"] == {
        "craft planks": {"count": 1, "chosen": 0, "matched": 0, "precision": None, "recall": 0}
    }

    _, out, err = run(capfd, "train", *flags, "--resume")
    assert len(re.findall(r"craft planks +1 +0 +- +0\.0%", out + err)) == 1
    assert re.search(r"craft +(\d+\.\d%) +\1", out)

    page = Path(result_of(capfd, "report")["report"]).read_text()
    assert "craft planks (0 of 2)" in page and "doing nothing" in page
    assert f"its only stream, {escape(SLY_NAME)}" in page and SLY_NAME not in page
