"""With hindsight, the hidden stretches that an object spent in a shelter or a holder."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from stillthere.core.boxes import Box
from stillthere.core.seam import Estimates
from stillthere.reasoning.crowd.confidence import BLINK_S, CREDIBLE
from stillthere.reasoning.crowd.holding import ENTRY_S, Holdings, MakeReasoner, overrules
from stillthere.reasoning.crowd.pairing import where
from stillthere.reasoning.crowd.smoothing import Seen
from stillthere.reasoning.crowd.whereabouts import Moment
from stillthere.reasoning.shelters import Shelters


@dataclass(frozen=True, slots=True)
class End:
    """The sighting at one end of a hidden stretch."""

    position: int
    box: Box
    sureness: float
    live_id: int


def fill_shelters(
    seen: Seen,
    moments: Sequence[Moment],
    estimates: list[Estimates],
    shelters: Shelters,
    live_sureness: Sequence[Mapping[int, float]],
) -> list[set[int]]:
    """Put objects in the shelters that they went into or came out of. Returns who is in, when."""
    inside: list[set[int]] = [set() for _ in moments]
    for target, before, after in _stretches(seen, len(moments)) if shelters.boxes else ():
        ends = [end for end in (before, after) if end]
        span = range(
            before.position + 1 if before else 0, after.position if after else len(moments)
        )
        if before and after and moments[span[-1]].time - moments[before.position].time <= BLINK_S:
            continue
        shelter = _first_entered(
            target, [moments[at] for at in (span if before else span[::-1])], shelters
        )
        if shelter is None and before and after:
            shelter = _first_entered(target, [moments[at] for at in span[::-1]], shelters)
        if shelter is None or (
            len(ends) == 2 and not all(shelters.borders(shelter, end.box) for end in ends)
        ):
            continue
        start, stop = np.array(ends[0].box), np.array(ends[-1].box)
        for done, position in enumerate(span, 1):
            place = Box(*(start + (stop - start) * done / (len(span) + 1)).tolist())
            sureness = live_sureness[position].get(ends[0].live_id, ends[0].sureness)
            estimates[position][target] = shelters.inside(shelter, place, sureness)
            inside[position].add(target)
    return inside


def _stretches(seen: Seen, frame_count: int) -> Iterator[tuple[int, End | None, End | None]]:
    def end(row: int) -> End:
        box = Box(*seen.box[row].tolist())
        return End(int(seen.frame[row]), box, float(seen.sureness[row]), int(seen.live_id[row]))

    order = np.argsort(seen.owner, kind="stable")
    for rows in np.split(order, where(np.diff(seen.owner[order])) + 1):
        target, frames = int(seen.owner[rows[0]]), seen.frame[rows]
        if frames[0] > 0:
            yield target, None, end(rows[0])
        for gap in where(np.diff(frames) > 1):
            yield target, end(rows[gap]), end(rows[gap + 1])
        if frames[-1] < frame_count - 1:
            yield target, end(rows[-1]), None


def _first_entered(target: int, moments: Sequence[Moment], shelters: Shelters) -> int | None:
    for moment in moments:
        if abs(moment.time - moments[0].time) > ENTRY_S:
            break
        for box in moment.objects.box[moment.objects.id == target].tolist():
            if (shelter := shelters.entered(Box(*box))) is not None:
                return shelter
    return None


def fill_holders(
    seen: Seen,
    moments: Sequence[Moment],
    estimates: list[Estimates],
    make_reasoner: MakeReasoner,
    shelters: Shelters,
    sheltered: Sequence[set[int]],
) -> None:
    """Ask a reasoner about each stretch that begins at a holder, or a clip that starts in one."""
    forwards = Holdings(make_reasoner, shelters, record=True)
    for moment, exempt in zip(moments, sheltered, strict=True):
        forwards.update(moment, exempt)

    # Played backwards, an object that first shows from under a cup is one that goes under it.
    backwards = Holdings(make_reasoner, shelters, record=True)
    ids, first_rows = np.unique(seen.owner, return_index=True)
    debuts = sorted(zip(seen.frame[first_rows].tolist(), ids.tolist(), strict=True))
    exempt, camera = set(ids.tolist()), None
    for position, moment in reversed(list(enumerate(moments))):
        while debuts and debuts[-1][0] > position:
            if (target := debuts.pop()[1]) not in sheltered[position]:
                exempt.remove(target)
        backwards.update(replace(moment, camera=camera), exempt)
        camera = moment.camera and moment.camera.inverse()

    position_of = {moment.index: position for position, moment in enumerate(moments)}
    for holdings in (forwards, backwards):
        for episode in (*holdings.closed, *holdings.open.values()):
            answers = episode.reasoner.hindsight(episode.shown)
            for frame, answer in zip(episode.shown, answers, strict=True):
                position, target = position_of[frame.index], episode.target
                if frame.find(target) or target in sheltered[position]:
                    continue
                held = episode.vetted(answer[target], frame)
                # Most things that first show beside another were never in it, so ask for more.
                credible = holdings is forwards or held.confidence >= CREDIBLE
                if credible and overrules(held, estimates[position].get(target)):
                    estimates[position][target] = held
