"""Prices: wide tables, long ones, and the downloads of Yahoo, Nasdaq and Stooq."""

import math
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import permutations
from typing import Literal

import numpy as np
import pandas as pd

from interplex.core.errors import InputError, some
from interplex.core.ingest.columns import fold
from interplex.core.ingest.dates import DATE_NAMES, looks_like_date, parse_dates
from interplex.core.ingest.draft import Rule
from interplex.core.ingest.rows import note_lookalikes
from interplex.core.report import Report
from interplex.loaders.samples.calendars import by_day
from interplex.loaders.samples.labels import label_column, labelled_numbers
from interplex.loaders.samples.tables import finished, read_columns
from interplex.loaders.text.binary import is_parquet
from interplex.loaders.text.files import File, Options, Pathlike, check_cells
from interplex.loaders.text.grid import Grid
from interplex.loaders.text.measurements import Columns, merge_repeats

#: The names of a closing price, the best first.
_CLOSES = (
    "adjclose",
    "adjustedclose",
    "adjusted",
    "closelast",
    "close",
    "zamkniecie",
    "price",
    "prc",
)
_FIELDS = (*_CLOSES, "open", "high", "low", "volume", "dividends", "stocksplits", "capitalgains")
_TICKERS = ("ticker", "symbol", "tic", "stock", "permno", "isin", "asset", "code", "name", "id")
#: A move by this factor from one price to the next is reported.
_JUMP = 1.9
#: A day's high is seldom this many times its low.
_DAILY_RANGE = 1.15
_COLUMNS_OF_A_TICKER = range(4, 11)


def read_prices(
    *paths: Pathlike,
    field: str | Literal[False] | None = None,
    duplicates: Rule | None = None,
    dayfirst: bool | None = None,
    decimal: Literal[".", ","] | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read prices from wide tables, long ones, or the downloads of Yahoo, Nasdaq and Stooq.

    Parameters
    ----------
    *paths : path
        The files, which are joined by date. One of a single ticker is named after it.
    field : str or False, optional
        The column to take where a ticker has several: by default the adjusted close, or else the
        close. False says that each column is a ticker.
    duplicates : {"sum", "mean", "min", "max", "first", "last"}, optional
        How to merge different prices of one ticker and date. Without it they are an error.
    dayfirst : bool, optional
        Whether 03/04/2024 is in April, where no other date shows it.
    decimal : {".", ","}, optional
        The decimal mark, where the numbers do not show it.
    encoding : str, default "utf-8"
        The encoding of text.
    sheet : str, optional
        The sheet of a workbook.

    Returns
    -------
    pandas.DataFrame
        A column for each ticker, with the oldest row first and gaps left missing.
        `attrs["report"]` tells what was read, and flags doubtful prices.

    Examples
    --------
    >>> _ = open("A.csv", "w").write("Date,Close\\n2024-03-05,11\\n2024-03-04,10\\n")
    >>> ip.read_prices("A.csv")["A"].tolist()
    [10.0, 11.0]
    """
    listed = [
        each for path in paths for each in (path if isinstance(path, list | tuple) else [path])
    ]
    if not listed:
        raise InputError("read_prices needs at least one file.")
    report, options = Report(), Options(encoding, decimal, sheet)
    files = [File(path, options).unwrapped() for path in listed]
    frames = [_read(file, field, duplicates, dayfirst, report) for file in files]
    frame = frames[0]
    if len(frames) > 1:
        dated = [isinstance(each.index, pd.DatetimeIndex) for each in frames]
        if not all(dated) and not all(each.index.equals(frame.index) for each in frames):
            raise InputError(
                f"{files[dated.index(False)].name} has no dates, and other rows than the rest, so "
                "its prices cannot be lined up with theirs."
            )
        frame = _join_repeats(pd.concat(frames, axis=1, sort=all(dated)), duplicates, report)
    frame = frame.sort_index() if isinstance(frame.index, pd.DatetimeIndex) else frame
    frame = by_day(frame, report)
    report.notes = [*dict.fromkeys(report.notes), *_flags(frame)]
    if (empty := frame.isna().all()).any():
        report.doubt(f"{empty.sum():,} series are empty: {some(frame.columns[empty])}.")
    note_lookalikes("tickers", frame.columns, report)
    frame.attrs["time_series"] = True
    return finished(frame, report)


def _read(
    file: File,
    asked: str | Literal[False] | None,
    rule: str | None,
    dayfirst: bool | None,
    report: Report,
) -> pd.DataFrame:
    field = asked or None
    grid = None if is_parquet(file) else Grid.of(file)
    if grid is not None and len(grid.head) == 1:
        raise InputError(f"{file.name} holds no prices, only {some(grid.head[0].cells)}.")
    columns = None if grid is None else _two_level(grid, field, report)
    if columns is not None:
        frame = labelled_numbers(columns, 0, report, dayfirst)
    else:
        columns = read_columns(file, None, report, grid, (*_TICKERS, *DATE_NAMES))
        folded = [fold(name) for name in columns.names]
        dates = [folded.index(name) for name in DATE_NAMES if name in folded]
        # DATA is the Polish for date, and also a ticker.
        date = next((at for at in dates if at == 0 or folded[at] != "data"), None)
        ticker = next((folded.index(name) for name in _TICKERS if name in folded), None)
        if date is None:
            date = ticker if looks_like_date(columns.names[-1]) else None
            date = label_column(columns, None) if date is None else date
        # Nasdaq writes the month first.
        dayfirst = False if dayfirst is None and "closelast" in folded else dayfirst
        spare = [at for at in range(len(folded)) if at not in (date, ticker)]
        fields = _suffixes([columns.names[at] for at in spare])
        if fields is not None and date is not None and ticker is None:
            chosen_field = field if _price(fields, field, file, Report()) is not None else fields[0]
            tickers = [re.sub(r"[._][^._]+$", "", columns.names[at]) for at in spare]
            columns = replace(columns.only([date, *spare]), names=["date", *tickers])
            columns = _best_fields(columns, ["", *fields], chosen_field, report)
            return _join_repeats(
                labelled_numbers(columns, 0, report, dayfirst), rule, report, columns
            )
        price = None if asked is False else _price(columns.names, field, file, report)
        if ticker is not None and ticker != date and (price is not None or columns.is_text(ticker)):
            if date is None or (price is None and len(spare) != 1):
                raise InputError(
                    f"{file.name} has tickers in a column, so it needs a column of dates and one "
                    f"of prices, which field= can name. Its columns: {some(columns.names, 20)}."
                )
            chosen = spare[0] if price is None else price
            return _long(columns, date, ticker, chosen, rule, dayfirst, report)
        if price is not None:
            kept = [price] if date is None else [date, price]
            names = ["date", re.sub(r"_d$", "", file.stem)][-len(kept) :]
            columns = replace(columns.only(kept), names=names)
            date = None if date is None else 0
        frame = labelled_numbers(columns, date, report, dayfirst)
        if asked is None and _is_one_ticker(frame.to_numpy()):
            raise InputError(
                f"{file.name}: the columns {some(frame.columns)} look like one ticker's open, "
                "high, low and close. Name the close with field= (--field), or say field=False "
                "(--all-columns) if each is a ticker."
            )
    lines = columns.rows.frame.index
    if isinstance(frame.index, pd.RangeIndex) and (gaps := lines[-1] - lines[0] + 1 - len(lines)):
        report.notes.append(f"{file.name} has no dates, and {gaps:,} blank lines count as no day.")
    frame = _join_repeats(frame, rule, report, columns)
    if all(map(looks_like_date, frame.columns)):
        frame = frame.T.set_axis(parse_dates(frame.columns, lambda _: file.name, dayfirst))
    return frame


def _is_one_ticker(prices: np.ndarray) -> bool:
    """Whether two columns always lie between a high and a low that are close together."""
    prices = prices[(prices > 0).all(axis=1)]
    if prices.shape[1] not in _COLUMNS_OF_A_TICKER or not len(prices):
        return False
    for low, high in permutations(prices.T, 2):
        between = ((low[:, None] <= prices) & (prices <= high[:, None])).all(axis=0)
        if between.sum() >= 4 and np.median(high / low) < _DAILY_RANGE:
            return True
    return False


def _suffixes(names: list[str]) -> list[str] | None:
    """The fields of columns such as AAPL.Open and AAPL.Close, if all are named so."""
    fields = [re.sub(r".+[._]", "", name) if re.search("[._]", name) else "" for name in names]
    return fields if fields and all(fold(name) in _FIELDS for name in fields) else None


def _price(names: Sequence[str], field: str | None, file: File, report: Report) -> int | None:
    folded = [fold(name) for name in names]
    at = next((folded.index(n) for n in ([fold(field)] if field else _CLOSES) if n in folded), None)
    if at is None and field:
        raise InputError(f"{file.name} has no field {field!r}: {some(dict.fromkeys(names), 20)}.")
    if at is None and {"open", "high", "low"} <= set(folded):
        raise InputError(f"{file.name} has no closing price. Name a column with field=.")
    if at is not None:
        report.notes.append(f"Prices are from the column {names[at]!r}.")
    return at


def _two_level(grid: Grid, field: str | None, report: Report) -> Columns | None:
    """yfinance's header: a row of fields and a row of tickers, either way round."""
    rows = [record.cells for record in grid.head]
    at = next(
        (at for at, row in enumerate(rows[:6]) if len(row) > 1 and fold(row[1]) in _FIELDS), None
    )
    if at is None:
        return None
    for other in (at + 1, at - 1):
        tickers = rows[other] if 0 <= other < len(rows) else []
        if len(tickers) != len(rows[at]) or fold(tickers[0]) not in ("ticker", "symbols", ""):
            continue
        if fold(tickers[1]) and _price(rows[at][1:], field, grid.file, Report()) is not None:
            first = max(at, other) + 1
            first += first < len(rows) and fold(rows[first][0]) in DATE_NAMES
            columns = Columns.of_grid(grid, first, ["date", *map(str.strip, tickers[1:])], [0])
            return _best_fields(columns, rows[at], field, report)
    return None


def _best_fields(columns: Columns, fields: list[str], field: str | None, report: Report) -> Columns:
    """Each ticker's best price among those that it has. A failed ticker has a field of its own."""
    ranks = {name: rank for rank, name in enumerate([fold(field)] if field else _CLOSES)}
    prices = [at for at in range(1, len(columns.names)) if fold(fields[at]) in ranks]
    empty = dict(zip(prices, np.isnan(columns.numbers(prices)).all(axis=1), strict=True))
    best: dict[str, int] = {}
    for at in sorted(prices, key=lambda at: (empty[at], ranks[fold(fields[at])])):
        best.setdefault(columns.names[at], at)
    for name in dict.fromkeys(fields[at] for at in best.values() if not empty[at]):
        report.notes.append(f"Prices are from the column {name!r}.")
    return columns.only([0, *best.values()])


def _long(
    columns: Columns,
    date: int,
    ticker: int,
    price: int,
    rule: str | None,
    dayfirst: bool | None,
    report: Report,
) -> pd.DataFrame:
    tickers = columns.labels(ticker)
    if (tickers == "").any():
        raise columns.rows.error((tickers == "").argmax(), "the row has no ticker.")
    if not len(tickers):
        raise InputError(f"{columns.rows.origin} holds no prices.")
    dates = parse_dates(columns.labels(date), columns.rows.where, dayfirst)
    index = pd.MultiIndex.from_arrays([dates, tickers])
    check_cells(columns.rows.origin, math.prod(index.levshape), len(index))
    prices = pd.DataFrame({"price": columns.numbers([price])[0]}, index=index)
    prices = _distinct_rows(prices, columns, rule, report)
    return prices["price"].unstack()[tickers.unique()]


def _distinct_rows(
    frame: pd.DataFrame, columns: Columns, rule: str | None, report: Report
) -> pd.DataFrame:
    """Rows that repeat exactly are one. Others of the same label need a rule."""
    rows = columns.rows
    if frame.index.has_duplicates and rule is None:
        values = frame.set_axis(range(frame.shape[1]), axis=1)
        copies = values.reset_index(allow_duplicates=True).duplicated().to_numpy()
        report.add("duplicates", copies.sum())
        frame, rows = frame[~copies], rows.holding(rows.frame[~copies])
    return merge_repeats(frame, rows, rule, report)


def _join_repeats(
    frame: pd.DataFrame, rule: str | None, report: Report, columns: Columns | None = None
) -> pd.DataFrame:
    """Leave one row for each date, and one column for each ticker whose columns agree."""
    if columns is not None:
        frame = _distinct_rows(frame, columns, rule, report)
    if frame.columns.is_unique:
        return frame
    by_ticker = frame.T.groupby(level=0, sort=False)
    if rule is None and (differ := (by_ticker.max() > by_ticker.min()).stack()).any():
        ticker, date = differ.idxmax()
        where = "the files" if columns is None else columns.rows.origin
        raise InputError(
            f"In {where}, {ticker!r} has two prices for {str(date).removesuffix(' 00:00:00')}. "
            "Merge them with duplicates=: first, last, mean, min or max."
        )
    if rule in (None, "first", "last"):
        return by_ticker.agg(rule or "first").T
    return merge_repeats(frame.T, None, rule, report).T


def _flags(frame: pd.DataFrame) -> list[str]:
    """Point out what may be wrong. Nothing is repaired."""
    ratio = (frame / frame.ffill().shift()).to_numpy()
    flagged = {
        "A price is infinite or not positive in": ((frame <= 0) | (frame == np.inf))
        .any()
        .to_numpy(),
        f"A price moves by a factor of {_JUMP} or more, as at an unadjusted split, in": (
            (ratio >= _JUMP) | (ratio <= 1 / _JUMP)
        ).any(axis=0),
    }
    notes = [
        f"{what} {mask.sum():,} series: {some(frame.columns[mask])}."
        for what, mask in flagged.items()
        if mask.any()
    ]
    empty = np.count_nonzero(frame.isna().all(axis=1))
    return notes + [f"{empty:,} rows have no price at all."] * bool(empty)
