import importlib.util
import os
import subprocess
import sys
from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import minerl_sim
from mlagents_wrapper import MineRLToMLAgentWrapper
from mlagents_wrapper.support.errors import UserError

FLAT = "VoxelSim/ObtainDiamondFlat-v0"
SKIP = {"frame_skip": 4}


@pytest.mark.parametrize("inner", [minerl_sim.make, lambda: gymnasium.make("VoxelSim/ObtainDiamond-v0")])
def test_it_sees_and_does_what_our_own_agent_does(inner):
    env = minerl_sim.FlatWrapper(inner(), "dict", settings=SKIP)
    ours = MineRLToMLAgentWrapper(minerl_sim.make(), SKIP)
    env.reset(seed=3), ours.reset(seed=3), env.action_space.seed(0)
    for action in [env.action_space.sample() for _ in range(20)]:
        observation, expected = env.step(action)[0], ours.step(action)
        assert np.array_equal(observation["pov"], expected.visual_observations[0][0])
        assert np.array_equal(observation["vector"], expected.vector_observations[0])


def test_the_memory_of_a_diagonal_walk_stays_in_the_space():
    walk = {"walk": {"diagonal": {"back": 1, "left": 1}}}
    turn = {"turn": {"right": {"camera": [0, 45]}}}
    settings = SKIP | {"dead_reckoning": True, "action_set": walk | turn}
    env = minerl_sim.FlatWrapper(minerl_sim.make(), "dict", settings=settings)
    env.reset(seed=3)
    for _ in range(50):
        env.step([1, 0])
    observation = env.step([0, 1])[0]
    assert observation["vector"].min() < -1
    assert observation in env.observation_space


def test_the_flat_form_is_the_features_and_a_small_frame():
    options = {"inventory": {"dirt": 36 * 64}}
    envs = [gymnasium.make(FLAT, observation=form) for form in ("flat", "pixels", "dict")]
    flat, pixels, both = observations = [env.reset(seed=0, options=options)[0] for env in envs]
    assert all(seen in env.observation_space for seen, env in zip(observations, envs, strict=True))
    small = pixels.reshape(16, 4, 16, 4, 3).mean(axis=(1, 3)) / 255
    assert np.allclose(flat, np.append(both["vector"], small))


def test_discrete_actions_craft_and_may_be_the_users_own():
    env = gymnasium.make(FLAT, discrete=True, settings=SKIP)
    env.reset(seed=0, options={"inventory": {"log": 1}})
    steps = [env.step(action) for action in range(env.action_space.n)]
    assert [step[1] for step in steps if step[1]] == [2, 4] and steps[-1][4] == {"custom_start": True}
    assert env.unwrapped.game["ticks"] == 4 * len(steps)
    env = gymnasium.make(FLAT, settings={"action_set": {"act": {"down": {"camera": [30, 0]}}}})
    env.reset(seed=0), env.step(1)
    assert env.action_space == gymnasium.spaces.Discrete(2) and env.unwrapped.game["pitch"] == 30


def test_an_episode_is_truncated_at_the_limit_and_needs_a_reset():
    env = gymnasium.make("VoxelSim/NavigateFlat-v0", discrete=True, settings={"frame_skip": 100})
    env.reset(seed=0)
    assert [env.step(0)[2:4] for _ in range(60)][-2:] == [(False, False), (False, True)]
    with pytest.raises(RuntimeError, match="reset"):
        env.step(0)


def test_a_saved_state_includes_the_encoders_memory():
    env = gymnasium.make(FLAT, settings=SKIP)
    env.reset(seed=0, options={"inventory": {"log": 2, "iron_axe": 1}}), env.action_space.seed(0)
    actions = [env.action_space.sample() for _ in range(20)]
    saved_observation = [env.step(action)[0] for action in actions][-1]
    state = env.get_wrapper_attr("save_state")()
    expected = tuple(map(env.step, actions))
    assert np.array_equal(env.get_wrapper_attr("restore_state")(state)[0], saved_observation)
    assert data_equivalence(tuple(map(env.step, actions)), expected, exact=True)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"observation": "image"}, "flat, pixels, dict"),
        ({"settings": {"frameskip": 2}}, "frame_skip"),
        ({"discrete": True, "settings": {"action_set": {"move": "default", "yaw": "default"}}}, "one branch"),
    ],
)
def test_a_bad_argument_is_named(arguments, message):
    with pytest.raises(UserError, match=message):
        gymnasium.make(FLAT, **arguments)


@pytest.mark.skipif(not importlib.util.find_spec("stable_baselines3"), reason="needs stable-baselines3")
def test_the_stable_baselines_example(monkeypatch, tmp_path):
    """In a process of its own, where TensorFlow is hidden, or tensorboard would take seconds to load it."""
    (tmp_path / "tensorflow.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    example = Path(__file__).parents[3] / "examples" / "stable_baselines.py"
    command = [sys.executable, example, "--discrete", "--steps", "256", "--episodes", "1"]
    assert "in the embedded world after 256 decisions" in subprocess.check_output(command, text=True)
