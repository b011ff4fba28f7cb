"""Running users' Cypher and named queries."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import neo4j
import pandas as pd
from neo4j.graph import Node, Path, Relationship
from neo4j.spatial import Point, WGS84Point

from interplex.core.errors import StoreError, some, warn
from interplex.cypher import access
from interplex.cypher.encoding import catalog
from interplex.cypher.encoding.columns import decode, native
from interplex.cypher.queries.named import NAMES, is_name, named
from interplex.cypher.queries.resolving import check_alike, resolve
from interplex.cypher.reading.selection import graph_elements
from interplex.cypher.reading.snapshot import Snapshot
from interplex.cypher.transactions.connection import Connection
from interplex.cypher.transactions.locks import read_dataset, recover_all

_NAME_COLUMNS = ["name", "source_name", "target_name", "neighbour_names"]


@dataclass(frozen=True)
class Request:
    text: str
    parameters: Mapping[str, Any]
    write: bool = False
    most_rows: int | None = None
    #: By which `stop` finds the query.
    ticket: str | None = None


@dataclass(frozen=True)
class Answer:
    table: pd.DataFrame
    #: Whether there were more rows than asked for.
    cut: bool
    #: What the query changed, by the server's counters.
    changes: dict[str, int]
    #: Those in the rows, with the ends of the relationships. Found only where rows are capped.
    nodes: list[Node]
    relationships: list[Relationship]


def answer(connection: Connection, request: Request) -> Answer:
    """Run Cypher, or a named query on one revision of its datasets."""
    with connection.explained():
        if is_name(request.text):
            return _answer_named(connection, request)
        _wait_for_writes(connection, request)
        return _run(connection, request)


def stop(connection: Connection, ticket: str) -> bool:
    """End the query that has a ticket, and tell whether it was running."""
    with connection.explained():
        found = connection.run(
            "SHOW TRANSACTIONS YIELD transactionId, metaData "
            "WHERE metaData.interplex_ticket = $ticket RETURN transactionId",
            ticket=ticket,
        )
        if found:
            connection.run("TERMINATE TRANSACTIONS $ids", ids=[id for (id,) in found])
    return bool(found)


def _wait_for_writes(connection: Connection, request: Request) -> None:
    """Wait for the large writes to the datasets that a query names."""
    if not (busy := recover_all(connection, wait=False)):
        return
    texts = [request.text, repr(request.parameters)]

    def is_named(dataset: str) -> bool:
        return any(f"{quote}{dataset}{quote}" in text for quote in "'\"" for text in texts)

    for dataset in sorted(filter(is_named, busy)):
        read_dataset(connection, dataset, lambda _: None)
    every = {*busy, *(header["name"] for header in catalog.datasets(connection))}
    if re.search(r"\bMATCH\b", request.text, re.IGNORECASE) and not any(map(is_named, every)):
        warn(
            f"This query names no dataset, so it may see part of a write to {some(sorted(busy))} "
            "that is under way. A query that names its dataset waits."
        )


def _answer_named(connection: Connection, request: Request) -> Answer:
    query = named(request.text)
    bound = query.bind(request.parameters)

    def on_dataset(snapshot: Snapshot) -> Answer:
        values = resolve(snapshot, query, bound)
        found = _run(connection, replace(request, text=query.text, parameters=values, write=False))
        unnamed = [] if values.get(NAMES) else _NAME_COLUMNS
        return replace(found, table=found.table.drop(columns=unnamed, errors="ignore"))

    # Always in one order, or two clients that had to lock them could wait for each other.
    first, *second = sorted({bound["dataset"], bound.get("other") or bound["dataset"]})

    def on_first(snapshot: Snapshot) -> Answer:
        if not second:
            return on_dataset(snapshot)

        def on_second(other: Snapshot) -> Answer:
            check_alike(snapshot.catalog, other.catalog, bound.get("layer"))
            return on_dataset(snapshot if first == bound["dataset"] else other)

        return access.read(connection, second[0], on_second)

    return access.read(connection, first, on_first)


def _run(connection: Connection, request: Request) -> Answer:
    mode, most = neo4j.WRITE_ACCESS if request.write else neo4j.READ_ACCESS, request.most_rows
    metadata = {"interplex_ticket": request.ticket} if request.ticket else None
    query = neo4j.Query(request.text, metadata=metadata)
    try:
        with connection.session(
            -1 if most is None else most + 1, default_access_mode=mode
        ) as session:
            result = session.run(query, dict(request.parameters))
            names, rows = result.keys(), list(result) if most is None else result.fetch(most + 1)
            counters = vars(result.consume().counters)
    except neo4j.exceptions.Neo4jError as error:
        if error.code == "Neo.ClientError.Statement.AccessMode":
            raise StoreError(
                "This query writes, but queries are read-only unless you ask (write=True, --write)."
            ) from None
        if request.ticket and (error.code or "").endswith(("Terminated", "LockClientStopped")):
            raise StoreError("The query was stopped.") from None
        raise
    columns = zip(*rows[:most], strict=True) if rows[:most] else [()] * len(names)
    return Answer(
        pd.DataFrame({name: _column(one) for name, one in zip(names, columns, strict=True)}),
        most is not None and len(rows) > most,
        {name: count for name, count in counters.items() if count and not name.startswith("_")},
        *_elements(connection, [] if most is None else rows[:most]),
    )


def _elements(
    connection: Connection, rows: list[neo4j.Record]
) -> tuple[list[Node], list[Relationship]]:
    found = list(graph_elements(rows))
    nodes = {one.element_id: one for one in found if isinstance(one, Node)}
    # The ends of a relationship arrive bare, unless the query returns them too.
    if bare := [id for id, node in nodes.items() if not node.labels]:
        query = "UNWIND $ids AS id MATCH (n) WHERE elementId(n) = id RETURN n"
        nodes |= {node.element_id: node for (node,) in connection.run(query, ids=bare)}
    links = {one.element_id: one for one in found if isinstance(one, Relationship)}
    return list(nodes.values()), list(links.values())


def _column(values: Any) -> pd.Series:
    simple = set(map(type, values)) <= {str, int, float, bool, type(None)}
    return decode(list(values if simple else map(usable, values)))


def usable(value: Any) -> Any:
    """Turn nodes, relationships and points into dicts, and paths into dicts of lists of those."""
    if isinstance(value, Node):
        return {key: usable(item) for key, item in value.items() if not key.startswith("_")}
    if isinstance(value, Relationship):
        source, target = (node.get("id") if node is not None else None for node in value.nodes)
        ends = {"type": value.type, "source": source, "target": target}
        known = {key: item for key, item in ends.items() if item is not None}
        return known | usable(dict(value))
    if isinstance(value, Path):
        return {"nodes": usable(list(value.nodes)), "links": usable(list(value.relationships))}
    if isinstance(value, Point):
        axes = ("lon", "lat", "height") if isinstance(value, WGS84Point) else "xyz"
        return dict(sorted(zip(axes, value, strict=False)))
    if isinstance(value, list):
        return [usable(item) for item in value]
    if isinstance(value, dict):
        return {key: usable(item) for key, item in value.items()}
    return native(value)
