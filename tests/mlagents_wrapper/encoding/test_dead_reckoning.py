"""The memory's features: four directions, two mean tilts, the time, 14 marks of depth, two for each item."""

import numpy as np
import pytest

import minerl_sim
from mlagents_wrapper import MineRLToMLAgentWrapper
from mlagents_wrapper.encoding.actions import decode_actions
from mlagents_wrapper.encoding.mirror import mirror_steps
from mlagents_wrapper.encoding.observations import encode_states, initial_state, track_states
from mlagents_wrapper.encoding.rows import RowOptions, encode_episode
from mlagents_wrapper.encoding.ticks import Episode, actions_from_dicts
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.tasks import BUTTONS, ITEMS
from tests.helpers.streams import DIAMOND, busy_episode

SETTINGS = WrapperSettings(dead_reckoning=True)
TIME = 10
DEPTH = slice(11, 25)


def episode_of(*ticks):
    """Each tick is an action, or an action and the inventory after it."""
    actions = []
    inventories = [{}]
    for tick in ticks:
        action, counts = tick if isinstance(tick, tuple) else (tick, inventories[-1])
        actions.append(action)
        inventories.append(counts)
    inventory = np.array([[counts.get(item, 0) for item in ITEMS] for counts in inventories])
    return Episode(actions_from_dicts(actions), np.zeros(len(ticks)), inventory, np.zeros(len(inventory)))


def vectors_of(episode):
    states = track_states(initial_state(episode.inventory[0], 0), episode, DIAMOND)
    return encode_states(states, DIAMOND, SETTINGS)


def last_vector(*ticks):
    return vectors_of(episode_of(*ticks))[-1]


def test_after_a_right_turn_the_way_that_it_walked_lies_to_the_left():
    vector = last_vector(*[{"forward": 1}] * 16, {"camera": (0, 90)})
    assert vector[:4] == pytest.approx([0, -(1 - (15 / 16) ** 16), 0, -(1 - (127 / 128) ** 16)], abs=1e-6)
    assert not vector[4:TIME].any()


def test_a_step_to_the_right_is_ahead_after_a_right_turn():
    assert last_vector({"right": 1}, {"camera": (0, 90)})[:2] == pytest.approx([1 / 16, 0], abs=1e-6)


def test_an_attack_is_remembered_with_its_tilt():
    vector = last_vector({"attack": 1, "camera": (30, 0)})
    level = np.sqrt(3) / 2
    assert vector[4:TIME] == pytest.approx([level / 64, 0, level / 512, 0, 0.5 / 64, 0.5 / 512])


def test_only_pick_ups_under_the_feet_count_as_depth():
    vector = last_vector(
        ({}, {"log": 1}),  # level
        ({"camera": (80, 0)}, {"log": 1, "dirt": 1}),
        ({}, {"planks": 4, "dirt": 1}),  # a craft
        ({}, {"planks": 4, "dirt": 1, "cobblestone": 1}),
    )
    assert vector[DEPTH].tolist() == [0.5] + [0] * 13


def test_the_reckoned_depth_of_a_shaft_in_the_world_is_near_the_true_one():
    world = minerl_sim.make(DIAMOND.env_id)
    options = {"inventory": {"stone_pickaxe": 1}, "depth": 10}
    env = MineRLToMLAgentWrapper(world, {"dead_reckoning": True, "frame_skip": 4}, reset_options=options)
    names = env.brain_parameters.vector_action_descriptions
    env.reset(0)
    top = world.game["position"][1]
    digs_down = [{"attack": 1, "pitch": 8}.get(name, 0) for name in names]
    for _ in range(100):
        env.step(digs_down)
    fallen = top - world.game["position"][1]
    assert fallen > 10
    assert env.state.reckoning.depth == pytest.approx(fallen, abs=2)


def test_a_gain_fades_with_work_and_not_with_waiting():
    first = DEPTH.stop + 2 * ITEMS.index("coal")
    vector = last_vector(({}, {"coal": 1}), *[{"attack": 1}] * 30, *[{}] * 50)
    assert vector[first : first + 2] == pytest.approx([0.5, 300 / 330])
    assert np.count_nonzero(vector[DEPTH.stop : DEPTH.stop + 2 * len(ITEMS)]) == 2
    assert vector[TIME] == pytest.approx(81 / 18_000)


def test_a_pause_in_a_recording_leaves_no_trace():
    work = [{"forward": 1, "camera": (1, 10)}] * 8

    def rows(*ticks):
        return encode_episode(episode_of(*ticks), DIAMOND, SETTINGS, RowOptions(skip_pauses=True))[0]

    paused = rows(*work, ({"attack": 1}, {"log": 1}), *[{}] * 100, *work)
    unbroken = rows(*work, ({"attack": 1}, {"log": 1}), *work)
    np.testing.assert_array_equal(paused["vector_obs"], unbroken["vector_obs"])


def test_a_recording_of_live_play_gives_the_vectors_that_the_policy_saw():
    env = MineRLToMLAgentWrapper(minerl_sim.make(DIAMOND.env_id), SETTINGS)
    sizes = env.brain_parameters.vector_action_space_size
    decisions = np.random.default_rng(0).integers(sizes, size=(40, len(sizes)))
    decisions[:, 5] %= 5  # clear of the limit on the pitch
    seen = [env.reset(0).vector_observations]
    inventories = [env.state.inventory]
    for decision in decisions:
        seen.append(env.step(decision).vector_observations)
        inventories.append(env.state.inventory)
    ticks = decode_actions(decisions, DIAMOND, SETTINGS)
    recorded = vectors_of(Episode(ticks, np.zeros(40), np.array(inventories), np.zeros(41)))
    np.testing.assert_allclose(recorded, np.concatenate(seen), atol=1e-6)


def test_mirroring_a_step_gives_the_memory_of_the_mirrored_play():
    episode = busy_episode(60)
    swapped = [BUTTONS.index({"left": "right", "right": "left"}.get(key, key)) for key in BUTTONS]
    actions = episode.actions
    opposite = actions._replace(
        buttons=actions.buttons[:, swapped], camera=actions.camera * np.float32([1, -1])
    )
    steps = {"vector_obs": vectors_of(episode), "visual_obs0": np.zeros((61, 2, 2, 3), np.uint8)}
    mirror_steps(steps, np.arange(61), MineRLToMLAgentWrapper.get_brain_params(DIAMOND.env_id, SETTINGS))
    np.testing.assert_allclose(steps["vector_obs"], vectors_of(episode._replace(actions=opposite)), atol=1e-6)
