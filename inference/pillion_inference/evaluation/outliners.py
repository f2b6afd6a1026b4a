"""An outlining model against labelled cases, run as the worker runs it."""

from dataclasses import replace
from pathlib import Path

from rich.progress import track

from pillion_inference.analyses import Segmentation, UnusableImageError, histology, skin
from pillion_inference.analyses.catalog import ANALYSES, PARTS_MODEL, Job, analysis_of
from pillion_inference.cases import read_cases
from pillion_inference.cases.case import Case
from pillion_inference.evaluation import outline_report
from pillion_inference.evaluation.scoring import Scored, score
from pillion_inference.evaluation.tables import Evaluation, require_cases
from pillion_inference.models.folders import RECIPE, kind_of
from pillion_inference.models.library import Library

EAGER_SCORE = 0.15  # low enough for several false marks in a picture


def evaluate(model: Path, library: Library, data: Path, split: str, out: Path) -> Evaluation:
    kind = kind_of(model / RECIPE) or "brain-flair"
    library = replace(library, replaced={kind: model})
    cases = track(read_cases(data, split), "Evaluating", total=None)
    scored = [evaluate_case(case, kind, library) for case in cases]
    require_cases(scored, data, split)
    outline_report.write_table(scored, out / "cases.csv")
    outline_report.draw_plots(scored, out / "plots.png")
    outline_report.draw_worst(scored, out / "worst.png")
    figures, text = outline_report.figures(scored), outline_report.markdown(scored)
    return Evaluation(library.signature or kind, len(scored), figures, text)


def evaluate_case(case: Case, kind: str, library: Library) -> Scored:
    """`library` has the model under the name of its kind."""
    brain, parts = kind.startswith("brain"), kind == PARTS_MODEL
    case.require(planar=not brain)
    scan = case.scan if parts else replace(case.scan, companions={})

    def run(min_score: float | None) -> Segmentation | None:
        if kind == skin.THRESHOLD_METHOD:  # alone, so that it can be tried on any pictures
            return skin.by_threshold(scan)
        if kind == "nuclei":  # likewise: no tissue is turned away for not being breast
            return histology.outline(library.outliner(kind), scan)
        try:
            job = Job(library, scan, "brain-flair" if parts else kind, min_score)
            return ANALYSES[analysis_of(kind)].run(job)
        except UnusableImageError:
            return None

    found = run(None)
    eager = run(EAGER_SCORE) if kind in ("mammography", "breast-ultrasound") else found
    return score(case, found, eager, parts=parts, lesions=kind != "nuclei")
