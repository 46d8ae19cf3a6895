import pytest

from minerl_sim.blocks import AIR, GRAVEL, LAVA, STONE, WATER
from tests.minerl_sim.sandbox import Sandbox


@pytest.mark.parametrize(("keys", "speed"), [({}, 4.317), ({"sprint": 1}, 5.612), ({"sneak": 1}, 1.295)])
def test_speeds_are_the_games(keys, speed):
    box = Sandbox()
    box.do(20, forward=1, **keys)
    start = box.position
    box.do(20, forward=1, **keys)
    assert box.position - start == pytest.approx([0, 0, speed], abs=0.002)


def test_positive_yaw_turns_toward_the_right_hand():
    strafing, turning = Sandbox(), Sandbox()
    strafing.do(10, right=1)
    turning.do(camera=(0, 90))
    turning.do(10, forward=1)
    assert turning.position == pytest.approx(strafing.position)
    assert turning.position[0] < -1


def test_a_jump_peaks_at_a_block_and_a_quarter_on_its_sixth_tick():
    box, heights = Sandbox(), []
    for tick in range(12):
        box.do(jump=int(tick == 0))
        heights.append(box.position[1])
    assert heights[5] == max(heights) == pytest.approx(1.25, abs=0.005)
    assert heights[-1] == 0


def test_a_step_takes_a_jump_and_a_wall_of_two_cannot_be_climbed():
    box = Sandbox()
    box.put(STONE, (0, 0, 1), (0, 1, 2), (0, 2, 2))
    box.do(20, forward=1)
    assert box.position == pytest.approx([0.5, 0, 0.7])
    box.do(60, forward=1, jump=1)
    box.do(15)
    assert box.position == pytest.approx([0.5, 1, 1.7])


def test_sneaking_stops_at_a_ledge():
    box = Sandbox()
    box.put(AIR, (0, -1, 1), (0, -1, 2))
    box.do(60, forward=1, sneak=1)
    assert box.position[1] == 0
    box.do(10, forward=1)
    assert box.position[1] == -1


@pytest.mark.parametrize(("height", "health"), [(3, 20), (4, 19), (22, 1), (23, 0)])
def test_a_fall_costs_its_height_less_three(height, health):
    box = Sandbox()
    box.game["position"][1] += height
    box.do(40)
    assert (box.game["health"], box.ended) == (health, health == 0)


def test_lava_kills_within_seconds():
    box = Sandbox()
    box.put(LAVA, (0, 0, 0))
    box.do(50)
    assert box.ended


def pool():
    box = Sandbox()
    box.put(WATER, (0, -1, 0), (0, -2, 0), (0, -3, 0))
    return box


def test_a_player_who_sinks_drowns_after_the_air_runs_out():
    box = pool()
    box.do(300)
    assert box.game["health"] == 20
    box.do(300)
    assert box.ended


def test_a_swimmer_stays_afloat_and_climbs_out():
    box = pool()
    box.do(60)
    box.do(600, jump=1)
    assert box.game["health"] == 20
    box.do(40, jump=1, forward=1)
    assert box.position[1] >= 0
    assert box.position[2] > 1


def test_gravel_falls_when_its_support_is_mined():
    box = Sandbox(iron_pickaxe=1)
    box.put(STONE, (0, 1, 1))
    box.put(GRAVEL, (0, 2, 1), (0, 3, 1))
    box.ticks_to_break(0, 1, 1)
    box.do(20)
    assert [box.block(0, y, 1) for y in range(4)] == [GRAVEL, GRAVEL, AIR, AIR]


def test_lava_flows_through_a_breach():
    box = Sandbox(iron_pickaxe=1)
    box.put(STONE, (0, 1, 1))
    box.put(LAVA, (0, 1, 2))
    box.ticks_to_break(0, 1, 1)
    box.do(200)
    assert box.ended
