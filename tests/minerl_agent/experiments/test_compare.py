"""Comparisons of copies of the release's train folder, with other settings and scores."""

import csv
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest

from minerl_agent.experiments import page
from minerl_agent.experiments.charts import aligned
from minerl_agent.experiments.verdict import verdict
from minerl_agent.report.curves import points_of, read_metrics
from tests.helpers.command_line import refusal_of, result_of, run
from trainers.runtime.model_file import fingerprint, read_stored, write_stored

RELEASED = Path(__file__).parents[2] / "released" / "3a202f8" / "train"


@pytest.fixture
def no_charts(monkeypatch):
    monkeypatch.setattr(page, "curve_charts", lambda _: {})
    monkeypatch.setattr(page, "svg_url", lambda _: "")


def make_run(name, scores=(1, 2), result=(), **settings):
    folder = Path(shutil.copytree(RELEASED, name))
    header, arrays, _ = read_stored(model := folder / "model.npz")
    header["about"]["run"] = name
    write_stored(model, header, arrays)
    state = json.loads((path := folder / "run/state.json").read_text())
    state["settings"] |= {"train_dir": name, **settings}
    path.write_text(json.dumps(state | {"run_id": name}))
    episodes = [{"seed": world, "score": score, "steps": 1} for world, score in enumerate(scores)]
    changes = {"model": fingerprint(model), "episodes": episodes, **dict(result)}
    path = folder / "test/result.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    return folder


def names(result):
    return [group["name"] for group in result["groups"]]


def test_groups_are_ranked_in_the_result_the_csv_and_the_page(capfd):
    for seed in range(3):
        make_run(f"s/low{seed}", (seed, 10 + seed), seed=seed, data_root=f"disk{seed}")
        make_run(f"s/high{seed}", (20 + seed, 30 + seed), seed=seed, beta=0.5)
    result = result_of(capfd, "compare", "s", "s/low0")
    best, other = result["groups"]
    assert (best["settings"], best["mean_score"], other["difference"]) == ({"beta": 0.5}, 26, -20)
    assert other["interval"][1] > best["interval"][0] and other["difference_interval"][1] < 0
    rows = list(csv.DictReader(Path("comparison.csv").read_text().splitlines()))
    assert [(row["settings.beta"], row["seeds"]) for row in rows] == [("0.5", "3"), ("0.005", "3")]
    text = Path("comparison.html").read_text()
    assert re.findall(r'(?:src|href)="(.{5})', text) == ["data:"] * 5
    assert "not Minecraft scores" in text and "One seed" not in text


def test_the_release_is_read_and_what_cannot_be_ranked_is_named(capfd, no_charts):
    make_run("s/other", seed=0, hidden_units=8)
    shutil.copytree("s/other", "s/other_copy")
    make_run("s/stale", result={"model": "another"})
    make_run("s/damaged", scores=(1, float("nan")))
    shutil.rmtree(make_run("s/untested") / "test")
    shutil.rmtree(make_run("s/bare", (5, 5)) / "run")
    status, out, _ = run(capfd, "compare", RELEASED, "s")
    assert status == 0
    assert re.findall(r"#\d  (\S+)", out) == ["folder=s/bare", "hidden_units=8", "hidden_units=4"]
    assert re.findall(r"Left out s/(\w+)", out) == ["damaged", "other_copy", "stale", "untested"]
    assert "5.00 to 5.00*" in out and "One seed cannot" in out and "no test of its present model" in out


def test_one_seed_twice_is_told_apart_by_paths_and_then_by_folders(capfd, no_charts):
    make_run("before/a", (3, 3), init_path="x.npz")
    make_run("before/b", (2, 2), init_path="y.npz")
    make_run("after/a", (1, 1), init_path="x.npz")
    assert names(result_of(capfd, "compare", "before")) == ["init_path=x.npz", "init_path=y.npz"]
    assert names(result_of(capfd, "compare", "before/a", "after")) == ["folder=before", "folder=after"]


def test_a_repeated_run_stands_alone_and_splits_no_group(capfd, no_charts):
    for seed in range(3):
        make_run(f"s/low{seed}", (1, 1), seed=seed, data_root=f"disk{seed}")
        make_run(f"s/high{seed}", (3, 3), seed=seed, beta=0.5)
    make_run("s/low0_again", (2, 2), seed=0, data_root="disk0")
    groups = result_of(capfd, "compare", "s")["groups"]
    assert [(group["name"], len(group["runs"])) for group in groups] == [
        ("beta=0.5", 3),
        ("beta=0.005 folder=s/low0_again", 1),
        ("beta=0.005", 3),
    ]


def test_foreign_lines_in_the_metrics_change_no_curve(capfd):
    path = make_run("s/a") / "run/bc/metrics.jsonl"
    loss = "Losses/Cloning Loss"
    ours = [json.dumps({"step": step, loss: value}) for step, value in ((1, 9), (3, 7), (2, 8), (4, 6))]
    foreign = ["[1]", "7", "null", "hello", "[" * 10**5, '{"note": 1}', '{"step": 0, "lr": 1}']
    foreign += [json.dumps({"step": step, loss: value}) for step, value in (("x", 1), (0, "x"), (0, 10**400))]
    path.write_text("\n".join(ours + foreign))
    assert points_of(read_metrics(path.parent), loss) == [(1, 9), (2, 8), (4, 6)]
    assert result_of(capfd, "compare", "s")["groups"]
    shutil.rmtree("s/a/test")
    assert Path(result_of(capfd, "report", "--train-dir", "s/a")["report"]).exists()


def test_runs_of_unloaded_plugins_are_read_and_their_text_stays_text(capfd, no_charts):
    make_run("s/a", trainer="reinforce", vis_encode_type="=1+<script>\x1b[2J")
    make_run("s/b")
    status, out, _ = run(capfd, "compare", "s")
    assert status == 0 and "trainer=reinforce" in out and "\x1b" not in out
    assert Path("s/comparison.html").read_text().count("<script>") == 1  # the page's own
    assert ",'=1+<script>" in Path("s/comparison.csv").read_text()


@pytest.mark.parametrize(
    ("one", "other", "words"),
    [
        ({}, {"backend": "minerl"}, "different backends"),
        ({"backend": "minerl"}, {"backend": "minerl", "served": True}, "served by the embedded world"),
        ({}, {"env": "MineRLTreechop-v0"}, "different envs"),
        ({}, {"episodes": [{"seed": 4, "score": 1}, {"seed": 5, "score": 1}]}, "0 to 1, and b has 4 to 5"),
        ({}, {"custom_start": {}}, "b was tested from a custom start"),
        ({"model": "x"}, {"model": "y"}, "no score to compare in a, b"),
    ],
)
def test_scores_that_mean_different_things_are_not_ranked(capfd, one, other, words):
    assert words in refusal_of(capfd, "compare", make_run("a", result=one), make_run("b", result=other))
    assert not Path("comparison.html").exists()


def test_only_an_earlier_comparison_is_replaced(capfd, no_charts):
    assert result_of(capfd, "compare", RELEASED) == result_of(capfd, "compare", RELEASED)
    Path("mine.csv").write_text("mine")
    assert "left as it is" in refusal_of(capfd, "compare", RELEASED, "--output", "mine.html")
    assert "holds none" in refusal_of(capfd, "compare", ".")
    assert "no folder" in refusal_of(capfd, "compare", "gone")


def test_curves_are_averaged_only_where_every_seed_has_been():
    steps, values = aligned([np.array([[0, 0], [10, 10]]), np.array([[4, 1], [20, 1]])])
    assert (steps.tolist(), values.tolist()) == ([4, 10], [[4, 10], [1, 1]])


@pytest.mark.parametrize(
    ("interval", "seeds", "words"),
    [
        ((-9, -1), True, "It is better than #2"),
        ((-9, 1), True, "do not show that it is better than #2"),
        ((-9, -1), False, "one seed cannot show"),
        (None, False, "do not show"),
    ],
)
def test_the_verdict_claims_only_what_the_interval_shows(interval, seeds, words):
    best = {"name": "beta=0", "mean_score": 9, "covers_seeds": True}
    assert words in verdict([best, {"difference_interval": interval, "covers_seeds": seeds}])
