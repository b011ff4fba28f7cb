"""Move weight among a layer's links as its fit would spread it, while keeping every strength.

A *tour* takes one amount. It adds that to a link of one node, the anchor, and takes it from another
link of the neighbour, which leaves a hole at that link's other end. The hole moves on in the same
way until it reaches the anchor, and all strengths are right again.

Where rates add, the fit's parameters cancel from the law of weights with given strengths. Where
hefts multiply they do not, and the fitted ones have followed the observed layer's noise. So there
the hefts move too, as a log-normal population of unknown centre and spread.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from interplex.analytics.ensembles.fitted.fit import Fit
from interplex.analytics.ensembles.model.families import MultipliedMeans, Weighted
from interplex.analytics.kernels.jit import strict_kernel
from interplex.core.layer import Layer
from interplex.core.lists import sort_keys

# For each link: the tries between two samples, and those after which a tour is given up.
_TRIES, _LONGEST_TOUR = 20, 40
_LEAST_TOURS, _LEAST_TRIES = 4, 2000
# The share of steps that move the hefts, times the links per role; and how many such steps forget
# the fitted hefts.
_HEFT_STEPS, _SETTLING_STEPS = 0.25, 50
# A heft's step in standard deviations, and what keeps the population's spread from collapsing.
_STRIDE, _PRIOR_SQUARES = 2.4, 0.1
_UNBOUNDED = 2**62


class Weights(NamedTuple):
    """Linked pairs of roles, and each one's weight above the least, in the fit's unit."""

    first: np.ndarray
    second: np.ndarray
    excess: np.ndarray
    #: The logarithm of each role's heft. Empty where rates add.
    hefts: np.ndarray

    @classmethod
    def observed(cls, fit: Fit, random: np.random.Generator) -> "Weights":
        """In an order that the ids alone decide, and with hefts that are drawn to suit them."""
        ends = np.sort(fit.observed.between(fit.distribution.roles), axis=0)
        order = np.lexsort(ends)
        roles = fit.distribution.design.role_count * isinstance(_family(fit), MultipliedMeans)
        hefts = fit.distribution.multipliers[1, :roles]
        fitted = cls(ends[0, order], ends[1, order], fit.observed.amounts[1, order], hefts)
        worm = WeightWorm.at(fit, fitted, random)
        for _ in range(_SETTLING_STEPS if roles else 0):
            _move_hefts(worm.graph, worm.weights, random)
        return worm.weights

    def copy(self) -> "Weights":
        return self._replace(excess=self.excess.copy(), hefts=self.hefts.copy())

    def as_layer(self, fit: Fit, random: np.random.Generator) -> Layer:
        weight = (self.excess + _family(fit).least) * fit.observed.weight_unit
        ends = fit.distribution.roles.to_nodes(self.first, self.second)
        return fit.layer.with_links(*ends, weight=weight, listed=fit.layer.members())


class _Graph(NamedTuple):
    #: Each role's arcs.
    starts: np.ndarray
    #: For each arc.
    neighbour: np.ndarray
    link: np.ndarray
    #: For each link: how fast the logarithm of a weight's chance falls with the weight.
    rate: np.ndarray
    whole: bool


@dataclass(frozen=True, eq=False)
class WeightWorm:
    """A chain of weights. Its steps are reversible, which the p-values rest on."""

    weights: Weights
    graph: _Graph
    random: np.random.Generator

    @classmethod
    def at(cls, fit: Fit, weights: Weights, random: np.random.Generator) -> "WeightWorm":
        first, second, _, hefts = weights
        family, eta = _family(fit), fit.distribution.predictors(first, second)
        if len(hefts):
            eta[1] = hefts[first] + hefts[second]
        rate = family.rate(family.excess(eta))
        role, order = sort_keys(np.r_[first, second].astype(np.int64))
        starts = np.searchsorted(role, np.arange(fit.distribution.design.role_count + 1))
        graph = _Graph(starts, np.r_[second, first][order], order % len(rate), rate, family.whole)
        return cls(weights.copy(), graph, random)

    def run(self, tours: int) -> Weights:
        _crawl(self.graph, self.weights, tours, _UNBOUNDED, self.random)
        return self.weights.copy()

    def tours_for_a_sample(self) -> int:
        """How many tours move weight on each link several times, by a trial run."""
        tries = _TRIES * len(self.graph.rate) + _LEAST_TRIES
        tours = _crawl(self.graph, self.weights, _UNBOUNDED, tries, self.random)
        return tours + _LEAST_TOURS


def _family(fit: Fit) -> Weighted:
    assert isinstance(fit.distribution.family, Weighted)
    return fit.distribution.family


@strict_kernel
def _rate(log_mean: float, whole: bool) -> float:
    """`Weighted.rate`, for kernels."""
    return np.log1p(np.exp(-log_mean)) if whole else np.exp(-log_mean)


@strict_kernel
def _move_hefts(graph: _Graph, weights: Weights, random: np.random.Generator) -> None:
    """Draw the population's centre and spread, then try a new heft for each of some roles."""
    starts, neighbour, link, rate, whole = graph
    excess, hefts = weights.excess, weights.hefts
    # A role whose links all have the least weight has no heft.
    roles = np.flatnonzero(np.isfinite(hefts))
    if len(roles) < 2:
        return
    mean, squares = hefts[roles].mean(), hefts[roles].var() * len(roles)
    variance = (squares + _PRIOR_SQUARES) / random.chisquare(len(roles))
    centre = random.normal(mean, np.sqrt(variance / len(roles)))

    def log_chance(role: int, heft: float) -> float:
        total = -((heft - centre) ** 2) / (2 * variance)
        for arc in range(starts[role], starts[role + 1]):
            log_mean = heft + hefts[neighbour[arc]]
            if np.isfinite(log_mean):
                total -= log_mean + _rate(log_mean, whole) * (excess[link[arc]] + whole)
        return total

    for role in roles[random.integers(0, len(roles), len(roles))]:
        spread = 1 / np.sqrt(starts[role + 1] - starts[role] + 1 / variance)
        heft = random.normal(hefts[role], _STRIDE * spread)
        if np.log(random.random()) < log_chance(role, heft) - log_chance(role, hefts[role]):
            hefts[role] = heft
            for arc in range(starts[role], starts[role + 1]):
                rate[link[arc]] = _rate(heft + hefts[neighbour[arc]], whole)


@strict_kernel
def _crawl(
    graph: _Graph, weights: Weights, most_tours: int, most_tries: int, random: np.random.Generator
) -> int:
    """Make whole tours until either limit is reached, and count them."""
    starts, neighbour, link, rate, whole = graph
    excess = weights.excess
    # What the present tour has changed, in case it is given up.
    changed, before = np.empty(len(excess), np.int64), np.empty(len(excess))
    last_tour = np.zeros(len(excess), np.int64)

    def arc_of(role: int) -> int:
        return starts[role] + int(random.random() * (starts[role + 1] - starts[role]))

    tours = tries = 0
    while tours < most_tours and tries < most_tries:
        tours += 1
        if random.random() * len(excess) < _HEFT_STEPS * len(weights.hefts):
            _move_hefts(graph, weights, random)
            continue
        arc, count = int(random.random() * len(link)), 0
        anchor = hole = neighbour[arc]
        amount = random.standard_exponential() / rate[link[arc]]
        amount = 1 + np.floor(amount) if whole else amount
        for _ in range(_LONGEST_TOUR * len(excess)):
            tries += 1
            inward = arc_of(hole)
            onward = arc_of(neighbour[inward])
            gaining, losing = link[inward], link[onward]
            possible = gaining != losing and excess[losing] >= amount
            if possible and random.random() < np.exp(amount * (rate[losing] - rate[gaining])):
                for one in (gaining, losing):
                    if last_tour[one] != tours:
                        last_tour[one], changed[count], before[count] = tours, one, excess[one]
                        count += 1
                excess[gaining] += amount
                excess[losing] -= amount
                hole = neighbour[onward]
            if hole == anchor:
                break
        else:
            for k in range(count):
                excess[changed[k]] = before[k]
    return tours
