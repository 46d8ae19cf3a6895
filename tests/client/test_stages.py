"""run.py's stages, with stand-ins for training and testing, and the later kits' agent."""

import runpy
import signal
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import pytest

import trainers
from minerl_agent.aicrowd import events, phases
from minerl_agent.cli import commands
from mlagents_wrapper import MineRLToMLAgentWrapper
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import DEFAULT_ENV
from tests.helpers.toys import CueEnv
from trainers.settings import NetworkSettings

TRAINED = ["training_started", 0.5, 1.0, "training_ended"]
FAILED = ["training_started", 0.5, "training_error"]
TESTED = ["inference_started", "inference_ended"]


def run_stage(monkeypatch, stage, training_fault=None, testing_fault=None, channel_fault=None):
    """The exit status, and the events: their messages, or the progress that they report."""
    sent, marker = [], Path("shared/exited")

    def fail_with(fault):
        if isinstance(fault, signal.Signals):
            signal.raise_signal(fault)
        elif fault:
            raise fault

    def register_event(_, message, payload):
        assert not marker.exists()
        sent.append(payload.get("training_progress", message))
        fail_with(channel_fault)

    def train(flags):
        for share in 0.5, 0.5, 0.2:
            flags.on_progress(share)
        fail_with(training_fault)

    marker.parent.mkdir()
    marker.touch()
    channel = SimpleNamespace(CROWDAI_EVENT_INFO="", register_event=register_event)
    monkeypatch.setattr(events, "_open_channel", lambda: channel)
    monkeypatch.setattr(commands, "train", train)
    monkeypatch.setattr(commands, "test", lambda _: fail_with(testing_fault))
    for name, value in {"EVALUATION_STAGE": stage, "EVALUATION_RUNNING_ON": "local"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("CROWDAI_IS_GRADING", "True")
    with pytest.raises(SystemExit) as stop:
        sys.exit(phases.main() or 0)
    assert marker.exists()
    return stop.value.code, sent


@pytest.mark.parametrize(
    ("stage", "faults", "status", "expected"),
    [
        ("", {}, 0, TRAINED + TESTED),
        ("training", {}, 0, TRAINED),
        ("testing", {}, 0, TESTED),
        ("all", {"training_fault": UserError("No data.")}, 1, FAILED + TESTED),
        ("all", {"training_fault": KeyError("bug")}, 1, FAILED + TESTED),
        ("all", {"training_fault": SystemExit(143)}, 143, FAILED),
        ("testing", {"testing_fault": OSError("gone")}, 1, ["inference_started", "inference_error"]),
        ("testing", {"testing_fault": signal.SIGTERM}, 143, ["inference_started", "inference_error"]),
        ("all", {"channel_fault": ConnectionError()}, 0, TRAINED + TESTED),
        ("Training", {}, 1, []),
    ],
)
def test_a_stage_ends_with_its_events_status_and_marker(monkeypatch, capfd, stage, faults, status, expected):
    assert run_stage(monkeypatch, stage, **faults) == (status, expected)
    is_bug = isinstance(faults.get("training_fault"), KeyError)
    assert ("Traceback" in capfd.readouterr().err) == is_bug


def test_crowdai_api_is_needed_only_when_grading(monkeypatch):
    monkeypatch.setitem(sys.modules, "crowdai_api.events", None)
    events.Events().send("training_started")
    monkeypatch.setenv("CROWDAI_IS_GRADING", "False")
    with pytest.raises(UserError, match=r"\[aicrowd\]"):
        events.Events()


class EpisodeDone(Exception):
    pass


class KitEpisode:
    """As the kit's wrapper: the old gym interface, no id, and an exception in place of the last step."""

    action_space = None

    def __init__(self, together):
        self.env, self.together = CueEnv(), together

    def reset(self):
        return self.env.reset()[0]

    def step(self, action):
        self.together.wait(60)
        observation, reward, done, _, info = self.env.step(action)
        if done:
            raise EpisodeDone
        return observation, reward, done, info


def test_the_agent_in_test_py_plays_in_several_threads_at_once():
    network = NetworkSettings.parse({"hidden_units": 16, "use_recurrent": True, "memory_size": 8})
    trainers.Policy(MineRLToMLAgentWrapper.get_brain_params(DEFAULT_ENV), network).save("train/model.npz")
    agent = runpy.run_path(Path(__file__).parents[2] / "test.py")["__getattr__"]("MineRLAgent")()
    agent.load_agent()
    together = threading.Barrier(4)
    episodes = [KitEpisode(together) for _ in range(8)]
    with ThreadPoolExecutor(4) as threads:
        outcomes = [threads.submit(agent.run_agent_on_episode, episode) for episode in episodes]
    assert [type(outcome.exception()) for outcome in outcomes] == [EpisodeDone] * 8
    assert {episode.env.steps for episode in episodes} == {CueEnv.STEPS}
