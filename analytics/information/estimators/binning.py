"""Turn values into bin codes: 1, 2, ... without holes, and 0 for a missing value."""

from typing import Any

import numpy as np

from interplex.analytics.information.samples.tables import Measurements, Values, map_pieces
from interplex.analytics.kernels.jit import strict_kernel
from interplex.core.errors import InputError, check_choice, check_count

BINNINGS = ("frequency", "width", "none")
MOST_BINS = 255
_BLOCK = 2048


def default_bins(samples: int) -> int:
    """The whole part of the cube root, and at least 2."""
    root = round(samples ** (1 / 3))
    return min(max(2, root - (root**3 > samples)), MOST_BINS)


def discretise(frame: Any, bins: Any = None, binning: str = "frequency") -> np.ndarray:
    """Give each value its bin, from 0, or -1 if it is missing. Samples stay in rows."""
    return bin_codes(Measurements.of(frame).values, bins, binning).T.astype(np.int64) - 1


def bin_codes(values: Values, bins: Any = None, binning: str = "frequency") -> np.ndarray:
    """Bin each row of `values`. `bins` is a number of bins, or the edges between them."""
    check_choice("binning", binning, BINNINGS)
    if bins is not None and binning == "none":
        raise InputError("binning='none' takes the values as codes, so it cannot take bins.")
    if np.ndim(bins):
        bins, binning = _checked_edges(bins), "edges"
    else:
        bins = default_bins(values.shape[1]) if bins is None else bins
        check_count("bins", bins, least=2, most=MOST_BINS)
    return np.concatenate(list(map_pieces(lambda piece: _bin_piece(piece, bins, binning), values)))


def _checked_edges(bins: Any) -> np.ndarray:
    edges = np.asarray(bins)
    usable = edges.ndim == 1 and edges.dtype.kind in "iuf" and 0 < len(edges) < MOST_BINS
    if not usable or np.isnan(edges).any() or (edges[1:] <= edges[:-1]).any():
        raise InputError(f"bins must be 1 to {MOST_BINS - 1} rising edges, not {bins!r}.")
    return edges.astype(float)


def _bin_piece(values: np.ndarray, bins: Any, binning: str) -> np.ndarray:
    values = np.require(values, requirements="W")
    ordered = np.sort(values, axis=1)
    present = values.shape[1] - np.count_nonzero(np.isnan(ordered), axis=1)
    if binning == "frequency":
        edges = _frequency_edges(ordered, present, int(bins))
    elif binning == "width":
        low, high = ordered[:, :1], np.take_along_axis(ordered, present[:, None] - 1, axis=1)
        edges = low + (high - low) * np.arange(1, bins) / bins
    elif binning == "edges":
        edges = np.tile(bins, (len(values), 1))
    else:
        steps = ordered[:, 1:] > ordered[:, :-1]
        most = steps.sum(axis=1).max()
        if most >= MOST_BINS:
            raise InputError(
                f"binning='none' allows {MOST_BINS} codes, and a variable has {most + 1:,}."
            )
        edges = np.sort(np.where(steps, ordered[:, 1:], np.inf), axis=1)[:, :most].copy()
    return _apply_edges(values, ordered, present, edges)


@strict_kernel
def _frequency_edges(ordered: np.ndarray, present: np.ndarray, bins: int) -> np.ndarray:
    """Equal values go together to the bin of their middle rank, so what varies keeps two bins."""
    edges = np.full((len(ordered), bins - 1), np.inf)
    for row in range(len(ordered)):
        values, n = ordered[row], present[row]
        start = stop = 0
        for edge in range(1, bins if n else 0):
            at = min(edge * n // bins, n - 1)
            if at >= stop:
                start, stop = at, at + 1
                while start > 0 and values[start - 1] == values[at]:
                    start -= 1
                while stop < n and values[stop] == values[at]:
                    stop += 1
            cut = start if (start + stop) * bins >= 2 * edge * n else stop
            if cut < n:
                edges[row, edge - 1] = values[cut]
    return edges


@strict_kernel
def _apply_edges(
    values: np.ndarray, ordered: np.ndarray, present: np.ndarray, edges: np.ndarray
) -> np.ndarray:
    codes = np.empty(values.shape, np.uint8)
    used = np.empty(edges.shape[1] + 4)
    for row in range(len(values)):
        below = count = 0
        for edge in edges[row]:
            before, above = below, present[row]
            while below < above:
                middle = (below + above) // 2
                below, above = (
                    (middle + 1, above) if ordered[row, middle] < edge else (below, middle)
                )
            used[count] = edge
            count += before < below < present[row]
        used[count:] = np.nan
        # A block stays in the nearest cache, for all the edges.
        for start in range(0, values.shape[1], _BLOCK):
            these, out = values[row, start : start + _BLOCK], codes[row, start : start + _BLOCK]
            for sample in range(len(these)):
                out[sample] = these[sample] == these[sample]
            for k in range(0, count, 4):
                a, b, c, d = used[k], used[k + 1], used[k + 2], used[k + 3]
                for sample in range(len(these)):
                    x = these[sample]
                    out[sample] += (
                        np.uint8(x >= a) + np.uint8(x >= b) + np.uint8(x >= c) + np.uint8(x >= d)
                    )
    return codes
