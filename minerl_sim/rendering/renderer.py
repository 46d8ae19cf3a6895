"""Draws frame after frame, and casts no rays while the eye, the blocks and the dropped items stay put."""

import numpy as np

from minerl_sim.jit import jit
from minerl_sim.physics.drops import drops_to_draw
from minerl_sim.physics.geometry import eye_of
from minerl_sim.rendering.looks import LOOKS, USUAL, Look
from minerl_sim.rendering.view import Pose, new_buffers, paint, trace
from minerl_sim.worldgen.terrain import Terrain
from mlagents_wrapper.tasks import FRAME_SHAPE


@jit
def view_of(boxed_game: np.ndarray) -> tuple[Pose, np.ndarray, np.ndarray, int]:
    """The pose, crack and drops for `Renderer.draw`, and the tick."""
    game = boxed_game[0]
    x, y, z = eye_of(game)
    return (x, y, z, game.yaw, game.pitch), game.crack.copy(), drops_to_draw(game), game.ticks


class Renderer:
    def __init__(self, look: Look = LOOKS[USUAL]) -> None:
        self._buffers = new_buffers(look.atlas)
        self._lighting = look.lighting
        self._terrain: Terrain | None = None
        self._traced: tuple[Pose, int, bytes] | None = None

    def draw(
        self, terrain: Terrain, pose: Pose, time_of_day: float, crack: np.ndarray, drops: np.ndarray
    ) -> np.ndarray:
        """`crack` is a block's x, y, z and how far it is broken, from 0 to 1. `drops` is as for `trace`."""
        scene = (pose, terrain.changes.item(), drops.tobytes())
        if scene != self._traced or terrain is not self._terrain:
            self._traced = None  # A signal may interrupt the trace and leave the buffers half written.
            trace(terrain, pose, drops, *self._buffers)
            self._traced, self._terrain = scene, terrain
        frame = np.empty(FRAME_SHAPE, np.uint8)
        paint(terrain, pose, time_of_day, self._lighting, crack, *self._buffers, frame)
        return frame
