"""What a fit's odds leave out about lengths, and would by itself make a statistic significant.

A binned fit takes W for flat within each bin, whereas links favour a bin's short pairs. A fit with
reciprocity has one decay for mutual and one-way links, whereas links that are returned by chance
are the short ones. Samples with the wrong lengths have the wrong paths and triangles. A *tilt* is
what must be added to the fit's multipliers, with two more slopes for the place within a bin.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import minimize

from interplex.analytics.ensembles.model.design import Design
from interplex.analytics.ensembles.model.families import Reciprocal
from interplex.analytics.ensembles.model.pair_lists import DyadList, PairList
from interplex.analytics.ensembles.model.within_bins import WithinBins
from interplex.analytics.kernels.parallel import one_blas_thread

# A weak prior keeps the tilt finite where one sort has no link in a bin.
_PRECISION = 0.25
_MOST_STEPS, _TOLERANCE = 200, 0.02
_MOST_SHIFT = 100.0
_ONE_WAY = np.arange(3)[:, None] != Reciprocal.MUTUAL


class Tilt(NamedTuple):
    #: A row for each channel. For dyads, one for mutual links and then three for the others.
    multipliers: np.ndarray
    within_bins: WithinBins | None

    def extended(self, pairs: PairList) -> PairList:
        """The pairs with all the features that it acts on."""
        return pairs if self.within_bins is None else self.within_bins.added_to(pairs)

    def shifts(self, extended: PairList) -> np.ndarray:
        """What it adds to each channel's log-odds."""
        if not isinstance(extended, DyadList):
            return extended.predictors(self.multipliers)
        mutual, others = np.split(self.multipliers, [1])
        return np.where(_ONE_WAY, extended.predictors(others), extended.plain().predictors(mutual))


@one_blas_thread
def best_tilt(design: Design, pairs: PairList, log_odds: np.ndarray, linked: np.ndarray) -> Tilt:
    """The likeliest one, given each pair's log-odds by channel, and its link's channel or -1."""
    held = linked == np.arange(len(log_odds))[:, None]
    tilt = Tilt(np.empty(0), WithinBins.of(design, pairs.take(linked >= 0)))
    size, pairs = design.size - pairs.covariates.shape[1], tilt.extended(pairs)
    size += pairs.covariates.shape[1]

    def chances(shift: np.ndarray) -> tuple[np.ndarray, float]:
        odds = np.exp(log_odds + np.minimum(shift, _MOST_SHIFT))
        total = 1 + odds.sum(axis=0)
        return odds / total, np.log(total).sum()

    p = chances(np.zeros(1))[0]
    squared = pairs._replace(cost=pairs.cost**2, covariates=pairs.covariates**2)
    scale = (_sums(squared, p * (1 - p), size) + _PRECISION) ** -0.5

    def loss(scaled: np.ndarray) -> tuple[float, np.ndarray]:
        added = scaled.reshape(scale.shape) * scale
        shift = tilt._replace(multipliers=added).shifts(pairs)
        p, logs = chances(shift)
        slope = _sums(pairs, p - held, size) + _PRECISION * added
        return logs - shift[held].sum() + _PRECISION * (added**2).sum() / 2, (slope * scale).ravel()

    options = {"maxiter": _MOST_STEPS, "gtol": _TOLERANCE}
    found = minimize(loss, np.zeros(scale.size), jac=True, method="L-BFGS-B", options=options)
    return tilt._replace(multipliers=found.x.reshape(scale.shape) * scale)


def _sums(pairs: PairList, values: np.ndarray, size: int) -> np.ndarray:
    """The transpose of `Tilt.shifts`."""
    if not isinstance(pairs, DyadList):
        return pairs.sums(values, size)
    return np.r_[pairs.plain().sums(values[:1], size), pairs.sums(values * _ONE_WAY, size)]
