"""The embedded world, as another renderer or codec might show it. Training uses none of these methods."""

import io
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from PIL import Image

import minerl_sim
from mlagents_wrapper.encoding.ticks import Played, Tick

_JPEG_QUALITY = 75
_NOISE_LEVELS = 2  # of 255; the stone of an unlit cave varies by about as much
_GAMMA = 0.7
Alteration = Callable[[np.ndarray, np.random.Generator], np.ndarray]


def _blurred(frame: np.ndarray, _: np.random.Generator) -> np.ndarray:
    """By the 3 × 3 binomial kernel."""
    padded = np.pad(frame.astype(np.float32), ((1, 1), (1, 1), (0, 0)), "edge")
    rows = padded[:-2] + 2 * padded[1:-1] + padded[2:]
    return (rows[:, :-2] + 2 * rows[:, 1:-1] + rows[:, 2:]) / 16


def _sharpened(frame: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return 2.0 * frame - _blurred(frame, rng)


def _compressed(frame: np.ndarray, _: np.random.Generator) -> np.ndarray:
    file = io.BytesIO()
    Image.fromarray(frame).save(file, "JPEG", quality=_JPEG_QUALITY)
    return np.asarray(Image.open(file))


def _noisy(frame: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    return frame + _NOISE_LEVELS * rng.standard_normal(frame.shape, np.float32)


def _relit(frame: np.ndarray, _: np.random.Generator) -> np.ndarray:
    return 255 * (frame / np.float32(255)) ** np.float32(_GAMMA)


ALTERATIONS: dict[str, Alteration] = {
    "blurred": _blurred,
    "sharpened": _sharpened,
    "compressed": _compressed,
    "noisy": _noisy,
    "relit": _relit,
}


class AlteredWorld:
    def __init__(self, env_id: str, alteration: str) -> None:
        self._world = minerl_sim.make(env_id)
        self._alter = ALTERATIONS[alteration]

    def reset(self, seed: int) -> dict[str, Any]:
        self._rng = np.random.default_rng(seed)
        observation, _ = self._world.reset(seed=seed)
        return observation | {"pov": self._shown(observation["pov"])}

    def step_ticks(self, ticks: Sequence[Tick]) -> Played:
        played = self._world.step_ticks(ticks)
        return played._replace(pov=self._shown(played.pov))

    def close(self) -> None:
        self._world.close()

    def _shown(self, frame: np.ndarray) -> np.ndarray:
        return self._alter(frame, self._rng).round().clip(0, 255).astype(np.uint8)
