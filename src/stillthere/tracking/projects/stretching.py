"""When a person names another holder than the reasoner did, that goes for the whole absence."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from stillthere.core.estimates import Estimate, State
from stillthere.core.prompts import Correction
from stillthere.core.sightings import FrameSightings

IMPLIED_CONFIDENCE = 0.9
"""Away from the corrected frame, the holder itself may have been mistaken for a look-alike."""


def implied(
    corrections: Sequence[Correction],
    unaided: Mapping[int, Estimate],
    frames: Mapping[int, FrameSightings],
) -> list[Correction]:
    """The same correction on the other frames of its absence where its holder is seen.

    `unaided` are the estimates, by frame, before any holder was named. Between two corrections that
    differ nothing is implied: the reasoner finds where the one gives way to the other.
    """
    said = {correction.frame: correction for correction in corrections}
    found: dict[int, Correction] = {}
    for correction in corrections:
        holder, before = correction.holder, unaided[correction.frame]
        if holder is None or holder in before.holders or before.state is State.VISIBLE:
            continue
        for step in (-1, 1):
            for at in _reach(correction, step, said, unaided):
                if frames[at].find(holder):
                    found[at] = replace(correction, frame=at)
    return [found[at] for at in sorted(found)]


def _reach(
    correction: Correction,
    step: int,
    said: Mapping[int, Correction],
    unaided: Mapping[int, Estimate],
) -> Iterator[int]:
    end = correction.frame + step
    while end in unaided and end not in said and unaided[end].state is not State.VISIBLE:
        end += step
    if end not in said or said[end].holder in (None, correction.holder):
        yield from range(correction.frame + step, end, step)
