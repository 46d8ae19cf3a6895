"""DAgger, and its replay buffer."""

import io

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from tensorboard.backend.event_processing.plugin_event_accumulator import EventAccumulator

from mlagents_wrapper.support.errors import UserError
from tests.helpers.command_line import refusal_of, result_of, run
from tests.helpers.learning import (
    SMALL,
    expert_buffer,
    gym_pool,
    gym_spec,
    learn,
    saved_expert,
    score_on,
    weights,
)
from trainers import OnlineBCTrainer
from trainers.data.replay import EpisodeReplay
from trainers.loop import play

DAGGER = SMALL | {"max_steps": 640, "buffer_size": 160, "batches_per_epoch": 100, "learning_rate": 1e-2}


@pytest.fixture(scope="module")
def experts(tmp_path_factory):
    return {name: saved_expert(name, tmp_path_factory.mktemp(name)) for name in ("Aim", "Panel")}


def learner(name, experts, load=False, demonstrations=None, **changes):
    parameters = DAGGER | {"brain_to_imitate": experts[name]} | changes
    brain = gym_spec(name).make().brain_parameters
    return OnlineBCTrainer(brain, parameters, load=load, demonstrations=demonstrations)


def taught(name, *arguments, **changes):
    trainer = learner(name, *arguments, **changes)
    with gym_pool(name) as pool:
        learn(pool, trainer, trainer.settings.optimization.max_steps)
    return trainer


def videos_in(folder):
    events = EventAccumulator(str(folder)).Reload()
    assert events.SummaryMetadata("Sample Rollouts").plugin_data.plugin_name == "images"
    return [
        Image.open(io.BytesIO(gif))
        for gif in events.Tensors("Sample Rollouts")[-1].tensor_proto.string_val[2:]
    ]


def test_it_learns_from_labels_alone_within_its_capacity(experts):
    trainer = taught("Aim", experts, replay_capacity=200)
    assert (
        score_on("Aim", trainer.policy) > -0.6 and 150 < len(trainer.replay_buffer) <= 200
    )  # no skill: -3.3
    for episode in trainer.replay_buffer.newest(3):  # the teacher's action, whatever the learner did
        assert episode["actions"] == pytest.approx(episode["vector_obs"], abs=0.2)


def test_stored_demonstrations_are_learned_before_the_first_step(experts):
    trainer = learner("Aim", experts, demonstrations=expert_buffer("Aim", 30, 3), batches_per_epoch=300)
    assert len(trainer.replay_buffer) == 150  # without the sequences' padding
    with gym_pool("Aim") as pool:
        pool.start(iter([0]))
        next(play(pool, trainer.policy, trainer))
    assert trainer.step == 0 and score_on("Aim", trainer.policy) > -0.5


def test_a_learner_with_a_camera_and_memory_learns_is_filmed_and_resumes(experts, tmp_path):
    changes = {"summary_path": tmp_path, "model_path": tmp_path, "summary_freq": 160, "batches_per_epoch": 20}
    changes |= {"use_recurrent": True, "memory_size": 8, "sequence_length": 4, "learning_rate": 2e-3}
    trainer = taught("Panel", experts, **changes)
    assert score_on("Panel", trainer.policy) > 8.5
    videos = videos_in(tmp_path)
    assert [video.size for video in videos] == [(36, 36)] * 2 and max(v.n_frames for v in videos) > 1
    trainer.save_model()
    resumed = learner("Panel", experts, load=True, **changes)
    assert resumed.step == trainer.step and np.array_equal(weights(resumed), weights(trainer))


def test_a_missing_or_unfit_teacher_is_named(experts):
    with pytest.raises(UserError, match="brain_to_imitate is missing"):
        learner("Aim", experts, brain_to_imitate=None)
    with pytest.raises(UserError, match=r"camera_resolutions should be \[\], and is \[\(36, 36, 3\)\]"):
        learner("Aim", experts, brain_to_imitate=experts["Panel"])


def test_the_command_renders_a_task_without_a_camera(capfd, experts, tmp_path):
    flags = ["--env", "tests.helpers.gym_toys:Aim-v0", "--train-dir", tmp_path, "--set", "trainer=online_bc"]
    assert "needs brain_to_imitate" in refusal_of(capfd, "train", *flags)
    flags += [
        f"--set={key}={value}" for key, value in (DAGGER | {"brain_to_imitate": experts["Aim"]}).items()
    ]
    assert result_of(capfd, "run", *flags)["mean_score"] > -0.5
    assert videos_in(tmp_path / "run/online_bc")[0].size == (32, 24)
    assert "DAgger" in (tmp_path / "report.html").read_text()


def test_a_task_that_cannot_render_trains_all_the_same(capfd, tmp_path):
    changes = (
        f"brain_to_imitate={saved_expert('Recall', tmp_path / 'expert')}",
        "trainer=online_bc",
        "max_steps=20",
    )
    flags = (
        "--env",
        "tests.helpers.gym_toys:Recall-v0",
        "--train-dir",
        tmp_path,
        *(f"--set={c}" for c in changes),
    )
    status, _, err = run(capfd, "train", *flags)
    assert status == 0 and "TensorBoard gets no sample rollouts" in err


@given(
    st.integers(1, 12), st.lists(st.tuples(st.integers(0, 2), st.integers(1, 5), st.booleans()), min_size=1)
)
def test_the_replay_buffer_is_bounded_and_keeps_episodes_apart(capacity, additions):
    replay, episodes, clock = EpisodeReplay(capacity), [0, 1, 2], 0
    for agent, steps, ends in additions:
        times, clock = clock + np.arange(steps), clock + steps
        replay.add(
            agent, {"actions": times, "done": np.zeros(steps), "owner": np.full(steps, episodes[agent])}
        )
        if ends:
            replay.end(agent)
            episodes[agent] += 3
        held = replay.newest(99)
        assert 0 < len(replay) == sum(len(episode["actions"]) for episode in held) <= capacity
        assert all(len(set(episode["owner"])) == 1 for episode in held)
    assert replay.as_buffer(1).update_buffer.length() == len(replay)


def test_the_replay_buffer_drops_the_oldest_and_returns_the_newest():
    replay = EpisodeReplay(7)
    for number in range(4):
        replay.add(0, {"actions": np.full(3, number)})
        replay.end(0)
    assert [[episode["actions"][0] for episode in replay.newest(count)] for count in (1, 9)] == [[3], [3, 2]]
    replay.add(0, {"actions": np.full(1, 4)})
    assert [replay.newest(1, finished)[0]["actions"][0] for finished in (False, True)] == [4, 3]


def test_a_single_update_learns_and_all_stored_demonstrations_count(experts):
    trainer = taught("Aim", experts, max_steps=160, buffer_size=999, batches_per_epoch=400)
    assert score_on("Aim", trainer.policy) > -0.6
    trainer = learner(
        "Aim", experts, demonstrations=expert_buffer("Aim"), batches_per_epoch=300, replay_capacity=2
    )
    trainer.update_policy()
    assert score_on("Aim", trainer.policy) > -0.6


def test_a_run_may_not_replace_its_teacher(capfd, experts):
    flags = (
        "--env",
        "tests.helpers.gym_toys:Aim-v0",
        "--set",
        "trainer=online_bc",
        "--train-dir",
        experts["Aim"],
    )
    assert "its own teacher" in refusal_of(capfd, "train", *flags, f"--set=brain_to_imitate={experts['Aim']}")


def test_a_resumed_run_has_the_labels_that_it_had(experts, tmp_path, caplog):
    changes = {"model_path": tmp_path, "max_steps": 32, "batches_per_epoch": 1, "replay_capacity": 40}
    first = taught("Aim", experts, **changes)
    first.save_model()
    with gym_pool("Aim") as pool:
        learn(pool, first, 64)
    first.save_model()
    resumed = learner("Aim", experts, load=True, **changes)
    assert len(resumed.replay_buffer) == 40
    for theirs, ours in zip(first.replay_buffer.newest(99), resumed.replay_buffer.newest(99), strict=True):
        assert all(np.array_equal(ours[key], values) for key, values in theirs.items())

    min(tmp_path.glob("labels/*")).write_bytes(b"cut short")
    assert 0 < len(learner("Aim", experts, load=True, **changes).replay_buffer) < 40
    assert "is damaged" in caplog.text
    assert not len(learner("Aim", experts, **changes).replay_buffer)
