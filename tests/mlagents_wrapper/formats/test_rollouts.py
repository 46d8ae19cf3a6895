"""Rollout pickles."""

import os
import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from mlagents_wrapper.formats.pickles import unpickler as plain_pickle
from mlagents_wrapper.support.errors import UserError
from tests.helpers.learning import gym_spec
from trainers import demo_to_buffer, load_demonstration


def rollout(**changes):
    seen = np.arange(16.0).reshape(4, 4)
    arrays = {"observation": seen[:-1], "next_observation": seen[1:], "action": np.float32([0, 0, 0])}
    return (
        arrays | {"reward": np.ones(3), "terminal": np.array([0, 0, 1]), "image_obs": np.zeros(0)} | changes
    )


def saved(folder, contents):
    (path := folder / "expert.pkl").write_bytes(pickle.dumps(contents))
    return path


@pytest.mark.parametrize(
    ("task", "sizes", "returns"), [("Ant", (27, 8), [4713, 4651]), ("Hopper", (11, 3), [3717, 3718])]
)
def test_the_real_files(shared_data, task, sizes, returns):
    brain, buffer = demo_to_buffer(shared_data / f"rollouts/expert_data_{task}-v4.pkl", 1)
    rows = buffer.update_buffer
    assert (brain.vector_observation_space_size, *brain.vector_action_space_size) == sizes
    assert np.bincount(rows["episode"][:], rows["rewards"][:]).round().tolist() == returns


def test_rows_keep_their_order_and_floats_can_be_choices(tmp_path):
    path, policy = saved(tmp_path, [rollout(action=np.float32([1, 0, 0]))]), gym_spec("Recall").make()
    rows = demo_to_buffer(path, 1, policy.brain_parameters)[1].update_buffer
    assert rows["actions"][:].tolist() == [[1], [0], [0]] and rows["actions"].dtype == np.int32
    assert (rows["vector_obs"][:, 0].tolist(), rows["done"][:].tolist()) == ([0, 4, 8], [False, False, True])
    assert load_demonstration(path)[0].vector_action_space_type == "continuous"


def test_a_rendering_is_left_out_for_a_policy_without_a_camera(tmp_path):
    path = saved(tmp_path, [rollout(image_obs=np.zeros((3, 8, 8, 3), np.uint8))])
    assert "visual_obs0" in demo_to_buffer(path, 1)[1].update_buffer
    assert (
        "visual_obs0"
        not in demo_to_buffer(path, 1, gym_spec("Recall").make().brain_parameters)[1].update_buffer
    )


@pytest.mark.parametrize(
    ("contents", "fault"),
    [
        ({"observation": 1}, "should hold a list of episodes"),
        ([{"action": np.zeros(3)}], "in episode 0, observation is missing"),
        (
            [rollout(), rollout(reward=np.ones(2))],
            r"in episode 1, reward should have the shape \(3,\), and has \(2,\)",
        ),
        ([rollout(), rollout(action=np.zeros((3, 2)))], "in episode 1, the shapes should be"),
        ([rollout(observation=np.full((3, 4), np.nan))], "observation holds NaN"),
        ([rollout(reward=np.array([None] * 3))], "only numbers are read"),
        ([rollout(action=np.array([0, -1, 0]))], "whole numbers below 2, and holds -1"),
        ([rollout(action=np.array([0, 5, 0]))], r"vector_action_space_size should be \[2\], and is \[6\]"),
    ],
)
def test_faults_are_named(tmp_path, contents, fault):
    with pytest.raises(UserError, match=fault):
        demo_to_buffer(saved(tmp_path, contents), 1, gym_spec("Recall").make().brain_parameters)


def test_a_pickles_code_is_never_run(tmp_path):
    class Sly:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    with pytest.raises(UserError, match=r"it asks to run 'posix\.mkdir'"):
        load_demonstration(saved(tmp_path, [rollout(reward=Sly())]))
    assert not (tmp_path / "made").exists()


@given(
    arrays(st.sampled_from(["?", "u1", "<i8", ">i2", "<f4", ">f8"]), array_shapes(min_side=0)),
    st.integers(2, 5),
    st.booleans(),
)
def test_arrays_survive_every_protocol_and_numpys_old_names(array, protocol, transposed):
    array = np.moveaxis(array, 0, -1) if transposed else array
    data = pickle.dumps([array, np.float32(1.5)], protocol)
    for spelt in (data, data.replace(b"numpy._core", b"numpy.core") if protocol < 4 else data):
        read, number = plain_pickle.loads(spelt)
        assert np.array_equal(np.asarray(read), array, equal_nan=True) and number == 1.5


def test_cut_and_fuzzed_files_load_or_are_refused_by_name(tmp_path):
    path, rng = saved(tmp_path, [rollout(), rollout()]), np.random.default_rng(0)
    whole, refused = path.read_bytes(), 0
    for size in range(0, len(whole), 7):
        path.write_bytes(whole[:size])
        with pytest.raises(UserError, match="truncated"):
            load_demonstration(path)
    for _ in range(1500):
        data = np.frombuffer(whole, np.uint8).copy()
        data[rng.integers(len(data))] = rng.integers(256)
        path.write_bytes(data.tobytes())
        try:
            load_demonstration(path)
        except UserError as error:
            assert str(error).startswith(f"{path} cannot be read: ")
            refused += 1
    assert refused > 300


def test_a_folders_choices_are_those_of_all_its_files(tmp_path):
    for name, most in (("a", 1), ("b", 2)):
        (tmp_path / f"{name}.pkl").write_bytes(pickle.dumps([rollout(action=np.array([0, most, 0]))]))
    assert load_demonstration(tmp_path)[0].vector_action_space_size == [3]
