"""The records that a crowd's saved state is made of."""

from stillthere.core.serialising import kinds_of
from stillthere.reasoning.crowd.panning import CameraGuess
from stillthere.reasoning.crowd.passing import Passing
from stillthere.reasoning.crowd.roster import Roster
from stillthere.reasoning.crowd.tracks import Tracks
from stillthere.reasoning.crowd.whereabouts import Moment, Whereabouts
from stillthere.reasoning.shelters import Stay

KINDS = kinds_of(CameraGuess, Moment, Passing, Roster, Stay, Tracks, Whereabouts)
