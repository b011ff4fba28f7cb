"""Which pairs a model covers, and the features of each."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from interplex.analytics.ensembles.model.covariates import Covariates
from interplex.analytics.ensembles.model.pair_lists import DyadList, PairList
from interplex.analytics.ensembles.model.pair_tables import PairTable
from interplex.analytics.kernels.jit import kernel, lean
from interplex.core.errors import InputError
from interplex.core.spaces import Space, target_offset

# A distance that rounding leaves just under a bin's edge counts as lying on it.
_ON_EDGE = 1 - 1e-9
_PAIRS_PER_CHUNK = 1 << 15
#: From here on, a model's data outgrow the CPU's caches, and a pass over its pairs is dear.
MANY_ROLES = 20_000


@dataclass(frozen=True)
class Cost:
    """The cost f(d) of a link, centred and scaled so that its parameter is of order 1."""

    #: "exponential" for f = d, "power" for f = log d, or the user's function.
    function: str | Callable[[np.ndarray], Any]
    floor: float = 0.0
    centre: float = 0.0
    spread: float = 1.0

    def raw(self, distance: np.ndarray) -> np.ndarray:
        distance = np.maximum(distance, self.floor)
        if isinstance(self.function, str):
            return np.log(distance) if self.function == "power" else distance
        cost = np.asarray(self.function(distance), dtype=float)
        if cost.shape != distance.shape:
            raise InputError("cost must take an array of distances and give one cost for each.")
        if not np.isfinite(cost).all():
            at = distance[~np.isfinite(cost)][0]
            raise InputError(f"cost is not finite at distance {at:g}. min_distance sets a floor.")
        return cost

    def scaled(self, distance: np.ndarray) -> np.ndarray:
        """Pairs that are infinitely far apart have a class of their own, and no cost."""
        near = np.isfinite(distance)
        if near.all():
            return (self.raw(distance) - self.centre) / self.spread
        cost = np.zeros(len(distance))
        cost[near] = self.scaled(distance[near])
        return cost


@dataclass(frozen=True, eq=False)
class Design:
    """The pairs of *roles* that can be linked.

    A role is a node as the source of links, or as their target. In an undirected layer the two are
    one, and any two roles can be linked. In a directed or bipartite layer the roles before `split`
    are sources, the rest are targets, and a link joins one of each.
    """

    #: The row in `layer.nodes` of each role.
    nodes: np.ndarray
    split: int | None = None
    #: Whether a node can be both a source and a target, though never its own.
    shares_nodes: bool = True
    #: The position of each role, or None if distance plays no part.
    space: Space | None = None
    edges: np.ndarray = field(default_factory=lambda: np.empty(0))
    cost: Cost | None = None
    #: The block of each role, and the number of each pair of blocks.
    labels: np.ndarray | None = None
    block_pairs: np.ndarray = field(default_factory=lambda: np.zeros((1, 1), np.uint32))
    #: The covariates, and the pairs that can be linked if not all can.
    covariates: Covariates | None = None
    #: Like the cost, each covariate is centred and scaled.
    covariate_centres: np.ndarray = field(default_factory=lambda: np.empty(0))
    covariate_spreads: np.ndarray = field(default_factory=lambda: np.empty(0))
    #: Whether the pairs are the dyads of a directed layer, in which a node has a single role.
    reciprocal: bool = False

    @property
    def role_count(self) -> int:
        return len(self.nodes)

    @property
    def has_parts(self) -> bool:
        return self.space is not None and self.space.parts is not None

    @cached_property
    def bins(self) -> slice:
        """The bins' place among the parameters. Pairs in different parts fill an extra bin."""
        return slice(self.role_count, self.role_count + len(self.edges) + 1 + self.has_parts)

    @cached_property
    def blocks(self) -> slice:
        return slice(self.bins.stop, self.bins.stop + int(self.block_pairs.max()) + 1)

    @property
    def terms(self) -> slice:
        return slice(self.blocks.stop, self.blocks.stop + len(self.covariate_centres))

    @property
    def slopes(self) -> slice:
        """The covariates and the cost, whose features are numbers and not counts."""
        return slice(self.blocks.stop, self.size)

    @property
    def size(self) -> int:
        return self.terms.stop + 1

    @property
    def table(self) -> PairTable | None:
        return None if self.covariates is None else self.covariates.table

    @cached_property
    def listed(self) -> tuple[np.ndarray, np.ndarray] | None:
        """The pairs of roles that can be linked, if a table lists them."""
        if self.table is None:
            return None
        source, target = self.table.ends()
        first, second = self.roles_of(source, target + target_offset(self.table.layer))
        keys = np.unique(np.minimum(first, second) * self.role_count + np.maximum(first, second))
        return np.divmod(keys, max(self.role_count, 1))

    @cached_property
    def linked_pairs(self) -> dict[int, tuple[np.ndarray, np.ndarray]]:
        """For each term that is a bare `linked`, its pairs of roles, once for each direction."""
        covariates, pairs = self.covariates, {}
        for term, formula in enumerate(covariates.formulas if covariates else ()):
            if covariates and formula.bare and formula.bare.function == "linked":
                layer = covariates.layer
                source, target = np.divmod(covariates.data[formula.bare], len(layer.targets))
                first, second = self.roles_of(source, target + target_offset(layer))
                pairs[term] = np.minimum(first, second), np.maximum(first, second)
        return pairs

    def roles_of(self, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Turn pairs of rows of `layer.nodes` into pairs of roles, where both have one."""
        rows = max(one.max(initial=0) for one in (self.nodes, first, second)) + 1
        of_row = np.full((2, rows), -1)
        of_row[self.sides, self.nodes] = np.arange(self.role_count)
        first, second = of_row[0, first], of_row[int(self.split is not None), second]
        both = (first >= 0) & (second >= 0)
        return first[both], second[both]

    @property
    def pair_count(self) -> int:
        if self.listed is not None:
            return len(self.listed[0])
        if self.split is None:
            return self.role_count * (self.role_count - 1) // 2
        return self.split * (self.role_count - self.split)

    @cached_property
    def sides(self) -> np.ndarray:
        """0 for a source or an undirected role, and 1 for a target."""
        sources = self.role_count if self.split is None else self.split
        return (np.arange(self.role_count) >= sources).astype(np.int64)

    @cached_property
    def working_edges(self) -> np.ndarray:
        return self.edges * _ON_EDGE

    def take(self, roles: np.ndarray) -> "Design":
        """The same model on some of the roles, given in rising order."""
        return replace(
            self,
            nodes=self.nodes[roles],
            split=None if self.split is None else int(np.searchsorted(roles, self.split)),
            space=None if self.space is None else self.space.take(roles),
            labels=None if self.labels is None else self.labels[roles],
        )

    def pairs(self, first: np.ndarray, second: np.ndarray) -> PairList:
        """Look up the features of pairs of roles."""
        bins = np.full(len(first), self.bins.start, np.uint32)
        block = np.full(len(first), self.blocks.start, np.uint32)
        cost = self.add_distances(first, second, bins)
        if self.labels is not None:
            block += self.block_pairs[self.labels[first], self.labels[second]]
        roles = first.astype(np.uint32, copy=False), second.astype(np.uint32, copy=False)
        kind = DyadList if self.reciprocal else PairList
        return kind(*roles, bins, block, cost, self._covariates_of(first, second))

    def add_distances(self, first: np.ndarray, second: np.ndarray, bins: np.ndarray) -> np.ndarray:
        """Add the number of each pair's bin to `bins`, and give its cost."""
        if self.space is None:
            return np.zeros(len(first))
        distance = self.space.between(first, second)
        _add_edges_passed(distance, np.append(self.working_edges, np.inf), bins)
        return np.zeros(len(first)) if self.cost is None else self.cost.scaled(distance)

    @property
    def averages_directions(self) -> bool:
        """Whether a pair's covariates are the mean of those of a directed layer's two pairs."""
        return self.split is None and self.covariates is not None and self.covariates.layer.ordered

    def _covariates_of(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        if not self.covariates:
            return np.empty((len(first), 0))
        source, target = self._node_numbers(first, second)
        values = self.covariates.values(source, target, self.covariate_centres)
        if self.averages_directions:
            values = (values + self.covariates.values(target, source, self.covariate_centres)) / 2
        values /= self.covariate_spreads[:, None]
        return np.ascontiguousarray(values.T)

    def _node_numbers(self, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        assert self.covariates is not None
        offset = target_offset(self.covariates.layer)
        return self.nodes.take(first), self.nodes.take(second) - offset

    def allowed(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """False where a pair would join a node to itself, or is not listed."""
        if self.covariates is not None and self.table is not None:
            first, second = np.minimum(first, second), np.maximum(first, second)
            return self.covariates.allowed(*self._node_numbers(first, second))
        if not self.shares_nodes:
            return np.ones(len(first), bool)
        return self.nodes.take(first) != self.nodes.take(second)

    @cached_property
    def twins(self) -> tuple[np.ndarray, np.ndarray]:
        """The pairs of roles that are one node."""
        if self.split is None:
            return np.arange(self.role_count), np.arange(self.role_count)
        targets = self.nodes[self.split :] if self.shares_nodes else self.nodes[:0]
        _, first, second = np.intersect1d(self.nodes[: self.split], targets, True, True)
        return first, second + self.split

    def row_chunks(self) -> list[np.ndarray]:
        """All pairs, as rectangles of one row each, in chunks that fit the CPU's cache."""
        rows = np.arange(max(self.role_count - 1, 0) if self.split is None else self.split)
        starts = rows + 1 if self.split is None else np.full_like(rows, self.split)
        return in_chunks(
            np.column_stack([rows, rows + 1, starts, np.full_like(rows, self.role_count)])
        )

    def all_pairs(self) -> PairList:
        if self.listed is not None:
            return self.pairs(*self.listed)
        return self.chunk(np.concatenate(self.row_chunks()))

    def chunk(self, rectangles: np.ndarray) -> PairList:
        """The allowed pairs in some of `row_chunks`."""
        first, second = unfold(rectangles)
        if self.split is not None and self.shares_nodes:
            allowed = self.allowed(first, second)
            first, second = first[allowed], second[allowed]
        return self.pairs(first, second)


def areas(rectangles: np.ndarray) -> np.ndarray:
    """A rectangle of pairs is (first row, row stop, first column, column stop)."""
    return (rectangles[:, 1] - rectangles[:, 0]) * (rectangles[:, 3] - rectangles[:, 2])


def in_chunks(rectangles: np.ndarray) -> list[np.ndarray]:
    filled = np.cumsum(areas(rectangles)) // _PAIRS_PER_CHUNK
    return np.split(rectangles, np.flatnonzero(np.diff(filled)) + 1)


def unfold(rectangles: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every pair in the rectangles, row by row."""
    first, second = np.empty((2, areas(rectangles).sum()), np.uint32)
    _unfold(np.ascontiguousarray(rectangles), first, second)
    return first, second


@lean
def _unfold(rectangles: np.ndarray, first: np.ndarray, second: np.ndarray) -> None:
    k = np.uint64(0)
    for r in range(len(rectangles)):
        for row in range(rectangles[r, 0], rectangles[r, 1]):
            for column in range(rectangles[r, 2], rectangles[r, 3]):
                first[k], second[k] = row, column
                k += np.uint64(1)


@kernel
def _add_edges_passed(distance: np.ndarray, edges: np.ndarray, bins: np.ndarray) -> None:
    # For a few dozen edges, vectorised comparisons beat a binary search.
    for edge in edges:
        for k in range(len(distance)):
            bins[k] += np.uint32(distance[k] >= edge)
