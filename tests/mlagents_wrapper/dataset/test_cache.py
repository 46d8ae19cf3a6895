import os
import shutil
import signal
import subprocess
import sys

import numpy as np
import pytest

from mlagents_wrapper.dataset import cache
from tests.helpers.command_line import result_of
from tests.helpers.streams import busy_episode, frame_numbers, numbered_frame, write_stream
from trainers import demo_to_buffer

LOAD = "import sys, trainers; print(trainers.demo_to_buffer(sys.argv[1], 1)[1].update_buffer.length())"


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setenv("MINERL_AGENT_CACHE", str(tmp_path / "cache"))
    write_stream(tmp_path / "data", "v3_a", busy_episode(200))
    return tmp_path / "data"


def ticks_in(root, **options):
    return (frame_numbers(demo_to_buffer(root, 1, **options)[1].update_buffer["visual_obs0"]) - 1000).tolist()


def cached(pattern):
    return list(cache.cache_folder().glob(f"*/{pattern}"))


def load_in_a_process(root, before=""):
    return subprocess.Popen(
        [sys.executable, "-c", f"{before}\n{LOAD}", root],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def test_a_video_is_decoded_once_whatever_the_settings(root, monkeypatch):
    assert ticks_in(root) == list(range(200))
    monkeypatch.setattr(cache, "read_planes", None)
    assert ticks_in(root) == list(range(200))
    assert len(ticks_in(root, settings={"frame_skip": 4})) < 100
    assert len(ticks_in(root, demonstrations={"drop_idle": True})) < 200


def test_a_changed_file_is_noticed_and_its_old_frames_go(root, tmp_path):
    ticks_in(root)
    other = write_stream(
        tmp_path / "other", "v3_a", busy_episode(200), frames=map(numbered_frame, range(1005, 1206))
    )
    video = next(root.glob("*/*/recording.mp4"))
    shutil.copyfile(other / "recording.mp4", video)
    assert ticks_in(root)[0] == 5
    assert len(cached("*.frames.npy")) == 1


@pytest.mark.parametrize("pattern", ["*.frames.npy", "*.rows.npy", "*.counts"])
@pytest.mark.parametrize("share", [0, 0.6])
def test_a_cut_cache_file_is_built_again(root, pattern, share):
    ticks_in(root)
    (path,) = cached(pattern)
    os.truncate(path, int(path.stat().st_size * share))
    assert ticks_in(root) == list(range(200))


@pytest.mark.parametrize(
    ("pattern", "old", "new"),
    [
        ("*.frames.npy", b"), }", b",   "),
        ("*.frames.npy", b"(201,", b"(101,"),
        ("*.frames.npy", b"(201, 6144)", b"(402, 3072)"),
        ("*.frames.npy", b"u1", b"i1"),
        ("*.frames.npy", b"False", b"True "),
        ("*.rows.npy", b"'tick'", b"'tock'"),
        ("*.rows.npy", b"<f4", b"<i4"),
        ("*.rows.npy", b"(200,", b"(-20,"),
        ("*.counts", b"[200,", b"[0,"),
        ("*.counts", b"[200,", b'["a",'),
        ("*.counts", b"[200,", b"["),
    ],
)
def test_a_damaged_header_or_count_is_built_again(root, pattern, old, new):
    ticks_in(root)
    (path,) = cached(pattern)
    whole = path.read_bytes()
    assert old in whole
    path.write_bytes(whole.replace(old, new, 1))
    assert ticks_in(root) == list(range(200))
    assert path.read_bytes() == whole


def test_any_changed_byte_of_a_header_is_noticed(root):
    ticks_in(root)
    for path in cached("*"):
        with path.open("r+b", buffering=0) as file:
            header = file.readline()
            for position, byte in enumerate(header):
                os.pwrite(file.fileno(), bytes([byte ^ 1]), position)
                assert not cache._is_whole(path)
                os.pwrite(file.fileno(), header, 0)
        assert cache._is_whole(path)


def test_a_kill_in_the_middle_of_writing_leaves_nothing_that_is_used_or_stays(root):
    dies = (
        "import os; from mlagents_wrapper.dataset import cache; read = cache.read_planes\n"
        "def dying(*arguments): yield next(read(*arguments)); os.kill(os.getpid(), 9)\n"
        "cache.read_planes = dying"
    )
    with load_in_a_process(root, dies) as process:
        assert process.wait() == -signal.SIGKILL
    assert cached(".*.partial")
    assert ticks_in(root) == list(range(200))
    assert not cached(".*.partial")


def test_a_disk_that_fills_is_named_and_a_later_load_succeeds(root):
    _, err = load_in_a_process(
        root, "import resource as r; r.setrlimit(r.RLIMIT_FSIZE, (10**6, 10**6))"
    ).communicate()
    assert "Cannot write the frame cache" in err
    assert not cached("*") + cached(".*")
    assert ticks_in(root) == list(range(200))


def test_two_processes_may_build_at_once(root):
    long = write_stream(root, "v3_b", busy_episode(3000))
    for name in "cde":  # enough to be decoded in parallel
        shutil.copytree(long, long.with_name(f"v3_{name}"))
    assert [process.communicate() for process in [load_in_a_process(root), load_in_a_process(root)]] == [
        ("12200\n", "")
    ] * 2
    assert ticks_in(root) == [*range(200), *list(range(3000)) * 4]
    assert len(cached("*")) == 5 * 3


def test_clearing_frees_the_space_and_spares_a_running_trainer(root, capfd):
    frames = demo_to_buffer(root, 1)[1].update_buffer["visual_obs0"]
    assert result_of(capfd, "demos", "--clear-cache")["freed_bytes"] > 200 * 64 * 64 * 1.5
    assert not cached("*")
    assert np.array_equal(frame_numbers(frames), np.arange(1000, 1200))
    assert ticks_in(root) == list(range(200))


def test_rows_are_made_again_when_the_code_changes_and_frames_are_not(root, monkeypatch):
    ticks_in(root)
    (before,) = cached("*.rows.npy")
    monkeypatch.setattr(cache, "read_planes", None)
    monkeypatch.setattr(cache, "_code", lambda: "upgraded")
    assert ticks_in(root) == list(range(200))
    (after,) = cached("*.rows.npy")
    assert after != before


def test_a_broken_stream_does_not_use_up_the_total(capfd, root):
    for name in ("v3_b", "v3_c"):
        write_stream(root, name, busy_episode(200))
    next(root.glob("*/v3_a/recording.mp4")).write_bytes(b"no video")
    assert len(ticks_in(root, demonstrations={"max_total_steps": 250})) == 200
    listed = result_of(capfd, "demos", root, "--set", "demonstrations.max_total_steps=250")["streams"]
    assert [row["reason"].split()[0] for row in listed] == ["broken:", "kept", "past"]
