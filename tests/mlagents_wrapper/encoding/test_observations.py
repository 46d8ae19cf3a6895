import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from mlagents_wrapper.encoding.observations import NO_TOOL, encode_states, initial_state, track_states
from mlagents_wrapper.encoding.ticks import TickActions, actions_from_dicts
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.tasks import ITEMS, TOOLS
from tests.helpers.streams import DIAMOND, busy_episode


def states(*ticks):
    """Each tick is an action, and the inventory after it."""
    inventory = np.array([[counts.get(item, 0) for item in ITEMS] for _, counts in ticks])
    start = initial_state(np.zeros(len(ITEMS), int), 0)
    return track_states(
        start, actions_from_dicts([action for action, _ in ticks]), inventory, np.zeros(len(ticks)), DIAMOND
    )


def test_the_held_tool_follows_from_equips_and_the_inventory():
    equip = {"equip": "stone_pickaxe"}
    tools = states(
        (equip, {}),  # not owned
        ({}, {"stone_pickaxe": 2}),
        (equip, {"stone_pickaxe": 2}),
        ({"equip": "iron_axe"}, {"stone_pickaxe": 2}),  # fails, and changes nothing
        ({}, {"stone_pickaxe": 1}),  # it broke
        (equip, {"stone_pickaxe": 1}),
        ({"equip": "air"}, {"stone_pickaxe": 1}),
    ).tool
    held = TOOLS.index("stone_pickaxe")
    assert tools.tolist() == [NO_TOOL, NO_TOOL, NO_TOOL, held, held, NO_TOOL, held, NO_TOOL]


def test_pitch_stops_at_straight_down():
    assert states(*[({"camera": (turn, 7)}, {}) for turn in (60, 60, -30)]).pitch.tolist() == [0, 60, 90, 60]


def test_features_tell_apart_the_amounts_that_recipes_need_and_remember_past_items():
    seen = states(*[({}, {"cobblestone": count}) for count in (2, 3, 7, 8, 0)])
    assert len(np.unique(encode_states(seen, DIAMOND, WrapperSettings()), axis=0)) == 6


def test_quiet_ticks_count_from_the_last_change_of_the_inventory():
    seen = states(*[({}, {"dirt": count}) for count in (0, 0, 1, 1, 1, 0)])
    assert seen.quiet_ticks.tolist() == [0, 1, 2, 0, 1, 2, 0]


@given(st.integers(0, 2**32), st.integers(1, 7))
def test_a_few_ticks_at_a_time_gives_the_same_as_the_whole_recording(seed, chunk):
    actions, _, inventory, compass = busy_episode(84, seed)
    now = initial_state(inventory[0], 0)
    whole = encode_states(
        track_states(now, actions, inventory[1:], compass[1:], DIAMOND), DIAMOND, WrapperSettings()
    )
    for start in range(0, 84 - chunk, chunk):
        part = slice(start, start + chunk)
        ticks = TickActions(*(column[part] for column in actions))
        now = track_states(now, ticks, inventory[1:][part], compass[1:][part], DIAMOND).at(slice(-1, None))
        assert (encode_states(now, DIAMOND, WrapperSettings())[0] == whole[start + chunk]).all()
