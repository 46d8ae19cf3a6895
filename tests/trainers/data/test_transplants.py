"""Patches of what a demonstrator went for, pasted into earlier frames."""

import numpy as np
import pytest

from minerl_sim.physics.geometry import view_axes
from mlagents_wrapper import MineRLToMLAgentWrapper
from mlagents_wrapper.encoding.action_table import table_of
from mlagents_wrapper.encoding.observations import encode_states, initial_state, pitch_of
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.tasks import BUTTONS, DEFAULT_ENV, ITEMS, get_task
from tests.helpers.streams import idle_episode, write_stream
from trainers import demo_to_buffer
from trainers.data.fields import ArrayField
from trainers.data.minibatches import DemoBatches
from trainers.data.observations import observation_layout
from trainers.data.transplants import draw_plan, find_donors, turn_toward
from trainers.settings import ImitationSettings, NetworkSettings

BRAIN = MineRLToMLAgentWrapper.get_brain_params(DEFAULT_ENV)
ATTACK, PITCH, YAW, CRAFT = map(BRAIN.vector_action_descriptions.index, ("attack", "pitch", "yaw", "craft"))
ORE = ITEMS.index("iron_ore")
SHARE = ImitationSettings(transplant_share=0.25)


def digging():
    """Two runs of 500 steps, with dirt at every tenth and one ore at step 900."""
    actions, gained = np.zeros((1000, 12), int), np.zeros((1000, len(ITEMS)), bool)
    actions[:, ATTACK] = gained[::10, ITEMS.index("dirt")] = gained[900, ORE] = 1
    return {
        "actions": actions,
        "gained": gained,
        "rewards": np.zeros(1000),
        "begins": np.arange(1000) % 500 == 0,
    }


def test_targets_are_cut_while_aiming_at_a_rare_block_and_pasted_earlier_in_that_run():
    steps = digging()
    steps["actions"][870:875, YAW], steps["actions"][880, ATTACK] = 5, 0
    plan = draw_plan(find_donors(BRAIN, np.arange(1000) + 7, **steps), 500, np.random.default_rng(0))
    targets, decoys = np.split(plan.donors - 7, 2)
    assert set(targets) == set(range(864, 889)) - {*range(870, 875), 880}
    assert not ((decoys >= 740) & (decoys <= 900)).any() and decoys.min() < 500 and decoys.max() > 900
    assert plan.hosts.min() - 7 == 500 and 800 < plan.hosts.max() - 7 <= 840


def test_the_goal_counts_as_a_rare_gain_and_a_craft_does_not():
    steps = digging()
    steps["actions"][899, CRAFT] = 1
    assert find_donors(BRAIN, np.arange(1000), **steps) is None
    steps["rewards"][499] = 1024
    plan = draw_plan(find_donors(BRAIN, np.arange(1000), **steps), 500, np.random.default_rng(0))
    assert set(plan.donors[:500]) == set(range(463, 488))


def test_an_action_set_without_the_usual_turns_gets_no_transplants():
    settings = {"action_set": {"attack": "default", "turn": {"left": {"camera": [0, -10]}}}}
    brain = MineRLToMLAgentWrapper.get_brain_params(DEFAULT_ENV, settings)
    assert find_donors(brain, np.arange(1000), **digging() | {"actions": np.ones((1000, 2), int)}) is None


def test_the_turn_puts_the_place_under_the_worlds_crosshair():
    rng, pose = np.random.default_rng(0), np.zeros(1, [("pitch", float), ("yaw", float)]).view(np.recarray)[0]
    places, pitches = rng.uniform(-1, 1, (50, 2)), rng.uniform(-90, 90, 50)
    for place, pitch, down, right in zip(places, pitches, *turn_toward(places, pitches), strict=True):
        pose.pitch, pose.yaw = pitch, 0
        ahead, across, up = map(np.array, view_axes(pose))
        ray = ahead + np.tan(np.radians(35)) * (place[1] * across - place[0] * up)
        pose.pitch, pose.yaw = pitch + down, right
        assert view_axes(pose)[0] == pytest.approx(ray / np.linalg.norm(ray))


@pytest.mark.parametrize("env_id", [DEFAULT_ENV, "MineRLNavigate-v0", "MineRLTreechop-v0"])
@pytest.mark.parametrize("pitch", [-90, -7.5, 41, 90])
def test_the_pitch_is_read_back_from_the_vector(env_id, pitch):
    task = get_task(env_id)
    vectors = encode_states(
        initial_state(np.ones(len(task.items), int), 30, pitch=pitch), task, WrapperSettings()
    )
    assert pitch_of(vectors, task) == pytest.approx([pitch], abs=1e-4)


@pytest.fixture
def demos(tmp_path):
    """Grey frames, but for a red spot in the middle while the ore is mined."""
    episode = idle_episode(600, [1024])
    episode.actions.buttons[:560, BUTTONS.index("attack")] = True
    episode.inventory[:, ITEMS.index("dirt")], episode.inventory[500:, ORE] = np.arange(601) // 10, 1
    write_stream(tmp_path, episode=episode)
    brain, buffer = demo_to_buffer(tmp_path, 1)
    frames = np.full((600, 64, 64, 3), 80, np.uint8)
    frames[460:500, 29:35, 29:35] = 160, 40, 40
    buffer.update_buffer["visual_obs0"] = ArrayField(frames)
    return DemoBatches(buffer, brain, observation_layout(brain, NetworkSettings()))


def test_a_batch_turns_toward_each_pasted_target_and_ignores_the_decoys(demos):
    batch = next(demos.shuffled(np.arange(600), 80, np.random.default_rng(0), SHARE))
    red, table = np.diff(batch["visual_obs0"][..., 1::-1].astype(int))[..., 0] > 30, table_of(BRAIN)
    turns = table.camera[batch["actions"] + table.offsets].sum(axis=1)
    for spot, turn in zip(red[:20], turns, strict=False):
        wanted = np.ravel(turn_toward((np.argwhere(spot).mean(axis=0)[None] - 31.5) / 32, np.zeros(1)))
        assert turn == pytest.approx(wanted.clip(-22.5, 22.5), abs=7)
    assert (batch["visual_obs0"][20:40] == 80).all() and not turns[20:].any()
    assert batch["actions"][:40, ATTACK].all()


def test_held_out_steps_give_no_patches(demos):
    batch = next(demos.shuffled(np.arange(450), 80, np.random.default_rng(0), SHARE))
    assert (batch["visual_obs0"] == 80).all() and not batch["actions"][:, [PITCH, YAW]].any()


def test_a_resumed_run_draws_the_same_patches(demos):
    whole, resumed = (
        demos.shuffled(np.arange(600), 80, np.random.default_rng(0), SHARE, skip) for skip in (0, 9)
    )
    np.testing.assert_equal([next(whole) for _ in range(10)][-1], next(resumed))
