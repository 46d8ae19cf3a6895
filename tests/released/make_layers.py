"""Writes models with the layers that make.py's lacks. Run it as make.py is run, in the same folder."""

import numpy as np

from mlagents_wrapper import BrainInfo, BrainParameters
from mlagents_wrapper.brain import CameraResolution
from trainers import PPOTrainer, make_demo_buffer

COMMON = {
    "batch_size": 8, "buffer_size": 16, "learning_rate": 0.03, "max_steps": 99, "precision": "float32",
    "hidden_units": 4, "normalize": True, "use_recurrent": True, "memory_size": 6, "sequence_length": 4,
}  # fmt: skip
SIGNALS = {
    "curiosity": {"encoding_size": 2},
    "gail": {"demo_path": "shown", "encoding_size": 2, "use_vail": True},
}
RUNS = {
    "heads": ([CameraResolution(20, 20, 1)], {"blind_branches": ["c"], "chain_branches": True}),
    "signals": ([], {"reward_signals": SIGNALS}),
}


def steps(cameras):
    rng = np.random.default_rng(0)
    for _ in range(17):
        images = [rng.integers(256, size=(1, *camera), dtype=np.uint8) for camera in cameras]
        vector, reward, no = rng.random((1, 3), np.float32), rng.random(1, np.float32), np.zeros(1, bool)
        yield BrainInfo(images, vector, reward, no, no, [0], np.zeros((1, 3), np.int32))


def trainer_of(name, load=False):
    cameras, changes = RUNS[name]
    brain = BrainParameters("toy", 3, 1, cameras, [2, 3, 2], list("abc"), "discrete")
    shown = {"shown": make_demo_buffer(list(steps(cameras)), brain, 4)}
    return PPOTrainer(brain, 1, COMMON | changes | {"model_path": name}, load=load, demonstrations=shown)


def behaviour(policy):
    rng = np.random.default_rng(0)
    decided = [policy.get_action(step, rng) for step in steps(policy.brain.camera_resolutions)]
    return np.array([[*each.action[0], *each.memory[0]] for each in decided])


if __name__ == "__main__":
    import shutil
    from itertools import pairwise
    from pathlib import Path

    for name, (cameras, _) in RUNS.items():
        trainer = trainer_of(name)
        for before, after in pairwise(steps(cameras)):
            trainer.add_experiences(before, after, trainer.policy.get_action(before).outputs)
        trainer.update_policy()
        trainer.save_model()
        trainer.end_episode()
        np.save(f"{name}/behaviour.npy", behaviour(trainer.policy))
    shutil.rmtree("heads/checkpoints")  # one file of each is enough
    Path("signals/model.npz").unlink()
