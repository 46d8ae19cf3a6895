"""What PPO leaves alone in a clone."""

from itertools import count

import numpy as np
import pytest

from tests.helpers.learning import PPO, gym_pool, learn, trained_on, weights
from trainers import Policy, PPOTrainer
from trainers.loop import play

SHORT = {"blind_branches": ["action1"], "max_steps": 100, "buffer_size": 32, "batch_size": 16}
SHORT |= {"precision": "float32"}


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("clone")
    trained_on("Panel", SHORT | {"max_steps": 0, "model_path": folder}).save_model()
    return folder


@pytest.mark.parametrize(
    ("parts", "prefixes"), [([], ()), (["blind_branches"], ("blind",)), (["image_encoder"], ("camera",))]
)
def test_only_the_frozen_parts_stay_as_they_are(clone, parts, prefixes):
    trainer = trained_on("Panel", SHORT | {"init_path": clone, "frozen_parts": parts})
    before, after = (policy.network.named_weights for policy in (Policy.load(clone), trainer.policy))
    kernels = {name for name in before if name.endswith("kernel")}
    kept = {name for name in kernels if np.array_equal(before[name], after[name])}
    assert kept == {name for name in kernels if name.startswith(prefixes)}
    assert bool(kept) == bool(parts)


def test_reusing_a_frozen_encoders_output_learns_the_same(clone):
    parameters = SHORT | {"init_path": clone, "frozen_parts": ["image_encoder"]}
    reusing = trained_on("Panel", parameters)
    encoding = PPOTrainer(reusing.policy.brain, 10, PPO | parameters)
    assert reusing._reuses_encoding
    assert "visual_obs0" not in reusing.rollout.buffer.update_buffer
    encoding._reuses_encoding = False
    encoding._keeps_frames = True
    with gym_pool("Panel") as pool:
        learn(pool, encoding, SHORT["max_steps"])
    assert np.allclose(weights(reusing), weights(encoding), atol=1e-4)


def test_a_checkpoint_during_an_update_holds_that_update(clone, tmp_path):
    parameters = PPO | SHORT | {"init_path": clone, "model_path": tmp_path, "async_updates": True}
    parameters |= {"frozen_parts": ["image_encoder", "blind_branches"]}
    trainer = PPOTrainer(Policy.load(clone).brain, 1, parameters)
    before = weights(trainer)
    with gym_pool("Panel") as pool:
        pool.start(count())
        for _ in play(pool, trainer.policy, trainer, stop=lambda: trainer._background.has_update):
            if trainer._background.has_update:
                trainer.save_model()
    resumed = PPOTrainer(trainer.policy.brain, 1, parameters, load=True)
    assert resumed.step == trainer.step
    assert np.array_equal(weights(resumed), weights(trainer))
    assert not np.array_equal(weights(resumed), before)
