"""Check tables of samples by variables, dense or sparse, and give them one shape."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, TypeAlias, TypeVar

import numpy as np
import pandas as pd
from scipy import sparse

from interplex.analytics.kernels.parallel import map_tasks, spans
from interplex.core.errors import InputError, some
from interplex.core.nodes import DEFAULT_KIND
from interplex.core.text import TEXT

#: No estimate rests on fewer samples.
FEWEST_SAMPLES = 3
#: Variables are worked on in dense pieces of about so many values, which fit in the cache.
_PIECE_VALUES = 2**17
_MAPPED_VALUES = 2**20
#: Fewer variables would not repay reading the covariates for them.
_FEWEST_IN_PIECE = 4
#: The key of `DataFrame.attrs` that marks a table as a time series.
TIME_SERIES = "time_series"
#: The key that tells of how many series the mean was taken out: a number, or one for each series.
MARKET_SERIES = "market_series"

Out = TypeVar("Out")


class Annotated(Protocol):
    """An AnnData or a MuData, which are known by their parts since they are optional."""

    @property
    def obs(self) -> Any: ...
    @property
    def var(self) -> Any: ...


TableLike: TypeAlias = pd.DataFrame | np.ndarray | sparse.sparray | sparse.spmatrix | Annotated
Tables: TypeAlias = TableLike | Mapping[str, TableLike]
#: One row for each variable. A dense array has NaN for a missing value.
Values: TypeAlias = np.ndarray | sparse.csr_array


@dataclass(frozen=True, eq=False)
class Measurements:
    """Values, with what is known of their variables and samples."""

    values: Values
    variables: pd.Index
    samples: pd.Index
    #: Columns that describe the samples and the variables, by position.
    obs: pd.DataFrame | None = None
    var: pd.DataFrame | None = None
    attrs: dict[Any, Any] = field(default_factory=dict)
    #: Each variable's share in a total that is taken out: the depth, or the market.
    shares: np.ndarray | None = None

    @classmethod
    def of(cls, data: Any, name: str = "the table") -> "Measurements":
        if hasattr(data, "obs_names") and hasattr(data, "X"):
            if (matrix := data.to_memory().X if data.isbacked else data.X) is None:
                raise InputError(f"There are no values in {name}: its X is empty.")
            _check_distinct(data.var_names, name)
            values = cls.of(matrix, name).values
            return cls(values, data.var_names, data.obs_names, data.obs, data.var)
        if sparse.issparse(data):
            return cls(_sparse_values(data, name), *map(pd.RangeIndex, data.shape[::-1]))
        frame = as_table(data, name)
        shares = None
        if series := frame.attrs.get(MARKET_SERIES):
            variances = frame.var().fillna(0).to_numpy()
            if isinstance(series, dict):
                series = frame.columns.map(series).fillna(min(series.values())).to_numpy()
            shares = variances / (variances.mean() or 1) / series
        return cls(
            values_of(frame), frame.columns, flat(frame.index), attrs=frame.attrs, shares=shares
        )

    def on_variables(self, at: np.ndarray) -> "Measurements":
        var = None if self.var is None else self.var.iloc[at]
        shares = None if self.shares is None else self.shares[at]
        values, variables = _taken(self.values, at, 0), self.variables[at]
        return replace(self, values=values, variables=variables, var=var, shares=shares)

    def on_samples(self, at: np.ndarray) -> "Measurements":
        obs = None if self.obs is None else self.obs.iloc[at]
        return replace(self, values=columns_of(self.values, at), samples=self.samples[at], obs=obs)


def tables_by_kind(given: Any) -> dict[str, Measurements]:
    """One table, a dict of tables or a MuData, in the order of the kinds' names."""
    given = given if isinstance(given, Mapping) else {DEFAULT_KIND: given}
    if not given or not all(isinstance(kind, str) and kind for kind in given):
        raise InputError("Give a table, or a dict from each kind's name to its table.")
    found: list[tuple[str, Any]] = []
    for kind, data in given.items():
        found += _modalities(data) if hasattr(data, "obsmap") else [(kind, data)]
    tables = {
        kind: data if isinstance(data, Measurements) else Measurements.of(data, f"table {kind!r}")
        for kind, data in sorted(found, key=lambda each: each[0])
    }
    if len(tables) < len(found):
        raise InputError(f"Tables and modalities have the same name: {some(dict(found))}.")
    return tables


def _modalities(data: Any) -> Iterator[tuple[str, Measurements]]:
    """The tables of a MuData, each with the whole's `obs` before its own."""
    for kind, part in data.mod.items():
        table = Measurements.of(part, f"table {kind!r}")
        yield (
            kind,
            replace(table, obs=pd.concat([data.obs.reindex(table.samples), part.obs], axis=1)),
        )


def as_table(data: Any, name: str = "the table") -> pd.DataFrame:
    """Check that the data are numbers, with samples in rows and distinct variables in columns."""
    try:
        table = data if isinstance(data, pd.DataFrame) else pd.DataFrame(data, copy=False)
    except (ValueError, TypeError):
        raise InputError(f"Expected {name} as a DataFrame, not {type(data).__name__}.") from None
    if table.empty:
        raise InputError(f"There are no values in {name}.")
    if table.columns.nlevels > 1:
        table = table.set_axis(_one_level(table.columns, name), axis=1)
    _check_distinct(table.columns, name)
    if not all(map(pd.api.types.is_numeric_dtype, set(table.dtypes))):
        text = table.select_dtypes(exclude=["number", "bool"]).columns
        raise InputError(
            f"Columns of {name} are not numbers: {some(text)}. Sample ids belong in the index."
        )
    return table


def _one_level(columns: pd.Index, name: str) -> pd.Index:
    """Of columns on several levels, as a download of one field has, the level that varies."""
    levels = [columns.get_level_values(at) for at in range(columns.nlevels)]
    varying = [level for level in levels if level.nunique() > 1]
    if len(varying) > 1:
        raise InputError(
            f"The columns of {name} have {columns.nlevels} levels, such as {columns[0]}. Take one "
            f"part, as table[{levels[0][0]!r}] does, or join the levels' names."
        )
    return (varying or levels)[-1]


def values_of(table: pd.DataFrame) -> np.ndarray:
    """One row for each variable, with NaN for a missing value."""
    values = table.to_numpy(dtype=float).T
    if (infinite := np.isinf(values).any(axis=1)).any():
        raise InputError(
            f"Variables have infinite values: {some(table.columns[infinite])}. "
            "Replace them, or mark them as missing."
        )
    return values


def flat(ids: pd.Index) -> pd.Index:
    """Ids of several levels, joined into one."""
    return ids.map(lambda parts: " ".join(map(str, parts))) if ids.nlevels > 1 else ids


def dense(values: Values) -> np.ndarray:
    """The values as rows of 64-bit floats."""
    return np.ascontiguousarray(
        values if isinstance(values, np.ndarray) else values.toarray(), float
    )


def columns_of(values: Values, samples: np.ndarray) -> Values:
    return _taken(values, samples, 1)


def map_pieces(function: Callable[[np.ndarray], Out], values: Values) -> Iterator[Out]:
    """Apply a function to dense pieces of a few variables each, on all threads."""
    count, samples = values.shape
    pieces = spans(count, max(_FEWEST_IN_PIECE, _PIECE_VALUES // samples))
    return map_tasks(lambda whole, span: function(dense(whole[slice(*span)])), values, pieces)


def mapped(values: Values, function: Callable[[np.ndarray, Any], np.ndarray]) -> Values:
    """Apply a function of values and their samples, which must keep a sparse table's 0."""
    if isinstance(values, np.ndarray):
        return function(values, slice(None))
    data = np.empty(values.nnz, np.float32)
    for span in spans(values.nnz, _MAPPED_VALUES):
        data[slice(*span)] = function(values.data[slice(*span)], values.indices[slice(*span)])
    return sparse.csr_array((data, values.indices, values.indptr), values.shape)


def _taken(values: Values, positions: np.ndarray, axis: int) -> Values:
    if np.array_equal(positions, np.arange(values.shape[axis])):
        return values
    if isinstance(values, np.ndarray):
        return values.take(positions, axis)
    return values[:, positions] if axis else values[positions]


def _check_distinct(variables: pd.Index, name: str) -> None:
    if len(repeated := variables[variables.astype(TEXT).duplicated()]):
        raise InputError(f"Variables stand twice in {name}: {some(repeated.unique())}.")


def _sparse_values(matrix: Any, name: str) -> sparse.csr_array:
    if matrix.ndim != 2 or 0 in matrix.shape:
        raise InputError(f"Expected {name} with samples in rows, but its shape is {matrix.shape}.")
    values = sparse.csr_array(matrix.T)
    if not values.has_canonical_format:
        values = values.copy()
        values.sum_duplicates()
    if not np.isfinite(values.data).all():
        raise InputError(
            f"There are missing or infinite values in {name}, which is sparse. "
            "Only a dense table can have gaps."
        )
    return values
