"""A layer as one undirected graph, and its strongest tree."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import minimum_spanning_tree

from interplex.core.layer import Layer
from interplex.core.lists import heaviest_first


class Graph(NamedTuple):
    """Undirected links between the nodes 0 to `size` − 1."""

    source: np.ndarray
    target: np.ndarray
    weight: np.ndarray
    size: int

    def node_sums(self, values: np.ndarray | None = None) -> np.ndarray:
        """Sum a link value (by default 1) at each node."""
        return np.add(*(np.bincount(end, values, self.size) for end in (self.source, self.target)))

    def matrix(self, values: np.ndarray) -> sparse.csr_array:
        """A matrix with one entry for each link."""
        return sparse.csr_array((values, (self.source, self.target)), (self.size, self.size))

    def strongest_first(self) -> np.ndarray:
        """The links by falling weight. Ties go by their ends, so row order does not matter."""
        ends = np.maximum(self.source, self.target), np.minimum(self.source, self.target)
        return heaviest_first(self.weight, ends[1] * self.size + ends[0])


def graph_of(layer: Layer) -> Graph:
    """Number the linked nodes in the order of their ids, which no file or database can change.

    Where pairs are ordered, a node counts once as a source and once as a target.
    """
    ranks = np.argsort(layer.sources.ids.argsort())
    source = ranks[layer.source]
    if layer.ordered:
        ranks = np.argsort(layer.targets.ids.argsort()) + len(layer.sources)
    return compact(source, ranks[layer.target], layer.weight.astype(float))


def compact(source: np.ndarray, target: np.ndarray, weight: np.ndarray) -> Graph:
    """Leave out the nodes without a link, and number the others in the same order."""
    linked = np.zeros(max(source.max(), target.max()) + 1, bool)
    linked[source] = linked[target] = True
    number = np.cumsum(linked) - 1
    return Graph(number[source], number[target], weight, int(linked.sum()))


def spanning_links(graph: Graph) -> np.ndarray:
    """The positions of the links in a maximum spanning forest."""
    order = graph.strongest_first()
    rank = np.empty(len(order))
    rank[order] = np.arange(1, len(order) + 1)
    return order[minimum_spanning_tree(graph.matrix(rank)).data.astype(np.int64) - 1]
