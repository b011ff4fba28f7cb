"""Sums over all pairs of a large layer, with distant pairs in bulk."""

from copy import copy

import numpy as np

from interplex.analytics.ensembles.model.design import Design
from interplex.analytics.ensembles.model.families import Binary, MultipliedMeans, logistic
from interplex.analytics.ensembles.summation import tiles
from interplex.analytics.ensembles.summation.chebyshev import TERMS, exchange, place_grids
from interplex.analytics.ensembles.summation.list_sums import ListSum, Totals
from interplex.analytics.ensembles.summation.products import as_products
from interplex.analytics.ensembles.summation.sources import (
    Sources,
    Sums,
    collect_factors,
    gather_moments,
    hand_down,
    leaf_offsets,
)
from interplex.analytics.ensembles.summation.traversal import STACK
from interplex.analytics.ensembles.summation.tree import (
    Field,
    grow_forest,
)
from interplex.analytics.kernels import simd
from interplex.analytics.kernels.parallel import map_tasks

# A tree's sums are good to this share of the fit's tolerance.
_TREE_ACCURACY = 0.1
_ROUGH_ACCURACY = 1e-3
# Two cells are blurred if they add less than this to a degree: at the start, and between anchors.
_FIRST_BLUR, _ROUGH_BLUR = 0.02, 0.001


class TreeSum:
    """Binary links, with distant pairs summed in bulk to well within `tol`."""

    def __init__(
        self, design: Design, multipliers: np.ndarray, tol: float, within: np.ndarray | None
    ) -> None:
        self.design, self.family = design, Binary()
        self.forest = grow_forest(design, multipliers[0], within)
        self.grids = place_grids(self.forest)
        self._offsets = leaf_offsets(self.forest.cells)
        self.accuracy, self.blur = _TREE_ACCURACY * tol, 0.0
        self._fixed: tiles.Guide | None = None
        #: The latest sums with logs. A fit asks again for those of its last step.
        self._logged: tuple[np.ndarray, Totals] | None = None
        first, second = design.twins
        counts = np.full(len(first), 0.5 if design.split is None else 1.0)
        if within is not None:
            counts *= within[first] == within[second]
        self.twins = ListSum(Binary(), design.pairs(first, second), counts)

    def __call__(self, multipliers: np.ndarray, with_log: bool = False) -> Totals:
        if self._logged is not None and np.array_equal(multipliers, self._logged[0]):
            return self._logged[1]
        sums = self.with_twins(self.forest.field(multipliers[0]), with_log)
        twins = self.twins(multipliers, with_log)
        totals = Totals(sums.expected - twins.expected, sums.logs - twins.logs)
        if with_log:
            self._logged = multipliers.copy(), totals
        return totals

    def rough(self, fixed_at: np.ndarray | None = None) -> "TreeSum":
        """A much quicker sum, good to about a percent.

        With `fixed_at` it groups the pairs as suits those multipliers, and so has no jumps.
        """
        rough = copy(self)
        rough.accuracy, rough.blur, rough._logged = _ROUGH_ACCURACY, _FIRST_BLUR, None
        if fixed_at is not None:
            rough.blur = _ROUGH_BLUR
            field = self.forest.field(fixed_at[0])
            rough._fixed = rough._guide(field, self._sources(field))
        return rough

    def _sources(self, field: Field) -> Sources:
        moments = np.zeros((len(self.forest.cells.start), TERMS))
        sources = Sources(np.empty_like(field.log_theta), moments, self._at_points(), self._offsets)
        gather_moments(self.forest.cells, field, sources)
        return sources

    def _guide(self, field: Field, sources: Sources) -> tiles.Guide:
        plain = not self.forest.cells.periodic and bool((field.node_weights == 1).all())
        return tiles.Guide(field, sources.moments[:, 0].copy(), self.accuracy, self.blur, plain)

    def with_twins(self, field: Field, with_log: bool = False) -> Totals:
        """Sums that still hold each node's pair with itself."""
        forest, design, cells = self.forest, self.design, self.forest.cells
        sources = self._sources(field)
        guide = self._fixed or self._guide(field, sources)
        self._exchange(field, sources.weights, upward=True)

        degrees, factors = np.zeros_like(field.log_theta), np.zeros_like(sources.moments)
        expected, totals, grid_factors = (
            np.zeros((1, design.size)),
            np.zeros(3),
            self._at_points(),
        )
        for sums in map_tasks(self._walk, (field, sources, guide, with_log), forest.tasks):
            degrees += sums.degrees
            factors += sums.factors
            expected[0, design.bins] += sums.bins
            expected[0, design.blocks] += sums.blocks
            totals += sums.totals
            if sums.totals[2]:
                collect_factors(self.grids, sums, grid_factors)
        hand_down(cells, field, sources, factors, degrees)
        degrees += self._exchange(field, grid_factors, upward=False)

        expected[0, forest.roles[forest.real]] = degrees[forest.real]
        if design.cost is not None:
            links = expected[0, design.bins.start]
            expected[0, -1] = (totals[0] - design.cost.centre * links) / design.cost.spread
        return Totals(expected, np.full(2, with_log * totals[1]))

    def _at_points(self) -> np.ndarray:
        return np.zeros((TERMS, self.grids.offsets[-1]))

    def _walk(self, given: tuple[Field, Sources, tiles.Guide, bool], seeds: np.ndarray) -> Sums:
        field, sources, guide, with_log = given
        sums = Sums(
            degrees=np.zeros_like(field.log_theta),
            factors=np.zeros_like(sources.moments),
            grid_factors=np.empty_like(sources.weights),
            places=np.full(len(sources.moments), -1),
            bins=np.zeros_like(field.bins),
            blocks=np.zeros_like(field.blocks),
            totals=np.zeros(3),
            levels=np.empty_like(field.bins),
            within=np.empty(len(field.bins) * simd.WIDTH),
        )
        cells, stack = self.forest.cells, np.empty((STACK, 2), np.int64)
        tiles.walk(cells, field, self.grids, sources, seeds, guide, with_log, stack, sums)
        return sums

    def _exchange(self, field: Field, at_points: np.ndarray, upward: bool) -> np.ndarray | int:
        if not at_points.size:
            return 0
        cells, batches = self.forest.cells, len(self.forest.tasks) // 4 + 2

        def run(_: None, batch: int) -> np.ndarray:
            degrees, which = (
                np.zeros_like(field.log_theta),
                np.arange(batch, len(cells.start), batches),
            )
            exchange(cells, field, self.grids, which, at_points, degrees, upward)
            return degrees

        return sum(map_tasks(run, None, range(batches)))


class WeightedTreeSum(TreeSum):
    """Weights whose means multiply, on links that stay as they are at `multipliers`."""

    family: MultipliedMeans

    def __init__(
        self,
        design: Design,
        family: MultipliedMeans,
        multipliers: np.ndarray,
        tol: float,
        within: np.ndarray | None,
    ) -> None:
        super().__init__(design, multipliers, tol, within)
        self.family, self._links = family, super().__call__(multipliers[:1], with_log=True)
        self._twin_links = self.twins.counts * logistic(
            self.twins.pairs.predictors(multipliers[:1])
        )

    def __call__(self, multipliers: np.ndarray, with_log: bool = False) -> Totals:
        roles = self.design.role_count
        links, logs = self._links
        weights = self._weighted(multipliers[0], np.exp(multipliers[1, :roles]))
        if with_log:
            weighed = (np.where(np.isfinite(multipliers[1]), multipliers[1], 0) * weights).sum()
            logs = logs + np.array(
                [weighed + self._weight_entropy(multipliers[0], multipliers[1, :roles]), 0]
            )
        return Totals(np.vstack([links, weights]), logs)

    def _weighted(self, multipliers: np.ndarray, node_weights: np.ndarray) -> np.ndarray:
        """The sums of p times the positive weights of both roles."""
        field = self.forest.field(multipliers)._replace(
            node_weights=node_weights[self.forest.roles]
        )
        twins = self.twins.pairs
        own = self._twin_links * node_weights[twins.first] * node_weights[twins.second]
        return (self.with_twins(field).expected - twins.sums(own, len(multipliers)))[0]

    def _weight_entropy(self, multipliers: np.ndarray, heft: np.ndarray) -> float:
        """Σ p H(a + a′), where H is written as a few products u(a) u(a′), each summed apart."""
        degrees, total = self._links.expected[0, : len(heft)], 0.0
        for factor, u in as_products(self.family.weight_entropy, heft, self.accuracy):
            # Adding 2 makes the weights positive, and adds to the sum only what the degrees give.
            both = self._weighted(multipliers, 2 + u)[: len(heft)].sum() / 2
            total += factor * (both - (degrees * (2 + 2 * u)).sum())
        return total
