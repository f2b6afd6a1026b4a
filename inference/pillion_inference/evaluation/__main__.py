"""The process behind `pillion evaluate`: MODEL DATA OUT SPLIT."""

import json
import sys
from pathlib import Path

import yaml

from pillion_inference.evaluation import captioners, classifiers, outliners
from pillion_inference.models.folders import RECIPE, best_device, kind_of, model_folder
from pillion_inference.models.library import Library
from pillion_inference.pretrained import MissingEncoderError

EVALUATORS = {"classifier": classifiers.evaluate, "captioner": captioners.evaluate}


def main(model_name: str, data: str, out: str, split: str) -> None:
    model, folder = model_folder(model_name), Path(out)
    try:
        evaluate = EVALUATORS.get(str(kind_of(model / RECIPE)), outliners.evaluate)
        folder.mkdir(parents=True, exist_ok=True)
        evaluation = evaluate(model, Library(best_device()), Path(data), split, folder)
    except (OSError, ValueError, yaml.YAMLError, MissingEncoderError) as error:
        sys.exit(f"Cannot evaluate: {error}")
    text = f"# {evaluation.model}, split {split}\n\n{evaluation.markdown}\n"
    (folder / "report.md").write_text(text, "utf-8")
    figures = {"model": evaluation.model, "cases": evaluation.cases, "figures": evaluation.figures}
    (folder / "figures.json").write_text(json.dumps(figures, indent=2) + "\n")
    print(f"{text}\nThe tables and plots are in {out}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
