"""Each observation of a .demo file is paired with the action that was taken there."""

from pathlib import Path

import numpy as np
import pytest
from google.protobuf.proto import serialize_length_prefixed

from mlagents_wrapper.formats.demo.messages import BRAIN_POSITION, Brain, Header, Record
from mlagents_wrapper.formats.demo.reader import read_contents, read_demo
from mlagents_wrapper.formats.trajectory import EmptyRecording
from mlagents_wrapper.support.errors import UserError
from trainers import demo_to_buffer, load_demonstration, write_demo

FILES = Path(__file__).with_name("files")


def take(path, records, closed=True, **header_fields):
    """Laid out as by Unity's DemonstrationWriter, which repeats the header at the end as it closes."""
    header = Header(**{"api_version": 1, "name": "take", "steps": len(records)} | header_fields)
    with path.open("wb") as file:
        serialize_length_prefixed(header, file)
        file.seek(BRAIN_POSITION)
        serialize_length_prefixed(Brain(spec={"discrete": 1, "sizes": [3]}), file)
        for each in records:
            serialize_length_prefixed(each, file)
        if closed:
            file.write(header.SerializeToString())
    return path


def record(seen, action, **outcome):
    observations = [{"shape": [1], "floats": {"data": [seen]}}]
    return Record(agent={"observations": observations, **outcome}, action={"discrete": [action]})


def transitions(path):
    """The vector before each action, the action, and the vector after it. Endings are left out."""
    parts = []
    for episode in read_demo(path).episodes:
        live = ~episode.local_done
        seen, actions = episode.vector_observations[live], episode.previous_vector_actions[live]
        parts.append((seen[:-1], actions[1:], seen[1:]))
    return [np.concatenate(column) for column in zip(*parts, strict=True)]


@pytest.mark.parametrize("name", ["0.30/test", "0.16/Expert3DBall"])
def test_the_action_explains_the_tilt_of_the_platform(shared_data, caplog, name):
    before, actions, after = transitions(shared_data / "mlagents" / f"{name}.demo")
    for axis in (0, 1):
        tilt = after[:, axis] - before[:, axis]
        assert np.corrcoef(actions[:, axis], tilt)[0, 1] ** 2 > 0.95
    assert not caplog.records


def test_the_action_explains_the_step_along_the_line(shared_data, caplog):
    before, actions, after = transitions(shared_data / "mlagents/0.16/ExpertBasic.demo")
    moves = np.array([0, -1, 1])[actions[:, 0]]
    assert np.array_equal(after.argmax(axis=1) - before.argmax(axis=1), moves)
    assert not caplog.records


def picture_changes(path):
    """The action of each decision, and how much the picture then changed."""
    (episode,) = read_demo(path).episodes
    changes = np.diff(episode.visual_observations[0].astype(float), axis=0)
    return episode.previous_vector_actions[1:], np.abs(changes).mean(axis=(1, 2, 3))


def test_turning_explains_the_change_of_the_picture(shared_data):
    actions, changes = picture_changes(shared_data / "mlagents/0.10/testdcvis.demo")
    turning = actions[:, 2] > 0
    early, paired, late = (np.corrcoef(np.roll(turning, shift), changes)[0, 1] for shift in (-1, 0, 1))
    assert paired > 0.5 > max(early, late)


def test_the_picture_moves_as_soon_as_a_new_action_is_taken(shared_data, caplog):
    # In this file the picture is redrawn only at every fifth record.
    actions, changes = picture_changes(shared_data / "mlagents/0.30/testdcvis.demo")
    is_new = np.diff(actions, axis=0).any(axis=1)
    assert is_new.sum() == 6 and changes[1:][is_new].all()
    assert not caplog.records


def test_a_recorders_rewards_masks_and_endings_stay_with_their_decisions(tmp_path, caplog):
    records = [
        record(10, 2, id=1, forbidden=[True, False, False]),  # the take began in mid-episode
        record(11, 1, id=1, reward=1, forbidden=[False, True, False]),
        record(12, 0, id=1, reward=2, done=True),
        record(20, 0, id=2, forbidden=[False, True, False]),
        record(21, 2, id=2, reward=4, done=True, max_reached=True),
    ]
    path = take(tmp_path / "take.demo", records)
    rows = demo_to_buffer(path, 1)[1].update_buffer
    assert rows["vector_obs"][:].tolist() == [[10], [11], [20]]
    assert rows["actions"][:].tolist() == [[1], [0], [2]]
    assert rows["rewards"][:].tolist() == [1, 2, 4]
    first, second = read_demo(path).episodes
    assert first.action_masks[:2].tolist() == [[False, True, True], [True, False, True]]
    assert (first.local_done.tolist(), first.max_reached.any()) == ([False, False, True], False)
    assert second.max_reached.tolist() == [False, True]
    assert not caplog.records


def test_an_unmarked_file_in_the_recorders_order_is_shifted_with_a_warning(caplog):
    rows = demo_to_buffer(FILES / "unity_recorder_order.demo", 1)[1].update_buffer
    signs = rows["vector_obs"][:].argmax(axis=1)
    assert len(signs) == 200 and np.array_equal(rows["actions"][:][:, 0], signs)
    assert "unity_recorder_order.demo lacks the marks" in caplog.text and "led to the record" in caplog.text


def test_an_unmarked_file_that_starts_with_an_action_is_not_shifted(tmp_path, caplog):
    path = take(tmp_path / "script.demo", [record(sign, sign) for sign in (2, 0, 1, 1)], closed=False)
    before, actions, _ = transitions(path)
    assert before.tolist() == actions.tolist() == [[2], [0], [1]]
    assert "script.demo lacks the marks" in caplog.text and "taken at the record" in caplog.text


def test_our_file_is_not_shifted_though_it_starts_with_a_zero_action(tmp_path, caplog):
    recorded = take(tmp_path / "take.demo", [record(0, 0), record(2, 0), record(1, 2), record(0, 1)])
    brain, infos, _ = load_demonstration(recorded)
    write_demo(tmp_path / "ours.demo", brain, infos)
    before, actions, _ = transitions(tmp_path / "ours.demo")
    assert before.tolist() == actions.tolist() == [[0], [2], [1]]
    assert not caplog.records


@pytest.mark.parametrize("name", ["0.10/test", "0.10/testdcvis", "0.30/test"])
def test_the_recorder_repeats_its_header_after_the_last_record(shared_data, name):
    data = (shared_data / "mlagents" / f"{name}.demo").read_bytes()
    assert data[-read_contents(data).trailing_bytes :] == data[1 : 1 + data[0]]


@pytest.mark.parametrize(("closed", "size"), [(True, None), (False, None), (False, 9), (False, 0)])
def test_a_take_with_no_step_is_empty(tmp_path, closed, size):
    path = take(tmp_path / "take.demo", [], closed)
    path.write_bytes(path.read_bytes()[:size])
    with pytest.raises(EmptyRecording):
        read_demo(path)


def test_a_take_that_was_never_closed_is_not_called_empty(tmp_path):
    with pytest.raises(UserError, match="without closing") as error:
        read_demo(take(tmp_path / "take.demo", [record(0, 0)], closed=False, steps=0))
    assert not isinstance(error.value, EmptyRecording)
