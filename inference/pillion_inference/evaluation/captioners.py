"""A captioner against true reports, beside the best report that never changes."""

from collections import Counter
from dataclasses import replace
from pathlib import Path

from rich.progress import track

from pillion_inference.captioning.words import SECTIONS
from pillion_inference.cases.reports import Report, read_reports
from pillion_inference.evaluation.tables import Evaluation, markdown_table, require_cases, write_csv
from pillion_inference.evaluation.texts import bleu, text_figures
from pillion_inference.models.library import Library
from pillion_inference.training.captioning import seen

BATCH = 32
CONSTANTS_TRIED = 100
SOURCES = {
    "terms": "Terms-to-text: written from each report's true coded terms, before the draft check. "
    "These are not image-to-report scores.",
    "pictures": "Image-to-report: written from each picture alone, before the draft check.",
}


def evaluate(folder: Path, library: Library, data: Path, split: str, out: Path) -> Evaluation:
    model = replace(library, replaced={"": folder}).captioner("")
    reports = track(read_reports(data, split), "Reading", total=None)
    cases = [one for report in reports for one in seen(report, model.recipe, library.device)]
    require_cases(cases, data, split)
    figures: dict[str, dict[str, float]] = {}
    rows = [["case", "section", "true", "greedy", "beam"]]
    for section in SECTIONS:
        if not (own := [one for one in cases if section in one.report.sections]):
            continue
        true = [one.report.sections[section] for one in own]
        prompts = [model.prompt(one.report.terms, one.regions) for one in own]
        batches = [prompts[start : start + BATCH] for start in range(0, len(own), BATCH)]
        written = {
            name: [texts[0] for batch in batches for texts in model.write(batch, section, beam)]
            for name, beam in (("greedy", 1), ("beam", model.recipe.search.beam))
        }
        for one, *texts in zip(own, true, *written.values(), strict=True):
            rows.append([one.report.name, section, *map(" ".join, texts)])
        if constant := _best_constant([*read_reports(data, "train")], section, true):
            written['constant "normal"'] = [constant] * len(true)
        figures |= {f"{section}, {name}": text_figures(one, true) for name, one in written.items()}
    write_csv(out / "cases.csv", rows)
    names = list(next(iter(figures.values())))
    table = markdown_table(
        ["Text", *names],
        ([row, *(f"{v:.3f}" for v in own.values())] for row, own in figures.items()),
    )
    text = f"{len(cases)} reports. {SOURCES[model.recipe.source]}\n\n{table}"
    return Evaluation(model.name, len(cases), figures, text)


def _best_constant(train: list[Report], section: str, true: list[list[str]]) -> list[str]:
    """Chosen with hindsight from the commonest normal reports, so that it is hard to beat."""
    texts = (one.sections[section] for one in train if one.normal and section in one.sections)
    commonest = Counter(map(tuple, texts)).most_common(CONSTANTS_TRIED)
    candidates = (list(text) for text, _ in commonest)
    return max(candidates, key=lambda text: bleu([text] * len(true), true), default=[])
