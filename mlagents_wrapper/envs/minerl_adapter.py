"""The real game. This is the only module that imports minerl and gym."""

import collections.abc
import logging
import os
import socket
import sys
import time
from contextlib import ExitStack, suppress
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from mlagents_wrapper.envs.ports import attached_ports, claimed_port
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import get_task

log = logging.getLogger("minerl_agent")
_REMOTE = "MINERL_INSTANCE_MANAGER_REMOTE"
_SECONDS_TO_CONNECT = 5
_SECONDS_TO_FIND_PYRO = 30


def why_unavailable() -> str | None:
    """Why Minecraft cannot run here, or None. It imports nothing, so it cannot start Gradle."""
    if os.environ.get(_REMOTE) or attached_ports():
        return _why_unusable()
    return _why_unusable() or _why_unlaunchable()


def _package() -> Path | None:
    spec = find_spec("minerl")
    return Path(spec.origin).parent if spec and spec.origin else None


def _version() -> str:
    """An uninstalled source tree has no version, and is assumed to be 0.4.4."""
    try:
        return metadata.version("minerl")
    except metadata.PackageNotFoundError:
        return "0.4.4"


def _is_before_0_4() -> bool:
    return _version().startswith(("0.1.", "0.2.", "0.3."))


def _why_unusable() -> str | None:
    if _package() is None:
        return "minerl is not installed"
    if not _version().startswith("0."):
        return f"minerl {_version()} has no ObtainDiamond (the versions that work are 0.4.4, 0.3.7 and 0.2.9)"
    return None


def _why_unlaunchable() -> str | None:
    if _is_before_0_4():
        return (
            f"minerl {_version()} would run Gradle to launch Minecraft (install 0.4.4, or start the game "
            "yourself and set MINERL_AGENT_PORTS)"
        )
    if not any(Path(_package() or "").glob("Malmo/Minecraft/build/libs/MalmoMod-*-fat.jar")):
        return "minerl's Minecraft is not built"
    return None


def _import_malmo(pyro_name: str | None) -> Any:
    """Prepares the process, waits for the Pyro object that it needs, and imports minerl."""
    if _is_before_0_4():
        vars(np).update(int=int, float=float)
        vars(collections).update(Mapping=collections.abc.Mapping)
    else:
        # Frames pass through the instance manager, and Pyro's default serializer turns bytes into dicts.
        os.environ.setdefault("PYRO_SERIALIZER", "pickle")
        os.environ.setdefault("PYRO_SERIALIZERS_ACCEPTED", "pickle")
    os.environ.pop("MINERL_FORCE_BUILD", None)  # it launches the game through Gradle
    if sys.platform == "linux" and not os.environ.get("DISPLAY"):
        os.environ.setdefault("MINERL_HEADLESS", "1")  # minerl's switch for xvfb
    try:
        if pyro_name:
            _wait_for_pyro(pyro_name)
        from minerl.env import comms, malmo
    except ImportError as error:
        raise UserError(f"minerl cannot be imported: {error}. Run `minerl-agent doctor`.") from None
    comms.retry_count = 1  # else a reset tries a dead game for 200 seconds
    return malmo


def _wait_for_pyro(name: str) -> None:
    """The evaluator starts the name server, the manager and the agent at about the same time."""
    import Pyro4

    deadline = time.monotonic() + _SECONDS_TO_FIND_PYRO
    while True:
        try:
            Pyro4.resolve(f"PYRONAME:{name}")
            return
        except Pyro4.errors.PyroError as error:
            if time.monotonic() > deadline:
                raise UserError(
                    f"Pyro cannot find {name}: {error}. Start `pyro4-ns -n 127.0.0.1 -x` (for minerl 0.4, "
                    "with PYRO_SERIALIZERS_ACCEPTED=pickle), then run.py with EVALUATION_STAGE=manager."
                ) from None
            time.sleep(0.2)


def make(env_id: str) -> "MinecraftEnv":
    get_task(env_id)
    if obstacle := why_unavailable():
        raise UserError(f"The minerl backend cannot start: {obstacle}. Use --backend sim to rehearse.")
    if attached_ports() and os.environ.get(_REMOTE):
        raise UserError(f"MINERL_AGENT_PORTS and {_REMOTE} both say where the game is. Unset one.")
    malmo = _import_malmo("minerl.instance_manager" if os.environ.get(_REMOTE) else None)
    import gym

    with ExitStack() as claim:
        if attached_ports():
            manager = malmo.InstanceManager
            manager.managed = False
            # add_existing_instance does the same, but is broken in 0.2.9.
            instance = manager.Instance if _is_before_0_4() else malmo.MinecraftInstance
            manager._instance_pool.append(instance(port=claim.enter_context(claimed_port()), existing=True))
        return MinecraftEnv(gym.make(env_id), claim.pop_all())


def run_instance_manager(launcher: Path | None = None) -> None:
    """minerl's Pyro server, which reads the command line. `launcher` stands in for its Malmo folder."""
    obstacle = _why_unusable()
    if not obstacle and not launcher:
        obstacle = _why_unlaunchable()
    if obstacle:
        raise UserError(
            f"The instance manager cannot start: {obstacle}. Set MINERL_BACKEND=sim to have it launch the "
            "embedded world."
        )
    os.environ.pop(_REMOTE, None)  # or minerl would take this process for a client
    malmo = _import_malmo("Pyro.NameServer")
    if launcher:
        malmo.InstanceManager.MINECRAFT_DIR = malmo.InstanceManager.SCHEMAS_DIR = str(launcher)
    malmo.launch_instance_manager()


class MinecraftEnv:
    """A gym env that keeps to one game instance, since the evaluator counts every one that starts.

    After a failure, `reset` reconnects to that instance, or raises at once if it has gone.
    """

    def __init__(self, env: Any, claim: ExitStack) -> None:
        self._env = env
        self._core = core = env.unwrapped
        self._claim = claim
        self.spec = env.spec
        self.action_space, self.observation_space = env.action_space, env.observation_space
        self.simulated = False
        """Known after the first reset: the game is `minerl-agent serve`, so no score is Minecraft's."""
        self._failed = False
        self._old = _is_before_0_4()
        self._launched = self._old  # 0.4 waits for the first reset
        self._instance: Any = None
        self._launch = core._get_new_instance
        core._get_new_instance = self._launch_once
        self._read = core._process_observation
        core._process_observation = self._read_first_observation
        # These would kill a game that has lost its connection, and start another.
        core._clean_connection = core._TO_MOVE_handle_frozen_minecraft = lambda *_: None

    def seed(self, seed: int) -> None:
        self._env.seed(seed)

    def reset(self) -> Any:
        if self._failed:
            self._reconnect()
        self._failed = True
        observation = self._env.reset()
        self._failed = False
        return observation

    def step(self, action: dict[str, Any]) -> Any:
        self._failed = True
        try:
            result = self._env.step(action)
        except (TypeError, AttributeError) as error:  # minerl reads a closed socket as None
            raise ConnectionError("The game closed the connection.") from error
        self._failed = "error" in result[-1]
        return result

    def close(self) -> None:
        with self._claim:
            self._env.close()

    def _launch_once(self, *arguments: Any, **options: Any) -> Any:
        """minerl would launch again if a reset was interrupted while the game was starting."""
        if not self._launched:
            self._launched = True
            self._instance = self._launch(*arguments, **options)
        if self._instance is None:
            raise ConnectionError("This env's game did not start, and it may not start another.")
        return self._instance

    def _read_first_observation(self, *arguments: Any) -> Any:
        self._core._process_observation = self._read
        self.simulated = '"simulated": true' in (arguments[-1] or "")
        if self.simulated:
            log.warning("This game is `minerl-agent serve`. Its scores are not Minecraft scores.")
        return self._read(*arguments)

    def _reconnect(self) -> None:
        core = self._core
        for instance in [core.instance] if self._old else core.instances:
            with suppress(AttributeError):
                instance._pyroRelease()  # the manager hangs up on a proxy that has been idle
        if not self._old:
            return  # 0.4 connects anew at every reset
        from minerl.env.core import SOCKTIME

        if core.client_socket:
            core.client_socket.close()
        address = core.instance.host, core.instance.port
        core.client_socket = socket.create_connection(address, _SECONDS_TO_CONNECT)
        core.client_socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        core.client_socket.settimeout(SOCKTIME)
        core._hello(core.client_socket)
        core._quit_episode()
        core.done = True
