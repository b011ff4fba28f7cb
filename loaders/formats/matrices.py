"""Adjacency and biadjacency matrices. A link leads from a row to a column."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from interplex.core.errors import InputError, some
from interplex.core.ingest.columns import LINK_ROLES, find_roles, fold
from interplex.core.ingest.draft import Draft, Outline, direction_of
from interplex.core.ingest.numbers import MISSING
from interplex.core.ingest.rows import Rows
from interplex.core.ingest.totals import find_totals, names_total, note_totals
from interplex.core.layer import DEFAULT_LAYER
from interplex.core.report import Report
from interplex.core.text import TEXT
from interplex.loaders.text.files import Options
from interplex.loaders.text.grid import Grid, looks_numeric
from interplex.loaders.text.measurements import Columns

#: So many rows named as columns settle it, without a pass over the whole file.
_ENOUGH_LABELS = 20
#: Printed tables have these for an empty cell, above all on the diagonal.
_DASHES = ("-", "--", "\N{EN DASH}", "\N{EM DASH}", "\N{MINUS SIGN}")


def matrix_format(grid: Grid) -> str | None:
    """The kind of matrix that a file's name or labels show, if they do."""
    top = grid.top(_has_empty_corner, Report())
    names, body = grid.names(top), [record.cells for record in grid.head[top + 1 :]]
    cells = [cell for row in body[:5] for cell in row[1:50]]
    if len(names) < 3 or not body or not all(c in MISSING or _is_value(c) for c in cells):
        return None
    name = fold(grid.file.stem)
    if "biadjacency" in name or "incidence" in name:
        return "biadjacency"
    labels = _before_totals([row[0].strip() for row in body])
    if "adjacency" in name and (set(labels) <= set(names[1:]) or grid.width > 3):
        return "adjacency"
    if looks_numeric(names[0]) or len(set(labels)) < len(labels):
        return None
    shared = set(labels) & set(_as_rows(names[1:], labels))
    if all(map(looks_numeric, labels)):
        if len(labels) >= len(names):
            return None
    elif len(shared) == len(labels) >= _ENOUGH_LABELS:
        return "adjacency"
    if not names[0] or len(shared) > 1:
        columns = Columns.of_grid(grid, top + 1, names, [0])
        return _format_by_labels(
            columns.labels(0).tolist(),
            names[1:],
            lambda: columns.numbers(range(1, len(names)), _DASHES).T,
            grid.file.name,
            names[0],
        )
    return None


def _is_value(cell: str) -> bool:
    return looks_numeric(cell) or cell.strip() in _DASHES


def _before_totals(labels: list[str]) -> list[str]:
    """The labels without a last one such as Total, which says nothing of what the others are."""
    last = len(labels) > 2 and names_total(pd.Index(labels[-1:], dtype=TEXT))[0]
    return labels[:-1] if last else labels


def draft_if_matrix(
    table: pd.DataFrame, origin: str, format: str | None, options: Options
) -> Draft | None:
    """Read a DataFrame as a matrix, if the user says that it is one or its labels show it."""
    if format is None and not {"source", "target"} & {
        *find_roles(map(str, table), LINK_ROLES, options.naming),
        *options.naming,
    }:
        format = table_format(table, origin)
    if format not in ("adjacency", "biadjacency"):
        return None
    table = _labelled(table)
    directed = direction_of(options.choices.directed, DEFAULT_LAYER)
    return array_draft(table, table.axes, format == "biadjacency", directed)


def _labelled(table: pd.DataFrame) -> pd.DataFrame:
    """Take the rows' labels from the first column, where `pd.read_csv` leaves them."""
    if not isinstance(table.index, pd.RangeIndex) or table.shape[1] < 2:
        return table
    first = table.iloc[:, 0]
    if first.name == "Unnamed: 0" or pd.to_numeric(first, errors="coerce").count() < first.count():
        return table.iloc[:, 1:].set_axis(pd.Index(first))
    return table


def table_format(table: pd.DataFrame, origin: str) -> str | None:
    """`matrix_format` for a DataFrame, whose row labels are its index."""
    if table.shape[1] < 2 or not len(table) or any(t.kind not in "biuf" for t in table.dtypes):
        return None
    if isinstance(table.index, pd.MultiIndex) or table.index.has_duplicates:
        return None
    rows, columns = (list(map(str, labels)) for labels in table.axes)
    return _format_by_labels(
        rows, columns, lambda: table.to_numpy(float, na_value=0), origin, str(table.index.name)
    )


def _format_by_labels(
    rows: list[str], columns: list[str], cells: Callable[[], np.ndarray], origin: str, corner: str
) -> str | None:
    """Labels show an adjacency matrix by being the same, and a biadjacency by having no overlap."""
    rows, columns = (
        # Such a label that is last on one side only may be a node in the midst of the other.
        own if own[-1] in other[:-1] else _before_totals(own)
        for own, other in ((rows, columns), (columns, rows))
    )
    numbered = all(map(looks_numeric, rows))
    labels = _as_rows(columns, rows)
    if set(rows) == set(labels):
        origins = "source" in find_roles([corner], LINK_ROLES, {})
        if origins or (not numbered and not _is_unnamed(columns)):
            return "adjacency"
        values = np.nan_to_num(cells())[: len(rows), : len(columns)]
        if rows == labels and np.array_equal(values, values.T):
            return "adjacency"
        if set(rows) != set(columns) and not _is_unnamed(columns):
            return "adjacency"
        raise InputError(
            f"The rows and the columns of {origin} are numbered alike, and may or may not be the "
            "same nodes. Pass format='adjacency' or 'biadjacency' (--format). If the rows are "
            "links, name the columns of their endpoints with columns= (--column)."
        )
    if numbered:
        # These may be links, under the row numbers that R and pandas write.
        return None
    if shared := sorted(set(rows) & set(labels)):
        raise InputError(
            f"The rows and the columns of {origin} share some labels, such as {some(shared, 3)}. "
            "For one kind of node, with links from rows to columns, pass format='adjacency' and "
            "directed=True (--format adjacency --directed). For two kinds, format='biadjacency'."
        )
    if alike := [label for label in rows[:_ENOUGH_LABELS] if fold(label) in map(fold, columns)]:
        raise InputError(
            f"In {origin}, rows such as {some(alike, 3)} are spelt almost as columns are. For one "
            "kind of node, spell them alike. For two, pass format='biadjacency' (--format)."
        )
    return "biadjacency"


def _is_unnamed(columns: list[str]) -> bool:
    """R calls the columns of a matrix without names V1, V2, ... or X1, X2, ..."""
    return any(columns == [f"{mark}{at + 1}" for at in range(len(columns))] for mark in "VX")


def _as_rows(columns: list[str], rows: list[str]) -> list[str]:
    """Undo what R does to column names, such as Ann.Lee and X101. The rows keep the true ones."""
    if len(rows) == len(columns) and _is_unnamed(columns) and not set(rows) & set(columns):
        return rows
    true = {re.sub(r"^(?![^\W\d_]|\.(?!\d))", "X", row): row for row in rows}
    true = {re.sub(r"[^\w.]", ".", name): row for name, row in true.items()}
    true |= {row: row for row in rows}
    return [true.get(name, name) for name in columns]


def _has_empty_corner(cells: list[str]) -> bool:
    return not cells[0] and all(cells[1:])


def read_matrix(grid: Grid, bipartite: bool) -> Draft:
    report = Report()
    top = grid.top(_has_empty_corner, report)
    options, first = grid.file.options, grid.head[top].cells
    headed = options.header
    if headed is None:
        # A dash in the corner may start the diagonal, or stand above the numbers of the rows.
        side = [record.cells[0] for record in grid.head[top + 1 :]]
        dashed = first[0] in _DASHES and _dashed_diagonal(grid, top) and side[:2] != first[1:3]
        bare = all(map(_is_value if dashed else looks_numeric, first))
        headed = not bare or "" in grid.names(top)
    names = grid.names(top) if headed else [str(at + 1) for at in range(grid.width)]
    labelled = (
        headed
        and len(grid.head) > top + 1
        and (
            not names[0]
            or not _is_value(grid.head[top + 1].cells[0])
            or (not looks_numeric(names[0]) and all(map(looks_numeric, _before_totals(names)[1:])))
        )
    )
    columns = Columns.of_grid(grid, top + headed, names, [0] if labelled else [])
    values = columns.numbers(range(labelled, len(names)), _DASHES).T
    targets = pd.Index(names[labelled:], dtype=TEXT)
    sources = pd.RangeIndex(1, len(values) + 1).astype(TEXT)
    if labelled:
        sources = columns.labels(0)
    elif not bipartite and len(values) == len(targets):
        sources = targets
    row, column = np.nonzero((values != 0) & ~np.isnan(values))
    cells = pd.DataFrame({"row": row, "column": column, "weight": values[row, column]})
    rows = columns.rows.holding(cells.set_axis(columns.rows.frame.index[row]))
    draft = matrix_draft(
        rows, sources, targets, bipartite, direction_of(options.choices.directed, DEFAULT_LAYER)
    )
    draft.report.notes += report.notes
    return draft


def _dashed_diagonal(grid: Grid, top: int) -> bool:
    rows = enumerate(grid.head[top:])
    return all("".join(record.cells[at : at + 1]).strip() in _DASHES for at, record in rows)


def array_draft(
    matrix: Any, labels: Sequence[Iterable[object] | None], bipartite: bool, directed: bool | None
) -> Draft:
    """From a sparse or dense matrix, and the ids of its rows and columns, which count from 0."""
    from scipy.sparse import coo_array

    try:
        if isinstance(matrix, pd.DataFrame):
            matrix = matrix.to_numpy(float, na_value=0)
        cells = coo_array(matrix, dtype=float, copy=True)
        height, width = cells.shape
    except (TypeError, ValueError) as error:
        raise InputError(f"Expected a matrix of numbers: {error}") from None
    cells.sum_duplicates()
    cells.eliminate_zeros()
    sources, targets = (
        pd.Index(range(size) if given is None else list(given)).astype(TEXT)
        for given, size in zip(labels, cells.shape, strict=True)
    )
    if (len(sources), len(targets)) != cells.shape:
        raise InputError(
            f"The matrix is {height} by {width}, but its ids are {len(sources)} by {len(targets)}."
        )
    frame = pd.DataFrame({"row": cells.row, "column": cells.col, "weight": cells.data}, cells.row)
    return matrix_draft(Rows(frame, "the matrix"), sources, targets, bipartite, directed)


def matrix_draft(
    cells: Rows, sources: pd.Index, targets: pd.Index, bipartite: bool, directed: bool | None
) -> Draft:
    """From the non-zero `cells`, as row, column and weight, and the ids of rows and columns."""
    for ids in (sources, targets):
        if ids.has_duplicates:
            raise InputError(f"{cells.origin} repeats the label {some(ids[ids.duplicated()])}.")
    report = Report()
    cells, sources, targets = _without_totals(cells, sources, targets, report)
    row, column, weight = (
        cells.frame[name].to_numpy(copy=True) for name in ("row", "column", "weight")
    )
    if not bipartite:
        if not sources.equals(targets):
            targets = pd.Index(_as_rows(targets.tolist(), sources.tolist()), dtype=TEXT)
        shared = sources.get_indexer(targets) >= 0
        if targets.has_duplicates or (len(sources) and not shared.any()):
            raise InputError(
                f"The rows and the columns of {cells.origin} are not the same nodes: "
                f"{some(sources, 3)} and {some(targets, 3)}. For two kinds of node, pass "
                "format='biadjacency' (--format)."
            )
        if not shared.all() or len(sources) > len(targets):
            strangers = sources.symmetric_difference(targets)
            # A square matrix was meant to have the same labels, and one is probably misspelt.
            tell = report.doubt if len(sources) == len(targets) else report.notes.append
            tell(f"In {cells.origin}, {some(strangers)} label only a row or only a column.")
            sources = sources.append(targets[~shared])
        if directed is None:
            directed = _is_directed(row, sources.get_indexer(targets)[column], weight, cells.origin)
            note = f"{cells.origin} is not symmetric: links lead from rows to columns."
            report.notes += [note] * directed
    sides = {"source": pd.Categorical.from_codes(row, sources)}
    sides["target"] = pd.Categorical.from_codes(column, targets)
    links = cells.holding(pd.DataFrame(sides | {"weight": weight}, index=cells.frame.index))
    nodes = [
        Rows(pd.DataFrame({"id": ids}), cells.origin, raw=cells.raw) for ids in (sources, targets)
    ]
    if bipartite:
        nodes = [nodes[0].assign(kind="row"), nodes[1].assign(kind="column")]
        return Draft([links], nodes, [Outline(DEFAULT_LAYER, directed, "row", "column")], report)
    return Draft([links], nodes[:1], [Outline(DEFAULT_LAYER, directed)], report)


def _without_totals(
    cells: Rows, sources: pd.Index, targets: pd.Index, report: Report
) -> tuple[Rows, pd.Index, pd.Index]:
    row, column, weight = (cells.frame[name].to_numpy() for name in ("row", "column", "weight"))
    totals = find_totals([row, column], weight, [sources, targets], cells.where)
    if not len(totals):
        return cells, sources, targets
    note_totals(cells.origin, totals, report)
    rows, columns = ~sources.isin(totals), ~targets.isin(totals)
    frame = cells.frame.assign(row=rows.cumsum()[row] - 1, column=columns.cumsum()[column] - 1)
    return cells.holding(frame[rows[row] & columns[column]]), sources[rows], targets[columns]


def _is_directed(row: np.ndarray, column: np.ndarray, weight: np.ndarray, origin: str) -> bool:
    upper, lower = (row < column) & (weight != 0), (row > column) & (weight != 0)
    if upper.any() != lower.any():
        raise InputError(
            f"{origin} has links on one side of its diagonal only, which may be directed or not. "
            "Say which with directed=True or directed=False (--directed, --undirected)."
        )
    keys = np.minimum(row, column).astype(np.int64) << 32 | np.maximum(row, column)
    first, second = np.argsort(keys[upper]), np.argsort(keys[lower])
    if not np.array_equal(keys[upper][first], keys[lower][second]):
        return True
    above, below = weight[upper][first], weight[lower][second]
    if np.allclose(above, below, rtol=1e-9, atol=0):
        # Rounding alone, as in a computed correlation matrix, is no direction.
        weight[np.flatnonzero(lower)[second]] = above
        return False
    return True
