"""Clustered heatmaps of mutual information."""

from collections.abc import Mapping
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LogNorm, Normalize, to_rgba_array
from matplotlib.patches import Patch, Rectangle
from numpy.typing import NDArray

from interplex.core.errors import InputError, check_count, not_found, some
from interplex.core.layer import Layer
from interplex.core.text import TEXT
from interplex.plots.drawing.colours import GREY, GROUP_COLOURS, PALE
from interplex.plots.drawing.values import captions
from interplex.plots.figures import style
from interplex.plots.figures.style import SMALL, literal

_INFORMATION = "Mutual information (nats)"
#: The least height of a row's name, in points, and its font size where there is more room.
_LEAST_NAME, _USUAL_NAME = 4.0, 7.0
_TREE_DEPTH = 0.12
#: Ordering a side takes the square of this in memory, and the cube in time.
_MOST_ON_A_SIDE = 5000
#: Where the top of the scale is this many times the median, the scale is logarithmic.
_WIDEST_LINEAR_RATIO = 50

#: Each id's group, or the name of a layer's node column.
Groups: TypeAlias = str | Mapping[str, object] | pd.Series


def weight_label(data: Any) -> str:
    """Name the values. A layer does not record its unit, so its weights are just weights."""
    return "Link weight" if isinstance(data, Layer) else data.attrs.get("measure", _INFORMATION)


def checked_matrix(matrix: Any) -> tuple[pd.DataFrame, bool]:
    """A matrix of floats, and whether it is of one layer, in which case it loses its diagonal."""
    if not isinstance(matrix, pd.DataFrame) or matrix.empty:
        raise InputError(
            f"Expected a matrix from mutual_information, or a Layer, not {type(matrix).__name__}."
        )
    try:
        values = matrix.to_numpy(float, copy=True)
    except (TypeError, ValueError) as error:
        raise InputError(f"The matrix must hold numbers: {error}.") from None
    values[np.isinf(values)] = np.nan
    square = matrix.index.equals(matrix.columns) and np.allclose(values, values.T, equal_nan=True)
    if square:
        np.fill_diagonal(values, np.nan)
    if np.isnan(values).all():
        raise InputError("The matrix has no pair with a value.")
    return pd.DataFrame(values, matrix.index.astype(TEXT), matrix.columns.astype(TEXT)), square


def _clustered(data: Any, most: int) -> tuple[pd.DataFrame, list[str], list[np.ndarray]]:
    """The matrix in the order of its trees, the titles of its rows and columns, and the trees."""
    check_count("most_nodes", most, 2)
    if isinstance(data, Layer):
        matrix, totals = _dense(data, most)
        matrix, square = checked_matrix(matrix)
        kinds = [literal(data.source_kind), literal(data.target_kind)]
    else:
        matrix, square = checked_matrix(data)
        totals, kinds = matrix.shape, [literal(ids.name or "Variables") for ids in data.axes]
        rows, columns = (_strongest(matrix.sum(axis=axis).to_numpy(), most) for axis in (1, 0))
        matrix = matrix.iloc[rows, rows if square else columns]
    values = matrix.fillna(0).to_numpy()
    rows, tree = _tree(values, square)
    columns, other = (rows, tree) if square else _tree(values.T, False)
    titles = [
        f"{kind} ({total:,})" if size == total else f"{kind} (strongest {size:,} of {total:,})"
        for kind, size, total in zip(kinds, matrix.shape, totals, strict=True)
    ]
    return matrix.iloc[rows, columns], titles, [tree, other]


def _strongest(strength: np.ndarray, most: int) -> np.ndarray:
    kept = np.sort(np.argsort(-strength, kind="stable")[:most])
    if len(kept) > _MOST_ON_A_SIDE:
        raise InputError(
            f"A heatmap has at most {_MOST_ON_A_SIDE:,} nodes on a side, not {len(kept):,}. "
            "Lower most_nodes."
        )
    return kept


def _dense(layer: Layer, most: int) -> tuple[pd.DataFrame, tuple[int, ...]]:
    style.chosen_layers(layer, None)
    strengths = layer.end_sums(np.abs(layer.weight))
    if not layer.ordered:
        strengths = (strengths[0] + strengths[1],) * 2
    totals = tuple(int(np.count_nonzero(one)) for one in strengths)
    rows, columns = (
        pd.Index(_strongest(one, min(most, total)))
        for one, total in zip(strengths, totals, strict=True)
    )
    row, column = rows.get_indexer(layer.source), columns.get_indexer(layer.target)
    kept = (row >= 0) & (column >= 0)
    values = np.full((len(rows), len(columns)), np.nan)
    values[row[kept], column[kept]] = layer.weight[kept]
    if not layer.ordered:
        values = np.fmax(values, values.T)
    return pd.DataFrame(values, layer.sources.ids[rows], layer.targets.ids[columns]), totals


def _tree(values: np.ndarray, square: bool) -> tuple[np.ndarray, np.ndarray]:
    """Order rows by the likeness of their profiles. Give the lines of the dendrogram too."""
    from scipy.cluster.hierarchy import leaves_list, linkage
    from scipy.spatial.distance import squareform

    if len(values) < 3:
        return np.arange(len(values)), np.empty((0, 4, 2))
    if square:
        values = values + np.diag(values.max(axis=1))
    # Squares of very large or very small weights would overflow or vanish.
    values = values / np.maximum(np.abs(values).max(axis=1, keepdims=True), 1e-300)
    centred = values - values.mean(axis=1, keepdims=True)
    unit = centred / np.maximum(np.linalg.norm(centred, axis=1, keepdims=True), 1e-300)
    merges = linkage(squareform((1 - unit @ unit.T).clip(0), checks=False), "average")
    order = leaves_list(merges)
    # SciPy's own dendrogram recurses, which a tree of a thousand rows is too deep for.
    tips = [(place, 0.0) for place in np.argsort(order)]
    lines = []
    for left, right, height, _ in merges:
        (a, below_a), (b, below_b) = tips[int(left)], tips[int(right)]
        lines.append([(a, below_a), (a, height), (b, height), (b, below_b)])
        tips.append(((a + b) / 2, height))
    return order, np.array(lines)


def _groups(data: Any, groups: Any, matrix: pd.DataFrame) -> tuple[list[pd.Series], dict[str, str]]:
    """The group of each row and of each column, and the colour of each group."""
    if isinstance(groups, str):
        if not isinstance(data, Layer):
            raise InputError("With a matrix, groups must map each id to its group.")
        tables = data.sources.table, data.targets.table
        if all(groups not in table for table in tables):
            raise not_found("node column", groups, list(data.nodes.columns))
        lookups = [table.set_index("id", drop=False).get(groups, pd.Series()) for table in tables]
    else:
        lookups = [pd.Series(groups).rename(index=str)] * 2
    sides = [
        lookup[~lookup.index.duplicated()].dropna().astype(TEXT).reindex(ids)
        for lookup, ids in zip(lookups, matrix.axes, strict=True)
    ]
    common = pd.concat(sides).value_counts().index[: len(GROUP_COLOURS)]
    if common.empty:
        raise InputError(f"groups has none of the ids, such as {some(matrix.index, 3)}.")
    return sides, dict(zip(sorted(common), GROUP_COLOURS, strict=False))


def _cells(
    ax: Axes, matrix: pd.DataFrame, norm: Normalize, sides: Any, colours: dict[str, str]
) -> Any:
    image = ax.imshow(matrix, norm=norm, cmap="viridis", aspect="auto", interpolation="nearest")
    ax.spines[:].set_visible(False)
    ax.tick_params(length=0, pad=2)
    ax.set(xticks=[], yticks=[])
    if colours:
        boxes = (1.008, 0, 0.025, 1), (0, 1.008, 1, 0.025)
        for side, ids, box, flat in zip(sides, matrix.axes, boxes, (1, 0), strict=True):
            side = side[~side.index.duplicated()].reindex(ids)
            strip = ax.inset_axes(box)
            rgba = to_rgba_array([colours.get(group, PALE) for group in side])
            strip.imshow(np.expand_dims(rgba, flat), aspect="auto", interpolation="nearest")
            strip.set_axis_off()
    return image


def _name_rows(ax: Axes, data: Any, matrix: pd.DataFrame) -> None:
    """Name the rows, and the columns, if the axes have room for a legible name beside each."""
    ax.figure.figure.draw_without_rendering()
    sides = (ax.yaxis, ax.bbox.height, 0), (ax.xaxis, ax.bbox.width, 90)
    for end, (ids, (axis, pixels, turn)) in enumerate(zip(matrix.axes, sides, strict=True)):
        # The names of the other side will take some of the room.
        room = 0.88 * pixels * 72 / ax.figure.dpi / len(ids)
        if room < _LEAST_NAME:
            continue
        if isinstance(data, Layer):
            nodes = (data.sources, data.targets)[end]
            ids = captions(nodes)[nodes.ids.get_indexer(ids)]
        names = [literal(one, 20) for one in ids]
        axis.set_ticks(range(len(ids)), names, rotation=turn, fontsize=min(room, _USUAL_NAME))


def _add_trees(ax: Axes, trees: list[np.ndarray], start: float) -> None:
    """The rows' dendrogram on the right, and the columns' on top."""
    for lines, rows in zip(trees, (True, False), strict=True):
        side = ax.inset_axes((start, 0, _TREE_DEPTH, 1) if rows else (0, start, 1, _TREE_DEPTH))
        side.add_collection(
            LineCollection(list(lines[..., ::-1] if rows else lines), colors=GREY, linewidths=0.5)
        )
        depth = 0, 1.02 * lines[..., 1].max(initial=0) or 1
        side.set(xlim=depth if rows else ax.get_xlim(), ylim=ax.get_ylim() if rows else depth)
        side.set_axis_off()


def _bar(ax: Axes, image: Any, height: float, label: str, extend: str, left: float = 1.07) -> None:
    bar = ax.inset_axes((left, 0, 0.03, height))
    ax.figure.colorbar(image, cax=bar, extend=extend)
    bar.set_ylabel(label, fontsize=SMALL)
    bar.tick_params(labelsize=SMALL)


def _heatmap(
    ax: Axes, data: Any, groups: Any, most: int, label: str | None, dendrogram: bool = False
) -> tuple[Any, ...]:
    matrix, titles, trees = _clustered(data, most)
    sides, colours = ([], {}) if groups is None else _groups(data, groups, matrix)
    # A few near-copies would otherwise leave every other cell dark.
    low, top, high = np.nanquantile(matrix, [0, 0.995, 1])
    norm = Normalize(low, top if top > low else high)
    if low > 0 and top > _WIDEST_LINEAR_RATIO * np.nanmedian(matrix):
        norm = LogNorm(max(low, np.nanquantile(matrix, 0.01)), top)
    image = _cells(ax, matrix, norm, sides, colours)
    ax.set(ylabel=titles[0], xlabel=titles[1])
    extend = "max" if low < top < high else "neither"
    if dendrogram:
        _add_trees(ax, trees, 1.04 if colours else 1.008)
    left = 1.07 + _TREE_DEPTH * dendrogram
    _bar(ax, image, 0.42 if colours else 1, label or weight_label(data), extend, left)
    entries = [(Patch(color=colour), literal(group, 28)) for group, colour in colours.items()]
    if any(not side.isin(colours).all() for side in sides):
        entries.append((Patch(color=PALE), "Other or none"))
    style.legend(ax, entries, bbox_to_anchor=(left - 0.015, 1.03), labelspacing=0.3)
    _name_rows(ax, data, matrix)
    return matrix, sides, colours


def heatmap(
    data: pd.DataFrame | Layer,
    *,
    groups: Groups | None = None,
    most_nodes: int = 1000,
    label: str | None = None,
    dendrogram: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw a matrix with alike rows, and alike columns, side by side.

    Pairs without a value are blank. Rows are named where the figure has room.

    Parameters
    ----------
    data : DataFrame or Layer
        A matrix from `mutual_information`, or a layer, whose weights are then drawn.
    groups : mapping, Series or str, optional
        Colours the margins. It maps ids to sectors, say, or names a column of a layer's nodes.
    most_nodes : int
        Each side keeps so many of its strongest nodes.
    label : str, optional
        The title of the colour bar.
    dendrogram : bool
        Show the trees that give the order.
    ax : Axes, optional
        Where to draw. By default a new figure.

    Returns
    -------
    Axes

    References
    ----------
    *Probabilistic multilayer networks*, Fig. 4.

    Examples
    --------
    >>> ax = ip.plots.heatmap(ip.datasets.us_airlines()["F9"], most_nodes=10, dendrogram=True)
    """
    ax = style.axes(ax, (7.2 + (groups is not None) + 0.6 * dendrogram, 6.2 + 0.6 * dendrogram))
    _heatmap(ax, data, groups, most_nodes, label, dendrogram)
    return ax


def heatmap_zoom(
    data: pd.DataFrame | Layer,
    around: str | tuple[str, str] | None = None,
    *,
    size: int = 30,
    groups: Groups | None = None,
    most_nodes: int = 1000,
    label: str | None = None,
) -> NDArray[np.object_]:
    """Draw one block of a `heatmap`, with its names, beside the whole.

    Parameters
    ----------
    data : DataFrame or Layer
        A matrix from `mutual_information`, or a layer, whose weights are then drawn.
    around : str or pair of str, optional
        An id, or those of a row and a column. By default where values are highest.
    size : int
        The rows, and the columns, of the block.
    groups : mapping, Series or str, optional
        Colours the margins. It maps ids to sectors, say, or names a column of a layer's nodes.
    most_nodes : int
        Each side keeps so many of its strongest nodes.
    label : str, optional
        The title of the colour bar.

    Returns
    -------
    array of Axes

    References
    ----------
    *Probabilistic multilayer networks*, Fig. 3.

    Examples
    --------
    >>> block, whole = ip.plots.heatmap_zoom(ip.datasets.us_airlines()["F9"], size=5, most_nodes=10)
    """
    from scipy.ndimage import uniform_filter

    check_count("size", size, most=_MOST_ON_A_SIDE)
    pair = around if isinstance(around, tuple) else (around, around)
    if len(pair) != 2:
        raise InputError(f"around must be an id, or those of a row and a column, not {around}.")
    grid = style.panels(2, (5.8, 5))
    matrix, *look = _heatmap(grid[1], data, groups, most_nodes, label)
    if around is None:
        means = uniform_filter(matrix.fillna(0).to_numpy(), size, mode="constant")
        centre = [int(place) for place in np.unravel_index(means.argmax(), means.shape)]
    else:
        centre = []
        for wanted, ids in zip(map(str, pair), matrix.axes, strict=True):
            if wanted not in ids:
                raise not_found("node of this heatmap", wanted, list(ids))
            centre.append(int(np.argmax(ids == wanted)))
    top, left = (
        max(min(middle - size // 2, length - size), 0)
        for middle, length in zip(centre, matrix.shape, strict=True)
    )
    block = matrix.iloc[top : top + size, left : left + size]
    # The block has its own scale, since it may well lie past the top of the other.
    image = _cells(grid[0], block, Normalize(), *look)
    _bar(grid[0], image, 1, label or weight_label(data), "neither")
    _name_rows(grid[0], data, block)
    height, width = block.shape
    frame = Rectangle((left - 0.5, top - 0.5), width, height, fill=False, ec="#FF5A36", lw=1.5)
    grid[1].add_patch(frame).set_clip_on(False)
    return grid
