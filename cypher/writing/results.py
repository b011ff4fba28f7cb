"""Writing, replacing, withdrawing and deleting results.

Each property that a result sets is a *slot*. Of the results that have a slot, the latest owns it,
and a write updates the graph wherever the owner changes.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from interplex.core.errors import NotFoundError, StaleError, not_found, warn
from interplex.core.layer import Layer
from interplex.core.nodes import NodeSet
from interplex.core.results import Record
from interplex.core.sides import opposed
from interplex.cypher.encoding.catalog import Catalog, ColumnRead, ResultEntry
from interplex.cypher.encoding.column_hashes import NO_VALUES, column_hash
from interplex.cypher.encoding.names import check_name
from interplex.cypher.encoding.records import digest, identity, layers_of, pack_record
from interplex.cypher.reading.placement import ResultProperty, properties_of, scope_of
from interplex.cypher.reading.results import read_records
from interplex.cypher.reading.snapshot import Snapshot
from interplex.cypher.transactions import steps
from interplex.cypher.transactions.journal import Write, Writer
from interplex.cypher.transactions.steps import Phase
from interplex.cypher.writing.ownership import check_results_may_go
from interplex.cypher.writing.properties import (
    description_of,
    extra_key,
    extra_links_of,
    update_of,
)

PART_SUFFIX = "_part"


def write_results(records: list[Record], writer: Writer, catalog: Catalog) -> Write:
    """Plan the write of results, after checking that they come from the stored data."""
    every = [*(record.fit for record in records if record.fit is not None), *records]
    reads = _columns_read(every)
    snapshot = Snapshot(writer, catalog, link_ids=True, also=reads.values())
    _check_inputs(snapshot, every)
    reads = _checked_columns(snapshot, reads)
    stored = {(entry.layer, entry.name): entry for entry in catalog.results}
    added: dict[ResultEntry, Record] = {}

    def add(record: Record) -> None:
        fit = record.fit
        entry = ResultEntry(
            key=writer.result_key(len(added)),
            analysis=record.analysis,
            name=record.name,
            layer=record.layer,
            fit=None if fit is None else [fit.layer, fit.name],
            inputs=[identity(layer) for layer in layers_of(record)],
            digest=digest(record),
            extra=[extra_key(record, part) for part in record.extra_links],
            columns=list(dict.fromkeys(reads[place] for place in _column_places(record))),
            scope=scope_of(record),
        )
        old = stored.pop((entry.layer, entry.name), None)
        same = old is not None and old.digest == entry.digest
        if (old is not None and not same) or entry.extra:
            for place, other in list(stored.items()):
                orphaned = not same and other.fit == [entry.layer, entry.name]
                if orphaned or any(key in other.extra for key in entry.extra):
                    del stored[place]
        stored[entry.layer, entry.name] = entry
        added[entry] = record

    def is_stored(entry: ResultEntry, record: Record) -> bool:
        return entry.digest == digest(record) and (entry in added or not snapshot.stale([entry]))

    for record in records:
        record = _apart_from_others(_named(record, stored), stored)
        if record.fit is not None:
            old = stored.get((record.fit.layer, record.fit.name))
            if old is None or not is_stored(old, record.fit):
                add(record.fit)
        add(record)
    kept = list(stored.values())
    check_results_may_go(writer, list(set(catalog.results).difference(kept)))
    return revise(snapshot, kept, added={entry: added[entry] for entry in kept if entry in added})


#: A column of some nodes or of a layer, and the selection that they were pulled with.
_Place = tuple[NodeSet | Layer, str, str | None]


def _column_places(record: Record) -> Iterator[_Place]:
    """The columns that a record read, itself or through its fit."""
    for one in filter(None, (record, record.fit)):
        for layer in one.inputs:
            for name in one.node_columns:
                yield from ((nodes, name, layer.selection) for nodes in layer.node_sets)
            yield from ((layer, name, layer.selection) for name in one.link_columns)


def _columns_read(records: list[Record]) -> dict[_Place, ColumnRead]:
    return {
        (owner, name, selection): ColumnRead(
            *(("nodes", owner.kind) if isinstance(owner, NodeSet) else ("links", owner.name)),
            name,
            selection,
            column_hash(owner, name),
        )
        for owner, name, selection in {place for one in records for place in _column_places(one)}
    }


def _checked_columns(
    snapshot: Snapshot, reads: dict[_Place, ColumnRead]
) -> dict[_Place, ColumnRead]:
    """Refuse columns that differ from the stored ones, and mark those that are not stored."""
    absent = set()
    for read in reads.values():
        if (stored := snapshot.column_hash(read)) == read.hash:
            continue
        if stored != NO_VALUES:
            raise StaleError(
                f"The result was computed from other values of column {read.name!r} than "
                f"{read.owner!r} has in dataset {snapshot.reader.dataset!r} now. Pull the layer "
                "and compute it again."
            )
        absent.add(read)
    for name, what in sorted({(read.name, read.what) for read in absent}):
        warn(
            f"The result rests on a column {name!r} that the dataset lacks, so it cannot be "
            f"reproduced from there. Store that column with add_{what}."
        )
    return {place: read._replace(stored=read not in absent) for place, read in reads.items()}


def delete_result(name: str, layer: str | None, writer: Writer, catalog: Catalog) -> Write:
    kept = without(catalog.results, [catalog.result(name, layer)])
    return revise(Snapshot(writer, catalog, link_ids=True), kept)


def _check_inputs(snapshot: Snapshot, records: list[Record]) -> None:
    layers = [layer for record in records for layer in layers_of(record)]
    for layer in layers:
        if layer.name not in snapshot.catalog.layers:
            unknown = not_found("stored layer", layer.name, snapshot.catalog.layers)
            raise NotFoundError(f"{unknown} Store a new layer with add_layer before its results.")
    for record in records:
        check_name("result", record.name)
        if record.layer is not None:
            snapshot.catalog.layer(record.layer)
    for name, _, _ in sorted(snapshot.changed(map(identity, layers)), key=str):
        if any(opposed(one, snapshot.catalog.layers[name]) for one in layers if one.name == name):
            raise StaleError(
                f"Layer {name!r} is stored with its sources and targets the other way round. Pull "
                "the layer and compute the result again."
            )
        raise StaleError(
            f"The result was computed from other data than layer {name!r} of dataset "
            f"{snapshot.reader.dataset!r} holds now. Pull the layer and compute it again."
        )


def _named(record: Record, stored: dict[Any, ResultEntry]) -> Record:
    """Keep a subgraph's result from taking a default name, or that of a whole layer's result."""
    if not any(layer.selection for layer in layers_of(record)):
        return record
    name, fit = record.name, record.fit and _named(record.fit, stored)
    if fit and record.fit and name.startswith(record.fit.name):
        name = fit.name + name.removeprefix(record.fit.name)
    described = record.summary | record.options
    defaults = {record.analysis, *(str(described[key]) for key in described.keys() - {"name"})}
    while name in defaults or (
        (record.layer, name) in stored and stored[record.layer, name].selection is None
    ):
        name += PART_SUFFIX
    return replace(record, name=name, fit=fit)


def _apart_from_others(record: Record, stored: dict[Any, ResultEntry]) -> Record:
    """Keep a result from replacing one of another analysis, such as the fit named `degree`.

    A fit keeps the name, since fits are found by name across layers. Otherwise the stored one does.
    """
    if record.fit is not None:
        record = replace(record, fit=_apart_from_others(record.fit, stored))
    other = stored.get((record.layer, record.name))
    if other is None or other.analysis == record.analysis:
        return record
    moved = other if record.analysis == "fit" else record
    name = f"{record.name}_{moved.analysis}"
    while moved is other and (record.layer, name) in stored:
        name += f"_{moved.analysis}"
    warn(
        f"A {other.analysis} and a {record.analysis} are both named {record.name!r}, so the "
        f"{moved.analysis} is stored as {name!r}."
    )
    if moved is record:
        return _apart_from_others(replace(record, name=name), stored)
    entries = list(stored.values())
    for entry in entries:
        if entry.fit == [other.layer, other.name]:
            entry.fit, entry.shown = [other.layer, name], entry.shown | {"fit": name}
    other.name, other.shown = name, other.shown | {"name": name}
    stored.clear()
    stored.update({(entry.layer, entry.name): entry for entry in entries})
    return record


def without(entries: list[ResultEntry], gone: Collection[ResultEntry]) -> list[ResultEntry]:
    """The other results, less those that rest on a fit that goes."""
    names = {(entry.layer, entry.name) for entry in gone}
    return [
        entry
        for entry in entries
        if (entry.layer, entry.name) not in names and tuple(entry.fit or ()) not in names
    ]


def revise(
    snapshot: Snapshot,
    kept: list[ResultEntry],
    *,
    added: dict[ResultEntry, Record] | None = None,
    withdrawn: Collection[ResultEntry] = (),
    doomed_layer: str | None = None,
) -> Write:
    """Plan the change from the stored results to those `kept`, which include those `added`."""
    catalog, added = snapshot.catalog, added or {}
    values = {entry: dict(properties_of(snapshot, record)) for entry, record in added.items()}
    for entry in added:
        entry.slots = [list(slot) for slot in values[entry]]
    before = catalog.owners()
    leaving = {entry for entry in withdrawn if not entry.withdrawn}
    while True:
        after = catalog.owners([entry for entry in kept if entry not in leaving])
        heirs = {entry for slot, entry in after.items() if before.get(slot) is not entry}
        heirs_stored = [entry for entry in kept if entry in heirs and entry not in added]
        if not (stale := snapshot.stale(heirs_stored)):
            break
        leaving.update(stale)
    for entry, record in zip(heirs_stored, read_records(snapshot, heirs_stored), strict=True):
        values[entry] = dict(properties_of(snapshot, record))

    still = set(kept)
    deleted = [entry for entry in catalog.results if entry not in still]
    losers = {entry for slot, entry in before.items() if after.get(slot) is not entry}
    with_extra = [entry for entry in (*deleted, *leaving) if entry.extra]
    scopes = _scopes(snapshot, [*losers, *with_extra])
    changes: dict[tuple[str, str], dict[str, ResultProperty | None]] = defaultdict(dict)
    written: dict[tuple[str, str], set[str | None]] = defaultdict(set)
    for slot in before | after:
        if before.get(slot) is not after.get(slot) and slot[:2] != ("links", doomed_layer):
            changes[slot[:2]][slot[2]] = values[after[slot]][slot] if slot in after else None
            written[slot[:2]].update([scopes[before[slot]]] if slot in before else [])
    snapshot.layers(
        name for what, name in changes if what == "links" and None in written[what, name]
    )
    updates = defaultdict(list)
    for (what, name), slots in changes.items():
        updates[what].append(update_of(snapshot, what, name, slots, written[what, name]))

    old_extra = _delete_extra_links(snapshot, {entry: scopes[entry] for entry in with_extra})
    for entry in leaving:
        entry.withdrawn, entry.slots, entry.extra = True, [], []
    for entry, record in added.items():
        entry.shown = description_of(snapshot, entry, record)
    catalog.results = kept
    new_extra = [
        extra_links_of(snapshot, record, part)
        for record in added.values()
        for part in record.extra_links
    ]
    phases = [
        old_extra,
        steps.update("nodes", updates["nodes"]) + steps.update("links", updates["links"]),
        steps.create_links(new_extra),
        steps.delete_data([entry.key for entry in deleted]),
    ]
    return Write(phases, {entry.key: pack_record(record) for entry, record in added.items()})


def _scopes(snapshot: Snapshot, entries: list[ResultEntry]) -> dict[ResultEntry, str | None]:
    """Where to find each result's values: within a selection, if that still picks the same part."""
    moved = set(snapshot.stale([entry for entry in entries if entry.scope]))
    return {entry: None if entry in moved else entry.scope for entry in entries}


def _delete_extra_links(snapshot: Snapshot, scopes: dict[ResultEntry, str | None]) -> Phase:
    sets, among = [key for entry in scopes for key in entry.extra], None
    if scopes and None not in scopes.values():
        parts = [snapshot.part(scope).values() for scope in set(scopes.values())]
        among = np.unique(np.concatenate([stored.ids for part in parts for stored in part]))
    condition = "[type(r), r.layer, coalesce(r.fit, r.result)] IN $sets"
    types = {key[0] for key in sets}
    return steps.delete_links(snapshot.reader.run, types, condition, among, sets=sets)
