"""Where a model's links are likely to be.

An envelope lists the likely pairs one by one, and covers all pairs with rectangles, each with a
score that none of its unlisted pairs exceeds.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from interplex.analytics.ensembles.model.design import Design, unfold
from interplex.analytics.ensembles.model.families import Binary
from interplex.analytics.ensembles.model.pair_lists import PairList
from interplex.analytics.ensembles.summation.dense import DensePairs, suits_dense
from interplex.analytics.ensembles.summation.pair_sums import check_streamable
from interplex.analytics.ensembles.summation.strata import Strata, suits_strata
from interplex.analytics.ensembles.summation.traversal import (
    STACK,
    decay_range,
    log_products,
    push_children,
    squared_range,
)
from interplex.analytics.ensembles.summation.tree import (
    FLAT,
    LEAF,
    MOST_LISTED_PAIRS,
    Cells,
    Field,
    Forest,
    grow_forest,
    suits_forest,
)
from interplex.analytics.kernels import simd
from interplex.analytics.kernels.jit import kernel, lean
from interplex.analytics.kernels.parallel import map_tasks, spans

#: Listing a pair costs far less than proposing it. The digits keep any score from tying with this.
LISTED_ABOVE = -6.0137
# Added to a bound, so that rounding cannot lift a pair over it.
_MARGIN = 1e-7
# A row's bound is this multiple of its mean chance, up to a limit. Their digits avoid ties too.
_OVER_ROW_MEAN, _MOST_ROW_BOUND = 3.7137, 0.031713
_CHUNKS_PER_BUILDER, _MOST_BUILDERS = 16, 16
# Vector code takes several chunks at once, or it would hardly leave Python.
_DENSE_CHUNKS = 4
_NONE = np.empty(0, np.int64)


class Envelope(NamedTuple):
    #: The listed pairs of roles.
    first: np.ndarray
    second: np.ndarray
    scores: np.ndarray
    #: Rectangles of slots, and the bound of each.
    rectangles: np.ndarray
    bounds: np.ndarray
    #: For each rectangle, the stratum whose pairs alone it covers. Empty where there are no strata.
    strata: np.ndarray
    #: The role in each slot, or -1.
    roles: np.ndarray


def ceiling(
    design: Design, family: Binary, multipliers: np.ndarray
) -> tuple[Design, Binary, np.ndarray]:
    """The model that envelopes are built for: the same, or for dyads an undirected one above it.

    A dyad's odds are W (m m′ + o i′ + i o′), which is at most W t t′ with t² = m² + o² + i².
    """
    if not design.reciprocal:
        return design, family, multipliers
    mutual, outward, inward = multipliers[:, : design.role_count]
    # Only products of o and i count, and the bound is tightest where they are of one size.
    sizes = [row[np.isfinite(row)] for row in (outward, inward)]
    shift = (np.median(sizes[0]) - np.median(sizes[1])) / 2 if len(sizes[0]) else 0
    above = multipliers[:1].copy()
    squares = 2 * np.stack([mutual, outward - shift, inward + shift])
    above[0, : design.role_count] = np.logaddexp.reduce(squares) / 2
    return replace(design, reciprocal=False), Binary(), above


def pair_scores(
    design: Design, family: Binary, multipliers: np.ndarray, first: np.ndarray, second: np.ndarray
) -> np.ndarray:
    scores = family.score(design.pairs(first, second).predictors(multipliers))
    if design.split is not None:
        scores[~design.allowed(first, second)] = -np.inf
    return scores


#: Covers a part of the pairs, given the score above which pairs of leaves list them.
EnvelopeBuilder = Callable[[float], Envelope]


def envelope_builders(
    design: Design, family: Binary, multipliers: np.ndarray, forest: Forest | None = None
) -> list[EnvelopeBuilder]:
    """Builders that between them cover every pair once."""
    design, family, multipliers = ceiling(design, family, multipliers)
    if design.listed is not None:
        return [partial(_list_all, design.all_pairs(), family, multipliers)]
    if family.separable and suits_forest(design):
        forest = forest or grow_forest(design, multipliers[0])
        return _tree_builders(forest, multipliers)
    if family.separable and suits_strata(design):
        return _strata_builders(Strata(design), family, multipliers)
    check_streamable(design)
    chunks = design.row_chunks()
    count = min(len(chunks) // _CHUNKS_PER_BUILDER + 1, _MOST_BUILDERS)
    links = Binary() if family.logistic else family
    large = design.pair_count > MOST_LISTED_PAIRS
    dense = DensePairs(design) if large and suits_dense(design, links) else None
    cover = partial(_cover_rows, design, family, multipliers, dense)
    return [partial(cover, chunks[k::count]) for k in range(count)]


def _tree_builders(forest: Forest, multipliers: np.ndarray) -> list[EnvelopeBuilder]:
    field, roles = forest.field(multipliers[0]), np.where(forest.real, forest.roles, -1)
    return [partial(_cover_seeds, forest, field, roles, seeds) for seeds in forest.tasks]


def _strata_builders(
    strata: Strata, family: Binary, multipliers: np.ndarray
) -> list[EnvelopeBuilder]:
    builders: list[EnvelopeBuilder] = [partial(_list_all, strata.linked, family, multipliers)]
    for stratum in strata:
        own = strata.multipliers(multipliers, stratum)
        trees = _tree_builders(grow_forest(strata.plain, own[0], strata.groups(stratum)), own)
        builders += [partial(_cover_stratum, strata, stratum, builder) for builder in trees]
    return builders


def _cover_stratum(
    strata: Strata, stratum: int, builder: EnvelopeBuilder, listed_above: float
) -> Envelope:
    first, second, scores, rectangles, bounds, _, roles = builder(listed_above)
    own, numbers = strata.of(first, second) == stratum, np.full(len(bounds), stratum)
    return Envelope(first[own], second[own], scores[own], rectangles, bounds, numbers, roles)


def whole_envelope(builders: list[EnvelopeBuilder]) -> Envelope:
    return _joined(list(map_tasks(lambda _, builder: builder(LISTED_ABOVE), None, builders)))


def _joined(envelopes: list[Envelope]) -> Envelope:
    # Each stratum has slots of its own.
    slots = {id(one.roles): one.roles for one in envelopes}
    starts = dict(zip(slots, accumulate(map(len, slots.values()), initial=0), strict=False))
    moved = (one._replace(rectangles=one.rectangles + starts[id(one.roles)]) for one in envelopes)
    *columns, _ = zip(*moved, strict=True)
    return Envelope._make(map(np.concatenate, [*columns, list(slots.values())]))


def _list_all(pairs: PairList, family: Binary, multipliers: np.ndarray, _: float) -> Envelope:
    scores, no_rectangles = family.score(pairs.predictors(multipliers)), np.empty((0, 4), np.int64)
    return Envelope(pairs.first, pairs.second, scores, no_rectangles, np.empty(0), _NONE, _NONE)


def _cover_rows(
    design: Design,
    family: Binary,
    multipliers: np.ndarray,
    dense: DensePairs | None,
    chunks: list[np.ndarray],
    _: float,
) -> Envelope:
    """Look at every pair, and list those far above the mean of their row."""
    envelopes, roles = [], np.arange(design.role_count)
    if dense is not None:
        chunks = [np.concatenate(chunks[a:b]) for a, b in spans(len(chunks), _DENSE_CHUNKS)]
    for rows in chunks:
        if dense is None:
            scores = pair_scores(design, family, multipliers, *unfold(rows))
            odds = np.exp(np.minimum(scores, 0))
        else:
            odds = dense.odds(multipliers[:1], rows)
        bounds, listed, first, second = _above_rows(odds, np.ascontiguousarray(rows))
        scores = scores[listed] if dense is None else np.log(odds[listed])
        envelopes.append(Envelope(first, second, scores, rows, np.log(bounds), _NONE, roles))
    return _joined(envelopes)


@kernel
def _above_rows(odds: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each row's bound, then the places and the roles of the pairs above it."""
    bounds, listed = np.empty(len(rows)), np.empty(len(odds) + 1, np.uint32)
    ends = np.empty(len(rows), np.int64)
    start = count = np.uint64(0)
    for row in range(len(rows)):
        stop, total = start + np.uint64(rows[row, 3] - rows[row, 2]), 0.0
        for k in range(start, stop):
            total += min(odds[k], 1.0)
        bound = min(max(_OVER_ROW_MEAN * total / (stop - start), 1e-300), _MOST_ROW_BOUND)
        for k in range(start, stop):
            listed[count] = k
            count += np.uint64(odds[k] > bound)
        bounds[row], ends[row], start = bound, count, stop
    first, second = np.empty(count, np.uint32), np.empty(count, np.uint32)
    origin = 0
    for row in range(len(rows)):
        for place in range(ends[row - 1] if row else 0, ends[row]):
            first[place], second[place] = rows[row, 0], rows[row, 2] + listed[place] - origin
        origin += rows[row, 3] - rows[row, 2]
    return bounds, listed[:count], first, second


def _cover_seeds(
    forest: Forest, field: Field, roles: np.ndarray, seeds: np.ndarray, listed_above: float
) -> Envelope:
    """Look only at pairs of leaves that may hold a score over `listed_above`."""
    listed = rectangles = 128 * len(roles) // len(forest.tasks)
    scratch = np.empty((STACK, 2), np.int64), np.empty(simd.WIDTH)
    while True:
        (first, second), scores = np.empty((2, listed), np.uint32), np.empty(listed)
        covers, bounds = np.empty((rectangles, 4), np.int64), np.empty(rectangles)
        room = Envelope(first, second, scores, covers, bounds, _NONE, roles)
        listed, rectangles = _walk(forest.cells, field, seeds, listed_above, *scratch, room)
        if listed <= len(scores) and rectangles <= len(bounds):
            break
    pairs = first[:listed], second[:listed], scores[:listed]
    if forest.design.split is not None:
        allowed = forest.design.allowed(*pairs[:2])
        pairs = pairs[0][allowed], pairs[1][allowed], pairs[2][allowed]
    return Envelope(*pairs, covers[:rectangles], bounds[:rectangles], _NONE, roles)


@lean
def _walk(
    cells: Cells,
    field: Field,
    seeds: np.ndarray,
    listed_above: float,
    stack: np.ndarray,
    lanes: np.ndarray,
    envelope: Envelope,
) -> tuple[int, int]:
    """Fill the envelope as far as it has room. Give the room that it needs."""
    listed = rectangles = 0
    for seed in range(len(seeds)):
        stack[0, 0], stack[0, 1], depth = seeds[seed, 0], seeds[seed, 1], 1
        block, apart = field.blocks[seeds[seed, 2]], seeds[seed, 3] != 0
        while depth:
            depth -= 1
            a, b = stack[depth, 0], stack[depth, 1]
            least, most, _ = squared_range(cells, a, b)
            first, last, low, high = decay_range(cells, field, least, most, apart)
            bound = field.top[a] + field.top[b] + block + high + _MARGIN
            if bound < -700:
                continue
            area = (cells.stop[a] - cells.start[a]) * (cells.stop[b] - cells.start[b])
            tight = bound - (field.bottom[a] + field.bottom[b] + block + low) < 1
            if not tight and bound + np.log(area / LEAF**2) > listed_above - 1:
                if cells.child[a] or cells.child[b]:
                    depth = push_children(cells, a, b, stack, depth)
                    continue
                smooth = field.shape != FLAT and not apart
                listed, bound = _list_leaves(
                    cells,
                    field,
                    a,
                    b,
                    block,
                    first,
                    last,
                    smooth,
                    listed_above,
                    lanes,
                    envelope,
                    listed,
                )
            if rectangles < len(envelope.bounds):
                envelope.bounds[rectangles] = bound
                for k, slot in enumerate(
                    (cells.start[a], cells.stop[a], cells.start[b], cells.stop[b])
                ):
                    envelope.rectangles[rectangles, k] = slot
            rectangles += 1
    return listed, rectangles


@lean
def _list_leaves(
    cells: Cells,
    field: Field,
    a: int,
    b: int,
    block: float,
    first: int,
    last: int,
    smooth: bool,
    listed_above: float,
    lanes: np.ndarray,
    envelope: Envelope,
    listed: int,
) -> tuple[int, float]:
    """List the likely pairs of two leaves. Give the new count, and a bound on the other pairs."""
    rest = simd.spread(-np.inf)
    for i in range(cells.start[a], cells.start[a] + LEAF):
        for j in range(cells.start[b], cells.start[b] + LEAF, simd.WIDTH):
            scores = log_products(cells, field, i, j, first, last, smooth) + block
            rest = simd.where_less(listed_above, scores, rest, simd.maximum(rest, scores))
            if simd.any_less(listed_above, scores):
                simd.store(lanes, 0, scores)
                for lane in range(simd.WIDTH):
                    if listed < len(envelope.scores):
                        envelope.first[listed], envelope.second[listed] = (
                            envelope.roles[i],
                            envelope.roles[j + lane],
                        )
                        envelope.scores[listed] = lanes[lane]
                    listed += (lanes[lane] > listed_above) & ((a != b) | (i < j + lane))
    simd.store(lanes, 0, rest)
    bound = -np.inf
    for lane in range(simd.WIDTH):
        bound = max(bound, lanes[lane])
    return listed, min(bound + _MARGIN, listed_above)
