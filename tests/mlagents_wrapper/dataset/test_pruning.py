import os
import subprocess
import sys
import time

import pytest

from mlagents_wrapper.dataset import cache, pruning
from mlagents_wrapper.support.errors import UserError
from tests.helpers.streams import write_stream
from trainers import demo_to_buffer

STREAM = "MineRLTreechop-v0/v3_simulated_teacher-7/recording.mp4"


@pytest.fixture(autouse=True)
def put(tmp_path, monkeypatch):
    """Writes a file of 1 MB in the cache, last used some days ago."""
    monkeypatch.setenv("MINERL_AGENT_CACHE", str(root := tmp_path / "cache"))
    monkeypatch.setenv("MINERL_AGENT_CACHE_GB", "0")

    def write(name, days=9):
        (path := root / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(bytes(10**6))
        for each in (path, *(parent for parent in path.parents if root in parent.parents)):
            os.utime(each, (time.time() - days * 86400,) * 2)
        return path

    return write


def frames(number, version="v3-"):
    return f"frames/{number:020x}/{version}{0:020x}.frames.npy"


def existing(paths):
    return [path.exists() for path in paths]


def test_the_least_recently_used_go_until_the_new_frames_fit(put, monkeypatch):
    monkeypatch.setenv("MINERL_AGENT_CACHE_GB", "0.004")
    paths = [put(frames(number), days) for number, days in enumerate((3, 9, 1, 5))]
    pruning.prune()
    assert pruning.prunable_frame_bytes(1_500_000) == 2 * 10**6
    assert all(existing(paths))
    pruning.prune(1_500_000)
    assert existing(path.parent for path in paths) == [True, False, True, False]


def test_frames_of_the_earlier_format_go_whatever_the_cap(put, monkeypatch, tmp_path):
    monkeypatch.setenv("MINERL_AGENT_CACHE_GB", "inf")
    paths = [put(frames(1, version=""), days=0), put(frames(2))]
    demo_to_buffer(write_stream(tmp_path / "data"), 1)
    assert existing(paths) == [False, True]


@pytest.mark.parametrize(
    "name",
    [
        "teacher/{:012x}/" + STREAM,
        "teacher/{:012x}/MineRLTreechop-v0/.v3_simulated_teacher-7.dropped-None-True",
        "compiled/tick-{:016x}/a/tick.nbi",
        "releases/{:07x}/minerl_sim/jit.py",
    ],
)
def test_what_older_code_made_goes_but_not_the_latest_or_the_recent(put, name):
    paths = [put(name.format(number), days) for number, days in enumerate((9, 8, 7))]
    pruning.prune()
    assert existing(paths) == [False, False, True]
    paths += [put(name.format(number), days=0) for number in (3, 4)]
    pruning.prune()
    assert existing(paths[2:]) == [False, True, True]


def test_a_users_files_and_what_links_lead_to_stay(put):
    ours, linked = put(frames(1)), put(frames(2).replace("frames/", "elsewhere/"))
    (ours.parent.parent / linked.parent.name).symlink_to(linked.parent)
    put(f"teacher/{9:012x}/{STREAM}", days=0), put("releases/abcdef0/minerl_sim/jit.py", days=0)
    names = [
        f"frames/{1:020x}/notes.txt",
        "frames/mine/a.npy",
        f"teacher/mine/{STREAM}",
        "releases/2024010/a",
    ]
    theirs = [linked, *map(put, names), put(f"teacher/{1:012x}/{STREAM.replace('simulated_teacher', 'me')}")]
    pruning.prune()
    assert cache.clear_cache() == 0
    assert all(existing(theirs)) and not ours.exists()


def test_a_load_spares_its_own_frames_and_its_recordings_in_the_cache(put, tmp_path):
    other, recorded = put(frames(1)), put(f"teacher/{1:012x}/{STREAM}")
    demo_to_buffer(write_stream(recorded.parents[2]), 1)
    put(f"teacher/{1:012x}/{STREAM}"), put(f"teacher/{2:012x}/{STREAM}", days=0)
    pruning.prune()
    assert existing([other, recorded]) == [False, True]
    assert len(list(cache.cache_folder().glob("*/*.frames.npy"))) == 1


def test_another_process_keeps_its_entry_until_it_is_killed(put):
    used = put(frames(1))
    script = (
        "import sys, pathlib; from mlagents_wrapper.dataset.pruning import lease\n"
        "lease([pathlib.Path(sys.argv[1])]); print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, used], **pipes) as process:
        process.stdout.readline()
        pruning.prune()
        assert used.exists()
        process.kill()
    pruning.prune()
    assert not used.exists()
    assert not list(used.parents[2].glob("leases/*.lease"))


def test_one_line_says_how_much_where_and_how_to_clear_it(put, monkeypatch, tmp_path):
    monkeypatch.delenv("MINERL_AGENT_CACHE_GB")
    os.truncate(put(frames(1)), 1_500_000_000)
    os.truncate(put(f"teacher/{1:012x}/{STREAM}"), 200_000_000)
    assert pruning.describe_cache() == (
        f"The cache holds 1.70 GB in {tmp_path / 'cache'} (MINERL_AGENT_CACHE_GB: cap 20 GB). "
        "`minerl-agent demos --clear-cache` frees its 1.50 GB of frames."
    )


@pytest.mark.parametrize("text", ["10GB", "-1", "nan"])
def test_a_bad_cap_is_named(monkeypatch, text):
    monkeypatch.setenv("MINERL_AGENT_CACHE_GB", text)
    with pytest.raises(UserError, match=r"MINERL_AGENT_CACHE_GB is .* number of gigabytes"):
        pruning.prunable_frame_bytes(0)
