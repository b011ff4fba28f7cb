"""Saving a network, and changing a stored one. Each function plans a write."""

from dataclasses import replace as with_fields

import numpy as np
import pandas as pd

from interplex.core.errors import InputError, StoreError, some
from interplex.core.ingest.rows import among
from interplex.core.layer import Layer
from interplex.core.network import Network
from interplex.core.sides import in_one_order, reversed_rows
from interplex.core.text import TEXT
from interplex.cypher.encoding.catalog import Catalog, ColumnRead, LayerEntry, require
from interplex.cypher.encoding.names import safe_name
from interplex.cypher.reading.selection import describe_selection
from interplex.cypher.reading.snapshot import Snapshot
from interplex.cypher.transactions import steps
from interplex.cypher.transactions.journal import Write, Writer
from interplex.cypher.writing.edit import Edit
from interplex.cypher.writing.ownership import own_relationships
from interplex.cypher.writing.replacing import occupied, survey
from interplex.cypher.writing.results import revise, without

MOST_TYPES = 65_536
#: The columns of `Network.links` that describe a layer, and not a link.
_OF_THE_LAYER = (
    *("layer", "source_kind", "target_kind", "directed", "source_layer", "target_layer"),
    *("layer_family", "layer_time", "derived_from"),
)


def save(network: Network, replace: bool, writer: Writer) -> Write:
    # A server never frees a type, so one that ran out of them midway could take no new layer.
    if (types := len({layer.family or layer.name for layer in network})) > MOST_TYPES:
        raise InputError(
            f"These layers need {types:,} relationship types, and a server holds {MOST_TYPES:,}. "
            "Load them as contexts of one family, which share a type."
        )
    room, catalog = survey(writer, replace), Catalog(report=network.report)
    edit, taken = Edit(Snapshot(writer, catalog), {}), occupied(room.relationships)
    for nodes in network.kinds.values():
        edit.add_nodes(nodes)
    for layer in network:
        edit.add_layer(layer, taken)
    kinds = network.kinds
    removal = room.clear(catalog, lambda key: key[0] in kinds and key[1] in kinds[key[0]].ids)
    return catalog.seal(writer, Write(removal + edit.phases(room)))


def drop(writer: Writer) -> Write:
    require(writer)
    return Write(steps.clear_dataset(writer.run), drops=True)


def add_layer(layer: Layer, replace: bool, writer: Writer, catalog: Catalog) -> Write:
    old = catalog.layers.get(layer.name)
    if old is not None and not replace:
        raise StoreError(
            f"Dataset {writer.dataset!r} has a layer named {layer.name!r}. Choose another name, or "
            "ask to replace it (replace=True, --replace)."
        )
    [layer] = in_one_order([layer], catalog.layers.values())
    stems = {safe_name(name, "type") for name in (layer.name, layer.family) if name is not None}
    taken = occupied(own_relationships(writer, catalog, stems))
    snapshot = Snapshot(writer, catalog, attributes=True, link_ids=True)
    edit = Edit(snapshot, snapshot.kinds)
    for nodes in layer.node_sets:
        edit.add_nodes(nodes)
    write = edit.withdraw_results(doomed_layer=None if old is None else old.name)
    if old is not None:
        edit.remove_layer(old)
    edit.add_layer(layer, taken)
    return edit.finish(write)


def remove_layer(name: str, writer: Writer, catalog: Catalog) -> Write:
    snapshot = Snapshot(writer, catalog, link_ids=True)
    entry, results = catalog.layer(name), catalog.results
    gone = [one for one in results if name in (one.layer, *(used[0] for used in one.inputs))]
    write = revise(snapshot, without(results, gone), doomed_layer=name)
    edit = Edit(snapshot, snapshot.kinds)
    edit.remove_layer(entry)
    del catalog.layers[name]
    return edit.finish(write)


def refresh(writer: Writer, catalog: Catalog) -> Write:
    snapshot = Snapshot(writer, catalog, link_ids=True)
    edit = Edit(snapshot, snapshot.kinds)
    for stored in snapshot.sound_layers(catalog.layers):
        edit.refresh_layer(stored)
    return edit.finish(revise(snapshot, catalog.results, withdrawn=snapshot.stale(catalog.results)))


def add_nodes(table: pd.DataFrame, kind: str | None, writer: Writer, catalog: Catalog) -> Write:
    snapshot = Snapshot(writer, catalog, attributes=True, link_ids=True)
    if kind is None and "kind" not in table:
        if len(snapshot.kinds) != 1:
            raise InputError(f"Give the nodes' kind: the dataset has {list(snapshot.kinds)}.")
        [kind] = snapshot.kinds
    if kind is not None and "kind" in table:
        others = table["kind"][~among(table["kind"], pd.Index([kind, ""], dtype=TEXT))]
        if len(others):
            raise InputError(
                f"kind is {kind!r}, but the column `kind` has {some(others.unique())}."
            )
    table = table if kind is None else table.assign(kind=kind)
    edit = Edit(snapshot, snapshot.kinds)
    no_links = pd.DataFrame({"source": [], "target": []}, dtype=TEXT)
    for nodes in Network.from_frames(no_links, table).kinds.values():
        edit.add_nodes(nodes, overwrite=True)
    return edit.finish(edit.withdraw_results())


def add_links(
    name: str, table: pd.DataFrame, keep_zeros: bool, writer: Writer, catalog: Catalog
) -> Write:
    """It reads only the links among the table's ends, unless results must be withdrawn."""
    ends, weight, columns = _link_parts(table, catalog.layer(name))
    reads = [ColumnRead("links", name, column, None) for column in columns]
    snapshot = Snapshot(writer, catalog, link_ids=True, also=reads)
    selection = describe_selection([name], ids=ends[0].append(ends[1]).unique())
    [stored] = snapshot.sound_layers([name], selection)
    old = stored.layer
    source, target = old.sources.numbers(ends[0]), old.targets.numbers(ends[1])
    given = with_fields(old.with_links(source, target, weight=weight), attributes=columns)
    absent = np.zeros(len(given), bool) if keep_zeros else _absent(given, old)
    edit = Edit(snapshot, snapshot.part(selection))
    edit.extend_layer(stored, _distinct(given, absent))
    return edit.finish(edit.withdraw_results())


def _link_parts(
    table: pd.DataFrame, entry: LayerEntry
) -> tuple[list[pd.Index], np.ndarray, pd.DataFrame]:
    """A table's ends, weights and other columns. No column is taken for another by its name."""
    if not table.columns.is_unique or not {"source", "target"} <= set(table):
        raise InputError(
            "The links need the columns `source` and `target`, and no name twice. The table has "
            f"{some(table.columns, 12)}."
        )
    table = table.reset_index(drop=True)
    if "layer" in table and table["layer"].nunique() > 1:
        raise InputError(f"The table holds the layers {some(table['layer'].unique())}. Give one.")
    ends = [pd.Index(table[end].convert_dtypes()).astype(TEXT) for end in ("source", "target")]
    cells = table["weight"] if "weight" in table else pd.Series(np.nan, table.index)
    weight = pd.to_numeric(cells, errors="coerce").to_numpy(float, na_value=np.nan)
    wrong = {
        "lacks an end": ends[0].isna() | ends[1].isna(),
        "has a weight that is not a finite number": cells.notna() & ~np.isfinite(weight),
    }
    for what, rows in wrong.items():
        if rows.any():
            raise InputError(f"Row {np.argmax(rows) + 1} of the links {what}.")
    turned = reversed_rows(table, entry, "the links")
    ends = [ends[0].where(~turned, ends[1]), ends[1].where(~turned, ends[0])]
    stored = {column for column, _, _ in entry.columns}
    described = {*_OF_THE_LAYER, *(["context"] if entry.context else [])} - stored
    return (
        ends,
        weight,
        table.drop(columns=["source", "target", "weight", *described], errors="ignore"),
    )


def _absent(given: Layer, old: Layer) -> np.ndarray:
    """The rows of weight 0 that are no link. A stored link of weight 0 remains one."""
    zero = given.weight == 0
    stored = np.append(old.weight, np.nan)[pd.Index(old.keys).get_indexer(given.keys)]
    if (erasing := zero & (np.abs(stored) > 0)).any():
        row = erasing.argmax()
        raise InputError(
            f"Row {row + 1} of the links has the weight 0, which means no link, but that link is "
            f"stored with the weight {stored[row]}. To keep it with the weight 0, pass "
            "keep_zeros=True. To delete it, store the layer without it: add_layer(replace=True)."
        )
    return zero & np.isnan(stored)


def _distinct(given: Layer, absent: np.ndarray) -> Layer:
    """Each link once. Refuse a self-loop, and rows that disagree about one pair."""
    if not given.two_sided and (loops := (given.source == given.target) & ~absent).any():
        raise InputError(f"Row {np.argmax(loops) + 1} of the links joins a node to itself.")
    keys = pd.Index(given.keys)
    repeated = np.flatnonzero(keys.duplicated(keep=False))
    rows = given.attributes.reindex(repeated).astype(str)
    versions = rows.assign(source=given.keys[repeated], weight=given.weight[repeated])
    versions = versions.drop_duplicates()
    if (conflicts := versions["source"].duplicated()).any():
        row = conflicts.idxmax() + 1
        raise InputError(f"Row {row} of the links repeats an earlier pair with other values.")
    kept = given.keep(~keys.duplicated() & ~absent)
    # A column that is left without values would be stored with no type.
    return with_fields(kept, attributes=kept.attributes.dropna(axis=1, how="all"))
