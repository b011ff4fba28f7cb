"""Sums over the pairs of two leaves. A leaf is four sets of lanes, which stay in registers."""

import numpy as np

from interplex.analytics.ensembles.summation.sources import Sources, Sums, record
from interplex.analytics.ensembles.summation.traversal import costs, squares
from interplex.analytics.ensembles.summation.tree import LEAF, Cells, Field
from interplex.analytics.kernels import simd
from interplex.analytics.kernels.jit import lean
from interplex.analytics.kernels.simd import Lanes

Leaf = tuple[Lanes, Lanes, Lanes, Lanes]


@lean
def within_edge(
    cells: Cells,
    sources: Sources,
    a: int,
    b: int,
    edge: float,
    gains: tuple[float, float],
    sums: Sums,
) -> tuple[float, float]:
    """Over the pairs within an edge, sum u and u², where u is the product of their shares of θ.

    Degrees gain both, each times its gain. Most of a large sum is spent here.
    """
    rows, columns, theta, offsets = cells.start[a], cells.start[b], sources.theta, sources.offsets
    x, y, z = (
        _axis(cells, 0, rows, columns),
        _axis(cells, 1, rows, columns),
        _axis(cells, 2, rows, columns),
    )
    # |w − v|² < edge where |w|² − edge − 2v·w < −|v|².
    beyond = _added(_added(_added(_all(-edge), _times(x, x)), _times(y, y)), _times(z, z))
    other = _loaded(theta, columns)
    other_squared = _times(other, other)
    once = twice = _all(0.0)
    for i in range(rows, rows + LEAF):
        at = _added(beyond, _times(x, _all(offsets[0, i])))
        at = _added(_added(at, _times(y, _all(offsets[1, i]))), _times(z, _all(offsets[2, i])))
        own, limit = theta[i], offsets[3, i]
        once = _where_less(at, limit, _added(once, _all(own)), once)
        twice = _where_less(at, limit, _added(twice, _all(own * own)), twice)
        row = _sum_where_less(at, limit, other) * gains[0]
        row += _sum_where_less(at, limit, other_squared) * (gains[1] * own)
        sums.degrees[i] += own * simd.total(row)
    once, twice = _times(once, other), _times(twice, other_squared)
    _add_to(
        sums.degrees, columns, _added(_times(once, _all(gains[0])), _times(twice, _all(gains[1])))
    )
    return simd.total(_sum(once)), simd.total(_sum(twice))


@lean
def binned_leaves(
    cells: Cells,
    field: Field,
    theta: np.ndarray,
    a: int,
    b: int,
    base: float,
    first: int,
    last: int,
    with_log: bool,
    sums: Sums,
) -> float:
    """All pairs of two leaves, which fall in the bins `first` to `last`."""
    rows, columns, weight = cells.start[a], cells.start[b], 0.5 if a == b else 1.0
    edges, levels, within, points = cells.edges, sums.levels, sums.within, cells.points
    for k in range(first, last + 1):
        levels[k] = np.exp(base + field.bins[k])
        simd.store(within, k * simd.WIDTH, simd.spread(0.0))
    other, weights = _loaded(theta, columns), _loaded(field.node_weights, columns)
    of_columns, logs = _all(0.0), simd.spread(0.0)
    for i in range(rows, rows + LEAF):
        squared = (
            squares(cells, points, i, columns),
            squares(cells, points, i, columns + simd.WIDTH),
            squares(cells, points, i, columns + 2 * simd.WIDTH),
            squares(cells, points, i, columns + 3 * simd.WIDTH),
        )
        x = _all(levels[last])
        for k in range(last, first, -1):
            x = _where_less(squared, edges[k], _all(levels[k - 1]), x)
        x = _times(x, _times(other, _all(theta[i])))
        z = _added(x, _all(1.0))
        # One division serves all four.
        front, back = z[0] * z[1], z[2] * z[3]
        if with_log:
            logs += simd.log(front * back)
        inverse = simd.spread(weight * field.node_weights[i]) / (front * back)
        front, back = inverse * back, inverse * front
        p = _times(_times(x, weights), (front * z[1], front * z[0], back * z[3], back * z[2]))
        for k in range(first, last):
            simd.add(within, k * simd.WIDTH, _sum_where_less(squared, edges[k + 1], p))
        of_columns = _added(of_columns, p)
        sums.degrees[i] += simd.total(_sum(p))
    _add_to(sums.degrees, columns, of_columns)
    links, nearer = simd.total(_sum(of_columns)), 0.0
    for k in range(first, last + 1):
        upto = links if k == last else simd.total(simd.load(within, k * simd.WIDTH))
        sums.bins[k] += upto - nearer
        nearer = upto
    sums.totals[1] += weight * simd.total(logs)
    return links


@lean
def leaves_in_logs(
    cells: Cells,
    field: Field,
    a: int,
    b: int,
    block: float,
    k: int,
    first: int,
    last: int,
    smooth: bool,
    with_log: bool,
    sums: Sums,
) -> float:
    """The pairs of two leaves that fall in bin k, whatever the range of their θ."""
    lower = cells.edges[k] if k > first else -np.inf
    upper = cells.edges[k + 1] if k < last else np.inf
    weight = 0.5 if a == b else 1.0
    links = cost = logs = f = simd.spread(0.0)
    for i in range(cells.start[a], cells.start[a] + LEAF):
        row, base = simd.spread(0.0), field.log_theta[i] + block + field.bins[k]
        for j in range(cells.start[b], cells.start[b] + LEAF, simd.WIDTH):
            squared, log_x = (
                squares(cells, cells.points, i, j),
                simd.load(field.log_theta, j) + base,
            )
            if smooth:
                f = costs(cells, field, squared)
                log_x += field.slope * f
            else:
                log_x = simd.where_less(squared, upper, log_x, -np.inf)
                log_x = simd.where_less(squared, lower, -np.inf, log_x)
            x = simd.exp(log_x)
            p = (
                x
                * (simd.load(field.node_weights, j) * (weight * field.node_weights[i]))
                / (1.0 + x)
            )
            if with_log:
                logs += simd.maximum(simd.log(1.0 + x), log_x)
            simd.add(sums.degrees, j, p)
            row += p
            cost += p * f
        sums.degrees[i] += simd.total(row)
        links += row
    return record(sums, k, simd.total(links), simd.total(cost), weight * simd.total(logs))


@lean
def _all(number: float) -> Leaf:
    lanes = simd.spread(number)
    return lanes, lanes, lanes, lanes


@lean
def _loaded(array: np.ndarray, start: int) -> Leaf:
    return (
        simd.load(array, start),
        simd.load(array, start + simd.WIDTH),
        simd.load(array, start + 2 * simd.WIDTH),
        simd.load(array, start + 3 * simd.WIDTH),
    )


@lean
def _axis(cells: Cells, axis: int, origin: int, start: int) -> Leaf:
    """A leaf's positions along an axis, from that of another slot."""
    points = cells.points
    return _added(_loaded(points, axis * points.shape[1] + start), _all(-points[axis, origin]))


@lean
def _add_to(array: np.ndarray, start: int, values: Leaf) -> None:
    for k, lanes in enumerate(values):
        simd.add(array, start + k * simd.WIDTH, lanes)


@lean
def _added(a: Leaf, b: Leaf) -> Leaf:
    return a[0] + b[0], a[1] + b[1], a[2] + b[2], a[3] + b[3]


@lean
def _times(a: Leaf, b: Leaf) -> Leaf:
    return a[0] * b[0], a[1] * b[1], a[2] * b[2], a[3] * b[3]


@lean
def _sum(a: Leaf) -> Lanes:
    return (a[0] + a[1]) + (a[2] + a[3])


@lean
def _where_less(a: Leaf, limit: float, then: Leaf, otherwise: Leaf) -> Leaf:
    return (
        simd.where_less(a[0], limit, then[0], otherwise[0]),
        simd.where_less(a[1], limit, then[1], otherwise[1]),
        simd.where_less(a[2], limit, then[2], otherwise[2]),
        simd.where_less(a[3], limit, then[3], otherwise[3]),
    )


@lean
def _sum_where_less(a: Leaf, limit: float, values: Leaf) -> Lanes:
    total = simd.where_less(a[0], limit, values[0], 0.0)
    total = simd.where_less(a[1], limit, total + values[1], total)
    total = simd.where_less(a[2], limit, total + values[2], total)
    return simd.where_less(a[3], limit, total + values[3], total)
