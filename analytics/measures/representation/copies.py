"""The supra-graph, whose vertices are the copies of nodes in layers."""

from collections import defaultdict
from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from interplex.analytics.measures.representation.flat import (
    Arcs,
    FlatNetwork,
    distinct,
    names_at,
    unsorted_matrix,
)
from interplex.analytics.measures.representation.times import by_family, by_time
from interplex.core.errors import InputError
from interplex.core.layer import Layer
from interplex.core.lists import pairs_within, sort_keys
from interplex.core.results import Columns

MOST_COUPLINGS = 100_000_000


class Copies:
    """One copy of a node for each layer that it is a member of, numbered layer after layer.

    A link between two kinds ends, on each side, in that kind's layer. Where the kind has no layer
    or several (in the link's context), it ends at copies of its own.
    """

    def __init__(self, flat: FlatNetwork, all_nodes: bool = False) -> None:
        self.flat = flat
        homes = _homes(flat.layers)
        own = [layer.name for layer in flat.layers if not layer.two_sided]
        self.names = list(dict.fromkeys([*own, *(name for pair in homes for name in pair)]))
        first = {name: number * flat.size for number, name in enumerate(self.names)}
        #: For each layer, what its two ends add to a node's number to make the key of its copy.
        self._shift = np.array([[first[name] for name in pair] for pair in homes])
        if len(self.names) == 1 and flat.member.all():
            self._keys = self.node = np.arange(flat.size)
            self.layer = np.zeros_like(self.node)
            self.source, self.target = flat.source, flat.target
            return
        listed, listing = flat.listed
        keys = [
            ends + flat.per_link(shifts) if shifts.any() else ends
            for ends, shifts in zip((flat.source, flat.target), self._shift.T, strict=True)
        ]
        keys.append(listed + self._shift[listing, 0])
        if all_nodes:
            keys += [nodes for number in range(len(homes)) for nodes in self._possible(number)]
        self._keys, copy = distinct(np.concatenate(keys))
        self.layer, self.node = np.divmod(self._keys, max(flat.size, 1))
        links = len(flat.source)
        self.source, self.target = copy[:links], copy[links : 2 * links]

    def __len__(self) -> int:
        return len(self.node)

    def _possible(self, number: int) -> list[np.ndarray]:
        layer = self.flat.layers[number]
        rows = [self.flat.kind_rows[kind] for kind in (layer.source_kind, layer.target_kind)]
        return [
            np.arange(row.start, row.stop) + shift
            for row, shift in zip(rows, self._shift[number], strict=True)
        ]

    def at_ends(self, number: int) -> list[np.ndarray]:
        """The copy of each possible source of a layer, and of each possible target, or -1."""
        index = pd.Index(self._keys)
        return [index.get_indexer(keys) for keys in self._possible(number)]

    @cached_property
    def per_node(self) -> np.ndarray:
        return np.bincount(self.node, minlength=self.flat.size)

    @cached_property
    def rank(self) -> np.ndarray:
        """Each copy's place in an order that the names of its layer and its node alone decide."""
        layer, node = np.argsort(np.argsort(self.names)), self.flat.id_rank
        return distinct(layer[self.layer] * self.flat.size + node[self.node])[1]

    def node_sums(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.node, values, self.flat.size)

    def coupled(self, ordinal: bool) -> tuple[np.ndarray, np.ndarray]:
        """Each pair of copies of one node.

        If `ordinal`, only a copy and the node's next one in its family, and the copies of one time.
        A layer without a time, among others that have one, is of every time.
        """
        if not ordinal:
            return _all_pairs(self.node)
        family, step = (each[self.layer] for each in self._places())
        timed, always = np.flatnonzero(step >= 0), np.flatnonzero(step < 0)
        count = len(self.names) + 1
        keys, order = sort_keys(((self.node * count + family) * count + step)[timed])
        first = np.flatnonzero(np.diff(keys // count) == 0)
        pairs = [
            (timed[order[first]], timed[order[first + 1]]),
            _all_pairs(self.node * count + step + 1),
        ]
        if len(always):
            _check_couplings(self.per_node[self.node[always]].sum())
            ones = np.ones(len(self), bool)
            of_node = sparse.csr_array((ones, (np.arange(len(self)), self.node)))
            rows, columns = (of_node[always] @ of_node[timed].T).nonzero()
            pairs.append((always[rows], timed[columns]))
        first, second = map(np.concatenate, zip(*pairs, strict=True))
        return first, second

    def _places(self) -> tuple[np.ndarray, np.ndarray]:
        """For each layer of copies, the number of its family, and that of its time or -1."""
        number = {name: k for k, name in enumerate(self.names)}
        at = by_time(layer for layer in self.flat.layers if layer.name in number)
        family = np.zeros(len(number), np.int64)
        if not at:
            return family, np.arange(len(number))
        step = np.full(len(number), -1)
        families: dict[str | None, int] = {}
        for place, own in enumerate(at.values()):
            for key, layer in by_family(own).items():
                family[number[layer.name]] = families.setdefault(key, len(families))
                step[number[layer.name]] = place
        return family, step

    def arcs(self, weight: np.ndarray, coupling: float, ordinal: bool) -> list[Arcs]:
        """The links forwards, the undirected ones backwards, and any couplings both ways."""
        source, target = self.source.astype(np.int32), self.target.astype(np.int32)
        directed = self.flat.directed
        back = ~directed if directed.any() else slice(None)
        arcs = [(source, target, weight), (target[back], source[back], weight[back])]
        if coupling:
            first, second = self.coupled(ordinal)
            couplings = np.full(len(first), float(coupling))
            arcs += [(first, second, couplings), (second, first, couplings)]
        return arcs

    def matrix(self, weight: np.ndarray, coupling: float, ordinal: bool) -> sparse.csr_array:
        """The supra-adjacency matrix, from rows to columns."""
        return unsorted_matrix(self.arcs(weight, coupling, ordinal), len(self))

    def labels(self) -> Columns:
        return self.flat.label(self.node) | {"layer": names_at(self.names, self.layer)}


def _all_pairs(groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pair of places that hold the same number."""
    groups, order = sort_keys(groups)
    sizes = np.diff(np.flatnonzero(np.diff(groups, prepend=-1, append=-1)))
    _check_couplings((sizes * (sizes - 1) // 2).sum())
    first, second = pairs_within(groups)
    return order[first], order[second]


def _check_couplings(count: int) -> None:
    if count > MOST_COUPLINGS:
        raise InputError(
            f"Coupling the copies of each node takes {count:,} links, and the limit is "
            f"{MOST_COUPLINGS:,}. Choose fewer layers, or ordinal coupling."
        )


def _homes(layers: list[Layer]) -> list[tuple[str, str]]:
    """The layers in which each layer's sources and targets have their copies."""
    within = defaultdict(list)
    for layer in layers:
        if not layer.two_sided:
            within[layer.source_kind, layer.context].append(layer.name)

    def home(layer: Layer, kind: str, named: str | None) -> str:
        candidates = within[kind, layer.context]
        return named or (candidates[0] if len(candidates) == 1 else layer.name)

    return [
        (
            home(layer, layer.source_kind, layer.source_layer),
            home(layer, layer.target_kind, layer.target_layer),
        )
        for layer in layers
    ]
