"""The stretches of a result that are worth a look, worst first."""

from __future__ import annotations

from collections import defaultdict, deque
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from stillthere.core.rows import Row
from stillthere.results.descriptions import target_name
from stillthere.results.odds import Answer, odds_at, recalled
from stillthere.results.signs import (
    RECENT_S,
    RUN_UP,
    Sign,
    signs_at_the_end,
    signs_between,
    signs_in_motion,
    signs_in_row,
    usual_doubts,
)

if TYPE_CHECKING:
    from stillthere.results.result import Result

JOINED_WITHIN_S = 0.3
LEAST_S = {"partly hidden": 1.0}
"""Anything that passes behind something is partly hidden for a moment."""
MOST_REASONS = 3
CROSSING_SEVERITY = 0.25


@dataclass(frozen=True, slots=True)
class Doubt:
    """A stretch of one target's frames, both ends included, that may be wrong."""

    target: str
    first_frame: int
    last_frame: int
    worst_frame: int
    reason: str
    """In words, the gravest first: "jumped 90 px"."""
    severity: float
    """From 0 to 1. It ranks doubts, and is no probability."""
    answers: tuple[Answer, ...] = ()
    """The possible holders on the worst frame, then the targets that it may be swapped with."""


@dataclass(slots=True)
class _Run:
    """Frames close together on which one target shows one kind of sign."""

    first_frame: int
    start_s: float
    last: Row
    worst: Row
    sign: Sign
    others: dict[str, None] = field(default_factory=dict)


def review(result: Result) -> list[Doubt]:
    """Worst first. A stretch with a correction in it has been judged, and is left out."""
    runs: dict[tuple[str, str], list[_Run]] = defaultdict(list)
    for row, sign in _signs(result):
        own = runs[row.target, sign.kind]
        first = row.frame if sign.since is None else sign.since
        if not own or not _follows(own[-1], first, row.time):
            own.append(_Run(first, row.time, row, row, sign))
        run = own[-1]
        run.first_frame, run.last = min(run.first_frame, first), row
        if sign.severity > run.sign.severity:
            run.worst, run.sign = row, sign
        if sign.other:
            run.others[sign.other] = None
    by_target: dict[str, list[_Run]] = defaultdict(list)
    for (target, kind), own in runs.items():
        by_target[target] += (r for r in own if r.last.time - r.start_s >= LEAST_S.get(kind, 0))
    judged = _judged(result)
    return sorted(
        (
            _doubt(result, group)
            for target, own in by_target.items()
            for group in _grouped(own)
            if not any(_is_within(group, frame) for frame in judged[target])
        ),
        key=lambda doubt: (
            -doubt.severity,
            doubt.first_frame - doubt.last_frame,
            doubt.first_frame,
        ),
    )


def _signs(result: Result) -> Iterator[tuple[Row, Sign]]:
    usual, recents = usual_doubts(result.frames), dict[str, deque[Row]]()
    shelters = result.shelters.values()
    for frame in result.frames:
        recents = {row.target: _with(recents.get(row.target), row) for row in frame.rows}
        for row in frame.rows:
            own = result.odds.get(row.target, ())
            for sign in signs_in_row(row, recalled(own, row), usual.get(row.target, 0.0)):
                is_at_a_door = any(row.box and own.share_of(row.box) for own in shelters)
                if not (is_at_a_door and sign.kind.endswith(" hidden")):
                    yield row, sign
            yield from ((row, sign) for sign in signs_in_motion(recents[row.target]))
            odds = odds_at(own, row)
            if odds and odds.crossing and row.frame <= odds.last_frame:
                reason = (
                    f"its holder and a look-alike ({odds.holder} and {odds.crossing}) overlapped"
                )
                yield row, Sign("crossing", CROSSING_SEVERITY, reason)
        yield from ((recents[name][-1], sign) for name, sign in signs_between(frame.rows))
    for recent in recents.values():
        yield from ((recent[-1], sign) for sign in signs_at_the_end(recent))


def _with(recent: deque[Row] | None, row: Row) -> deque[Row]:
    """The rows of the last moment, and never fewer than a change of speed needs."""
    if not recent or recent[-1].frame != row.frame - 1:
        return deque([row])
    recent.append(row)
    while len(recent) > 3 and round(row.time - recent[0].time, 4) > RECENT_S:
        recent.popleft()
    return recent


def _follows(run: _Run, frame: int, time: float) -> bool:
    return frame <= run.last.frame + 1 or round(time - run.last.time, 4) <= JOINED_WITHIN_S


def _grouped(runs: list[_Run]) -> list[list[_Run]]:
    groups: list[list[_Run]] = []
    latest: _Run | None = None
    for run in sorted(runs, key=lambda run: run.first_frame):
        if latest is None or not _follows(latest, run.first_frame, run.start_s):
            groups.append([])
        groups[-1].append(run)
        if latest is None or run.last.frame > latest.last.frame:
            latest = run
    return groups


def _is_within(runs: Sequence[_Run], frame: int) -> bool:
    first = min(run.last.frame if run.sign.kind == RUN_UP else run.first_frame for run in runs)
    return first <= frame <= max(run.last.frame for run in runs)


def _doubt(result: Result, runs: Sequence[_Run]) -> Doubt:
    ranked = sorted(runs, key=lambda run: -run.sign.severity)
    reasons: dict[str, str] = {}
    for run in ranked:
        reasons.setdefault(
            run.sign.kind.removeprefix("mostly ").removeprefix("partly "), run.sign.reason
        )
    worst = ranked[0].worst
    others = dict.fromkeys(name for run in ranked for name in run.others)
    swaps = (Answer(name, None, target_name(name), "swap") for name in others)
    return Doubt(
        worst.target,
        min(run.first_frame for run in runs),
        max(run.last.frame for run in runs),
        worst.frame,
        "; ".join([reason for reason in reasons.values() if reason][:MOST_REASONS]),
        round(ranked[0].sign.severity, 2),
        (*result.where(worst.target, worst.frame), *swaps),
    )


def _judged(result: Result) -> dict[str, list[int]]:
    frames: dict[str, list[int]] = defaultdict(list)
    settings = result.meta.get("settings")
    for said in (settings.get("corrections") if isinstance(settings, dict) else None) or ():
        if isinstance(said, dict) and isinstance(said.get("frame"), int):
            frames[str(said.get("target"))].append(said["frame"])
    return frames
