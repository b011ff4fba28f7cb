"""Dates as people and data vendors write them."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress

import pandas as pd

from interplex.core.errors import InputError
from interplex.core.ingest.columns import fold

_YEAR_FIRST = r"\d{4}[-/.]\d{1,2}[-/.]\d{1,2}"
_YEAR_LAST = r"(\d{1,2})([-/.])(\d{1,2})\2(\d{4}|\d\d)"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_WORDED = rf"\d{{1,2}}[- ]{_MONTH}[- ,]+\d{{2,4}}|{_MONTH} \d{{1,2}},? \d{{4}}"
_TIME = r"(?:[T ]\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)?(?: ?[ap]m)?)?"
_ZONE = r"(?<=:\d\d)(?:\.\d+)?(Z| ?[+-]\d\d:?\d\d| UTC)$"
_DATE = re.compile(rf"(?:{_YEAR_FIRST}|{_YEAR_LAST}|{_WORDED}){_TIME}\S{{0,7}}(?: UTC)?", re.I)
_COMPACT = r"(?:19|20)\d\d[01]\d[0-3]\d|\d{4}-[01]\d"
_QUARTER = r"(\d{4})[- ]?Q([1-4])|Q([1-4])[- /]?(\d{4})"
#: Months, and how each may be read. "Mar-24" can also be a day.
_MONTHS = {
    rf"{_MONTH}[- ]\d\d": ("%b %y", "%B %y", "%b %d", "%B %d"),
    rf"{_MONTH}[- ]\d{{4}}": ("%b %Y", "%B %Y"),
    r"\d\d?[-/.]\d{4}": ("%m %Y",),
    r"\d{4}[/M]\d\d?": ("%Y %m", "%YM%m"),
}
#: The names of a column of dates, and of one of numbers that tell the time.
DATE_NAMES = ("date", "datetime", "timestamp", "dates", "data", "datum", "tradedate")
CLOCKS = ("time", "year", "day", "week", "month", "step")


def is_clock(name: object) -> bool:
    return fold(name) in (*CLOCKS, *DATE_NAMES)


def written_times(cells: pd.Index) -> pd.Index | None:
    """Times in the order of some dates, months or quarters, or None if they are not all such.

    Of several readings, one in which they rise or fall is taken, or one whose order all share.
    """
    readings = [one for one in _readings(cells) if not one.hasnans]
    steady = (one for one in readings if one.is_monotonic_increasing or one.is_monotonic_decreasing)
    orders = {one.argsort(kind="stable").tobytes() for one in readings}
    return next(steady, readings[0] if len(orders) == 1 else None)


def _readings(cells: pd.Index) -> Iterator[pd.Index]:
    def all_match(pattern: str) -> bool:
        first = re.fullmatch(pattern, cells[0], re.I)
        return first is not None and bool(cells.str.fullmatch(pattern, case=False).all())

    for dayfirst in (False, True) if looks_like_date(cells[0]) else ():
        with suppress(InputError):
            yield parse_dates(cells, str, dayfirst)
    if all_match(_QUARTER):
        parts = cells.str.extract(_QUARTER, flags=re.I).astype(float).fillna(0)
        yield pd.Index(parts @ [4, 1, 1, 4])
    for pattern in filter(all_match, _MONTHS):
        spaced = cells.str.replace(r"[-/. ]+", " ", regex=True)
        yield from (pd.to_datetime(spaced, format=f, errors="coerce") for f in _MONTHS[pattern])


def looks_like_date(cell: str) -> bool:
    return _DATE.fullmatch(cell.strip()) is not None


def is_compact_date(cell: str) -> bool:
    """20240304 and 2024-03, which are dates only under a header that says so."""
    return re.fullmatch(_COMPACT, cell.strip()) is not None


def parse_dates(
    cells: pd.Index, where: Callable[[int], str], dayfirst: bool | None
) -> pd.DatetimeIndex:
    """Read dates, in the order of day and month that `dayfirst` or the dates themselves show.

    Daily stamps keep their local date. Stamps with a time of day and a zone are given in UTC.
    """
    codes, distinct = pd.factorize(cells)
    written = pd.Series(distinct, dtype=object)

    def refuse(wrong: pd.Series, cause: str) -> None:
        if wrong.any():
            at = int(wrong.to_numpy().argmax())
            raise InputError(f"{where(int((codes == at).argmax()))}: {written[at]!r} {cause}")

    refuse(
        written.str.fullmatch(r"\d{5}(\.\d+)?"),
        "looks like a spreadsheet's serial number. Format the column as dates, and save it again.",
    )
    refuse(
        ~(written.map(looks_like_date) | written.map(is_compact_date)).astype(bool),
        "is not a date.",
    )
    parts = written.str.extract(rf"^{_YEAR_LAST}\b(.*)")
    late = parts[0].notna()
    text = written
    if late.any():
        if dayfirst is None:
            days, months = parts[0].astype(float) > 12, parts[2].astype(float) > 12
            # No country writes the month first with dots.
            dayfirst = bool(days.any() or (parts[1][late] == ".").all())
            if not dayfirst and not months.any():
                refuse(
                    late & (parts[0].astype(float) != parts[2].astype(float)),
                    "may give the day or the month first. Say which with dayfirst=True or "
                    "dayfirst=False.",
                )
        parts = parts[late]
        day, month = (parts[0], parts[2]) if dayfirst else (parts[2], parts[0])
        year = parts[3].map(lambda y: y if len(y) == 4 else ("19" if y > "68" else "20") + y)
        text = written.mask(
            late, year + "-" + month.str.zfill(2) + "-" + day.str.zfill(2) + parts[4]
        )
    local = text.str.replace(_ZONE, "", regex=True)
    dates = _convert(local)
    if (local != text).any() and (dates != dates.dt.normalize()).any():
        dates = _convert(text)
    refuse(dates.isna(), "is not a date.")
    return pd.DatetimeIndex(dates.to_numpy()[codes], name="date")


def _convert(text: pd.Series) -> pd.Series:
    dates = pd.to_datetime(text, format="ISO8601", errors="coerce", utc=True).dt.as_unit("us")
    # Left to itself, the general parser would swap a month of 13 with its day.
    other = dates.isna() & ~text.str.match(r"\d{4}[-/.](1[3-9]|[2-9]\d)|\d{8}")
    if other.any():
        worded = pd.to_datetime(text[other], format="mixed", errors="coerce", utc=True)
        dates = dates.fillna(worded.dt.as_unit("us"))
    return dates.dt.tz_localize(None)
