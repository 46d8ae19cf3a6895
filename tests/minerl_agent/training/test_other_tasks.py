"""Gymnasium ids, and configs written for ML-Agents."""

from pathlib import Path

import pytest

from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.precedence import load_settings
from mlagents_wrapper.support.errors import UserError
from tests.helpers.command_line import refusal_of, result_of, run
from trainers.runtime.model_file import read_stored
from trainers.settings import TrainerSettings

REQUIRED = {"batch_size": 8, "learning_rate": 0.1, "max_steps": 1}


def test_a_gymnasium_id_trains_and_tests_with_no_config(capfd):
    trained = result_of(capfd, "train", "--env", "CartPole-v1", "--set", "max_steps=12000")
    tested = result_of(capfd, "test")
    assert (trained["backend"], tested["env"], tested["item_rates"]) == ("gymnasium", "CartPole-v1", {})
    assert tested["mean_score"] > 60  # random play gets 22


def test_only_the_user_can_name_a_module_to_import(capfd, project):
    toy = "tests.helpers.gym_toys:Aim-v0"
    result_of(capfd, "train", "--env", toy, "--set", "max_steps=20")
    assert "pass it as --env" in refusal_of(capfd, "test")
    assert result_of(capfd, "test", "--env", toy)["env"] == toy
    (project / "sly.yaml").write_text(f"env: {toy}")
    assert "would import a module" in refusal_of(capfd, "train", "--config", "sly.yaml")


def test_cloning_a_gymnasium_task_needs_demonstrations(capfd):
    assert "has no teacher" in refusal_of(capfd, "train", "--env", "CartPole-v1", "--config", "tiny.yaml")


def test_the_2019_config_loads_as_typed_and_its_diamond_section_trains(
    capfd, shared_data, monkeypatch, project
):
    config = str(shared_data / "mlagents" / "trainer_config_minerl_2019.yaml")
    for env in ("MineRLNavigateDense-v0", "MineRLTreechop-v0", "MineRLObtainDiamond-v0", "PyramidsLearning"):
        assert load_settings(Flags(config, env=env), "quick").ppo.reward_signals.gail
    assert (
        load_settings(Flags(config, env="MineRLObtainDiamondDense-v0"), "quick").optimization.max_steps
        == 50_000
    )

    monkeypatch.setenv("MINERL_TRAINING_MAX_STEPS", "400")
    one_stream = "demonstrations={max_total_steps: 11000}"
    status, _, err = run(capfd, "train", "--config", config, "--backend", "sim", "--set", one_stream)
    assert status == 0 and "gail reward (strength 0.03, gamma 0.995)" in err
    assert "Losses/GAIL Loss" in (project / "train/run/ppo/metrics.jsonl").read_text()


def test_other_spellings_mean_the_same():
    old = {"gamma": 0.9, "use_curiosity": "true", "curiosity_strength": 0.2, "curiosity_enc_size": 64}
    old |= {"graph_scope": "x", "behavioral_cloning": {"demo_path": "a"}}
    curiosity = {"strength": 0.2, "encoding_size": 64, "gamma": 0.9}
    new = {
        "reward_signals": {"extrinsic": {"gamma": 0.9}, "curiosity": curiosity},
        "pretraining": {"demo_path": "a"},
    }
    assert TrainerSettings.parse(REQUIRED | old) == TrainerSettings.parse(REQUIRED | new)
    assert not TrainerSettings.parse(REQUIRED | old | {"use_curiosity": "false"}).ppo.reward_signals.curiosity
    only_curious = {"gamma": 0.9, "reward_signals": {"curiosity": {}}}
    assert not TrainerSettings.parse(REQUIRED | only_curious).ppo.reward_signals.extrinsic
    with pytest.raises(UserError, match=r"gamma is another spelling of reward_signals\.extrinsic\.gamma"):
        TrainerSettings.parse(REQUIRED | new | {"gamma": 0.5})
    with pytest.raises(UserError, match="use_curiosity should be true or false"):
        TrainerSettings.parse(REQUIRED | {"use_curiosity": "perhaps"})


@pytest.mark.parametrize(("steps", "learns"), [(18, False), (26, True)])
def test_the_last_rollout_is_learned_from_if_it_is_half_full(capfd, steps, learns):
    flags = ["train", "--env=CartPole-v1", "--set=buffer_size=16", "--set=batch_size=16", "--set=num_envs=1"]
    flags += ["--set=num_workers=0", "--set=learning_rate_schedule=constant"]
    models = []
    for max_steps in (16, steps):
        result_of(capfd, *flags, f"--set=max_steps={max_steps}")
        models.append(read_stored(Path("train/model.npz")).arrays)
    assert any((models[0][name] != models[1][name]).any() for name in models[0]) == learns
