"""Graph functions from a dict of arrays to a dict of arrays, traced once whatever the number of rows."""

import threading
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from trainers.runtime.backend import tf, working_gpu

Arrays = dict[str, np.ndarray]
Function = Callable[[Mapping[str, tf.Tensor]], Mapping[str, tf.Tensor]]


def compiled(function: Function, inline: bool = False) -> Callable[[Mapping[str, Any]], Arrays]:
    """`inline` runs the ops on the caller's thread. Small ones then cost less, and queue behind no others."""
    return _traced(function, "SINGLE_THREADED_EXECUTOR" if inline and not working_gpu() else None)


def compiled_for_one_row(function: Function) -> Callable[[Mapping[str, Any]], Arrays]:
    """By XLA, which is slow to compile but then twice as fast, as ops on one row are mostly overhead."""
    return _traced(function, None, jit_compile=True)


def _traced(
    function: Function, executor: str | None, **options: Any
) -> Callable[[Mapping[str, Any]], Arrays]:
    graphs: dict[tuple[str, ...], Any] = {}
    tracing = threading.Lock()

    @tf.experimental.function_executor_type(executor)
    def call(inputs: Mapping[str, Any]) -> Arrays:
        keys = tuple(inputs)
        tensors = [tf.constant(value) for value in inputs.values()]
        with tracing:
            if keys not in graphs:
                specs = [
                    tf.TensorSpec((None, *t.shape[1:]) if t.shape.rank else (), t.dtype) for t in tensors
                ]
                flat = tf.function(
                    lambda *values: function(dict(zip(keys, values, strict=True))), autograph=False, **options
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
