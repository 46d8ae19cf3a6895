import pytest

from minerl_sim.blocks import AIR, BEDROCK, BLOCK_IDS, CRAFTING_TABLE, DIRT, FURNACE, LOG, STONE, TORCH
from minerl_sim.rules import ITEM_NAMES
from tests.minerl_sim.sandbox import Sandbox

AHEAD = (0, 1, 1)
# Ticks by hand and with a wooden, a stone and an iron tool; negative where nothing drops.
BREAKING = [
    ("log", "axe", "log", (60, 30, 15, 10)),
    ("crafting_table", "axe", "crafting_table", (75, 38, 19, 13)),
    ("dirt", "pickaxe", "dirt", (15, 15, 15, 15)),
    ("grass", "axe", "dirt", (18, 18, 18, 18)),
    ("stone", "pickaxe", "cobblestone", (-150, 23, 12, 8)),
    ("stone", "axe", "cobblestone", (-150, -150, -150, -150)),
    ("granite", "pickaxe", "stone", (-150, 23, 12, 8)),
    ("cobblestone", "pickaxe", "cobblestone", (-200, 30, 15, 10)),
    ("coal_ore", "pickaxe", "coal", (-300, 45, 23, 15)),
    ("iron_ore", "pickaxe", "iron_ore", (-300, -150, 23, 15)),
    ("diamond_ore", "pickaxe", "diamond", (-300, -150, -75, 15)),
    ("furnace", "pickaxe", "furnace", (-350, 53, 27, 18)),
]


@pytest.mark.parametrize(("block", "kind", "drop", "times"), BREAKING)
def test_break_times_and_tiers(block, kind, drop, times):
    for material, ticks in zip((None, "wooden", "stone", "iron"), times, strict=True):
        box = Sandbox(**{f"{material}_{kind}": 1} if material else {})
        box.put(BLOCK_IDS[block], AHEAD)
        assert box.ticks_to_break(*AHEAD) == abs(ticks)
        box.do(12, forward=1)
        assert box.count(drop) == (ticks > 0)


def test_letting_go_loses_the_progress():
    box = Sandbox()
    box.put(LOG, AHEAD)
    box.do(59, attack=1)
    box.do()
    assert box.ticks_to_break(*AHEAD) == 60


def test_the_next_block_starts_after_a_delay():
    box = Sandbox(wooden_axe=1)
    box.put(DIRT, AHEAD, (0, 1, 2))
    assert (box.ticks_to_break(*AHEAD), box.ticks_to_break(0, 1, 2)) == (15, 20)


@pytest.mark.parametrize(("block", "distance", "ticks"), [(DIRT, 4, 15), (DIRT, 6, None), (BEDROCK, 1, None)])
def test_reach_and_bedrock(block, distance, ticks):
    box = Sandbox()
    box.put(block, (0, 1, distance))
    assert box.ticks_to_break(0, 1, distance) == ticks


def test_a_drop_must_be_walked_to():
    box = Sandbox()
    box.put(LOG, (0, 1, 4))
    box.do(200, attack=1)
    assert box.count("log") == 0
    box.do(25, forward=1)
    assert (box.count("log"), box.score) == (1, 1)


@pytest.mark.parametrize(
    ("tool", "uses"), [("wooden_pickaxe", 59), ("stone_pickaxe", 131), ("iron_pickaxe", 250)]
)
def test_tools_wear_out_and_the_spare_is_not_equipped(tool, uses):
    box = Sandbox(**{tool: 2})
    for _ in range(uses):
        assert box.count(tool) == 2
        box.put(STONE, AHEAD)
        box.ticks_to_break(*AHEAD)
    assert box.count(tool) == 1
    assert ITEM_NAMES[box.game["slot_item"][0]] != tool


@pytest.mark.parametrize(
    ("verb", "product", "makes", "needs"),
    [
        ("craft", "planks", 4, {"log": 1}),
        ("craft", "stick", 4, {"planks": 2}),
        ("craft", "crafting_table", 1, {"planks": 4}),
        ("craft", "torch", 4, {"coal": 1, "stick": 1}),
        ("nearbyCraft", "wooden_pickaxe", 1, {"planks": 3, "stick": 2}),
        ("nearbyCraft", "stone_axe", 1, {"cobblestone": 3, "stick": 2}),
        ("nearbyCraft", "iron_pickaxe", 1, {"iron_ingot": 3, "stick": 2}),
        ("nearbyCraft", "furnace", 1, {"cobblestone": 8}),
        ("nearbySmelt", "iron_ingot", 1, {"iron_ore": 1, "planks": 1}),
        ("nearbySmelt", "coal", 1, {"log": 2}),
    ],
)
def test_recipes_take_exactly_their_inputs(verb, product, makes, needs):
    box = Sandbox(**{item: count - 1 for item, count in needs.items()})
    box.put(CRAFTING_TABLE, (0, 0, 2))
    box.put(FURNACE, (1, 0, 2))
    box.do(**{verb: product})
    assert box.count(product) == 0
    box.give(**dict.fromkeys(needs, 1))
    box.do(**{verb: product})
    assert box.count(product) == box.game["totals"].sum() == makes


@pytest.mark.parametrize(
    ("cell", "camera", "works"),
    [
        ((0, 1, 4), (0, 0), True),
        ((0, 1, 6), (0, 0), False),
        ((0, 1, -2), (0, 0), False),
        ((0, 1, 3), (0, 60), True),
        ((0, 1, 3), (0, 70), False),
        ((0, 1, 3), (-70, 0), False),
    ],
)
def test_a_table_must_be_near_and_in_view_though_it_may_be_hidden(cell, camera, works):
    box = Sandbox(cobblestone=8, crafting_table=1)
    box.put(STONE, AHEAD)
    box.put(CRAFTING_TABLE, cell)
    box.do(camera=camera, nearbyCraft="furnace")
    assert box.count("furnace") == works


@pytest.mark.parametrize(("pitch", "works"), [(89.9, True), (90, False), (120, False)])
def test_tables_and_furnaces_fail_when_looking_exactly_straight_down(pitch, works):
    box = Sandbox(cobblestone=8, iron_ore=1, coal=1)
    box.put(CRAFTING_TABLE, (0, 0, 1))
    box.put(FURNACE, (1, 0, 0))
    box.do(camera=(pitch, 0), nearbyCraft="furnace", nearbySmelt="iron_ingot")
    assert (box.count("furnace"), box.count("iron_ingot")) == (works, works)


def test_the_inventory_shows_a_gain_one_or_two_ticks_after_its_reward():
    box, delays = Sandbox("MineRLObtainDiamondDense-v0", log=6), set()
    for batch in range(1, 7):
        steps = [box.env.step({"craft": "none" if tick else "planks"}) for tick in range(4)]
        assert [reward > 0 for _, reward, *_ in steps] == [True, False, False, False]
        delays.add([observation["inventory"]["planks"] for observation, *_ in steps].index(4 * batch))
    assert delays == {1, 2}


def test_fuel_burns_in_slot_order_and_the_remainder_is_kept():
    box = Sandbox(stick=2, planks=3, coal=1, iron_ore=4)
    box.put(FURNACE, AHEAD)
    box.do(4, nearbySmelt="iron_ingot")
    assert [box.count(item) for item in ("iron_ingot", "stick", "planks", "coal")] == [4, 0, 1, 1]


@pytest.mark.parametrize(("pitch", "placed"), [(0, False), (45, True), (90, False)])
def test_placing_needs_a_face_in_reach_and_room_beside_the_body(pitch, placed):
    box = Sandbox(dirt=1, crafting_table=1)
    box.do(camera=(pitch, 0), place="crafting_table")
    assert box.block(0, 0, 2) == (CRAFTING_TABLE if placed else AIR)
    assert box.count("crafting_table") == 1 - placed


def facing_a_wall():
    box = Sandbox(torch=1)
    box.put(STONE, (0, 0, 3), (0, 1, 3))
    return box


def test_a_torch_aimed_at_the_foot_of_a_wall_stands_on_the_floor():
    box = facing_a_wall()
    box.do(camera=(25, 0), place="torch")
    assert (box.block(0, 0, 2), box.count("torch"), box.game["drop_count"]) == (TORCH, 0, 0)


def test_a_torch_with_no_floor_drops_and_can_be_picked_up():
    """Malmo's PlaceCommandsImplementation.java sets the item's own block state, which is upright."""
    box = facing_a_wall()
    box.do(place="torch")
    assert (box.block(0, 1, 2), box.block(0, 0, 2), box.count("torch")) == (AIR, AIR, 0)
    box.do(30, forward=1)
    assert box.count("torch") == 1


def test_a_click_hangs_a_torch_on_a_wall_but_not_from_a_ceiling():
    box = facing_a_wall()
    box.env.places_by_click = True
    box.put(STONE, (0, 3, 0))
    box.do(camera=(-90, 0), place="torch")
    assert box.count("torch") == 1
    box.do(camera=(90, 0), place="torch")
    assert (box.block(0, 1, 2), box.count("torch")) == (TORCH, 0)


def test_each_milestone_pays_once():
    box = Sandbox(log=3)
    box.do(3, craft="planks")
    box.do(2, craft="stick")
    box.do(2, craft="crafting_table")
    assert box.score == 1 + 2 + 4 + 4


def test_a_diamond_ends_the_episode():
    box = Sandbox(iron_pickaxe=1)
    box.put(BLOCK_IDS["diamond_ore"], AHEAD)
    box.do(40, attack=1, forward=1)
    assert box.ended
    assert box.score >= 1024
