"""What a network is drawn on: a map with land and a scale, the nodes' own plane, or nothing."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, get_args

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import to_rgb
from matplotlib.patches import PathPatch
from matplotlib.path import Path
from matplotlib.ticker import MaxNLocator
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

from interplex.core.errors import InputError, check_choice
from interplex.core.layer import Layer
from interplex.core.spaces import EARTH_RADIUS_KM
from interplex.plots.drawing.colours import GREY
from interplex.plots.drawing.land import land
from interplex.plots.drawing.layout import Layout, about
from interplex.plots.figures.projections import Projection, ProjectionName, fitting, is_world
from interplex.plots.figures.style import SMALL, literal

Box = tuple[float, float, float, float]

#: The coastlines are true to a few km, so on a map of a town they would mislead.
_LEAST_DEGREES_WITH_COASTS = 0.6
_LINE_POINTS = 91
#: Degrees from the middle. A point on the cut itself could land at either edge.
_INSIDE_CUT = 179.9999


@dataclass(frozen=True)
class Sheet:
    layout: Layout
    #: The lower left and upper right of the view, before any projection.
    window: np.ndarray
    #: Places that must be in view.
    outline: np.ndarray
    projection: Projection | None
    #: The projection of Cartopy's axes.
    crs: Any = None

    @classmethod
    def of(
        cls,
        layout: Layout,
        layers: Sequence[Layer],
        box: Box | None = None,
        name: ProjectionName = "auto",
        ax: Axes | None = None,
    ) -> "Sheet":
        check_choice("projection", name, get_args(ProjectionName))
        crs = getattr(ax, "projection", None)
        crs = crs if layout.geographic and hasattr(crs, "transform_points") else None
        if crs is not None and box is None and is_world(layout.window(layers)):
            # Cut the world where Cartopy does, or our own cut shows as a seam.
            centre = np.mean([crs.x_limits, crs.y_limits], axis=1)
            layout = layout.centred(round(crs.as_geodetic().transform_point(*centre, crs)[0], 6))
        window = layout.window(layers) if box is None else _window(box, layout)
        if not layout.geographic:
            return cls(layout, window, window, None)
        window[:, 1] = window[:, 1].clip(-90, 90)
        outline = np.concatenate(_lines(window, *window.T))
        if box is None:
            places = layout.linked(layers)
            inside = places[((places >= window[0]) & (places <= window[1])).all(axis=1)]
            outline = inside if np.ptp(inside, axis=0).any() else outline
        projection = fitting(window, layout.middle, name)
        if crs is None:
            return cls(layout, window, outline, projection)
        cartopy = Projection(
            lambda points: _by_cartopy(crs, points), layout.middle, projection.world
        )
        return cls(layout, window, outline, cartopy, crs)

    def project(self, points: np.ndarray) -> np.ndarray:
        return points if self.projection is None else self.projection.forward(points)

    def paths(self, layer: Layer) -> np.ndarray:
        paths = self.project(self.layout.paths(layer))
        if self.crs is not None:
            # Cartopy's map has a cut of its own, which a line must not jump.
            steps = np.abs(np.diff(paths[..., 0], axis=1))
            paths[:, 1:][steps > np.ptp(self.crs.x_limits) / 3] = np.nan
        return paths

    @property
    def limits(self) -> np.ndarray:
        """The lower left and upper right on the page."""
        if self.projection is None:
            return self.window
        points = self.project(self.outline)
        corners = np.array([np.nanmin(points, axis=0), np.nanmax(points, axis=0)])
        size = np.ptp(corners, axis=0)
        margin = np.maximum(0.04 * size.max(), (0.3 * size.max() - size) / 2)
        return corners + np.outer([-1, 1], margin)

    @property
    def aspect(self) -> float:
        in_degrees = self.projection is not None and self.projection.forward is np.asarray
        return self.layout.aspect(self.window) if in_degrees else 1.0

    def land(self) -> Path:
        """The land about the view, in degrees. What lies far outside is pressed to a frame."""
        assert self.projection is not None
        middle, size = self.projection.middle, np.ptp(self.window, axis=0).max()
        low = np.maximum(self.window[0] - size, [middle - 180, -90])
        high = np.minimum(self.window[1] + size, [middle + 180, 90])
        rings = _rings(low, high) if size > _LEAST_DEGREES_WITH_COASTS else []
        return Path.make_compound_path(*(Path(ring, closed=True) for ring in rings))

    def frame(self, ax: Axes, coasts: bool) -> None:
        limits = self.limits
        if self.crs is not None:
            limits = limits.clip(*np.transpose([self.crs.x_limits, self.crs.y_limits]))
        ax.set(xlim=limits[:, 0], ylim=limits[:, 1], aspect=self.aspect)
        ax.tick_params(labelsize=SMALL)
        if self.projection is None:
            if self.layout.axes:
                ax.set(xlabel=literal(self.layout.axes[0]), ylabel=literal(self.layout.axes[1]))
            else:
                ax.set_axis_off()
            return
        if coasts:
            self._add_land(ax)
        if self.crs is None:
            self._add_graticule(ax)
        self._add_scale(ax)

    def _add_land(self, ax: Axes) -> None:
        shore = self.land()
        if not len(shore):
            return
        edges = self.layout.middle + np.array([-_INSIDE_CUT, _INSIDE_CUT])
        lon, lat = np.asarray(shore.vertices).T
        points = self.project(np.c_[lon.clip(*edges), lat])
        # Cartopy floods the sea where land runs along its cut, so such a map is projected here.
        if self.crs is None or (np.isfinite(points).all() and self._spans_cartopy(edges)):
            shore, where = Path(points, shore.codes), ax.transData
        else:
            from cartopy.crs import PlateCarree

            middle = self.layout.middle
            shore, where = (
                Path(np.subtract(shore.vertices, [middle, 0]), shore.codes),
                PlateCarree(middle),
            )
        ax.add_artist(land_patch(ax, shore)).set_transform(where)

    def _spans_cartopy(self, edges: np.ndarray) -> bool:
        """Whether these longitudes are the left and right edges of Cartopy's map."""
        x = self.project(np.c_[edges, [0, 0]])[:, 0]
        return np.allclose(x, self.crs.x_limits, rtol=0.01)

    def _add_graticule(self, ax: Axes) -> None:
        """Meridians and parallels, named where they meet the bottom and the left."""
        assert self.projection is not None
        middle, size = self.projection.middle, np.ptp(self.window, axis=0).max()
        reach = np.clip(
            self.window + np.outer([-1, 1], [size] * 2), [middle - 180, -90], [middle + 180, 90]
        )
        locator = MaxNLocator(7, steps=[1, 2, 3, 5, 6, 10])
        spans = np.ptp(self.window, axis=0).clip(size / 2, 360)
        steps = [np.diff(locator.tick_values(0, span))[0] for span in spans]
        lons, lats = (
            step * np.arange(np.ceil(low / step), high // step + 1)
            for step, (low, high) in zip(steps, reach.T, strict=True)
        )
        lines = [self.project(line) for line in _lines(reach, lons, lats)]
        faint = {"colors": GREY, "linewidths": 0.25, "alpha": 0.4, "zorder": 0.2}
        # Not among the axes' collections, which are the network's own.
        ax.add_artist(LineCollection(lines, transform=ax.transData, **faint))  # type: ignore[arg-type]
        limits = self.limits
        sides = (
            (ax.xaxis, lons, lines[: len(lons)], "EW"),
            (ax.yaxis, lats, lines[len(lons) :], "NS"),
        )
        for along, (axis, angles, own, signs) in enumerate(sides):
            ticks = {}
            for angle, line in zip(angles, own, strict=True):
                place = np.interp(
                    limits[0, 1 - along],
                    *line[np.argsort(line[:, 1 - along])].T[[1 - along, along]],
                )
                if limits[0, along] <= place <= limits[1, along]:
                    ticks[place] = _degrees(angle, signs)
            axis.set_ticks(list(ticks), list(ticks.values()))
        ax.spines[:].set(visible=True, linewidth=0.5, color=GREY)
        ax.tick_params(length=2, color=GREY)

    def _add_scale(self, ax: Axes) -> None:
        """A bar that is true from west to east at the middle, or on a world map at the equator."""
        assert self.projection is not None
        lon, lat = self.window.mean(axis=0) * [1, not self.projection.world]
        step = self.project(np.array([[lon + 0.01, lat], [lon + 0.02, lat]]))
        per_km = np.hypot(*(step[1] - step[0])) / (
            np.radians(0.01) * EARTH_RADIUS_KM * np.cos(np.radians(lat))
        )
        if not np.isfinite(per_km):
            return
        longest = np.ptp(ax.get_xlim()) / 5 / per_km
        power = 10 ** np.floor(np.log10(longest))
        km = power * max(digit for digit in (1, 2, 5) if digit * power <= longest)
        words = f"{km:,g} km" + " at the equator" * self.projection.world
        ink = ax.xaxis.label.get_color()
        bar = AnchoredSizeBar(
            ax.transData,
            km * per_km,
            words,
            "lower left",
            pad=0.5,
            sep=2,
            color=ink,
            frameon=False,
            label_top=True,
            fontproperties={"size": SMALL - 1},
        )
        ax.add_artist(bar).set_in_layout(False)


def land_patch(ax: Axes, shore: Path) -> PathPatch:
    """Land a shade off the background, whether that is light or dark."""
    ground, grey = np.array(to_rgb(ax.get_facecolor())), np.array(to_rgb(GREY))
    face, edge = (tuple(ground + share * (grey - ground)) for share in (0.12, 0.55))
    patch = PathPatch(shore, facecolor=face, edgecolor=edge, linewidth=0.35, zorder=0.1)
    patch.set_in_layout(False)
    return patch


def _window(box: Box, layout: Layout) -> np.ndarray:
    wrong = InputError(
        "box must be (south, west, north, east), or the least x and y and then the greatest, "
        f"not {box}."
    )
    try:
        corners = np.array(box, float).reshape(2, 2)
    except (TypeError, ValueError):
        raise wrong from None
    if layout.geographic:
        corners = np.c_[corners[:, 1], corners[:, 0].clip(-90, 90)]
        width = np.diff(corners[:, 0])[0]
        width += 360 * (width < 0)
        centre = about(corners[0, 0] + width / 2, layout.middle)
        corners[:, 0] = centre - width / 2, centre + width / 2
    if not (np.isfinite(corners).all() and (corners[1] > corners[0]).all()):
        raise wrong
    return corners


def _lines(reach: np.ndarray, lons: np.ndarray, lats: np.ndarray) -> list[np.ndarray]:
    """Meridians, then parallels, across a window."""
    across, up = np.linspace(reach[0], reach[1], _LINE_POINTS).T
    meridians = [np.c_[np.full_like(up, lon), up] for lon in lons]
    return meridians + [np.c_[across, np.full_like(across, lat)] for lat in lats]


def _rings(low: np.ndarray, high: np.ndarray) -> Iterator[np.ndarray]:
    for ring in land():
        least, most = ring.min(axis=0), ring.max(axis=0)
        for shift in ([-360, 0], [0, 0], [360, 0], [720, 0]):
            if (least + shift < high).all() and (most + shift > low).all():
                yield _densified((ring + shift).clip(low, high))


def _densified(ring: np.ndarray) -> np.ndarray:
    """Cut long steps, such as Antarctica's to the pole, so that they bend with the map."""
    pieces = np.ceil(np.abs(np.diff(ring, axis=0)).max(axis=1) / 2)
    ends = np.r_[0, pieces.cumsum()]
    return np.column_stack([np.interp(np.arange(ends[-1] + 1), ends, axis) for axis in ring.T])


def _by_cartopy(crs: Any, points: np.ndarray) -> np.ndarray:
    flat = crs.transform_points(crs.as_geodetic(), *points.reshape(-1, 2).T)[:, :2]
    return np.where(np.isfinite(flat), flat, np.nan).reshape(points.shape)


def _degrees(value: float, signs: str) -> str:
    angle = round((value + 180) % 360 - 180, 6)
    return f"{abs(angle):g}°{signs[int(angle < 0)] if angle % 180 else ''}"
