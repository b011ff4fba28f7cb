"""Where nodes and links go on the page."""

import random
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

import numpy as np

from interplex.core.errors import InputError, not_found
from interplex.core.layer import Layer
from interplex.core.nodes import GEOGRAPHIC_AXES, NodeSet
from interplex.core.spaces import on_sphere

_LON_LAT = GEOGRAPHIC_AXES[::-1]
_ARC_POINTS = 13
_LINKS_THAT_PULL = 3
_MOST_IN_ONE_DISC = 400
_MOST_ISLANDS = 60


@dataclass(frozen=True)
class Layout:
    """For each kind, a row of (x, y) for each node. It is NaN where a node has no place."""

    places: dict[str, np.ndarray]
    #: The names of x and y: ("lon", "lat"), the nodes' own axes, or none for a force layout.
    axes: tuple[str, ...] = ()
    #: The longitude at the middle of a map.
    middle: float = 0.0

    @property
    def geographic(self) -> bool:
        return self.axes == _LON_LAT

    def centred(self, middle: float) -> "Layout":
        """The same map about another longitude."""
        places = {
            kind: np.c_[about(xy[:, 0], middle), xy[:, 1]] for kind, xy in self.places.items()
        }
        return Layout(places, self.axes, middle)

    def ends(self, layer: Layer) -> np.ndarray:
        """The two ends of each link, with the shape (links, 2, 2)."""
        first, second = self.places[layer.source_kind], self.places[layer.target_kind]
        return np.stack([first[layer.source], second[layer.target]], axis=1)

    def placed(self, layer: Layer) -> np.ndarray:
        """Whether each link has both ends on the page."""
        return np.isfinite(self.ends(layer)).all(axis=(1, 2))

    def paths(self, layer: Layer) -> np.ndarray:
        """Each link as a line, or on a map as a great circle, broken where it leaves the page."""
        ends = self.ends(layer)
        if not self.geographic:
            return ends
        first, second = (on_sphere(ends[:, end, ::-1])[:, None] for end in (0, 1))
        x, y, z = (first + np.linspace(0, 1, _ARC_POINTS)[:, None] * (second - first)).T
        lon = about(np.degrees(np.arctan2(y, x)), self.middle)
        lon[1:][np.abs(np.diff(lon, axis=0)) > 180] = np.nan
        return np.stack([lon, np.degrees(np.arctan2(z, np.hypot(x, y)))]).T

    def linked(self, layers: Sequence[Layer]) -> np.ndarray:
        """The places of the nodes that have a link in these layers."""
        degrees = total_degrees(layers)
        return _finite(self.places[kind][degree > 0] for kind, degree in degrees.items())

    def window(self, layers: Sequence[Layer]) -> np.ndarray:
        """The lower left and upper right of a view. A few remote places do not shrink the rest."""
        ends = np.concatenate([self.ends(layer).reshape(-1, 2) for layer in layers])
        ends = ends[np.isfinite(ends).all(axis=1)]
        whole = np.array([ends.min(axis=0), ends.max(axis=0)])
        low, high = np.quantile(ends, [0.025, 0.975], axis=0)
        core = ends[(np.abs(ends - (low + high) / 2) <= 0.7 * (high - low)).all(axis=1)]
        if self.geographic and high[0] - low[0] < 120 and len(core) > 0.95 * len(ends):
            near = np.array([core.min(axis=0), core.max(axis=0)])
            if 0 < 2 * np.ptp(near, axis=0).prod() < np.ptp(whole, axis=0).prod():
                whole = near
        size = np.ptp(whole, axis=0)
        return whole + np.outer([-1, 1], np.maximum(0.04 * size, 0.02 * size.max() or 1))

    def aspect(self, points: np.ndarray) -> float:
        """The length of a unit of y, in units of x, that keeps shapes true about these points."""
        if not self.geographic or not len(points) or np.ptp(points[:, 0]) > 240:
            return 1.0
        return float(1 / max(np.cos(np.radians(np.median(points[:, 1]))), 0.2))


def total_degrees(layers: Sequence[Layer]) -> dict[str, np.ndarray]:
    totals: dict[str, np.ndarray] = {}
    for layer in layers:
        for kind, degree in layer.degrees.items():
            totals[kind] = totals.get(kind, 0) + degree
    return totals


def in_order(layers: Iterable[Layer]) -> list[Layer]:
    """The largest layers first, but a family's contexts together, by time or else as given."""
    families: dict[tuple[str | None, str | None], list[Layer]] = {}
    for layer in layers:
        key = (None, layer.name) if layer.context is None else (layer.family, None)
        families.setdefault(key, []).append(layer)
    for family in families.values():
        if all(layer.time is not None for layer in family):
            family.sort(key=attrgetter("time"))
    ordered = sorted(families.values(), key=lambda one: (-max(map(len, one)), one[0].name))
    return [layer for family in ordered for layer in family]


def lay_out(layers: Sequence[Layer], axes: Iterable[str] | None = None) -> Layout:
    """Use the nodes' positions if every kind has the same two axes, and otherwise forces."""
    kinds = {nodes.kind: nodes for layer in layers for nodes in layer.node_sets}.values()
    return by_positions(kinds, layers, axes) or by_forces(kinds, layers)


def by_positions(
    kinds: Collection[NodeSet],
    layers: Sequence[Layer],
    axes: Iterable[str] | None = None,
    *,
    partly: bool = False,
) -> Layout | None:
    """Place nodes by two columns, by default their first two axes. None if that places no link.

    With `partly`, it is enough that any node has a place.
    """
    if axes is None:
        own = [nodes.axes[:2] for nodes in kinds if len(nodes.axes) > 1 or not partly]
        if not own or len(own[0]) < 2 or (len(set(own)) > 1 and not partly):
            return None
        names = own[0]
    else:
        names = _checked_axes(kinds, axes)
    names = _LON_LAT if names == GEOGRAPHIC_AXES else names
    places = {
        nodes.kind: nodes.table.reindex(columns=names).to_numpy(float, copy=True) for nodes in kinds
    }
    layout = Layout(places, names)
    points = layout.linked(layers) if layers and not partly else _finite(places.values())
    if not len(points) or not (partly or not layers or any(layout.placed(x).any() for x in layers)):
        return None
    if not layout.geographic:
        return layout
    middle = _middle(points[:, 0])
    for points in places.values():
        points[:, 0] = about(points[:, 0], middle)
    return Layout(places, names, middle)


def _checked_axes(kinds: Collection[NodeSet], axes: Iterable[str]) -> tuple[str, ...]:
    names = tuple(axes) if isinstance(axes, Iterable) else ()
    if len(names) != 2:
        raise InputError(f"axes must name two node columns, such as ('x', 'z'), not {axes!r}.")
    for nodes in kinds:
        numeric = list(map(str, nodes.table.select_dtypes("number")))
        for name in names:
            if name not in numeric:
                raise not_found(f"numeric column of kind {nodes.kind!r}", name, numeric)
    return names


def _finite(parts: Iterable[np.ndarray]) -> np.ndarray:
    points = np.concatenate(list(parts))
    return points[np.isfinite(points).all(axis=1)]


def about(lon: np.ndarray, middle: float) -> np.ndarray:
    """Longitudes within 180° of the middle."""
    return (lon - middle + 180) % 360 + middle - 180


def _middle(lon: np.ndarray) -> float:
    """Cut the globe in its widest empty band, so that a map can span the date line."""
    ordered = np.sort(lon % 360)
    gaps = np.diff(ordered, append=ordered[0] + 360)
    widest = gaps.argmax()
    return float(about(ordered[widest] + gaps[widest] / 2 + 180, 0)) if gaps[widest] > 60 else 0.0


def by_forces(kinds: Collection[NodeSet], layers: Sequence[Layer]) -> Layout:
    """Fruchterman and Reingold's layout of each node's heaviest links, which keeps groups apart."""
    import igraph

    sizes = {nodes.kind: len(nodes) for nodes in kinds}
    if not layers:
        return Layout({kind: np.full((size, 2), np.nan) for kind, size in sizes.items()})
    starts = dict(zip(sizes, np.cumsum([0, *sizes.values()]), strict=False))
    pairs = np.concatenate(
        [
            np.c_[one.source + starts[one.source_kind], one.target + starts[one.target_kind]]
            for one in layers
        ]
    )
    pairs = pairs[np.argsort(-np.concatenate([one.weight for one in layers]), kind="stable")]
    order = np.argsort(pairs.ravel(), kind="stable")
    node = pairs.ravel()[order]
    rank = np.arange(len(node)) - np.searchsorted(node, node)
    linked, ends = np.unique(
        pairs[np.unique(order[rank < _LINKS_THAT_PULL] // 2)], return_inverse=True
    )
    graph = igraph.Graph(len(linked), ends.reshape(-1, 2).tolist())
    points = np.full((sum(sizes.values()), 2), np.nan)
    igraph.set_random_number_generator(random.Random(0))
    try:
        points[linked] = _disc(graph) if len(linked) <= _MOST_IN_ONE_DISC else _islands(graph)
    finally:
        igraph.set_random_number_generator(random)
    return Layout({kind: points[start : start + sizes[kind]] for kind, start in starts.items()})


def _disc(graph: Any) -> np.ndarray:
    rounds = 400 if graph.vcount() <= _MOST_IN_ONE_DISC else 120
    return _evened(np.array(graph.layout_fruchterman_reingold(niter=rounds).coords))


def _islands(graph: Any) -> np.ndarray:
    """Give each community a disc, as near as there is room to those that it is linked with.

    Forces alone leave thousands of nodes in one even blur.
    """
    found = np.array(graph.community_multilevel().membership)
    rank = np.argsort(np.argsort(-np.bincount(found), kind="stable"))
    group = np.minimum(rank[found], _MOST_ISLANDS - 1)
    radii = np.sqrt(np.bincount(group) / len(group))
    ties = np.zeros((len(radii), len(radii)))
    np.add.at(ties, tuple(group[np.array(graph.get_edgelist())].T), 1)
    ties += ties.T
    turns = np.arange(6000)
    spots = 3.5 * np.sqrt(turns / len(turns)) * np.exp(1j * np.pi * (3 - 5**0.5) * turns)
    centres, room = np.zeros(len(radii), complex), np.full(len(spots), np.inf)
    points = np.empty((len(group), 2))
    for number, radius in enumerate(radii):
        pull = ties[number, :number]
        wanted = pull @ centres[:number] / max(2 * pull.sum(), 1)
        centre = centres[number] = spots[
            (abs(spots - wanted) + 100 * (room < 1.2 * radius)).argmin()
        ]
        room = np.minimum(room, abs(spots - centre) - 1.2 * radius)
        members = np.flatnonzero(group == number)
        points[members] = radius * _disc(graph.subgraph(members)) + [centre.real, centre.imag]
    return points


def _evened(points: np.ndarray) -> np.ndarray:
    """Move points along their radii to fill a disc, since small components drift far away."""
    offsets = points - np.median(points, axis=0)
    radius = np.hypot(*offsets.T)
    even = np.sqrt((np.argsort(np.argsort(radius)) + 0.5) / len(radius))
    wanted = (even + np.minimum(radius / max(np.quantile(radius, 0.9), 1e-9), 1.1)) / 2
    return offsets * (wanted / np.maximum(radius, 1e-9))[:, None]
