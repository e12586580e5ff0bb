"""A strip along the foot of the picture that shows each target's state over time."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from stillthere.core.boxes import Box
from stillthere.core.estimates import State
from stillthere.core.frames import Image
from stillthere.drawing.overlay import shortened
from stillthere.drawing.pen import Pen
from stillthere.drawing.style import INK, MUTED, WHITE, texture
from stillthere.results.events import Spell

MOST_LANES = 4
STATES = list(State)
NO_ROW = -1
NARROWEST_LEGEND_PX = 300


class Timeline:
    """A lane for each target; for a crowd, one tall lane with the share in each state."""

    def __init__(self, spells: Mapping[str, Sequence[Spell]], pen: Pen) -> None:
        self._pen = pen
        self._start_s = min(own[0].first.time for own in spells.values())
        self._length_s = max(max(own[-1].end_s for own in spells.values()) - self._start_s, 1e-6)
        self._small_px = max(round(12 * pen.unit), 9)
        self._lane_px = round(12 * pen.unit)
        self._has_legend = pen.size.width >= NARROWEST_LEGEND_PX
        is_crowd = len(spells) > MOST_LANES
        self._names = [shortened(name) for name in spells] if 1 < len(spells) <= MOST_LANES else []
        pad, gap = round(9 * pen.unit), round(5 * pen.unit)
        names_px = max((pen.text_width(n, self._small_px) + pad for n in self._names), default=0)
        self._left = pad + min(names_px, pen.size.width // 3)
        self._width = max(pen.size.width - pad - self._left, 1)
        states = np.array([self._state_by_column(own) for own in spells.values()])
        lanes = [self._shares(states)] if is_crowd else [own[None] for own in states]
        self._lanes = [self._painted(lane) for lane in lanes]
        self._shown = [state for number, state in enumerate(STATES) if number in states]
        self._pad, self._gap = pad, gap
        legend_px = self._small_px + gap if self._has_legend else 0
        self.top = pen.size.height - sum(len(lane) + gap for lane in self._lanes) - legend_px - pad
        self.top -= gap // 2
        self._swatches = {s: self._texture(s, 2 * self._lane_px, self._lane_px) for s in STATES}

    def draw(self, image: Image, time: float) -> None:
        pen = self._pen
        if self.top < pen.size.height / 2:
            return  # It would hide most of so low a picture.
        pen.panel(image, Box(0, self.top, *pen.size), INK, 0.72)
        y = first_y = self.top + self._pad - self._gap // 2
        for number, lane in enumerate(self._lanes):
            if self._names:
                at = self._pad, y + len(lane) / 2
                pen.text(image, self._names[number], at, WHITE, self._small_px)
            image[y : y + len(lane), self._left : self._left + self._width] = lane
            y += len(lane) + self._gap
        share = min(max((time - self._start_s) / self._length_s, 0), 1)
        x, overhang = self._left + share * self._width, self._gap / 2
        pen.lines(image, [[(x, first_y - overhang), (x, y - overhang)]], WHITE, 2.4)
        if self._has_legend:
            self._draw_legend(image, y + self._small_px // 2, time)

    def _draw_legend(self, image: Image, y: int, time: float) -> None:
        pen, px = self._pen, self._small_px
        clock = f"{time:.1f} s"
        right = self._left + self._width - pen.text_width(clock, px)
        pen.text(image, clock, (right, y), WHITE, px)
        x = self._left
        for state in self._shown:
            swatch = self._swatches[state]
            height, width = swatch.shape[:2]
            end = x + width + self._gap + pen.text_width(state, px)
            if end > right - self._gap:
                return
            image[y - height // 2 : y - height // 2 + height, x : x + width] = swatch
            pen.text(image, state, (x + width + self._gap, y), MUTED, px)
            x = end + 2 * self._pad

    def _state_by_column(self, spells: Sequence[Spell]) -> NDArray[np.int_]:
        times = self._start_s + (np.arange(self._width) + 0.5) / self._width * self._length_s
        which = np.searchsorted([spell.first.time for spell in spells], times, "right") - 1
        states = np.array([STATES.index(spell.first.state) for spell in spells])[which]
        ends = np.array([spell.end_s for spell in spells])[which]
        return np.where((which >= 0) & (times <= ends), states, NO_ROW)

    def _shares(self, states: NDArray[np.int_]) -> NDArray[np.int_]:
        """Each column's targets, stacked by state."""
        height = 3 * self._lane_px
        stacked = np.sort(np.where(states == NO_ROW, len(STATES), states), axis=0)
        most = max(int((states != NO_ROW).sum(axis=0).max()), 1)
        picked = stacked[np.arange(height) * most // height][::-1]
        return np.where(picked == len(STATES), NO_ROW, picked)

    def _painted(self, states: NDArray[np.int_]) -> Image:
        height = max(len(states), self._lane_px)
        states = np.broadcast_to(states, (height, self._width))
        lane = np.full((height, self._width, 3), INK, np.uint8)
        for number, state in enumerate(STATES):
            strip = np.resize(self._texture(state, self._width, self._lane_px), lane.shape)
            lane[states == number] = strip[states == number]
        return lane

    def _texture(self, state: State, width: int, height: int) -> Image:
        return texture(state, width, height, max(round(9 * self._pen.unit), 6))
