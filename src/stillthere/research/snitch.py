"""CATER's snitch task: from a model's last answer to a cell of the floor's 6 x 6 grid.

Each video's camera stands somewhere else, so one fixed mapping misses the cell for many an exact
box. The boxes of resting objects of known size tell the camera's distance and height. Its turn
around the vertical shows only in that every object stays on the floor's square.

That estimate uses the simulator's own dimensions and range of camera positions, so expect less of
it on the released videos.
"""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import NamedTuple

import numpy as np

from stillthere.core.boxes import Box
from stillthere.core.estimates import Estimate, State
from stillthere.formats.cater_classes import SNITCH, Kind
from stillthere.formats.cater_scenes import floor_cell
from stillthere.formats.lacater import FRAME_SIZE
from stillthere.research.perceptions import TARGET, Perceived
from stillthere.simulation.cater import body_of
from stillthere.simulation.cater_camera import POSITION_SPREAD, USUAL_POSITION, camera_at
from stillthere.simulation.cater_moves import FLOOR_HALF_SIDE, LIFT_HEIGHT
from stillthere.simulation.outlines import whole_boxes
from stillthere.simulation.pinhole import Camera, Floats
from stillthere.simulation.scene import Scene

_PAPER_PIXELS = {
    (-3, -3): (22.50, 106.20),
    (3, -3): (146.30, 206.92),
    (3, 3): (302.72, 113.82),
    (-3, 3): (166.00, 63.48),
}

_CANDIDATES_PER_AXIS = 17
_NEGLIGIBLE_LOG_WEIGHT = -16.0
_STILL_WITHIN_PX = 2.5
_SHORTEST_REST_FRAMES = 8
_LONGEST_DESCENT_FRAMES = 7
_SIZE_ERROR_PX = 0.4
_SIZE_ERROR_TAIL = 8  # degrees of freedom, so that one bad box cannot overrule the others
_MARGINS_PX = np.linspace(-1.5, 1.5, 13)  # a source may draw all its boxes tight or loose
_USUAL_MARGIN_PX = 0.5
_SAME_FROM_EVERY_SIDE = ("sphere", "cone")
_PLACE_ERROR = 0.03  # in floor units; three times this for shapes whose turn is unknown
_OFF_THE_FLOOR = 1e-3


class _Rest(NamedTuple):
    """An object that stood still for a while."""

    id: int
    box: Box
    last_frame: int


@dataclass(frozen=True, eq=False)
class CameraBelief:
    """The cameras that could have filmed a video, as one `Camera` with a pose for each."""

    cameras: Camera
    weights: Floats

    @property
    def position(self) -> Floats:
        return self.weights @ self.cameras.positions


def cell_by_fixed_homography(estimates: Sequence[Estimate]) -> int:
    """The paper's way: the last box's centre, through one homography for all videos."""
    x, y, scale = _paper_homography() @ (*_last_box(estimates).center, 1)
    return floor_cell(x / scale, y / scale)


def cell_by_estimated_camera(estimates: Sequence[Estimate], perceived: Perceived) -> int:
    """The likeliest cell, over all the cameras that fit this video's boxes."""
    rests = _rests(perceived)
    belief = _weigh_cameras(rests, perceived.kinds)
    places = _last_places(estimates, perceived, rests, belief.cameras)
    return int(np.bincount([floor_cell(x, y) for x, y in places.tolist()], belief.weights).argmax())


def estimate_camera(perceived: Perceived) -> CameraBelief:
    """Where a still CATER camera stood, from a perception alone."""
    return _weigh_cameras(_rests(perceived), perceived.kinds)


@cache
def _paper_homography() -> Floats:
    rows = []
    for (x, y), (u, v) in _PAPER_PIXELS.items():
        rows += [(u, v, 1, 0, 0, 0, -x * u, -x * v, -x), (0, 0, 0, u, v, 1, -y * u, -y * v, -y)]
    return np.linalg.svd(np.array(rows))[2][-1].reshape(3, 3)


def _last_box(estimates: Sequence[Estimate]) -> Box:
    """A model that never gave a box is taken to say: the middle of the picture."""
    boxes = (estimate.box for estimate in reversed(estimates) if estimate.box)
    return next(boxes, Box(0, 0, *FRAME_SIZE))


def _rests(perceived: Perceived) -> list[_Rest]:
    tracks = defaultdict(list)
    for frame in perceived.frames:
        for seen in frame.sightings:
            if not _is_cut(seen.box):
                tracks[seen.id].append((frame.index, seen.box))
    rests = []
    for number, track in tracks.items():
        runs: list[list[tuple[int, Box]]] = []
        mean: list[float] = []
        for index, box in track:
            errors = [edge - usual for edge, usual in zip(box, mean, strict=False)]
            if runs and max(map(abs, errors)) <= _STILL_WITHIN_PX:
                runs[-1].append((index, box))
                mean = [
                    usual + off / len(runs[-1]) for usual, off in zip(mean, errors, strict=True)
                ]
            else:
                runs.append([(index, box)])
                mean = list(box)
        rests += [
            _Rest(number, Box(*np.median([box for _, box in run], axis=0)), run[-1][0])
            for run in runs
            if len(run) >= _SHORTEST_REST_FRAMES
        ]
    return rests


def _is_cut(box: Box) -> bool:
    return min(box.x1, box.y1, FRAME_SIZE.width - box.x2, FRAME_SIZE.height - box.y2) < 1


@cache
def _candidates() -> Camera:
    steps = (np.arange(_CANDIDATES_PER_AXIS) + 0.5) / _CANDIDATES_PER_AXIS * 2 - 1
    offsets = np.stack(np.meshgrid(steps, steps, steps), axis=-1).reshape(-1, 3)
    return camera_at(USUAL_POSITION + POSITION_SPREAD * offsets)


def _weigh_cameras(rests: list[_Rest], kinds: dict[int, Kind]) -> CameraBelief:
    cameras = _candidates()
    log_weights = np.tile(-0.5 * (_MARGINS_PX / _USUAL_MARGIN_PX) ** 2, (len(cameras.positions), 1))
    # The largest boxes say the most, and leave few cameras to try on the others.
    for rest in sorted(rests, key=lambda rest: -rest.box.area):
        log_weights += _log_likelihoods(rest.box, kinds[rest.id], cameras)
        kept = log_weights.max(axis=1) - log_weights.max() > _NEGLIGIBLE_LOG_WEIGHT
        cameras = replace(cameras, positions=cameras.positions[kept], axes=cameras.axes[kept])
        log_weights = log_weights[kept]
    weights = np.exp(log_weights - log_weights.max()).sum(axis=1)
    return CameraBelief(cameras, weights / weights.sum())


def _log_likelihoods(box: Box, kind: Kind, cameras: Camera) -> Floats:
    """Cameras x `_MARGINS_PX`, or cameras x 1 where the box's size says nothing."""
    places, sizes = _stand(box, kind, cameras)
    place_error = _PLACE_ERROR * (1 if sizes is not None or kind == SNITCH else 3)
    on_the_floor = _normal_cdf((FLOOR_HALF_SIDE - abs(places)) / place_error).prod(axis=1)
    log_likelihoods = np.log(on_the_floor + _OFF_THE_FLOOR)[:, None]
    if sizes is None:
        return log_likelihoods
    misfit = ((sizes - (box.width, box.height))[..., None] + _MARGINS_PX) / _SIZE_ERROR_PX
    tails = np.log1p(misfit**2 / _SIZE_ERROR_TAIL).sum(axis=1)
    return log_likelihoods - (_SIZE_ERROR_TAIL + 1) / 2 * tails


def _normal_cdf(values: Floats) -> Floats:
    return np.vectorize(math.erfc, [float])(-values / math.sqrt(2)) / 2


def _stand(box: Box, kind: Kind, cameras: Camera) -> tuple[Floats, Floats | None]:
    """For each camera, where an object stands if this is its box, and how large it would look."""
    center = np.array(box.center)
    origins = _on_plane(center, kind.rest_height, cameras)
    if kind.shape not in _SAME_FROM_EVERY_SIDE:
        return origins[:, :2], None
    # A cone's origin is not at the centre of its box, so aim off by the difference.
    aim = center
    for _ in range(2):
        boxes = whole_boxes(Scene(cameras, (body_of(kind, origins),)), clip=False)[:, 0]
        aim = aim + center - (boxes[:, :2] + boxes[:, 2:]) / 2
        origins = _on_plane(aim, kind.rest_height, cameras)
    return origins[:, :2], boxes[:, 2:] - boxes[:, :2]


def _on_plane(pixels: Floats, height: float, cameras: Camera) -> Floats:
    """For each camera, the point at this height that a pixel shows."""
    slopes = np.atleast_2d((pixels - np.array(cameras.size) / 2) / cameras.focal_px)
    right, down, forward = cameras.axes.transpose(1, 0, 2)
    rays = forward + slopes[:, :1] * right + slopes[:, 1:] * down
    # A ray above the horizon meets the plane far off, not behind the camera.
    lengths = (height - cameras.positions[:, 2]) / np.minimum(rays[:, 2], -1e-3)
    return cameras.positions + lengths[:, None] * rays


def _last_places(
    estimates: Sequence[Estimate], perceived: Perceived, rests: list[_Rest], cameras: Camera
) -> Floats:
    """For each camera, the floor point where the snitch ends."""
    last, box, owner = estimates[-1], _last_box(estimates), TARGET
    if last.state in (State.CONTAINED, State.CARRIED) and last.holders:
        # What a cone holds stands on its axis, and the cone itself is measured, not inferred.
        holder = perceived.frames[-1].find(last.holders[-1])
        if holder and perceived.kinds[holder.id].shape == "cone" and not _is_cut(holder.box):
            box, owner = holder.box, holder.id
    if owner == TARGET and (top := _top_of_descent(estimates)):
        height = SNITCH.rest_height + LIFT_HEIGHT
        return _on_plane(np.array(top.center), height, cameras)[:, :2]
    final = perceived.frames[-1].index
    box = next((rest.box for rest in rests if (rest.id, rest.last_frame) == (owner, final)), box)
    return _stand(box, perceived.kinds[owner], cameras)[0]


def _top_of_descent(estimates: Sequence[Estimate]) -> Box | None:
    """Where the snitch began to come down, if the video ends before it lands."""
    if (last := estimates[-1].box) is None:
        return None
    top = last
    for estimate in reversed(estimates[-1 - _LONGEST_DESCENT_FRAMES : -1]):
        if estimate.box is None:
            break
        across, down = np.subtract(top.center, estimate.box.center)
        if down <= max(_STILL_WITHIN_PX, 2 * abs(across)):
            break
        top = estimate.box
    return top if last.center_y - top.center_y > last.height else None
