"""Seeded Keras layers, and the names under which their weights are stored."""

import random
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from trainers.runtime.backend import keras, tf

Batch = Mapping[str, tf.Tensor]
"""Fields with one row a step. With memory, the rows are equal sequences laid end to end, `memory` has one
row for each sequence, and `masks` is 0 on padding."""
Weights = dict[str, keras.Variable]
RELU_GAIN = 2**0.5
_UNNAMED = "Unnamed"


class Block(keras.layers.Layer):
    """A layer made of others, which its first call builds. Only a named one shows in its weights' names."""

    def __init__(self, name: str = _UNNAMED) -> None:
        super().__init__(name=name, dtype="float32", autocast=False)
        self.built = True  # or Keras would first trace it symbolically, which is slow


def named_weights(layer: keras.layers.Layer, encoders: Sequence[Any] = ()) -> Weights:
    """Those of a user's encoder are numbered, since Keras' automatic names differ from run to run."""
    users_names = {}
    for encoder in encoders:
        for i, variable in enumerate(encoder.user_variables):
            users_names[id(variable)] = f"{encoder.name}/user/{i}"
    named = {}
    for weight in layer.weights:
        if id(weight) not in users_names:
            named[weight.path.replace(f"{_UNNAMED}/", "")] = weight
    for variable in layer.variables:
        if id(variable) in users_names:
            named[users_names[id(variable)]] = variable
    return named


def as_arrays(weights: Weights) -> dict[str, np.ndarray]:
    return {name: np.asarray(weight.numpy()) for name, weight in weights.items()}


def assign_weights(weights: Weights, arrays: Mapping[str, np.ndarray]) -> list[str]:
    """Returns the names of the weights that have no array of their shape, and stay as they were."""
    missing = []
    for name, weight in weights.items():
        if name in arrays and arrays[name].shape == weight.shape:
            weight.assign(arrays[name].astype(weight.dtype))
        else:
            missing.append(name)
    return missing


@contextmanager
def seeded_keras(rng: np.random.Generator) -> Iterator[None]:
    """A user's layers take their default seeds from Python's generator, which is put back afterwards."""
    state = random.getstate()
    random.seed(int(rng.integers(2**31)))
    try:
        yield
    finally:
        random.setstate(state)


def orthogonal(rng: np.random.Generator, gain: float = RELU_GAIN) -> keras.initializers.Initializer:
    return keras.initializers.Orthogonal(gain, seed=int(rng.integers(2**31)))


def dense(name: str, units: int, rng: np.random.Generator, gain: float = 1.0, **options: Any) -> Any:
    return keras.layers.Dense(units, kernel_initializer=orthogonal(rng, gain), name=name, **options)


class Stack(Block):
    """Layers or functions, one after another. Unlike keras.Sequential, it is built without tracing."""

    def __init__(self, layers: Sequence[Any], name: str = _UNNAMED) -> None:
        super().__init__(name)
        self.layers = list(layers)

    def call(self, values: tf.Tensor) -> tf.Tensor:
        for layer in self.layers:
            values = layer(values)
        return values


def mlp(name: str, units: int, depth: int, rng: np.random.Generator, activation: str = "swish") -> Stack:
    return Stack([dense(f"{name}{i}", units, rng, RELU_GAIN, activation=activation) for i in range(depth)])


def lstm(inputs: int, units: int, rng: np.random.Generator) -> keras.layers.LSTM:
    """Its two kernels are initialised as one orthogonal matrix."""
    kernels = np.array(orthogonal(rng, 1.0)((inputs + units, 4 * units)))
    layer = keras.layers.LSTM(
        units,
        kernel_initializer=keras.initializers.Constant(kernels[:inputs]),
        recurrent_initializer=keras.initializers.Constant(kernels[inputs:]),
        return_sequences=True,
        return_state=True,
        use_cudnn=False,  # cuDNN cannot take padding in front
        name="lstm",
    )
    layer.supports_masking = True  # or Keras wrongly warns that the mask is lost
    return layer
