"""A tf.data pipeline on the recordings: predict from a frame whether the player attacks.

python tf_data_cloning.py DATA_FOLDER [STEPS]
"""

import sys
from collections.abc import Iterator

import keras
import numpy as np
import tensorflow as tf

from mlagents_wrapper import read_streams

BATCH_SIZE = 32


def main(path: str, steps: str = "1000") -> None:
    streams = read_streams(path, repair_labels=True)
    lengths = np.array([len(stream.rewards) for stream in streams])

    def pieces() -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Several ticks of one stream at a time, which is quicker than one by one."""
        rng = np.random.default_rng(0)
        while True:
            stream = streams[rng.choice(len(streams), p=lengths / lengths.sum())]
            ticks = rng.integers(len(stream.rewards), size=16)
            yield stream.frames[ticks], stream.actions["attack"][ticks]

    signature = tf.TensorSpec((None, 64, 64, 3), tf.uint8), tf.TensorSpec((None,), tf.int64)
    dataset = tf.data.Dataset.from_generator(pieces, output_signature=signature)
    batches = dataset.unbatch().shuffle(1024).batch(BATCH_SIZE).prefetch(2)
    network = keras.Sequential(
        [
            keras.layers.Rescaling(1 / 255),
            keras.layers.Conv2D(16, 8, 4, activation="relu"),
            keras.layers.Flatten(),
            keras.layers.Dense(2, "softmax"),
        ]
    )
    network.compile("adam", "sparse_categorical_crossentropy")
    history = network.fit(batches, steps_per_epoch=int(steps), shuffle=False, verbose=0).history
    print(f"mean loss {history['loss'][0]:.3f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
