"""`read_streams`, and pickles that hold a reference in place of the frames."""

import pickle
import shutil
import subprocess
import sys

import numpy as np
import pytest

from mlagents_wrapper import read_streams
from mlagents_wrapper.dataset import cache
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import ITEMS, get_task
from tests.helpers.streams import (
    busy_episode,
    frame_numbers,
    idle_episode,
    real_treechop_stream,
    rewrite_arrays,
    to_2019_layout,
    write_stream,
)
from trainers import demo_to_buffer


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MINERL_AGENT_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def data(tmp_path):
    write_stream(tmp_path / "data", "v3_a", busy_episode(300))
    return tmp_path / "data"


@pytest.mark.parametrize("layout", [lambda arrays: arrays, to_2019_layout])
def test_it_gives_the_files_own_arrays_beside_the_frames_that_were_seen(data, layout):
    (folder,) = data.glob("*/*")
    stored = dict(np.load(folder / "rendered.npz"))
    rewrite_arrays(folder, layout)
    (stream,) = read_streams(data)
    assert (stream.name, stream.env_id, len(stream)) == ("v3_a", "MineRLObtainDiamond-v0", 300)
    assert frame_numbers(stream.frames).tolist() == list(range(1000, 1301))
    assert np.array_equal(stream.rewards, stored["reward"])
    ours = {f"action${key}": values for key, values in stream.actions.items()}
    ours |= {f"observation$inventory${item}": counts for item, counts in stream.inventory.items()}
    assert ours.keys() == {key for key in stored if key.startswith(("action", "observation$inventory"))}
    for key, values in ours.items():
        assert np.array_equal(values, stored[key]), key


def test_a_real_stream_has_one_frame_more_than_it_has_actions(tmp_path, shared_data):
    folder = real_treechop_stream(tmp_path, shared_data)
    (stream,) = read_streams(folder)
    stored = np.load(folder / "rendered.npz")
    assert stream.rewards.sum() == stored["reward"].sum() > 0
    assert np.asarray(stream.frames).shape == (len(stored["reward"]) + 1, 64, 64, 3)
    assert (stream.inventory, stream.compass) == ({}, None)


def test_frames_are_indexed_as_numpy_would(data):
    frames = read_streams(data)[0].frames
    whole = np.asarray(frames)
    assert (frames.shape, frames.dtype, len(frames)) == (whole.shape, whole.dtype, len(whole))
    assert np.array_equal(list(frames), whole)
    s = np.s_
    keys = [
        5,
        -1,
        np.int64(7),
        s[3:9:2],
        s[::-50],
        s[4:4],
        [9, 2, 9],
        [],
        [[1, 2], [3, 4]],
        whole[:, 0, 0, 0] > 99,
    ]
    keys += [s[3, 8:], s[2:5, 0, :, 1], s[..., 0], s[[1, 2], [3, 4]], s[None, 3], s[1, 2, 3, 0]]
    for key in keys:
        assert np.array_equal(frames[key], whole[key]), key
    with pytest.raises(IndexError):
        frames[301]


def test_repair_gives_the_craft_that_the_recorder_missed(tmp_path):
    episode = idle_episode(60)
    episode.inventory[:30, ITEMS.index("log")] = 1
    episode.inventory[30:, ITEMS.index("planks")] = 4
    write_stream(tmp_path / "data", episode=episode)
    (raw,) = read_streams(tmp_path / "data")
    (repaired,) = read_streams(tmp_path / "data", repair_labels=True)
    assert set(raw.actions["craft"]) == {"none"}
    (tick,) = np.flatnonzero(repaired.actions["craft"] == "planks")
    assert repaired.inventory["planks"][tick : tick + 2].tolist() == [0, 4]


def test_failed_runs_stay_and_broken_ones_are_named(data, monkeypatch, caplog):
    write_stream(data, "v3_failed", idle_episode(20))
    write_stream(data, "v3_no_video", frames=())
    navigate = get_task("MineRLNavigate-v0")
    write_stream(data, "v3_compass", task=navigate)
    assert [stream.name for stream in read_streams(data)] == ["v3_compass", "v3_a", "v3_failed"]
    assert "v3_no_video is broken: recording.mp4 is empty" in caplog.text
    assert not list(cache.cache_folder().glob("*/*.frames.npy"))
    monkeypatch.setenv("MINERL_DATA_ROOT", str(data))
    (stream,) = read_streams(navigate.env_id)
    assert np.allclose(stream.compass, busy_episode(60, task=navigate).compass)
    with pytest.raises(UserError, match=r"No stream .* v3_no_video is broken"):
        read_streams(next(data.glob("*/v3_no_video")))


def test_a_pass_over_many_streams_keeps_within_the_caches_cap(data, monkeypatch):
    for name in "bcd":
        write_stream(data, name, busy_episode(300))
    monkeypatch.setenv("MINERL_AGENT_CACHE_GB", "0.003")
    assert [frame_numbers(stream.frames[-1:])[0] for stream in read_streams(data)] == [1300] * 4
    assert len(list(cache.cache_folder().glob("*/*.frames.npy"))) == 1


@pytest.mark.parametrize("length", [1, 8])
def test_another_process_follows_small_pickles_with_no_tensorflow_or_minerl(data, tmp_path, length):
    shutil.make_archive(tmp_path / "MineRLObtainDiamond-v0", "zip", data)
    (stream,) = read_streams(tmp_path / "MineRLObtainDiamond-v0.zip")
    _, buffer = demo_to_buffer(data, length)
    buffer.shuffle()
    expected = stream.frames[17], *buffer.update_buffer.make_mini_batch(0, 5).values()
    sent = pickle.dumps((stream.frames, buffer))
    assert len(sent) < 300 * 64 * 64 * 3 / 100
    cache.clear_cache()
    script = """
import pickle, sys
frames, buffer = pickle.load(sys.stdin.buffer)
pickle.dump((frames[17], *buffer.update_buffer.make_mini_batch(0, 5).values()), sys.stdout.buffer)
assert not {"tensorflow", "minerl", "gym"} & set(sys.modules)
"""
    child = subprocess.run([sys.executable, "-c", script], input=sent, stdout=subprocess.PIPE, check=True)
    for theirs, ours in zip(pickle.loads(child.stdout), expected, strict=True):
        assert np.array_equal(theirs, ours)


def test_a_reference_to_files_that_have_changed_is_refused(data):
    (stream,) = read_streams(data)
    sent = pickle.dumps(demo_to_buffer(data, 1)[1])
    rewrite_arrays(next(data.glob("*/*")), to_2019_layout)
    with pytest.raises(UserError, match="has changed since it was read"):
        pickle.loads(sent)
    with pytest.raises(UserError, match="has changed since it was read"):
        stream.frames[0]
