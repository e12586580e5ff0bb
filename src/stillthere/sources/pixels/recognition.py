"""Whether a box that a person drew shows the target, or the place where it is hidden."""

from __future__ import annotations

from stillthere.core.boxes import Box
from stillthere.core.errors import InputError
from stillthere.sources.pixels.identity import Identity
from stillthere.sources.pixels.matching import SURE_ODDS, judge
from stillthere.sources.pixels.moment import Moment
from stillthere.sources.pixels.prompts import Selector


def is_in_view(moment: Moment, identity: Identity, box: Box) -> bool:
    """The person's word stands in for having followed it there."""
    try:
        proposal = Selector(moment).choices(box.clipped(moment.size), ())[0]
    except InputError:
        return False
    view = moment.view_of(proposal.mask.box)
    return judge(moment, view, proposal, identity, box.area, continuity=1.0).odds > SURE_ODDS
