import logging

import numpy as np
import pytest

from mlagents_wrapper import MineRLToMLAgentWrapper
from mlagents_wrapper.tasks import ITEMS
from tests.learning import BRAIN, PPO, gym_recipe
from tests.streams import idle_episode, write_stream
from tests.toys import ScriptedEnv, observation
from trainers import PPOTrainer
from trainers.settings import UnityTrainerException


@pytest.fixture
def demos(tmp_path):
    """Nine planks, the first of them rewarded, and dirt that is not."""
    episode = idle_episode(30, [1024])
    episode.rewards[4] = 2
    episode.inventory[5:, ITEMS.index("planks")], episode.inventory[10:, ITEMS.index("planks")] = 4, 9
    episode.inventory[15:, ITEMS.index("dirt")] = 5
    write_stream(tmp_path, episode=episode)
    return tmp_path


def progress_rewards(demo_path, *inventories, **changes):
    parameters = PPO | {"demo_path": demo_path, "reward_signals": {"progress": {"strength": 2}}}
    trainer = PPOTrainer(BRAIN, 10, parameters | changes)
    env = MineRLToMLAgentWrapper(ScriptedEnv([(observation(**held), 0, False, {}) for held in inventories]))
    info = env.reset()
    for _ in inventories:
        decided = trainer.policy.get_action(info)
        trainer.add_experiences(info, info := env.step(decided.action), decided)
    trainer._rollout.close_all()
    return trainer._signals["progress"].rewards(trainer._rollout)


@pytest.mark.parametrize("changes", [{}, {"use_recurrent": True, "sequence_length": 7}])
def test_it_pays_for_new_highs_of_rewarded_items_up_to_the_demonstrated_amount(demos, changes):
    held = [{"planks": 1}, {"planks": 4}, {}, {"planks": 4}, {"dirt": 3, "log": 1}, {"planks": 25}]
    np.testing.assert_allclose(progress_rewards(demos, *held, **changes), [2, 2, 0, 0, 0, 2], atol=1e-5)


def test_it_says_when_there_is_nothing_to_pay_for(tmp_path, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("minerl_agent"), "propagate", True)
    write_stream(tmp_path, episode=idle_episode(30, [1024]))
    assert not progress_rewards(tmp_path, {"planks": 1}).any()
    assert "pays nothing" in caplog.text


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"mirror": True}, "mirror works only on MineRL"),
        ({"reward_signals": {"progress": {}}}, "progress works only on MineRL"),
        ({"use_previous_action": ["yaw"]}, "use_previous_action names 'yaw'"),
    ],
)
def test_settings_that_need_minerl_are_refused_elsewhere(changes, message):
    with pytest.raises(UnityTrainerException, match=message):
        PPOTrainer(gym_recipe("Aim").make().brain_parameters, 10, PPO | changes)
