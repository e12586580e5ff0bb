"""The result in a few lines of words."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from itertools import groupby

from stillthere.core.estimates import State
from stillthere.core.rows import Row
from stillthere.results.descriptions import target_name
from stillthere.results.events import Spell, time_in_states

MOST_TARGETS = 5
MOST_LINES_A_TARGET = 5

HolderWords = Callable[[Row], str]
"""What a person would call the innermost holder of this row."""


def tell(spells: Mapping[str, list[Spell]], words: HolderWords) -> str:
    """A line for each time that a target went out of sight; the longest, if there are many."""
    if not spells:
        return "Nothing was tracked."
    if len(spells) > MOST_TARGETS:
        return _summary(spells)
    return "\n".join(line for target, own in spells.items() for line in _lines(target, own, words))


def _lines(target: str, spells: list[Spell], words: HolderWords) -> list[str]:
    name = target_name(target)
    absences = [
        list(group)
        for is_seen, group in groupby(spells, lambda spell: spell.first.state is State.VISIBLE)
        if not is_seen
    ]
    if not absences:
        return [
            f"{name}: in view throughout, {spells[0].first.time:.1f} to {spells[-1].end_s:.1f} s"
        ]
    by_length = sorted(absences, key=lambda absence: absence[0].first.time - absence[-1].end_s)
    told = sorted(by_length[:MOST_LINES_A_TARGET], key=lambda absence: absence[0].first.frame)
    lines = [f"{name}: {_absence(absence, absence[-1] is spells[-1], words)}" for absence in told]
    if untold := len(absences) - len(told):
        lines.append(f"{name}: and {untold} more, no longer than these")
    return lines


def _absence(spells: list[Spell], lasts_to_the_end: bool, holder: HolderWords) -> str:
    hidden = [spell for spell in spells if spell.first.state.is_hidden]
    carried = [spell for spell in hidden if spell.first.state is State.CARRIED]
    parts: list[tuple[float, str]] = []
    if hidden:
        first, last = hidden[0].first, hidden[-1].first
        cover = f"covered by {holder(first)}" if first.holders else "hidden"
        parts.append((first.time, f"{first.time:.1f} s {cover}"))
        if carried:
            start_s = carried[0].first.time
            parts.append((start_s, f"carried {start_s:.1f} to {carried[-1].end_s:.1f} s"))
        if last.holders[:1] != first.holders[:1] and last.holders:
            parts.append((last.time, f"last hidden by {holder(last)}"))
    for state, words in ((State.OUTSIDE, "out of the picture"), (State.LOST, "lost")):
        if row := next((spell.first for spell in spells if spell.first.state is state), None):
            parts.append((row.time, f"{words} from {row.time:.1f} s"))
    parts.sort(key=lambda part: part[0])
    ending = "not seen again by" if lasts_to_the_end else "seen again"
    return "; ".join([*(words for _, words in parts), f"{ending} {spells[-1].end_s:.1f} s"])


def _summary(spells: Mapping[str, list[Spell]]) -> str:
    hidden_s = [
        sum(seconds for state, seconds in time_in_states(own).items() if state.is_hidden)
        for own in spells.values()
    ]
    return (
        f"{len(spells)} targets; {sum(seconds > 0 for seconds in hidden_s)} of them were followed "
        f"while hidden, for {sum(hidden_s):.1f} s in all"
    )
