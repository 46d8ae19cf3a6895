"""Names that a zip, a disk or a terminal would trip over."""

import os
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from minerl_agent.train_folder import RunState, TrainFolder
from mlagents_wrapper.dataset.loading import load_streams
from mlagents_wrapper.dataset.unpacking import unpack
from mlagents_wrapper.settings import DemoSettings, WrapperSettings
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.support.text import printable
from tests.helpers.command_line import refusal_of, result_of, run
from tests.helpers.streams import DIAMOND, write_stream
from trainers import demo_to_buffer


@given(st.lists(st.integers(0, 0xFFFF).map(chr) | st.sampled_from("\n\\\udce9")).map("".join))
def test_any_name_becomes_one_line_of_unicode(name):
    assert (shown := printable(name)).isprintable() and printable(shown) == shown.encode().decode()


def test_a_zip_with_backslashes_lists_loads_and_unpacks(capfd, project):
    folders = [write_stream(project / "made", name) for name in ("v3_a", "v3_b")]
    with zipfile.ZipFile(path := project / "windows.zip", "w") as archive:
        for folder in folders:
            archive.writestr(inside := f"{DIAMOND.env_id}\\{folder.name}\\", "")
            for file in folder.iterdir():
                archive.writestr(inside + file.name, file.read_bytes())
    unpack(path, project, DIAMOND.env_id)
    for place in (path, project / DIAMOND.env_id):
        streams = result_of(capfd, "demos", place)["streams"]
        assert [(stream["name"], stream["kept"]) for stream in streams] == [("v3_a", True), ("v3_b", True)]
    assert demo_to_buffer(path, 1)[1].update_buffer.length() == 120
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("..\\..\\outside", "")
    with pytest.raises(UserError, match="would land outside"):
        unpack(path, project, DIAMOND.env_id)


def test_a_name_that_is_not_utf8_is_trained_on_and_stored(capfd, project):
    name = os.fsdecode(b"v3_caf\xe9")
    for copy in ("a", "b"):  # the duplicate's reason holds the other's path
        write_stream(project / "data" / copy, name)
    loaded = load_streams(project / "data", DIAMOND, WrapperSettings(), DemoSettings(streams=None))
    streams, folder = [verdict.to_json() for verdict in loaded.verdicts], TrainFolder(project / "train")
    folder.write_state(RunState(backend="sim", settings={}, streams=streams))
    for rows in (folder.read_state().streams, result_of(capfd, "demos")["streams"]):
        assert [(row["name"], row["kept"]) for row in rows] == [(r"v3_caf\xe9", True), (r"v3_caf\xe9", False)]
    assert result_of(capfd, "demos", "--preview", name)["preview"]


def test_no_name_forges_a_line(capfd, project):
    forged = "x\nKept 9 of 9\r\x1b[2K\u2028"
    for copy in ("a", "b"):
        write_stream(project / forged / copy, forged)
    lines = run(capfd, "demos", forged)[1].splitlines()
    assert all(map(str.isprintable, lines)) and sum(line.startswith("Kept") for line in lines) == 1
    assert len(refusal_of(capfd, "demos", f"{forged}y").splitlines()) == 1
