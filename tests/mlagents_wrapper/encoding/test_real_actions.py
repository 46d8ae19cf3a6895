"""The codec on two people's runs to an iron pickaxe."""

import numpy as np
import pytest

from benchmarks.iron_pickaxe_play import TASK, median_ticks, peoples_milestones, read_action_log
from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.precedence import load_settings
from mlagents_wrapper.encoding.actions import decode_actions, encode_actions
from mlagents_wrapper.tasks import BUTTONS


@pytest.fixture(params=[1, 2])
def recorded(request, shared_data):
    return read_action_log(shared_data / f"minerl/item_actions/run_{request.param}.npz")


@pytest.fixture(params=[1, 4])
def wrapper(request):
    return load_settings(Flags("diamond", (f"wrapper.frame_skip={request.param}",)), "diamond").wrapper


def replayed(recorded, wrapper):
    starts, actions, _ = encode_actions(recorded, TASK, wrapper, carry_clipped=True)
    return starts, decode_actions(actions, TASK, wrapper)


def test_every_item_action_comes_back_in_its_order(recorded, wrapper):
    _, played = replayed(recorded, wrapper)
    theirs = recorded.items[recorded.items.any(axis=1)]
    assert len(theirs) >= 10
    assert np.array_equal(played.items[played.items.any(axis=1)], theirs)


def test_the_view_stays_within_a_few_degrees_of_the_persons(recorded, wrapper):
    starts, played = replayed(recorded, wrapper)
    theirs = recorded.camera.cumsum(axis=0)[np.append(starts[1:], 0) - 1]
    ours = played.camera.cumsum(axis=0)[wrapper.frame_skip - 1 :: wrapper.frame_skip]
    errors = np.abs(ours - theirs)
    assert np.abs(recorded.camera).sum() > 5000
    assert errors.mean() < 1.5
    assert errors[-1].max() < 5


def test_a_decision_holds_the_keys_that_were_held_throughout_and_no_others_than_were_touched(
    recorded, wrapper
):
    starts, played = replayed(recorded, wrapper)
    held = played.buttons[:: wrapper.frame_skip]
    assert not (held & ~np.logical_or.reduceat(recorded.buttons, starts)).any()
    dropped = np.logical_and.reduceat(recorded.buttons, starts) & ~held
    assert not dropped[:, [BUTTONS.index("attack"), BUTTONS.index("jump")]].any()
    assert dropped.any(axis=1).mean() < 0.01  # opposite keys, held together


def test_the_benchmark_reads_the_published_medians_from_the_chains(shared_data):
    figures = median_ticks(peoples_milestones(shared_data / "minerl/ironpickaxe_chains.json"))
    items = "wooden_pickaxe", "stone_pickaxe", "iron_ore", "iron_pickaxe"
    assert figures["successful runs"] == "189"
    assert [figures[f"median tick of {item}"] for item in items] == ["1,305", "2,842", "4,370", "5,651"]
