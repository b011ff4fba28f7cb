"""Move a layer's links as its fit would place them, while keeping the totals that it was fitted to.

Given every node's degree, the chances of two layers are in the ratio of their links' odds, in which
θ cancels. A *worm* samples that law. It gives one node, the anchor, a link too many, and takes
another link from the new neighbour, which leaves a hole at that link's other end. The hole moves on
in the same way until it reaches the anchor, and all degrees are right again. The fit's other
totals, such as the links in each bin, are held within a few links of the observed ones. So are
those that `tilting` adds. With reciprocity, mutual and one-way links each have their own totals.

The worm moves among *candidates*: the present links, and other pairs that are drawn with a known
chance. Dividing each candidate's odds by its chance makes up for the pairs that were left out.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from interplex.analytics.ensembles.fitted.fit import Fit
from interplex.analytics.ensembles.model.families import Binary, Multilinks, Reciprocal, Weighted
from interplex.analytics.ensembles.model.pair_lists import PairList, joined
from interplex.analytics.ensembles.sampling.proposals import ceiling
from interplex.analytics.kernels.jit import lean, strict_kernel
from interplex.analytics.null_tests.tilting import Tilt, best_tilt
from interplex.core.layer import Layer
from interplex.core.lists import sort_keys

# A pair is a candidate with this many times its odds, or less where that would make too many.
_OVERSAMPLE, _LEAST_OVERSAMPLE, _MOST_CANDIDATES = 30.0, 4.0, 3_000_000
# How far a total strays from the observed one, in links. A fit's decay is too steep, so a wider
# slack would lose the few long links.
_SLACK = 1.0
_MOST_LOG_ODDS = 50.0
# For each link, between two samples: the moves that are aimed at, and the most that are tried.
_MOVES, _MOST_TRIES = 1.5, 20.0
_LEAST_TOURS, _LEAST_TRIAL_TRIES = 4, 5000
_UNBOUNDED = 2**62
Index = int | np.int64


class Links(NamedTuple):
    """Linked pairs of roles, and the channel of each."""

    first: np.ndarray
    second: np.ndarray
    channel: np.ndarray

    @classmethod
    def observed(cls, fit: Fit) -> "Links":
        links, family = fit.observed, fit.distribution.family
        channel = links.amounts.argmax(axis=0) * isinstance(family, Multilinks)
        first, second = links.between(fit.distribution.roles)
        if isinstance(family, Reciprocal):
            # Which end comes first must not depend on the order of the nodes.
            turned = np.array([family.MUTUAL, family.BACKWARD, family.FORWARD])[channel]
            channel = np.where(first > second, turned, channel)
            first, second = np.minimum(first, second), np.maximum(first, second)
        return cls(first, second, channel)

    def as_layer(self, fit: Fit, random: np.random.Generator) -> Layer:
        distribution, family = fit.distribution, fit.distribution.family
        first, second, channel = self
        if isinstance(family, Reciprocal):
            out, back = channel != family.BACKWARD, channel != family.FORWARD
            first, second = np.r_[first[out], second[back]], np.r_[second[out], first[back]]
        elif isinstance(family, Multilinks):
            here = np.isin(channel, fit.channels)
            first, second = first[here], second[here]
        weight = np.ones(len(first))
        if isinstance(family, Weighted):
            weight = family.draw_values(distribution.predictors(first, second), random)
            weight *= distribution.weight_unit
        ends = distribution.roles.to_nodes(first, second)
        return fit.layer.with_links(*ends, weight=weight, listed=fit.layer.members())


# A step lands anywhere in memory, so all that it reads of an arc lies together.
_ARC = np.dtype(
    [(name, np.uint32) for name in ("neighbour", "twin", "option", "candidate", "bin", "block")]
    + [("odds", float)]
)


class _Graph(NamedTuple):
    """An *option* is a candidate in one channel. It joins two *vertices*, which are roles in a row
    of multipliers, and is an *arc* of each."""

    #: Each vertex's arcs, and the running total of their chances of being tried.
    starts: np.ndarray
    running: np.ndarray
    #: For each of as many equal shares of a vertex's total as it has arcs, the arc where it begins.
    guide: np.ndarray
    #: `bin` and `block` are places among the totals.
    arcs: np.ndarray
    #: What each option adds to the totals of the slopes, which end each row of totals.
    slopes: np.ndarray
    row_size: int


class _State(NamedTuple):
    #: For each candidate, the option that links it, or -1.
    chosen: np.ndarray
    #: Each vertex's arcs, with the `degree` linked ones first; and each arc's place there.
    order: np.ndarray
    places: np.ndarray
    degree: np.ndarray
    #: Each total, less the observed one.
    drift: np.ndarray


@dataclass(frozen=True, eq=False)
class Worm:
    """A chain of layers. Its steps are reversible, which the p-values rest on."""

    pairs: PairList
    channel: np.ndarray
    graph: _Graph
    state: _State
    random: np.random.Generator

    @classmethod
    def at(
        cls,
        fit: Fit,
        links: Links,
        tilt: Tilt | None,
        choosing: np.random.Generator,
        random: np.random.Generator,
    ) -> "Worm":
        """Start from some links, with candidates that `choosing` draws."""
        distribution = fit.distribution.of_links()
        family, multipliers = distribution.family, distribution.multipliers
        pairs, counts, linked = _candidates(fit, links, int(choosing.integers(2**31)))
        observed = Links.observed(fit)
        eta, kept = pairs.predictors(multipliers), distribution.design.pairs(*observed[:2])
        if tilt is not None:
            pairs, kept = tilt.extended(pairs), tilt.extended(kept)
            eta += tilt.shifts(pairs)
        log_odds = eta if isinstance(family, Multilinks) else family.score(eta)[None]
        channel, candidate = np.nonzero(np.isfinite(log_odds))
        log_odds = np.clip(log_odds[channel, candidate], -np.inf, _MOST_LOG_ODDS)
        odds = np.exp(log_odds + np.log(counts[candidate]))
        rows = np.array([pairs.rows(c) for c in range(len(multipliers))])[channel].T
        roles = distribution.design.role_count
        size = (multipliers if tilt is None else tilt.multipliers).shape[1]
        options = pairs.take(candidate)
        ends = np.r_[rows[0] * roles + options.first, rows[1] * roles + options.second]
        vertex, order = sort_keys(ends)
        starts = np.searchsorted(vertex, np.arange(len(multipliers) * roles + 1))
        of_totals = _rows_of_totals(family, len(multipliers))
        totals = options.bin + of_totals[channel] * size, options.block + of_totals[channel] * size
        arcs, running = np.empty(len(order), _ARC), np.empty(len(order) + 1)
        guide = np.empty(len(order), np.uint32)
        _fill_arcs(order, ends, candidate.copy(), *totals, odds, arcs, running, guide)
        _fill_guide(starts, running, guide)
        slopes = options.covariates
        if slopes.size or distribution.design.cost is not None:
            slopes = np.column_stack([slopes, options.cost])
        graph = _Graph(starts, running, guide, arcs, slopes, size)

        present = np.flatnonzero(linked[candidate] == channel)
        chosen = np.full(len(counts), -1, np.int32)
        chosen[candidate[present]] = present
        degree = np.bincount(
            np.r_[ends[present], ends[present + len(odds)]], minlength=len(starts) - 1
        )
        in_order, places = np.empty((2, len(arcs)), np.uint32)
        _put_linked_first(graph, chosen, degree, in_order, places)
        drift = _totals(options.take(present), channel[present], of_totals, size)
        drift -= _totals(kept, observed.channel, of_totals, size)
        return cls(pairs, channel, graph, _State(chosen, in_order, places, degree, drift), random)

    def run(self, tours: int) -> Links:
        _crawl(self.graph, self.state, tours, _UNBOUNDED, self.random)
        linked = np.flatnonzero(self.state.chosen >= 0)
        channel = self.channel[self.state.chosen[linked]]
        return Links(self.pairs.first[linked], self.pairs.second[linked], channel)

    def tours_for_a_sample(self) -> int:
        """How many tours move each link about once, by a trial run."""
        links = int(self.state.degree.sum()) // 2
        trial = int(_MOST_TRIES / 2 * links) + _LEAST_TRIAL_TRIES
        tours, tries, moves = _crawl(self.graph, self.state, _UNBOUNDED, trial, self.random)
        wanted = links * tours * min(_MOVES / max(moves, 1), _MOST_TRIES / tries)
        return int(wanted) + _LEAST_TOURS


def tilt_of(fit: Fit, random: np.random.Generator) -> Tilt | None:
    """None unless the fit has bins, or reciprocity and something that acts on both sorts."""
    distribution = fit.distribution.of_links()
    design = distribution.design
    plain = design.space is None and design.labels is None and not design.covariates
    if not len(design.edges) and (plain or not design.reciprocal):
        return None
    pairs, counts, linked = _candidates(fit, Links.observed(fit), int(random.integers(2**31)))
    eta = pairs.predictors(distribution.multipliers)
    log_odds = np.where(np.isfinite(eta), np.minimum(eta, _MOST_LOG_ODDS), -np.inf)
    return best_tilt(design, pairs, log_odds + np.log(counts), linked)


def _rows_of_totals(family: Binary, channels: int) -> np.ndarray:
    """The row in which each channel's links are counted."""
    rows = np.arange(channels)
    return (rows != family.MUTUAL).astype(int) if isinstance(family, Reciprocal) else rows


def _totals(pairs: PairList, channel: np.ndarray, rows: np.ndarray, size: int) -> np.ndarray:
    held = rows[channel] == np.arange(len(rows))[:, None]
    return pairs.plain().sums(held * 1.0, size).ravel()


def _candidates(fit: Fit, links: Links, seed: int) -> tuple[PairList, np.ndarray, np.ndarray]:
    """The pairs, the inverse of each one's chance to be drawn, and its link's channel or -1."""
    distribution = fit.distribution.of_links()
    design = distribution.design
    oversample = float(np.clip(_MOST_CANDIDATES / len(links.first), _LEAST_OVERSAMPLE, _OVERSAMPLE))
    drawn, counts = distribution.oversampled(oversample, seed)
    own = design.pairs(links.first, links.second)
    _, bounding, above = ceiling(design, distribution.family, distribution.multipliers)
    scores = bounding.score(own.plain().predictors(above)) + np.log(oversample)
    pairs = joined([own, drawn])
    counts = np.r_[np.exp(np.clip(-scores, 0, np.log(np.finfo(float).max) / 2)), counts]
    low, high = np.minimum(pairs.first, pairs.second), np.maximum(pairs.first, pairs.second)
    keys, order = sort_keys(low.astype(np.int64) * design.role_count + high)
    kept = order[np.diff(keys, prepend=-1) > 0]
    return pairs.take(kept), counts[kept], np.r_[links.channel, np.full(len(drawn.first), -1)][kept]


@lean
def _fill_arcs(
    order: np.ndarray,
    ends: np.ndarray,
    candidate: np.ndarray,
    bins: np.ndarray,
    blocks: np.ndarray,
    odds: np.ndarray,
    arcs: np.ndarray,
    running: np.ndarray,
    arc_of: np.ndarray,
) -> None:
    """`ends` has the options' first vertices and then their second ones, which `order` sorts."""
    for arc in range(len(order)):
        arc_of[order[arc]] = arc
    running[0] = 0.0
    for arc in range(len(order)):
        own, end = arcs[arc], order[arc]
        option = end - len(odds) * (end >= len(odds))
        other = 2 * option + len(odds) - end
        own.neighbour, own.twin, own.option = ends[other], arc_of[other], option
        own.candidate, own.bin, own.block = candidate[option], bins[option], blocks[option]
        own.odds = odds[option]
        running[arc + 1] = running[arc] + own.odds / (1 + own.odds)


@lean
def _fill_guide(starts: np.ndarray, running: np.ndarray, guide: np.ndarray) -> None:
    for vertex in range(len(starts) - 1):
        low, high = starts[vertex], starts[vertex + 1]
        arc, step = low, (running[high] - running[low]) / max(high - low, 1)
        for share in range(high - low):
            while arc + 1 < high and running[arc + 1] < running[low] + share * step:
                arc += 1
            guide[low + share] = arc


@lean
def _put_linked_first(
    graph: _Graph, chosen: np.ndarray, degree: np.ndarray, order: np.ndarray, places: np.ndarray
) -> None:
    for vertex in range(len(degree)):
        linked, unlinked = graph.starts[vertex], graph.starts[vertex] + degree[vertex]
        for arc in range(graph.starts[vertex], graph.starts[vertex + 1]):
            on = chosen[graph.arcs[arc].candidate] == graph.arcs[arc].option
            places[arc] = linked if on else unlinked
            order[places[arc]] = arc
            linked, unlinked = linked + on, unlinked + (not on)


@strict_kernel
def _crawl(
    graph: _Graph, state: _State, most_tours: int, most_tries: int, random: np.random.Generator
) -> tuple[int, int, int]:
    """Make whole tours until either limit is reached. Count them, their tries and their moves."""
    starts, running, guide, arcs, slopes, row_size = graph
    chosen, order, places, degree, drift = state

    def pick_any() -> int:
        goal, low, high = random.random() * running[-1], 0, len(arcs)
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if running[middle] <= goal else (low, middle)
        return low

    def pick(low: Index, high: Index) -> Index:
        share = random.random()
        goal = running[low] + share * (running[high] - running[low])
        arc = np.int64(guide[low + int(share * (high - low))])
        while arc + 1 < high and running[arc + 1] <= goal:
            arc += 1
        return arc

    def moved(total: int, change: float) -> float:
        drift[total] += change
        return change * (2 * drift[total] - change)

    def shift(arc: Index, sign: float) -> float:
        """Add an option to the totals, or take it off, and give the growth of Σ drift²."""
        own = arcs[arc]
        growth = moved(own.bin, sign) + moved(own.block, sign)
        for k in range(slopes.shape[1]):
            total = (own.bin // row_size + 1) * row_size - slopes.shape[1] + k
            growth += moved(total, sign * slopes[own.option, k])
        return growth

    def switch(arc: Index, at: Index, on: int) -> None:
        own = arcs[arc]
        for one, vertex in ((arc, at), (np.int64(own.twin), np.int64(own.neighbour))):
            degree[vertex] += 2 * on - 1
            border = starts[vertex] + degree[vertex] - on
            other = order[border]
            order[border], order[places[one]] = one, other
            places[one], places[other] = border, places[one]
        chosen[own.candidate] = np.int32(own.option) if on else -1

    tours = tries = moves = 0
    while tours < most_tours and tries < most_tries:
        anchor = hole = np.int64(arcs[pick_any()].neighbour)
        tours += 1
        while True:
            tries += 1
            new = pick(starts[hole], starts[hole + 1])
            pivot = np.int64(arcs[new].neighbour)
            if chosen[arcs[new].candidate] < 0 and degree[pivot]:
                old = np.int64(order[starts[pivot] + int(random.random() * degree[pivot])])
                strain = (shift(new, 1.0) + shift(old, -1.0)) / (2 * _SLACK**2)
                if random.random() * (1 + arcs[old].odds) < (1 + arcs[new].odds) * np.exp(-strain):
                    switch(old, pivot, 0)
                    switch(new, hole, 1)
                    hole, moves = np.int64(arcs[old].neighbour), moves + 1
                else:
                    shift(new, -1.0)
                    shift(old, 1.0)
            if hole == anchor:
                break
    return tours, tries, moves
