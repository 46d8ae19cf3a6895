import numpy as np
import pytest

from minerl_agent.configuration.flags import Flags
from minerl_agent.training.preflight.settling import settle
from mlagents_wrapper import MineRLToMLAgentWrapper
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import ITEMS, get_task
from tests.helpers.learning import PPO
from tests.helpers.streams import DIAMOND, idle_episode, write_stream
from trainers import PPOTrainer
from trainers.rewards.gathering import worths_of_amounts

IRON = get_task("MineRLObtainIronPickaxe-v0")


def test_a_unit_is_worth_the_share_of_players_who_held_it_and_an_item_is_worth_1():
    worths = worths_of_amounts(np.array([[1, 0], [3, 0]]))
    assert worths.tolist() == [[0, 0], [0.5, 0], [0.75, 0], [1, 0]]


def write_run(root, name, task, **counts):
    episode = idle_episode(10, [task.goal_reward], task)
    for item, count in counts.items():
        episode.inventory[3:6, ITEMS.index(item)] = count
    write_stream(root, f"v3_{name}", episode, task)


def rewards_of_six_steps(trainer):
    brain = trainer.policy.brain
    inventories = [{}, {"log": 1}, {"dirt": 1}, {"log": 1}, {"log": 9}, {"log": 10, "cobblestone": 2}]
    info = None
    for counts in inventories:
        seen = {"pov": np.zeros((64, 64, 3), np.uint8), "inventory": dict.fromkeys(ITEMS, 0) | counts}
        before = info
        action = {} if before else None
        info = MineRLToMLAgentWrapper.create_brain_info(seen, 0, brain, action=action, previous=before)
        if before:
            trainer.add_experiences(before, info, trainer.policy.get_action(before).outputs)
    trainer.rollout.close_all()
    return trainer._signals["gathering"].rewards(trainer.rollout)


def test_foresight_adds_its_share_of_the_forecasts_change(tmp_path):
    write_run(tmp_path, "many", DIAMOND, log=3)
    brain = MineRLToMLAgentWrapper.get_brain_params(DIAMOND.env_id)
    rewards = []
    for share in (0, 0.4, 0.8):
        signals = {"gathering": {"foresight": share, "demo_path": tmp_path}}
        rewards.append(rewards_of_six_steps(PPOTrainer(brain, 1, PPO | {"reward_signals": signals})))
    plain, some, twice = rewards
    assert np.abs(some - plain).max() > 1e-3
    assert twice - plain == pytest.approx(2 * (some - plain), abs=1e-5)


@pytest.mark.parametrize("changes", [{}, {"use_recurrent": True, "sequence_length": 4, "memory_size": 4}])
@pytest.mark.parametrize("dead_reckoning", [False, True])
def test_it_pays_for_new_highs_up_to_what_the_tasks_own_players_held(tmp_path, dead_reckoning, changes):
    write_run(tmp_path, "few", DIAMOND, log=1, cobblestone=100, dirt=5)
    write_run(tmp_path, "many", DIAMOND, log=3, cobblestone=100)
    write_run(tmp_path, "other", IRON, log=50)
    brain = MineRLToMLAgentWrapper.get_brain_params(DIAMOND.env_id, {"dead_reckoning": dead_reckoning})
    parameters = PPO | changes | {"demo_path": tmp_path, "demonstrations": {"extra": {IRON.env_id: 1}}}
    trainer = PPOTrainer(brain, 1, parameters | {"reward_signals": {"gathering": {}}})

    assert rewards_of_six_steps(trainer) == pytest.approx([0.5, 0, 0, 0.5, 0.02])


def signals_of(*assignments, env=None):
    settled = settle(Flags("diamond", assignments, backend="sim", env=env))
    return set(settled.setup.settings.ppo.active_signals)


def test_the_presets_signal_gives_way_where_there_is_nothing_to_learn_it_from():
    assert signals_of() == {"extrinsic", "gathering"}
    assert signals_of("cloning=none") == {"extrinsic"}
    assert signals_of(env="MineRLTreechop-v0") == {"extrinsic"}


def test_the_users_own_is_kept_or_refused():
    asked = "reward_signals.gathering.strength=2"
    assert signals_of(asked, "cloning=none") == {"extrinsic", "gathering"}
    with pytest.raises(UserError, match="needs one of MineRL's Obtain tasks"):
        signals_of(asked, env="MineRLTreechop-v0")
