"""From recorded sightings to rows, live or with hindsight, in bounded memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from stillthere.core.estimates import State
from stillthere.core.progress import Progress
from stillthere.core.prompts import Correction
from stillthere.core.rows import Row, TrackedFrame
from stillthere.core.sightings import FrameSightings
from stillthere.formats.spool import Spool, frames_spool
from stillthere.reasoning import make_reasoner
from stillthere.tracking.loop import on_frame, tracked_frame

# These count frames, not seconds, because it is memory that they bound.
WINDOW_FRAMES = 1500
MARGIN_FRAMES = 90
LONGEST_ABSENCE_FRAMES = 9000
SURELY_SEEN = 0.5


@dataclass(frozen=True, slots=True)
class Solver:
    """A reasoner's name, and what it is asked about."""

    model: str
    targets: Sequence[int]
    names: Mapping[int, str]
    corrections: Sequence[Correction] = ()

    def live(self, sightings: Iterable[FrameSightings]) -> Iterator[TrackedFrame]:
        reasoner = make_reasoner(self.model, self.targets)
        for seen in sightings:
            estimates = reasoner.update(seen, on_frame(self.corrections, seen.index))
            yield tracked_frame(seen, estimates, self.names)

    def hindsight(
        self, sightings: Sequence[FrameSightings], live: Sequence[TrackedFrame] | None = None
    ) -> Iterator[TrackedFrame]:
        """One pass, in the order in which it was handled. `live` saves working those rows out.

        Where a target is plainly seen, what came before says nothing about what comes after. So a
        long pass is cut at such frames, for each target apart.
        """
        if len(sightings) <= WINDOW_FRAMES:
            yield from self._solve(list(sightings), self.targets)
            return
        if live is None:
            live = frames_spool()
            live.extend(self.live(sightings))
        columns = [self._in_windows(target, sightings, live) for target in self.targets]
        for frame, *rows in zip(live, *columns, strict=True):
            yield replace(frame, rows=tuple(rows))

    def _in_windows(
        self, target: int, sightings: Sequence[FrameSightings], live: Sequence[TrackedFrame]
    ) -> Iterator[Row]:
        name = self.names.get(target) or str(target)
        seen_at = (place for place, frame in enumerate(live) if _is_surely_seen(frame[name]))
        for start, end, fits in windows(seen_at, len(live)):
            if not fits:
                yield from (live[place][name] for place in range(start, end))
                continue
            first = max(start - MARGIN_FRAMES, 0)
            solved = self._solve(sightings[first : end + MARGIN_FRAMES], [target])
            yield from [frame[name] for frame in solved][start - first : end - first]

    def _solve(
        self, sightings: Sequence[FrameSightings], targets: Sequence[int]
    ) -> Iterator[TrackedFrame]:
        indexes = {seen.index for seen in sightings}
        corrections = [c for c in self.corrections if c.frame in indexes and c.target in targets]
        solved = make_reasoner(self.model, targets).hindsight(sightings, corrections)
        for seen, estimates in zip(sightings, solved, strict=True):
            yield tracked_frame(seen, estimates, self.names)


def joined(
    forwards: Iterable[TrackedFrame],
    backwards: Iterable[TrackedFrame],
    total: int,
    progress: Progress,
) -> Spool[TrackedFrame]:
    """Both passes in order of time. They share their first frame, where the user pointed."""
    earlier, frames = frames_spool(), frames_spool()
    for frame in backwards:
        earlier.append(frame)
        progress("hindsight", len(earlier) - 1, total)
    for place in range(len(earlier) - 1, 0, -1):
        frames.append_line(earlier.line(place))
    for frame in forwards:
        frames.append(frame)
        progress("hindsight", len(frames), total)
    return frames


def _is_surely_seen(row: Row) -> bool:
    return row.state is State.VISIBLE and row.confidence >= SURELY_SEEN


def windows(seen_at: Iterable[int], length: int) -> Iterator[tuple[int, int, bool]]:
    """Stretches that cover the pass, cut where the target is seen, and whether each fits."""
    start = last_seen = 0
    for place in chain(seen_at, [length]):
        if place - last_seen > LONGEST_ABSENCE_FRAMES:
            if last_seen > start:
                yield start, last_seen, True
            yield last_seen, place, False
            start = place
        elif place - start >= WINDOW_FRAMES or place == length:
            yield start, place, True
            start = place
        last_seen = place
