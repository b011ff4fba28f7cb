"""Layers on one map, or side by side."""

from collections.abc import Mapping
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Colormap
from numpy.typing import NDArray

from interplex.core.errors import InputError, not_found
from interplex.core.layer import Layer
from interplex.core.network import Network
from interplex.plots.drawing.layout import lay_out, total_degrees
from interplex.plots.drawing.values import Results, records_of, with_results
from interplex.plots.figures import style
from interplex.plots.figures.marks import Labels, Marks
from interplex.plots.figures.projections import ProjectionName
from interplex.plots.figures.sheets import Box, Sheet
from interplex.plots.figures.style import SMALL, LayerNames, literal

if TYPE_CHECKING:
    from interplex.analytics.ensembles.fitted.fit import Fit


def layer_map(
    data: Network | Layer,
    layers: LayerNames = None,
    *,
    fits: "Fit | Mapping[str, Fit] | None" = None,
    results: Results | None = None,
    node_colour: str = "layer",
    node_size: str = "degree",
    link_colour: str | None = None,
    labels: Labels = 8,
    label_by: str | None = None,
    axes: tuple[str, str] | None = None,
    box: Box | None = None,
    projection: ProjectionName = "auto",
    coasts: bool = True,
    most_links: int | None = None,
    cmap: Colormap | str | None = None,
    colour_bar: bool = True,
    ax: Axes | None = None,
) -> Axes:
    """Draw layers on one map. Nodes without positions are laid out by their links.

    Parameters
    ----------
    data : Network or Layer
    layers : str or list of str, optional
        By default the four largest.
    fits : Fit or mapping of layer to Fit, optional
        Colour each link by its probability.
    results : result, or list or mapping of results, optional
        Their values become columns, named as in the database: `pagerank_WN`.
    node_colour : str
        "layer", "kind", "degree", or a column of the nodes.
    node_size : str
        "degree", "same", or a numeric column of the nodes.
    link_colour : str, optional
        "layer" (the default without `fits`), "sign", "weight", or a column of the links.
    labels : int or list of str
        How many of the best-linked nodes to name, or which. A label without room is left out.
    label_by : str, optional
        The node column that labels show, such as "name".
    axes : pair of str, optional
        The node columns to draw across and up, such as ("x", "z").
    box : four numbers, optional
        The view: (south, west, north, east), or the least x and y and then the greatest.
    projection : {"auto", "albers", "equal_earth", "degrees"}
        "auto" is Albers for a region and Equal Earth for the world. With "degrees", the axes are
        longitude and latitude. Cartopy's axes keep their own projection.
    coasts : bool
        Draw land.
    most_links : int, optional
        Each layer shows its heaviest: by default 20,000 with positions, and otherwise 3,000.
    cmap : str or Colormap, optional
        For links that are coloured by an amount.
    colour_bar : bool
        Add a bar for each colour scale.
    ax : Axes, optional
        Where to draw. By default a new figure.

    Returns
    -------
    Axes

    Examples
    --------
    >>> ax = ip.plots.layer_map(ip.datasets.us_airlines(), "F9", labels=["DEN"], label_by="city")
    """
    chosen, note = chosen_with_values(data, layers, 4, results, fits)
    marks = Marks(
        chosen, node_colour, node_size, link_colour or ("p" if fits else "layer"), cmap, most_links
    )
    sheet = Sheet.of(lay_out(chosen, axes), chosen, box, projection, ax)
    ax = style.axes(ax, (7.8, float(np.clip(6.2 * _shape(sheet), 3, 6)) + 0.5))
    # Small layers go on top of large ones, and those that join two kinds beneath all.
    order = sorted(chosen, key=lambda layer: (not layer.bipartite, -len(layer)))
    counts = {layer.name: _add_links(ax, sheet, marks, layer) for layer in order}
    for kind, degree in total_degrees(chosen).items():
        own = [layer for layer in chosen if layer.source_kind == layer.target_kind == kind]
        colour = marks.looks[own[0].name]["color"] if len(own) == 1 else ax.xaxis.label.get_color()
        marks.add_nodes(ax, kind, sheet.project(sheet.layout.places[kind]), degree, colour)
    sheet.frame(ax, coasts)
    entries = [
        (
            style.swatch(marks.looks[one.name]["color"]),
            f"{literal(one.name, 24)} ({counts[one.name]})",
        )
        for one in chosen
    ]
    if marks.of_links is not None:
        title = ", ".join(words for _, words in entries) + f": the {note}" * bool(note)
        ax.set_title(title, fontsize=SMALL, wrap=True)
        entries, note = [], ""
    style.legend(ax, entries + marks.add_keys([ax], colour_bar), note)
    marks.add_labels(ax, _places(sheet), chosen, labels, label_by)
    return ax


def layer_maps(
    data: Network | Layer,
    layers: LayerNames = None,
    *,
    fits: "Fit | Mapping[str, Fit] | None" = None,
    results: Results | None = None,
    node_colour: str = "layer",
    node_size: str = "degree",
    link_colour: str | None = None,
    labels: Labels = 3,
    label_by: str | None = None,
    axes: tuple[str, str] | None = None,
    box: Box | None = None,
    projection: ProjectionName = "auto",
    coasts: bool = True,
    most_links: int | None = None,
    cmap: Colormap | str | None = None,
) -> NDArray[np.object_]:
    """Draw a map for each layer, all to one scale.

    Parameters
    ----------
    data : Network or Layer
    layers : str or list of str, optional
        By default the six largest. Contexts come in their order.
    fits, results, node_colour, node_size, link_colour, labels, label_by
        As in `layer_map`.
    axes, box, projection, coasts, most_links, cmap
        As in `layer_map`.

    Returns
    -------
    array of Axes

    References
    ----------
    *Emergence of overlap in ensembles of spatial multiplexes*, arXiv:1309.4411, Fig. 1.

    Examples
    --------
    >>> len(ip.plots.layer_maps(ip.datasets.us_airlines(), ["F9", "AS"], labels=0))
    2
    """
    chosen, note = chosen_with_values(data, layers, 6, results, fits)
    style.check_panels(len(chosen))
    marks = Marks(
        chosen, node_colour, node_size, link_colour or ("p" if fits else "layer"), cmap, most_links
    )
    sheet = Sheet.of(lay_out(chosen, axes), chosen, box, projection)
    shape = float(np.clip(_shape(sheet), 0.4, 1.4))
    size = (4, 3.4 * shape + 0.6)
    grid = style.panels(len(chosen), size, 3 if shape > 0.7 else 2, sharex=True, sharey=True)
    places = _places(sheet)
    for ax, layer in zip(grid, chosen, strict=True):
        words = _add_links(style.axes(ax), sheet, marks, layer)
        for kind, degree in layer.degrees.items():
            marks.add_nodes(ax, kind, places[kind], degree, marks.looks[layer.name]["color"])
        ax.set_title(f"{literal(layer.name, 24)} ({words})", fontsize=SMALL + 1, loc="left")
        sheet.frame(ax, coasts)
        ax.label_outer()
    if note:
        grid[0].figure.suptitle(note, fontsize=SMALL + 2)
    corner = max(grid, key=lambda ax: (ax.get_position().x0, ax.get_position().y0))
    style.legend(corner, marks.add_keys(list(grid), colour_bar=True))
    for ax, layer in zip(grid, chosen, strict=True):
        marks.add_labels(ax, places, [layer], labels, label_by)
    return grid


def chosen_with_values(
    data: Network | Layer,
    names: LayerNames,
    most: int,
    results: Results | None,
    fits: "Fit | Mapping[str, Fit] | None" = None,
) -> tuple[list[Layer], str]:
    """The layers to draw, with results' values and fits' probabilities as columns."""
    chosen, note = style.chosen_layers(data, names, most)
    if results is not None:
        chosen = list(with_results(Network((), chosen), records_of(results)))
    if fits is None:
        return chosen, note
    if not isinstance(fits, Mapping):
        fits = {_checked_fit(fits).layer.name: fits}
    fitted = []
    for layer in chosen:
        if layer.name not in fits:
            raise not_found("fitted layer", layer.name, fits)
        pairs = layer.pair_frame(layer.source, layer.target)
        p = _checked_fit(fits[layer.name]).probability(pairs.source, pairs.target)
        fitted.append(replace(layer, attributes=layer.attributes.assign(p=p)))
    return fitted, note


def _checked_fit(fit: "Fit") -> "Fit":
    if not hasattr(fit, "pair_probability"):
        raise InputError(f"fits must be a fit or a mapping of them, not {type(fit).__name__}.")
    return fit


def _shape(sheet: Sheet) -> float:
    width, height = np.ptp(sheet.limits, axis=0)
    return float(height * sheet.aspect / width)


def _places(sheet: Sheet) -> dict[str, np.ndarray]:
    return {kind: sheet.project(points) for kind, points in sheet.layout.places.items()}


def _add_links(ax: Axes, sheet: Sheet, marks: Marks, layer: Layer) -> str:
    shown, words = marks.thinned(sheet.layout, layer)
    marks.add_links(ax, shown, sheet.paths(shown), zorder=1)
    return words
