"""The records that a crowd's saved state is made of."""

from stillthere.core.serialising import kinds_of
from stillthere.reasoning.crowd.motion import Motion
from stillthere.reasoning.crowd.panning import Panning
from stillthere.reasoning.crowd.tracks import Tracks
from stillthere.reasoning.crowd.whereabouts import Moment, Whereabouts
from stillthere.reasoning.shelters import Stay

KINDS = kinds_of(Moment, Motion, Panning, Stay, Tracks, Whereabouts)
