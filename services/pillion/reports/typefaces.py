"""Text in any common script, as markup for a PDF's paragraph."""

import re
import unicodedata
from functools import cache
from itertools import groupby
from pathlib import Path
from xml.sax.saxutils import escape

from arabic_reshaper import reshape
from bidi import get_display
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont

FONTS = Path(__file__).with_name("fonts")
REGULAR, BOLD = "OpenSans-Regular.ttf", "OpenSans-Semibold.ttf"
# Tried in order. The last is large, so it is read only when it is needed.
FALLBACKS = ("NotoSansArabic-Regular.ttf", "NotoSansHebrew-Regular.ttf", "wqy-microhei.ttc")


@cache
def face(name: str) -> TTFont:
    pdfmetrics.registerFont(font := TTFont(name, FONTS / name))
    return font


def can_print(text: str) -> bool:
    return all(_font_of(letter, REGULAR) for letter in _as_drawn(text))


def markup(text: str, font: str) -> str:
    """Right-to-left words are put in the order of drawing, so they must fit on one line."""
    runs = groupby(_as_drawn(text), lambda letter: _font_of(letter, font) or font)
    return "".join(f'<font name="{name}">{escape("".join(run))}</font>' for name, run in runs)


def _as_drawn(text: str) -> str:
    text = re.sub(r"\s", " ", unicodedata.normalize("NFC", text))
    if not any(unicodedata.bidirectional(letter) in ("R", "AL") for letter in text):
        return text
    return str(get_display(reshape(text)))


def _font_of(letter: str, first: str) -> str | None:
    return next((n for n in (first, *FALLBACKS) if ord(letter) in face(n).face.charToGlyph), None)
