"""Stored results, back as records over the stored layers."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from interplex.core.errors import StaleError
from interplex.core.results import Columns, ExtraLinks, LinkValues, NodeValues, Record
from interplex.cypher.encoding.catalog import ResultEntry
from interplex.cypher.encoding.records import take, unpack_record
from interplex.cypher.reading.snapshot import Snapshot


def read_records(snapshot: Snapshot, entries: list[ResultEntry]) -> list[Record]:
    """Bring back results, and the fits that they rest on. Refuse any that is stale."""
    catalog = snapshot.catalog
    fits = {entry: catalog.result(entry.fit[1], entry.fit[0]) for entry in entries if entry.fit}
    every = list(dict.fromkeys([*fits.values(), *entries]))
    require_current(snapshot, every[::-1])
    data = snapshot.reader.data([entry.key for entry in every])
    records: dict[ResultEntry, Record] = {}
    for entry, packed in zip(every, data, strict=True):
        fit = records[fits[entry]] if entry in fits else None
        records[entry] = _record(snapshot, entry, unpack_record(entry.analysis, packed), fit)
    return [records[entry] for entry in entries]


def require_current(snapshot: Snapshot, entries: list[ResultEntry]) -> None:
    for entry in snapshot.stale(entries):
        raise _stale(entry)


def _stale(entry: ResultEntry) -> StaleError:
    where = "" if entry.layer is None else f" of layer {entry.layer!r}"
    return StaleError(
        f"Result {entry.name!r}{where} is stale: its data have changed since it was computed. "
        "Compute it again."
    )


def _record(snapshot: Snapshot, entry: ResultEntry, plain: Any, fit: Record | None) -> Record:
    layers = [snapshot.layer(name, selection).layer for name, _, selection in entry.inputs]

    def node_values(kind: str, hashes: np.ndarray, columns: Columns, layer: Any) -> NodeValues:
        nodes = snapshot.part(entry.selection)[kind].nodes
        if any(len(values) > len(hashes) for values in columns.values()):
            own = next(one for one in layers if one.name == layer)
            nodes = own.sources if own.source_kind == kind else own.targets
            # A node that is not listed gets -1, which is the last row.
            rows = pd.Index(hashes).get_indexer(nodes.id_hashes)
            return NodeValues(nodes, take(columns, rows), layer)
        if len(nodes) < len(hashes):
            nodes = snapshot.kinds[kind].nodes
        rows = pd.Index(hashes).get_indexer(nodes.id_hashes)
        if np.count_nonzero(rows >= 0) < len(hashes):
            raise _stale(entry)
        if len(nodes) > len(hashes):
            nodes = replace(nodes, table=nodes.table[rows >= 0].reset_index(drop=True))
        return NodeValues(nodes, take(columns, rows[rows >= 0]), layer)

    def link_values(place: int, columns: Columns, also_by_name: list[str]) -> LinkValues:
        rows = _inverse(layers[place].link_order())
        return LinkValues(layers[place], take(columns, rows), tuple(also_by_name))

    def extra_links(name: str, place: int, source: Any, target: Any, columns: Any) -> ExtraLinks:
        layer = layers[place]
        ends = layer.sources.by_hash[source], layer.targets.by_hash[target]
        return ExtraLinks(name, layer, *ends, columns)

    def each(make: Callable[..., Any], part: str) -> tuple[Any, ...]:
        return tuple(make(*arguments) for arguments in plain[part])

    return Record(
        entry.analysis,
        entry.name,
        tuple(layers[place] for place in plain["inputs"]),
        entry.layer,
        fit,
        plain["summary"],
        plain["options"],
        plain["tables"],
        each(node_values, "nodes"),
        each(link_values, "links"),
        each(extra_links, "extra"),
        plain["state"],
        node_columns=entry.column_names("nodes"),
        link_columns=entry.column_names("links"),
    )


def _inverse(order: np.ndarray) -> np.ndarray:
    inverse = np.empty_like(order)
    inverse[order] = np.arange(len(order))
    return inverse
