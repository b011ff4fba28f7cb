"""Estimators that correlate scores: the default, and Gaussian, Pearson and Spearman."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from scipy import sparse

from interplex.analytics.information.estimators.direct import Precision, check_rank
from interplex.analytics.information.estimators.products import SHAPES, TREND, Products, correlate
from interplex.analytics.information.estimators.protocol import Estimates, Tile, linfoot
from interplex.analytics.information.estimators.scores import (
    Block,
    SparseBlock,
    table_scores,
)
from interplex.analytics.information.samples.covariates import Confounders
from interplex.analytics.information.samples.tables import (
    FEWEST_SAMPLES,
    Values,
    columns_of,
    map_pieces,
)
from interplex.analytics.information.significance.correlations import (
    GAUSSIAN_KURTOSIS,
    NEARLY_ONE,
    UNIFORM_KURTOSIS,
)
from interplex.analytics.information.significance.serial import rearranged
from interplex.analytics.information.significance.shapes import ShapeTest, shared_scale
from interplex.analytics.kernels.parallel import spans

#: The kind of score that each estimator uses.
SCORED = {"smooth": "smooth", "gaussian": "normal", "pearson": "value", "spearman": "rank"}
CORRELATIONS = ("pearson", "spearman")
_LINKS_AT_ONCE = 2**14
#: A tile's side holds at most so many scores.
_SIDE_SCORES, _MOST_SIDE, _LEAST_SIDE = 2**25, 512, 32


@dataclass(frozen=True, eq=False)
class Smooth:
    """Scores are made on first use. Variables are numbered through the tables in turn."""

    name: str
    tables: Sequence[Values]
    covariates: Confounders
    serial: bool = False
    #: Whether rows are pasts and columns presents, of which only the level is predicted.
    lagged: bool = False
    direct: bool = False
    normalise: bool = False
    min_samples: int = FEWEST_SAMPLES
    #: What takes the thread pool to make. Before Python 3.12 a cached property would wait for the
    #: pool while it holds a lock that all instances share.
    _made: dict[str, Any] = field(default_factory=dict, init=False)

    @cached_property
    def basis(self) -> np.ndarray:
        return self.covariates.basis()

    @property
    def blocks(self) -> list[Block | SparseBlock]:
        if "blocks" not in self._made:
            kind = SCORED[self.name]
            self._made["blocks"] = [
                table_scores(values, kind, self.basis, self.serial) for values in self.tables
            ]
        return self._made["blocks"]

    @property
    def precision(self) -> Precision | None:
        if self.direct and "precision" not in self._made:
            self._made["precision"] = Precision.of(
                self._trend_scores, self._pieces, self.samples - len(self.basis)
            )
        return self._made.get("precision")

    @cached_property
    def test(self) -> ShapeTest:
        share = 1.0 if self.precision is None else self.precision.freedom_share
        test = ShapeTest(len(self.basis), self.serial, direct_freedom=share)
        if self.name not in CORRELATIONS:
            return test
        kurtosis = UNIFORM_KURTOSIS if self.name == "spearman" else GAUSSIAN_KURTOSIS
        step = -(-self.variables // self.tile_side)
        some = np.concatenate([self._trend_scores(piece[::step]) for piece in self._pieces])
        return replace(test, shared_scale=shared_scale(some, kurtosis), kurtosis=kurtosis)

    @cached_property
    def counts(self) -> np.ndarray:
        """How many values each variable has."""
        return np.concatenate(
            [
                np.full(v.shape[0], v.shape[1])
                if sparse.issparse(v)
                else np.isfinite(v).sum(axis=1)
                for v in self.tables
            ]
        )

    @property
    def variables(self) -> int:
        return len(self.counts)

    @property
    def samples(self) -> int:
        return self.tables[0].shape[1]

    @cached_property
    def gaps(self) -> bool:
        return bool(self.counts.min() < self.samples)

    @property
    def scarce(self) -> np.ndarray:
        return self.counts < self.min_samples

    @property
    def constant(self) -> np.ndarray:
        """Whether each variable has nothing left to vary once the covariates are taken out."""
        whole = (b.at_zeros if isinstance(b, SparseBlock) else b for b in self.blocks)
        return np.concatenate([~block.variances[0].any(axis=1) for block in whole]) & ~self.scarce

    @property
    def tile_side(self) -> int:
        return int(np.clip(_SIDE_SCORES // (3 * self.samples), _LEAST_SIDE, _MOST_SIDE))

    def tile_order(self) -> np.ndarray:
        """Variables with gaps go together, since their tiles take more products."""
        return np.argsort(self.counts < self.samples, kind="stable")

    def ready(self, tested: bool = True) -> "Smooth":
        """Make the scores now, on all threads, and not in each task."""
        if self.direct:
            check_rank(self.variables, self.samples - len(self.basis))
        _ = self.blocks, self.precision, tested and self.test
        return self

    def take(self, samples: np.ndarray) -> "Smooth":
        tables = [columns_of(values, samples) for values in self.tables]
        return replace(self, tables=tables, covariates=self.covariates.take(samples))

    def shuffled(self, generator: np.random.Generator) -> "Smooth":
        tables = [rearranged(values, generator, self.serial) for values in self.tables]
        return replace(self, tables=tables)

    def estimate(self, tile: Tile) -> Estimates:
        rows = self.block(tile.rows)
        columns = rows if tile.triangle else self.block(tile.columns)
        shapes = SHAPES if self.name == "smooth" else [TREND]
        products = correlate(rows, columns, [s for s in shapes if not (self.lagged and s[1])])
        trend = products.correlations[TREND]
        if self.precision is not None:
            trend = self.precision.correlations(tile.rows, tile.columns)
            products = products._replace(direct=trend)
        if self.name in CORRELATIONS:
            values = np.abs(trend)
        else:
            values = _gaussian_information(trend * trend)
            if len(products.correlations) > 1:
                values += self._bend_information(tile, products)
            if self.normalise:
                values = linfoot(values)
        if (thin := products.shared < max(self.min_samples, len(self.basis) + 2)).any():
            values = np.where(thin, np.nan, values)
        return Estimates(values, trend, products)

    def levels(
        self, tile: Tile, estimates: Estimates, wanted: np.ndarray, least: int
    ) -> np.ndarray:
        factors, slack = self.covariates.slack_factors, None
        if factors is not None and not self.lagged:
            slack = np.outer(factors[tile.rows], factors[tile.columns])
        return self.test.levels(estimates.state, wanted, least, slack)

    def describe(self, links: np.ndarray) -> dict[str, np.ndarray]:
        """For chosen links: the shared samples `n`, the `sign` and the `correlation`."""
        trend = links["trend"].copy()
        n = np.full(len(links), self.samples)
        if self.gaps:
            present = np.concatenate([b for v in self.tables for b in map_pieces(_known_bits, v)])
            for start, stop in spans(len(links), _LINKS_AT_ONCE):
                ends = (present[links[end][start:stop]] for end in ("source", "target"))
                n[start:stop] = np.bitwise_count(np.bitwise_and(*ends)).sum(axis=1)
        return {"n": n, "sign": np.sign(trend).astype(np.int64), "correlation": trend}

    @cached_property
    def _starts(self) -> np.ndarray:
        return np.cumsum([0, *(values.shape[0] for values in self.tables)])

    @cached_property
    def _pieces(self) -> list[np.ndarray]:
        return [
            np.arange(*span) + start
            for start, values in zip(self._starts, self.tables, strict=False)
            for span in spans(values.shape[0], self.tile_side)
        ]

    def block(self, variables: np.ndarray) -> Block:
        """The scores of variables that lie in one table."""
        table = int(np.searchsorted(self._starts, variables[0], "right")) - 1
        return self.blocks[table].take(variables - self._starts[table])

    def _trend_scores(self, variables: np.ndarray) -> np.ndarray:
        return self.block(variables).scores[0]

    def _bend_information(self, tile: Tile, products: Products) -> np.ndarray:
        """The bends' information, after James–Stein shrinkage by what chance alone would give."""
        trend, *bends = products.correlations.values()
        unexplained = np.ones_like(trend)
        for bend in bends:
            unexplained *= 1 - bend * bend
        found = np.log(np.maximum(unexplained, 1 - NEARLY_ONE)) * -0.5
        freedom = np.maximum(products.shared - len(self.basis), 1)
        chance = (len(bends) / (2 * freedom)).astype(found.dtype)
        information = np.maximum(found - chance, 0) ** 2 / np.maximum(found, chance)
        if self.precision is not None and products.direct is not None:
            # Bends come from the other variables as much as the trend does, and as each end does.
            ends = (np.sqrt(self.precision.unexplained(end)) for end in (tile.rows, tile.columns))
            information *= np.outer(*ends)
            information *= np.minimum((products.direct**2 + chance) / (trend**2 + chance), 1)
        return information


def _known_bits(values: np.ndarray) -> np.ndarray:
    return np.packbits(np.isfinite(values), axis=1)


def _gaussian_information(square: np.ndarray) -> np.ndarray:
    return np.log1p(-np.minimum(square, NEARLY_ONE)) * -0.5
