"""Sum link probabilities over all pairs of a forest: leaf by leaf nearby, in bulk far away.

Between two cells whose x = θθ′W is small, p = x − x² + x³ − x⁴ to within x⁵, and each term is a
product of sums over either cell: plain sums where W is constant, and sums over grid points where it
is smooth. Pairs of leaves that allow neither are summed exactly.

A cell paired with itself counts each pair twice and each role with itself, at half weight. The
caller takes the roles' pairs with themselves out again.
"""

from typing import NamedTuple

import numpy as np

from interplex.analytics.ensembles.summation.chebyshev import TERMS, Grids, interpolation_error
from interplex.analytics.ensembles.summation.leaves import (
    binned_leaves,
    leaves_in_logs,
    within_edge,
)
from interplex.analytics.ensembles.summation.sources import Sources, Sums, record
from interplex.analytics.ensembles.summation.traversal import (
    costs,
    decay_range,
    distance_of,
    push_children,
    squared_range,
    squares,
)
from interplex.analytics.ensembles.summation.tree import FLAT, POWER, Cells, Field
from interplex.analytics.kernels import simd
from interplex.analytics.kernels.jit import lean

# Above this, a product of four x could overflow.
_MOST_LOG_PRODUCT = 150.0
_MOST_BLURRED_EDGES = 3


class Guide(NamedTuple):
    """What decides how each pair of cells is summed.

    While it stays the same, the sums are a smooth function of the multipliers, however rough.
    """

    field: Field
    #: For each cell, the sum of θ as a share of the greatest.
    mass: np.ndarray
    #: No pair of cells puts a degree out by more than this, unless it is blurred.
    accuracy: float
    #: Two cells that add less than this to any degree share their links among the bins by their
    #: boxes alone.
    blur: float
    #: Whether the node weights are all 1, and the space is not periodic.
    plain: bool


@lean
def walk(
    cells: Cells,
    field: Field,
    grids: Grids,
    sources: Sources,
    seeds: np.ndarray,
    guide: Guide,
    with_log: bool,
    stack: np.ndarray,
    sums: Sums,
) -> None:
    """Add up the pairs below `seeds`."""
    # Counts in bins and blocks gather the errors of every role, so the series has to be closer.
    accuracy = guide.accuracy
    share = accuracy / len(field.log_theta)
    for seed in range(len(seeds)):
        stack[0, 0], stack[0, 1], depth = seeds[seed, 0], seeds[seed, 1], 1
        block, apart = seeds[seed, 2], seeds[seed, 3] != 0
        level, links = field.blocks[block], 0.0
        flat = apart or field.shape == FLAT
        while depth:
            depth -= 1
            a, b = stack[depth, 0], stack[depth, 1]
            least, most, smooth = squared_range(cells, a, b)
            first, last, _, log_w = decay_range(cells, guide.field, least, most, apart)
            log_x = guide.field.top[a] + guide.field.top[b] + guide.field.blocks[block] + log_w
            x = np.exp(log_x)
            degree = x * max(guide.mass[a], guide.mass[b])
            if degree == 0 or (field.shape != FLAT and degree < share):
                continue
            base = field.top[a] + field.top[b] + level
            leaves = cells.child[a] == 0 and cells.child[b] == 0
            cut_off = degree * x**TERMS
            by_series = flat and cut_off < share
            faint = flat and degree * x * x < share and last == first + 1 and guide.plain and a != b
            # Across many bins, boxes say too little of the nearest, whose W may yet grow large.
            blurred = flat and max(degree, x) < guide.blur and last - first <= _MOST_BLURRED_EDGES
            if (by_series and first == last) or blurred:
                before = 0.0
                for k in range(first, last + 1):
                    below = 1.0 if k == last else _share_below(cells.edges[k + 1], least, most)
                    x = np.exp(base + field.bins[k])
                    links += _constant_cells(sources, a, b, k, x, below - before, sums)
                    before = below
            elif faint and (leaves or not guide.blur):
                links += _faint_cells(cells, field, sources, a, b, base, first, stack, depth, sums)
            elif leaves and flat and log_x < _MOST_LOG_PRODUCT:
                links += binned_leaves(
                    cells, field, sources.theta, a, b, base, first, last, with_log, sums
                )
            elif leaves:
                for k in range(first, last + 1):
                    links += leaves_in_logs(
                        cells, field, a, b, level, k, first, last, not flat, with_log, sums
                    )
            elif (
                not flat
                and smooth
                and cut_off < 0.01 * accuracy
                and degree * _grid_error(cells, guide.field, grids, a, b, least, most) < accuracy
            ):
                links += _smooth_cells(cells, field, grids, sources, a, b, base, sums)
            else:
                depth = push_children(cells, a, b, stack, depth)
        sums.blocks[block] += links


@lean
def _share_below(edge: float, least: float, most: float) -> float:
    """The share of two cells' pairs within an edge, if their distances peak midway."""
    near = np.sqrt(least)
    along = (np.sqrt(edge) - near) / (np.sqrt(most) - near)
    return 2 * along**2 if along < 0.5 else 1 - 2 * (1 - along) ** 2


@lean
def _constant_cells(
    sources: Sources, a: int, b: int, k: int, x: float, share: float, sums: Sums
) -> float:
    """A share of the pairs of two cells, all in bin k."""
    links, term = 0.0, share * (-0.5 if a == b else -1.0)
    for power in range(TERMS):
        term *= -x
        sums.factors[a, power] += term * sources.moments[b, power]
        sums.factors[b, power] += term * sources.moments[a, power]
        both = term * sources.moments[a, power] * sources.moments[b, power]
        links += both
        sums.totals[1] += both / (power + 1)
    sums.bins[k] += links
    return links


@lean
def _faint_cells(
    cells: Cells,
    field: Field,
    sources: Sources,
    a: int,
    b: int,
    base: float,
    k: int,
    stack: np.ndarray,
    floor: int,
    sums: Sums,
) -> float:
    """Two cells across the edge after bin k, where p = x − x². The stack is free from `floor` on.

    All their pairs are first put in the farther bin. Those within the edge are then moved.
    """
    near, far = np.exp(base + field.bins[k]), np.exp(base + field.bins[k + 1])
    links = _constant_cells(sources, a, b, k + 1, far, 1.0, sums)
    edge, top, moments = cells.edges[k + 1], field.top[a] + field.top[b], sources.moments
    stack[floor, 0], stack[floor, 1], depth = a, b, floor + 1
    once = twice = 0.0
    while depth > floor:
        depth -= 1
        a, b = stack[depth, 0], stack[depth, 1]
        least, most, _ = squared_range(cells, a, b)
        if least >= edge:
            continue
        if most >= edge and (cells.child[a] or cells.child[b]):
            depth = push_children(cells, a, b, stack, depth)
            continue
        scale = np.exp(field.top[a] + field.top[b] - top)
        gains = (near - far) * scale, (far**2 - near**2) * scale**2
        if most < edge:
            found = moments[a, 0] * moments[b, 0], moments[a, 1] * moments[b, 1]
            for power, gain in enumerate(gains):
                sums.factors[a, power] += gain * moments[b, power]
                sums.factors[b, power] += gain * moments[a, power]
        else:
            found = within_edge(cells, sources, a, b, edge, gains, sums)
        once += scale * found[0]
        twice += scale**2 * found[1]
    arriving, leaving = near * once - near**2 * twice, far * once - far**2 * twice
    sums.bins[k] += arriving
    sums.bins[k + 1] -= leaving
    sums.totals[1] += (near - far) * once - (near**2 - far**2) * twice / 2
    return links + arriving - leaving


@lean
def _grid_error(
    cells: Cells, field: Field, grids: Grids, a: int, b: int, least: float, most: float
) -> float:
    near, far = distance_of(cells, least), distance_of(cells, most)
    if near <= field.floor:
        return np.inf
    # A great circle's length has a kink at the antipode too.
    gap = min(near, np.pi * cells.radius - far) if cells.radius else near
    steepness = abs(field.slope) * (1.0 if field.shape == POWER else gap)
    return interpolation_error(grids, a, b, gap, steepness)


@lean
def _smooth_cells(
    cells: Cells,
    field: Field,
    grids: Grids,
    sources: Sources,
    a: int,
    b: int,
    base: float,
    sums: Sums,
) -> float:
    weights, factors = sources.weights, sums.grid_factors
    shift_a, shift_b = _place(grids, a, sums), _place(grids, b, sums)
    stride, base = weights.shape[1], base + field.bins[0]
    links = cost = logs = simd.spread(0.0)
    for i in range(grids.offsets[a], grids.offsets[a + 1]):
        w1, w2, w3, w4 = weights[0, i], weights[1, i], weights[2, i], weights[3, i]
        r1 = r2 = r3 = r4 = simd.spread(0.0)
        for j in range(grids.offsets[b], grids.offsets[b + 1], simd.WIDTH):
            f = costs(cells, field, squares(cells, grids.points, i, j))
            x1 = simd.exp(base + field.slope * f)
            x2 = 0.0 - x1 * x1
            x3, x4 = 0.0 - x2 * x1, 0.0 - x2 * x2
            simd.add(factors, j + shift_b, w1 * x1)
            simd.add(factors, stride + j + shift_b, w2 * x2)
            simd.add(factors, 2 * stride + j + shift_b, w3 * x3)
            simd.add(factors, 3 * stride + j + shift_b, w4 * x4)
            x1, x2 = x1 * simd.load(weights, j), x2 * simd.load(weights, stride + j)
            x3, x4 = (
                x3 * simd.load(weights, 2 * stride + j),
                x4 * simd.load(weights, 3 * stride + j),
            )
            r1, r2, r3, r4 = r1 + x1, r2 + x2, r3 + x3, r4 + x4
            cost += f * (w1 * x1 + w2 * x2 + w3 * x3 + w4 * x4)
        for power, row in enumerate((r1, r2, r3, r4)):
            factors[power, i + shift_a] += simd.total(row)
            links += row * weights[power, i]
            logs += row * (weights[power, i] / (power + 1))
    return record(sums, 0, simd.total(links), simd.total(cost), simd.total(logs))


@lean
def _place(grids: Grids, cell: int, sums: Sums) -> int:
    """How far a cell's factors lie from its grid points. They get their room when first needed."""
    if sums.places[cell] < 0:
        sums.places[cell] = int(sums.totals[2])
        sums.totals[2] += grids.offsets[cell + 1] - grids.offsets[cell]
        sums.grid_factors[:, sums.places[cell] : int(sums.totals[2])] = 0.0
    return sums.places[cell] - grids.offsets[cell]
