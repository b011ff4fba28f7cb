"""Correlations with all the other variables allowed for, however many those are.

Ω is the inverse of (1 − λ)R + λI. Off its diagonal it is minus the product of a matrix with its own
transpose, whose width is the lesser of the variables and the samples, so Ω is never held whole.
"""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np

from interplex.analytics.kernels.parallel import map_tasks
from interplex.core.errors import InputError

MOST_RANK = 10_000
_LEAST_PENALTY = 1e-3


def check_rank(count: int, freedom: int) -> None:
    if min(count, freedom) > MOST_RANK:
        raise InputError(
            f"direct=True takes at most {MOST_RANK:,} variables or at most {MOST_RANK:,} "
            f"samples, not {count:,} and {freedom:,}. Keep fewer variables."
        )


@dataclass(frozen=True, eq=False)
class Precision:
    """The products of two `factors` are the partial correlations under the `penalty` λ."""

    factors: np.ndarray
    #: λ·Ω for each variable with itself.
    diagonal: np.ndarray
    penalty: float
    #: The share of the degrees of freedom that the other variables leave.
    freedom_share: float

    @classmethod
    def of(
        cls, scores: Callable[[np.ndarray], np.ndarray], pieces: list[np.ndarray], freedom: int
    ) -> "Precision":
        """`scores` gives each of the `pieces` of the variables as rows of length 1."""
        count = sum(map(len, pieces))
        if count <= freedom:
            values, vectors = np.linalg.eigh(_correlations(scores, pieces, count))
            loadings = vectors * np.sqrt(np.maximum(values, 0))
        else:
            whole = np.concatenate([scores(piece) for piece in pieces])
            values, vectors = np.linalg.eigh((whole.T @ whole).astype(float))
            loadings = whole @ vectors.astype(whole.dtype)
        values = np.maximum(values, 0)
        penalty = _penalty(values, freedom)
        shrunk = penalty + (1 - penalty) * values
        # λΩ = I − F Fᵀ.
        loadings *= np.sqrt((1 - penalty) / shrunk).astype(loadings.dtype)
        diagonal = 1 - np.einsum("vk,vk->v", loadings, loadings)
        loadings /= np.sqrt(diagonal)[:, None]
        # What a regression on all the variables leaves of each direction among the samples.
        left = np.r_[penalty / shrunk, np.ones(freedom)]
        left = np.sort(left[: max(freedom, len(values))])[:freedom]
        share = left.sum() ** 2 / (left @ left) / freedom
        return cls(loadings, diagonal, penalty, float(share))

    def unexplained(self, variables: np.ndarray) -> np.ndarray:
        """The share of each variable that the others do not predict."""
        return self.penalty / (1 - self.penalty) * np.maximum(1 / self.diagonal[variables] - 1, 0)

    def correlations(self, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        """The correlation of two variables in what the others leave of the samples.

        The partial correlation has λ added to both variances, which is taken off again here.
        """
        partial = self.factors[rows] @ self.factors[columns].T
        rest = 1 - np.minimum(partial * partial, 1)
        kept = (1 - self.diagonal[rows, None] * rest) * (1 - self.diagonal[columns] * rest)
        return np.clip(partial / np.sqrt(np.maximum(kept, 1e-12)), -1, 1)


def _penalty(eigenvalues: np.ndarray, freedom: int) -> float:
    """Keep the share of the squared correlations that is not chance, as Schäfer and Strimmer do.

    An inverse magnifies noise as the variables near the samples, so that share is scaled by
    samples / (samples + variables).
    """
    count = eigenvalues.sum()
    chance, found = count * (count - 1) / freedom, eigenvalues @ eigenvalues - count
    signal = 1 - chance / found if found > chance > 0 else 0
    return float(
        np.clip(1 - signal * freedom / (freedom + count), _LEAST_PENALTY, 1 - _LEAST_PENALTY)
    )


def _correlations(
    scores: Callable[[np.ndarray], np.ndarray], pieces: list[np.ndarray], count: int
) -> np.ndarray:
    """The lower triangle, piece by piece."""
    matrix, tasks = np.zeros((count, count)), list(combinations_with_replacement(pieces, 2))
    found = map_tasks(lambda of, task: of(task[1]) @ of(task[0]).T, scores, tasks)
    for (columns, rows), block in zip(tasks, found, strict=True):
        matrix[np.ix_(rows, columns)] = block
    return matrix
