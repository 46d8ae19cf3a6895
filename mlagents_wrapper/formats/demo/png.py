"""Images as ML-Agents stores them: one PNG, or for more than three channels several, end to end."""

import io
import math
from collections.abc import Sequence

import numpy as np
from PIL import Image, PngImagePlugin

from mlagents_wrapper.formats.limits import MOST_IMAGE_VALUES
from mlagents_wrapper.support.errors import UserError

_END = b"\0\0\0\0IEND\xaeB`\x82"


def encode(pixels: np.ndarray) -> bytes:
    channels = pixels.shape[2]
    if channels == 1:
        padded = pixels.repeat(3, axis=2)
    else:
        padded = np.pad(pixels, ((0, 0), (0, 0), (0, -channels % 3)))
    file = io.BytesIO()
    for part in np.split(padded, padded.shape[2] // 3, axis=2):
        Image.fromarray(part).save(file, "PNG")
    return file.getvalue()


def decode(data: bytes, shape: Sequence[int], mapping: Sequence[int] = ()) -> np.ndarray:
    """Channels last, wherever `shape` has them.

    `mapping` names the channel that each of the PNGs' channels belongs to, with -1 for padding.
    """
    if len(shape) != 3 or min(shape) < 1 or math.prod(shape) > MOST_IMAGE_VALUES:
        raise UserError(
            f"an image has the shape {tuple(shape)}, and may have 1 to {MOST_IMAGE_VALUES:,} values"
        )
    pieces = [piece + _END for piece in data.split(_END)[:-1]]
    if not pieces:
        raise UserError("an image has no whole PNG")
    try:
        return _decode(pieces, shape, mapping)
    except (OSError, SyntaxError, ValueError) as error:
        raise UserError(f"an image is not a valid PNG ({error})") from None


def _decode(pieces: list[bytes], shape: Sequence[int], mapping: Sequence[int]) -> np.ndarray:
    height, width, channels = shape
    if _open(pieces[0]).size == (shape[2], shape[1]):  # the newest releases put channels first
        channels, height, width = shape
    if len(pieces) > channels or 3 * len(pieces) < channels:
        raise UserError(f"an image of {channels} channels has {len(pieces)} whole PNGs")
    targets = np.array(mapping or _plain_mapping(channels))
    if len(targets) != 3 * len(pieces) or set(targets[targets >= 0]) != set(range(channels)):
        raise UserError(f"the channel mapping does not make {channels} channels from {len(pieces)} PNGs")
    stored = np.dstack([_rgb(piece, height, width) for piece in pieces])
    if np.array_equal(targets, range(channels)):
        return stored
    means = [stored[..., targets == channel].mean(axis=2) for channel in range(channels)]
    return np.rint(np.dstack(means)).astype(np.uint8)


def _plain_mapping(channels: int) -> list[int]:
    if channels == 1:
        return [0, 0, 0]
    return [*range(channels), *[-1] * (-channels % 3)]


def _open(data: bytes) -> Image.Image:
    return PngImagePlugin.PngImageFile(io.BytesIO(data))


def _rgb(data: bytes, height: int, width: int) -> np.ndarray:
    image = _open(data)
    if image.size != (width, height):
        raise UserError(f"an image should be {width}x{height}, and is {image.width}x{image.height}")
    return np.asarray(image.convert("RGB"))
