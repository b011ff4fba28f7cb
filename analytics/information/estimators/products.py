"""The correlations of two blocks' scores, over the samples that each pair shares."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from interplex.analytics.information.estimators.scores import Block

#: A score of the row's variable, and one of the column's.
Shape = tuple[int, int]
#: The trend, then the *bends*: a U or a fan either way round, a shared spread, and a wave either
#: way round.
TREND, SPREAD = (0, 0), (1, 1)
SHAPES = (TREND, (1, 0), (0, 1), SPREAD, (2, 0), (0, 2))
#: A Gaussian correlation r alone gives the second scores a correlation that starts as this × r².
_GAUSSIAN_SPREAD = 15 / (2 * np.pi**2)


class Products(NamedTuple):
    rows: Block
    columns: Block
    #: The samples that each pair shares, with axes of length 1 where there are no gaps.
    shared: np.ndarray
    correlations: dict[Shape, np.ndarray]
    #: The product of the two sums of squares that each correlation was divided by.
    scales: dict[Shape, np.ndarray]
    #: The trend with the other variables allowed for.
    direct: np.ndarray | None = None


def correlate(rows: Block, columns: Block, shapes: Sequence[Shape]) -> Products:
    """A shared spread counts only beyond what the trend implies."""
    x, y = rows.scores, columns.scores
    sums: dict[Shape, np.ndarray] = {}
    for a, b in shapes:
        mirrored = (b, a) in sums and x.__array_interface__ == y.__array_interface__
        sums[a, b] = sums[b, a].T.copy() if mirrored else x[a] @ y[b].T
    if rows.present is None and columns.present is None:
        one = np.ones((1, 1), x.dtype)
        products = Products(rows, columns, one * x.shape[2], sums, dict.fromkeys(shapes, one))
    else:
        products = _around_gaps(rows, columns, sums)
    if SPREAD in shapes:
        square, spread = products.correlations[TREND] ** 2, products.correlations[SPREAD]
        implied = _GAUSSIAN_SPREAD * square / (1 - (1 - _GAUSSIAN_SPREAD) * square)
        spread -= np.minimum(np.maximum(spread, 0), implied)
    return products


def _around_gaps(rows: Block, columns: Block, sums: dict[Shape, np.ndarray]) -> Products:
    """Centre and scale each score afresh on the samples that a pair shares."""
    x, y = rows.scores, columns.scores
    everywhere = np.ones((1, x.shape[2]), bool)
    in_x, in_y = (
        (everywhere if block.present is None else block.present).astype(x.dtype)
        for block in (rows, columns)
    )
    shared = in_x @ in_y.T
    n = np.maximum(shared, 1)
    # Below this a sum of squares is rounding noise.
    least = np.finfo(x.dtype).eps ** 0.75

    def moments(total: np.ndarray, squares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        spread = squares - total * total / n
        return total, np.where(spread > least, spread, np.inf)

    of_x = {a: moments(x[a] @ in_y.T, x[a] ** 2 @ in_y.T) for a in {a for a, _ in sums}}
    of_y = {b: moments(in_x @ y[b].T, in_x @ y[b].T ** 2) for b in {b for _, b in sums}}
    scales = {(a, b): of_x[a][1] * of_y[b][1] for a, b in sums}
    correlations = {
        (a, b): np.clip((sums[a, b] - of_x[a][0] * of_y[b][0] / n) / np.sqrt(scales[a, b]), -1, 1)
        for a, b in sums
    }
    return Products(rows, columns, shared, correlations, scales)
