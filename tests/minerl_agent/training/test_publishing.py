"""The train folder's model is the best one that we know of, and a run keeps its own settings."""

import json
import shlex
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest

from minerl_agent.configuration.flags import Flags
from minerl_agent.doctor.submission import check_model
from minerl_agent.experiments.job import train_and_test
from minerl_agent.experiments.planning import plan_jobs
from minerl_agent.train_folder import TrainFolder
from minerl_agent.training.preflight.settling import settle
from mlagents_wrapper.brain import EpisodeRecord
from mlagents_wrapper.support.errors import UserError
from tests.helpers import awkward_envs
from tests.helpers.command_line import refusal_of, result_of, run
from tests.helpers.streams import busy_episode, write_stream
from trainers.runtime.model_file import REHEARSAL_MODEL, read_stored

FLAGS = ("--config", "tiny.yaml", "--data-root", "scripted", "--set", "num_workers=0")
TRAIN = ("train", *FLAGS)
MODEL = Path("train/model.npz")


@pytest.fixture(autouse=True)
def stream(project):
    return write_stream(project / "scripted", "v3_simulated_teacher-1", busy_episode(100))


def about(model=MODEL):
    return read_stored(Path(model)).header["about"]


def weights(model):
    return read_stored(Path(model)).arrays["head/kernel"]


def contents(folder):
    return {path: path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def validating(monkeypatch, scores):
    """Each validation gets the next score. With None, a signal stops the run before it."""
    scores = iter(scores)

    def play_episodes(pool, policy, worlds, title, stop, max_ticks, stall_ticks):
        assert stall_ticks == np.inf
        score = next(scores)
        if score is None:
            return signal.raise_signal(signal.SIGTERM)
        return [EpisodeRecord(0, score)]

    monkeypatch.setattr("minerl_agent.training.stages.play_episodes", play_episodes)
    return (*TRAIN, "--set", "validation={episodes: 1, rounds: 2}", "--set", "stall_ticks=500")


def test_the_best_model_on_validation_is_published_and_the_report_says_why(capfd, monkeypatch):
    status, out, _ = run(capfd, *validating(monkeypatch, (1, 9, 3)))
    steps = [validation["step"] for validation in TrainFolder(Path("train")).read_state().validations]
    same = [np.array_equal(weights(MODEL), weights(f"train/run/validated/{step}.npz")) for step in steps]
    assert (status, same) == (0, [False, True, False])
    page = Path(result_of(capfd, "report")["report"]).read_text()
    for text in (out, page):
        assert f"The model is PPO at step {steps[1]}." in text
        assert f"scored 9.0 and PPO at step {steps[2]} scored 3.0" in text


def test_weights_that_were_never_validated_do_not_replace_the_clone(capfd, monkeypatch):
    status, _, err = run(capfd, *validating(monkeypatch, (1, None)))
    assert (status, about()["trainer"], about()["complete"]) == (128 + signal.SIGTERM, "offline_bc", False)
    assert "The model is the clone. It was not compared with PPO at step" in err

    result = result_of(capfd, "train", "--resume", "--set", "validation.episodes=0")
    assert "never validated" in result["model"]["reason"]
    assert np.array_equal(weights(MODEL), weights("train/run/bc/model.npz"))

    state = Path("train/run/state.json")
    state.write_text(json.dumps(json.loads(state.read_text()) | {"seconds": 5000}))
    _, out, err = run(
        capfd, "train", "--resume", "--set", "budget.timeout_minutes=60", "--set", "max_steps=99", "--json"
    )
    assert json.loads(out)["seconds"] > 5000 and "The clock cut" in err


def test_a_model_that_is_fine_tuned_stays_unless_its_successor_is_better(capfd, monkeypatch):
    result_of(capfd, *TRAIN, "--train-dir", "first", "--set", "max_steps=0")
    flags = (*validating(monkeypatch, (9, 5, 1, 3)), "--set", "init_path=first")
    assert "The model is the one from init_path" in result_of(capfd, *flags)["model"]["reason"]
    assert np.array_equal(weights(MODEL), weights("first/model.npz"))
    assert (about()["training"]["cloned_samples"], about()["training"]["learned_ticks"]) == (2 * 20 * 4, 0)


@pytest.mark.parametrize(("wasted", "worlds"), [(300, [4, 2]), (700, [4])])
def test_a_validation_that_was_interrupted_is_played_on_the_worlds_that_the_budget_has_left(
    capfd, monkeypatch, wasted, worlds
):
    flags = ("train", "--env=MountainCar-v0", "--set=max_steps=64", "--set=num_envs=1")
    result_of(capfd, *flags, "--train-dir=first")
    calls = []

    def play_episodes(pool, policy, seeds, *_):
        calls.append(seeds)
        if len(calls) == 2:
            pool.usage.reserve_ticks(wasted)
            return signal.raise_signal(signal.SIGTERM)
        pool.usage.reserve_ticks(200 * len(seeds))
        return [EpisodeRecord(seed, -200) for seed in seeds]

    monkeypatch.setattr("minerl_agent.training.stages.play_episodes", play_episodes)
    run(capfd, *flags, "--set=init_path=first", "--set=validation.episodes=4", "--set=budget.max_ticks=1680")
    result_of(capfd, "train", "--resume")
    validations = TrainFolder(Path("train")).read_state().validations
    assert [len(validation["episodes"]) for validation in validations] == worlds
    assert about()["complete"] == (len(worlds) == 2)


def test_resuming_does_not_make_a_clone_of_less_data_complete(capfd, monkeypatch, project):
    write_stream(project / "scripted", "v3_simulated_teacher-2", busy_episode(100, 1))
    with monkeypatch.context() as patch:
        patch.setattr("minerl_agent.training.demonstrations._LOADING_TIME", 0)
        assert result_of(capfd, *TRAIN, "--set", "max_steps=0")["demo_steps"] == 100
    assert result_of(capfd, "train", "--resume")["demo_steps"] == 100
    assert not about()["complete"]


def test_transplants_that_cannot_apply_are_refused_unless_they_are_a_presets():
    recurrent = Flags("diamond", ("use_recurrent=true",), backend="sim")
    assert settle(recurrent).setup.settings.imitation.transplant_share == 0
    with pytest.raises(UserError, match="transplant_share needs"):
        settle(Flags("diamond", ("transplant_share=0.2",), "MineRLTreechop-v0", "sim"))


def test_a_run_that_the_budget_shrank_clones_in_full_displaces_nothing_and_reports_its_own_score(
    capfd, monkeypatch
):
    assert "No models were compared" in result_of(capfd, *TRAIN)["model"]["reason"]
    full = MODEL.read_bytes()
    monkeypatch.setenv("MINERL_TRAINING_MAX_STEPS", "1000")
    played = []

    def play_episodes(pool, policy, *_, **__):
        played.append(policy.about["step"])
        return [EpisodeRecord(0, 0)]

    monkeypatch.setattr("minerl_agent.scoring.command.play_episodes", play_episodes)
    status, out, err = run(capfd, "run", *FLAGS, "--json")
    assert status == 0 and "shrinks max_steps from 40 to 8" in err
    assert json.loads(out)["model"]["published"] is False
    assert (MODEL.read_bytes(), played, about("train/run/bc/model.npz")["step"]) == (full, [8], 20)
    assert not Path("train/test/result.json").exists()

    shutil.copy("train/run/ppo/model.npz", MODEL)
    assert "the embedded world is not Minecraft" in check_model().detail


TRAINING = {"ticks": 100, "cloned_samples": 100}


@pytest.mark.parametrize(
    ("old", "complete", "replaces"),
    [
        ({"ticks": 101, "cloned_samples": 0}, False, False),
        ({"ticks": 0, "cloned_samples": 101}, False, False),
        (None, False, False),
        ({"ticks": 99, "cloned_samples": 100}, False, True),
        ({"ticks": 101, "cloned_samples": 101}, True, True),
    ],
)
def test_a_run_that_was_cut_short_replaces_only_a_model_with_no_more_training(old, complete, replaces):
    folder = TrainFolder(Path("train"))
    folder.publish(REHEARSAL_MODEL, {"run": "old", "complete": False, "training": old})
    new = {"run": "new", "complete": complete, "training": TRAINING}
    assert folder.publish(REHEARSAL_MODEL, new) == replaces
    assert about()["run"] == ("new" if replaces else "old")
    assert len(list(Path("train").glob("previous/*/model.npz"))) == replaces


def test_a_sweep_never_scores_a_model_that_its_run_did_not_make():
    flags = Flags(env="CartPole-v1", assignments=("budget.max_ticks=32",))
    (job,) = plan_jobs(flags, (), 1, 0, Path("out"), ())
    job.path.mkdir(parents=True)
    shutil.copy(REHEARSAL_MODEL, job.path / "model.npz")
    with pytest.raises(UserError, match="another run's model"):
        train_and_test(job)
    assert job.result() is None


def test_a_resume_starts_from_the_stored_settings_and_a_refused_one_changes_nothing(capfd):
    status, _, err = run(capfd, *TRAIN, "--seed", 3)
    assert status == 0 and "Settings: the defaults, then tiny.yaml, then --set." in err
    before, settings = contents("train"), TrainFolder(Path("train")).read_state().settings
    for change in ("hidden_units=8", "trainer=mappo", "data_root=absent", "memory_size=8"):
        refusal_of(capfd, "train", "--resume", "--set", change, "--set", "pretraining.demo_path=absent")
        assert contents("train") == before

    assert result_of(capfd, "train", "--resume", "--set", "max_steps=48")["env_steps"] >= 4800
    state = TrainFolder(Path("train")).read_state()
    assert (state.settings, state.earlier_settings) == (settings | {"max_steps": 48}, [{"max_steps": 40}])


@pytest.mark.parametrize("change", ["demonstrations.max_steps=1", "init_path=absent", "memory_size=8"])
def test_a_refused_start_leaves_nothing_on_disk(capfd, change):
    before = contents(".")
    refusal_of(capfd, *TRAIN, "--train-dir", "new/train", "--set", change)
    assert contents(".") == before


def test_starting_again_says_how_to_go_on_with_an_unfinished_run(capfd, monkeypatch):
    run(capfd, *validating(monkeypatch, (1, None, 2, 3)))
    unfinished = about()["run"]
    err = run(capfd, *TRAIN, "--set", "max_steps=0")[2]
    advice = next(line for line in err.splitlines() if "was not finished" in line)
    command = shlex.split(advice.partition("minerl-agent ")[2])
    resumed = about(result_of(capfd, *command)["model"]["file"])
    assert (resumed["run"], resumed["trainer"], resumed["complete"]) == (unfinished, "ppo", True)


@pytest.mark.parametrize(("buffer_size", "has_learned"), [(2, True), (8, False)])
def test_a_run_that_fails_leaves_a_model_only_if_it_has_learned(capfd, buffer_size, has_learned):
    flags = [f"--set={key}={buffer_size}" for key in ("buffer_size", "batch_size")]
    status, _, err = run(
        capfd, "train", "--env", f"{awkward_envs.__name__}:Gap-v0", "--set=num_envs=1", *flags
    )
    assert status == 1 and "NaN" in err
    assert MODEL.exists() == has_learned
