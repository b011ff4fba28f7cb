"""A fitted layer's pairs, given the totals that its fit took from the data.

The data meet those totals exactly, while samples of the ensemble meet them on average. Given the
totals, a pair's link has to be made up for by the other pairs of its two nodes, which is the harder
the less those vary. That pushes each probability away from one half:

    logit p̃ = F·m + λ (p̃ − ½),   λ = 1/D + 1/D′,

where D is the variance of a node's degree, F holds the pairs' features, and m is such that p̃ meets
the totals. This is a mean-field (TAP) approximation. In a binned fit, the totals include how short
the links are within their bins.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import linalg, sparse
from scipy.special import expit, logit

from interplex.analytics.ensembles.fitted.fit import Fit
from interplex.analytics.ensembles.model.reciprocity import is_returned
from interplex.analytics.kernels.conjugate_gradients import conjugate_gradients
from interplex.core.hashing import absorb
from interplex.core.layer import Layer
from interplex.core.spaces import target_offset

# A pair is kept with this many times its probability, or less where that would keep too many.
_OVERSAMPLE, _LEAST_OVERSAMPLE, _MOST_KEPT = 50.0, 3.0, 3_000_000
_MOST_VISITED_PAIRS = 2_000_000
_DENSE_PARAMETERS, _MOST_DENSE_PARAMETERS = 200, 2000
_MOST_ROUNDS, _SETTLED = 12, 2e-3
_CG_TOLERANCE, _MOST_CG_STEPS = 1e-2, 200
# A node with one link and two candidates pushes by 2. This limit left least bias in simulations.
_MOST_PUSH = 2.25
# Probabilities this close to 0 or 1 are so only by the fit's tolerance.
_CERTAIN = 1e-9
_RIDGE = 1e-7


@dataclass(frozen=True, eq=False)
class Conditioned:
    """Every likely pair of a layer, and a sample of the rest, in which each stands for `counts`."""

    fit: Fit
    #: Whether the fit was made from the layer under test, so that its totals are given.
    estimated: bool
    #: Whether the sample goes by a hash of the ids, and so holds the same pairs as other layers'.
    hashed: bool
    source: np.ndarray
    target: np.ndarray
    counts: np.ndarray
    p: np.ndarray
    #: p̃.
    given: np.ndarray

    @classmethod
    def of(cls, fit: Fit, estimated: bool, seed: int) -> "Conditioned":
        hashed, source, target, counts, p = _thinned_pairs(fit, seed)
        plain = cls(fit, estimated, hashed, source, target, counts, p, p)
        return replace(plain, given=plain._mean_field()) if estimated and len(p) else plain

    @cached_property
    def roles(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each pair's two roles, and each role's row in `layer.nodes`."""
        layer = self.fit.layer
        shift = len(layer.sources) * layer.ordered
        both = np.r_[self.source, self.target + shift]
        used = np.bincount(both) > 0
        first, second = np.split((np.cumsum(used) - 1)[both], 2)
        rows = np.flatnonzero(used)
        return first, second, np.where(rows < shift, rows, rows - shift + target_offset(layer))

    def role_sums(self, values: np.ndarray) -> np.ndarray:
        """For each role, the total of a value over all the pairs that its own stand for."""
        first, second, rows = self.roles
        values = values * self.counts
        return np.bincount(first, values, len(rows)) + np.bincount(second, values, len(rows))

    def push(self, variance: np.ndarray) -> np.ndarray:
        """λ for each pair."""
        first, second, _ = self.roles
        inverse = 1 / np.maximum(self.role_sums(variance), _CERTAIN)
        return inverse[first] + inverse[second]

    @cached_property
    def correlation(self) -> float:
        """Between the links a→b and b→a, beyond what their probabilities explain."""
        fit, layer = self.fit, self.fit.layer
        if not is_directed(layer) or not (self.estimated or fit.reciprocity):
            return 0.0

        def moment(returned: int, of_links: np.ndarray, of_pairs: np.ndarray) -> float:
            return returned - 2 * of_links.sum() + (self.counts * self.p * of_pairs).sum()

        returned = is_returned(layer).sum()
        back = fit.pair_probability(layer.target, layer.source)
        covariance = moment(returned, back, fit.pair_probability(self.target, self.source))
        variance = moment(len(layer), fit.pair_probability(layer.source, layer.target), self.p)
        return float(np.clip(covariance / variance, 0, 1)) if variance > 0 else 0.0

    def _mean_field(self) -> np.ndarray:
        features, unfitted = self.fit.features(self.source, self.target)
        totals = features.T @ (self.counts * self.p)
        # The links' own places within their bins add up to 0.
        totals[unfitted] = 0
        (first, second, _), given = self.roles, self.p
        log_odds = logit(np.clip(self.p, _CERTAIN**2, 1 - _CERTAIN))
        for _ in range(_MOST_ROUNDS):
            before, variance = given, given * (1 - given)
            # The nodes' multipliers would take up this part of the push, so they start with it.
            start = 0.5 / np.maximum(self.role_sums(variance), 2 / _MOST_PUSH)
            pushed = np.minimum(self.push(variance), _MOST_PUSH) * (given - 0.5)
            pushed += start[first] + start[second]
            given = expit(log_odds + pushed)
            miss = features.T @ (self.counts * given) - totals
            weights = self.counts * given * (1 - given)
            log_odds -= features @ solve_hessian(features, weights, miss[:, None], abs(miss))[:, 0]
            given = expit(log_odds + pushed)
            if np.abs(given - before).max() < _SETTLED:
                break
        return given


def is_directed(layer: Layer) -> bool:
    """Whether a link can be returned."""
    return layer.directed and not layer.two_sided


def solve_hessian(
    features: sparse.csr_array,
    weights: np.ndarray,
    right: np.ndarray,
    damping: np.ndarray | float = 0.0,
) -> np.ndarray:
    """Solve (Fᵀ diag(weights) F + diag(damping)) u = right, for each column."""
    pattern, transposed = (features.indices, features.indptr), features.T
    diagonal = sparse.csr_array((features.data**2, *pattern), features.shape).T @ weights
    extra = _RIDGE * diagonal + _CERTAIN + damping
    used = np.flatnonzero(diagonal)
    # A factorisation pays for larger systems where it serves more columns.
    if len(used) <= min(_DENSE_PARAMETERS * right.shape[1] ** 0.5, _MOST_DENSE_PARAMETERS):
        scaled = features.data * np.repeat(weights, np.diff(features.indptr))
        weighted = sparse.csr_array((scaled, *pattern), features.shape)
        matrix = (transposed @ weighted).tocsr()[used][:, used].toarray() + np.diag(extra[used])
        solution = np.zeros(right.shape)
        solution[used] = linalg.cho_solve(linalg.cho_factor(matrix), right[used])
        return solution
    return conjugate_gradients(
        lambda u: transposed @ (weights[:, None] * (features @ u)) + extra[:, None] * u,
        lambda residual: residual / (diagonal + extra)[:, None],
        right,
        _CG_TOLERANCE,
        _MOST_CG_STEPS,
        columns=True,
    )[0]


def _thinned_pairs(
    fit: Fit, seed: int
) -> tuple[bool, np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Whether the choice is by hash; then sources, targets, counts and probabilities."""
    layer, roles = fit.layer, fit.distribution.roles
    if len(roles.sources) * len(roles.targets) > _MOST_VISITED_PAIRS * (2 - layer.ordered):
        links = max(fit.summary["link_count"], 1)
        oversample = float(np.clip(_MOST_KEPT / links, _LEAST_OVERSAMPLE, _OVERSAMPLE))
        source, target, values = fit.sparse_expectation(oversample, seed)
        p = fit.pair_probability(source, target)
        return False, source, target, values / np.maximum(p, np.finfo(float).tiny), p
    rows, columns = np.sort(roles.sources), np.sort(roles.targets)
    grid = np.empty((len(rows), len(columns)))
    fit.fill_probabilities(rows, columns, False, grid)
    row, column = np.nonzero((grid if layer.ordered else np.triu(grid)) > _CERTAIN)
    source, target, p = rows[row], columns[column], grid[row, column]
    first, second = layer.sources.id_hashes[source], layer.targets.id_hashes[target]
    if not layer.two_sided:
        first, second = np.minimum(first, second), np.maximum(first, second)
    chance = np.minimum(_OVERSAMPLE * p, 1)
    kept = absorb(first, second) * 2.0**-64 <= chance
    return True, source[kept], target[kept], 1 / chance[kept], p[kept]
