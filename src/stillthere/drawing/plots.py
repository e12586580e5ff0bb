"""A result as figures: each target's path, where the time was spent, and a timeline of states."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import cv2
import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import PowerNorm
from matplotlib.lines import Line2D
from matplotlib.patches import Patch, Polygon
from matplotlib.patheffects import withStroke

from stillthere.core.boxes import Size
from stillthere.core.errors import InputError
from stillthere.core.estimates import State
from stillthere.core.frames import Image
from stillthere.core.outputs import AnyPath
from stillthere.drawing.figures import Picture, as_floats, check_figure_path, literal, save_figure
from stillthere.drawing.overlay import shortened
from stillthere.drawing.style import COLORS
from stillthere.results.descriptions import target_name
from stillthere.results.events import find_spells, time_span, with_end_times
from stillthere.results.footage import find_video
from stillthere.results.places import Places, Regions
from stillthere.results.result import Result
from stillthere.video import Video

KINDS = ("all", "path", "heatmap", "timeline")
# Okabe and Ito's palette for colour-blind readers.
TARGET_COLORS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
HATCHES = {State.OCCLUDED: "//", State.CONTAINED: "..", State.CARRIED: "||", State.LOST: "xx"}
MOST_POINTS = 20_000
MOST_NAMED_LANES = 30
HEAT_CELLS, HEAT_BLUR_CELLS = 120, 2.0
BACKDROP_PX = 1280
PANEL_IN = 6.0
HALO = [withStroke(linewidth=3, foreground="white")]


def plot(
    result: Result,
    path: AnyPath | None = None,
    *,
    kind: str = "all",
    targets: Sequence[str] | None = None,
    video: AnyPath | Video | None = None,
    zones: Regions | None = None,
    shelters: Regions | None = None,
    scale: Any = None,
    force: bool = False,
) -> Picture:
    if kind not in KINDS:
        raise InputError(f"There is no plot {kind!r}.\nChoose from {', '.join(KINDS)}.")
    if path is not None:
        check_figure_path(path)
    if not result.targets:
        raise InputError("The result has no rows to plot.\nTrack something first.")
    names = [targets] if isinstance(targets, str) else list(targets or result.targets)
    for name in names:
        result.rows(name)  # It refuses a name that is no target's.
    places = Places.of(result, zones, shelters, scale)
    footage = None if kind == "timeline" else find_video(result, video)
    size = result.size or (footage.size if footage else _extent(result))
    figure, panels = _layout(kind, size, len(names))
    first = result.frames[0].index
    backdrop = footage.frame(first, longest_side=BACKDROP_PX).image if footage else None
    for name, draw in (("path", _paths), ("heatmap", _heat)):
        if name in panels:
            _stage(panels[name], size, backdrop, places)
            draw(panels[name], result, places, names, size)
    if "timeline" in panels:
        _timeline(panels["timeline"], result, places, names)
    if path is not None:
        save_figure(figure, path, result, footage.files if footage else (), force)
    return figure


def _extent(result: Result) -> Size:
    right = bottom = 1.0
    for row in result.rows():
        if row.box:
            right, bottom = max(right, row.box.x2), max(bottom, row.box.y2)
    return Size(math.ceil(right), math.ceil(bottom))


def _layout(kind: str, size: Size, lanes: int) -> tuple[Picture, dict[str, Axes]]:
    stage_in = PANEL_IN * min(max(size.height / size.width, 0.3), 1.3) + 0.7
    lanes_in = min(1.2 + 0.3 * lanes, 7.0)
    if kind == "all":
        figure = Picture(2.2 * PANEL_IN, stage_in + lanes_in)
        top, foot = figure.subfigures(2, squeeze=False, height_ratios=[stage_in, lanes_in]).flat
        return figure, dict(zip(KINDS[1:], [*top.subplots(1, 2), foot.subplots()], strict=True))
    figure = Picture(9.0, lanes_in) if kind == "timeline" else Picture(PANEL_IN + 1, stage_in)
    return figure, {kind: figure.subplots()}


def _stage(axes: Axes, size: Size, backdrop: Image | None, places: Places) -> None:
    """The picture, faded so that lines stand out on it, with its zones and shelters."""
    if backdrop is not None:
        axes.imshow(backdrop, extent=(0, size.width, size.height, 0), alpha=0.55)
    axes.set(xlim=(0, size.width), ylim=(size.height, 0), aspect="equal", xlabel="px")
    for regions, hatch in ((places.zones, None), (places.shelters, "//")):
        for name, region in regions.items():
            style: dict[str, Any] = {"fill": False, "edgecolor": "0.25", "zorder": 3}
            axes.add_patch(Polygon(region.outline, linewidth=1.2, **style))
            if hatch:
                axes.add_patch(Polygon(region.outline, hatch=hatch, alpha=0.25, **style))
            _note(axes, region.box.center_x, region.box.y1, shortened(name), "top")
    if scale := places.scale:
        x1, y1, x2, y2 = scale.line
        axes.plot([x1, x2], [y1, y2], "k+-", linewidth=1.2, zorder=3)
        _note(axes, (x1 + x2) / 2, (y1 + y2) / 2, f"{scale.length:g} {scale.unit}", "bottom")


def _note(axes: Axes, x: float, y: float, text: str, edge: str) -> None:
    offset = 0, -3 if edge == "top" else 3
    style: dict[str, Any] = {"ha": "center", "va": edge, "path_effects": HALO, "zorder": 5}
    axes.annotate(literal(text), (x, y), offset, textcoords="offset points", **style)


def _paths(axes: Axes, result: Result, places: Places, names: list[str], size: Size) -> None:
    stride = math.ceil(len(result.frames) / MOST_POINTS)
    ways: dict[str, list[tuple[float, float, bool]]] = {name: [] for name in names}
    latest: dict[str, int] = {}
    for frame in places.frames(result):
        for row in frame.rows:
            if row.box is None or (way := ways.get(row.target)) is None:
                continue
            is_joined, is_hidden = latest.get(row.target) == row.frame - 1, row.state.is_hidden
            if way and not is_joined:
                way.append((math.nan, math.nan, False))
            if not is_joined or row.frame % stride == 0 or way[-1][2] != is_hidden:
                way.append((*row.box.center, is_hidden))
            latest[row.target] = row.frame
    handles = []
    for number, (name, way) in enumerate(ways.items()):
        color = TARGET_COLORS[number % len(TARGET_COLORS)]
        if way:
            _way(axes, np.array(way), color)
        handles.append(
            Line2D([], [], color=color, label=literal(f" {shortened(target_name(name))}"))
        )
    key = [
        Line2D([], [], color="0.3", linestyle="--", label="hidden"),
        Line2D([], [], color="0.3", linestyle="", marker="o", label="start"),
    ]
    named = handles if len(handles) <= len(TARGET_COLORS) else []
    axes.legend(handles=[*named, *key], fontsize="small", loc="best" if named else "upper right")
    axes.set_title("Path")


def _way(axes: Axes, way: np.ndarray, color: str) -> None:
    """A step is dashed if it is hidden at either end."""
    is_hidden = (way[:-1, 2] + way[1:, 2]) > 0
    strokes: dict[bool, list[np.ndarray]] = defaultdict(list)
    for hidden, group in groupby(range(len(is_hidden)), is_hidden.__getitem__):
        run = list(group)
        strokes[hidden] += [way[run[0] : run[-1] + 2, :2], np.full((1, 2), np.nan)]
    for hidden, parts in strokes.items():
        axes.plot(*np.vstack(parts).T, "--" if hidden else "-", color=color, zorder=4)
    axes.plot(*way[0, :2], "o", color=color, markeredgecolor="white", zorder=4)


def _heat(axes: Axes, result: Result, places: Places, names: list[str], size: Size) -> None:
    cell, wanted = math.ceil(max(size) / HEAT_CELLS), set(names)
    seconds = np.zeros((math.ceil(size.height / cell), math.ceil(size.width / cell)))
    for frame, end_s in with_end_times(places.frames(result), result.fps):
        for row in frame.rows:
            if row.box and row.target in wanted:
                x, y = row.box.center
                if 0 <= x < size.width and 0 <= y < size.height:
                    seconds[int(y // cell), int(x // cell)] += end_s - frame.time
    heat = cv2.GaussianBlur(seconds, (0, 0), HEAT_BLUR_CELLS, borderType=cv2.BORDER_REFLECT)
    most = heat.max() or 1.0
    shown = axes.imshow(
        heat,
        "inferno_r",
        PowerNorm(0.5, 0, most),  # Or else one long rest would outshine every other place.
        alpha=np.clip(4 * np.sqrt(heat / most), 0, 0.9),
        extent=(0, heat.shape[1] * cell, heat.shape[0] * cell, 0),
        interpolation="bilinear",
        zorder=2,
    )
    axes.set(xlim=(0, size.width), ylim=(size.height, 0), title="Time spent")
    label = f"seconds in a square of {cell} px"
    axes.figure.colorbar(shown, cax=axes.inset_axes((1.02, 0, 0.035, 1)), label=label)


def _timeline(axes: Axes, result: Result, places: Places, names: list[str]) -> None:
    bare = (
        replace(frame, rows=tuple(replace(row, holders=()) for row in frame.rows))
        for frame in places.frames(result)
    )
    spells = find_spells(bare, result.fps)
    shown: dict[State, dict[str, Any]] = {}
    for lane, name in enumerate(names):
        for state in State:
            bars = [(s.first.time, s.duration_s) for s in spells[name] if s.first.state is state]
            if bars:
                style = {"facecolor": as_floats(COLORS[state]), "hatch": HATCHES.get(state)}
                shown[state] = {**style, "edgecolor": "0.25", "linewidth": 0}
                axes.broken_barh(bars, (lane - 0.4, 0.8), **shown[state])
    start_s, end_s = time_span(result)
    axes.set(xlim=(start_s, max(end_s, start_s + 1e-3)), ylim=(len(names) - 0.5, -0.5), xlabel="s")
    every = math.ceil(len(names) / MOST_NAMED_LANES)
    axes.set_yticks(range(0, len(names), every), [literal(shortened(n)) for n in names[::every]])
    axes.spines[["top", "right"]].set_visible(False)
    key = [Patch(label=state.value, **shown[state]) for state in State if state in shown]
    axes.legend(handles=key, ncols=6, frameon=False, loc="lower center", bbox_to_anchor=(0.5, 1))
