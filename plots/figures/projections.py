"""Map projections that keep areas, on a sphere, in km."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from interplex.core.spaces import EARTH_RADIUS_KM

ProjectionName = Literal["auto", "albers", "equal_earth", "degrees"]

_EQUAL_EARTH = np.polynomial.Polynomial([0, 1.340264, 0, -0.081106, 0, 0, 0, 0.000893, 0, 0.003796])
#: A cone of this constant is as good as a cylinder, and needs no formula of its own.
_FLATTEST_CONE = 1e-4


@dataclass(frozen=True)
class Projection:
    #: From arrays whose last axis is (longitude, latitude) to arrays of (x, y).
    forward: Callable[[np.ndarray], np.ndarray]
    #: The longitude at the middle. The map is cut 180° from it.
    middle: float
    world: bool = False


def is_world(window: np.ndarray) -> bool:
    """Whether a view, as lower left and upper right, is too large for a cone."""
    (west, south), (east, north) = window
    polar = min(abs(south), abs(north)) > 40 and south * north > 0
    return bool(north - south > 90 or (east - west > 150 and not polar))


def fitting(window: np.ndarray, middle: float, name: ProjectionName) -> Projection:
    """Equal Earth for the world, and for a region Albers's cone, true at a sixth from each edge."""
    world = is_world(window)
    if name == "degrees":
        return Projection(np.asarray, middle, world)
    if name == "equal_earth" or (name == "auto" and world):
        return Projection(lambda points: _equal_earth(points, middle), middle, world)
    south, north = window[:, 1].clip(-90, 90)
    parallels = np.radians(south + (north - south) * np.array([1 / 6, 5 / 6]))
    centre = float(window[:, 0].mean())
    return Projection(lambda points: _albers(points, centre, parallels), centre, world)


def _equal_earth(points: np.ndarray, middle: float) -> np.ndarray:
    lon, lat = np.radians(points[..., 0] - middle), np.radians(points[..., 1])
    theta = np.arcsin(3**0.5 / 2 * np.sin(lat))
    x = 2 / 3**0.5 * lon * np.cos(theta) / _EQUAL_EARTH.deriv()(theta)
    return EARTH_RADIUS_KM * np.stack([x, _EQUAL_EARTH(theta)], axis=-1)


def _albers(points: np.ndarray, middle: float, parallels: np.ndarray) -> np.ndarray:
    cone = np.sin(parallels).mean()
    cone = np.copysign(max(abs(cone), _FLATTEST_CONE), cone)
    constant = np.cos(parallels[0]) ** 2 + 2 * cone * np.sin(parallels[0])

    def radius(lat: np.ndarray) -> np.ndarray:
        return np.sqrt(np.maximum(constant - 2 * cone * np.sin(lat), 0)) / cone

    angle, own = cone * np.radians(points[..., 0] - middle), radius(np.radians(points[..., 1]))
    y = radius(parallels.mean()) - own * np.cos(angle)
    return EARTH_RADIUS_KM * np.stack([own * np.sin(angle), y], axis=-1)
