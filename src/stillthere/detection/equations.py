"""The equations of the large-margin embedding (Kuznetsova, Hwang, Rosenhahn and Sigal, 2015).

Only the paper's supplement was at hand. These are the paper's:

- The class is the softmax of S / 2σ², and objectness is 1 / (1 + exp(a · max S + b)).
- A sample's own class scores 1 more than each other, and background at most 1 for each class.
- The loss is the sum of those hinges + ½ λ ‖W‖² + ½ γ ‖U‖².
- A sample is background if its best S is under τ.

These are our choices:

- The similarity d(x, u) = (W x) · u, and the class score S = Σ d e^(α d) / Σ e^(α d).
- τ = 1.5, where objectness is ½.
- The lift: a sample's own class scores at least 2. As printed, nothing lifts a true class above
  the background's level, and with one class W = 0 is optimal.
"""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.int64]

BACKGROUND = -1
MARGIN = 1.0
BACKGROUND_LEVEL = 1.0
_FEW_SAMPLES = 64


def similarities(features: Floats, embedding: Floats, prototypes: Floats) -> Floats:
    """d_W(x, u) = (W x) · u, as samples x prototypes."""
    if len(features) > _FEW_SAMPLES:
        return features @ embedding.T @ prototypes.T
    # BLAS would leave its threads spinning, on the cores that the next frame's backbone needs.
    return np.einsum("se,pe->sp", np.einsum("sf,ef->se", features, embedding), prototypes)


def smooth_maximum(similar: Floats, owners: Ints, alpha: float) -> tuple[Floats, Floats]:
    """S^α for each class, and its derivative by each similarity.

    `owners` is each prototype's class: 0, 1, 2, ... in order, with none left out.
    """
    if len(owners) == owners[-1] + 1:
        return similar, np.ones_like(similar)
    ranks = np.arange(len(owners)) - np.searchsorted(owners, owners)
    shape = (ranks.max() + 1, owners[-1] + 1, len(similar))
    table, powers = np.zeros(shape, similar.dtype), np.full(shape, -np.inf, similar.dtype)
    table[ranks, owners], powers[ranks, owners] = similar.T, alpha * similar.T
    weights = np.exp(powers - powers.max(axis=0))
    weights /= weights.sum(axis=0)
    scores = (weights * table).sum(axis=0)
    return scores.T, (weights * (1 + alpha * (table - scores)))[ranks, owners].T


def class_probabilities(scores: Floats, two_sigma_squared: float) -> Floats:
    """p(y = c | x, object)."""
    odds = np.exp((scores - scores.max(axis=1, keepdims=True)) / two_sigma_squared)
    return odds / odds.sum(axis=1, keepdims=True)


def objectness(scores: Floats, a: float, b: float) -> Floats:
    """p(object | x) = 1 / (1 + exp(a max_c S_c + b))."""
    return np.exp(-np.logaddexp(0, a * scores.max(axis=1) + b))


def slack(scores: Floats, targets: Ints, lift: bool) -> tuple[float, Floats]:
    """The sum of all the hinges, and its derivative by each class's score."""
    labelled = np.flatnonzero(targets != BACKGROUND)
    own = labelled, targets[labelled]
    ceilings = np.full(len(scores), BACKGROUND_LEVEL, scores.dtype)
    ceilings[labelled] = scores[own] - MARGIN
    excess = scores - ceilings[:, None]
    excess[own] = 0
    shortfall = (BACKGROUND_LEVEL + MARGIN - scores[own]) * lift
    slopes = (excess > 0).astype(scores.dtype)
    slopes[own] = -(slopes[labelled].sum(axis=1) + (shortfall > 0))
    return float(excess.clip(0).sum() + shortfall.clip(0).sum()), slopes


def slack_gradients(
    features: Floats,
    targets: Ints,
    embedding: Floats,
    prototypes: Floats,
    owners: Ints,
    alpha: float,
    lift: bool,
) -> tuple[Floats, Floats]:
    """The derivatives of `slack` by W and by U."""
    embedded = features @ embedding.T
    scores, by_similarity = smooth_maximum(embedded @ prototypes.T, owners, alpha)
    slopes = slack(scores, targets, lift)[1][:, owners] * by_similarity
    return (slopes @ prototypes).T @ features, slopes.T @ embedded
