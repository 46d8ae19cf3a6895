"""Arguments, wrappers, left-out keys and old gym's interface, all from the settings."""

import random
from collections import namedtuple

import gymnasium
import numpy as np
import pytest
from gymnasium import spaces

from minerl_agent.configuration.yaml_text import parse_yaml
from mlagents_wrapper import MineRLToMLAgentWrapper
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.workers.env_group import gymnasium_spec
from tests.helpers import awkward_envs

FIRST = np.zeros((1, 1), int)
OldBox = namedtuple("OldBox", "low high shape dtype")
OldDiscrete = namedtuple("OldDiscrete", "n")


class Counter(gymnasium.Env):
    """Its picture, which it draws over, is as bright as ten times the step's number."""

    action_space = spaces.Discrete(2)

    def __init__(self, **arguments):
        self.arguments = arguments
        self.picture = np.zeros((24, 24, 3), np.uint8)
        self.observation_space = spaces.Dict(
            image=spaces.Box(0, 255, (24, 24, 3), np.uint8),
            mission=spaces.Text(5),
            body=spaces.Dict(facing=spaces.Discrete(4), secret=spaces.Box(0, 1, (2,))),
        )

    def seen(self):
        self.picture[:] = 10 * self.time
        return {"image": self.picture, "mission": "go", "body": {"facing": 2, "secret": np.ones(2)}}

    def reset(self, *, seed=None, options=None):
        self.time = 1
        return self.seen(), {}

    def step(self, action):
        self.time += 1
        info = {"won": np.True_, "got": {"wood": self.time}, "map": np.ones(3), "word": "a", "gap": np.nan}
        return self.seen(), 5.0, self.time == 4, False, info


class LikeCrafter:
    """No base class, spaces that are named tuples, and a seed that is drawn as it is made."""

    observation_space = OldBox(0, 1, (1,), np.float32)
    action_space = OldDiscrete(3)

    def __init__(self, cut=False):
        self.rng = np.random.default_rng(np.random.randint(2**31))
        self.cut = cut

    def reset(self):
        return self.rng.random(1)

    def step(self, action):
        return self.rng.random(1), 1, True, {"TimeLimit.truncated": self.cut}


class WithSeedMethod(LikeCrafter):
    def seed(self, seed):
        self.rng = np.random.default_rng(seed)


class OldButRegistered(WithSeedMethod, gymnasium.Env):
    pass


gymnasium.register("Counter-v0", Counter)
gymnasium.register("OldButRegistered-v0", OldButRegistered)


def made(env_id, text="{}"):
    settings = WrapperSettings.parse(parse_yaml(text, "the test"))
    stored = WrapperSettings.model_validate_json(settings.model_dump_json())
    assert stored == settings and hash(stored) == hash(settings)
    return gymnasium_spec(env_id, stored).make()


def test_arguments_get_the_types_that_they_spell():
    text = "{n: 012, rate: 1e-3, on: True, off: false, unset: null, name: 4x4, sides: [1, 2.5], deep: {a: 1}}"
    env = made("Counter-v0", f"{{ignored_observations: [mission], env_arguments: {text}}}")
    assert repr(env.env.unwrapped.arguments) == repr(
        {"n": 12, "rate": 0.001, "on": True, "off": False, "unset": None, "name": "4x4"}
        | {"sides": [1, 2.5], "deep": {"a": 1}}
    )


def test_quoted_arguments_stay_text_and_no_is_false():
    text = """{slippery: no, level: '1', mode: "none", rows: ['0010'], answer: 'no'}"""
    env = made("Counter-v0", f"{{ignored_observations: [mission], env_arguments: {text}}}")
    texts = {"level": "1", "mode": "none", "rows": ["0010"], "answer": "no"}
    assert env.env.unwrapped.arguments == {"slippery": False} | texts


def test_left_out_keys_are_not_seen():
    info = made("Counter-v0", "ignored_observations: [mission, body/secret]").reset(0)
    assert info.vector_observations.tolist() == [[0, 0, 1, 0]]
    assert made("Counter-v0", "ignored_observations: [mission, body]").reset(0).vector_observations.size == 0


def test_frames_are_stacked_oldest_first_and_never_across_episodes():
    env = made("Counter-v0", "{ignored_observations: [mission], frame_stack: 3}")
    assert env.brain_parameters.camera_resolutions == [(24, 24, 9)]
    infos = [env.reset(0), *(env.step(FIRST) for _ in range(3)), env.reset(1)]
    reds = [info.visual_observations[0][0, 0, 0, ::3].tolist() for info in infos]
    assert reds == [[10, 10, 10], [10, 10, 20], [10, 20, 30], [20, 30, 40], [10, 10, 10]]


def test_wrappers_apply_in_their_order():
    text = """
    gymnasium_wrappers:
      FilterObservation: {filter_keys: [body]}
      FlattenObservation:
      ClipReward: {max_reward: 1}
      TimeLimit: {max_episode_steps: 1}
    """
    env = made("Counter-v0", text)
    env.reset(0)
    info = env.step(FIRST)
    assert info.vector_observations.tolist() == [[0, 0, 1, 0, 1, 1]]
    assert (info.rewards[0], info.max_reached[0], env.episode_limit) == (1, True, 1)


def test_the_last_steps_numbers_are_kept():
    env = made("Counter-v0", "ignored_observations: [mission]")
    env.reset(0)
    for _ in range(3):
        env.step(FIRST)
    assert env.episode.info == {"won": 1, "got/wood": 4}


@pytest.mark.parametrize(
    ("env_id", "text", "message"),
    [
        ("Counter-v0", "ignored_observations: [mision]", "'mision', and the keys .* are: .*mission"),
        ("Counter-v0", "ignored_observations: [mission, body, image]", "no observation left"),
        ("CartPole-v1", "frame_stack: 4", "has no camera"),
        ("CartPole-v1", "env_arguments: {gravty: 1}", "unexpected keyword argument 'gravty'"),
        ("CartPole-v1", "env_arguments: [1]", "should hold `key: value` lines"),
        ("CartPole-v1", "gymnasium_wrappers: {ClipRewards: {}}", "nearest .* is ClipReward"),
        (
            "CartPole-v1",
            "gymnasium_wrappers: {RecordVideo: {video_folder: here}}",
            "cannot take 'RecordVideo'",
        ),
        ("CartPole-v1", "gymnasium_wrappers: {'os:system': {command: ls}}", "cannot take 'os:system'"),
        ("CartPole-v1", "gymnasium_wrappers: {GrayscaleObservation: {}}", "GrayscaleObservation failed"),
        ("CartPole-v1", "gymnasium_wrappers: {NormalizeObservation: {}}", "statistics that no model stores"),
        ("DimPicture-v0", "{}", "from 0 to 255, and its brightest value is 0.4"),
    ],
)
def test_what_cannot_apply_is_refused_by_name(env_id, text, message):
    with pytest.raises(UserError, match=message):
        made(env_id, text).reset(0)


def test_gymnasiums_keys_are_refused_for_minerl():
    with pytest.raises(UserError, match="frame_stack would have no effect"):
        MineRLToMLAgentWrapper.get_brain_params("MineRLTreechop-v0", {"frame_stack": 4})


@pytest.mark.parametrize("name", ["LikeCrafter", "WithSeedMethod", "OldButRegistered-v0"])
def test_an_old_env_repeats_by_its_seed_and_tells_an_ending_from_a_time_limit(name):
    env = made(f"{__name__}:{name}")
    assert env.brain_parameters.vector_action_space_size == [3]
    firsts = [env.reset(seed).vector_observations.item() for seed in (1, 2, 1)]
    assert firsts[0] == firsts[2] != firsts[1]
    ended = env.step(FIRST)
    assert ended.local_done[0] and not ended.max_reached[0]

    env = made(f"{__name__}:{name}", "env_arguments: {cut: true}")
    env.reset(1)
    assert env.step(FIRST).max_reached[0]


def test_an_id_that_only_old_gym_knows_is_adapted():
    gym = pytest.importorskip("gym")
    gym.register("OnlyInOldGym-v0", entry_point=gym.spec("CartPole-v0").entry_point, max_episode_steps=3)
    env = made(f"{__name__}:OnlyInOldGym-v0")
    reference = gym.make("OnlyInOldGym-v0")
    reference.seed(7)
    assert env.reset(7).vector_observations[0] == pytest.approx(reference.reset())
    assert [env.step(FIRST).max_reached[0] for _ in range(3)] == [False, False, True]


def test_values_are_seen_whatever_type_was_declared():
    assert sorted(made("WrongDtype-v0").reset(0).vector_observations[0]) == pytest.approx([0, 0, 0.9])
    assert made("DimPictureDeclared-v0").reset(0).visual_observations[0].max() == 102


def test_a_picture_of_whole_numbers_may_begin_dark():
    env = made("DimPicture-v0")
    env.env.unwrapped.view = lambda: np.ones((21, 21, 1), int)
    assert env.reset(0).visual_observations[0].max() == 1


def test_a_picture_may_fade_to_black_but_not_pass_its_bounds():
    env = made("DimPicture-v0")
    for brightness in (200, 0.4):
        env.env.unwrapped.view = lambda level=brightness: np.full((21, 21, 1), level, np.float32)
        assert env.reset(0).visual_observations[0].max() == round(brightness)
    env = made("DimPictureDeclared-v0")
    env.env.unwrapped.view = lambda: np.full((21, 21, 1), 200.0)
    with pytest.raises(UserError, match="from 0 to 1, and its brightest value is 200"):
        env.reset(0)


def test_a_nan_is_named_with_its_place():
    env = made("Gap-v0")
    env.reset(0)
    with pytest.raises(UserError, match=r"holds NaN at index \[0\]\. That was on step 5 "):
        for _ in range(10):
            env.step(FIRST)


@pytest.mark.parametrize("draw", [awkward_envs.GlobalRandom.draw, lambda self: random.randrange(3)])
def test_an_env_that_draws_from_a_global_generator_repeats(monkeypatch, draw):
    def signs(seed):
        env = made("GlobalRandom-v0")
        env.reset(seed)
        return [env.step(FIRST).vector_observations.argmax() for _ in range(10)]

    monkeypatch.setattr(awkward_envs.GlobalRandom, "draw", draw)
    assert signs(1) == signs(1) != signs(2)
