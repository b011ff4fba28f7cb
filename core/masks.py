"""A user's choice of rows, as a mask or as positions."""

from typing import Any

import numpy as np
import pandas as pd

from interplex.core.errors import InputError, some

FLAG_HINT = "For a flag of 0 and 1, pass `flag == 1`."


def is_mask(values: Any) -> bool:
    """Whether an array or a Series holds booleans, perhaps with gaps."""
    return values.dtype == bool or pd.api.types.infer_dtype(values) == "boolean"


def as_mask(values: Any, count: int, what: str) -> np.ndarray:
    """One boolean for each of the rows 0, 1, ... A Series is aligned, and a gap is False."""
    if values.shape != (count,):
        raise InputError(f"The mask has {values.size:,} values, for {count:,} {what}.")
    if isinstance(values, np.ndarray) and values.dtype == bool:
        return values
    series, rows = pd.Series(values, dtype="boolean"), pd.RangeIndex(count)
    if not series.index.equals(rows):
        if isinstance(series.index, pd.MultiIndex) or not rows.isin(series.index).all():
            labels = some(series.index.get_level_values(-1), 3)
            raise InputError(
                f"The mask's index ({labels}) is not that of the table of {what}. "
                "If its values are in that table's order, pass `mask.to_numpy()`."
            )
        series = series.reindex(rows)
    return series.to_numpy(bool, na_value=False)


def chosen_rows(choice: Any, count: int, what: str) -> np.ndarray | slice:
    """A mask, a slice or distinct positions, as NumPy takes them."""
    if isinstance(choice, slice):
        return choice
    values = choice if isinstance(choice, pd.Series) else np.asarray(choice)
    if values.ndim == 1 and not len(values):
        # An empty list has no type, but an empty mask may be of the wrong length.
        return as_mask(values, count, what) if values.dtype == bool else np.empty(0, np.int64)
    if values.ndim and is_mask(values):
        return as_mask(values, count, what)
    positions = np.asarray(values)
    if positions.ndim != 1 or positions.dtype.kind not in "iu":
        raise InputError(
            f"Choose {what} by a mask of booleans, or a list of positions. {FLAG_HINT}"
        )
    for position in (int(positions.min()), int(positions.max())):
        if not -count <= position < count:
            raise InputError(f"There is no position {position} among {count:,} {what}.")
    taken = np.zeros(count, bool)
    taken[positions] = True
    if np.count_nonzero(taken) < len(positions):
        raise InputError(f"The positions name some {what} more than once. {FLAG_HINT}")
    return positions
