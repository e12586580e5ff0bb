"""What may be hiding a target, in a form small enough to be saved beside the rows.

Saved rows name one holder, and have neither the other candidates nor anybody's box.
"""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from stillthere.core.errors import InputError
from stillthere.core.rows import Row, TrackedFrame
from stillthere.formats.versions import check_stamp, stamp
from stillthere.results.descriptions import Describer

VERSION = 1
LEAST_PROBABILITY = 0.01
MOST_ANSWERS = 6
SAME_WITHIN = 0.05
"""A stretch ends when a probability has moved by this much."""
MOST_STRETCHES = 32
"""For each time that a target is hidden, however long."""
CROSSING_IOU = 0.5


class Answer(NamedTuple):
    """A holder that may be hiding a target, or another target that it may be swapped with."""

    name: str
    """As in the rows."""
    probability: float | None
    """None for a swap."""
    description: str
    """Such as "the middle of three look-alikes". The name, where nothing more is known."""
    kind: Literal["holder", "swap"] = "holder"

    @property
    def label(self) -> str:
        """The description, with the name where that does not show in it."""
        is_plain = self.description in (self.name, f"target {self.name}")
        return self.description if is_plain else f"{self.description} ({self.name})"


@dataclass(frozen=True, slots=True)
class Odds:
    """A stretch of frames over which the answers stay about the same."""

    first_frame: int
    last_frame: int
    holder: str | None
    """The one that the rows name."""
    answers: tuple[Answer, ...]
    crossing: str | None = None
    """A look-alike that the holder overlaps."""


def answers_on(frame: TrackedFrame, row: Row, words: Describer) -> list[Answer]:
    """Likeliest first. Where the reasoner weighed no others, the row's confidence stands in."""
    if not row.state.is_hidden:
        return []
    chances = {name: chance for name, chance in row.candidates if chance >= LEAST_PROBABILITY}
    for holder in row.holders:
        chances.setdefault(holder, row.confidence)
    ranked = sorted(chances.items(), key=lambda pair: -round(pair[1], 3))
    return [Answer(name, round(float(p), 3), words.describe(name, frame)) for name, p in ranked]


def find_odds(frames: Iterable[TrackedFrame], words: Describer) -> dict[str, list[Odds]]:
    """Each target's stretches in order, for the frames that know more than a saved row does."""
    found: dict[str, list[Odds]] = {}
    absence_at: dict[str, int] = {}
    for frame in frames:
        for row in frame.rows:
            if not row.state.is_hidden:
                absence_at.pop(row.target, None)
            elif row.candidates or any(name in frame.holders for name in row.holders):
                own = found.setdefault(row.target, [])
                start = absence_at.setdefault(row.target, len(own))
                now = _odds_on(frame, row, words)
                if len(own) > start and _continues(own[-1], now):
                    own[-1] = replace(own[-1], last_frame=row.frame)
                    continue
                own.append(now)
                if len(own) - start > MOST_STRETCHES:
                    del own[min(range(start + 1, len(own) - 1), key=lambda at: _worth(own, at))]
    return found


def _odds_on(frame: TrackedFrame, row: Row, words: Describer) -> Odds:
    holder = next(iter(row.holders), "")
    rivals = words.look_alikes(holder, frame) if holder in frame.holders else {}
    crossing = (n for n, box in rivals.items() if box.iou(frame.holders[holder]) > CROSSING_IOU)
    answers = tuple(answers_on(frame, row, words)[:MOST_ANSWERS])
    return Odds(row.frame, row.frame, holder or None, answers, next(crossing, None))


def _continues(before: Odds, now: Odds) -> bool:
    if (before.last_frame + 1, before.holder) != (now.first_frame, now.holder):
        return False
    old, new = ({each.name: each for each in odds.answers} for odds in (before, now))
    for name in old.keys() | new.keys():
        was, is_now = (side[name].probability or 0 if name in side else 0 for side in (old, new))
        if abs(was - is_now) > SAME_WITHIN:
            return False
        if name in old and name in new and old[name].description != new[name].description:
            return False
    return before.crossing == now.crossing


def _worth(own: Sequence[Odds], at: int) -> tuple[bool, bool, int]:
    odds = own[at]
    length = odds.last_frame - odds.first_frame
    return odds.holder != own[at - 1].holder, odds.crossing != own[at - 1].crossing, length


def odds_at(own: Sequence[Odds], row: Row) -> Odds | None:
    """The latest stretch to have begun, if it is about the same holder as the row."""
    at = bisect_right(own, row.frame, key=lambda odds: odds.first_frame)
    is_about = at and row.state.is_hidden and own[at - 1].holder == next(iter(row.holders), None)
    return own[at - 1] if is_about else None


def recalled(own: Sequence[Odds], row: Row) -> list[Answer]:
    """The answers for a row. Past a stretch's end only its words are kept, with their frame."""
    odds = odds_at(own, row)
    if odds is None:
        return []
    if row.frame <= odds.last_frame:
        return list(odds.answers)
    named = (a for a in odds.answers if a.name == odds.holder and a.label != a.description)
    when = f" on frame {odds.last_frame}"
    return [Answer(each.name, row.confidence, each.description + when) for each in named]


def odds_to_json(odds: Mapping[str, Sequence[Odds]]) -> dict[str, Any]:
    def cells(each: Odds) -> list[Any]:
        answers = [cell for answer in each.answers for cell in answer[:3]]
        return [each.first_frame, each.last_frame, each.holder, each.crossing, *answers]

    targets = {target: list(map(cells, own)) for target, own in odds.items()}
    return {**stamp("odds", VERSION), "targets": targets}


def odds_from_json(stored: Any) -> dict[str, list[Odds]]:
    def odds(first: Any, last: Any, holder: Any, crossing: Any, *cells: Any) -> Odds:
        triples = zip(cells[::3], cells[1::3], cells[2::3], strict=True)
        answers = tuple(Answer(str(name), float(p), str(words)) for name, p, words in triples)
        return Odds(int(first), int(last), holder, answers, crossing)

    if stored is None:
        return {}
    name = 'The "odds" of the result\'s .meta.json'
    targets = check_stamp(stored, "odds", VERSION, name).get("targets")
    try:
        return {target: [odds(*cells) for cells in own] for target, own in dict(targets).items()}  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} cannot be read.\nRemove that entry.") from error
