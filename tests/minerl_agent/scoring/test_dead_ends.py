"""Why an episode got no further, and the captions of its video."""

import numpy as np
import pytest

from minerl_agent.scoring.captions import make_captions
from minerl_agent.scoring.dead_ends import dead_end
from minerl_agent.scoring.episodes import diagnose, geometric_mean
from mlagents_wrapper.brain import EpisodeRecord
from mlagents_wrapper.encoding.actions import branches
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.tasks import DEFAULT_ENV, get_task
from tests.helpers.streams import DIAMOND


def ended(reached="", failed=(), ending="time limit", **held):
    items, failures = {*reached.split(), *held}, dict.fromkeys(failed, 1)
    return EpisodeRecord(0, items=items, ending=ending, inventory=held, failed_actions=failures)


@pytest.mark.parametrize(
    ("episode", "words"),
    [
        (ended(), "never got a log"),
        (ended(log=2), "had the materials for planks, and never tried to make that"),
        (ended(planks=2, stick=4), "had 2 planks and no crafting table"),
        (ended("crafting_table", planks=2, stick=4), "had 2 of the 3 planks for a wooden pickaxe"),
        (ended("crafting_table", cobblestone=9), "had 0 of the 2 sticks for a stone pickaxe"),
        (ended(stone_pickaxe=1), "had a stone pickaxe and got no iron ore"),
        (ended("stone_pickaxe", wooden_pickaxe=1), "used up its stone pickaxe before it got iron ore"),
        (ended(iron_ore=3), "had 3 iron ore and no furnace"),
        (ended("furnace", iron_ore=3, stick=1), "had 3 iron ore and no fuel"),
        (ended("", ["nearbySmelt iron_ingot"], iron_ore=1, coal=1, furnace=1), "furnace still in its"),
        (ended("furnace", ["nearbySmelt iron_ingot"], iron_ore=1, coal=1), "furnace that it had placed"),
        (ended("iron_pickaxe", ending="death"), "died on the way to a diamond"),
    ],
)
def test_a_dead_end_follows_from_the_recipes(episode, words):
    assert words in str(dead_end(episode, DIAMOND))


def test_tasks_without_recipes_have_dead_ends_too():
    episode = EpisodeRecord(0, 12.0, ending="time limit")
    assert str(dead_end(episode, get_task("MineRLTreechop-v0"))) == "ran out of time with 12 of the 64 logs"
    assert "diamond block" in str(dead_end(episode, get_task("MineRLNavigate-v0")))


def test_episodes_that_differ_only_in_an_amount_count_together():
    result = diagnose([ended(), ended(iron_ore=3), ended(iron_ore=1), ended(ending="goal")], DEFAULT_ENV)
    assert result["dead_ends"] == [
        {"reason": "had 1 to 3 iron ore and no furnace", "episodes": 2},
        {"reason": "never got a log", "episodes": 1},
    ]
    assert result["episodes"][3]["dead_end"] is None


def test_the_geometric_mean_is_crafters():
    assert geometric_mean({"log": 0.99, "diamond": 0}) == pytest.approx(0.09)


def test_a_caption_changes_on_the_first_frame_that_could_show_it():
    settings = WrapperSettings(frame_skip=4)
    names = branches(DIAMOND, settings)
    decisions = [
        [options.index(chosen.get(branch, "none")) for branch, options in names.items()]
        for chosen in ({"attack": "attack"}, {"attack": "attack"}, {"craft": "planks"})
    ]
    episode = EpisodeRecord(0, history=[(0, 0, {}), (4, 1, {}), (5, 1, {"log": 1})])
    assert make_captions(episode, np.array(decisions), DEFAULT_ENV, settings) == {
        "Score": [(0, "0"), (1, "1")],
        "Action": [(0, "attack"), (2, "craft planks"), (3, "")],
        "Last item action": [(0, ""), (2, "craft planks")],
        "Inventory": [(0, ""), (2, "1 log")],
    }
