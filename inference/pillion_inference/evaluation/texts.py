"""How close written texts are to the true ones. Every figure is from 0 to 1, but WER."""

from collections import Counter
from collections.abc import Sequence

import jiwer
import numpy as np
from sacrebleu.metrics.bleu import BLEU

from pillion_inference.captioning.mentions import asserted

RUN_WEIGHT = 1.2  # ROUGE-W's usual exponent

Words = Sequence[str]


def text_figures(written: Sequence[Words], true: Sequence[Words]) -> dict[str, float]:
    pairs = list(zip(written, true, strict=True))
    figures = {f"BLEU-{n}": bleu(written, true, n) for n in range(1, 5)}
    for n in (1, 2):
        figures[f"ROUGE-{n}"] = float(np.mean([rouge_n(*pair, n) for pair in pairs]))
    for name, weight in (("ROUGE-L", 1), ("ROUGE-W", RUN_WEIGHT)):
        figures[name] = float(np.mean([rouge_w(*pair, weight) for pair in pairs]))
    figures["WER"] = jiwer.wer([*map(" ".join, true)], [*map(" ".join, written)])
    said = [(asserted(one), asserted(other)) for one, other in pairs]
    figures["finding F1"] = _f1(
        sum(len(one & other) for one, other in said),
        sum(len(one) + len(other) for one, other in said),
    )
    return figures


def bleu(written: Sequence[Words], true: Sequence[Words], order: int = 4) -> float:
    """Over the whole corpus, without smoothing."""
    metric = BLEU(force=True, tokenize="none", smooth_method="none", max_ngram_order=order)
    scored = metric.corpus_score([*map(" ".join, written)], [[*map(" ".join, true)]])
    return float(scored.score / 100)


def rouge_n(written: Words, true: Words, n: int) -> float:
    one, other = (
        Counter(tuple(words[i : i + n]) for i in range(len(words) - n + 1))
        for words in (written, true)
    )
    return _f1((one & other).total(), one.total() + other.total())


def rouge_w(written: Words, true: Words, weight: float) -> float:
    """F1 of the longest common subsequence, where a run of k words counts k ** weight."""
    above = [(0.0, 0)] * (len(true) + 1)  # the score, and the run that ends there
    for word in written:
        row = [(0.0, 0)]
        for index, other in enumerate(true):
            score, run = above[index]
            if word == other:
                row.append((score + (run + 1) ** weight - run**weight, run + 1))
            else:
                row.append((max(above[index + 1][0], row[-1][0]), 0))
        above = row
    return _f1(above[-1][0] ** (1 / weight), len(written) + len(true))


def _f1(shared: float, total: int) -> float:
    return 2 * shared / total if total else 0.0
