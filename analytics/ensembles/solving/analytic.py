"""The covariance and the leading bias of maximum-likelihood multipliers.

With H for the Hessian of log Z, the multipliers have the covariance H⁻¹. They are biased because a
probability is not linear in its predictor: an error e in a pair's predictor raises its mean by
r = ½ p″ E[e²] on average, and the fit makes up for that by a shift of −H⁻¹ Fᵀ r.
"""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from interplex.analytics.ensembles.model.links import Links
from interplex.analytics.ensembles.model.pair_lists import PairList
from interplex.analytics.ensembles.model.within_bins import WithinBins
from interplex.analytics.ensembles.sampling.distribution import Distribution
from interplex.analytics.ensembles.solving.hessian import as_matrix
from interplex.analytics.ensembles.summation.tree import MOST_LISTED_PAIRS
from interplex.analytics.kernels.conjugate_gradients import conjugate_gradients

if TYPE_CHECKING:
    from scipy.sparse import csr_array

# Beyond `MOST_LISTED_PAIRS`, sums run over a reweighted sample of this many pairs for each role.
_PAIRS_PER_ROLE, _LEAST_SAMPLED_PAIRS = 18, 40_000
# E[e²] is the mean over some simulated errors.
_LEAST_PROBES, _MOST_PROBES, _MOST_PROBED_PAIRS = 4, 32, 500_000
_MOST_FACTORED_PARAMETERS = 800
_CG_PRECISION, _MOST_CG_STEPS = 1e-3, 500
# Added to the diagonal, as a share of it and outright, since some multipliers only rescale others.
_RIDGE = 1e-10
# A combination of multipliers has no estimate if the degrees leave less than this information on
# it: outright, or as a share of what there would be without them.
_LEAST_INFORMATION, _LEAST_SHARE = 3e-3, 2e-5
# Nor has a multiplier that holds more than this share of such a combination.
_MOST_UNKNOWN_SHARE = 1e-3


class Expansion(NamedTuple):
    """Of the multipliers of interest."""

    #: False where the links determine no finite value.
    known: np.ndarray
    bias: np.ndarray
    covariance: np.ndarray
    #: The multipliers of nodes and blocks, over the number of links that are left to chance.
    sparsity: float
    #: How far they move once W may slope within its bins, which covariates could stand in for.
    confounding: np.ndarray


def expand(distribution: Distribution, interest: np.ndarray, links: Links) -> Expansion:
    """For the multipliers where `interest` is True, allowing for those of nodes and blocks."""
    design, family, multipliers = distribution.design, distribution.family, distribution.multipliers
    shared = slice(1 if design.reciprocal else None)
    nuisance = np.zeros_like(interest)
    nuisance[:, : design.role_count] = True
    nuisance[shared, design.blocks] = design.labels is not None
    nuisance &= np.isfinite(multipliers)

    pairs, counts = _pairs(distribution, len(links.source))
    eta = pairs.predictors(multipliers)
    p, score = family.means(eta), np.zeros(multipliers.shape)
    seen = design.pairs(*links.between(distribution.roles)) if design.covariates else None
    if seen is not None and (within := WithinBins.for_estimates(design, seen)):
        pairs, added = within.added_to(pairs), [design.terms.stop] * len(within.spreads)
        nuisance, interest, score = (np.insert(x, added, 0, 1) for x in (nuisance, interest, score))
        slopes, size = (shared, slice(design.terms.stop, -1)), design.size + len(added)
        observed = within.added_to(seen).sums(links.amounts[: len(p)], size)
        nuisance[slopes], score[slopes] = True, (observed - pairs.sums(p * counts, size))[slopes]
    order, split = np.r_[np.flatnonzero(nuisance), np.flatnonzero(interest)], nuisance.sum()
    features = [pairs.features(c, score.shape)[:, order] for c in range(len(p))]
    variances = {key: v * counts for key, v in family.covariance(eta, p).items()}
    hessian = as_matrix(features, variances)

    def summed(values: np.ndarray) -> np.ndarray:
        return np.sum([one.T @ value for one, value in zip(features, values, strict=True)], axis=0)

    random = np.random.default_rng(0)
    probes = int(np.clip(_MOST_PROBED_PAIRS // max(len(counts), 1), _LEAST_PROBES, _MOST_PROBES))
    noise = summed(_simulated_residuals(p, counts, probes, random))
    cross = hessian[:split, split:].toarray()
    solved = _solver(hessian[:split, :split])(np.hstack([cross, noise[:split]]))
    # Each multiplier of interest, with the change in the others that keeps the degrees.
    profile = np.vstack([-solved[:, :-probes], np.eye(len(order) - split)])
    known, root = _inverse_root(profile.T @ (hessian @ profile), hessian.diagonal()[split:])
    covariance = root @ root.T

    errors = profile @ (covariance @ (profile.T @ noise))
    errors[:split] += solved[:, -probes:]
    curvature = _mean_curvature(p, np.stack([one @ errors for one in features]))
    bias = -covariance @ (profile.T @ summed(curvature * counts))
    chance = sum(variances[c, c].sum() for c in range(len(p)))
    confounding = covariance @ (profile.T @ score.ravel()[order])
    return Expansion(known, bias, covariance, float(split / max(chance, 1e-300)), confounding)


def _pairs(distribution: Distribution, links: float) -> tuple[PairList, np.ndarray]:
    design = distribution.design
    if design.pair_count <= MOST_LISTED_PAIRS:
        pairs = design.all_pairs()
        return pairs, np.ones(len(pairs.first))
    return distribution.oversampled(
        max(_PAIRS_PER_ROLE * design.role_count, _LEAST_SAMPLED_PAIRS) / links
    )


def _simulated_residuals(
    p: np.ndarray, counts: np.ndarray, probes: int, random: np.random.Generator
) -> np.ndarray:
    """Noise with the covariance of each pair's state, by channel, pair and probe."""
    if len(p) == 1:
        signs = 2 * random.integers(2, size=(1, len(counts), probes), dtype=np.int8) - 1
        return signs * np.sqrt(p * (1 - p) * counts)[..., None]
    states = np.vstack([p, (1 - p.sum(axis=0)).clip(0)])[..., None]
    signs = 2 * random.integers(2, size=(len(states), len(counts), probes), dtype=np.int8) - 1
    noise = signs * np.sqrt(states * counts[:, None])
    return (noise - states * noise.sum(axis=0))[:-1]


def _mean_curvature(p: np.ndarray, errors: np.ndarray) -> np.ndarray:
    """How far errors in the predictors raise each channel's probability, to second order."""
    products = np.einsum("cnr,dnr->cdn", errors, errors) / errors.shape[2]
    squares, with_mean = np.einsum("ccn->cn", products), np.einsum("cdn,dn->cn", products, p)
    mean_square = (p * with_mean).sum(axis=0)
    variance = (p * squares).sum(axis=0) - mean_square
    return p * (squares - 2 * with_mean + mean_square - variance) / 2


def _solver(matrix: "csr_array") -> Callable[[np.ndarray], np.ndarray]:
    from scipy.linalg import solve
    from scipy.sparse import diags_array

    matrix = (matrix + diags_array(_RIDGE * (matrix.diagonal() + 1))).tocsr()
    if matrix.shape[0] <= _MOST_FACTORED_PARAMETERS:
        return partial(solve, matrix.toarray(), assume_a="pos")
    ease = partial(np.multiply, 1 / matrix.diagonal()[:, None])
    return lambda right: conjugate_gradients(
        matrix.dot, ease, right, _CG_PRECISION, _MOST_CG_STEPS, columns=True
    )[0]


def _inverse_root(information: np.ndarray, alone: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Which multipliers have an estimate, and a square root of the covariance of those."""
    unit = 1 / np.sqrt(np.maximum(_LEAST_SHARE * alone, _LEAST_INFORMATION))
    sizes, vectors = np.linalg.eigh(information * unit * unit[:, None])
    informed = sizes > 1
    known = (vectors[:, ~informed] ** 2).sum(axis=1) < _MOST_UNKNOWN_SHARE
    return known, unit[:, None] * vectors[:, informed] / np.sqrt(sizes[informed])
