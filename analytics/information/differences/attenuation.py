"""How much ties and counting weaken a correlation, so that fewer reads are no change of a link.

Take each variable for a rising function of a Gaussian one. If two of those have the correlation ρ,
then the scores have Σ a_k b_k ρ^k, where a and b are the scores' Hermite coefficients.
"""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from scipy.special import ndtri

from interplex.analytics.information.estimators.scores import residual_scores
from interplex.analytics.information.estimators.smooth import SCORED, Smooth
from interplex.analytics.information.samples.contents import content_of
from interplex.analytics.information.samples.tables import Values, map_pieces

_DEGREES = 12
#: The variance of a gene's log rate is taken to be at least this.
_LEAST_VARIANCE = 0.01
_TINY = 1e-300


def coefficients_by_group(parts: list[Smooth]) -> np.ndarray:
    """Indexed [group, variable, degree], from degree 1."""
    kind = "normal" if parts[0].name == "smooth" else SCORED[parts[0].name]
    found = []
    for tables in zip(*(part.tables for part in parts), strict=True):
        of_ties = np.array([_each_row(partial(_hermite_coefficients, kind), own) for own in tables])
        fidelity = _counting_fidelity(tables) if parts[0].covariates.depths else None
        if fidelity is not None:
            # Ties already explain some of the loss, and only its ratio between groups matters.
            further = fidelity / np.where(of_ties[..., 0] > 0, of_ties[..., 0], np.inf)
            further /= np.where(further.any(axis=0), further.max(axis=0), 1)
            of_ties *= further[..., None] ** np.arange(1, _DEGREES + 1)
        found.append(of_ties)
    return np.concatenate(found, axis=1)


def _counting_fidelity(tables: Sequence[Values]) -> np.ndarray | None:
    """By group, each gene's correlation with its own rate, or None if these are not counts.

    With a mean count μ, and a variance τ² of the log rate, its square is about τ²μ/(1 + τ²μ).
    """
    contents = list(map(content_of, tables))
    if not all(content.has_counts for content in contents):
        return None
    mean, dispersion = np.stack([_count_moments(one.counts()) for one in contents], axis=1)
    weight = (mean / (1 + mean)) ** 2 * [[values.shape[1]] for values in tables]
    pooled = (weight * dispersion).sum(axis=0) / np.maximum(weight.sum(axis=0), _TINY)
    signal = np.log1p(np.maximum(pooled, _LEAST_VARIANCE)) * mean
    return np.sqrt(signal / (1 + signal))


def _count_moments(values: Values) -> np.ndarray:
    """Each gene's mean count, and the squared variation of its rate beyond the samples' depths."""
    totals = sum(map_pieces(lambda piece: np.nansum(piece, axis=0), values))

    def moments(piece: np.ndarray) -> np.ndarray:
        counts, depth = np.nan_to_num(piece), np.isfinite(piece) * totals
        reads = counts.sum(axis=1)
        expected = depth * (reads / np.maximum(depth.sum(axis=1), 1))[:, None]
        excess = ((counts - expected) ** 2).sum(axis=1) - reads
        mean = reads / np.maximum(np.isfinite(piece).sum(axis=1), 1)
        return np.column_stack([mean, excess / np.maximum((expected**2).sum(axis=1), _TINY)])

    return _each_row(moments, values).T


def _each_row(function: Callable[[np.ndarray], np.ndarray], values: Values) -> np.ndarray:
    return np.concatenate(list(map_pieces(function, values)))


def _hermite_coefficients(kind: str, values: np.ndarray) -> np.ndarray:
    """For each row, the coefficients of its standardised score, from degree 1."""
    variables, samples = values.shape
    scores = residual_scores(values, kind, np.full((1, samples), samples**-0.5)).scores[0]
    count = np.isfinite(values).sum(axis=1)
    ordered = np.take_along_axis(scores, np.argsort(values, axis=1), axis=1)
    steps = np.diff(ordered, axis=1) * np.sqrt(count)[:, None]
    row, below = np.nonzero((steps > 0) & (np.arange(1, samples) < count[:, None]))
    # Integration by parts leaves one term for each step of the score.
    z = ndtri((below + 1) / count[row])
    earlier, term = 0 * z, steps[row, below] * np.exp(-z * z / 2) / np.sqrt(2 * np.pi)
    coefficients = np.empty((variables, _DEGREES))
    for k in range(_DEGREES):
        coefficients[:, k] = np.bincount(row, term, variables) / np.sqrt(k + 1)
        earlier, term = term, (z * term - np.sqrt(k) * earlier) / np.sqrt(k + 1)
    return coefficients


def attenuated(products: np.ndarray, latent: np.ndarray) -> np.ndarray:
    """The scores' correlation, from the `products` of their coefficients along the first axis."""
    return latent * np.polynomial.polynomial.polyval(latent, products, tensor=False)
