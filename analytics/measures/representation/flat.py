"""A network as flat arrays: one numbering of all its nodes, and one list of all its links."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from interplex.analytics.kernels.jit import kernel
from interplex.core.errors import InputError, not_found
from interplex.core.ingest.rows import join
from interplex.core.layer import Layer
from interplex.core.lists import sort_keys
from interplex.core.network import Network
from interplex.core.readonly import read_only
from interplex.core.results import Columns
from interplex.core.text import TEXT

#: Tails, heads and weights.
Arcs = tuple[np.ndarray, np.ndarray, np.ndarray]


class FlatNetwork:
    """Nodes are numbered kind after kind, and links layer after layer."""

    def __init__(self, network: Network) -> None:
        self.layers = list(network)
        if not self.layers:
            raise InputError("The network has no layers to measure.")
        self.names = np.array(network.layers, dtype=object)
        self.kinds = network.kinds
        self.kind_rows = _slices({kind: len(nodes) for kind, nodes in self.kinds.items()})
        self.layer_rows = _slices({layer.name: len(layer) for layer in self.layers})
        #: The users' columns that have been read. A stored result is stale once they change.
        self.node_columns: list[str] = []
        self.link_columns: list[str] = []
        self.size = sum(map(len, self.kinds.values()))
        self.source = self._numbers([(layer.source_kind, layer.source) for layer in self.layers])
        self.target = self._numbers([(layer.target_kind, layer.target) for layer in self.layers])

    def _numbers(self, parts: list[tuple[str, np.ndarray]]) -> np.ndarray:
        starts = [self.kind_rows[kind].start for kind, _ in parts]
        moved = [own + by if by else own for (_, own), by in zip(parts, starts, strict=True)]
        # A lone layer lends its own array, and kernels compile anew for one that is read-only.
        return read_only(join(moved, np.int64).astype(np.int64, copy=False))

    def per_link(self, values: list | np.ndarray) -> np.ndarray:
        """Repeat each layer's value for each of its links."""
        return np.repeat(values, [len(layer) for layer in self.layers])

    @cached_property
    def layer(self) -> np.ndarray:
        return self.per_link(np.arange(len(self.layers)))

    @cached_property
    def directed(self) -> np.ndarray:
        return self.per_link([layer.directed for layer in self.layers])

    @cached_property
    def between(self) -> np.ndarray:
        """Whether each link is an inter-layer link."""
        return self.per_link([layer.two_sided for layer in self.layers])

    @cached_property
    def weight(self) -> np.ndarray:
        return np.concatenate([layer.weight for layer in self.layers], dtype=float)

    def weights(self, weighted: bool) -> np.ndarray:
        """The weights, which must not be negative, or ones."""
        if not weighted:
            return np.ones(len(self.source))
        self.require(self.weight >= 0, "has negative weights, which this measure cannot use")
        return self.weight

    def node_column(self, name: str) -> pd.Series:
        """A column of the nodes. Kinds that lack it have gaps."""
        tables = [nodes.table for nodes in self.kinds.values()]
        if not any(name in table for table in tables):
            raise not_found("column of the nodes", name, {c: 0 for t in tables for c in t})
        self.node_columns.append(name)
        return pd.concat([table.filter([name]) for table in tables])[name]

    def link_column(self, layer: Layer, name: str) -> np.ndarray:
        """A numeric column of a layer's links."""
        self.link_columns.append(name)
        return layer.attributes[name].to_numpy(dtype=float, na_value=np.nan)

    def require(self, holds: np.ndarray, fault: str) -> None:
        """Name the layer of the first link for which something does not hold."""
        if not holds.all():
            raise InputError(f"Layer {self.names[self.layer[holds.argmin()]]!r} {fault}.")

    def node_sums(self, values: np.ndarray | None = None) -> np.ndarray:
        """Sum a link value, by default 1, over the links at each node."""
        leaving = np.bincount(self.source, values, self.size)
        return leaving + np.bincount(self.target, values, self.size)

    def by_layer(self, values: np.ndarray | None = None) -> sparse.csr_array:
        """The same sums for each layer apart, as a matrix of nodes by layers."""
        width = len(self.layers)
        cells, cell = distinct(
            np.concatenate([self.source, self.target]) * width + np.tile(self.layer, 2)
        )
        sums = np.bincount(cell, None if values is None else np.tile(values, 2)).astype(float)
        return sparse.csr_array((sums, np.divmod(cells, width)), shape=(self.size, width))

    @cached_property
    def listed(self) -> tuple[np.ndarray, np.ndarray]:
        """The nodes that layers list even without a link, and those layers."""
        nodes = self._numbers([(layer.source_kind, layer.listed) for layer in self.layers])
        counts = [len(layer.listed) for layer in self.layers]
        return nodes, np.repeat(np.arange(len(counts)), counts)

    @cached_property
    def member(self) -> np.ndarray:
        """Whether each node is a member of some layer."""
        member = _touched(self.source, self.target, self.size)
        member[self.listed[0]] = True
        return member

    @cached_property
    def by_id(self) -> np.ndarray:
        """The nodes in an order that no file or database can change, for random draws."""
        kinds = sorted(self.kinds)
        return np.concatenate([self.kind_rows[k].start + self.kinds[k].by_hash for k in kinds])

    @cached_property
    def id_rank(self) -> np.ndarray:
        """Each node's place in `by_id`."""
        rank = np.empty(self.size, np.int64)
        rank[self.by_id] = np.arange(self.size)
        return rank

    @property
    def members(self) -> np.ndarray:
        return self.by_id[self.member[self.by_id]]

    def members_only(self, values: np.ndarray) -> np.ndarray:
        return np.where(self.member, values, np.nan)

    @cached_property
    def arcs(self) -> np.ndarray:
        """The link of each arc: every link forwards, then the undirected ones backwards."""
        return np.concatenate([np.arange(len(self.source)), np.flatnonzero(~self.directed)])

    def arc_ends(self, source: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Turn a value at each end of each link into values at the tail and head of each arc."""
        back = ~self.directed
        return np.concatenate([source, target[back]]), np.concatenate([target, source[back]])

    def layers_of(self, kind: str) -> np.ndarray:
        """The numbers of the layers whose links can touch a kind of node."""
        return np.flatnonzero(
            [kind in (each.source_kind, each.target_kind) for each in self.layers]
        )

    @cached_property
    def kind(self) -> np.ndarray:
        """The position of each node's kind."""
        return np.repeat(np.arange(len(self.kinds)), list(map(len, self.kinds.values())))

    def label(self, nodes: np.ndarray) -> Columns:
        """The columns `id` and `kind` of some nodes, and `name` where ids are only numbers."""
        kinds = self.kinds.values()

        def taken(parts: list[pd.Index]) -> Any:
            return (parts[0].append(parts[1:]) if parts[1:] else parts[0]).array.take(nodes)

        columns = {
            "id": taken([each.ids for each in kinds]),
            "kind": names_at(list(self.kinds), self.kind[nodes]),
        }
        if any(each.name_column for each in kinds):
            columns["name"] = taken([each.labels for each in kinds])
        return columns


class LinkedPairs:
    """The distinct pairs of nodes that some layer links, by default whatever the direction."""

    def __init__(self, flat: FlatNetwork, ordered: bool = False) -> None:
        low, high = flat.source, flat.target
        if not ordered:
            low, high = np.minimum(low, high), np.maximum(low, high)
        self._flat, [first, *others] = flat, flat.layers
        if others or (first.ordered and not first.bipartite and not ordered):
            keys, self.of_link = distinct(low * flat.size + high)
            low, high = np.divmod(keys, max(flat.size, 1))
        else:
            # A layer has at most one link for each of its pairs.
            self.of_link = np.arange(len(low))
        self.low, self.high = low, high

    def __len__(self) -> int:
        return len(self.low)

    @cached_property
    def layers(self) -> sparse.csr_array:
        """A matrix of pairs by layers, with a 1 where the layer links the pair."""
        cells = self.of_link, self._flat.layer
        shape = len(self), len(self._flat.layers)
        matrix = sparse.csr_array((np.ones(len(self.of_link)), cells), shape=shape)
        matrix.data[:] = 1
        return matrix

    @cached_property
    def degrees(self) -> np.ndarray:
        """The number of other nodes that each is paired with."""
        return _degrees(read_only(self.low), read_only(self.high), self._flat.size)

    def node_sums(self, values: np.ndarray) -> np.ndarray:
        """Sum a value over the pairs that join each node to another."""
        values, size = values * (self.low != self.high) * 1.0, self._flat.size
        return np.bincount(self.low, values, size) + np.bincount(self.high, values, size)


def names_at(names: list[str], positions: np.ndarray) -> np.ndarray:
    """A column of names, made without a Python string for each row."""
    return pd.array(names, dtype=TEXT).take(positions)


def named_pairs(layer: Layer, source: np.ndarray, target: np.ndarray) -> pd.DataFrame:
    """`source` and `target`, and `source_name` and `target_name` where ids are only numbers."""
    pairs = layer.pair_frame(source, target)
    for end, nodes, numbers in (
        ("source", layer.sources, source),
        ("target", layer.targets, target),
    ):
        if nodes.name_column:
            pairs[f"{end}_name"] = nodes.labels.array.take(numbers)
    return pairs


def distinct(keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct keys in order, and each key's place among them. Small keys need no sort."""
    bound = keys.max(initial=0) + 1
    if bound > 8 * len(keys):
        keys, order = sort_keys(keys)
        fresh, place = np.ones(len(keys), bool), np.empty_like(order)
        fresh[1:] = keys[1:] != keys[:-1]
        place[order] = np.cumsum(fresh) - 1
        return keys[fresh], place
    place = np.zeros(bound, dtype=np.int64)
    place[keys] = 1
    found = np.flatnonzero(place)
    place[found] = np.arange(len(found))
    return found, place[keys]


def unsorted_matrix(arcs: list[Arcs], size: int) -> sparse.csr_array:
    """A square matrix whose rows keep their cells as given, repeats too. Products need no more."""
    rows, columns, values = zip(*arcs, strict=True)
    places = np.concatenate(rows, dtype=np.int32), np.concatenate(columns, dtype=np.int32)
    cells = sparse.coo_array((np.concatenate(values), places), (size, size))
    # SciPy sorts and merges the cells unless it believes that they already are.
    cells.has_canonical_format = True
    return cells.tocsr()


@kernel
def _touched(source: np.ndarray, target: np.ndarray, size: int) -> np.ndarray:
    touched = np.zeros(size, np.bool_)
    for link in range(len(source)):
        touched[np.uint64(source[link])] = touched[np.uint64(target[link])] = True
    return touched


@kernel
def _degrees(low: np.ndarray, high: np.ndarray, size: int) -> np.ndarray:
    degrees = np.zeros(size, np.int64)
    for pair in range(len(low)):
        degrees[np.uint64(low[pair])] += low[pair] != high[pair]
        degrees[np.uint64(high[pair])] += low[pair] != high[pair]
    return degrees


@kernel
def group(keys: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """A stable counting sort: `order[start[k]:start[k + 1]]` are the positions that hold key k."""
    start = np.zeros(count + 2, np.int64)
    for key in keys:
        start[key + 2] += 1
    for key in range(count):
        start[key + 2] += start[key + 1]
    order = np.empty(len(keys), np.int64)
    for position, key in enumerate(keys):
        order[start[key + 1]] = position
        start[key + 1] += 1
    return start[:-1], order


def _slices(sizes: dict[str, int]) -> dict[str, slice]:
    stops = np.cumsum(list(sizes.values())).tolist()
    return {name: slice(stop - sizes[name], stop) for name, stop in zip(sizes, stops, strict=True)}
