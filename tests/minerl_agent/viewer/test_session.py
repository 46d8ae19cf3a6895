"""What the window shows and saves, without a window."""

from pathlib import Path

import numpy as np
import pytest

import minerl_sim
from minerl_agent.viewer.item_actions import counts, offers
from minerl_agent.viewer.pilots import ModelPilot, TeacherPilot
from minerl_agent.viewer.session import Session
from minerl_sim.physics.inventory import give
from minerl_sim.rules import ITEM_IDS
from mlagents_wrapper import MineRLToMLAgentWrapper
from mlagents_wrapper.dataset.discovery import find_streams, holds_human_data
from mlagents_wrapper.encoding.actions import branches, decode_actions
from mlagents_wrapper.encoding.ticks import actions_to_dicts
from mlagents_wrapper.tasks import DEFAULT_ENV


def supply(env, **items):
    for item, count in items.items():
        for _ in range(count):
            give(env.game, ITEM_IDS[item])


def test_across_a_takeover_the_model_sees_what_the_wrapper_would_show(policy, monkeypatch):
    settings, asked, get_action = policy.brain.wrapper_settings, [], policy.get_action

    def noted(info, rng):
        asked.append((info, answer := get_action(info, rng)))
        return answer

    monkeypatch.setattr(policy, "get_action", noted)
    session = Session(DEFAULT_ENV, 5, ModelPilot(policy))
    wrapper = MineRLToMLAgentWrapper(minerl_sim.make(DEFAULT_ENV), settings)
    wrapper.reset(5)
    for env in (session.env, wrapper.env):
        supply(env, log=2, stone_axe=1)
    choices = branches(session.task, settings)
    dive = {"pitch": choices["pitch"][-1]}
    persons = [{"craft": "planks"}, {"equip": "stone_axe", "move": "forward"}, *[dive] * 6]
    for turn in [None, *persons, None, None]:
        if turn is None:
            decision = asked[-1][1].action
            for _ in range(session.pilot.ticks_to_decision):
                session.step_pilot()
        else:
            decision = np.array([[each.index(turn.get(name, each[0])) for name, each in choices.items()]])
            for keys in actions_to_dicts(decode_actions(decision, session.task, settings), session.task):
                session.step_person(keys | {"camera": tuple(keys["camera"])})
        expected, (seen, answer) = wrapper.step(decision), asked[-1]
        np.testing.assert_allclose(seen.vector_observations, expected.vector_observations, atol=1e-4)
        np.testing.assert_array_equal(seen.visual_observations, expected.visual_observations)
        np.testing.assert_array_equal(seen.memories, asked[-2][1].memory)
        if turn is None or "move" in turn:
            assert seen.previous_vector_actions[0, 0] == decision[0, 0]
    for odds, chosen in zip(session.pilot.odds(), answer.action[0], strict=True):
        assert odds.probabilities.sum() == pytest.approx(1) and odds.choice == choices[odds.name][chosen]


def test_the_teacher_carries_on_after_a_long_takeover():
    session = Session(DEFAULT_ENV, 0, TeacherPilot("tidy"))
    session.step_pilot()
    session.env.game["ticks"] += 2000  # longer than it waits for an item
    supply(session.env, log=3)
    session.step_person({"camera": (-40, 120)})
    while not counts(session.env)["planks"] and session.ticks < 100:
        session.step_pilot()
    assert counts(session.env)["planks"] and not session.gave_up


def test_offers_say_what_is_missing():
    session = Session(DEFAULT_ENV, 0)
    supply(session.env, planks=3, stick=2, crafting_table=1)

    def offer(item):
        return next(each[2:] for each in offers(session.env) if each.item == item)

    assert offer("furnace") == (False, "8 cobblestone")
    assert offer("wooden_pickaxe") == (False, "face a crafting table")
    session.step_person({"camera": (42, 0), "place": "crafting_table"})
    assert offer("wooden_pickaxe") == (True, "3 planks + 2 stick")


@pytest.mark.parametrize("env_id", ["MineRLTreechop-v0", "MineRLNavigateDense-v0"])
def test_runs_are_kept_unless_idle_or_discarded(env_id):
    session = Session(env_id, 0, root=(root := Path("played")))
    session.step_person({})
    assert session.save() is None
    session.step_person({"forward": 1})
    session.next_world()
    session.step_person({"jump": 1})
    session.restart()
    (stream,) = find_streams(root)
    session.step_person({"jump": 1})
    saved = session.save()
    session.restart()
    assert saved.exists() and stream.metadata()["duration_steps"] == 2
    assert stream.played_by_person and stream.logs_commands and not holds_human_data(root)
