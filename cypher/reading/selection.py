"""Choosing part of a dataset, at a cost that follows the part and not the whole."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import reduce
from typing import Any

import neo4j
import numpy as np
import pandas as pd
from neo4j.graph import Node, Path, Relationship

from interplex.core.errors import InputError, NotFoundError, check_count, some
from interplex.cypher.encoding.catalog import Catalog
from interplex.cypher.encoding.names import quoted
from interplex.cypher.reading.graph import StoredNodes, read_nodes
from interplex.cypher.reading.regions import Region
from interplex.cypher.transactions.reader import Reader

_LONGEST_NUMBER = 18

Kinds = dict[str, StoredNodes]
#: Reads the nodes with some internal ids, or all of them.
ReadNodes = Callable[[np.ndarray | None], Kinds]


def describe_selection(
    layers: list[str],
    *,
    ids: Any = None,
    box: Any = None,
    near: Any = None,
    radius: float | None = None,
    around: Any = None,
    hops: int | None = None,
    query: str | None = None,
    parameters: Mapping[str, Any] | None = None,
) -> str | None:
    """Check a pull's arguments and give them as JSON, or None if they choose everything."""
    if (near is None) != (radius is None):
        raise InputError("near= and radius= go together.")
    if (hops is not None and around is None) or (parameters and query is None):
        raise InputError("hops= needs around=, and parameters= needs query=.")
    chosen: dict[str, Any] = {}
    if ids is not None:
        chosen["ids"] = _id_list(ids)
    if box is not None:
        chosen["box"] = _numbers("box", box)
    if near is not None:
        chosen["near"] = near if isinstance(near, str) else _numbers("near", near)
        [chosen["radius"]] = _numbers("radius", [radius])
        if chosen["radius"] < 0:
            raise InputError(f"radius must be at least 0, not {radius!r}.")
    if around is not None:
        hops = 1 if hops is None else hops
        check_count("hops", hops, 0)
        chosen |= {"around": _id_list(around), "hops": int(hops), "layers": layers}
    if query is not None:
        chosen |= {"query": query, "parameters": dict(parameters or {})}
    try:
        return json.dumps(chosen, default=lambda value: value.tolist()) if chosen else None
    except AttributeError:
        raise InputError("parameters= may hold only text, numbers, lists and maps.") from None


def _id_list(ids: Any) -> list[str]:
    return sorted(set(map(str, ids if pd.api.types.is_list_like(ids) else [ids])))


def _numbers(option: str, values: Any) -> list[float]:
    try:
        numbers = np.array(values, float)
        if numbers.ndim == 1 and not np.isnan(numbers).any():
            return numbers.tolist()
    except (TypeError, ValueError):
        pass
    raise InputError(f"{option} must hold numbers, not {values!r}.")


def select(
    reader: Reader, catalog: Catalog, read: ReadNodes, selection: str
) -> tuple[Kinds, np.ndarray | None]:
    """Give the nodes that pass every test and, if a query chose links, their internal ids."""
    chosen, links, allowed = json.loads(selection), None, []
    if "ids" in chosen:
        allowed.append(find_nodes(reader, catalog, chosen["ids"]))
    if "around" in chosen:
        allowed.append(_neighbourhood(reader, catalog, chosen))
    if "query" in chosen:
        nodes, links = _returned(reader, catalog, chosen["query"], chosen["parameters"])
        allowed.append(nodes)
    ids = reduce(np.intersect1d, allowed[1:], np.unique(allowed[0])) if allowed else None
    if "box" not in chosen and "near" not in chosen:
        return read(ids), links
    centre = chosen.get("near")
    known = read(find_nodes(reader, catalog, [centre] if isinstance(centre, str) else []))
    # Positions that were only ever set in Cypher are unknown until all the nodes have been read.
    indexed = any(entry.axes for entry in catalog.kinds.values())
    region = Region.of(
        [stored.nodes for stored in (known if indexed else read(None)).values()], chosen
    )
    if ids is None and indexed:
        ids = region.candidates(reader, sum(entry.rows for entry in catalog.kinds.values()))
    return {
        kind: stored.keep(region.holds(stored.nodes)) for kind, stored in read(ids).items()
    }, links


def find_nodes(reader: Reader, catalog: Catalog, ids: list[str]) -> np.ndarray:
    """The internal ids of the nodes, of any kind, that have these ids."""
    if not ids:
        return np.empty(0, np.int64)
    # A node made in Cypher may have a number for an id.
    numbers = [int(id) for id in ids if id.isdecimal() and len(id) <= _LONGEST_NUMBER]
    [(found, internal)] = reader.run(
        "UNWIND $ids AS id MATCH (n:Node {dataset: $dataset, id: id}) "
        "USING INDEX SEEK n:Node(dataset, id) RETURN collect(toString(id)), collect(id(n))",
        ids=ids + numbers,
    )
    if unknown := sorted(set(ids) - set(found)):
        raise _unknown(reader, catalog, unknown)
    return np.array(internal, np.int64)


def _unknown(reader: Reader, catalog: Catalog, ids: list[str]) -> NotFoundError:
    names = [entry.name_column for entry in catalog.kinds.values() if entry.name_column]
    kinds = read_nodes(reader, catalog, names).values()
    advice = [str(stored.nodes.unknown(pd.Index(ids))).partition(" Did you")[2] for stored in kinds]
    hint = next((f" Did you{one}" for one in advice if one), "")
    return NotFoundError(f"No node has the id {some(ids)}.{hint}")


def _neighbourhood(reader: Reader, catalog: Catalog, chosen: dict[str, Any]) -> np.ndarray:
    entries = [catalog.layer(name) for name in chosen["layers"]]
    types = "|".join(map(quoted, sorted({entry.type for entry in entries})))
    reached = edge = find_nodes(reader, catalog, chosen["around"])
    for _ in range(chosen["hops"] if entries else 0):
        [(beyond,)] = reader.run(
            "UNWIND $ids AS node MATCH (n) WHERE id(n) = node WITH n SKIP 0 "
            f"MATCH (n)-[r:{types}]-(m) WHERE [type(r), coalesce(r.context, '')] IN $layers "
            "WITH DISTINCT m WHERE m.dataset = $dataset RETURN collect(id(m))",
            ids=edge,
            layers=[[entry.type, entry.context or ""] for entry in entries],
        )
        edge = np.setdiff1d(np.array(beyond, np.int64), reached)
        if not len(edge):
            break
        reached = np.concatenate([reached, edge])
    return reached


def graph_elements(values: Iterable[Any]) -> Iterator[Node | Relationship]:
    """The nodes and relationships among a query's values, and the ends of those relationships."""
    for value in values:
        if isinstance(value, Node):
            yield value
        elif isinstance(value, Relationship):
            yield value
            yield from graph_elements(value.nodes)
        elif isinstance(value, Path):
            yield from graph_elements([*value.nodes, *value.relationships])
        elif isinstance(value, list | tuple | dict):
            yield from graph_elements(value.values() if isinstance(value, dict) else value)


def _returned(
    reader: Reader, catalog: Catalog, query: str, parameters: dict[str, Any]
) -> tuple[np.ndarray, np.ndarray | None]:
    with reader.connection.session(default_access_mode=neo4j.READ_ACCESS) as session:
        rows = list(session.run(query, {"dataset": reader.dataset} | parameters))
    elements = list(graph_elements(rows))
    nodes = {one.element_id for one in elements if isinstance(one, Node)}
    links = {one.element_id for one in elements if isinstance(one, Relationship)}
    ids = {str(row["id"]) for row in rows if row.get("id") is not None}
    if rows and not (nodes or ids):
        raise InputError("The query must return nodes, relationships, paths or a column `id`.")
    if not nodes:
        return find_nodes(reader, catalog, sorted(ids)), None
    [(node_ids, link_ids)] = reader.run(
        "RETURN COLLECT { UNWIND $nodes AS x MATCH (n) WHERE elementId(n) = x RETURN id(n) }, "
        "COLLECT { UNWIND $links AS x MATCH ()-[r]->() WHERE elementId(r) = x RETURN id(r) }",
        nodes=list(nodes),
        links=list(links),
    )
    return np.array(node_ids, np.int64), np.array(link_ids, np.int64) if links else None
