"""One layer of a network."""

import hashlib
import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from functools import cached_property
from html import escape
from typing import Any, TypedDict, Unpack

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from interplex.core.errors import InputError
from interplex.core.hashing import absorb
from interplex.core.lists import sort_keys
from interplex.core.masks import chosen_rows
from interplex.core.nodes import NodeSet, node_frame
from interplex.core.readonly import ProtectedTable, read_only
from interplex.core.text import TEXT

DEFAULT_LAYER = "links"
Time = int | float | date | datetime


class LayerChanges(TypedDict, total=False):
    """The fields that a changed copy of a layer may be given."""

    name: str
    sources: NodeSet
    targets: NodeSet
    source: np.ndarray
    target: np.ndarray
    weight: np.ndarray
    directed: bool
    attributes: pd.DataFrame
    listed: np.ndarray
    family: str | None
    context: str | None
    source_layer: str | None
    target_layer: str | None
    selection: str | None
    time: Time | None
    derived_from: tuple[str, ...]


@dataclass(frozen=True, eq=False, repr=False)
class Layer:
    """Links from the nodes `sources` to the nodes `targets`, at most one for each pair.

    `sources` and `targets` are one object unless the layer joins two kinds of node. Link `i` joins
    node number `source[i]` of the first to node number `target[i]` of the second. An undirected
    link stands once, either way round. The constructor trusts its arguments: users' data go
    through `Network.from_frames`. A layer never changes, and its arrays are read-only.

    Examples
    --------
    >>> layer = ip.datasets.us_airlines()["AA"]
    >>> layer.directed, layer.source_kind, list(layer.links)
    (False, 'airport', ['source', 'target', 'weight'])
    """

    name: str
    sources: NodeSet
    targets: NodeSet
    source: np.ndarray
    target: np.ndarray
    weight: np.ndarray
    directed: bool = False
    #: Further columns, with a default index and one row for each link, or no columns at all.
    attributes: ProtectedTable = ProtectedTable()  # noqa: RUF009
    #: Numbers in `sources` of the nodes that belong to the layer even without a link.
    listed: np.ndarray = field(default_factory=lambda: np.empty(0, np.int64))
    #: Layers of one `family` share a relationship type, and differ in `context`.
    family: str | None = None
    context: str | None = None
    #: Set where the links lead from the nodes' copies in one layer to their copies in another.
    source_layer: str | None = None
    target_layer: str | None = None
    #: How this part of a stored layer was chosen, as JSON. None for a whole layer.
    selection: str | None = None
    #: When a context holds, as a year or another number, a date or a moment. It orders a family.
    time: Time | None = None
    #: The layers that an aggregate, backbone or projection was made from. Such a layer takes part
    #: in an analysis of a whole network only when it is named.
    derived_from: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        for name in ("source", "target", "weight", "listed"):
            object.__setattr__(self, name, read_only(getattr(self, name)))

    def __len__(self) -> int:
        return len(self.source)

    def __repr__(self) -> str:
        sizes = " to ".join(f"{len(nodes):,} {nodes.kind}" for nodes in self.node_sets)
        direction = "directed" if self.directed else "undirected"
        return f"<Layer {self.name!r}: {len(self):,} {direction} links; nodes: {sizes}>"

    def _repr_html_(self) -> str:
        first = self.keep(np.arange(min(len(self), 10))).links
        return f"<p>{escape(repr(self)[1:-1])}</p>{first.to_html(index=False)}"

    @property
    def source_kind(self) -> str:
        """The kind of the nodes that links lead from."""
        return self.sources.kind

    @property
    def target_kind(self) -> str:
        """The kind of the nodes that links lead to."""
        return self.targets.kind

    @property
    def bipartite(self) -> bool:
        """Whether it joins two kinds of node."""
        return self.source_kind != self.target_kind

    @property
    def couples_layers(self) -> bool:
        """Whether it joins the nodes' copies in two other layers."""
        return self.source_layer != self.target_layer

    @property
    def two_sided(self) -> bool:
        """Whether it joins two kinds of node, or the copies of nodes in two other layers."""
        return self.bipartite or self.couples_layers

    @property
    def ordered(self) -> bool:
        """Whether (a, b) and (b, a) are different pairs."""
        return self.directed or self.two_sided

    @property
    def pair_shape(self) -> tuple[str, str, bool, tuple[str | None, str | None] | None]:
        """Equal for layers that cover the same pairs, and so can overlap."""
        coupling = (self.source_layer, self.target_layer) if self.couples_layers else None
        return self.source_kind, self.target_kind, self.ordered, coupling

    @property
    def node_sets(self) -> tuple[NodeSet, ...]:
        """The nodes of its one kind, or of its two."""
        return (self.sources, self.targets) if self.bipartite else (self.sources,)

    @property
    def nodes(self) -> pd.DataFrame:
        """All the nodes of the layer's kinds, linked or not."""
        return node_frame(self.node_sets)

    @property
    def links(self) -> pd.DataFrame:
        """`source`, `target`, `weight` and the other columns, as in `Network.links`."""
        return with_layer_columns(self.link_table(), [self], self.bipartite)

    def link_table(self) -> pd.DataFrame:
        """Internal: `links` without the columns that describe the layer."""
        links = self.pair_frame(self.source, self.target).assign(weight=self.weight)
        if self.context is not None:
            links["context"] = self.context
        return links.join(self.attributes) if self.attributes.shape[1] else links

    def pair_frame(self, source: np.ndarray, target: np.ndarray) -> pd.DataFrame:
        """Internal: turn pairs of node numbers into the columns `source` and `target` of ids."""
        ids = self.sources.ids.array.take(source), self.targets.ids.array.take(target)
        return pd.DataFrame({"source": ids[0], "target": ids[1]})

    def pair_keys(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Internal: one integer for each pair of numbers, equal where the layer sees one pair."""
        if self.ordered:
            return source.astype(np.int64, copy=False) * len(self.targets) + target
        # The same as least × count + greatest, in one array: fresh memory is dear at this size.
        keys = np.minimum(source, target, dtype=np.int64)
        keys *= len(self.targets) - 1
        keys += source
        keys += target
        return keys

    @cached_property
    def keys(self) -> np.ndarray:
        """The pair key of each link."""
        return read_only(self.pair_keys(self.source, self.target))

    def link_order(self) -> np.ndarray:
        """Internal: an order of the links that the ids alone decide."""
        ends = self.sources.hash_ranks[self.source], self.targets.hash_ranks[self.target]
        return sort_keys(self.pair_keys(*ends))[1]

    def pair_numbers(self, sources: ArrayLike, targets: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
        """Internal: the numbers of ids that are paired in turn. A single id is paired with all."""
        source, target = self.sources.numbers(sources), self.targets.numbers(targets)
        if len(source) != len(target) and 1 not in (len(source), len(target)):
            raise InputError(f"{len(source):,} sources cannot pair with {len(target):,} targets.")
        source, target = np.broadcast_arrays(source, target)
        return source, target

    def end_sums(self, values: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Internal: sum a link value (by default 1) over each source, and over each target."""
        return (
            np.bincount(self.source, values, len(self.sources)),
            np.bincount(self.target, values, len(self.targets)),
        )

    @cached_property
    def role_degrees(self) -> tuple[np.ndarray, np.ndarray]:
        """Each node's links as a source, and as a target. An undirected link counts as both."""
        leaving, arriving = self.end_sums()
        if not self.ordered:
            leaving = arriving = leaving + arriving
        return read_only(leaving), read_only(arriving)

    @property
    def degrees(self) -> dict[str, np.ndarray]:
        """For each kind, the number of links at each node, in either direction."""
        leaving, arriving = self.role_degrees
        if self.bipartite:
            return {self.source_kind: leaving, self.target_kind: arriving}
        return {self.source_kind: leaving + arriving if self.ordered else leaving}

    def members(self, kind: str | None = None) -> np.ndarray:
        """The nodes that have a link in the layer, or are listed for it.

        Parameters
        ----------
        kind : str, optional
            Which of the layer's kinds. By default that of its sources.

        Returns
        -------
        numpy.ndarray
            Their positions among the nodes of that kind.

        Examples
        --------
        >>> net = ip.read_network(pd.DataFrame({"source": ["a"], "target": ["c"]}),
        ...                       pd.DataFrame({"id": ["a", "b", "c"]}))
        >>> net["links"].members().tolist()
        [0, 2]
        """
        kind = self.source_kind if kind is None else kind
        linked = np.flatnonzero(self.degrees[kind])
        return np.union1d(linked, self.listed) if kind == self.source_kind else linked

    def keep(self, links: ArrayLike | slice, **changes: Unpack[LayerChanges]) -> "Layer":
        """The same layer with only some links.

        Parameters
        ----------
        links : array_like
            A boolean for each row of `Layer.links`, or distinct positions in it. A Series of
            booleans is aligned by its index.
        **changes
            Other fields to set, such as `name`.

        Returns
        -------
        Layer

        Examples
        --------
        >>> links = pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"], "weight": [1, 5]})
        >>> layer = ip.read_network(links)["links"]
        >>> layer.keep(layer.weight > 2, name="heavy")
        <Layer 'heavy': 1 undirected links; nodes: 3 node>
        """
        rows, attributes = chosen_rows(links, len(self), "links"), self.attributes
        if attributes.shape[1]:
            attributes = attributes.iloc[rows].reset_index(drop=True)
        kept: dict = {name: getattr(self, name)[rows] for name in ("source", "target", "weight")}
        return replace(self, **{**kept, "attributes": attributes, **changes})

    def with_links(self, source: np.ndarray, target: np.ndarray, **changes: Any) -> "Layer":
        """Internal: the same nodes with other links, of weight 1 unless `weight` is given."""
        fresh = {"weight": np.ones(len(source)), "attributes": None, **changes}
        return replace(self, source=source, target=target, **fresh)

    def fault(self) -> str | None:
        """Internal: how it breaks the rules that the constructor takes on trust, if it does."""
        attributes = self.attributes
        sizes = {
            len(self.target),
            len(self.weight),
            len(attributes if attributes.shape[1] else self),
        }
        if sizes != {len(self)}:
            return "has ends, weights or columns that differ in length"
        for numbers, nodes in ((self.source, self.sources), (self.target, self.targets)):
            if len(numbers) and not 0 <= numbers.min() <= numbers.max() < len(nodes):
                return f"has a link whose end is no node of kind {nodes.kind!r}"
        keys = np.sort(self.keys)
        wrong = {
            "more than once": np.isin(self.keys, keys[1:][keys[1:] == keys[:-1]]),
            "with a weight that is not finite": ~np.isfinite(self.weight),
        }
        if not self.two_sided:
            wrong["which is a self-loop"] = self.source == self.target
        for how, links in wrong.items():
            if links.any():
                at = links.argmax()
                ends = self.sources.mention(self.source[at]), self.targets.mention(self.target[at])
                return f"links {ends[0]} and {ends[1]}, {how}"
        return None

    @cached_property
    def fingerprint(self) -> str:
        """A hash of the nodes, positions, links and weights, whatever their order."""
        first, second = self.sources.id_hashes[self.source], self.targets.id_hashes[self.target]
        if not self.ordered:
            first, second = np.minimum(first, second), np.maximum(first, second)
        links = int(absorb(absorb(first, second), self.weight).sum())
        nodes = [f"{nodes.kind}:{nodes.fingerprint}" for nodes in self.node_sets]
        described = f"{nodes} {int(self.directed)} {len(self)} {links}"
        return hashlib.sha256(described.encode()).hexdigest()[:32]


def with_layer_columns(links: pd.DataFrame, layers: Sequence[Layer], kinds: bool) -> pd.DataFrame:
    """Add a column for each property that some layer does not have by default.

    `links` has the layers' links end to end. Unlike its `attrs`, columns survive a merge or a file.
    """
    properties: dict[str, list[object]] = {
        name: [getattr(layer, name) for layer in layers]
        for name in ["source_kind", "target_kind"] * kinds
        + ["directed", "source_layer", "target_layer", "family", "time"]
    }
    properties["derived_from"] = [
        json.dumps(layer.derived_from, ensure_ascii=False) if layer.derived_from else None
        for layer in layers
    ]
    for name, values in properties.items():
        if any(value is not None and value is not False for value in values):
            # The list of a layer's origins may be long.
            dtypes = {"directed": bool, "time": None, "derived_from": "category"}
            column = pd.Series(values, dtype=dtypes.get(name, TEXT))
            heading = f"layer_{name}" if name in ("family", "time") else name
            links[heading] = column.repeat(list(map(len, layers))).array
    return links
