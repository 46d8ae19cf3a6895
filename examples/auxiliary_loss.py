"""An auxiliary loss with its own head: predict whether this step is rewarded.

Run it with any flags of `minerl-agent run`, or pass it to a command as --plugin.
"""

import sys
from typing import Any

import keras

import minerl_agent
import trainers


class RewardPrediction(keras.layers.Layer):
    def __init__(self, brain: Any) -> None:
        super().__init__()
        self.head = keras.Sequential([keras.layers.Dense(64, "relu"), keras.layers.Dense(1)])

    def call(self, features: Any, batch: dict[str, Any]) -> Any:
        rewarded = keras.ops.cast(batch["rewards"] > 0, "float32")
        return keras.ops.binary_crossentropy(rewarded, self.head(features)[:, 0], from_logits=True)


trainers.register_auxiliary_loss("reward_prediction", RewardPrediction)

if __name__ == "__main__":
    minerl_agent.main(["run", "--set", "auxiliary_losses.reward_prediction=0.5", *sys.argv[1:]])
