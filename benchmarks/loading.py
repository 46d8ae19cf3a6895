"""Loading speed and memory, against minerl's own reader, on streams made from real MineRL videos."""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from importlib.util import find_spec
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from mlagents_wrapper.dataset.stream import Stream
from mlagents_wrapper.dataset.video import count_frames
from mlagents_wrapper.tasks import DEFAULT_ENV
from tests.helpers.streams import busy_episode, hands_holding, write_stream
from trainers import demo_to_buffer

SURPLUS_FRAMES = 38
ROUNDS = 3
# minerl's reader keeps nothing from one stream to the next, so a few turns of every video give its rate.
OFFICIAL_TURNS = 3
_RESULT = "{steps:,} steps in {seconds:.2f} s, {rate:,.0f}/s, +{megabytes:.0f} MB, {sampling:.1f} µs a row"


def make_streams(root: Path, videos: list[Path], total: int) -> None:
    for number, video in enumerate(cycle(videos)):
        frames = count_frames(Stream("", None, str(video.parent), (video.name,)), 0)
        steps = frames - 1 - SURPLUS_FRAMES
        hands = hands_holding("none") * (steps + 1)
        folder = write_stream(root, f"v3_clip-{number}", busy_episode(steps, number), frames=(), hands=hands)
        (folder / "recording.mp4").unlink()
        (folder / "recording.mp4").symlink_to(video.resolve())
        (folder / "metadata.json").write_text(json.dumps({"true_video_frame_count": frames}))
        total -= steps
        if total <= 0:
            return


def anonymous_megabytes() -> float:
    line = next(line for line in Path("/proc/self/status").read_text().splitlines() if "RssAnon" in line)
    return int(line.split()[1]) / 1000


def ours(root: Path) -> dict[str, float]:
    before = anonymous_megabytes()
    start = time.perf_counter()
    rows = demo_to_buffer(root, 1)[1].update_buffer
    seconds = time.perf_counter() - start
    rng = np.random.default_rng(0)
    rows.shuffle(rng=rng)
    size = min(256, rows.length())
    turns = []
    peak = 0.0
    for _ in range(200):
        start = time.perf_counter()
        rows.sample_mini_batch(size, rng)
        turns.append(time.perf_counter() - start)
        peak = max(peak, anonymous_megabytes() - before)
    sampling = 1e6 * float(np.median(turns)) / size
    return {"steps": len(rows["done"]), "seconds": seconds, "megabytes": peak, "sampling": sampling}


def official(root: Path, streams: int) -> dict[str, float]:
    from minerl.data.data_pipeline import DataPipeline

    pipeline = DataPipeline(str(root / DEFAULT_ENV), DEFAULT_ENV, 1, 4, 4)
    names = [f"v3_clip-{number}" for number in range(streams)]
    names = [name for name in names if (root / DEFAULT_ENV / name).exists()]
    list(islice(pipeline.load_data(names[0]), 10))  # untimed, so that its start-up does not count against it
    start = time.perf_counter()
    steps = sum(1 for name in names for _ in pipeline.load_data(name))
    seconds = time.perf_counter() - start
    pipeline.processing_pool.terminate()
    return {"steps": steps, "seconds": seconds}


def in_a_new_process(reader: str, root: Path, *arguments: int) -> dict[str, float]:
    call = f"b.{reader}(b.Path({str(root)!r}), *{arguments})"
    script = f"import json, benchmarks.loading as b; print(json.dumps({call}))"
    environment = os.environ | {"MINERL_AGENT_CACHE": str(root / ".cache"), "TQDM_DISABLE": "1"}
    result = json.loads(
        subprocess.check_output([sys.executable, "-W", "ignore", "-c", script], env=environment)
    )
    return result | {"rate": result["steps"] / result["seconds"]}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("videos", type=Path, nargs="*", help="64x64 MineRL videos, used in turn")
    parser.add_argument("--steps", type=int, default=272_000, help="the cache needs 7 kB of disk for each")
    parser.add_argument("--skip-official", action="store_true")
    parser.add_argument("--tiny", action="store_true", help="one short round, which needs no videos")
    options = parser.parse_args()
    if not (options.videos or options.tiny):
        parser.error("name at least one video")
    if options.tiny:
        options.steps = 300
        options.skip_official |= find_spec("minerl") is None
    with tempfile.TemporaryDirectory() as folder:
        videos = options.videos or [write_stream(Path(folder), episode=busy_episode(400)) / "recording.mp4"]
        root = Path(folder, "data")
        make_streams(root, videos, options.steps)
        ratios = []
        for _ in range(1 if options.skip_official or options.tiny else ROUNDS):
            shutil.rmtree(root / ".cache", ignore_errors=True)
            cold = in_a_new_process("ours", root)
            warm = in_a_new_process("ours", root)
            for name, result in (("cold", cold), ("warm", warm)):
                print(f"{name}: " + _RESULT.format(**result))
            if not options.skip_official:
                rate = in_a_new_process("official", root, OFFICIAL_TURNS * len(videos))["rate"]
                ratios.append(cold["rate"] / rate)
                print(f"minerl's load_data: {rate:,.0f} steps/s; our cold load is {ratios[-1]:.1f}x")
        if ratios:
            print(f"The median is {np.median(ratios):.1f}x")


if __name__ == "__main__":
    main()
