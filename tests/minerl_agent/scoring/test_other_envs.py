"""A Gymnasium env's `info` and arguments, from the test to the report and the comparison."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pytest

from minerl_agent.cli import main
from mlagents_wrapper.workers.env_group import gymnasium_spec
from tests.helpers.command_line import refusal_of, result_of, run
from tests.helpers.telling_envs import SLY_KEY
from trainers.runtime.model_file import read_stored

SERIAL = "--set", "num_workers=0"
BRIEFLY = "--set", "max_steps=20", "--episodes", "4", *SERIAL
RESULT = Path("train/test/result.json")


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    folder = tmp_path_factory.mktemp("finished")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit, match="0"):
        patch.chdir(folder)
        main(["run", "--env", "Quest-v0", "--set", "wrapper.env_arguments={wage: 2, debt: 5}", *BRIEFLY])
    return folder


@pytest.fixture(autouse=True)
def trained(finished, project):
    shutil.copytree(finished, project, dirs_exist_ok=True)


def arguments_of(model):
    return read_stored(Path(model)).brain.wrapper_settings.env_arguments.as_dict()


def test_the_numbers_reach_the_result_the_terminal_and_the_report(capfd):
    result = result_of(capfd, "test", "--episodes", 4, *SERIAL)
    assert result["episodes"][2]["info"] == {"found/wood": 2, "found/iron": 0, "debt": -5}
    assert result["info"] == {
        "found/wood": {"mean": 1.5, "above_zero": 0.75, "episodes": 4},
        "found/iron": {"mean": 0, "above_zero": 0, "episodes": 4},
        "debt": {"mean": -5, "above_zero": 0, "episodes": 4},
        "items": {"mean": 8, "above_zero": 0.25, "episodes": 1},
        SLY_KEY: {"mean": 1, "above_zero": 0.25, "episodes": 1},
    }
    _, out, _ = run(capfd, "test", "--episodes", 4, *SERIAL)
    assert "found/wood 1.5 75%" in " ".join(out.split()) and "found/iron" not in out
    assert "[bold]" in out and "\x1b" not in out
    page = Path("train/report.html").read_text()
    assert "<th>found/iron</th>" in page and "=&lt;script&gt;" in page and "=<script>" not in page


def test_compare_shows_them_beside_a_result_that_has_none(capfd):
    result_of(capfd, "run", "--env", "Quest-v0", "--train-dir", "plain", *BRIEFLY)
    path = Path("plain/test/result.json")
    earlier = json.loads(path.read_text())
    for holder in (earlier, *earlier["episodes"]):
        del holder["info"]
    path.write_text(json.dumps(earlier))
    result_of(capfd, "report", "--train-dir", "plain")

    best, other = result_of(capfd, "compare", "train", "plain")["groups"]
    assert (best["info"]["found/wood"]["mean"], other["info"]) == (1.5, {})
    rows = list(csv.DictReader(Path("comparison.csv").read_text().splitlines()))
    assert [row["info.found/wood.above_zero"] for row in rows] == ["0.75", ""]
    assert not any(name.startswith("=") or "\x1b" in name for name in rows[0])
    page = Path("comparison.html").read_text()
    assert "<th>items</th>" in page and "=&lt;script&gt;" in page and page.count("<script>") == 1


def test_a_teams_numbers_are_the_mean_of_each_agents_last():
    env = gymnasium_spec("tests.helpers.telling_envs:parallel_env").make()
    for _ in range(2):
        step = env.reset(0)
        while not step.local_done.all():
            step = env.step(np.zeros((len(step.agents), 1), int))
        assert env.episode.info == {"age": pytest.approx((2 + 3 + 3) / 3)}


@pytest.mark.parametrize("flags", ["--set wrapper.env_arguments.wage=3", "--config mine.yaml"])
def test_own_arguments_apply_over_the_models_and_the_folder_keeps_its_score(capfd, flags):
    Path("mine.yaml").write_text("wrapper: {env_arguments: {wage: 3}}")
    own = RESULT.read_bytes()
    result = result_of(capfd, "test", *flags.split(), "--episodes", 2, *SERIAL)
    assert (result["mean_score"], result["custom_start"]) == (30, {"env_arguments": {"wage": 3, "debt": 5}})
    assert RESULT.read_bytes() == own
    result_of(capfd, "report")
    page = Path("train/report.html").read_text()
    assert "with the env_arguments" in page and "embedded world" not in page


def test_the_models_own_values_are_no_change_and_other_wrapper_keys_are_refused(capfd):
    same = "--set", "wrapper.env_arguments.debt=5", "--set", "wrapper.frame_skip=1"
    result = result_of(capfd, "test", *same, "--episodes", 2, *SERIAL)
    assert result["mean_score"] == 20 and "custom_start" not in result
    for change in ("wrapper.frame_skip=2", "wrapper={frame_skip: 2}"):
        assert "wrapper.frame_skip = 1, and you ask for 2" in refusal_of(capfd, "test", "--set", change)


def test_a_model_records_with_them_too(capfd):
    flags = "--player", "train", "--episodes", 1, "--output", "a.pkl", *SERIAL
    result = result_of(capfd, "record", *flags, "--set", "wrapper.env_arguments.wage=3")
    assert result["episodes"][0]["score"] == 30


@pytest.mark.parametrize("validation_episodes", [0, 2])
def test_fine_tuning_plays_with_them_whichever_model_wins(capfd, validation_episodes):
    flags = "--env", "Quest-v0", "--train-dir", "tuned", "--set", "init_path=train", *BRIEFLY
    changes = "--set", "wrapper.env_arguments.wage=3", "--set", f"validation.episodes={validation_episodes}"
    result = result_of(capfd, "run", *flags, *changes)
    assert ("is the one from init_path" in result["model"]["reason"]) == bool(validation_episodes)
    assert result["mean_score"] == 30 and "custom_start" not in result
    assert arguments_of("tuned/model.npz") == {"wage": 3, "debt": 5}
    assert arguments_of("train/model.npz") == {"wage": 2, "debt": 5}


def test_an_empty_first_take_is_skipped_with_one_warning_in_each_run(capfd):
    flags = "--env", "Quest-v0", *SERIAL
    result_of(capfd, "record", *flags, "--player", "random", "--episodes", 2, "--output", "takes/b.demo")
    Path("takes/a.demo").touch()
    cloning = "--set", "demo_path=takes", "--set", "cloning={max_steps: 2, batch_size: 4}"
    for folder in ("one", "two"):
        status, _, err = run(capfd, "train", *flags, *cloning, "--set", "max_steps=20", "--train-dir", folder)
        assert status == 0 and err.count("a.demo holds no steps") == 1, err
