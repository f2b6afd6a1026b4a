"""The cases of a recipe's data sets, prepared once and drawn by their shares."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Generic, TypeVar

import numpy as np

from pillion_inference.analyses import UnusableImageError
from pillion_inference.cases import read_cases

T = TypeVar("T")


class Pools(Generic[T]):
    """`prepare` turns a case from `read` into any number of items."""

    def __init__(
        self,
        data: Path,
        shares: dict[str, float],
        prepare: Callable[[Any], list[T]],
        read: Callable[[Path, str], Iterator[Any]] = read_cases,
    ) -> None:
        def items(name: str, split: str) -> Iterator[T]:
            for case in read(data / name, split):
                try:
                    yield from prepare(case)
                except UnusableImageError as error:
                    raise ValueError(f"{name}/{case.name}: {error}") from None

        self.train = {name: list(items(name, "train")) for name in shares}
        if empty := [name for name, pool in self.train.items() if not pool]:
            raise ValueError(f"no usable case of {', '.join(empty)} has the split 'train'")
        self.val = {name: pool for name in shares if (pool := list(items(name, "val")))}
        self._shares = np.array(list(shares.values())) / sum(shares.values())

    def draw(self, random: np.random.Generator) -> T:
        pool = list(self.train.values())[random.choice(len(self._shares), p=self._shares)]
        return pool[random.integers(len(pool))]

    def mean_over_val(self, score: Callable[[T], float]) -> dict[str, float]:
        return {name: float(np.mean([*map(score, pool)])) for name, pool in self.val.items()}
