"""Text in any script, each character from the first font that has it."""

from __future__ import annotations

import unicodedata
import warnings
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib.util import find_spec
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

BASELINE = 1.2
"""How far down a line of text its baseline is, in sizes of its font."""
LINE_HEIGHT = 1.6
EVERYDAY_CJK_FONT = Path(__file__).with_name("fonts") / "NotoSansCJK-everyday.otf"
"""Chinese, Japanese and Korean for systems that have none, from `scripts/subset_font.py`."""
CJK_PACKAGE = "noto_cjk_sans_jp_regular"
"""The whole of that font, which has the rare characters too."""


@lru_cache(maxsize=512)
def coverage(text: str, px: int) -> NDArray[np.float32]:
    """How much of each pixel a line of text covers, from 0 to 1."""
    text = "".join(map(_drawable, unicodedata.normalize("NFC", text)))
    runs = [(_font(file, px), "".join(run)) for file, run in groupby(text, _file_with)]
    lefts = np.cumsum([0, *(font.getlength(run) for font, run in runs)])
    canvas = Image.new("L", (int(lefts[-1]) + 1, round(LINE_HEIGHT * px)))
    draw = ImageDraw.Draw(canvas)
    for (font, run), left in zip(runs, lefts, strict=False):
        draw.text((float(left), round(BASELINE * px)), run, 255, font, anchor="ls")
    # Thin strokes fade in a compressed video, so they are made a little heavier.
    return ((np.asarray(canvas) / 255) ** 0.7).astype(np.float32)


@cache
def _drawable(character: str) -> str:
    if character.isspace():
        return " "
    if _file_with(character):
        return character
    code = f"U+{ord(character):04X}"
    warnings.warn(
        f"No font on this system has {character!r}, so it is drawn as [{code}]. Install one that "
        f"does. For Chinese, Japanese and Korean: pip install {CJK_PACKAGE.replace('_', '-')}",
        stacklevel=2,
    )
    return f"[{code}]"


@cache
def _file_with(character: str) -> Path | None:
    from matplotlib.ft2font import FT2Font

    for file in _font_files():
        try:
            face = FT2Font(str(file))
        except (OSError, RuntimeError):
            continue
        if face.scalable and face.get_char_index(ord(character)):
            return file
    return None


def _font_files() -> Iterator[Path]:
    """Those that look the same on every machine first."""
    import matplotlib

    yield Path(matplotlib.get_data_path(), "fonts", "ttf", "DejaVuSans.ttf")
    yield EVERYDAY_CJK_FONT
    if (package := find_spec(CJK_PACKAGE)) and package.origin:
        yield from Path(package.origin).parent.glob("*.otf")
    yield from _system_font_files()


@cache
def _system_font_files() -> list[Path]:
    from matplotlib.font_manager import findSystemFonts

    def plain_first(file: Path) -> tuple[int, str]:
        styles = ("bold", "italic", "oblique", "light", "thin", "black", "serif", "mono")
        return sum(style in file.name.lower() for style in styles), file.name

    # LastResort has a placeholder for every character.
    files = (Path(file) for file in findSystemFonts() if "lastresort" not in file.lower())
    return sorted(files, key=plain_first)


@lru_cache(maxsize=64)
def _font(file: Path, px: int) -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(file, px)
