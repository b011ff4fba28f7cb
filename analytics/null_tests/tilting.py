"""Give mutual and one-way links each their own odds for distance, blocks and covariates.

A fit with reciprocity has one decay for both sorts, whereas links that are returned by chance are
the short ones. Samples with the wrong lengths for each sort have the wrong paths and triangles. A
*tilt* is what must be added to the fit's multipliers: a row for mutual links, then the three rows
of a `DyadList` for the others.
"""

import numpy as np
from scipy.optimize import minimize

from interplex.analytics.ensembles.model.families import Reciprocal
from interplex.analytics.ensembles.model.pair_lists import PairList

# A weak prior keeps the tilt finite where one sort has no link in a bin.
_PRECISION = 0.25
_MOST_STEPS, _TOLERANCE = 200, 0.02
_ONE_WAY = np.arange(3)[:, None] != Reciprocal.MUTUAL


def shifts(pairs: PairList, tilt: np.ndarray) -> np.ndarray:
    """What a tilt adds to each channel's log-odds."""
    return np.where(_ONE_WAY, pairs.predictors(tilt[1:]), pairs.plain().predictors(tilt[:1]))


def best_tilt(pairs: PairList, log_odds: np.ndarray, linked: np.ndarray, size: int) -> np.ndarray:
    """The likeliest one, given each pair's log-odds by channel, and its link's channel or -1."""
    held = linked == np.arange(3)[:, None]

    def chances(shift: np.ndarray) -> tuple[np.ndarray, float]:
        odds = np.exp(log_odds + shift)
        total = 1 + odds.sum(axis=0)
        return odds / total, np.log(total).sum()

    p = chances(np.zeros(1))[0]
    squared = pairs._replace(cost=pairs.cost**2, covariates=pairs.covariates**2)
    scale = (_sums(squared, p * (1 - p), size) + _PRECISION) ** -0.5

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        tilt = scaled.reshape(scale.shape) * scale
        shift = shifts(pairs, tilt)
        p, logs = chances(shift)
        slope = _sums(pairs, p - held, size) + _PRECISION * tilt
        return logs - shift[held].sum() + _PRECISION * (tilt**2).sum() / 2, (slope * scale).ravel()

    options = {"maxiter": _MOST_STEPS, "gtol": _TOLERANCE}
    found = minimize(loss, np.zeros(scale.size), jac=True, method="L-BFGS-B", options=options)
    return found.x.reshape(scale.shape) * scale


def _sums(pairs: PairList, values: np.ndarray, size: int) -> np.ndarray:
    """The transpose of `shifts`."""
    return np.r_[pairs.plain().sums(values[:1], size), pairs.sums(values * _ONE_WAY, size)]
