"""Whether a fit of a directed layer keeps its mutual links."""

from typing import NamedTuple

import numpy as np

from interplex.analytics.ensembles.model.covariates import Covariates
from interplex.analytics.ensembles.model.specification import Specification
from interplex.analytics.ensembles.summation.pair_sums import MOST_STREAMED_PAIRS
from interplex.core.errors import InputError, warn
from interplex.core.layer import Layer
from interplex.core.spaces import Space

#: By default, reciprocity is kept while at most this many nodes need all their pairs visited.
MOST_NODES_BY_DEFAULT = 20_000
# Links are mostly returned if this share of them is, beyond what the layer's density explains.
_MOSTLY = 0.5
ASK_FOR_IT = "Fit with reciprocity=True"


class Obstacle(NamedTuple):
    """Why returned links are not kept, and what to do for a test that keeps them."""

    cause: str
    advice: str


def keeps_reciprocity(
    layers: list[Layer],
    specification: Specification,
    space: Space | None,
    covariates: Covariates | None,
) -> bool | None:
    """What the user asked for, or True if the links are mostly returned.

    None means that the fit does not keep them, and that a null test is free to.
    """
    layer, asked = layers[0], specification.reciprocity
    if asked is not None and not asked:
        return False
    obstacle = obstacle_to_fit(layers, specification, space, covariates)
    if asked and obstacle:
        raise InputError(
            f"A fit of layer {layer.name!r} cannot keep reciprocity: {obstacle.cause}."
        )
    if asked or obstacle:
        return bool(asked)
    returned = is_returned(layer)
    density = len(layer) / max(_linked(layer) * (_linked(layer) - 1), 1)
    if not len(layer) or returned.mean() - density <= _MOSTLY * (1 - density):
        return None
    # A table's values may differ by direction, which a dyad's cannot.
    if covariates is not None and covariates.table is not None:
        return None
    if covariates is None and (obstacle := obstacle_of_size(layer, space, None)):
        warn(
            f"{returned.mean():.0%} of the links of layer {layer.name!r} are returned, and tests "
            f"against this fit count those twice: {obstacle.cause}. {obstacle.advice}, or make "
            "the layer undirected."
        )
        return None
    return True


def is_returned(layer: Layer) -> np.ndarray:
    return np.isin(layer.pair_keys(layer.target, layer.source), layer.keys)


def obstacle_to_fit(
    layers: list[Layer],
    specification: Specification,
    space: Space | None,
    covariates: Covariates | None,
) -> Obstacle | None:
    """What rules reciprocity out, even if it is asked for."""
    if not layers[0].directed or layers[0].two_sided:
        return Obstacle("that needs directed links among one set of nodes", "")
    for holds, what, advice in (
        (specification.weighted, "weights", "Test the links against a fit without weights"),
        (len(layers) > 1, "correlated layers", "Fit the layer by itself"),
        (specification.model == "sparse", "the model 'sparse'", "Fit the model 'degree'"),
    ):
        if holds:
            return Obstacle(f"reciprocity does not combine with {what}", advice)
    matrix = None if space is None else space.matrix
    if matrix is not None and not np.allclose(matrix, matrix.T, rtol=1e-9, atol=0):
        return Obstacle("its distances must be the same both ways", "Average the two distances")
    if covariates is None or covariates.table is None:
        return None
    if covariates.allowed(*covariates.table.ends()[::-1]).all():
        return None
    return Obstacle("pairs must list each pair both ways", "List them so")


def obstacle_of_size(
    layer: Layer, space: Space | None, covariates: Covariates | None
) -> Obstacle | None:
    """What makes reciprocity too slow to be kept unasked."""
    single = ~is_returned(layer)
    one_way, linked = len(np.union1d(layer.source[single], layer.target[single])), _linked(layer)
    visited = one_way if 2 * one_way < linked and covariates is None else linked
    visits_all = space is not None if covariates is None else covariates.table is None
    if not visits_all or visited <= MOST_NODES_BY_DEFAULT:
        return None
    possible = visited * (visited - 1) // 2 <= MOST_STREAMED_PAIRS
    advice = ASK_FOR_IT if possible else "Fit a part of the layer"
    return Obstacle(f"reciprocity has to visit all pairs of {visited:,} nodes", advice)


def obstacle_of_direction(layer: Layer, covariates: Covariates | None) -> Obstacle | None:
    """What reciprocity would blur, so that a test could find what the fit is there to take out."""
    if not covariates:
        return None
    centres = np.zeros(len(covariates))
    forward = covariates.values(layer.source, layer.target, centres)
    if np.allclose(forward, covariates.values(layer.target, layer.source, centres), atol=0):
        return None
    return Obstacle("reciprocity averages the covariates that differ by direction", ASK_FOR_IT)


def _linked(layer: Layer) -> int:
    return int(np.count_nonzero(layer.degrees[layer.source_kind]))
