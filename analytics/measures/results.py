"""Taking a measure: choosing the layers, and turning what it finds into a result."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from inspect import signature
from typing import Any, TypeVar

import numpy as np
import pandas as pd

from interplex.analytics import measures
from interplex.analytics.kernels.parallel import settle_seed
from interplex.analytics.measures.findings import Findings, stack
from interplex.analytics.measures.null_model import NullModel
from interplex.analytics.measures.representation.flat import FlatNetwork
from interplex.core.errors import InputError, some
from interplex.core.layer import Layer
from interplex.core.network import Network, as_network
from interplex.core.results import LinkValues, NodeValues, Record, Result

#: The name of one layer or of several. None stands for all that are not derived from others.
LayerNames = str | Iterable[str] | None
#: The rows of the table `top`.
_TOP = 10


class Measure(Result):
    """The result of a measure. Each function of `ip.measures` returns a subclass."""

    #: With `per_layer=True`, a row for each layer, with the values that are otherwise attributes.
    layers: pd.DataFrame

    def __init__(self, record: "Record | _Measurement") -> None:
        self._source = record
        self.name, self.summary = record.name, record.summary

    @classmethod
    def from_record(cls, record: Record, **given: Any) -> Any:
        """Internal: a stored measure, as the class that its function returns."""
        kind = signature(getattr(measures, record.options["measure"])).return_annotation
        return super(Measure, kind).from_record(record, **given)

    def record(self) -> Record:
        """Internal: tables are made on first use, since a null test reads only one number."""
        if isinstance(self._source, _Measurement):
            self._source = self._source.record()
        return self._source


Kind = TypeVar("Kind", bound=Measure)


def chosen(data: Network | Layer, layers: LayerNames) -> Network:
    """The layers that take part."""
    network = as_network(data)
    return network.primary() if layers is None else network.select(layers)


def only_layer(network: Network, purpose: str) -> str:
    """The name of the layer that is meant where none is named."""
    name, *others = network.primary().layers or [""]
    if others:
        raise InputError(f"Name the layer to {purpose}: one of {some(network.layers, 10)}.")
    return name


def take(
    kind: type[Kind],
    find: Callable[..., Findings],
    network: Network,
    per_layer: bool,
    name: str | None,
    **options: Any,
) -> Kind:
    """Run `find`, which is named `_<measure>`, on all the layers together or on each."""
    flags = {key: value for key, value in options.items() if find.__annotations__[key] is bool}
    for option, value in (flags | {"per_layer": per_layer}).items():
        if not isinstance(value, bool | np.bool_):
            raise InputError(f"{option} must be True or False, not {value!r}.")
    if "seed" in options:
        options["seed"] = settle_seed(options["seed"])
    apart = bool(per_layer) and len(network.layers) > 1
    flats = [FlatNetwork(as_network(part)) for part in (network if apart else [network])]
    parts = [(flat, find(flat, **options)) for flat in flats]
    which = find.__name__.removeprefix("_")
    fits = {key: fit for key, fit in (options.get("null") or {}).items() if key in network}
    fit_names = [fit.name for fit in fits.values() if fit is not None]
    name = name or "_".join([which, *fit_names[:1], *["per_layer"] * apart])
    summary = {} if apart else {key: plain(value) for key, value in parts[0][1].summary.items()}
    options = {"measure": which, "per_layer": apart} | options
    return kind(_Measurement(name, summary, network, options, fits, parts))


@dataclass(frozen=True, eq=False)
class _Measurement:
    name: str
    summary: dict[str, Any]
    network: Network
    options: dict[str, Any]
    fits: Mapping[str, NullModel | None]
    parts: list[tuple[FlatNetwork, Findings]]

    def record(self) -> Record:
        network, parts = self.network, self.parts
        tables = _tables_by_layer(parts) if len(parts) > 1 else _tables(*parts[0])
        # JSON has no infinity.
        options = {key: "inf" if v == np.inf else plain(v) for key, v in self.options.items()}
        if self.fits:
            options["null"] = {key: getattr(fit, "name", None) for key, fit in self.fits.items()}
        fits = [fit for fit in self.fits.values() if fit is not None]
        fitted = {layer.name: layer for fit in fits for layer in fit.inputs}
        readers: list[FlatNetwork | NullModel] = [*(flat for flat, _ in parts), *fits]
        return Record(
            "measure",
            self.name,
            (*network, *(layer for key, layer in fitted.items() if key not in network)),
            layer=network.layers[0] if len(network.layers) == 1 else None,
            summary=self.summary,
            options=options,
            tables={key: pd.DataFrame(columns) for key, columns in tables.items()},
            node_values=tuple(values for part in parts for values in _node_values(*part)),
            link_values=tuple(values for part in parts for values in _link_values(*part)),
            node_columns=tuple({column: 0 for one in readers for column in one.node_columns}),
            link_columns=tuple({column: 0 for flat, _ in parts for column in flat.link_columns}),
        )


def plain(value: Any) -> Any:
    return value.item() if isinstance(value, np.generic) else value


def _tables(flat: FlatNetwork, found: Findings) -> dict[str, dict]:
    tables = dict(found.tables)
    if found.ranked_by:
        values = found.nodes[found.ranked_by]
        best = flat.by_id[~np.isnan(values[flat.by_id])]
        if len(best) > _TOP:
            best = best[values[best] >= np.partition(values[best], -_TOP)[-_TOP]]
        best = best[np.argsort(-values[best], kind="stable")[:_TOP]]
        tables["top"] = flat.label(best) | {key: each[best] for key, each in found.nodes.items()}
    return tables


def _tables_by_layer(parts: list[tuple[FlatNetwork, Findings]]) -> dict[str, dict]:
    each = {
        flat.names[0]: ({"layers": found.summary} if found.summary else {}) | _tables(flat, found)
        for flat, found in parts
    }
    return {
        name: stack([{"layer": layer} | own[name] for layer, own in each.items() if name in own])
        for name in dict.fromkeys(name for own in each.values() for name in own)
    }


def _node_values(flat: FlatNetwork, found: Findings) -> list[NodeValues]:
    layer = flat.names[0] if len(flat.names) == 1 else None
    return [
        NodeValues(flat.kinds[kind], {key: each[rows] for key, each in found.nodes.items()}, layer)
        for kind, rows in flat.kind_rows.items()
        if found.nodes
    ]


def _link_values(flat: FlatNetwork, found: Findings) -> list[LinkValues]:
    return [
        LinkValues(layer, {key: each[rows] for key, each in found.links.items()})
        for layer, rows in zip(flat.layers, flat.layer_rows.values(), strict=True)
        if found.links
    ]
