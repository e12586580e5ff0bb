"""The records that the pixel source's saved state is made of."""

from __future__ import annotations

from stillthere.core.prompts import Prompt
from stillthere.core.serialising import kinds_of
from stillthere.sources.pixels.camera import CameraWatch
from stillthere.sources.pixels.colour_cues import ColourCues
from stillthere.sources.pixels.embedding import Crop
from stillthere.sources.pixels.extent import Extent
from stillthere.sources.pixels.follower import Follower
from stillthere.sources.pixels.glance import Template
from stillthere.sources.pixels.identity import Identity, Prototype
from stillthere.sources.pixels.keyframes import Keyframe, Keyframes
from stillthere.sources.pixels.lookalikes.evidence import Backdrop
from stillthere.sources.pixels.lookalikes.finder import Finder, Refusal
from stillthere.sources.pixels.lookalikes.group import Group
from stillthere.sources.pixels.lookalikes.identity import Account
from stillthere.sources.pixels.lookalikes.looks import Looks, Portrait
from stillthere.sources.pixels.lookalikes.resting import Rest, Rests
from stillthere.sources.pixels.lookalikes.silhouettes import Silhouettes
from stillthere.sources.pixels.lookouts import Visited
from stillthere.sources.pixels.masks import Mask
from stillthere.sources.pixels.memory import MemoryBank
from stillthere.sources.pixels.occluder import Occluder
from stillthere.sources.pixels.occluders import Occluders
from stillthere.sources.pixels.planning import SurveyPlan
from stillthere.sources.pixels.sam.segmenter import Memory
from stillthere.sources.pixels.search import Search
from stillthere.sources.pixels.shots import ShotWatch
from stillthere.sources.pixels.targets import Meeting, Targets
from stillthere.sources.pixels.tracks import Tracks
from stillthere.sources.pixels.twins import TwinScan

_LOOKS = Keyframes, Keyframe, Crop, Identity, Prototype, Mask, Memory, MemoryBank, Template
_TARGETS = ColourCues, Extent, Follower, Meeting, Search, Targets, TwinScan, Visited
_SCENE = CameraWatch, Occluder, Occluders, Prompt, ShotWatch, SurveyPlan, Tracks
_GROUPS = Account, Backdrop, Group, Looks, Portrait, Refusal, Rest, Rests, Finder, Silhouettes
KINDS = kinds_of(*_LOOKS, *_TARGETS, *_SCENE, *_GROUPS)
