"""The HTML report, and the videos of a test."""

import json
import re
import shutil
from pathlib import Path

import av
import numpy as np
import pytest

from minerl_agent.cli import main
from minerl_agent.report.curves import training_scores
from minerl_agent.report.funnel import funnel
from mlagents_wrapper.tasks import ITEMS
from tests.helpers.command_line import TINY, refusal_of, result_of, run
from tests.helpers.streams import busy_episode, write_stream
from trainers.runtime.model_file import read_stored, write_stored

SLY_NAME = "v3_simulated_teacher-<img src=x onerror=alert(1)>"
PAGE = Path("train/report.html")
SERIAL = "--set", "num_workers=0"  # a worker takes seconds to start


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    """A folder in which `run` has finished."""
    folder = tmp_path_factory.mktemp("finished")
    episode = busy_episode(100)
    episode.inventory[:, ITEMS.index("log")] = np.arange(101) >= 60
    write_stream(folder / "scripted", SLY_NAME, episode)
    (folder / "tiny.yaml").write_text(TINY + "validation: {episodes: 2}\nstall_ticks: 500\nsummary_freq: 16")
    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit, match="0"):
        patch.chdir(folder)
        main(["run", "--config", "tiny.yaml", "--data-root", "scripted", *SERIAL])
    return folder


@pytest.fixture
def result(finished, project):
    shutil.copytree(finished, project, dirs_exist_ok=True)
    return json.loads(Path("train/test/result.json").read_text())


def test_a_single_episode_is_reported_with_no_interval(capfd, result):
    Path("train/test/result.json").write_text(json.dumps(result | {"episodes": result["episodes"][:1]}))
    result_of(capfd, "report")
    assert "1 test episode\n" in PAGE.read_text()
    assert "(95% interval " not in PAGE.read_text()


def test_a_browser_shows_the_score_curves_and_videos_and_names_stay_text(result, browser):
    assert all(url.startswith("data:") for url in re.findall(r'(?:src|href)="([^"]*)"', PAGE.read_text()))
    browser.get(PAGE.absolute().as_uri())
    loaded = "return [...document.querySelectorAll('video')].every(video => video.readyState)"
    pytest.importorskip("selenium.webdriver.support.wait").WebDriverWait(browser, 20).until(
        lambda _: browser.execute_script(loaded)
    )
    seen = browser.execute_script("""return {
        videos: [...document.querySelectorAll("video")].map(v => [v.clientWidth, v.duration]),
        images: [...document.images].map(image => image.naturalWidth),
        text: document.body.textContent,
    }""")
    assert [width for width, _ in seen["videos"]] == [512, 512] and all(
        length for _, length in seen["videos"]
    )
    assert len(seen["images"]) == 4 and all(seen["images"])
    log_row = browser.find_elements("css selector", "#why .funnel tr")[2]
    assert log_row.text.startswith("log") and log_row.text.endswith("1 of 1 100% 0:03")
    for words in (
        f"{result['mean_score']:.1f} is the mean score of 2", "95% interval", "not Minecraft scores",
        "The clone, on validation", "wooden pickaxe", "1 of 1 streams", SLY_NAME, "hidden_units: 16",
        result["dead_ends"][0]["reason"], "geometric mean of the item rates",
    ):  # fmt: skip
        assert words in seen["text"]


def test_a_custom_start_is_kept_apart_and_a_click_on_a_milestone_seeks_its_video(capfd, result, browser):
    start = ("--start-item", "log=9", "--start-item", "stone_pickaxe=1", "--start-depth", 8)
    start += ("--second-textures",)
    status, out, err = run(capfd, "test", "--config", "tiny.yaml", "--episodes", 1, *SERIAL, *start)
    assert status == 0, err
    assert "Custom start: with 9 log, 1 stone pickaxe, at depth 8, with the second textures" in out
    assert json.loads(Path("train/test/result.json").read_text()) == result
    custom = json.loads(Path("train/test/custom-start/result.json").read_text())
    inventory = {"log": 9, "stone_pickaxe": 1}
    assert custom["custom_start"] == {"inventory": inventory, "depth": 8, "textures": "second"}
    (episode,) = custom["episodes"]
    assert episode["milestones"]["stone_pickaxe"] == 0

    result_of(capfd, "report")
    browser.get(PAGE.absolute().as_uri())
    assert "not comparable" in browser.find_element("id", "custom-start").text
    player = browser.find_element("css selector", "#custom-start .player")
    video, score, held = (
        player.find_element("css selector", part)
        for part in ("video", "[data-label=Score]", "[data-label=Inventory]")
    )
    first, *_, last = player.find_elements("css selector", ".milestones button")
    last.click()
    assert video.get_property("currentTime") == pytest.approx(episode["steps"] / 100 / 20, abs=0.1)
    assert float(score.text) == episode["score"] > 0
    first.click()
    assert video.get_property("currentTime") < 0.05
    assert (score.text, held.text) == ("0", "9 log, 1 stone pickaxe")
    assert browser.name == "firefox" or not browser.get_log("browser")


def test_a_bad_start_is_named(capfd, result):
    assert "ITEM=COUNT" in refusal_of(capfd, "test", "--start-item", "log")
    assert "nearest is 'log'" in refusal_of(capfd, "test", "--set", "num_workers=0", "--start-item", "logs=1")


def test_the_funnel_counts_from_those_that_reached_the_item_before():
    runs = [{"log": 20, "planks": 40}, {"log": 2420}, {}, {}]
    stages = funnel(["log", "planks", "stick", "furnace"], runs).values()
    assert [(stage.kept_on, stage.median) for stage in stages] == [
        (0.5, "1:01"), (0.5, "0:02"), (0, "-"), (None, "-"),
    ]  # fmt: skip


@pytest.mark.parametrize(
    ("summaries", "points"),
    [
        ([(8, 12), (20, 10)], [(0, 8), (1, 20)]),
        ([(30, 4), (0, 1), (6, 5), (50, 10)], [(2, 15), (3, 50)]),
        ([(5, 10), (22, 10), (0, 1)], [(0, 5), (2, 20)]),
        ([(3, 2), (9, 1)], [(1, 5)]),
        ([], []),
    ],
)
def test_no_point_of_the_score_is_the_luck_of_a_few_episodes(summaries, points):
    rows = [
        {"step": step, "Environment/Cumulative Reward": mean, "Environment/Episodes": count}
        for step, (mean, count) in enumerate(summaries)
    ]
    assert training_scores(rows) == points


def test_a_summary_with_no_count_is_taken_for_one_episode():
    rows = [{"step": step, "Environment/Cumulative Reward": step} for step in range(20)]
    assert training_scores(rows) == [(9, 4.5), (19, 14.5)]


def test_videos_have_a_frame_for_each_decision(capfd, result):
    tested = result_of(capfd, "test", "--config", "tiny.yaml", "--video", "--seed", 5, *SERIAL)
    for episode in tested["episodes"]:
        with av.open(f"train/videos/world-{episode['seed']}.mp4") as video:
            assert sum(1 for _ in video.decode()) == -(-episode["steps"] // 100) + 1
            assert (video.streams.video[0].width, video.streams.video[0].height) == (576, 256)


def test_a_named_models_videos_stay_out_of_the_train_folder(capfd, result):
    Path("theirs.npz").write_bytes(Path("train/model.npz").read_bytes())
    result_of(capfd, "test", "theirs.npz", "--video", "--seed", 5, "--episodes", 1, *SERIAL)
    assert len(list(Path("videos").glob("theirs-*/world-5.mp4"))) == 1
    assert not Path("train/videos").exists()


def test_another_models_score_and_another_runs_curves_are_left_out(capfd, result):
    header, arrays, _ = read_stored(model := Path("train/model.npz"))
    write_stored(model, header | {"about": {}}, arrays)
    assert result_of(capfd, "report") == {"report": str(PAGE)}
    assert "no test score" in PAGE.read_text() and "data:image" not in PAGE.read_text()


def test_what_is_damaged_or_missing_is_named(capfd, result):
    with Path("train/run/ppo/metrics.jsonl").open("a") as file:
        file.write('{"step": 4')
    result_of(capfd, "report", "--output", "elsewhere.html")
    assert Path("elsewhere.html").read_text().count("data:image") == 4
    Path("train/test/result.json").write_text("{")
    assert "result.json is damaged" in refusal_of(capfd, "report")
    assert "model" in refusal_of(capfd, "report", "--train-dir", "empty")
