"""Results written by hand, so that the right answer is arithmetic."""

from collections import defaultdict

from stillthere import Box, Result, Row, State, TrackedFrame
from stillthere.core.boxes import Size

SIZE = Size(640, 480)


def at(x, y=100, state="visible", holder=None, sure=1.0, side=20, candidates=(), shown=None):
    """A row's cells. `x` is None where there is no box."""
    box = None if x is None else Box.around(x, y, side, side)
    shown = float(state == "visible") if shown is None else shown
    return box, State(state), (holder,) if holder else (), sure, shown, candidates


LOST = at(None, state="lost", sure=0.0)
OUTSIDE = at(None, state="outside")


def result_of(fps=10, start=0, holders=lambda frame: {}, meta=None, **targets):
    """Each target is a list of `at(...)`, one a frame, with None where it has no row."""
    rows = defaultdict(list)
    for name, own in targets.items():
        for n, cells in enumerate(own, start):
            rows[n] += [Row(n, n / fps, name, *cells)] if cells else []
    frames = [TrackedFrame(n, n / fps, tuple(rows[n]), holders(n)) for n in sorted(rows)]
    return Result(frames, SIZE, fps, meta or {})


def figures(records, target=None):
    """By measure, or by measure and place."""
    return {
        (each.measure, each.place) if each.place else each.measure: each.value
        for each in records
        if target in (None, each.target)
    }
