"""The samples of a null test, in batches that can be drawn apart."""

import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from interplex.analytics.ensembles.fitted.fit import Fit
from interplex.analytics.kernels.parallel import spans
from interplex.analytics.null_tests.reweighting import Weights, WeightWorm
from interplex.analytics.null_tests.rewiring import Links, Worm, tilt_of
from interplex.core.layer import Layer

_LINKS_PER_BATCH, _MOST_IN_BATCH = 100_000, 16
_LEAST_ARMS, _LONGEST_ARM = 8, 64
# From the hub to an arm is as far as this many samples.
_ARM_GAP = 4
# The streams of random numbers that are not an arm's.
_TRIAL, _INWARD, _OUTWARD = range(3)


@dataclass(frozen=True)
class EnsembleSamples:
    """Independent samples of the fits, in which degrees vary."""

    fits: list[Fit]
    count: int
    seed: int

    def batches(self) -> list[tuple[int, int]]:
        links = sum(len(fit.layer) for fit in self.fits)
        return spans(self.count, int(np.clip(_LINKS_PER_BATCH // (1 + links), 1, _MOST_IN_BATCH)))

    def draw(self, batch: tuple[int, int]) -> Iterator[list[Layer]]:
        return ([fit.draw(self.seed, index) for fit in self.fits] for index in range(*batch))


class _Chain(NamedTuple):
    """Of one fit, or of several that were fitted together."""

    fit: Fit
    tours: int
    hub: Links | Weights


class ConditionalSamples:
    """Samples with the observed degrees and totals, each a few moves from the one before.

    They lie along arms that start from one hub. The observed layer takes a random place on one of
    the arms, and all else is reached from there. The moves are reversible, so if the null holds it
    is as likely to be the most extreme as any sample is, however slowly the chain mixes.

    With `of_weights`, a weighted fit's samples have the observed links and strengths instead.
    """

    def __init__(self, fits: list[Fit], count: int, seed: int, of_weights: bool) -> None:
        self.fits, self.seed, self._of_weights = fits, seed, of_weights
        length = min((count + 1) // _LEAST_ARMS + 1, _LONGEST_ARM)
        arms, place = spans(count + 1, length), int(np.random.default_rng(seed).integers(count + 1))
        start, stop = arms.pop(place // length)
        self._inward = place - start
        sizes = [0, self._inward, stop - place - 1, *(stop - start for start, stop in arms)]
        self._batches = [(stream, size) for stream, size in enumerate(sizes) if size]
        apart = {_key(one): one for one in fits}
        self._tilts = {
            key: tilt_of(fit, self._random(fit, _TRIAL, 1))
            for key, fit in apart.items()
            if not (of_weights and fit.weights)
        }
        self._chains = {key: self._chain(fit) for key, fit in apart.items()}

    def batches(self) -> list[tuple[int, int]]:
        return self._batches

    def draw(self, batch: tuple[int, int]) -> Iterator[list[Layer]]:
        stream, size = batch
        walks = [self._walk(chain, stream) for chain in self._chains.values()]
        weights = [self._random(fit, stream, 1) for fit in self.fits]
        for found in islice(zip(*walks, strict=True), size):
            links = dict(zip(self._chains, found, strict=True))
            yield [
                links[_key(fit)].as_layer(fit, random)
                for fit, random in zip(self.fits, weights, strict=True)
            ]

    def _random(self, fit: Fit, *stream: int) -> np.random.Generator:
        return np.random.default_rng(
            np.random.SeedSequence(self.seed, spawn_key=stream + _key(fit))
        )

    def _from_observed(self, fit: Fit, stream: int) -> Worm | WeightWorm:
        """Both ways along the observed layer's arm have the same candidates, or the same hefts."""
        shared, own = self._random(fit), self._random(fit, stream)
        if self._of_weights and fit.weights:
            return WeightWorm.at(fit, Weights.observed(fit, shared), own)
        return Worm.at(fit, Links.observed(fit), self._tilts[_key(fit)], shared, own)

    def _chain(self, fit: Fit) -> _Chain:
        tours = self._from_observed(fit, _TRIAL).tours_for_a_sample()
        inward = self._from_observed(fit, _INWARD)
        return _Chain(fit, tours, inward.run(tours * (self._inward + _ARM_GAP)))

    def _walk(self, chain: _Chain, stream: int) -> Iterator[Links | Weights]:
        if stream in (_INWARD, _OUTWARD):
            worm = self._from_observed(chain.fit, stream)
        else:
            random = self._random(chain.fit, stream)
            if isinstance(chain.hub, Weights):
                worm = WeightWorm.at(chain.fit, chain.hub, random)
            else:
                worm = Worm.at(chain.fit, chain.hub, self._tilts[_key(chain.fit)], random, random)
            yield worm.run(chain.tours * _ARM_GAP)
        while True:
            yield worm.run(chain.tours)


def _key(fit: Fit) -> tuple[int, ...]:
    return tuple(zlib.crc32(layer.name.encode()) for layer in fit.together)
