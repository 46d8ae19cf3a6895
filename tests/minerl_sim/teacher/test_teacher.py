import statistics
from typing import NamedTuple

import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import minerl_sim
from minerl_sim.blocks import DIAMOND_ORE, LOG, STONE, TORCH
from minerl_sim.teacher import Teacher
from minerl_sim.teacher.skills.memory import UNKNOWN
from mlagents_wrapper.tasks import ITEM_ACTIONS
from tests.minerl_sim.sandbox import ORIGIN, Sandbox


class Run(NamedTuple):
    actions: list
    score: float
    torches: int


def play(env, teacher, ticks):
    actions, score, ended = [], 0.0, False
    while len(actions) < ticks and not ended and (action := teacher.act()) is not None:
        _, reward, ended, _, _ = env.step_unseen(action)
        actions.append(action)
        score += reward
    return Run(actions, score, int((env.terrain.blocks == TORCH).sum()))


@pytest.fixture(scope="module")
def runs():
    env, runs = minerl_sim.make(), []
    for world in range(16):
        env.reset(seed=world)
        runs.append(play(env, Teacher(env, world), 12_000))
    return runs


def test_it_often_gets_a_diamond_and_takes_its_time(runs):
    lengths = [len(run.actions) for run in runs if run.score == 1571]
    assert len(runs) / 4 <= len(lengths) < len(runs)
    assert statistics.median(lengths) > 4000


def test_the_torches_that_it_places_stay(runs):
    commands = sum(action["place"] == "torch" for run in runs for action in run.actions)
    assert sum(run.torches for run in runs) > 0.8 * commands > len(runs)


def test_only_the_human_style_clicks_and_only_until_the_next_reset():
    env = Sandbox().env
    start = env.save_state()
    Teacher(env, 0)
    assert not env.places_by_click
    Teacher(env, 0, "human")
    env.restore_state(start)  # as a recording does, to draw its video
    assert env.places_by_click
    env.reset(seed=0)
    assert not env.places_by_click


def test_its_camera_is_still_about_half_the_time_and_turns_by_uneven_amounts(runs):
    turns = np.array([action["camera"] for run in runs for action in run.actions])
    assert 0.4 < np.mean(~turns.any(axis=1)) < 0.65
    assert len(np.unique(turns)) > 200


def test_its_actions_are_valid_with_one_item_action_at_most(runs):
    space = minerl_sim.make().action_space
    for action in runs[1].actions[:3000]:
        assert space.contains(action)
        assert sum(action[verb] != "none" for verb in ITEM_ACTIONS) <= 1


@pytest.mark.parametrize("lure", [DIAMOND_ORE, LOG])
def test_blocks_that_it_never_saw_do_not_change_its_actions(lure):
    env = minerl_sim.make()
    env.reset(seed=3)
    teacher = Teacher(env, 3)
    original = play(env, teacher, 5000)
    env.reset(seed=3)
    unseen = (teacher.perception.memory.blocks == UNKNOWN) & (env.terrain.blocks == STONE)
    env.terrain.blocks[unseen] = lure
    assert data_equivalence(
        tuple(play(env, Teacher(env, 3), 5000).actions), tuple(original.actions), exact=True
    )


def test_it_sees_neither_behind_itself_nor_through_a_wall():
    box = Sandbox()
    in_view, behind, beside, hidden = (2, 1, 3), (0, 1, -3), (4, 1, 0), (0, 1, 6)
    box.put(LOG, in_view, behind, beside, hidden)
    box.put(STONE, (0, 1, 3))
    perception = Teacher(box.env, 0).perception
    for _ in range(40):
        box.do()
        perception.update()
    assert (np.argwhere(perception.memory.blocks == LOG) - ORIGIN).tolist() == [list(in_view)]


def test_it_gives_up_where_there_are_no_trees():
    env = Sandbox().env
    teacher = Teacher(env, 0)
    assert len(play(env, teacher, 6000).actions) < 6000
    assert teacher.act() is None
