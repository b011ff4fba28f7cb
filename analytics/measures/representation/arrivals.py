"""The arcs that arrive at each vertex, laid out for many products with a vector.

Vertices go four at a time, in order of their number of arcs. Their arcs are interleaved and padded
to one length, so that a product has four independent sums and no branch that is hard to predict.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from interplex.analytics.kernels.jit import lean, strict_kernel
from interplex.analytics.kernels.parallel import map_tasks
from interplex.core.readonly import read_only

_FOUR = 4
_ARCS_PER_TASK = 1 << 19


class Links(NamedTuple):
    tail: np.ndarray
    head: np.ndarray
    #: Empty if all are 1.
    weight: np.ndarray
    #: So many come first that lead only to their head. The others lead both ways.
    one_way: int


class Arrivals:
    def __init__(self, links: Links, size: int) -> None:
        arrays = map(read_only, links[:3])
        self._vertices, starts, *self._arcs = _laid_out(*arrays, links.one_way, size)
        # Padding is one more vertex, whose value is 0.
        self._padded = np.zeros(size + 1)
        cuts = np.r_[
            starts.searchsorted(np.arange(0, starts[-1] + 1, _ARCS_PER_TASK)), len(starts) - 1
        ]
        self._starts, self._spans = starts, list(pairwise(cuts.tolist()))

    def product(self, x: np.ndarray) -> np.ndarray:
        """What each vertex receives."""
        self._padded[:-1], received = x, np.empty_like(self._padded)
        given = self._vertices, self._starts, *self._arcs, self._padded, received
        if len(self._spans) == 1:
            _gather(*given, *self._spans[0])
        else:
            list(map_tasks(lambda _, span: _gather(*given, *span), None, self._spans))
        return received[:-1]


@strict_kernel
def _laid_out(
    tail: np.ndarray, head: np.ndarray, weight: np.ndarray, one_way: int, size: int
) -> tuple[np.ndarray, ...]:
    """The vertices in order, where each four's arcs start, and those arcs' tails and weights."""
    counts = np.zeros(size + 1, np.uint32)
    for link in range(len(tail)):
        counts[np.uint64(head[link])] += 1
        counts[np.uint64(tail[link])] += link >= one_way
    most = np.int64(counts.max())
    ranks = np.zeros(most + 2, np.int64)
    for vertex in range(size):
        ranks[most - counts[vertex] + 1] += 1
    ranks = np.cumsum(ranks)
    vertices = np.full((size + _FOUR - 1) // _FOUR * _FOUR, size, np.uint32)
    for vertex in range(size):
        vertices[ranks[most - counts[vertex]]] = vertex
        ranks[most - counts[vertex]] += 1
    starts, free = np.zeros(len(vertices) // _FOUR + 1, np.int64), np.empty(size + 1, np.uint64)
    for four in range(len(starts) - 1):
        starts[four + 1] = starts[four] + _FOUR * counts[vertices[_FOUR * four]]
        for k in range(_FOUR):
            free[vertices[_FOUR * four + k]] = starts[four] + k
    tails = np.full(starts[-1], size, np.uint32)
    weights = np.zeros(len(tails) if len(weight) else 0)
    for link in range(len(tail)):
        a, b = np.uint64(tail[link]), np.uint64(head[link])
        for _ in range(1 + (link >= one_way)):
            tails[free[b]] = a
            if len(weight):
                weights[free[b]] = weight[link]
            free[b] += np.uint64(_FOUR)
            a, b = b, a
    return vertices, starts, tails, weights


@lean
def _gather(
    vertices: np.ndarray,
    starts: np.ndarray,
    tails: np.ndarray,
    weights: np.ndarray,
    x: np.ndarray,
    received: np.ndarray,
    first: int,
    last: int,
) -> None:
    one, two, three = np.uint64(1), np.uint64(2), np.uint64(3)
    for four in range(first, last):
        a = b = c = d = 0.0
        arcs = range(np.uint64(starts[four]), np.uint64(starts[four + 1]), np.uint64(_FOUR))
        if len(weights):
            for k in arcs:
                a += weights[k] * x[tails[k]]
                b += weights[k + one] * x[tails[k + one]]
                c += weights[k + two] * x[tails[k + two]]
                d += weights[k + three] * x[tails[k + three]]
        else:
            for k in arcs:
                a, b = a + x[tails[k]], b + x[tails[k + one]]
                c, d = c + x[tails[k + two]], d + x[tails[k + three]]
        for place, total in enumerate((a, b, c, d)):
            received[vertices[_FOUR * four + place]] = total
