"""With hindsight, which object each piece of a track belongs to. A few numbers for each piece."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from stillthere.core.box_arrays import Floats, Ints
from stillthere.numerics.assignment import best_pairs
from stillthere.reasoning.crowd.columns import Rows
from stillthere.reasoning.crowd.linking import NO_LINKS, Links, Pieces, likely_links
from stillthere.reasoning.crowd.pairing import strongest_of_each, where
from stillthere.reasoning.crowd.tracks import NOBODY, PROOF
from stillthere.reasoning.crowd.windows import LivePass

LASTING_PROOF = 2.0
"""As `PROOF`, for an object's whole life."""
_SURELY = 1000.0


@dataclass(slots=True)
class Identities(Rows):
    """A row for each piece. All but `course` tell of its whole object."""

    id: Ints
    """NOBODY for a glimpse."""
    course: Ints
    """Shared by pieces that one course can be drawn through."""
    first: Ints
    last: Ints
    seen_s: Floats
    score: Floats
    kind: Ints


def identify(live: LivePass, is_counted: bool) -> Identities:
    pieces, seen_s, votes = _tally(live)
    if live.has_ids:
        ids = course = pieces.live_id
    else:
        links = Links.joined([NO_LINKS, *(likely_links(own, pieces) for own in live.windows())])
        ids, course = _linked(pieces, links, is_counted, live.frame_count)
    owner = np.unique(ids, return_inverse=True)[1]
    first, last = np.full(len(ids), live.frame_count), np.zeros(len(ids), np.int64)
    np.minimum.at(first, owner, pieces.first)
    np.maximum.at(last, owner, pieces.last)
    voters = owner[votes[0].astype(int)]
    pairs, pair_of = np.unique(
        np.stack([voters, votes[1].astype(int)]), axis=1, return_inverse=True
    )
    kinds = pairs[1, strongest_of_each(pairs[0], np.bincount(pair_of.ravel(), votes[2]))]
    scores = np.bincount(voters, votes[3]) / np.bincount(voters, votes[2])
    whole: list[Floats] = [first, last, np.bincount(owner, seen_s), scores, kinds]
    return Identities(ids, course, *(column[owner] for column in whole))


def _tally(live: LivePass) -> tuple[Pieces, Floats, Floats]:
    """With how long each was seen, and rows of a piece, a class, its boxes and their scores."""
    none = np.full(live.piece_count, NOBODY)
    pieces = Pieces(none + live.frame_count + 1, none.copy(), none * 0.0, none.copy(), none.copy())
    seen_s, votes = np.zeros(live.piece_count), [np.zeros((4, 0))]
    for chunk in live.chunks():
        seen = chunk.seen
        np.minimum.at(pieces.first, seen.owner, seen.frame + chunk.start)
        np.maximum.at(pieces.last, seen.owner, seen.frame + chunk.start)
        np.maximum.at(pieces.live_id, seen.owner, seen.live_id)
        np.add.at(pieces.proof, seen.owner, seen.score**2)
        np.add.at(seen_s, seen.owner, chunk.clip.step_s[seen.frame])
        pairs, pair_of = np.unique(np.stack([seen.owner, seen.kind]), axis=1, return_inverse=True)
        pair_of = pair_of.ravel()
        votes.append(np.vstack([pairs, np.bincount(pair_of), np.bincount(pair_of, seen.score)]))
    order = np.lexsort((pieces.first, pieces.live_id))
    follows = where((np.diff(pieces.live_id[order]) == 0) & (pieces.live_id[order[1:]] != NOBODY))
    pieces.live_next[order[follows]] = order[follows + 1]
    return pieces, seen_s, np.concatenate(votes, axis=1)


def _linked(pieces: Pieces, links: Links, is_counted: bool, frame_count: int) -> tuple[Ints, Ints]:
    """Each piece's id, from 1 in the order of arrival, and its course."""
    is_real = pieces.live_id != NOBODY
    if is_counted:
        # The live pass's links are a way to make do with so few ids, so no fewer are taken.
        links = links[is_real[links.earlier] & is_real[links.later]]
        rest = pieces.live_next.copy()
        rest[links.earlier[rest[links.earlier] == links.later]] = -1
        earlier = where(rest >= 0)
        links = Links.joined([links, Links(earlier, rest[earlier], np.zeros(len(earlier)))])
    links = links[np.argsort(links.earlier, kind="stable")]
    links = links[best_pairs(links.earlier, links.later, links.gain + _SURELY * is_counted)]
    roots = _roots(links, len(is_real))
    if not is_counted:
        proof = min(LASTING_PROOF, PROOF * max(frame_count / 30, 1))
        is_real = np.bincount(roots, pieces.proof)[roots] >= proof
    ids = np.full(len(roots), NOBODY)
    ids[is_real] = np.unique(roots[is_real], return_inverse=True)[1] + 1
    return ids, _roots(links[links.gain > 0], len(roots))


def _roots(links: Links, count: int) -> Ints:
    """The first piece of each piece's chain."""
    before = np.arange(count)
    before[links.later] = links.earlier
    while not np.array_equal(before, before[before]):
        before = before[before]
    return before
