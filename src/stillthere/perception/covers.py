"""Find what has just hidden an object, and notice when that lifts off an empty place."""

from __future__ import annotations

from dataclasses import dataclass

from stillthere.core.boxes import Box
from stillthere.perception.follower import DEBUG
from stillthere.perception.masks import Mask, window_around
from stillthere.perception.moment import Moment, blend, edges_touched, span
from stillthere.perception.sam.segmenter import Proposal, View
from stillthere.perception.sam.shapes import PROMPT_SIDE

WINDOW_SPANS = 9.0
POINT_OFFSETS = ((0, 0), (-0.3, 0), (0.3, 0), (0, -0.3), (0, 0.3), (0, -0.9), (0, -1.6), (-0.9, 0), (0.9, 0), (0, 0.9))
"""In widths and heights of the hidden object."""


def find_cover(moment: Moment, hidden: Mask) -> Proposal | None:
    """The thing that now stands where `hidden`, the whole object, should be."""
    x, y = hidden.inmost_point()
    window = window_around(x, y, WINDOW_SPANS * span(hidden.box), moment.size)
    best = _best_in(moment, window, hidden)
    if best and _runs_out_of(best.mask.box, window, moment.picture):
        best = _best_in(moment, moment.picture, hidden)
    return best


def _best_in(moment: Moment, window: Box, hidden: Mask) -> Proposal | None:
    view = moment.segmenter.view(moment.image, window, PROMPT_SIDE)
    box = hidden.box
    x, y = hidden.inmost_point()
    # One point often gives a part, such as a label or a stripe, so points around it are asked too.
    proposals = [
        proposal
        for dx, dy in POINT_OFFSETS
        if window.contains(*(point := (x + dx * box.width, y + dy * box.height)))
        for proposal in moment.segmenter.at_point(view, *point)
        if not _is_backdrop(proposal.mask, moment.picture) and hidden.share_within(proposal.mask) > 0.3
    ]

    def merit(proposal: Proposal) -> float:
        hides = hidden.share_within(proposal.mask)
        return proposal.quality + 0.6 * hides + 0.3 * min(proposal.mask.area / (1.5 * hidden.area), 1)

    if DEBUG:
        for p in sorted(proposals, key=merit)[::-1]:
            print(f"   cover m={merit(p):.2f} q={p.quality:.2f} hides={hidden.share_within(p.mask):.2f} sol={p.mask.solidity():.2f} {p.mask.box}")
    best = max(proposals, key=merit, default=None)
    return best and _whole_of(best, proposals, moment, view)


def _whole_of(part: Proposal, proposals: list[Proposal], moment: Moment, view: View) -> Proposal:
    """The largest compact thing that the part belongs to. A cup with its hand is not compact."""
    wholes = [
        proposal
        for proposal in proposals
        if proposal.quality > 0.5
        and proposal.mask.area > 1.2 * part.mask.area
        and part.mask.share_within(proposal.mask) > 0.9
        and not any(edges_touched(proposal.mask.box, view.window))
    ]
    for whole in sorted(wholes, key=lambda proposal: -proposal.mask.area)[:4]:
        # Asked by its box, the model is sure of a real object and unsure of a chance union.
        for again in moment.segmenter.in_box(view, whole.mask.box)[:1]:
            if DEBUG:
                print(f"   whole q={again.quality:.2f} sol={again.mask.solidity():.2f} {again.mask.box}")
            compact = again.mask.solidity() > 0.85 and again.mask.iou(whole.mask) > 0.7
            if compact and again.quality > part.quality - 0.08:
                return again
    return part


def _runs_out_of(box: Box, window: Box, picture: Box) -> bool:
    sides = zip(edges_touched(box, window), edges_touched(box, picture), strict=True)
    return any(at_window and not at_picture for at_window, at_picture in sides)


def _is_backdrop(mask: Mask, picture: Box) -> bool:
    """Floors and walls run from one side of the picture to the other, and on."""
    return sum(edges_touched(mask.box, picture)) >= 3 and mask.area > 0.25 * picture.area


@dataclass
class Hiding:
    """An object's stay in or behind its cover."""

    cover: int
    cover_moved_in: bool
    """The cover came to the object, and not the object to the cover."""
    stood: Box
    """Where the cover last stood."""
    released: bool = False

    def watch(self, moment: Moment, cover: Box, hidden_height: float) -> None:
        """Note when a rigid cover rises straight up, clear of the place that it stood on.

        One that slides away from the camera also rises in the picture, but it shrinks too. A hand
        that picks the object up changes its shape, or is cut by the picture's edge.
        """
        stood = moment.camera.move_box(self.stood)
        rise, drift = stood.y2 - cover.y2, abs(cover.center_x - stood.center_x)
        rigid = 0.97 < cover.width / stood.width < 1.15 and not any(edges_touched(stood, moment.picture))
        if rise < 0.05 * stood.height or drift > 0.3 * rise + 0.1 * stood.width or not rigid:
            weight = 1.0 if rise < 0 or drift > 0.1 * stood.width else blend(moment.step_s, 0.5)
            stood = Box(*(old + weight * (new - old) for old, new in zip(stood, cover, strict=True)))
        elif self.cover_moved_in and rise > max(1.5 * hidden_height, 0.6 * stood.height):
            self.released = True
        self.stood = stood
