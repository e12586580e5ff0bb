"""What all of the lab's charts share."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from stillthere.core.outputs import atomic_path

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@contextmanager
def chart(
    path: Path, rows: int = 1, columns: int = 1, panel_inches: tuple[float, float] = (4.4, 3.2)
) -> Iterator[tuple[Figure, list[Any]]]:
    """A figure and its panels in reading order. It is saved if the block ends well."""
    from matplotlib.figure import Figure  # Without pyplot, which would want a display.

    figure = Figure((columns * panel_inches[0], rows * panel_inches[1]), layout="constrained")
    panels = list(figure.subplots(rows, columns, squeeze=False).flat)
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
    yield figure, panels
    with atomic_path(path) as scratch:
        figure.savefig(scratch, dpi=100)
