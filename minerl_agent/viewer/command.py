"""The `play` and `watch` commands."""

import logging
import os
import shlex
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

from minerl_agent.configuration.flags import Flags
from minerl_agent.configuration.precedence import load_settings
from minerl_agent.configuration.run_settings import RECORDING_WORLDS, TEST_WORLDS, RunSettings
from minerl_agent.recording.players import TEACHER
from minerl_agent.recording.styles import STYLES, TIDY
from minerl_agent.rehearsal import model_to_play
from minerl_agent.resources.display import has_display
from minerl_agent.resources.interruption import Interruption
from minerl_agent.viewer.lost_display import saving_if_x11_fails
from minerl_agent.viewer.pilots import ModelPilot, TeacherPilot
from minerl_agent.viewer.session import Session
from mlagents_wrapper.brain import require_same_spaces, settings_of
from mlagents_wrapper.dataset.discovery import holds_human_data
from mlagents_wrapper.support.errors import UserError
from mlagents_wrapper.tasks import DEFAULT_ENV, get_task, is_minerl
from mlagents_wrapper.wrapper import MineRLToMLAgentWrapper
from trainers.runtime.model_file import model_file, read_stored, require_its_encoder

log = logging.getLogger("minerl_agent")
_PLAYED = Path("played")
_NO_DISPLAY = (
    "There is no display to open a window on. Run this on a desktop, or connect with `ssh -X`, and check "
    "DISPLAY. Without one, `minerl-agent test --video` saves a model's episodes as videos."
)


def play_world(flags: Flags) -> dict[str, Any]:
    settings = _settings(flags)
    root = settings.data_root or _PLAYED
    if not flags.data_root and holds_human_data(root):  # MINERL_DATA_ROOT usually names the dataset
        root = _PLAYED
    if holds_human_data(root):
        raise UserError(f"{root} holds human recordings of Minecraft. Give --data-root another folder.")
    with _display():
        _require_writable(root)
        # The person never plays a test world, or a clone of these runs would have seen it.
        result = _show(Session(settings.env, RECORDING_WORLDS + settings.seed, root=root))
    saved = any(run["stream"] for run in result["episodes"])
    return result | {"train_command": _train_command(settings.env, root) if saved else None}


def watch_player(flags: Flags, player: str | None, style: str | None) -> dict[str, Any]:
    if style not in (None, *STYLES):
        raise UserError(f"--style is {' or '.join(STYLES)}; got {style!r}.")
    if player == TEACHER:
        settings = _settings(flags)
        with _display():
            return _show(Session(settings.env, TEST_WORLDS + settings.seed, TeacherPilot(style or TIDY)))
    if style:
        raise UserError("--style chooses the teacher's script. Add --player teacher.")
    path = model_file(player) if player else model_to_play(replace(flags, backend="sim"))
    if not path.is_file():
        raise UserError(
            f"There is no model at {path}. Train one, name one with --player, or watch --player teacher."
        )
    stored = read_stored(path)
    require_its_encoder(stored, path)
    settings = _settings(flags, stored.brain.brain_name)
    brain = MineRLToMLAgentWrapper.get_brain_params(settings.env, settings_of(stored.brain))
    require_same_spaces(stored.brain, brain, f"The model {path} does not fit {settings.env}")
    if stored.header["about"].get("backend", "sim") != "sim":
        log.warning("This model was not trained in the embedded world. Expect it to play poorly there.")
    with _display():
        from trainers.policy import Policy  # TensorFlow is slow to import

        policy = Policy.load(path, precision=settings.optimization.precision)
        return _show(Session(settings.env, TEST_WORLDS + settings.seed, ModelPilot(policy)))


def _settings(flags: Flags, env_id: str | None = None) -> RunSettings:
    settings = load_settings(flags, "quick", env_id)
    if not is_minerl(settings.env):
        raise UserError(f"The window shows MineRL's tasks, such as {DEFAULT_ENV}, and not {settings.env}.")
    if settings.backend == "minerl":
        raise UserError("The window shows only the embedded world. Pass --backend sim.")
    get_task(settings.env)
    return settings


def _require_writable(root: Path) -> None:
    """It is better to find out now than after a quarter of an hour's play."""
    try:
        nearest = next(path for path in (root, *root.absolute().parents) if path.exists())
        TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise UserError(f"Runs cannot be saved in {root} ({error.strerror}). Change --data-root.") from None


@contextmanager
def _display() -> Iterator[None]:
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")  # it goes to standard output
    try:
        import pygame
    except ImportError:
        raise UserError("The window needs pygame. Run: pip install '.[play]'") from None
    if not (has_display() or os.environ.get("WAYLAND_DISPLAY")):  # SDL would add complaints of its own
        raise UserError(_NO_DISPLAY)
    try:
        pygame.display.init()
    except pygame.error:
        raise UserError(_NO_DISPLAY) from None
    try:
        if pygame.display.get_driver() in ("offscreen", "dummy"):  # SDL's last resorts show nothing
            raise UserError(_NO_DISPLAY)
        if pygame.display.get_driver() == "x11":  # needs no OpenGL, which a remote display often lacks
            os.environ.setdefault("SDL_FRAMEBUFFER_ACCELERATION", "0")
        yield
    finally:
        pygame.quit()


def _show(session: Session) -> dict[str, Any]:
    import pygame

    from minerl_agent.viewer.window import Window  # it imports pygame

    on_x11 = pygame.display.get_driver() == "x11"
    interrupted = Interruption()
    with interrupted.deferred():  # a signal closes the window between ticks, so the run is saved whole
        try:
            with saving_if_x11_fails(session) if on_x11 else nullcontext():
                Window(session).run(interrupted)
        finally:
            session.finish()
    return {"backend": "sim", "env": session.task.env_id, "episodes": session.finished}


def _train_command(env_id: str, root: Path) -> str:
    return f"minerl-agent train --backend sim --env {env_id} --data-root {shlex.quote(str(root.absolute()))}"
