"""Chest and skin on all of val, through DICOM: `python -m benchmarks.pictures [chest] [skin]`."""

import json
import sys
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import pydicom

from pillion.reports.knowledge import knowledge_for
from pillion_inference.captioning.words import tokenize, written
from pillion_inference.cases.tables import read_rows
from pillion_inference.evaluation.ranking import auc
from tests.support.outputs import false_sentences, sections
from tests.support.pictures import classified, dermoscopy, radiograph
from tests.support.processes import pillion
from tests.support.studies import DATA, dice, seg_mask, write

SIX = ("atelectasis", "cardiomegaly", "consolidation", "edema", "effusion", "pneumothorax")


def analyzed(images):
    """Each image's result, and its SEG's mask."""
    with tempfile.TemporaryDirectory() as temporary:
        folder = write(images, Path(temporary))
        pillion("analyze", folder, "--out", folder / "out", check=True, timeout=None)
        for image in images:
            own = folder / "out" / image.StudyInstanceUID
            (result,) = json.loads((own / "result.json").read_text())["results"]
            seg = own / "seg.dcm"
            yield result, seg_mask(pydicom.dcmread(seg), [image])[0] if seg.exists() else None


def chest():
    cases, classes = classified("chest-nih"), knowledge_for("chest").classes
    images = [radiograph(case.picture[0], case.name) for case in cases]
    results = [result for result, _ in analyzed(images)]
    print(results[0]["model"], Counter(result["outcome"] for result in results))
    print("| Finding | Cases | AUC | Sensitivity | Marks that are right |")
    areas = {}
    for name, known in classes.items():
        truth = np.array([name in case.classes for case in cases])
        areas[name] = auc([result["scores"].get(name, 0) for result in results], truth)
        marked = np.array([known.label in str(result["findings"]) for result in results])
        rates = f"{marked[truth].mean():.2f} | {truth[marked].mean():.2f}" if marked.any() else "|"
        print(f"| {name} | {truth.sum()} | {areas[name]:.3f} | {rates} |")
    print(f"Mean AUC of the six: {np.mean([areas[name] for name in SIX]):.3f}")
    clear = [r["outcome"] for r, c in zip(results, cases, strict=True) if "no finding" in c.classes]
    print(f'Of those labelled "No Finding": {Counter(clear)}')
    sent, false = Counter(), []
    for result in (one for one in results if one["summary"]):
        report = sections(result)
        found, assessed = (
            [name for name, known in classes.items() if known.label.lower() in text.lower()]
            for text in (str(result["findings"]), report["Looked for"])
        )
        closing = knowledge_for("chest").report
        impression = report["Impression"].removesuffix(closing.impression)
        draft = f"{report['Findings']} {impression.removesuffix(closing.nothing_found)}"
        false += false_sentences(draft, found, assessed)
        sent.update(written(tokenize(draft)))
    print(f"{len(false)} of {sent.total()} sentences are false: {false}\nAll: {sent.most_common()}")


def skin():
    cases = classified("skin-isic")
    results = list(analyzed([dermoscopy(case.picture, case.name) for case in cases]))
    print(results[0][0]["model"], Counter(result["outcome"] for result, _ in results))
    sources = np.array([row["source"] for row in read_rows(DATA / "skin-isic", "val")])
    overlaps = np.array(
        [
            0 if mask is None else dice(mask, case.regions["lesion"].numpy())
            for case, (_, mask) in zip(cases, results, strict=True)
        ]
    )
    scores = np.array([result["scores"].get("melanoma", 0) for result, _ in results])
    truth = np.array(["malignant" in case.classes for case in cases])
    for name, own in {"all": sources != "", **{s: sources == s for s in set(sources)}}.items():
        area = auc(scores[own], truth[own])
        print(f"{name}: {own.sum()} cases, Dice {overlaps[own].mean():.3f}, AUC {area}")


if __name__ == "__main__":
    for name in sys.argv[1:] or ("chest", "skin"):
        {"chest": chest, "skin": skin}[name]()
