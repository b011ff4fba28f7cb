"""Whole numbers with more digits than a float holds, such as the ids of H3 cells or of posts.

pandas turns a column of whole numbers into floats as soon as one is missing, which rounds these.
"""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from interplex.core.text import TEXT

#: From here on, neighbouring whole numbers share a float.
LEAST_LONG = 2**53
# As Python spells such a float, and as a spreadsheet saves a number of 12 digits or more.
_ROUNDED = r"^-?(\d\.\d{4,}[eE]\+(1[1-9]|[2-9]\d)|9\d{15}\.0)$"


def has_long(values: Any) -> bool:
    numbers = np.asarray(values)
    return bool(((numbers >= LEAST_LONG) | (numbers <= -LEAST_LONG)).any())


def exact(digits: pd.Series) -> pd.Series:
    """Whole numbers, from their text: as integers that may have gaps, or past 64 bits as text."""
    try:
        numbers = pa.array(digits.str.removeprefix("+")).cast(pa.int64())
    except pa.ArrowInvalid:
        return digits
    return numbers.to_pandas(types_mapper=lambda _: pd.Int64Dtype()).set_axis(digits.index)


def unrounded(frame: pd.DataFrame, original: Callable[[Any], Iterable[Any]]) -> pd.DataFrame:
    """Give back the digits that a new frame's columns lost. `original` has a column's values."""
    for at in np.flatnonzero([dtype == np.float64 for dtype in frame.dtypes]).tolist():
        if has_long(frame.iloc[:, at]):
            values = pd.Series(list(original(frame.columns[at])), frame.index, object)
            if pd.api.types.infer_dtype(values.dropna()) == "integer":
                frame.isetitem(at, exact(values.astype(TEXT)))
    return frame


def frame_of_records(
    records: Sequence[Mapping[Any, Any]], keys: Sequence[Any] | None = None
) -> pd.DataFrame:
    """A row for each record, and a column for each key that any has."""
    frame = pd.DataFrame(records, range(len(records)), keys)
    return unrounded(frame, lambda key: (record.get(key) for record in records))


def first_rounded(ids: pd.Index) -> int | None:
    """The position of the first id that has been through a float, and has lost digits there."""
    cells = pa.array(ids.array)
    if not pc.any(pc.match_substring(cells, ".")).as_py():
        return None
    at = pc.index(pc.match_substring_regex(cells, _ROUNDED), True).as_py()
    return None if at < 0 else at


def rounded_cause(id: str) -> str:
    return (
        f"the id {id} has lost digits as a floating-point number, so different nodes may share it. "
        "Keep the column as text, in a spreadsheet or with dtype=str in pandas."
    )
