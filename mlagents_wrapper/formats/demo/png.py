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


def decode(data: bytes, shape: Sequence[int]) -> np.ndarray:
    if len(shape) != 3 or min(shape) < 1 or math.prod(shape) > MOST_IMAGE_VALUES:
        raise UserError(
            f"an image has the shape {tuple(shape)}, and may have 1 to {MOST_IMAGE_VALUES:,} values"
        )
    height, width, channels = shape
    pieces = data.split(_END)[:-1]
    if len(pieces) != math.ceil(channels / 3):
        raise UserError(f"an image of {channels} channels has {len(pieces)} whole PNGs")
    pixels = np.dstack([_rgb(piece + _END, height, width) for piece in pieces])
    if channels == 1:
        return np.rint(pixels.mean(2, keepdims=True)).astype(np.uint8)
    return pixels[..., :channels]


def _rgb(data: bytes, height: int, width: int) -> np.ndarray:
    try:
        image = PngImagePlugin.PngImageFile(io.BytesIO(data))
        if image.size == (width, height):
            return np.asarray(image.convert("RGB"))
    except (OSError, SyntaxError, ValueError) as error:
        raise UserError(f"an image is not a valid PNG ({error})") from None
    raise UserError(f"an image should be {width}x{height}, and is {image.width}x{image.height}")
