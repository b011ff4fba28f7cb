"""Text that is cut into sections by headings, and columns whose types a format declares."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from interplex.core.errors import InputError
from interplex.core.ingest.long_numbers import exact, has_long
from interplex.core.ingest.numbers import column_numbers
from interplex.core.ingest.rows import Rows, as_text, text_series, tidy
from interplex.core.text import TEXT
from interplex.loaders.text.files import File
from interplex.loaders.text.grid import Grid

#: How many nodes a file may declare beyond one for each of its characters.
MAX_UNLISTED_NODES = 1_000_000
_TRUTH = {"true": True, "1": True, "1.0": True, "false": False, "0": False, "0.0": False}


class Section(NamedTuple):
    file: File
    heading: str
    body: str
    #: The line on which the body starts.
    line: int

    def rows(self, names: Sequence[str], least: int, separator: str, spare: bool = False) -> Rows:
        """The body as a table. A row needs `least` cells, and with `spare` may have too many."""
        if not self.body or self.body.isspace():
            return Rows(pd.DataFrame(columns=list(names), dtype=TEXT), self.file.name, "line")
        grid = Grid(self.file, self.body, separator, self.line)
        return grid.rows(0, names, least=least, spare=spare)

    def lines(self) -> Iterator[tuple[int, str]]:
        numbered = enumerate(self.body.split("\n"), self.line)
        return ((number, line.strip()) for number, line in numbered if line.strip())


def sections(file: File, mark: str, comment: str) -> Iterator[Section]:
    """Cut at each line that starts with `mark`. What precedes the first has the heading ""."""
    if not file.text or file.text.isspace():
        raise InputError(f"{file.name} is empty.")
    text = re.sub(rf"\n[ \t]*(?:{comment})[^\n]*", "\n", "\n" + file.text)
    opening, *rest = re.split(rf"\n[ \t]*{re.escape(mark)}([^\n]*)", text)
    line = 0
    for heading, body in zip(["", *rest[::2]], [opening, *rest[1::2]], strict=True):
        yield Section(file, heading.strip(), body[1:], line + 1)
        line += body.count("\n") + 1


def numbered_nodes(file: File, count: int, line: int, start: int = 1) -> pd.Index:
    """The ids of the nodes that a file declares by their number alone."""
    if count > MAX_UNLISTED_NODES + len(file.text):
        cause = f"more than the limit of {MAX_UNLISTED_NODES:,} nodes have no line."
        raise file.error(line, cause)
    return pd.Index(text_series(pa.array(np.arange(start, start + count)).cast(pa.string())))


def with_weights(rows: Rows) -> Rows:
    """Give the weight 1 to the rows that state none."""
    return rows.assign(weight=rows.frame["weight"].replace("", "1"))


def typed(rows: Rows, types: Mapping[str, str], trim: bool = True) -> Rows:
    """Turn text into each column's type: "number", "boolean", or else text."""
    columns: dict = {}
    for name in rows.frame:
        cells = as_text(rows.frame[name])
        column = text_series(tidy(cells) if trim else cells, rows.frame.index).replace("", None)
        if types.get(name) == "number":
            values, bad = column_numbers(rows, name)
            # The first rows nearly always settle it.
            whole = not any(
                part.str.contains("[.eEfF]").any() for part in (column.head(100), column)
            )
            if whole and has_long(values):
                columns[name] = exact(column.where(~np.isnan(values)))
            else:
                whole = whole and not np.isnan(values).any()
                columns[name] = values.astype(np.int64) if whole else values
        elif types.get(name) == "boolean":
            truth = column.str.lower().map(_TRUTH)
            bad = np.flatnonzero(truth.isna() & column.notna())
            columns[name] = truth.astype(bool if truth.notna().all() else object)
        else:
            columns[name], bad = column, np.empty(0, int)
        if len(bad):
            raise rows.error(bad[0], f"{name} is {column.iloc[bad[0]]!r}, not a {types[name]}.")
    return replace(
        rows, frame=pd.DataFrame(columns, index=rows.frame.index), raw=False, decimal=None
    )
