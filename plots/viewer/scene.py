"""A network as the JSON values that the viewer draws."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd

from interplex.core.layer import Layer
from interplex.core.network import Network
from interplex.core.nodes import NodeSet
from interplex.plots.drawing import colours
from interplex.plots.drawing.layout import Layout, by_forces, by_positions, in_order, total_degrees
from interplex.plots.drawing.values import as_groups, captions, heaviest, is_grouping, is_weighted

MOST_LINKS = 100_000
MOST_UNLINKED_NODES = 10_000
#: Of a kind's or a layer's columns, the first that fit in this many cells are kept.
MOST_CELLS = 1_000_000
#: A column that tells a node or a link from all others in the database.
KEY = "_key"
_DIGITS = 6
_MOST_CHARACTERS = 200


def scene(
    network: Network,
    axes: Iterable[str] | None = None,
    *,
    both_views: bool = False,
    numbers: Mapping[str, int] | None = None,
) -> dict[str, Any]:
    """The nodes and each layer's links, heaviest first.

    Nodes have a place on the `map` if they have positions, and otherwise (or with `both_views`)
    in the `graph`. `numbers` gives the layers' colours, where the network is part of a larger one.
    """
    whole = in_order(filter(len, network))
    numbers = numbers or colours.layer_numbers(whole)
    cap = _fair_cap(np.array([len(layer) for layer in whole]), MOST_LINKS) if whole else 0
    layers = [layer.keep(heaviest(layer.weight, cap)[::-1]) for layer in whole]
    degrees = total_degrees(layers)
    kept = {}
    for kind, nodes in network.kinds.items():
        linked = degrees.get(kind, np.zeros(len(nodes))) > 0
        kept[kind] = linked | (np.cumsum(~linked) <= MOST_UNLINKED_NODES)
    renumbered = {kind: np.cumsum(mask) - 1 for kind, mask in kept.items()}

    placed = by_positions(network.kinds.values(), layers, axes, partly=both_views)
    last = {layer.family: layer for layer in layers if layer.context is not None}
    views = {} if placed is None else {"map": placed}
    if placed is None or both_views:
        views["graph"] = by_forces(network.kinds.values(), layers)
    return {
        "geographic": placed is not None and placed.geographic,
        "middle": 0 if placed is None else placed.middle,
        "home": placed.window(layers).tolist() if placed and layers and not both_views else None,
        "views": list(views),
        "kinds": [_nodes(nodes, kept[kind], views) for kind, nodes in network.kinds.items()],
        "layers": [
            {
                "name": layer.name,
                "colour": colours.colour(numbers[layer.name]),
                "directed": layer.directed,
                "total": len(full),
                # Contexts would hide each other, so at first a family shows its last.
                "on": layer.context is None or last[layer.family] is layer,
                "sourceKind": layer.source_kind,
                "targetKind": layer.target_kind,
                "source": renumbered[layer.source_kind][layer.source].tolist(),
                "target": renumbered[layer.target_kind][layer.target].tolist(),
                **_columns(_link_table(layer)),
            }
            for layer, full in zip(layers, whole, strict=True)
        ],
    }


def _fair_cap(sizes: np.ndarray, total: int) -> int:
    """The greatest cap on each layer that keeps all of them within the total."""
    ordered = np.sort(sizes)
    caps = (total - np.cumsum(ordered) + ordered) // np.arange(len(ordered), 0, -1)
    binding = caps < ordered
    return max(int(caps[binding.argmax()] if binding.any() else ordered[-1]), 1)


def _nodes(nodes: NodeSet, kept: np.ndarray, views: dict[str, Layout]) -> dict[str, Any]:
    table = nodes.table[kept]
    return {
        "name": nodes.kind,
        "id": table["id"].tolist(),
        "caption": _texts(pd.Series(captions(nodes)[kept])),
        "nameColumn": nodes.name_column or "name",
        "places": {
            name: [_numbers(axis, 9) for axis in layout.places[nodes.kind][kept].T]
            for name, layout in views.items()
        },
        **_columns(table.drop(columns="id")),
    }


def _link_table(layer: Layer) -> pd.DataFrame:
    if not is_weighted(layer) and layer.weight[0] == 1:
        return layer.attributes
    return pd.concat([pd.DataFrame({"weight": layer.weight}), layer.attributes], axis=1)


def _columns(table: pd.DataFrame) -> dict[str, Any]:
    """`columns` as pairs of name and values: numbers for amounts, and text for groups."""
    shown = table.drop(columns=KEY, errors="ignore").dropna(axis=1, how="all")
    columns = [
        [
            str(name),
            _texts(values)
            if is_grouping(values)
            else _numbers(values.to_numpy(float, na_value=np.nan)),
        ]
        for name, values in shown.iloc[:, : MOST_CELLS // max(len(table), 1)].items()
    ]
    return {"columns": columns, "keys": table[KEY].tolist() if KEY in table else None}


def _texts(values: pd.Series) -> list[str | None]:
    return as_groups(values).str[:_MOST_CHARACTERS].to_numpy(object, na_value=None).tolist()


def _numbers(values: np.ndarray, digits: int = _DIGITS) -> list[float | None]:
    """Each to a few digits, but with all those before the point."""
    short = np.where(
        abs(values) >= 10**digits, values.round(), np.char.mod(f"%.{digits}g", values).astype(float)
    )
    return np.ma.masked_invalid(short).tolist()
