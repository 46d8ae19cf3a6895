import numpy as np
import pytest
from gymnasium import spaces

from mlagents_wrapper.envs.action_spaces import read_mask, to_action, to_row
from mlagents_wrapper.envs.gymnasium_adapter import GymnasiumWrapper
from mlagents_wrapper.envs.making import make
from mlagents_wrapper.envs.observation_spaces import ObservationMap
from mlagents_wrapper.envs.spaces import describe_spaces
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.support.errors import UserError

VECTOR, CHOICE = spaces.Box(-1, 1, (3,)), spaces.Discrete(4, start=2)


def describe(observed=VECTOR, acted=CHOICE):
    return describe_spaces("Toy-v0", observed, acted, WrapperSettings())


@pytest.mark.parametrize(
    ("space", "cameras", "size"),
    [
        (spaces.Box(0, 255, (30, 40, 3), np.uint8), [(30, 40, 3)], 0),
        (spaces.Box(0, 255, (4, 30, 40), np.uint8), [(30, 40, 4)], 0),
        (spaces.Box(0, 255, (4, 30, 40, 3), np.uint8), [(30, 40, 12)], 0),
        (spaces.Box(0, 1, (30, 40)), [(30, 40, 1)], 0),
        (spaces.Box(0, 255, (7, 7, 3), np.uint8), [], 147),
        (spaces.Tuple([CHOICE, spaces.Dict(a=VECTOR, b=spaces.Box(0, 1, (20, 20, 3)))]), [(20, 20, 3)], 7),
    ],
)
def test_observations_split_into_cameras_and_a_vector(space, cameras, size):
    brain = describe(space)
    assert (brain.camera_resolutions, brain.vector_observation_space_size) == (cameras, size)


def test_float_images_are_scaled_and_choices_are_one_hot():
    space = spaces.Tuple([spaces.Box(0, 1, (20, 20)), CHOICE])
    (image,), vector = ObservationMap(space).split((np.full((20, 20), 0.2), 3))
    assert (image == 51).all() and vector.tolist() == [[0, 1, 0, 0]]


@pytest.mark.parametrize(
    ("space", "sizes"),
    [
        (CHOICE, [4]),
        (spaces.MultiDiscrete([2, 5], start=[1, -2]), [2, 5]),
        (spaces.MultiBinary(3), [2, 2, 2]),
        (spaces.Dict(a=CHOICE, b=spaces.Tuple([spaces.MultiBinary(2), CHOICE])), [4, 2, 2, 4]),
    ],
)
def test_each_end_of_each_branch_is_a_valid_action(space, sizes):
    assert describe(acted=space).vector_action_space_size == sizes
    for row in (np.zeros(len(sizes), np.int32), np.array(sizes) - 1):
        assert space.contains(to_action(space, row))


def test_continuous_actions_are_clipped_to_the_bounds():
    assert to_action(VECTOR, np.array([-3, 0.5, 3])).tolist() == [-1, 0.5, 1]


def test_a_row_holds_the_values_and_then_the_choices():
    space = spaces.Dict(a=CHOICE, b=spaces.Tuple([spaces.Box(5, 9, ()), spaces.MultiBinary(2)]), c=VECTOR)
    brain = describe(acted=space)
    assert (brain.vector_action_space_type, brain.vector_action_space_size) == ("hybrid", [4, 4, 2, 2])
    assert brain.action_bounds == [(5, 9), (-1, 1), (-1, 1), (-1, 1)]
    action = to_action(space, np.float32([20, 0.25, 0.5, 0.75, 3, 0, 1]))
    assert space.contains(action)
    assert (action["a"], action["b"][0], action["b"][1].tolist()) == (5, 9, [0, 1])
    assert action["c"].tolist() == [0.25, 0.5, 0.75]
    space.seed(0)
    for _ in range(20):
        drawn = space.sample()
        again = to_action(space, to_row(space, drawn))
        assert np.array_equal(spaces.flatten(space, again), spaces.flatten(space, drawn))


def test_boxes_alone_are_continuous_and_only_true_ranges_are_bounds():
    most = np.finfo(np.float32).max
    odd = spaces.Box(np.float32([0, 3, -most, 2]), np.float32([np.inf, 3, most, 4]))
    brain = describe(acted=spaces.Tuple([odd, spaces.Box(0, 1, (1,))]))
    assert (brain.vector_action_space_type, brain.vector_action_space_size) == ("continuous", [5])
    assert brain.action_bounds == [None, None, None, (2, 4), (0, 1)]


def test_what_cannot_be_used_is_refused_by_name():
    with pytest.raises(UserError, match=r"'mission' is a Text.*ignored_observations=\[mission\]"):
        describe(spaces.Dict(mission=spaces.Text(5)))
    with pytest.raises(UserError, match=r"has the action Box.*int64.*and float Box"):
        describe(acted=spaces.Tuple([VECTOR, spaces.Box(0, 5, (1,), int)]))
    with pytest.raises(UserError, match="CartPole"):
        make("CartPol-v1")


def test_frame_skip_repeats_an_action_and_a_time_limit_is_told_from_an_ending():
    env = GymnasiumWrapper(make("Pendulum-v1"), WrapperSettings(frame_skip=70), env_id="Pendulum-v1")
    env.reset(0)
    infos = [env.step(np.zeros((1, 1))) for _ in range(3)]
    assert [bool(info.max_reached[0]) for info in infos] == [False, False, True]
    assert (env.episode.steps, env.episode.score) == (200, pytest.approx(sum(i.rewards[0] for i in infos)))

    env = GymnasiumWrapper(make("CartPole-v1"), WrapperSettings(frame_skip=70), env_id="CartPole-v1")
    env.reset(0)
    fallen = env.step(np.ones((1, 1), int))
    assert fallen.local_done[0] and not fallen.max_reached[0]


def test_masks_follow_the_action_spaces_order_and_must_fit_it():
    space = spaces.Dict(a=spaces.Discrete(2), b=spaces.Discrete(3))
    assert read_mask(space, 0, {"action_mask": {"b": [0, 0, 1], "a": [1, 0]}}).tolist() == [1, 0, 0, 0, 1]
    with pytest.raises(UserError, match="4 values, and its actions have 5"):
        read_mask(space, 0, {"action_mask": [1, 1, 1, 1]})


def test_an_env_gets_a_32_bit_seed_and_reports_the_action_as_clipped():
    env = GymnasiumWrapper(make("Pendulum-v1"), WrapperSettings(), env_id="Pendulum-v1")
    env.reset(2**40)
    assert env.env.np_random_seed < 2**32
    assert env.step(np.array([[9.0]])).previous_vector_actions.tolist() == [[2]]
