"""Take the market out of returns, and tell prices that were not traded from those that were."""

from typing import Any

import numpy as np
import pandas as pd
from scipy.ndimage import binary_opening

#: A price that is unchanged for so many steps was carried forward.
_LONG_STILL = 10
#: So were those of a step on which so many series, and this share, stand still beyond the usual.
_FEWEST_CLOSED, _CLOSED_SHARE = 3, 0.2
#: A series is seldom traded if this share of its prices repeat the one before.
_OFTEN_STALE = 0.1
#: The market's size is averaged over so many steps.
_STRETCH = 60


def carried_forward(same: np.ndarray) -> np.ndarray:
    """Where a price stays the `same` for long, or while its market is closed and another is open.

    Series that stand still together would otherwise look strongly linked.
    """
    count, often = same.sum(axis=0), _often(same)
    holiday = count >= max(_FEWEST_CLOSED, _CLOSED_SHARE * len(same)) + 3 * np.median(count)
    weekend = often & same.all(axis=0, where=often) & (often.sum() > 1)
    long = binary_opening(same, np.ones((1, _LONG_STILL), bool))
    return long | (same & (holiday | weekend) & ~same.all(axis=0))


def without_market(
    changes: np.ndarray, ordinary: np.ndarray, index: Any = None
) -> tuple[np.ndarray, np.ndarray]:
    """Take out each series' beta times the row `index`, or times the mean of all.

    Only `ordinary` changes, without splits, count towards the betas. Also give the ones that did.
    """
    stale = _stale(changes == 0)
    traded = np.where(stale, np.nan, ordinary)
    market = _mean(traded, axis=0) if index is None else ordinary[index]
    shared = market + 0 * traded
    centred = shared - _mean(shared, axis=1)
    variance = _mean(centred**2, axis=1)
    beta = _mean(centred * traded, axis=1) / np.where(variance > 0, variance, np.inf)
    # Less their betas times the market, stale series would all move together.
    return np.where(stale, 0, changes - beta * market), np.isfinite(traded)


def fewest_in_market(traded: np.ndarray, names: pd.Index) -> float | dict[Any, float]:
    """For each series, how few made up the market over some stretch of its life."""
    if traded.all():
        return len(names)
    present = pd.Series(traded.sum(axis=0)).replace(0, np.nan)
    thinnest = (1 / present).rolling(_STRETCH, min_periods=1, center=True).mean().to_numpy()
    shares = np.where(traded, thinnest, 1 / len(names)).max(axis=1)
    return dict(zip(names, (1 / shares).tolist(), strict=True))


def _stale(same: np.ndarray) -> np.ndarray:
    """Where a price may not have been traded: it stays for two steps, or often does."""
    beside = np.pad(same, [(0, 0), (1, 1)])
    return same & (beside[:, :-2] | beside[:, 2:] | _often(same))


def _often(same: np.ndarray) -> np.ndarray:
    return same.mean(axis=1, keepdims=True) > _OFTEN_STALE


def _mean(values: np.ndarray, axis: int) -> np.ndarray:
    return np.ma.masked_invalid(values).mean(axis=axis, keepdims=True).filled(np.nan)
