import io
import shutil
import zipfile

import av
import numpy as np
import pytest

from mlagents_wrapper.dataset.arrays import read_recording
from mlagents_wrapper.dataset.audit import audit
from mlagents_wrapper.dataset.curation import curate
from mlagents_wrapper.dataset.discovery import find_streams
from mlagents_wrapper.dataset.video import count_frames, read_frames
from mlagents_wrapper.formats.video_writer import write_video
from mlagents_wrapper.settings import Curation
from mlagents_wrapper.support.errors import StreamError, UserError
from tests.helpers.streams import DIAMOND, numbered_frame, rewrite_arrays, write_stream
from trainers import demo_to_buffer


class Trap:
    def __reduce__(self):
        return pytest.fail, ("a pickle was run",)


def cut(path, share):
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * share)])


def cut_with_its_index_intact(folder):
    """With the index in front, a video that lost only its last frames still opens, and is long enough."""
    path = folder / "recording.mp4"
    with (
        av.open(io.BytesIO(path.read_bytes())) as source,
        av.open(path, "w", options={"movflags": "faststart"}) as target,
    ):
        track = target.add_stream_from_template(source.streams.video[0])
        for packet in source.demux():
            if packet.size:
                packet.stream = track
                target.mux(packet)
    cut(path, 0.97)


def with_array(key, value):
    return lambda folder: rewrite_arrays(folder, lambda arrays: arrays | {key: value})


def with_huge_claim(folder):
    with zipfile.ZipFile(folder / "rendered.npz", "w") as archive, archive.open("reward.npy", "w") as member:
        np.lib.format.write_array_header_1_0(
            member, {"descr": "<f4", "fortran_order": False, "shape": (10**12,)}
        )


def with_huge_file(folder):
    with (folder / "recording.mp4").open("ab") as file:
        file.truncate(2 << 30)


FAULTS = [
    ("truncated", lambda folder: cut(folder / "recording.mp4", 0.5)),
    ("truncated after", cut_with_its_index_intact),
    ("too short", lambda folder: write_video(folder / "recording.mp4", map(numbered_frame, range(60)))),
    ("too long", lambda folder: write_video(folder / "recording.mp4", np.zeros((2061, 64, 64, 3), np.uint8))),
    (
        "wrong frame size",
        lambda folder: write_video(folder / "recording.mp4", np.zeros((70, 32, 96, 3), np.uint8)),
    ),
    ("recording.mp4 is missing", lambda folder: (folder / "recording.mp4").unlink()),
    ("rendered.npz is missing", lambda folder: (folder / "rendered.npz").unlink()),
    ("not a valid npz", lambda folder: cut(folder / "rendered.npz", 0.5)),
    ("is empty", lambda folder: cut(folder / "rendered.npz", 0)),
    ("unequal lengths", with_array("action$jump", np.zeros(59))),
    ("unequal lengths", with_array("observation$inventory$log", np.zeros(60))),
    ("NaN", with_array("action$camera", np.full((60, 2), np.nan))),
    ("NaN", with_array("reward", np.full(60, np.inf))),
    ("pickled", with_array("action$craft", np.array([Trap()] * 60))),
    (
        "action_attack is missing",
        lambda folder: rewrite_arrays(folder, lambda arrays: {"reward": arrays["reward"]}),
    ),
    ("limits are 500,000 steps", with_huge_claim),
    ("the limit is", with_huge_file),
]


@pytest.mark.parametrize(("cause", "damage"), FAULTS)
def test_a_broken_stream_is_skipped_by_name_while_the_rest_load(tmp_path, caplog, cause, damage):
    write_stream(tmp_path, "v3_good")
    damage(folder := write_stream(tmp_path, "v3_bad"))
    assert len(demo_to_buffer(tmp_path, 1)[1].update_buffer["done"]) == 60
    assert "v3_bad" in caplog.text
    assert cause in caplog.text
    assert cause in audit(curate(find_streams(folder), Curation())[0])["reason"]
    with pytest.raises(UserError, match=f"1 broken.*v3_bad.*{cause}"):
        demo_to_buffer(folder, 1)


def mutated(content, rng):
    content, place = bytearray(content), int(rng.integers(len(content)))
    kind = rng.integers(4)
    if kind == 0:
        return content[:place]
    if kind == 1:
        return content[:place] + content[place + int(rng.integers(1, 64)) :]
    for place in rng.integers(len(content), size=1 if kind == 2 else 12):
        content[place] = rng.integers(256)
    return content


def mutate_one_array(path, rng):
    """Inside a valid zip, so that the damage gets past its checksums."""
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    name = rng.choice(list(members))
    members[name] = mutated(members[name][:160], rng) + members[name][160:]
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, bytes(content))


@pytest.mark.parametrize("target", ["recording.mp4", "rendered.npz", "metadata.json", "one array"])
def test_fuzzed_files_give_only_named_errors(tmp_path, target):
    original, rng, refused = write_stream(tmp_path / "original"), np.random.default_rng(0), 0
    for _ in range(150):
        folder = shutil.copytree(original, tmp_path / DIAMOND.env_id / "v3_fuzzed", dirs_exist_ok=True)
        if target == "one array":
            mutate_one_array(folder / "rendered.npz", rng)
        else:
            (folder / target).write_bytes(mutated((folder / target).read_bytes(), rng))
        (stream,) = find_streams(folder)
        audit(curate([stream], Curation())[0])
        try:
            stream.metadata()
            steps = len(read_recording(stream, DIAMOND).episode.rewards)
            assert sum(map(len, read_frames(stream, steps))) == steps + 1
        except StreamError:
            refused += 1
    assert refused > 50


def test_frames_are_counted_and_not_taken_from_the_container(tmp_path, shared_data):
    shutil.copyfile(shared_data / "minerl/clips/navigate1.mp4", write_stream(tmp_path) / "recording.mp4")
    assert count_frames(find_streams(tmp_path)[0], 60) == 202
