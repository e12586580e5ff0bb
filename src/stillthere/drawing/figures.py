"""Figures that need no display, and how they are saved."""

from __future__ import annotations

import io
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from matplotlib.figure import Figure

from stillthere.core.errors import InputError
from stillthere.core.outputs import AnyPath, atomic_path
from stillthere.drawing.style import Color
from stillthere.formats.claims import Origin, claim

if TYPE_CHECKING:
    from stillthere.results.result import Result

SUFFIXES = (".png", ".svg", ".pdf", ".jpg", ".jpeg")
DOTS_PER_INCH = 110


class Picture(Figure):
    """A matplotlib figure that a notebook shows whether or not pyplot is in use."""

    def __init__(self, width_in: float, height_in: float) -> None:
        super().__init__((width_in, height_in), DOTS_PER_INCH, layout="constrained")

    def _repr_png_(self) -> bytes:
        png = io.BytesIO()
        self.savefig(png, format="png")
        return png.getvalue()


def check_figure_path(path: AnyPath) -> None:
    if Path(path).suffix.lower() not in SUFFIXES:
        raise InputError(f"{path} does not name a picture.\nEnd it with {', '.join(SUFFIXES)}.")


def save_figure(
    figure: Figure,
    path: AnyPath,
    result: Result,
    inputs: Iterable[AnyPath | None] = (),
    force: bool = False,
) -> None:
    check_figure_path(path)
    with claim([path], Origin.of(result.meta), inputs=inputs, force=force), atomic_path(path) as to:
        figure.savefig(to)


def literal(text: str) -> str:
    """Users' text, which matplotlib would read as mathematics between dollar signs."""
    return text.replace("$", r"\$")


def as_floats(color: Color) -> tuple[float, float, float]:
    return color[0] / 255, color[1] / 255, color[2] / 255
