"""Prices to returns."""

from typing import Any, Literal

import numpy as np
import pandas as pd
from scipy.ndimage import binary_opening

from interplex.analytics.information.samples.order import order_in_time
from interplex.analytics.information.samples.tables import (
    MARKET_SERIES,
    TIME_SERIES,
    as_table,
    values_of,
)
from interplex.core.errors import InputError, check_choice, not_found, some, warn
from interplex.core.text import TEXT

#: New shares for each old one. The inverses are reverse splits.
_SPLITS = np.log([1.5, 2, 2.5, 3, 4, 5, 6, 7, 8, 10, 12, 15, 20, 25, 30, 40, 50, 100])
#: How far, in log price, a day's own move may carry a split from its ratio.
_SPLIT_TOLERANCE = 0.06
#: A price that is unchanged for so many steps was carried forward.
_LONG_STILL = 10
#: So were those of a step on which so many series, and this share, stand still beyond the usual.
_FEWEST_CLOSED, _CLOSED_SHARE = 3, 0.2
#: A series is seldom traded if this share of its prices repeat the one before.
_OFTEN_STALE = 0.1
#: The market's size is averaged over so many steps.
_STRETCH = 60


def returns(
    prices: pd.DataFrame | pd.Series | np.ndarray,
    *,
    log: bool = False,
    remove_market: bool | str = False,
    splits: Literal["keep", "drop"] = "keep",
) -> pd.DataFrame:
    """Turn prices into returns, p(t)/p(t−1) − 1, which `infer` takes as a time series.

    Parameters
    ----------
    prices : DataFrame
        A column for each series. A missing price leaves both of its returns missing. Those of a
        price that was carried forward, for ten steps or while its market was closed, are missing.
    log : bool
        Give log p(t)/p(t−1).
    remove_market : bool or str
        Leave the residuals of each series' regression on the market's return: the mean of all
        series, or the column of that name, which is then left out. Stale prices keep a return of 0.
    splits : {"keep", "drop"}
        Jumps that look like stock splits are kept with a warning, or made missing.

    Returns
    -------
    DataFrame
        One row fewer than `prices`. `attrs["splits"]` lists the jumps.

    Examples
    --------
    >>> ip.returns(pd.DataFrame({"AAA": [100, 110, 99]}))["AAA"].round(2).tolist()
    [0.1, -0.1]
    """
    check_choice("splits", splits, ("keep", "drop"))
    if not isinstance(remove_market, bool | np.bool_ | str | None):
        raise InputError(
            "remove_market takes True, or the name of the prices' column that holds the market, "
            f"not a {type(remove_market).__name__}."
        )
    table = as_table(prices, "the prices")
    table = table.iloc[order_in_time(table.index)]
    if len(table) < 2:
        raise InputError("Returns need at least 2 prices in each series.")
    values = values_of(table)
    if (unusable := (values <= 0).any(axis=1)).any():
        raise InputError(
            f"Prices must be above 0, but those of {some(table.columns[unusable])} are not. "
            "Mark absent prices as missing."
        )
    ratios = values[:, 1:] / values[:, :-1]
    untraded = _untraded(ratios == 1)
    ratios[untraded] = np.nan
    series, times = _split_like(ratios)
    jumps = [
        {"series": str(table.columns[s]), "sample": str(when), "ratio": float(ratios[s, t])}
        for s, t, when in zip(series, times, table.index[times + 1].astype(TEXT), strict=True)
    ]
    changes = np.log(ratios) if log else ratios - 1
    ordinary = changes.copy()
    ordinary[series, times] = np.nan
    changes = ordinary if splits == "drop" else changes
    if isinstance(remove_market, str) and remove_market not in table.columns:
        raise not_found("series", remove_market, list(table.columns.astype(TEXT)))
    if remove_market:
        stale = _stale(ratios)
        traded = np.where(stale, np.nan, ordinary)
        if isinstance(remove_market, str):
            market = ordinary[table.columns.get_loc(remove_market)]
        else:
            market = _mean(traded, axis=0)
        # Less their betas times the market, stale series would all move together.
        changes = np.where(stale, 0, _residuals(changes, traded, market))
    result = pd.DataFrame(changes.T, table.index[1:], table.columns)
    if isinstance(remove_market, str):
        result = result.drop(columns=remove_market)
    result.attrs = {"splits": jumps, TIME_SERIES: True}
    if remove_market and not isinstance(remove_market, str):
        result.attrs[MARKET_SERIES] = _fewest_in_market(np.isfinite(traded), table.columns)
    notes = []
    if untraded.any():
        notes.append(
            f"Returns of prices that were carried forward ({untraded.sum():,}) are missing: "
            f"{some(table.columns[untraded.any(axis=1)])}."
        )
    if jumps:
        fate = "dropped" if splits == "drop" else "kept; splits='drop' makes them missing"
        where = some(f"{jump['series']} at {jump['sample']}" for jump in jumps)
        notes.append(f"Jumps that look like splits ({len(jumps):,}): {where}. They are {fate}.")
        if splits == "keep":
            warn(notes[-1])
    if notes:
        result.attrs["report"] = "\n".join(notes)
    return result


def _untraded(same: np.ndarray) -> np.ndarray:
    """Where a price is unchanged for long, or while its market is closed and another is open.

    Series that stand still together would otherwise look strongly linked.
    """
    count, often = same.sum(axis=0), _often(same)
    holiday = count >= max(_FEWEST_CLOSED, _CLOSED_SHARE * len(same)) + 3 * np.median(count)
    weekend = often & same.all(axis=0, where=often) & (often.sum() > 1)
    long = binary_opening(same, np.ones((1, _LONG_STILL), bool))
    return long | (same & (holiday | weekend) & ~same.all(axis=0))


def _often(same: np.ndarray) -> np.ndarray:
    return same.mean(axis=1, keepdims=True) > _OFTEN_STALE


def _split_like(ratios: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    sizes = np.abs(np.log(ratios))
    series, times = np.nonzero(sizes > _SPLITS[0] - _SPLIT_TOLERANCE)
    near = np.abs(sizes[series, times, None] - _SPLITS).min(axis=1) < _SPLIT_TOLERANCE
    return series[near], times[near]


def _stale(ratios: np.ndarray) -> np.ndarray:
    """Where a price may not have been traded: it stays for two steps, or often does."""
    same = ratios == 1
    beside = np.pad(same, [(0, 0), (1, 1)])
    return same & (beside[:, :-2] | beside[:, 2:] | _often(same))


def _fewest_in_market(traded: np.ndarray, names: pd.Index) -> float | dict[Any, float]:
    """For each series, how few made up the market over some stretch of its life."""
    if traded.all():
        return len(names)
    present = pd.Series(traded.sum(axis=0)).replace(0, np.nan)
    thinnest = (1 / present).rolling(_STRETCH, min_periods=1, center=True).mean().to_numpy()
    shares = np.where(traded, thinnest, 1 / len(names)).max(axis=1)
    return dict(zip(names, (1 / shares).tolist(), strict=True))


def _mean(values: np.ndarray, axis: int) -> np.ndarray:
    return np.ma.masked_invalid(values).mean(axis=axis, keepdims=True).filled(np.nan)


def _residuals(changes: np.ndarray, ordinary: np.ndarray, market: np.ndarray) -> np.ndarray:
    """Take out each series' beta times the market. Splits do not sway the betas."""
    shared = market + 0 * ordinary
    centred = shared - _mean(shared, axis=1)
    variance = _mean(centred**2, axis=1)
    beta = _mean(centred * ordinary, axis=1) / np.where(variance > 0, variance, np.inf)
    return changes - beta * market
