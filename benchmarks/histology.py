"""The histology models' figures: `python -m benchmarks.histology [nuclei] [classifier] [val]`."""

import sys
from collections import Counter
from itertools import product

import numpy as np
import torch
from PIL import Image
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from benchmarks.pictures import analyzed
from pillion.reports.nuclei import Nuclei
from pillion_inference.analyses import Scan, histology
from pillion_inference.analyses.squares import field
from pillion_inference.analyses.stains import Section
from pillion_inference.analyses.views import pixel_grid
from pillion_inference.cases.classified import read_classified
from pillion_inference.cases.tables import read_rows
from pillion_inference.encoder import DEPTH
from pillion_inference.evaluation.overlap import mean_with_interval
from pillion_inference.evaluation.ranking import auc
from pillion_inference.models.library import Library
from pillion_inference.probe import Probe
from pillion_inference.training.probing import Table
from tests.support.slides import micrograph, rgb
from tests.support.studies import DATA, dice, val_cases

BREAKHIS = DATA / "histology-breakhis"
LIBRARY = Library(torch.device("cpu"))
CHOICES = list(product((1, 4, 7, 10), (0.01, 0.05)))  # the first of three blocks, and the penalty


def nuclei():
    """Through DICOM, at the tiles' own scale and reduced."""
    cases, scales = val_cases("nuclei-monuseg"), {None: 1, 0.25: 1, 0.5: 2, 1.0: 4}
    pairs, images = list(product(scales, cases)), []
    for micrometers, case in pairs:
        pixels = np.asarray(Image.fromarray(rgb(case.colors)).reduce(scales[micrometers]))
        images.append(micrograph(pixels, f"{case.name} {micrometers}", micrometers=micrometers))
    found = dict.fromkeys(scales, ())
    for (micrometers, case), (result, mask) in zip(pairs, analyzed(images), strict=True):
        truth = np.asarray(
            Image.fromarray(case.mask[0] * np.uint8(255)).reduce(scales[micrometers])
        )
        found[micrometers] += (0 if mask is None else dice(mask, truth > 127),)
        print(micrometers, result["outcome"], result["quality"], "is withheld" in result["report"])
    print(result["model"])
    for micrometers, own in found.items():
        print(f"{micrometers} micrometers: Dice {np.mean(own):.3f}, of {np.round(own, 2)}")


def val():
    """The shipped classifier through DICOM, on the three patients that it was not fitted to."""
    cases = list(read_classified(BREAKHIS, "val", color=True))
    images = [micrograph(rgb(one.picture), f"{number}") for number, one in enumerate(cases)]
    results = [result for result, _ in analyzed(images)]
    print(Counter((one["outcome"], "is withheld" in one["report"]) for one in results))
    scores = np.array([one["scores"].get("malignant", 0.5) for one in results])
    _show(results[0]["model"], scores - 0.5, _table(cases, [torch.zeros(1)] * len(cases)))


def classifier():
    """Each of the 23 patients is left out in turn."""
    cases = list(read_classified(BREAKHIS, None, color=True))
    model = LIBRARY.classifier(histology.CLASSIFIER)
    shipped = model.recipe.network
    probe = Probe(shipped.model_copy(update={"blocks": range(1, DEPTH + 1)}), 2)

    def blocks(pictures):
        read = [probe.features(model.encoder, field(one)[0].image[None])[0] for one in pictures]
        every = torch.stack(read).unflatten(1, (DEPTH, -1))
        return lambda first: _table(cases, every[:, first - 1 : first + 2].flatten(1))

    raw = blocks(one.picture for one in cases)
    table = raw(shipped.blocks[0])
    _show("As shipped", _leaning(table, shipped.penalty), table)
    _show("Blocks and penalty chosen without the patient", _nested(raw), table)
    balanced = blocks(242 * (-Section.of(one.picture).density).exp() for one in cases)
    _show("White-balanced", _leaning(balanced(shipped.blocks[0]), shipped.penalty), table)
    whites = [one.picture.flatten(1).quantile(0.995, dim=1).log() for one in cases]
    _show("The picture's white alone", _leaning(_table(cases, whites), shipped.penalty), table)
    _subtypes(table, shipped.penalty)
    measures, malignant = [*map(_measures, cases)], table.truth[:, 1].numpy() > 0
    for one in (SVC(class_weight="balanced"), KNeighborsClassifier(15)):
        scaled, folds = make_pipeline(StandardScaler(), one), LeaveOneGroupOut()
        said = cross_val_predict(scaled, measures, malignant, groups=table.patients, cv=folds)
        _show(f"{type(one).__name__} on the nuclei's measures", said - 0.5, table)


def _table(cases, features):
    truth = [[name in one.classes for name in ("benign", "malignant")] for one in cases]
    patients = np.array([one.patient for one in cases])
    return Table(torch.stack([*features]).clone(), torch.tensor(truth).float(), patients)


def _leaning(table, penalty):
    return table.held_out(penalty).diff()[:, 0].numpy()


def _nested(tables_from):
    tables = {first: tables_from(first) for first, _ in CHOICES}
    patients = tables[1].patients
    leaning = np.zeros(len(patients))
    for patient in np.unique(patients):
        rest, merits = {n: one.rows(patients != patient) for n, one in tables.items()}, []
        for first, penalty in CHOICES:
            merits.append(auc(_leaning(rest[first], penalty), rest[first].truth[:, 1]))
        first, penalty = CHOICES[np.argmax(merits)]
        weight, bias = rest[first].ridge(penalty)
        own = tables[first].features[patients == patient]
        leaning[patients == patient] = (own @ weight.T + bias).diff()[:, 0]
    return leaning


def _subtypes(table, penalty):
    names, own = np.unique(
        [row["subtype"] for row in read_rows(BREAKHIS, None)], return_inverse=True
    )
    logits = Table(table.features, torch.eye(len(names))[own], table.patients).held_out(penalty)
    right = (logits.argmax(dim=1).numpy() == own).mean()
    print(
        f"Subtype: {right:.3f} right; always the commonest, {np.bincount(own).max() / len(own):.3f}"
    )


def _measures(case):
    gray = case.picture.mean(dim=0, keepdim=True)
    scan = Scan(gray, pixel_grid(gray.shape), False, {}, case.picture)
    found = histology.outline(LIBRARY.outliner("nuclei"), scan)
    areas = (found.parts > 0).sum(), (found.parts == histology.CYTOPLASM).sum()
    table = dict(zip(found.columns, found.table.T, strict=True))
    return list(Nuclei(table, *areas, None).measures().values())


def _show(name, leaning, table):
    malignant = table.truth[:, 1].numpy() > 0
    mean, low, high = mean_with_interval((leaning > 0) == malignant, table.patients)
    own = [table.patients == one for one in np.unique(table.patients)]
    right = sum((leaning[rows].mean() > 0) == malignant[rows][0] for rows in own)
    print(
        f"{name}: accuracy {mean:.3f} ({low:.2f} to {high:.2f}), sensitivity "
        f"{(leaning[malignant] > 0).mean():.2f}, specificity "
        f"{(leaning[~malignant] <= 0).mean():.2f}, AUC {auc(leaning, malignant):.2f}; "
        f"{right} of {len(own)} patients",
        flush=True,
    )


if __name__ == "__main__":
    for name in sys.argv[1:] or ("nuclei", "classifier", "val"):
        {"nuclei": nuclei, "classifier": classifier, "val": val}[name]()
