import numpy as np
import pytest

from mlagents_wrapper import MineRLToMLAgentWrapper
from mlagents_wrapper.tasks import BUTTONS, ITEM_ACTIONS, ITEMS, TASKS
from tests.helpers.streams import ALL_REWARDS, idle_episode, write_stream
from trainers import demo_to_buffer
from trainers.runtime.model_file import REHEARSAL_MODEL, read_stored


@pytest.mark.parametrize("dead_reckoning", [False, True])
@pytest.mark.parametrize("env_id", TASKS)
def test_each_feature_has_a_name_of_its_own(env_id, dead_reckoning):
    brain = MineRLToMLAgentWrapper.get_brain_params(env_id, {"dead_reckoning": dead_reckoning})
    names = brain.vector_observation_descriptions
    assert len(names) == len(set(names)) == brain.vector_observation_space_size


def test_a_stored_model_has_them_too():
    brain = read_stored(REHEARSAL_MODEL).brain
    assert len(brain.vector_observation_descriptions) == brain.vector_observation_space_size


def test_the_names_say_what_happened(tmp_path):
    episode = idle_episode(41, ALL_REWARDS)
    episode.inventory[:, ITEMS.index("stone_axe")] = 1
    episode.inventory[:5, ITEMS.index("stick")] = 16
    episode.inventory[10:, ITEMS.index("log")] = 3
    episode.actions.camera[0] = 67.5, 0
    episode.actions.items[1, 1] = ITEM_ACTIONS["equip"].index("stone_axe")
    episode.actions.buttons[10:40, BUTTONS.index("right")] = True
    folder = write_stream(tmp_path, episode=episode)
    settings = {"dead_reckoning": True, "inventory_thresholds": [1, 3, 4]}
    brain, buffer = demo_to_buffer(folder, 1, settings=settings)
    seen = dict(
        zip(brain.vector_observation_descriptions, buffer.update_buffer["vector_obs"][40], strict=True)
    )
    expected = {
        "inventory/log>=3": 1,
        "inventory/log>=4": 0,
        "inventory/stick>=1": 0,
        "ever_held/stick": 1,
        "most_held/stick": np.sqrt(16) / 8,
        "tool/stone_axe": 1,
        "tool/none": 0,
        "quiet_ticks>=16": 1,
        "quiet_ticks>=32": 0,
        "pitch/45..60": 1,
        "pitch/60..75": 0.5,
        "depth/0..4": 0.25,
        "time_used": 40 / 18000,
        "gained/log/30": 0.5,
        "gained/dirt/30": 0,
        "walked/16/ahead": 0,
        "walked/16/right": 1 - (15 / 16) ** 30,
        "attacked/64/down": 0,
    }
    assert {name: seen[name] for name in expected} == pytest.approx(expected)
