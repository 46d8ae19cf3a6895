"""A trainer of your own: REINFORCE, with normalised returns.

Run it with any flags of `minerl-agent run`, or pass it to a command as --plugin.
"""

import sys
from typing import Any

import tensorflow as tf

import minerl_agent
import trainers


def loss(distribution: Any, batch: Any) -> tuple[tf.Tensor, dict[str, tf.Tensor]]:
    log_prob = tf.reduce_sum(distribution.log_probs(batch["actions"]), axis=1)
    value = -tf.reduce_mean(log_prob * batch["returns"] * batch["masks"])
    return value, {"Losses/Policy Loss": value}


class Reinforce(trainers.OnPolicyTrainer):
    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.train = self.gradient_step(loss)

    def learn(self) -> None:
        gamma = self.settings.trainer_options.get("discount", 0.98)
        returns = self.rollout["rewards"]
        is_last = self.rollout.is_last
        for step in reversed(range(len(returns))):
            if not is_last[step]:
                returns[step] += gamma * returns[step + 1]
        self.rollout["returns"] = (returns - returns.mean()) / (returns.std() + 1e-8)
        for batch in self.minibatches("returns"):
            self.train(batch)


trainers.register_trainer("reinforce", Reinforce)

if __name__ == "__main__":
    minerl_agent.main(
        ["run", "--env", "CartPole-v1", "--set", "trainer=reinforce", "--set", "num_epoch=1", *sys.argv[1:]]
    )
