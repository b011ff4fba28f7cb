"""py2neo's `Graph`, and object classes for the stored graph. It needs the extra `py2neo`."""

from typing import Any

from py2neo import Graph
from py2neo.ogm import Model, Property, RelatedFrom, RelatedTo

from interplex.core.errors import InputError, NotFoundError
from interplex.cypher.access import upgrade_all
from interplex.cypher.encoding.names import OUR_NODE_KEYS
from interplex.cypher.transactions.connection import Auth, Connection
from interplex.cypher.transactions.locks import recover_all


def graph(
    uri: str | None = None, auth: Auth | None = None, *, database: str | None = None
) -> Graph:
    """Open the server that `interplex.connect` would."""
    connection = Connection(uri, auth, database)
    with connection.driver, connection.explained():
        recover_all(connection, wait=False)
        upgrade_all(connection)
    return Graph(connection.uri, auth=connection.auth, name=connection.database)


class _ReadOnly(Model):
    """py2neo would merge on one key, across datasets, and write back every property it has read."""

    def __getitem__(self, key: str) -> Any:
        """Any property, or None."""
        return self.__node__[key]

    def __db_push__(self, *_: Any) -> None:
        raise InputError(f"py2neo cannot change this {type(self).__name__}: use interplex.connect.")

    __db_create__ = __db_merge__ = __db_delete__ = __db_push__


class Dataset(_ReadOnly):
    __primarykey__ = "name"

    name = Property()
    layers = RelatedTo("Layer", "HAS_LAYER")
    results = RelatedTo("Result", "HAS_RESULT")


class Layer(_ReadOnly):
    name = Property()
    dataset = Property()
    type = Property()
    directed = Property()
    source_kind = Property()
    target_kind = Property()
    context = Property()
    fits = RelatedTo("Fit", "HAS_FIT")


class Fit(_ReadOnly):
    name = Property()
    dataset = Property()
    model = Property()
    entropy = Property()
    delta = Property()
    residual = Property()
    layers = RelatedFrom("Layer", "HAS_FIT")


class Result(_ReadOnly):
    name = Property()
    dataset = Property()
    analysis = Property()
    layer = Property()


class Node(_ReadOnly):
    """A node of a network. Saving it writes only what was set with `node[key] = value`."""

    __primarykey__ = ("dataset", "kind", "id")

    dataset = Property()
    kind = Property()
    id = Property()
    #: A point, which py2neo gives as (lon, lat).
    location = Property()

    def __setitem__(self, key: str, value: Any) -> None:
        if key in OUR_NODE_KEYS - {"location"}:
            raise InputError(f"{key!r} identifies a node, and cannot be set.")
        self.__node__[key] = self.__dict__.setdefault("_changes", {})[key] = value

    def __db_push__(self, tx: Any, *_: Any) -> None:
        found = tx.evaluate(
            "MATCH (n:Node {dataset: $key[0], kind: $key[1], id: $key[2]}) "
            "USING INDEX SEEK n:Node(dataset, id) SET n += $changes RETURN count(n)",
            key=list(self.__primaryvalue__),
            changes=self.__dict__.get("_changes", {}),
        )
        if not found:
            raise NotFoundError(f"No node is {self.__primaryvalue__}. Add it with db.add_nodes.")

    __db_create__ = __db_merge__ = __db_push__
