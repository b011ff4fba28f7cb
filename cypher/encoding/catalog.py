"""What a dataset holds, and which property holds what.

The catalog is stored whole with each write. The `Layer`, `Fit` and `Result` nodes are its copy
for Cypher.
"""

import json
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from interplex.core.errors import InputError, not_found
from interplex.core.layer import Time
from interplex.core.nodes import NodeSet
from interplex.core.report import Report
from interplex.core.spaces import degrees_error, may_be_degrees
from interplex.cypher.encoding.column_hashes import NO_VALUES
from interplex.cypher.encoding.described import Description
from interplex.cypher.encoding.names import OUR_LINK_KEYS, OUR_NODE_KEYS, is_safe, safe_name
from interplex.cypher.encoding.packing import pack, unpack
from interplex.cypher.transactions import steps
from interplex.cypher.transactions.connection import Connection
from interplex.cypher.transactions.journal import Write, Writer
from interplex.cypher.transactions.reader import Header, Reader
from interplex.cypher.transactions.steps import DATASET, Step

#: The properties of a `Layer` node, which are also fields of a Layer.
LAYER_FIELDS = (
    *("name", "directed", "source_kind", "target_kind"),
    *("family", "context", "source_layer", "target_layer", "time", "derived_from"),
)


#: "nodes" or "links", their kind or layer, and a name from `slot_name`.
Slot = tuple[str, str, str]


def slot_name(column: str, layer: str | None, result: str | None) -> str:
    """What a result's property holds: a column, perhaps for one layer or of one result."""
    return json.dumps([column, layer, result])


@dataclass(kw_only=True)
class Table:
    """The properties of one kind's nodes or of one layer's links."""

    name: str
    rows: int = 0
    #: The user's columns, each as [name, key, type].
    columns: list[list[Any]] = field(default_factory=list)
    #: The key of each value that Interplex adds, by a *slot* that says what the value is.
    keys: dict[str, str] = field(default_factory=dict)
    #: Keys that someone set in Cypher, on the nodes or links read so far.
    found: list[str] = field(default_factory=list)

    fixed = frozenset[str]()
    kept_free = frozenset[str]()

    def known(self) -> set[str]:
        return {*self.fixed, *self.keys.values(), *(key for _, key, _ in self.columns)}

    def readable(self, wanted: Collection[str] | None) -> list[list[Any]]:
        """The user's columns and those made in Cypher: all, or those that are wanted."""
        every = [*self.columns, *([key, key, None] for key in self.found)]
        return [column for column in every if wanted is None or column[0] in wanted]

    def notice(self, keys: set[str]) -> None:
        """Remember those of the keys in the graph that someone set in Cypher."""
        self.found = sorted({*self.found, *keys} - self.known())

    def our_key(self, slot: str, wanted: str) -> str:
        if slot not in self.keys:
            self.keys[slot] = safe_name(wanted, "property", self.known() | set(self.found))
        return self.keys[slot]

    def user_key(self, name: Any, described: Any, retype: bool = True) -> str:
        """Record a user's column. Where its name is one of ours, its key begins with `user_`."""
        for column in self.columns:
            if column[0] == name:
                column[2] = described if retype else column[2]
                return column[1]
        if name in self.found and is_safe(name):
            self.found.remove(name)
            key = name
        else:
            ours = {*self.fixed, *self.kept_free, *self.keys.values()}
            wanted = f"user_{name}" if safe_name(name, "property") in ours else name
            key = safe_name(wanted, "property", ours | self.known() | set(self.found))
        self.columns.append([name, key, described])
        return key


@dataclass(kw_only=True)
class KindEntry(Table):
    label: str
    axes: list[str] = field(default_factory=list)
    planar: bool = False
    may_be_degrees: bool = False
    #: The column that names the nodes, where their ids are only numbers.
    name_column: str | None = None

    fixed = OUR_NODE_KEYS

    def describe(self, nodes: NodeSet) -> None:
        """Record what is true of all the kind's nodes, which were read with all their columns."""
        self.axes, self.rows, self.planar = list(nodes.axes), len(nodes), nodes.planar
        self.name_column, self.may_be_degrees = nodes.name_column, may_be_degrees(nodes)

    def degree_key(self, layer: str) -> str:
        return self.our_key(f"degree {layer}", f"degree_{layer}")

    @property
    def name_key(self) -> str | None:
        names = self.readable([self.name_column] if self.name_column else [])
        return names[0][1] if names else None


@dataclass(kw_only=True)
class LayerEntry(Table):
    type: str
    directed: bool
    source_kind: str
    target_kind: str
    family: str | None
    context: str | None
    source_layer: str | None
    target_layer: str | None
    #: The ids of the nodes that belong to the layer even without a link.
    listed: list[str]
    #: Whether other layers may have this type, so that only `context` tells their links apart.
    shares_type: bool
    time: Time | None = None
    derived_from: list[str] = field(default_factory=list)

    fixed = OUR_LINK_KEYS
    kept_free = frozenset({"p", "overlap"})

    def fields(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in LAYER_FIELDS}

    def kinds(self) -> set[str]:
        return {self.source_kind, self.target_kind}

    def kind_pairs(self) -> list[list[str]]:
        """The kinds at the start and the end of a link, whichever way it points."""
        return [[self.source_kind, self.target_kind], [self.target_kind, self.source_kind]]


class ColumnRead(NamedTuple):
    """A column that a result was computed from."""

    #: "nodes" or "links".
    what: str
    #: The kind or the layer.
    owner: str
    name: str
    selection: str | None
    hash: str = NO_VALUES
    #: False if the dataset lacked the column. The result then holds until other values are stored.
    stored: bool = True

    @property
    def has_values(self) -> bool:
        return self.hash != NO_VALUES

    def holds(self, stored_hash: str) -> bool:
        return stored_hash == self.hash or (stored_hash == NO_VALUES and not self.stored)


@dataclass(kw_only=True, eq=False)
class ResultEntry:
    #: Where the packed record is stored.
    key: str
    analysis: str
    name: str
    layer: str | None
    #: The [layer, name] of the fit that it rests on.
    fit: list[Any] | None
    #: Each as [layer, fingerprint, selection].
    inputs: list[list[Any]]
    #: Equal for two fits that are the same.
    digest: str
    #: The properties that it sets, each as ["nodes" or "links", kind or layer, slot].
    slots: list[list[str]] = field(default_factory=list)
    #: Its own relationships, each set as [type, layer, the value of `fit` or `result`].
    extra: list[list[str]] = field(default_factory=list)
    #: What its node shows.
    shown: dict[str, Any] = field(default_factory=dict)
    #: Set once Interplex has changed its data and taken its values out of the graph.
    withdrawn: bool = False
    columns: list[ColumnRead] = field(default_factory=list)
    #: The selection that holds every node and link that it gives a value to, if one does.
    scope: str | None = None

    def __post_init__(self) -> None:
        self.columns = [ColumnRead(*column) for column in self.columns]

    def column_names(self, what: str) -> tuple[str, ...]:
        return tuple(dict.fromkeys(read.name for read in self.columns if read.what == what))

    @property
    def selection(self) -> str | None:
        return next((selection for _, _, selection in self.inputs if selection), None)


@dataclass
class Catalog:
    kinds: dict[str, KindEntry] = field(default_factory=dict)
    layers: dict[str, LayerEntry] = field(default_factory=dict)
    #: Oldest first.
    results: list[ResultEntry] = field(default_factory=list)
    report: Report = field(default_factory=Report)
    #: What the graph shows of it now.
    described: Description = field(default_factory=Description)

    @classmethod
    def read(cls, reader: Reader) -> "Catalog":
        require(reader)
        catalog = cls.from_plain(unpack(*reader.data([f"{reader.header['revision']}/catalog"])))
        catalog.described = catalog.describe()
        return catalog

    @classmethod
    def from_plain(cls, plain: dict[str, Any]) -> "Catalog":
        return cls(
            {entry["name"]: KindEntry(**entry) for entry in plain["kinds"]},
            {entry["name"]: LayerEntry(**entry) for entry in plain["layers"]},
            [ResultEntry(**entry) for entry in plain["results"]],
            Report(**plain["report"]),
        )

    def plain(self) -> dict[str, Any]:
        return {
            "kinds": [vars(entry) | {"found": []} for entry in self.kinds.values()],
            "layers": [vars(entry) | {"found": []} for entry in self.layers.values()],
            "results": [vars(entry) for entry in self.results],
            "report": vars(self.report),
        }

    def layer(self, name: str) -> LayerEntry:
        if name not in self.layers:
            raise not_found("layer", name, self.layers)
        return self.layers[name]

    def table(self, what: str, name: str) -> Table:
        return self.kinds[name] if what == "nodes" else self.layers[name]

    def result(self, name: str, layer: str | None) -> ResultEntry:
        """Find a result. Its layer may be left out where only one result has the name."""
        if layer is not None:
            self.layer(layer)
        near = [entry for entry in self.results if layer is None or entry.layer == layer]
        named = [entry for entry in near if entry.name == name]
        named = [entry for entry in named if entry.layer == layer] or named
        if not named:
            what = "result" if layer is None else f"result of layer {layer!r}"
            raise not_found(what, name, dict.fromkeys(entry.name for entry in near))
        if len(named) > 1:
            raise InputError(
                f"{len(named)} layers have a result named {name!r}. Name one, such as "
                f"{named[0].layer!r}."
            )
        return named[0]

    def doubt_degrees(self) -> None:
        """Refuse to measure a radius on a plane that may be a map of degrees."""
        placed = [kind for kind, entry in self.kinds.items() if entry.axes]
        if placed and all(self.kinds[kind].may_be_degrees for kind in placed):
            raise degrees_error(placed[0])

    def owners(self, entries: list[ResultEntry] | None = None) -> dict[Slot, ResultEntry]:
        """The result whose values each slot holds, which is the latest that has the slot."""
        entries = self.results if entries is None else entries
        return {(what, name, slot): entry for entry in entries for what, name, slot in entry.slots}

    def describe(self) -> Description:
        layers: dict[str, dict[str, Any]] = {
            entry.name: entry.fields()
            | {"type": entry.type, "links": entry.rows, "derived_from": entry.derived_from or None}
            | {"_measures": [], "_measure_kinds": [], "_measure_keys": []}
            for entry in self.layers.values()
        }
        # Three lists in step, by which a query finds the property that holds a layer's measure.
        for what, kind, slot in self.owners():
            column, layer, result = json.loads(slot) if what == "nodes" else (None, None, None)
            if layer in layers and result is None:
                layers[layer]["_measures"].append(column)
                layers[layer]["_measure_kinds"].append(kind)
                layers[layer]["_measure_keys"].append(self.kinds[kind].keys[slot])
        results = {
            entry.key: entry.shown | {"_key": entry.key, "stale": entry.withdrawn or None}
            for entry in self.results
        }
        return Description(layers, results)

    def seal(self, writer: Writer, write: Write) -> Write:
        """Complete a write with this catalog, which takes the place of the stored one."""
        write.data[f"{writer.token}/catalog"] = pack(self.plain())
        counts = {
            "layers": len(self.layers),
            "nodes": sum(entry.rows for entry in self.kinds.values()),
            "links": sum(entry.rows for entry in self.layers.values()),
            "results": len(self.results),
        }
        write.phases += self.described.become(self.describe())
        write.phases.append([Step(f"{DATASET} SET d += $counts RETURN 1", {"counts": counts}, 1)])
        if writer.header:
            write.phases.append(steps.delete_data([f"{writer.header['revision']}/catalog"]))
        return write


def datasets(connection: Connection) -> list[Header]:
    """The properties of each whole dataset's node."""
    found = connection.run(
        "MATCH (d:Dataset) WHERE d.interplex_format IS NOT NULL "
        "AND NOT coalesce(d.pending, '') IN ['creating', 'dropping'] "
        "RETURN properties(d) ORDER BY d.name"
    )
    return [header for (header,) in found]


def require(reader: Reader) -> None:
    if not reader.header:
        known = [header["name"] for header in datasets(reader.connection)]
        raise not_found("dataset", reader.dataset, known)
