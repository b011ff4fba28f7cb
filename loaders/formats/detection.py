"""Which format a file has, and the call of its reader."""

import re
from collections.abc import Callable
from typing import Literal, get_args

from interplex.core.errors import InputError, some
from interplex.core.ingest.columns import fold, name_links, name_nodes
from interplex.core.ingest.draft import Draft
from interplex.core.ingest.frames import sample_endpoints
from interplex.core.ingest.geometry import as_well_known_text, on_earth, without_shapes
from interplex.core.ingest.rows import Rows
from interplex.core.report import Report
from interplex.loaders import edge_lists
from interplex.loaders.formats import (
    cytoscape,
    geographic,
    gexf,
    gml,
    graphml,
    gtfs,
    matrices,
    matrix_market,
    mpx,
    muxviz,
    node_link,
    openflights,
    pajek,
    repositories,
)
from interplex.loaders.formats.foreign import refuse_foreign
from interplex.loaders.formats.manifest import SUFFIX, Manifest
from interplex.loaders.text.binary import is_parquet, numbered, read_parquet, sheet_names
from interplex.loaders.text.files import File
from interplex.loaders.text.grid import Grid

Table = Literal["csv", "tsv", "excel", "parquet"]
Matrix = Literal["adjacency", "biadjacency"]
Format = Literal[
    Table, Matrix, "edges", "extended", "muxviz", "mpx", "infomap", "pajek", "graphml", "gexf",
    "gml", "json", "sif", "mtx", "konect", "snap", "geojson", "gpkg", "openflights", "gtfs",
]  # fmt: skip
TABLES, MATRICES, FORMATS = get_args(Table), get_args(Matrix), get_args(Format)
_MPX_SECTION = r"(?m)^#(TYPE|VERSION|LAYERS|ACTORS|VERTICES|EDGES)( multi\w+| [\d.]+)? *$"
_PAJEK_SECTION = r"(?mi)^\*(vertices|arcs|edges|links|multilayer|multiplex|intra)(list)?\b"
#: How a format shows in the name or the opening of a file. The first that holds is taken.
_SIGNS: dict[str, Callable[[File], object]] = {
    "graphml": graphml.is_graphml,
    "gexf": gexf.is_gexf,
    "geojson": geographic.is_geographic,
    "json": node_link.is_json,
    "gml": gml.is_gml,
    "mtx": matrix_market.is_matrix_market,
    "konect": repositories.is_konect,
    "sif": lambda file: file.suffix == ".sif",
    "mpx": lambda file: file.suffix == ".mpx" or re.search(_MPX_SECTION, file.opening),
    "pajek": lambda file: re.search(_PAJEK_SECTION, file.opening) or pajek.is_link_list(file),
}


def read_file(file: File, format: str | None, nodes: list[Rows]) -> Draft:
    """Read one file, folder or archive. With `nodes` from the user, companions add none."""
    if format is None and file.members is not None:
        refuse_foreign(file)
    file = file.unwrapped()
    members = {} if file.is_workbook else file.members or {}
    if format == "gtfs" or "stop_times.txt" in members:
        return gtfs.read_gtfs(file)
    if format == "openflights" or "routes.dat" in members:
        return openflights.read_openflights(file, not nodes)
    if members:
        return _read_collection(file, members, format, nodes)
    if file.path.is_dir():
        raise InputError(f"The folder {file.name} has no files.")
    notes = Report()
    if manifest := Manifest.of(file, notes):
        draft = _read_export(file, manifest)
        if naming := file.options.naming:
            draft.links = [name_links(rows, naming, draft.report) for rows in draft.links]
            ids = sample_endpoints(draft.links)
            draft.nodes = [name_nodes(rows, naming, draft.report, ids) for rows in draft.nodes]
        return draft
    # Only an export that has been edited leaves a note here. Its table of nodes still holds.
    beside = _nodes_of_export(file) if notes.notes and not nodes else None
    own = [] if beside is None else [edge_lists.unnamed_node_rows(beside, file.options, notes)]
    draft = _read(file, format or _format_of(file), nodes or own)
    for rows in own:
        notes.notes.append(f"{file.name}: its nodes are read from {rows.origin}.")
        ids = sample_endpoints(draft.links)
        draft.nodes.append(edge_lists.named_node_rows(rows, file.options, notes, ids))
        draft.open_ended = True
    draft.report.notes += notes.notes
    return draft


def _nodes_of_export(file: File) -> File | None:
    return file.beside(f"{file.stem}.nodes{file.path.name[len(file.stem) :]}")


def _format_of(file: File) -> str | None:
    """The format that the name or the opening of a file shows. None for a table of any kind."""
    if is_parquet(file) or file.is_workbook or file.suffix == ".xls":
        return None
    refuse_foreign(file)
    if shown := next((format for format, shows in _SIGNS.items() if shows(file)), None):
        return shown
    if file.opening.lstrip().startswith("<?xml"):
        raise InputError(f"{file.name} is XML, but neither GraphML nor GEXF, so it is not read.")
    if file.suffix == ".mtx":
        # It lacks its banner, and its line of sizes must not become a link.
        return "mtx"
    if openflights.is_routes(file):
        return "openflights"
    return "muxviz" if file.suffix not in (".csv", ".tsv") and muxviz.is_config(file) else None


def _read(file: File, format: str | None, nodes: list[Rows]) -> Draft:
    match format:
        case "graphml":
            return graphml.read_graphml(file)
        case "gexf":
            return gexf.read_gexf(file)
        case "gml":
            return gml.read_gml(file)
        case "json":
            return node_link.read_node_link(file)
        case "geojson" | "gpkg":
            return geographic.read_lines(file, nodes)
        case "sif":
            return cytoscape.read_sif(file, not nodes)
        case "konect":
            return repositories.read_konect(file, not nodes)
        case "mtx" | "adjacency" | "biadjacency" if (
            format == "mtx" or matrix_market.is_matrix_market(file)
        ):
            return matrix_market.read_matrix_market(file, format == "biadjacency")
        case "mpx":
            return mpx.read_mpx(file)
        case "pajek" | "infomap":
            return pajek.read_pajek(file)
        case "openflights":
            return openflights.read_openflights(file, not nodes)
        case "muxviz" if ";" in file.text[:1000] or muxviz.is_config(file):
            return muxviz.read_config(file, not nodes)
        case "edges" | "extended":
            return muxviz.read_edges(file, format, not nodes)
    return _read_table(file, format, nodes)


def _read_table(file: File, format: str | None, nodes: list[Rows]) -> Draft:
    """Read a table, which may turn out to be a matrix or one of muxViz's lists."""
    draft = Draft()
    if format == "parquet" or is_parquet(file):
        table, options = read_parquet(file), file.options
        if matrix := matrices.draft_if_matrix(table, file.name, format, options):
            return matrix
        draft.links = [name_links(numbered(table, file.name), options.naming, draft.report)]
        return draft
    grid = Grid.of(file, edge_lists.LINK_SHEETS)
    if format == "muxviz" and grid.width > 3:
        return muxviz.read_edges(file, "extended", not nodes)
    if format is None and not edge_lists.has_named_endpoints(grid):
        if order := muxviz.settled_order(grid):
            return muxviz.read_edges(file, order, not nodes)
        format = matrices.matrix_format(grid)
    if format in MATRICES:
        return matrices.read_matrix(grid, format == "biadjacency")
    draft.links = [edge_lists.link_rows(grid, draft.report, nodes)]
    repositories.obey_snap_header(draft, grid)
    sheets = sheet_names(file) if file.is_workbook and not nodes else []
    if any(fold(name) in edge_lists.NODE_SHEETS for name in sheets):
        _add_nodes(draft, file)
    return draft


def _add_nodes(draft: Draft, file: File) -> None:
    rows = edge_lists.unnamed_node_rows(file, file.options, draft.report)
    ids = sample_endpoints(draft.links)
    draft.nodes.append(edge_lists.named_node_rows(rows, file.options, draft.report, ids))


def _read_collection(
    folder: File, members: dict[str, File], format: str | None, nodes: list[Rows]
) -> Draft:
    """A folder or archive with one network: an export, a muxViz set, or links and nodes."""
    files = members.values()
    for candidates in (
        [file for name, file in members.items() if name + SUFFIX in members],
        [file for file in files if file.stem.lower().endswith("config")],
        [file for file in files if file.suffix == ".edges"],
        [file for file in files if file.stem.lower() in edge_lists.LINK_SHEETS],
        [file for name, file in members.items() if name.startswith("out.")],
        [file for file in files if file.suffix in (".gml", ".mtx", ".graphml", ".gexf", ".shp")],
    ):
        if len(candidates) == 1 and candidates[0].members is None:
            draft = read_file(candidates[0], format, nodes)
            for file in files:
                if file.stem.lower() in edge_lists.NODE_SHEETS and not nodes and not draft.nodes:
                    _add_nodes(draft, file)
            return draft
    raise InputError(f"{folder.name} holds {some(members, 10)}. Name the file of links itself.")


def _read_export(file: File, manifest: Manifest) -> Draft:
    if manifest.format == "graphml":
        return manifest.restore(graphml.read_graphml(file, by_usual_names=False))
    if manifest.format == "mpx":
        return manifest.restore(mpx.read_mpx(file, by_usual_names=False))
    if manifest.format in ("muxviz", "infomap"):
        return manifest.restore(_read(file, manifest.format.replace("muxviz", "extended"), []))
    beside = _nodes_of_export(file)
    if manifest.format in ("geojson", "gpkg"):
        lines, places = geographic.read_features(file, None)
        if places is None and beside is not None:
            _, places = geographic.read_features(beside, None, links=False)
        links = numbered(without_shapes(lines), file.name)
        if "geometry" in manifest.link_types:
            links = links.assign(geometry=as_well_known_text(on_earth(lines, None)[0]))
        nodes = [] if places is None else [numbered(without_shapes(places), file.name)]
        return manifest.restore_tables(links, nodes)

    def table(part: File) -> Rows:
        if manifest.format == "parquet":
            return numbered(read_parquet(part), part.name)
        grid = Grid(part, part.text, "," if manifest.format == "csv" else "\t")
        return grid.rows(1, grid.head[0].cells)

    return manifest.restore_tables(table(file), [] if beside is None else [table(beside)])
