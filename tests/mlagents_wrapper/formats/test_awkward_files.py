"""Files in the earlier layouts, and files that claim far more than they hold."""

import os
import pickle
from pathlib import Path

import h5py
import numpy as np
import pytest
from google.protobuf.proto import serialize_length_prefixed
from hypothesis import given
from hypothesis import strategies as st

from mlagents_wrapper.formats.demo import png
from mlagents_wrapper.formats.demo.messages import BRAIN_POSITION, Brain, Header, Record
from mlagents_wrapper.formats.hdf5 import first_observations
from mlagents_wrapper.formats.pickles import unpickler as plain_pickle
from mlagents_wrapper.support.errors import UserError
from tests.mlagents_wrapper.formats.test_rollouts import rollout, saved
from trainers import demo_to_buffer, load_demonstration, make_demo_buffer

FILES = Path(__file__).with_name("files")
VECTOR = {"shape": [1], "floats": {"data": [1]}}


@pytest.fixture(autouse=True)
def two_gigabytes_of_room(monkeypatch):
    for module in ("loading", "hdf5"):
        monkeypatch.setattr(f"mlagents_wrapper.formats.{module}.memory_limit", lambda: 2 * 10**9)


def demo(folder, agents, steps=None, name="made"):
    with (path := folder / f"{name}.demo").open("wb") as file:
        serialize_length_prefixed(Header(steps=steps or len(agents)), file)
        file.seek(BRAIN_POSITION)
        serialize_length_prefixed(Brain(sizes=[2]), file)
        for agent in agents:
            serialize_length_prefixed(Record(agent=agent, action={"all": [1]}), file)
    return path


@pytest.mark.parametrize(("name", "vector_size"), [("camera", 0), ("camera_and_vector", 2)])
def test_release_0_11_keeps_its_camera(name, vector_size):
    brain, buffer = demo_to_buffer(FILES / f"release_0_11_{name}.demo", 1)
    rows = buffer.update_buffer
    assert (brain.camera_resolutions, rows["vector_obs"][:].shape) == ([(32, 32, 3)], (5, vector_size))
    assert rows["visual_obs0"][:].shape == (5, 32, 32, 3) and rows["visual_obs0"][1:].any()
    assert rows["actions"][:2].tolist() == [[1], [2]]  # a record holds the action that led to it


def test_a_camera_that_is_declared_and_not_there_is_refused():
    with pytest.raises(UserError, match="there are 0 images, and the brain declares 1"):
        load_demonstration(FILES / "declares_a_camera_holds_none.demo")


def test_the_reward_of_an_episodes_first_record_goes_to_its_first_row(tmp_path):
    path = demo(tmp_path, [{"observations": [VECTOR], "reward": r, "done": r == 4} for r in (1, 2, 4, 8, 16)])
    brain, infos, _ = load_demonstration(path)
    for buffer in (demo_to_buffer(path, 1)[1], make_demo_buffer(infos, brain, 1)):
        assert buffer.update_buffer["rewards"][:].tolist() == [3, 4, 24]


def test_the_earlier_rollout_pickle():
    brain, buffer = demo_to_buffer(path := FILES / "rollouts_2018_layout.pkl", 1)
    stored, rows = plain_pickle.loads(path.read_bytes()), buffer.update_buffer
    assert (brain.vector_observation_space_size, brain.vector_action_space_size) == (3, [1])
    assert np.array_equal(rows["vector_obs"], np.asarray(stored["observations"], np.float32))
    assert np.array_equal(rows["actions"], np.asarray(stored["actions"]).reshape(30, 1))


@pytest.mark.parametrize("path", sorted(FILES.iterdir()), ids=lambda path: path.name)
def test_fuzzed_they_load_or_are_refused_by_name(tmp_path, path):
    rng, fuzzed = np.random.default_rng(0), tmp_path / path.name
    for _ in range(150):
        data = np.fromfile(path, np.uint8)
        data[rng.integers(min(250, len(data)), size=2)] = rng.integers(256, size=2)
        data.tofile(fuzzed)
        try:
            demo_to_buffer(fuzzed, 1)
        except UserError as error:
            assert str(error).startswith(f"{fuzzed} cannot be read: ")


@pytest.mark.parametrize(
    ("seen", "steps", "fault"),
    [
        ([{"shape": [0]}], 2, "there is no observation"),
        ([VECTOR], 2**31 - 1, "the records would take 2,"),
        ([{"shape": [2000, 2000, 3], "compression": 1}], 1000, "the records would take 12.0 GB"),
        ([{"shape": [4000, 4000, 3], "compression": 1}], 1, "may have 1 to 16,777,216 values"),
        ([VECTOR] * 300, 1, "over 256 observations"),
        ([{"shape": [2**30] * 10_000}], 1, "over 8 axes"),
    ],
)
def test_a_demo_is_refused_at_its_first_record(tmp_path, seen, steps, fault):
    with pytest.raises(UserError, match=f"in record 1 of .*{fault}"):
        load_demonstration(demo(tmp_path, [{"observations": seen}], steps))


@pytest.mark.parametrize("name", ["huge.demo", "huge.pkl"])
def test_a_file_too_large_for_the_memory_is_not_read(tmp_path, name):
    (path := tmp_path / name).touch()
    os.truncate(path, 6 * 10**9)
    with pytest.raises(UserError, match=r"it would take 6\.0 GB of memory, and the limit is 2\.0 GB"):
        load_demonstration(path)


def test_a_folders_files_share_the_room(tmp_path, monkeypatch):
    monkeypatch.setattr("mlagents_wrapper.formats.loading.memory_limit", lambda: 100_000)
    image = {"shape": [100, 100, 3], "compression": 1, "png": png.encode(np.zeros((100, 100, 3), np.uint8))}
    for name in "ab":
        assert load_demonstration(demo(tmp_path, [{"observations": [image]}] * 2, name=name))[2] == 2
    with pytest.raises(UserError, match=r"b\.demo cannot be read: .*would take"):
        load_demonstration(tmp_path)


def doubled(kind):
    value = kind([0.0])
    for _ in range(60):
        value = kind([value, value])
    return value


def holding_itself():
    value = []
    value += [value, value]
    return value


@pytest.mark.parametrize(
    ("contents", "fault"),
    [
        (lambda: [rollout()] * 100_000, "repeats its contents"),
        (lambda: [rollout(reward=[np.zeros(10_000)] * 10_000)], "repeats its contents"),
        (lambda: [rollout(reward=doubled(list))], "repeats its contents"),
        (lambda: [rollout(reward=doubled(tuple))], "repeats its contents"),
        (lambda: [rollout(reward=holding_itself())], "holds itself"),
        (lambda: [rollout(reward=["a" * 10**5, *range(10**4)])], "reward should be an array of numbers"),
    ],
)
def test_a_pickle_that_unfolds_hugely_is_refused(tmp_path, contents, fault):
    with pytest.raises(UserError, match=fault):
        load_demonstration(saved(tmp_path, contents()))


def test_a_key_too_deep_to_hash_is_refused():
    with pytest.raises(UserError, match="nested over 32"):
        plain_pickle.loads(b"\x80\x02})" + b"\x85" * 10**6 + b"Ns.")


def test_a_few_repeats_and_lists_of_numpys_numbers_are_read(tmp_path):
    episode = rollout(reward=list(np.ones(3, np.uint8)))
    assert load_demonstration(saved(tmp_path, [episode] * 50))[2] == 200


@given(
    st.recursive(
        st.none() | st.integers() | st.binary(),
        lambda inner: st.lists(inner) | st.tuples(inner, inner) | st.dictionaries(st.integers(), inner),
        max_leaves=10,
    ),
    st.integers(0, 5),
)
def test_measuring_follows_every_protocol(value, protocol):
    assert plain_pickle.loads(pickle.dumps([value, value], protocol)) == [value, value]


@pytest.mark.parametrize(
    ("options", "links", "fault"),
    [
        ({"shape": (1, 10**6, 10**6), "chunks": (1, 8, 8)}, 0, "over 16,777,216 values"),
        ({"shape": (10**8, 4), "chunks": (10**8, 4)}, 0, "over 16,777,216 values"),
        ({"shape": (1, 3, 2000, 2000)}, 500, "would take 6.0 GB"),
        ({"shape": (5,)}, 0, "should be rows of numbers"),
        ({"shape": (1, 4), "external": "elsewhere"}, 0, "stored in this file"),
    ],
)
def test_hdf5_that_claims_too_much_is_refused(tmp_path, options, links, fault):
    with h5py.File(path := tmp_path / "starts.h5", "w") as file:
        file.create_dataset("0/obs", dtype=np.float32, **options)
        for number in range(links):
            file[str(number + 1)] = file["0"]
    with pytest.raises(UserError, match=fault):
        first_observations(path)
