"""Sandwich errors of the shared parameters, which hold whatever the variance of the flows.

A pair moves an estimate by its *influence*, (y − μ) x̃ᵀS⁻¹, where x̃ is its features less what the
effects explain of them. The estimate's variance is the sum of the squared influences.
"""

from typing import Literal

import numpy as np

from interplex.analytics.ensembles.gravity.solver import Solution
from interplex.analytics.ensembles.gravity.zones import Zones
from interplex.analytics.kernels.jit import kernel, lean
from interplex.core.lists import sort_keys

Errors = Literal["jackknife", "robust", "clustered"]
# A pair that a zone's margin pins down has a leverage of 1, and no residual to inflate.
_MOST_LEVERAGE = 0.95
# Clusters go by their keys, unless those range over more than this multiple of the pairs.
_MOST_SPARE_CLUSTERS = 3


def standard_errors(layers: list[Zones], solution: Solution, kind: Errors) -> np.ndarray:
    """For each free parameter its error, and in a second row the robust one."""
    count = len(solution.free)
    pairs = sum(one.pair_count for one in layers)
    effects = sum(one.design.role_count for one in layers) - (layers[0].design.split is not None)
    spare = pairs - effects - count
    cluster, clusters = _clusters(layers)
    ends = np.cumsum([len(one.observed) for one in layers])
    along, left_out = np.empty(len(cluster)), np.zeros(len(cluster) * (kind == "jackknife"))
    parts = list(
        zip(layers, *(np.split(one, ends[:-1]) for one in (along, left_out, cluster)), strict=True)
    )
    for layer, (zones, scratch, own, _) in enumerate(parts if kind == "jackknife" else ()):
        _fill_inflations(zones, layer, solution, scratch, own)
    variances, sums = np.zeros((2, count)), np.empty(cluster.max() + 1)
    for parameter, direction in enumerate(solution.inverse):
        sums[:] = 0
        for layer, (zones, scratch, *rest) in enumerate(parts):
            _project(zones, layer, solution, direction, scratch)
            if zones.counts is not None:
                # A sampled pair's square stands for those of its kind.
                scratch *= np.sqrt(zones.counts)
            given = scratch, zones.observed, solution.flows[layer], *rest
            variances[1, parameter] += _add_influences(*given, sums)
        variances[0, parameter] = variances[1, parameter] if kind == "robust" else sums @ sums
    # The small-sample factors are fixest's.
    factor = pairs / spare if spare > 0 else np.nan
    groups = clusters * pairs / len(cluster)
    factors = {
        "robust": factor,
        "clustered": factor * (1 - 1 / pairs) * groups / max(groups - 1, 1),
        "jackknife": 1 if spare > 0 else np.nan,
    }
    variances *= [[factors[kind]], [factor]]
    return np.where(solution.unknown, np.nan, np.sqrt(variances))


@kernel
def _add_influences(
    along: np.ndarray,
    observed: np.ndarray,
    flows: np.ndarray,
    left_out: np.ndarray,
    cluster: np.ndarray,
    sums: np.ndarray,
) -> float:
    """Add up each cluster's influences, times any `left_out`. Give the sum of the plain squares."""
    squares = 0.0
    for k in range(len(along)):
        influence = along[k] * (observed[k] - flows[k])
        squares += influence * influence
        sums[np.uint64(cluster[k])] += influence * left_out[k] if len(left_out) else influence
    return squares


def _project(
    zones: Zones, layer: int, solution: Solution, direction: np.ndarray, out: np.ndarray
) -> None:
    """x̃ · direction, for each listed pair."""
    shared = np.zeros(zones.shared)
    shared[solution.free] = direction
    zones.pairs.predictors(-solution.explained[layer] @ direction, shared, out)


def _fill_inflations(
    zones: Zones, layer: int, solution: Solution, scratch: np.ndarray, out: np.ndarray
) -> None:
    """1 / (1 − leverage), which is the share of a pair's own flow in its fitted one."""
    scale = np.sqrt(solution.inverse.diagonal()) + solution.unknown
    sizes, vectors = np.linalg.eigh(solution.inverse / np.outer(scale, scale))
    for direction in (vectors * np.sqrt(sizes.clip(0))).T * scale:
        _project(zones, layer, solution, direction, scratch)
        out += np.square(scratch, out=scratch)
    _inflate(*zones.pairs[:2], solution.flows[layer], 1 / zones.target.margins, out)


@lean
def _inflate(
    first: np.ndarray,
    second: np.ndarray,
    flows: np.ndarray,
    inverse: np.ndarray,
    of_terms: np.ndarray,
) -> None:
    """Add the two margins' leverage to that of the terms, and turn it into a factor, in place."""
    for k in range(len(flows)):
        of_first, of_second = flows[k] * inverse[first[k]], flows[k] * inverse[second[k]]
        leverage = of_first + of_second - of_first * of_second + flows[k] * of_terms[k]
        of_terms[k] = 1 / (1 - min(leverage, _MOST_LEVERAGE))


def _clusters(layers: list[Zones]) -> tuple[np.ndarray, int]:
    """For each listed pair a number, equal in either order and in any layer; and their count."""
    parts = [_node_keys(*one.pairs[:2], one.design.nodes) for one in layers]
    keys = parts[0] if len(parts) == 1 else np.concatenate(parts)
    if (most := keys.max()) < _MOST_SPARE_CLUSTERS * len(keys):
        used = np.zeros(most + 1, bool)
        used[keys] = True
        return keys, int(np.count_nonzero(used))
    in_order, order = sort_keys(keys)
    keys[order] = np.cumsum(np.diff(in_order, prepend=-1) > 0) - 1
    return keys, int(keys[order[-1]]) + 1


@kernel
def _node_keys(first: np.ndarray, second: np.ndarray, nodes: np.ndarray) -> np.ndarray:
    """Each pair's place in a triangle of all pairs of nodes."""
    keys = np.empty(len(first), np.int64)
    for k in range(len(keys)):
        low, high = min(nodes[first[k]], nodes[second[k]]), max(nodes[first[k]], nodes[second[k]])
        keys[k] = (high * (high + 1) >> 1) + low
    return keys
