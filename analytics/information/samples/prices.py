"""Prices to returns."""

from typing import Literal

import numpy as np
import pandas as pd

from interplex.analytics.information.samples.market import (
    carried_forward,
    fewest_in_market,
    without_market,
)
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
    untraded = carried_forward(ratios == 1)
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
    names, attrs = table.columns, {"splits": jumps, TIME_SERIES: True}
    if isinstance(remove_market, str):
        if remove_market not in names:
            raise not_found("series", remove_market, list(names.astype(TEXT)))
        others = names != remove_market
        changes, _ = without_market(changes, ordinary, names.get_loc(remove_market))
        changes, names = changes[others], names[others]
    elif remove_market:
        changes, traded = without_market(changes, ordinary)
        attrs[MARKET_SERIES] = fewest_in_market(traded, names)
    result = pd.DataFrame(changes.T, table.index[1:], names)
    result.attrs.update(attrs)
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


def _split_like(ratios: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    sizes = np.abs(np.log(ratios))
    series, times = np.nonzero(sizes > _SPLITS[0] - _SPLIT_TOLERANCE)
    near = np.abs(sizes[series, times, None] - _SPLITS).min(axis=1) < _SPLIT_TOLERANCE
    return series[near], times[near]
