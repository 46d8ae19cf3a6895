"""Our Minari datasets, opened and replayed by Minari's own code."""

from pathlib import Path

import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box
from gymnasium.utils.env_checker import data_equivalence
from gymnasium.wrappers import NormalizeObservation

from mlagents_wrapper.formats.loading import read_demo_files
from tests.helpers.command_line import refusal_of, result_of

minari = pytest.importorskip("minari")
NAME = "mine/toys/play-v0"
PENDULUM = "--env", "Pendulum-v1", "--player", "random", "--length", 5


@pytest.fixture(autouse=True)
def root(project, monkeypatch):
    monkeypatch.setenv("MINARI_DATASETS_PATH", str(project / "sets"))


def recorded(capfd, *flags):
    result_of(capfd, "record", "--episodes", 2, "--set", "num_workers=0", "--output", f"sets/{NAME}", *flags)
    return minari.load_dataset(NAME)


def seeds_of(dataset):
    return [each.get("seed") for each in dataset.storage.get_episode_metadata(dataset.episode_indices)]


def observation_at(episode, row):
    if isinstance(episode.observations, dict):
        return {key: rows[row] for key, rows in episode.observations.items()}
    return episode.observations[row]


def require_replay(dataset, env):
    assert None not in seeds_of(dataset)
    for episode, seed in zip(dataset, seeds_of(dataset), strict=True):
        assert data_equivalence(env.reset(seed=seed)[0], observation_at(episode, 0), exact=True)
        for row, action in enumerate(episode.actions):
            observation, reward, terminated, _, _ = env.step(action)
            assert data_equivalence(observation, observation_at(episode, row + 1), exact=True)
            assert (np.float32(reward), terminated) == (episode.rewards[row], episode.terminations[row])


@pytest.mark.parametrize(
    "flags",
    [
        ["--env", "CartPole-v1"],
        ["--env", "tests.helpers.gym_toys:Panel-v0"],
        ["--env", "tests.helpers.awkward_envs:ChannelsFirst-v0", "--set", "wrapper.frame_stack=2"],
        ["--env", "MineRLTreechop-v0", "--length", 4],
    ],
)
def test_the_recovered_env_has_the_datasets_spaces_and_replays_it(capfd, flags):
    dataset = recorded(capfd, "--player", "random", *flags)
    env = dataset.recover_environment()
    assert (env.observation_space, env.action_space) == (dataset.observation_space, dataset.action_space)
    require_replay(dataset, env)


def test_it_has_the_arguments_the_wrappers_and_their_bounds(capfd):
    wrapper = "{env_arguments: {g: 2}, gymnasium_wrappers: {RescaleAction: {min_action: 3, max_action: 7}}}"
    dataset = recorded(capfd, *PENDULUM, "--set", f"wrapper={wrapper}")
    assert dataset.action_space == Box(3, 7, (1,))
    require_replay(dataset, dataset.recover_environment())
    require_replay(dataset, gymnasium.wrappers.RescaleAction(gymnasium.make("Pendulum-v1", g=2), 3, 7))


def test_minari_lists_it_in_its_namespace(capfd):
    assert recorded(capfd, *PENDULUM).spec.namespace == "mine/toys"
    assert list(minari.list_local_datasets()) == [NAME]
    assert minari.namespace.list_local_namespaces() == ["mine", "mine/toys"]
    assert "as a namespace" in refusal_of(capfd, "record", *PENDULUM, "--output", "sets/v1.2/play-v0")
    assert not Path("sets/v1.2").exists()


def test_we_read_it_without_making_its_env(capfd, monkeypatch):
    first = recorded(capfd, *PENDULUM)[0]
    monkeypatch.setattr(gymnasium, "make", lambda *_, **__: pytest.fail("the file's env was made"))
    episode = read_demo_files(Path("sets", NAME)).episodes[0]
    assert np.array_equal(episode.previous_vector_actions[1:], first.actions)


@pytest.mark.parametrize("flags", [(*PENDULUM, "--burn-in", 2, 3), ("--length", 40)])
def test_a_burn_in_or_the_teacher_leaves_an_env_and_no_seeds(capfd, flags):
    dataset = recorded(capfd, *flags)
    assert seeds_of(dataset) == [None, None]
    assert dataset.recover_environment().observation_space == dataset.observation_space


def test_an_env_that_remembers_earlier_episodes_has_a_seed_only_for_its_first(capfd):
    gymnasium.register("Remembering-v0", lambda: NormalizeObservation(gymnasium.make("Pendulum-v1")))
    dataset = recorded(capfd, "--env", "Remembering-v0", "--player", "random", "--length", 5)
    assert [seed is not None for seed in seeds_of(dataset)] == [True, False]


def test_stacked_clips_name_no_env(capfd):
    dataset = recorded(capfd, *PENDULUM, "--stack")
    assert dataset.env_spec is None and seeds_of(dataset) == [None, None]
