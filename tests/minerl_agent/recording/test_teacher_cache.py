import numpy as np
import pytest

from minerl_agent.recording import teacher_cache
from minerl_agent.recording.styles import TIDY, teach
from minerl_agent.recording.tick_log import TickLog
from mlagents_wrapper.dataset.curation import Cause, curate
from mlagents_wrapper.dataset.discovery import find_streams
from mlagents_wrapper.settings import Curation
from mlagents_wrapper.tasks import get_task
from tests.helpers.command_line import result_of
from tests.helpers.streams import write_stream

IRON = "MineRLObtainIronPickaxe-v0"
NAVIGATE = "MineRLNavigate-v0"


def test_frames_drawn_later_are_those_of_the_play_itself():
    log, live = TickLog(NAVIGATE), []
    log.reset(1)
    log.begin(live.append)
    teach(log, 1, TIDY, 150)
    log.reset(1)
    with log.drawing_later() as frames:
        teach(log, 1, TIDY, 150)
    assert len(live) == 151 and np.array_equal(list(frames(log.episode())), live)


def test_a_run_that_curation_drops_is_not_stored_or_played_again_until_curation_changes(
    monkeypatch, tmp_path
):
    monkeypatch.setattr(teacher_cache, "teacher_root", lambda: tmp_path)
    monkeypatch.setattr(teacher_cache, "_MOST_DROPPED_IN_A_ROW", 1)

    def causes(curation):
        root = teacher_cache.record_enough(NAVIGATE, curation, 10**6, lambda: stops.pop(), workers=0)
        return [verdict.cause for verdict in curate(find_streams(root), curation)]

    stops, strict = [True, False], Curation(max_steps=20, require_success=False)
    assert causes(strict) == [Cause.TOO_LONG]
    with monkeypatch.context() as patch:
        patch.setattr(teacher_cache, "record_stream", lambda *_: pytest.fail("It was played again."))
        assert causes(strict) == [Cause.TOO_LONG]
    assert causes(Curation(require_success=False)) == [None, None]


def test_record_adds_no_stream_before_those_that_training_takes(capfd, monkeypatch, tmp_path):
    """Or a repeat of an earlier run would learn from other streams."""
    worlds = []

    def note_world(_spec, world, folder, *_):
        worlds.append(world)
        return write_stream(tmp_path / str(len(worlds)), folder.name, task=get_task(IRON))

    monkeypatch.setattr(teacher_cache, "record_stream", note_world)
    monkeypatch.setattr("minerl_agent.recording.command.record_stream", note_world)
    teacher_cache.record_enough(IRON, Curation(), 1, lambda: True, workers=0)
    result_of(capfd, "record", "--env", IRON, "--episodes", 1, "--set=num_workers=0")
    assert len(worlds) == 2 and worlds[0] == worlds[1]
