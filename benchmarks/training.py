"""Ticks a second of whole PPO training in the `diamond` preset, from an untrained `nature_cnn` clone."""

import argparse
import statistics
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

from benchmarks.options import parse
from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.precedence import load_settings
from minerl_agent.training.pipeline import train_model
from mlagents_wrapper import MineRLToMLAgentWrapper
from trainers import BCTrainer, PPOTrainer

PRESET = load_settings(Flags("diamond"), "diamond")
UNTIMED_UPDATES = 2


def save_untrained_clone(folder: Path) -> None:
    brain = MineRLToMLAgentWrapper.get_brain_params(PRESET.env, PRESET.wrapper)
    parameters = {
        "vis_encode_type": "nature_cnn",
        "normalize_images": True,
        "hidden_units": 256,
        "use_previous_action": ["move", "strafe", "jump", "pace", "attack", "pitch", "yaw"],
        "blind_branches": ["equip", "craft", "nearbyCraft", "nearbySmelt"],
        "chain_branches": True,
        "batch_size": 1,
        "learning_rate": 1,
        "max_steps": 1,
        "model_path": folder,
    }
    BCTrainer(brain, parameters, training=False).save_model()


def ticks_a_second(options: argparse.Namespace) -> float:
    changes = [
        "cloning=null",
        "critic_warmup_steps=0",
        "critic_trains_encoder=true",
        "validation.episodes=0",
        "stall_ticks=1000",
        f"num_envs={options.envs}",
        f"buffer_size={options.buffer_size}",
        f"max_steps={(UNTIMED_UPDATES + options.updates + 1) * (options.buffer_size + options.envs)}",
        f"precision={options.precision}",
    ]
    if not options.frozen:
        changes.append("frozen_parts=[]")
    marks = []
    update_policy = PPOTrainer.update_policy

    def timed(trainer: PPOTrainer) -> None:
        marks.append((time.perf_counter(), trainer.step))
        update_policy(trainer)

    with tempfile.TemporaryDirectory() as folder, patch.object(PPOTrainer, "update_policy", timed):
        clone = Path(folder, "clone")
        save_untrained_clone(clone)
        changes.append(f"init_path={clone}")
        train_model(Flags("diamond", tuple(changes), backend="sim", train_dir=Path(folder, "train")))
    start, first_step = marks[UNTIMED_UPDATES]
    end, last_step = marks[UNTIMED_UPDATES + options.updates]
    return PRESET.wrapper.frame_skip * (last_step - first_step) / (end - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--updates", type=int, default=2, help="how many are timed in each round")
    parser.add_argument("--envs", type=int, default=64)
    parser.add_argument("--buffer-size", type=int, default=8192)
    parser.add_argument("--precision", default="float32")
    parser.add_argument("--frozen", action="store_true", help="keep the preset's frozen_parts")
    options = parse(parser, rounds=1, updates=1, envs=1, buffer_size=8)
    rate = statistics.median(ticks_a_second(options) for _ in range(options.rounds))
    print(f"PPO, ticks a second: {rate:,.0f}")


if __name__ == "__main__":
    main()
