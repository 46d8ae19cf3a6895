"""The short cuts of live play give what the long ways do."""

from dataclasses import asdict

import gymnasium
import numpy as np
import pytest

import minerl_sim
from minerl_agent.recording.styles import TIDY, play_unseen
from minerl_sim import blocks
from minerl_sim.physics.state import boxed
from minerl_sim.rendering.renderer import Renderer, view_of
from minerl_sim.worldgen.terrain import set_block
from mlagents_wrapper import MineRLToMLAgentWrapper
from mlagents_wrapper.encoding.actions import encode_actions
from mlagents_wrapper.settings import WrapperSettings
from mlagents_wrapper.tasks import DEFAULT_ENV, TASKS

SETTINGS = WrapperSettings(frame_skip=4)
KIT = {"inventory": {"log": 9, "cobblestone": 30, "stone_pickaxe": 1, "iron_axe": 1, "torch": 9}, "depth": 30}


def assert_same_play(env_id, decisions, options=None):
    fast, slow = (
        MineRLToMLAgentWrapper(wrap(minerl_sim.make(env_id)), SETTINGS, reset_options=options)
        for wrap in (lambda env: env, gymnasium.Wrapper)
    )
    fast.reset(1000), slow.reset(1000)
    for decision in decisions:
        ours, theirs = vars(fast.step(decision)), vars(slow.step(decision))
        assert all(np.array_equal(ours[key], theirs[key]) for key in ours)
    assert asdict(fast.episode) == asdict(slow.episode)
    return fast.episode


def test_the_teachers_decisions_play_the_same_whole_as_tick_by_tick():
    taught = play_unseen(DEFAULT_ENV, 1000, TIDY).live
    decisions = encode_actions(taught.actions, TASKS[DEFAULT_ENV], SETTINGS).actions
    assert assert_same_play(DEFAULT_ENV, decisions[:300]).steps == 1200


@pytest.mark.parametrize(("env_id", "options"), [(DEFAULT_ENV, KIT), ("MineRLNavigateDense-v0", None)])
def test_so_do_item_actions_from_a_custom_start_and_the_compass(env_id, options):
    sizes = MineRLToMLAgentWrapper.get_brain_params(env_id, SETTINGS).vector_action_space_size
    decisions = np.random.default_rng(0).integers(sizes, size=(80, len(sizes)))
    assert len(assert_same_play(env_id, decisions, options).history) > 5


def test_a_still_player_sees_cracks_drops_and_changed_blocks():
    env, kept, frames = minerl_sim.make(DEFAULT_ENV), Renderer(), set()
    env.reset(seed=1000, options=KIT)
    env.step({"camera": (40, 0), "equip": "stone_pickaxe"})
    for tick in range(60):
        env.step_unseen({"attack": tick < 30})
        if tick == 55:
            set_block(env.terrain, *(env.game["position"].astype(int) + np.array([-1, 0, -1])), blocks.TORCH)
        pose, crack, drops, _ = view_of(boxed(env.game))
        frame = kept.draw(env.terrain, pose, 6000.0, crack, drops)
        assert np.array_equal(frame, Renderer().draw(env.terrain, pose, 6000.0, crack, drops))
        frames.add(frame.tobytes())
    assert 5 < len(frames) < 60
