"""Lists of pairs, and the sums over them that a fit needs.

Every model gives a pair a few features: its two roles, its distance bin, its pair of blocks, its
covariates and its cost. A row of multipliers λ holds one for each, laid out as
[roles | bins | block pairs | covariates | cost]. With F for the pairs' features, the kernels here
compute F λ, Fᵀ v and Fᵀ diag(v) F u.
"""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from interplex.analytics.kernels.jit import lean

if TYPE_CHECKING:
    from scipy.sparse import csr_array

#: The rows of multipliers that serve a pair's first role, its second, and its other features.
Rows = tuple[int, int, int]


class PairList(NamedTuple):
    """Each pair's multipliers, by position in their row, and the values of its slopes' features."""

    first: np.ndarray
    second: np.ndarray
    bin: np.ndarray
    block: np.ndarray
    cost: np.ndarray
    #: A row for each pair.
    covariates: np.ndarray

    def rows(self, channel: int) -> Rows:
        return channel, channel, channel

    def plain(self) -> "PairList":
        """The one type that kernels are compiled for."""
        return PairList(*self)

    def take(self, which: np.ndarray | slice) -> "PairList":
        return type(self)(*(column[which] for column in self))

    def classes(self) -> np.ndarray:
        """A small number for each pair, equal where the bin and the block are."""
        if not len(self.bin):
            return self.bin
        bins, blocks = self.bin - self.bin.min(), self.block - self.block.min()
        classes = blocks * (bins.max() + 1) + bins
        return classes.astype(np.min_scalar_type(classes.max()))

    def by_class(self) -> np.ndarray:
        # A stable sort of small integers is a radix sort.
        return np.argsort(self.classes(), kind="stable")

    def predictors(self, multipliers: np.ndarray) -> np.ndarray:
        """F λ for each channel."""
        values = np.empty((len(multipliers), len(self.first)))
        multipliers = np.ascontiguousarray(multipliers)
        for channel, row in enumerate(values):
            _predict(self.plain(), multipliers, self.rows(channel), row)
        return values

    def sums(self, values: np.ndarray, size: int) -> np.ndarray:
        """Fᵀ v for each channel."""
        totals = np.zeros((len(values), size))
        self.add_sums(values, totals)
        return totals

    def add_sums(self, values: Iterable[np.ndarray], totals: np.ndarray) -> None:
        for channel, row in enumerate(values):
            _accumulate(self.plain(), row, self.rows(channel), totals)

    def features(self, channel: int, shape: tuple[int, ...]) -> "csr_array":
        """F for one channel, with a column for each multiplier of an array of that shape."""
        from scipy.sparse import csr_array

        size, (count, slopes) = shape[1], self.covariates.shape
        places = self.first, self.second, self.bin, self.block, *range(size - slopes - 1, size)
        first, second, rest = self.rows(channel)
        index = np.int32 if max(count * len(places), shape[0] * size) < 2**31 else np.int64
        columns, values = np.empty((count, len(places)), index), np.ones((count, len(places)))
        for k, row in enumerate((first, second, *[rest] * (len(places) - 2))):
            columns[:, k] = places[k] + row * size
        values[:, -1 - slopes : -1], values[:, -1] = self.covariates, self.cost
        starts = np.arange(count + 1, dtype=index) * len(places)
        return csr_array((values.ravel(), columns.ravel(), starts), (count, shape[0] * size))


class DyadList(PairList):
    """Unordered pairs of a directed layer, in the channels of the family `Reciprocal`.

    The rows of multipliers are those of a node's mutual links, of its other links out, and of its
    other links in. All three channels share the first row's bins, blocks and slopes.
    """

    def rows(self, channel: int) -> Rows:
        return ((0, 0, 0), (1, 2, 0), (2, 1, 0))[channel]


def joined(lists: Sequence[PairList]) -> PairList:
    return type(lists[0])(*map(np.concatenate, zip(*lists, strict=True)))


@lean
def _predict(pairs: PairList, multipliers: np.ndarray, rows: Rows, values: np.ndarray) -> None:
    first, second, bins, block, cost, covariates = pairs
    of_first, of_second, rest = multipliers[rows[0]], multipliers[rows[1]], multipliers[rows[2]]
    slope = rest[-1]
    for k in range(len(values)):
        of_roles = of_first[first[k]] + of_second[second[k]]
        values[k] = of_roles + rest[bins[k]] + rest[block[k]] + slope * cost[k]
    for term in range(covariates.shape[1]):
        slope = rest[len(rest) - 1 - covariates.shape[1] + term]
        for k in range(len(values)):
            values[k] += slope * covariates[k, term]


@lean
def _accumulate(pairs: PairList, values: np.ndarray, rows: Rows, totals: np.ndarray) -> None:
    first, second, bins, block, cost, covariates = pairs
    of_first, of_second, rest = totals[rows[0]], totals[rows[1]], totals[rows[2]]
    total_cost = of_block = 0.0
    for k in range(len(values)):
        of_first[first[k]] += values[k]
        of_second[second[k]] += values[k]
        rest[bins[k]] += values[k]
        total_cost += values[k] * cost[k]
        # Blocks come in long runs, and adding to one address again and again is slow.
        of_block += values[k]
        if k + 1 == len(values) or block[k + 1] != block[k]:
            rest[block[k]] += of_block
            of_block = 0.0
    rest[-1] += total_cost
    for term in range(covariates.shape[1]):
        total = 0.0
        for k in range(len(values)):
            total += values[k] * covariates[k, term]
        rest[len(rest) - 1 - covariates.shape[1] + term] += total


@lean
def add_product(
    pairs: PairList,
    runs: np.ndarray,
    variance: np.ndarray,
    u: np.ndarray,
    u_rows: Rows,
    out: np.ndarray,
    out_rows: Rows,
) -> None:
    """Add Fᵀ diag(variance) F u. Between two of `runs`, the pairs share a bin and a block."""
    first, second, bins, block, cost, covariates = pairs
    u_first, u_second, u_rest = u[u_rows[0]], u[u_rows[1]], u[u_rows[2]]
    out_first, out_second, out_rest = out[out_rows[0]], out[out_rows[1]], out[out_rows[2]]
    slope, terms = u_rest[-1], np.uint64(covariates.shape[1])
    first_term = np.uint64(len(u_rest) - 1 - covariates.shape[1])
    for run in range(len(runs) - 1):
        start = runs[run]
        shared = u_rest[bins[start]] + u_rest[block[start]]
        total = total_cost = 0.0
        for k in range(np.uint64(start), np.uint64(runs[run + 1])):
            value = u_first[first[k]] + u_second[second[k]] + (shared + slope * cost[k])
            for term in range(terms):
                value += u_rest[first_term + term] * covariates[k, term]
            value *= variance[k]
            out_first[first[k]] += value
            out_second[second[k]] += value
            total += value
            total_cost += value * cost[k]
            for term in range(terms):
                out_rest[first_term + term] += value * covariates[k, term]
        out_rest[bins[start]] += total
        out_rest[block[start]] += total
        out_rest[-1] += total_cost


@lean
def add_matrix(
    pairs: PairList,
    variance: np.ndarray,
    places: np.ndarray,
    left: Rows,
    right: Rows,
    out: np.ndarray,
) -> None:
    """Add the lower triangle of Fᵀ diag(variance) F. `places` puts each multiplier in `out`."""
    for k in range(len(variance)):
        for a in range(5 + pairs.covariates.shape[1]):
            row, size = _feature(pairs, k, a, places, left)
            if row >= 0:
                for b in range(5 + pairs.covariates.shape[1]):
                    column, other = _feature(pairs, k, b, places, right)
                    if 0 <= column <= row:
                        out[row, column] += variance[k] * size * other


@lean
def _feature(
    pairs: PairList, k: int, number: int, places: np.ndarray, rows: Rows
) -> tuple[int, float]:
    """The place and the value of one feature of pair k. The slopes' count from the last."""
    if number == 0:
        return places[rows[0], pairs.first[k]], 1.0
    if number == 1:
        return places[rows[1], pairs.second[k]], 1.0
    if number < 4:
        return places[rows[2], pairs.bin[k] if number == 2 else pairs.block[k]], 1.0
    value = pairs.cost[k] if number == 4 else pairs.covariates[k, 4 - number]
    return places[rows[2], 3 - number], value
