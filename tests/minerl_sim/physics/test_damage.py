import pytest

from minerl_sim.blocks import AIR, GRAVEL, LAVA, LEAVES, WATER
from tests.minerl_sim.sandbox import Sandbox


def test_sprinting_drains_food_and_walking_does_not():
    box = Sandbox()
    box.do(100, forward=1)
    assert box.game["food"] == 25
    start = box.position[2]
    box.do(100, forward=1, sprint=1)
    assert 25 - box.game["food"] == pytest.approx(0.025 * (box.position[2] - start))


@pytest.mark.parametrize(("food", "sprints"), [(8, True), (6, False)])
def test_the_hungry_cannot_sprint(food, sprints):
    box = Sandbox()
    box.game["food"] = food
    box.do(10, forward=1, sprint=1)
    assert box.game["sprinting"] == sprints


@pytest.mark.parametrize(("food", "health", "food_left"), [(25, 12, 22), (17, 10, 17), (0, 8, 0)])
def test_every_four_seconds_the_fed_heal_and_the_starving_weaken(food, health, food_left):
    box = Sandbox()
    box.game["food"], box.game["health"] = food, 10
    box.do(160)
    assert (box.game["health"], box.game["food"]) == (health, food_left)


def unhealing():
    box = Sandbox()
    box.game["food"] = 10
    return box


@pytest.mark.parametrize(("then", "health"), [(AIR, 1), (WATER, 16)])
def test_a_touch_of_lava_burns_for_fifteen_seconds_unless_put_out(then, health):
    box = unhealing()
    box.put(LAVA, (0, 0, 0))
    box.do()
    box.put(then, (0, 0, 0))
    box.do(400)
    assert box.game["health"] == health


def test_drowning_costs_two_a_second_until_a_breath_restores_the_air():
    box = unhealing()
    box.put(WATER, (0, 1, 0))
    box.do(300 + 3 * 20)
    assert box.game["health"] == 14
    box.put(AIR, (0, 1, 0))
    box.do()
    box.put(WATER, (0, 1, 0))
    box.do(300)
    assert box.game["health"] == 14


@pytest.mark.parametrize(("block", "health"), [(GRAVEL, 0), (LEAVES, 20)])
def test_a_buried_head_suffocates_in_ten_seconds(block, health):
    box = unhealing()
    box.put(block, (0, 1, 0))
    box.do(190)
    assert not box.ended
    box.do(10)
    assert (box.game["health"], box.ended) == (health, health == 0)
