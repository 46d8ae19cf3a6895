"""Turns charts and videos into data URLs, so that a page needs no other file."""

import base64
import io

import numpy as np
from matplotlib.figure import Figure
from PIL import Image


def data_url(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def svg_url(figure: Figure) -> str:
    figure.axes[0].spines[["top", "right"]].set_visible(False)
    svg = io.BytesIO()
    figure.savefig(svg, format="svg")
    return data_url("image/svg+xml", svg.getvalue())


def png_url(frame: np.ndarray) -> str:
    png = io.BytesIO()
    Image.fromarray(frame).save(png, "PNG")
    return data_url("image/png", png.getvalue())
