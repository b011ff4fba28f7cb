"""GeoJSON and GeoPackage, through GeoPandas. Nodes are points, and links are lines."""

import re
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from interplex.core.errors import InputError, not_found, some
from interplex.core.ingest import antimeridian
from interplex.core.ingest.columns import fold, name_nodes, spare_name
from interplex.core.ingest.draft import Draft
from interplex.core.ingest.frames import node_rows, sample_endpoints
from interplex.core.ingest.geometry import WGS84, coordinate_system, geo_library, shapes_from_text
from interplex.core.ingest.lines import draft_of_lines
from interplex.core.ingest.long_numbers import unrounded
from interplex.core.ingest.rows import Rows
from interplex.core.layer import Layer
from interplex.core.network import Network, as_network
from interplex.core.nodes import GEOGRAPHIC_AXES
from interplex.loaders.formats.markup import uncollected
from interplex.loaders.formats.node_link import objects_frame, parse_json
from interplex.loaders.formats.plain import column_type, with_text
from interplex.loaders.text.files import File, damaged

if TYPE_CHECKING:
    from geopandas import GeoDataFrame

_SQLITE = b"SQLite format 3\0"
_LINKS, _NODES = ("links", "edges"), ("nodes", "vertices")


def is_geographic(file: File) -> bool:
    collection = re.search(r'"type"\s*:\s*"Feature(Collection)?"', file.opening)
    return file.suffix in (".geojson", ".gpkg") or (
        collection is not None and file.opening.lstrip().startswith("{")
    )


def read_lines(file: File, nodes: list[Rows]) -> Draft:
    """The links in a file, and its nodes too unless the user gives `nodes`."""
    options = file.options
    links, places = read_features(file, options.sheet)
    if links is None:
        raise InputError(f"{file.name} has no lines. Points or areas go in nodes= (--nodes).")
    own = [] if nodes or places is None else [_place_rows(places, file)]
    draft = draft_of_lines(links, file.name, options.naming, options.choices, nodes or own)
    for rows in own:
        ids = sample_endpoints(draft.links)
        draft.nodes.append(name_nodes(rows, options.naming, draft.report, ids))
    return draft


def read_places(file: File) -> Rows:
    """A table of nodes."""
    _, places = read_features(file, None, links=False)
    if places is None:
        raise InputError(f"{file.name} has no points or areas to be the nodes.")
    return _place_rows(places, file)


def _place_rows(places: Any, file: File) -> Rows:
    frame = node_rows(places, file.options.choices.crs).frame
    return Rows(frame.set_axis(pd.RangeIndex(1, len(frame) + 1)), file.name, "feature")


def read_features(file: File, layer: str | None, links: bool = True) -> tuple[Any, Any]:
    """A file's lines and its other features, as GeoDataFrames, or None where there are none."""
    if not file.starts_with(_SQLITE):
        table = _read_geojson(file)
        lines = table.geom_type.isin(["LineString", "MultiLineString"])
        # A feature without a shape belongs with those that have one.
        lines |= table.geometry.isna() & (lines.any() or (links and table.geometry.isna().all()))
        if lines.all() or not lines.any():
            return (table, None) if lines.any() or (links and not len(table)) else (None, table)
        first, second = (table[own].dropna(axis=1, how="all") for own in (lines, ~lines))
        return first, second
    pyogrio = geo_library("pyogrio")
    # GDAL complains that bytes have no suffix.
    with damaged(file.name, "GeoPackage"), warnings.catch_warnings(action="ignore"):
        shapes = {name: shape for name, shape in pyogrio.list_layers(file.data) if shape}
        if layer is not None and layer not in shapes:
            raise not_found(f"layer of {file.name}", layer, shapes)
        of_lines = [name for name in shapes if "LineString" in shapes[name]]
        of_links = [layer] if layer else [n for n in shapes if fold(n) in _LINKS] or of_lines
        of_nodes = [name for name in shapes if fold(name) in _NODES]
        if not links:
            of_links, of_nodes = [], of_nodes or [name for name in shapes if name not in of_lines]
        if len(of_links) > 1 or len(of_nodes) > 1:
            how = "Name one with sheet= (--sheet)" if links else "Call the one of nodes 'nodes'"
            raise InputError(f"{file.name} has the layers {some(shapes, 20)}. {how}.")

        def read(layer: str) -> pd.DataFrame:
            def original(name: str) -> list[Any]:
                _, table = pyogrio.read_arrow(file.data, layer, columns=[name], read_geometry=False)
                return table[name].to_pylist()

            return unrounded(pyogrio.read_dataframe(file.data, layer, use_arrow=True), original)

        first, second = (read(names[0]) if names else None for names in (of_links, of_nodes))
        return first, second


@uncollected()
def _read_geojson(file: File) -> Any:
    """Parsed here, since GDAL would open whatever the content turns out to be, links included."""
    geopandas, shapely = geo_library("geopandas"), geo_library("shapely")
    document = parse_json(file)
    with damaged(
        file.name,
        "GeoJSON file",
        LookupError,
        TypeError,
        AttributeError,
        shapely.errors.ShapelyError,
    ):
        features = document["features"] if document["type"] != "Feature" else [document]
        crs = (
            coordinate_system(document["crs"]["properties"]["name"], file.name)
            if document.get("crs")
            else WGS84
        )
        frame = objects_frame(file, [each.get("properties") or {} for each in features])
        if "id" not in frame and features and all("id" in each for each in features):
            frame["id"] = [each["id"] for each in features]
        shapes = [
            each["geometry"] and shapely.geometry.shape(each["geometry"]) for each in features
        ]
        return _with_shapes(geopandas, frame, shapes, crs)


def _with_shapes(geopandas: Any, frame: pd.DataFrame, shapes: Any, crs: Any) -> Any:
    frame = frame.rename(columns={"geometry": spare_name("geometry", frame)})
    return geopandas.GeoDataFrame(frame, geometry=geopandas.GeoSeries(shapes, frame.index), crs=crs)


def to_geopandas(
    data: Network | Layer, crs: str | None = None
) -> "tuple[GeoDataFrame, GeoDataFrame]":
    """A network's links as lines and its nodes as points, for maps and spatial joins.

    Parameters
    ----------
    data : Network or Layer
        Its nodes need positions. One without a position has no shape, and nor have its links.
    crs : str, optional
        The coordinate system of the shapes. By default longitude and latitude, "EPSG:4326".

    Returns
    -------
    links, nodes : GeoDataFrame
        With the columns of `net.links` and `net.nodes`. A link is straight, unless it was read
        with a course of its own. One that leaves the map at the 180th meridian is cut there.

    Examples
    --------
    >>> links, nodes = ip.to_geopandas(ip.datasets.us_airlines()["AA"], "EPSG:5070")
    >>> links.geom_type[0], nodes.crs.to_epsg()
    ('LineString', 5070)
    >>> back = ip.read_network(links, nodes)
    """
    geopandas, shapely = geo_library("geopandas"), geo_library("shapely")
    network = as_network(data)
    placed = [nodes for nodes in network.kinds.values() if nodes.axes]
    spaces = {nodes.axes[:2] for nodes in placed}
    if spaces not in ({GEOGRAPHIC_AXES}, {("x", "y")}):
        raise InputError("A map needs nodes with lat and lon, or else all with x and y.")
    geographic = spaces == {GEOGRAPHIC_AXES}
    if crs is not None and not geographic:
        raise InputError(
            "Nothing says where x and y lie on the Earth. Say so by net.with_crs(...)."
        )
    places = {
        kind: nodes.table.reindex(columns=["lon", "lat"] if geographic else ["x", "y"]).to_numpy(
            float
        )
        for kind, nodes in network.kinds.items()
    }
    points = np.concatenate(list(places.values()))
    tips = np.concatenate(
        [np.empty((0, 2, 2))]
        + [
            np.stack([places[e.source_kind][e.source], places[e.target_kind][e.target]], axis=1)
            for e in network
        ]
    )
    known = ~np.isnan(tips).any(axis=(1, 2))
    lines, links = shapely.linestrings(np.nan_to_num(tips)), network.links
    lines[~known] = None
    if "geometry" in links:
        courses = shapes_from_text(links["geometry"])
        if (pd.notna(courses) == links["geometry"].notna()).all():
            lines, links = (
                np.where(pd.isna(courses), lines, courses),
                links.drop(columns="geometry"),
            )
    if geographic and antimeridian.parts_at_antimeridian(coordinate_system(crs or WGS84)):
        lines = antimeridian.cut(lines)
    dots = shapely.points(points)
    dots[np.isnan(points).any(axis=1)] = None
    tables = [
        _with_shapes(geopandas, frame, shapes, WGS84 if geographic else None)
        for frame, shapes in ((links, lines), (network.nodes, dots))
    ]
    first, second = (
        each if crs is None else each.to_crs(coordinate_system(crs)) for each in tables
    )
    return first, second


def write_geographic(network: Network, format: str, crs: str | None) -> dict[str, bytes]:
    tables = {}
    for name, table in zip(("links", "nodes"), to_geopandas(network, crs), strict=True):
        plain = with_text(pd.DataFrame(table.drop(columns="geometry")), str)
        flags = [heading for heading, column in plain.items() if column_type(column) == "boolean"]
        plain = plain.astype(dict.fromkeys(flags, "boolean"))
        tables[name] = _with_shapes(geo_library("geopandas"), plain, table.geometry, table.crs)
    if format == "geojson":
        if tables["nodes"].crs is None:
            raise InputError("GeoJSON would show x and y as degrees. Export a GeoPackage (.gpkg).")
        # JSON has no infinity.
        finite = [table.replace([np.inf, -np.inf], np.nan) for table in tables.values()]
        links, nodes = (table.to_json(drop_id=True).encode() for table in finite)
        return {"": links, "nodes": nodes}
    with TemporaryDirectory() as folder, warnings.catch_warnings(action="ignore"):
        path = Path(folder, "network.gpkg")
        for name, table in tables.items():
            names = pd.Index(table.columns).str.lower()
            if names.has_duplicates:
                raise InputError(
                    f"To a GeoPackage, two columns are {some(names[names.duplicated()])}."
                )
            own = {"FID": spare_name("fid", names) if "fid" in names else "fid"}
            own["GEOMETRY_NAME"] = spare_name("geom", names) if "geom" in names else "geom"
            shape = (
                "Point"
                if name == "nodes"
                else None
                if table.geometry.notna().any()
                else "LineString"
            )
            # A layer declares one type of shape.
            several = bool((table.geom_type == "MultiLineString").any())
            table.to_file(
                path,
                layer=name,
                engine="pyogrio",
                geometry_type=shape,
                layer_options=own,
                promote_to_multi=several,
            )
        return {"": path.read_bytes()}
