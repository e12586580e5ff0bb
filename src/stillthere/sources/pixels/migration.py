"""Go on from the state that earlier versions saved."""

from __future__ import annotations

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from stillthere.core.serialising import rebuild
from stillthere.sources.pixels.embedding import Crop
from stillthere.sources.pixels.follower import Follower
from stillthere.sources.pixels.identity import Identity
from stillthere.sources.pixels.masks import Pixels
from stillthere.sources.pixels.memory import MemoryBank
from stillthere.sources.pixels.moment import Moment
from stillthere.sources.pixels.occluder import Occluder
from stillthere.sources.pixels.sam.segmenter import Proposal
from stillthere.sources.pixels.saving import KINDS
from stillthere.sources.pixels.search import Search
from stillthere.sources.pixels.survey import Candidate, agent_odds
from stillthere.sources.pixels.tracks import Tracks
from stillthere.sources.pixels.twins import TwinScan, learn_scenery

_REPLACED = dict.fromkeys(
    ("Cast", "Doubt", "Follower", "Hiding", "Search", "Stage"), SimpleNamespace
)
_CLASSES = {"Album": "Keyframes", "Page": "Keyframe", "Clues": "ColourCues", "Scout": "Finder"}
_FIELDS = {"album": "keyframes", "pages": "frames", "last_page": "last_keyframe", "clues": "cues"}
_FIELDS |= {"scout": "finder", "scouts": "finders", "far_clue_s": "far_cue_s"}


def renamed(value: Any) -> Any:
    """Flattened state of version 1 or 2, with today's names for its classes and fields."""
    if isinstance(value, list):
        return [renamed(item) for item in value]
    if not isinstance(value, dict):
        return value
    if "pairs" in value:
        return {"pairs": renamed(value["pairs"])}
    pairs = [[_FIELDS.get(name, name), renamed(item)] for name, item in value["fields"]["pairs"]]
    return {"kind": _CLASSES.get(value["kind"], value["kind"]), "fields": {"pairs": pairs}}


def tracks_from_version_1(stage: Any, moment_of: Callable[[Pixels], Moment]) -> Tracks:
    """From its boxes, SAM's views, and its groups."""
    old = rebuild(stage, KINDS | _REPLACED)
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
        keyframes=known.keyframes,
    )
    learn_scenery(moment, follower)
    return follower


def _last_whole_view(moment: Moment, known: Any) -> Crop:
    if known.mask and (known.extent.visibility > 0.85 or not known.keyframes.frames):
        return moment.embedder.crop(moment.image, known.mask)
    if known.keyframes.frames:
        keyframe = known.keyframes.frames[-1]
        return moment.embedder.crop(keyframe.image, known.shape.fitted(keyframe.own_box))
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
