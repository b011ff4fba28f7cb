"""The multilayer modularity, against degrees alone or against fitted ensembles."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from interplex.analytics.kernels.parallel import map_tasks
from interplex.analytics.measures.community import leiden
from interplex.analytics.measures.findings import ratio, unit_of
from interplex.analytics.measures.null_model import Expectation
from interplex.analytics.measures.representation.copies import Copies
from interplex.analytics.measures.representation.flat import Arcs, distinct, unsorted_matrix

#: The search ends when a round adds less than this to the modularity.
_ENOUGH = 1e-3


@dataclass(frozen=True, eq=False)
class Modularity:
    """Scores and seeks partitions, which give each copy a label."""

    copies: Copies
    weight: np.ndarray
    #: Infinity keeps a node's copies together, and leaves couplings out of the score.
    coupling: float
    ordinal: bool
    #: What the fits expect, by the positions of their layers. Other layers go by their degrees.
    nulls: dict[int, Expectation]

    def score(self, labels: np.ndarray, resolution: float) -> float:
        """The search sees only a sample of each fit's probabilities, but this uses them all."""
        inside = sum(value @ (labels[a] == labels[b]) for a, b, value in self._observed)
        expected = leiden.product_null(self._masses_of(labels), self._partner)
        for number, null in self.nulls.items():
            source, target = self.copies.at_ends(number)
            # A node that has no copy in the layer is a community of its own.
            alone = len(labels) + 2 * np.arange(max(len(source), len(target)))
            padded = np.r_[labels, 0]
            expected += null.within(
                np.where(source >= 0, padded[source], alone[: len(source)]),
                np.where(target >= 0, padded[target], alone[: len(target)] + 1),
            )
        return ratio(inside - resolution * expected, self._total)

    def best(self, resolutions: list[float], rngs: list[np.random.Generator]) -> np.ndarray:
        """The best of a search for each generator, which goes on at each resolution in turn."""
        vertex = self._vertices()
        objectives = [self._objective(vertex, resolution) for resolution in resolutions]

        def search(_: None, rng: np.random.Generator) -> tuple[float, np.ndarray]:
            found = 0.0, np.arange(len(objectives[0]))
            for objective in objectives:
                found = leiden.search(objective, found[1], _ENOUGH * self._total, rng)
            return found

        return max(map_tasks(search, None, rngs), key=lambda found: found[0])[1][vertex]

    def _vertices(self) -> np.ndarray:
        """The vertex of each copy, numbered alike whatever the order of the nodes and layers."""
        if self.coupling == np.inf:
            return distinct(self.copies.flat.id_rank[self.copies.node])[1]
        return self.copies.rank

    def _objective(self, vertex: np.ndarray, resolution: float) -> leiden.Objective:
        size, vertex = vertex.max(initial=-1) + 1, vertex.astype(np.int32)
        arcs = [(vertex[a], vertex[b], value) for a, b, value in self._observed]
        for number, null in self.nulls.items():
            *pair, value = null.sample
            a, b = (copy[end] for copy, end in zip(self.copies.at_ends(number), pair, strict=True))
            both = (a >= 0) & (b >= 0)
            arcs.append((vertex[a[both]], vertex[b[both]], -resolution * value[both]))
        # Transposing sorts each row, so that the order of the links cannot steer the search.
        graph = unsorted_matrix(arcs + [(b, a, value) for a, b, value in arcs], size).T.tocsr()
        masses = self._masses_of(vertex)
        masses = masses._replace(value=masses.value * np.sqrt(resolution))
        return leiden.Objective(leiden.Rows.of(graph), masses, self._partner)

    def _masses_of(self, labels: np.ndarray) -> leiden.Rows:
        count, slots = labels.max(initial=-1) + 1, np.arange(len(self._partner))
        return self._masses.summed(labels.astype(np.int64), int(count), slots)

    @cached_property
    def _observed(self) -> list[Arcs]:
        """The links and the couplings, in a unit that keeps their products finite."""
        copies = self.copies
        arcs = [(copies.source, copies.target, self.weight)]
        if 0 < self.coupling < np.inf and copies.per_node.max(initial=0) > 1:
            first, second = copies.coupled(self.ordinal)
            arcs.append((first, second, np.full(len(first), float(self.coupling))))
        unit = 1.0 if self.nulls else max(unit_of(value) for *_, value in arcs)
        return [(a, b, value / unit) for a, b, value in arcs]

    @cached_property
    def _total(self) -> float:
        return sum(value.sum() for *_, value in self._observed)

    @cached_property
    def _slots(self) -> tuple[np.ndarray, np.ndarray]:
        """Each layer's slot for leaving and for arriving. They differ where pairs are ordered."""
        ordered = np.array([layer.ordered for layer in self.copies.flat.layers])
        arriving = np.cumsum(1 + ordered) - 1
        return arriving - ordered, arriving

    @cached_property
    def _partner(self) -> np.ndarray:
        leaving, arriving = self._slots
        partner = np.empty(arriving[-1] + 1, np.int64)
        partner[leaving], partner[arriving] = arriving, leaving
        return partner

    @cached_property
    def _masses(self) -> leiden.Rows:
        """Masses whose products are k·k/2m, or k_out·k_in/m where a layer's pairs are ordered."""
        copies, flat, weight = self.copies, self.copies.flat, self._observed[0][2]
        (leaving, arriving), slots = self._slots, len(self._partner)
        ends = (copies.source, leaving), (copies.target, arriving)
        cells, cell = distinct(
            np.concatenate([end * slots + flat.per_link(slot) for end, slot in ends])
        )
        row, slot = np.divmod(cells, slots)
        strength = np.bincount(cell, np.tile(weight, 2))
        scale = ratio(1.0, np.sqrt(np.bincount(slot, strength, slots)), 0.0)
        scale[np.r_[leaving[list(self.nulls)], arriving[list(self.nulls)]]] = 0
        masses = sparse.csr_array((strength * scale[slot], (row, slot)), (len(copies), slots))
        masses.eliminate_zeros()
        return leiden.Rows.of(masses)
