"""The errors of a correlation that a small group cannot show by itself.

Groups lie along the first axis of each array, and `n` is 0 where one cannot speak for a pair. An
*inflation* is the variance of z = atanh r over what it is for Gaussian data. The constants are
fitted to simulations, which `benchmarks/direct_links.py shapes` repeats.
"""

import numpy as np

#: One pair's inflation counts where it exceeds the usual one by this over √n, which chance seldom
#: does. Otherwise its noise would cost power on Gaussian data.
INFLATION_NOISE = 3
#: Values that are not ranked have noisier moments.
_NOISE_OF_VALUES = 6
#: A bend counts if all groups together show it by so many standard errors.
_CLEAR_BEND = 2.5
#: By degree, what the square of a U's or a wave's correlation adds to the inflation; and the most.
_BY_BEND, _MOST_BY_BENDS = {1: 1.5, 2: 4.0}, 4
#: By estimator, ranks lower z by this × sinh(z) log(n) / n.
_SHORTFALL = {"smooth": 0.4, "gaussian": 0.4, "spearman": 0.22, "pearson": 0.0}
_BY_SHORTFALL, _BY_SPEARMAN = 1.5, 0.4


def pooled_inflation(
    estimator: str, shown: np.ndarray, usual: np.ndarray, n: np.ndarray
) -> np.ndarray:
    """The inflation that the groups together clearly show, or else 1.

    A group that lacks a pair's rare values has both an odd r and low moments.
    """
    excess = _pooled(shown / usual, n)
    noise = _NOISE_OF_VALUES if estimator == "pearson" else INFLATION_NOISE
    clear = excess > 1 + noise / np.sqrt(n.sum(axis=0))
    return np.where(clear, np.maximum(shown, usual * excess) * (1 + np.maximum(n, 1) ** -0.5), 1)


def curvature_of(shape: tuple[int, int], correlation: np.ndarray, n: np.ndarray) -> np.ndarray:
    """What one bend, if the groups share it, gives to `curved_inflation`."""
    square = _pooled(correlation, n) ** 2
    return _BY_BEND[max(shape)] * square * (square * n.sum(axis=0) > _CLEAR_BEND**2)


def curved_inflation(curvature: np.ndarray, z: np.ndarray, n: np.ndarray) -> np.ndarray:
    """On a curve, r depends on which end a group's few extreme samples happen to lie at."""
    return 1 + np.minimum(curvature * np.cosh(_pooled(z, n)) ** 2, _MOST_BY_BENDS)


def rank_shortfall(estimator: str, z: np.ndarray, n: np.ndarray) -> np.ndarray:
    """How far ranking lowers each group's z. It counts for a strong link in a small group."""
    sizes = np.maximum(n, 1)
    return _SHORTFALL[estimator] * np.sinh(_pooled(z, n)) * np.log(sizes) / sizes


def rank_inflation(estimator: str, z: np.ndarray, n: np.ndarray) -> np.ndarray:
    by_spearman = _BY_SPEARMAN * np.tanh(_pooled(z, n)) ** 2 if estimator == "spearman" else 0
    return 1 + _BY_SHORTFALL * np.abs(rank_shortfall(estimator, z, n)) + by_spearman


def _pooled(values: np.ndarray, n: np.ndarray) -> np.ndarray:
    return (n * values).sum(axis=0) / n.sum(axis=0)
