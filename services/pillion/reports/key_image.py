"""A marked picture with its figures, for viewers that show neither SEG nor SR."""

from collections.abc import Sequence

from PIL import Image, ImageDraw, ImageFont

from pillion.reports.picture import OUTLINE_COLOR, SIZE, Picture
from pillion.reports.result import Finding, Result
from pillion.reports.text import caption
from pillion.reports.typefaces import BOLD, FONTS, REGULAR
from pillion.version import VERSION

FINDINGS_LISTED = 6
GRAY = (210, 210, 210)


def key_image(picture: Picture, result: Result, findings: Sequence[Finding]) -> Image.Image:
    large, small = ImageFont.truetype(FONTS / BOLD, 19), ImageFont.truetype(FONTS / REGULAR, 16)
    lines = [(caption(result, one), large, OUTLINE_COLOR) for one in findings[:FINDINGS_LISTED]]
    if rest := len(findings[FINDINGS_LISTED:]):
        lines.append((f"and {rest} more in the report", small, GRAY))
    if any(one.kind for one in findings):
        lines.append(("The heat map shows where the model looked. It is no outline.", small, GRAY))
    lines += [
        (f"Made by software: Pillion {VERSION}, model {result.model}", small, GRAY),
        ("Not reviewed by a person. Not a certified medical device.", small, GRAY),
    ]
    image = Image.new("RGB", (SIZE, SIZE + 28 * len(lines) + 16))
    image.paste(picture.image)
    draw = ImageDraw.Draw(image)
    middle = SIZE // 2
    places = {
        "left": (16, middle),
        "right": (SIZE - 16, middle),
        "top": (middle, 16),
        "bottom": (middle, SIZE - 16),
    }
    for edge, letter in ({} if picture.assumed else picture.edges).items():
        draw.text(places[edge], letter, "white", large, anchor="mm")
    for row, (line, font, color) in enumerate(lines):
        fitted = font.font_variant(size=font.size * min(1, (SIZE - 32) / font.getlength(line)))
        draw.text((16, SIZE + 26 + 28 * row), line, color, fitted, anchor="ls")
    return image
