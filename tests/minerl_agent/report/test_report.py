"""The HTML report, and the videos of a test."""

import json
import os
import re
import shutil
import subprocess
from base64 import b64decode
from pathlib import Path
from urllib.parse import unquote

import av
import numpy as np
import pytest

from minerl_agent.cli import main
from minerl_agent.scoring.result_file import interval
from tests.helpers.command_line import TINY, refusal_of, result_of
from tests.helpers.streams import busy_episode, write_stream
from trainers.runtime.model_file import read_stored, write_stored

SLY_NAME = "v3_simulated_teacher-<img src=x onerror=alert(1)>"
PAGE = Path("train/report.html")
# Added to a copy of the page, which itself allows no script.
PROBE = """<script>
const seen = () => ({
    videos: [...document.querySelectorAll("video")].map(v => [v.videoWidth, v.duration]),
    images: [...document.images].map(image => image.naturalWidth),
    text: document.body.textContent,
});
addEventListener("load", () => document.title = btoa(encodeURIComponent(JSON.stringify(seen()))));
</script>"""


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A folder in which `run` has finished."""
    folder = tmp_path_factory.mktemp("finished")
    write_stream(folder / "scripted", SLY_NAME, busy_episode(100))
    (folder / "tiny.yaml").write_text(TINY + "validation: {episodes: 2}\nstall_ticks: 500\nsummary_freq: 16")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit, match="0"):
        patch.chdir(folder)
        main(["run", "--config", "tiny.yaml", "--data-root", "scripted"])
    return folder


@pytest.fixture
def result(finished, project):
    shutil.copytree(finished, project, dirs_exist_ok=True)
    return json.loads(Path("train/test/result.json").read_text())


def test_the_interval_is_near_the_normal_one_for_normal_scores():
    scores = np.random.default_rng(1).normal(50, 10, 400)
    half = 1.96 * scores.std() / 20
    assert interval(scores) == pytest.approx((scores.mean() - half, scores.mean() + half), abs=0.1)


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_a_browser_shows_the_score_curves_and_videos_and_names_stay_text(result, project):
    page = PAGE.read_text()
    assert all(url.startswith("data:") for url in re.findall(r'(?:src|href)="([^"]*)"', page))
    Path("probed.html").write_text(page.replace("default-src 'none'", "script-src 'unsafe-inline'") + PROBE)
    quiet = "gpu quic background-networking component-update sync"
    flags = ["--headless", "--no-first-run", *(f"--disable-{name}" for name in quiet.split())]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={project / 'profile'}"]
    flags += ["--no-sandbox"] * (os.geteuid() == 0)
    command = ["chromium", *flags, "--dump-dom", (project / "probed.html").as_uri()]
    dom = subprocess.run(command, capture_output=True, text=True, timeout=120, check=True).stdout
    seen = json.loads(unquote(b64decode(re.search("<title>(.*?)</title>", dom)[1])))

    assert [width for width, _ in seen["videos"]] == [64, 64] and all(length for _, length in seen["videos"])
    assert len(seen["images"]) == 3 and all(seen["images"])
    for words in (
        f"{result['mean_score']:.1f} is the mean score of 2", "95% interval", "not Minecraft scores",
        "The clone, on validation", "wooden pickaxe", "1 of 1 streams", SLY_NAME, "hidden_units: 16",
    ):  # fmt: skip
        assert words in seen["text"]


def test_videos_have_a_frame_for_each_decision(capfd, result):
    tested = result_of(capfd, "test", "--config", "tiny.yaml", "--video", "--seed", 5)
    for episode in tested["episodes"]:
        with av.open(f"train/videos/world-{episode['seed']}.mp4") as video:
            assert sum(1 for _ in video.decode()) == -(-episode["steps"] // 100) + 1


def test_another_models_score_and_another_runs_curves_are_left_out(capfd, result):
    header, arrays, _ = read_stored(model := Path("train/model.npz"))
    write_stored(model, header | {"about": {}}, arrays)
    assert result_of(capfd, "report") == {"report": str(PAGE)}
    assert "no test score" in PAGE.read_text() and "data:image" not in PAGE.read_text()


def test_what_is_damaged_or_missing_is_named(capfd, result):
    with Path("train/run/ppo/metrics.jsonl").open("a") as file:
        file.write('{"step": 4')
    result_of(capfd, "report", "--output", "elsewhere.html")
    assert Path("elsewhere.html").read_text().count("data:image") == 3
    Path("train/test/result.json").write_text("{")
    assert "result.json is damaged" in refusal_of(capfd, "report")
    assert "model" in refusal_of(capfd, "report", "--train-dir", "empty")
