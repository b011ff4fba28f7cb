"""Estimators that are tested on a table of bins: the plug-in, its corrections, and KSG."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from interplex.analytics.information.estimators.binning import bin_codes
from interplex.analytics.information.estimators.counting import (
    Counts,
    bin_totals,
    count_tile,
    fill_table,
    shared_samples,
    sum_margins,
)
from interplex.analytics.information.estimators.neighbours import neighbour_tile, untied
from interplex.analytics.information.estimators.protocol import Estimates, Tile, linfoot
from interplex.analytics.information.samples.tables import FEWEST_SAMPLES, Values
from interplex.analytics.information.significance.independence import normal_scores
from interplex.analytics.information.significance.levels import SCORES, one_sided_levels
from interplex.analytics.information.significance.serial import Memory, rearranged
from interplex.analytics.kernels.jit import kernel, strict_kernel
from interplex.analytics.kernels.parallel import map_tasks, spans
from interplex.core.errors import check_count

BINNED = ("plugin", "miller_madow", "shrinkage", "ksg")
MOST_NEIGHBOURS = 50
_LINKS_IN_TASK = 2**14


@dataclass(frozen=True, eq=False)
class Binned:
    """A method, and the bin codes of all variables, with one row for each."""

    name: str
    codes: np.ndarray
    #: For "ksg", standardised values without ties.
    points: np.ndarray | None = None
    k: int = 3
    min_samples: int = FEWEST_SAMPLES
    normalise: bool = False
    serial: bool = False
    #: Whether estimates come with a trend, which takes further products.
    signed: bool = False

    @classmethod
    def of(
        cls,
        tables: Sequence[Values],
        name: str = "plugin",
        bins: Any = None,
        binning: str = "frequency",
        min_samples: int = FEWEST_SAMPLES,
        k: int = 3,
    ) -> "Binned":
        """Stack the variables of tables that have the same samples."""
        samples = tables[0].shape[1]
        check_count("k", k, most=min(MOST_NEIGHBOURS, samples - 1) if name == "ksg" else None)
        points = untied(tables) if name == "ksg" else None
        codes = np.concatenate([bin_codes(values, bins, binning) for values in tables])
        return cls(name, codes, points, int(k), int(min_samples))

    @property
    def variables(self) -> int:
        return len(self.codes)

    @property
    def samples(self) -> int:
        return self.codes.shape[1]

    @cached_property
    def gaps(self) -> bool:
        return bool(self.codes.min() == 0)

    @cached_property
    def varies(self) -> np.ndarray:
        """Whether each variable takes more than one value, or bin."""
        if self.points is not None:
            return np.fmax.reduce(self.points, axis=1) > np.fmin.reduce(self.points, axis=1)
        return self.codes.max(axis=1) - 1 > (self.codes - 1).min(axis=1)

    @cached_property
    def scarce(self) -> np.ndarray:
        """Whether each variable has too few values for any estimate."""
        return np.count_nonzero(self.codes, axis=1) < self.min_samples

    @property
    def constant(self) -> np.ndarray:
        return ~self.varies & ~self.scarce

    @cached_property
    def memory(self) -> Memory | None:
        return Memory.of(self.codes) if self.serial else None

    @property
    def tile_side(self) -> int:
        """Large enough to repay a tile's set-up, and small enough to interrupt."""
        if self.name == "ksg":
            return 32 if self.samples <= 4096 else 4
        if self.samples > 2**13:
            return 128 if self.samples <= 2**18 else 32
        return 256 if self.gaps or self.samples > 4096 else 512

    def tile_order(self) -> np.ndarray:
        """Variables with like margins go together, so that a tile needs few nulls."""
        return np.lexsort(np.sort(bin_totals(self.codes), axis=1).T)

    def ready(self, tested: bool = True) -> "Binned":
        """Do now, on all threads, what each task would do again."""
        _ = tested and self.memory
        return self

    def take(self, samples: np.ndarray) -> "Binned":
        """The same bins on some samples."""
        points = None if self.points is None else self.points.take(samples, axis=1)
        return replace(self, codes=self.codes.take(samples, axis=1), points=points)

    def shuffled(self, generator: np.random.Generator) -> "Binned":
        """Independent variables with the same margins, to be estimated but not tested."""
        part = "codes" if self.points is None else "points"
        changed: Any = {part: rearranged(getattr(self, part), generator, self.serial)}
        return replace(self, **changed)

    def estimate(self, tile: Tile) -> Estimates:
        """The plug-in's state is its counts and estimates, which its test reuses."""
        trend = None
        if self.signed:
            trend = _covariances(self.codes[tile.rows], self.codes[tile.columns])
        if self.points is None:
            values, counts = self._from_bins(tile, self.name, self.normalise)
            reusable = self.name == "plugin" and not self.normalise
            return Estimates(values, trend, (values, counts) if reusable else None)
        rows, columns = self.points[tile.rows], self.points[tile.columns]
        values = neighbour_tile(rows, columns, self.k, tile.triangle)
        values[~self.varies[tile.rows]] = values[:, ~self.varies[tile.columns]] = 0
        if self.gaps:
            shared = np.isfinite(rows) @ np.isfinite(columns).T.astype(float)
            values[shared < self.min_samples] = np.nan
        return Estimates(linfoot(values) if self.normalise else values, trend)

    def levels(
        self, tile: Tile, estimates: Estimates, wanted: np.ndarray, least: int
    ) -> np.ndarray:
        """The test of the pairs' binned tables, whichever estimator weighs the links."""
        values, counts = estimates.state or self._from_bins(tile, "plugin", False)
        if self.memory is not None:
            values = self.memory.discount(values, shared_samples(counts), tile)
        if not wanted.all():
            values = np.where(wanted, values, 0)
        levels = one_sided_levels(normal_scores(values, counts, self.samples, SCORES[least]))
        return levels * (levels >= least)

    def describe(self, links: np.ndarray) -> dict[str, np.ndarray]:
        """For chosen links: the shared samples `n`, and the `sign` of the trend of their bins."""
        ends = (links[end].astype(np.int64) for end in ("source", "target"))
        found = list(map_tasks(_describe, (self.codes, *ends), spans(len(links), _LINKS_IN_TASK)))
        n, sign = np.concatenate([np.empty((2, 0), np.int64), *found], axis=1)
        return {"n": n, "sign": sign}

    def _from_bins(self, tile: Tile, name: str, normalise: bool) -> tuple[np.ndarray, Counts]:
        rows, columns = self.codes[tile.rows], self.codes[tile.columns]
        terms, unit = _terms(self.samples, name == "miller_madow")
        counts = count_tile(rows, columns, terms, triangle=tile.triangle)
        first, second = sum_margins(counts.first, terms), sum_margins(counts.second, terms)
        n = shared_samples(counts)
        noise = 2 * (counts.first.shape[1] + 1) * (counts.second.shape[1] + 1)
        values = _combine(counts.cells, first, second, n, terms, unit, noise, self.min_samples)
        if name == "shrinkage":
            _shrink(rows, columns, max(rows.max(), columns.max()) + np.int64(1), values)
        if normalise:
            entropies = np.sqrt(np.maximum((terms[n] - first) * 1.0 * (terms[n] - second), 0))
            values *= n / unit / np.where(entropies > 0, entropies, np.inf)
        return values, counts


def _covariances(rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """n times the covariance of bins over the shared samples, exactly."""
    x, y = rows.astype(float), columns.T.astype(float)
    in_x, in_y = np.sign(x), np.sign(y)
    return (in_x @ in_y) * (x @ y) - (x @ in_y) * (in_x @ y)


@lru_cache(maxsize=16)
def _terms(samples: int, miller_madow: bool) -> tuple[np.ndarray, float]:
    """c·log c in whole units. Half off each occupied cell is Miller and Madow's correction."""
    count = np.arange(samples + 1.0)
    terms = count * np.log(np.maximum(count, 1)) - miller_madow * (count > 0) / 2
    unit = 2.0 ** (np.ceil(np.log2(terms[-1] + samples)) - 52)
    return np.rint(terms / unit).astype(np.int64), unit


@strict_kernel
def _combine(
    cells: np.ndarray,
    first: np.ndarray,
    second: np.ndarray,
    shared: np.ndarray,
    terms: np.ndarray,
    unit: float,
    noise: int,
    min_samples: int,
) -> np.ndarray:
    """n·I = Σ f(cell) − Σ f(row) − Σ f(column) + f(n). Rounding noise becomes an exact 0."""
    values = np.empty(cells.shape)
    for i in range(len(cells)):
        if shared.size == 1:
            n = shared[0, 0]
            rest, scale = terms[n] - first[i, 0], unit / n if n >= min_samples else np.nan
            for j in range(cells.shape[1]):
                total = cells[i, j] + rest - second[0, j]
                values[i, j] = total * (abs(total) > noise) * scale
        else:
            for j in range(cells.shape[1]):
                n = shared[i, j]
                total = cells[i, j] + terms[n] - first[i, j] - second[i, j]
                scale = unit / n if n >= min_samples else np.nan
                values[i, j] = total * (abs(total) > noise) * scale
    return values


@kernel
def _shrink(rows: np.ndarray, columns: np.ndarray, size: int, values: np.ndarray) -> None:
    """James–Stein shrinkage towards the product of the margins.

    With equal-frequency bins that is the usual uniform target. With ties, a uniform target would
    make independent variables look dependent.
    """
    table = np.empty((size, size), np.uint32)
    first, second = np.empty(size), np.empty(size)
    for i in range(len(rows)):
        for j in range(len(columns)):
            if not values[i, j] > 0:
                continue
            fill_table(rows[i], columns[j], table)
            first[:] = 0
            second[:] = 0
            n = squares = distance = total = 0.0
            for a in range(1, size):
                for b in range(1, size):
                    first[a] += table[a, b]
                    second[b] += table[a, b]
                n += first[a]
            for a in range(1, size):
                for b in range(1, size):
                    squares += (table[a, b] / n) ** 2
                    distance += ((table[a, b] - first[a] * second[b] / n) / n) ** 2
            pull = min(1.0, (1 - squares) / ((n - 1) * distance))
            for a in range(1, size if pull < 1 else 0):
                for b in range(1, size):
                    expected = first[a] * second[b] / n
                    if expected:
                        shrunk = pull * expected + (1 - pull) * table[a, b]
                        total += shrunk * np.log(shrunk / expected)
            values[i, j] = total / n


def _describe(shared: tuple[np.ndarray, ...], span: tuple[int, int]) -> np.ndarray:
    codes, source, target = shared
    return _trends(codes, source[slice(*span)], target[slice(*span)])


@kernel
def _trends(codes: np.ndarray, source: np.ndarray, target: np.ndarray) -> np.ndarray:
    out = np.empty((2, len(source)), np.int64)
    for link in range(len(source)):
        first, second = codes[source[link]], codes[target[link]]
        n = sum_x = sum_y = product = np.int64(0)
        for sample in range(len(first)):
            x, y = np.int64(first[sample]), np.int64(second[sample])
            both = (x > 0) & (y > 0)
            n += both
            sum_x += x * both
            sum_y += y * both
            product += x * y
        out[0, link], out[1, link] = n, np.sign(float(n) * product - float(sum_x) * sum_y)
    return out
