"""No setting is decoration: changing any one changes the trained weights."""

from functools import cache

import numpy as np
import pytest

from minerl_agent.configuration.precedence import _with_value
from tests.helpers.learning import SMALL, expert_buffer, gym_spec, trained_on, weights
from trainers import BCTrainer
from trainers.data.fields import ArrayField
from trainers.settings import PretrainingSettings, TrainerSettings
from trainers.signal_settings import CuriositySettings, GailSettings

TINY = SMALL | {"max_steps": 100, "buffer_size": 32, "batch_size": 16, "num_epoch": 1, "hidden_units": 8}
TINY |= {"reward_signals": {"extrinsic": {}}, "precision": "float32"}
SIGNAL = {"strength": 0.3, "gamma": 0.5, "encoding_size": 4, "learning_rate": 0.1}
# Each group: its task, what it adds to TINY, and the changes.
GROUPS = {
    "ppo": (
        "Aim",
        {},
        {
            "batch_size": 8,
            "learning_rate": 0.1,
            "learning_rate_schedule": "constant",
            "max_steps": 70,
            "max_gradient_norm": 1e-4,
            "hidden_units": 9,
            "num_layers": 2,
            "activation": "tanh",
            "use_previous_action": True,
            "use_recurrent": True,
            "buffer_size": 48,
            "time_horizon": 1,
            "num_epoch": 2,
            "beta": 0.5,
            "epsilon": 1e-4,
            "lambd": 0.1,
            "normalize": True,
            "critic_learning_rate": 0.1,
            "critic_warmup_steps": 40,
            "critic_lambd": 0.1,
            "async_updates": True,
            "reward_signals.extrinsic.strength": 0.01,
            "reward_signals.extrinsic.gamma": 0.1,
            "reward_signals.extrinsic.exponent": 0.5,
        },
    ),
    "decays": (
        "Aim",
        {"beta": 0.5, "epsilon": 0.2, "learning_rate": 0.1, "num_epoch": 2},
        {"beta_schedule": "linear", "epsilon_schedule": "linear"},
    ),
    "images": (
        "Panel",
        {},
        {
            "vis_encode_type": "nature_cnn",
            "precision": "bfloat16",
            "normalize_images": True,
            "subtract_background": True,
            "blind_branches": ["action1"],
            "chain_branches": True,
            "shared_critic": False,
            "per_branch_loss": True,
        },
    ),
    "cloned_images": (
        "Panel",
        {"init_path": "clone"},
        {"critic_trains_encoder": True, "init_weights": "image_encoder"},
    ),
    "memory": ("Aim", {"use_recurrent": True, "memory_size": 4}, {"memory_size": 8, "sequence_length": 1}),
    "clone": (
        "Aim",
        {"init_path": "clone"},
        {"init_path": None, "clone_kl_strength": 50, "clone_kl_final_strength": 50},
    ),
    "curiosity": (
        "Aim",
        {"reward_signals.curiosity.encoding_size": 8},
        {f"reward_signals.curiosity.{key}": value for key, value in SIGNAL.items()},
    ),
    "gail": (
        "Aim",
        {"reward_signals.gail": {"demo_path": "expert", "encoding_size": 8}},
        {
            f"reward_signals.gail.{key}": value
            for key, value in (SIGNAL | {"use_actions": True, "use_vail": True, "demo_path": "other"}).items()
        },
    ),
    "pretraining": (
        "Aim",
        {"pretraining.demo_path": "expert"},
        {
            "pretraining.demo_path": "other",
            "pretraining.strength": 2,
            "pretraining.steps": 50,
            "pretraining.batch_size": 4,
            "pretraining.num_epoch": 2,
            "pretraining.samples_per_update": 0,
        },
    ),
    "bc": (
        "Panel",
        {},
        {
            "batches_per_epoch": 3,
            "stage_balance": 1,
            "held_out_share": 0.5,
            "branch_weights": {"action1": 9},
            "optimizer": "muon",
            "image_shift": 2,
            "image_dropout": 0.5,
            "colour_jitter": 0.2,
            "sharpness_jitter": 0.5,
            "image_noise": 0.5,
            "image_compression": 1,
            "vector_dropout": 0.5,
        },
    ),
}
# These say where things are, or what to run. The tests of commands, checkpoints and data cover them.
# The keys for MineRL's streams, blind branches, online imitation and the extensions have tests of their own.
ELSEWHERE = {
    "trainer",
    "summary_freq",
    "summary_path",
    "model_path",
    "keep_checkpoints",
    "demonstrations",
    "demo_path",
    "mirror",
    "anticipation",
    "brain_to_imitate",
    "replay_capacity",
    "auxiliary_losses",
    "trainer_options",
    "rare_gain_weight",
    "transplant_share",
    "flag_extra_runs",
    "frozen_parts",
}


def changed(settings, changes):
    for key, value in changes.items():
        settings = _with_value(settings, key.split("."), value)
    return settings


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    shown = {"expert": expert_buffer("Aim", 20), "other": expert_buffer("Aim", 10)}
    folder = tmp_path_factory.mktemp("clone")

    def cloner(task, settings):
        brain = gym_spec(task).make().brain_parameters
        buffer = expert_buffer(task, 20)
        buffer.update_buffer["rewards"] = ArrayField(np.arange(100) % 5 == 0)  # a short stage, then a long
        trainer = BCTrainer(brain, settings, demonstrations=buffer)
        trainer.update_policy()
        return trainer

    for task in ("Aim", "Panel"):
        cloner(task, TINY | {"model_path": folder / task}).save_model()

    @cache
    def train(group, key=None, repeat=0):
        task, base, changes = GROUPS[group]
        settings = changed(changed(TINY, base), {key: changes[key]} if key else {})
        settings["init_path"] = settings.get("init_path") and folder / task
        return weights(
            cloner(task, settings) if group == "bc" else trained_on(task, settings, demonstrations=shown)
        )

    return train


@pytest.mark.parametrize("group", GROUPS)
def test_each_setting_changes_the_result_and_nothing_else_does(result, group):
    assert np.array_equal(result(group), result(group, repeat=1))
    assert [key for key in GROUPS[group][2] if np.array_equal(result(group), result(group, key))] == []


def test_every_setting_is_tried():
    tried = {key for _, _, changes in GROUPS.values() for key in changes}
    assert {key.split(".")[0] for key in tried} | ELSEWHERE == set(TrainerSettings.fields_by_key())
    for prefix, kind in (
        ("reward_signals.curiosity", CuriositySettings),
        ("reward_signals.gail", GailSettings),
        ("pretraining", PretrainingSettings),
    ):
        assert {f"{prefix}.{key}" for key in kind.model_fields} <= tried
