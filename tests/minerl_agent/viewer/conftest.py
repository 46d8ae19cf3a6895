"""A virtual screen, and a person at it whose keys and mouse are xdotool's."""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import pytest

import trainers
from minerl_agent.viewer import command
from minerl_agent.viewer.session import Session
from mlagents_wrapper import MineRLToMLAgentWrapper
from mlagents_wrapper.tasks import DEFAULT_ENV
from tests.helpers.command_line import result_of
from tests.helpers.screens import virtual_screen
from trainers.settings import NetworkSettings


@pytest.fixture(scope="session")
def policy():
    brain = MineRLToMLAgentWrapper.get_brain_params(DEFAULT_ENV, {"frame_skip": 4})
    shape = {"hidden_units": 8, "num_layers": 1, "memory_size": 8}
    uses = {"use_recurrent": True, "use_previous_action": True, "chain_branches": True}
    return trainers.Policy(brain, NetworkSettings(**shape, **uses))


@pytest.fixture(scope="module")
def screen():
    with virtual_screen() as (_, name):
        yield name


class Person:
    session = None

    def __init__(self, pygame):
        self.pygame, self.window_closed = pygame, False

    def does(self, events):
        subprocess.run(["xdotool", *events.split()], check=True, timeout=30)

    def waits(self, condition):
        deadline = time.monotonic() + 90
        while not condition():
            assert time.monotonic() < deadline and not self.window_closed
            time.sleep(0.01)

    def sees(self, heading):
        self.waits(lambda: heading in "".join(self.pygame.display.get_caption()[:1]))

    def waits_ticks(self, ticks):
        until = self.session.ticks + ticks
        self.waits(lambda: self.session.ticks >= until)


@pytest.fixture
def at_window(screen, monkeypatch, capfd):
    """Runs a command while `script(person)` uses its window, which is then closed."""
    person = Person(pygame := pytest.importorskip("pygame"))
    for name, value in {"DISPLAY": screen, "SDL_VIDEODRIVER": "x11"}.items():
        monkeypatch.setenv(name, value)

    def noted(*arguments, **options):
        person.session = Session(*arguments, **options)
        return person.session

    def use(script):
        try:
            person.sees("minerl-agent")
            person.does(f"windowfocus --sync {pygame.display.get_wm_info()['window']}")
            script(person)
        finally:
            with suppress(pygame.error):  # the script may have quit
                pygame.event.post(pygame.event.Event(pygame.QUIT))

    def run(script, *arguments):
        with ThreadPoolExecutor(1) as thread:
            used = thread.submit(use, script)
            try:
                result = result_of(capfd, *arguments)
            finally:
                person.window_closed = True
            used.result()
        return result

    monkeypatch.setattr(command, "Session", noted)
    return run
