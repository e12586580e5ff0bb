"""With hindsight, the hidden stretches that an object spent in a shelter or a holder."""

from __future__ import annotations

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import numpy as np

from stillthere.core.boxes import Box, Size, blend
from stillthere.core.estimates import Estimate
from stillthere.reasoning.crowd.confidence import BLINK_S, CREDIBLE
from stillthere.reasoning.crowd.holding import ENTRY_S, Episode, Holdings, MakeReasoner
from stillthere.reasoning.crowd.pairing import where
from stillthere.reasoning.crowd.placing import Placed, Scenes
from stillthere.reasoning.crowd.whereabouts import Moment
from stillthere.reasoning.crowd.windows import LONGEST_GAP_S, Shelf, Window
from stillthere.reasoning.shelters import Shelters

UNSEEN_EXIT = 0.5
"""The confidence left for a long stay after which it is next seen far from the shelter."""


class End(NamedTuple):
    """The sighting at one end of a hidden stretch."""

    position: int
    time: float
    box: Box
    sureness: float
    live_id: int
    shelter: int | None
    """The one that its course leads into, on the side of the stretch."""


class Visit(NamedTuple):
    target: int
    shelter: int
    span: range
    entry: End
    way_out: Box
    certainty: float


class Visits:
    """Objects are in the shelters that they went into or came out of, however long ago."""

    def __init__(self, shelters: Shelters, frame_count: int) -> None:
        self._shelters, self._frame_count = shelters, frame_count
        self._visits: list[Visit] = []
        self._vanished: dict[int, End] = {}

    def add(self, window: Window, placed: Placed) -> None:
        """Take the next window."""
        seen = placed.seen
        if not self._shelters.boxes or not len(seen.frame):
            return
        is_gap = (np.diff(seen.owner) != 0) | (np.diff(seen.frame) > 1)
        shows, vanishes = np.append(True, is_gap), np.append(is_gap, True)
        for row in where((shows | vanishes) & np.isin(seen.frame, window.core)).tolist():
            target = int(seen.owner[row])
            if shows[row]:
                before = self._vanished.pop(target, None)
                self._close(target, before, self._end(window, placed, row, -1))
            if vanishes[row]:
                self._vanished[target] = self._end(window, placed, row, 1)

    def finish(self) -> None:
        for target, before in self._vanished.items():
            self._close(target, before, None)

    def during(self, scenes: Scenes) -> list[dict[int, Visit]]:
        """For each frame, by target."""
        inside: list[dict[int, Visit]] = [{} for _ in scenes.sheltered]
        for visit in self._visits:
            low, high = visit.span.start - scenes.start, visit.span.stop - scenes.start
            for own in inside[max(low, 0) : max(high, 0)]:
                own[visit.target] = visit
        return inside

    def estimate(self, visit: Visit, position: int, live_sureness: dict[int, float]) -> Estimate:
        entry, done = visit.entry, position - visit.span.start + 1
        place = blend(entry.box, visit.way_out, done / (len(visit.span) + 1))
        sureness = live_sureness.get(entry.live_id, entry.sureness)
        return self._shelters.inside(visit.shelter, place, sureness * visit.certainty)

    def _end(self, window: Window, placed: Placed, row: int, way: int) -> End:
        seen, courses, objects = placed
        frame, own, shelter = int(seen.frame[row]), int(courses.measured[row]), None
        for at in range(own + way, len(objects.id) if way > 0 else -1, way):
            away_s = abs(window.clip.time[courses.frame[at]] - window.clip.time[frame])
            if objects.seen[at] or courses.course[at] != courses.course[own]:
                break
            if away_s > ENTRY_S and at != own + way:
                break
            if (shelter := self._shelters.entered(Box(*objects.box[at].tolist()))) is not None:
                break
        time, box = float(window.clip.time[frame]), Box(*seen.box[row].tolist())
        sureness, live_id = float(seen.sureness[row]), int(seen.live_id[row])
        return End(window.start + frame, time, box, sureness, live_id, shelter)

    def _close(self, target: int, before: End | None, after: End | None) -> None:
        ends = [end for end in (before, after) if end]
        span = range(
            before.position + 1 if before else 0, after.position if after else self._frame_count
        )
        shelter = next((end.shelter for end in ends if end.shelter is not None), None)
        if shelter is None or not span:
            return
        way_out, certainty = ends[-1].box, 1.0
        if before and after:
            away_s = (after.time - before.time) * len(span) / (len(span) + 1)
            if away_s <= BLINK_S + 1e-6 or not self._shelters.borders(shelter, before.box):
                return
            if not self._shelters.borders(shelter, after.box):
                if away_s <= LONGEST_GAP_S:
                    return
                way_out, certainty = before.box, UNSEEN_EXIT
        self._visits.append(Visit(target, shelter, span, ends[0], way_out, certainty))


Held = dict[int, list[tuple[int, Estimate]]]
"""By a frame's index: targets, with where a reasoner puts them."""


def ask_about_holders(
    solved: Shelf[Scenes],
    size: Size,
    make_reasoner: MakeReasoner,
    shelters: Shelters,
    visits: Visits,
    debuts: dict[int, int],
) -> Shelf[Held]:
    """By chunk, a reasoner's answers for each stretch that begins or first ends at a holder."""
    answers: Shelf[Held] = Shelf()
    firsts: list[int] = []

    def settle(episodes: list[Episode], least: float) -> None:
        while episodes:
            for number, held in _in_chunks(episodes.pop(0), firsts, least):
                answers.add(number, held)

    forwards = Holdings(make_reasoner, shelters, record=True)
    for number in range(len(solved)):
        (scenes,) = solved[number]
        firsts.append(int(scenes.clip.index[0]))
        for moment, inside in zip(scenes.moments(size), visits.during(scenes), strict=True):
            forwards.update(moment, inside)
            settle(forwards.closed, 0.0)
    settle([*forwards.open.values()], 0.0)

    # Played backwards, an object that first shows from under a cup is one that goes under it.
    # Most things that first show beside another were never in it, so more is asked.
    backwards = Holdings(make_reasoner, shelters, record=True)
    waiting = sorted((position, target) for target, position in debuts.items())
    exempt, camera = set(debuts), None
    for number in reversed(range(len(solved))):
        (scenes,) = solved[number]
        frames: list[tuple[int, Moment, dict[int, Visit]]] = list(
            zip(count(scenes.start), scenes.moments(size), visits.during(scenes))
        )
        for position, moment, inside in reversed(frames):
            while waiting and waiting[-1][0] > position:
                if (target := waiting.pop()[1]) not in inside:
                    exempt.remove(target)
            backwards.update(replace(moment, camera=camera), exempt)
            camera = moment.camera and moment.camera.inverse()
            settle(backwards.closed, CREDIBLE)
    settle([*backwards.open.values()], CREDIBLE)
    return answers


def _in_chunks(episode: Episode, firsts: list[int], least: float) -> Iterator[tuple[int, Held]]:
    assert episode.shown is not None
    number = -1
    held: Held = defaultdict(list)
    for frame, answer in zip(episode.shown, episode.reasoner.hindsight(episode.shown), strict=True):
        if (now := bisect_right(firsts, frame.index) - 1) != number:
            if held:
                yield number, held
            number, held = now, defaultdict(list)
        if not frame.find(episode.target):
            estimate = episode.vetted(answer[episode.target], frame)
            if estimate.confidence >= least:
                held[frame.index].append((episode.target, estimate))
    if held:
        yield number, held
