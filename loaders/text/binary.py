"""Excel workbooks and Parquet files."""

import csv
import io
import warnings
from datetime import datetime, time
from itertools import chain, islice
from typing import Any

import pandas as pd
import pyarrow as pa

from interplex.core.errors import InputError, some
from interplex.core.ingest.columns import fold
from interplex.core.ingest.long_numbers import LEAST_LONG, unrounded
from interplex.core.ingest.rows import Rows
from interplex.loaders.text.files import File, check_cells, check_expansion, check_size, damaged

#: As many as Excel allows. A sheet may number a row as it likes, and all before it count.
MAX_SHEET_ROWS = 2**20


def is_parquet(file: File) -> bool:
    return file.suffix in (".parquet", ".pq") or (
        file.starts_with(b"PAR1") and file.data.endswith(b"PAR1")
    )


def read_parquet(file: File) -> pd.DataFrame:
    import pyarrow.parquet as pq

    # A damaged description of the pandas index shows as any of these.
    with damaged(file.name, "Parquet file", LookupError, TypeError, AttributeError):
        parquet = pq.ParquetFile(io.BytesIO(file.data))
        about = parquet.metadata
        size = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
        check_size(file.name, size)
        check_cells(file.name, about.num_rows * about.num_columns, len(file.data))
        table = parquet.read()
        if any(one.null_count and pa.types.is_integer(one.type) for one in table.columns):
            return unrounded(table.to_pandas(), lambda name: table[str(name)].to_pylist())
        return table.to_pandas()


def numbered(frame: pd.DataFrame, origin: str) -> Rows:
    """A typed table as rows numbered from 1, with any labels of its index as a column."""
    if frame.index.name is not None or frame.index.dtype.kind not in "iu":
        frame = frame.reset_index(allow_duplicates=True)
    return Rows(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)).rename(columns=str), origin)


def sheet_names(file: File) -> list[str]:
    with _reading(file):
        return [sheet.title for sheet in _sheets(file)]


def sheet_as_csv(file: File, usual: tuple[str, ...]) -> str:
    """The sheet that the user names, or has one of the `usual` names, or is the only table."""
    with _reading(file), warnings.catch_warnings(action="ignore"):
        sheets = _sheets(file)
        chosen = [sheet for sheet in sheets if fold(sheet.title) in usual]
        if file.options.sheet is not None and not (chosen and "nodes" in usual):
            chosen = [sheet for sheet in sheets if sheet.title == file.options.sheet]
        elif not chosen:
            chosen = [sheet for sheet in sheets if _holds_table(sheet)] or sheets[:1]
        if len(chosen) != 1:
            names = some((sheet.title for sheet in sheets), 20)
            raise InputError(f"{file.name} has the sheets {names}. Name one with sheet= (--sheet).")
        text, cells, rows = io.StringIO(), 0, []
        writer = csv.writer(text, lineterminator="\n")
        for row in islice(chosen[0].values, MAX_SHEET_ROWS + 1):
            check_cells(file.name, cells := cells + len(row) + 1, len(file.data))
            rows.append([_cell_text(value) for value in row])
            while rows[-1] and not rows[-1][-1]:
                rows[-1].pop()
        if len(rows) > MAX_SHEET_ROWS:
            raise InputError(f"{file.name} has more than the limit of {MAX_SHEET_ROWS:,} rows.")
        # A workbook stores a text once, however many cells show it.
        check_expansion(file.name, sum(map(len, chain.from_iterable(rows))), len(file.data))
        width = max(map(len, rows), default=0)
        check_cells(file.name, width * len(rows), len(file.data))
        writer.writerows(row + [""] * (width - len(row)) for row in rows)
        return text.getvalue()


def _holds_table(sheet: Any) -> bool:
    return sum(len(row) - row.count(None) > 1 for row in islice(sheet.values, 50)) > 1


def _reading(file: File) -> Any:
    # openpyxl has no error of its own for a damaged workbook.
    return damaged(file.name, "Excel workbook", LookupError, TypeError, SyntaxError, AttributeError)


def _sheets(file: File) -> list[Any]:
    from openpyxl import load_workbook

    with warnings.catch_warnings(action="ignore"):
        sheets = load_workbook(io.BytesIO(file.data), read_only=True, data_only=True).worksheets
    for sheet in sheets:
        # The size that a sheet declares is often wrong.
        sheet.reset_dimensions()
    return sheets


def _cell_text(value: Any) -> str:
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    if isinstance(value, float) and value.is_integer() and abs(value) < LEAST_LONG:
        return str(int(value))
    return "" if value is None else str(value)
