"""Take hidden objects back when they show, and think again about doubtful returns."""

from __future__ import annotations

import copy
from collections.abc import Mapping

from stillthere.core.boxes import Box
from stillthere.perception.cast import Cast
from stillthere.perception.masks import Mask
from stillthere.perception.moment import Moment, span
from stillthere.perception.search import Doubt

DOUBT_S = 6.0
SETTLED_S = 1.5
BETTER_BY = 0.04


def take_back(cast: Cast, moment: Moment, believed: Mapping[int, Box]) -> None:
    for object_id in list(cast.doubts):
        _reconsider(cast, moment, object_id)
    for object_id in cast.wanted():
        if object_id in cast.searches:
            _search(cast, moment, object_id, believed.get(object_id))


def _search(cast: Cast, moment: Moment, object_id: int, believed: Box | None) -> None:
    follower, search = cast.followers[object_id], cast.searches[object_id]
    follower.extent.box = cast.in_cover(object_id)
    if believed and search.believed_span:
        # It nears and recedes with its holder, which the reasoner has worked out.
        follower.extent.rescale(span(believed) / search.believed_span / moment.camera.zoom)
    search.believed_span = believed and span(believed)
    find = search.run(moment, follower, believed or follower.box, _covers_of(cast, object_id))
    if find is None:
        return
    # A wrong return that is soon lost again must not replace what was known before it.
    earlier = cast.doubts.get(object_id)
    if object_id in cast.targets and not (earlier and moment.clock_s < earlier.began_s + SETTLED_S):
        cast.doubts.pop(object_id, None)
        if find.likeness < search.sure_likeness:
            cast.doubts[object_id] = Doubt(
                copy.deepcopy(follower), search, find.likeness, moment.clock_s
            )
    follower.take(moment, find.view, find.proposal, find.hidden_at)
    cast.shown_again(object_id)


def _covers_of(cast: Cast, object_id: int) -> list[Mask]:
    """All that it may come out of: its covers, their look-alikes, and where its cover stood."""
    holders = cast.chain(object_id)[1:]
    covers = [cast.whole_mask(holder) for holder in holders]
    for group in filter(None, map(cast.group_of, holders)):
        # What a look-alike holds shows under it, as it lifts.
        boxes = (group.box_of(member) for member in group.ids)
        covers += [
            Mask.filling(Box.around(b.center_x, b.y2, b.width / 2, b.height / 2)) for b in boxes
        ]
    return [*covers, Mask.filling(cast.hidings[object_id].stood)] if holders else []


def _reconsider(cast: Cast, moment: Moment, object_id: int) -> None:
    """Change over to a better likeness, should one turn up."""
    doubt, current = cast.doubts[object_id], cast.followers[object_id]
    earlier = doubt.follower
    earlier.step(moment)
    if current.mask and current.segmented_s == moment.clock_s:
        doubt.likeness = max(doubt.likeness, earlier.likeness(moment, current.mask))
    if doubt.likeness >= doubt.search.sure_likeness or moment.clock_s > doubt.began_s + DOUBT_S:
        del cast.doubts[object_id]
        return
    find = doubt.search.run(moment, earlier, earlier.box, [], known=current.box)
    if find and find.likeness > doubt.likeness + BETTER_BY:
        earlier.take(moment, find.view, find.proposal, find.hidden_at)
        cast.followers[object_id] = cast.doubts.pop(object_id).follower
        cast.shown_again(object_id)
