"""Which hidden object a new detection is, when it appears at a holder or a shelter."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from stillthere.core.box_arrays import Floats, Ints, sides
from stillthere.core.boxes import Box
from stillthere.core.frame_boxes import FrameBoxes
from stillthere.numerics.assignment import best_pairs
from stillthere.reasoning.crowd.cover import Cuts
from stillthere.reasoning.crowd.holding import Episode
from stillthere.reasoning.crowd.matching import affinity
from stillthere.reasoning.crowd.motion import POSE
from stillthere.reasoning.crowd.pairing import touching_pairs
from stillthere.reasoning.crowd.tracks import Tracks
from stillthere.reasoning.crowd.whereabouts import MixUps
from stillthere.reasoning.shelters import Shelters, Stay

FROM_SHELTER = 5.0
"""The log odds that what appears at an occupied shelter is one of those that went in."""
FROM_HOLDER = 3.0
SIZE_SPREAD = 0.15


@dataclass(frozen=True, slots=True)
class Reveal:
    row: int
    detection: int
    box: Floats
    probability: float
    rivals: tuple[tuple[int, float], ...]
    """The rows that it might be instead, each with its probability."""


def find_reveals(
    tracks: Tracks,
    unmatched: Ints,
    frame: FrameBoxes,
    spare: Ints,
    cuts: Cuts,
    shelters: Shelters,
    stays: Mapping[int, Stay],
    episodes: Mapping[int, Episode],
) -> list[Reveal]:
    """Pair the `unmatched` tracks that are in something with the `spare` detections."""
    ids = tracks.id.tolist()
    held = [row for row in unmatched.tolist() if ids[row] in stays or ids[row] in episodes]
    if not held:
        return []
    regions = np.array(
        [
            _search_region(tracks, row, shelters, stays.get(object_id), episodes.get(object_id))
            for row, object_id in zip(held, tracks.id[held].tolist(), strict=True)
        ]
    )
    first, second = touching_pairs(regions, frame.boxes[spare])
    rows, detections = np.array(held)[first], spare[second]
    if not len(rows):
        return []
    boxes = cuts.made_whole(tracks.motion, tracks.kind, rows, detections)
    growth = (np.log(sides(boxes)) - tracks.motion[rows, POSE, 2:]) / SIZE_SPREAD
    # An animal that turns round in a shelter comes out with its box's sides exchanged.
    turned = (np.log(sides(boxes))[:, ::-1] - tracks.motion[rows, POSE, 2:]) / SIZE_SPREAD
    misfit = np.minimum((growth**2).sum(axis=1), (turned**2).sum(axis=1) + 2)
    gains = affinity(tracks, rows, frame, detections) - 3 * np.log1p(misfit / 4)
    exits = np.full(len(rows), -np.inf)
    for pair, object_id in enumerate(tracks.id[rows].tolist()):
        box = Box(*boxes[pair].tolist())
        if object_id in stays:
            exits[pair] = shelters.exit_odds(stays[object_id], box, frame.time)
        else:
            gains[pair] += _holder_odds(episodes[object_id], box)
    # However soon it is, what comes out is one of those inside: the odds say only which.
    likeliest = np.full(len(frame.boxes), -np.inf)
    np.maximum.at(likeliest, detections, exits)
    own = np.isfinite(exits)
    gains[own] += FROM_SHELTER + exits[own] - np.minimum(likeliest[detections[own]] + 0.7, 0)

    chosen = best_pairs(rows, detections, gains)
    gain_of = dict(zip(zip(rows.tolist(), detections.tolist(), strict=True), gains, strict=True))
    taken = {int(rows[pair]): int(detections[pair]) for pair in chosen}
    reveals = []
    for pair in chosen:
        row, detection = int(rows[pair]), int(detections[pair])
        weights = {}
        for rival in rows[(detections == detection) & (rows != row)].tolist():
            change = gain_of[rival, detection] - gains[pair]
            if rival in taken:  # Both came out at once, so the other choice is to exchange them.
                change += gain_of.get((row, taken[rival]), 0.0) - gain_of[rival, taken[rival]]
            weights[rival] = float(np.exp(change))
        total = 1 + sum(weights.values()) + float(np.exp(-gains[pair]))
        rivals = tuple((rival, weight / total) for rival, weight in weights.items())
        reveals.append(Reveal(row, detection, boxes[pair], 1 / total, rivals))
    return reveals


def share_doubt(tracks: Tracks, reveals: list[Reveal]) -> MixUps:
    """Where it is unclear who came out, it is as unclear who stayed in."""
    out = {reveal.row for reveal in reveals}
    mix_ups = {}
    for reveal in reveals:
        rivals = [(row, chance) for row, chance in reveal.rivals if chance > 0.01]
        doubts = [(row, 1 - chance) for row, chance in rivals if row not in out]
        alone = 1 - sum(chance for _, chance in rivals)
        for row, kept in [(reveal.row, alone), *doubts]:
            # However often they mix, a guess among them is right one time in so many.
            guess = min(1 / (1 + len(rivals)), tracks.sureness[row], kept)
            tracks.sureness[row] = max(tracks.sureness[row] * kept, guess)
        if rivals:
            mix_ups[int(tracks.id[reveal.row])] = tuple(
                (int(tracks.id[row]), chance) for row, chance in rivals
            )
    return mix_ups


def _search_region(
    tracks: Tracks, row: int, shelters: Shelters, stay: Stay | None, episode: Episode | None
) -> Floats:
    reach = np.exp(tracks.motion[row, POSE, 2:]).max() * np.array([-1, -1, 1, 1])
    if stay is not None:
        return shelters.boxes[stay.shelter] + reach
    assert episode is not None
    if episode.unique:
        return np.array([-1e9, -1e9, 1e9, 1e9])
    return episode.region + reach


def _holder_odds(episode: Episode, box: Box) -> float:
    spread = max(episode.region.area, episode.place.area) ** 0.5 / 2
    miss = np.hypot(box.center_x - episode.place.center_x, box.center_y - episode.place.center_y)
    near = FROM_HOLDER + np.log(max(episode.estimate.confidence, 0.2)) - (miss / spread) ** 2 / 2
    # The only ball there has ever been is that ball, even if we followed the wrong cup.
    return float(max(near, FROM_HOLDER / 2) if episode.unique else near)
