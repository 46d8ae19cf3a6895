"""The one place that imports TensorFlow and Keras, and what the hardware offers them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
os.environ["KERAS_BACKEND"] = "tensorflow"


@contextmanager
def _muted_stderr() -> Iterator[None]:
    """TensorFlow's native code prints notices as it loads, before it reads its own log level."""
    saved = os.dup(2)
    with Path(os.devnull).open("wb") as nowhere:
        os.dup2(nowhere.fileno(), 2)
    try:
        yield
    finally:
        os.dup2(saved, 2)
        os.close(saved)


with _muted_stderr():
    import keras
    import tensorflow as tf

    tf.config.list_physical_devices()

__all__ = ["keras", "resolve_precision", "tf"]


@cache
def resolve_precision(precision: str) -> str:
    """`auto` is bfloat16 where the hardware computes it natively; emulated, it is slower than float32."""
    if precision != "auto":
        return precision
    if gpus := tf.config.list_physical_devices("GPU"):
        native = tf.config.experimental.get_device_details(gpus[0]).get("compute_capability", (0,))[0] >= 8
    else:
        cpuinfo = Path("/proc/cpuinfo")
        native = cpuinfo.exists() and "avx512_bf16" in cpuinfo.read_text()
    return "bfloat16" if native else "float32"
