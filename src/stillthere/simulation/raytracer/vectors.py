"""Three numbers as a tuple, which compiled code keeps in registers."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Vector = tuple[float, float, float]
_Function = TypeVar("_Function", bound=Callable[..., Any])

# All of fast maths but its promise that nothing is infinite: a grazing ray divides by zero.
_FAST_MATH = {"nsz", "arcp", "contract", "afn", "reassoc"}


def compiled(function: _Function) -> _Function:
    """Compile on first use, and keep the machine code on disk for the next process."""
    # Numba notices an edit only in this function's own file: after one elsewhere in the
    # folder, delete __pycache__.
    jit = njit(cache=True, nogil=True, fastmath=_FAST_MATH, error_model="numpy")
    return cast(_Function, jit(function))


def inner(function: _Function) -> _Function:
    """Compile for use by other compiled code only, which saves building a Python wrapper."""
    options: dict[str, Any] = {
        "forceinline": True,
        "_nrt": False,  # nothing here allocates, and counting references to arrays costs dearly
        "no_cpython_wrapper": True,
        "no_cfunc_wrapper": True,
    }
    return cast(_Function, njit(fastmath=_FAST_MATH, error_model="numpy", **options)(function))


@inner
def vector(values: Any) -> Vector:
    return values[0], values[1], values[2]


@inner
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inner
def along(start: Vector, step: Vector, amount: float) -> Vector:
    return start[0] + step[0] * amount, start[1] + step[1] * amount, start[2] + step[2] * amount


@inner
def minus(a: Vector, b: Vector) -> Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inner
def times(a: Vector, b: Vector) -> Vector:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2]


@inner
def scaled(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inner
def mixed(a: Vector, b: Vector, share_of_b: float) -> Vector:
    return along(a, minus(b, a), share_of_b)


@inner
def unit(a: Vector) -> Vector:
    return scaled(a, 1 / math.sqrt(dot(a, a) + 1e-30))


@inner
def ramp(level: float) -> float:
    """A smooth step from 0 at 0 to 1 at 1."""
    level = min(max(level, 0.0), 1.0)
    return level * level * (3 - 2 * level)
