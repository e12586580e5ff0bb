"""Fit the linear probes that know a hand or gripper, and a bare surface, on simulated scenes.

It writes sources/pixels/probes.json, and takes about three minutes on one core.
"""

import json

import cv2
import numpy as np
from scipy.optimize import minimize
from scipy.special import expit

from stillthere.simulation.hiding import hiding_scene
from stillthere.simulation.raytracer.visibility import id_map
from stillthere.sources.pixels.embedding import find_embedder_weights, open_embedder
from stillthere.sources.pixels.evidence import PROBES_FILE
from stillthere.sources.pixels.masks import Mask

SEEDS = range(3000, 3385)
LEAST_AREA = 250
RIDGE = 0.3


def examples(seed, embedder):
    """The mean patch of some masks on one frame, each a hand, a thing or a surface."""
    game, rng = hiding_scene(seed), np.random.default_rng(seed)
    shown = [
        t for t, true in enumerate(game.truth) if true.shares.get("hand", 1) > 0.5 and true.box
    ]
    frame = int(rng.choice(shown or [0]))
    image, ids = next(game.images(frames=[frame])), id_map(game.scene, frame)
    names = np.array([body.name for body in game.scene.bodies] + [""])[ids]
    others = sorted(set(names.ravel()) - {"hand", "arm", ""}, key=lambda n: -(names == n).sum())
    masks = [("hand", np.isin(names, parts)) for parts in (["hand"], ["hand", "arm"])]
    masks += [("thing", names == name) for name in others[:3]]
    masks += [("surface", (names == "") & blot(rng, names)) for _ in range(2)]
    for kind, pixels in masks:
        mask = Mask.tight(pixels)
        if mask and mask.area > LEAST_AREA:
            yield embedder.patches(embedder.crop(image, mask)).inside.mean(axis=0), kind


def blot(rng, names):
    """A patch near some thing, where shadows fall and SAM's chance masks tend to lie."""
    y, x = rng.choice(np.argwhere(names != ""))
    size = np.exp(rng.uniform(np.log(12), np.log(110)))
    centre = np.array([x, y]) + rng.normal(0, 0.7 * size, 2)
    corners = centre + rng.uniform(-size, size, (9, 2)) * (1, rng.uniform(0.4, 1))
    canvas = np.zeros(names.shape, np.uint8)
    return cv2.fillConvexPoly(canvas, cv2.convexHull(corners.astype(np.int32)), 1) > 0


def fitted(features, labels):
    def loss(weights):
        odds = features @ weights[1:] + weights[0]
        misses = expit(odds) - labels
        value = np.sum(np.logaddexp(0, odds) - labels * odds) + RIDGE * weights[1:] @ weights[1:]
        return value, np.r_[misses.sum(), features.T @ misses + 2 * RIDGE * weights[1:]]

    return minimize(loss, np.zeros(features.shape[1] + 1), jac=True, method="L-BFGS-B").x


def main():
    embedder = open_embedder(find_embedder_weights(None))
    pairs = [pair for seed in SEEDS for pair in examples(seed, embedder)]
    features, kinds = (np.array(column) for column in zip(*pairs, strict=True))
    split, probes = len(kinds) * 4 // 5, {}
    for kind in ("hand", "surface"):
        labels = kinds == kind
        trial = fitted(features[:split], labels[:split])
        right = (features[split:] @ trial[1:] + trial[0] > 0) == labels[split:]
        print(f"{kind}: fitted on {split} masks, {right.mean():.1%} of {len(right)} more are right")
        probes[kind] = fitted(features, labels).round(3).tolist()
    PROBES_FILE.write_text(json.dumps(probes) + "\n")


if __name__ == "__main__":
    main()
