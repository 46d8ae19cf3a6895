"""PPO can play the task's Dense env, while the model and its scores stay those of the task."""

import json

import pytest

import minerl_sim
from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.precedence import load_settings
from minerl_agent.training import stages
from mlagents_wrapper.brain import EpisodeRecord
from tests.helpers.command_line import result_of
from trainers import Policy


@pytest.mark.parametrize(
    ("env", "played"),
    [
        ("MineRLObtainIronPickaxe-v0", "MineRLObtainIronPickaxeDense-v0"),
        ("MineRLObtainDiamondDense-v0", "MineRLObtainDiamondDense-v0"),
        ("MineRLTreechop-v0", "MineRLTreechop-v0"),
        ("MineRLNavigate-v0", "MineRLNavigate-v0"),
        ("CartPole-v1", "CartPole-v1"),
    ],
)
def test_only_the_obtain_tasks_change(env, played):
    assert load_settings(Flags(assignments=("dense_rewards=true",), env=env), "quick").training_env == played


def test_training_plays_the_dense_env_and_validation_counts_each_milestone_once(capfd, monkeypatch, project):
    made, make = set(), minerl_sim.make
    monkeypatch.setattr(minerl_sim, "make", lambda env_id: made.add(env_id) or make(env_id))
    five_logs_and_planks = EpisodeRecord(0, score=13, items={"log", "planks"})
    monkeypatch.setattr(stages, "play_episodes", lambda *_: [five_logs_and_planks])
    changes = "cloning=null", "dense_rewards=true", "num_workers=0", "validation.episodes=1"
    result_of(capfd, "train", "--config", "tiny.yaml", *(f"--set={change}" for change in changes))
    assert made == {"MineRLObtainDiamondDense-v0"}
    assert json.loads((project / "train/run/state.json").read_text())["validations"][0]["mean_score"] == 3
    assert Policy.load(project / "train").brain.brain_name == "MineRLObtainDiamond-v0"
