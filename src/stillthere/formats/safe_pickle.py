"""Reads pickles of numeric arrays and plain containers, and refuses every other pickle.

A pickle names functions for the reader to call. Here each admitted name leads to a stand-in, so
not even NumPy's own rebuilding code, which trusts its input, sees what the file holds.
"""

from __future__ import annotations

import io
import pickle
from collections import OrderedDict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from stillthere.core.errors import InputError
from stillthere.formats.cater_files import read_bytes

_NUMBER_TYPES = {
    order + code: np.dtype(order + code)
    for order in "<>|="
    for code in ("b1", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8")
}


class _Refused(pickle.UnpicklingError):
    pass


class _Dtype:
    def __init__(self, code: str) -> None:
        if "=" + code not in _NUMBER_TYPES:
            raise _Refused(f"an array of type {code!r}")
        self.code = code
        self.dtype = _NUMBER_TYPES["=" + code]

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self.dtype = _NUMBER_TYPES[state[1] + self.code]


class _Array:
    """Pickle makes an empty array first and fills it afterwards, so it needs a box to fill."""

    def __init__(self, array: NDArray[Any] | None = None) -> None:
        self.array = array

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, shape, dtype, column_major, content = state
        self.array = _from_buffer(content, dtype, shape, "F" if column_major else "C").array


def _from_buffer(content: Any, dtype: _Dtype, shape: Any, order: Any, axes: Any = None) -> _Array:
    numbers = np.frombuffer(_as_bytes(content), dtype.dtype)
    if axes is not None:
        return _Array(numbers.reshape(shape).transpose(axes))
    return _Array(numbers.reshape(shape, order=order))


def _as_bytes(content: Any = b"", _encoding: Any = None) -> bytes | bytearray:
    # Protocols before 3 have no bytes, and spell them as Latin-1 text.
    if isinstance(content, str):
        return content.encode("latin-1")
    if not isinstance(content, bytes | bytearray):
        raise TypeError("an array's contents are not bytes")
    return content


def _scalar(dtype: _Dtype, content: Any) -> Any:
    return np.frombuffer(_as_bytes(content), dtype.dtype).item()


_STAND_INS: dict[str, Callable[..., Any]] = {
    "numpy.dtype": lambda code, *_: _Dtype(code),
    "numpy.ndarray": lambda: None,
    "numpy._core.multiarray._reconstruct": lambda *_: _Array(),
    "numpy._core.multiarray.scalar": _scalar,
    "numpy._core.numeric._frombuffer": _from_buffer,
    "_codecs.encode": _as_bytes,
    "builtins.bytes": _as_bytes,
    "builtins.set": set,
    "builtins.frozenset": frozenset,
    "collections.OrderedDict": OrderedDict,
}


class _StandIn:
    """Can be called and nothing else: a pickle could set a bare function's attributes."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    def __call__(self, *arguments: Any) -> Any:
        return self._function(*arguments)

    def __setstate__(self, state: Any) -> None:
        raise _Refused("a change to a function")


class _Unpickler(pickle.Unpickler):
    def find_class(self, module: str, name: str) -> Any:
        # NumPy 1 and Python 2 keep the same things under other names.
        current = module.replace("numpy.core.", "numpy._core.").replace("__builtin__", "builtins")
        function = _STAND_INS.get(f"{current}.{name}")
        if function is None:
            raise _Refused(f"{module}.{name}")
        return _StandIn(function)


def _unboxed(value: Any, done: dict[int, Any]) -> Any:
    if isinstance(value, _Array):
        return value.array
    if isinstance(value, _StandIn | _Dtype):
        raise _Refused("a function or a type")
    if not isinstance(value, dict | list | tuple):
        return value
    # A small pickle can refer to one list a billion times.
    if id(value) not in done:
        if isinstance(value, dict):
            done[id(value)] = {key: _unboxed(item, done) for key, item in value.items()}
        else:
            done[id(value)] = type(value)([_unboxed(item, done) for item in value])
    return done[id(value)]


def read_pickle(path: Path) -> Any:
    """Read a pickle of any protocol, from NumPy 1 or 2, without running anything that it names."""
    content = read_bytes(path)
    try:
        return _unboxed(_Unpickler(io.BytesIO(content), encoding="latin-1").load(), {})
    except _Refused as refusal:
        raise InputError(
            f"{path} is refused: it names {refusal}, and a pickle can run code. "
            "Only arrays of numbers and plain containers are read."
        ) from None
    except Exception as error:  # The pickle module sets no limit on what a damaged file raises.
        raise InputError(
            f"{path} is cut short or is not a pickle ({error}). Copy or make it again."
        ) from None
