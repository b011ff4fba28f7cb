"""Datasets in a zip file that any server can restore: nodes, links, edits and results alike."""

import json
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from interplex.core.errors import InputError, StoreError, not_found
from interplex.cypher import access
from interplex.cypher.encoding import catalog
from interplex.cypher.encoding.catalog import Catalog
from interplex.cypher.encoding.names import check_name
from interplex.cypher.encoding.packing import DAMAGE, check_packed, pack, packable, unpack
from interplex.cypher.files import new_file
from interplex.cypher.reading.snapshot import listed
from interplex.cypher.transactions import steps
from interplex.cypher.transactions.connection import LANES, Connection, in_lanes
from interplex.cypher.transactions.journal import Write, Writer
from interplex.cypher.transactions.locks import read_dataset, write_dataset
from interplex.cypher.transactions.reader import FORMAT, Reader
from interplex.cypher.transactions.steps import ENDS, FIND, NODES, ROWS, Phase, Step
from interplex.cypher.writing.ownership import NodeKey, OwnRelationship
from interplex.cypher.writing.replacing import Room, check_name_is_free, occupied, survey

_CONTENTS = "interplex.json"
_PLAIN = frozenset({str, int, float, bool})
_BY_ID = "UNWIND $ids AS one MATCH {} WHERE id(x) = one RETURN"
_READ = {
    "nodes": _BY_ID.format("(x)") + " collect(labels(x)), collect(properties(x))",
    "links": _BY_ID.format("(n)-[x]->(m)")
    + " collect(id(n)), collect(id(m)), collect(type(x)), collect(properties(x))",
}
_LINK_IDS = (
    "UNWIND $ids AS one MATCH (n) WHERE id(n) = one WITH n SKIP 0 MATCH (n)-[r]->(m) "
    "WITH r, m SKIP 0 WHERE m:Node AND m.dataset = $dataset RETURN collect(id(r))"
)
_SET_NODE = "SET x = $properties[i], x.dataset = $dataset, x._order = $first + i RETURN count(*)"
_WRITE = {
    "nodes": f"{ROWS} CREATE (x:$($names[i])) {_SET_NODE}",
    "links": f"{ENDS} CREATE (a)-[x:$($names[i])]->(b) SET x = $properties[i] RETURN count(*)",
}
_WRITE_SOME_NODES = f"{ROWS} WITH $chosen[i] AS i CREATE (x:$($names[i])) {_SET_NODE}"
_WRITE_OVER_NODES = f"{ROWS} WITH $chosen[i] AS i {FIND['nodes']} SET x:$($names[i]) {_SET_NODE}"


def backup(
    connection: Connection, path: Path, datasets: Iterable[str] | None, replace: bool
) -> list[str]:
    if datasets is None:
        datasets = [header["name"] for header in catalog.datasets(connection)]
    contents = {}
    with (
        new_file(path, replace) as draft,
        zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
    ):
        # A read that a writer overtakes starts again, in a new folder.
        folders = map(str, count())
        for name in listed(datasets):
            check_name("dataset", name)
            contents[name] = read_dataset(
                connection, name, lambda reader: _copy_out(reader, archive, next(folders))
            )
        archive.writestr(_CONTENTS, json.dumps({"format": FORMAT, "datasets": contents}))
    return list(contents)


def _copy_out(reader: Reader, archive: zipfile.ZipFile, folder: str) -> dict[str, Any]:
    stored = Catalog.read(reader)
    archive.writestr(f"{folder}/catalog", pack(stored.plain()))
    for number, entry in enumerate(stored.results):
        archive.writestr(f"{folder}/results/{number}", reader.data([entry.key])[0])
    contents: dict[str, Any] = {"folder": folder, "format": reader.format, "nodes": [], "links": []}

    def keep(what: str, names: Any, maps: Any, load: int, **more: Any) -> None:
        member = f"{folder}/{what}/{len(contents[what])}"
        for one in maps:
            if not _PLAIN.issuperset(map(type, one.values())):
                one.update({key: packable(value) for key, value in one.items()})
        rows = {"rows": len(maps), "names": names, "properties": maps}
        archive.writestr(member, pack(rows | more))
        used = set().union(*maps, *(names if what == "nodes" else [names]))
        contents[what].append([member, len(maps), sorted(used), load])

    [(nodes,)] = reader.run(f"{NODES} WITH n ORDER BY n._order, n.id RETURN collect(id(n))")
    links = [link for some in _batches(nodes) for link in reader.run(_LINK_IDS, ids=some)[0][0]]
    orders, first = pd.Index(nodes), 0
    for labels, maps in _columns(reader, "nodes", nodes):
        for rows, load in steps.crowded_batches(np.array([len(one) for one in maps])):
            keep("nodes", labels[rows], maps[rows], load, first=first + rows.start)
        first += len(maps)
    for source, target, types, maps in _columns(reader, "links", links):
        keep("links", types, maps, len(maps), **steps.ends(~orders.get_indexer(source + target)))
    return contents


def _batches(ids: list[int]) -> list[list[int]]:
    size = steps.BATCH_ROWS // 2
    return [ids[start : start + size] for start in range(0, len(ids), size)]


def _columns(reader: Reader, what: str, ids: list[int]) -> Iterator[Any]:
    """Read a few batches at a time, as columns, since the driver is slow over each record."""
    batches = _batches(ids)
    for start in range(0, len(batches), 4 * LANES):
        some = batches[start : start + 4 * LANES]
        yield from in_lanes(lambda batch: reader.run(_READ[what], ids=batch)[0], some)


def restore(
    connection: Connection,
    path: Path,
    datasets: Iterable[str] | None,
    name: str | None,
    replace: bool,
) -> list[str]:
    contents = _contents(path)
    chosen = list(contents) if datasets is None else listed(datasets)
    for unknown in set(chosen) - contents.keys():
        raise not_found(f"dataset in {path}", unknown, contents)
    if name is not None and len(chosen) != 1:
        raise InputError(f"A new name needs exactly one dataset, not {len(chosen)}.")
    targets = chosen if name is None else [name]
    for target in targets:
        check_name("dataset", target)
        read_dataset(connection, target, partial(check_name_is_free, replace=replace))
    with zipfile.ZipFile(path) as archive:
        for source, target in zip(chosen, targets, strict=True):
            plan = partial(_copy_in, archive, contents[source], replace)
            write_dataset(connection, target, "restore it", plan)
            if _format_of(contents[source]) < FORMAT:
                access.upgrade(connection, target)
    return targets


def _format_of(contents: dict[str, Any]) -> int:
    return contents.get("format", 1)


def _contents(path: Path) -> dict[str, Any]:
    """Check the whole file, and give what it says of each dataset."""
    try:
        file = path.open("rb")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    with file:
        try:
            with zipfile.ZipFile(file) as archive:
                contents = json.loads(archive.read(_CONTENTS))
                if contents["format"] <= FORMAT:
                    for one in contents["datasets"].values():
                        _check_members(archive, one)
        except (*DAMAGE, StoreError, TypeError, AttributeError):
            raise InputError(f"{path} is cut short, damaged or not a backup of datasets.") from None
    if contents["format"] > FORMAT:
        raise InputError(
            f"{path} is in format {contents['format']}, and this Interplex reads up to format "
            f"{FORMAT}. Upgrade Interplex to restore it."
        )
    return contents["datasets"]


def _check_members(archive: zipfile.ZipFile, contents: dict[str, Any]) -> None:
    """A large restore unpacks its batches only once the dataset that it replaces has gone."""
    folder = contents["folder"]
    results = Catalog.from_plain(unpack(archive.read(f"{folder}/catalog"))).results
    for number in range(len(results)):
        check_packed(archive.read(f"{folder}/results/{number}"))
    for member, _rows, _touches, *_load in (*contents["nodes"], *contents["links"]):
        check_packed(archive.read(member))


def _copy_in(archive: zipfile.ZipFile, contents: Any, replace: bool, writer: Writer) -> Write:
    room, write = survey(writer, replace), Write(format=_format_of(contents))
    stored = Catalog.from_plain(unpack(archive.read(f"{contents['folder']}/catalog")))
    for number, entry in enumerate(stored.results):
        entry.key = writer.result_key(number)
        write.data[entry.key] = archive.read(f"{contents['folder']}/results/{number}")

    # Format 1 gives no load.
    def step(what: str, member: str, rows: int, touches: list[str], load: int = 0) -> Step:
        packed = {"packed": archive.read(member)}
        return Step(_WRITE[what], packed, rows, load={what: max(rows, load)}, touches=touches)

    nodes, links = ([step(what, *batch) for batch in contents[what]] for what in _WRITE)
    keys: list[NodeKey] = []
    superseded = []
    if room.nodes:
        keys, nodes = _over_kept_nodes(room, nodes)
        superseded = _superseded(room, stored, keys, links)
    write.phases = [*room.clear(stored, set(keys).__contains__, superseded), nodes, links]
    return stored.seal(writer, write)


def _over_kept_nodes(room: Room, creations: Phase) -> tuple[list[NodeKey], Phase]:
    """The backup's nodes in order, and steps that write them over those that stay."""
    keys, phase = [], []
    for step in creations:
        maps = unpack(step.parameters["packed"])["properties"]
        keys += (some := [(one.get("kind"), str(one.get("id"))) for one in maps])
        ids = np.array([room.nodes[key].id if key in room.nodes else -1 for key in some])
        for query, mask in ((_WRITE_SOME_NODES, ids < 0), (_WRITE_OVER_NODES, ids >= 0)):
            if rows := int(mask.sum()):
                chosen = {"rows": rows, "chosen": np.flatnonzero(mask), "ids": ids}
                load = {"nodes": step.load["nodes"] * rows // len(mask)}
                phase.append(Step(query, step.parameters | chosen, rows, False, load, step.touches))
    return keys, phase


def _superseded(room: Room, stored: Catalog, keys: list[NodeKey], links: Phase) -> list[int]:
    """Those of the user's relationships that the backup holds too. The others stay."""
    inside = [one for one in room.relationships if one.source and one.target]
    types, brought = {one.type for one in inside}, Counter[Any]()
    for step in (step for step in links if types.intersection(step.touches)):
        rows = unpack(step.parameters["packed"])
        ends = [keys[~end] for end in rows["ends"]]
        brought.update(
            (name, ends[a], ends[b])
            for name, a, b in zip(rows["names"], rows["a"], rows["b"], strict=True)
        )
    superseded: list[OwnRelationship] = []
    staying: list[OwnRelationship] = []
    for one in inside:
        brought[key := (one.type, one.source, one.target)] -= 1
        (superseded if brought[key] >= 0 else staying).append(one)
    taken = occupied(staying)
    for name, entry in stored.layers.items():
        if (entry.type, entry.context if entry.shares_type else None) in taken:
            raise StoreError(
                f"Layer {name!r} of the backup would take over your own relationships of type "
                f"{entry.type}. Restore it under another name, or delete them first."
            )
    return [one.id for one in superseded]
