"""Columns of tables as properties, and back."""

import datetime
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from neo4j import time

from interplex.core.errors import InputError
from interplex.core.text import TEXT
from interplex.cypher.encoding.packing import objects


@dataclass(frozen=True, eq=False)
class Column:
    """Values that Neo4j can store. A row that is not `present` gets no property."""

    values: np.ndarray
    present: np.ndarray
    #: Dates and times travel as ISO text, and the server's function of this name reads them.
    cast: str = ""
    #: Whether every row has the same value, which then travels once.
    uniform: bool = False

    def __getitem__(self, rows: Any) -> "Column":
        return replace(self, values=self.values[rows], present=self.present[rows])

    def where(self, mask: np.ndarray) -> "Column":
        return replace(self, present=self.present & mask)

    def spread(self, rows: np.ndarray, count: int) -> "Column":
        """A longer column, with these values at `rows` and gaps elsewhere."""
        values, present = np.zeros(count, self.values.dtype), np.zeros(count, bool)
        values[rows], present[rows] = self.values, self.present
        return replace(self, values=values, present=present)

    def expression(self, parameter: str) -> str:
        """The Cypher for the value of row `i`."""
        value = f"${parameter}" if self.uniform else f"${parameter}[i]"
        return f"{self.cast}({value})" if self.cast else value

    def parameter(self) -> Any:
        if self.uniform:
            return self.values[0]
        if self.present.all():
            return self.values
        return np.where(self.present, self.values.astype(object), np.array(None))

    def sizes(self) -> np.ndarray:
        """Roughly the bytes that each row adds to a transaction."""
        sizes = 150 * self.present
        if self.values.dtype == object and not self.uniform:
            lengths = (len(one) if hasattr(one, "__len__") else 0 for one in self.values)
            sizes += 8 * np.fromiter(lengths, np.int64, len(sizes))
        return sizes


def constant(value: Any, count: int) -> Column:
    """The same text, number or time in every row."""
    one = encode(objects([value]))
    return Column(np.repeat(one.values, count), np.ones(count, bool), one.cast, uniform=True)


def join(columns: list[Column]) -> Column:
    """Put columns of one type end to end."""
    if len(columns) == 1:
        return columns[0]
    values = np.concatenate([column.values for column in columns])
    return Column(values, np.concatenate([column.present for column in columns]), columns[0].cast)


def encode(data: Any, name: object = "") -> Column:
    """Check a column and make it storable. What fails must fail here, before a write begins."""
    if isinstance(data, np.ndarray) and data.ndim == 1 and data.dtype.kind in "fib":
        return Column(data, data == data)
    if isinstance(data, np.ndarray) and data.ndim == 2:
        data = objects(data)
    series = pd.Series(data, dtype=object if getattr(data, "dtype", None) == "O" else None)
    if isinstance(series.dtype, pd.CategoricalDtype):
        series = series.astype(object)
    present = series.notna().to_numpy()
    kind = series.dtype.kind
    if kind in "fib" or (kind == "u" and not (series >= 2**63).any()):
        plain = {"f": np.float64, "b": np.bool_}.get(kind, np.int64)
        return Column(series.to_numpy(plain, na_value=plain(0)), present)
    values = series.to_numpy(object, copy=True)
    values[~present] = None
    if isinstance(series.dtype, pd.StringDtype) or pd.api.types.infer_dtype(values) == "string":
        return Column(values, present)
    given = values[present]
    casts = {_cast(value) for value in given}
    if len(casts) == 1 and (cast := casts.pop()):
        values[present] = [_iso(value) for value in given]
        return Column(values, present, cast)
    values[present] = objects([_storable(value, name) for value in given])
    return Column(values, present)


def _cast(value: Any) -> str:
    local = "local" if getattr(value, "tzinfo", None) is None else ""
    if isinstance(value, datetime.datetime):
        return f"{local}datetime"
    if isinstance(value, datetime.date):
        return "date"
    if isinstance(value, datetime.time):
        return f"{local}time"
    return "duration" if isinstance(value, datetime.timedelta) else ""


def _iso(value: Any) -> str:
    if not isinstance(value, datetime.timedelta):
        return value.isoformat()
    nanoseconds = pd.Timedelta(value).value
    seconds, fraction = divmod(abs(nanoseconds), 10**9)
    return f"PT{'-' if nanoseconds < 0 else ''}{seconds}.{fraction:09d}S"


def _storable(value: Any, name: object) -> Any:
    if isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype.kind in "fib":
        return value
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, str | float | bytes) or (isinstance(value, int) and abs(value) < 2**63):
        return value
    if isinstance(value, list | tuple):
        items = [_storable(item, name) for item in value]
        types = set(map(type, items))
        if types <= {int, float} or types in ({str}, {bool}):
            return items
    raise InputError(
        f"Column {name!r} holds {value!r:.60}, which Neo4j cannot store. A column may hold text, "
        "64-bit numbers, booleans and flat lists of one of those, or else dates or times alone."
    )


def describe(series: pd.Series) -> Any:
    """What `decode` needs to give a column its type back."""
    if isinstance(series.dtype, pd.CategoricalDtype):
        return {"categories": series.cat.categories.tolist(), "ordered": series.cat.ordered}
    return str(series.dtype)


def decode(values: list[Any], described: Any = None) -> pd.Series:
    """Make a column from properties, with NaN for gaps. Edits in Cypher may widen its type."""
    if described == "float64" or described == "int64":
        numbers = np.array(values) if set(map(type, values)) <= {int, float} else None
        if numbers is not None and (described == "float64" or numbers.dtype == np.int64):
            return pd.Series(numbers, dtype=described)
    loose = objects(values)
    loose[pd.isna(loose)] = None
    if pd.api.types.infer_dtype(loose) not in ("string", "integer", "floating", "boolean"):
        loose = objects([native(value) for value in loose])
    series = pd.Series(loose, dtype=object)
    if isinstance(described, dict):
        if series.dropna().isin(described["categories"]).all():
            return series.astype(pd.CategoricalDtype(**described))
    elif described == "object":
        return series
    elif described is not None:
        try:
            typed = series.astype(TEXT if described == "str" else described)
            known = series.notna()
            if typed.notna().equals(known) and (typed[known].astype(object) == series[known]).all():
                return typed
        except (TypeError, ValueError, OverflowError):
            pass
    held = pd.api.types.infer_dtype(loose)
    if series.hasnans and held in ("integer", "boolean"):
        return series.astype("Int64" if held == "integer" else "boolean")
    return series.astype(TEXT) if held == "string" else series.infer_objects()


def overlay(old: pd.DataFrame, new: pd.DataFrame, rows: np.ndarray) -> pd.DataFrame:
    """Put the rows of `new` at places in `old` or past its end. A gap leaves the old value."""
    columns = {}
    for name in dict.fromkeys([*old, *new]):
        values = np.full(max(len(old), rows.max(initial=-1) + 1), None)
        if name in old:
            values[: len(old)] = old[name].to_numpy(object)
        if name in new:
            given = new[name].notna().to_numpy()
            values[rows[given]] = new[name].to_numpy(object)[given]
        columns[name] = decode(values.tolist(), describe((old if name in old else new)[name]))
    return pd.DataFrame(columns)


def native(value: Any) -> Any:
    """Turn the driver's dates, times and durations into those of Python and pandas."""
    if isinstance(value, time.DateTime):
        moment = pd.Timestamp(value.to_native())
        rest = value.nanosecond % 1000
        return moment + pd.Timedelta(rest, "ns") if rest else moment
    if isinstance(value, time.Date | time.Time):
        return value.to_native()
    if isinstance(value, time.Duration) and not value.months:
        return pd.Timedelta(days=value.days, seconds=value.seconds, nanoseconds=value.nanoseconds)
    return value
