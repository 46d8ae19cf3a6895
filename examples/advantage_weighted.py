"""Advantage-weighted cloning (Peng et al., arXiv:1910.00177), of the demonstrations and of its own play.

Run it with any flags of `minerl-agent run`, or pass it to a command as --plugin.
"""

import sys
from typing import Any

import keras
import tensorflow as tf

import minerl_agent
import trainers

OUTCOMES = ("rewards", "done", "discounted_returns", "next_observation")
MOST_WEIGHT = 20


class AdvantageWeighted(trainers.OnPolicyTrainer):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.value = self.add_head("value", make_critic)
        self.train = self.gradient_step(self.loss)
        self.demonstrated = self.demonstration_batches(*OUTCOMES)

    def loss(self, distribution: Any, batch: Any) -> tuple[tf.Tensor, dict[str, tf.Tensor]]:
        scale = self.settings.trainer_options.get("return_scale", 100)
        value = self.value(batch["features"])[:, 0]
        value_loss = tf.reduce_mean(batch["masks"] * (value - batch["discounted_returns"] / scale) ** 2)

        next_value = self.value(self.next_features(batch))[:, 0] * (1 - batch["done"])
        advantage = tf.stop_gradient(batch["rewards"] / scale + self.gamma * next_value - value)
        advantage = (advantage - tf.reduce_mean(advantage)) / (tf.math.reduce_std(advantage) + 1e-8)
        weight = tf.minimum(tf.exp(advantage), MOST_WEIGHT)
        log_prob = tf.reduce_sum(distribution.log_probs(batch["actions"]), axis=1)
        policy_loss = -tf.reduce_mean(batch["masks"] * weight * log_prob)
        return policy_loss + value_loss, {"Losses/Policy Loss": policy_loss, "Losses/Value Loss": value_loss}

    def learn(self) -> None:
        for played in self.minibatches(*OUTCOMES):
            self.train(played)
            self.train(next(self.demonstrated))


def make_critic() -> keras.Model:
    return keras.Sequential([keras.layers.Dense(64, "relu"), keras.layers.Dense(1)])


trainers.register_trainer("advantage_weighted", AdvantageWeighted)

if __name__ == "__main__":
    minerl_agent.main(["run", "--set", "trainer=advantage_weighted", *sys.argv[1:]])
