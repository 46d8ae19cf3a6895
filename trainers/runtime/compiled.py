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
    executor = "SINGLE_THREADED_EXECUTOR" if inline and not working_gpu() else None
    return _traced(function, executor=executor)


def compiled_for_one_row(function: Function) -> Callable[[Mapping[str, Any]], Arrays]:
    """By XLA, which is slow to compile but then twice as fast, as ops on one row are mostly overhead."""
    return _traced(function, rows=1, jit_compile=True)


def _traced(
    function: Function, rows: int | None = None, executor: str | None = None, jit_compile: bool | None = None
) -> Callable[[Mapping[str, Any]], Arrays]:
    """There is a graph for each set of keys. Calling it directly skips tf.function's slow dispatch."""
    graphs: dict[tuple[str, ...], Any] = {}
    tracing = threading.Lock()

    def trace(keys: tuple[str, ...], tensors: list[tf.Tensor]) -> Any:
        def flat(*values: tf.Tensor) -> Mapping[str, tf.Tensor]:
            return function(dict(zip(keys, values, strict=True)))

        specs = []
        for tensor in tensors:
            shape = (rows, *tensor.shape[1:]) if tensor.shape.rank else ()
            specs.append(tf.TensorSpec(shape, tensor.dtype))
        return tf.function(flat, autograph=False, jit_compile=jit_compile).get_concrete_function(*specs)

    @tf.experimental.function_executor_type(executor)
    def call(inputs: Mapping[str, Any]) -> Arrays:
        keys = tuple(inputs)
        tensors = [tf.constant(value) for value in inputs.values()]
        with tracing:
            if keys not in graphs:
                graphs[keys] = trace(keys, tensors)
        return {name: tensor.numpy() for name, tensor in graphs[keys](*tensors).items()}

    return call


def read_ahead(batches: Iterator[Mapping[str, Any]], count: int) -> Iterator[dict[str, tf.Tensor]]:
    """The next `count` batches. Each is gathered while the one before it is trained on."""

    def gather() -> dict[str, tf.Tensor]:
        return {key: tf.constant(values) for key, values in next(batches).items()}

    with ThreadPoolExecutor(1) as thread:
        coming = thread.submit(gather)
        for number in range(1, count + 1):
            batch = coming.result()
            if number < count:
                coming = thread.submit(gather)
            yield batch
