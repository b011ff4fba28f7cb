"""Clustering coefficients, from one listing of the triangles of the aggregate."""

from functools import reduce
from operator import iadd

import numpy as np
import pandas as pd
from scipy import sparse

from interplex.analytics.kernels.jit import inlined, kernel
from interplex.analytics.kernels.parallel import map_tasks
from interplex.analytics.measures.findings import Findings, defined_mean, ratio
from interplex.analytics.measures.representation.flat import FlatNetwork, LinkedPairs
from interplex.analytics.measures.results import LayerNames, Measure, chosen, take
from interplex.core.errors import check_number
from interplex.core.layer import Layer
from interplex.core.network import Network

_NO_LAYERS = np.empty(0, np.int64)


class Clustering(Measure):
    """What `clustering` finds."""

    #: The mean over members, in which those with one neighbour count as 0.
    clustering: float
    #: The share of all paths of two links that are closed.
    transitivity: float
    #: `clustering`.
    nodes: pd.DataFrame


def clustering(
    data: Network | Layer,
    *,
    weighted: bool = False,
    layers: LayerNames = None,
    per_layer: bool = False,
    name: str | None = None,
) -> Clustering:
    """The share of a node's pairs of neighbours that are linked, in any layer.

    With weights, a triangle counts as the geometric mean of its own, over the greatest weight. With
    directions, every triangle of arcs counts.

    Parameters
    ----------
    data, layers, per_layer, name
        What to measure, and what to store it as: see `ip.measure`.
    weighted : bool
        Use the links' weights.

    Returns
    -------
    Clustering

    Examples
    --------
    >>> net = ip.datasets.us_airlines()
    >>> found = ip.measures.clustering(net, layers="WN")
    >>> round(found.transitivity, 3)
    0.356
    """
    return take(Clustering, _clustering, chosen(data, layers), per_layer, name, weighted=weighted)


def _clustering(flat: FlatNetwork, *, weighted: bool) -> Findings:
    pairs, weight = LinkedPairs(flat), flat.weights(weighted)
    value: np.ndarray | None
    if flat.directed.any():
        tail, head = flat.arc_ends(flat.source, flat.target)
        side = 2 * pairs.of_link[flat.arcs] + (tail < head)
        sides = np.bincount(side, weight[flat.arcs], 2 * len(pairs)).reshape(-1, 2)
        value = arcs = (np.bincount(side, minlength=2 * len(pairs)).reshape(-1, 2) > 0).sum(axis=1)
        possible = 2 * (pairs.node_sums(arcs) ** 2 - pairs.node_sums(arcs**2))
    else:
        sides = np.bincount(pairs.of_link, weight)[:, None] if weighted else weight
        value, possible = None, pairs.degrees * (pairs.degrees - 1.0)
    if weighted:
        value = np.cbrt(ratio(sides, sides.max(initial=0), 0.0)).sum(axis=1)
    closed = 2 * _triangle_sums(pairs, value)[:, 0]
    local = flat.members_only(ratio(closed, possible, 0.0))
    summary = {
        "clustering": defined_mean(local),
        "transitivity": ratio(closed.sum(), possible.sum(), 0.0),
    }
    return Findings(summary, {"clustering": local})


class MultiplexClustering(Measure):
    """What `multiplex_clustering` finds."""

    #: The three counts combined.
    multiplex_clustering: float
    #: The coefficient of triangles in one layer.
    clustering_in_1: float
    #: That of triangles in two.
    clustering_in_2: float
    #: That of triangles in three.
    clustering_in_3: float
    #: The same four for each node.
    nodes: pd.DataFrame


def multiplex_clustering(
    data: Network | Layer,
    *,
    coupling: float = 1.0,
    layers: LayerNames = None,
    per_layer: bool = False,
    name: str | None = None,
) -> MultiplexClustering:
    """Triangles whose links lie in one, two and three layers.

    Each count is divided by what it would be if each two neighbours were linked in every layer that
    joins their kinds. Directions are ignored.

    Parameters
    ----------
    data, layers, per_layer, name
        What to measure, and what to store it as: see `ip.measure`.
    coupling : float
        The weight of each change of layer in the combined coefficient.

    Returns
    -------
    MultiplexClustering

    Examples
    --------
    >>> net = ip.datasets.us_airlines()
    >>> found = ip.measures.multiplex_clustering(net)
    >>> round(found.clustering_in_1, 3)
    0.169
    """
    options = {"coupling": coupling}
    return take(
        MultiplexClustering, _multiplex_clustering, chosen(data, layers), per_layer, name, **options
    )


def _multiplex_clustering(flat: FlatNetwork, *, coupling: float) -> Findings:
    check_number("coupling", coupling, least=0)
    pairs = LinkedPairs(flat)
    incidence = pairs.layers
    count = np.diff(incidence.indptr).astype(float)
    lists = incidence.indptr.astype(np.int64), incidence.indices.astype(np.int64)
    every, one, two = 2 * _triangle_sums(pairs, count, *lists).T
    closed = np.array([one, two, every - one - two])

    possible = _closable(flat, pairs, count)

    mix = np.array([[1, coupling**2, coupling**3], *np.eye(3)])
    closed, possible = mix @ closed, mix @ possible
    names = ["multiplex_clustering", *(f"clustering_in_{count}" for count in (1, 2, 3))]
    summary = zip(names, ratio(closed.sum(axis=1), possible.sum(axis=1), 0.0), strict=True)
    local = zip(names, flat.members_only(ratio(closed, possible, 0.0)), strict=True)
    return Findings(dict(summary), dict(local))


def _closable(flat: FlatNetwork, pairs: LinkedPairs, layer_count: np.ndarray) -> np.ndarray:
    """The ways to close each node's paths of two links, in one, two and three layers in all.

    Any layer that joins the kinds of the two neighbours could close such a path.
    """
    kinds, size = list(flat.kinds), flat.size
    joining = np.zeros((len(kinds), len(kinds)))
    for layer in flat.layers:
        a, b = kinds.index(layer.source_kind), kinds.index(layer.target_kind)
        joining[a, b] = joining[b, a] = joining[a, b] + 1
    # Each pair is seen from both of its ends. A directed layer may link it twice, but counts once.
    near, far = np.r_[pairs.low, pairs.high], np.r_[pairs.high, pairs.low]
    layers_of_pair = sparse.vstack([pairs.layers] * 2, format="csr")
    links, same, mixed = np.zeros((3, len(kinds), size))
    for kind in range(len(kinds)):
        seen = np.flatnonzero((flat.kind[far] == kind) & (near != far))
        ends = sparse.csr_array((np.ones(len(seen)), (near[seen], seen)), (size, len(near)))
        degrees = ends @ layers_of_pair
        links[kind] = degrees.sum(axis=1)
        same[kind] = degrees.power(2).sum(axis=1) - links[kind]
        mixed[kind] = links[kind] ** 2 - ends @ np.tile(layer_count**2, 2) - same[kind]
    possible = np.zeros((3, size))
    for a, b in np.ndindex(joining.shape):
        # The layer of the link to one neighbour can close the path if the other has our own kind.
        own = 1.0 * (flat.kind == a) + (flat.kind == b)
        in_two = mixed[a] if a == b else links[a] * links[b]
        possible[1:] += own * in_two, (joining[a, b] - own) * in_two
        if a == b:
            possible[:2] += own / 2 * same[a], (joining[a, a] - own / 2) * same[a]
    return possible


def _triangle_sums(
    pairs: LinkedPairs,
    value: np.ndarray | None,
    layer_start: np.ndarray = _NO_LAYERS,
    layers: np.ndarray = _NO_LAYERS,
) -> np.ndarray:
    """Over each node's triangles, sum the product of the three pairs' values, or else 1.

    Given each pair's layers, also count the ways to close them in one layer, and in two.
    """
    start, head, pair, steps = _orient(pairs.low, pairs.high, pairs.degrees)
    # A power of two shares out evenly on most machines.
    tasks = 2 ** min(int(steps // (20 * len(start) + 100_000) // 2).bit_length(), 6)
    of_arcs = np.ones(len(pair)) if value is None else value.take(pair).astype(float, copy=False)
    shared = start, head, pair, of_arcs, layer_start, layers, tasks
    sums = map_tasks(
        lambda _, task: _triangles(*shared, task), None, range(tasks), label="triangles"
    )
    return reduce(iadd, sums)


@kernel
def _orient(low: np.ndarray, high: np.ndarray, degree: np.ndarray) -> tuple:
    """Point each pair to its end of higher degree, so that no hub has a long list to scan.

    Gives each node's arcs, as their heads and their pairs, and the number of paths of two arcs.
    """
    start, tail = np.zeros(len(degree) + 2, np.uint32), np.empty(len(low), np.uint32)
    for k in range(len(low)):
        a, b = np.uint32(low[k]), np.uint32(high[k])
        tail[k] = b if degree[a] > degree[b] else a
        start[tail[k] + np.uint32(2)] += a != b
    steps = 0
    for node in range(len(degree)):
        steps += start[node + 2] * (degree[node] - start[node + 2])
        start[node + 2] += start[node + 1]
    head, pair = np.empty(start[-1], np.uint32), np.empty(start[-1], np.uint32)
    for k in range(len(low)):
        if low[k] != high[k]:
            at = start[tail[k] + np.uint32(1)]
            head[at], pair[at] = low[k] + high[k] - tail[k], k
            start[tail[k] + np.uint32(1)] += 1
    return start[:-1], head, pair, steps


@inlined
def _common(start: np.ndarray, layers: np.ndarray, a: int, b: int, c: int) -> tuple[int, int]:
    """The number of layers that link both pairs a and b, and of those that link c too."""
    j, k, both, all_three = start[b], start[c], 0, 0
    for i in range(start[a], start[a + 1]):
        while j < start[b + 1] and layers[j] < layers[i]:
            j += 1
        if j < start[b + 1] and layers[j] == layers[i]:
            both += 1
            while k < start[c + 1] and layers[k] < layers[i]:
                k += 1
            all_three += k < start[c + 1] and layers[k] == layers[i]
    return both, all_three


@kernel
def _triangles(
    start: np.ndarray,
    head: np.ndarray,
    pair: np.ndarray,
    value: np.ndarray,
    layer_start: np.ndarray,
    layers: np.ndarray,
    tasks: int,
    task: int,
) -> np.ndarray:
    size = len(start) - 1
    sums = np.zeros((size, 3 if len(layer_start) else 1))
    arc_to, closing = np.zeros(size, np.uint32), np.empty(size, np.uint32)
    one = np.uint32(1)
    for u in range(task, size, tasks):
        first, last = np.uint64(start[u]), np.uint64(start[u + 1])
        # A mark is one more than its arc. Those left by earlier nodes are at most `first`.
        for uv in range(first, last):
            arc_to[head[uv]] = uv + one
        for uv in range(first, last):
            v, found, around = head[uv], np.uint64(0), 0.0
            # Listing the closing arcs first avoids a branch that no processor could predict.
            for vw in range(np.uint64(start[v]), np.uint64(start[v + one])):
                closing[found] = vw
                found += np.uint64(arc_to[head[vw]] > first)
            for k in range(found):
                vw = closing[k]
                w = head[vw]
                uw = arc_to[w] - one
                product = value[uv] * value[vw] * value[uw]
                around += product
                sums[w, 0] += product
                if len(layer_start):
                    a, b, c = np.int64(pair[uv]), np.int64(pair[vw]), np.int64(pair[uw])
                    ab, in_one = _common(layer_start, layers, a, b, c)
                    bc, _ = _common(layer_start, layers, b, c, a)
                    ca, _ = _common(layer_start, layers, c, a, b)
                    in_two = ab * value[uw] + bc * value[uv] + ca * value[vw] - 3 * in_one
                    for corner in (np.uint32(u), v, w):
                        sums[corner, 1] += in_one
                        sums[corner, 2] += in_two
            sums[u, 0] += around
            sums[v, 0] += around
    return sums
