"""A user's encoder, auxiliary loss, callback, reward signal and trainer, through the library."""

import numpy as np
import pytest

import trainers
from mlagents_wrapper.support.errors import UserError
from tests.helpers.learning import (
    PPO,
    SMALL,
    expert_buffer,
    gym_pool,
    gym_spec,
    learn,
    score_on,
    trained_on,
    weights,
)
from trainers import BCTrainer, Policy, PPOTrainer
from trainers.data.observations import observe
from trainers.networks import encoders
from trainers.runtime.backend import keras, tf
from trainers.runtime.model_file import read_stored

pytestmark = pytest.mark.usefixtures("own_extensions")
CLONING = SMALL | {"max_steps": 6, "batches_per_epoch": 3, "batch_size": 16, "precision": "float32"}
SHORT_PPO = {"max_steps": 140, "buffer_size": 64, "num_epoch": 1, "precision": "float32"}


def stock_layers(shape):
    frozen = keras.layers.Conv2D(4, 3, strides=2, trainable=False)
    learned = keras.layers.Conv2D(4, 3, strides=2, kernel_regularizer="l2")
    image = keras.Input(shape)
    return keras.Model(
        image, keras.layers.Dropout(0.5)(keras.layers.BatchNormalization()(learned(frozen(image))))
    )


def cloner(task, **changes):
    load = changes.pop("load", False)
    brain = gym_spec(task).make().brain_parameters
    return BCTrainer(brain, CLONING | changes, load=load, demonstrations=expert_buffer(task, 10))


def users_variables(policy):
    return [variable.numpy() for variable in policy.network.encoders[0].user_variables]


def test_a_keras_encoder_is_trained_saved_and_resumed_and_acts_without_dropout(tmp_path, own_extensions):
    trainers.register_encoder("mine", stock_layers)
    whole, broken = (cloner("Panel", vis_encode_type="mine", model_path=tmp_path / name) for name in "ab")
    first = users_variables(whole.policy)
    for trainer in (whole, whole, broken):
        trainer.update_policy()
    broken.save_model()
    resumed = cloner("Panel", vis_encode_type="mine", model_path=tmp_path / "b", load=True)
    resumed.update_policy()
    np.testing.assert_allclose(weights(resumed), weights(whole), atol=1e-6)
    # Only the frozen layer's kernel and bias stay. Batch norm's moving statistics are among the rest.
    unchanged = list(map(np.array_equal, first, users_variables(whole.policy)))
    assert unchanged == [True, True] + [False] * 7

    whole.save_model()
    loaded, images = Policy.load(tmp_path / "a", precision="float32"), np.full((2, 40, 40, 3), 9, np.uint8)
    images = np.resize(images, (2, *loaded.brain.camera_resolutions[0]))
    features = loaded.network.encoders[0](images).numpy()
    assert np.array_equal(features, whole.policy.network.encoders[0](images)) and np.allclose(
        *features, atol=1e-5
    )

    trainers.register_encoder("mine", lambda _: keras.layers.Conv2D(4, 3, strides=2))
    with pytest.raises(UserError, match="encoder mine whose layers differ"):
        Policy.load(tmp_path / "a")
    own_extensions()
    with pytest.raises(UserError, match=r"needs the encoder 'mine', from test_extensions\.py.*--plugin"):
        Policy.load(tmp_path / "a")


def test_ppo_starts_each_update_at_a_ratio_of_one_and_still_fits_batch_norm():
    trainers.register_encoder("mine", stock_layers)
    trainer = trained_on("Panel", SHORT_PPO | {"vis_encode_type": "mine", "batch_size": 128})
    assert trainer.stats["Policy/Approximate KL"][0] < 1e-9
    assert users_variables(trainer.policy)[6].any()  # the moving mean


def test_augmentation_is_off_while_acting():
    trainers.register_encoder("mine", lambda _: keras.layers.RandomTranslation(0.3, 0.3))
    policy, step = cloner("Panel", vis_encode_type="mine").policy, gym_spec("Panel").make().reset(0)
    batch = observe(step, policy.network.layout)
    acting, again, training = (
        policy.network(batch, **flag).features for flag in ({}, {}, {"training": True})
    )
    assert np.array_equal(acting, again) and not np.array_equal(acting, training)


def test_layers_shared_between_networks_are_refused():
    backbone = keras.layers.Conv2D(2, 3)
    trainers.register_encoder("mine", lambda _: backbone)
    with pytest.raises(UserError, match="reuses trainable layers"):
        trained_on("Panel", SHORT_PPO | {"vis_encode_type": "mine", "reward_signals": {"curiosity": {}}})


def test_a_trainer_may_take_a_name_that_we_refuse_and_starts_at_its_whole_rate():
    class Mine(trainers.OnPolicyTrainer):
        def learn(self):
            self.record({"rate": self.learning_rate(), "terminal": self.rollout.is_terminal.sum()})

    trainers.register_trainer("sac", Mine)
    settings = PPO | {"trainer": "sac", "max_steps": 128, "buffer_size": 64}
    trainer = Mine(gym_spec("DripEnds").make().brain_parameters, settings)
    with gym_pool("DripEnds") as pool:
        learn(pool, trainer, 128)
    assert trainer.stats["rate"] == pytest.approx([2e-3, 1e-3])
    assert sum(trainer.stats["terminal"]) == len(trainer.stats["Environment/Episode Length"]) > 0


def test_our_convolutions_take_a_kernel_that_their_stride_does_not_divide(monkeypatch):
    monkeypatch.setitem(encoders.CONVOLUTIONS, "simple", [(4, 3, 2), (4, 3, 2)])
    trainer = cloner("Panel")
    before = weights(trainer)
    trainer.update_policy()
    assert not np.array_equal(before, weights(trainer))


class PredictsReward(keras.layers.Layer):
    def __init__(self, brain):
        super().__init__()
        self.head, self.unused = keras.layers.Dense(1), self.add_weight((3,))

    def call(self, features, batch):
        return tf.square(self.head(features)[:, 0] - batch["rewards"] - 1)


def test_an_auxiliary_head_learns_shapes_the_encoder_and_goes_on_from_cloning_to_ppo(tmp_path):
    trainers.register_auxiliary_loss("reward", PredictsReward)
    uses = {"auxiliary_losses": {"reward": 1}}
    weak, strong = (
        cloner(
            "Panel",
            auxiliary_losses={"reward": weight},
            model_path=tmp_path,
            batches_per_epoch=40,
            max_steps=99,
        )
        for weight in (1e-9, 1)
    )
    weak.update_policy()
    strong.update_policy()
    losses = strong.stats["Losses/Auxiliary reward"]
    assert losses[-1] < losses[0] / 2
    kernels = [each.policy.network.named_weights["camera0/conv0/kernel"].numpy() for each in (weak, strong)]
    assert np.abs(kernels[0] - kernels[1]).max() > 1e-3

    strong.save_model()
    assert Policy.load(tmp_path).about["step"] == 40
    ppo = uses | SHORT_PPO | {"init_path": tmp_path, "model_path": tmp_path / "ppo"}
    heads = []
    for steps in (0, 140):
        trained_on("Panel", ppo | {"max_steps": steps}).save_model()
        heads.append(read_stored(tmp_path / "ppo/model.npz").arrays["auxiliary/reward/1"])
    assert np.array_equal(heads[0], read_stored(tmp_path / "model.npz").arrays["auxiliary/reward/1"])
    assert not np.array_equal(*heads)


def test_a_callback_sees_each_update_and_episode_and_ppo_logs_its_diagnostics():
    class Listener(trainers.Callback):
        updates, scores = [], []

        def on_update(self, trainer, statistics):
            self.updates.append(statistics)
            trainer.stop_training = len(self.updates) == 2

        def on_episode(self, trainer, score, steps):
            self.scores.append(score)

    trainers.register_callback(Listener())
    trainer = trained_on("Aim", {"max_steps": 10**6, "buffer_size": 128, "learning_rate": 0.05})
    assert trainer.step < 300 and Listener.scores == trainer.stats["Environment/Cumulative Reward"] != []
    assert "Environment/Cumulative Reward" in Listener.updates[-1]
    for update in Listener.updates:
        assert 0 < update["Policy/Clip Fraction"] < 1 and update["Policy/Explained Variance"] <= 1
        for tag in ("Policy/Approximate KL", "Policy/Gradient Norm", "Performance/Steps per Second"):
            assert update[tag] > 0


def test_a_reward_signal_alone_teaches_a_continuous_task_and_keeps_its_variables(tmp_path):
    class Imitation(trainers.RewardSignal):
        def __init__(self, name, settings, trainer):
            super().__init__(name, settings, trainer)
            self.calls = keras.Variable(0)
            trainer.keep_in_checkpoints(name, [self.calls])
            made.append(self)

        def rewards(self, rollout):
            self.calls.assign_add(1)
            return rollout["rewards"]

    made = []
    trainers.register_reward_signal("mine", Imitation)
    settings = {"reward_signals": {"mine": {"gamma": 0.1}}, "learning_rate": 5e-3, "model_path": tmp_path}
    trainer = trained_on("Aim", settings | {"max_steps": 10_000})
    assert score_on("Aim", trainer.policy) > -1 and "Policy/Mine Reward" in trainer.stats
    trainer.save_model()
    PPOTrainer(trainer.policy.brain, 1, PPO | settings, load=True)
    assert made[1].calls.numpy() == made[0].calls.numpy() > 0


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: trainers.register_encoder("resnet", stock_layers), "taken"),
        (lambda: trainers.register_trainer("../up", object), "lower-case"),
        (lambda: trainers.register_encoder("mine", stock_layers((9, 9, 3))), "a function that makes"),
        (lambda: trainers.register_callback(trainers.Callback), r"pass Callback\(\)"),
        (lambda: cloner("Aim", auxiliary_losses={"absent": 1}), "auxiliary_losses.absent.*--plugin"),
        (lambda: cloner("Aim", trainer="absent"), "'trainer'.*ppo.*--plugin"),
        (lambda: cloner("Aim", reward_signals={"absent": {}}), "reward_signals.absent"),
        (lambda: cloner("Aim", auxiliary_losses={"scalar": 1}), "a loss for each row"),
        (lambda: cloner("Panel", vis_encode_type="nothing"), "must return a Keras model"),
    ],
)
def test_mistakes_are_named(mistake, message):
    class Scalar(PredictsReward):
        def call(self, features, batch):
            return tf.reduce_mean(self.head(features))

    trainers.register_auxiliary_loss("scalar", Scalar)
    trainers.register_encoder("nothing", lambda _: None)
    with pytest.raises(UserError, match=message):
        mistake()
