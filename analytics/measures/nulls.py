"""Matching the fitted ensembles that a user passes as `null` to the layers that they judge."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from interplex.core.errors import InputError
from interplex.core.layer import Layer


def named_fits(null: Any) -> dict[str, Any]:
    """A fit, a list of fits or a mapping, as a mapping from layer names to fits or None."""
    fits = list(null.values()) if isinstance(null, Mapping) else null
    fits = fits if isinstance(fits, list | tuple) else [fits]
    for fit in fits:
        if not hasattr(type(fit), "pair_probability") and not (
            fit is None and isinstance(null, Mapping)
        ):
            raise InputError(
                f"null must be a fit, or a mapping from layers to fits, not {type(fit).__name__}."
            )
    return dict(null) if isinstance(null, Mapping) else {fit.layer.name: fit for fit in fits}


def fits_by_layer(null: Any, layers: list[Layer]) -> dict[int, Any]:
    """The fit of each layer that has one, by the layer's position."""
    fits = {} if null is None else named_fits(null)
    return {i: fits[each.name] for i, each in enumerate(layers) if fits.get(each.name) is not None}


def numbers_in_fit(fit: Any, layer: Layer) -> list[np.ndarray]:
    """The fit's number for each possible source of the layer, and for each possible target."""
    sides = (fit.layer.sources, layer.sources), (fit.layer.targets, layer.targets)
    numbers = [
        np.arange(len(nodes)) if fitted is nodes else fitted.ids.get_indexer(nodes.ids)
        for fitted, nodes in sides
    ]
    same_nodes = all(
        fitted.kind == nodes.kind and len(fitted) == len(nodes) and (found >= 0).all()
        for (fitted, nodes), found in zip(sides, numbers, strict=True)
    )
    if not same_nodes or fit.layer.directed != layer.directed:
        raise InputError(
            f"The fit {fit.name!r} of layer {fit.layer.name!r} has other nodes or directions than "
            f"layer {layer.name!r}."
        )
    return numbers
