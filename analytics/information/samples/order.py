"""Whether the rows of tables are a time series or independent samples: the one place that decides.

Samples that are merely sorted by group look just like a series, so the values never decide alone.
"""

import datetime
import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from interplex.analytics.information.samples.matching import are_numbers, id_order
from interplex.analytics.information.samples.tables import TIME_SERIES, Measurements, Values, dense
from interplex.core.errors import InputError, some
from interplex.core.ingest.dates import is_clock, written_times
from interplex.core.report import Report
from interplex.core.text import TEXT

#: Order is judged on evenly spaced variables with about so many values in all.
_JUDGED_VALUES = 2**21
_NEAR_LAGS = 10
_SHUFFLES = 60
#: One independent table in about so many has a variable that seems to have a memory.
_FALSE_ALARM = 3000
#: Mean autocorrelations that are too weak to matter: at lag 1, over near lags, and of the size.
_NEGLIGIBLE = (0.05, 0.02, 0.02)
#: Standard deviations over the shuffles that a mean autocorrelation must stand out by. Where the
#: variables move together its null is as skewed as χ², and this is passed once in thousands.
_CLEAR = 7
#: A variable whose commonest value has more than this share has long runs by chance.
_MOST_TIED = 0.8
_FEWEST_STEPS = 12
#: The mean square of a random walk's moves over k steps is k times that over one.
_STRIDE = 4
#: n·(1 − ρ₁) stays under this in 99 of 100 random walks, as in the Dickey–Fuller test.
_UNIT_ROOT = 21
_ISO = r"\d{4}-\d\d"
#: Numbers from here on are dates such as 20240304, or seconds since 1970.
_LEAST_STAMP = 10**7
_LEAST_YEAR = 1000
#: In a calendar, at most this share of the steps is over so many times the usual one.
_FEW_GAPS, _LONG_STEP = 0.02, 5


def settle_order(
    tables: Mapping[str, Measurements],
    rows: Mapping[str, np.ndarray],
    serial: bool | None,
    windows: bool,
    report: Report,
) -> tuple[np.ndarray, bool]:
    """The order in which to take the matched `rows`, and whether they are a time series."""
    if serial not in (None, True, False):
        raise InputError(f"serial must be True, False or None, not {serial!r}.")
    kind, first = next(iter(tables.items()))
    ids = first.samples[rows[kind]]
    times = times_of(ids)
    marked = any(table.attrs.get(TIME_SERIES) for table in tables.values())
    if times is not None or windows or serial or (marked and serial is None):
        if times is None and any((np.diff(own) < 0).any() for own in rows.values()):
            raise InputError(
                "The tables have their rows in different orders, so the order in time is unknown. "
                "Give them dates, or one order."
            )
        order = order_in_time(ids)
        if serial is not False:
            for kind, table in tables.items():
                _refuse_prices(kind, _judged(table.values)[:, rows[kind][order]])
        return order, serial is not False
    if serial is None:
        for kind, table in tables.items():
            _check_independent(kind, table, report)
    return id_order(ids) if ids.is_unique or has_names(first) else np.arange(len(ids)), False


def times_of(ids: pd.Index, surely: bool = False) -> pd.Index | None:
    """The ids as times, if that is what they are. Those of a time series `surely` may be uneven."""
    if isinstance(ids, pd.DatetimeIndex | pd.PeriodIndex | pd.TimedeltaIndex):
        return ids
    if not isinstance(ids[0], datetime.date | str):
        return None
    if re.match(_ISO, str(ids[0])) and ids.astype(TEXT).str.match(_ISO).all():
        times = pd.to_datetime(ids, format="ISO8601", errors="coerce", utc=True)
        return None if times.hasnans else times
    written = written_times(ids.astype(TEXT))
    if written is None or surely or is_clock(ids.name) or ":" in str(ids[0]):
        return written
    # Names such as 01-2001, of a site and a subject, leave long gaps when they are read as dates.
    steps = np.diff(np.unique(written.to_numpy())).astype(float)
    even = len(steps) and np.mean(steps > _LONG_STEP * np.median(steps)) <= _FEW_GAPS
    return written if even else None


def order_in_time(ids: pd.Index) -> np.ndarray:
    """The rows of a time series from first to last: by their dates or clock, or else as given."""
    if (times := times_of(ids, surely=True)) is not None:
        return times.argsort(kind="stable")
    if are_numbers(ids):
        numbers = pd.to_numeric(ids)
        falling, least = numbers.is_monotonic_decreasing and numbers[0] > numbers[-1], numbers.min()
        # Days of the month, hours, and the seconds of each run come round again.
        years = least >= _LEAST_YEAR and numbers.is_unique
        if least >= _LEAST_STAMP or (is_clock(ids.name) and (falling or years)):
            return numbers.argsort(kind="stable")
        # Rows that were turned round keep their old numbers, down to 0 or 1.
        if falling and least > 1:
            raise InputError(
                f"The rows' numbers fall, from {ids[0]} to {ids[-1]}. If they are times, take "
                "table.sort_index(). If the rows are in order, take table.reset_index(drop=True)."
            )
    return np.arange(len(ids))


def has_names(table: Measurements) -> bool:
    """Whether the rows have ids that are neither times nor mere numbers. Cells always have."""
    return times_of(table.samples) is None and (
        table.obs is not None or not are_numbers(table.samples)
    )


def drifts(values: np.ndarray) -> bool:
    """Whether most variables wander like random walks, and do not just shift between groups."""
    count = np.isfinite(values).sum(axis=1)
    values = values[count > _FEWEST_STEPS]
    if not len(values):
        return False
    step, stride = (_mean_square(values[:, lag:] - values[:, :-lag]) for lag in (1, _STRIDE))
    variance = np.nanvar(values, axis=1)
    persistent = step < 2 * variance * np.minimum(_UNIT_ROOT / count[count > _FEWEST_STEPS], 0.5)
    walks = persistent & (stride > _STRIDE / 2 * step)
    return bool(2 * np.count_nonzero(walks) > np.count_nonzero(variance))


def neighbours_alike(values: np.ndarray) -> bool:
    """Whether the order of the samples matters, to most variables a little or to two clearly."""
    count, n = values.shape
    if n <= _FEWEST_STEPS:
        return False
    known = np.isfinite(values).sum(axis=1, keepdims=True)
    quartiles = np.take_along_axis(np.sort(values, axis=1), known * np.arange(1, 4) // 4, axis=1)
    level = sum(np.sign(values - edge[:, None], dtype=np.float32) for edge in quartiles.T)
    series = np.array([unit_rows(np.asarray(level)), unit_rows(np.abs(level))])
    found = _near_correlations(series)
    lags = min(_NEAR_LAGS, n // 4)
    z = np.abs(found * np.sqrt([[n], [n * lags], [n * lags]])).max(axis=0)
    outliers = z > np.sqrt(2 * np.log(_FALSE_ALARM * count)) + 0.5
    if np.count_nonzero(commonest_share(values[outliers]) <= _MOST_TIED) > 1:
        return True
    few = spaced(count, max(8, 2**16 // n))
    observed = found[:, few].mean(axis=1)
    matters = np.abs(observed) > _NEGLIGIBLE
    if not matters.any():
        return False
    generator, series = np.random.default_rng(0), series[:, few]
    shuffled = [
        _near_correlations(series[..., generator.permutation(n)]).mean(axis=1)
        for _ in range(_SHUFFLES)
    ]
    clear = np.abs(observed - np.mean(shuffled, axis=0)) > _CLEAR * np.std(shuffled, axis=0)
    return bool((matters & clear).any())


def unit_rows(values: np.ndarray) -> np.ndarray:
    """Mean 0 and length 1 along each row, with 0 in the gaps."""
    present = np.isfinite(values)
    values = np.where(present, values, 0)
    count = np.maximum(present.sum(axis=1, keepdims=True, dtype=values.dtype), 1)
    values = (values - values.sum(axis=1, keepdims=True) / count) * present
    length = np.sqrt(np.einsum("vs,vs->v", values, values))[:, None]
    return values / np.where(length > 0, length, 1)


def commonest_share(values: np.ndarray) -> np.ndarray:
    """For each row, the share of its values that equal the commonest one."""
    ordered, places = np.sort(values, axis=1), np.arange(1, values.shape[1])
    starts = np.maximum.accumulate(places * (ordered[:, 1:] != ordered[:, :-1]), axis=1)
    return ((places - starts).max(axis=1) + 1) / np.maximum(np.isfinite(values).sum(axis=1), 1)


def _check_independent(kind: str, table: Measurements, report: Report) -> None:
    values = _judged(table.values)
    if has_names(table):
        if drifts(values):
            report.doubt(
                f"The rows of {kind!r} have names such as {some(table.samples, 1)}, so they count "
                "as independent samples, but they drift like random walks. If they are a time "
                "series, pass serial=True (--serial); if prices, take ip.returns (--prices)."
            )
        return
    _refuse_prices(kind, values)
    if neighbours_alike(values) or drifts(values):
        raise InputError(
            f"Neighbouring rows of {kind!r} are alike, and they have neither names nor dates. Pass "
            "serial=True (--serial) if they are a time series, or serial=False (--no-serial) if "
            "they are independent samples that were sorted."
        )


def _refuse_prices(kind: str, values: np.ndarray) -> None:
    if not (values <= 0).any() and drifts(values):
        raise InputError(
            f"The values of {kind!r} look like prices: they are positive, and drift like random "
            "walks. Pass ip.returns(prices) (--prices), or for other levels their changes, "
            "table.diff(). If the rows are independent samples, pass serial=False (--no-serial)."
        )


def _judged(values: Values) -> np.ndarray:
    return dense(values[spaced(values.shape[0], max(8, _JUDGED_VALUES // values.shape[1]))])


def spaced(count: int, most: int) -> np.ndarray:
    """At most so many of `count` positions, evenly spaced."""
    return np.linspace(0, count - 1, min(count, most)).astype(int)


def _mean_square(values: np.ndarray) -> np.ndarray:
    return np.nansum(values**2, axis=1) / np.maximum(np.isfinite(values).sum(axis=1), 1)


def _near_correlations(series: np.ndarray) -> np.ndarray:
    """The level's autocorrelation at lag 1, and the mean over near lags for level and size."""
    lags = range(1, min(_NEAR_LAGS, series.shape[2] // 4) + 1)
    found = np.array([np.einsum("kvs,kvs->kv", series[..., k:], series[..., :-k]) for k in lags])
    return np.array([found[0, 0], *found.mean(axis=0)])
