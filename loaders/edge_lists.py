"""Tables of links and of nodes, with a header or without."""

import re
from collections.abc import Collection
from typing import Any

import pandas as pd

from interplex.core.errors import InputError, some
from interplex.core.ingest.columns import (
    LINK_ROLES,
    MATRIX_HINT,
    NODE_ROLES,
    find_roles,
    fold,
    name_links,
    name_nodes,
    paired_endpoints,
)
from interplex.core.ingest.endpoints import likely_endpoints, measured_endpoint, share_ids
from interplex.core.ingest.frames import node_rows
from interplex.core.ingest.node_tables import build_node_sets
from interplex.core.ingest.rows import Rows
from interplex.core.nodes import DEFAULT_KIND
from interplex.core.report import Report
from interplex.core.text import TEXT
from interplex.loaders.formats import cytoscape, geographic
from interplex.loaders.formats.foreign import refuse_foreign
from interplex.loaders.formats.openflights import is_airports, read_airports
from interplex.loaders.text.binary import is_parquet, numbered, read_parquet
from interplex.loaders.text.files import File, Options, Pathlike
from interplex.loaders.text.grid import Grid, looks_numeric

LINK_SHEETS, NODE_SHEETS = ("links", "edges"), ("nodes", "vertices")
_FEW_LINKS, _NODES_PER_LAYER = 10, 4
#: What the corner of a matrix calls its rows, as `fold` gives it.
_CORNERS = {"zone", "zoneid", "taz", "od", "fromto", "origindestination", "rowlabels"}
_CORNERS |= {
    *LINK_ROLES["source"].split(),
    *LINK_ROLES["target"].split(),
    *NODE_ROLES["id"].split(),
}


def names_endpoints(cells: list[str], options: Options) -> bool:
    roles = find_roles(cells, LINK_ROLES, options.naming)
    return {"source", "target"} <= roles.keys() or cytoscape.is_edge_table(cells)


def has_named_endpoints(grid: Grid) -> bool:
    """Whether the user or a header says which columns hold the ends of links."""
    options = grid.file.options
    rows = [grid.commented_header(), *(record.cells for record in grid.head[:12])]
    return bool(options.names) or any(names_endpoints(cells, options) for cells in rows)


def link_rows(grid: Grid, report: Report, nodes: Collection[Rows] = ()) -> Rows:
    """Read a table of links. The `nodes` help to tell a header from a first link."""
    file, options = grid.file, grid.file.options
    if "".join(grid.head[0].cells[2:3]).startswith(("{}", "{'")):
        grid = _without_dictionaries(grid)
    guessed = False
    if options.names:
        names, first = list(options.names), int(bool(options.header))
        if options.header is None:
            first = int(_has_header(grid, 0, nodes, default=False))
    elif names_endpoints(names := grid.commented_header(), options) and len(names) == grid.width:
        first = int(names_endpoints(grid.head[0].cells, options))
    else:
        titles = Report()
        top = grid.top(lambda cells: names_endpoints(cells, options), titles)
        if _has_header(grid, top, nodes) if options.header is None else options.header:
            names, first = _header(grid, top), top + 1
            report.notes += titles.notes
            if all(map(looks_numeric, names)) and not options.naming:
                # A line of counts names no columns.
                names = _bare_names(grid)
        else:
            names, first, guessed = _bare_names(grid), 0, True
            report.notes.append(f"{file.name} has no header: read as {', '.join(names)}.")
    roles = find_roles(names, LINK_ROLES, options.naming)
    layers, weights = (
        [names.index(name) for name in roles.get(role, ())] for role in ("layer", "weight")
    )
    rows = grid.rows(first, names, numeric=weights, least=max(layers, default=0) + 1)
    grid.note_comments(report)
    if not names[0] and len(names) > 2:
        # The row numbers that R and pandas write.
        rows = rows.holding(rows.frame.drop(columns="column_1", errors="ignore"))
    if cytoscape.is_edge_table(names):
        return cytoscape.edge_table_rows(rows, options.naming, report)
    named = name_links(rows, options.naming, report)
    if guessed:
        _check_bare_columns(named, options)
    if first and options.header is None:
        _refuse_second_header(named, dict(zip(named.frame, rows.frame, strict=False)))
    return named


def _check_bare_columns(rows: Rows, options: Options) -> None:
    """Refuse to take the first two columns for endpoints, where the result speaks against it."""
    frame = rows.frame
    names = [name for name in ("source", "target", "weight", "layer") if name in frame]
    listing = f"columns={names} (--columns {','.join(names)})"
    cause = measured_endpoint(rows)
    if len(names) == 3 and len(rows) in (3, 4):
        diagonal = [str(frame[name].iloc[at]) for at, name in enumerate(names, -3)]
        if all(re.fullmatch(r"\s*0(\.0*)?\s*", cell) for cell in diagonal):
            cause = cause or "they would form a square with zeros on its diagonal"
    if cause:
        raise InputError(
            f"If {rows.origin} were a list of links, {cause}. {MATRIX_HINT} "
            f"If it is, pass {listing}."
        )
    if order := _other_order(frame):
        raise InputError(
            f"{rows.origin} has no header, and its first two columns share few ids or none. "
            f"List its columns in order, as in columns={order.split(',')} (--columns {order})."
        )
    first = [frame[role].iloc[0].strip() for role in ("source", "target")]
    if options.header is None and len(rows) > _FEW_LINKS and first[1] == str(len(rows) - 1):
        count = pd.concat([frame["source"][1:], frame["target"][1:]]).nunique()
        if first[0].isdecimal() and count <= float(first[0]):
            raise rows.error(
                0,
                f"{some(first)} may count the nodes and the links, or be a link. Say which with "
                "header=True or header=False (--header, --no-header).",
            )


def _other_order(frame: pd.DataFrame) -> str | None:
    """The likely order of three bare columns, if the first two seem not to be the endpoints."""
    source, target = frame["source"], frame["target"]
    if "layer" in frame and not share_ids(source, target):
        if share_ids(source, frame["layer"]):
            return "source,layer,target"
        return "layer,source,target" if share_ids(target, frame["layer"]) else "source,target,layer"
    if "weight" in frame and likely_endpoints(frame) == ("target", "weight"):
        few = source.nunique() * _NODES_PER_LAYER <= target.nunique()
        return "layer,source,target" if few or not share_ids(source, target) else None
    return None


def _refuse_second_header(rows: Rows, written: dict[str, str]) -> None:
    """Files that were joined end to end repeat their header."""
    again = (rows.frame["source"] == written["source"]).to_numpy()
    if again.any() and (again := again & (rows.frame["target"] == written["target"])).any():
        cause = (
            "this repeats the header. Remove it, or pass header=True (--header) if it is a link."
        )
        raise rows.error(again.argmax(), cause)


def _without_dictionaries(grid: Grid) -> Grid:
    """NetworkX ends each line with the link's attributes, as a dictionary."""
    text = re.sub(r"(?m)\{(?:'weight': ([-+.\deE]+))?\}$", lambda found: found[1] or "1", grid.text)
    if "{'" in text:
        raise InputError(f"{grid.file.name} has attributes other than weight. Use from_networkx.")
    return Grid(grid.file, text, grid.separator)


def _header(grid: Grid, top: int) -> list[str]:
    """The names. A header that is one short must be R's, since that shifts every name."""
    names, header = grid.names(top), grid.head[top]
    labels = [record.cells[0] for record in grid.head[top + 1 :]]
    counted = labels == [str(row + 1) for row in range(len(labels))]
    quoted = grid.text.startswith('"', header.offset) and len(set(labels)) == len(labels)
    if len(names) > len(header.cells) and not counted and not quoted:
        cause = f"the header has {len(header.cells)} names, but the rows have {len(names)} cells."
        raise grid.file.error(header.line, cause)
    return names


def _has_header(grid: Grid, top: int, nodes: Collection[Rows], default: bool | None = None) -> bool:
    options = grid.file.options
    cells, *below = ([cell.strip() for cell in record.cells] for record in grid.head[top:])
    named = {fold(name) for name in options.naming.values() if name}
    if names_endpoints(cells, options) or named.intersection(map(fold, cells)):
        return True
    endpoints = {cell for row in below for cell in row[:2]}
    if all(map(looks_numeric, cells[:2])) or any(map(looks_numeric, cells[2:])):
        if _may_head_numbers(grid, top, cells, below):
            raise _header_or_link(grid, top, f" {MATRIX_HINT}")
        return False
    columns = list(zip(*below, strict=False))
    if any(
        cell and not looks_numeric(cell) and all(map(looks_numeric, column))
        for cell, column in zip(cells, columns, strict=False)
    ):
        return True
    if endpoints.intersection(cells[:2]):
        return False
    if nodes:
        return not any(rows.frame.isin(cells[:2]).any(axis=None) for rows in nodes)
    if len(find_roles(cells, LINK_ROLES, options.naming)) > (len(cells) > 3):
        return True
    if pair := paired_endpoints(cells):
        return not any(fold(end).startswith(fold(pair[0])[:-1]) for end in endpoints)
    if any(_recurs(cell, grid, top) for cell in cells[:2]):
        return False
    if default is None:
        raise _header_or_link(grid, top)
    return default


def _may_head_numbers(grid: Grid, top: int, cells: list[str], below: list[list[str]]) -> bool:
    """Whether a row such as `origin,101,102` names columns, though it has the shape of a link."""
    words = [cell for cell in cells[:2] if not looks_numeric(cell)]
    columns = list(zip(*below, strict=False))[:2]
    if looks_numeric(cells[0]) or len(columns) < 2 or any(_recurs(w, grid, top) for w in words):
        return False
    numbered = [all(map(looks_numeric, column)) for column in columns]
    if fold(cells[0]) in _CORNERS:
        return numbered[1] or len(words) == 2
    return all(numbered) and (len(words) == 2 or [*columns[0][: len(cells) - 1]] == cells[1:])


def _header_or_link(grid: Grid, top: int, hint: str = "") -> InputError:
    cells = [cell.strip() for cell in grid.head[top].cells]
    return grid.file.error(
        grid.head[top].line,
        f"{some(cells)} may be a header or a link. Say which with header=True or "
        f"header=False (--header, --no-header).{hint}",
    )


def _recurs(cell: str, grid: Grid, top: int) -> bool:
    below = grid.text[grid.head[top + 1].offset :][: 2**20] if top + 1 < len(grid.head) else ""
    return re.search(rf"(?m)(^|\W){re.escape(cell)}(\W|$)", below) is not None


def _bare_names(grid: Grid) -> list[str]:
    width = max(record.extent for record in grid.head)
    if width > 3:
        cells = [cell for record in grid.head for cell in record.cells[1:50]]
        raise InputError(
            f"{grid.file.name} has {width} columns and no header, which can be read in several "
            "ways. List the columns in order, as in "
            "columns=['source', 'target', 'weight', 'layer'] (--columns)."
            + " Or pass format= (--format): 'edges' for layer node node weight, 'extended' for "
            "node layer node layer [weight]."
            * (width <= 5)
            + f" {MATRIX_HINT}" * all(map(looks_numeric, cells))
        )
    if width < 2:
        cause = f"a link needs two columns, but there is only {some(grid.head[0].cells)}."
        raise grid.file.error(grid.head[0].line, cause)
    third = [each.cells[2] for each in grid.head if len(each.cells) > 2 and each.cells[2].strip()]
    return ["source", "target", "weight" if any(map(looks_numeric, third)) else "layer"][:width]


def unnamed_node_rows(source: Any, options: Options, report: Report) -> Rows:
    """Read a table of nodes, from a file or a DataFrame, with its columns as they are named."""
    if isinstance(source, pd.DataFrame):
        return node_rows(source, options.choices.crs)
    file = (source if isinstance(source, File) else File(source, options)).unwrapped()
    if not file.path.is_dir() and geographic.is_geographic(file):
        return geographic.read_places(file)
    refuse_foreign(file)
    if is_parquet(file):
        return numbered(read_parquet(file), file.name)
    if file.members is None and is_airports(file):
        return read_airports(file)
    grid = Grid.of(file, NODE_SHEETS)

    def names_id(cells: list[str]) -> bool:
        return bool({"id", "lat"} & find_roles(cells, NODE_ROLES, options.naming).keys())

    names = grid.commented_header()
    if len(names) == grid.width and (names_id(names) or names[0] == "index"):
        return grid.rows(int(names_id(grid.head[0].cells)), names, least=1)
    top = grid.top(names_id, report)
    rows = grid.rows(top + 1, _header(grid, top), least=1)
    grid.note_comments(report)
    return rows


def named_node_rows(rows: Rows, options: Options, report: Report, ids: pd.Index) -> Rows:
    """Find the roles of the columns. A bare list of ids needs no header."""
    names = list(rows.frame)
    if len(names) == 1 and rows.raw and fold(names[0]) not in NODE_ROLES["id"].split():
        if options.header is False or names[0] in ids or looks_numeric(names[0]):
            line = rows.frame.index[0] - 1 if len(rows) else 1
            first = pd.DataFrame({names[0]: names}, index=[line], dtype=TEXT)
            return rows.holding(pd.concat([first, rows.frame]).set_axis(["id"], axis=1))
    elif rows.raw and not find_roles(names, NODE_ROLES, options.naming) and names[0] in ids:
        raise InputError(f"{rows.origin} needs a header, such as id,name,lat,lon.")
    return name_nodes(rows, options.naming, report, ids)


def read_attributes(path: Pathlike, encoding: str) -> pd.DataFrame:
    """Read a table of variables or samples, with ids in the column `id` or else in the first."""
    rows = unnamed_node_rows(path, Options(encoding), Report())
    if "id" not in rows.frame:
        rows = rows.holding(rows.frame.rename(columns={rows.frame.columns[0]: "id"}))
    kinds = build_node_sets([rows], DEFAULT_KIND, Report()).values()
    frames = [nodes.frame() if "kind" in rows.frame else nodes.table for nodes in kinds]
    if not frames:
        raise InputError(f"{path} has no rows.")
    return pd.concat(frames, ignore_index=True)
