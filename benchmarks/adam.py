"""Our Adam's fused update, timed against Keras' own.

python -m benchmarks.adam
"""

import argparse
import time
from collections.abc import Callable
from typing import Any

import numpy as np

from benchmarks.options import parse
from trainers.runtime.backend import keras, tf
from trainers.runtime.optimizer import Adam

Work = Callable[[], Any]


def compare(title: str, ours: Work, stock: Work) -> None:
    """They take turns, and each one's best time counts."""
    graphs, best = (
        [tf.function(work, autograph=False).get_concrete_function() for work in (ours, stock)],
        [np.inf] * 2,
    )
    for _ in range(40):
        for index, graph in enumerate(graphs):
            start = time.perf_counter()
            graph()
            best[index] = min(best[index], time.perf_counter() - start)
    print(f"{title}: {best[0] * 1e3:.2f} ms, against {best[1] * 1e3:.2f} ms ({best[1] / best[0]:.2f}×)")


def adam(title: str, shapes: list[tuple[int, ...]]) -> None:
    ours, theirs, gradients = ([keras.Variable(np.ones(s, np.float32)) for s in shapes] for _ in range(3))
    fused, stock = (
        Adam(dict(zip(map(str, range(len(ours))), ours, strict=True)), 0.5),
        keras.optimizers.Adam(global_clipnorm=0.5),
    )
    stock.build(theirs)
    compare(
        title,
        lambda: fused.step([g + 0 for g in gradients], 1e-3),
        lambda: stock.apply([g + 0 for g in gradients]),
    )


def main() -> None:
    tiny = parse(argparse.ArgumentParser(description=__doc__)).tiny
    adam("Adam on the gymnasium preset's policy", [(4, 64), (64,), (64, 64), (64,), (64, 2), (2,)])
    if tiny:
        return
    kernels = [(8, 8, 3, 32), (4, 4, 32, 64), (3, 3, 64, 64), (1024, 256), (600, 256), (256, 256), (256, 70)]
    adam("Adam on a nature_cnn policy", [shape for kernel in kernels for shape in (kernel, kernel[-1:])])


if __name__ == "__main__":
    main()
