"""Go on from the perception that version 1 saved: its boxes, SAM's views, and its groups."""

from __future__ import annotations

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from stillthere.perception.embedding import Crop
from stillthere.perception.follower import Follower
from stillthere.perception.identity import Identity
from stillthere.perception.masks import Pixels
from stillthere.perception.memory import MemoryBank
from stillthere.perception.moment import Moment
from stillthere.perception.occluder import Occluder
from stillthere.perception.sam.segmenter import Proposal
from stillthere.perception.saving import rebuild
from stillthere.perception.search import Search
from stillthere.perception.survey import Candidate, agent_odds
from stillthere.perception.tracks import Tracks
from stillthere.perception.twins import TwinScan, learn_scenery

_REPLACED = dict.fromkeys(
    ("Cast", "Doubt", "Follower", "Hiding", "Search", "Stage"), SimpleNamespace
)


def tracks_from_version_1(stage: Any, moment_of: Callable[[Pixels], Moment]) -> Tracks:
    old = rebuild(stage, _REPLACED)
    cast = old.cast
    tracks = Tracks(cast.next_id, [*cast.targets, *cast.named_holders], last_image=old.last_image)
    tracks.occluders.groups = cast.groups
    for object_id, known in cast.followers.items():
        moment = moment_of(old.last_image)
        if object_id not in tracks.pointed:
            if known.mask:
                tracks.occluders.things[object_id] = _occluder(moment, known)
            continue
        follower = tracks.targets.followers[object_id] = _follower(moment, known)
        if object_id in cast.targets:
            tracks.targets.scans[object_id] = TwinScan()
        if known.mask is None:
            search = Search.begin(moment, follower, moment.image, follower.box)
            tracks.targets.searches[object_id] = search
    return tracks


def _follower(moment: Moment, known: Any) -> Follower:
    follower = Follower(
        extent=known.extent,
        mask=known.mask,
        shape=known.shape,
        identity=Identity.of(moment.embedder, _last_whole_view(moment, known)),
        surroundings=known.surroundings,
        memory=MemoryBank(known.memories, known.lasting_s, known.segmented_s),
        template=known.template,
        template_box=known.template_box,
        segmented_s=known.segmented_s,
        learned_s=known.segmented_s,
        seen_s=known.segmented_s,
        album=known.album,
    )
    learn_scenery(moment, follower)
    return follower


def _last_whole_view(moment: Moment, known: Any) -> Crop:
    if known.mask and (known.extent.visibility > 0.85 or not known.album.pages):
        return moment.embedder.crop(moment.image, known.mask)
    if known.album.pages:
        page = known.album.pages[-1]
        return moment.embedder.crop(page.image, known.shape.fitted(page.own_box))
    height, width = known.template.inside.shape
    place = moment.picture._replace(x2=width, y2=height)
    return moment.embedder.crop(known.template.colours, known.template.mask.fitted(place))


def _occluder(moment: Moment, known: Any) -> Occluder:
    mask, embedder = known.mask, moment.embedder
    proposal = Proposal(mask, 1.0, 1.0, np.asarray(known.memories[-1].pointer))
    odds = agent_odds(
        moment, mask, embedder.patches(embedder.crop(moment.image, mask)).inside, 1, 0
    )
    thing = Occluder.start(moment, Candidate(proposal, 1.0, 1.0, 0.0, odds, 1.0, 0.0))
    thing.extent, thing.shape, thing.memory.views = known.extent, known.shape, known.memories
    return thing
