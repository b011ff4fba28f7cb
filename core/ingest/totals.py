"""The totals that a pivot table or a spreadsheet adds to its rows and columns."""

from collections.abc import Callable, Sequence

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from interplex.core.errors import InputError, some
from interplex.core.ingest.link_tables import LinkRows
from interplex.core.ingest.rows import Rows, among, as_text, encode
from interplex.core.report import Report

_NAMES = (
    r"(?i)^[\W_]*((grand|row|col|column)[\W_]*)?"
    r"(all|overall|total[es]?|sums?|means?|average|summe|gesamt(ergebnis)?|insgesamt|totaal)"
    r"([\W_]*(g[eé]n[eé]ral|in|out|origins?|destinations?|trips|flows?))?[\W_]*$"
)
#: What pandas and Excel call a margin, whichever statistic it holds.
_PIVOT_NAMES = ("All", "Grand Total")
#: The share by which the totals of a rounded table may be off.
_ROUNDING = 0.02


def names_total(labels: pd.Index) -> np.ndarray:
    return pc.match_substring_regex(as_text(labels), _NAMES).to_numpy()


def find_totals(
    ends: Sequence[np.ndarray],
    weight: np.ndarray,
    labels: Sequence[pd.Index],
    where: Callable[[int], str],
) -> pd.Index:
    """The labels that are totals both by name and by value.

    `ends` has the row and the column of each cell, as positions in the two `labels`.
    """
    names = labels[0][names_total(labels[0])].union(labels[1][names_total(labels[1])])
    # A true node, such as the ticker ALL, may stand beside the totals.
    for tried in dict.fromkeys([tuple(names), *zip(names)]) if len(names) else ():
        marked = [each.isin(tried)[end] for each, end in zip(labels, ends, strict=True)]
        margins = [(side, at) for side in (0, 1) for at in np.unique(ends[side][marked[side]])]
        values = np.where(np.isfinite(weight), weight, 0)
        if margins and all(
            _is_margin(labels[side][at], ends[side] == at, side, ends, marked, values, where)
            for side, at in margins
        ):
            return names[names.isin(tried)]
    return names[:0]


def _is_margin(
    name: str,
    own: np.ndarray,
    side: int,
    ends: Sequence[np.ndarray],
    marked: Sequence[np.ndarray],
    weight: np.ndarray,
    where: Callable[[int], str],
) -> bool:
    """Whether the cells `own` sum or average those that are not `marked` as totals."""
    inner, across = ~(marked[0] | marked[1]), ends[1 - side]
    corner, own = weight[own & marked[1 - side]].sum(), own & ~marked[1 - side]
    grand = corner != 0 and abs(corner - weight[inner].sum()) <= _ROUNDING * abs(corner)
    if not own.any() or not inner.any():
        return grand
    cells = pd.Series(weight[inner]).groupby(across[inner]).agg(["sum", "size", "min", "max"])
    cells = cells.join(pd.Series(weight[own], name="own").groupby(across[own]).sum(), how="outer")
    sums, count, low, high, stated = cells.fillna(0).to_numpy(float).T
    if not grand and (count.max() < 2 or np.ptp(weight) == 0):
        # So few or so equal cells would agree by chance.
        return False
    if np.abs(stated - sums).sum() <= _ROUNDING * np.abs(stated).sum():
        return True
    # An empty cell may have counted as 0, on the diagonal or not.
    height = len(np.unique(ends[side][inner]))
    for divisor in (count, height, height - 1):
        if np.abs(stated - sums / np.maximum(divisor, 1)).sum() < _ROUNDING * (high - low).sum():
            return True
    if name in _PIVOT_NAMES and corner and stated.min() <= corner <= stated.max():
        # A pivot averages its records, not its cells, so the cells only bound the result.
        low, slack = np.where(count < height, np.minimum(low, 0), low), 1e-9 * np.abs(stated)
        if ((low - slack <= stated) & (stated <= high + slack) & (stated != 0))[high > 0].all():
            return True
    code = len(name) == 3 and name.isupper()
    if not code and (count > 1).sum() > 1 and (low >= 0).all() and (stated >= sums).all():
        raise InputError(
            f"{where(int(own.argmax()))}: {name!r} looks like a total, but is more than the sum "
            "of the others. Remove it, or rename it if it is a node."
        )
    return False


def note_totals(origin: str, names: pd.Index, report: Report) -> None:
    report.notes.append(f"{origin}: set aside {some(names)}, which sums or averages the others.")


def without_totals(links: LinkRows, nodes: Sequence[Rows], report: Report) -> LinkRows:
    """Set aside a table's rows of totals. An id that a table of nodes lists is no total."""
    named = names_total(links.ids)
    if named.any():
        named = named & ~among(links.ids, encode(nodes, "id")[1])
    if not named.any():
        return links
    # A last row such as `Total,,10` is the total of both ends.
    blank, pair = np.asarray(links.ids == ""), (links.source, links.target)
    ends = [np.where(blank[end] & named[far], far, end) for end, far in (pair, pair[::-1])]
    labels = links.ids.where(named, "")
    numbers = links.attributes.select_dtypes("number").to_numpy(float, na_value=np.nan)
    tables = []
    for rows, start in zip(links.tables, links.starts, strict=False):
        span = slice(start, start + len(rows))
        own, weight = [end[span] for end in ends], links.weight[span]
        measures = list(numbers[span].T) if (weight == 1).all() else [weight]
        tables.append(_without_total_rows(rows, own, measures, labels, report))
    return LinkRows(tables) if sum(map(len, tables)) < len(links) else links


def _without_total_rows(
    rows: Rows, ends: list[np.ndarray], measures: list[np.ndarray], labels: pd.Index, report: Report
) -> Rows:
    for values in measures:
        if len(names := find_totals(ends, values, [labels, labels], rows.where)):
            total = labels.isin(names)
            aside = total[ends[0]] | total[ends[1]]
            report.add("totals", aside.sum())
            note_totals(rows.where(aside.argmax()), names, report)
            return rows.holding(rows.frame[~aside])
    return rows
