"""The large-margin embedding, as an estimator on any feature vectors."""

from __future__ import annotations

import math
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from stillthere.core.errors import InputError
from stillthere.detection import equations
from stillthere.detection.equations import BACKGROUND, Floats, Ints

BATCH = 256
RATE = 0.03
"""Adam's first step, for features of length 1."""


@dataclass(eq=False, kw_only=True)
class LargeMarginEmbedding:
    """Classes as prototypes in a learned linear embedding, with the rest rejected as background.

    The similarity (W x) · u has no offset: append a constant feature to give it one.

    Args:
        dimensions: The number of rows of W.
        prototypes: How many a class starts with.
        alpha: α, the sharpness of the smooth maximum over a class's prototypes.
        embedding_penalty: λ, on ½‖W‖².
        prototype_penalty: γ, on ½‖U‖².
        threshold: τ. A sample whose best class scores less is background.
        two_sigma_squared: 2σ², which divides the scores in the class softmax.
        a, b: Objectness is 1 / (1 + exp(a · best score + b)).
        lift: Also ask that a sample's own class scores 2, a margin above the background's level.
        background: The label of samples that are of no class.
        steps: Minibatch steps in one call of `fit` or `partial_fit`.
    """

    dimensions: int = 64
    prototypes: int = 1
    alpha: float = 4.0
    embedding_penalty: float = 0.1
    prototype_penalty: float = 0.1
    threshold: float = 1.5
    two_sigma_squared: float = 1.0
    a: float = -8.0
    b: float = 12.0
    lift: bool = True
    background: Hashable = BACKGROUND
    steps: int = 600
    seed: int = 0

    classes_: list[Any] = field(init=False, repr=False, default_factory=list)
    """In the order in which they were learned."""
    embedding_: Floats = field(init=False, repr=False)
    """W: dimensions x features."""
    prototypes_: Floats = field(init=False, repr=False)
    """U: a row for each prototype."""
    owners_: Ints = field(init=False, repr=False)
    """Each prototype's place in `classes_`."""

    def __post_init__(self) -> None:
        if min(self.dimensions, self.prototypes, self.steps, self.two_sigma_squared) <= 0:
            raise InputError(
                "dimensions, prototypes, steps and two_sigma_squared must be above 0.\n"
                "Leave them out for the defaults."
            )

    def fit(self, features: ArrayLike, labels: Iterable[Any]) -> Self:
        """Learn from nothing: a row of `features` for each of `labels`."""
        samples, names = _checked(features, labels)
        if all(name == self.background for name in names):
            raise InputError("Every sample is background.\nGive at least one with a class.")
        random = np.random.default_rng(self.seed)
        start = random.standard_normal((self.dimensions, samples.shape[1]), np.float32)
        self.embedding_ = start / (math.sqrt(self.dimensions) * _length(samples))
        self.prototypes_ = np.zeros((0, self.dimensions), np.float32)
        self.classes_, self.owners_ = [], np.zeros(0, np.int64)
        self._add_classes(samples, names)
        self._descend(samples, self._targets(names), RATE)
        return self

    def partial_fit(self, features: ArrayLike, labels: Iterable[Any], *, stay: float = 1.0) -> Self:
        """Go on from what has been learned. A label that is new becomes a class.

        `stay` is μ in ½ μ (‖W - W₀‖² + ‖U - U₀‖²), which takes the regularisers' place.
        """
        if not self.classes_:
            return self.fit(features, labels)
        samples, names = _checked(self._known(features), labels)
        self._add_classes(samples, names)
        self._descend(samples, self._targets(names), RATE / 3, stay=stay)
        return self

    def add_prototype(self, label: Any, features: ArrayLike, labels: Iterable[Any]) -> Self:
        """Fit one more prototype for `label`, with W and the other prototypes fixed.

        It starts at that class's worst-matched samples. The other samples keep it from spreading.
        """
        samples, names = _checked(self._known(features), labels)
        targets = self._targets(names)
        owner = self._targets([label])[0]
        own = samples[targets == owner]
        if owner == BACKGROUND or not len(own):
            raise InputError(f"No sample is of the class {label!r}.\nGive at least one.")
        worst = np.argsort(self.decision_function(own)[:, owner])[: math.ceil(len(own) / 4)]
        start = _matching((own[worst] @ self.embedding_.T).mean(axis=0, keepdims=True))
        place = int(np.searchsorted(self.owners_, owner, side="right"))
        self.prototypes_ = np.insert(self.prototypes_, place, start, axis=0)
        self.owners_ = np.insert(self.owners_, place, owner)
        self._descend(samples, targets, RATE, only=place)
        return self

    def decision_function(self, features: ArrayLike) -> Floats:
        """Each class's score S^α, as samples x `classes_`."""
        similar = equations.similarities(self._known(features), self.embedding_, self.prototypes_)
        return equations.smooth_maximum(similar, self.owners_, self.alpha)[0]

    def predict(self, features: ArrayLike) -> NDArray[Any]:
        """The class of highest score if that reaches τ, and otherwise `background`."""
        scores = self.decision_function(features)
        answers = [*self.classes_, self.background]
        are_alike = len(set(map(type, answers))) == 1 and np.isscalar(answers[0])
        table = np.array(answers) if are_alike else np.fromiter(answers, object)
        return table[np.where(scores.max(axis=1) >= self.threshold, scores.argmax(axis=1), -1)]

    def predict_proba(self, features: ArrayLike) -> Floats:
        """p(object) · p(class | object) for each of `classes_`, and last p(background)."""
        return self.probabilities(self.decision_function(features))

    def probabilities(self, scores: Floats) -> Floats:
        """As `predict_proba`, from the scores that `decision_function` gave."""
        is_object = equations.objectness(scores, self.a, self.b)[:, None]
        shares = equations.class_probabilities(scores, self.two_sigma_squared)
        return np.hstack([is_object * shares, 1 - is_object])

    def loss(self, features: ArrayLike, labels: Iterable[Any]) -> float:
        """What `fit` minimises: the hinges and both regularisers."""
        samples, names = _checked(features, labels)
        hinges, _ = equations.slack(
            self.decision_function(samples), self._targets(names), self.lift
        )
        return float(
            hinges
            + self.embedding_penalty * np.square(self.embedding_).sum() / 2
            + self.prototype_penalty * np.square(self.prototypes_).sum() / 2
        )

    def _known(self, features: ArrayLike) -> Floats:
        if not self.classes_:
            raise InputError("The embedding has learned nothing yet.\nCall fit first.")
        samples, width = _table(features), self.embedding_.shape[1]
        if samples.shape[1] != width:
            raise InputError(
                f"These samples have {samples.shape[1]} features, and it learned from {width}.\n"
                "Describe them in the same way."
            )
        return samples

    def _targets(self, names: list[Any]) -> Ints:
        places = {name: place for place, name in enumerate(self.classes_)}
        places[self.background] = BACKGROUND
        if unknown := [name for name in names if name not in places]:
            raise InputError(f"There is no class {unknown[0]!r}.\nAdd it with partial_fit.")
        return np.array([places[name] for name in names], np.int64)

    def _add_classes(self, samples: Floats, names: list[Any]) -> None:
        first = len(self.classes_)
        fresh = dict.fromkeys(name for name in names if name != self.background)
        fresh_names = [name for name in fresh if name not in self.classes_]
        try:
            self.classes_ = [*self.classes_, *sorted(fresh_names)]
        except TypeError:
            self.classes_ = [*self.classes_, *fresh_names]
        targets = self._targets(names)
        for owner in range(first, len(self.classes_)):
            centres = _centres(samples[targets == owner] @ self.embedding_.T, self.prototypes)
            self.prototypes_ = np.vstack([self.prototypes_, _matching(centres) / 2])
            self.owners_ = np.append(self.owners_, [owner] * self.prototypes)

    def _descend(
        self,
        samples: Floats,
        targets: Ints,
        rate: float,
        stay: float | None = None,
        only: int | None = None,
    ) -> None:
        """Adam on the loss's subgradients. With `only`, just that prototype moves."""
        random = np.random.default_rng(self.seed)
        values = [self.embedding_.copy(), self.prototypes_.copy()]
        rests = [value * (stay is not None) for value in values]
        penalties = self.embedding_penalty, self.prototype_penalty
        units = 1 / _length(samples), 1.0
        means, squares = ([np.zeros_like(value) for value in values] for _ in range(2))
        for step in range(1, self.steps + 1):
            rows = np.arange(len(samples))
            if len(rows) > BATCH:
                rows = random.integers(len(samples), size=BATCH)
            gradients = equations.slack_gradients(
                samples[rows],
                targets[rows],
                values[0],
                values[1],
                self.owners_,
                self.alpha,
                self.lift,
            )
            pace = rate * (1 + math.cos(math.pi * step / (self.steps + 1))) / 2
            pace *= math.sqrt(1 - 0.99**step) / (1 - 0.9**step)
            for part in (0, 1) if only is None else (1,):
                pull = (penalties[part] if stay is None else stay) * (values[part] - rests[part])
                gradient = gradients[part] * (len(samples) / len(rows)) + pull
                means[part] += 0.1 * (gradient - means[part])
                squares[part] += 0.01 * (gradient**2 - squares[part])
                change = pace * units[part] * means[part] / (np.sqrt(squares[part]) + 1e-12)
                moving = slice(None) if only is None else only
                values[part][moving] -= change[moving]
        self.embedding_, self.prototypes_ = values


def _table(features: ArrayLike) -> Floats:
    try:
        samples = np.asarray(features, np.float32)
    except (TypeError, ValueError):
        samples = np.zeros(0, np.float32)
    if samples.ndim != 2 or not samples.shape[1] or not np.isfinite(samples).all():
        raise InputError("The features are not a table of finite numbers.\nGive a row a sample.")
    return samples


def _checked(features: ArrayLike, labels: Iterable[Any]) -> tuple[Floats, list[Any]]:
    samples = _table(features)
    names = labels.tolist() if isinstance(labels, np.ndarray) else list(labels)
    if not len(samples) or len(names) != len(samples):
        raise InputError(
            f"There are {len(samples)} samples and {len(names)} labels.\n"
            "Give at least one sample, and a label for each."
        )
    return samples, names


def _length(samples: Floats) -> float:
    return math.sqrt(np.einsum("ij,ij->i", samples, samples).mean()) or 1.0


def _matching(points: Floats) -> Floats:
    """For each embedded point, the shortest prototype that scores it 2."""
    return 2 * points / (np.square(points).sum(axis=1, keepdims=True) + 0.01)


def _centres(points: Floats, count: int) -> Floats:
    """k-means from far-apart points. Prototypes that started as one would never part."""

    def distances(centres: Floats) -> Floats:
        return np.square(points[:, None] - centres).sum(axis=2)

    centres = points[:1]
    while len(centres) < count:
        centres = np.vstack([centres, points[distances(centres).min(axis=1).argmax()]])
    for _ in range(4):
        nearest = distances(centres).argmin(axis=1)
        centres = np.array(
            [points[nearest == k].mean(0) if k in nearest else centres[k] for k in range(count)]
        )
    return centres
