"""Sandwich errors of the shared parameters, which hold whatever the variance of the flows.

A pair moves an estimate by its *influence*, (y − μ) x̃ᵀS⁻¹, where x̃ is its features less what the
effects explain of them. The estimate's variance is the sum of the squared influences.
"""

from collections.abc import Sequence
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


def standard_errors(
    layers: list[Zones], solution: Solution, kinds: Sequence[Errors]
) -> dict[Errors, np.ndarray]:
    """Of each kind, an error for each free parameter."""
    count = len(solution.free)
    pairs = sum(one.pair_count for one in layers)
    effects = sum(one.design.role_count for one in layers) - (layers[0].design.split is not None)
    spare = pairs - effects - count
    cluster, clusters = _clusters(layers)
    residuals = _joined([_residuals(one, k, solution) for k, one in enumerate(layers)])
    if "jackknife" in kinds:
        left_out = _joined([_inflations(one, k, solution) for k, one in enumerate(layers)])
    variances = {kind: np.empty(count) for kind in kinds}
    for parameter, direction in enumerate(solution.inverse):
        influence = _joined(
            [_projected(one, k, solution, direction) for k, one in enumerate(layers)]
        )
        influence *= residuals
        for kind in kinds:
            sums = influence * left_out if kind == "jackknife" else influence
            sums = sums if kind == "robust" else np.bincount(cluster, sums)
            variances[kind][parameter] = sums @ sums
    # The small-sample factors are fixest's.
    factor = pairs / spare if spare > 0 else np.nan
    groups = clusters * pairs / len(cluster)
    factors = {
        "robust": factor,
        "clustered": factor * (1 - 1 / pairs) * groups / max(groups - 1, 1),
        "jackknife": 1 if spare > 0 else np.nan,
    }
    return {
        kind: np.where(solution.unknown, np.nan, np.sqrt(factors[kind] * variances[kind]))
        for kind in kinds
    }


def _projected(zones: Zones, layer: int, solution: Solution, direction: np.ndarray) -> np.ndarray:
    """x̃ · direction, for each listed pair."""
    shared = np.zeros(zones.shared)
    shared[solution.free] = direction
    return zones.pairs.predictors(-solution.explained[layer] @ direction, shared)


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def _residuals(zones: Zones, layer: int, solution: Solution) -> np.ndarray:
    """y − μ, scaled so that a sampled pair's square stands for those of its kind."""
    residuals = zones.observed - solution.flows[layer]
    return residuals if zones.counts is None else residuals * np.sqrt(zones.counts)


def _inflations(zones: Zones, layer: int, solution: Solution) -> np.ndarray:
    """1 / (1 − leverage), which is the share of a pair's own flow in its fitted one."""
    of_terms = np.zeros(len(zones.observed))
    scale = np.sqrt(solution.inverse.diagonal()) + solution.unknown
    sizes, vectors = np.linalg.eigh(solution.inverse / np.outer(scale, scale))
    for direction in (vectors * np.sqrt(sizes.clip(0))).T * scale:
        along = _projected(zones, layer, solution, direction)
        of_terms += np.square(along, out=along)
    _inflate(*zones.pairs[:2], solution.flows[layer], 1 / zones.target.margins, of_terms)
    return of_terms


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
    keys = _joined([_node_keys(*one.pairs[:2], one.design.nodes) for one in layers])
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
