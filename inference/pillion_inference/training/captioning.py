"""Teaching the decoder to write, from coded terms or from pictures."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from pillion_inference.analyses.squares import gray
from pillion_inference.captioning.decoder import Prompt
from pillion_inference.captioning.mentions import asserted, mentions
from pillion_inference.captioning.search import LONGEST
from pillion_inference.captioning.words import FEWEST_USES, PAD, Vocabulary, sentences
from pillion_inference.cases.pictures import read_picture
from pillion_inference.cases.reports import Report, read_reports
from pillion_inference.evaluation.texts import bleu
from pillion_inference.models.captioners import (
    LEXICON,
    PLAIN,
    Captioner,
    CaptionerRecipe,
    Lexicon,
    regions_of,
)
from pillion_inference.models.folders import WEIGHTS
from pillion_inference.models.library import load_encoder
from pillion_inference.training.pools import Pools
from pillion_inference.training.run import Run
from pillion_inference.training.trainer import Trainer, mixed_precision

IMPRESSION_SHARE = 0.35
PLAIN_SHARE = 0.25
LONGEST_PLAIN = 12  # words of a sentence
PLACE_WORDS = ("in", "at", "on", "within", "which", "measuring")  # what follows says where or how
SORTED_BATCHES = 8  # texts of a like length are batched together, which halves the padding
SMOOTHING = 0.05


@dataclass(frozen=True)
class Seen:
    report: Report
    regions: Tensor | None


def seen(report: Report, recipe: CaptionerRecipe, device: torch.device) -> list[Seen]:
    """Nothing, if the report lacks what this model writes from."""
    if recipe.source == "terms":
        return [Seen(report, None)] if report.terms else []
    if not report.picture:
        return []
    (square,) = gray(read_picture(report.picture, color=False).to(device))
    return [Seen(report, regions_of(load_encoder(device), square))]


def stages(recipe: CaptionerRecipe, run: Run) -> Iterator[tuple[str, Trainer]]:
    run.claim_folder(recipe, "source", "width")
    pools = Pools(
        run.data,
        recipe.training.data,
        lambda report: seen(report, recipe, run.device),
        read_reports,
    )
    lexicon = _lexicon(pools, run.start or run.out)
    lexicon.write(run.out / LEXICON)
    torch.manual_seed(recipe.training.seed)
    task = CaptioningTask(Captioner.untrained(recipe, lexicon), pools, run.device)
    run.begin(task.network, WEIGHTS)
    yield "decoder", Trainer(task, recipe.training, run.out / WEIGHTS)


class CaptioningTask:
    def __init__(self, captioner: Captioner, pools: Pools[Seen], device: torch.device) -> None:
        self.captioner, self.pools, self.device = captioner, pools, device
        self.network = captioner.decoder.to(device)
        every = (one for pool in pools.train.values() for one in pool)
        self._with_findings = [one for one in every if self._findings(one.report)]

    def losses(self, random: np.random.Generator) -> Iterator[Tensor]:
        size = self.captioner.recipe.training.batch
        while True:
            drawn = [self._example(random) for _ in range(size * SORTED_BATCHES)]
            drawn.sort(key=lambda example: len(example[1]))
            for start in random.permutation(SORTED_BATCHES) * size:
                prompts, texts = zip(*drawn[start : start + size], strict=True)
                words = pad_sequence(list(texts), True).to(self.device)
                with mixed_precision(self.device):
                    logits, _ = self.network(words[:, :-1], self.network.remember(list(prompts)))
                total = functional.cross_entropy(
                    logits.float().flatten(0, 1),
                    words[:, 1:].flatten(),
                    ignore_index=PAD,
                    reduction="sum",
                    label_smoothing=SMOOTHING,
                )
                yield total * SORTED_BATCHES / sum(len(text) for _, text in drawn)

    def validate(self) -> dict[str, float]:
        """BLEU-4 of the findings, by greedy search."""
        scores = {}
        for name, pool in self.pools.val.items():
            if pool := [one for one in pool if "findings" in one.report.sections]:
                prompts = [self.captioner.prompt(one.report.terms, one.regions) for one in pool]
                written = [best for best, *_ in self.captioner.write(prompts, "findings", 1)]
                scores[name] = bleu(written, [one.report.sections["findings"] for one in pool])
        return scores

    def _example(self, random: np.random.Generator) -> tuple[Prompt, Tensor]:
        plain = bool(self._with_findings) and random.random() < PLAIN_SHARE
        one = self.pools.draw(random)
        if plain and random.random() < 0.5:  # few reports have any of a classifier's findings
            one = self._with_findings[random.integers(len(self._with_findings))]
        sections = one.report.sections
        section = list(sections)[-1 if random.random() < IMPRESSION_SHARE else 0]
        terms, words = one.report.terms, sections[section]
        if plain:
            words = plain_text(words, self._findings(one.report), self.captioner.recipe.unsaid)
            terms = self.captioner.plain_terms(asserted(words))
        text = self.captioner.words.numbers([f"<{section}>", *words[:LONGEST], "<end>"])
        return self.captioner.prompt(terms, one.regions), text

    def _findings(self, report: Report) -> set[str]:
        coded = {term[0] for term in report.terms}
        return {name for name, term in self.captioner.recipe.headings.items() if term in coded}


def plain_text(words: Sequence[str], found: set[str], unsaid: Sequence[str]) -> list[str]:
    """The short sentences that speak of a classifier's findings, without where and how large."""
    kept = []
    for sentence in sentences(words):
        sentence = list(takewhile(lambda word: word not in PLACE_WORDS, sentence))
        sentence = [word for word in sentence if word not in unsaid]
        said = mentions(sentence)
        agrees = said and all(yes == (name in found) for name, yes in said.items())
        if agrees and len(sentence) <= LONGEST_PLAIN and "xxxx" not in sentence:
            kept += [*sentence, "."]
    return kept


def _lexicon(pools: Pools[Seen], earlier: Path) -> Lexicon:
    """Weights that were trained before keep their words."""
    if (earlier / WEIGHTS).exists():
        return Lexicon.read(earlier / LEXICON)
    reports = [one.report for pool in pools.train.values() for one in pool]
    words = (word for one in reports for text in one.sections.values() for word in text)
    terms = [word for one in reports for term in one.terms for word in term]
    return Lexicon(
        words=Vocabulary.of(words).words, terms=Vocabulary.of([*terms, *PLAIN * FEWEST_USES]).words
    )
