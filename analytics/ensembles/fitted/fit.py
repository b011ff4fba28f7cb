"""A fitted ensemble, as users see it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from interplex.analytics.ensembles.fitted import description, ranking, saving
from interplex.analytics.ensembles.fitted.ensemble import Ensemble
from interplex.analytics.ensembles.fitted.ranking import RankedLinks
from interplex.analytics.ensembles.fitted.samples import Samples, draw_layer
from interplex.analytics.ensembles.fitted.tail import Tail, tail_exponent
from interplex.analytics.ensembles.model.families import Weighted
from interplex.analytics.ensembles.model.specification import Model
from interplex.core.errors import FitError, InputError
from interplex.core.layer import Layer
from interplex.core.results import LinkValues, NodeValues, Record

#: What a fit has only for some models, and is otherwise None.
_OPTIONAL = frozenset(
    {*description.DECAY_COLUMNS, *Tail.__annotations__, "min_distance", "w_apart", "weights"}
    | {"correction", "correlated", "skipped_links", "blocks", "decay"}
)
DEGENERATE = (
    "the constraints leave nothing random, or no finite W meets them, so no exponent or test can "
    "rest on it. Fewer bins, or a model with fewer constraints, may leave some freedom"
)


class Fit(Ensemble):
    """A maximum-entropy ensemble of one layer, as `fit` and `generate` make it.

    Values with plain names, such as `delta`, are corrected for bias and are the ones to report.
    Those that end in `_ml` maximise the likelihood, and give the ensemble's probabilities. A value
    that the model lacks is None.

    Examples
    --------
    >>> fit = ip.fit(ip.datasets.us_airlines()["WN"], "power")
    >>> bool(0 < fit.delta < fit.delta_ml)
    True
    """

    model: Model
    #: In nats.
    entropy: float
    log_likelihood: float
    #: How many independent multipliers the constraints determine.
    parameters: int
    link_count: int
    #: The pairs of linked nodes that the model covers.
    pair_count: int
    #: The most by which a constraint is missed, and the solver's steps to get there.
    residual: float
    iterations: int
    #: Whether each node keeps its mutual links, apart from its others.
    reciprocity: bool
    #: Whether the constraints leave nothing random. Such a fit gives no exponent and no test.
    degenerate: bool
    #: For "power": W = d^−delta.
    delta: float | None
    delta_se: float | None
    delta_ml: float | None
    delta_ml_se: float | None
    #: For "exponential": W = exp(−d / d0).
    d0: float | None
    d0_se: float | None
    d0_ml: float | None
    d0_ml_se: float | None
    #: For "cost": W = exp(−cost_rate · cost(d)).
    cost_rate: float | None
    cost_rate_se: float | None
    cost_rate_ml: float | None
    cost_rate_ml_se: float | None
    #: How the bias of the decay and the coefficients was removed.
    correction: Literal["analytic", "swaps"] | None
    #: For "binned", where a power law describes the tail: what `tail()` gives.
    tail_delta: float | None
    tail_delta_se: float | None
    tail_w_at_1: float | None
    tail_from: float | None
    tail_to: float | None
    #: The floor on distance.
    min_distance: float | None
    #: W between chromosomes, for the models with a cost.
    w_apart: float | None
    #: How weights are taken, if they are kept.
    weights: Literal["integer", "real"] | None
    #: The layers that were fitted together, joined by " + ".
    correlated: str | None
    #: The links that `skip_unplaced` left out.
    skipped_links: int | None
    #: Each link with its probability, `p`.
    links: pd.DataFrame
    #: Each node with its θ.
    nodes: pd.DataFrame
    #: With `blocks=`: `block_a`, `block_b`, their multiplier `w`, and `links`.
    blocks: pd.DataFrame | None
    #: For correlated layers with a cost: the decay of each multilink.
    decay: pd.DataFrame | None

    if not TYPE_CHECKING:

        def __getattr__(self, name):
            summary = vars(self).get("summary", {})
            if name in summary:
                return summary[name]
            if name in ("blocks", "decay") or name in Tail.__annotations__:
                return self._fields().get(name)
            return None if name in _OPTIONAL else super().__getattr__(name)

    @property
    def theta(self) -> pd.Series | pd.DataFrame:
        """θ by id, or by (kind, id) between two kinds. A table if each node has several."""
        nodes = pd.concat([values.frame() for values in self._node_values])
        nodes = nodes.set_index(["kind", "id"] if self.layer.bipartite else "id")
        return nodes["theta"] if "theta" in nodes else nodes.filter(regex="^theta")

    @cached_property
    def w(self) -> pd.DataFrame | None:
        """For the binned model, W in each bin from `lower` to `upper`, relative to the fullest.

        `w` is corrected for bias. `log_w_se` is the standard error of its logarithm, and `w_low` to
        `w_high` its 95% interval. `w_ml` is the ensemble's own multiplier. `links` and `pairs`
        count what the bin holds.
        """
        if self.specification.model != "binned":
            return None
        pairs = description.pairs_in_bins(self.distribution.design)
        return self._by_row(lambda *row: description.bin_table(*row).assign(pairs=pairs))

    @cached_property
    def coefficients(self) -> pd.DataFrame:
        """The change in a link's log odds for each unit of a covariate, or of the cost.

        It has a row for each `term`, with the corrected `estimate`, its `se` and `p_value`, and the
        ensemble's own `estimate_ml` and `se_ml`.
        """
        return self._by_row(description.coefficient_table)

    def tail(self, lower: float | None = None, upper: float | None = None) -> Tail:
        """Estimate the exponent of W's tail, for a binned fit.

        Parameters
        ----------
        lower, upper : float, optional
            The range of distances. By default it is the bins of the longest tenth of the links.

        Returns
        -------
        dict
            `tail_delta`, `tail_delta_se`, `tail_w_at_1`, and the range `tail_from` to `tail_to`.

        Raises
        ------
        FitError
            If a power law does not describe W there, or the fit is degenerate.

        Examples
        --------
        >>> points = np.random.default_rng(0).random((300, 2))
        >>> layer = ip.generate(points, "power", degrees=20, delta=3).draw(seed=1)
        >>> round(ip.fit(layer).tail(lower=0.05)["tail_delta"])
        3
        """
        if self.w is None or len(self.together) > 1:
            raise InputError("Only a binned fit of a single layer has a tail to fit.")
        if self.degenerate:
            raise FitError(f"Fit {self.name!r} of {self.layer.name!r} is degenerate: {DEGENERATE}.")
        bins = self.distribution.design.bins
        covariance = self.estimates.covariance_of(np.arange(bins.start, bins.stop))
        return tail_exponent(self.w, covariance, lower, upper)

    def probability(self, sources: ArrayLike, targets: ArrayLike) -> np.ndarray:
        """Give the probability of a link for each pair.

        Parameters
        ----------
        sources, targets : id or array of ids
            A single id is paired with all on the other side.

        Returns
        -------
        numpy.ndarray

        Examples
        --------
        >>> fit = ip.fit(ip.datasets.us_airlines()["WN"], "degree")
        >>> fit.probability("DEN", ["LAS", "BOS"]).shape
        (2,)
        """
        return self.pair_probability(*self.layer.pair_numbers(sources, targets))

    def multilink_probability(self, sources: ArrayLike, targets: ArrayLike) -> pd.DataFrame:
        """For correlated layers, give the probability of a link in exactly each set of them.

        Parameters
        ----------
        sources, targets : id or array of ids

        Returns
        -------
        pandas.DataFrame
            A row for each pair and a column for each set of layers.

        Examples
        --------
        >>> net = ip.datasets.us_airlines().select(["AA", "UA"])
        >>> joint = ip.fit(net, "degree", correlated=["AA", "UA"])
        >>> list(joint["AA"].multilink_probability("ORD", "DEN"))
        ['AA', 'UA', 'AA+UA']
        """
        if len(self.together) == 1:
            return pd.DataFrame({self.layer.name: self.probability(sources, targets)})
        pairs, family = self.layer.pair_numbers(sources, targets), self.distribution.family
        means = self.distribution.evaluate(*pairs, family.means)
        return pd.DataFrame({self._multilink(c): means[c] for c in family.link_channels})

    def expected_weight(self, sources: ArrayLike, targets: ArrayLike) -> np.ndarray:
        """For a weighted fit, give the mean weight of each pair, counting no link as 0.

        Parameters
        ----------
        sources, targets : id or array of ids

        Returns
        -------
        numpy.ndarray

        Examples
        --------
        >>> links = pd.DataFrame({"source": [*"abc"], "target": [*"bca"], "weight": [2, 3, 4]})
        >>> fit = ip.fit(ip.Network.from_frames(links)["links"], "degree", weighted=True)
        >>> fit.expected_weight("a", "b").round(3)
        array([2.])
        """
        return self._mean_weight(*self.layer.pair_numbers(sources, targets))

    def weight_tail(self, sources: ArrayLike, targets: ArrayLike, weights: ArrayLike) -> np.ndarray:
        """For a weighted fit, give the probability that each pair has at least some weight.

        Parameters
        ----------
        sources, targets : id or array of ids
        weights : float or array of floats

        Returns
        -------
        numpy.ndarray

        Examples
        --------
        >>> links = pd.DataFrame({"source": [*"abc"], "target": [*"bca"], "weight": [2, 3, 4]})
        >>> fit = ip.fit(ip.Network.from_frames(links)["links"], "degree", weighted=True)
        >>> fit.weight_tail("a", "b", 3).round(3)
        array([0.25])
        """
        return self._weight_tail(
            *self.layer.pair_numbers(sources, targets), np.asarray(weights, float)
        )

    def sample(self, count: int = 1, seed: int | None = None) -> Samples:
        """Draw exact, independent samples.

        Parameters
        ----------
        count : int
        seed : int, optional
            By default a fresh one, which the samples record.

        Returns
        -------
        Samples

        Examples
        --------
        >>> len(ip.fit(ip.datasets.us_airlines()["WN"], "degree").sample(3, seed=1))
        3
        """
        return Samples.drawn(self, count, seed)

    def draw(self, seed: int, index: int = 0) -> Layer:
        """Draw one sample, without those before it.

        Parameters
        ----------
        seed, index : int
            It is the sample that `sample(..., seed)` has at `index`.

        Returns
        -------
        Layer

        Examples
        --------
        >>> fit = ip.fit(ip.datasets.us_airlines()["WN"], "degree")
        >>> fit.draw(1, 2).links.equals(fit.sample(3, seed=1)[2].links)
        True
        """
        return draw_layer(self, seed, index)

    def predict(self, top: int = 100, *, beyond: float | None = None) -> RankedLinks:
        """List the absent links that the ensemble finds likeliest.

        The function `predict` ranks them by neighbourhoods and other layers too.

        Parameters
        ----------
        top : int
            How many to list.
        beyond : float, optional
            Only pairs at least this far apart.

        Returns
        -------
        RankedLinks

        Examples
        --------
        >>> list(ip.fit(ip.datasets.us_airlines()["WN"]).predict(5, beyond=1000).links)
        ['source', 'target', 'p', 'distance']
        """
        return ranking.likeliest_absent(self, top, beyond)

    def likeliest_absent(
        self, top: int, beyond: float | None = None
    ) -> tuple[np.ndarray, np.ndarray]:
        """Internal: the pairs of `predict`, by node number."""
        return ranking.search_absent(self, top, beyond)

    def surprising(self, top: int = 100, *, beyond: float | None = None) -> RankedLinks:
        """List the present links that the ensemble finds least likely.

        Parameters
        ----------
        top : int
            How many to list.
        beyond : float, optional
            Only links at least this long.

        Returns
        -------
        RankedLinks

        Examples
        --------
        >>> ip.fit(ip.datasets.us_airlines()["WN"]).surprising(5).links.p.is_monotonic_increasing
        True
        """
        return ranking.least_likely_present(self, top, beyond)

    def record(self) -> Record:
        """Internal: the fit as plain data."""
        return self._record

    @cached_property
    def _record(self) -> Record:  # type: ignore[override]
        layer, summary = self.layer, dict(self.summary)
        links = {"p": self.probability_of_links()}
        if isinstance(self.distribution.family, Weighted):
            links["expected_weight"] = self._mean_weight(layer.source, layer.target)
            links["weight_p_value"] = self._weight_tail(layer.source, layer.target, layer.weight)
        with suppress(InputError, FitError):
            summary |= self.tail()
        return replace(
            saving.bare_record(self),
            inputs=self.inputs,
            summary=summary,
            tables=self._tables(),
            node_values=self._node_values,
            link_values=(LinkValues(layer, links, also_by_name=("p",)),),
        )

    @classmethod
    def from_record(cls, record: Record, **given: Any) -> Self:
        """Internal: a stored fit. `given` is the user's own `cost` or `space`, if it had one."""
        return saving.restored(cls, record, given)

    def _tables(self) -> dict[str, pd.DataFrame]:
        design = self.distribution.design
        tables = {"coefficients": self.coefficients} if design.covariates else {}
        if self.w is not None:
            tables["w"] = self.w
        if self.block_names:
            tables["blocks"] = self._by_row(description.block_table)
        if design.cost is not None and len(self.together) > 1:
            tables["decay"] = self._by_row(description.decay_table)
        return tables

    def _by_row(self, make: Callable[[Ensemble, int], pd.DataFrame]) -> pd.DataFrame:
        """A table of the first row of multipliers or, for correlated layers, of each multilink."""
        if len(self.together) == 1:
            return make(self, 0)
        tables = {self._multilink(row): make(self, row) for row in self.channels}
        return pd.concat(tables, names=["multilink"]).reset_index(0).reset_index(drop=True)

    def _multilink(self, channel: int) -> str:
        return "+".join(one.name for k, one in enumerate(self.together) if channel + 1 >> k & 1)

    @property
    def _node_values(self) -> tuple[NodeValues, ...]:
        suffixes = {0: ""}
        if self.specification.reciprocity:
            suffixes = {1: "_out", 2: "_in", 0: "_mutual"}
        elif len(self.together) > 1:
            suffixes = {row: f"_{self._multilink(row)}" for row in self.channels}
        return description.node_values(self, suffixes)

    def _weighted_family(self) -> Weighted:
        if not isinstance(self.distribution.family, Weighted):
            raise InputError(f"Fit {self.name!r} keeps no weights. Fit with weighted=True.")
        return self.distribution.family

    def _mean_weight(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        family = self._weighted_family()
        p, excess = self.distribution.evaluate(source, target, family.means)
        return (family.least * p + excess) * self.distribution.weight_unit

    def _weight_tail(
        self, source: np.ndarray, target: np.ndarray, weight: np.ndarray
    ) -> np.ndarray:
        family = self._weighted_family()
        eta = self.distribution.evaluate(source, target, np.asarray)
        tail = family.tail(eta, weight / self.distribution.weight_unit)
        return self.pair_probability(source, target) * tail
