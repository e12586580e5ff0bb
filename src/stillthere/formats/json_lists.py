"""The items of a large JSON file's lists, one at a time."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any, TextIO

from stillthere.core.errors import InputError

CHUNK = 2**18
_SPACE = re.compile(r"[ \t\r\n\x1a]*")


def json_parts(path: object, file: TextIO) -> Iterator[tuple[str | None, Any]]:
    """The top object's (key, value)s. A list gives itself empty, and then each of its items.

    For a file that is one list, the key is None.
    """
    text = _Text(path, file)
    if text.peek() == "[":
        yield from _items(text, None)
    elif text.peek() == "{":
        for _ in text.members("}"):
            key = str(text.value())
            text.take(":")
            yield from _items(text, key) if text.peek() == "[" else [(key, text.value())]
    else:
        text.value()
    if text.peek():
        raise text.error("there is more after the end")


def _items(text: _Text, key: str | None) -> Iterator[tuple[str | None, Any]]:
    yield key, ()
    for _ in text.members("]"):
        yield key, text.value()


class _Text:
    """A window on the file, in which the standard library decodes one value at a time."""

    def __init__(self, path: object, file: TextIO) -> None:
        self._path, self._file = path, file
        self._window, self._at, self._lines = "", 0, 1
        self._decode = json.JSONDecoder().raw_decode

    def peek(self) -> str:
        while True:
            self._at = _SPACE.match(self._window, self._at).end()  # type: ignore[union-attr]
            if self._at < len(self._window) or not self._widen():
                return self._window[self._at : self._at + 1]

    def take(self, sign: str) -> None:
        if self.peek() != sign:
            raise self.error(f"Expecting {sign!r}")
        self._at += 1

    def members(self, closing: str) -> Iterator[None]:
        self._at += 1
        is_first = True
        while self.peek() != closing:
            if not is_first:
                self.take(",")
            is_first = False
            yield
        self._at += 1

    def value(self) -> Any:
        self.peek()
        while True:
            try:
                value, end = self._decode(self._window, self._at)
            except json.JSONDecodeError as error:
                ahead = error.pos - self._at
                if not self._widen():
                    self._at += ahead
                    raise self.error(error.msg) from error
            except (RecursionError, ValueError) as error:
                raise self.error("it is nested too deeply, or a number is too long") from error
            else:
                # A number at the window's edge may go on.
                if end + 2 < len(self._window) or not self._widen():
                    self._at = end
                    return value

    def error(self, cause: str) -> InputError:
        line = self._lines + self._window.count("\n", 0, self._at)
        return InputError(f"{self._path}, line {line}: {cause}.\nMend the JSON.")

    def _widen(self) -> bool:
        if more := self._file.read(max(CHUNK, len(self._window) - self._at)):
            self._lines += self._window.count("\n", 0, self._at)
            self._window, self._at = self._window[self._at :] + more, 0
        return bool(more)
