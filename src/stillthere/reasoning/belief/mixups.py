"""When two look-alikes cross, the source may come out with their ids exchanged."""

from __future__ import annotations

from dataclasses import replace

from stillthere.core.sightings import Sighting
from stillthere.reasoning.belief.explanations import Held
from stillthere.reasoning.belief.scene import View

CROSSING_IOU, PARTED_IOU = 0.4, 0.2
LEAST_SWAP, MOST_SWAP = 0.004, 0.04
"""The chance of a swap that the source did not notice, after a slight and a total overlap."""
SLIGHT_IOU, TOTAL_IOU = 0.6, 0.78


def share_among_look_alikes(explanations: list[Held], view: View) -> list[Held]:
    """New explanations, with the weight that these give up to other holders."""
    doubts = [sighting for sighting in view.seen.values() if sighting.might_be]
    if not doubts and not view.scene.tells_visibility:
        return []
    added = []
    for held in explanations:
        heirs = _as_doubted(held.holder, doubts)
        if heirs:
            held.crossing = None
        elif view.scene.tells_visibility:
            heirs = _unnoticed(held, view.seen)
        heirs = {heir: p for heir, p in heirs.items() if heir in view.seen and heir != held.holder}
        if total := sum(heirs.values()):
            held.origin = None
            for heir, chance in heirs.items():
                weight = held.weight * chance / max(total, 1.0)
                added.append(replace(held, weight=weight, holder=heir, was_claimed=False))
            held.weight *= max(1 - total, 0.0)
    return added


def _as_doubted(holder: int, doubts: list[Sighting]) -> dict[int, float]:
    """Who may now bear the holder's load. A doubt said of one of a pair holds for both."""
    heirs = next((dict(doubt.might_be) for doubt in doubts if doubt.id == holder), {})
    for doubt in doubts:
        if chance := dict(doubt.might_be).get(holder):
            heirs[doubt.id] = chance
    return heirs


def _unnoticed(held: Held, seen: dict[int, Sighting]) -> dict[int, float]:
    own = seen.get(held.holder)
    if own is None:
        return {}
    overlaps = {i: own.box.iou(other.box) for i, other in seen.items() if other is not own}
    twin, most = held.crossing or (None, CROSSING_IOU)
    for other, overlap in overlaps.items():
        if overlap > most:
            held.crossing = twin, most = other, overlap
    if twin not in overlaps or overlaps[twin] > PARTED_IOU:
        return {}
    held.crossing = None
    depth = min(max((most - SLIGHT_IOU) / (TOTAL_IOU - SLIGHT_IOU), 0.0), 1.0)
    return {twin: LEAST_SWAP + depth * (MOST_SWAP - LEAST_SWAP)}
