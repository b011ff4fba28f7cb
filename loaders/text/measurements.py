"""A table of numbers with labelled rows, as expression data, prices and matrices all are."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from interplex.core.errors import InputError, check_choice
from interplex.core.ingest.draft import RULES
from interplex.core.ingest.numbers import MISSING, parse_numbers
from interplex.core.ingest.rows import ARROW_TEXT, Rows, as_text, text_series, tidy
from interplex.core.report import Report
from interplex.loaders.text.grid import Grid, looks_numeric

#: FRED, SAS and Stata write a gap as a point.
_GAPS = (*MISSING, ".")


@dataclass
class Columns:
    """Named columns, each of floats or of text."""

    names: list[str]
    cells: list[pa.ChunkedArray]
    #: Has no columns, and serves to name the line of a row.
    rows: Rows

    @classmethod
    def of_grid(
        cls, grid: Grid, first: int, names: list[str], text: Collection[int] = ()
    ) -> "Columns":
        """Read the columns that start with numbers as floats, apart from those in `text`."""
        sample = zip(*(record.cells for record in grid.head[first : first + 2]), strict=False)
        numeric = [
            at
            for at, cells in enumerate(sample)
            if at not in text and at < len(names) and all(map(_number_or_gap, cells))
        ]
        cells, lines = grid.body(first, len(names), numeric=numeric)
        return cls(names, cells, grid.placed(pd.DataFrame(index=lines)))

    @classmethod
    def of_rows(cls, rows: Rows, text: Collection[int] = ()) -> "Columns":
        cells = [
            pa.chunked_array([column.to_numpy(dtype=float, na_value=np.nan)])
            if column.dtype.kind in "biuf" and at not in text
            else as_text(column)
            for at, (_, column) in enumerate(rows.frame.items())
        ]
        return cls(list(rows.frame), cells, rows.holding(rows.frame.iloc[:, :0]))

    def only(self, kept: Sequence[int]) -> "Columns":
        return Columns([self.names[at] for at in kept], [self.cells[at] for at in kept], self.rows)

    def labels(self, at: int) -> pd.Index:
        cells = self.cells[at]
        cells = cells if cells.type == ARROW_TEXT else as_text(cells.to_pandas())
        return pd.Index(text_series(tidy(cells)))

    def is_text(self, at: int, most: float = 0.5) -> bool:
        """Whether less than the share `most` of a column's first values are numbers."""
        if self.cells[at].type != ARROW_TEXT:
            return False
        cells = [cell.strip() for cell in self.cells[at].slice(0, 200).to_pylist()]
        values = [looks_numeric(cell) for cell in cells if cell not in _GAPS]
        return sum(values) < most * len(values)

    def numbers(self, chosen: Sequence[int], gaps: Collection[str] = ()) -> np.ndarray:
        """One row of the result for each chosen column. `gaps` are further words for no value."""
        length = len(self.rows)
        values = np.empty((len(chosen), length))
        written = [row for row, at in enumerate(chosen) if self.cells[at].type == ARROW_TEXT]
        for row, at in enumerate(chosen):
            if self.cells[at].type != ARROW_TEXT:
                values[row] = self.cells[at].to_numpy()
        if written and length:

            def where(cell: int) -> str:
                name = self.names[chosen[written[cell // length]]]
                return f"{self.rows.where(cell % length)}, column {name!r}"

            chunks = [chunk for row in written for chunk in self.cells[chosen[row]].chunks]
            cells = pa.chunked_array([pa.concat_arrays(chunks)])
            parsed, bad = parse_numbers(cells, where, self.rows.decimal)
            empty = pa.array([*_GAPS, *gaps], ARROW_TEXT)
            bad = bad[~pc.is_in(pc.utf8_trim_whitespace(cells.take(bad)), empty).to_numpy()]
            if len(bad):
                cell = int(bad[(bad % length).argmin()])
                raise InputError(f"{where(cell)}: {cells[cell].as_py()!r} is not a number.")
            values[written] = parsed.reshape(len(written), length)
        return values


def _number_or_gap(cell: str) -> bool:
    return cell in _GAPS or looks_numeric(cell)


def merge_repeats(
    frame: pd.DataFrame, rows: Rows | None, rule: str | None, report: Report, origin: str = ""
) -> pd.DataFrame:
    """Leave one row for each label. `rows` names their lines, or is None for a table's header."""
    if rule is not None:
        check_choice("duplicates", rule, RULES)
    repeated = frame.index.duplicated()
    if not repeated.any():
        return frame
    if rule is None:
        label = frame.index[repeated.argmax()]
        places = np.flatnonzero(frame.index.isin([label]))[:2]
        label = " ".join(map(str, label[::-1])) if isinstance(label, tuple) else label
        where = f"{origin}, header" if rows is None else rows.where(*places)
        raise InputError(
            f"{where}: {str(label).removesuffix(' 00:00:00')!r} stands more than once. "
            f"Merge the repeats with duplicates= (--duplicates): {', '.join(RULES)}."
        )
    report.add("duplicates", repeated.sum())
    if rule in ("first", "last"):
        return frame[~frame.index.duplicated(rule)]
    repeats = frame.groupby(level=list(range(frame.index.nlevels)), sort=False)
    return repeats.sum(min_count=1) if rule == "sum" else repeats.agg(rule)
