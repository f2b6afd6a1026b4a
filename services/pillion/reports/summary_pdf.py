"""The patient's summary, laid out on one page."""

from dataclasses import dataclass
from datetime import date
from io import BytesIO
from typing import Any

from reportlab import platypus, rl_config
from reportlab.lib.colors import HexColor, white
from reportlab.lib.enums import TA_CENTER, TA_RIGHT
from reportlab.lib.styles import ParagraphStyle
from reportlab.lib.units import mm
from reportlab.lib.utils import ImageReader
from reportlab.pdfgen.canvas import Canvas

from pillion.reports.picture import Picture
from pillion.reports.summary import Section, Summary
from pillion.reports.typefaces import BOLD, REGULAR, can_print, face, markup
from pillion.reports.wording import Common, fill

PAGE = (210 * mm, 279 * mm)  # prints whole on both A4 and Letter
MARGIN = 15 * mm
WIDTH = PAGE[0] - 2 * MARGIN
GUTTER = 7 * mm
PICTURE = 72 * mm
BLUE, PALE_BLUE, PALE_AMBER = HexColor("#17456B"), HexColor("#EAF2F8"), HexColor("#FDF3E1")

rl_config.useA85 = 0  # ASCII85 is encoded in pure Python
rl_config.canvas_basefontname = face(REGULAR).fontName
face(BOLD)
BODY = ParagraphStyle("body", fontName=REGULAR, fontSize=10, leading=13.4, spaceAfter=2.5)
BULLET = ParagraphStyle("bullet", BODY, leftIndent=10, spaceAfter=0, bulletFontName=REGULAR)
SMALL = ParagraphStyle("small", BODY, fontSize=8.5, leading=11, textColor=HexColor("#4A5560"))
HEADING = ParagraphStyle("heading", BODY, fontName=BOLD, fontSize=11, textColor=BLUE)
TITLE = ParagraphStyle("title", HEADING, fontSize=21, leading=27)
EDGE = ParagraphStyle("edge", HEADING, fontSize=10, textColor=white)

Flowables = list[platypus.Flowable]


@dataclass(frozen=True)
class Addressee:
    names: list[str]  # one name, in each script that it was given in
    patient_id: str
    scan_date: date | None


def render_summary(
    summary: Summary, picture: Picture, addressee: Addressee, revision: int
) -> bytes:
    wording, page, common = summary.wording, summary.page, summary.wording.common
    part = {topic: _section(section) for topic, section in summary.sections.items()}
    caption = page.caption_marked if summary.marked else page.caption_unmarked
    if picture.assumed:
        caption += f" {common.usual_sides}"
    figure = [_Figure(picture, _edge_words(summary, picture)), _gap(1.5), _text(caption, SMALL)]
    closing = summary.notice
    if revision > 1:
        closing = f"{fill(common.revision, number=revision)} {closing}"
    half = (WIDTH - GUTTER) / 2
    story = [
        *([_text(wording.site_name, HEADING)] if wording.site_name else []),
        _text(page.title, TITLE),
        _address(addressee, common),
        _text(summary.subject, SMALL),
        _panel([_text(summary.introduction, BODY)], PALE_BLUE),
        _gap(3),
        _columns([*part["seen"], _gap(2), *part["meaning"]], figure, PICTURE),
        _gap(2),
        _columns(
            [*part["symptoms"], _gap(2), *part["precautions"], _gap(2), *part["limits"]],
            [*part["next"], _gap(2), *part["questions"]],
            half,
        ),
        _gap(3),
        _panel(part["urgent"], PALE_AMBER),
        _gap(2),
        *([_text(summary.contact, BODY)] if summary.contact else []),
        _text(closing, SMALL),
    ]
    pdf = BytesIO()
    canvas = Canvas(pdf, PAGE, invariant=True, lang=wording.language)
    canvas.setTitle(page.title)
    canvas.setAuthor(wording.site_name or "Pillion")
    canvas.setFillColor(BLUE)
    canvas.rect(0, PAGE[1] - 4 * mm, PAGE[0], 4 * mm, stroke=0, fill=1)
    height = PAGE[1] - 21 * mm
    frame = platypus.Frame(MARGIN, 10 * mm, WIDTH, height, 0, 0, 0, 0)
    frame.addFromList([platypus.KeepInFrame(WIDTH, height, story, mode="shrink")], canvas)
    canvas.save()
    return pdf.getvalue()


class _Figure(platypus.Flowable):
    def __init__(self, picture: Picture, words: dict[str, str]) -> None:
        super().__init__()
        self._picture, self._words = picture, words
        self.width, self.height = PICTURE, PICTURE + 5 * mm

    def draw(self) -> None:
        jpeg = BytesIO()
        self._picture.image.save(jpeg, "JPEG", quality=92, subsampling=0)
        self.canv.rect(0, 0, self.width, self.height, stroke=0, fill=1)
        self.canv.drawImage(ImageReader(jpeg), 0, 3 * mm, PICTURE, PICTURE)
        for edge, words in self._words.items():
            alignment = {"left": 0, "right": TA_RIGHT}.get(edge, TA_CENTER)
            label = _text(words, EDGE.clone("edge", alignment=alignment))
            label.wrapOn(self.canv, PICTURE - 10, PICTURE)
            label.drawOn(self.canv, 5, self.height - 15 if edge == "top" else 4)


def _edge_words(summary: Summary, picture: Picture) -> dict[str, str]:
    if picture.side in summary.page.picture_sides:
        return {"middle": summary.page.picture_sides[picture.side]}
    names: dict[Any, str] = summary.wording.common.edges
    return {edge: names[letter] for edge, letter in picture.edges.items() if edge != "bottom"}


def _address(addressee: Addressee, common: Common) -> platypus.Flowable:
    parts = [*addressee.names]
    if addressee.patient_id:
        parts.append(fill(common.patient_id, id=addressee.patient_id))
    if day := addressee.scan_date:
        parts.append(
            fill(common.date, day=day.day, month=common.months[day.month - 1], year=day.year)
        )
    # A name in a script that no font has is left out, rather than printed as boxes.
    printable = [markup(part, REGULAR) for part in parts if can_print(part)]
    return platypus.Paragraph(" · ".join(printable), BODY)


def _text(text: str, style: ParagraphStyle, bullet: str | None = None) -> platypus.Flowable:
    return platypus.Paragraph(markup(text, style.fontName), style, bullet)


def _gap(millimetres: float) -> platypus.Flowable:
    return platypus.Spacer(0, millimetres * mm)


def _section(section: Section) -> Flowables:
    return [
        _text(section.heading, HEADING),
        *(_text(paragraph, BODY) for paragraph in section.paragraphs),
        *(_text(bullet, BULLET, "•") for bullet in section.bullets),
    ]


def _columns(left: Flowables, right: Flowables, right_width: float) -> platypus.Flowable:
    style = [*_padding(0), ("VALIGN", (0, 0), (-1, -1), "TOP")]
    widths = [WIDTH - right_width - GUTTER, GUTTER, right_width]
    return platypus.Table([[left, "", right]], widths, style=style)


def _panel(content: Flowables, color: object) -> platypus.Flowable:
    style = [*_padding(7), ("BACKGROUND", (0, 0), (-1, -1), color)]
    return platypus.Table([[content]], [WIDTH], style=style, cornerRadii=[4] * 4)


def _padding(points: float) -> list[Any]:
    sides = ("LEFT", "RIGHT", "TOP", "BOTTOM")
    cells = ((0, 0), (-1, -1))
    return [("FONTNAME", *cells, REGULAR), *((f"{side}PADDING", *cells, points) for side in sides)]
