"""The patient's summary. It is given the findings alone: never a score, a type or a draft."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from pillion.reports.result import Finding, Result
from pillion.reports.wording import Common, Page, Topic, Wording, fill
from pillion.version import VERSION

AREAS_NAMED = 3
MOST_UNLIKE = 1.25  # a size's ratio to that of the thing that it is likened to


@dataclass(frozen=True)
class Section:
    heading: str
    paragraphs: Sequence[str] = ()
    bullets: Sequence[str] = ()


@dataclass(frozen=True)
class Summary:
    wording: Wording
    page: Page
    marked: bool
    introduction: str
    sections: dict[Topic, Section]
    notice: str

    @property
    def subject(self) -> str:
        return fill(self.wording.common.subject, subject=self.page.subject)

    @property
    def contact(self) -> str:
        contact = self.wording.site_contact
        return contact and fill(self.wording.common.contact, contact=contact)

    @property
    def text(self) -> str:
        opening = [self.page.title, self.wording.site_name, self.subject]
        blocks = [
            "\n".join(filter(None, opening)),
            self.introduction,
            *("\n".join([s.heading, *s.paragraphs, *s.bullets]) for s in self.sections.values()),
            self.contact,
            self.notice,
        ]
        return "\n\n".join(filter(None, blocks))


def summarize(result: Result, wording: Wording) -> Summary:
    common, page, findings = wording.common, wording.pages[str(result.analysis)], result.findings
    signs = [page.signs[finding.kind] for finding in findings[:AREAS_NAMED] if finding.kind]
    seen = _seen(findings, common, page) if findings else [common.nothing_found]
    if result.notes:
        seen.append(common.left_out)
    meaning = [*dict.fromkeys(sign.meaning for sign in signs), f"{page.meaning} {common.harmless}"]
    paragraphs: dict[Topic, list[str]] = {
        "seen": seen,
        "meaning": meaning,
        "symptoms": [page.symptoms],
        "precautions": [page.precautions],
        "next": [common.reviewed_next if result.review else page.next],
        "questions": [],
        "limits": [page.limits],
        "urgent": [page.urgent],
    }
    questions = page.questions if findings else page.questions_unmarked
    sections = {
        topic: Section(common.headings[topic], texts, () if texts else questions)
        for topic, texts in paragraphs.items()
    }
    opening, notice, review = common.introduction, common.notice, result.review
    if review:
        opening = f"{common.reviewed_introduction} {common.reviewed_edited * review.edited}"
        notice = common.reviewed_notice
    blanks = {"version": VERSION, "model": result.model, "reviewer": review and review.reviewer}
    notice = f"{fill(notice, **blanks)} {common.authorship}"
    return Summary(wording, page, bool(findings), fill(opening, **blanks).strip(), sections, notice)


def _seen(findings: Sequence[Finding], common: Common, page: Page) -> list[str]:
    count = len(findings)
    lines = [page.marked_one if count == 1 else fill(page.marked_several, count=count)]
    if not any(finding.kind or finding.extent for finding in findings):  # nuclei have no place
        return lines
    for finding in findings[:AREAS_NAMED]:
        if finding.kind:
            lines.append(page.signs[finding.kind].seen)
            continue
        area = common.one_area if count == 1 else fill(common.numbered_area, number=finding.number)
        place = page.sides[finding.side] if finding.side else page.no_side
        lines.append(
            f"{fill(common.place, area=area, place=place)} {_size(finding, common)}".strip()
        )
    if count > AREAS_NAMED:
        lines.append(common.more_areas)
    if any(finding.size_mm is None for finding in findings[:AREAS_NAMED]):
        lines.append(common.no_size)
    return lines


def _size(finding: Finding, common: Common) -> str:
    if not (size := finding.size_mm):
        return ""
    sentence = fill(common.size, size=f"{size:.0f} mm")
    width = min(common.things, key=lambda width: abs(math.log(size / width)))
    if abs(math.log(size / width)) > math.log(MOST_UNLIKE):
        return sentence
    return f"{sentence} {fill(common.like, thing=common.things[width])}"
