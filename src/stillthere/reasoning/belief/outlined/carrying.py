"""Move a held object with its holder, and see when a cover is lifted off it."""

from __future__ import annotations

from math import exp, sqrt

from stillthere.core.boxes import Box, blend
from stillthere.core.estimates import State
from stillthere.reasoning.belief.explanations import Held
from stillthere.reasoning.belief.grips import Grip
from stillthere.reasoning.belief.outlined.things import Thing
from stillthere.reasoning.belief.scene import View

RESTING_WIDTHS_PER_S = 0.2
MOST_GROWTH = 1.6
SPEED_S = 0.06
LIFTED_OFF_S = 0.1
LANDING_S = 0.25


def carry(held: Held, holder: Thing | None, usual: Box | None, view: View) -> float:
    """Move on by one frame. `usual` has its size when last seen. Returns the weight refuted."""
    scene = view.scene
    held.age_s += scene.step_s
    held.stood = held.stood and scene.carry(held.stood)
    still = scene.carry(held.box)
    if holder is None:
        outer = view.locate(held.holder).box
        held.box = _sized_as(held.grip.place(outer), still) if outer else still
        return 0.0
    own = holder.seen.box
    # A cover that is still coming to a stop slides over the object.
    held.settling_s -= scene.step_s
    is_settling = held.settling_s > 0 and (holder.speed <= held.speed or holder.seen.speed is None)
    is_settling &= holder.seen.agency is not None and holder.share_of(still) > 0.6
    # One that has carried it for a while is slowing down with it.
    was_carried = held.estimate.state is State.CARRIED and held.age_s > LANDING_S / 2
    held.speed += (1 - exp(-scene.step_s / SPEED_S)) * (holder.speed - held.speed)
    rests = holder.speed < RESTING_WIDTHS_PER_S * sqrt(still.width * own.width)
    placed = held.grip.place(own)
    is_rigid = holder.agency < 0.5 and _keeps_its_shape(held.grip, own)
    # A cover hides the object before it has landed, and does not push it through the table.
    is_landing = held.is_floorless and held.age_s < LANDING_S and placed.center_y > still.center_y
    is_landing &= holder.agency < 0.5 and holder.share_of(still) > 0.6
    has_stopped = holder.speed < held.speed / 2
    held.is_sliding_over = (is_settling or is_landing or has_stopped) and not was_carried
    # An outline that is drawn anew, or bitten into by a hand, moves a box but not what is in it.
    if is_settling or is_landing or (rests and holder.seen.speed is not None):
        box = still
    elif is_rigid and (usual is None or 1 / MOST_GROWTH < placed.area / usual.area < MOST_GROWTH):
        box = placed
    elif holder.agency > 0.5:
        box = _at_the_tip(held.grip, still, own)
    elif is_rigid:
        box = _sized_as(placed, still)
    else:
        box = still.moved(*holder.track.travel(0.0)[:2])
    is_in_picture = scene.share_in_picture(own) > 0.95 or holder.agency < 0.5
    held.floor = held.box = (
        holder.tucked_in(box) if is_in_picture and holder.share_of(box) < 0.7 else box
    )
    if held.box is not placed or rests:
        held.grip = Grip.of(held.box, own)
    if not _is_lifted_off(held, holder, view):
        return 0.0
    refuted = held.weight * (1 - exp(-scene.step_s / LIFTED_OFF_S))
    held.weight -= refuted
    return refuted


def _at_the_tip(grip: Grip, box: Box, hand: Box) -> Box:
    """An arm's box grows and shrinks at the shoulder, so go by the edges nearest to the object."""

    def along(share: float, length: float, low: float, high: float) -> float:
        return low + share * length if share < 0.5 else high - (1 - share) * length

    x = along(grip.across, grip.holder_width, hand.x1, hand.x2)
    y = along(grip.down, grip.holder_height, hand.y1, hand.y2)
    return Box.around(x, y, box.width, box.height)


def _sized_as(box: Box, other: Box) -> Box:
    return Box.around(*box.center, other.width, other.height)


def _keeps_its_shape(grip: Grip, holder: Box) -> bool:
    wider, taller = holder.width / grip.holder_width, holder.height / grip.holder_height
    return abs(wider / taller - 1) < 0.1 and 0.7 < wider < 1.4


def _is_lifted_off(held: Held, holder: Thing, view: View) -> bool:
    """Whether a rigid cover that came down on the object has risen straight up, clear of it.

    One that slides away from the camera also rises in the picture, but it shrinks too.
    """
    now, stood = holder.seen.box, held.stood or holder.seen.box
    rise, drift = stood.y2 - now.y2, abs(now.center_x - stood.center_x)
    is_rigid = 0.97 < now.width / stood.width < 1.15 and holder.agency < 0.5
    if rise < 0.05 * stood.height or drift > 0.3 * rise + 0.1 * stood.width or not is_rigid:
        has_moved = rise < 0 or drift > 0.1 * stood.width
        held.stood = now if has_moved else blend(stood, now, 1 - exp(-view.scene.step_s / 0.5))
        return False
    return held.is_floorless and rise > max(1.5 * held.box.height, 0.6 * stood.height)
