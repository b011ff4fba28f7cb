"""Expected values of a model's constraints: sums over all its pairs.

Which way the pairs are visited depends only on the model and its size, and changes no result.
"""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from interplex.analytics.ensembles.model.design import Design
from interplex.analytics.ensembles.model.families import Binary, MultipliedMeans
from interplex.analytics.ensembles.model.pair_lists import PairList
from interplex.analytics.ensembles.summation.dense import DensePairs, suits_dense
from interplex.analytics.ensembles.summation.list_sums import ListSum, Totals
from interplex.analytics.ensembles.summation.strata import StrataSum, suits_strata
from interplex.analytics.ensembles.summation.tree import (
    MOST_LISTED_PAIRS,
    fits_in_forest,
)
from interplex.analytics.ensembles.summation.tree_sums import TreeSum, WeightedTreeSum
from interplex.analytics.kernels.parallel import map_tasks, spans
from interplex.core.errors import InputError

#: The limit for models that have to visit every pair in every sum over pairs.
MOST_STREAMED_PAIRS = 5_000_000_000
_CHUNKS_PER_TASK = 8
_MOST_TASKS = 256


class StreamSum:
    """Every pair, a chunk at a time."""

    def __init__(self, design: Design, family: Binary, within: np.ndarray | None) -> None:
        check_streamable(design)
        self.design, self.family, self.within = design, family, within
        self.dense = DensePairs(design) if within is None and suits_dense(design, family) else None
        chunks = design.row_chunks()
        each = max(_CHUNKS_PER_TASK, len(chunks) // _MOST_TASKS + 1)
        self.tasks = [chunks[start:stop] for start, stop in spans(len(chunks), each)]

    def __call__(self, multipliers: np.ndarray, with_log: bool = False) -> Totals:
        return _added(multipliers, map_tasks(self._sum_chunks, (multipliers, with_log), self.tasks))

    def _sum_chunks(self, given: tuple[np.ndarray, bool], chunks: list[np.ndarray]) -> Totals:
        multipliers, with_log = given
        if self.dense is not None:
            expected, log = self.dense.sums(multipliers, np.concatenate(chunks), with_log)
            return Totals(expected, np.full(2, log))
        lists = (_listed(self.design.chunk(rows), self.family, self.within) for rows in chunks)
        return _added(multipliers, (one(multipliers, with_log) for one in lists))


class MostlyMutualSum:
    """Dyads, few of whose nodes have a link that is not returned.

    All other pairs are linked both ways or not at all, as in an undirected layer, and trees sum
    those. The pairs among the few are then exchanged for their true values.
    """

    def __init__(self, design: Design, family: Binary, multipliers: np.ndarray, tol: float) -> None:
        few = _with_one_way_links(design, multipliers)
        self.places = np.r_[few, np.arange(design.role_count, design.size)]
        undirected, own = replace(design, reciprocal=False), multipliers[:, self.places]
        self.everyone = choose_pair_sum(undirected, Binary(), multipliers[:1], tol)
        self.as_mutual = choose_pair_sum(undirected.take(few), Binary(), own[:1], tol)
        self.as_dyads = choose_pair_sum(design.take(few), family, own, tol)

    def __call__(self, multipliers: np.ndarray, with_log: bool = False) -> Totals:
        own = multipliers.take(self.places, axis=1)
        everyone = self.everyone(multipliers[:1], with_log)
        wrong, right = self.as_mutual(own[:1], with_log), self.as_dyads(own, with_log)
        expected = np.zeros_like(multipliers)
        expected[:, self.places] = right.expected
        expected[0] += everyone.expected[0]
        expected[0, self.places] -= wrong.expected[0]
        return Totals(expected, everyone.logs - wrong.logs + right.logs)


def _mostly_mutual(design: Design, multipliers: np.ndarray) -> bool:
    few = 2 * len(_with_one_way_links(design, multipliers)) < design.role_count
    return few and fits_in_forest(replace(design, reciprocal=False))


def _with_one_way_links(design: Design, multipliers: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.isfinite(multipliers[1:, : design.role_count]).any(axis=0))


PairSum = ListSum | StreamSum | TreeSum | StrataSum | MostlyMutualSum


def choose_pair_sum(
    design: Design,
    family: Binary,
    multipliers: np.ndarray,
    tol: float,
    within: np.ndarray | None = None,
) -> PairSum:
    """The fastest way to sum. With `within`, it covers only pairs of roles labelled alike."""
    if design.pair_count <= MOST_LISTED_PAIRS or design.listed is not None:
        return _listed(design.all_pairs(), family, within)
    if design.reciprocal and within is None and _mostly_mutual(design, multipliers):
        return MostlyMutualSum(design, family, multipliers, tol)
    if type(family) is Binary or isinstance(family, MultipliedMeans):
        tree_sum = partial(_tree_sum, family, tol)
        if fits_in_forest(design):
            return tree_sum(design, multipliers, within)
        if suits_strata(design):
            return StrataSum(design, family, multipliers, within, tree_sum)
    return StreamSum(design, family, within)


def _tree_sum(
    family: Binary, tol: float, design: Design, multipliers: np.ndarray, within: np.ndarray | None
) -> TreeSum:
    if isinstance(family, MultipliedMeans):
        return WeightedTreeSum(design, family, multipliers, tol, within)
    return TreeSum(design, multipliers, tol, within)


def check_streamable(design: Design) -> None:
    if design.pair_count > MOST_STREAMED_PAIRS:
        raise InputError(
            f"This model has to visit each of {design.pair_count:,} pairs, and the limit is "
            f"{MOST_STREAMED_PAIRS:,}. Single layers on up to three coordinates have none, if "
            "their only covariates are linked() and up to two same(). pairs= can list fewer."
        )


def _listed(pairs: PairList, family: Binary, within: np.ndarray | None) -> ListSum:
    if within is not None:
        pairs = pairs.take(within[pairs.first] == within[pairs.second])
    return ListSum(family, pairs)


def _added(multipliers: np.ndarray, parts: Iterable[Totals]) -> Totals:
    expected, logs = np.zeros_like(multipliers), np.zeros(2)
    for part in parts:
        expected += part.expected
        logs += part.logs
    return Totals(expected, logs)
