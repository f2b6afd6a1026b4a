"""What is measured on the nuclei of one picture or slide, and the tables of it."""

import csv
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from io import StringIO

import numpy as np
from numpy.typing import NDArray

from pillion.reports.result import Finding

LARGE = 90  # a percentile: pathologists grade by the worst nuclei, and not by the mean
# Nuclei that the watershed could not part are large and lobed. A giant nucleus is only large.
CLUMP_AREA, CLUMP_ROUNDNESS = 2.5, 0.7  # the first in medians
FILES = ("nuclei.csv", "measures.csv")
COLUMNS = ("finding", "row", "column", "area_px", "perimeter_px", "area_um2", "perimeter_um")

Column = NDArray[np.float64]


@dataclass(frozen=True)
class Nuclei:
    """In pixels of the source. Areas are those of the fields that were read."""

    table: Mapping[str, Column]  # row, column, area, perimeter, staining and cut, by an edge
    tissue: float
    cytoplasm: float
    micrometers: float | None  # to a pixel

    @property
    def roundness(self) -> Column:
        return np.minimum(4 * np.pi * self.table["area"] / self.table["perimeter"] ** 2, 1)

    @property
    def clumps(self) -> NDArray[np.bool_]:
        areas = self.table["area"]
        typical = np.median(areas) if len(areas) else 0
        return (areas > CLUMP_AREA * typical) & (self.roundness < CLUMP_ROUNDNESS)

    def measures(self) -> dict[str, float]:
        """Sizes and shapes leave out clumps, and the nuclei that the picture's edge cuts."""
        table, scale = self.table, self.micrometers
        count, whole = len(table["area"]), (table["cut"] == 0) & ~self.clumps
        density = count / max(self.tissue, 1) * 1e6 / (scale or 1) ** 2
        found: dict[str, float] = {"nuclei": count}
        found["density_per_mm2" if scale else "density_per_mpx"] = round(density)
        if not whole.any():
            return found
        length, square = ("um", "um2") if scale else ("px", "px")
        areas, roundness = table["area"][whole] * (scale or 1) ** 2, self.roundness[whole]
        figures = {
            f"area_{square}": areas.mean(),
            f"large_area_{square}": np.percentile(areas, LARGE),
            f"perimeter_{length}": table["perimeter"][whole].mean() * (scale or 1),
            "size_variation": areas.std() / areas.mean(),
            "roundness": roundness.mean(),
            "irregularity": np.percentile(1 / roundness, LARGE),
            "staining": table["staining"][whole].mean(),
            "clumps": self.clumps.mean(),
            "nucleus_to_cytoplasm": table["area"].sum() / max(self.cytoplasm, 1),
        }
        return found | {name: float(value) for name, value in figures.items()}


def tables(counted: Sequence[tuple[Finding, Nuclei]]) -> dict[str, bytes]:
    """A row for each nucleus, and one for each picture. No cell holds text from a header."""
    each = csv.writer(nuclei := StringIO())
    each.writerow([*COLUMNS, "roundness", "staining", "cut", "clump"])
    for finding, one in counted:
        table, count = one.table, len(one.roundness)
        sizes = [table[name].round(1).tolist() for name in ("row", "column", "area", "perimeter")]
        for name, power in (("area", 2), ("perimeter", 1)):
            scale = one.micrometers
            sizes.append((table[name] * scale**power).round(2).tolist() if scale else [""] * count)
        looks = [values.round(3).tolist() for values in (one.roundness, table["staining"])]
        flags = [values.astype(int).tolist() for values in (table["cut"], one.clumps)]
        each.writerows(zip([finding.number] * count, *sizes, *looks, *flags, strict=True))
    rows = [{"finding": one.number, "picture": one.view, **one.measures} for one, _ in counted]
    whole = csv.DictWriter(measures := StringIO(), [*{name: 0 for row in rows for name in row}])
    whole.writeheader()
    whole.writerows(rows)
    return dict(zip(FILES, (one.getvalue().encode() for one in (nuclei, measures)), strict=True))
