"""Daily prices whose stamps give different hours, on one calendar."""

import numpy as np
import pandas as pd

from interplex.core.report import Report

#: A series whose prices are usually this far apart has one for each day at most.
_DAILY_GAP = np.timedelta64(20, "h")
_SATURDAY = 5


def by_day(prices: pd.DataFrame, report: Report) -> pd.DataFrame:
    """Give daily prices one row for each day. Others, and those of one hour, stay as they are."""
    stamps = prices.index
    if not isinstance(stamps, pd.DatetimeIndex) or (stamps - stamps.normalize()).nunique() < 2:
        return prices
    series = [prices[ticker].dropna() for ticker in prices]
    if any(len(each) > 1 and np.median(np.diff(each.index)) < _DAILY_GAP for each in series):
        return prices
    report.notes.append("The prices are daily, so the hours of their stamps are left out.")
    daily = [each.groupby(_trading_days(each.index)).last() for each in series]
    return pd.concat(daily, axis=1, sort=True).rename_axis("date")


def _trading_days(stamps: pd.DatetimeIndex) -> pd.DatetimeIndex:
    """In UTC, Tokyo's Monday can fall on a Sunday. Such a series moves back onto weekdays."""
    days = stamps.normalize()
    shifted = (days + pd.Timedelta(days=shift) for shift in (0, 1, -1))
    return next((each for each in shifted if (each.day_of_week < _SATURDAY).all()), days)
