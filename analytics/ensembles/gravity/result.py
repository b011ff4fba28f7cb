"""A fitted gravity model, as users see it."""

from dataclasses import replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from interplex.analytics.ensembles.model.covariates import Covariates
from interplex.analytics.ensembles.model.roles import Roles
from interplex.analytics.ensembles.model.specification import Specification
from interplex.core.errors import InputError, not_found, some
from interplex.core.layer import Layer
from interplex.core.network import Network
from interplex.core.results import NodeValues, Record, Result

#: The link property that holds the model's flow.
EXPECTED = "expected_flow"


def effect_values(layer: Layer, as_source: np.ndarray, as_target: np.ndarray) -> list[NodeValues]:
    """The zones' effects, as the columns of their nodes."""
    if layer.ordered and not layer.bipartite:
        columns = {"flow_effect_out": as_source, "flow_effect_in": as_target}
        return [NodeValues(layer.sources, columns, layer.name)]
    both = zip(layer.node_sets, (as_source, as_target), strict=False)
    return [NodeValues(nodes, {"flow_effect": values}, layer.name) for nodes, values in both]


class Gravity(Result):
    """A gravity model of one or more layers of flows."""

    #: `term`, `estimate`, `se`, `p_value`, and `robust_se`, the plain sandwich error. A term
    #: multiplies the flow by exp(estimate × its value).
    coefficients: pd.DataFrame
    #: For the binned model: `lower`, `upper`, `w`, `log_w_se`, `links` and `flow`.
    w: pd.DataFrame
    #: With `pairs=`: the listed pairs that have no flow, with the `expected` one.
    zeros: pd.DataFrame
    #: Each zone's effects, as logarithms, in each layer.
    nodes: pd.DataFrame
    #: The form of the decay with distance, and the kind of standard errors.
    model: str
    errors: str
    #: For the power law, the exponent in W = d^(−δ). For the exponential, the length of its decay.
    delta: float
    delta_se: float
    d0: float
    d0_se: float
    #: The pairs with a flow, and all the pairs in the model.
    link_count: int
    pair_count: int
    #: Poisson's deviance, in the flows' unit. It is less for the better of two models.
    deviance: float
    #: The greatest relative miss of a margin, and the steps that it took.
    residual: float
    iterations: int

    def __init__(self, record: Record, **given: Any) -> None:
        super().__init__(record)
        self._given = given

    @classmethod
    def from_record(cls, record: Record, **given: Any) -> Self:
        """Internal. Only `expected_flow` needs the user's own `cost` or `space` again."""
        return cls(record, **given)

    @cached_property
    def links(self) -> pd.DataFrame:
        """`layer`, `source`, `target`, and the `observed` and `expected` flow of each link."""
        frames = [
            replace(
                part, columns={"observed": part.layer.weight, "expected": part.columns[EXPECTED]}
            )
            for part in self._record.link_values
        ]
        return pd.concat([part.frame() for part in frames], ignore_index=True)

    def frames(self) -> dict[str, pd.DataFrame]:
        """Internal. As for any result, with the observed flows beside the expected ones."""
        return replace(self._record, link_values=()).frames() | {"links": self.links}

    def _shown(self) -> tuple[list[str], dict[str, pd.DataFrame]]:
        lines, tables = super()._shown()
        return lines, {
            name: table for name, table in tables.items() if name != "zeros" and len(table)
        }

    def expected_flow(
        self, sources: ArrayLike, targets: ArrayLike, layer: str | None = None
    ) -> np.ndarray:
        """The model's mean flow for any pairs of zones, linked or not.

        Parameters
        ----------
        sources, targets : array_like of str
            Ids, which are paired in turn. A single id is paired with all.
        layer : str, optional
            Which of the model's layers, if it has several.

        Returns
        -------
        numpy.ndarray
            A flow for each pair: 0 where it is outside the model.

        Examples
        --------
        >>> flows = ip.gravity(ip.datasets.us_airlines()["WN"], model="power")
        >>> near, far = flows.expected_flow("DEN", ["LAS", "BOS"])
        >>> bool(near > far)
        True
        """
        parts = {part.layer.name: part for part in self._record.link_values}
        if layer is None and len(parts) > 1:
            raise InputError(f"This model has the layers {some(parts)}. Name one with layer=.")
        if layer is not None and layer not in parts:
            raise not_found("layer of this model", layer, parts)
        part = parts[layer or next(iter(parts))]
        source, target = part.layer.pair_numbers(sources, targets)
        if "zeros" in self._record.tables:
            return self._looked_up(part.layer, part.columns[EXPECTED], source, target)
        return self._computed(part.layer, source, target)

    def _looked_up(
        self, layer: Layer, expected: np.ndarray, source: np.ndarray, target: np.ndarray
    ) -> np.ndarray:
        zeros = self.zeros[self.zeros.layer == layer.name]
        ends = layer.sources.numbers(zeros.source), layer.targets.numbers(zeros.target)
        linked = layer.weight > 0
        keys = pd.Index(np.r_[layer.keys[linked], layer.pair_keys(*ends)])
        flows = np.r_[np.nan_to_num(expected[linked]), zeros.expected, 0]
        return flows[keys.get_indexer(pd.Index(layer.pair_keys(source, target)))]

    def _computed(self, layer: Layer, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        record, asked = self._record, dict(self._record.options["specification"])
        if needed := set(asked.pop("given")) - set(self._given):
            raise InputError(f"To use this model, pass {some(needed)} when you read it back.")
        specification = Specification(**asked | self._given)
        effects = {
            (part.nodes.kind, name): values
            for part in record.node_values
            if part.layer == layer.name
            for name, values in part.columns.items()
        }
        as_source, as_target = (
            effects.get(
                (nodes.kind, f"flow_effect_{way}"), effects.get((nodes.kind, "flow_effect"))
            )
            for nodes, way in ((layer.sources, "out"), (layer.targets, "in"))
        )
        assert as_source is not None and as_target is not None
        roles = Roles.where(layer, np.isfinite(as_source), np.isfinite(as_target))
        network = Network((), record.inputs)
        covariates = Covariates.read(layer, specification.covariates, network=network)
        design, _ = specification.design(roles, specification.space_of(layer), None, covariates)
        first, second = roles.of_source[source], roles.of_target[target]
        inside = (first >= 0) & (second >= 0)
        inside[inside] = design.allowed(first[inside], second[inside])
        multipliers = np.r_[roles.collect(as_source, as_target), record.state["shared"]]
        flows = np.zeros(len(source))
        flows[inside] = np.exp(
            design.pairs(first[inside], second[inside]).predictors(multipliers[None])[0]
        )
        return flows
