"""The objects that are being followed, seen or not."""

from __future__ import annotations

from dataclasses import dataclass
from math import expm1

import numpy as np

from stillthere.core.box_arrays import Flags, Floats, Ints
from stillthere.core.frame_boxes import LOOKS, FrameBoxes
from stillthere.numerics.compiled import kernel
from stillthere.reasoning.crowd.columns import Rows
from stillthere.reasoning.crowd.motion import PARTS, measure, start
from stillthere.reasoning.crowd.pairing import where

MEMORY_S = 4.0
"""How long an unseen object's own course is worth anything."""
PROOF = 0.45
"""The sum of squared scores that makes an object real: one box at 0.7, or two at 0.5."""
UNPROVEN_S = 0.15
"""How long to wait for a track that has no id yet."""
NOBODY = -1


@dataclass(slots=True)
class Tracks(Rows):
    motion: Floats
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
        count, scores = len(rows), frame.scores[rows]
        poses, noise = measure(frame.boxes[rows], scores)
        motion = np.empty((count, PARTS, 4))
        for row in range(count):
            start(motion[row], poses[row], noise[row])
        return cls(
            motion=motion,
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

    def remembered(self) -> Flags:
        """The tracks whose own course is still worth something."""
        return _remembered(self.id, self.seen_s, self.missing_s)

    def of_detections(self, owners: Ints) -> tuple[Ints, Ints, Floats]:
        """Each owner's id, serial and sureness. NOBODY, for none."""
        return _of_detections(owners, self.id, self.serial, self.sureness)

    def note(self, owners: Ints, frame: FrameBoxes, poses: Floats, seconds: float) -> None:
        """Count one more frame, on which each detection went to the row of its owner, or -1."""
        clocks = self.seen_s, self.missing_s, self.exposed_s
        own = self.last_pose, self.evidence, self.score, self.kind, self.kind_votes
        _note(owners, poses, frame.scores, frame.kinds, seconds, *clocks, *own)
        if frame.looks is not None:
            found = where(owners >= 0)
            rows, scores = owners[found], frame.scores[found]
            # Slowly, so that a cover's colours do not replace its own as it vanishes.
            looks = self.looks[rows] + min(seconds, 1) * scores[:, None] * frame.looks[found]
            self.looks[rows] = looks / np.maximum(np.linalg.norm(looks, axis=1), 1e-9)[:, None]


@kernel
def _note(
    owners: Ints,
    poses: Floats,
    scores: Floats,
    kinds: Ints,
    seconds: float,
    seen_s: Floats,
    missing_s: Floats,
    exposed_s: Floats,
    last_pose: Floats,
    evidence: Floats,
    score: Floats,
    kind: Ints,
    votes: Ints,
) -> None:
    for row in range(len(missing_s)):
        missing_s[row] += seconds
    for found in range(len(owners)):
        row = owners[found]
        if row < 0:
            continue
        missing_s[row] = exposed_s[row] = 0.0
        seen_s[row] += seconds
        evidence[row] += scores[found] ** 2
        score[row] -= expm1(-seconds / 0.15) * (scores[found] - score[row])
        for axis in range(4):
            last_pose[row, axis] = poses[found, axis]
        # A detector's classes flicker, so the majority decides.
        votes[row] += 1 if kinds[found] == kind[row] else -1
        if votes[row] < 0:
            kind[row], votes[row] = kinds[found], 1


@kernel
def memory_s(seen_s: float) -> float:
    """How long to wait for an object that was seen for this long."""
    return min(MEMORY_S, 0.5 + 4 * seen_s)


@kernel
def _remembered(ids: Ints, seen_s: Floats, missing_s: Floats) -> Flags:
    flags = np.empty(len(ids), np.bool_)
    for row in range(len(ids)):
        flags[row] = missing_s[row] <= (UNPROVEN_S if ids[row] == NOBODY else memory_s(seen_s[row]))
    return flags


@kernel
def _of_detections(
    owners: Ints, ids: Ints, serials: Ints, sureness: Floats
) -> tuple[Ints, Ints, Floats]:
    count = len(owners)
    found = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count)
    for at in range(count):
        row = owners[at]
        own = (ids[row], serials[row], sureness[row]) if row >= 0 else (NOBODY, NOBODY, 1.0)
        found[0][at], found[1][at], found[2][at] = own
    return found
