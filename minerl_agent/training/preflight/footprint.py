"""Refuses a command that cannot fit this machine, before anything is started or moved.

Every size is a lower bound, so that what would fit is never refused.
"""

import logging
import shutil

from minerl_agent.configuration.backends import Setup
from minerl_agent.configuration.run_settings import RunSettings
from minerl_agent.resources.capacity import Need, free_bytes, in_gigabytes, require_disk, require_memory
from minerl_agent.resources.env_memory import ENTRY_BYTES, advise_lowering, env_count, env_needs
from minerl_agent.training.budget import Plan
from mlagents_wrapper.brain import BrainParameters
from trainers.networks import sizes

log = logging.getLogger("minerl_agent")
_LAYER_BYTES = 10_000  # the objects behind even the narrowest
_TRAINED_WEIGHT_BYTES = 12  # float32, with Adam's two moments


def require_room_to_train(setup: Setup, brain: BrainParameters, plan: Plan) -> None:
    settings = setup.settings
    clones, plays = settings.clones, plan.online_steps > 0
    always = []
    if setup.backend != "none":
        fix = advise_lowering(settings, "num_envs")
        always.append(Need(env_count(setup, settings.pool.num_envs) * ENTRY_BYTES, "the envs", fix))
    if clones:
        require_memory(always + _cloning(settings, brain, settings.recorded_steps))
    if plays:
        require_memory(always + _learning(setup, brain, plan))

    kinds = [False] * clones + [settings.online_stage == "ppo"] * plays
    weights = [need for is_ppo in kinds for need in _weights(settings, brain, is_ppo)]
    checkpoints = sum(need.size for need in weights)
    fewer = max(weights).fix if weights else ""
    require_disk(
        [(settings.train_dir, Need(checkpoints, "the checkpoints", f"{fewer} Or move --train-dir."))]
    )
    # How many are written depends on the run's speed, so this can only be a warning.
    most = min(
        settings.output.keep_checkpoints, 60 * settings.budget.timeout_minutes / settings.checkpoint_seconds
    )
    if most * checkpoints > free_bytes(settings.train_dir):
        size = in_gigabytes(checkpoints)
        log.warning(
            "Checkpoints of %s may fill the disk. %s", size, advise_lowering(settings, "keep_checkpoints")
        )


def _weights(settings: RunSettings, brain: BrainParameters, is_ppo: bool) -> list[Need]:
    """What a checkpoint holds."""
    units, layers = settings.network.hidden_units, settings.network.num_layers
    hidden = sizes.encoder_weights(brain, settings.network, units, layers)
    hidden += sizes.trunk_weights(brain, units, layers) * is_ppo  # the critic's
    parts = [
        (hidden, "the network", ("hidden_units", "num_layers")),
        (sizes.lstm_weights(settings.network), "the LSTM", ("memory_size",)),
    ]
    for name in ("curiosity", "gail") if is_ppo else ():
        if signal := getattr(settings.ppo.reward_signals, name):
            count = sizes.encoder_weights(brain, settings.network, signal.encoding_size, 2)
            parts.append((count, f"{name}'s network", (f"reward_signals.{name}.encoding_size",)))
    return [
        Need(count * _TRAINED_WEIGHT_BYTES, use, advise_lowering(settings, *keys))
        for count, use, keys in parts
    ]


def _gradient_step(
    settings: RunSettings, brain: BrainParameters, is_ppo: bool, rows: int, batch_key: str
) -> list[Need]:
    """A GPU holds the activations itself, but the weights are copied here for each checkpoint."""
    length = settings.trained_sequence_length
    row = sizes.observation_bytes(brain)
    row += 0 if shutil.which("nvidia-smi") else sizes.activation_bytes(brain, settings.network)
    batch_fix = advise_lowering(settings, "sequence_length" if length > max(rows, 1) else batch_key)
    is_network = settings.network.hidden_units * settings.network.num_layers > max(rows, length)
    network_fix = advise_lowering(settings, "hidden_units", "num_layers")
    return [
        *_weights(settings, brain, is_ppo),
        Need(
            settings.network.num_layers * (1 + is_ppo) * _LAYER_BYTES,
            "the layers",
            advise_lowering(settings, "num_layers"),
        ),
        Need(max(rows // length, 1) * length * row, "one batch", network_fix if is_network else batch_fix),
    ]


def _cloning(settings: RunSettings, brain: BrainParameters, frames: int) -> list[Need]:
    """A batch is at most all of the trained decisions, of which leaving out pauses may spare a quarter."""
    chosen = settings.imitation.demonstrations
    decisions = frames // (1 if chosen.every_offset else settings.wrapper.frame_skip)
    decisions //= 4 if chosen.drop_idle or chosen.skip_pauses else 1
    rows = min(
        (settings.cloning or settings.optimization).batch_size,
        int(decisions * (1 - settings.imitation.held_out_share)),
    )
    return _gradient_step(settings, brain, False, rows, "cloning." * bool(settings.cloning) + "batch_size")


def _learning(setup: Setup, brain: BrainParameters, plan: Plan) -> list[Need]:
    settings, is_ppo = setup.settings, setup.settings.online_stage == "ppo"
    is_dagger = settings.trainer == "online_bc"
    rows = min(settings.dagger.replay_capacity if is_dagger else plan.buffer_size, plan.online_steps)
    row = sizes.observation_bytes(brain) + 4 * settings.network.memory_size * (
        is_ppo and settings.network.use_recurrent
    )
    fix = advise_lowering(settings, "replay_capacity" if is_dagger else "buffer_size")
    schedule = 8 * settings.imitation.batches_per_epoch * is_dagger
    return [
        *_gradient_step(settings, brain, is_ppo, min(settings.optimization.batch_size, rows), "batch_size"),
        *env_needs(setup, brain, settings.pool.num_envs),
        Need(rows * row, "the buffer", fix),
        Need(schedule, "an update's schedule", advise_lowering(settings, "batches_per_epoch")),
    ]
