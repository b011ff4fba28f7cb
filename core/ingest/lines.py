"""Links that are lines on a map, such as streets."""

import re
from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from interplex.core.errors import some
from interplex.core.ingest import antimeridian
from interplex.core.ingest.columns import (
    LINK_ROLES,
    Naming,
    find_roles,
    fold,
    name_links,
    name_nodes,
    spare_name,
)
from interplex.core.ingest.draft import Choices, Draft
from interplex.core.ingest.geometry import as_well_known_text, geo_library, on_earth, without_shapes
from interplex.core.ingest.numbers import column_numbers
from interplex.core.ingest.rows import Rows, as_text, text_series
from interplex.core.report import Report
from interplex.core.spaces import arc_of_chord, on_sphere

#: Line ends that agree to this many decimals are one junction. In degrees, about a centimetre.
_DECIMALS = 7
#: The greatest coordinates, on the Earth and on a plane.
_DEGREES, _FINITE = (360, 90), np.finfo(float).max
#: The names, as `fold` gives them, of columns that add up along a line.
_ADDITIVE = re.compile(
    r"(shape|st|seg|segment)?(length|leng|len|distance|dist|traveltime|duration)"
    r"(m|km|mi|ft|s|sec|min)?|km|miles|metres|meters|minutes|seconds"
)


def draft_of_lines(
    table: Any, origin: str, naming: Naming, choices: Choices, nodes: Collection[Rows]
) -> Draft:
    """From a GeoDataFrame. Unless columns name their endpoints, lines meet at their ends."""
    shapely, draft = geo_library("shapely"), Draft()
    frame = without_shapes(table).rename(columns=str)
    frame.index = pd.RangeIndex(1, len(frame) + 1)
    # OSMnx has u, v and key, and adds the line's own `from` and `to` in an undirected graph.
    directed = {"u", "v", "key"} <= set(frame) and not {"from", "to"} <= set(frame)
    if (
        {"u", "v"} <= set(frame)
        and "source" not in naming
        and (nodes or not _names_endpoints(frame, naming))
    ):
        naming = {**naming, "source": "u", "target": "v"}
    named = _names_endpoints(frame, naming)
    lines, geographic = on_earth(table, choices.crs)
    lines = antimeridian.joined(lines) if geographic else lines.copy()
    several = shapely.get_type_id(lines) == shapely.GeometryType.MULTILINESTRING
    lines[several] = shapely.line_merge(lines[several], directed=True)
    if not named:
        lines, row = shapely.get_parts(lines, return_index=True)
        if len(set(row)) < len(frame):
            draft.report.add("without_geometry", len(frame) - len(set(row)))
        lines, part = _split_at_ends(lines, origin, draft.report)
        pieces = Rows(frame.iloc[row[part]], origin, "feature")
        frame = _shared(pieces, lines, geographic, draft.report)
    draft.report.add("rows_read", len(frame) + draft.report.counts.get("without_geometry", 0))
    axes = ["lon", "lat"] if geographic else ["x", "y"]
    tips = [shapely.bounds(shapely.get_point(lines, at))[:, :2] for at in (0, -1)]
    places = pd.DataFrame(np.concatenate(tips), np.tile(frame.index, 2), axes)
    rows = Rows(frame, origin, "feature")
    if named:
        rows = name_links(rows, naming, draft.report)
        ids = pd.concat([text_series(as_text(rows.frame[role])) for role in ("source", "target")])
    else:
        if (broken := np.isnan(tips[0][:, 0])).any():
            cause = "this is no line. Links are lines, and points or areas go in nodes= (--nodes)."
            raise rows.error(broken.argmax(), cause)
        ids = _junctions(places, rows, nodes, naming)
        spare = {role: spare_name(role, frame) for role in ("source", "target")}
        source, target = ids.iloc[: len(frame)].array, ids.iloc[len(frame) :].array
        rows = rows.holding(frame.rename(columns=spare).assign(source=source, target=target))
        rows = name_links(rows, {**naming, "source": "source", "target": "target"}, draft.report)
    if not nodes:
        draft.nodes = _placed(places.assign(id=ids.array), rows, draft.report)
        draft.open_ended = True
    if frame.index.has_duplicates or (shapely.get_num_coordinates(lines) > 2).any():
        rows = _with_course(rows, lines, geographic)
    rows = rows.assign(directed="true") if directed else rows
    one_way = directed or bool(choices.directed) or "directed" in rows.frame
    draft.links = [shortest_lines(rows, one_way, naming, draft.report)]
    return draft


def _names_endpoints(frame: pd.DataFrame, naming: Naming) -> bool:
    found = find_roles(frame, LINK_ROLES, naming)
    return {"source", "target"} <= found.keys() or bool(naming.get("source"))


def _split_at_ends(lines: np.ndarray, origin: str, report: Report) -> tuple[np.ndarray, np.ndarray]:
    """Cut lines at each inner vertex on which a line ends. Also give the line of each piece."""
    shapely, whole = geo_library("shapely"), np.arange(len(lines))
    sizes = shapely.get_num_points(lines)
    if not len(lines) or sizes.min() < 2 or sizes.max() == 2:
        return lines, whole
    heights = shapely.has_z(lines).all()
    points, line = shapely.get_coordinates(lines, include_z=heights, return_index=True)
    spot, _ = pd.factorize(points[:, :2].round(_DECIMALS) @ [1, 1j], use_na_sentinel=False)
    moves = (np.diff(spot, prepend=-1) != 0) | (np.diff(line, prepend=-1) != 0)
    points, line, spot = points[moves], line[moves], spot[moves]
    first, last = np.diff(line, prepend=-1) != 0, np.diff(line, append=-1) != 0
    inner = np.flatnonzero(~first & ~last)
    inner = inner[np.isin(spot[inner], spot[first | last])]
    starts, ends = np.flatnonzero(first & ~last), np.flatnonzero(last & ~first)
    tips, neighbours = np.concatenate([starts, ends]), np.concatenate([starts + 1, ends - 1])
    # A line that ends while it runs along another is a route over the same street, and no branch.
    steps = np.concatenate([spot[inner] * len(spot) + spot[inner + way] for way in (-1, 1)])
    along = np.isin(spot[tips] * len(spot) + spot[neighbours], steps)
    branching = np.isin(spot[inner], spot[tips[~along]])
    if apart := len(np.unique(spot[inner[~branching]])):
        report.doubt(
            f"{origin}: at {apart:,} places a line ends on another that it runs along, as routes "
            "do. They are not joined there. If they are streets, remove the overlaps."
        )
    cuts = np.bincount(inner[branching], minlength=len(spot))
    source = np.repeat(whole, np.bincount(line, cuts, len(lines)).astype(int) + 1)
    # A vertex at a cut is taken twice, and its second copy starts a piece.
    taken = np.repeat(np.arange(len(spot)), cuts + 1)
    piece = np.cumsum(first[taken] | (np.diff(taken, prepend=-1) == 0)) - 1
    new = np.isin(line[taken], line[cuts > 0])
    pieces = lines[source]
    if new.any():
        shapely.linestrings(points[taken[new]], indices=piece[new], out=pieces)
    return pieces, source


def _shared(rows: Rows, pieces: np.ndarray, geographic: bool, report: Report) -> pd.DataFrame:
    """Share the lengths of each feature among its pieces, which have a row each."""
    frame = rows.frame
    if not frame.index.has_duplicates:
        return frame
    feature, _ = pd.factorize(frame.index)
    drawn, count = _drawn_lengths(rows, pieces, geographic), np.bincount(feature)
    total = np.bincount(feature, drawn)[feature]
    share = np.divide(drawn, total, out=1 / count[feature], where=total > 0)
    additive = [name for name in frame if _ADDITIVE.fullmatch(fold(name))]
    numbers = {name: column_numbers(rows, name) for name in additive}
    shared = {name: values * share for name, (values, bad) in numbers.items() if not len(bad)}
    report.notes.append(
        f"{rows.origin}: split {(count > 1).sum():,} of its features into "
        f"{count[count > 1].sum():,} rows, at their parts or where a line ends on them. "
        + f"These share {some(shared)} by their drawn lengths. " * bool(shared)
        + "Each has its feature's other values whole."
    )
    return frame.assign(**shared)


def _junctions(
    places: pd.DataFrame, links: Rows, nodes: Collection[Rows], naming: Naming
) -> pd.Series:
    """The id of each end of a line: that of the node that lies there, or else a number."""
    keys = pd.MultiIndex.from_frame(places.round(_DECIMALS) + 0.0)
    if not nodes:
        return text_series(as_text(pd.Series(keys.unique().get_indexer(keys) + 1)))
    tables = [name_nodes(rows, naming, Report(), pd.Index([])).frame for rows in nodes]
    known = pd.concat(tables).reindex(columns=["id", *places])
    spots = pd.MultiIndex.from_frame(known[list(places)].astype(float).round(_DECIMALS) + 0.0)
    alone = ~spots.duplicated(keep=False)
    found = spots[alone].get_indexer(keys)
    if (found < 0).any():
        raise links.error(
            found.argmin() % len(links),
            f"no single node lies at the end {keys[found.argmin()]} of this line. Name the columns "
            "of its endpoints with columns= (--column), or leave out the table of nodes.",
        )
    return text_series(as_text(known["id"][alone])).iloc[found]


def _placed(tips: pd.DataFrame, links: Rows, report: Report) -> list[Rows]:
    """Nodes at the ends of their lines, provided that all the lines of each agree."""
    tips = tips[tips["id"] != ""].dropna()
    spots = tips[~tips.round(_DECIMALS).duplicated()]
    if {"source_kind", "target_kind"} & set(links.frame):
        report.notes.append(f"{links.origin}: nodes of several kinds need a table for positions.")
    elif (moved := spots["id"].duplicated()).any():
        report.doubt(
            f"{links.origin}: the lines of {some(spots['id'][moved].unique(), 3)} end at different "
            "places, so no node has a position. Give a table of nodes, or join the lines where "
            "they meet with columns={'source': None} (--column source=)."
        )
    else:
        return [links.holding(spots)]
    return []


def _with_course(rows: Rows, lines: np.ndarray, geographic: bool) -> Rows:
    """Keep the lines as text, and give them a `length` if they have none."""
    length = _drawn_lengths(rows, lines, geographic)
    if "length" not in map(fold, rows.frame):
        rows = rows.assign(length=length)
    return rows.assign(geometry=as_well_known_text(lines))


def _drawn_lengths(rows: Rows, lines: np.ndarray, geographic: bool) -> np.ndarray:
    """In metres, if on the Earth."""
    shapely = geo_library("shapely")
    parts, line = shapely.get_parts(lines, return_index=True)
    points, part = shapely.get_coordinates(parts, return_index=True)
    if not (placed := (np.abs(points) <= (_DEGREES if geographic else _FINITE)).all(axis=1)).all():
        raise rows.error(
            line[part[placed.argmin()]],
            f"the point {points[placed.argmin()].tolist()} of this line is no position. If the "
            "coordinates are not what the file declares, name their system with crs= (--crs).",
        )
    length = shapely.length(lines)
    if geographic:
        steps = arc_of_chord(np.linalg.norm(np.diff(on_sphere(points[:, ::-1]), axis=0), axis=1))
        steps *= 1000 * (part[1:] == part[:-1])
        length = np.where(length > 0, np.bincount(line[part[1:]], steps, len(lines)), length)
    return length


def shortest_lines(rows: Rows, directed: bool, naming: Naming, report: Report) -> Rows:
    """Of unweighted lines between the same two nodes, keep the shortest, as a route would."""
    frame = rows.frame
    if "length" not in frame or "weight" in frame:
        return rows
    length = pd.to_numeric(frame["length"], errors="coerce").to_numpy(float, na_value=np.nan)
    frame = frame.iloc[np.argsort(length, kind="stable")]
    apart = [name for name in frame if name in LINK_ROLES or fold(name) == fold(naming.get("time"))]
    # As text, since a value from JSON may be a list.
    keys = pd.DataFrame({name: text_series(as_text(frame[name])) for name in apart})
    if not directed:
        first, second = keys["source"], keys["target"]
        ordered = (first <= second).to_numpy()
        keys = keys.assign(
            source=np.where(ordered, first, second), target=np.where(ordered, second, first)
        )
    longer = keys.duplicated().to_numpy()
    if longer.any():
        report.add("longer_parallel_lines", longer.sum())
    return rows.holding(frame[~longer])
