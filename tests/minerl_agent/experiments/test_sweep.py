"""Sweeps of CartPole. Most run their jobs in this process, which has TensorFlow loaded already."""

import json
import threading
import time
from pathlib import Path

import pytest

import trainers
from minerl_agent.configuration.backends import resolve_for_training
from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.precedence import load_settings
from minerl_agent.experiments import job, processes, sweep
from minerl_agent.experiments.grid import combinations, folder_name
from minerl_agent.experiments.planning import plan_jobs
from minerl_agent.train_folder import TrainFolder
from mlagents_wrapper.support.files import exclusively
from tests.helpers.command_line import refusal_of, result_of, run

TINY = ("max_steps=32", "buffer_size=16", "batch_size=16", "num_epoch=1", "num_envs=2", "hidden_units=4")
SWEEP = ["sweep", "--env", "CartPole-v1", "--output", "out", *(f"--set={each}" for each in TINY)]


@pytest.fixture
def in_process(monkeypatch):
    def run_here(jobs, _entry, _parallel):
        for each in jobs:
            job.train_and_test(each)
            yield each, None

    monkeypatch.setattr(sweep, "run_here", run_here)


def statuses(result):
    return [each["status"] for each in result["runs"]]


def test_a_stopped_sweep_carries_on_and_all_seeds_play_the_same_worlds(capfd, in_process, own_extensions):
    class StopInSecondRun(trainers.Callback):
        def on_update(self, trainer, statistics):
            if Path("out/beta-0_seed-8").exists():
                raise KeyboardInterrupt

    trainers.register_callback(StopInSecondRun())
    command = [*SWEEP, "--grid", "beta=0", "--seeds", 2, "--seed", 7, "--episodes", 2]
    assert run(capfd, *command)[0] != 0
    own_extensions()
    first, second = (TrainFolder(Path(f"out/beta-0_seed-{seed}")) for seed in (7, 8))
    model, stopped = first.model.read_bytes(), second.read_state()

    assert statuses(result_of(capfd, *command)) == ["skipped", "finished"]
    assert second.read_state().run_id == stopped.run_id
    compared = result_of(capfd, "compare", "out")
    assert compared["worlds"] == [0, 1]
    assert [each["seed"] for each in compared["groups"][0]["runs"]] == [7, 8]

    assert statuses(result_of(capfd, *command, "--seeds", 1, "--test-seed", 5)) == ["finished"]
    assert json.loads((first.test / "result.json").read_text())["episodes"][0]["seed"] == 5
    assert first.model.read_bytes() == model
    refusal = refusal_of(capfd, *command, "--set", "epsilon=0.1")
    assert "holds a run with epsilon = 0.2, where this sweep has 0.1" in refusal


def test_each_process_gets_the_plugin_and_a_failure_stops_no_other(capfd, project, monkeypatch):
    monkeypatch.syspath_prepend(project)
    (project / "faulty_in_a_run.py").write_text(
        "import os, sys\n"
        "if 'pytest' not in sys.modules:\n"
        "    if not os.path.exists('out/seed-1'):\n"
        "        os._exit(9)\n"
        "    raise ZeroDivisionError('from the plugin')\n"
    )
    status, out, _ = run(capfd, *SWEEP, "--seeds", 2, "--plugin", "faulty_in_a_run.py", "--json")
    errors = [each["error"] for each in json.loads(out)["runs"]]
    assert status == 1
    assert errors == ["A worker process died with status 9.", "ZeroDivisionError: from the plugin"]
    assert "Traceback" in Path("out/seed-1/sweep.log").read_text()


def test_no_more_than_parallel_run_at_once(monkeypatch):
    alive, most = set(), []

    class Worker:
        def request(self, *_):
            alive.add(self)
            most.append(len(alive))

        ready = result = wait_for_any = lambda *_: True

    monkeypatch.setattr(processes, "Worker", Worker)
    monkeypatch.setattr(processes, "close_all", alive.difference_update)
    jobs = plan_jobs(Flags(env="CartPole-v1"), (), 5, 0, Path("out"), ())
    assert [each for each, _ in processes.run_here(jobs, "", 2)] == jobs
    assert max(most) == 2 and not alive


def test_runs_take_turns_to_record_the_teacher(monkeypatch):
    events = []

    def record(*_):
        events.append("begins")
        time.sleep(0.1)
        events.append("ends")

    monkeypatch.setattr(job, "record_teacher", record)

    def train(flags, resume):
        (flags.train_dir / "run").mkdir()
        return {"model": {"published": True}}

    monkeypatch.setattr(job, "train_model", train)
    monkeypatch.setattr(job, "evaluate_model", lambda flags: None)
    jobs = plan_jobs(Flags("tiny.yaml", backend="sim"), (), 2, 0, Path("out"), ())
    threads = [threading.Thread(target=job.train_and_test, args=(each,)) for each in jobs]
    for act in (threading.Thread.start, threading.Thread.join):
        list(map(act, threads))
    assert events == ["begins", "ends"] * 2


@pytest.mark.parametrize("preset", ["quick", "diamond", "navigate", "treechop"])
def test_a_job_has_the_planned_settings_whatever_its_node_says(preset, monkeypatch):
    flags = Flags(preset, ("init_path=a #b: [c].npz", "ray_address=auto"), backend="sim")
    [planned] = plan_jobs(flags, (), 1, 0, Path("out"), ())
    expected = load_settings(flags, preset).replace(train_dir=planned.path, ray_address=None)
    monkeypatch.setenv("MINERL_TRAINING_MAX_STEPS", "5")
    assert resolve_for_training(planned.flags()).settings == expected


def test_values_are_yaml_and_names_are_safe_and_distinct():
    found = combinations(["wrapper.camera_bins=[2, 5],[3]", "init_path=../a/m,.._a/m,'x,y'"], 1)
    assert len(found) == 6 and found[-1] == {"init_path": "'x,y'", "wrapper.camera_bins": "[3]"}
    names = {folder_name(each, 0) for each in [*found, {"a": "x" * 500}, {"a": "x" * 501}]}
    assert len(names) == 8 and all(len(name) < 150 and not set(name) & set("/ '[,") for name in names)
    assert folder_name({"learning_rate": "1e-4"}, 1) == "learning_rate-1e-4_seed-1"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--grid learning_rate=1e-4,-1", "With learning_rate=-1"),
        ("--grid lerning_rate=1", "nearest valid key is 'learning_rate'"),
        ("--grid learning_rate=1e-4,0.0001", "give the same settings"),
        ("--grid env=CartPole-v1,Acrobot-v1", "the flag that overrides"),
        ("--grid init_path=null,gone.npz", "gone.npz"),
        ("--grid beta", "takes key=value,value"),
        ("--grid beta=[1", "--grid beta, line 1"),
        ("--grid beta=0 --grid beta=1", "twice"),
        ("--grid seed=1,2", "--seeds"),
        ("--seeds 99999", "Split it up"),
        ("--train-dir here", "--output"),
    ],
)
def test_mistakes_are_found_before_anything_starts(capfd, arguments, words):
    assert words in refusal_of(capfd, *SWEEP, *arguments.split())
    assert not Path("out").exists()


def test_a_folder_has_one_sweep_at_a_time(capfd):
    with exclusively(Path("out/.sweep.lock"), ""):
        assert "Another sweep is running" in refusal_of(capfd, *SWEEP)


def test_runs_of_other_code_are_named_before_they_are_reused(capfd, in_process):
    command = [*SWEEP, "--episodes", 1]
    result_of(capfd, *command)
    assert "other code" not in run(capfd, *command)[2]
    (path,) = Path("out").glob("*/run/state.json")
    state = json.loads(path.read_text())
    assert state["starts"][0]["command"].startswith("minerl-agent sweep --env CartPole-v1")
    for starts in (
        [],
        [state["starts"][0] | {"code": "0"}],
        [state["starts"][0] | {"plugins": {"a.py": "0"}}],
    ):
        path.write_text(json.dumps(state | {"starts": starts}))
        status, _, err = run(capfd, *command)
        assert status == 0
        assert err.index("other code") < err.index("0 of 1 runs are left")
