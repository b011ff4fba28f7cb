"""One layer of a gravity model: its flows, and the sums over its pairs of zones."""

import numpy as np

from interplex.analytics.ensembles.gravity.flow_lists import FlowList, Moments
from interplex.analytics.ensembles.model.design import Design, areas, unfold
from interplex.analytics.ensembles.model.families import Binary
from interplex.analytics.ensembles.model.roles import Roles
from interplex.analytics.ensembles.sampling.proposals import envelope_builders
from interplex.analytics.ensembles.sampling.sampler import oversampled
from interplex.analytics.ensembles.summation.pair_sums import choose_pair_sum
from interplex.analytics.kernels.jit import kernel, lean
from interplex.core.layer import Layer
from interplex.core.lists import sort_keys

#: Up to so many pairs, or so many for each link, all pairs are listed.
MOST_LISTED_PAIRS, _PAIRS_PER_LINK = 4_000_000, 3
# Odds this small are their own probabilities, so sums of links' chances give sums of flows.
_LOG_TINY = -40.0
# The pairs in a sample, for each role.
_SAMPLE_DEGREE = 20.0
# A sample is drawn again once a parameter has moved this far.
_MOST_DRIFT = 1.0
# The rounds that scale a sample to the margins, at each step; and the most that a role's factor is.
_RAKINGS, _MOST_RAKING = 4, 10.0


class Zones:
    """All the pairs of a layer, as a list. Flows are in units of `unit`."""

    #: The pairs, the flow observed on each, and how many it stands for if it is a sample's.
    pairs: FlowList
    observed: np.ndarray
    counts: np.ndarray | None = None
    #: Each link's place among the pairs.
    places: np.ndarray

    def __init__(self, layer: Layer, roles: Roles, design: Design, unit: float) -> None:
        self.layer, self.roles, self.design = layer, roles, design
        self.slopes = len(design.covariate_centres) + (design.cost is not None)
        self.shared = design.bins.stop - design.bins.start + self.slopes
        self.link_flows = layer.weight / unit
        self._list_first()
        self.pair_count = len(self.observed)
        self.target = self.pairs.moments(self.observed, design.role_count, self.shared)

    def listed(self, first: np.ndarray, second: np.ndarray) -> FlowList:
        """Some pairs of roles, with their features."""
        covariates, values = self.design.covariates, np.empty((0, len(first)))
        if covariates:
            values = covariates.values(
                *self.roles.to_nodes(first, second), self.design.covariate_centres
            )
        return FlowList.of(self.design, first, second, values)

    def at(self, effects: np.ndarray, shared: np.ndarray) -> Moments:
        """The moments of the model's flows: at least the margins and the totals.

        Their `flows` hold until the next call, since fresh memory costs as much as a sum.
        """
        return self.pairs.moments_at(effects, shared, self._flows)

    def curvature(self, effects: np.ndarray, shared: np.ndarray, sums: Moments) -> Moments:
        """The moments of the listed pairs, where `at` gave `sums`."""
        return sums

    def flows(self, effects: np.ndarray, shared: np.ndarray, sums: Moments) -> np.ndarray:
        """μ for each listed pair, where `at` gave `sums`."""
        if len(sums.flows):
            return sums.flows
        return np.exp(self.pairs.predictors(effects, shared, self._flows), out=self._flows)

    def _list_first(self) -> None:
        design, roles, layer = self.design, self.roles, self.layer
        # Each row of pairs is cut in two, round the place where a node would meet itself.
        rows, twin = (
            np.concatenate(design.row_chunks()),
            np.full(design.role_count, design.role_count),
        )
        if design.split is not None:
            twin[design.twins[0]] = design.twins[1]
        halves = rows.repeat(2, axis=0)
        halves[::2, 3] = twin[: len(rows)]
        halves[1::2, 2] = np.minimum(twin[: len(rows)] + 1, design.role_count)
        sizes, places = areas(halves), np.empty(len(layer), np.int64)
        origins = (np.cumsum(sizes) - sizes - halves[:, 2])[::2].copy()
        _place(layer.source, layer.target, roles.of_source, roles.of_target, origins, twin, places)
        self._keep(self.listed(*unfold(halves)), places)

    def _keep(self, pairs: FlowList, places: np.ndarray) -> None:
        self.pairs, self.places, self.observed = pairs, places, np.zeros(len(pairs.first))
        self.observed[places], self._flows = self.link_flows, np.empty(len(pairs.first))


class TabledZones(Zones):
    """The pairs that a table lists, in its order."""

    def _list_first(self) -> None:
        design, roles = self.design, self.roles
        assert design.covariates is not None and design.table is not None
        (source, target), places = design.table.ends(), design.table.links
        first, second = roles.of_source.take(source), roles.of_target.take(target)
        rows: np.ndarray | slice = slice(None)
        if min(first.min(), second.min()) < 0:
            inside = (first >= 0) & (second >= 0)
            rows, places = np.flatnonzero(inside), np.cumsum(inside).take(places) - 1
        values = design.covariates.values(
            source[rows], target[rows], design.covariate_centres, rows
        )
        self._keep(FlowList.of(design, first[rows], second[rows], values), places)


class SampledZones(Zones):
    """Too many pairs to list.

    The margins and totals are sums over all of them. The Hessian is a sum over the links and a
    sample of the rest.
    """

    def __init__(self, layer: Layer, roles: Roles, design: Design, unit: float, tol: float) -> None:
        super().__init__(layer, roles, design, unit)
        self.pair_count = design.pair_count - (design.split is not None) * len(design.twins[0])
        tolerance = tol * np.median(self.target.margins) * np.exp(_LOG_TINY)
        self._sum = choose_pair_sum(design, Binary(), np.zeros((1, design.size)), tolerance)
        self._drawn_at: np.ndarray | None = None
        self._raking = np.ones(design.role_count)

    def at(self, effects: np.ndarray, shared: np.ndarray) -> Moments:
        design, multipliers = self.design, self._multipliers(effects, shared)
        multipliers[0, design.blocks] = _LOG_TINY
        expected = self._sum(multipliers).expected[0] * np.exp(-_LOG_TINY)
        margins, slopes = expected[: design.role_count], expected[design.slopes][: self.slopes]
        totals = np.r_[expected[design.bins], slopes]
        return Moments(np.empty(0), margins, totals, np.empty((0, 0)), np.empty((0, 0)))

    def curvature(self, effects: np.ndarray, shared: np.ndarray, sums: Moments) -> Moments:
        multipliers = self._multipliers(effects, shared)
        if self._drawn_at is None or not np.allclose(multipliers, self._drawn_at, 0, _MOST_DRIFT):
            self._draw(multipliers, sums.margins)
        assert self.counts is not None
        flows = self.flows(effects, shared, sums)
        flows *= self.counts
        _rake(*self.pairs[:2], self.counts, sums.margins, self._raking, flows)
        moments = self.pairs.moments(flows, len(effects), len(shared))
        # What the sample still lacks of a margin stiffens that role alone.
        return moments._replace(margins=np.maximum(moments.margins, sums.margins))

    def _multipliers(self, effects: np.ndarray, shared: np.ndarray) -> np.ndarray:
        levels, slopes = np.split(shared, [len(shared) - self.slopes])
        return np.r_[effects, levels, 0, slopes, np.zeros(int(self.design.cost is None))][None]

    def _list_first(self) -> None:
        roles, layer = self.roles, self.layer
        self._link_keys = self._keys(roles.of_source[layer.source], roles.of_target[layer.target])
        self._list(np.sort(self._link_keys))

    def _keys(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        low, high = np.minimum(first, second, dtype=np.int64), np.maximum(first, second)
        return low * self.design.role_count + high

    def _list(self, keys: np.ndarray) -> None:
        """List the pairs with some sorted keys, among which are the links."""
        first = keys // self.design.role_count
        links, order = sort_keys(self._link_keys)
        places = np.empty_like(order)
        places[order] = np.searchsorted(keys, links)
        self._keep(self.listed(first, keys - first * self.design.role_count), places)

    def _draw(self, multipliers: np.ndarray, margins: np.ndarray) -> None:
        """Sample pairs by their share of their zones' flows, so that small zones get theirs."""
        design, shares = self.design, multipliers.copy()
        shares[0, : design.role_count] -= np.log(margins) / 2
        builders = envelope_builders(design, Binary(), shares)
        parts = [(self._link_keys, np.ones(len(self._link_keys)))]
        for pairs, counts in oversampled(design, Binary(), shares, builders, _SAMPLE_DEGREE):
            parts.append((self._keys(pairs.first, pairs.second), counts))
        keys, counts = map(np.concatenate, zip(*parts, strict=True))
        del parts
        # A link that was drawn too stands once, for itself alone.
        keys, order = sort_keys(keys)
        distinct = np.diff(keys, prepend=-1) > 0
        self.counts = counts[order[distinct]]
        self._list(keys[distinct])
        self._drawn_at, self._raking[:] = multipliers.copy(), 1


def zones_of(layer: Layer, roles: Roles, design: Design, unit: float, tol: float) -> Zones:
    if design.table is not None:
        return TabledZones(layer, roles, design, unit)
    if design.pair_count <= max(MOST_LISTED_PAIRS, _PAIRS_PER_LINK * len(layer)):
        return Zones(layer, roles, design, unit)
    return SampledZones(layer, roles, design, unit, tol)


@lean
def _place(
    source: np.ndarray,
    target: np.ndarray,
    of_source: np.ndarray,
    of_target: np.ndarray,
    origins: np.ndarray,
    twin: np.ndarray,
    places: np.ndarray,
) -> None:
    """Each link's place among all pairs, where `origins` has that of each row's column 0."""
    for k in range(len(places)):
        a, b = of_source[np.uint64(source[k])], of_target[np.uint64(target[k])]
        row, column = np.uint64(min(a, b)), max(a, b)
        places[k] = origins[row] + column - (column > twin[row])


@kernel
def _rake(
    first: np.ndarray,
    second: np.ndarray,
    counts: np.ndarray,
    margins: np.ndarray,
    factors: np.ndarray,
    flows: np.ndarray,
) -> None:
    """Scale the sampled pairs' flows towards what the certain ones leave of each margin.

    Two close zones may hold nearly all of each other's flow. The little rest then sets how far
    their effects can part, and a sample misses it or overstates it many times over.
    """
    due, drawn = margins.copy(), np.empty(len(margins))
    for k in range(len(flows)):
        due[first[k]] -= flows[k] * (counts[k] == 1)
        due[second[k]] -= flows[k] * (counts[k] == 1)
    for _ in range(_RAKINGS):
        drawn[:] = 1e-300
        for k in range(len(flows)):
            flow = flows[k] * factors[first[k]] * factors[second[k]] * (counts[k] != 1)
            drawn[first[k]] += flow
            drawn[second[k]] += flow
        for role in range(len(due)):
            ratio = max(due[role], 1e-12 * margins[role]) / drawn[role]
            # A role's partners move too, but cannot make up for one that is far out.
            step = np.sqrt(ratio) if ratio > 0.25 else 2 * ratio
            factors[role] = min(factors[role] * step, _MOST_RAKING)
    for k in range(len(flows)):
        if counts[k] != 1:
            flows[k] *= factors[first[k]] * factors[second[k]]
