"""What a link's length is, by the user's choice of `length`."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from interplex.analytics.measures.findings import ratio
from interplex.analytics.measures.representation.flat import FlatNetwork
from interplex.analytics.measures.shortest_paths import searches
from interplex.core.errors import InputError, check_choice, some
from interplex.core.layer import Layer
from interplex.core.spaces import link_distances

#: Routes are between so many times as long as straight lines.
_DETOURS = 0.95, 3


def link_lengths(flat: FlatNetwork, length: str) -> np.ndarray:
    if length == "distance":
        _check_units(flat.layers)
    lengths = np.concatenate([_lengths(flat, layer, length) for layer in flat.layers])
    flat.require(np.isfinite(lengths), f"has links with no finite {length}")
    flat.require(lengths >= 0, f"has links whose {length} is negative")
    return lengths


def _check_units(layers: Sequence[Layer]) -> None:
    """A column `distance` of some layers must agree with the positions, which serve the rest."""
    own = [layer for layer in layers if "distance" in layer.attributes.select_dtypes("number")]
    for layer in own if len(own) < len(layers) else ():
        given, lines = layer.attributes["distance"].sum(), link_distances(layer)
        straight = 0 if lines is None else np.nansum(lines)
        if straight and not _DETOURS[0] < given / straight < _DETOURS[1]:
            others = some(one.name for one in layers if one not in own)
            raise InputError(
                f"The column 'distance' of layer {layer.name!r} is in another unit than the "
                f"positions, which give the lengths of {others}. Give all layers that column, or "
                "convert it."
            )


def _lengths(flat: FlatNetwork, layer: Layer, length: str) -> np.ndarray:
    if length == "hops":
        return np.ones(len(layer))
    if length in ("weight", "inverse_weight"):
        return layer.weight if length == "weight" else ratio(1.0, layer.weight)
    columns = layer.attributes.select_dtypes("number")
    if length not in columns and length in layer.attributes and layer.attributes[length].count():
        cells = layer.attributes[length].dropna()
        words = cells[pd.to_numeric(cells, errors="coerce").isna()]
        raise InputError(
            f"The column {length!r} of layer {layer.name!r} is no length, since it holds text: "
            f"{some((words if len(words) else cells).unique(), 3)}."
        )
    if length == "distance" and length not in columns:
        distances = link_distances(layer)
        if distances is None:
            raise InputError(f"The nodes of layer {layer.name!r} have no positions.")
        # Points such as 0.1 + 0.2 and 0.3 are one place.
        known = distances[distances > 0]
        return np.where(
            distances < searches.TIE * np.median(known if len(known) else 0), 0, distances
        )
    allowed = ["hops", "weight", "inverse_weight", "distance", *columns]
    check_choice(f"length in layer {layer.name!r}", length, allowed)
    return flat.link_column(layer, length)
