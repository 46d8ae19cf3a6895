"""Patches of what a demonstrator went for, pasted into earlier frames."""

import numpy as np
import pytest

from minerl_sim import blocks
from mlagents_wrapper import MineRLToMLAgentWrapper
from mlagents_wrapper.encoding.action_table import table_of
from mlagents_wrapper.encoding.observations import encode_states, initial_state, pitch_of
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import BUTTONS, DEFAULT_ENV, ITEMS, get_task
from tests.helpers.streams import idle_episode, write_stream
from tests.minerl_sim.sandbox import Sandbox
from trainers import demo_to_buffer
from trainers.data.fields import ArrayField
from trainers.data.minibatches import DemoBatches
from trainers.data.observations import observation_layout
from trainers.data.transplants import draw_plan, find_donors, require_transplantable, turn_toward
from trainers.settings import ImitationSettings, NetworkSettings, TrainerSettings

BRAIN = MineRLToMLAgentWrapper.get_brain_params(DEFAULT_ENV)
ATTACK, PITCH, YAW, CRAFT = map(BRAIN.vector_action_descriptions.index, ("attack", "pitch", "yaw", "craft"))
ORE = ITEMS.index("iron_ore")
REQUIRED = {"max_steps": 1, "batch_size": 8, "learning_rate": 0.001}
TRANSPLANTING = REQUIRED | {"transplant_share": 0.1}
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


def test_peoples_ore_is_chosen_and_what_they_only_dig_through_is_not(caplog):
    """The counts are the medians of 67 people's runs, with a guess at the dirt."""
    counts = {"cobblestone": 152, "coal": 17, "iron_ore": 15, "log": 14, "dirt": 12}
    columns = np.repeat([ITEMS.index(item) for item in counts], list(counts.values()))
    steps = 50 * len(columns)
    actions, gained = np.zeros((steps, 12), int), np.zeros((steps, len(ITEMS)), bool)
    actions[:, ATTACK] = gained[np.arange(49, steps, 50), columns] = 1
    caplog.set_level("INFO", "minerl_agent")
    donors = find_donors(BRAIN, np.arange(steps), actions, gained, np.zeros(steps), np.arange(steps) == 0)
    targets = draw_plan(donors, 500, np.random.default_rng(0)).donors[:500]
    assert {ITEMS[column] for column in columns[targets // 50]} == {"coal", "iron_ore", "log"}
    assert "Transplanting coal (425 frames), iron_ore (375 frames), log (350 frames)." in caplog.text


def test_demonstrations_with_nothing_rare_say_so(caplog):
    steps = digging()
    steps["gained"][:, ORE] = False
    assert find_donors(BRAIN, np.arange(1000), **steps) is None
    assert "no transplants" in caplog.text


@pytest.mark.parametrize(
    ("env_id", "wrapper", "settings", "cause"),
    [
        ("MineRLTreechop-v0", {}, {}, "Obtain tasks"),
        ("MineRLNavigate-v0", {}, {}, "Obtain tasks"),
        (DEFAULT_ENV, {"action_set": {"turn": {"left": {"camera": [0, -10]}}}}, {}, "action_set"),
        (DEFAULT_ENV, {}, {"use_recurrent": True}, "use_recurrent"),
        (DEFAULT_ENV, {}, {"demo_path": "mine.demo"}, "mine.demo"),
        (DEFAULT_ENV, {}, {"pretraining": {"demo_path": "mine.pkl"}}, "mine.pkl"),
    ],
)
def test_a_share_that_cannot_apply_is_refused(env_id, wrapper, settings, cause):
    brain = MineRLToMLAgentWrapper.get_brain_params(env_id, wrapper)
    require_transplantable(TrainerSettings.parse(REQUIRED | settings), brain)
    with pytest.raises(UserError, match=f"{cause}.*Set transplant_share to 0"):
        require_transplantable(TrainerSettings.parse(TRANSPLANTING | settings), brain)


def test_a_buffer_of_sequences_is_refused(tmp_path):
    write_stream(tmp_path)
    brain, buffer = demo_to_buffer(tmp_path, 4)
    require_transplantable(TrainerSettings.parse(TRANSPLANTING | {"demo_path": tmp_path}), brain)
    with pytest.raises(UserError, match="sequence_length 1"):
        DemoBatches(buffer, brain, observation_layout(brain, NetworkSettings())).require_fit_with(SHARE)


def place_of_log(world, turn):
    """Where the renderer draws a log after a turn: down and right, from -1 to 1."""
    world.do(camera=turn)
    frame = world.env.step(world.env.action_space.noop())[0]["pov"].astype(int)
    is_brown = frame[..., 0] > 1.4 * frame[..., 2]  # unlike the stone, the sky and the sun
    return (np.argwhere(is_brown).mean(axis=0) - 31.5) / 32


@pytest.mark.parametrize(("pitch", "cell"), [(0, (6, 4, 5)), (25, (-7, 2, 6)), (-30, (-8, 9, 4))])
def test_the_turn_brings_what_the_renderer_drew_under_the_crosshair(pitch, cell):
    world = Sandbox()
    world.put(blocks.LOG, cell)
    place = place_of_log(world, np.array([pitch, 0]))
    assert np.abs(place).max() > 0.3
    turn = np.ravel(turn_toward(place[None], np.array([pitch])))
    assert place_of_log(world, turn) == pytest.approx([0, 0], abs=1 / 32)


@pytest.mark.parametrize("env_id", [DEFAULT_ENV, "MineRLNavigate-v0", "MineRLTreechop-v0"])
@pytest.mark.parametrize("pitch", [-90, -7.5, 41, 90])
def test_the_pitch_is_read_back_from_the_vector(env_id, pitch):
    task = get_task(env_id)
    vectors = encode_states(
        [initial_state(np.ones(len(task.items), int), 30, pitch=pitch)], task, WrapperSettings()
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
