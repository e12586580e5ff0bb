"""Whether a box can be on a known object, going by where that was, or is believed to be."""

from __future__ import annotations

from collections.abc import Mapping
from math import hypot, inf, log

from stillthere.core.boxes import Box, distance, side
from stillthere.reasoning.belief.hypotheses import Belief
from stillthere.reasoning.belief.scene import Scene
from stillthere.reasoning.belief.tracks import MOMENT_S, Track

STEP_SIZES, GROWTH = 0.4, 0.3
"""The most by which one object's box strays from its course, or changes the log of its sides."""
PLAINLY_ITSELF, A_PART = 0.5, 0.9
YOUNG_S = 0.3
"""For this long, a new object may yet turn out to be a hidden holder that has come out."""
WELL_ACCOUNTED_FOR = 0.7
FAR_SIZES = 2.0

Beliefs = Mapping[int, Belief]


def off_course(box: Box, own: int, scene: Scene, beliefs: Beliefs) -> float:
    """How badly a box fits where an object should be next. Above 1, it is another's."""
    track, off = scene.tracks.get(own), inf
    if track and track.seen_at >= scene.blink_began:
        step = _next_step(track, scene)
        off = _misfit(box, track.reported, step)
        if track.is_cut:
            off = min(off, _misfit(box, track.box, step))
        if scene.errs and _is_part_of(box, track.box.moved(*step)):
            off = min(off, A_PART)
    if own in beliefs and (place := beliefs[own].estimate.box):
        off = min(off, _misfit(box, scene.carry(place)))
    return off


def has_come_out(box: Box, newcomer: Track, holder: int, scene: Scene, beliefs: Beliefs) -> bool:
    """Whether a new object, whose next box this is, is a hidden holder under another id."""
    # One box is not enough: where things overlap, a detector makes up boxes of neither.
    if not 1 < newcomer.sightings == len(newcomer.trail):
        return False
    is_young = newcomer.seen_at - newcomer.trail[0][0] < YOUNG_S
    return is_young and off_course(box, holder, scene, beliefs) < PLAINLY_ITSELF


def is_far_from_hiding(box: Box, belief: Belief, scene: Scene) -> bool:
    """Whether a box is out of the reach of an object that is surely hidden."""
    said = belief.estimate
    covers = [scene.tracks[own].box for own in said.holders if own in scene.tracks]
    if said.confidence < WELL_ACCOUNTED_FOR or not (said.box and covers):
        return False
    is_at_cover = any(cover.shared_area(box.grown(1.5)) for cover in covers)
    return not is_at_cover and distance(said.box, box) > FAR_SIZES * side(said.box)


def is_a_leap(box: Box, track: Track) -> bool:
    """Whether a box is out of the reach of an object that was in view just now."""
    size, lately = side(track.box), track.travel(MOMENT_S)
    is_calm = lately.seconds > 0.8 * MOMENT_S and lately.sure_distance < size
    return is_calm and distance(track.box, box) > FAR_SIZES * size


def _is_part_of(box: Box, whole: Box) -> bool:
    """What a cover leaves of an object is the likeliest box to be misnamed."""
    return box.area > 0.5 * whole.area and box.share_within(whole.grown(1.15)) > 0.85


def _growth(box: Box, last: Box) -> float:
    x1, y1, x2, y2 = box
    a1, b1, a2, b2 = last
    return hypot(log((x2 - x1) / (a2 - a1)), log((y2 - y1) / (b2 - b1)))


def _next_step(track: Track, scene: Scene) -> tuple[float, float]:
    if len(track.trail) < 2:
        return 0.0, 0.0
    last, before = track.trail[-1], track.trail[-2]
    share = (scene.clock + scene.step_s - last[0]) / (last[0] - before[0]) / 2
    across, down = (
        last[1] + last[3] - before[1] - before[3],
        last[2] + last[4] - before[2] - before[4],
    )
    return across * share, down * share


def _misfit(box: Box, last: Box, step: tuple[float, float] = (0.0, 0.0)) -> float:
    """It may have stopped, or be going up to twice as fast."""
    dx, dy = (box[0] + box[2] - last[0] - last[2]) / 2, (box[1] + box[3] - last[1] - last[3]) / 2
    if pace := step[0] ** 2 + step[1] ** 2:
        along = min(max((dx * step[0] + dy * step[1]) / pace, 0.0), 2.0)
        dx, dy = dx - along * step[0], dy - along * step[1]
    return hypot(hypot(dx, dy) / (STEP_SIZES * side(last)), _growth(box, last) / GROWTH)
