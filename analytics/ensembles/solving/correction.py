"""Estimates of the effects of distance and covariates, with errors that cover.

A fit has one θ for every few links. They absorb some of the noise, which makes every other
multiplier too strong, often by several of its standard errors. Where that bias is small or the
layer is dense, its leading term is subtracted. Otherwise what is left of it would still matter, and
swaps give the estimate, at the price of a wider error.

Swaps weigh pairs in their own way. Where the model fits badly, they can therefore differ from the
likelihood by more than any bias. That is no correction, and the leading term is kept.
"""

from dataclasses import dataclass

import numpy as np

from interplex.analytics.ensembles.model.design import Design
from interplex.analytics.ensembles.model.links import Links
from interplex.analytics.ensembles.sampling.distribution import Distribution
from interplex.analytics.ensembles.solving.analytic import Expansion, expand
from interplex.analytics.ensembles.solving.estimation import fullest_bin
from interplex.analytics.ensembles.solving.swaps import Shift, arcs_by_row, estimate_from_swaps
from interplex.analytics.kernels.parallel import one_blas_thread

# The bias that its leading term leaves is taken as that term times this, times the sparsity.
_REMAINDER = 0.5
# It widens the errors, and swaps take over once it exceeds this many of them.
_MOST_REMAINING_BIAS = 0.5
# Swaps may differ from the expansion by its whole bias and this many errors, and no more.
_MOST_CHANCE_SHIFT = 3.5
_LONG_LINKS = 0.25
# An estimate says nothing if its error exceeds this, or for a steep slope this many times its size.
_MOST_ERROR = 10
#: Beyond this, the expansion would need more memory than the fit, and swaps do without it.
MOST_EXPANDED_ROLES = 200_000


@dataclass(frozen=True, eq=False)
class Corrected:
    """The multipliers of distance and covariates."""

    #: "analytic" or "swaps".
    method: str
    #: Which multipliers were estimated, and their covariance.
    interest: np.ndarray
    covariance: np.ndarray
    #: These have the shape of the multipliers, and NaN where there is no estimate.
    values: np.ndarray
    errors: np.ndarray
    #: The errors of the multipliers themselves.
    ml_errors: np.ndarray

    def covariance_of(self, places: np.ndarray) -> np.ndarray:
        """For some places in the first row. The bin that the others are measured by has none."""
        numbers = np.where(self.interest[0], np.cumsum(self.interest[0]) - 1, -1)[places]
        return np.pad(self.covariance, (0, 1))[np.ix_(numbers, numbers)]


@dataclass(eq=False)
class _Draft:
    """The multipliers of interest, on their way to being corrected."""

    values: np.ndarray
    covariance: np.ndarray
    known: np.ndarray
    #: What the expansion took off, or None without one, and the bias that may remain.
    bias: np.ndarray | None
    remainder: np.ndarray

    def take(self, own: slice, basis: np.ndarray, shift: Shift) -> bool:
        """Move some of the multipliers as swaps say, unless that is more than bias explains."""
        moves, before = basis @ shift.size, self.covariance[own, own]
        widened = before + basis @ _beyond(shift, before) @ basis.T
        if self.bias is None:
            self.known[own] &= ~basis.any(axis=1) | (basis @ shift.covariance.diagonal() > 0)
        else:
            plausible = np.abs(self.bias[own]) + _MOST_CHANCE_SHIFT * np.sqrt(widened.diagonal())
            if (np.abs(moves) > plausible)[self.known[own]].any():
                return False
        self.values[own] += moves
        self.covariance[own, own] = widened
        self.remainder[own] -= basis @ shift.response @ self.remainder[own]
        return True


@one_blas_thread
def corrected(distribution: Distribution, links: Links, counts: np.ndarray) -> Corrected:
    """From a fit, its links, and the value of each of its constraints."""
    distribution = distribution.of_links()
    design, multipliers = distribution.design, distribution.multipliers
    occupied, counts = links.between(distribution.roles), counts[: len(multipliers)]
    arcs = arcs_by_row(distribution, *occupied, links.amounts)
    interest, reference = _of_interest(design, counts)
    is_bin, own = np.nonzero(interest)[1] < design.bins.stop, multipliers[interest]
    if len(own) and design.role_count <= MOST_EXPANDED_ROLES:
        draft = _without_leading_bias(own, expand(distribution, interest, links))
        ml_errors = np.sqrt(draft.covariance.diagonal())
    else:
        of_counts = np.diag(is_bin / counts[interest].clip(1))
        draft = _Draft(own.copy(), of_counts, np.ones(len(own), bool), None, np.zeros(len(own)))
        ml_errors = np.full(len(own), np.nan)

    by_swaps, settled = False, np.abs(draft.remainder) <= _MOST_REMAINING_BIAS * ml_errors
    for row in () if settled.all() else arcs:
        places, start = np.flatnonzero(interest[row]), multipliers[row].copy()
        of_row = slice(interest[:row].sum(), interest[: row + 1].sum())
        start[places] = draft.values[of_row]
        if (basis := _basis(design, counts[row], places, reference[row])).size:
            shift = estimate_from_swaps(distribution, arcs[row], occupied, start, places, basis)
            by_swaps |= draft.take(of_row, basis, shift)
    covariance = draft.covariance + np.outer(draft.remainder, draft.remainder)
    most_error = _MOST_ERROR * np.where(is_bin, 1, np.abs(own).clip(1))
    known = draft.known & (np.sqrt(covariance.diagonal()) < most_error)
    covariance *= _inflation_by_returns(distribution, links)

    def in_place(of_interest: np.ndarray) -> np.ndarray:
        result = np.where(reference, 0, np.nan)
        result[interest] = np.where(known, of_interest, np.nan)
        return result

    found = map(in_place, (draft.values, np.sqrt(covariance.diagonal()), ml_errors))
    return Corrected("swaps" if by_swaps else "analytic", interest, covariance, *found)


def _of_interest(design: Design, counts: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which multipliers to estimate, and in each row the bin that the others are measured by."""
    interest, reference = np.zeros((2, *counts.shape), bool)
    for row in np.flatnonzero(counts[:, design.bins].sum(axis=1)):
        interest[row, design.bins] = counts[row, design.bins] > 0
        interest[row, design.terms], interest[row, -1] = True, design.cost is not None
        reference[row, design.bins.start + fullest_bin(design, counts[row])] = True
    return interest & ~reference, reference


def _without_leading_bias(multipliers: np.ndarray, found: Expansion) -> _Draft:
    # The bias grows with the multipliers, and was taken at ones that it had inflated by this share.
    known = np.where(found.known, multipliers, 0)
    weighed = np.linalg.pinv(found.covariance, hermitian=True) @ known
    bias = found.bias / (1 + abs(weighed @ found.bias) / max(weighed @ known, 1))
    remainder = bias * found.known * _REMAINDER * min(found.sparsity, 1)
    values = multipliers - bias + found.confounding
    return _Draft(values, found.covariance, found.known, bias, remainder)


def _basis(
    design: Design, counts: np.ndarray, places: np.ndarray, reference: np.ndarray
) -> np.ndarray:
    """The directions that swaps estimate: each place apart, but the bins of long links as one.

    A swap hardly changes a long link's length, so swaps say little about those bins, where the
    expansion serves well.
    """
    links = counts[design.bins][: len(design.edges) + 1]
    far = design.bins.start + np.flatnonzero(np.cumsum(links) > (1 - _LONG_LINKS) * links.sum())
    tied = np.isin(places, far)
    apart = np.eye(len(places))[:, ~tied]
    return apart if reference[far].any() or not tied.any() else np.column_stack([apart, tied])


def _beyond(shift: Shift, of_likelihood: np.ndarray) -> np.ndarray:
    """What swaps add to the likelihood's covariance, than which nothing unbiased is surer."""
    excess = shift.covariance - shift.response @ of_likelihood @ shift.response.T
    sizes, vectors = np.linalg.eigh(excess)
    return (vectors * sizes.clip(0)) @ vectors.T


def _inflation_by_returns(distribution: Distribution, links: Links) -> float:
    """1 plus the correlation of a pair with its reverse, if the model takes them as unrelated."""
    design, family, layer = distribution.design, distribution.family, distribution.roles.layer
    if design.split is None or not design.shares_nodes:
        return 1.0
    source, target = links.source, links.target

    def chance(eta: np.ndarray) -> np.ndarray:
        return family.chance(family.score(eta))

    returned = np.isin(layer.pair_keys(target, source), layer.pair_keys(source, target))
    beyond_chance = (returned - distribution.evaluate(target, source, chance)).sum()
    variance = (1 - distribution.evaluate(source, target, chance)).sum()
    return 1 + float(np.clip(beyond_chance / max(variance, 1e-300), 0, 1))
