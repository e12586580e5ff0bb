"""Behaviour measures: time, entries and latency by place; distance, speed and stillness.

A hidden target counts where it is believed to be. A lost one counts nowhere, and no distance is
added across the gap. Each figure is followed by the share of it that rests on doubtful frames.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from numbers import Real
from typing import TYPE_CHECKING, Any, NamedTuple

from stillthere.core.errors import InputError
from stillthere.core.estimates import State
from stillthere.results.events import time_span
from stillthere.results.footage import source_name
from stillthere.results.places import Places, Regions
from stillthere.results.steps import Step, steps
from stillthere.results.visits import TIME_ROUNDING_S, Stay, Visits

if TYPE_CHECKING:
    from stillthere.results.result import Result

DOUBTFUL_BELOW = 0.8


class Measure(NamedTuple):
    """One figure, for one target over one span of time."""

    video: str
    target: str
    start_s: float
    end_s: float
    measure: str
    place: str
    """A zone, a shelter or a holder. Empty for a measure of the target alone."""
    value: float | None
    """None where there is none, as for the latency to a place that was never entered."""
    unit: str


@dataclass(slots=True)
class _Sum:
    whole: float = 0.0
    doubtful: float = 0.0

    def add(self, amount: float, is_doubtful: bool) -> None:
        self.whole += amount
        self.doubtful += amount * is_doubtful

    @property
    def doubt(self) -> float:
        return self.doubtful / self.whole if self.whole else 0.0


@dataclass(slots=True)
class _Bin:
    """One target's sums over one span of time, by measure and place."""

    sums: dict[tuple[str, str], _Sum] = field(default_factory=lambda: defaultdict(_Sum))
    first_entries: dict[str, tuple[float, float]] = field(default_factory=dict)
    """By place: when, and the share of the wait for it that was doubtful."""


def measures(
    result: Result,
    zones: Regions | None = None,
    scale: Any = None,
    bin_s: float | None = None,
    *,
    shelters: Regions | None = None,
) -> list[Measure]:
    """By target, then by time. Bins begin at multiples of `bin_s` in the video's own time."""
    places = Places.of(result, zones, shelters, scale)
    start_s, end_s = time_span(result)
    _check_bin(
        bin_s, 1 / result.fps if result.fps else (end_s - start_s) / (len(result.frames) + 1)
    )
    aspect = float(result.meta.get("pixel_aspect", 1))
    tally, visits = _Tally(bin_s), Visits(places.zones)
    for step in steps(places.frames(result), result.fps, aspect):
        for stay in visits.stays(step):
            tally.add_stay(stay)
        tally.add_step(step)
    video, found = source_name(result.meta), []
    for target in result.targets:
        bins = tally.bins[target]
        visited = (place for each in bins.values() for _, place in each.sums if place)
        names = list(dict.fromkeys([*places.zones, *places.shelters, *visited]))
        for number, each in sorted(bins.items()):
            low, high = (number * bin_s, (number + 1) * bin_s) if bin_s else (start_s, end_s)
            span = round(max(low, start_s), 6), round(min(high, end_s), 6)
            for name, place, value, unit in _figures(each, span[0], names, places, aspect):
                value = None if value is None else round(value, 6) + 0
                found.append(Measure(video, target, *span, name, place, value, unit))
    return found


def _check_bin(bin_s: Any, frame_s: float) -> None:
    least = max(frame_s - TIME_ROUNDING_S, 100 * TIME_ROUNDING_S)
    if bin_s is not None and not (isinstance(bin_s, Real) and least <= float(bin_s) < math.inf):
        raise InputError(
            f"--bin {bin_s} is not a time of one frame or more.\nGive seconds, such as 60."
        )


class _Tally:
    def __init__(self, bin_s: float | None) -> None:
        self._bin_s = bin_s
        self.bins: dict[str, dict[int, _Bin]] = defaultdict(lambda: defaultdict(_Bin))

    def add_step(self, step: Step) -> None:
        row, is_doubtful = step.row, _is_doubtful(step)
        for each, share in self._bins_of(step):
            seconds = share * (step.end_s - row.time)
            amounts = {"hidden" if row.state.is_hidden else row.state.value: seconds}
            amounts |= {"all": seconds, "still": seconds * step.is_still}
            if step.length_px is not None:
                length = share * step.length_px
                amounts |= {"distance": length, "way": seconds}
                amounts["hidden distance"] = length * row.state.is_hidden
            for name, amount in amounts.items():
                each.sums[name, ""].add(amount, is_doubtful)

    def add_stay(self, stay: Stay) -> None:
        step, is_doubtful = stay.step, _is_doubtful(stay.step)
        for number, (each, share) in enumerate(self._bins_of(step)):
            each.sums["time", stay.place].add(share * (step.end_s - step.row.time), is_doubtful)
            if stay.is_entry and number == 0:
                each.sums["entries", stay.place].add(1, is_doubtful)
                doubt = 1.0 if is_doubtful else each.sums["all", ""].doubt
                each.first_entries.setdefault(stay.place, (step.row.time, doubt))

    def _bins_of(self, step: Step) -> Iterator[tuple[_Bin, float]]:
        """The bins that a frame falls in, each with its share of the frame."""
        bins, width = self.bins[step.row.target], self._bin_s
        if width is None:
            yield bins[0], 1.0
            return
        start, end = step.row.time, step.end_s
        first = math.floor((start + TIME_ROUNDING_S) / width)
        last = max(math.floor((end - TIME_ROUNDING_S) / width), first)
        for number in range(first, last + 1):
            low = start if number == first else number * width
            high = end if number == last else (number + 1) * width
            yield bins[number], (high - low) / (end - start) if last > first else 1.0


def _is_doubtful(step: Step) -> bool:
    return step.row.state is State.LOST or step.row.confidence < DOUBTFUL_BELOW


def _figures(
    each: _Bin, start_s: float, names: list[str], places: Places, pixel_aspect: float
) -> Iterator[tuple[str, str, float | None, str]]:
    scale, sums = places.scale, each.sums
    factor, unit = (scale.units_per_pixel(pixel_aspect), scale.unit) if scale else (1.0, "px")
    distance, way, still = (sums[name, ""] for name in ("distance", "way", "still"))
    speed = factor * distance.whole / way.whole if way.whole else None
    figures: list[tuple[str, str, float | None, str, float]] = [
        ("distance", "", factor * distance.whole, unit, distance.doubt),
        ("speed", "", speed, f"{unit}/s", max(distance.doubt, way.doubt)),
        ("still", "", still.whole, "s", still.doubt),
    ]
    for place in names:
        time, entries = sums["time", place], sums["entries", place]
        entered_s, doubt = each.first_entries.get(place, (None, sums["all", ""].doubt))
        latency = None if entered_s is None else max(entered_s - start_s, 0.0)
        figures += [
            ("time", place, time.whole, "s", time.doubt),
            ("entries", place, round(entries.whole), "count", entries.doubt),
            ("latency", place, latency, "s", doubt),
        ]
    yield from (figure[:4] for figure in figures)
    yield from ((name, "", sums[name, ""].whole, "s") for name in ("hidden", "outside", "lost"))
    hidden_share = sums["hidden distance", ""].whole / distance.whole if distance.whole else 0.0
    yield "distance_hidden", "", hidden_share, "share"
    yield from ((f"{name}_doubtful", place, doubt, "share") for name, place, *_, doubt in figures)
