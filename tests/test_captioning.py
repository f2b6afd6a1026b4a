import csv
import itertools

import pytest
import torch
import yaml
from hypothesis import given
from hypothesis import strategies as st
from rouge_score.rouge_scorer import RougeScorer

from pillion_inference.captioning.decoder import Decoder, Prompt
from pillion_inference.captioning.mentions import mentions
from pillion_inference.captioning.search import search
from pillion_inference.captioning.words import END, FEWEST_USES, tokenize
from pillion_inference.cases.tables import read_rows
from pillion_inference.evaluation import captioners
from pillion_inference.evaluation.texts import rouge_n, rouge_w, text_figures
from pillion_inference.models.folders import SHIPPED
from pillion_inference.models.library import Library
from tests.support.processes import pillion
from tests.support.studies import DATA, needs_data

texts = st.lists(st.sampled_from("abcde"), min_size=1, max_size=12)


@given(texts, texts)
def test_rouge_agrees_with_googles(one, other):
    theirs = RougeScorer(["rouge1", "rouge2", "rougeL"]).score(" ".join(other), " ".join(one))
    ours = [rouge_n(one, other, 1), rouge_n(one, other, 2), rouge_w(one, other, 1)]
    assert ours == pytest.approx([score.fmeasure for score in theirs.values()])


def test_rouge_w_gives_the_figures_of_lins_example():
    assert rouge_w("ABCDHIK", "ABCDEFG", 2) == pytest.approx(4 / 7)
    assert rouge_w("AHBKCID", "ABCDEFG", 2) == pytest.approx(2 / 7)


def test_text_figures_of_a_worked_example():
    written, true = (
        tokenize("There is edema and effusion."),
        tokenize("There is edema, no effusion."),
    )
    figures = text_figures([written], [true])
    assert figures["WER"] == pytest.approx(2 / 7)
    assert figures["BLEU-1"] == pytest.approx(5 / 6 * torch.e ** (1 - 7 / 6))
    assert figures["finding F1"] == pytest.approx(2 / 3)


@pytest.mark.parametrize(
    ("sentence", "said"),
    [
        ("No pneumothorax, but a small effusion", {"pneumothorax": False, "effusion": True}),
        ("Cardiomegaly without edema", {"cardiomegaly": True, "edema": False}),
        ("The heart is not enlarged", {"cardiomegaly": False}),
    ],
)
def test_mentions(sentence, said):
    assert mentions(tokenize(sentence)) == said


def test_a_wide_beam_finds_the_likeliest_text_and_a_beam_of_one_is_greedy():
    torch.manual_seed(3)
    decoder = Decoder(words=5, terms=4, width=16, pictures=False).eval().requires_grad_(False)
    prompts = [Prompt(torch.tensor([[3, 0]])), Prompt(torch.tensor([[2, 3], [1, 0]]))]

    def log_probabilities(prompt, words):
        logits, _ = decoder(torch.tensor([[3, *words]]), decoder.remember([prompt]))
        return logits[0].log_softmax(dim=1)

    def worth(prompt, words):
        return log_probabilities(prompt, words)[range(len(words) + 1), [*words, END]].sum()

    short = [list(text) for n in range(4) for text in itertools.product((3, 4), repeat=n)]
    for prompt, wide, (greedy,) in zip(
        prompts, search(decoder, prompts, 3, 12), search(decoder, prompts, 3, 1), strict=True
    ):
        assert wide[:3] == sorted(short, key=lambda text: -worth(prompt, text))[:3]
        assert [*greedy, END][0] == log_probabilities(prompt, [])[0, END:].argmax() + END


@needs_data
@pytest.mark.slow
def test_the_shipped_captioner_reaches_its_bleu_from_true_terms(tmp_path):
    library = Library(torch.device("cpu"))
    done = captioners.evaluate(
        SHIPPED / "chest-captioner", library, DATA / "chest-iu", "val", tmp_path
    )
    assert done.figures["findings, beam"]["BLEU-4"] >= 0.2
    assert done.figures['findings, constant "normal"']["BLEU-4"] < 0.16
    assert "not image-to-report" in done.markdown


@needs_data
@pytest.mark.slow
def test_the_trainer_learns_from_pairs_of_picture_and_report(tmp_path):
    """It must tell eight pictures apart by their pixels alone, which no constant report can."""
    with (tmp_path / "cases.csv").open("w") as file:
        table = csv.writer(file)
        table.writerow(["case_id", "split", "image", "findings", "clinical_notes"])
        for name in ("chest-iu", "chest-covid"):
            rows = (r for r in read_rows(DATA / name, "train") if r["view"] == "frontal")
            texts = {(r["findings"], r.get("clinical_notes", "")): r for r in rows if r["image"]}
            short = [text for text in texts if 50 < len("".join(text)) < 300][:4]
            # Copies, because a word must be used a few times to enter the vocabulary.
            for text, copy in itertools.product(short, range(FEWEST_USES)):
                image = DATA / name / texts[text]["image"]
                table.writerow([f"{image.stem}-{copy}", "train", image, *text])
    recipe = yaml.safe_load((SHIPPED / "chest-captioner/recipe.yaml").read_text())
    schedule = {"steps": 260, "batch": 8, "learning_rate": 0.01, "validate_every": 260}
    recipe |= {"source": "pictures", "width": 64, "headings": {}, "search": recipe["search"]}
    recipe["training"] = schedule | {"data": {tmp_path.name: 1}}
    recipe["search"]["reward"] = {"findings": 0, "impression": 0}
    (tmp_path / "recipe.yaml").write_text(yaml.safe_dump(recipe))
    places = "--data", tmp_path.parent, "--out", tmp_path / "m"
    pillion("train", tmp_path / "recipe.yaml", *places, check=True)
    library = Library(torch.device("cpu"))
    done = captioners.evaluate(tmp_path / "m", library, tmp_path, "train", tmp_path)
    assert done.cases == 8 * FEWEST_USES
    assert done.figures["findings, beam"]["BLEU-4"] > 0.7
