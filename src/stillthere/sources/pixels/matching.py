"""Judge one of SAM's masks against what is known of an object."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np

from stillthere.sources.pixels.evidence import Match, log_odds
from stillthere.sources.pixels.extent import Extent
from stillthere.sources.pixels.identity import Identity, Likeness
from stillthere.sources.pixels.masks import Mask
from stillthere.sources.pixels.moment import Moment
from stillthere.sources.pixels.sam.segmenter import Proposal, View

FAINTEST_SHARE = 0.06
LEAST_MARGIN, WIDEST_MARGIN = -0.15, 0.3
CHANCE_COSINE = 0.62
LEAST_COLOUR, RETURNING_COLOUR = 0.3, 0.38
USUAL_PRESENCE = 2.5
STRANGER_ODDS = -1.0
SURE_ODDS = 2.5
"""A view with these log odds is safe to learn from."""


@dataclass(frozen=True)
class Judged:
    view: View
    proposal: Proposal
    likeness: Likeness
    odds: float
    """The log odds that it shows the object or an exact twin."""

    @property
    def mask(self) -> Mask:
        return self.proposal.mask


def is_worth_judging(proposal: Proposal, extent: Extent, largest_share: float = 4.0) -> bool:
    share = proposal.mask.area / extent.area
    return FAINTEST_SHARE < share < largest_share and proposal.quality > 0.2


def judge(
    moment: Moment,
    view: View,
    proposal: Proposal,
    identity: Identity,
    area: float,
    continuity: float = 0.0,
    is_stranger: bool = False,
) -> Judged:
    """`area` is what the whole object should have. A stranger did not come out of its cover."""
    likeness = identity.compare(moment.embedder, moment.image, proposal.mask)
    share = proposal.mask.area / area
    cosine = float(likeness.cosines.mean())
    # Colours that the whole scene has, as all do in grey, say little either way.
    signature, rarity = min(likeness.signature, 0.8) - 0.5, identity.rarity(moment.colours)
    recognition = max(cosine - CHANCE_COSINE, 0.0) - max(identity.twin_cosine - CHANCE_COSINE, 0.0)
    # A sliver may show any of its colours, but what comes back at full span must have most of them.
    spanned = min(2 * share / proposal.mask.solidity(), 1.0)
    least_colour = LEAST_COLOUR + RETURNING_COLOUR * spanned * (continuity <= 0.5)
    evidence = Match(
        margin=float(np.clip(likeness.margin, -WIDEST_MARGIN, WIDEST_MARGIN)),
        anchored_margin=float(np.clip(likeness.anchored_margin, -0.4, 0.2)),
        foreign=max(LEAST_MARGIN - likeness.margin, 0.0),
        cosine=min(cosine, CHANCE_COSINE),
        recognition=max(recognition, -0.1) * (1 - continuity),
        colour=likeness.colour,
        miscoloured=max(least_colour - likeness.colour, 0.0),
        signature=0.5 + signature * (rarity if signature > 0 else 0.4 + 0.6 * rarity),
        quality=proposal.quality,
        presence=float(np.clip(proposal.presence, -4, 6)),
        absence=max(USUAL_PRESENCE - proposal.presence, 0.0),
        misshapen=identity.misshapen(proposal.mask) if is_stranger and share > 0.7 else 0.0,
        oversize=max(math.log(share / 1.3), 0.0) * (1 + max(1 - 2 * continuity, 0.0)),
        continuity=continuity,
    )
    return Judged(view, proposal, likeness, log_odds(evidence))
