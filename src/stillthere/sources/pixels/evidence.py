"""What is measured about a mask, and the logistic models that turn it into a probability."""

from __future__ import annotations

import json
import math
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from stillthere.sources.pixels.masks import Pixels

WEIGHTS_FILE = Path(__file__).with_name("evidence.json")
PROBES_FILE = Path(__file__).with_name("probes.json")


class Match(NamedTuple):
    """Evidence that a mask shows the object that is being followed or sought."""

    margin: float
    """How much nearer its patches are to the object's than to everything else's."""
    anchored_margin: float
    """The same from its trusted views alone, which a creeping mask cannot spoil."""
    foreign: float
    """How far the margin is below any that a blurred or half-hidden view of the object has."""
    cosine: float
    """To its own patches. A thing that is like nothing known has a margin of zero too."""
    recognition: float
    """For a mask that was not followed here: its cosine, beyond a chance one or a twin's."""
    colour: float
    miscoloured: float
    """How far `colour` falls short of what any light leaves. The network hardly sees hue."""
    signature: float
    """How much it shows of the trusted colours that tell the object from what is beside it."""
    quality: float
    presence: float
    absence: float
    """SAM's own opinions. The last is how far its presence falls short of the usual."""
    misshapen: float
    """For a stranger in full view: how unlike the object's outlines its own is."""
    oversize: float
    """The logarithm of how many times too large it is."""
    continuity: float
    """The share of it that lies where the object was heading, times how well that was seen."""


class Agency(NamedTuple):
    """Evidence that a thing is a hand or a gripper."""

    hand: float
    """The probe's log odds."""
    at_edge: float
    """Whether it reaches in from outside the picture."""
    concavity: float
    arrived: float
    smallness: float
    """From 0 to 1. What is hardly larger than the target is a finger sooner than a container."""


class Objectness(NamedTuple):
    """Evidence that a mask is of a thing, and not a patch of floor, wall or shadow."""

    surface: float
    """The probe's log odds."""
    quality: float
    stability: float
    background: float
    """How much it has of the colours that the target was seen against, and has not changed."""
    sprawl: float
    """How many edges of the view it touches, beyond two."""


def probe(kind: str, patches: Pixels) -> float:
    """The log odds that these patches are of a "hand", or of a "surface"."""
    weights = _probes()[kind]
    return float(weights[0] + (patches.mean(axis=0) * weights[1:]).sum())


def log_odds(evidence: Match | Agency | Objectness) -> float:
    weights = _weights()[type(evidence).__name__]
    terms = (weights[name] * value for name, value in zip(evidence._fields, evidence, strict=True))
    return weights["bias"] + sum(terms)


def chance(odds: float) -> float:
    """The probability for some log odds."""
    return (1 + math.tanh(odds / 2)) / 2


@cache
def _weights() -> dict[str, dict[str, float]]:
    return json.loads(WEIGHTS_FILE.read_bytes())


@cache
def _probes() -> dict[str, Pixels]:
    return {kind: np.array(terms) for kind, terms in json.loads(PROBES_FILE.read_bytes()).items()}
