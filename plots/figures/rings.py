"""Circular graphs over a range of thresholds."""

from collections.abc import Iterable
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import Normalize
from numpy.typing import NDArray

from interplex.core.errors import InputError, check_count, check_number
from interplex.core.layer import Layer
from interplex.plots.drawing.values import heaviest
from interplex.plots.figures import style
from interplex.plots.figures.heatmaps import checked_matrix, weight_label
from interplex.plots.figures.style import SMALL

_MOST_PANELS = 24


class _Ring(NamedTuple):
    """Each node's place on the circle, then the links' ends and weights."""

    places: np.ndarray
    first: np.ndarray
    second: np.ndarray
    weight: np.ndarray


def _ring(data: Any) -> _Ring:
    if isinstance(data, Layer):
        [layer], _ = style.chosen_layers(data, None)
        shift = len(layer.sources) * layer.bipartite
        nodes, ends = np.unique(np.r_[layer.source, layer.target + shift], return_inverse=True)
        (first, second), weight = ends.reshape(2, -1), layer.weight
        score = np.bincount(ends, np.tile(weight, 2), len(nodes))
    else:
        matrix, square = checked_matrix(data)
        if not square:
            raise InputError("A circle needs the symmetric matrix of one table, or a Layer.")
        first, second = np.nonzero(np.triu(matrix.notna(), 1))
        weight, score = matrix.to_numpy()[first, second], matrix.mean().fillna(0).to_numpy()
    angle = -np.pi / 2 - 2 * np.pi * np.argsort(np.argsort(-score, kind="stable")) / len(score)
    return _Ring(np.c_[np.cos(angle), np.sin(angle)], first, second, weight)


def _circle(ax: Axes, ring: _Ring, threshold: float | None, most: int) -> Any:
    check_count("most_links", most)
    if threshold is not None:
        check_number("threshold", threshold)
    places, first, second, weight = ring
    above = np.flatnonzero(weight > (-np.inf if threshold is None else threshold))
    shown = above[heaviest(weight[above], most)]
    lines = LineCollection(
        list(np.stack([places[first[shown]], places[second[shown]]], axis=1)),
        array=weight[shown],
        norm=Normalize(weight.min(), weight.max()),
        cmap="viridis",
        linewidths=float(np.clip(12 / np.sqrt(len(shown) + 1), 0.15, 1)),
        rasterized=len(shown) > 3000,
    )
    ax.add_collection(lines)
    linked = np.isin(np.arange(len(places)), np.r_[first[above], second[above]])
    size = float(np.clip(900 / len(places), 1, 16))
    x, y = places.T
    ax.scatter(x, y, s=size, c=np.where(linked, "#333333", "#DDDDDD"), linewidths=0, zorder=3)
    rule = "No threshold" if threshold is None else f"Above {threshold:.3g}"
    counts = f"{linked.sum():,} nodes, {style.counted(len(shown), len(above), np.ptp(weight) > 0)}"
    ax.set_title(f"{rule}\n{counts}", fontsize=SMALL + 1)
    ax.set(xlim=(-1.05, 1.05), ylim=(-1.05, 1.05), aspect=1)
    ax.set_axis_off()
    return lines


def circle(
    data: pd.DataFrame | Layer,
    threshold: float | None = None,
    *,
    most_links: int = 20_000,
    label: str | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw the links above a threshold, with the nodes clockwise by falling mean value.

    Parameters
    ----------
    data : DataFrame or Layer
        A matrix from `mutual_information`, or a layer, whose weights are then drawn.
    threshold : float, optional
        By default none.
    most_links : int
        Only so many of the heaviest are drawn.
    label : str, optional
        The title of the colour bar.
    ax : Axes, optional
        Where to draw. By default a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> ax = ip.plots.circle(ip.datasets.us_airlines()["F9"])
    """
    ring = _ring(data)
    ax = style.axes(ax, (5, 4.3))
    lines = _circle(ax, ring, threshold, most_links)
    ax.figure.colorbar(lines, ax=ax, shrink=0.7, label=label or weight_label(data))
    return ax


def circles(
    data: pd.DataFrame | Layer,
    thresholds: Iterable[float | None] | int = 6,
    *,
    most_links: int = 20_000,
    label: str | None = None,
) -> NDArray[np.object_]:
    """Draw a `circle` for each of several thresholds.

    Parameters
    ----------
    data : DataFrame or Layer
        A matrix from `mutual_information`, or a layer, whose weights are then drawn.
    thresholds : int or list of float
        Given a count, they let ever more links through. None in a list is no threshold.
    most_links : int
        Only so many of the heaviest are drawn.
    label : str, optional
        The title of the colour bar.

    Returns
    -------
    array of Axes

    References
    ----------
    *Probabilistic multilayer networks*, Fig. 2.

    Examples
    --------
    >>> len(ip.plots.circles(ip.datasets.us_airlines()["F9"], [1, None]))
    2
    """
    check_count("most_links", most_links)
    ring = _ring(data)
    weight = ring.weight
    if not isinstance(thresholds, Iterable):
        check_count("thresholds", thresholds, most=_MOST_PANELS)
        most = min(most_links, len(weight))
        shares = np.geomspace(min(100, most / 10), most, thresholds)[:-1] / len(weight)
        rounded = (float(f"{value:.3g}") for value in np.quantile(weight, 1 - shares))
        thresholds = [*dict.fromkeys(rounded), None]
    listed = list(islice(thresholds, _MOST_PANELS + 1))
    if not 0 < len(listed) <= _MOST_PANELS:
        raise InputError(f"Give from 1 to {_MOST_PANELS} thresholds.")
    grid = style.panels(len(listed), (2.8, 2.9))
    for ax, threshold in zip(grid, listed, strict=True):
        lines = _circle(ax, ring, threshold, most_links)
    grid[0].figure.colorbar(lines, ax=list(grid), shrink=0.6, label=label or weight_label(data))
    return grid
