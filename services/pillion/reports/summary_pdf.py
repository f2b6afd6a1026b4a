"""The patient's summary, laid out on one page."""

from dataclasses import dataclass
from datetime import date
from io import BytesIO
from typing import Any
from xml.sax.saxutils import escape

from reportlab import platypus, rl_config
from reportlab.lib.colors import HexColor, white
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.units import mm
from reportlab.lib.utils import ImageReader
from reportlab.pdfbase import pdfmetrics
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas

from pillion.reports.knowledge import Section, knowledge_of
from pillion.reports.picture import BOLD_FONT, FONT, Picture
from pillion.reports.result import Result
from pillion.reports.text import notice, summary_sections

PAGE = (210 * mm, 279 * mm)  # prints whole on both A4 and Letter
MARGIN = 17 * mm
WIDTH = PAGE[0] - 2 * MARGIN
PICTURE = 84 * mm
BLUE, PALE_BLUE, PALE_AMBER = HexColor("#17456B"), HexColor("#EAF2F8"), HexColor("#FDF3E1")

rl_config.useA85 = 0  # ASCII85 is encoded in pure Python
_REGULAR = TTFont("Regular", FONT)
pdfmetrics.registerFont(_REGULAR)
pdfmetrics.registerFont(TTFont("Bold", BOLD_FONT))
BODY = ParagraphStyle("body", fontName="Regular", fontSize=11, leading=15.5, spaceAfter=4)
BULLET = ParagraphStyle("bullet", BODY, leftIndent=11, spaceAfter=1, bulletFontName="Regular")
SMALL = ParagraphStyle("small", BODY, fontSize=8.5, leading=11.5, textColor=HexColor("#4A5560"))
HEADING = ParagraphStyle("heading", BODY, fontName="Bold", fontSize=12.5, textColor=BLUE)
TITLE = ParagraphStyle("title", HEADING, fontSize=23, leading=30)


@dataclass(frozen=True)
class Addressee:
    name: str
    patient_id: str
    scan_date: date | None


def render_summary(result: Result, picture: Picture, addressee: Addressee, revision: int) -> bytes:
    wording = knowledge_of(result).summary
    seen, meaning, *rest, urgent = summary_sections(result)
    caption = wording.caption_marked if result.findings else wording.caption_unmarked
    figure = [_Figure(picture, wording.edges), platypus.Spacer(0, 4), _text(caption, SMALL)]
    closing = f"{notice(result)} Its wording is model-written and not clinically reviewed."
    if revision > 1:
        closing = f"Revision {revision}: this page replaces the earlier one. {closing}"
    gap = platypus.Spacer(0, 5 * mm)
    story = [
        _text(wording.title, TITLE),
        _text(_address(addressee), BODY),
        platypus.Spacer(0, 2 * mm),
        _panel([_text(wording.introduction, BODY)], PALE_BLUE),
        gap,
        _columns([*_section(seen), gap, *_section(meaning)], figure),
        gap,
        _columns(*map(_section, rest)),
        gap,
        _panel(_section(urgent), PALE_AMBER),
        gap,
        _text(closing, SMALL),
    ]
    pdf = BytesIO()
    canvas = Canvas(pdf, PAGE, invariant=True, lang="en")
    canvas.setTitle(wording.title)
    canvas.setAuthor("Pillion")
    canvas.setFillColor(BLUE)
    canvas.rect(0, PAGE[1] - 5 * mm, PAGE[0], 5 * mm, stroke=0, fill=1)
    height = PAGE[1] - 26 * mm
    frame = platypus.Frame(MARGIN, 12 * mm, WIDTH, height, 0, 0, 0, 0)
    frame.addFromList([platypus.KeepInFrame(WIDTH, height, story, mode="shrink")], canvas)
    canvas.save()
    return pdf.getvalue()


class _Figure(platypus.Flowable):
    def __init__(self, picture: Picture, edges: dict[str, str]) -> None:
        super().__init__()
        self.width = self.height = PICTURE
        self._picture, self._edges = picture, edges

    def draw(self) -> None:
        canvas, picture, edges = self.canv, self._picture, self._edges
        jpeg = BytesIO()
        picture.image.save(jpeg, "JPEG", quality=92, subsampling=0)
        canvas.drawImage(ImageReader(jpeg), 0, 0, PICTURE, PICTURE)
        canvas.setFillColor(white)
        canvas.setFont("Bold", 9)
        if words := {edge: edges[letter] for edge, letter in picture.edges.items()}:
            canvas.drawString(5, 6, words["left"])
            canvas.drawRightString(PICTURE - 5, 6, words["right"])
            canvas.drawCentredString(PICTURE / 2, PICTURE - 11, words["top"])


def _address(addressee: Addressee) -> str:
    day = addressee.scan_date
    parts = [
        addressee.name,
        addressee.patient_id and f"Patient ID {addressee.patient_id}",
        f"Scan of {day.day} {day:%B %Y}" if day else "",
    ]
    # A name in a script that the font lacks is left out, rather than printed as boxes.
    glyphs = _REGULAR.face.charToGlyph
    return " · ".join(part for part in parts if part and all(ord(c) in glyphs for c in part))


def _text(text: str, style: ParagraphStyle, bullet: str | None = None) -> platypus.Flowable:
    return platypus.Paragraph(escape(text), style, bullet)


def _section(section: Section) -> list[platypus.Flowable]:
    return [
        _text(section.heading, HEADING),
        *(_text(paragraph, BODY) for paragraph in section.paragraphs),
        *(_text(bullet, BULLET, "•") for bullet in section.bullets),
    ]


def _columns(left: list[platypus.Flowable], right: list[platypus.Flowable]) -> platypus.Flowable:
    style = [*_padding(0), ("VALIGN", (0, 0), (-1, -1), "TOP")]
    widths = [WIDTH - PICTURE - 8 * mm, 8 * mm, PICTURE]
    return platypus.Table([[left, "", right]], widths, style=style)


def _panel(content: list[platypus.Flowable], color: object) -> platypus.Flowable:
    style = [*_padding(9), ("BACKGROUND", (0, 0), (-1, -1), color)]
    return platypus.Table([[content]], [WIDTH], style=style, cornerRadii=[4] * 4)


def _padding(points: float) -> list[Any]:
    sides = ("LEFT", "RIGHT", "TOP", "BOTTOM")
    return [(f"{side}PADDING", (0, 0), (-1, -1), points) for side in sides]
