"""Within one group: the correlations of a tile's pairs, and how much they vary by chance."""

from functools import cache
from typing import NamedTuple

import numpy as np

from interplex.analytics.information.estimators.scores import Block
from interplex.analytics.information.samples.order import unit_rows

#: Below this, a sum of squared scores is rounding noise.
_VANISHED = 1e-6


class Correlations(NamedTuple):
    """For each cell of a tile. A correlation is NaN where a side does not vary."""

    r: np.ndarray
    #: The samples that the pair shares.
    n: np.ndarray
    #: The variance of atanh r, over what it is for Gaussian data, from the pair's fourth moments.
    inflation: np.ndarray
    #: The same, from the squared products alone. It is large where a few samples make up all of r.
    concentration: np.ndarray


def trend_correlations(rows: Block, columns: Block) -> Correlations:
    """Correlate the first scores over the samples that each pair shares."""

    def powers(block: Block) -> list[np.ndarray]:
        score = block.scores[0]
        square = score * score
        return [_present(block), score, square, square * score, square * square]

    x, y = powers(rows), powers(columns)

    @cache
    def total(a: int, b: int) -> np.ndarray:
        return x[a] @ y[b].T

    n = np.broadcast_to(total(0, 0), total(1, 1).shape)
    with np.errstate(divide="ignore", invalid="ignore"):
        spreads = total(2, 0) - total(1, 0) ** 2 / n, total(0, 2) - total(0, 1) ** 2 / n
        first, second = (np.where(spread > _VANISHED, spread, np.nan) for spread in spreads)
        r = (total(1, 1) - total(1, 0) * total(0, 1) / n) / np.sqrt(first * second)

        def moment(a: int, b: int) -> np.ndarray:
            return total(a, b) / (total(2, 0) ** (a / 2) * total(0, 2) ** (b / 2))

        # A sample's influence on r is xy − r(x² + y²)/2.
        u, joint = moment(1, 1), moment(2, 2)
        variance = joint * (1 + u * u / 2) - u * (moment(3, 1) + moment(1, 3))
        variance += u * u / 4 * (moment(4, 0) + moment(0, 4))
        # Fitting r takes up about three samples' worth of that.
        inflation = n * n / (n - 3) * variance / np.maximum(1 - u * u, 1 / n) ** 2
    return Correlations(r, n, inflation, n * joint / (1 + 2 * u * u))


def bend_correlations(
    rows: Block, columns: Block, shape: tuple[int, int], shared: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The mean product of two standardised scores, and the variance of one product."""
    x, y = _standardised(rows, shape[0]), _standardised(columns, shape[1])
    n = np.maximum(shared, 1)
    mean = x @ y.T / n
    return mean, (x * x) @ (y * y).T / n - mean * mean


def with_bends(block: Block) -> list[np.ndarray]:
    """The scores of degree 1 to 3. Where there is only the first, the others are its powers."""
    scores = list(block.scores)
    while len(scores) < 3:
        own = _centred(scores[0] * scores[-1], _present(block))
        for earlier in scores:
            own -= earlier * (own * earlier).sum(axis=1, keepdims=True)
        scores.append(unit_rows(own))
    return scores


def ranked_variance(rows: Block, columns: Block, shape: tuple[int, int]) -> np.ndarray:
    """That variance for each row with the column at its place, counting the chance in the ranks.

    A sample adds its own product, and moves every higher one up a rank. On a steep wave, the
    second effect is the larger.
    """
    x, y = _standardised(rows, shape[0]), _standardised(columns, shape[1])
    in_x, in_y = (np.broadcast_to(_present(block) > 0, x.shape) for block in (rows, columns))
    influence = _centred(x * y, in_x & in_y)
    for block, own, other, present in (rows, x, y, in_x), (columns, y, x, in_y):
        order = np.argsort(np.where(present, block.scores[0], np.inf), axis=1)
        own, other, known = (np.take_along_axis(each, order, 1) for each in (own, other, present))
        steps = np.diff(own, axis=1) * other[:, 1:] * known[:, 1:]
        moved = np.zeros_like(x)
        np.put_along_axis(moved, order[:, 1:], -steps.cumsum(axis=1), 1)
        influence += _centred(moved, present)
    return (influence * influence).sum(axis=1) / np.maximum((in_x & in_y).sum(axis=1), 1)


def _centred(values: np.ndarray, present: np.ndarray) -> np.ndarray:
    count = np.maximum(present.sum(axis=1, keepdims=True), 1)
    return (values - (values * present).sum(axis=1, keepdims=True) / count) * present


def _standardised(block: Block, degree: int) -> np.ndarray:
    return block.scores[degree] * np.sqrt(_present(block).sum(axis=1, keepdims=True))


def _present(block: Block) -> np.ndarray:
    """1 for each known value; one row serves all the variables if there are no gaps."""
    known = np.ones((1, block.scores.shape[2])) if block.present is None else block.present
    return known.astype(block.scores.dtype)
