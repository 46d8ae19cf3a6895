"""Chained and blind branches."""

import itertools

import numpy as np
import pytest

from mlagents_wrapper import BrainInfo, BrainParameters, MineRLToMLAgentWrapper
from mlagents_wrapper.support.errors import UserError
from tests.helpers.learning import BRAIN, SMALL, gym_spec, score_on, trained_on
from trainers import BCTrainer, Buffer
from trainers.networks.distributions import draw_noise
from trainers.policy import Policy
from trainers.settings import NetworkSettings

TRIO = BrainParameters("trio", 1, 1, [], [2, 3, 2], ["a", "b", "c"], "discrete")


def shaken(brain, **settings):
    """A network whose every weight matters."""
    network, rng = Policy(brain, NetworkSettings(**settings)).network, np.random.default_rng(0)
    for weight in network.named_weights.values():
        weight.assign_add(rng.normal(0, 0.1, weight.shape).astype(np.float32))
    return network


def test_a_chained_clone_keeps_together_what_was_done_together():
    buffer, side = Buffer(), np.arange(200) % 2
    for key, rows in {
        "vector_obs": np.ones((200, 1)),
        "actions": np.c_[side, 2 * side, 1 - side],
        "done": side,
    }.items():
        buffer.update_buffer[key].extend(rows)
    flags = np.zeros(500, bool)
    info, shown = BrainInfo([], np.ones((500, 1)), flags, flags, flags, list(range(500)), flags), {}
    for chained in (False, True):
        parameters = SMALL | {"max_steps": 200, "batches_per_epoch": 200, "chain_branches": chained}
        trainer = BCTrainer(TRIO, parameters, demonstrations=buffer)
        trainer.update_policy()
        drawn = trainer.policy.get_action(info).action.tolist()
        shown[chained] = [drawn.count(action) / 500 for action in ([0, 0, 1], [1, 2, 0])]
    assert max(shown[False]) < 0.2 and min(shown[True]) > 0.4


def test_chained_actions_are_drawn_as_often_as_their_probabilities_say():
    network, actions = (
        shaken(TRIO, chain_branches=True),
        np.int32(list(itertools.product((0, 1), (0, 1, 2), (0, 1)))),
    )
    given = network({"vector_obs": np.ones((12, 1), np.float32), "actions": actions}).distribution
    probabilities = np.exp(np.sum(given.log_probs(actions), axis=1))
    noise = draw_noise(TRIO, 20_000, np.random.default_rng(0))
    drawn = network({"vector_obs": np.ones((20_000, 1), np.float32), "noise": noise}).distribution.sample(
        noise
    )
    assert probabilities.sum() == pytest.approx(1)
    assert np.bincount(drawn.numpy() @ [6, 2, 1], minlength=12) / 20_000 == pytest.approx(
        probabilities, abs=0.012
    )


def test_ppo_learns_with_chained_and_masked_branches():
    assert score_on("Panel", trained_on("Panel", {"chain_branches": True, "max_steps": 2000}).policy) > 8


def test_a_blind_branch_ignores_the_image_and_the_other_branches():
    network = shaken(BRAIN, blind_branches=["craft"], chain_branches=True)
    batch = {key: np.zeros((4, *shape), dtype) for key, (shape, dtype) in network.layout.items()}
    batch["actions"] = np.zeros((4, 12), np.int32)
    batch["visual_obs0"][1], batch["actions"][2], batch["vector_obs"][3] = 200, 1, 1
    probabilities = network(batch).distribution.parameters.numpy()
    for branch, unchanged in (("craft", [True, True, False]), ("place", [False, False, False])):
        plain, *others = probabilities[:, BRAIN.vector_action_descriptions.index(branch)]
        assert [np.allclose(plain, other) for other in others] == unchanged


def test_branch_names_are_checked_and_one_config_serves_every_minerl_task():
    parameters = SMALL | {"max_steps": 1, "blind_branches": ["craft"], "branch_weights": {"place": 2}}
    treechop = MineRLToMLAgentWrapper.get_brain_params("MineRLTreechop-v0")
    assert not any(
        "blind" in name for name in BCTrainer(treechop, parameters, False).policy.network.named_weights
    )
    with pytest.raises(UserError, match="branch_weights names 'plaice'"):
        BCTrainer(BRAIN, parameters | {"branch_weights": {"plaice": 2}}, False)
    with pytest.raises(UserError, match="chain_branches needs discrete actions"):
        BCTrainer(
            gym_spec("Aim").make().brain_parameters, SMALL | {"max_steps": 1, "chain_branches": True}, False
        )


@pytest.mark.parametrize(
    ("changes", "message"),
    [({"mirror": True}, "mirror works only on MineRL"), ({"use_previous_action": ["yaw"]}, "names 'yaw'")],
)
def test_settings_that_need_minerl_are_refused_elsewhere(changes, message):
    with pytest.raises(UserError, match=message):
        BCTrainer(TRIO, SMALL | {"max_steps": 1} | changes, False)
