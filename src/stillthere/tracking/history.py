"""What a `Tracker` keeps of the frames so far, to give them as a result."""

from __future__ import annotations

import hashlib
from itertools import islice

from stillthere.core.frames import Frame
from stillthere.core.rows import TrackedFrame
from stillthere.core.sightings import FrameSightings
from stillthere.formats.sightings import sightings_spool
from stillthere.reasoning.solver.live import LiveSolver
from stillthere.reasoning.solver.solving import Solution


class History:
    def __init__(self) -> None:
        self.seen, self.solution = sightings_spool(), Solution()
        self._digest = hashlib.sha256()

    @property
    def digest(self) -> str:
        """Tells these pictures from others."""
        return self._digest.hexdigest()[:24]

    def add(
        self, frame: Frame, seen: FrameSightings, solver: LiveSolver, tracked: TrackedFrame
    ) -> None:
        self.seen.append(seen)
        self.solution.add_live(solver, tracked)
        self._digest.update(frame.image[::16, ::16].tobytes())

    def until(self, last: int | None = None) -> History:
        """A copy, as far as this frame, which later frames leave as it is."""
        length = sum(last is None or frame.index <= last for frame in self.seen)
        copy = History()
        copy.seen.filled(islice(self.seen, length))
        copy.solution.frames.filled(islice(self.solution.frames, length))
        copy.solution.votes.update({key: own.copy() for key, own in self.solution.votes.items()})
        copy._digest = self._digest.copy()
        return copy
