"""Random layers that would have had the same fit as an observed one.

Samples of a fit would not do: their degrees scatter about the observed ones, which the fit matches
exactly, and that alone changes the best modularity by many standard deviations. So links swap
their ends, which keeps every degree, while the layer's likelihood under the fit stays where it was.
So do the sums of the links' lengths and their logarithms, if the fit knows them only by bins.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import logit

from interplex.analytics.kernels.jit import strict_kernel
from interplex.analytics.measures.null_model import Expectation
from interplex.analytics.measures.representation.flat import group
from interplex.core.layer import Layer
from interplex.core.lists import sort_keys

#: A chain runs until the mean link has been swapped this often, within these numbers of rounds.
_SWAPS_PER_LINK = 4
_FEWEST_ROUNDS, _MOST_ROUNDS = 10, 200
#: The landmarks that a node gets for each link that it is expected to have.
_LANDMARKS = 8
#: Each sum of costs stays in a band that is so many of the links' deviations wide.
_COST_BAND, _ROUNDING = 3.0, 1e-9


class Rewiring:
    """Draws layers that are exchangeable with the observed one, if that came from the null.

    One chain leads away from the observed layer, and each draw is another that starts at its end.
    A returned link of a directed layer moves together with its return.
    """

    def __init__(self, layer: Layer, null: Expectation | None, rng: np.random.Generator) -> None:
        self._layer, self._null = layer, null
        ranks = layer.sources.hash_ranks[layer.source], layer.targets.hash_ranks[layer.target]
        order = layer.link_order()
        source, target = layer.source[order], layer.target[order]
        self._links, self._returns = order, order[:0]
        self._turnable = np.full(len(layer), not layer.ordered)
        if not layer.ordered:
            flipped = (ranks[0] > ranks[1])[order]
            source, target = np.where(flipped, target, source), np.where(flipped, source, target)
        elif not layer.two_sided:
            back = pd.Index(layer.keys).get_indexer(layer.pair_keys(target, source))
            kept = (back < 0) | (ranks[0] < ranks[1])[order]
            source, target, back = source[kept], target[kept], back[kept]
            self._links, self._returns, self._turnable = order[kept], back[back >= 0], back >= 0
        self._landmarks = self._draw_landmarks(rng)
        # As in slice sampling, the likelihood gets a floor at a uniform share of its value. Most
        # layers above a floor lie just above it, so the likelihood never strays far. One-way
        # links and two-way links each have their own floor.
        self._ends = np.array([source, target], np.int64)
        spreads = self._terms(self._ends[0], self._ends[1], self._turnable)[:, 1:].std(axis=0)
        self._widths = np.r_[np.inf, _COST_BAND * spreads + _ROUNDING]
        bands = rng.random((2, len(spreads))) * self._widths[1:]
        self._slack = np.column_stack([rng.exponential(size=2), bands])
        *_, swaps = self._run(_FEWEST_ROUNDS, rng)
        needed = _FEWEST_ROUNDS * _SWAPS_PER_LINK * len(source) // (2 * swaps + 1)
        self._rounds = int(np.clip(needed, _FEWEST_ROUNDS, _MOST_ROUNDS))
        self._ends, self._slack, _ = self._run(self._rounds, rng)

    def draw(self, rng: np.random.Generator) -> Layer:
        ends, placed = self._run(self._rounds, rng)[0], np.empty((2, len(self._layer)), np.int64)
        placed[:, self._links] = ends
        if len(self._returns):
            placed[:, self._returns] = ends[::-1, self._turnable]
        return replace(self._layer, source=placed[0], target=placed[1])

    def _draw_landmarks(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """For each node, some that it is likely to link to. Sharing one makes two nodes near."""
        source = target = np.empty(0, np.int64)
        if self._null is not None:
            source, target, value = self._null.sample
            times = rng.poisson(_LANDMARKS * value)
            source, target = np.repeat(source, times), np.repeat(target, times)
        if not self._layer.ordered:
            source, target = np.r_[source, target], np.r_[target, source]
        start, order = group(source, len(self._layer.sources))
        return start, np.append(target[order], 0)

    def _run(self, rounds: int, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray, int]:
        """Each round pairs off links whose tails are near, and offers them each other's head."""
        ends, slack, swaps = self._ends.copy(), self._slack.copy(), 0
        (tail, head), (start, landmarks) = ends, self._landmarks
        terms = self._terms(tail, head, self._turnable)
        for _ in range(rounds):
            turned = self._turnable & (rng.random(len(tail)) < 0.5)
            ends[:, turned] = ends[::-1, turned]
            picked = start[tail] + (rng.random(len(tail)) * np.diff(start)[tail]).astype(np.int64)
            shuffled = rng.permutation(len(tail))
            kinds = landmarks[picked] + self._turnable * len(self._layer.targets)
            pairs = shuffled[sort_keys(kinds[shuffled])[1]][: len(tail) // 2 * 2].reshape(-1, 2)
            pairs = pairs[self._turnable[pairs[:, 0]] == self._turnable[pairs[:, 1]]]
            pairs = pairs[self._free(tail, head, pairs)]
            pairs = pairs[rng.permutation(len(pairs))]
            heads = head[pairs[:, ::-1]]
            offered = self._terms(tail[pairs], heads, self._turnable[pairs])
            with np.errstate(invalid="ignore"):
                change = (offered - terms[pairs]).sum(axis=1)
            taken = _accept(
                change, self._turnable[pairs[:, 0]].astype(np.int64), slack, self._widths
            )
            head[pairs[taken]], terms[pairs[taken]] = heads[taken], offered[taken]
            swaps += int(taken.sum())
        return ends, slack, swaps

    def _free(self, tail: np.ndarray, head: np.ndarray, pairs: np.ndarray) -> np.ndarray:
        """The swaps that make no loop, and whose old and new links are no other's, old or new.

        The test is the same before and after the swaps, so they favour no layer over another.
        """
        first, second = np.r_[tail, tail[pairs].ravel()], np.r_[head, head[pairs[:, ::-1]].ravel()]
        clash = np.zeros(len(first), bool)
        if not self._layer.two_sided:
            clash = first == second
            first, second = np.minimum(first, second), np.maximum(first, second)
        keys, order = sort_keys(first * len(self._layer.targets) + second)
        repeated = np.flatnonzero(keys[1:] == keys[:-1])
        clash[order[repeated]] = clash[order[repeated + 1]] = True
        return ~(clash[pairs] | clash[len(tail) :].reshape(-1, 2)).any(axis=1)

    def _terms(self, tail: np.ndarray, head: np.ndarray, turnable: np.ndarray) -> np.ndarray:
        """Each pair's log-odds and costs, along a last axis."""
        if self._null is None:
            return np.zeros((*tail.shape, 1))
        odds = logit(self._null.probability(tail.ravel(), head.ravel())).reshape(tail.shape)
        if len(self._returns):
            with np.errstate(invalid="ignore"):
                back = logit(self._null.probability(head[turnable], tail[turnable]))
                odds[turnable] = (odds[turnable] + back) / 2
        costs = self._null.costs(tail.ravel(), head.ravel())
        return np.concatenate([odds[..., None], costs.reshape(*tail.shape, costs.shape[1])], -1)


@strict_kernel
def _accept(
    changes: np.ndarray, sorts: np.ndarray, slack: np.ndarray, widths: np.ndarray
) -> np.ndarray:
    """Take each swap that leaves every sum of terms between its floor and `widths` above that."""
    taken = np.ones(len(changes), np.bool_)
    for swap, sort in enumerate(sorts):
        for term, width in enumerate(widths):
            taken[swap] &= 0 <= slack[sort, term] + changes[swap, term] < width
        for term in range(len(widths) * taken[swap]):
            slack[sort, term] += changes[swap, term]
    return taken
