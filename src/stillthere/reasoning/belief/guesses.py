"""The explanations to start from for a target that is hidden from the first frame on."""

from __future__ import annotations

from math import exp, hypot

from stillthere.core.boxes import Box, side
from stillthere.reasoning.belief.explanations import Loose
from stillthere.reasoning.belief.scene import Scene

USUAL_SIZE = 0.57
"""The size of a thing that can hide, as a share of the mean size of those in view."""
NEARER = 0.9
"""How much larger things are at the bottom of the picture than at the top."""
COVER_DEPTH = 0.42
"""In widths of the cover."""
CENTRAL = 0.2
"""Things of interest lie about this share of the picture away from its middle."""
MOST_PLACES = 24


def never_met(scene: Scene) -> list[Loose]:
    """An object that has not been seen yet may be behind anything that is large enough."""
    tracks = list(scene.tracks.values())
    if len(tracks) < 3 or scene.tells_visibility:
        return []
    usual = USUAL_SIZE * sum(side(track.box) for track in tracks) / len(tracks)
    picture_w, picture_h = scene.size
    places = []
    for track in tracks:
        cover = track.box
        size = usual * max(1 + NEARER * ((cover.y1 + usual / 2) / picture_h - 0.5), 0.5)
        slack = (1 - scene.hiding_share) * size / 2
        # Behind a solid thing is farther back by its depth, and so higher up the picture.
        across = cover.width - size + 2 * slack
        down = cover.height - COVER_DEPTH * cover.width - size + slack
        if across <= 0 or down <= 0:
            continue
        columns, rows = 1 + int(across / size / 0.5), 1 + int(down / size / 0.7)
        for column in range(columns):
            for row in range(rows):
                x = cover.center_x + across * ((column + 0.5) / columns - 0.5)
                y = cover.y1 + size / 2 - slack + down * (row + 0.5) / rows
                aside = hypot(x / picture_w - 0.5, y / picture_h - 0.4) / CENTRAL
                weight = across * down / columns / rows / size**3 * (0.01 + exp(-aside * aside / 2))
                box = Box.around(x, y, size, size)
                places.append(Loose(weight, box, spread=0.25 * size, cover=track.id))
    places = sorted(places, key=lambda place: -place.weight)[:MOST_PLACES]
    total = sum(place.weight for place in places)
    for serial, place in enumerate(places):
        place.weight, place.serial = place.weight / total, serial
    return places
