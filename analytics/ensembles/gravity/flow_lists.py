"""Lists of pairs of zones, and the sums over them that a gravity model needs.

A pair's mean flow is μ = exp(a + a′ + x·γ). The *effects* a belong to its two roles. The *shared*
parameters γ are a level for each bin of distance, then a slope for each covariate and the cost.

Pairs come in *runs* that share their first role. Where a list holds most pairs, a run's second
roles are consecutive too, and its loops are vector code.
"""

from collections.abc import Callable
from functools import reduce
from itertools import pairwise
from operator import iadd
from typing import NamedTuple, TypeVar

import numpy as np

from interplex.analytics.ensembles.model.design import Design
from interplex.analytics.kernels import simd
from interplex.analytics.kernels.jit import kernel, lean
from interplex.analytics.kernels.parallel import map_tasks, spans

Out = TypeVar("Out")
_PAIRS_PER_TASK, _PAIRS_PER_ROLE, _MOST_TASKS = 1 << 19, 50, 8
_PAIRS_PER_CHUNK = 1 << 16
# Runs of consecutive roles pay once they are this long on average.
_LONG_RUN = 24
_RUNS_AT_ONCE = 64


class Moments(NamedTuple):
    """The sums of μ times the features, which are the gradient and the Hessian of Σμ."""

    #: μ for each listed pair.
    flows: np.ndarray
    #: Σμ for each role, and Σμx.
    margins: np.ndarray
    totals: np.ndarray
    #: Σμx for each role, and Σμxxᵀ.
    cross: np.ndarray
    square: np.ndarray


class FlowList(NamedTuple):
    first: np.ndarray
    second: np.ndarray
    bin: np.ndarray
    #: A row for each slope.
    values: np.ndarray
    #: Where each run starts, and then where the last one stops.
    runs: np.ndarray
    consecutive: bool

    @classmethod
    def of(
        cls, design: Design, first: np.ndarray, second: np.ndarray, covariates: np.ndarray
    ) -> "FlowList":
        """From pairs of roles, and a row for each of their centred covariates."""
        first, second = (roles.astype(np.uint32, copy=False) for roles in (first, second))
        count, terms = len(first), len(covariates)
        bins = np.zeros(count, np.uint32)
        values = covariates
        if design.cost is not None:
            values = np.empty((terms + 1, count))
            values[:terms] = covariates

        def place(_: None, span: tuple[int, int]) -> None:
            own = slice(*span)
            values[terms:, own] = design.add_distances(first[own], second[own], bins[own])

        if design.space is not None:
            list(map_tasks(place, None, spans(count, _PAIRS_PER_CHUNK)))
        new_first = first[1:] != first[:-1]
        breaks = new_first | (second[1:] - second[:-1] != 1)
        consecutive = int(np.count_nonzero(breaks)) * _LONG_RUN < count
        runs = np.r_[0, np.flatnonzero(breaks if consecutive else new_first) + 1, count]
        return cls(first, second, bins, values, runs[: count + 1].astype(np.uint64), consecutive)

    def predictors(
        self, effects: np.ndarray, shared: np.ndarray, out: np.ndarray | None = None
    ) -> np.ndarray:
        found = np.empty(len(self.first)) if out is None else out
        given = np.ascontiguousarray(effects), np.ascontiguousarray(shared)
        self._in_parts(len(effects), lambda part: _predict(part, *given, found))
        return found

    def moments(self, flows: np.ndarray, roles: int, shared: int) -> Moments:
        return self._moments(flows, roles, shared, lambda _: None)

    def moments_at(self, effects: np.ndarray, shared: np.ndarray, flows: np.ndarray) -> Moments:
        """Of the model's flows, which fill `flows`."""
        given = np.ascontiguousarray(effects), np.ascontiguousarray(shared)

        def fill(part: FlowList) -> None:
            own = slice(part.runs[0], part.runs[-1])
            _predict(part, *given, flows)
            np.exp(flows[own], out=flows[own])

        return self._moments(flows, len(effects), len(shared), fill)

    def spread(self, flows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """For each role, Σ μ times its partner's row of `columns`."""
        turn = np.transpose if self.consecutive else np.asarray
        height, width = turn(columns).shape
        given = _in_lanes(height, width)
        given[:, :width] = turn(columns)

        def add(part: FlowList) -> np.ndarray:
            sums = _in_lanes(height, width)
            (_spread_along_runs if self.consecutive else _spread_by_pair)(part, flows, given, sums)
            return sums

        return turn(reduce(iadd, self._in_parts(len(columns), add))[:, :width])

    def _moments(
        self, flows: np.ndarray, roles: int, shared: int, fill: Callable[["FlowList"], None]
    ) -> Moments:
        slopes = len(self.values)
        bins = shared - slopes

        def add(part: FlowList) -> tuple[np.ndarray, ...]:
            found = np.zeros((roles, bins)), np.zeros((slopes, roles)), np.zeros((slopes, shared))
            with np.errstate(over="ignore", invalid="ignore"):
                fill(part)
            _add_moments(part, flows, *found)
            return found

        in_bins, of_roles, of_shared = (
            reduce(iadd, each) for each in zip(*self._in_parts(roles, add), strict=True)
        )
        levels, (of_bins, lower) = in_bins.sum(axis=0) / 2, np.split(of_shared, [bins], axis=1)
        square = np.block([[np.diag(levels), of_bins.T], [of_bins, lower + np.tril(lower, -1).T]])
        totals = np.r_[levels, of_bins.sum(axis=1)]
        cross = np.hstack([in_bins, of_roles.T]) if slopes else in_bins
        return Moments(flows, in_bins.sum(axis=1), totals, cross, square)

    def _in_parts(self, roles: int, job: Callable[["FlowList"], Out]) -> list[Out]:
        """Share the runs among threads, if they outweigh the sums that each would have to keep."""
        count = len(self.first)
        tasks = min(count // max(_PAIRS_PER_TASK, _PAIRS_PER_ROLE * roles) + 1, _MOST_TASKS)
        cuts = self.runs.searchsorted(np.arange(tasks + 1, dtype=np.uint64) * count // tasks)
        parts = [self._replace(runs=self.runs[start : stop + 1]) for start, stop in pairwise(cuts)]
        return list(map_tasks(lambda _, part: job(part), None, parts))


def _in_lanes(rows: int, columns: int) -> np.ndarray:
    """Zeros, with room for whole lanes, none of which straddles two of the CPU's cache lines."""
    width = -(-columns // simd.WIDTH) * simd.WIDTH
    room = np.zeros(rows * width + simd.WIDTH)
    start = -(room.ctypes.data // room.itemsize) % simd.WIDTH
    return room[start : start + rows * width].reshape(rows, width)


@kernel
def _predict(pairs: FlowList, effects: np.ndarray, shared: np.ndarray, out: np.ndarray) -> None:
    first, second, bins, values, runs, consecutive = pairs
    levels = len(shared) - len(values)
    for run in range(len(runs) - 1):
        start, stop = runs[run], runs[run + 1]
        own, shift = effects[first[start]], np.uint64(second[start]) - start
        if consecutive and levels == 1:
            own += shared[0]
            for k in range(start, stop):
                out[k] = own + effects[k + shift]
        else:
            for k in range(start, stop):
                out[k] = own + effects[second[k]] + shared[bins[k]]
        for slope in range(len(values)):
            factor = shared[levels + slope]
            for k in range(start, stop if factor else start):
                out[k] += factor * values[slope, k]


@kernel
def _add_moments(
    pairs: FlowList,
    flows: np.ndarray,
    in_bins: np.ndarray,
    of_roles: np.ndarray,
    of_shared: np.ndarray,
) -> None:
    """Add Σμ by role and bin, and each slope's Σμx by role, by bin and times each earlier x."""
    first, second, bins, values, runs, consecutive = pairs
    levels, margins = in_bins.shape[1], in_bins.ravel()
    for run in range(len(runs) - 1):
        start, stop = runs[run], runs[run + 1]
        own, shift = first[start], np.uint64(second[start]) - start
        in_vectors = consecutive and levels == 1
        if in_vectors:
            total = 0.0
            for k in range(start, stop):
                total += flows[k]
                margins[k + shift] += flows[k]
            margins[own] += total
        else:
            for k in range(start, stop):
                in_bins[own, bins[k]] += flows[k]
                in_bins[second[k], bins[k]] += flows[k]
        for slope in range(len(values)):
            total = 0.0
            if in_vectors:
                for k in range(start, stop):
                    total += flows[k] * values[slope, k]
                    of_roles[slope, k + shift] += flows[k] * values[slope, k]
                of_shared[slope, 0] += total
            else:
                for k in range(start, stop):
                    total += flows[k] * values[slope, k]
                    of_roles[slope, second[k]] += flows[k] * values[slope, k]
                    of_shared[slope, bins[k]] += flows[k] * values[slope, k]
            of_roles[slope, own] += total
            for other in range(slope + 1):
                total = 0.0
                for k in range(start, stop):
                    total += flows[k] * values[slope, k] * values[other, k]
                of_shared[slope, levels + other] += total


@lean
def _spread_along_runs(
    pairs: FlowList, flows: np.ndarray, rows: np.ndarray, sums: np.ndarray
) -> None:
    # Two rows and their sums stay in the nearest cache, and some runs' flows in the next.
    for start in range(0, len(pairs.runs) - 1, _RUNS_AT_ONCE):
        runs = pairs.runs[start : start + _RUNS_AT_ONCE + 1]
        for row in range(0, len(rows), 2):
            _spread_rows(pairs, runs, flows, rows[row : row + 2], sums[row : row + 2])


@lean
def _spread_rows(
    pairs: FlowList, runs: np.ndarray, flows: np.ndarray, rows: np.ndarray, sums: np.ndarray
) -> None:
    width, step = rows.shape[1], simd.WIDTH
    for run in range(len(runs) - 1):
        start, stop = np.int64(runs[run]), np.int64(runs[run + 1])
        own, partner = pairs.first[start], np.int64(pairs.second[start])
        # Lanes begin where they fill a line of the cache.
        begin = min(start + -partner % step, stop)
        end = begin + (stop - begin) // (2 * step) * (2 * step)
        for row in range(len(rows)):
            value, shift = rows[row, own], row * width + partner - start
            even = odd = simd.spread(0.0)
            for k in range(begin, end, 2 * step):
                these, those = simd.load(flows, k), simd.load(flows, k + step)
                even += these * simd.load(rows, k + shift)
                odd += those * simd.load(rows, k + shift + step)
                simd.add(sums, k + shift, these * value)
                simd.add(sums, k + shift + step, those * value)
            total = simd.total(even + odd)
            for low, high in ((start, begin), (end, stop)):
                for pair in range(np.uint64(low), np.uint64(high)):
                    total += flows[pair] * rows[row, pairs.second[pair]]
                    sums[row, pairs.second[pair]] += flows[pair] * value
            sums[row, own] += total


@lean
def _spread_by_pair(
    pairs: FlowList, flows: np.ndarray, columns: np.ndarray, sums: np.ndarray
) -> None:
    width = columns.shape[1]
    for lane in range(0, width, simd.WIDTH):
        for run in range(len(pairs.runs) - 1):
            own = pairs.first[pairs.runs[run]] * width + lane
            value, total = simd.load(columns, own), simd.spread(0.0)
            for k in range(pairs.runs[run], pairs.runs[run + 1]):
                partner = pairs.second[k] * width + lane
                simd.add(sums, partner, value * flows[k])
                total += simd.load(columns, partner) * flows[k]
            simd.add(sums, own, total)
