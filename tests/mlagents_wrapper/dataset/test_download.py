import csv
import hashlib
import io
import shutil
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from mlagents_wrapper.dataset import download as module
from mlagents_wrapper.dataset.discovery import find_streams
from mlagents_wrapper.tasks import DEFAULT_ENV
from tests.helpers.command_line import refusal_of, result_of
from tests.helpers.streams import write_stream


class Handler(BaseHTTPRequestHandler):
    """Misbehaves as the next entry of the server's script says."""

    def do_GET(self):
        server = self.server
        fault = server.script.pop(0) if server.script else ""
        start = int(self.headers["Range"].removeprefix("bytes=").rstrip("-"))
        server.starts.append(start)
        if fault.isdecimal() or self.path != f"/files/{DEFAULT_ENV}.zip?download=1":
            self.send_response(int(fault or 404))
            self.send_header("Retry-After", "7")
            return self.end_headers()
        if fault == "page":
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            return self.wfile.write(b"<html>Back soon</html>")
        start *= "ignore" not in fault
        self.send_response(200 if "ignore" in fault else 206)
        if "ignore" not in fault:
            self.send_header("Content-Range", f"bytes {start}-{len(server.body) - 1}/{len(server.body)}")
        self.send_header("Content-Length", str(len(server.body) - start))
        self.end_headers()
        return self.wfile.write(server.body[start : start + 1000 if "drop" in fault else None])

    def log_message(self, *_):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    server = HTTPServer(("127.0.0.1", 0), Handler)
    server.script, server.starts, server.waits, server.root = [], [], [], tmp_path / "data"
    server.command = (
        "download",
        "--url",
        f"http://127.0.0.1:{server.server_port}/files",
        "--data-root",
        server.root,
    )

    def offer(members):
        with zipfile.ZipFile(body := io.BytesIO(), "w") as archive:
            for name, content in members.items():
                archive.writestr(name, content)
        server.body = body.getvalue()
        monkeypatch.setitem(
            module.ARCHIVES,
            DEFAULT_ENV,
            module.Archive(len(server.body), hashlib.sha256(server.body).hexdigest()),
        )

    server.offer = offer
    server.members = {
        f"{DEFAULT_ENV}/v3_a/{path.name}": path.read_bytes() for path in write_stream(tmp_path).iterdir()
    }
    offer(server.members)
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(module, "time", SimpleNamespace(sleep=server.waits.append))
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def assert_unpacked(server):
    assert {name: (server.root / name).read_bytes() for name in server.members} == server.members
    assert [(stream.name, stream.archive) for stream in find_streams(server.root)] == [("v3_a", None)]


@pytest.mark.parametrize(
    ("script", "starts", "waits"),
    [
        ([], [0], []),
        (["drop", "drop"], [0, 1000, 2000], [1, 1]),
        (["drop", "ignore"], [0, 1000], [1]),
        (["drop", "drop", "ignore and drop"], [0, 1000, 2000, 2000], [1, 1, 2]),
        (["page"], [0, 0], [2]),
        (["429", "503"], [0, 0, 0], [7, 7]),
    ],
)
def test_it_resumes_and_retries(capfd, server, script, starts, waits):
    server.script = list(script)
    assert result_of(capfd, *server.command) == {"folder": str(server.root / DEFAULT_ENV)}
    assert (server.starts, server.waits) == (starts, waits)
    assert_unpacked(server)


def test_it_gives_up_and_a_later_run_goes_on_from_there(capfd, server):
    server.script = ["drop", *["429"] * 6]
    assert "Gave up" in refusal_of(capfd, *server.command)
    result_of(capfd, *server.command, "--env", "MineRLObtainDiamondDense-v0")
    assert server.starts[-1] == 1000
    assert_unpacked(server)


def test_a_wrong_file_is_set_aside_and_not_unpacked(capfd, server):
    right, server.body = server.body, server.body[::-1]
    assert "wrong checksum" in refusal_of(capfd, *server.command)
    assert not (server.root / DEFAULT_ENV).exists()
    server.body = b"<html>Sign in</html>"
    assert "is the wrong file" in refusal_of(capfd, *server.command)
    server.body = right
    result_of(capfd, *server.command)
    assert (server.root / f"{DEFAULT_ENV}.zip.part.wrong1").read_bytes() == right[::-1]


def test_running_it_again_fetches_nothing_restores_what_is_missing_and_overwrites_nothing(capfd, server):
    result_of(capfd, *server.command)
    (server.root / DEFAULT_ENV / "v3_a/recording.mp4").unlink()
    (server.root / DEFAULT_ENV / "v3_a/metadata.json").write_bytes(b"mine")
    server.members[f"{DEFAULT_ENV}/v3_a/metadata.json"] = b"mine"
    result_of(capfd, *server.command)
    assert server.starts == [0]
    assert_unpacked(server)


@pytest.mark.parametrize(
    "name", ["../escaped", f"{DEFAULT_ENV}/../../escaped", "{tmp}/escaped", f"{DEFAULT_ENV}/link/escaped"]
)
def test_nothing_is_unpacked_outside_the_data_folder(capfd, server, tmp_path, name):
    (server.root / DEFAULT_ENV).mkdir(parents=True)
    (server.root / DEFAULT_ENV / "link").symlink_to(tmp_path)
    server.offer(server.members | {name.format(tmp=tmp_path): b"x"})
    assert "outside" in refusal_of(capfd, *server.command)
    assert not (tmp_path / "escaped").exists()


def test_too_little_space_is_found_before_fetching(capfd, server, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=len(server.body)))
    assert "GB free" in refusal_of(capfd, *server.command)
    assert server.starts == []


def test_a_lasting_refusal_is_not_retried(capfd, server):
    server.script = ["404"]
    assert "404" in refusal_of(capfd, *server.command)
    assert "no archive of" in refusal_of(capfd, *server.command, "--env", "MineRLNavigateExtreme-v0")
    assert "http://" in refusal_of(capfd, *server.command, "--url", f"file://{server.root}")
    assert server.starts == [0]


def test_the_sizes_and_checksums_are_zenodos(shared_data):
    with (shared_data / "minerl/zenodo_files.csv").open() as file:
        assert {
            row["file"][:-4]: (int(row["bytes"]), row["sha256"]) for row in csv.DictReader(file)
        } == module.ARCHIVES
