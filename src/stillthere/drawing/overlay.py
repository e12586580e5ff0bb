"""One frame's result, drawn on its picture."""

from __future__ import annotations

from collections.abc import Mapping

from stillthere.core.boxes import Box
from stillthere.core.estimates import State
from stillthere.core.frames import Image
from stillthere.core.regions import Region
from stillthere.core.rows import Row, TrackedFrame
from stillthere.drawing.pen import Pen
from stillthere.drawing.style import COLORS, INK, SHELTER, WHITE, ZONE, Color

CROWD = 6
"""With more targets than this, a tag has room for the name only."""
LONGEST_NAME = 24
MASK_OPACITY = 0.5
HOLDING = {State.OCCLUDED: "behind", State.CONTAINED: "in", State.CARRIED: "carried by"}

Factors = tuple[float, float]


def draw_overlay(
    image: Image,
    frame: TrackedFrame,
    pen: Pen,
    *,
    scale: Factors = (1, 1),
    floor: float | None = None,
) -> None:
    """A solid box on a target that is seen, a dashed one where it is not, and its holders.

    `scale` takes x and y to the image's pixels. Tags stay above the height `floor`.
    """
    is_crowd = len(frame.rows) > CROWD
    targets = {row.target for row in frame.rows}
    tags: list[tuple[str, Box | None, bool, Color]] = []
    for name in dict.fromkeys(name for row in frame.rows for name in row.holders):
        box = frame.box_of(name)
        if box and name not in targets:
            box = box.scaled(*scale)
            pen.outline(image, box, WHITE, 1.4)
            tags.append((shortened(name), box, True, WHITE))
    for row in frame.rows:
        box, color = row.box and row.box.scaled(*scale), COLORS[row.state]
        is_seen = row.state is State.VISIBLE
        if box:
            if not is_seen:
                pen.panel(image, box, color, 0.3 * row.confidence)
            pen.outline(image, box, color, 1.8 if is_crowd else 3, dashed=not is_seen)
        if box or not is_crowd:
            text = caption(row)
            if is_crowd or pen.tag_size(text)[0] > pen.size.width:
                text = shortened(row.target)
            tags.append((text, box, is_seen, color))
    taken: list[Box] = []
    for text, box, prefers_above, color in tags:
        place = _place_tag(pen, text, box, prefers_above, taken, floor or pen.size.height)
        pen.tag(image, text, place, color)
        taken = [*taken[-2 * CROWD :], place]


def draw_masks(image: Image, frame: TrackedFrame, pen: Pen) -> None:
    """A tint on the pixels in view, and a thin line around the whole of what is partly hidden."""
    for row in frame.rows:
        color, seen, whole = COLORS[row.state], row.mask, row.whole_mask
        if seen:
            pen.tint(image, seen.patch(pen.size), color, MASK_OPACITY)
        if whole and whole != seen:
            across, down = (a / b for a, b in zip(pen.size, whole.picture, strict=True))
            for polygon in whole.polygons():
                pen.thin_outline(image, [(x * across, y * down) for x, y in polygon], color)


def draw_regions(
    image: Image,
    shelters: Mapping[str, Region],
    zones: Mapping[str, Region],
    pen: Pen,
    *,
    scale: Factors = (1, 1),
    floor: float | None = None,
) -> None:
    """Thin outlines, each with its name at its highest corner."""
    px = max(round(0.8 * pen.text_px), 9)
    taken: list[Box] = []
    for regions, color in ((zones, ZONE), (shelters, SHELTER)):
        for name, region in regions.items():
            corners = [(x * scale[0], y * scale[1]) for x, y in region.outline]
            pen.thin_outline(image, corners, color)
            if not region.box.scaled(*scale).clipped(pen.size).area:
                continue
            text = shortened(name)
            width, height = pen.text_width(text, px) + 0.6 * px, 1.4 * px
            x, y = min(corners, key=lambda corner: corner[::-1])
            x = max(min(x, pen.size.width - width), 0)
            y = max(min(y, (floor or pen.size.height) - height), 0)
            place = Box(x, y, x + width, y + height)
            while any(map(place.shared_area, taken)):
                place = place.moved(0, height + 1)
            taken.append(place)
            pen.panel(image, place, INK, 0.6, radius=3)
            pen.text(image, text, (x + 0.3 * px, place.center_y), color, px)


def caption(row: Row) -> str:
    """For example: "ball · carried by 2 · 94%"."""
    name = shortened(row.target)
    if row.state is State.VISIBLE:
        return name
    if not row.state.is_hidden:
        return f"{name} · {row.state}"
    chain = " in ".join(map(shortened, row.holders))
    where = f"{HOLDING[row.state]} {chain}" if chain else row.state
    return f"{name} · {where} · {row.confidence:.0%}"


def shortened(name: str) -> str:
    return name if len(name) <= LONGEST_NAME else f"{name[: LONGEST_NAME - 1]}…"


def _place_tag(
    pen: Pen, text: str, box: Box | None, prefers_above: bool, taken: list[Box], floor: float
) -> Box:
    """Above or below the box, inside the picture, and clear of other tags if it can be."""
    width, height = pen.tag_size(text)
    gap = 6 * pen.unit
    if box is None:
        left = gap
        tops = [gap + line * (height + gap) for line in range(CROWD)]
    else:
        left = max(min(box.center_x - width / 2, pen.size.width - width), 0)
        tops = [box.y1 - gap - height, box.y2 + gap][:: 1 if prefers_above else -1]
        tops = [top for top in tops if 0 <= top <= floor - height] or tops
    tops = [max(min(top, floor - height), 0) for top in tops]
    places = [Box(left, top, left + width, top + height) for top in tops]
    return min(places, key=lambda place: sum(map(place.shared_area, taken)))
