"""A fitted ensemble by node numbers: what samples, stored fits and other analyses build on."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from interplex.analytics.ensembles.model.families import Multilinks, Reciprocal
from interplex.analytics.ensembles.model.links import Links, observed_links
from interplex.analytics.ensembles.model.pair_lists import joined
from interplex.analytics.ensembles.model.specification import Specification
from interplex.analytics.ensembles.model.within_bins import WithinBins, lengths_and_logs
from interplex.analytics.ensembles.sampling.distribution import Distribution
from interplex.analytics.ensembles.solving.correction import Corrected, corrected
from interplex.analytics.ensembles.summation.pair_sums import choose_pair_sum
from interplex.analytics.ensembles.summation.rectangles import fill_rectangle, suits_rectangles
from interplex.core.errors import check_number
from interplex.core.layer import Layer
from interplex.core.results import Columns, Result

if TYPE_CHECKING:
    from scipy.sparse import csr_array


@dataclass(eq=False, repr=False)
class Ensemble(Result):
    """Internal: the part of `Fit` that works by node numbers."""

    #: The layer that was fitted.
    layer: Layer
    #: The layers that were fitted together with it, itself included.
    together: list[Layer]
    distribution: Distribution
    specification: Specification
    name: str
    summary: dict[str, Any]
    block_names: list[str] = field(default_factory=list)
    #: What it was restored from, by which the store knows it again.
    stored_state: Columns = field(default_factory=dict)

    @property
    def inputs(self) -> tuple[Layer, ...]:
        """Internal: the fitted layers, and those that are covariates."""
        covariates = self.distribution.design.covariates
        return (*self.together, *(() if covariates is None else covariates.layers))

    @property
    def node_columns(self) -> tuple[str, ...]:
        """Internal: the columns that the space, the blocks and the covariates are read from."""
        covariates = self.distribution.design.covariates
        of_covariates = () if covariates is None else covariates.node_columns
        return tuple(dict.fromkeys([*self.specification.node_columns, *of_covariates]))

    @property
    def by_degree_alone(self) -> bool:
        """Internal: whether nodes of equal degree have equal probabilities."""
        plain = self.distribution.design.covariates is None and not self.specification.reciprocity
        return plain and self.specification.default_name == "degree" and len(self.together) == 1

    @cached_property
    def channels(self) -> list[int]:
        """Internal: the channels in which this layer links a pair's first node to its second."""
        family = self.distribution.family
        if isinstance(family, Reciprocal):
            return [family.MUTUAL, family.FORWARD]
        if isinstance(family, Multilinks):
            return family.holding(self.together.index(self.layer))
        return [0]

    def link_chance(self, eta: np.ndarray) -> np.ndarray:
        """Internal: the probability of a link in this layer, from pairs' predictors."""
        family = self.distribution.family
        if isinstance(family, Multilinks):
            return np.minimum(family.means(eta)[self.channels].sum(axis=0), 1)
        return family.chance(family.score(eta))

    def pair_probability(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Internal: the probability of a link for each pair of node numbers."""
        return self.distribution.evaluate(source, target, self.link_chance)

    def mutual_probability(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Internal: in a directed layer, the probability of a link each way."""
        family = self.distribution.family
        if isinstance(family, Reciprocal):
            return self.distribution.evaluate(source, target, family.means)[family.MUTUAL]
        return self.pair_probability(source, target) * self.pair_probability(target, source)

    def fill_probabilities(
        self, rows: np.ndarray, columns: np.ndarray, rows_are_targets: bool, out: np.ndarray
    ) -> None:
        """Internal: write the probability of each of some nodes with each of some linked ones."""
        distribution, roles = self.distribution, self.distribution.roles
        way = -1 if rows_are_targets else 1
        if suits_rectangles(distribution.design, distribution.family):
            of_row, of_column = (roles.of_source, roles.of_target)[::way]
            multipliers = distribution.multipliers[0]
            fill_rectangle(distribution.design, multipliers, of_row[rows], of_column[columns], out)
            return
        pairs = np.repeat(rows, len(columns)), np.tile(columns, len(rows))
        out[:] = self.pair_probability(*pairs[::way]).reshape(out.shape)

    def sparse_expectation(
        self, oversample: float = 20, seed: int = 0
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Internal: an unbiased sparse estimate of the matrix p, as sources, targets and values."""
        check_number("oversample", oversample, above=0)
        distribution = self.distribution
        pairs, counts = distribution.oversampled(oversample, seed)
        if distribution.design.reciprocal:
            pairs = joined([pairs, pairs._replace(first=pairs.second, second=pairs.first)])
            counts = np.tile(counts, 2)
        values = self.link_chance(pairs.predictors(distribution.multipliers)) * counts
        return *distribution.roles.to_nodes(pairs.first, pairs.second), values

    def expected_within(self, source_labels: np.ndarray, target_labels: np.ndarray) -> float:
        """Internal: the expected links between nodes that have the same whole-number label."""
        links = self.distribution.of_links()
        design, multipliers = links.design, links.multipliers
        labels = links.roles.collect(np.asarray(source_labels), np.asarray(target_labels))
        within = choose_pair_sum(design, links.family, multipliers, self.specification.tol, labels)
        expected = within(multipliers).expected
        if design.reciprocal:
            # Each link leaves its source as a mutual one or as one that is not returned.
            return float(expected[:2, : design.role_count].sum())
        return float(expected[self.channels, design.blocks].sum())

    def unfitted_costs(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Internal: a column of lengths and one of their logarithms, if the fit has bins."""
        design, roles = self.distribution.design, self.distribution.roles
        if not len(design.edges):
            return np.empty((len(source), 0))
        return lengths_and_logs(design, roles.of_source.take(source), roles.of_target.take(target))

    def features(self, source: np.ndarray, target: np.ndarray) -> tuple["csr_array", np.ndarray]:
        """Internal: a row for each pair that can be linked, and a column for each constraint.

        With reciprocity, a node has one column as a source and another as a target. A binned fit of
        many links has two more for `WithinBins`, whose numbers are given too.
        """
        design, roles = self.distribution.design, self.distribution.roles
        pairs = design.pairs(roles.of_source.take(source), roles.of_target.take(target))
        size = design.size
        if self._within_bins is not None:
            pairs, size = self._within_bins.added_to(pairs), size + len(self._within_bins.spreads)
        channel, rows = (Reciprocal.FORWARD, 3) if design.reciprocal else (0, 1)
        return pairs.features(channel, (rows, size)), np.arange(design.terms.stop, size - 1)

    @cached_property
    def _within_bins(self) -> WithinBins | None:
        design, roles, layer = self.distribution.design, self.distribution.roles, self.layer
        ends = np.array([roles.of_source.take(layer.source), roles.of_target.take(layer.target)])
        return WithinBins.for_estimates(design, design.pairs(*ends[:, (ends >= 0).all(axis=0)]))

    @cached_property
    def observed(self) -> Links:
        """Internal: the links that were fitted."""
        roles = self.distribution.roles
        placed = [
            one.keep((roles.of_source[one.source] >= 0) & (roles.of_target[one.target] >= 0))
            if self.specification.skip_unplaced
            else one
            for one in self.together
        ]
        return observed_links(placed, self.distribution.family)

    @cached_property
    def constraints(self) -> np.ndarray:
        """Internal: the observed value of each constraint, laid out as the multipliers are."""
        design = self.distribution.design
        pairs = design.pairs(*self.observed.between(self.distribution.roles))
        return pairs.sums(self.observed.amounts, design.size)

    @cached_property
    def estimates(self) -> Corrected:
        """Internal: the multipliers of distance and covariates, corrected for bias."""
        return corrected(self.distribution, self.observed, self.constraints)

    def probability_of_links(self) -> np.ndarray:
        """Internal: for each of the layer's links, and NaN for those that were left out."""
        layer, roles = self.layer, self.distribution.roles
        p = self.pair_probability(layer.source, layer.target)
        if self.specification.skip_unplaced:
            p[(roles.of_source[layer.source] < 0) | (roles.of_target[layer.target] < 0)] = np.nan
        return p
