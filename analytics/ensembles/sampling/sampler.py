"""Exact samples, in time proportional to nodes plus links.

A draw tosses a coin for each pair that an envelope lists. In the envelope's rectangles it skips
geometrically from one proposal to the next, and accepts each with its own chance over the
rectangle's. So every pair is linked independently, with exactly its probability.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from interplex.analytics.ensembles.model.design import Design, areas
from interplex.analytics.ensembles.model.families import Binary
from interplex.analytics.ensembles.model.pair_lists import PairList
from interplex.analytics.ensembles.sampling.proposals import (
    LISTED_ABOVE,
    Envelope,
    EnvelopeBuilder,
    ceiling,
    pair_scores,
)
from interplex.analytics.ensembles.summation.strata import Strata
from interplex.analytics.kernels.jit import lean
from interplex.analytics.kernels.parallel import map_tasks

_GOLDEN = np.uint64(0x9E3779B97F4A7C15)


class Sampler:
    """Draws pairs of roles, each with the probability `chance(its score in the ceiling)`."""

    def __init__(
        self,
        design: Design,
        family: Binary,
        multipliers: np.ndarray,
        envelope: Envelope,
        chance: Callable[[np.ndarray], np.ndarray],
    ) -> None:
        model = ceiling(design, family, multipliers)
        self.score, self._strata = partial(pair_scores, *model), Strata(model[0])
        self.envelope, self.chance = envelope, chance
        self._listed, self._ceilings = chance(envelope.scores), chance(envelope.bounds)
        with np.errstate(divide="ignore"):
            self._hazards = -np.log1p(-self._ceilings)
        self._room = int(1.2 * (self._ceilings * areas(envelope.rectangles)).sum()) + 100

    def draw(self, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        envelope, room = self.envelope, self._room
        keys = random.integers(2**64, size=2, dtype=np.uint64)
        first, second = np.empty((2, len(envelope.scores) + 1), np.uint32)
        count = _toss(envelope.first, envelope.second, self._listed, keys[0], first, second)
        while True:
            roles, owners = np.empty((2, room), np.uint32), np.empty(room, np.int64)
            proposed = _propose(envelope, self._hazards, keys[1], roles, owners)
            if proposed <= room:
                break
            room = proposed
        kept = [(first[:count], second[:count])]
        for start in range(0, proposed, 1 << 16):
            part = slice(start, min(start + (1 << 16), proposed))
            (a, b), owner = roles[:, part], owners[part]
            scores = self.score(a, b)
            luck = random.random(len(a)) * self._ceilings.take(owner)
            # A pair over its bound is a listed one, and has had its turn.
            accepted = (luck < self.chance(scores)) & (scores <= envelope.bounds.take(owner))
            if len(envelope.strata):
                found = self._strata.of(a[accepted], b[accepted])
                accepted[accepted] = found == envelope.strata.take(owner[accepted])
            kept.append((a[accepted], b[accepted]))
        first, second = map(np.concatenate, zip(*kept, strict=True))
        return first, second


def oversampled(
    design: Design,
    family: Binary,
    multipliers: np.ndarray,
    builders: list[EnvelopeBuilder],
    oversample: float,
    seed: int = 0,
) -> Iterator[tuple[PairList, np.ndarray]]:
    """Keep each pair with probability min(1, oversample · x), and give it the inverse as a count.

    Each builder's batch comes apart, in order of bin and block.
    """
    shift = np.log(oversample)
    _, bounding, above = ceiling(design, family, multipliers)

    def chance(scores: np.ndarray) -> np.ndarray:
        return np.exp(np.minimum(scores + shift, 0))

    def draw(_: None, batch: int) -> tuple[PairList, np.ndarray]:
        # For a single draw, only far likelier pairs are worth listing.
        sampler = Sampler(
            design, family, multipliers, builders[batch](LISTED_ABOVE + 3 - shift), chance
        )
        pairs = design.pairs(*sampler.draw(np.random.default_rng([seed, batch])))
        pairs = pairs.take(pairs.by_class())
        return pairs, 1 / chance(bounding.score(pairs.plain().predictors(above)))

    return map_tasks(draw, None, range(len(builders)))


@lean
def _uniform(key: np.uint64, counter: int) -> float:
    """The counter-th number in [0, 1) of a SplitMix64 stream."""
    bits = key + np.uint64(counter) * _GOLDEN
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64((bits ^ (bits >> np.uint64(31))) >> np.uint64(11)) * 2.0**-53


@lean
def _toss(
    first: np.ndarray,
    second: np.ndarray,
    chances: np.ndarray,
    key: np.uint64,
    kept_first: np.ndarray,
    kept_second: np.ndarray,
) -> int:
    count: Any = np.uint64(0)
    for k in range(len(chances)):
        kept_first[count], kept_second[count] = first[k], second[k]
        count += np.uint64(_uniform(key, k) < chances[k])
    return count


@lean
def _propose(
    envelope: Envelope, hazards: np.ndarray, key: np.uint64, roles: np.ndarray, owners: np.ndarray
) -> int:
    """Pick each pair of each rectangle with probability 1 − exp(−hazard). Give their number."""
    count, draws = 0, 1
    wait = -np.log(1 - _uniform(key, 0))
    for k in range(len(hazards)):
        top, left = envelope.rectangles[k, 0], envelope.rectangles[k, 2]
        width = envelope.rectangles[k, 3] - left
        area, place = (envelope.rectangles[k, 1] - top) * width, 0
        while place < area:
            if wait >= hazards[k] * (area - place):
                wait -= hazards[k] * (area - place)
                break
            place = min(place + int(wait / hazards[k]), area - 1)
            row, column = top + place // width, left + place % width
            # A square on the diagonal holds each pair twice.
            if (
                envelope.roles[row] >= 0
                and envelope.roles[column] >= 0
                and (top != left or row < column)
            ):
                if count < len(owners):
                    roles[0, count], roles[1, count] = envelope.roles[row], envelope.roles[column]
                    owners[count] = k
                count += 1
            wait = -np.log(1 - _uniform(key, draws))
            place, draws = place + 1, draws + 1
    return count
