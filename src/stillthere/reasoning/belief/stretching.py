"""When a person names another holder than the reasoner did, that goes for the whole absence."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace

from stillthere.core.estimates import State
from stillthere.core.prompts import Correction
from stillthere.core.seam import Estimates
from stillthere.core.sightings import FrameSightings

IMPLIED_CONFIDENCE = 0.9
"""Away from the corrected frame, the holder itself may have been mistaken for a look-alike."""


def stretched(
    solve: Callable[[Sequence[Correction]], list[Estimates]],
    frames: Sequence[FrameSightings],
    corrections: Sequence[Correction],
) -> list[Estimates]:
    """Solve with each such correction repeated wherever in its absence the holder is seen.

    Between two corrections that name different holders nothing is repeated: `solve` finds where
    the one gives way to the other.
    """
    unaided = solve([correction for correction in corrections if correction.kind != "in"])
    if all(correction.kind != "in" for correction in corrections):
        return unaided
    places = {frame.index: at for at, frame in enumerate(frames)}
    implied: dict[tuple[int, int], Correction] = {}
    for target in unaided[0] if unaided else ():
        said = {places[c.frame]: c for c in corrections if c.target == target and c.frame in places}
        is_unseen = [row[target].state is not State.VISIBLE for row in unaided]
        for start, correction in said.items():
            holder = None if correction.not_this else correction.holder
            if holder is None or holder in unaided[start][target].holders or not is_unseen[start]:
                continue
            for at in _reach(start, said, is_unseen):
                if frames[at].find(holder):
                    implied[at, target] = Correction(target, frames[at].index, holder=holder)
    rows = solve([*corrections, *implied.values()])
    for at, target in implied:
        estimate = rows[at][target]
        rows[at][target] = replace(estimate, confidence=IMPLIED_CONFIDENCE * estimate.confidence)
    return rows


def _reach(start: int, said: Mapping[int, Correction], is_unseen: Sequence[bool]) -> Iterator[int]:
    for step in (-1, 1):
        end = start + step
        while 0 <= end < len(is_unseen) and end not in said and is_unseen[end]:
            end += step
        other = said.get(end)
        if (
            not other
            or other.holder is None
            or other.not_this != (other.holder == said[start].holder)
        ):
            yield from range(start + step, end, step)
