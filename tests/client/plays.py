"""Ways to play an env. As a script, it plays them through whichever minerl is on the import path."""

import pickle
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import numpy as np

from minerl_sim.malmo.protocol import framed
from mlagents_wrapper import MineRLToMLAgentWrapper
from mlagents_wrapper.encoding.ticks import read_inventory
from mlagents_wrapper.envs import minerl_adapter
from mlagents_wrapper.stepping import GameError
from mlagents_wrapper.tasks import get_task
from tests.helpers.servers import is_listening, wait_until


def decisions(env, env_id, seed):
    """The BrainInfos of random decisions, over two worlds."""
    wrapper, infos = MineRLToMLAgentWrapper(env, {"frame_skip": 3}), []
    rng = np.random.default_rng(seed)
    for world in seed, seed + 1:
        infos.append(wrapper.reset(world))
        for _ in range(12):
            infos.append(wrapper.step(rng.integers(wrapper.brain_parameters.vector_action_space_size)))
    return [vars(info) for info in infos]


def replay(env, env_id, seed, actions):
    """What each tick of a whole episode showed and paid."""
    MineRLToMLAgentWrapper(env).reset(seed)
    ticks = []
    for action in actions:
        observation, reward, done, *_ = env.step(action)
        ticks.append((read_inventory(observation, get_task(env_id)), reward, done))
    return ticks, np.array(observation["pov"])


def failures(env, env_id, pause=0):
    """The errors from three lost connections and then a game that has gone, and how long the last took."""
    wrapper, errors = MineRLToMLAgentWrapper(env), []
    noop = [0] * len(wrapper.brain_parameters.vector_action_space_size)
    wrapper.reset(1)
    core = env._core
    port = (core.instances[0] if hasattr(core, "instances") else core.instance).port
    time.sleep(pause)
    for _ in range(3):
        wrapper.step(noop)
        _tell(port, b"<Quit/>")  # the server then drops the player at its next step
        errors.append(_error_of(wrapper.step, noop))
        wrapper.reset(1)
    _tell(port, b"<Exit>NOW</Exit>")
    errors.append(_error_of(wrapper.step, noop))
    wait_until(lambda: not is_listening(port))
    start = time.monotonic()
    errors += [_error_of(wrapper.reset), _error_of(wrapper.reset)]
    return errors, time.monotonic() - start


def _tell(port, message):
    with socket.create_connection(("127.0.0.1", port), 20) as connection:
        connection.sendall(framed(b"<MalmoEnv0.37.0/>", message))
        connection.recv(8)


def _error_of(call, *arguments):
    try:
        call(*arguments)
    except (GameError, OSError) as error:
        return error
    return None


def through_minerl(jobs, environment):
    """A job is a function's name and its arguments after the env. The adapter gets no help with names."""
    Path("plays.pickle").write_bytes(pickle.dumps(jobs))
    subprocess.run([sys.executable, "-m", __name__], env=environment, check=True, timeout=300)
    return pickle.loads(Path("results.pickle").read_bytes())


def assert_recovered(errors, seconds):
    assert None not in errors
    assert [type(error) for error in errors[-2:]] == [ConnectionRefusedError] * 2
    assert seconds < 10


if __name__ == "__main__":
    results = []
    for name, env_id, *arguments in pickle.loads(Path("plays.pickle").read_bytes()):
        env = minerl_adapter.make(env_id)
        results.append(globals()[name](env, env_id, *arguments))
        assert env.simulated
        with suppress(AttributeError):  # under an instance manager
            env.close()
    Path("results.pickle").write_bytes(pickle.dumps(results))
