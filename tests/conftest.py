import gc
import logging
import os
from pathlib import Path

import pytest
from hypothesis import settings

from mlagents_wrapper.support.files import cache_root
from trainers import extensions

# Tests run side by side, one on each core, where a library's idle threads only spin.
os.environ.update(TF_NUM_INTRAOP_THREADS="1", TF_NUM_INTEROP_THREADS="1", OMP_NUM_THREADS="1")
# Tracing a graph makes many objects, and each full collection walks all of TensorFlow's.
gc.set_threshold(50_000, 20, 100)
settings.register_profile("quick", derandomize=True, max_examples=60, deadline=None, database=None)
settings.load_profile("quick")
SHARED_DATA = Path(__file__).parents[2] / "shared" / "data"
SLOW_FILES = {
    "test_benchmarks", "test_commands", "test_every_setting", "test_examples", "test_features",
    "test_learning", "test_ray", "test_manual",
}  # fmt: skip


def pytest_collection_modifyitems(items):
    """A slow file at the end would leave the other core idle."""
    items.sort(key=lambda item: item.path.stem not in SLOW_FILES)


@pytest.fixture(scope="session", autouse=True)
def isolated_environment(tmp_path_factory):
    """Keeps the user's variables and caches out, except for compiled code, which takes a minute to make."""
    compiled = cache_root() / "compiled"
    compiled.mkdir(parents=True, exist_ok=True)
    cache = tmp_path_factory.mktemp("cache")
    (cache / "compiled").symlink_to(compiled)
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.startswith(("MINERL_", "EVALUATION_", "CROWDAI_")):
                patch.delenv(name)
        patch.setenv("MINERL_AGENT_CACHE", str(cache))
        yield


@pytest.fixture(autouse=True)
def quiet_logger():
    """The command line takes the logger over; give it back to caplog."""
    yield
    log = logging.getLogger("minerl_agent")
    log.handlers.clear()
    log.setLevel(logging.NOTSET)
    log.propagate = True


@pytest.fixture
def own_extensions():
    """What the test registers is gone after it."""
    tables = [
        getattr(extensions, name) for name in ("TRAINERS", "REWARD_SIGNALS", "ENCODERS", "AUXILIARY_LOSSES")
    ]
    before = [dict(table) for table in tables]

    def forget():
        extensions.CALLBACKS.clear()
        for table, entries in zip(tables, before, strict=True):
            table.clear()
            table.update(entries)

    yield forget
    forget()


@pytest.fixture(scope="session")
def shared_data():
    if not SHARED_DATA.is_dir():
        pytest.skip("needs the real files in ../shared/data")
    return SHARED_DATA
