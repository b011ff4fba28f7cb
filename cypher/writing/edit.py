"""Changes to nodes and layers, gathered into the phases of one write."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from interplex.core.errors import InputError, some, warn
from interplex.core.layer import Layer
from interplex.core.nodes import GEOGRAPHIC_AXES, NodeSet
from interplex.core.spaces import degrees_error, has_distances, has_positions, link_distances
from interplex.cypher.encoding.catalog import LayerEntry, Table
from interplex.cypher.encoding.column_hashes import column_hash
from interplex.cypher.encoding.columns import Column, constant, describe, encode, overlay
from interplex.cypher.encoding.names import OUR_TYPES, safe_name
from interplex.cypher.reading.graph import StoredLayer, StoredNodes, new_kind
from interplex.cypher.reading.snapshot import Snapshot
from interplex.cypher.transactions import steps
from interplex.cypher.transactions.journal import Write
from interplex.cypher.transactions.steps import NODES, Phase, Properties
from interplex.cypher.writing.replacing import Room
from interplex.cypher.writing.results import revise

#: Neo4j cannot index a key of more than about 8 kB.
LONGEST_ID = 1000


class Edit:
    """Gathers changes to nodes and layers, updates the catalog, and turns them into phases.

    It starts from `stored`: all the nodes, or none for a new dataset. To add links it needs only
    the nodes at their ends.
    """

    def __init__(self, snapshot: Snapshot, stored: dict[str, StoredNodes]) -> None:
        self.snapshot, self.catalog, self.stored = snapshot, snapshot.catalog, stored
        #: The nodes as they will be. New ones come last, with ~(their _order) for an id.
        self.kinds = dict(stored)
        self._order: int | None = None if stored else 0
        self._node_values: dict[str, Properties] = defaultdict(dict)
        self._touched: dict[str, list[np.ndarray]] = defaultdict(list)
        self._cleared: dict[str, set[str]] = defaultdict(set)
        self._new_links: list[steps.NewLinks] = []
        self._link_updates: list[steps.Update] = []
        self._deletions: Phase = []
        self._moves: Phase = []
        self._counts: Phase = []
        self._moved_kinds: set[str] = set()
        self._changed_layers: set[str] = set()
        self._changed_columns: set[tuple[str, str, str]] = set()

    def add_nodes(self, nodes: NodeSet, overwrite: bool = False) -> None:
        """Add the nodes that are not stored and, if asked, set the columns of those that are."""
        kind, old = nodes.kind, self.kinds.get(nodes.kind)
        if nodes.ids.hasnans or not nodes.ids.is_unique:
            wrong = nodes.ids[nodes.ids.isna() | nodes.ids.duplicated()]
            raise InputError(f"Nodes of kind {kind!r} have missing or repeated ids: {some(wrong)}.")
        ids, rows = np.empty(0, np.int64), np.arange(len(nodes))
        given = [name for name in nodes.table if name not in ("id", *nodes.axes)]
        if old is None:
            self.catalog.kinds[kind] = new_kind(self.catalog, kind)
        else:
            ids, rows, table = old.ids, old.nodes.ids.get_indexer(nodes.ids), nodes.table
            if not overwrite:
                table, rows = table[rows < 0], rows[rows < 0]
            if not len(rows):
                return
            if nodes.axes and old.nodes.axes not in ((), nodes.axes):
                raise InputError(
                    f"Nodes of kind {kind!r} have the positions {old.nodes.axes}, not {nodes.axes}."
                )
            rows[rows < 0] = len(ids) + np.arange(np.count_nonzero(rows < 0))
            planar = old.nodes.planar if old.nodes.axes else nodes.planar
            nodes = NodeSet(kind, overlay(old.nodes.table, table, rows), planar)
            self._compare_columns("nodes", kind, old.nodes, nodes)
        _check_nodes(nodes)
        entry = self.catalog.kinds[kind]
        had_points = bool(entry.axes)
        entry.describe(nodes)
        orders = self._next_orders(len(nodes) - len(ids))
        self.kinds[kind] = StoredNodes(nodes, np.concatenate([ids, ~orders]))
        values = _user_values(entry, nodes.table[given])
        if "lon" in nodes.axes and (wraps := nodes.table["lon"].abs().to_numpy() > 180).any():
            values["_lon"] = encode(nodes.table["lon"]).where(wraps)
        self._node_values[kind] |= values
        self._touched[kind].append(rows)
        if old is not None and nodes.fingerprint != old.nodes.fingerprint:
            layers = [one.name for one in self.catalog.layers.values() if kind in one.kinds()]
            self._changed_layers.update(layers)
        if old is not None:
            placed = nodes.coordinates[: len(ids)]
            was = old.nodes.coordinates if had_points else np.full_like(placed, np.nan)
            moved = ((placed != was) & ~np.isnan(placed)).any(axis=1)
            if moved.any():
                self._moved_kinds.add(kind)
                self._moves += steps.move_nodes(
                    entry.label, ids[moved], placed[moved], nodes.axes == GEOGRAPHIC_AXES
                )

    def _next_orders(self, count: int) -> np.ndarray:
        if self._order is None:
            [(self._order,)] = self.snapshot.reader.run(
                f"{NODES} RETURN coalesce(max(n._order), -1) + 1"
            )
        self._order += count
        return np.arange(self._order - count, self._order)

    def _compare_columns(
        self, what: str, owner: str, old: NodeSet | Layer, new: NodeSet | Layer
    ) -> None:
        """Note which have changed, of the columns that results rest on."""
        read = {name for entry in self.catalog.results for name in entry.column_names(what)}
        changed = (name for name in read if column_hash(old, name) != column_hash(new, name))
        self._changed_columns.update((what, owner, name) for name in changed)

    def _type_of(
        self, layer: Layer, occupied: Collection[tuple[str, str | None]]
    ) -> tuple[str, bool]:
        """A layer's relationship type, and whether the other contexts of its family share it."""
        others = [one for one in self.catalog.layers.values() if one.name != layer.name]
        # Queries that cross all layers go by type, for direction and to leave derived ones out.
        kin = [
            one
            for one in others
            if one.shares_type
            and (one.family, one.directed) == (layer.family, layer.directed)
            and bool(one.derived_from) == bool(layer.derived_from)
        ]
        shares = None not in (layer.family, layer.context) and all(
            one.context != layer.context for one in kin
        )
        name, taken = layer.family if shares else layer.name, OUR_TYPES | {x.type for x in others}
        wanted = kin[0].type if shares and kin else safe_name(name, "type", taken)
        if (wanted, layer.context if shares and kin else None) not in occupied:
            return wanted, shares
        free = safe_name(name, "type", taken | {type for type, _ in occupied})
        warn(
            f"Relationships of type {wanted} that are in no layer join these nodes, so layer "
            f"{layer.name!r} has the type {free}."
        )
        return free, shares

    def add_layer(self, layer: Layer, occupied: Collection[tuple[str, str | None]]) -> None:
        """`occupied` are the types, alone and with a context, of the user's own relationships."""
        if fault := layer.fault():
            raise InputError(f"Layer {layer.name!r} cannot be stored: it {fault}.")
        layer = self._on_our_nodes(layer)
        type, shares = self._type_of(layer, occupied)
        entry = LayerEntry(
            name=layer.name,
            type=type,
            directed=bool(layer.directed),
            source_kind=layer.source_kind,
            target_kind=layer.target_kind,
            family=layer.family,
            context=layer.context,
            source_layer=layer.source_layer,
            target_layer=layer.target_layer,
            listed=layer.sources.ids[layer.listed].tolist(),
            shares_type=shares,
            time=layer.time,
            derived_from=list(layer.derived_from),
        )
        self.catalog.layers[layer.name] = entry
        self._store_links(entry, layer, 0, list(layer.attributes))
        self._store_degrees(entry, layer)

    def extend_layer(self, stored: StoredLayer, given: Layer) -> None:
        """Add the links that are not stored, and set the columns of those that are.

        `stored` holds all the links among the ends of `given`, in which a weight may be a gap.
        """
        old, entry = stored.layer, self.catalog.layers[stored.layer.name]
        rows = pd.Index(old.keys).get_indexer(old.pair_keys(given.source, given.target))
        new, weighted = rows < 0, ~np.isnan(given.weight)
        rows[new] = len(old) + np.arange(np.count_nonzero(new))
        weight = np.concatenate([old.weight, np.ones(np.count_nonzero(new))])
        weight[rows[weighted]] = given.weight[weighted]
        layer = replace(
            old,
            source=np.concatenate([old.source, given.source[new]]),
            target=np.concatenate([old.target, given.target[new]]),
            weight=weight,
            attributes=overlay(old.attributes.reindex(range(len(old))), given.attributes, rows),
        )
        if layer.fingerprint != old.fingerprint:
            self._changed_layers.add(entry.name)
        self._compare_columns("links", entry.name, old, layer)
        properties = self._store_links(entry, layer, len(old), list(given.attributes))
        self._link_updates.append(steps.Update(entry.type, stored.ids, properties).take(rows[~new]))
        for kind, added in given.keep(new).degrees.items():
            ids, nodes = self.kinds[kind].ids, self.catalog.kinds[kind]
            key = nodes.degree_key(entry.name)
            self._counts += steps.add_to_counts(nodes.label, key, ids[added > 0], added[added > 0])

    def refresh_layer(self, stored: StoredLayer) -> None:
        """Work out anew what is derived from a layer's links."""
        layer, entry = stored.layer, self.catalog.layers[stored.layer.name]
        properties = self._store_links(entry, layer, len(layer), [])
        self._link_updates.append(steps.Update(entry.type, stored.ids, properties))
        entry.rows = len(layer)
        self._store_degrees(entry, layer)
        for kind in entry.kinds():
            self._touched[kind] = [np.arange(len(self.kinds[kind].ids))]

    def remove_layer(self, entry: LayerEntry) -> None:
        condition = "r.context = $context" if entry.shares_type else "true"
        if len(self.catalog.kinds) > 1:
            condition += " AND [n.kind, m.kind] IN $kinds"
        self._deletions += steps.delete_links(
            self.snapshot.reader.run,
            [entry.type],
            condition,
            context=entry.context,
            kinds=entry.kind_pairs(),
        )
        for kind in entry.kinds():
            self._cleared[kind].add(self.catalog.kinds[kind].keys.pop(f"degree {entry.name}"))

    def _on_our_nodes(self, layer: Layer) -> Layer:
        sources, targets = self.kinds[layer.source_kind].nodes, self.kinds[layer.target_kind].nodes
        if sources is layer.sources and targets is layer.targets:
            return layer
        first, second = sources.numbers(layer.sources.ids), targets.numbers(layer.targets.ids)
        ends = {"source": first[layer.source], "target": second[layer.target]}
        return replace(layer, sources=sources, targets=targets, listed=first[layer.listed], **ends)

    def _store_links(
        self, entry: LayerEntry, layer: Layer, stored: int, columns: list[Any]
    ) -> Properties:
        """Create the links past the first `stored`, and give the properties of all."""
        properties = {"weight": encode(np.asarray(layer.weight, float))} | _distance(entry, layer)
        if layer.context is not None:
            properties["context"] = constant(layer.context, len(layer))
        if layer.time is not None:
            properties[entry.our_key("time", "time")] = constant(layer.time, len(layer))
        properties |= _user_values(entry, layer.attributes[columns], retype=False)
        entry.rows, new = entry.rows + len(layer) - stored, slice(stored, None)
        source = self.kinds[layer.source_kind].ids[layer.source[new]]
        target = self.kinds[layer.target_kind].ids[layer.target[new]]
        of_new = {key: column[new] for key, column in properties.items()}
        self._new_links.append(steps.NewLinks(entry.type, source, target, of_new))
        return properties

    def _store_degrees(self, entry: LayerEntry, layer: Layer) -> None:
        for kind, degrees in layer.degrees.items():
            key, members = self.catalog.kinds[kind].degree_key(entry.name), layer.members(kind)
            is_member = np.isin(np.arange(len(degrees)), members)
            self._node_values[kind][key] = Column(degrees, is_member)
            self._touched[kind].append(members)

    def withdraw_results(self, doomed_layer: str | None = None) -> Write:
        """Plan the withdrawal of the results that the changes so far make stale."""
        stale = [
            entry
            for entry in self.catalog.results
            if any(
                name == doomed_layer or (name in self._changed_layers and selection is None)
                for name, _, selection in entry.inputs
            )
            or any(
                read[:3] in self._changed_columns and read.stored and read.selection is None
                for read in entry.columns
            )
        ]
        return revise(
            self.snapshot, self.catalog.results, withdrawn=stale, doomed_layer=doomed_layer
        )

    def phases(self, room: Room | None = None) -> list[Phase]:
        """The changes, in order. New nodes are written over those that stay in the `room`."""
        creations, updates = [], []
        for kind, now in self.kinds.items():
            entry, values, nodes = self.catalog.kinds[kind], self._node_values[kind], now.nodes
            count = len(self.stored[kind].ids) if kind in self.stored else 0
            if count < len(nodes):
                creations += self._creations(kind, count, room)
            rows = np.unique(np.concatenate([np.empty(0, int), *self._touched[kind]]))
            rows = np.arange(count) if self._cleared[kind] else rows[rows < count]
            cleared = frozenset(self._cleared[kind] - values.keys())
            updates.append(steps.Update(entry.label, now.ids, values, cleared).take(rows))
        layers = self.catalog.layers.values()
        moved = [entry for entry in layers if entry.kinds() & self._moved_kinds]
        if moved:
            found = self.snapshot.layers(entry.name for entry in moved)
            for layer, stored in zip(moved, found, strict=True):
                distance = _distance(layer, self._on_our_nodes(stored.layer))
                self._link_updates.append(steps.Update(layer.type, stored.ids, distance))
        return [
            self._deletions,
            creations + steps.update("nodes", updates),
            self._moves,
            self._counts,
            steps.update("links", self._link_updates),
            steps.create_links(self._new_links),
        ]

    def _creations(self, kind: str, stored: int, room: Room | None) -> Phase:
        nodes, label = self.kinds[kind].nodes, self.catalog.kinds[kind].label
        keys = {"id": encode(nodes.table["id"]), "_order": encode(~self.kinds[kind].ids)}
        over = np.full(len(nodes), -1) if room is None else room.kept_ids(kind, nodes.ids)
        fresh, kept = stored + np.flatnonzero(over[stored:] < 0), np.flatnonzero(over >= 0)
        phase = []
        for rows, ids in ((fresh, None), (kept, over[kept])):
            properties = {key: one[rows] for key, one in (keys | self._node_values[kind]).items()}
            geographic = nodes.axes == GEOGRAPHIC_AXES
            phase += steps.create_nodes(
                label, kind, properties, nodes.coordinates[rows], geographic, ids
            )
        return phase

    def finish(self, write: Write) -> Write:
        write.phases += self.phases()
        return write


def _user_values(table: Table, frame: pd.DataFrame, retype: bool = True) -> Properties:
    if not frame.columns.is_unique:
        raise InputError(f"Two columns are named {frame.columns[frame.columns.duplicated()][0]!r}.")
    return {
        table.user_key(name, describe(series), retype): encode(series, name)
        for name, series in frame.items()
    }


def _distance(entry: LayerEntry, layer: Layer) -> Properties:
    if has_positions(layer) and not has_distances(layer):
        warn(f"No `distance` is stored. {degrees_error(layer.source_kind)}")
        return {}
    distances = link_distances(layer)
    return {} if distances is None else {entry.our_key("distance", "distance"): encode(distances)}


def _check_nodes(nodes: NodeSet) -> None:
    gaps = np.isnan(nodes.coordinates)
    wrong = {
        f"an id of more than {LONGEST_ID} characters": nodes.ids.str.len() > LONGEST_ID,
        "only part of a position": gaps.any(axis=1) & ~gaps.all(axis=1),
        "an infinite position": np.isinf(nodes.coordinates).any(axis=1),
    }
    if nodes.axes == GEOGRAPHIC_AXES:
        wrong["a latitude outside -90 to 90"] = np.abs(nodes.coordinates[:, 0]) > 90
    for what, mask in wrong.items():
        if mask.any():
            raise InputError(
                f"Node {nodes.mention(mask, 1):.100} of kind {nodes.kind!r} has {what}."
            )
