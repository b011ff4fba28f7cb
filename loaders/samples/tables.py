"""Tables of measurements, and lists of ids."""

import re
from collections.abc import Collection, Iterable
from typing import Literal

import numpy as np
import pandas as pd

from interplex.core.errors import InputError, check_choice, not_found, some
from interplex.core.ingest.columns import fold
from interplex.core.ingest.dates import looks_like_date, parse_dates
from interplex.core.ingest.draft import Rule
from interplex.core.ingest.numbers import MISSING
from interplex.core.ingest.rows import as_text, tidy
from interplex.core.report import Report
from interplex.core.text import TEXT
from interplex.loaders.samples.cells import holds_cells
from interplex.loaders.samples.expression import read_wrapped
from interplex.loaders.samples.labels import (
    LABELS,
    check_unlabelled,
    is_variable_id,
    label_column,
    labelled_numbers,
    only_samples,
    orientation,
    without_counters,
)
from interplex.loaders.samples.quantifications import known_sample, read_samples, sample_paths
from interplex.loaders.text.binary import is_parquet, numbered, read_parquet
from interplex.loaders.text.files import File, Options, Pathlike
from interplex.loaders.text.grid import Grid, looks_numeric
from interplex.loaders.text.measurements import Columns, merge_repeats

#: So few numbers are often in order by chance.
_FEW = 5


def read_table(
    path: Pathlike,
    *,
    orient: Literal["samples", "variables"] | None = None,
    duplicates: Rule | None = None,
    index: str | Literal[False] | None = None,
    header: bool | None = None,
    field: str | None = None,
    ignore: Collection[str] | None = None,
    decimal: Literal[".", ","] | None = None,
    dayfirst: bool | None = None,
    encoding: str = "utf-8",
    sheet: str | None = None,
) -> pd.DataFrame:
    """Read measurements, such as gene expression, into a table of samples by variables.

    The options are for files that do not show these things themselves. Such a file is refused with
    a message that names the option.

    Parameters
    ----------
    path : path
        A table, or else a folder or a pattern such as `runs/*/quant.sf`, for files that hold one
        sample each.
    orient : {"samples", "variables"}, optional
        What the file's rows are.
    duplicates : {"sum", "mean", "min", "max", "first", "last"}, optional
        How to merge repeated labels. Without it they are an error.
    index : str or False, optional
        The column of row labels, or False if there is none.
    header : bool, optional
        Whether the first row names the columns. Without one they are numbered from 1.
    field : str, optional
        The measure to take where a sample has several. In files of one sample, by default the
        raw counts.
    ignore : list of str, optional
        Columns of numbers that are not measurements.
    decimal : {".", ","}, optional
        The decimal mark.
    dayfirst : bool, optional
        Whether 03/04/2024 is in April.
    encoding : str, default "utf-8"
        The encoding of text.
    sheet : str, optional
        The sheet of a workbook.

    Returns
    -------
    pandas.DataFrame
        Floats, with a row for each sample. `attrs["report"]` tells what was done.

    Examples
    --------
    >>> _ = open("rna.csv", "w").write("gene,s1,s2\\nTP53,1.5,2\\nEGFR,4,5\\n")
    >>> ip.read_table("rna.csv")
          TP53  EGFR
    s1     1.5   4.0
    s2     2.0   5.0
    """
    if orient is not None:
        check_choice("orient", orient, ("samples", "variables"))
    options, report = Options(encoding, decimal, sheet, header), Report()
    file = File(path, options)
    if holds_cells(path):
        raise InputError(f"{file.name} holds single cells. Read it with read_cells.")
    columns = grid = None
    files: Iterable[File] | None
    if (paths := sample_paths(file.path)) is None:
        file = file.unwrapped()
        columns = read_wrapped(file)
        grid = Grid.of(file) if columns is None and not is_parquet(file) else None
        files = [file] if grid and known_sample(grid) else None
    else:
        files = (File(each, options) for each in paths)
    if files is not None:
        return finished(read_samples(file.path, files, field, duplicates, report), report)

    wrapped = columns is not None
    if columns is None:
        columns = read_columns(file, index or None, report, grid, field=field)
    label = 0 if wrapped and index is None else label_column(columns, index)
    if label is None and index is None:
        check_unlabelled(columns)
    ignore = [ignore] if isinstance(ignore, str) else ignore
    frame = labelled_numbers(columns, label, report, dayfirst, ignore)
    frame = merge_repeats(frame, columns.rows, duplicates, report)
    if frame.columns.has_duplicates:
        frame = merge_repeats(frame.T, None, duplicates, report, file.name).T
    genes = without_counters(frame, report)
    corner = None if label is None else fold(columns.names[label])
    told = wrapped or len(genes) < len(frame)
    rows = orient or ("variables" if told else orientation(frame, corner, file.name))
    frame = genes
    if rows == "variables":
        frame = only_samples(frame, columns, report, ignore).T
        frame.columns = frame.columns.astype(TEXT)
        if all(map(looks_like_date, frame.index)):
            frame.index = parse_dates(frame.index, lambda _: f"{file.name}, header", dayfirst)
    return finished(frame, report, f"{file.name}: its rows are {rows}.")


def finished(frame: pd.DataFrame, report: Report, *notes: str) -> pd.DataFrame:
    """Put dated rows in order, and attach the account."""
    if isinstance(frame.index, pd.DatetimeIndex) and not frame.index.is_monotonic_increasing:
        frame = frame.sort_index()
    counts = {"samples": len(frame), "variables": frame.shape[1]}
    counts["missing_values"] = np.count_nonzero(np.isnan(frame.to_numpy()))
    frame.columns.name = None
    frame.attrs["report"] = str(Report(counts | report.counts, [*notes, *report.notes]))
    return frame


def read_columns(
    file: File,
    index: str | None,
    report: Report,
    grid: Grid | None = None,
    text: Collection[str] = (),
    field: str | None = None,
) -> Columns:
    """The columns of a table with one row of names. Those named in `text` are not numbers."""
    known = {*LABELS, *text}

    def labels(names: list[str]) -> list[int]:
        return [at for at, name in enumerate(names) if name in ("", index) or fold(name) in known]

    if grid is None and is_parquet(file):
        rows = numbered(read_parquet(file), file.name)
        return Columns.of_rows(rows, labels(list(rows.frame)))
    grid = grid or Grid.of(file)
    top = grid.top(lambda cells: fold(cells[0]) in LABELS and all(cells[1:3]), report)
    names, first = grid.names(top), top + 1
    above = grid.commented_header()
    if top == 0 and len(above) == len(names) > 1 and all(map(looks_numeric, names[1:])):
        # NumPy writes its header as a comment.
        names, first = (names, first) if fold(names[0]) in known else (above, 0)
    names = tidy(as_text(pd.Index(names, dtype=TEXT))).to_pylist()
    header = file.options.header
    if header is None and first and fold(names[0]) not in (*known, "", fold(index)):
        header = _is_header(grid, top, names)
    if header is False:
        labelled = not looks_numeric(names[0])
        names = [""] * labelled + [str(at + 1) for at in range(len(names) - labelled)]
        first = top
    measures = _measures(grid, first)
    columns = Columns.of_grid(grid, first + bool(measures), names, labels(names))
    grid.note_comments(report)
    return _one_measure(columns, measures, field) if measures else columns


def _is_header(grid: Grid, top: int, names: list[str]) -> bool:
    """Whether a first row that does not begin with the name of a label names the columns."""
    if len(names) < 2 or not all(map(looks_numeric, names[1:])):
        return True
    if is_variable_id(names[0]):
        return False
    fractions = any(re.fullmatch(r"-?\d+[.,]\d+(e[-+]?\d+)?", name) for name in names[:9])
    # Numbered columns, such as hours or Entrez ids, stand once each.
    repeats = len(set(names)) < len(names)
    unlabelled = looks_numeric(names[0]) or looks_like_date(grid.head[-1].cells[0])
    in_order = names[1:] == sorted(names[1:], key=lambda name: (len(name), name))
    if fractions or repeats or not (unlabelled or (in_order and len(names) > _FEW)):
        raise grid.file.error(
            grid.head[top].line,
            f"expected a header that names the columns, but found {some(names)}. Say header=False "
            "(--no-header) if these are values, or header=True (--header) if they are names.",
        )
    return True


def _measures(grid: Grid, at: int) -> list[str]:
    """A second row of names, which says what each sample's columns hold, as Firehose writes."""
    if at + 1 >= len(grid.head):
        return []
    cells = [cell.strip() for cell in grid.head[at].cells[: grid.head[at].extent]]
    words = all(cell not in MISSING and not looks_numeric(cell) for cell in cells)
    return cells if words and len(cells) > 1 and fold(cells[0]) in LABELS else []


def _one_measure(columns: Columns, measures: list[str], field: str | None) -> Columns:
    offered = list(dict.fromkeys(measures[1:]))
    if field is None and len(offered) > 1:
        raise InputError(
            f"{columns.rows.origin} has several measures of each sample: {some(offered)}. Name one "
            "with field= (--field)."
        )
    if field is not None and field not in offered:
        raise not_found(f"measure in {columns.rows.origin}", field, offered)
    columns.names[0] = measures[0]
    return columns.only(
        [0, *(at for at, name in enumerate(measures) if name == (field or offered[0]))]
    )


def read_list(path: Pathlike, *, encoding: str = "utf-8") -> list[str]:
    """Read a list of ids, such as regulators.

    Parameters
    ----------
    path : path
        A file with one id on each line, or all on one line between commas.
    encoding : str, default "utf-8"
        The encoding of text.

    Returns
    -------
    list of str
        The ids in order, without a header, blanks, repeats or comments.

    Examples
    --------
    >>> _ = open("regulators.txt", "w").write("gene\\nESR1\\nGATA3\\n")
    >>> ip.read_list("regulators.txt")
    ['ESR1', 'GATA3']
    """
    file = File(path, Options(encoding)).unwrapped()
    if file.is_workbook:
        grid = Grid.of(file)
    else:
        # An id may hold a comma, unless all the ids stand on one line.
        one_line = "\n" not in file.text.strip()
        separator = next((mark for mark in "\t,;" if mark in file.text and one_line), "\t")
        grid = Grid(file, re.sub(r"(?m)[,;]$", "", file.text), separator)
    cells = grid.head[0].cells if len(grid.head) == 1 else grid.rows(0, ["id"]).frame["id"].tolist()
    ids = list(dict.fromkeys(filter(None, tidy(as_text(pd.Index(cells))).to_pylist())))
    headers = (*LABELS, "regulator", "regulators", "ticker")
    return ids[1:] if ids and fold(ids[0]) in headers and not ids[0].isupper() else ids
