"""A table that knows where its rows came from, and its cells as ids."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from interplex.core.errors import InputError, some
from interplex.core.ingest.long_numbers import LEAST_LONG, unrounded
from interplex.core.report import Report
from interplex.core.text import TEXT

ARROW_TEXT = pa.large_string()
SKIP_HINT = "To set such rows aside, pass skip_invalid=True (--skip-invalid)."
_MANY_ROWS = 100_000


@dataclass(frozen=True, eq=False)
class Rows:
    """A table whose index holds the numbers by which messages name its rows."""

    frame: pd.DataFrame
    origin: str
    unit: str = "row"
    #: Whether the cells are text as someone typed it, still to be trimmed and given types.
    raw: bool = False
    #: The decimal mark, where the user has named it.
    decimal: str | None = None
    #: Turns a number in the index into a line, where that takes another pass over the file.
    find_line: Callable[[int], int] | None = None

    def __len__(self) -> int:
        return len(self.frame)

    def holding(self, frame: pd.DataFrame) -> "Rows":
        return replace(self, frame=frame)

    def assign(self, **columns: Any) -> "Rows":
        """Set columns. A string fills its column, at the cost of one byte for each row."""
        for name, value in columns.items():
            if isinstance(value, str):
                columns[name] = pd.Categorical.from_codes(np.zeros(len(self), np.int8), [value])
        return self.holding(self.frame.assign(**columns))

    def where(self, *positions: Any) -> str:
        labels = [self.frame.index[position] for position in positions]
        numbers = " and ".join(map(str, map(self.find_line, labels) if self.find_line else labels))
        return f"{self.origin}, {self.unit}{'s' * (len(positions) > 1)} {numbers}"

    def error(self, position: Any, cause: str) -> InputError:
        return InputError(f"{self.where(position)}: {cause}")


def skip_hint(bad: np.ndarray, otherwise: str) -> str:
    """Setting rows aside is no advice where most are bad: then the table is being misread."""
    return otherwise if bad.sum() > max(1, len(bad) / 2) else SKIP_HINT


def as_rows(table: Any, what: str) -> Rows:
    """Take a user's DataFrame, or anything that pandas makes one of."""
    try:
        frame = table if isinstance(table, pd.DataFrame) else _frame(table)
    except (TypeError, ValueError):
        raise InputError(f"{what} must be a DataFrame, not {type(table).__name__}.") from None
    return Rows(frame.rename(columns=str), what)


def _frame(table: Any) -> pd.DataFrame:
    table = list(table) if isinstance(table, Iterator) else table
    return unrounded(pd.DataFrame(table), lambda name: pd.DataFrame(table, dtype=object)[name])


def as_text(column: pd.Series | pd.Index) -> pa.ChunkedArray:
    """Each value as text, and "" where there is none."""
    if column.dtype.kind == "f" or not isinstance(column.dtype, pd.StringDtype):
        # pandas turns a column of whole numbers into floats as soon as one is missing.
        whole = column.dtype.kind == "f" and (abs(column.dropna()) < LEAST_LONG).all()
        whole = whole and (column.dropna() % 1 == 0).all()
        column = (column.astype("Int64") if whole else column).astype(TEXT)
    cells = pa.array(column.array)
    cells = (cells if isinstance(cells, pa.ChunkedArray) else pa.chunked_array([cells])).cast(
        ARROW_TEXT
    )
    return cells.fill_null("") if cells.null_count else cells


def among(texts: pd.Series | pd.Index, others: pd.Series | pd.Index) -> np.ndarray:
    """`isin` for text, without the loop over `others` that pandas runs in Python."""
    return pc.is_in(as_text(texts), as_text(others)).to_numpy()


def tidy(cells: Any) -> Any:
    """Drop the differences that nobody can see: outer spaces, and how accents are composed."""
    cells = pc.utf8_trim_whitespace(cells)
    if pc.all(pc.string_is_ascii(cells), min_count=0).as_py():
        return cells
    return as_text(text_series(cells).str.normalize("NFC").astype(TEXT))


def note_lookalikes(what: str, names: pd.Index, report: Report) -> None:
    """Point out names that are kept apart, though one may be a slip for the other."""
    cells = as_text(names)
    if pc.all(pc.ascii_is_decimal(cells), min_count=0).as_py():
        return
    if not pc.all(pc.string_is_ascii(cells)).as_py():
        cells = pc.utf8_normalize(cells, "NFKC")
    codes, plain = _dictionary(pc.utf8_rtrim(pc.utf8_lower(cells), "."))
    if len(plain) < len(names):
        alike = some(names[codes == (np.bincount(codes) > 1).argmax()])
        report.doubt(f"Some {what} look alike but are kept apart, such as {alike}.")


def text_series(cells: Any, index: pd.Index | None = None) -> pd.Series:
    return pd.Series(pd.array(cells, dtype=TEXT), index=index)


def encode(tables: Sequence[Rows], *names: str) -> tuple[list[np.ndarray], pd.Index]:
    """Number the distinct texts of some columns. Give each column's codes, over all the tables.

    A table without the column counts as blank. Only distinct values are turned into tidy text.
    """
    jobs = [(rows, name) for name in names for rows in tables]
    if len(jobs) > 1 and sum(map(len, tables)) > _MANY_ROWS:
        with ThreadPoolExecutor(pa.cpu_count()) as pool:
            parts = list(pool.map(_distinct, jobs))
    else:
        parts = list(map(_distinct, jobs))
    chunks = [chunk for _, values in parts for chunk in values.chunks]
    shared, texts = _dictionary(pa.chunked_array(chunks, ARROW_TEXT))
    starts = np.cumsum([0, *(len(values) for _, values in parts)])
    codes = [shared[start:][own] for start, (own, _) in zip(starts, parts, strict=False)]
    columns = [codes[at * len(tables) : (at + 1) * len(tables)] for at in range(len(names))]
    return [join(column, np.int32) for column in columns], pd.Index(text_series(texts))


def texts_of(rows: Rows, name: str) -> pd.Index:
    """A column as tidy text, which is blank if the table lacks it."""
    [codes], texts = encode([rows], name)
    return texts[codes]


def join(arrays: Sequence[np.ndarray], dtype: type) -> np.ndarray:
    """Concatenate any number of arrays, and copy nothing if there is only one."""
    return arrays[0] if len(arrays) == 1 else np.concatenate([np.empty(0, dtype), *arrays])


def groups(codes: np.ndarray, count: int) -> list[np.ndarray]:
    """For each code below `count`, the positions that hold it, in order."""
    if count == 1:
        return [np.arange(len(codes))]
    # A stable sort of small integers is a radix sort.
    order = np.argsort(codes.astype(np.min_scalar_type(count)), kind="stable")
    return np.split(order, np.cumsum(np.bincount(codes, minlength=count))[:-1])[:count]


def _distinct(job: tuple[Rows, str]) -> tuple[np.ndarray, pa.ChunkedArray]:
    rows, name = job
    if name not in rows.frame:
        return np.zeros(len(rows), np.int8), pa.chunked_array([[""]], ARROW_TEXT)
    column = rows.frame[name]
    if isinstance(column.dtype, pd.StringDtype) or column.dtype == object:
        cells = as_text(column)
        codes, values = _small_numbers(cells) or _dictionary(cells)
    else:
        codes, uniques = pd.factorize(column, use_na_sentinel=False)
        values = as_text(uniques)
    return codes, tidy(values) if rows.raw else values


def _small_numbers(cells: pa.ChunkedArray) -> tuple[np.ndarray, pa.ChunkedArray] | None:
    """`_dictionary` without hashing, for a long column of ids such as 0, 1 and 2."""
    if len(cells) < _MANY_ROWS or not cells[0].as_py().isdecimal():
        return None
    lengths = pc.binary_length(cells)
    if pc.max(lengths).as_py() > 9 or not pc.all(pc.ascii_is_decimal(cells)).as_py():
        return None
    numbers = cells.cast(pa.int64()).to_numpy()
    if numbers.max() > 2 * len(cells):
        return None
    counts = np.bincount(numbers)
    used = np.flatnonzero(counts)
    texts = pa.array(used).cast(ARROW_TEXT)
    # The lengths add up only if no id has a leading zero.
    if (pc.binary_length(texts).to_numpy() * counts[used]).sum() != pc.sum(lengths).as_py():
        return None
    return np.cumsum(counts > 0, dtype=np.int32).take(numbers) - 1, pa.chunked_array([texts])


def _dictionary(cells: pa.ChunkedArray) -> tuple[np.ndarray, pa.ChunkedArray]:
    if not len(cells):
        return np.empty(0, np.int32), cells
    chunks = pc.dictionary_encode(cells).chunks
    codes = join([chunk.indices.to_numpy() for chunk in chunks], np.int32)
    return codes, pa.chunked_array([chunks[-1].dictionary])
