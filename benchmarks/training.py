"""Ticks a second of whole PPO training in the `diamond` preset, against the last release's."""

import argparse

from benchmarks.release import against_release


def ticks_a_second(buffer_size: int, updates: int, envs: int, precision: str, frozen: bool) -> float:
    """Through `minerl-agent train`, from an untrained clone. It times whole updates, after the first two."""
    import contextlib
    import sys
    import tempfile
    import time
    from pathlib import Path

    import minerl_agent
    from minerl_agent.cli import main
    from mlagents_wrapper import MineRLToMLAgentWrapper
    from trainers import BCTrainer, PPOTrainer

    wrapper = {"frame_skip": 4, "camera_bins": [2, 5, 10, 22.5, 45, 80]}
    wrapper["inventory_thresholds"] = [1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 48, 64, 128]
    network = {
        "vis_encode_type": "nature_cnn", "normalize_images": True, "hidden_units": 256,
        "use_previous_action": ["move", "strafe", "jump", "pace", "attack", "pitch", "yaw"],
        "blind_branches": ["equip", "craft", "nearbyCraft", "nearbySmelt"], "chain_branches": True,
    }  # fmt: skip
    marks, update = [], PPOTrainer.update_policy

    def timed(trainer: PPOTrainer) -> None:
        marks.append((time.perf_counter(), trainer.step))
        update(trainer)

    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as undo:
        brain = MineRLToMLAgentWrapper.get_brain_params("MineRLObtainDiamond-v0", wrapper)
        required = {"batch_size": 1, "learning_rate": 1, "max_steps": 1, "model_path": f"{folder}/clone"}
        BCTrainer(brain, network | required, training=False).save_model()
        changes = {
            "wrapper.camera_bins": wrapper["camera_bins"], "cloning": "null", "init_path": f"{folder}/clone",
            "critic_warmup_steps": 0, "validation.episodes": 0, "num_envs": envs, "buffer_size": buffer_size,
            "max_steps": (updates + 3) * (buffer_size + envs), "precision": precision,
            "stall_ticks": 1000, "critic_trains_encoder": "true",
            "use_previous_action": f"[{', '.join(network['use_previous_action'])}]",
        }  # fmt: skip
        preset = Path(minerl_agent.__file__).parents[1] / "config/diamond.yaml"
        if not frozen and "frozen_parts" in preset.read_text():  # the release has no such key
            changes["frozen_parts"] = "[]"
        PPOTrainer.update_policy = timed
        undo.callback(setattr, PPOTrainer, "update_policy", update)
        with contextlib.suppress(SystemExit), contextlib.redirect_stdout(sys.stderr):
            flags = ["--config", "diamond", "--backend", "sim", "--train-dir", f"{folder}/train"]
            main(["train", *flags, *(f"--set={key}={value}" for key, value in changes.items())])
    (start, first), (end, last) = marks[2], marks[2 + updates]
    return wrapper["frame_skip"] * (last - first) / (end - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--precision", default="float32", help="of both, since their `auto` can differ")
    parser.add_argument("--frozen", action="store_true", help="keep the preset's frozen_parts on our side")
    parser.add_argument("--tiny", action="store_true", help="only show that it runs")
    options = parser.parse_args()
    sizes = (8, 1, 1) if options.tiny else (8192, 2, 64)
    rate = against_release(
        ticks_a_second, *sizes, options.precision, options.frozen, rounds=options.rounds, tiny=options.tiny
    )
    print(f"PPO, ticks a second: {rate}")


if __name__ == "__main__":
    main()
