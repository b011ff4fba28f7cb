"""Nodes and links out of the graph, as columns."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from interplex.core.errors import StoreError
from interplex.core.layer import Layer
from interplex.core.lists import sort_keys
from interplex.core.nodes import CARTESIAN_AXES, GEOGRAPHIC_AXES, NodeSet
from interplex.core.text import TEXT
from interplex.cypher.encoding.catalog import Catalog, KindEntry, LayerEntry, Table
from interplex.cypher.encoding.names import OUR_LABELS, quoted, safe_name
from interplex.cypher.reading.collecting import TARGET_BITS, Group, chunk_count, collect_columns
from interplex.cypher.transactions.reader import Reader
from interplex.cypher.transactions.steps import NODES

_AXES_OF_SRID = {4326: ["lat", "lon"], 4979: ["lat", "lon"], 7203: ["x", "y"], 9157: list("xyz")}
_AXES = {*GEOGRAPHIC_AXES, *CARTESIAN_AXES}

#: The user's columns to read, by name. None stands for all.
Wanted = Collection[str] | None
#: Nodes are dealt to the chunks up to so many at a time.
_RUN = 512


@dataclass(frozen=True)
class StoredNodes:
    nodes: NodeSet
    #: Neo4j's internal id of each.
    ids: np.ndarray

    def keep(self, mask: np.ndarray) -> "StoredNodes":
        table = self.nodes.table[mask].reset_index(drop=True)
        return StoredNodes(replace(self.nodes, table=table), self.ids[mask])


@dataclass(frozen=True)
class StoredLayer:
    layer: Layer
    #: Neo4j's internal id of each link, if they were asked for.
    ids: np.ndarray
    #: How edits in Cypher have broken the rules of a layer, if they have.
    fault: str | None


def read_nodes(
    reader: Reader, catalog: Catalog, wanted: Wanted, ids: np.ndarray | None = None
) -> dict[str, StoredNodes]:
    """Read all the dataset's nodes, or those with some internal ids, in the order of saving."""
    every = reader.run(f"{NODES} RETURN collect(id(n))")[0][0] if ids is None else ids
    # Columns made in Cypher may be positions.
    wanted = None if wanted is None else {*wanted, *_AXES}
    keys = _keys(catalog.kinds.values(), wanted)
    axes = {axis for entry in catalog.kinds.values() for axis in entry.axes}
    # A second pass is needed only for properties that the catalog does not list.
    while True:
        columns = {
            "internal": "id(x)",
            "id": "coalesce(toStringOrNull(x.id), $gap)",
            "order": "coalesce(x._order, $gap)",
        }
        if axes:
            columns |= {axis: f"coalesce(at.{axis}, $gap)" for axis in "xy"}
            columns["srid"] = "DISTINCT at.srid"
        if "z" in axes:
            columns["z"] = "CASE at.srid WHEN 9157 THEN at.z ELSE $gap END"
        count = chunk_count(len(every) * (len(columns) + len(keys)))
        chunks = np.array_split(np.array(every, np.int64), count)
        # SKIP 0 keeps the planner from scanning the dataset for each id.
        match = "WITH n AS x SKIP 0 WHERE x:Node" + (" WITH x, x.location AS at" if axes else "")
        groups = collect_columns(reader, match, "toStringOrNull(x.kind)", columns, keys, chunks)
        if None in groups:
            raise _edited(reader, "has a node without `kind`. Set its kind, or delete it.")
        more_keys, more_axes = set(keys), set(axes)
        for kind, group in groups.items():
            if kind not in catalog.kinds:
                catalog.kinds[kind] = new_kind(catalog, kind)
            entry = catalog.kinds[kind]
            entry.notice(group.keys)
            more_keys |= _keys([entry], wanted) | (group.keys & {"_lon"})
            if "location" in group.keys and not entry.axes:
                more_axes |= set(CARTESIAN_AXES)
        if (more_keys, more_axes) == (keys, axes):
            break
        keys, axes = more_keys, more_axes
    kinds = {
        kind: _build_nodes(reader, entry, groups[kind], wanted)
        for kind, entry in catalog.kinds.items()
    }
    for kind, stored in kinds.items() if ids is None else ():
        catalog.kinds[kind].rows = len(stored.ids)
    return kinds


def _keys(tables: Iterable[Table], wanted: Wanted) -> set[str]:
    return {key for table in tables for _, key, _ in table.readable(wanted)}


def new_kind(catalog: Catalog, kind: str) -> KindEntry:
    taken = {entry.label for entry in catalog.kinds.values()} | OUR_LABELS
    return KindEntry(name=kind, label="Node" if kind == "node" else safe_name(kind, "label", taken))


def _build_nodes(reader: Reader, entry: KindEntry, group: Group, wanted: Wanted) -> StoredNodes:
    ids = pd.Index(group.values("id"), dtype=TEXT)
    if ids.hasnans:
        raise _edited(reader, f"has a node of kind {entry.name!r} without `id`. Set it.")
    if not ids.is_unique:
        twice = ids[ids.duplicated()][0]
        raise _edited(reader, f"has two nodes of kind {entry.name!r} with the id {twice!r}.")
    place = group.array("order", float)
    # Nodes made in Cypher have no _order, or a copied one, so their ids decide.
    order = np.arange(len(ids)) if pd.Index(place).is_unique else ids.argsort()
    order = order[np.argsort(place[order], kind="stable")]
    columns: dict[Any, Any] = {"id": ids[order]}
    for srid in sorted(set(group.values("srid")), reverse=True):
        entry.axes = entry.axes or _AXES_OF_SRID[srid]
        if ("lat" in entry.axes) != ("lat" in _AXES_OF_SRID[srid]):
            raise _edited(reader, f"mixes geographic and Cartesian points in kind {entry.name!r}.")
    for axis, part in zip(entry.axes, "yx" if "lat" in entry.axes else "xyz", strict=False):
        columns[axis] = group.array(part, float)[order]
    if "_lon" in group.keys and "lon" in columns:
        # Neo4j wraps longitudes to ±180; one that has not moved since comes back as it was given.
        given = np.array(group.values("x._lon"), float)[order]
        same = np.abs((given - columns["lon"] + 180) % 360 - 180) < 1e-9
        columns["lon"] = np.where(same, given, columns["lon"])
    columns |= group.user_columns(entry.readable(wanted), order, {"kind", *columns})
    # What held for the whole kind holds for any part of it. To 0.1.0, x and y were always a plane.
    planar = entry.axes == ["x", "y"] and not entry.may_be_degrees
    nodes = NodeSet(entry.name, pd.DataFrame(columns), entry.planar or planar)
    return StoredNodes(nodes, group.array("internal", np.int64)[order])


def read_layers(
    reader: Reader,
    entries: list[LayerEntry],
    kinds: dict[str, StoredNodes],
    *,
    wanted: Wanted,
    link_ids: bool,
    selection: str | None = None,
    only: np.ndarray | None = None,
    share: float = 1.0,
) -> dict[str, StoredLayer]:
    """Read the links of layers among the given nodes, or `only` those with some internal ids.

    `share` is the part of the dataset's nodes that these are, by which the links are estimated.
    """
    if not entries:
        return {}
    names = sorted({kind for entry in entries for kind in entry.kinds()})
    every = pd.Index(np.concatenate([kinds[kind].ids for kind in names]))
    starts = dict(zip(names, np.cumsum([0, *(len(kinds[k].ids) for k in names)]), strict=False))
    types = "|".join(map(quoted, sorted({entry.type for entry in entries})))
    shared = [entry for entry in entries if entry.shares_type]
    # SKIP 0 keeps the planner from starting at the type, which spans all datasets.
    match, grouping = f"WITH i, n SKIP 0 MATCH (n)-[x:{types}]->(m)", ""
    parameters: dict[str, Any] = {}
    if shared:
        match += " WHERE NOT type(x) IN $shared OR x.context IN $contexts"
        parameters["shared"] = sorted({entry.type for entry in shared})
        parameters["contexts"] = [entry.context for entry in shared]
    if len(entries) > 1:
        context = "CASE WHEN type(x) IN $shared THEN x.context END"
        grouping = f"[type(x), {context}]" if shared else "type(x)"

    def group_of(entry: LayerEntry) -> Group:
        name = (entry.type, entry.context if entry.shares_type else None) if shared else entry.type
        return groups[name if grouping else None]

    columns = {"pair": f"i * {2**TARGET_BITS} + id(m)", "weight": "coalesce(x.weight, 1.0)"}
    if link_ids or only is not None:
        columns["internal"] = "id(x)"
    keys = _keys(entries, wanted)
    # A check of the links and weights alone need not know what else they hold.
    find_keys = link_ids or wanted is None or bool(wanted)
    while True:
        rows = int(sum(entry.rows for entry in entries) * share)
        count = min(chunk_count(rows * (len(columns) + len(keys)) + len(every)), len(every))
        # Dealing spreads hubs and a small kind over the chunks. In runs, nodes share their pages.
        dealt = (
            np.arange(len(every)) // min(_RUN, len(every) // (8 * count or 1) + 1) % (count or 1)
        )
        chunks = [every.to_numpy()[dealt == chunk] for chunk in range(count)]
        try:
            groups = collect_columns(
                reader, match, grouping, columns, keys, chunks, find_keys, **parameters
            )
        except (TypeError, ValueError):
            raise _edited(reader, "has a link whose `weight` is not a number.") from None
        for entry in entries:
            entry.notice(group_of(entry).keys)
        if _keys(entries, wanted) == keys:
            break
        keys = _keys(entries, wanted)

    def build(entry: LayerEntry, group: Group) -> StoredLayer:
        sources, targets = kinds[entry.source_kind].nodes, kinds[entry.target_kind].nodes
        first = every.get_indexer(group.array("source", np.int64))
        second = every.get_indexer(group.array("target", np.int64))
        ids = group.array("internal", np.int64)
        # A link to a node outside the selection, or outside the dataset, is not the layer's.
        inside = (second >= 0) if only is None else (second >= 0) & np.isin(ids, only)

        def fit(a: np.ndarray, b: np.ndarray) -> np.ndarray:
            a, b = a - starts[entry.source_kind], b - starts[entry.target_kind]
            return (a >= 0) & (a < len(sources)) & (b >= 0) & (b < len(targets))

        fits = fit(first, second)
        if not entry.directed and entry.source_kind != entry.target_kind:
            first, second = np.where(fits, first, second), np.where(fits, second, first)
            fits = fit(first, second)
        source, target = first - starts[entry.source_kind], second - starts[entry.target_kind]
        order = np.flatnonzero(inside & fits)
        order = order[sort_keys((source * len(targets) + target)[order])[1]]
        listed = sources.ids.get_indexer(entry.listed)
        taken = {"layer", "source", "target", "weight"}
        fields = {name: value for name, value in entry.fields().items() if "kind" not in name}
        fields["derived_from"] = tuple(entry.derived_from)
        layer = Layer(
            sources=sources,
            targets=targets,
            source=source[order],
            target=target[order],
            weight=group.array("weight", float)[order],
            attributes=pd.DataFrame(group.user_columns(entry.readable(wanted), order, taken)),
            listed=listed[listed >= 0],
            selection=selection,
            **fields,
        )
        backwards = (inside & fit(second, first) & ~fits).any()
        fault = "has a link that points the wrong way" if backwards else layer.fault()
        return StoredLayer(layer, ids[order] if len(ids) else ids, fault)

    return {entry.name: build(entry, group_of(entry)) for entry in entries}


def _edited(reader: Reader, fault: str) -> StoreError:
    return StoreError(f"After an edit in Cypher, dataset {reader.dataset!r} {fault}")
