"""The zones, shelters and scale of a result, with those that are given after tracking."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from stillthere.core.boxes import Box, kept_within
from stillthere.core.errors import InputError
from stillthere.core.estimates import State
from stillthere.core.regions import Region, Scale
from stillthere.core.rows import Row, TrackedFrame

if TYPE_CHECKING:
    from stillthere.results.result import Result

LEAST_SHARE = 0.3
"""How much of a target must be over a shelter, as it goes out of sight, to have gone in."""

Regions = Mapping[str, Any]
"""By name: a box, a circle or a polygon, as numbers or as a `Region`."""


@dataclass(frozen=True)
class Places:
    zones: dict[str, Region] = field(default_factory=dict)
    shelters: dict[str, Region] = field(default_factory=dict)
    scale: Scale | None = None
    late: tuple[str, ...] = ()
    """The shelters that the rows know nothing of."""

    @classmethod
    def of(
        cls,
        result: Result,
        zones: Regions | None = None,
        shelters: Regions | None = None,
        scale: Any = None,
    ) -> Places:
        """What is given adds to the result's own, or replaces that of the same name."""
        known = result.shelters
        given = _regions(shelters, "shelter")
        places = cls(
            {**result.zones, **_regions(zones, "zone")},
            {**known, **given},
            result.scale if scale is None else Scale.of(scale),
            tuple(name for name, region in given.items() if known.get(name) != region),
        )
        holders = {name for own in result.time_in_holders().values() for name in own}
        for name in places.zones:
            if name in holders or name in places.shelters:
                raise InputError(
                    f"{name!r} names both a zone and a shelter or holder.\nRename the zone."
                )
        return places

    def frames(self, result: Result) -> Iterator[TrackedFrame]:
        """The result's frames, with what went out of sight at a late shelter kept inside it."""
        if not self.late:
            yield from result.frames
            return
        before: dict[str, Row] = {}
        for frame in result.frames:
            before = {r.target: self._sheltered(r, before.get(r.target)) for r in frame.rows}
            yield replace(frame, rows=tuple(before.values()))

    def _sheltered(self, row: Row, before: Row | None) -> Row:
        if row.state is State.VISIBLE:
            return row
        row = replace(row, holders=tuple(name for name in row.holders if name not in self.late))
        if before is None or before.box is None or self.shelters.keys() & set(row.holders):
            return row
        if before.state is State.VISIBLE:
            name = self._entered(before.box, row.box)
        else:
            name = next((name for name in before.holders if name in self.late), None)
        if name is None:
            return row
        is_within = row.box is not None and self.shelters[name].contains(*row.box.center)
        if row.state is State.CARRIED and not is_within:
            return row
        box = row.box if is_within else kept_within(before.box, self.shelters[name].box, 1.0)
        return replace(row, box=box, state=State.CONTAINED, holders=(name,))

    def _entered(self, *boxes: Box | None) -> str | None:
        share, name = max(
            (self.shelters[name].share_of(box), name) for name in self.late for box in boxes if box
        )
        return name if share >= LEAST_SHARE else None


def _regions(given: Regions | None, kind: str) -> dict[str, Region]:
    if given is None:
        return {}
    if not isinstance(given, Mapping) or not all(str(name).strip() for name in given):
        raise InputError(f'Each {kind} needs a name.\nGive them as {{"nest": [10, 10, 90, 60]}}.')
    return {str(name): Region.of(place, f"--{kind} {name}:") for name, place in given.items()}
