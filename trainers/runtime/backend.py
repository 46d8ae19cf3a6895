"""The one place that imports TensorFlow and Keras, and what the hardware offers them."""

import logging
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
os.environ.setdefault("TF_FORCE_GPU_ALLOW_GROWTH", "true")
# TensorFlow uses oneDNN by itself only with AVX-512, but it is faster with AVX2 too.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "1")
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

__all__ = ["keras", "resolve_precision", "tf", "working_gpu"]
log = logging.getLogger("minerl_agent")
_GPU_TRIAL = "import tensorflow as tf; one = tf.ones((4, 4, 4, 4)); tf.nn.conv2d(one, one, 1, 'SAME').numpy()"


@cache
def resolve_precision(precision: str) -> str:
    """`auto` is bfloat16 where the hardware computes it faster. The choice is logged once."""
    gpu = working_gpu()
    if gpu:
        details = tf.config.experimental.get_device_details(gpu)
        device = f"the GPU {details.get('device_name', gpu.name)}"
        native = details.get("compute_capability", (0,))[0] >= 8
        faster = native
    else:
        cpuinfo = Path("/proc/cpuinfo")
        device = "the CPU"
        words = set(cpuinfo.read_text().split() if cpuinfo.exists() else ())
        native = "avx512_bf16" in words
        faster = native and bool(words & {"AuthenticAMD", "amx_bf16"})  # Intel's without AMX is slower
    if precision == "auto":
        precision = "bfloat16" if faster else "float32"
    log.info("TensorFlow runs on %s, with any images in %s.", device, precision)
    if precision == "bfloat16" and not native:
        log.warning("This hardware only emulates bfloat16, which is many times slower than float32.")
    return precision


@cache
def working_gpu() -> Any:
    """A GPU can be listed and still fail, as with a missing cuDNN. It is then hidden, if it still can be."""
    gpus = tf.config.get_visible_devices("GPU")
    if not gpus:
        return None
    # In another process, since devices cannot be hidden once TensorFlow has used them.
    trial = subprocess.run([sys.executable, "-P", "-c", _GPU_TRIAL], capture_output=True, text=True)
    if trial.returncode == 0:
        return gpus[0]
    error = trial.stderr.strip().rpartition("\n")[2] or f"exit status {trial.returncode}"
    log.warning("The GPU fails a test convolution, so it is not used: %s", error)
    with suppress(RuntimeError):
        tf.config.set_visible_devices([], "GPU")
    return None
