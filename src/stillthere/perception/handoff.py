"""Hand a vanished object over to its cover, and that cover to its own."""

from __future__ import annotations

import math

from stillthere.core.boxes import Box
from stillthere.perception.cast import Cast
from stillthere.perception.covers import find_cover
from stillthere.perception.follower import Follower
from stillthere.perception.hiding import Hiding
from stillthere.perception.masks import Mask
from stillthere.perception.moment import Moment, edges_touched, span
from stillthere.perception.sam.segmenter import Proposal

DEEPEST_NESTING = 3
COVER_TRIES_S = (0.0, 0.1, 0.3)
SECOND_LOOK_S = 0.2
RESTING_SPEED = 1.5
"""Spans a second."""


def hand_off(cast: Cast, moment: Moment) -> None:
    for object_id in reversed(cast.wanted()):
        if object_id in cast.hidings:
            _watch_cover(cast, moment, object_id)
    for target in cast.targets:
        *inner, outermost = cast.chain(target)
        if cast.shows(outermost) or len(inner) >= DEEPEST_NESTING:
            continue
        tries_s = cast.cover_tries_s.setdefault(
            outermost, [moment.clock_s + s for s in COVER_TRIES_S]
        )
        if tries_s and moment.clock_s >= tries_s[0]:
            del tries_s[0]
            _find_cover(cast, moment, outermost)


def _find_cover(cast: Cast, moment: Moment, object_id: int) -> None:
    hidden, follower = cast.whole_mask(object_id), cast.followers.get(object_id)
    if hidden.box.share_within(moment.picture) < 0.5:
        return
    shares = {i: hidden.share_within(mask) for i, mask in _in_view(cast, but=object_id).items()}
    if max(shares.values(), default=0) > 0.6:
        _hide(cast, object_id, max(shares, key=shares.__getitem__))
        return
    places = follower.possible_places() if follower else [hidden]
    found = find_cover(moment, places, follower.surroundings if follower else None)
    if found is None or _is_itself(cast, moment, object_id, found.proposal, hidden.box):
        return
    if follower:
        follower.extent.box = max(places, key=lambda p: p.share_within(found.proposal.mask)).box
    _hide(cast, object_id, _cover_id(cast, moment, object_id, found.proposal))


def _watch_cover(cast: Cast, moment: Moment, object_id: int) -> None:
    hiding = cast.hidings[object_id]
    hiding.follow_camera(moment)
    if cast.shows(hiding.cover):
        hiding.watch_for_lift(moment, cast.box(hiding.cover))
    cover = cast.followers.get(hiding.cover)
    if cover is None:
        return
    if cover.mask and moment.clock_s >= cast.second_look_s.get(hiding.cover, math.inf):
        del cast.second_look_s[hiding.cover]
        _outline_again(cast, moment, object_id, cover.mask)
    # A rigid cover that vanishes on the spot is under a cover of its own; an arm has withdrawn.
    elif object_id in cast.followers and hiding.place_look_is_due(moment, _last_mask(cover)):
        _look_at_cleared_place(cast, moment, object_id, cover.mask)


def _last_mask(cover: Follower) -> Mask | None:
    return cover.mask or (None if cover.extent.pliant else cover.whole_mask)


def _outline_again(cast: Cast, moment: Moment, object_id: int, old: Mask) -> None:
    """A cover is first outlined in its fastest, most blurred moment, so it gets a second look."""
    hiding, hidden = cast.hidings[object_id], cast.followers.get(object_id)
    place = cast.whole_mask(object_id).fitted(cast.in_cover(object_id))
    found = find_cover(moment, [place], hidden.surroundings if hidden else None)
    if found is None or not found.is_clear:
        return
    new = found.proposal.mask
    if (
        new.iou(old) < 0.8
        and new.area > 0.35 * old.area
        and max(new.share_within(old), old.share_within(new)) > 0.6
    ):
        _follow_cover(cast, moment, hiding.cover, found.proposal)
        hiding.stood = new.box


def _look_at_cleared_place(
    cast: Cast, moment: Moment, object_id: int, old_cover: Mask | None
) -> None:
    """The cover may only have screened the place while a second one came down on it."""
    hidden, place = cast.followers[object_id], cast.hidings[object_id].place
    if place.share_within(moment.picture) < 0.5:
        return
    found = find_cover(moment, [hidden.shape.fitted(place)], hidden.surroundings)
    if found is None or _is_itself(cast, moment, object_id, found.proposal, place):
        return
    if found.is_clear and (old_cover is None or found.proposal.mask.iou(old_cover) < 0.1):
        hidden.extent.box = place
        _hide(cast, object_id, _cover_id(cast, moment, object_id, found.proposal))


def _is_itself(cast: Cast, moment: Moment, object_id: int, proposal: Proposal, place: Box) -> bool:
    """The model can miss an object that is still there. It must not become its own cover."""
    follower, mask = cast.followers.get(object_id), proposal.mask
    if follower is None or mask.box.iou(place) < 0.5 or follower.likeness(moment, mask) < 0.6:
        return False
    follower.take(moment, follower.view_of(moment, mask.box), proposal, place.center)
    cast.shown_again(object_id)
    return True


def _in_view(cast: Cast, but: int) -> dict[int, Mask]:
    return {i: cast.whole_mask(i) for i in cast.ids() if i != but and cast.shows(i)}


def _cover_id(cast: Cast, moment: Moment, object_id: int, proposal: Proposal) -> int:
    for other, mask in _in_view(cast, but=object_id).items():
        if mask.iou(proposal.mask) > 0.6:
            return other
    cover = cast.new_id()
    _follow_cover(cast, moment, cover, proposal)
    cast.second_look_s[cover] = moment.clock_s + SECOND_LOOK_S
    return cover


def _follow_cover(cast: Cast, moment: Moment, cover: int, proposal: Proposal) -> None:
    cast.drop_follower(cover)
    cast.followers[cover] = Follower.start(moment, proposal)
    cast.followers[cover].extent.pliant = any(edges_touched(proposal.mask.box, moment.picture))


def _hide(cast: Cast, object_id: int, cover: int) -> None:
    box, follower = cast.box(object_id), cast.followers.get(object_id)
    speed = math.hypot(follower.extent.vx, follower.extent.vy) if follower else 0.0
    cast.hidings[object_id] = Hiding(cover, speed < RESTING_SPEED * span(box), cast.box(cover), box)
