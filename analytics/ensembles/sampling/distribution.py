"""A distribution over layers: a design, a family and their parameters."""

import threading
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from interplex.analytics.ensembles.model.design import MANY_ROLES, Design
from interplex.analytics.ensembles.model.families import Binary, Weighted
from interplex.analytics.ensembles.model.pair_lists import PairList, joined
from interplex.analytics.ensembles.model.roles import Roles
from interplex.analytics.ensembles.sampling.proposals import (
    LISTED_ABOVE,
    Envelope,
    EnvelopeBuilder,
    envelope_builders,
    whole_envelope,
)
from interplex.analytics.ensembles.sampling.sampler import Sampler, oversampled
from interplex.analytics.kernels.parallel import map_tasks, spans

_BUILDING = threading.RLock()


@dataclass(eq=False)
class Distribution:
    roles: Roles
    design: Design
    family: Binary
    #: A row for each channel and a column for each parameter, in logarithms.
    multipliers: np.ndarray
    #: The unit of weights in `multipliers`.
    weight_unit: float = 1.0
    _samplers: list[Sampler] = field(default_factory=list, repr=False)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_samplers": []}

    def of_links(self) -> "Distribution":
        """Without the weights, where they have no bearing on which pairs are linked."""
        if isinstance(self.family, Weighted) and self.family.separable:
            return Distribution(self.roles, self.design, Binary(), self.multipliers[:1])
        return self

    def evaluate(
        self, source: np.ndarray, target: np.ndarray, value: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """Apply a function of the predictors to pairs of node numbers. Impossible pairs get 0."""

        def of_span(_: None, span: tuple[int, int]) -> np.ndarray:
            first = self.roles.of_source.take(source[slice(*span)])
            second = self.roles.of_target.take(target[slice(*span)])
            possible = (first >= 0) & (second >= 0)
            possible[possible] = self.design.allowed(first[possible], second[possible])
            found = value(self.predictors(first[possible], second[possible]))
            values = np.zeros((*found.shape[:-1], len(first)))
            values[..., possible] = found
            return values

        parts = map_tasks(of_span, None, spans(len(source), 1 << 15) or [(0, 0)])
        return np.concatenate(list(parts), axis=-1)

    def predictors(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        return self.design.pairs(first, second).predictors(self.multipliers)

    def envelope_builders(self) -> list[EnvelopeBuilder]:
        return envelope_builders(self.design, self.family, self.multipliers)

    def oversampled(self, oversample: float, seed: int = 0) -> tuple[PairList, np.ndarray]:
        """Pairs kept with probability min(1, oversample · x), and the inverse of that for each."""
        parts = oversampled(
            self.design, self.family, self.multipliers, self.envelope_builders(), oversample, seed
        )
        pairs, counts = zip(*parts, strict=True)
        return joined(pairs), np.concatenate(counts)

    def samplers(self) -> list[Sampler]:
        """Samplers that between them cover every pair once. They are made on first use."""

        def sampler(envelope: Envelope) -> Sampler:
            return Sampler(self.design, self.family, self.multipliers, envelope, self.family.chance)

        with _BUILDING:
            if not self._samplers and self.design.role_count < MANY_ROLES:
                self._samplers = [sampler(whole_envelope(self.envelope_builders()))]
            elif not self._samplers:
                # Joining large envelopes would double their memory, and save nothing on a draw.
                # Outside the caches a listed pair costs more, so fewer are listed.
                made = map_tasks(
                    lambda _, build: sampler(build(LISTED_ABOVE + 1)),
                    None,
                    self.envelope_builders(),
                )
                self._samplers = list(made)
        return self._samplers

    def draw(self, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The pairs of roles that one sample links."""
        firsts, seconds = zip(*(one.draw(random) for one in self.samplers()), strict=True)
        first, second = np.concatenate(firsts), np.concatenate(seconds)
        if not self.design.reciprocal:
            return first, second
        # Dyads are drawn with a chance above their own, and thinned.
        luck = random.random(len(first)) * self.family.chance(
            self._samplers[0].score(first, second)
        )
        kept = luck < self.family.chance(self.family.score(self.predictors(first, second)))
        return first[kept], second[kept]
