import pytest
from hypothesis import given
from hypothesis import strategies as st

from pillion.reports.drafts import checked_draft
from pillion.reports.knowledge import knowledge_for
from pillion.reports.result import Finding, Outcome, Result
from pillion_inference.captioning.mentions import asserted
from pillion_inference.captioning.words import tokenize, written
from pillion_inference.cases.reports import read_reports
from tests.support.outputs import false_sentences
from tests.support.studies import DATA, needs_data

CLASSES = list(knowledge_for("chest").classes)
ASSESSED = ("cardiomegaly", "consolidation", "edema", "effusion", "pneumothorax")


def check(drafts, found, assessed=ASSESSED, section="findings"):
    findings = tuple(Finding(n, name, 0.9, kind=name) for n, name in enumerate(found, start=1))
    result = Result(
        "chest", Outcome.FINDINGS, findings=findings, assessed=assessed, drafts={section: drafts}
    )
    return checked_draft(result, section)


@pytest.mark.parametrize(
    "sentence",
    [
        "There is a pneumothorax.",  # not found
        "No pleural effusion.",  # found
        "No pneumothorax or pleural effusion.",
        "No nodule.",  # not assessed
        "The lungs are clear.",
        "The heart is normal.",
        "There is a left pleural effusion.",
        "Pleural effusions.",
        "Small pleural effusion.",
        "No large pneumothorax.",
        "Pleural effusion is unchanged.",
        "Pleural effusion or edema.",
        "No pneumothorax with pleural effusion.",
        "There is a @.",
        "There is a xxxx pleural effusion.",
    ],
)
def test_a_sentence_that_says_more_than_was_found_is_dropped(sentence):
    assert check([[sentence]], ["effusion"]) == ["There is a pleural effusion."]


def test_the_decoders_own_words_are_kept_and_what_it_left_out_is_added():
    drafts = [
        ["No pneumothorax."],
        ["No focal consolidation or pneumothorax is seen.", "Cardiomegaly with pulmonary edema."],
    ]
    assert check(drafts, ["edema", "effusion", "cardiomegaly"]) == [
        "Cardiomegaly with pulmonary edema.",
        "There is a pleural effusion.",
        "No focal consolidation or pneumothorax is seen.",
    ]
    assert check(drafts, ["effusion"], section="impression") == ["There is a pleural effusion."]


@pytest.fixture(scope="module")
def real_sentences():
    reports = read_reports(DATA / "chest-iu", "train")
    return [*{s: 0 for one in reports for text in one.sections.values() for s in written(text)}]


@needs_data
def test_no_sentence_of_any_real_report_gets_a_false_claim_through(real_sentences):
    passed = 0
    for found, assessed in (([], CLASSES), (CLASSES, CLASSES), (["effusion"], ASSESSED)):
        plain = check([], found, assessed)
        for sentence in real_sentences[::2]:
            draft = check([[sentence]], found, assessed)
            assert not false_sentences(" ".join(draft), found, assessed), sentence
            passed += draft != plain
    assert passed > 50


WORDS = "no there is are a or and with , not left small the heart enlarged effusion edema mass seen"


@given(
    st.lists(st.lists(st.sampled_from(WORDS.split()), min_size=1, max_size=4), max_size=60),
    st.lists(st.sampled_from(ASSESSED), unique=True),
)
def test_whatever_is_drafted_exactly_the_findings_are_asserted(draft, found):
    text = " ".join(check([[" ".join(words) + "." for words in draft]], found))
    assert asserted(tokenize(text)) == set(found)
    assert not false_sentences(text, found, ASSESSED)
