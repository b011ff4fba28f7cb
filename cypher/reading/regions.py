"""Boxes and circles. The server finds the nodes in a box around one, and the exact test is ours."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from neo4j.spatial import CartesianPoint, Point, WGS84Point

from interplex.core.errors import InputError, some
from interplex.core.nodes import GEOGRAPHIC_AXES, NodeSet
from interplex.core.spaces import EARTH_RADIUS_KM, arc_of_chord, on_sphere
from interplex.cypher.transactions.reader import Reader

#: The index of points spans all datasets, so one with fewer nodes than this is scanned instead.
LEAST_NODES_FOR_INDEX = 20_000
#: How much wider than the region its box is, against rounding.
_MARGIN = 1e-9
_FAR = 1e300
_NEARLY_ALL_ROUND = 359


@dataclass(frozen=True)
class Region:
    axes: tuple[str, ...]
    #: The least value on each axis in its first row, and the greatest in its second.
    box: np.ndarray | None
    centre: np.ndarray | None
    radius: float

    @classmethod
    def of(cls, kinds: list[NodeSet], chosen: dict[str, Any]) -> "Region":
        """Check a selection's `box` and `near`. `kinds` hold the node that `near` names."""
        placed = [nodes for nodes in kinds if nodes.axes]
        spaces = {nodes.axes for nodes in placed}
        if len(spaces) != 1:
            raise InputError(
                "box= and near= need nodes with positions, all in one space. These have "
                f"{some(map(', '.join, sorted(spaces))) or 'none'}."
            )
        [axes] = spaces
        box, centre = chosen.get("box"), chosen.get("near")
        if box is not None:
            corners = [f"{side} {axis}" for side in ("least", "greatest") for axis in axes]
            # Only longitudes may run backwards, for a box across the antimeridian.
            if len(box) != len(corners) or any(
                box[i] > box[i + len(axes)] for i, axis in enumerate(axes) if axis != "lon"
            ):
                raise InputError(f"box must be ({', '.join(corners)}), not {tuple(box)}.")
            box = np.reshape(box, (2, -1))
        if isinstance(centre, str):
            found = np.concatenate([nodes.coordinates[nodes.ids == centre] for nodes in placed])
            if len(found) != 1 or np.isnan(found).any():
                raise InputError(
                    f"near={centre!r} must be the id of exactly one node with a position."
                )
            centre = found[0]
        elif centre is not None and (len(centre) != len(axes) or not np.isfinite(centre).all()):
            raise InputError(f"near must be an id or ({', '.join(axes)}), not {tuple(centre)}.")
        return cls(axes, box, None if centre is None else np.array(centre), chosen.get("radius", 0))

    def holds(self, nodes: NodeSet) -> np.ndarray:
        if nodes.axes != self.axes:
            return np.zeros(len(nodes), bool)
        mask, points = np.ones(len(nodes), bool), nodes.coordinates
        if self.box is not None:
            for axis, (least, greatest), values in zip(
                self.axes, self.box.T, points.T, strict=True
            ):
                if axis == "lon" and greatest - least < 360:
                    mask &= (values - least) % 360 <= (greatest - least) % 360
                elif axis != "lon":
                    mask &= (values >= least) & (values <= greatest)
        if self.centre is not None and self.axes == GEOGRAPHIC_AXES:
            chords = np.linalg.norm(on_sphere(points) - on_sphere(self.centre[None]), axis=1)
            mask &= arc_of_chord(chords) <= self.radius
        elif self.centre is not None:
            mask &= np.linalg.norm(points - self.centre, axis=1) <= self.radius
        return mask

    def candidates(self, reader: Reader, node_count: int) -> np.ndarray:
        """The internal ids of all the nodes in the region, and of some beside it."""
        inside, own = "point.withinBBox(n.location, least, greatest)", "n.dataset = $dataset"
        index, first, then = "POINT INDEX SEEK n:Node(location)", inside, own
        if node_count < LEAST_NODES_FOR_INDEX:
            index, first, then = "INDEX SEEK n:Node(dataset)", own, inside
        # SKIP 0 keeps the planner from joining both indexes.
        [(ids,)] = reader.run(
            "UNWIND $boxes AS box WITH box[0] AS least, box[1] AS greatest "
            f"MATCH (n:Node) USING {index} WHERE {first} "
            f"WITH n, least, greatest SKIP 0 WHERE {then} RETURN collect(id(n))",
            boxes=self._boxes(),
        )
        return np.array(ids, np.int64)

    def _boxes(self) -> list[list[Point]]:
        """The corners of a box around the region, as points of two dimensions and of three."""
        bounds = self.box if self.centre is None else self._around(self.centre)
        assert bounds is not None
        bounds, corners = bounds.clip(-_FAR, _FAR), np.array([[-_FAR] * 3, [_FAR] * 3])
        wider = bounds + np.array([[-_MARGIN], [_MARGIN]]) * (1 + np.abs(bounds))
        make: type[Point] = CartesianPoint
        if self.axes == GEOGRAPHIC_AXES:
            make, span = WGS84Point, bounds[1, 1] - bounds[0, 1]
            all_round = (span if span >= 0 else span % 360) > _NEARLY_ALL_ROUND
            corners[:, 0] = (-180, 180) if all_round else (wider[:, 1] + 180) % 360 - 180
            corners[:, 1] = wider[:, 0].clip(-90, 90)
        else:
            corners[:, : len(self.axes)] = wider
        return [[make(corner[:size].tolist()) for corner in corners] for size in (2, 3)]

    def _around(self, centre: np.ndarray) -> np.ndarray:
        reach = np.full(len(centre), self.radius)
        if self.axes == GEOGRAPHIC_AXES:
            angle, lat = self.radius / EARTH_RADIUS_KM, np.radians(centre[0])
            holds_pole = angle + abs(lat) >= np.pi / 2
            reach = np.degrees(
                [angle, np.pi if holds_pole else np.arcsin(np.sin(angle) / np.cos(lat))]
            )
        return np.array([centre - reach, centre + reach])
