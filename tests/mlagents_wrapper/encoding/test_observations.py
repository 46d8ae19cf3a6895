import numpy as np
import pytest

from mlagents_wrapper.encoding.observations import (
    NO_TOOL,
    AgentState,
    encode_states,
    initial_state,
    track_states,
)
from mlagents_wrapper.encoding.ticks import Episode, actions_from_dicts
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.tasks import ITEMS, TASKS, TOOLS
from tests.helpers.streams import DIAMOND


def states(*ticks):
    """Each tick is an action, and the inventory after it."""
    inventories = [{}, *(counts for _, counts in ticks)]
    inventory = np.array([[counts.get(item, 0) for item in ITEMS] for counts in inventories])
    actions = actions_from_dicts([action for action, _ in ticks])
    episode = Episode(actions, np.zeros(len(ticks)), inventory, np.zeros(len(inventory)))
    return track_states(initial_state(inventory[0], 0), episode, DIAMOND)


def test_the_held_tool_follows_from_equips_and_the_inventory():
    equip = {"equip": "stone_pickaxe"}
    seen = states(
        (equip, {}),  # not owned
        ({}, {"stone_pickaxe": 2}),
        (equip, {"stone_pickaxe": 2}),
        ({"equip": "iron_axe"}, {"stone_pickaxe": 2}),  # fails, and changes nothing
        ({}, {"stone_pickaxe": 1}),  # it broke
        (equip, {"stone_pickaxe": 1}),
        ({"equip": "air"}, {"stone_pickaxe": 1}),
    )
    tools = [state.tool for state in seen]
    held = TOOLS.index("stone_pickaxe")
    assert tools == [NO_TOOL, NO_TOOL, NO_TOOL, held, held, NO_TOOL, held, NO_TOOL]


def test_pitch_stops_at_straight_down():
    seen = states(*[({"camera": (turn, 7)}, {}) for turn in (60, 60, -30)])
    assert [state.pitch for state in seen] == [0, 60, 90, 60]


def test_features_tell_apart_the_amounts_that_recipes_need_and_remember_past_items():
    seen = states(*[({}, {"cobblestone": count}) for count in (2, 3, 7, 8, 0)])
    assert len(np.unique(encode_states(seen, DIAMOND, WrapperSettings()), axis=0)) == 6


def test_quiet_ticks_count_from_the_last_change_of_the_inventory():
    seen = states(*[({}, {"dirt": count}) for count in (0, 0, 1, 1, 1, 0)])
    assert [state.quiet_ticks for state in seen] == [0, 1, 2, 0, 1, 2, 0]


def test_navigates_features_worked_by_hand():
    state = AgentState(
        inventory=(3,), most_held=(16,), quiet_ticks=40, tool=NO_TOOL, pitch=-52.5, compass=-90
    )
    settings = WrapperSettings(inventory_thresholds=(1, 3, 8))
    [vector] = encode_states([state], TASKS["MineRLNavigate-v0"], settings)
    dirt = [0.5, 1, 1, 1, 0]
    quiet = [1, 1, 1, 0, 0, 0, 0]
    pitch = [1, 1, 0.5] + [0] * 9
    assert vector.tolist() == pytest.approx([*dirt, *quiet, *pitch, -1, 0, -0.5])
