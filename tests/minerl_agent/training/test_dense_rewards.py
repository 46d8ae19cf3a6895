"""PPO can play the task's Dense env, while the model and its scores stay those of the task."""

import json

import minerl_sim
from minerl_agent.configuration import backends
from minerl_agent.configuration.flags import Flags
from minerl_agent.training import stages
from mlagents_wrapper.brain import EpisodeRecord
from tests.helpers.command_line import result_of
from trainers import Policy


def trained_with(*assignments, **flags):
    changes = (
        "dense_rewards={strength: 0.5, gamma: 0.25}",
        "reward_signals.extrinsic={strength: 3, gamma: 0.5}",
    )
    settings = backends.setup_for_training(Flags("tiny.yaml", (*changes, *assignments), **flags)).settings
    extrinsic = settings.for_trainer().ppo.reward_signals.extrinsic
    return bool(settings.dense_rewards), extrinsic.strength, extrinsic.gamma


def test_its_scale_applies_only_where_ppo_plays_a_dense_obtain_task(monkeypatch):
    dense, sparse = (True, 0.5, 0.25), (False, 3, 0.5)
    assert trained_with() == trained_with(env="MineRLObtainIronPickaxe-v0") == dense
    assert trained_with("trainer=online_bc") == trained_with("dense_rewards=null") == sparse
    for env in ("MineRLTreechop-v0", "MineRLNavigate-v0", "CartPole-v1"):
        assert trained_with(env=env) == sparse
    monkeypatch.setattr(backends, "why_unavailable", lambda: None)
    assert trained_with(backend="minerl") == dense
    monkeypatch.setattr(backends, "is_before_0_4", lambda: True)
    assert (trained_with(backend="minerl"), trained_with(backend="sim")) == (sparse, dense)


def test_training_plays_the_dense_env_and_validation_counts_each_milestone_once(capfd, monkeypatch, project):
    made, make = set(), minerl_sim.make
    monkeypatch.setattr(minerl_sim, "make", lambda env_id: made.add(env_id) or make(env_id))
    five_logs_and_planks = EpisodeRecord(0, score=13, items={"log", "planks"})
    monkeypatch.setattr(stages, "play_episodes", lambda *_: [five_logs_and_planks])
    changes = "cloning=null", "dense_rewards={strength: 1}", "num_workers=0", "validation.episodes=1"
    result_of(capfd, "train", "--config", "tiny.yaml", *(f"--set={change}" for change in changes))
    assert made == {"MineRLObtainDiamondDense-v0"}
    assert json.loads((project / "train/run/state.json").read_text())["validations"][0]["mean_score"] == 3
    assert Policy.load(project / "train").brain.brain_name == "MineRLObtainDiamond-v0"
