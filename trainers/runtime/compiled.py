"""Graph functions from a dict of arrays to a dict of arrays, traced once whatever the number of rows."""

import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from trainers.runtime.backend import tf

Arrays = dict[str, np.ndarray]


def compiled(
    function: Callable[[Mapping[str, tf.Tensor]], Mapping[str, tf.Tensor]],
) -> Callable[[Mapping[str, Any]], Arrays]:
    graphs: dict[tuple[str, ...], Any] = {}
    tracing = threading.Lock()

    def call(inputs: Mapping[str, Any]) -> Arrays:
        keys = tuple(inputs)
        tensors = [tf.constant(value) for value in inputs.values()]
        with tracing:
            if keys not in graphs:
                specs = [
                    tf.TensorSpec((None, *t.shape[1:]) if t.shape.rank else (), t.dtype) for t in tensors
                ]
                flat = tf.function(
                    lambda *values: function(dict(zip(keys, values, strict=True))), autograph=False
                )
                graphs[keys] = flat.get_concrete_function(*specs)
        return {name: tensor.numpy() for name, tensor in graphs[keys](*tensors).items()}

    return call


def read_ahead(batches: Iterator[Arrays], count: int) -> Iterator[dict[str, tf.Tensor]]:
    """The next `count` batches. Each is gathered while the one before it is trained on."""

    def gather() -> dict[str, tf.Tensor]:
        return {key: tf.constant(values) for key, values in next(batches).items()}

    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(gather)
        for left in reversed(range(count)):
            batch = coming.result()
            if left:
                coming = thread.submit(gather)
            yield batch
