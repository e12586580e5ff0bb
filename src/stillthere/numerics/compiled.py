"""A frame has few boxes, so NumPy's cost for each call would outweigh its arithmetic.

Numba's cache notices only edits to a kernel's own file, so a kernel calls none from another.
Nor does it use `@` or `np.linalg`, which Numba takes from SciPy.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit

Function = TypeVar("Function", bound=Callable[..., Any])


def kernel(function: Function) -> Function:
    options: dict[str, Any] = {"cache": True, "error_model": "numpy", "no_cfunc_wrapper": True}
    return cast(Function, njit(**options)(function))
