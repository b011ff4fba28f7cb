"""Whether a fit of a directed layer keeps its mutual links."""

import numpy as np

from interplex.analytics.ensembles.model.covariates import Covariates
from interplex.analytics.ensembles.model.specification import Specification
from interplex.core.errors import InputError, warn
from interplex.core.layer import Layer
from interplex.core.spaces import Space

#: By default, reciprocity is kept while at most this many nodes need all their pairs visited.
MOST_NODES_BY_DEFAULT = 20_000
# Links are mostly returned if this share of them is, beyond what the layer's density explains.
_MOSTLY = 0.5


def keeps_reciprocity(
    layers: list[Layer],
    specification: Specification,
    space: Space | None,
    covariates: Covariates | None,
) -> bool:
    """What the user asked for, or by default whether the links are mostly returned."""
    layer, asked = layers[0], specification.reciprocity
    if asked is not None and not asked:
        return False
    obstacle = _obstacle(layers, specification, space, covariates)
    if asked and obstacle:
        raise InputError(f"A fit of layer {layer.name!r} cannot keep reciprocity: {obstacle}.")
    if asked or obstacle:
        return bool(asked)
    returned = np.isin(layer.pair_keys(layer.target, layer.source), layer.keys)
    linked = int(np.count_nonzero(layer.degrees[layer.source_kind]))
    density = len(layer) / max(linked * (linked - 1), 1)
    if not len(layer) or returned.mean() - density <= _MOSTLY * (1 - density):
        return False
    # A table's values may differ by direction, which a dyad's cannot.
    if covariates is not None and covariates.table is not None:
        return False
    one_way = len(np.union1d(layer.source[~returned], layer.target[~returned]))
    visited = one_way if 2 * one_way < linked else linked
    if space is not None and covariates is None and visited > MOST_NODES_BY_DEFAULT:
        warn(
            f"{returned.mean():.0%} of the links of layer {layer.name!r} are returned, and tests "
            "against this fit count those twice. reciprocity=True keeps them, but has to visit all "
            f"pairs of {visited:,} nodes. Or make the layer undirected."
        )
        return False
    return True


def _obstacle(
    layers: list[Layer],
    specification: Specification,
    space: Space | None,
    covariates: Covariates | None,
) -> str | None:
    if not layers[0].directed or layers[0].two_sided:
        return "that needs directed links among one set of nodes"
    if len(layers) > 1 or specification.weighted or specification.model == "sparse":
        return "that does not combine with weights, correlated layers or the model 'sparse'"
    matrix = None if space is None else space.matrix
    if matrix is not None and not np.allclose(matrix, matrix.T, rtol=1e-9, atol=0):
        return "its distances must be the same both ways"
    if covariates is None or covariates.table is None:
        return None
    symmetric = covariates.allowed(*covariates.table.ends()[::-1]).all()
    return None if symmetric else "pairs must list each pair both ways"
