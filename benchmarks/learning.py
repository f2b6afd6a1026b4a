"""What ten corrected outlines do for a hospital that the model never saw.

`python -m benchmarks.learning` trains that model once, into runs/learning, and then takes the
patients through the service and its commands. A miss or a withheld result counts as 0.
"""

import os
import subprocess
import tempfile
from contextlib import closing, contextmanager
from pathlib import Path

import torch

from pillion.demo.pacs import StandInPacs, free_port
from pillion_inference.cases import read_cases
from pillion_inference.evaluation.overlap import mean_with_interval
from pillion_inference.models.folders import RECIPE, SHIPPED, WEIGHTS
from pillion_inference.models.recipe import Recipe
from tests.support.drawn import by_dcmqi
from tests.support.processes import PILLION, Service, pillion
from tests.support.studies import DATA, case_series, dice, seg_mask

HOSPITAL = "-HT-"
CORRECTED = 10  # the first, in the order of their ids
BASE_STEPS = 1200
RUN = Path("runs/learning")
BASE = RUN / "base"


def main():
    train_base()
    train, val = (list(read_cases(DATA / "brain-lgg", split)) for split in ("train", "val"))
    own = sorted((one for one in train + val if HOSPITAL in one.name), key=lambda one: one.name)
    known = sorted((one for one in train if HOSPITAL not in one.name), key=lambda one: one.name)
    tests = {
        "the hospital's other patients": own[CORRECTED:],
        "other hospitals' val patients": [one for one in val if HOSPITAL not in one.name],
    }
    with tempfile.TemporaryDirectory() as name:
        before = measure(Path(name), tests, BASE)
    report("Before", before)
    # The control tells what the hospital's patients add from what any more steps would.
    for title, cases in (("After", own), ("Control: patients that it had learned from", known)):
        with tempfile.TemporaryDirectory() as name:
            started = cpu_minutes()
            learn(Path(name), cases[:CORRECTED])
            print(f"The loop took {cpu_minutes() - started:.1f} minutes of CPU.")
            report(title, measure(Path(name), tests), before)


def train_base():
    checkpoint = (BASE / WEIGHTS).with_suffix(".checkpoint")
    if checkpoint.exists() and torch.load(checkpoint, "cpu")["progress"][0] == BASE_STEPS:
        return
    recipe = Recipe.read(SHIPPED / "brain-flair" / RECIPE)
    recipe.flair_check = recipe.decision.max_strangeness = None
    recipe.training.steps, recipe.training.validate_every = BASE_STEPS, 600
    recipe.training.learning_rate = 0.004
    for name in recipe.training.data:
        folder = RUN / "data" / name
        folder.mkdir(parents=True, exist_ok=True)
        for file in (DATA / name).iterdir():
            if file.name == "cases.csv":
                rows = file.read_text().splitlines(keepends=True)
                (folder / file.name).write_text("".join(r for r in rows if HOSPITAL not in r))
            elif HOSPITAL not in file.name and not (folder / file.name).exists():
                (folder / file.name).symlink_to(file)
    recipe.write(RUN / RECIPE)
    run("train", RUN / RECIPE, "--data", RUN / "data", "--out", BASE)


def learn(folder, cases):
    with serving(folder, BASE) as (service, _):
        for case in cases:
            series = case_series(case)
            for objects in (series, [by_dcmqi(series, case.mask, case.grid.affine)]):
                service.send(objects)
                service.settle(series)
    run("export", "--out", folder / "cases", "--data-dir", service.data)
    run("train", "--from", BASE, "--data", folder / "cases", "--out", folder / "tuned")
    promote(folder / "tuned", service)


def measure(folder, tests, model=None):
    """Each patient's Dice, from the SEG that the PACS gets."""
    with serving(folder, model) as (service, pacs):

        def score(case):
            pacs.received.clear()
            service.send(series := case_series(case))
            service.settle(series)
            segs = [one for one in pacs.received if one.Modality == "SEG"]
            return float(dice(seg_mask(segs[0], series), case.mask)) if segs else 0.0

        return {title: {one.name: score(one) for one in cases} for title, cases in tests.items()}


@contextmanager
def serving(folder, model):
    with closing(StandInPacs(free_port())) as pacs:
        service = Service(folder, "--pacs", pacs.address, learning=True)
        try:
            service.wait_ready()
            if model:
                promote(model, service)
            yield service, pacs
        finally:
            service.process.terminate()  # it waits for its worker, whose CPU time then counts
            service.process.wait()


def promote(model, service):
    added = pillion("models", "add", model, "--data-dir", service.data, check=True)
    run("models", "promote", added.stdout.split()[1], "--data-dir", service.data)


def run(*words):
    subprocess.run([PILLION, *words], check=True)


def cpu_minutes():
    """Of this process, which plays the PACS, and of all that it has started and seen end."""
    return sum(os.times()[:4]) / 60


def report(title, scores, before=None):
    print(f"\n## {title}\n")
    for name, own in scores.items():
        line = "Dice {:.3f} ({:.3f} to {:.3f})".format(*mean_with_interval([*own.values()], [*own]))
        if before:
            gains = [own[patient] - before[name][patient] for patient in own]
            line += ", change {:+.3f} ({:+.3f} to {:+.3f})".format(
                *mean_with_interval(gains, [*own])
            )
        print(f"{len(own)} of {name}: {line}\n  {[round(one, 2) for one in own.values()]}")
    print(flush=True)


if __name__ == "__main__":
    main()
