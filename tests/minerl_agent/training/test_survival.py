"""Runs that are cut short, interrupted or damaged."""

import json
import os
import signal
from pathlib import Path

import numpy as np
import pytest

from minerl_agent.configuration.flags import Flags
from minerl_agent.resources.interruption import Interruption
from minerl_agent.resources.usage import SavedUsage
from minerl_agent.train_folder import RunState, TrainFolder
from minerl_agent.training.pipeline import train_model
from mlagents_wrapper.support.errors import UserError
from tests.helpers.command_line import refusal_of, result_of, run
from tests.helpers.learning import BRAIN, PPO, learn, toy_pool
from tests.helpers.streams import busy_episode, write_stream
from trainers import Policy, PPOTrainer
from trainers.runtime.checkpoints import checkpoints_in
from trainers.runtime.model_file import read_stored

REHEARSAL = ("--config", "tiny.yaml", "--data-root", "scripted")
MODEL = Path("train/model.npz")


@pytest.fixture(autouse=True)
def recordings(project):
    write_stream(project / "scripted", "v3_simulated_teacher-1", busy_episode(100))


def about():
    return read_stored(MODEL).header["about"]


def test_a_run_that_the_clock_cuts_leaves_a_model_but_never_replaces_a_fully_trained_one(capfd):
    hurried = ("train", *REHEARSAL, "--set", "budget.timeout_minutes=0.001")
    status, _, err = run(capfd, *hurried)
    assert (status, about()["complete"]) == (0, False)
    assert "The clock cut short cloning, at step 10 of 20" in err
    Policy.load(MODEL)

    result_of(capfd, "train", *REHEARSAL, "--set", "trainer=offline_bc")
    full = MODEL.read_bytes()
    assert about()["complete"]
    assert "stays" in result_of(capfd, *hurried)["model"]["reason"]
    assert MODEL.read_bytes() == full

    result_of(capfd, "train", *REHEARSAL, "--set", "trainer=offline_bc", "--seed", 1)
    assert MODEL.read_bytes() != full
    assert full in [path.read_bytes() for path in Path("train/previous").glob("*/model.npz")]


def test_a_clone_that_the_clock_cut_is_finished_on_resuming(capfd):
    cloning = ("train", *REHEARSAL, "--set", "trainer=offline_bc")
    result_of(capfd, *cloning, "--set", "budget.timeout_minutes=0.00001")
    assert about()["step"] < 20
    assert "Resuming with budget" in run(capfd, *cloning, "--resume", "--set", "budget.timeout_minutes=9")[2]
    assert (about()["step"], about()["complete"]) == (20, True)


@pytest.fixture
def set_handler():
    earlier = {}
    yield lambda number, handler: earlier.setdefault(number, signal.signal(number, handler))
    for number, handler in earlier.items():
        signal.signal(number, handler)


def test_a_hangup_that_nohup_ignores_does_not_stop_a_run(set_handler):
    set_handler(signal.SIGHUP, signal.SIG_IGN)
    interrupted = Interruption()
    with interrupted.deferred():
        signal.raise_signal(signal.SIGHUP)
    assert not interrupted()


@pytest.mark.parametrize(
    ("number", "at"), [(signal.SIGINT, 0.05), (signal.SIGTERM, 0.5), (signal.SIGHUP, 0.5)]
)
def test_a_signal_saves_and_stops_and_resuming_finishes(capfd, set_handler, number, at):
    set_handler(number, signal.default_int_handler)  # under nohup or `&`, pytest starts with it ignored
    sent = []

    def interrupt_once(progress):
        if progress >= at and not sent:
            sent.append(os.kill(os.getpid(), number))

    with pytest.raises(SystemExit) as stopped:
        train_model(Flags("tiny.yaml", data_root=Path("scripted"), on_progress=interrupt_once))
    assert stopped.value.code == 128 + number
    assert (about()["trainer"], about()["complete"]) == ("offline_bc" if at < 0.1 else "ppo", False)
    assert 0 < about()["step"] < 40
    assert 4000 <= result_of(capfd, "train", *REHEARSAL, "--resume")["env_steps"] <= 4400
    assert about()["complete"]
    assert not Path("train/previous").exists()


def test_two_runs_cannot_share_a_train_folder(capfd):
    with TrainFolder(Path("train")).locked():
        assert "Another run is training" in refusal_of(capfd, "train", *REHEARSAL)


def test_ticks_and_instances_are_on_disk_before_they_are_spent():
    folder = TrainFolder(Path("train"))
    ledger = SavedUsage(folder, RunState(backend="sim", settings={}), max_ticks=1000, limit=2)
    for _ in range(250):
        ledger.reserve_ticks(4)
        assert ledger.ticks <= folder.read_state().ticks <= 1000
    assert ledger.may_launch()
    after_a_kill = SavedUsage(folder, folder.read_state(), max_ticks=1000, limit=2)
    assert (after_a_kill.ticks, after_a_kill.may_launch(), after_a_kill.may_launch()) == (1000, True, False)


def test_checkpoints_are_pruned_and_a_damaged_one_gives_way_to_the_one_before(project, caplog):
    parameters = PPO | {"model_path": project, "keep_checkpoints": 2}
    trainer = PPOTrainer(BRAIN, 1, parameters)
    for trainer.step in (10, 20, 30):
        trainer.save_model()
    newest, _ = checkpoints_in(project)
    newest.write_bytes(newest.read_bytes()[:5000])
    assert PPOTrainer(BRAIN, 1, parameters, load=True).step == 20
    assert newest.name in caplog.text


def test_a_non_finite_loss_never_reaches_a_saved_model(project, caplog):
    trainer = PPOTrainer(BRAIN, 1, PPO | {"model_path": project, "summary_path": project})
    trainer._signals["extrinsic"].rewards = lambda rollout: np.full(rollout.steps, np.nan)
    with toy_pool("image") as pool:
        learn(pool, trainer, 300)
    trainer.write_summary()
    trainer.save_model()
    saved = (project / "model.npz").read_bytes()
    assert "not finite" in caplog.text
    assert np.isfinite(list(json.loads((project / "metrics.jsonl").read_text()).values())).all()

    trainer.policy.network.named_weights["head/bias"][0].assign(np.inf)
    with pytest.raises(UserError, match="diverged"):
        trainer.save_model()
    assert (project / "model.npz").read_bytes() == saved
