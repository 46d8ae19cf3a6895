"""The teacher's human style. `benchmarks/human_play.py` measures it over many worlds."""

import numpy as np
import pytest

import minerl_sim
from benchmarks.human_play import Row, measure, ticks_toward
from minerl_agent.recording.notes import VERBS
from minerl_agent.recording.styles import play_unseen
from minerl_sim.teacher import Teacher
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import BUTTONS

WORLD = 6


@pytest.fixture(scope="module")
def play():
    return play_unseen("MineRLObtainIronPickaxe-v0", WORLD)


def test_it_gets_its_pickaxe_after_the_time_limit_mining_standing_and_idling(play):
    counts = measure(play)
    assert play.live.rewards.sum() == play.recorded.episode.rewards.sum() == 547 and counts["steps"] > 6000
    assert counts["still attack"] > 5 * counts["still attack + forward"]
    assert counts["still nothing"] > 0.15 * counts["steps"]


def test_it_crafts_in_bulk_standing_in_menus_and_waits_for_the_furnace(play):
    (buttons, camera, items), notes = play.live.actions, play.notes
    in_menu = np.array(["menu" in note for note in notes])
    assert not camera[in_menu].any() and not buttons[in_menu, BUTTONS.index("forward")].any()
    crafts = items[:, VERBS.index("craft") :].any(axis=1)
    labels = play.recorded.episode.actions.items[:, VERBS.index("craft") :].any(axis=1)
    assert in_menu[crafts].all()
    assert (crafts[1:] & crafts[:-1]).any() and not (labels[1:] & labels[:-1]).any()
    loaded = next(tick for tick, note in enumerate(notes) if "loads" in note)
    smelts = np.flatnonzero(items[:, VERBS.index("nearbySmelt")])
    assert (smelts - loaded >= 200 * np.arange(1, len(smelts) + 1)).all()


def test_it_flicks_the_mouse_and_repeats_itself_exactly(play):
    camera = play.live.actions.camera
    assert np.abs(camera).max() > 40
    again = play_unseen("MineRLObtainIronPickaxe-v0", WORLD, most_ticks=400)
    assert np.array_equal(again.live.actions.camera, camera[:400])


def test_an_unknown_style_is_refused():
    with pytest.raises(UserError, match="tidy or human"):
        Teacher(minerl_sim.make(), 0, "messy")


def test_the_benchmark_reads_rewards_and_tolerances_as_it_says():
    rewards = np.zeros(100)
    rewards[[9, 19, 24, 49, 59, 89]] = 1, 2, 4, 32, 64, 32
    assert ticks_toward(rewards) == {
        "log": 10,
        "planks": 10,
        "stone_pickaxe": 25,
        "iron_ore": 10,
        "furnace": 30,
    }
    rows = Row("", 30, 39), Row("", 30, 41), Row("", 2, 4.9), Row("", 3, 5, is_share=False)
    assert [row.within_tolerance for row in rows] == [True, False, True, False]
