import re
import shutil
import subprocess
import unicodedata
from dataclasses import replace
from datetime import date
from io import BytesIO

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from pypdf import PdfReader

from pillion.config import ConfigError, Settings
from pillion.dicom.identity import printed_names
from pillion.reports.knowledge import analyses, knowledge_for
from pillion.reports.picture import Picture
from pillion.reports.result import Axis, Extent, Finding, Outcome, Result, Side
from pillion.reports.rules.files import read_rule_bases
from pillion.reports.rules.reasoning import reasoned
from pillion.reports.summary import summarize
from pillion.reports.summary_pdf import Addressee, render_summary
from pillion.reports.text import report_sections
from pillion.reports.wording import SHIPPED, site_wording
from tests.support.outputs import printed
from tests.support.studies import item

WORDINGS = {name: site_wording(Settings(summary_language=name)) for name in ("en", "es")}
RULES = read_rule_bases()["histology"]
SIDE_WORDS = {
    "en": {Side.LEFT: "left", Side.RIGHT: "right", Side.BILATERAL: "both"},
    "es": {Side.LEFT: "izquierd", Side.RIGHT: "derech", Side.BILATERAL: "ambos"},
}
NEVER = re.compile(
    "tumou?r|c[aá]ncer|oma\\b|malign|benign|p?neumon|e[mn](ph|f)[yi]sema|fibrosis|score|puntuaci|%"
    "|surviv|progn|pronóst|surgery|cirugía|chemo|quimio|biops|radiotherap|\\bnormal|healthy|\\bsan[oa]s?\\b(?!\\.)",
    re.I,
)
GENERAL = ("meaning", "symptoms", "precautions", "urgent")


def outlined(number, side, size, **more):
    axis = Axis(((0, 0), (0, 1)), size)
    return Finding(number, "Lesion", 0.87, side, extent=Extent(0, axis, axis), **more)


def result_of(analysis, findings, **more):
    outcome = Outcome.FINDINGS if findings else Outcome.NOTHING_FOUND
    return Result(analysis, outcome, model="m@1", findings=tuple(findings), **more)


@st.composite
def results(draw):
    analysis = draw(st.sampled_from(analyses()))
    known = knowledge_for(analysis)
    if known.classes:
        kinds = draw(st.lists(st.sampled_from(list(known.classes)), unique=True))
        findings = [
            Finding(n, known.classes[k].label, 0.87, kind=k) for n, k in enumerate(kinds, 1)
        ]
        return result_of(analysis, findings, assessed=tuple(known.classes))
    sides = st.sampled_from([None, *known.report.sides])
    sizes = st.none() | st.integers(0, 250).map(float)
    measures = dict.fromkeys(known.measures, 0.87)
    drawn = draw(st.lists(st.tuples(sides, sizes), max_size=6))
    findings = [outlined(n, *pair, measures=measures) for n, pair in enumerate(drawn, 1)]
    if analysis == "histology":
        result = result_of(analysis, [replace(one, extent=None) for one in findings])
        return reasoned(result, RULES, {"fat_invasion": "yes", "atypical_mitoses": "yes"})
    types = known.types.names if known.types else {}
    return result_of(
        analysis,
        findings,
        scores=dict.fromkeys(types, 0.87),
        assessed=tuple(types),
        likely=draw(st.sampled_from([None, *types])),
        notes=draw(st.sampled_from([(), ("the tumor's parts, because of the left side",)])),
    )


@pytest.mark.parametrize("language", WORDINGS)
@given(results())
def test_a_summary_says_nothing_that_the_report_lacks_and_diagnoses_nothing(language, result):
    wording = WORDINGS[language]
    summary, report = summarize(result, wording), dict(report_sections(result))
    text = summary.text.replace(summary.notice, "")
    for size in re.findall(r"(\d+) mm", text):
        assert f" {size} x " in report["Findings"]
    numbers = re.findall(r"\d[\d.,]*\d|\d", re.sub(r"\d+ mm", "", text))
    assert {int(number) for number in numbers} <= set(range(1, len(result.findings) + 1))
    named = [one.side for one in result.findings[:3] if one.extent]
    for side, word in SIDE_WORDS[language].items():
        assert len(re.findall(rf"\b{word}", text)) == named.count(side)
    for name, sign in summary.page.signs.items():
        assert (sign.seen in text) == (name in [one.kind for one in result.findings[:3]])
        if sign.seen in text:
            assert knowledge_for(result.analysis).classes[name].label in report["Scores"]
    assert not NEVER.search(text)
    assert all("general" in summary.sections[topic].heading.lower() for topic in GENERAL)
    assert wording.common.harmless in text
    assert "m@1" in summary.notice


def syllables(word, language):
    if language == "es":  # two strong vowels, or an accented weak one, are apart
        return len(re.findall(r"[iuü]*[aeoáéó][iu]*|[íú]|[iuü]+|^y$", word))
    silent = re.search(r"[^aeiouyl]e$|[aeiouy]le$|[^aeiouytd]ed$|[^aeiouyscgxzh]es$", word)
    return max(1, len(re.findall(r"[aeiouy]+|i(?=[ao])", word)) - bool(silent))


def reading_grade(text, language):
    """Flesch-Kincaid for English, and Crawford's years of schooling for Spanish."""
    words = re.findall(r"[^\W\d]+", text.lower())
    per_word = sum(syllables(word, language) for word in words) / len(words)
    length = len(words) / len(re.findall(r"[.?](?:\s|$)", text))
    if language == "es":
        return -20.5 / length + 4.9 * per_word - 3.407
    return 0.39 * length + 11.8 * per_word - 15.59


def test_the_reading_grade_tells_plain_text_from_a_report():
    assert reading_grade("The cat sat on the mat.", "en") == pytest.approx(-1.45)
    assert reading_grade(knowledge_for("brain").report.limits, "en") > 9
    assert [syllables(word, "es") for word in ("radiografía", "cuenta", "aéreo")] == [5, 2, 4]


@pytest.mark.parametrize("language", WORDINGS)
@given(results())
def test_every_summary_reads_at_grade_8_or_lower(language, result):
    summary = summarize(result, WORDINGS[language])
    assert reading_grade(summary.text, language) <= 8
    assert reading_grade(" ".join(summary.sections["seen"].paragraphs), language) <= 8


@pytest.mark.parametrize(("size", "thing"), [(8, "a pea"), (45, "a golf ball"), (230, None)])
def test_a_size_is_likened_only_to_a_thing_of_that_size(size, thing):
    text = summarize(result_of("brain", [outlined(1, Side.LEFT, size)]), WORDINGS["en"]).text
    assert f"about {size} mm" in text
    assert re.findall(r"as wide as (.*?)\.", text) == ([thing] if thing else [])


def page(result, wording=WORDINGS["en"], name="Doe^Jane", **picture):
    addressee = Addressee(printed_names(item(PatientName=name)), "P1", date(2026, 3, 4))
    figure = Picture(Image.new("RGB", (64, 64)), **picture)
    return render_summary(summarize(result, wording), figure, addressee, 2)


@pytest.mark.parametrize("language", WORDINGS)
@pytest.mark.parametrize("analysis", analyses())
def test_the_fullest_summary_fits_one_page_in_readable_type(analysis, language):
    kinds = list(knowledge_for(analysis).classes)[:5]
    findings = [Finding(1, "", 0.9, kind=kind) for kind in kinds]
    findings = findings or [outlined(n, None, 110) for n in range(1, 6)]
    if analysis == "histology":
        findings = [replace(one, extent=None) for one in findings]
    site = Settings(summary_language=language, site_name="St Mary", site_contact="0123 456")
    wording = site_wording(site)
    pdf = page(result_of(analysis, findings, notes=("x",)), wording, orientation=("L", "F"))
    (only,), sizes = PdfReader(BytesIO(pdf)).pages, []
    only.extract_text(visitor_text=lambda text, cm, _, __, size: sizes.append(size * cm[0]))
    assert sorted(sizes)[len(sizes) // 2] >= 8.5
    for words in ("St Mary", "0123 456", "MeSH", *wording.common.headings.values()):
        assert words in printed(pdf)


def test_the_picture_says_which_side_is_which():
    brain = printed(page(result_of("brain", []), orientation=("L", "P")))
    assert brain.index("Your right") < brain.index("Your left")
    assert "Your left breast" in printed(page(result_of("mammography", []), side=Side.LEFT))
    chest = printed(page(result_of("chest", []), orientation=("L", "F"), assumed=True))
    assert "most often shown" in chest


@pytest.mark.parametrize(
    ("name", "shown"),
    [
        ("Διονυσιος", "Διονυσιος"),
        ("Иванова^Анна", "Анна Иванова"),
        ("قباني^لنزار", "لنزار قباني"),
        ("שרון^דבורה", "דבורה שרון"),
        ("Yamada^Tarou=山田^太郎=やまだ^たろう", "Tarou Yamada · 山田 太郎 · やまだ たろう"),
        ("=王^小東", "王 小東"),
        ("Hong^Gildong=洪^吉洞=홍^길동", "洪 吉洞 · 홍 길동"),
        ("Nguyễn^Thị", "Thị Nguyễn"),
    ],
)
def test_names_print_in_their_own_script_with_embedded_fonts(name, shown):
    pdf = page(result_of("brain", []), name=name)
    laid_out = subprocess.run(
        ["pdftotext", "-", "-"], input=pdf, capture_output=True
    ).stdout.decode()
    assert shown in unicodedata.normalize("NFKC", laid_out)
    fonts = subprocess.run(["pdffonts", "-"], input=pdf, capture_output=True).stdout.decode()
    assert all(line.split()[-5] == "yes" for line in fonts.splitlines()[2:])


def test_a_site_replaces_single_texts_or_adds_a_language(tmp_path):
    (tmp_path / "en").mkdir()
    (tmp_path / "en/brain.yaml").write_text(
        "\ufeffnext: Ring <us> & ask.\nsides: {left: to port}\n"
    )
    own = site_wording(Settings(summary_dir=tmp_path))
    text = printed(page(result_of("brain", [outlined(1, Side.LEFT, 9)]), own))
    assert "Ring <us> & ask." in text and "is to port." in text and "Keep your visits" in text
    assert own.digest != WORDINGS["en"].digest
    shutil.copytree(SHIPPED / "es", tmp_path / "gl", ignore=lambda *_: ["histology.yaml"])
    assert site_wording(Settings(summary_dir=tmp_path, summary_language="gl")).language == "gl"


def test_a_translation_without_the_words_for_a_review_says_those_in_english(tmp_path):
    common = shutil.copytree(SHIPPED / "es", tmp_path / "gl") / "common.yaml"
    common.write_text(common.read_text().partition("reviewed_introduction")[0])
    own = site_wording(Settings(summary_dir=tmp_path, summary_language="gl")).common
    assert own.notice == WORDINGS["es"].common.notice
    assert own.reviewed_notice == WORDINGS["en"].common.reviewed_notice


@pytest.mark.parametrize(
    ("language", "file", "text", "complaint"),
    [
        ("en", "common", "size: It is {sise} wide.", "size: .*{size}"),
        ("en", "brain", "nxet: Soon.", "brain.yaml: nxet"),
        ("en", "brain", "- a list", "not a UTF-8 YAML file"),
        ("en", "brian", "next: Soon.", "named for no analysis"),
        ("fr", "common", "one_area: La zone", "brain.yaml: title: Field required"),
    ],
)
def test_a_mistake_in_a_sites_wording_is_named(tmp_path, language, file, text, complaint):
    (tmp_path / language).mkdir()
    (tmp_path / language / f"{file}.yaml").write_text(text)
    with pytest.raises(ConfigError, match=complaint):
        site_wording(Settings(summary_dir=tmp_path, summary_language=language))
