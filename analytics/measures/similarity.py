"""How alike layers are, in their links and in their nodes' degrees."""

import numpy as np
from scipy import sparse

from interplex.analytics.measures.findings import Findings, defined_mean, ratio, stack
from interplex.analytics.measures.flat import Flat, Pairs
from interplex.core.errors import InputError, check_choice

MOST_COMPARED_LAYERS = 5000


def _check_layer_count(flat: Flat) -> None:
    if len(flat.layers) > MOST_COMPARED_LAYERS:
        raise InputError(
            f"This measure compares every two layers, and takes {MOST_COMPARED_LAYERS:,} of them, "
            f"not {len(flat.layers):,}."
        )


def comparable(flat: Flat) -> tuple[np.ndarray, np.ndarray]:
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


def similarity(flat: Flat) -> Findings:
    """Shared links, and Jaccard's index of links and of linked nodes, for each pair of layers.

    `overlap` sums the shared links (Bianconi 2013). Directions count if all layers have them.
    """
    first, second = comparable(flat)
    links = Pairs(flat, ordered=all(layer.directed for layer in flat.layers)).layers
    shared, jaccard = _jaccard(links, first, second)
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


def degree_correlation(flat: Flat, *, weighted: bool = False, among: str = "all") -> Findings:
    """Pearson's r between a node's degrees, or strengths, in two layers.

    This is Eq. 61 of arXiv:1309.4411, over "all" the nodes of a kind that the two layers share,
    or over those with links in "both".
    """
    check_choice("among", among, ("all", "both"))
    _check_layer_count(flat)
    linked = flat.by_layer()
    degrees, parts = flat.by_layer(flat.weight) if weighted else linked, []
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
        spread[spread <= 1e-13 * count * squares] = 0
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
