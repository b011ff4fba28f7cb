"""Which end comes first, in layers that join two kinds of node or the copies in two layers."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Protocol

import numpy as np
import pandas as pd

from interplex.core.errors import InputError, warn
from interplex.core.ingest.rows import Rows, among, encode
from interplex.core.layer import Layer

End = tuple[str, str | None]


class Sided(Protocol):
    """A layer, or its entry in a catalog."""

    @property
    def name(self) -> str: ...
    @property
    def directed(self) -> bool: ...
    @property
    def source_kind(self) -> str: ...
    @property
    def target_kind(self) -> str: ...
    @property
    def source_layer(self) -> str | None: ...
    @property
    def target_layer(self) -> str | None: ...


def _ends(layer: Sided) -> tuple[End, End]:
    return (layer.source_kind, layer.source_layer), (layer.target_kind, layer.target_layer)


def opposed(one: Sided, other: Sided) -> bool:
    """Whether two undirected layers list the same two sides in opposite orders."""
    ends = _ends(one)
    return not (one.directed or other.directed) and ends != _ends(other) == ends[::-1]


def turned(layer: Layer) -> Layer:
    """The same links from their other ends. Only sources can be listed, so none is."""
    return replace(
        layer,
        sources=layer.targets,
        targets=layer.sources,
        source=layer.target,
        target=layer.source,
        source_layer=layer.target_layer,
        target_layer=layer.source_layer,
        listed=layer.listed[:0],
    )


def in_one_order(layers: Sequence[Layer], beside: Iterable[Sided] = ()) -> list[Layer]:
    """Turn undirected layers to agree with those `beside` them, or else with the first of them.

    A turn changes the fingerprint, so a layer stays as it is if any beside it has its order.
    """
    orders = {_ends(layer) for layer in beside if not layer.directed}
    sided = [layer for layer in layers if layer.two_sided and not layer.directed]
    # A turn would lose the members that have no link, so their layers lead.
    fixed = dict.fromkeys(layer for layer in sided if _has_linkless_members(layer))
    changed = {}
    for layer in [*fixed, *sided]:
        ends = _ends(layer)
        if ends in orders or ends[::-1] not in orders:
            orders.add(ends)
        elif layer not in fixed:
            changed[layer] = turned(layer)
    _warn_of_shared_ids(list(changed.values()))
    return [changed.get(layer, layer) for layer in layers]


def _has_linkless_members(layer: Layer) -> bool:
    return bool(len(layer.listed)) and not layer.role_degrees[0][layer.listed].all()


def _warn_of_shared_ids(layers: list[Layer]) -> None:
    """Where both sides have an id, nothing could notice a pair that is given in the old order."""
    doubtful = (layer for layer in layers if among(layer.sources.ids, layer.targets.ids).any())
    if (layer := next(doubtful, None)) is not None:
        first = layer.source_kind if layer.bipartite else layer.source_layer
        more = f", and so were {len(layers) - 1:,} more" * (len(layers) > 1)
        warn(
            f"Layer {layer.name!r} was turned round to agree with another{more}. Its sources are "
            f"now of {first!r}. Its two sides share ids, so name its pairs in that order."
        )


def order_hint(layers: Iterable[Layer]) -> str:
    """Advice for a message, if the layers differ in the order of their sides."""
    distinct = {_ends(layer): layer for layer in layers if not layer.directed}
    for ends, layer in distinct.items():
        if opposed(layer, other := distinct.get(ends[::-1], layer)):
            return (
                f"Layers {layer.name!r} and {other.name!r} join the same nodes, but have their "
                "sources and targets the other way round. "
                "Network.from_frames(net.links, net.nodes) gives them one order."
            )
    return ""


def reversed_rows(table: pd.DataFrame, layer: Sided, what: str) -> np.ndarray:
    """Which rows of a table name the layer's target first, by their columns of kinds and layers.

    A gap says nothing. A row that fits the layer neither way round is refused.
    """
    sides: dict[str, tuple[str | None, str | None]] = {
        "kind": (layer.source_kind, layer.target_kind),
        "layer": (layer.source_layer, layer.target_layer),
    }
    forward, backward = np.ones(len(table), bool), np.full(len(table), not layer.directed)
    for side, own in sides.items():
        names = f"source_{side}", f"target_{side}"
        if names[0] not in table and names[1] not in table:
            continue
        (start, end), texts = encode([Rows(table, what)], *names)
        blank = texts == ""
        if own[0] is None:
            within = (start == end) | blank[start] | blank[end]
            forward, backward = forward & within, backward & within
        else:
            first, second = (blank | (texts == name) for name in own)
            forward &= first[start] & second[end]
            backward &= second[start] & first[end]
        if not (fits := forward | backward).all():
            row = fits.argmin()
            given = " and ".join(
                f"{name} {texts[codes[row]]!r}"
                for name, codes in zip(names, (start, end), strict=True)
                if name in table
            )
            way = "leads from {!r} to {!r}" if layer.directed else "joins {!r} and {!r}"
            joins = "joins no other layers" if own[0] is None else way.format(*own)
            raise InputError(
                f"Row {row + 1} of {what} has {given}, but layer {layer.name!r} {joins}."
            )
    return ~forward
