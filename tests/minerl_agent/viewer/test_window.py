"""Both commands on a virtual screen, with real key and mouse events."""

import json
import shlex
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from PIL import ImageGrab

from minerl_agent.viewer.item_actions import counts
from minerl_sim.physics.inventory import give
from minerl_sim.rules import ITEM_IDS
from tests.helpers.command_line import refusal_of, result_of
from trainers.runtime.model_file import read_stored


def test_a_persons_run_is_saved_and_cloned(at_window, capfd, screen):
    def script(person):
        session, game = person.session, person.session.env.game
        person.sees("Paused")
        give(game, ITEM_IDS["log"])
        view = np.array(ImageGrab.grab((20, 60, 596, 200), xdisplay=screen))[::9, ::9]
        assert (view[:, :63] == session.observation["pov"][:16, :63]).all()
        person.does("mousemove 300 300 click 1")
        person.sees("You are playing")
        start, yaw, began = game["position"].copy(), game["yaw"], time.monotonic()
        person.does("keydown w keydown space mousedown 1")
        person.waits_ticks(10)
        assert time.monotonic() - began > 0.44
        person.does("keyup w keyup space mouseup 1 mousemove_relative 200 300")
        person.waits(lambda: game["pitch"] > 40)
        assert (game["yaw"] - yaw) % 360 == pytest.approx(30) and np.any(game["position"] != start)
        person.does("key F2 key e")
        person.sees("Items")
        person.does("key Return mousemove 150 205 click 1")  # planks, which are all it can make; a table
        person.waits(lambda: counts(session.env)["crafting_table"])
        person.does("key e")
        person.sees("You are playing")
        person.waits_ticks(5)
        person.does("click 3")
        person.waits(lambda: not counts(session.env)["crafting_table"])

    result = at_window(script, "play")
    ((run,), (stream,)) = result["episodes"], list(Path("played").glob("*/*"))
    assert run["stream"] == str(stream) and run["person_steps"] == run["steps"]
    labels = np.load(stream / "rendered.npz")
    assert [item for item in labels["action$craft"] if item != "none"] == ["planks", "crafting_table"]
    assert labels["action$forward"].sum() >= 9 and labels["action$attack"].sum() >= 9
    assert labels["action$camera"].sum(axis=0) == pytest.approx([45, 30])
    assert json.loads((stream / "metadata.json").read_text())["simulated"] is True

    _, train, *flags = shlex.split(result["train_command"])
    (listed,) = result_of(capfd, "demos", *flags)["streams"]
    assert listed["kept"] and not listed["repairs"]
    assert listed["warnings"] == ["played by a person in the embedded world, not in Minecraft"]
    brief = ("--config", "tiny.yaml", "--set", "max_steps=0", "--set", "cloning.max_steps=1")
    assert result_of(capfd, train, *flags, *brief)["demo_steps"] == run["steps"]
    origin = read_stored(Path("train/model.npz")).header["about"]["data_origin"]
    assert origin == "simulated (played by a person)"


@pytest.mark.parametrize("player", ["model", "teacher"])
def test_pause_step_speed_and_takeover(at_window, policy, player):
    policy.save("train")

    def script(person):
        session = person.session
        person.does("key space")
        person.sees("paused")
        until = session.ticks + session.pilot.ticks_to_decision
        person.does("key period")
        person.waits(lambda: session.ticks >= until)
        person.does("key equal key equal key equal key minus")
        person.sees("4×")
        assert session.ticks == until
        person.does("key t")
        person.sees("You are playing")
        person.does("keydown s")
        person.waits(lambda: session.action["back"] and session.person_ticks > 2)
        person.does("keyup s key t")
        person.sees("is playing")
        person.waits_ticks(12)
        person.does("key n")
        person.waits(lambda: session.world == 4 and session.ticks)
        person.does("key q")
        person.waits(lambda: person.window_closed)

    chosen = ("--player", "teacher", "--style", "human") * (player == "teacher")
    first, second = at_window(script, "watch", "--seed", 3, *chosen)["episodes"]
    assert 2 < first["person_steps"] <= first["steps"] - 12
    assert (first["seed"], first["stream"], second["seed"], second["person_steps"]) == (3, None, 4, 0)


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        ("play", "ssh -X"),
        ("watch --player teacher", "test --video"),
        ("watch", "test --video"),
        ("watch --train-dir train", "--player teacher"),
        ("watch --style human", "Add --player teacher"),
        ("watch --player teacher --style neat", "tidy or human"),
        ("play --backend minerl", "--backend sim"),
        ("play --env CartPole-v1", "MineRL's tasks"),
    ],
)
def test_mistakes(capfd, monkeypatch, arguments, remedy):
    pytest.importorskip("pygame")
    monkeypatch.setenv("SDL_VIDEODRIVER", "offscreen")  # what SDL falls back on with no display
    assert remedy in refusal_of(capfd, *arguments.split())


def test_without_pygame(capfd, monkeypatch):
    monkeypatch.setitem(sys.modules, "pygame", None)
    assert ".[play]" in refusal_of(capfd, "play")


def test_runs_stay_out_of_human_data(capfd):
    (stream := Path("data/MineRLTreechop-v0/v3_someone")).mkdir(parents=True)
    (stream / "rendered.npz").touch()
    assert "another folder" in refusal_of(capfd, "play", "--data-root", "data")
