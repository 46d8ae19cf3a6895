"""`reset`'s options, and saved states."""

import pickle

import numpy as np
import pytest
from gymnasium.utils.env_checker import data_equivalence

import minerl_sim
from minerl_sim import blocks
from minerl_sim.physics.state import new_game
from minerl_sim.rules import HEALTH
from minerl_sim.starts import LOWEST_START, dig_pocket
from mlagents_wrapper.support.errors import UserError
from tests.minerl_sim.sandbox import Sandbox

CUSTOM = {"custom_start": True}


def rewards_of(env, *actions):
    return [env.step(action)[1] for action in actions]


def test_starting_items_show_at_once_and_only_what_is_made_from_them_pays():
    env = minerl_sim.make()
    observation, info = env.reset(seed=0, options={"inventory": {"stone_pickaxe": 1, "log": 70, "stick": 1}})
    assert observation["inventory"]["log"] == 70 and info == CUSTOM and env.custom_start
    assert observation["equipped_items"]["mainhand"]["type"] == "stone_pickaxe"
    assert rewards_of(env, {}, {"craft": "planks"}, {"craft": "stick"}) == [0, 2, 0]
    assert env.step({})[4] == env.step_unseen({})[4] == CUSTOM
    assert env.reset(seed=0, options={"inventory": {}, "depth": 0})[1] == env.step({})[4] == {}
    assert not env.custom_start


def test_a_dense_task_pays_only_above_the_starting_count():
    env = minerl_sim.make("MineRLObtainDiamondDense-v0")
    env.reset(seed=0, options={"inventory": {"log": 2, "planks": 6}})
    assert rewards_of(env, {"craft": "planks"}) == [4 * 2]


@pytest.mark.parametrize("depth", [1, 30, 100])
def test_a_deep_start_is_lit_and_stands_still(depth):
    env = minerl_sim.make()
    env.reset(seed=1)
    x, surface, z = env.game["position"].tolist()
    observation, info = env.reset(seed=1, options={"depth": depth})
    rewards_of(env, *[{}] * 20)
    assert env.game["position"].tolist() == [x, max(surface - depth, LOWEST_START), z]
    assert observation["pov"].mean() > 30 and info == CUSTOM


@pytest.mark.parametrize("around", [blocks.LAVA, blocks.WATER, blocks.GRAVEL, blocks.AIR])
def test_the_pocket_is_safe_whatever_is_around_it(around):
    env = Sandbox().env
    env.terrain.blocks[45:56, 15:26, 45:56] = around
    env.start(env.terrain, new_game(dig_pocket(env.terrain, (50.5, 40.0, 50.5), 20), 0.0, 1))
    for _ in range(200):
        env.step_unseen({"forward": 1, "jump": 1, "camera": (0, 3)})
    assert env.game["health"] == HEALTH.full and np.abs(env.game["position"] - (50.5, 20, 50.5)).max() < 1.5
    assert blocks.SOLID[env.terrain.blocks[48:53, 19:24, 48:53]].sum() == 5**3 - 3**3
    assert not blocks.FALLS[env.terrain.blocks[49:52, 23, 49:52]].any()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("deep", "must be a dict"),
        ({"inventory": ["log"]}, "map items to counts"),
        ({"inventory": {"logs": 1}}, "nearest is 'log'"),
        ({"inventory": {"log": -1}}, "whole number"),
        ({"inventory": {"log": 1.5}}, "whole number"),
        ({"inventory": {"diamond": 1}}, "goal"),
        ({"inventory": {"iron_axe": 35, "dirt": 65}}, "37 slots"),
        ({"depth": -1}, "0 to 100"),
        ({"depth": 101}, "0 to 100"),
        ({"depth": "9"}, "0 to 100"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(UserError, match=message):
        minerl_sim.make().reset(options=options)


@pytest.mark.parametrize("env_id", ["MineRLObtainDiamond-v0", "MineRLNavigateDense-v0"])
def test_a_restored_state_has_the_same_future_here_and_in_another_env(env_id):
    env = minerl_sim.make(env_id)
    env.reset(seed=2, options={"inventory": {"log": 3}})
    env.step({"attack": 1, "camera": (80, 0)})
    saved_observation = env.step({"craft": "planks"})[0]  # the planks do not show yet, and attack is held
    state = env.save_state()

    def future(env):
        steps = [env.step({"forward": tick > 60, "craft": "stick"}) for tick in range(80)]
        return steps, env.terrain.blocks.copy(), env.reset()[0]

    expected = future(env)
    assert expected[0][-1][0]["inventory"]["dirt"] > 0
    for each, saved in ((env, state), (minerl_sim.make(env_id), pickle.loads(pickle.dumps(state)))):
        assert data_equivalence(each.restore_state(saved), (saved_observation, CUSTOM), exact=True)
        steps, terrain, next_world = future(each)
        assert data_equivalence((*steps, terrain, next_world), (*expected[0], *expected[1:]), exact=True)


def test_restoring_marks_the_episode_and_needs_a_state_of_the_same_task():
    env = Sandbox().env
    state = env.save_state()
    assert env.step({})[4] == {}
    env.restore_state(state)
    assert env.step({})[4] == CUSTOM and env.custom_start
    other = minerl_sim.make("MineRLTreechop-v0")
    with pytest.raises(UserError, match="ObtainDiamond"):
        other.restore_state(state)
    with pytest.raises(UserError, match="save_state"):
        other.restore_state({})
    with pytest.raises(RuntimeError, match="reset"):
        other.save_state()


def test_the_second_textures_change_the_picture_for_one_episode_and_nothing_else():
    env, frames, places = minerl_sim.make("MineRLObtainDiamond-v0"), [], []
    for options in (None, {"textures": "second"}, None):
        _, info = env.reset(seed=3, options=options)
        assert info == (CUSTOM if options else {})
        frames.append([env.step({"forward": 1, "jump": 1})[0]["pov"] for _ in range(20)][-1].astype(int))
        places.append(env.game["position"].tolist())
    assert places[0] == places[1] and (frames[0] == frames[2]).all()
    assert (abs(frames[0] - frames[1]).max(axis=2) > 4).mean() > 0.8
    with pytest.raises(UserError, match="textures is usual or second, not 'third'"):
        env.reset(options={"textures": "third"})
