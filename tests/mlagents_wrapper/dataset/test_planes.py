import shutil
from concurrent.futures import ThreadPoolExecutor

import av
import numpy as np
import pytest

from mlagents_wrapper.dataset import cache
from tests.helpers.streams import busy_episode, write_stream
from trainers import demo_to_buffer, load_demonstration

STEPS = 150


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("MINERL_AGENT_CACHE", str(tmp_path / "cache"))


def new_video(root, name):
    return write_stream(root, name, busy_episode(STEPS), frames=()) / "recording.mp4"


def write_noise(path, pixel_format="yuv420p", **options):
    with av.open(path, "w") as container:
        track = container.add_stream("libx264", 20, options={"preset": "ultrafast", **options})
        track.width, track.height, track.pix_fmt = 64, 64, pixel_format
        for pixels in np.random.default_rng(0).integers(256, size=(STEPS + 1, 64, 64, 3), dtype=np.uint8):
            container.mux(track.encode(av.VideoFrame.from_ndarray(pixels, "rgb24")))
        container.mux(track.encode())


def decoded_one_by_one(video):
    converter = av.video.reformatter.VideoReformatter()
    with av.open(video) as container:
        frames = list(container.decode(video=0))[-STEPS - 1 : -1]
    return np.array([converter.reformat(frame, format="rgb24", threads=1).to_ndarray() for frame in frames])


def stored_bytes_a_step():
    return sorted(path.stat().st_size // (STEPS + 1) for path in cache.cache_folder().glob("*/*.frames.npy"))


def test_real_videos_take_half_the_room_and_give_the_same_pixels_in_any_order(shared_data, tmp_path):
    clips = [shared_data / f"minerl/clips/{name}.mp4" for name in ("navigate1", "odia2", "odia3")]
    for clip in clips:
        shutil.copyfile(clip, new_video(tmp_path / "data", f"v3_{clip.stem}"))
    expected = np.concatenate([decoded_one_by_one(clip) for clip in clips])
    frames = demo_to_buffer(tmp_path / "data", 1)[1].update_buffer["visual_obs0"]
    assert stored_bytes_a_step() == [6144] * 3
    assert np.array_equal(frames, expected)
    batches = [np.random.default_rng(size).integers(len(expected), size=size) for size in (0, 1, 33, 256) * 4]
    with ThreadPoolExecutor(4) as threads:
        for rows, taken in zip(batches, threads.map(frames.take, batches), strict=True):
            assert np.array_equal(taken, expected[rows])


@pytest.mark.parametrize(
    ("pixel_format", "options", "size"),
    [
        ("yuv420p", {"colorspace": "smpte170m", "color_range": "tv"}, 6144),
        ("yuv420p", {"colorspace": "bt709"}, 12288),
        ("yuv420p", {"color_range": "pc"}, 12288),
        ("yuv420p", {"flags": "+ildct"}, 12288),
        ("yuv444p", {}, 12288),
    ],
)
def test_other_colours_keep_their_pixels_beside_plain_videos(tmp_path, pixel_format, options, size):
    write_noise(plain := new_video(tmp_path / "data", "v3_a"))
    write_noise(other := new_video(tmp_path / "data", "v3_b"), pixel_format, **options)
    expected = np.concatenate([decoded_one_by_one(plain), decoded_one_by_one(other)])
    frames = demo_to_buffer(tmp_path / "data", 1)[1].update_buffer["visual_obs0"]
    rows = np.random.default_rng(0).permutation(2 * STEPS)
    assert np.array_equal(frames[rows], expected[rows])
    assert stored_bytes_a_step() == [6144, size]
    steps = load_demonstration(tmp_path / "data")[1]
    assert np.array_equal([s.visual_observations[0][0] for s in steps if not s.local_done[0]], expected)
