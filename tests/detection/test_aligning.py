"""Estimating a new setting's shift from what the tubes hold."""

from dataclasses import replace

import numpy as np

import stillthere
from stillthere.detection.aligning import aligned


def test_a_known_shift_is_recovered_and_a_misnamed_view_is_renamed(taught):
    detector = stillthere.load_detector(taught.path)
    memory = detector.regions
    objects = memory[memory.classes >= 0]
    names = objects.classes.copy()
    names[::10] = 1 - names[::10]
    brighter = (objects.features + np.int16(6)).clip(-127, 127).astype(np.int8)
    moved, fresh = aligned(detector, replace(objects, features=brighter, classes=names))
    assert np.median(moved.features.astype(int) - memory.features) == 6
    assert np.mean(fresh.classes == objects.classes) > 0.98
