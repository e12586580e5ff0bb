"""Cut Noto Sans CJK down to the characters in everyday use: the font that the package ships.

Usage: subset_font.py NotoSansCJKjp-Regular.otf
"""

import sys

from fontTools import subset

from stillthere.drawing.lettering import EVERYDAY_CJK_FONT

# An encoding, and the range of its two-byte codes to keep.
STANDARDS = {
    "gb2312": (0xA1A1, 0xF7FE),  # Simplified Chinese
    "big5": (0xA140, 0xC67E),  # Traditional Chinese, the frequent characters
    "euc_jp": (0xA1A1, 0xF4A6),  # JIS X 0208
    "euc_kr": (0xA1A1, 0xC8FE),  # Hangul
}


def everyday_characters():
    return {
        character
        for encoding, (first, last) in STANDARDS.items()
        for code in range(first, last + 1)
        for character in code.to_bytes(2).decode(encoding, "ignore")
    }


def main(source):
    # The name table keeps its copyright and licence.
    options = subset.Options(hinting=False, layout_features=[], name_IDs=["*"])
    font, subsetter = subset.load_font(source, options), subset.Subsetter(options)
    subsetter.populate(unicodes=map(ord, everyday_characters()))
    subsetter.subset(font)
    subset.save_font(font, EVERYDAY_CJK_FONT, options)


if __name__ == "__main__":
    main(sys.argv[1]) if len(sys.argv) == 2 else sys.exit(__doc__)
