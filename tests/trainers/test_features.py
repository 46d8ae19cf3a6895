"""Each feature solves a task that needs it, and a control without it fails."""

import logging

import numpy as np
import pytest

from mlagents_wrapper import MineRLToMLAgentWrapper
from mlagents_wrapper.encoding.actions import turn_degrees
from tests.helpers.learning import (
    BRAIN,
    SMALL,
    cloned,
    expert_buffer,
    gym_spec,
    score_on,
    trained_on,
    weights,
)
from tests.helpers.streams import idle_episode, write_stream
from tests.helpers.toys import ScriptedEnv, observation
from trainers import BCTrainer
from trainers.networks.distributions import Branches
from trainers.networks.encoders import image_encoders
from trainers.policy import Policy
from trainers.runtime.checkpoints import checkpoints_in
from trainers.runtime.model_file import read_stored
from trainers.settings import NetworkSettings

MEMORY = {"memory_size": 32, "sequence_length": 8}
SLOW_DISCOUNT = {"extrinsic": {"gamma": 0.95}}


@pytest.mark.parametrize("recurrent", [True, False])
def test_ppo_remembers_a_cue_only_with_use_recurrent(recurrent):
    settings = MEMORY | {"use_recurrent": recurrent, "max_steps": 5000, "learning_rate": 5e-3}
    score = score_on("Recall", trained_on("Recall", settings | {"reward_signals": SLOW_DISCOUNT}).policy)
    assert score > 0.9 if recurrent else score < 0.62


@pytest.mark.parametrize("recurrent", [True, False])
def test_bc_remembers_a_cue_only_with_use_recurrent(recurrent):
    settings = SMALL | MEMORY | {"use_recurrent": recurrent, "max_steps": 300, "batches_per_epoch": 300}
    demonstrations = expert_buffer("Recall", sequence_length=8 if recurrent else 1)
    brain = gym_spec("Recall").make().brain_parameters
    trainer = BCTrainer(brain, settings | {"learning_rate": 1e-2}, demonstrations=demonstrations)
    trainer.update_policy()
    score = score_on("Recall", trainer.policy)
    assert score > 0.9 if recurrent else score < 0.62


def test_memory_is_blank_at_each_start_and_padding_changes_no_loss():
    trainer = trained_on("Recall", MEMORY | {"use_recurrent": True, "max_steps": 300})
    env = gym_spec("Recall").make(agent_id="new")
    info, memories = env.reset(0), []
    for _ in range(20):
        decided = trainer.policy.get_action(info)
        memories.append((info.episode_start[0], decided.outputs["memory"].any()))
        info = env.step(decided.action)
    assert all(start != remembers for start, remembers in memories)

    losses = []
    for length in (5, 9):
        settings = SMALL | MEMORY | {"use_recurrent": True, "sequence_length": length, "max_steps": 1}
        cloner = BCTrainer(env.brain_parameters, settings, demonstrations=expert_buffer("Recall", 30, length))
        cloner.policy.network.named_weights["head/kernel"].assign(
            cloner.policy.network.named_weights["head/kernel"] * 500
        )
        losses.append(cloner.evaluate().loss)
    assert losses[0] == pytest.approx(losses[1], rel=1e-4)


@pytest.mark.parametrize("curious", [True, False])
def test_a_sparse_task_is_solved_only_with_curiosity(curious):
    curiosity = {"strength": 0.3, "gamma": 0.9, "encoding_size": 32, "learning_rate": 3e-3}
    signals = SLOW_DISCOUNT | {"curiosity": curiosity if curious else None}
    settings = {"reward_signals": signals, "max_steps": 16_000, "beta": 0.01, "learning_rate": 1e-2}
    score = score_on("Lock", trained_on("Lock", settings).policy)
    assert score > 0.8 if curious else score == 0


@pytest.mark.parametrize("use_vail", [False, True])
def test_gail_learns_with_no_extrinsic_reward(use_vail):
    gail = {
        "demo_path": "expert",
        "use_actions": True,
        "use_vail": use_vail,
        "gamma": 0.1,
        "encoding_size": 32,
    }
    settings = {
        "reward_signals": {"gail": gail | {"learning_rate": 3e-3}},
        "max_steps": 8000,
        "learning_rate": 1e-2,
    }
    trainer = trained_on("Aim", settings, demonstrations={"expert": expert_buffer("Aim")})
    assert score_on("Aim", trainer.policy) > -2
    assert "Policy/Extrinsic Reward" not in trainer.stats


def test_pretraining_teaches_what_the_reward_does_not_and_anneals_away():
    settings = {"reward_signals": {"extrinsic": {"strength": 0}}, "max_steps": 3000, "normalize": True}
    pretraining = {"demo_path": "expert", "strength": 1, "steps": 2000}
    trainer = trained_on(
        "Panel", settings | {"pretraining": pretraining}, demonstrations={"expert": expert_buffer("Panel")}
    )
    rates = trainer.stats["Policy/Pretraining Rate"]
    assert rates == sorted(rates, reverse=True) and rates[0] > 0 == rates[-1]
    assert score_on("Panel", trainer.policy) > 9


@pytest.mark.parametrize("encoder", ["simple", "nature_cnn", "fine_cnn", "resnet"])
def test_each_encoder_learns_from_a_dict_observation_and_no_masked_action_is_taken(encoder):
    settings = {"vis_encode_type": encoder, "normalize": True, "max_steps": 1500, "buffer_size": 128}
    trainer = trained_on("Panel", settings | {"learning_rate": 3e-3})
    assert score_on("Panel", trainer.policy) > 8


@pytest.mark.parametrize(("task", "value"), [("DripEnds", 1), ("DripGoesOn", 2)])
def test_the_value_is_bootstrapped_at_a_time_limit_and_not_at_a_terminal_state(task, value):
    trainer = trained_on(
        task,
        {
            "reward_signals": {"extrinsic": {"gamma": 0.5}},
            "buffer_size": 32,
            "max_steps": 800,
            "learning_rate": 0.02,
        },
    )
    assert trainer.stats["Policy/Value Estimate"][-1] == pytest.approx(value, abs=0.1)


def test_a_checkpoint_loads_with_objectives_added_or_removed_and_each_is_listed_and_logged(tmp_path, caplog):
    caplog.set_level(logging.INFO, "minerl_agent")
    shown, base = {"expert": expert_buffer("Aim", 20)}, {"model_path": tmp_path, "buffer_size": 64}
    signals = {"extrinsic": {}, "curiosity": {}, "gail": {"demo_path": "expert", "use_vail": True}}
    everything = {"reward_signals": signals, "pretraining": {"demo_path": "expert"}}
    trained_on("Aim", base | {"max_steps": 64}).save_model()

    full = trained_on("Aim", base | everything | {"max_steps": 200}, True, demonstrations=shown)
    full.save_model()
    assert all(word in caplog.messages[-1] for word in ("extrinsic", "curiosity", "gail", "pretraining"))
    tags = (
        "Extrinsic Reward",
        "Curiosity Reward",
        "GAIL Reward",
        "Forward Loss",
        "Inverse Loss",
        "Cloning Loss",
    )
    assert set(tags) <= {tag.split("/")[1] for tag in full.stats}

    fewer = trained_on("Aim", base | {"reward_signals": {"curiosity": {}}, "max_steps": 0}, True)
    assert fewer.step == full.step and (weights(fewer) == weights(full)).all()
    fewer.save_model()
    after, before = (read_stored(path).arrays for path in checkpoints_in(tmp_path)[:2])
    curiosity = [name for name in after if name.startswith("curiosity:")]
    assert curiosity and all(np.array_equal(after[name], before[name]) for name in curiosity)


def test_a_wholly_masked_branch_still_picks_one_of_its_own_choices():
    branches = Branches.from_logits(np.zeros((50, 7), np.float32), [5, 2], np.arange(7) < 5)
    noise = np.random.default_rng(0).gumbel(size=(50, 2, 5)).astype(np.float32)
    assert set(branches.sample(noise).numpy()[:, 1]) == {0, 1}


def test_learned_signals_see_continuous_actions_as_the_env_took_them():
    trainer = trained_on("Aim", {"max_steps": 100, "reward_signals": {"curiosity": {}}})
    trainer.rollout.close_all()
    seen = trainer._signals["curiosity"]._batch(trainer.rollout, np.arange(100))["actions"]
    assert np.abs(seen).max() == 1 < np.abs(trainer.training_buffer.update_buffer["actions"][:]).max()


def test_a_trajectorys_first_value_comes_from_the_present_critic():
    def advantages(error):
        trainer = trained_on("Aim", {"max_steps": 100})
        trainer.rollout.close_all()
        fields = trainer.training_buffer.update_buffer
        values = fields["values"][:]
        values[0] += error
        fields["values"].set(values)
        trainer._estimate_advantages()
        return fields["advantages"][:]

    assert advantages(100) == pytest.approx(advantages(0))


def test_the_critics_lambda_sets_the_returns_and_leaves_the_advantages():
    def estimates(**changes):
        trainer = trained_on("Aim", {"max_steps": 100, **changes})
        trainer.rollout.close_all()
        trainer._estimate_advantages()
        return trainer.rollout["advantages"], trainer.rollout["returns"]

    short, long, both = estimates(lambd=0.1), estimates(lambd=1), estimates(lambd=0.1, critic_lambd=1)
    assert both[0] == pytest.approx(short[0]) and both[1] == pytest.approx(long[1])
    assert short[1] != pytest.approx(long[1])


def test_a_mirrored_clone_learns_the_side_that_it_was_never_shown(tmp_path):
    lit_left = np.full((64, 64, 3), 60, np.uint8)
    lit_left[:, :32] = 200
    episode = idle_episode(40, [1024])
    episode.actions.camera[:, 1] = -10
    write_stream(tmp_path, episode=episode, frames=[lit_left] * 41)
    lit_right = MineRLToMLAgentWrapper(ScriptedEnv(first=observation(lit_left[:, ::-1]))).reset()
    yaw = BRAIN.vector_action_descriptions.index("yaw")
    for mirror, turn in ((False, -10), (True, 10)):
        policy = cloned(tmp_path, steps=60, mirror=mirror).policy
        choice = policy.get_action(lit_right, deterministic=True).action[0, yaw]
        assert turn_degrees(BRAIN.wrapper_settings)[choice] == turn


def test_normalised_images_look_alike_in_the_dark():
    bright = np.random.default_rng(0).integers(120, 250, (1, 64, 64, 3)).astype(np.uint8)
    gaps = []
    for normalise in (False, True):
        settings = NetworkSettings(normalize_images=normalise)
        encode = image_encoders(BRAIN, settings, 32, np.random.default_rng(0), "float32")[0]
        gaps.append(np.abs(encode(bright) - encode(bright // 3)).mean())
    assert gaps[1] < gaps[0] / 10


def test_the_policy_sees_only_the_named_branches_of_its_last_action(tmp_path):
    Policy(BRAIN, NetworkSettings(use_previous_action=["attack"])).save(tmp_path)
    network, names = Policy.load(tmp_path).network, BRAIN.vector_action_descriptions
    batch = {key: np.zeros((3, *shape), dtype) for key, (shape, dtype) in network.layout.items()}
    batch["prev_action"][1, names.index("craft")] = batch["prev_action"][2, names.index("attack")] = 1
    plain, crafted, attacked = network(batch).features.numpy().tolist()
    assert plain == crafted != attacked
