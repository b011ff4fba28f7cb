"""The batches that all writes are made of.

Values travel as columns, and nodes and links are found by internal id. Those ids are reused after
a delete, so each query checks the dataset beside them.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from interplex.cypher.encoding.columns import Column, join
from interplex.cypher.encoding.names import quoted

BATCH_ROWS = 10_000
#: A batch of wide rows ends sooner, at about this much of the server's heap.
BATCH_BYTES = 32 * 2**20
PART_BYTES = 2**20
#: About what a row without properties takes of that heap.
ROW_BYTES = 1500
#: Setting a property walks those that the row has, so k of them take this many bytes times k².
CROWDING_BYTES = 50
PARTS_PER_DELETION = 64
#: Past this many properties, those that most rows lack are sent row by row.
MOST_SPARSE_COLUMNS = 8

DATASET = """MATCH (d:Dataset {name: $dataset}) USING INDEX SEEK d:Dataset(name)
WHERE d.interplex_format IS NOT NULL"""
#: Gives each `Layer`, `Fit` and `Result` node as `x`.
DESCRIBED = f"""{DATASET} MATCH (d)-[:HAS_LAYER|HAS_FIT|HAS_RESULT*1..2]->(x:Layer|Fit|Result)
WHERE x.dataset = $dataset"""
DATA = """MATCH (x:InterplexData {dataset: $dataset})
USING INDEX SEEK x:InterplexData(dataset, key) WHERE x.key STARTS WITH $prefix"""
DATA_OF_PREFIXES = "UNWIND $prefixes AS prefix " + DATA.replace("$prefix", "prefix")
NODES = "MATCH (n:Node {dataset: $dataset}) USING INDEX SEEK n:Node(dataset)"
ORDERS = f"{NODES} WHERE n._order >= 0 RETURN collect(n._order), collect(id(n))"
#: Gives `a` and `b` for each row `i`, having looked each node up once.
ENDS = """UNWIND $ends AS end OPTIONAL MATCH (n) WHERE id(n) = end
WITH collect(CASE WHEN n.dataset = $dataset THEN n ELSE false END) AS ends
UNWIND range(0, $rows - 1) AS i WITH i, ends[$a[i]] AS a, ends[$b[i]] AS b
WHERE a <> false AND b <> false"""
ROWS = "UNWIND range(0, $rows - 1) AS i"

Properties = dict[str, Column]
Run = Callable[..., list[Any]]


@dataclass
class Step:
    """A query that returns a count, which must equal `rows` if that is given."""

    query: str
    parameters: dict[str, Any]
    rows: int | None = None
    #: Run it again, instead, for as long as the count equals `rows`.
    repeats: bool = False
    #: How many nodes, links, deleted links or bytes of data it stands for.
    load: dict[str, int] = field(default_factory=dict)
    #: The labels, types and property keys that it writes.
    touches: list[str] = field(default_factory=list)

    @property
    def divisible(self) -> bool:
        """Whether it can be run for some of its rows."""
        return ROWS in self.query

    @property
    def relinks(self) -> bool:
        """Whether it creates or deletes links, whose commit then locks the nodes at their ends."""
        return "$ends" in self.query or "deleted" in self.load


#: Steps that may run in any order.
Phase = list[Step]


@dataclass
class NewLinks:
    """Links to create. Their ends are internal ids or, for new nodes, ~(their _order)."""

    type: str
    source: np.ndarray
    target: np.ndarray
    properties: Properties


@dataclass
class Update:
    """Properties to set on stored nodes or links, and others to clear, by label or type."""

    name: str
    ids: np.ndarray
    properties: Properties
    cleared: frozenset[str] = frozenset()

    def take(self, rows: np.ndarray) -> "Update":
        return Update(self.name, self.ids[rows], _take(self.properties, rows), self.cleared)

    def where_present(self) -> "Update":
        present = [column.present for column in self.properties.values()]
        return self.take(np.flatnonzero(np.any(present, axis=0)))


def _take(properties: Properties, rows: np.ndarray) -> Properties:
    # A column that is stored under two keys stays one object, and is sent once.
    taken = {id(column): column[rows] for column in properties.values()}
    return {key: taken[id(column)] for key, column in properties.items()}


def create_nodes(
    label: str,
    kind: str,
    properties: Properties,
    location: np.ndarray,
    geographic: bool,
    over: np.ndarray | None = None,
) -> Phase:
    """Create nodes, or write them `over` stripped ones. `location` has up to three columns."""
    labels = "Node" if label == "Node" else f"Node:{quoted(label)}"
    phase = []
    for rows, values, rest, parameters in _batches(properties, len(location)):
        values |= {"dataset": "$dataset", "kind": "$kind"}
        values |= _point(location[rows], geographic, parameters)
        make = f"CREATE (x:{labels} {_map(values)})"
        if over is not None:
            make = f"{FIND['nodes']} SET x:{labels}, x = {_map(values)}"
            parameters["ids"] = over[rows]
        query = f"{ROWS} {make}{rest} RETURN count(*)"
        touches = ["Node", label, *values, *properties]
        phase.append(_step(query, parameters | {"kind": kind}, "nodes", touches))
    return phase


def strip_nodes(labels: dict[int, str]) -> Phase:
    """Take from nodes, given by internal id, their properties and the label of their kind."""
    query = (
        f"{ROWS} {FIND['nodes']} REMOVE x:$($labels[i]) SET x:Node, x = {{dataset: $dataset}} "
        "RETURN count(*)"
    )
    ids, names = list(labels), list(labels.values())
    return [
        _step(query, {"rows": len(ids[rows]), "ids": ids[rows], "labels": names[rows]}, "nodes", [])
        for rows in row_batches(len(ids))
    ]


def add_to_counts(label: str, key: str, ids: np.ndarray, added: np.ndarray) -> Phase:
    """Raise a property of nodes, for which no value means 0."""
    count = f"x.{quoted(key)}"
    query = f"{ROWS} {FIND['nodes']} SET {count} = coalesce({count}, 0) + $added[i] RETURN count(*)"
    touches = ["Node", label, key]
    return [
        _step(
            query,
            {"rows": len(ids[rows]), "ids": ids[rows], "added": added[rows]},
            "nodes",
            touches,
        )
        for rows in row_batches(len(ids))
    ]


def move_nodes(label: str, ids: np.ndarray, location: np.ndarray, geographic: bool) -> Phase:
    """Give stored nodes new positions."""
    phase = []
    for rows, _, _, parameters in _batches({}, len(ids)):
        [point] = _point(location[rows], geographic, parameters).values()
        query = f"{ROWS} {FIND['nodes']} SET x.location = {point} RETURN count(*)"
        touches = ["Node", label, "location"]
        phase.append(_step(query, parameters | {"ids": ids[rows]}, "nodes", touches))
    return phase


def _point(location: np.ndarray, geographic: bool, parameters: dict[str, Any]) -> dict[str, str]:
    if not location.shape[1]:
        return {}
    axes = ("latitude", "longitude") if geographic else "xyz"[: location.shape[1]]
    for axis, column in zip(axes, location.T, strict=True):
        parameters[axis] = Column(column, ~np.isnan(column)).parameter()
    parts = {axis: f"${axis}[i]" for axis in axes} | ({"y": "0.0"} if len(axes) == 1 else {})
    return {"location": f"point({_map(parts)})"}


def create_links(groups: list[NewLinks]) -> Phase:
    """Create links. Small groups with the same properties share batches and a query."""
    phase = []
    alike = defaultdict(list)
    for group in groups:
        large = len(group.source) >= BATCH_ROWS
        alike[large and group.type, _signature(group.properties)].append(group)
    for (static, _), members in alike.items():
        source = np.concatenate([group.source for group in members])
        target = np.concatenate([group.target for group in members])
        types = [group.type for group in members]
        type_of = np.repeat(np.arange(len(members)), [len(group.source) for group in members])
        # Links of one node lie together in the store when they are made together.
        order = np.argsort(np.where(source < 0, ~source, source), kind="stable")
        properties = _take(_joined(members), order)
        for rows, values, rest, parameters in _batches(properties, len(order)):
            chosen = order[rows]
            parameters |= ends(np.concatenate([source[chosen], target[chosen]]))
            if not static:
                parameters |= {"types": types, "type": type_of[chosen]}
            name = quoted(static) if static else "$($types[$type[i]])"
            query = f"{ENDS} CREATE (a)-[x:{name} {_map(values)}]->(b){rest} RETURN count(*)"
            phase.append(_step(query, parameters, "links", [*types, *properties]))
    return phase


def ends(sources_then_targets: np.ndarray) -> dict[str, np.ndarray]:
    """The parameters of ENDS."""
    nodes, places = np.unique(sources_then_targets, return_inverse=True)
    a, b = places.reshape(2, -1).astype(np.int32)
    return {"ends": nodes, "a": a, "b": b}


FIND = {
    "nodes": "MATCH (x) WHERE id(x) = $ids[i] AND x.dataset = $dataset",
    "links": "MATCH (a)-[x]->() WHERE id(x) = $ids[i] AND a.dataset = $dataset",
}


def update(what: str, updates: list[Update]) -> Phase:
    """Set and clear properties of "nodes" or "links". A row that is not present is cleared."""
    phase = []
    alike = defaultdict(list)
    for one in updates:
        if one.properties or one.cleared:
            alike[one.cleared, _signature(one.properties)].append(one)
    for (cleared, _), members in alike.items():
        ids = np.concatenate([one.ids for one in members])
        order = np.argsort(ids)
        ids = ids[order].astype(np.min_scalar_type(-int(ids.max(initial=0)) - 1))
        properties = _take(_joined(members), order)
        touches = ["Node", *(one.name for one in members), *properties, *cleared]
        for rows, values, rest, parameters in _batches(properties, len(ids)):
            query = f"{ROWS} {FIND[what]}"
            if stale := (cleared | properties.keys()) - values.keys():
                parameters["cleared"] = dict.fromkeys(stale, True)
                query += " FOREACH (key IN [k IN keys(x) WHERE $cleared[k]] | REMOVE x[key])"
            if values:
                query += " SET " + ", ".join(f"x.{quoted(k)} = {v}" for k, v in values.items())
            query += f"{rest} RETURN count(*)"
            phase.append(_step(query, parameters | {"ids": ids[rows]}, what, touches))
    return phase


def _signature(properties: Properties) -> tuple[Any, ...]:
    return tuple((key, column.values.dtype, column.cast) for key, column in properties.items())


def _joined(members: list[Any]) -> Properties:
    return {key: join([one.properties[key] for one in members]) for key in members[0].properties}


def _step(query: str, parameters: dict[str, Any], what: str, touches: list[str]) -> Step:
    rows = parameters["rows"]
    return Step(query, parameters, rows, load={what: parameters.pop("load", rows)}, touches=touches)


def crowded_batches(counts: np.ndarray, value_bytes: Any = 0) -> list[tuple[slice, int]]:
    """Cut rows with these numbers of properties into batches, each with its load in plain rows."""
    crowding = CROWDING_BYTES * counts**2
    sizes = np.maximum(ROW_BYTES + value_bytes + crowding, BATCH_BYTES // BATCH_ROWS)
    loads = 1 + (crowding > BATCH_BYTES // BATCH_ROWS) * crowding // ROW_BYTES
    return [(rows, int(loads[rows].sum())) for rows in _runs(sizes, BATCH_BYTES)]


def _map(values: dict[str, str]) -> str:
    return "{" + ", ".join(f"{quoted(key)}: {value}" for key, value in values.items()) + "}"


def _batches(
    properties: Properties, count: int
) -> Iterator[tuple[slice, dict[str, str], str, dict[str, Any]]]:
    """For each batch: its rows, each key's expression, a clause for the rest, and parameters."""
    sparse = {
        key: column
        for key, column in properties.items()
        if not column.cast and 2 * column.present.sum() < count
    }
    if len(sparse) <= MOST_SPARSE_COLUMNS:
        sparse = {}
    counts, sizes = np.zeros((2, count), int)
    for column in properties.values():
        counts += column.present
        sizes += column.sizes()
    for rows, load in crowded_batches(counts, sizes):
        parameters: dict[str, Any] = {"rows": rows.stop - rows.start, "load": load}
        values: dict[str, str] = {}
        names: dict[int, str] = {}
        for key, column in properties.items():
            if key not in sparse:
                name = names.setdefault(id(column), f"c{len(parameters)}")
                parameters[name] = column[rows].parameter()
                values[key] = column.expression(name)
        if sparse:
            maps: list[dict[str, Any]] = [{} for _ in range(parameters["rows"])]
            parameters["rest"] = maps
            for key, column in sparse.items():
                present = np.flatnonzero(column.present[rows])
                for row, value in zip(present, column.values[rows][present].tolist(), strict=True):
                    maps[row][key] = value
        yield rows, values, " SET x += $rest[i]" if sparse else "", parameters


def _runs(sizes: Any, most: int) -> list[slice]:
    """Cut rows into runs whose sizes add up to about `most`."""
    starts = np.flatnonzero(np.diff((np.cumsum(sizes) - sizes) // most, prepend=-1))
    return [slice(start, stop) for start, stop in pairwise([*starts.tolist(), len(sizes)])]


def row_batches(count: int) -> list[slice]:
    return [slice(start, start + BATCH_ROWS) for start in range(0, count, BATCH_ROWS)]


def delete_links(
    run: Run,
    types: Collection[str] | None = None,
    condition: str = "true",
    among: np.ndarray | None = None,
    **parameters: Any,
) -> Phase:
    """Delete the links `(n)-[r]->(m)` that meet a condition, or all that leave a node.

    With `types`, only links within the dataset go. `among` are the only nodes to start from.
    """
    pattern = "(n)-[r]->(m)"
    if types is not None:
        if not types:
            return []
        pattern = f"(n)-[r:{'|'.join(map(quoted, sorted(types)))}]->(m)"
        condition += " AND m.dataset = $dataset"
    found = f"MATCH {pattern}"
    if condition != "true":
        found += f" WITH n, r, m SKIP 0 WHERE {condition}"
    start = NODES if among is None else "UNWIND $among AS node MATCH (n) WHERE id(n) = node"
    [(ids, counts)] = run(
        f"{start} WITH n, COUNT {{ {found} }} AS links WHERE links > 0 "
        # Links were made in the order of their sources, and the newest are the cheapest to unlink.
        "WITH n, links ORDER BY n._order DESC RETURN collect(id(n)), collect(links)",
        among=among,
        **parameters,
    )
    # The limit is for hubs, whose links may not fit in one transaction.
    limit = 2 * BATCH_ROWS
    query = (
        "UNWIND $ids AS node MATCH (n) WHERE id(n) = node AND n.dataset = $dataset "
        f"CALL (n) {{ {found} RETURN r }} "
        f"WITH r LIMIT {limit} DELETE r RETURN count(*)"
    )
    return [
        Step(query, parameters | {"ids": ids[rows]}, limit, True, {"deleted": sum(counts[rows])})
        for rows in _runs(np.array(counts, int), BATCH_ROWS)
    ]


def delete_nodes(run: Run, sparing: Collection[int] = ()) -> Phase:
    [(found,)] = run(f"{NODES} RETURN collect(id(n))")
    ids = np.setdiff1d(np.array(found, np.int64), list(sparing))
    query = f"UNWIND range(0, size($ids) - 1) AS i {FIND['nodes']} DETACH DELETE x RETURN count(*)"
    return [
        Step(query, {"ids": ids[rows]}, load={"nodes": len(ids[rows])})
        for rows in row_batches(len(ids))
    ]


def delete_all_data(run: Run) -> Phase:
    return delete_data([key for (key,) in run(f"{DATA} RETURN DISTINCT x.key", prefix="")])


def clear_dataset(run: Run) -> list[Phase]:
    """Delete all that a dataset holds now, but its `Dataset` node."""
    described = Step(f"{DESCRIBED} DETACH DELETE x RETURN count(*)", {})
    return [delete_links(run), delete_nodes(run), [described], delete_all_data(run)]


def put_data(data: dict[str, bytes]) -> Phase:
    """Store byte strings, in parts."""
    parts: list[dict[str, Any]] = [
        {"key": key, "part": number, "bytes": value[start : start + PART_BYTES]}
        for key, value in data.items()
        for number, start in enumerate(range(0, len(value), PART_BYTES))
    ]
    query = (
        "UNWIND $parts AS part CREATE (:InterplexData "
        "{dataset: $dataset, key: part.key, part: part.part, bytes: part.bytes}) RETURN count(*)"
    )
    sizes = np.array([len(part["bytes"]) for part in parts], int)
    return [
        Step(query, {"parts": parts[rows]}, rows.stop - rows.start)
        for rows in _runs(sizes, 2 * PART_BYTES)
    ]


def delete_data(prefixes: list[str]) -> Phase:
    """Delete the byte strings whose keys begin with any of these."""
    query = f"{DATA_OF_PREFIXES} WITH x LIMIT {PARTS_PER_DELETION} DELETE x RETURN count(*)"
    # Fewer than a full deletion, so that strings of one part need no second run.
    size = PARTS_PER_DELETION - 1
    return [
        Step(query, {"prefixes": prefixes[start : start + size]}, PARTS_PER_DELETION, repeats=True)
        for start in range(0, len(prefixes), size)
    ]
