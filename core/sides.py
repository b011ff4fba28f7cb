"""Which end comes first, in layers that join two kinds of node or the copies in two layers."""

from typing import Protocol

import numpy as np
import pandas as pd

from interplex.core.errors import InputError
from interplex.core.ingest.rows import Rows, encode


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
