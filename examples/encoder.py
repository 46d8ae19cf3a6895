"""An image encoder of your own, made of stock Keras layers.

Run it with any flags of `minerl-agent run`, or pass it to a command as --plugin.
"""

import sys

import keras

import minerl_agent
import trainers


def small_cnn(image_shape: tuple[int, int, int]) -> keras.Model:
    layers = [keras.Input(image_shape)]
    for filters in (8, 16, 32):
        layers.append(keras.layers.Conv2D(filters, 3, strides=2, use_bias=False))
        layers += [keras.layers.BatchNormalization(momentum=0.9), keras.layers.ReLU()]
    return keras.Sequential([*layers, keras.layers.Dropout(0.1)])


trainers.register_encoder("small_cnn", small_cnn)

if __name__ == "__main__":
    minerl_agent.main(["run", "--set", "vis_encode_type=small_cnn", *sys.argv[1:]])
