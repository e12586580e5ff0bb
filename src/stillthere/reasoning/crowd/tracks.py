"""The objects that are being followed, seen or not."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from stillthere.core.box_arrays import Floats, Ints, to_poses
from stillthere.core.frame_boxes import LOOKS, FrameBoxes
from stillthere.reasoning.crowd.columns import Rows
from stillthere.reasoning.crowd.motion import Motion, detection_noise

MEMORY_S = 4.0
"""How long an unseen object's own course is worth anything."""
NOBODY = -1


@dataclass(slots=True)
class Tracks(Rows):
    motion: Motion
    last_pose: Floats
    """Its latest detection."""
    serial: Ints
    """Given at the first detection."""
    id: Ints
    """Given once there is enough evidence that it is real. NOBODY until then."""
    evidence: Floats
    score: Floats
    """Of its recent detections."""
    sureness: Floats
    """The probability that it is still the object that its id was first given to."""
    kind: Ints
    kind_votes: Ints
    looks: Floats
    seen_s: Floats
    missing_s: Floats
    exposed_s: Floats
    """How much of `missing_s` it should have been in plain view."""

    @classmethod
    def starting_from(cls, frame: FrameBoxes, rows: Ints, first_serial: int) -> Tracks:
        count = len(rows)
        poses, scores = to_poses(frame.boxes[rows]), frame.scores[rows]
        return cls(
            motion=Motion.starting_at(poses, detection_noise(poses, scores)),
            last_pose=poses,
            serial=np.arange(first_serial, first_serial + count),
            id=np.full(count, NOBODY) if frame.ids is None else frame.ids[rows],
            evidence=scores**2,
            score=scores,
            sureness=np.ones(count),
            kind=frame.kinds[rows],
            kind_votes=np.ones(count, np.int64),
            looks=np.zeros((count, LOOKS)) if frame.looks is None else frame.looks[rows],
            seen_s=np.zeros(count),
            missing_s=np.zeros(count),
            exposed_s=np.zeros(count),
        )

    def note(self, rows: Ints, frame: FrameBoxes, detections: Ints, seconds: float) -> None:
        """Count one more frame, on which these rows got these detections."""
        scores, kinds = frame.scores[detections], frame.kinds[detections]
        fresh = -np.expm1(-seconds / 0.15)
        self.missing_s += seconds
        self.missing_s[rows] = self.exposed_s[rows] = 0
        self.seen_s[rows] += seconds
        self.evidence[rows] += scores**2
        self.score[rows] += fresh * (scores - self.score[rows])
        # A detector's classes flicker, so the majority decides.
        votes = self.kind_votes[rows] + np.where(kinds == self.kind[rows], 1, -1)
        self.kind[rows] = np.where(votes < 0, kinds, self.kind[rows])
        self.kind_votes[rows] = np.abs(votes)
        if frame.looks is not None:
            # Slowly, so that a cover's colours do not replace its own as it vanishes.
            looks = self.looks[rows] + min(seconds, 1) * scores[:, None] * frame.looks[detections]
            self.looks[rows] = looks / np.maximum(np.linalg.norm(looks, axis=1), 1e-9)[:, None]


def memory_s(seen_s: Floats) -> Floats:
    """How long to wait for objects that were seen for this long."""
    return np.minimum(MEMORY_S, 0.5 + 4 * seen_s)
