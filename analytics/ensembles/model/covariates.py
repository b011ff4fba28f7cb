"""Covariates of pairs: formulas of node columns, of other layers, or of a table of pairs."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial

import numpy as np
import pandas as pd

from interplex.analytics.ensembles.model.formulas import Formula, Variable
from interplex.analytics.ensembles.model.key_sets import KeySet
from interplex.analytics.ensembles.model.pair_tables import PairTable, as_numbers, named_pairs
from interplex.core.errors import InputError, some
from interplex.core.layer import Layer
from interplex.core.network import Network, as_network
from interplex.core.sides import turned
from interplex.core.spaces import node_column, target_offset
from interplex.core.text import TEXT

MOST_COVARIATES = 50
_VARIABLES = "same(column), absdiff(column), linked(layer), columns of pairs"


@dataclass(frozen=True, eq=False)
class Covariates:
    """Values for the pairs of one layer, which are given by node numbers."""

    layer: Layer
    formulas: tuple[Formula, ...]
    #: For `same` and `absdiff`, a number for each row of `layer.nodes`. For `linked`, the sorted
    #: keys of the linked pairs. For a column of the table of pairs, a value for each of its pairs.
    data: dict[Variable, np.ndarray]
    #: The other layers that are read.
    layers: tuple[Layer, ...]
    #: The pairs that can be linked, or None if all can.
    table: PairTable | None

    @classmethod
    def read(
        cls,
        layer: Layer,
        covariates: str | Sequence[str],
        pairs: pd.DataFrame | None = None,
        network: Network | Layer | None = None,
    ) -> "Covariates":
        """Check the formulas against the layer's nodes, the table and the network's layers."""
        formulas = parse_covariates(covariates)
        table = None if pairs is None else PairTable.read(layer, pairs)
        data, layers = {}, {}
        for variable in dict.fromkeys(one for formula in formulas for one in formula.variables):
            if variable.function == "linked":
                layers[variable.name] = _other_layer(layer, variable.name, network)
                data[variable] = _linked_keys(layer, layers[variable.name])
            elif variable.function:
                data[variable] = _node_numbers(layer, variable)
            else:
                data[variable] = _pair_numbers(table, variable.name)
        return cls(layer, formulas, data, tuple(layers.values()), table)

    def __len__(self) -> int:
        return len(self.formulas)

    @property
    def terms(self) -> list[str]:
        return [formula.text for formula in self.formulas]

    @property
    def functions(self) -> list[str | None]:
        """For each term that is one bare call, such as `same(country)`, the function's name."""
        return [formula.bare.function if formula.bare else None for formula in self.formulas]

    @property
    def node_columns(self) -> tuple[str, ...]:
        names = (one.name for one in self.data if one.function in ("same", "absdiff"))
        return tuple(dict.fromkeys(names))

    @property
    def pair_columns(self) -> dict[str, np.ndarray]:
        """The columns that are read of the table of pairs, in the order of its keys."""
        return {one.name: values for one, values in self.data.items() if one.function is None}

    @cached_property
    def _linked(self) -> dict[Variable, KeySet]:
        return {one: KeySet(keys) for one, keys in self.data.items() if one.function == "linked"}

    def allowed(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Whether the table of pairs, if there is one, lists each pair."""
        if self.table is None:
            return np.ones(len(source), bool)
        return self.table.index.find(self.layer.pair_keys(source, target)) >= 0

    def values(
        self,
        source: np.ndarray,
        target: np.ndarray,
        centres: np.ndarray,
        rows: np.ndarray | slice | None = None,
    ) -> np.ndarray:
        """A row for each term, less its centre. Pairs outside the model count as 0.

        `rows` are the pairs' places in the table, if those are known.
        """
        layer, offset = self.layer, target_offset(self.layer)
        keys = cache(partial(layer.pair_keys, source, target))
        outside: np.ndarray = np.empty(0, np.int64)
        if self.table is None:
            outside = np.flatnonzero((source == target) & (not layer.two_sided))
        elif rows is None:
            rows = self.table.index.find(keys())
            outside = np.flatnonzero(rows < 0)

        def look_up(variable: Variable) -> np.ndarray:
            known = self.data[variable]
            if variable.function is None:
                return known[rows]
            if variable.function == "linked":
                return self._linked[variable].holds(keys()).astype(float)
            gap = np.abs(known.take(source) - known.take(target + offset))
            return gap if variable.function == "absdiff" else 1 - np.sign(gap)

        values = np.empty((len(self), len(source)))
        for row, formula, centre in zip(values, self.formulas, centres, strict=True):
            np.subtract(formula(look_up), centre, out=row)
            row[outside] = -centre
            if not np.isfinite(row).all():
                at = np.flatnonzero(~np.isfinite(row))[0]
                raise InputError(
                    f"The covariate {formula.text!r} is {row[at]} for the pair "
                    f"{named_pairs(layer, source[[at]], target[[at]])}. It must be a finite "
                    "number for every pair in the model."
                )
        return values


def parse_covariates(covariates: str | Sequence[str]) -> tuple[Formula, ...]:
    texts = [covariates] if isinstance(covariates, str) else covariates
    if not isinstance(texts, Sequence) or not all(isinstance(text, str) for text in texts):
        raise InputError("covariates is a list of formulas, such as ['same(country)'].")
    if len(texts) > MOST_COVARIATES:
        raise InputError(f"A model takes at most {MOST_COVARIATES} covariates, not {len(texts):,}.")
    formulas = tuple(Formula(text, "covariate", _VARIABLES) for text in texts)
    if len({formula.text for formula in formulas}) < len(formulas):
        raise InputError(f"A covariate stands twice among {some(texts, 10)}.")
    return formulas


def linked_layers(covariates: str | Sequence[str]) -> list[str]:
    """The names of the layers that some formulas read."""
    variables = (one for formula in parse_covariates(covariates) for one in formula.variables)
    return list(dict.fromkeys(one.name for one in variables if one.function == "linked"))


def _pair_numbers(table: PairTable | None, name: str) -> np.ndarray:
    if table is None:
        raise InputError(
            f"The covariate {name!r} would be a column of pairs=, a table of pairs, and none was "
            f"given. For a node column write same({name}) or absdiff({name}), and for a layer "
            f"linked({name})."
        )
    return table.column(name)


def _node_numbers(layer: Layer, variable: Variable) -> np.ndarray:
    column = node_column(layer, variable.name)
    if variable.function == "absdiff":
        values = as_numbers(column, f"For absdiff, the node column {variable.name!r}")
    else:
        codes = pd.factorize(column.astype(TEXT))[0]
        values = np.where(codes < 0, np.nan, codes)
    linked = np.concatenate(list(layer.degrees.values())) > 0
    if (lacking := linked & ~np.isfinite(values)).any():
        raise InputError(
            f"{lacking.sum():,} linked nodes of layer {layer.name!r} have no {variable.name!r}: "
            f"{some(node_column(layer, 'id')[lacking])}."
        )
    return values


def _other_layer(layer: Layer, name: str, network: Network | Layer | None) -> Layer:
    if name == layer.name:
        raise InputError(f"Layer {name!r} cannot be a covariate of itself.")
    if network is None:
        raise InputError(f"linked({name}) needs network=, the network that holds that layer.")
    other = as_network(network)[name]
    kinds = layer.source_kind, layer.target_kind
    facing = _facing(layer, other)
    if (facing.source_kind, facing.target_kind) != kinds:
        advice = "`project` carries a layer onto another kind of node."
        if (other.target_kind, other.source_kind) == kinds:
            advice = f"To count links that lead the other way, use to_undirected({name!r})."
        raise InputError(
            f"linked({name}) needs a layer that joins {layer.source_kind!r} to "
            f"{layer.target_kind!r}, as layer {layer.name!r} does. {advice}"
        )
    return other


def _facing(layer: Layer, other: Layer) -> Layer:
    """The other layer with its kinds in this one's order, unless both have a direction."""
    same = other.source_kind == layer.source_kind
    return other if same or (layer.directed and other.directed) else turned(other)


def _linked_keys(layer: Layer, other: Layer) -> np.ndarray:
    """The keys, in `layer`, of the pairs that the other layer links."""
    other = _facing(layer, other)
    source = layer.sources.ids.get_indexer(other.sources.ids)[other.source]
    target = layer.targets.ids.get_indexer(other.targets.ids)[other.target]
    known = (source >= 0) & (target >= 0)
    source, target = source[known], target[known]
    if not other.ordered:
        source, target = np.r_[source, target], np.r_[target, source]
    return np.unique(layer.pair_keys(source, target))
