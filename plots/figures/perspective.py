"""Layers stacked in perspective."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.patches import Polygon
from matplotlib.path import Path

from interplex.core.layer import Layer
from interplex.core.network import Network
from interplex.plots.drawing.colours import GREY
from interplex.plots.drawing.layout import lay_out, total_degrees
from interplex.plots.drawing.values import Results
from interplex.plots.figures import style
from interplex.plots.figures.maps import chosen_with_values
from interplex.plots.figures.marks import Labels, Marks
from interplex.plots.figures.sheets import Sheet, land_patch
from interplex.plots.figures.style import SMALL, LayerNames, literal

_COUPLED_HUBS = 12
_LINKS_WITHOUT_POSITIONS = 600


def stack(
    data: Network | Layer,
    layers: LayerNames = None,
    *,
    results: Results | None = None,
    node_colour: str = "layer",
    node_size: str = "degree",
    link_colour: str = "layer",
    labels: Labels = 0,
    label_by: str | None = None,
    axes: tuple[str, str] | None = None,
    most_links: int | None = None,
    most_between: int = 300,
    ax: Axes | None = None,
) -> Axes:
    """Stack layers in perspective, with the links between them.

    Dotted lines join the copies of the best-linked nodes of a multiplex.

    Parameters
    ----------
    data : Network or Layer
    layers : str or list of str, optional
        From the top. By default the five largest. Contexts come in their order.
    results, node_colour, node_size, link_colour, labels, label_by, axes
        As in `layer_map`.
    most_links : int, optional
        Each plane shows its heaviest: by default 20,000 with positions, and otherwise 600.
    most_between : int
        How many of its heaviest links a layer between two planes shows.
    ax : Axes, optional
        Where to draw. By default a new figure.

    Returns
    -------
    Axes

    References
    ----------
    *Probabilistic multilayer networks*, Fig. 1A.

    Examples
    --------
    >>> ax = ip.plots.stack(ip.datasets.us_airlines(), ["F9", "AS"])
    """
    chosen, note = chosen_with_values(data, layers, 5, results)
    style.check_panels(len(chosen))
    layout = lay_out(chosen, axes)
    if most_links is None and not layout.axes:
        most_links = _LINKS_WITHOUT_POSITIONS
    marks = Marks(chosen, node_colour, node_size, link_colour, None, most_links)
    sheet = Sheet.of(layout, chosen)
    places = {kind: sheet.project(points) for kind, points in layout.places.items()}
    between = [layer for layer in chosen if layer.two_sided]
    within = {layer.name: layer for layer in chosen if layer not in between}
    planes: list[tuple[str, str | None]] = [(one.source_kind, one.name) for one in within.values()]

    def plane_of(kind: str, name: str | None) -> int:
        for number, plane in enumerate(planes):
            if plane[0] == kind and name in (None, plane[1]):
                return number
        planes.append((kind, name))
        return len(planes) - 1

    spans = [
        (plane_of(one.source_kind, one.source_layer), plane_of(one.target_kind, one.target_layer))
        for one in between
    ]
    low, high = sheet.limits
    ax = style.axes(ax, (8.4, 0.6 + 1.9 * len(planes)))

    def tilt(unit: np.ndarray, plane: int) -> np.ndarray:
        x, y = unit[..., 0], unit[..., 1]
        return np.stack([x + 0.35 * y, 0.42 * y - 0.52 * plane], axis=-1)

    def project(points: np.ndarray, plane: int) -> np.ndarray:
        return tilt((points - low) / (high - low), plane)

    def in_view(points: np.ndarray) -> np.ndarray:
        return ((points >= low) & (points <= high)).all(axis=-1)

    corners = np.array([[0, 0], [1, 0], [1, 1], [0, 1]])
    shore = sheet.land() if layout.geographic else Path(np.empty((0, 2)))
    named = []
    for plane, (kind, name) in enumerate(planes):
        colour = marks.looks[name]["color"] if name in within else GREY
        words = literal(name or kind, 24)
        pane = Polygon(tilt(corners, plane), facecolor=(colour, 0.03), edgecolor=colour, lw=0.7)
        ax.add_patch(pane)
        if len(shore):
            tilted = Path(project(sheet.project(np.asarray(shore.vertices)), plane), shore.codes)
            ax.add_artist(land_patch(ax, tilted)).set_clip_path(pane)
        earlier, own = len(ax.collections), [within[name]] if name in within else between
        if name in within:
            shown, counted = marks.thinned(layout, within[name])
            marks.add_links(ax, shown, project(sheet.paths(shown), plane))
            words += f"\n{counted}"
        points = np.where(in_view(places[kind])[:, None], project(places[kind], plane), np.nan)
        marks.add_nodes(ax, kind, points, total_degrees(own)[kind], colour)
        named.append(({other: np.nan * one for other, one in places.items()} | {kind: points}, own))
        for artist in ax.collections[earlier:]:
            artist.set_clip_path(pane)
        ax.text(1.22, 0.12 - 0.52 * plane, words, fontsize=SMALL + 1, va="center")

    entries: style.Entries = []
    for layer, span in zip(between, spans, strict=True):
        shown, counted = marks.thinned(layout, layer, most_between)
        ends = sheet.project(layout.ends(shown))
        ends[~in_view(ends).all(axis=1)] = np.nan
        paths = np.stack([project(ends[:, end], span[end]) for end in (0, 1)], axis=1)
        marks.add_links(ax, shown, paths, linewidths=0.35, alpha=0.35, zorder=0.5)
        colour = marks.looks[layer.name]["color"] if marks.of_links is None else "none"
        entries.append((style.swatch(colour), f"{literal(layer.name)} ({counted})"))
    couplings = []
    for kind, degree in total_degrees(list(within.values())).items():
        for node in np.argsort(-degree)[:_COUPLED_HUBS]:
            held = [
                project(places[kind][node], plane)
                for plane, layer in enumerate(within.values())
                if layer.source_kind == kind and layer.degrees[kind][node]
            ]
            if len(held) > 1 and in_view(places[kind][node]):
                couplings.append(np.array(held))
    if couplings:
        lines = LineCollection(couplings, colors=GREY, linewidths=0.7, linestyles=":", zorder=2)
        entries.append((ax.add_collection(lines), "A hub's copies"))
    ax.set(xlim=(-0.02, 1.72), ylim=(-0.52 * len(planes) + 0.48, 0.46))
    ax.set_axis_off()
    style.legend(ax, entries + marks.add_keys([ax], colour_bar=True, shrink=0.5), note)
    for points_of_plane, own in named:
        marks.add_labels(ax, points_of_plane, own, labels, label_by)
    return ax
