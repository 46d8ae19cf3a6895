import math

import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import minerl_sim
from minerl_sim.blocks import AIR, CRAFTING_TABLE, DIAMOND_BLOCK, LAVA, LOG, STONE, WATER
from minerl_sim.physics.drops import spawn_drop
from minerl_sim.rules import ITEM_IDS
from minerl_sim.teacher import Teacher
from minerl_sim.teacher.skills.memory import UNKNOWN
from minerl_sim.worldgen.landscape import default_landscape, hills_landscape
from minerl_sim.worldgen.noise import random_state
from mlagents_wrapper.support.errors import UserError
from tests.minerl_sim.sandbox import ORIGIN, Sandbox
from tests.minerl_sim.teacher.test_teacher import play

TREECHOP, NAVIGATE = "MineRLTreechop-v0", "MineRLNavigate-v0"


def pick_up(box, item, count):
    for _ in range(count):
        spawn_drop(box.game, ITEM_IDS[item], tuple(ORIGIN.tolist()))
    box.do(12)


def test_dense_pays_for_units_above_the_most_ever_held():
    box = Sandbox("MineRLObtainDiamondDense-v0")
    pick_up(box, "log", 2)
    box.do(craft="planks")
    assert box.score == 2 + 4 * 2
    pick_up(box, "log", 1)
    assert box.score == 10
    pick_up(box, "log", 1)
    assert box.score == 11


@pytest.mark.parametrize(
    ("name", "ends"), [("IronPickaxe", True), ("IronPickaxeDense", True), ("DiamondDense", False)]
)
def test_an_iron_pickaxe_ends_only_its_own_task(name, ends):
    box = Sandbox(f"MineRLObtain{name}-v0", iron_ingot=3, stick=2)
    box.put(CRAFTING_TABLE, (0, 1, 2))
    box.do(nearbyCraft="iron_pickaxe")
    assert (box.count("iron_pickaxe"), box.ended, box.env.succeeded) == (1, ends, ends)


def test_treechop_holds_an_iron_axe_and_pays_for_64_logs():
    box = Sandbox(TREECHOP)
    box.put(LOG, (0, 1, 4))
    assert box.ticks_to_break(0, 1, 4) == 10
    pick_up(box, "log", 63)
    box.do(craft="planks")
    assert (box.score, box.count("log"), box.ended) == (63, 63, False)
    pick_up(box, "log", 1)
    assert (box.score, box.ended) == (64, True)


def test_treechops_forest_has_no_caves_or_water():
    env = minerl_sim.make(TREECHOP)
    env.reset(seed=0)
    blocks = env.terrain.blocks
    assert not np.isin(blocks, (WATER, LAVA)).any()
    assert (blocks[:, :63] != AIR).all()
    assert (blocks == LOG).any(axis=1).reshape(6, 32, 6, 32).any(axis=(1, 3)).all()


def test_extreme_hills_are_steep_and_stony():
    hills, usual = (biome(random_state(0)) for biome in (hills_landscape, default_landscape))
    walls = [np.mean(abs(np.diff(land.ground)) > 1) for land in (hills, usual)]
    assert walls[0] > 0.1 > 3 * walls[1]
    assert np.mean(hills.soil == STONE) > 0.25


@pytest.mark.parametrize(
    ("env_id", "frozen"), [(TREECHOP, True), (NAVIGATE, True), ("MineRLObtainIronPickaxe-v0", False)]
)
def test_time_passes_only_in_the_obtain_tasks(env_id, frozen):
    box = Sandbox(env_id)
    first = box.env.step({})[0]["pov"]
    box.game["ticks"] += 7000
    assert np.array_equal(first, box.env.step({})[0]["pov"]) == frozen


def test_the_block_lies_flush_64_blocks_away_and_the_compass_misses_it():
    box = Sandbox(NAVIGATE)
    goal, target = box.env.navigation.goal, box.env.navigation.target
    assert np.argwhere(box.env.terrain.blocks == DIAMOND_BLOCK).tolist() == [list(goal)]
    assert goal[1] == ORIGIN[1] - 1
    assert math.dist(goal, ORIGIN) == pytest.approx(64, abs=1)
    assert abs(np.subtract(goal, target)).max() <= 8
    assert math.dist(goal, target) > 7


def needle_after(box, ticks):
    return [box.env.step_unseen({})[0]["compass"]["angle"] for _ in range(ticks)][-1]


def test_the_needle_lags_and_dense_pays_for_following_it():
    box = Sandbox("MineRLNavigateDense-v0")
    angle = needle_after(box, 100)
    box.do(camera=(0, angle))
    assert 0.5 < needle_after(box, 1) / angle < 1
    assert needle_after(box, 100) == pytest.approx(0, abs=0.1)
    start = box.position
    box.do(40, forward=1)
    assert box.score == pytest.approx(math.dist(start, box.position), abs=0.01)
    box.do(100, back=1)
    assert box.score < -5


@pytest.mark.parametrize(("gap", "score"), [(0.81, 0), (0.79, 100)])
def test_touching_the_block_pays_100_and_ends_the_episode(gap, score):
    box = Sandbox(NAVIGATE)
    box.game["position"] = np.add(box.env.navigation.goal, (0.5 + gap, 1, 0.5))
    box.do()
    assert (box.score, box.ended) == (score, score > 0)


def test_navigate_places_only_dirt():
    with pytest.raises(UserError, match="none, dirt"):
        Sandbox(NAVIGATE).do(place="torch")


@pytest.mark.parametrize("name", ["ObtainIronPickaxe", "Treechop", "Navigate", "NavigateExtremeDense"])
def test_each_teacher_reaches_its_goal_with_its_tasks_own_actions(name):
    env = minerl_sim.make(f"MineRL{name}-v0")
    env.reset(seed=1)
    actions = play(env, Teacher(env, 1), env.task.max_steps).actions
    assert all(map(env.action_space.contains, actions[::20]))
    assert env.succeeded


def test_navigates_teacher_knows_nothing_of_a_block_that_it_has_not_seen():
    env = minerl_sim.make(NAVIGATE)
    env.reset(seed=0)
    teacher = Teacher(env, 0)
    original = play(env, teacher, 200)
    env.reset(seed=0)
    unseen = teacher.perception.memory.blocks == UNKNOWN
    env.terrain.blocks[unseen & (env.terrain.blocks == STONE)] = DIAMOND_BLOCK
    env.navigation.goal = (0, 0, 0)
    assert data_equivalence(
        tuple(play(env, Teacher(env, 0), 200).actions), tuple(original.actions), exact=True
    )
