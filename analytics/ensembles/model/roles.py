"""Which nodes take part in a model, and in which roles."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from interplex.analytics.ensembles.model.design import MANY_ROLES, Design
from interplex.core.layer import Layer
from interplex.core.spaces import Space, target_offset


@dataclass(frozen=True, eq=False)
class Roles:
    """The nodes that can be a link's source, and those that can be its target.

    The rest have θ = 0, and cost nothing. In an undirected layer the two are one array.
    """

    layer: Layer
    sources: np.ndarray
    targets: np.ndarray

    @classmethod
    def where(cls, layer: Layer, as_source: np.ndarray, as_target: np.ndarray) -> "Roles":
        """From a degree, or a flag, for each node in either role."""
        if layer.ordered:
            return cls(layer, np.flatnonzero(as_source > 0), np.flatnonzero(as_target > 0))
        nodes = np.flatnonzero(as_source > 0)
        return cls(layer, nodes, nodes)

    @classmethod
    def linked_in(cls, layers: Sequence[Layer]) -> "Roles":
        roles = zip(*(layer.role_degrees for layer in layers), strict=True)
        return cls.where(layers[0], *(reduce(np.add, role) for role in roles))

    @classmethod
    def everyone(cls, layer: Layer) -> "Roles":
        return cls.where(layer, np.ones(len(layer.sources)), np.ones(len(layer.targets)))

    def in_order_of_ids(self) -> "Roles":
        """In an order that no file or database can change, and so no estimate depends on."""
        layer = self.layer
        sources = self.sources[np.argsort(layer.sources.hash_ranks[self.sources])]
        if not layer.ordered:
            return Roles(layer, sources, sources)
        targets = self.targets[np.argsort(layer.targets.hash_ranks[self.targets])]
        return Roles(layer, sources, targets)

    def in_order_of(self, space: Space | None) -> "Roles":
        """With many roles, put neighbours in space side by side, so that they share caches."""
        if space is None or len(self.sources) + len(self.targets) < MANY_ROLES:
            return self
        sources = _in_strips(self.sources, space.coordinates[self.sources])
        if not self.layer.ordered:
            return Roles(self.layer, sources, sources)
        at = space.coordinates[self.targets + target_offset(self.layer)]
        return Roles(self.layer, sources, _in_strips(self.targets, at))

    def bare_design(self) -> Design:
        """The design of the degree-only model."""
        layer = self.layer
        if not layer.ordered:
            return Design(self.sources)
        nodes = np.r_[self.sources, self.targets + target_offset(layer)]
        return Design(nodes, len(self.sources), not layer.two_sided)

    @property
    def first_target(self) -> int:
        return len(self.sources) if self.layer.ordered else 0

    @cached_property
    def of_source(self) -> np.ndarray:
        """For each node, its role as a source, or -1."""
        return _positions(self.sources, len(self.layer.sources), 0)

    @cached_property
    def of_target(self) -> np.ndarray:
        if not self.layer.ordered:
            return self.of_source
        return _positions(self.targets, len(self.layer.targets), self.first_target)

    def to_nodes(self, first: np.ndarray, second: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Turn pairs of roles into pairs of node numbers."""
        return self.sources.take(first), self.targets.take(second - np.uint32(self.first_target))

    def collect(self, as_source: np.ndarray, as_target: np.ndarray) -> np.ndarray:
        """Turn values of the nodes in either role into values of the roles."""
        if not self.layer.ordered:
            return as_source[self.sources]
        return np.r_[as_source[self.sources], as_target[self.targets]]

    def hand_out(self, values: np.ndarray, absent: float) -> tuple[np.ndarray, np.ndarray]:
        """The inverse of `collect`."""
        padded = np.append(values, absent)
        return padded.take(self.of_source), padded.take(self.of_target)


def _in_strips(nodes: np.ndarray, coordinates: np.ndarray) -> np.ndarray:
    strips = np.array_split(np.argsort(coordinates[:, 0]), int(len(nodes) ** 0.5) // 16 + 1)
    return nodes[np.concatenate([strip[np.argsort(coordinates[strip, -1])] for strip in strips])]


def _positions(nodes: np.ndarray, count: int, start: int) -> np.ndarray:
    positions = np.full(count, -1)
    positions[nodes] = np.arange(start, start + len(nodes))
    return positions
