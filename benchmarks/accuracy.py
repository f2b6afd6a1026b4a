"""Every model on its val cases, from DICOM in to SEG out: `python -m benchmarks.accuracy [SET...]`.

A miss or a withheld result counts as 0.
"""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np
import pydicom

from pillion_inference.analyses import Lesion, Segmentation
from pillion_inference.evaluation import outline_report as report
from pillion_inference.evaluation.scoring import score
from tests.support.breasts import case_picture
from tests.support.processes import pillion
from tests.support.studies import case_series, seg_labels, val_cases, write

SETS = (
    "brain-lgg",
    "brain-brats",
    "brain-brats+sequences",
    "brain-normal",
    "breast-cbis-ddsm",
    "breast-inbreast",
    "breast-mias",
    "breast-busi",
)
EAGER = {"PILLION_MAMMOGRAPHY_MIN_SCORE": "0.3"}


def main(names):
    for name in names or SETS:
        cases = val_cases(name.removesuffix("+sequences"))
        with tempfile.TemporaryDirectory() as temporary:
            folder, studies = Path(temporary), []
            for case in cases:
                studies.append([case_picture(case)] if "breast" in name else case_series(case))
                write(studies[-1], folder / "in")
                for sequence in case.scan.companions if "+" in name else ():
                    write(case_series(case, sequence), folder / "in")
            models, found = analyze(folder, studies, {})
            mammograms = studies[0][0].Modality == "MG"
            eager = analyze(folder, studies, EAGER)[1] if mammograms else found
        scored = [
            score(*triple, parts="+" in name) for triple in zip(cases, found, eager, strict=True)
        ]
        print(f"## {name}: {', '.join(sorted(models))}\n\n{report.markdown(scored)}\n")
        if dice := sorted(round(one.metrics["Dice"], 2) for one in scored if one.metrics):
            print(f"Median Dice {np.median(dice):.2f}; the lowest are {dice[:6]}.\n", flush=True)


def analyze(folder, studies, environment):
    pillion(
        "analyze", folder / "in", "--out", folder / "out", env=environment, check=True, timeout=None
    )
    models, found = set(), []
    for series in studies:
        results = folder / "out" / series[0].StudyInstanceUID
        (result,) = json.loads((results / "result.json").read_text())["results"]
        models.add(str(result["model"]))
        labels = np.zeros((len(series), series[0].Rows, series[0].Columns), np.uint8)
        if (results / "seg.dcm").exists():
            labels = seg_labels(pydicom.dcmread(results / "seg.dcm"), series)
        lesions, parts = [Lesion(one["score"]) for one in result["findings"]], None
        if result["analysis"] == "brain":  # its segments are parts, and not lesions
            parts = labels if "brain-parts" in result["model"] else None
            labels, lesions = np.minimum(labels, 1), lesions[:1]
        segmentation = Segmentation(labels, lesions, result["quality"], result["reason"], parts)
        found.append(None if result["outcome"] == "declined" else segmentation)
    return models, found


if __name__ == "__main__":
    main(sys.argv[1:])
