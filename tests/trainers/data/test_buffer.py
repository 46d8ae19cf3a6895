import numpy as np
import pytest

from trainers import Buffer, BufferException
from trainers.data.fields import JoinedField


@pytest.fixture
def buffer():
    buffer = Buffer()
    for agent in range(4):
        for step in range(9):
            buffer[agent]["vector_observation"].append([100 * agent + 10 * step + i for i in (1, 2, 3)])
            buffer[agent]["action"].append([100 * agent + 10 * step + i for i in (4, 5)])
    return buffer


def steps(batch):
    return (np.asarray(batch)[..., 0] // 10 % 10).tolist()


@pytest.mark.parametrize("length", [1, None])
def test_single_steps_come_from_the_end(buffer, length):
    batch = buffer[1]["vector_observation"].get_batch(batch_size=2, training_length=length, sequential=True)
    assert batch.tolist() == [[171, 172, 173], [181, 182, 183]]


def test_sequences_follow_each_other_or_overlap(buffer):
    field = buffer[2]["vector_observation"]
    assert field.get_batch(2, 3).shape == (2, 3, 3)
    assert steps(field.get_batch(batch_size=2, training_length=3, sequential=True)) == [[3, 4, 5], [6, 7, 8]]
    assert steps(field.get_batch(batch_size=2, training_length=3, sequential=False)) == [[5, 6, 7], [6, 7, 8]]


def test_the_update_buffer_pads_short_sequences_in_front(buffer):
    buffer[4].reset_agent()
    assert len(buffer[4]) == 0
    for agent in (3, 2):
        buffer.append_update_buffer(agent, batch_size=None, training_length=2)
    actions = np.array(buffer.update_buffer["action"])
    assert (len(buffer.update_buffer["action"]), actions.shape) == (10, (10, 2, 2))
    assert actions[5].tolist() == [[0, 0], [204, 205]]
    mini = buffer.update_buffer.make_mini_batch(start=0, end=1)
    assert mini.keys() == buffer.update_buffer.keys()
    assert mini["action"].shape == (1, 2, 2)


def test_shuffling_sampling_and_truncating_keep_rows_together(buffer):
    buffer.append_update_buffer(0)
    update = buffer.update_buffer
    buffer.truncate_update_buffer(6)
    assert steps(update["action"]) == [3, 4, 5, 6, 7, 8]
    update.shuffle(rng=np.random.default_rng(0))
    assert steps(update["action"]) == steps(update["vector_observation"]) != [3, 4, 5, 6, 7, 8]
    sample = update.sample_mini_batch(6)
    assert steps(sample["action"]) == steps(sample["vector_observation"])
    assert sorted(steps(sample["action"])) == [3, 4, 5, 6, 7, 8]
    buffer.append_update_buffer(1)
    assert len(update["action"]) == 15


def test_resetting_empties_only_what_it_names(buffer):
    buffer.append_update_buffer(0)
    buffer[1].last_brain_info = object()
    buffer.reset_local_buffers()
    assert (len(buffer[1]["action"]), buffer[1].last_brain_info, len(buffer.update_buffer["action"])) == (
        0,
        None,
        9,
    )
    buffer.reset_update_buffer()
    assert len(buffer.update_buffer["action"]) == 0


def test_asking_for_too_much_or_mixing_lengths_is_an_error_and_changes_nothing(buffer):
    buffer[1]["action"].append([0, 0])
    for mistake in (
        lambda: buffer[0]["action"].get_batch(4, 3),
        lambda: buffer[0]["action"].get_batch(8, 3, sequential=False),
        lambda: buffer[0].sample_mini_batch(10),
        lambda: buffer[0].make_mini_batch(5, 10),
        lambda: buffer[0]["action"].append([1, 2, 3]),
        lambda: buffer.append_update_buffer(1),
    ):
        with pytest.raises(BufferException):
            mistake()
    assert (len(buffer[0]["action"]), len(buffer.update_buffer)) == (9, 0)


def test_a_float_after_an_int_is_not_truncated():
    rewards = Buffer()[0]["rewards"]
    for reward in (0, 0.5):
        rewards.append(reward)
    assert list(rewards) == [0, 0.5]


def test_a_view_indexes_like_an_array_and_is_read_only():
    whole = np.arange(20).reshape(10, 2)
    view = JoinedField([whole[:3], whole[3:]])
    for key in (4, -1, slice(2, 7), [9, 0], (slice(None), 1), (3, 1)):
        assert np.array_equal(view[key], whole[key])
    with pytest.raises(BufferException, match="read-only"):
        view.append([0, 0])
