import threading

import pytest

from minerl_sim.malmo.game import Instance
from minerl_sim.malmo.performance import PerformanceLog
from minerl_sim.malmo.server import MalmoServer
from tests.helpers.command_line import TINY


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """An empty working folder with a tiny config, whose decisions are short enough for short episodes."""
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tiny.yaml").write_text(TINY.replace("frame_skip: 100", "frame_skip: 4"))
    return tmp_path


@pytest.fixture
def server(project):
    """In a thread of this process, which saves starting one. It counts in performance/."""
    server = MalmoServer(0, Instance(PerformanceLog(project / "performance"), [], None))

    def serve():
        with server:
            server.serve_forever(0.01)

    thread = threading.Thread(target=serve, daemon=True)
    thread.start()
    yield server
    server.shutdown()
    thread.join(10)
