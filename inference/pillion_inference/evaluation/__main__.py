"""The process behind `pillion evaluate`: MODEL DATA OUT SPLIT."""

import json
import sys
from pathlib import Path

import yaml
from rich.progress import track

from pillion_inference.analyses import Segmentation, UnusableImageError, catalog
from pillion_inference.cases import read_cases
from pillion_inference.cases.case import Case
from pillion_inference.evaluation import report
from pillion_inference.evaluation.scoring import Scored, score
from pillion_inference.models import SHIPPED, Model, best_device, load_model, model_folder

EAGER_SCORE = 0.15  # low enough for several false marks in a picture


def main(model_name: str, data: str, out: str, split: str) -> None:
    try:
        model, parts = load_model(model_folder(model_name), best_device()), None
        if model.recipe.kind == "brain-parts":
            model, parts = load_model(SHIPPED / "brain-flair", model.device), model
        cases = track(read_cases(Path(data), split), "Evaluating", total=None)
        scored = [_evaluate(case, model, parts) for case in cases]
        if not scored:
            raise ValueError(f"no case of {data} has the split {split!r}")
        folder = Path(out)
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, ValueError, yaml.YAMLError) as error:
        sys.exit(f"Cannot evaluate: {error}")
    name = f"{model.name}+{parts.name}" if parts else model.name
    text = f"# {name}, split {split}\n\n{report.markdown(scored)}\n"
    (folder / "report.md").write_text(text, "utf-8")
    figures = {"model": name, "cases": len(scored), "figures": report.figures(scored)}
    (folder / "figures.json").write_text(json.dumps(figures, indent=2) + "\n")
    report.write_table(scored, folder / "cases.csv")
    report.draw_plots(scored, folder / "plots.png")
    report.draw_worst(scored, folder / "worst.png")
    print(f"{text}\nTables, plots and the worst cases are in {out}.")


def _evaluate(case: Case, model: Model, parts: Model | None) -> Scored:
    case.require(planar=model.detector is not None)

    def run(one: Model) -> Segmentation | None:
        try:
            return catalog.analyze(one, case.scan, parts)
        except UnusableImageError:
            return None

    found = run(model)
    eager = run(model.marking_from(EAGER_SCORE)) if model.detector else found
    return score(case, found, eager, parts=parts is not None)


if __name__ == "__main__":
    main(*sys.argv[1:])
