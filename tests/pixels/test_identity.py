"""The margin and the probes, with the real network, on rendered scenes that fitted nothing."""

import numpy as np
import pytest

from stillthere.simulation.hiding import hiding_scene
from stillthere.simulation.raytracer.visibility import id_map
from stillthere.sources.pixels.embedding import find_embedder_weights, open_embedder
from stillthere.sources.pixels.evidence import probe
from stillthere.sources.pixels.identity import Identity
from stillthere.sources.pixels.masks import Mask
from stillthere.sources.pixels.shots import Light

GREY = Light(1.0, turns_grey=True)


@pytest.fixture(scope="module")
def embedder():
    return open_embedder(find_embedder_weights(None))


def filmed(seed, frame):
    """The picture, and each thing's mask."""
    game = hiding_scene(seed)
    names = np.array([body.name for body in game.scene.bodies] + [""])[id_map(game.scene, frame)]
    masks = {name: Mask.tight(names == name) for name in set(names.ravel())}
    return next(game.images(frames=[frame])), masks


def with_hand_and_ball(seed):
    truth = hiding_scene(seed).truth
    shown = (
        t for t, true in enumerate(truth) if true.shares["hand"] > 0.8 and true.visibility > 0.7
    )
    return filmed(seed, next(shown))


@pytest.mark.parametrize("light", [None, GREY])
@pytest.mark.parametrize("seed", [1, 2, 13])
def test_the_target_is_nearer_to_its_first_view_than_anything_else_is(embedder, seed, light):
    first, masks = filmed(seed, 0)
    identity = Identity.of(embedder, embedder.crop(first, masks["ball"]))
    image, masks = with_hand_and_ball(seed)
    if light:
        identity.relight(embedder, light)
        image = light.applied(image)
    margins = {name: identity.compare(embedder, image, m).margin for name, m in masks.items()}
    assert margins.pop("ball") > max(0, *margins.values())


@pytest.mark.parametrize("seed", [1, 2, 13])
def test_the_probes_know_a_hand_a_container_and_the_floor(embedder, seed):
    image, masks = with_hand_and_ball(seed)
    container = masks.get("pot") or masks["box"]
    hand, thing, floor = (
        embedder.patches(embedder.crop(image, mask)).inside
        for mask in (masks["hand"], container, masks[""])
    )
    assert probe("hand", thing) < 0 < probe("hand", hand)
    assert probe("surface", thing) < min(probe("surface", floor) - 1, 0)


def test_fingers_that_a_mask_took_in_are_trimmed_off(embedder):
    image = np.full((200, 200, 3), 150, np.uint8)
    image[80:120, 80:120] = (40, 170, 60)
    own = Mask(80, 80, np.ones((40, 40), bool))
    identity = Identity.of(embedder, embedder.crop(image, own))
    image[60:140, 120:200] = (230, 120, 40)
    assert identity.trimmed(image, Mask(80, 80, np.ones((40, 60), bool))).iou(own) > 0.9
