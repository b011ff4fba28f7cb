"""Telling the user's own labels and relationships from Interplex's, so that none is lost."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple

from interplex.core.errors import StoreError, some
from interplex.cypher.encoding.catalog import Catalog, ResultEntry
from interplex.cypher.transactions.reader import Reader
from interplex.cypher.transactions.steps import DESCRIBED, NODES

_INSIDE = "coalesce(m:Node AND m.dataset = $dataset, false)"
#: Whether `(n)-[r]->(m)` is a link of a layer or of a result. `link_rules` gives its parameters.
IS_OURS = f"""coalesce({_INSIDE} AND CASE WHEN type(r) IN $extra_types
THEN [type(r), r.layer, coalesce(r.fit, r.result)] IN $extra
ELSE [type(r), CASE WHEN type(r) IN $shared THEN r.context ELSE '' END, n.kind, m.kind] IN $layers
END, false)"""

#: A node's kind and id.
NodeKey = tuple[str, str]


class OwnRelationship(NamedTuple):
    id: int
    type: str
    context: Any
    #: None for an end outside the dataset.
    source: NodeKey | None
    target: NodeKey | None


@dataclass(frozen=True)
class OwnNode:
    """A node of the dataset that has labels or relationships of the user's."""

    id: int
    #: Such as ":Checked" and "[:CITED_IN]".
    holds: list[str]


def link_rules(catalog: Catalog) -> dict[str, Any]:
    layers = catalog.layers.values()
    extra = [key for entry in catalog.results for key in entry.extra]
    return {
        "extra": extra,
        "extra_types": sorted({key[0] for key in extra}),
        "shared": sorted({entry.type for entry in layers if entry.shares_type}),
        "layers": [
            [entry.type, entry.context if entry.shares_type else "", *kinds]
            for entry in layers
            for kinds in entry.kind_pairs()
        ],
    }


def own_relationships(
    reader: Reader, catalog: Catalog, stems: Collection[str] | None = None
) -> list[OwnRelationship]:
    """The user's relationships that touch a node, or those that leave one and whose type
    begins with one of `stems`.
    """
    here = "[n.kind, toStringOrNull(n.id)]"
    there = f"CASE WHEN {_INSIDE} THEN [m.kind, toStringOrNull(m.id)] END"
    about = "RETURN id(r), type(r), r.context"
    chosen = "" if stems is None else "WHERE any(stem IN $stems WHERE type(r) STARTS WITH stem)"
    rows = reader.run(
        f"{NODES} CALL (n) {{ MATCH (n)-[r]->(m) {chosen} RETURN r, m }} "
        f"WITH * WHERE NOT {IS_OURS} {about}, {here}, {there}",
        stems=list(stems or ()),
        **link_rules(catalog),
    )
    if stems is None:
        rows += reader.run(
            f"{NODES} CALL (n) {{ MATCH (n)<-[r]-(m) RETURN r, m }} "
            f"WITH * WHERE NOT {_INSIDE} {about}, null, {here}"
        )
    return [
        OwnRelationship(id, type, context, source and tuple(source), target and tuple(target))
        for id, type, context, source, target in rows
    ]


def own_nodes(
    reader: Reader, catalog: Catalog, relationships: list[OwnRelationship]
) -> dict[NodeKey, OwnNode]:
    types: dict[NodeKey, set[str]] = {}
    for one in relationships:
        for end in filter(None, (one.source, one.target)):
            types.setdefault(end, set()).add(one.type)
    rows = reader.run(
        f"{NODES} WITH n, [n.kind, toStringOrNull(n.id)] AS key, "
        "[x IN labels(n) WHERE x <> 'Node' "
        "AND x <> coalesce($labels[toString(n.kind)], '')] AS own "
        "WHERE size(own) > 0 OR key IN $touched RETURN id(n), key, own",
        labels={kind: entry.label for kind, entry in catalog.kinds.items()},
        touched=list(map(list, types)),
    )
    nodes: dict[NodeKey, OwnNode] = {}
    for internal, (kind, id), labels in rows:
        # Of two nodes with one id, only one can remain.
        key = kind, f"{id} (again)" if (kind, id) in nodes else id
        nodes[key] = OwnNode(internal, _named(labels, types.get((kind, id), ())))
    return nodes


def _named(labels: Iterable[str], types: Iterable[str]) -> list[str]:
    return [*(f":{label}" for label in labels), *(f"[:{type}]" for type in sorted(types))]


def own_descriptions(reader: Reader) -> list[tuple[str, str, str | None, list[str]]]:
    """Each `Layer`, `Fit` or `Result` node with things of the user's: label, name, key, things."""
    rows = reader.run(
        f"{DESCRIBED} WITH x, [one IN labels(x) WHERE NOT one IN $ours] AS labels, COLLECT {{ "
        "MATCH (x)-[r]-(other) WHERE NOT (type(r) STARTS WITH 'HAS_' AND other:Dataset|Layer|Fit) "
        "RETURN DISTINCT type(r) } AS types WHERE size(labels + types) > 0 "
        "RETURN [one IN labels(x) WHERE one IN $ours][0], x.name, x._key, labels, types",
        ours=["Layer", "Fit", "Result"],
    )
    return [(label, name, key, _named(labels, types)) for label, name, key, labels, types in rows]


def check_results_may_go(reader: Reader, entries: list[ResultEntry]) -> None:
    """Refuse to replace a result whose node holds a label or a relationship of the user's."""
    if keys := {entry.key for entry in entries}:
        doomed = [one for one in own_descriptions(reader) if one[2] in keys]
        refuse_loss(reader, {f"{label} {name!r}": holds for label, name, _, holds in doomed})


def refuse_loss(reader: Reader, lost: dict[str, list[str]]) -> None:
    """Raise if any nodes, given by their description, would go with what they hold."""
    if lost:
        things = some(sorted({thing for holds in lost.values() for thing in holds}), 10)
        nodes = ", ".join(list(lost)[:5]) + (
            f" and {len(lost) - 5:,} more" if len(lost) > 5 else ""
        )
        raise StoreError(
            f"This would delete your own labels or relationships {things} from dataset "
            f"{reader.dataset!r}, because these would not remain: {nodes}. Nothing was written. "
            "Use another name, or delete them first."
        )
