"""The window of the `human` render mode."""

import logging
import os

import numpy as np

from mlagents_wrapper.tasks import TICKS_PER_SECOND

_SIZE = (512, 512)
_INSTEAD = 'or use render_mode="rgb_array" with RecordVideo'
log = logging.getLogger("minerl_agent")


class Window:
    def __init__(self, title: str) -> None:
        import pygame

        self._screen, self._clock = pygame.display.set_mode(_SIZE), pygame.time.Clock()
        pygame.display.set_caption(title)

    def show(self, frame: np.ndarray) -> None:
        """Takes a tick of real time. Does nothing once the window is closed."""
        import pygame

        if not pygame.display.get_init():
            return
        if any(event.type == pygame.QUIT for event in pygame.event.get()):
            self.close()
            return
        picture = pygame.surfarray.make_surface(frame.swapaxes(0, 1))
        self._screen.blit(pygame.transform.scale(picture, _SIZE), (0, 0))
        pygame.display.flip()
        self._clock.tick(TICKS_PER_SECOND)

    def close(self) -> None:
        import pygame

        pygame.display.quit()


def open_window(title: str) -> Window | None:
    """Warns where there can be none. An error would fail Gymnasium's checker, which tries every mode."""
    os.environ.setdefault("PYGAME_HIDE_SUPPORT_PROMPT", "1")
    try:
        import pygame
    except ImportError:
        log.warning("No window opens without pygame. Install `.[play]`, %s.", _INSTEAD)
        return None
    try:
        pygame.display.init()
        # With no display, SDL falls back on a driver that shows nothing.
        if pygame.display.get_driver() not in ("offscreen", "dummy") or os.environ.get("SDL_VIDEODRIVER"):
            return Window(title)
    except pygame.error:
        pass
    pygame.display.quit()
    log.warning("No window opens without a display. Set DISPLAY, %s.", _INSTEAD)
    return None
