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


def frames(number):
    return f"frames/{number:020x}/v3-{0:020x}.frames.npy"


def existing(paths):
    return [path.exists() for path in paths]


def test_the_least_recently_used_go_until_the_new_frames_fit(put, monkeypatch):
    monkeypatch.setenv("MINERL_AGENT_CACHE_GB", "0.004")
    paths = [put(frames(number), days) for number, days in enumerate((3, 9, 1, 5))]
    pruning.prune()
    assert all(existing(paths))
    pruning.prune(1_500_000)
    assert existing(path.parent for path in paths) == [True, False, True, False]


def test_recordings_and_compiled_code_count_towards_the_cap_but_only_frames_go(put, monkeypatch):
    monkeypatch.setenv("MINERL_AGENT_CACHE_GB", "0.0045")
    others = [put(f"teacher/{number:012x}/{STREAM}", days) for number, days in enumerate((90, 80))]
    others.append(put(f"compiled/tick-{0:016x}/a/tick.nbi", days=90))
    decoded = [put(frames(1), days=2), put(frames(2), days=1)]
    pruning.prune()
    assert existing(decoded) == [False, True]
    pruning.prune(10**9)
    assert all(existing(others)) and not any(existing(decoded))


def test_a_users_files_and_what_links_lead_to_stay(put):
    ours, linked = put(frames(1)), put(frames(2).replace("frames/", "elsewhere/"))
    (ours.parent.parent / linked.parent.name).symlink_to(linked.parent)
    theirs = [linked, put(f"frames/{1:020x}/notes.txt"), put("frames/mine/a.npy")]
    pruning.prune()
    assert cache.clear_cache() == 0
    assert all(existing(theirs)) and not ours.exists()


def test_a_load_keeps_its_frames_and_the_recordings_that_it_reaches_through_a_link(put, tmp_path):
    other, recorded = put(frames(1)), put(f"teacher/{1:012x}/{STREAM}")
    put(f"teacher/{2:012x}/{STREAM}", days=0)
    stream = write_stream(recorded.parents[2], "v3_simulated_teacher-8")
    (link := tmp_path / "data" / stream.parent.name / stream.name).parent.mkdir(parents=True)
    link.symlink_to(stream)
    demo_to_buffer(tmp_path / "data", 1)
    pruning.prune()
    assert existing([other, recorded, link / "recording.mp4"]) == [False, True, True]
    assert len(list(cache.cache_folder().glob("*/*.frames.npy"))) == 1


def test_a_users_file_in_an_entry_outlasts_decoding_again(put, tmp_path):
    stream = write_stream(tmp_path / "data")
    demo_to_buffer(stream, 1)
    (entry,) = pruning.entries()
    (notes := entry.folder / "notes" / ".DS_Store").parent.mkdir()
    notes.touch()
    cache.clear_cache()
    demo_to_buffer(stream, 1)
    assert notes.exists() and pruning.entries()[0].size == entry.size


def test_another_process_keeps_its_entry_until_it_is_killed(put):
    used = put(frames(1))
    script = (
        "import sys, pathlib; from mlagents_wrapper.dataset.pruning import lease\n"
        "lease([pathlib.Path(sys.argv[1])]); print(flush=True); input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", script, used.parent], **pipes) as process:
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
        pruning.prune()
