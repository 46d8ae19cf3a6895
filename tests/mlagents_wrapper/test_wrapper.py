import numpy as np
import pytest

from minerl_sim.env import WorldEnv
from mlagents_wrapper import MineRLToMLAgentWrapper
from mlagents_wrapper.encoding.actions import branches
from mlagents_wrapper.encoding.rows import RowOptions, encode_episode
from mlagents_wrapper.encoding.ticks import Episode, actions_from_dicts
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.stepping import GameError
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.workers.env_group import EnvGroup, EnvSpec, StepRequest
from tests.helpers.streams import DIAMOND, numbered_frame
from tests.helpers.toys import ScriptedEnv, observation


def decision(env, **choices):
    names = branches(DIAMOND, env.brain_parameters.wrapper_settings)
    return [options.index(choices.get(branch, "none")) for branch, options in names.items()]


def started(steps=(), skip=4):
    env = MineRLToMLAgentWrapper(ScriptedEnv(steps), {"frame_skip": skip})
    env.reset()
    return env


def test_a_decision_holds_buttons_spreads_the_turn_and_fires_an_item_action_once():
    env = started([(observation(numbered_frame(n), log=n), n, False, {}) for n in (1, 2, 3, 4)])
    chosen = decision(env, move="forward", yaw="+10", craft="planks")
    info = env.step(chosen)
    sent = env.env.actions
    assert [action["craft"] for action in sent] == ["planks", "none", "none", "none"]
    assert [(action["forward"], action["back"], *action["camera"]) for action in sent] == [(1, 0, 0, 2.5)] * 4
    assert info.rewards.tolist() == [10]
    assert info.previous_vector_actions.tolist() == [chosen]
    assert info.visual_observations[0].dtype == np.uint8
    assert (info.visual_observations[0] == numbered_frame(4)).all()
    assert info.vector_observations.shape == (1, env.brain_parameters.vector_observation_space_size)


@pytest.mark.parametrize(
    ("flags", "max_reached"),
    [
        ((True, {}), False),
        ((True, {"TimeLimit.truncated": True}), True),
        ((True, False, {}), False),
        ((False, True, {}), True),
        ((True, True, {}), False),
    ],
)
def test_an_ending_and_a_time_limit_are_told_apart(flags, max_reached):
    env = started([(observation(), 0, *flags)])
    info = env.step(decision(env))
    assert (info.local_done[0], info.max_reached[0]) == (True, max_reached)
    assert len(env.env.actions) == 1


@pytest.mark.parametrize(("reward", "max_reached"), [(0, True), (1024, False)])
def test_minecraft_ending_on_the_last_tick_is_a_time_limit_unless_it_was_the_diamond(reward, max_reached):
    last = (observation(), reward, True, {"TimeLimit.truncated": False})
    env = started([(observation(), 0, False, {})] * (DIAMOND.max_steps - 1) + [last], skip=100)
    idle = decision(env)
    infos = [env.step(idle) for _ in range(DIAMOND.max_steps // 100)]
    assert (infos[-1].local_done[0], infos[-1].max_reached[0]) == (True, max_reached)


def test_the_step_after_an_ending_begins_a_new_episode():
    env = started([(observation(log=1), 1, False, {}), (observation(), 1024, True, {})])
    env.step(decision(env, pitch="+22.5"))
    assert (env.episode.score, env.episode.steps, env.episode.items) == (1025, 2, {"log", "diamond"})
    info = env.step(decision(env, jump="jump"))
    assert len(env.env.actions) == 2
    assert (info.episode_start[0], info.local_done[0], info.rewards[0]) == (True, False, 0)
    assert (info.vector_observations == env.reset().vector_observations).all()


def test_what_the_game_reports_of_the_hand_is_ignored():
    hand = {"equipped_items": {"mainhand": {"type": "iron_axe", "damage": 9, "maxDamage": 250}}}
    env = started([(observation() | hand, 0, False, {}), (observation(), 0, False, {})], skip=1)
    assert (env.step(decision(env)).vector_observations == env.step(decision(env)).vector_observations).all()


def test_a_crashed_games_made_up_observation_is_not_passed_on():
    env = started([(observation(), 0, True, {"error": "Connection timed out!"})])
    with pytest.raises(GameError, match="timed out"):
        env.step(decision(env))


def test_an_old_gym_env_is_seeded_with_a_python_int():
    env = started()
    env.reset(np.int64(7))
    assert [(type(seed), seed) for seed in env.env.seeds] == [(int, 7)]


@pytest.mark.parametrize(("actions", "message"), [([0], "12 branch indices"), ([3] + [0] * 11, "'move'")])
def test_a_bad_action_is_named(actions, message):
    with pytest.raises(UserError, match=message):
        started().step(actions)


def test_a_subclass_of_the_world_sees_every_tick():
    sent = []

    class Watched(WorldEnv):
        def step(self, action):
            sent.append(action["forward"])
            return super().step(action)

    env = MineRLToMLAgentWrapper(Watched(DIAMOND.env_id), {"frame_skip": 4})
    env.reset(3)
    env.step(decision(env, move="forward"))
    assert sent == [1] * 4


def test_live_play_gives_the_features_of_its_recording():
    counts = [{"log": tick // 9, "iron_axe": 2 - tick // 50} for tick in range(120)]
    env = started([(observation(**held), 0, False, {}) for held in counts])
    sizes = env.brain_parameters.vector_action_space_size
    live = [env.step(choices) for choices in np.random.default_rng(0).integers(sizes, size=(30, len(sizes)))]
    inventory = np.array([[held.get(item, 0) for item in DIAMOND.items] for held in [{}, *counts]])
    episode = Episode(actions_from_dicts(env.env.actions), np.zeros(120), inventory, np.zeros(121))
    rows, _ = encode_episode(episode, DIAMOND, WrapperSettings(), RowOptions())
    assert np.array_equal([info.vector_observations[0] for info in live[:-1]], rows["vector_obs"][4::4])


def test_a_reward_or_a_new_high_of_any_item_counts_as_a_gain():
    steps = [({"dirt": 2}, 0), ({"dirt": 1}, 0), ({"dirt": 2}, 0), ({"dirt": 3}, 0), ({}, 1), ({}, 0)]
    env = MineRLToMLAgentWrapper(ScriptedEnv([(observation(**held), pay, False, {}) for held, pay in steps]))
    idle, gains = env.reset().previous_vector_actions, []
    for _ in steps:
        env.step(idle)
        gains.append(env.episode.last_gain)
    assert gains == [1, 1, 1, 4, 5, 5]


def test_the_agent_never_looks_exactly_straight_down():
    env = started([(observation(), 0, False, {})] * 28)
    for pitch in ["+22.5"] * 6 + ["-10"]:
        env.step(decision(env, pitch=pitch, yaw="+2"))
    pitch, yaw = np.cumsum([action["camera"] for action in env.env.actions], axis=0).T
    assert (pitch.max(), pitch[-1], yaw[-1]) == pytest.approx((89.9, 79.9, 14), abs=1e-3)


@pytest.mark.parametrize("item", ["furnace", "stone_pickaxe"])
def test_a_reward_counts_for_an_item_that_the_inventory_never_showed(item):
    env = started([(observation(), 1, False, {}), (observation(log=1), 32, True, {})])
    env.step(decision(env, nearbyCraft=item))
    assert env.episode.items == {"log", item}


def test_the_diamond_counts_though_an_earlier_milestone_went_unpaid():
    env = started([(observation(log=1), 1024, True, {})])
    env.step(decision(env))
    assert env.episode.items == {"log", "diamond"}


def test_the_inventory_settles_which_of_two_equal_rewards_it_was():
    env = started([(observation(), 4, False, {}), (observation(crafting_table=1), 0, False, {})], skip=1)
    for _ in range(2):
        env.step(decision(env))
    assert env.episode.items == {"crafting_table"}


@pytest.mark.parametrize("skip", [1, 2, 4])
def test_the_log_allows_for_an_inventory_that_shows_late(skip):
    shown = [({}, 1), *[({"log": 1}, 0)] * 3, ({"log": 1}, 2), ({"log": 1}, 0), *[({"planks": 4}, 0)] * 10]
    env = started([(observation(**held), pay, False, {}) for held, pay in shown], skip)
    plan = {4: {"craft": "planks"}, 8: {"craft": "planks", "place": "dirt", "equip": "iron_axe"}}
    for tick in range(0, 16, skip):
        env.step(decision(env, **plan.get(tick, {})))
    assert (env.episode.milestones, env.episode.inventory) == ({"log": 1, "planks": 5}, {"planks": 4})
    assert env.episode.failed_actions == {"craft planks": 1, "place dirt": 1, "equip iron_axe": 1}


def test_a_craft_and_a_place_that_cancel_out_both_worked():
    steps = [(observation(crafting_table=1), 0, False, {})] * 4
    env = MineRLToMLAgentWrapper(
        ScriptedEnv(steps, observation(planks=4, crafting_table=1)), {"frame_skip": 4}
    )
    env.reset()
    env.step(decision(env, craft="crafting_table", place="crafting_table", nearbyCraft="furnace"))
    assert env.episode.failed_actions == {"nearbyCraft furnace": 1}


@pytest.mark.parametrize(
    ("held", "last", "ending"),
    [(1, (1024, True, False), "goal"), (0, (0, True, False), "death"), (1, (0, False, True), "time limit")],
)
def test_the_log_tells_how_it_ended_and_what_was_held(held, last, ending):
    env = started([(observation(log=1), 1, False, {}), (observation(log=held), *last, {})])
    env.step(decision(env))
    assert (env.episode.ending, env.episode.inventory) == (ending, {"log": 1})


def test_an_episode_that_is_cut_short_for_gaining_nothing_is_a_stall():
    group = EnvGroup(EnvSpec("tests.helpers.toys:image_blanked", DIAMOND.env_id, WrapperSettings()), 0)
    group.advance(StepRequest({}, {0: 0}, 0, 60))
    assert group.advance(StepRequest({0: np.zeros(12, int)}, {}, 0, 60)).finished[0].ending == "stall"
