"""Distances between nodes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from interplex.core.errors import InputError, some
from interplex.core.ingest.columns import NODE_ROLES, find_roles
from interplex.core.layer import Layer
from interplex.core.nodes import GEOGRAPHIC_AXES, NodeSet

EARTH_RADIUS_KM = 6371.0088


def on_sphere(lat_lon: np.ndarray) -> np.ndarray:
    """Points in space, in km, whose chords order pairs as their great circles do."""
    lat, lon = np.radians(lat_lon).T
    ring = EARTH_RADIUS_KM * np.cos(lat)
    return np.column_stack([ring * np.cos(lon), ring * np.sin(lon), EARTH_RADIUS_KM * np.sin(lat)])


def arc_of_chord(chord: np.ndarray) -> np.ndarray:
    return 2 * EARTH_RADIUS_KM * np.arcsin(np.minimum(chord / (2 * EARTH_RADIUS_KM), 1))


def chord_of_arc(arc: np.ndarray) -> np.ndarray:
    """The inverse of `arc_of_chord`, and infinite for an arc longer than any on Earth."""
    angle = arc / (2 * EARTH_RADIUS_KM)
    return np.where(angle > np.pi / 2, np.inf, 2 * EARTH_RADIUS_KM * np.sin(np.minimum(angle, 2)))


@dataclass(frozen=True, eq=False)
class Space:
    """Where some nodes lie: one row of `coordinates` and one column of `points` for each."""

    #: As the user gave them, or the nodes' rows in `matrix`. NaN where a node has no position.
    coordinates: np.ndarray
    #: Cartesian, one row for each axis.
    points: np.ndarray
    spherical: bool = False
    #: The side lengths of a periodic box.
    box: np.ndarray | None = None
    #: Nodes of different parts, such as chromosomes, are infinitely far apart.
    parts: np.ndarray | None = None
    matrix: np.ndarray | None = None

    @property
    def unplaced(self) -> np.ndarray:
        return ~np.isfinite(self.points).all(axis=0)

    def take(self, nodes: np.ndarray) -> "Space":
        parts = None if self.parts is None else self.parts[nodes]
        points = self.points.take(nodes, axis=1)
        return replace(self, coordinates=self.coordinates[nodes], points=points, parts=parts)

    def between(self, first: np.ndarray, second: np.ndarray) -> np.ndarray:
        """The distance of each pair of nodes."""
        if self.matrix is not None:
            rows = np.nan_to_num(self.points[0]).astype(np.intp)
            return self.matrix[rows[first], rows[second]]
        # take() would convert them for every axis.
        first, second = first.astype(np.intp, copy=False), second.astype(np.intp, copy=False)
        squared = np.zeros(len(first))
        for axis, values in enumerate(self.points):
            step = values.take(first) - values.take(second)
            if self.box is not None:
                step = np.minimum(np.abs(step), self.box[axis] - np.abs(step))
            squared += step * step
        distance = arc_of_chord(np.sqrt(squared)) if self.spherical else np.sqrt(squared)
        if self.parts is not None:
            distance[self.parts.take(first) != self.parts.take(second)] = np.inf
        return distance


def target_offset(layer: Layer) -> int:
    """Where the target kind starts among the rows of `layer.nodes`, which a space follows."""
    return len(layer.sources) if layer.bipartite else 0


def column_of(nodes: NodeSet, name: str) -> pd.Series:
    table = nodes.table
    if name not in table:
        have = some(table.columns, 12)
        raise InputError(f"Nodes of kind {nodes.kind!r} have no column {name!r}, only {have}.")
    return table[name]


def node_column(layer: Layer, name: str) -> pd.Series:
    """One column of `layer.nodes`."""
    return pd.concat([column_of(nodes, name) for nodes in layer.node_sets], ignore_index=True)


def may_be_degrees(nodes: NodeSet) -> bool:
    """Whether `x` and `y` could be a longitude and a latitude, and the user has not said."""
    if nodes.planar or nodes.axes != ("x", "y"):
        return False
    sizes = np.abs(np.nan_to_num(nodes.coordinates))
    smaller, larger = np.sort(sizes.max(axis=0, initial=0))
    # Whole numbers are a lattice, and the unit square is open sea.
    return bool(smaller <= 90 and 1 < larger <= 360 and (sizes % 1).any())


def doubt_degrees(*node_sets: NodeSet) -> None:
    """Refuse to measure distances on a plane that may be a map of degrees."""
    if all(map(may_be_degrees, node_sets)):
        raise degrees_error(node_sets[0].kind)


def degrees_error(kind: str) -> InputError:
    return InputError(
        f"The x and y of nodes of kind {kind!r} may be degrees or lie on a plane, which gives "
        "other distances. Say which with crs='EPSG:4326' for longitude and latitude, or "
        "crs='plane': in read_network (--crs), or by net.with_crs(...)."
    )


def has_positions(layer: Layer) -> bool:
    return bool(layer.sources.axes) and layer.sources.axes == layer.targets.axes


def has_distances(layer: Layer) -> bool:
    """Whether there are positions, and it is known how to measure between them."""
    return has_positions(layer) and not all(map(may_be_degrees, layer.node_sets))


def space_of(layer: Layer, space: Any = None, box: Any = None) -> Space:
    """The space of `layer.nodes`.

    `space` is None for the nodes' own positions, "chromosome" for the columns `chromosome` and
    `position`, a list of columns for Euclidean distance on them, or a matrix of distances. Columns
    of latitude and longitude are always taken on the sphere.
    """
    if isinstance(space, pd.DataFrame | np.ndarray):
        found = _from_matrix(layer, space)
    elif isinstance(space, str) and space == "chromosome":
        parts = pd.factorize(node_column(layer, "chromosome"), sort=True)[0]
        position = _numbers(layer, ["position"])
        position[parts < 0] = np.nan
        found = Space(position, position.T.copy(), parts=parts)
    elif space is not None:
        found = _of_columns(layer, [space] if isinstance(space, str) else list(space))
    elif has_positions(layer):
        coordinates = np.concatenate([nodes.coordinates for nodes in layer.node_sets])
        spherical = layer.sources.axes == GEOGRAPHIC_AXES
        if box is None:
            doubt_degrees(*layer.node_sets)
        points = on_sphere(coordinates) if spherical else coordinates
        found = Space(coordinates, points.T.copy(), spherical)
    else:
        raise InputError(
            f"The nodes of layer {layer.name!r} have no common positions. Give them lat and lon, "
            "or x and y, name a space, or use the model 'degree'."
        )
    return found if box is None else _periodic(found, box)


def link_distances(layer: Layer) -> np.ndarray | None:
    """Each link's length: NaN where an end has no position, None where the layer has no space."""
    if not has_positions(layer):
        return None
    return space_of(layer).between(layer.source, layer.target + target_offset(layer))


def _of_columns(layer: Layer, columns: list[str]) -> Space:
    roles = find_roles(columns, NODE_ROLES, {})
    if not all(axis in roles for axis in GEOGRAPHIC_AXES):
        coordinates = _numbers(layer, columns)
        return Space(coordinates, coordinates.T.copy())
    if len(columns) > 2:
        raise InputError(
            f"The space {some(columns)} mixes degrees with other units. Give latitude and "
            "longitude alone, or a matrix of distances."
        )
    coordinates = _numbers(layer, [roles[axis][0] for axis in GEOGRAPHIC_AXES])
    return Space(coordinates, on_sphere(coordinates).T.copy(), spherical=True)


def _numbers(layer: Layer, columns: Sequence[str]) -> np.ndarray:
    values = [node_column(layer, name) for name in columns]
    try:
        return np.column_stack([column.to_numpy(float, na_value=np.nan) for column in values])
    except (TypeError, ValueError) as error:
        raise InputError(f"The columns {some(columns)} must hold numbers: {error}.") from None


def _periodic(space: Space, box: Any) -> Space:
    sides = np.atleast_1d(np.asarray(box, dtype=float))
    if space.spherical or space.matrix is not None or space.parts is not None:
        raise InputError("A periodic box needs Euclidean positions.")
    if len(sides) not in (1, len(space.points)) or not (np.isfinite(sides) & (sides > 0)).all():
        raise InputError(f"box must be 1 or {len(space.points)} positive lengths, not {box!r}.")
    sides = np.resize(sides, len(space.points))
    wrapped = space.coordinates % sides
    return Space(wrapped, wrapped.T.copy(), box=sides)


def _from_matrix(layer: Layer, given: pd.DataFrame | np.ndarray) -> Space:
    """Rows are source nodes and columns target nodes: by id in a table, by order in an array."""
    shape = len(layer.sources), len(layer.targets)
    if isinstance(given, np.ndarray):
        if given.shape != shape:
            raise InputError(f"The matrix of distances must have shape {shape}, not {given.shape}.")
        given = pd.DataFrame(given, index=layer.sources.ids, columns=layer.targets.ids, copy=False)
    given = given.rename(index=str, columns=str)
    if not (given.index.is_unique and given.columns.is_unique):
        raise InputError("The matrix of distances repeats an id.")
    if not layer.bipartite:
        given = given.reindex(columns=given.index)
    matrix = given.to_numpy(dtype=float)
    if not (np.isfinite(matrix) & (matrix >= 0)).all():
        raise InputError(
            "The matrix must hold a finite distance, 0 or more, for every pair of ids."
        )
    if not layer.ordered and not np.allclose(matrix, matrix.T, rtol=1e-9, atol=0):
        raise InputError(f"Layer {layer.name!r} is undirected, so its distances must be symmetric.")
    found = [
        labels.get_indexer(nodes.ids)
        for labels, nodes in zip(given.axes, layer.node_sets, strict=False)
    ]
    rows = np.concatenate(found).astype(float)
    rows[rows < 0] = np.nan
    return Space(rows[:, None], rows[None, :], matrix=matrix)
