"""The statistics that a null test can take, by name or as functions."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from interplex.analytics import measures
from interplex.analytics.ensembles.fitted.fit import Fit
from interplex.analytics.ensembles.model.reciprocity import is_returned
from interplex.analytics.null_tests.triads import triad_census
from interplex.core.errors import InputError, not_found, some
from interplex.core.layer import Layer
from interplex.core.network import Network
from interplex.core.spaces import Space, space_of, target_offset

#: One number, or several by position or by name. NaN and None mean that it is undefined.
Value = float | ArrayLike | Mapping[Any, float | None] | None
#: A name, or a function of a Layer or of a Network.
Statistic = str | Callable[[Any], Value]
OfNetwork = Callable[[Network], Value]

#: Statistics of each redrawn layer by itself.
LAYER_STATISTICS = ("reciprocity", "triad_census", "total_length", "rich_club")


def reciprocity(layer: Layer) -> float:
    """The share of the links that are returned."""
    return float(is_returned(layer).mean()) if len(layer) else np.nan


def total_length(space: Space, layer: Layer) -> float:
    """Of the links that have a length."""
    target = layer.target + target_offset(layer)
    lengths = space.between(layer.source, target)
    placed = ~(space.unplaced[layer.source] | space.unplaced[target])
    return float(lengths[placed & np.isfinite(lengths)].sum())


def rich_club(layer: Layer) -> dict[int, float]:
    """For k = 1, 2, 4, ...: the share of pairs that are linked, among nodes of degree over k."""
    degrees = layer.degrees[layer.source_kind]
    poorer = np.minimum(degrees[layer.source], degrees[layer.target])
    shares, k = {}, 1
    while (rich := np.count_nonzero(degrees > k)) > 1:
        pairs = rich * (rich - 1) / (1 if layer.directed else 2)
        shares[k], k = float(np.count_nonzero(poorer > k) / pairs), 2 * k
    return shares


def _of_layer(name: str, fit: Fit) -> Callable[[Layer], Value]:
    layer = fit.layer
    if name == "total_length":
        space = fit.specification.space_of(layer)
        return partial(total_length, space_of(layer) if space is None else space)
    if layer.two_sided or (name == "reciprocity" and not layer.directed):
        which = "directed links" if name == "reciprocity" else "links"
        raise InputError(
            f"{name!r} needs {which} among one set of nodes, which layer {layer.name!r} has not."
        )
    functions: dict[str, Callable[[Layer], Value]] = {
        "reciprocity": reciprocity,
        "triad_census": triad_census,
        "rich_club": rich_club,
    }
    return functions[name]


@dataclass(frozen=True)
class _OfLayers:
    """Functions of some layers, by name. The value of several is a value for each."""

    functions: dict[str, Callable[[Layer], Value]]

    def __call__(self, network: Network) -> Value:
        values = {name: function(network[name]) for name, function in self.functions.items()}
        if len(values) == 1:
            return next(iter(values.values()))
        parts = (numbers(name, value, "{} {}") for name, value in values.items())
        return {key: number for part in parts for key, number in part.items()}


def by_name(
    statistic: Statistic | Iterable[Statistic] | Mapping[str, Statistic],
) -> dict[str, Statistic]:
    named: list[tuple[str, Any]]
    if isinstance(statistic, Mapping):
        named = [(str(key), one) for key, one in statistic.items()]
    else:
        several = isinstance(statistic, Iterable) and not isinstance(statistic, str)
        named = [
            (one if isinstance(one, str) else getattr(one, "__name__", "function").strip("<>"), one)
            for one in (statistic if several else [statistic])  # type: ignore[union-attr]
        ]
    known = (*LAYER_STATISTICS, *measures.STATISTICS)
    if not named or not all(isinstance(one, str) or callable(one) for _, one in named):
        raise InputError(f"A statistic is a function, or one of {some(known, 30)}.")
    if len(dict(named).keys() - {"sample"}) < len(named):
        raise InputError(
            f"Statistics need distinct names other than 'sample', not {some(k for k, _ in named)}. "
            "Name them in a dict."
        )
    for _, one in named:
        if isinstance(one, str) and one not in known:
            raise not_found("statistic", one, known)
    return dict(named)


def of_network(statistic: Statistic, fits: list[Fit], takes_layer: bool) -> OfNetwork:
    """The statistic as a function of the network in which the fits' layers are redrawn."""
    if not isinstance(statistic, str):
        return _OfLayers({fits[0].layer.name: statistic}) if takes_layer else statistic
    if statistic in LAYER_STATISTICS:
        return _OfLayers({fit.layer.name: _of_layer(statistic, fit) for fit in fits})
    return measures.statistic(statistic)


def numbers(name: str, value: object, form: str = "{}[{}]") -> dict[str, float]:
    """A statistic's value, as a number for each of its parts."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value.item()
    if isinstance(value, tuple) and hasattr(value, "_asdict"):
        value = value._asdict()
    if isinstance(value, Mapping | pd.Series):
        parts = [(form.format(name, key), part) for key, part in value.items()]
    elif isinstance(value, list | tuple | np.ndarray):
        parts = [(form.format(name, key), part) for key, part in enumerate(value)]
    else:
        parts = [(name, value)]
    for _, part in parts:
        if not isinstance(part, Real | np.bool_ | None):
            raise InputError(
                f"{name!r} must give a number or a list of numbers, not {type(part).__name__}."
            )
    return {key: np.nan if part is None else float(part) for key, part in parts}
