"""Stable-Baselines3's PPO, unchanged, on the embedded world. docs/reference/world-api.md has the other forms.

pip install stable-baselines3
python examples/stable_baselines.py --policy MlpPolicy --steps 50000
"""

import argparse

from stable_baselines3 import PPO
from stable_baselines3.common.env_util import make_vec_env
from stable_baselines3.common.evaluation import evaluate_policy

import minerl_sim  # noqa: F401  (registers the ids)

OBSERVATIONS = {"MlpPolicy": "flat", "CnnPolicy": "pixels", "MultiInputPolicy": "dict"}

parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
parser.add_argument("--env", default="VoxelSim/NavigateDenseFlat-v0")
parser.add_argument("--policy", choices=OBSERVATIONS, default="MlpPolicy")
parser.add_argument("--discrete", action="store_true", help="Discrete actions, not MultiDiscrete")
parser.add_argument("--steps", type=int, default=50_000, help="decisions to train for, of 4 ticks each")
parser.add_argument("--episodes", type=int, default=5, help="episodes to score")
flags = parser.parse_args()

arguments = {
    "observation": OBSERVATIONS[flags.policy],
    "discrete": flags.discrete,
    "settings": {"frame_skip": 4},
}
envs = make_vec_env(flags.env, n_envs=2, seed=0, env_kwargs=arguments)
model = PPO(flags.policy, envs, n_steps=128, gamma=0.9, seed=0).learn(flags.steps)

unseen_worlds = make_vec_env(flags.env, seed=1000, env_kwargs=arguments)
score, spread = evaluate_policy(model, unseen_worlds, flags.episodes, deterministic=False)
print(f"Mean score in the embedded world after {model.num_timesteps} decisions: {score:.1f} ± {spread:.1f}")
