"""Dice on the val patients, from DICOM in to SEG out: `python -m benchmarks.accuracy`."""

import json
import tempfile
from pathlib import Path

import numpy as np
import pydicom

from tests.support.processes import pillion
from tests.support.studies import case_series, seg_mask, val_cases, write


def main() -> None:
    print("| Set | Scans | Mean Dice (95% interval) | Median | Lowest | Outcomes |")
    print("| --- | --- | --- | --- | --- | --- |")
    for name in ("brain-lgg", "brain-brats", "brain-normal"):
        with tempfile.TemporaryDirectory() as folder:
            scores, outcomes, model = evaluate(name, Path(folder))
        means = np.random.default_rng(0).choice(scores, (10_000, len(scores))).mean(axis=1)
        low, high = np.percentile(means, [2.5, 97.5])
        counts = ", ".join(f"{outcomes.count(one)} `{one}`" for one in sorted(set(outcomes)))
        dice = f"{np.mean(scores):.3f} ({low:.2f} to {high:.2f})"
        dice += f" | {np.median(scores):.3f} | {min(scores):.3f}"
        has_tumors = any(case.tumor.any() for case in val_cases(name))
        print(f"| `{name}` | {len(scores)} | {dice if has_tumors else 'no tumor | |'} | {counts} |")
    print(f"\nModel {model}")


def evaluate(name: str, folder: Path) -> tuple[list[float], list[str], str]:
    """A miss or a withheld result scores 0."""
    studies = [(case, case_series(case)) for case in val_cases(name)]
    for _, series in studies:
        write(series, folder / "in")
    pillion("analyze", folder / "in", "--out", folder / "out", check=True)
    scores, outcomes = [], []
    for case, series in studies:
        results = folder / "out" / series[0].StudyInstanceUID
        (result,) = json.loads((results / "result.json").read_text())["results"]
        outcomes.append(result["outcome"])
        seg = results / "seg.dcm"
        scores.append(case.dice(seg_mask(pydicom.dcmread(seg), series)) if seg.exists() else 0.0)
    return scores, outcomes, result["model"]


if __name__ == "__main__":
    main()
