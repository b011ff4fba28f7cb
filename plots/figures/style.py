"""What the figures share: colours, axes, legends and labels. Nothing here is global."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from interplex.core.errors import InputError
from interplex.core.layer import Layer
from interplex.core.network import Network, as_network
from interplex.core.results import Record
from interplex.plots.drawing.colours import COLOURS, colour, layer_numbers
from interplex.plots.drawing.layout import in_order
from interplex.plots.drawing.values import Results, records_of

MARKERS = "os^Dv<>P"
SMALL = 8
#: Of a figure that gives each layer a panel or a plane.
_MOST_PANELS = 100
_HEADING = "heading"

LayerNames = Iterable[str] | str | None
#: The handles and labels of a legend.
Entries = list[tuple[Any, str]]


def literal(name: object, most: int = 40) -> str:
    """A user's name, short enough for a label and never read as mathematics."""
    text = " ".join(str(name).split())
    return (text if len(text) <= most else text[: most - 1] + "…").replace("$", r"\$")


def check_panels(count: int) -> None:
    if count > _MOST_PANELS:
        raise InputError(f"This figure holds at most {_MOST_PANELS} layers, not {count:,}.")


def panels(count: int, size: tuple[float, float], columns: int = 3, **options: Any) -> np.ndarray:
    """A new figure with `count` axes, each of `size` inches."""
    import matplotlib.pyplot as plt

    rows = math.ceil(count / columns)
    columns = math.ceil(count / rows)
    whole = size[0] * columns, size[1] * rows
    _, grid = plt.subplots(
        rows, columns, figsize=whole, layout="constrained", squeeze=False, **options
    )
    for spare in grid.flat[count:]:
        spare.remove()
    return grid.ravel()[:count]


def axes(ax: Axes | None, size: tuple[float, float] = (6.2, 3.9)) -> Axes:
    """The given axes, or those of a new figure."""
    chosen = panels(1, size)[0] if ax is None else ax
    chosen.spines[["top", "right"]].set_visible(False)
    return chosen


def series(number: int) -> dict[str, Any]:
    """A colour and a marker, so that a series can be told apart in grey too."""
    turn, place = divmod(number, len(COLOURS))
    return {"color": colour(number), "marker": MARKERS[(place + turn) % len(MARKERS)]}


def swatch(shade: Any) -> Line2D:
    return Line2D([], [], color=shade, linewidth=2)


def heading(title: str) -> tuple[Line2D, str]:
    """An entry that heads those below it."""
    return Line2D([], [], color="none", gid=_HEADING), title


def legend(ax: Axes, entries: Entries, title: str = "", **options: Any) -> None:
    """Put a legend beside the axes, where it hides no data."""
    if not entries:
        return
    placed: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1.01, 1)} | options
    box = ax.legend(
        [handle for handle, _ in entries],
        ["label"] * len(entries),
        title=title or None,
        frameon=False,
        borderaxespad=0,
        fontsize=SMALL,
        title_fontsize=SMALL,
        alignment="left",
        **placed,
    )
    # Set afterwards, since Matplotlib drops a label that starts with an underscore.
    for text, (handle, label) in zip(box.get_texts(), entries, strict=True):
        text.set(text=label, weight="bold" if handle.get_gid() == _HEADING else "normal")


def log_axes(ax: Axes) -> None:
    """Make both axes logarithmic, with plain numbers where they span few decades."""
    # Without a positive value, Matplotlib refuses a logarithmic axis.
    if not min(ax.dataLim.max) > 0:
        ax.set(xlim=(1, 10), ylim=(1, 10))
    ax.set(xscale="log", yscale="log")
    for axis in (ax.xaxis, ax.yaxis):
        low, high = axis.get_view_interval()
        if high / low < 3000 and low > 1e-4 and high < 1e6:
            steps = (1, 2, 3, 5, 7) if high / low < 8 else (1, 2, 5) if high / low < 300 else (1,)
            axis.set_major_locator(LogLocator(subs=steps))
            axis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:,g}"))
        axis.set_minor_formatter(NullFormatter())


def label_points(ax: Axes, points: np.ndarray, labels: Iterable[object]) -> None:
    """Label points, the first ones first, leaving out any whose label would touch another."""
    if not len(points):
        return
    ax.figure.figure.draw_without_rendering()
    taken: list[Any] = []
    for point, label in zip(points, labels, strict=True):
        for right, up in ((1, 1), (-1, 1), (1, -1), (-1, -1)):
            note = ax.annotate(
                literal(label, 24),
                tuple(point),
                (3 * right, 3 * up),
                textcoords="offset points",
                ha="left" if right > 0 else "right",
                va="bottom" if up > 0 else "top",
                fontsize=SMALL - 1,
                bbox={"facecolor": ax.get_facecolor(), "alpha": 0.75, "pad": 0.5, "linewidth": 0},
                zorder=10,
                in_layout=False,
            )
            box = note.get_window_extent().padded(2)
            if all(ax.bbox.contains(*xy) for xy in box.corners()) and not box.count_overlaps(taken):
                taken.append(box)
                break
            note.remove()


def chosen_layers(
    data: Network | Layer, names: LayerNames, most: int = len(COLOURS)
) -> tuple[list[Layer], str]:
    """The named layers, or else the largest or evenly spaced contexts, with words that say so."""
    network = as_network(data)
    # The whole network takes its colours first, so that they do not depend on the choice.
    layer_numbers(filter(len, network))
    layers = list(filter(len, network.primary() if names is None else network.select(names)))
    if not layers:
        raise InputError("There are no links to draw.")
    if names is not None:
        return layers, ""
    layers, total = in_order(layers), len(layers)
    if total <= most:
        return layers, ""
    if layers[0].context is not None and len({layer.family for layer in layers}) == 1:
        spread = np.linspace(0, total - 1, most).round().astype(int)
        return [layers[place] for place in spread], f"{most} of {total:,} contexts"
    largest = set(sorted(layers, key=len, reverse=True)[:most])
    return [one for one in layers if one in largest], f"{most} largest of {total:,} layers"


def looks(layers: Iterable[Layer]) -> dict[str, dict[str, Any]]:
    """Each layer's colour and marker, which are the same in every figure."""
    return {name: series(number) for name, number in layer_numbers(layers).items()}


def records(results: Results, analysis: str, call: str) -> list[Record]:
    found = records_of(results)
    if not found or any(one.analysis != analysis for one in found):
        raise InputError(f"This figure needs the result of {call}, not {type(results).__name__}.")
    return found


def named_looks(results: list[Record]) -> list[tuple[str, dict[str, Any]]]:
    """Name results by their layers, and by their own names where those differ.

    Each has its layer's look, unless that would not tell them apart.
    """
    layers = [layer for one in results for layer in one.inputs if layer.name == one.layer]
    own = looks(layers) if len({layer.name for layer in layers}) == len(results) else {}
    differ = len({one.name for one in results}) > 1
    return [
        (
            ", ".join(
                map(literal, filter(None, [one.layer, one.name * (differ or not one.layer)]))
            ),
            own.get(str(one.layer)) or series(number),
        )
        for number, one in enumerate(results)
    ]


def counted(shown: int, total: int, weighted: bool = True) -> str:
    """Say how many links are drawn, and how they were chosen."""
    if shown == total:
        return f"{total:,} link{'s' * (total != 1)}"
    return f"{'' if weighted else 'a random '}{shown:,} of {total:,} links"
