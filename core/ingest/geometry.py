"""Coordinate systems and shapes. Whatever lies on the Earth is given a latitude and longitude."""

import re
from importlib import import_module
from types import ModuleType
from typing import Any

import numpy as np
import pandas as pd

from interplex.core.errors import InputError
from interplex.core.ingest.columns import spare_name
from interplex.core.ingest.numbers import column_numbers
from interplex.core.ingest.rows import Rows
from interplex.core.text import TEXT

#: In place of a coordinate system: `x` and `y` are no places on the Earth.
PLANE = "plane"
WGS84 = "EPSG:4326"
_NAMES_OF_WGS84 = re.compile(r"(\+init=)?epsg:4326|\{.init.: .epsg:4326.}|(ogc:)?crs84", re.I)


def geo_library(name: str) -> ModuleType:
    """Import one of the libraries that GeoPandas brings."""
    try:
        return import_module(name)
    except ImportError:
        raise InputError(
            f"This needs {name}, which the extra 'geo' installs: pip install 'interplex[geo]'."
        ) from None


def coordinate_system(crs: Any, origin: str | None = None) -> Any:
    """A pyproj CRS. `origin` is the file or table that it is for."""
    pyproj = geo_library("pyproj")
    try:
        return pyproj.CRS.from_user_input(crs)
    except pyproj.exceptions.CRSError:
        raise InputError(
            f"{f'{origin}: ' if origin else ''}{str(crs)[:80]!r} is no known coordinate system. "
            f"Give one such as 'EPSG:4326', or {PLANE!r}, with crs= (--crs)."
        ) from None


def located(nodes: Rows, crs: Any) -> Rows:
    """Give `lat` and `lon` to nodes whose `x` and `y` are in a coordinate system."""
    columns = set(nodes.frame)
    if crs is None or str(crs) == PLANE or not {"x", "y"} <= columns or "lat" in columns:
        return nodes
    if _NAMES_OF_WGS84.fullmatch(str(crs)):
        return nodes.holding(nodes.frame.rename(columns={"x": "lon", "y": "lat"}))
    system = coordinate_system(crs, nodes.origin)
    if system.geodetic_crs is None:
        return nodes
    to_degrees = geo_library("pyproj").Transformer.from_crs(system, WGS84, always_xy=True)
    lon, lat = to_degrees.transform(*(column_numbers(nodes, axis)[0] for axis in "xy"))
    placed = nodes.assign(lat=lat, lon=lon)
    return placed.holding(placed.frame.drop(columns=["x", "y"])) if system.is_geographic else placed


def has_shapes(table: object) -> bool:
    """Whether it is a GeoDataFrame."""
    return getattr(table, "active_geometry_name", None) is not None


def without_shapes(table: Any) -> pd.DataFrame:
    """A GeoDataFrame's other columns, with those of a named index."""
    frame = pd.DataFrame(table.drop(columns=table.active_geometry_name))
    named = [name for name in frame.index.names if name is not None]
    for name in set(named) & set(frame):
        same = np.array_equal(frame[name], frame.index.get_level_values(name))
        frame = (
            frame.drop(columns=name)
            if same
            else frame.rename(columns={name: spare_name(name, frame)})
        )
    return frame.reset_index(named) if named else frame


def on_earth(table: Any, crs: str | None) -> tuple[np.ndarray, bool]:
    """A GeoDataFrame's shapes, in degrees if a system is known, and whether one is."""
    said = table.crs if crs is None else None if crs == PLANE else coordinate_system(crs)
    # A GeoPackage without a system declares a placeholder, which has no datum on the Earth.
    if said is None or said.geodetic_crs is None or said.name.startswith("Undefined"):
        return table.geometry.to_numpy(), False
    return table.geometry.set_crs(said, allow_override=True).to_crs(WGS84).to_numpy(), True


def with_positions(table: Any, crs: str | None) -> pd.DataFrame:
    """A GeoDataFrame of nodes as a plain table. An area lies at its centroid."""
    shapely = geo_library("shapely")
    shapes, geographic = on_earth(table, crs)
    points = shapely.centroid(shapes)
    # The centroid of one point may differ from it by rounding.
    points = np.where(shapely.get_type_id(shapes) == shapely.GeometryType.POINT, shapes, points)
    x, y = shapely.bounds(points).reshape(-1, 4)[:, :2].T
    return without_shapes(table).assign(
        **({"lat": y, "lon": x} if geographic else {"x": x, "y": y})
    )


def in_degrees(shapes: pd.Series, crs: Any, origin: str) -> pd.Series:
    """Shapes as well-known text, from a coordinate system to longitude and latitude."""
    if _NAMES_OF_WGS84.fullmatch(str(crs)) or coordinate_system(crs, origin).geodetic_crs is None:
        return shapes
    given = shapes_from_text(shapes)
    if (pd.isna(given) & shapes.notna()).any():
        raise InputError(f"{origin}: a geometry is not well-known text.")
    moved = geo_library("geopandas").GeoSeries(given, shapes.index, crs).to_crs(WGS84)
    return pd.Series(as_well_known_text(moved.to_numpy()), shapes.index)


def as_well_known_text(shapes: np.ndarray) -> pd.api.extensions.ExtensionArray:
    return pd.array(geo_library("shapely").to_wkt(shapes, rounding_precision=-1), dtype=TEXT)


def shapes_from_text(texts: pd.Series) -> np.ndarray:
    """Read well-known text. Anything else gives None."""
    cells = texts.astype(TEXT).to_numpy(object, na_value=None)
    return geo_library("shapely").from_wkt(cells, on_invalid="ignore")
