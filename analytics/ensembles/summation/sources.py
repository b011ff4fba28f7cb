"""What a walk over a forest reads of each cell's roles, and what it adds up for them."""

from typing import NamedTuple

import numpy as np

from interplex.analytics.ensembles.summation.chebyshev import TERMS, Grids
from interplex.analytics.ensembles.summation.tree import LEAF, Cells, Field
from interplex.analytics.kernels import simd
from interplex.analytics.kernels.jit import lean


class Sources(NamedTuple):
    """Each θ as a share of the greatest in its cell, which keeps its powers from overflowing."""

    #: For each slot, within its leaf.
    theta: np.ndarray
    #: For each cell, the sum of each power, times the node weights.
    moments: np.ndarray
    #: For each power, the weight of each grid point.
    weights: np.ndarray
    #: With v for a slot's position from its leaf's first: three rows of −2v, and one of −|v|².
    offsets: np.ndarray


class Sums(NamedTuple):
    """What one task adds up."""

    degrees: np.ndarray
    #: For each cell, the factor of each power of θ in its roles' degrees.
    factors: np.ndarray
    #: The same for each grid point of the cells that were met. `places` says where, or is -1.
    grid_factors: np.ndarray
    places: np.ndarray
    bins: np.ndarray
    blocks: np.ndarray
    #: Total cost, log Z, and the number of grid factors in use.
    totals: np.ndarray
    #: For the leaves in hand: x in each bin, and lanes of the links within each bin's upper edge.
    levels: np.ndarray
    within: np.ndarray


def leaf_offsets(cells: Cells) -> np.ndarray:
    in_leaves = cells.points.reshape(3, -1, LEAF)
    offsets = (in_leaves - in_leaves[..., :1]).reshape(3, -1)
    return np.vstack([-2 * offsets, -np.square(offsets).sum(axis=0)])


@lean
def record(sums: Sums, k: int, links: float, cost: float, logs: float) -> float:
    sums.bins[k] += links
    sums.totals[0] += cost
    sums.totals[1] += logs
    return links


@lean
def gather_moments(cells: Cells, field: Field, sources: Sources) -> None:
    """Fill in `sources.theta` and `sources.moments`, which start at 0."""
    for cell in range(len(cells.start) - 1, -1, -1):
        if cells.child[cell]:
            for child in range(cells.child[cell], cells.child[cell] + 2):
                ratio = np.exp(field.top[child] - field.top[cell])
                for power in range(TERMS):
                    sources.moments[cell, power] += sources.moments[child, power] * ratio ** (
                        power + 1
                    )
            continue
        for slot in range(cells.start[cell], cells.stop[cell], simd.WIDTH):
            theta = simd.exp(simd.load(field.log_theta, slot) - field.top[cell])
            term = theta * simd.load(field.node_weights, slot)
            simd.store(sources.theta, slot, theta)
            for power in range(TERMS):
                sources.moments[cell, power] += simd.total(term)
                term = term * theta


@lean
def hand_down(
    cells: Cells, field: Field, sources: Sources, factors: np.ndarray, degrees: np.ndarray
) -> None:
    """Turn the cells' factors into their roles' degrees."""
    for cell in range(len(cells.start)):
        if cells.child[cell]:
            for child in range(cells.child[cell], cells.child[cell] + 2):
                ratio = np.exp(field.top[child] - field.top[cell])
                for power in range(TERMS):
                    factors[child, power] += factors[cell, power] * ratio ** (power + 1)
            continue
        for slot in range(cells.start[cell], cells.stop[cell], simd.WIDTH):
            theta, degree = simd.load(sources.theta, slot), simd.spread(0.0)
            for power in range(TERMS - 1, -1, -1):
                degree = (degree + factors[cell, power]) * theta
            simd.add(degrees, slot, degree * simd.load(field.node_weights, slot))


@lean
def collect_factors(grids: Grids, sums: Sums, factors: np.ndarray) -> None:
    """Add one task's grid factors to those of all cells."""
    for cell in range(len(sums.places)):
        if sums.places[cell] >= 0:
            shift = sums.places[cell] - grids.offsets[cell]
            for power in range(TERMS):
                for k in range(grids.offsets[cell], grids.offsets[cell + 1]):
                    factors[power, k] += sums.grid_factors[power, k + shift]
