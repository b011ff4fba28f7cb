"""How alike layers are, in their links and in their nodes' degrees."""

from typing import Literal, get_args

import numpy as np
import pandas as pd
from scipy import sparse

from interplex.analytics.measures.findings import Findings, defined_mean, ratio, scaled, stack
from interplex.analytics.measures.representation.flat import FlatNetwork, LinkedPairs
from interplex.analytics.measures.results import LayerNames, Measure, chosen, take
from interplex.core.errors import InputError, check_choice
from interplex.core.layer import Layer
from interplex.core.network import Network

Among = Literal["all", "both"]
MOST_COMPARED_LAYERS = 5000
#: A variance below this share of the mean square is only rounding.
_ROUNDING = 1e-13


def _check_layer_count(flat: FlatNetwork) -> None:
    if len(flat.layers) > MOST_COMPARED_LAYERS:
        raise InputError(
            f"This measure compares every two layers, and takes {MOST_COMPARED_LAYERS:,} of them, "
            f"not {len(flat.layers):,}."
        )


def comparable(flat: FlatNetwork) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of layers that join the same kinds of node."""
    _check_layer_count(flat)
    kinds = ["\0".join(sorted([each.source_kind, each.target_kind])) for each in flat.layers]
    codes = np.unique(np.array(kinds, dtype=object), return_inverse=True)[1]
    first, second = np.nonzero(np.triu(codes[:, None] == codes, 1))
    if not len(first):
        raise InputError(
            "This measure needs two layers on the same kinds of node. To compare interacting "
            "networks, carry one onto the other's nodes with project."
        )
    return first, second


class Similarity(Measure):
    """What `similarity` finds."""

    #: The shared links, summed over the pairs of layers.
    overlap: int
    #: The mean index of links.
    jaccard: float
    #: `layer_a`, `layer_b`, `shared_links`, `jaccard` and `node_jaccard`.
    pairs: pd.DataFrame


def similarity(
    data: Network | Layer,
    *,
    layers: LayerNames = None,
    per_layer: bool = False,
    name: str | None = None,
) -> Similarity:
    """Shared links, and Jaccard's index of links and of linked nodes, for each two layers.

    Directions count where both layers have them.

    Parameters
    ----------
    data, layers, per_layer, name
        What to measure, and what to store it as: see `ip.measure`.

    Returns
    -------
    Similarity

    Examples
    --------
    >>> net = ip.datasets.us_airlines()
    >>> found = ip.measures.similarity(net, layers=["AA", "UA"])
    >>> found.overlap
    85
    """
    return take(Similarity, _similarity, chosen(data, layers), per_layer, name)


def _similarity(flat: FlatNetwork) -> Findings:
    first, second = comparable(flat)
    directed = np.array([layer.directed for layer in flat.layers])
    both, (shared, jaccard) = directed[first] & directed[second], np.empty((2, len(first)))
    for ordered in np.unique(both):
        links, rows = LinkedPairs(flat, ordered).layers, both == ordered
        shared[rows], jaccard[rows] = _jaccard(links, first[rows], second[rows])
    table = {
        "layer_a": flat.names[first],
        "layer_b": flat.names[second],
        "shared_links": shared.astype(int),
        "jaccard": jaccard,
        "node_jaccard": _jaccard(flat.by_layer().sign(), first, second)[1],
    }
    summary = {"overlap": int(shared.sum()), "jaccard": defined_mean(jaccard)}
    return Findings(summary, tables={"pairs": table})


def _jaccard(sets: sparse.csr_array, first: np.ndarray, second: np.ndarray) -> tuple:
    common = _products(sets, sets)
    shared = common[first, second]
    return shared, ratio(shared, common[first, first] + common[second, second] - shared)


def _products(left: sparse.csr_array, right: sparse.csr_array) -> np.ndarray:
    """leftᵀ · right, by BLAS where the matrices are nearly full."""
    if left.shape[0] * left.shape[1] <= 8 * left.nnz:
        return left.toarray().T @ right.toarray()
    return (left.T @ right).toarray()


class DegreeCorrelation(Measure):
    """What `degree_correlation` finds."""

    #: The mean over the pairs of layers.
    degree_correlation: float
    #: `layer_a`, `layer_b`, `kind`, `nodes` and `correlation`.
    pairs: pd.DataFrame


def degree_correlation(
    data: Network | Layer,
    *,
    weighted: bool = False,
    among: Among = "all",
    layers: LayerNames = None,
    per_layer: bool = False,
    name: str | None = None,
) -> DegreeCorrelation:
    """Whether layers have the same hubs: Pearson's r of a node's degrees, or strengths, in two.

    Parameters
    ----------
    data, layers, per_layer, name
        What to measure, and what to store it as: see `ip.measure`.
    weighted : bool
        Use the links' weights.
    among : {"all", "both"}
        Correlate over all the nodes of a kind, or over those with links in both layers.

    Returns
    -------
    DegreeCorrelation

    References
    ----------
    .. [1] "Emergence of overlap in ensembles of spatial multiplexes and statistical mechanics of
       spatial interacting network ensembles", arXiv:1309.4411, Eq. 61.

    Examples
    --------
    >>> net = ip.datasets.us_airlines()
    >>> found = ip.measures.degree_correlation(net, layers=["AA", "UA"])
    >>> round(found.degree_correlation, 2)
    0.29
    """
    options = {"weighted": weighted, "among": among}
    return take(
        DegreeCorrelation, _degree_correlation, chosen(data, layers), per_layer, name, **options
    )


def _degree_correlation(flat: FlatNetwork, *, weighted: bool, among: Among) -> Findings:
    check_choice("among", among, get_args(Among))
    _check_layer_count(flat)
    linked = flat.by_layer()
    degrees, parts = flat.by_layer(scaled(flat.weight, flat.layer)) if weighted else linked, []
    for kind, rows in flat.kind_rows.items():
        layers = flat.layers_of(kind)
        if len(layers) < 2:
            continue
        x = degrees[rows][:, layers]
        products = _products(x, x)
        if among == "both":
            present = linked[rows][:, layers].sign()
            count, sums, squares = (_products(each, present) for each in (present, x, x.power(2)))
        else:
            count = np.full(products.shape, float(x.shape[0]))
            sums, squares = x.sum(axis=0)[:, None], products.diagonal()[:, None]
        spread = count * squares - sums**2
        spread[spread <= _ROUNDING * count * squares] = 0
        r = np.clip(ratio(count * products - sums * sums.T, np.sqrt(spread * spread.T)), -1, 1)
        upper = np.triu_indices(len(layers), 1)
        first, second = (flat.names[layers[each]] for each in upper)
        part = {"layer_a": first, "layer_b": second, "kind": kind}
        parts.append(part | {"nodes": count[upper].astype(int), "correlation": r[upper]})
    if not parts:
        raise InputError("degree_correlation needs two layers that share a kind of node.")
    table = stack(parts)
    return Findings(
        {"degree_correlation": defined_mean(table["correlation"])}, tables={"pairs": table}
    )
