"""The evaluator's arrangement, all on loopback: a Pyro name server, minerl's instance manager and Redis."""

import json
import re
import shutil
import subprocess
import sys
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import fmean

import psutil
import pytest
import redis

from mlagents_wrapper.tasks import TASKS
from tests.client import plays
from tests.helpers.minerls import python_with_minerl
from tests.helpers.servers import episodes_in, free_port, is_listening, running, status_of, wait_until
from tests.helpers.streams import busy_episode, write_stream

ROOT = Path(__file__).parents[2]
# Any step towards or away from the goal pays, so even a short episode has a score.
ENV_ID = "MineRLNavigateDense-v0"
RUN = [sys.executable, "-W", "ignore", "run.py"]


@pytest.fixture
def environment(project):
    """The variables of every process, with a name server running."""
    port, variables = free_port(), python_with_minerl("0.4.4", "")[1]
    # The manager empties the performance folder beside run.py.
    shutil.copy(ROOT / "run.py", project)
    variables |= {"PYRO_NS_HOST": "127.0.0.1", "PYRO_NS_PORT": str(port), "PYRO_BROADCAST_ADDRS": "127.0.0.1"}
    variables |= {"MINERL_AGENT_EPISODE_TICKS": "60", "TMPDIR": str(project)}
    name_server = [sys.executable, "-m", "Pyro4.naming", "-n", "127.0.0.1", "-p", port, "-x"]
    with running(name_server, env=variables | {"PYRO_SERIALIZERS_ACCEPTED": "pickle"}):
        wait_until(lambda: is_listening(port))
        yield variables


@pytest.fixture
def event_queue(environment):
    if not shutil.which("redis-server"):
        pytest.skip("needs redis-server; on Debian, apt install redis-server")
    port = free_port()
    environment.update(
        CROWDAI_IS_GRADING="True", CROWDAI_REDIS_HOST="127.0.0.1", CROWDAI_REDIS_PORT=str(port)
    )
    with running(["redis-server", "--bind", "127.0.0.1", "--port", port, "--save", ""]):
        wait_until(lambda: is_listening(port))
        with redis.Redis("127.0.0.1", port) as queue:
            yield queue


@contextmanager
def instance_manager(environment):
    variables = environment | {"EVALUATION_STAGE": "manager", "MINERL_BACKEND": "sim"}
    with running([*RUN, "--seeds", "1"], env=variables) as manager:
        try:
            yield environment | {"MINERL_INSTANCE_MANAGER_REMOTE": "1"}
        finally:
            for game in psutil.Process(manager.pid).children(recursive=True):
                with suppress(psutil.NoSuchProcess):
                    game.kill()


def run_stage(stage, environment):
    with instance_manager(environment) as client:
        printed = subprocess.check_output(
            RUN, env=client | {"EVALUATION_STAGE": stage}, text=True, timeout=300
        )
        assert Path("shared/exited").exists()
    return printed, sorted(Path("performance").iterdir())


def test_training_then_testing_as_the_evaluator_runs_them(project, environment, event_queue):
    write_stream(project / "data", episode=busy_episode(300, task=TASKS[ENV_ID]), task=TASKS[ENV_ID])
    environment.update(
        EVALUATION_RUNNING_ON="local",
        MINERL_AGENT_CONFIG="tiny.yaml",
        MINERL_DATA_ROOT="data/",
        MINERL_GYM_ENV=ENV_ID,
        MINERL_MAX_EVALUATION_EPISODES="3",
        MINERL_TRAINING_MAX_INSTANCES="1",
        MINERL_TRAINING_MAX_STEPS="130",  # less than the config asks for
    )
    _, (instance,) = run_stage("training", environment)
    assert 100 < status_of(instance)["totalNumberSteps"] <= 130

    shutil.rmtree("data")
    printed, (instance,) = run_stage("testing", environment)
    episodes = episodes_in(instance)
    assert status_of(instance) == {
        "totalNumberSteps": 180,
        "totalNumberEpisodes": 3,
        "currentEnvironment": ENV_ID,
    }
    assert [episode["numTicks"] for episode in episodes] == [60] * 3
    score = fmean(sum(episode["rewards"]) for episode in episodes)
    assert re.match(r"Mean score (\S+) over 3 episodes", printed)[1] == f"{score:.2f}"
    assert round(score, 2) != 0

    events = [json.loads(text) for text in event_queue.lrange("CROWDAI_REDIS_COMMUNICATION_CHANNEL", 0, -1)][
        ::-1
    ]
    progress = [event["payload"]["training_progress"] for event in events[1:-3]]
    assert [event["message"] for event in events] == [
        "training_started", *["register_progress"] * len(progress), "training_ended",
        "inference_started", "inference_ended",
    ]  # fmt: skip
    assert progress == sorted(progress) and 0 <= progress[0] < progress[-1] == 1
    for event in events:
        assert event["event_type"] == "CROWDAI_EVENT_INFO"
        assert event["payload"]["event_type"] == f"minerl_challenge:{event['message']}"


def test_an_env_reconnects_through_the_manager_and_never_starts_a_second_game(environment):
    with instance_manager(environment) as client:
        # The pause is longer than the manager keeps an idle connection.
        (failures,) = plays.through_minerl([("failures", ENV_ID, 5.5)], client)
    plays.assert_recovered(*failures)
    assert [path.name for path in Path("performance").iterdir()] == ["mc_1"]
