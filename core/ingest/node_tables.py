"""From tables of nodes to checked node sets."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from interplex.core.errors import InputError, some
from interplex.core.ingest.columns import NODE_ROLES
from interplex.core.ingest.long_numbers import first_rounded, rounded_cause
from interplex.core.ingest.numbers import column_numbers, user_columns
from interplex.core.ingest.rows import SKIP_HINT, Rows, encode, groups, skip_hint, texts_of
from interplex.core.nodes import PLANAR, NodeSet
from interplex.core.report import Report

# Longitudes are also written from 0 to 360.
_RANGES = {"lat": (-90, 90), "lon": (-180, 360)}


def build_node_sets(
    tables: Sequence[Rows],
    default_kind: str,
    report: Report,
    skip_invalid: bool = False,
    planar: bool = False,
) -> dict[str, NodeSet]:
    """Check ids and positions, merge equal rows, and give the nodes of each kind."""
    pieces: dict[str, list[pd.DataFrame]] = defaultdict(list)
    on_a_plane: set[str] = set()
    for number, rows in enumerate(tables):
        table = _checked(rows, report, skip_invalid)
        table.index = pd.MultiIndex.from_product([[number], range(len(rows))])
        [codes], kinds = encode([rows], "kind")
        named = (table["id"] != "").to_numpy()
        if not named.all():
            if not skip_invalid:
                raise rows.error(named.argmin(), f"the node has no id. {SKIP_HINT}")
            report.add("nodes_without_id", (~named).sum())
        for kind, members in zip(kinds, groups(codes, len(kinds)), strict=True):
            pieces[kind or default_kind].append(table.iloc[members[named[members]]])
            if planar or rows.frame.attrs.get(PLANAR):
                on_a_plane.add(kind or default_kind)
    node_sets = {}
    for kind, frames in pieces.items():
        table = _distinct(pd.concat(frames), tables, report).reset_index(drop=True)
        used = [name for name in table if name == "id" or table[name].notna().any()]
        axes = [name for name in NODE_ROLES if name in used]
        table = table[axes + [name for name in used if name not in axes]]
        node_sets[kind] = NodeSet(kind, table, kind in on_a_plane and "x" in axes)
    return node_sets


def _checked(rows: Rows, report: Report, skip_invalid: bool) -> pd.DataFrame:
    ids = texts_of(rows, "id")
    if (rounded := first_rounded(ids)) is not None:
        raise rows.error(rounded, rounded_cause(ids[rounded]))
    axes = {}
    invalid = np.zeros(len(rows), bool)

    def refuse(wrong: np.ndarray, axis: str, cause: str) -> None:
        if len(wrong) and not skip_invalid:
            cell = rows.frame[axis].iloc[wrong[0]]
            cause = f"the {axis} of node {ids[wrong[0]]!r} is {str(cell)!r}, {cause}."
            other = f"If it is no position, pass columns={{{axis!r}: None}} (--column {axis}=)."
            hint = skip_hint(np.isin(np.arange(len(rows)), wrong), other)
            raise rows.error(wrong[0], f"{cause} {hint}")
        invalid[wrong] = True

    for axis in ("lat", "lon", "x", "y", "z"):
        if axis in rows.frame:
            axes[axis], bad = column_numbers(rows, axis)
            refuse(np.union1d(bad, np.flatnonzero(np.isinf(axes[axis]))), axis, "not a number")
    for axis, (low, high) in _RANGES.items():
        if axis in axes:
            outside = np.flatnonzero((axes[axis] < low) | (axes[axis] > high))
            refuse(
                outside,
                axis,
                f"outside {low} to {high}. Check that lat and lon are degrees, and not swapped",
            )
    for pair in (("lat", "lon"), ("x", "y")):
        for axis, other in (pair, pair[::-1]):
            if all(name in axes and not np.isnan(axes[name]).all() for name in pair):
                lone = np.flatnonzero(np.isnan(axes[axis]) & ~np.isnan(axes[other]))
                refuse(lone, axis, f"though it has a {other}")
    if invalid.any():
        report.add("invalid_positions", invalid.sum())
    positions = {axis: np.where(invalid, np.nan, values) for axis, values in axes.items()}
    if "lat" in positions and "lon" in positions:
        if len(zero := np.flatnonzero((positions["lat"] == 0) & (positions["lon"] == 0))):
            report.doubt(
                f"{rows.origin}: the position 0, 0 of {some(ids[zero])} may be a placeholder."
            )
        positions["lon"][positions["lon"] > 180] -= 360
    return pd.DataFrame({"id": ids, **positions}).join(user_columns(rows, tuple(NODE_ROLES)))


def _distinct(table: pd.DataFrame, tables: Sequence[Rows], report: Report) -> pd.DataFrame:
    repeated = table["id"].duplicated()
    if not repeated.any():
        return table
    # Files that list the same node may each bring columns of their own.
    copies = table[table["id"].duplicated(keep=False)]
    first = copies.groupby("id", sort=False).transform("first")
    differ = (copies[first.columns].ne(first) & copies[first.columns].notna()).astype(bool)
    if differ.to_numpy().any():
        later = differ.any(axis=1).idxmax()
        node = table["id"][later]
        earlier = (table["id"] == node).idxmax()
        places = " and ".join(tables[number].where(row) for number, row in (earlier, later))
        raise InputError(
            f"{places}: the node {node!r} stands twice, with different values of "
            f"{differ.loc[later].idxmax()!r}."
        )
    report.add("duplicate_nodes", repeated.sum())
    return table[~repeated].fillna(first)


def attach(nodes: NodeSet, given: NodeSet) -> tuple[NodeSet, np.ndarray]:
    """Lay the values of `given` over those of `nodes`. Also tell which of its rows were used."""
    row = given.ids.get_indexer(nodes.ids)
    if (row < 0).all():
        return nodes, row[:0]
    values = given.table.drop(columns="id").reindex(row).reset_index(drop=True)
    table = nodes.table
    for name in values:
        overlaid = name in table and values[name].isna().any()
        table[name] = values[name].combine_first(table[name]) if overlaid else values[name]
    axes = [name for name in NODE_ROLES if name in table]
    table = table[axes + [name for name in table if name not in axes]]
    planar = given.planar if "x" in values else nodes.planar
    return replace(nodes, table=table, planar=planar), row[row >= 0]
