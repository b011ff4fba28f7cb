"""The absent pairs that are worth scoring, and what is known of each."""

import warnings
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from interplex.analytics.ensembles.fitted.fit import Fit
from interplex.analytics.ensembles.fitted.ranking import MOST_LISTED
from interplex.analytics.ensembles.fitting import fit
from interplex.analytics.measures.representation.flat import FlatNetwork, distinct
from interplex.analytics.prediction.neighbourhoods import Neighbourhoods
from interplex.core.errors import FitError, InterplexWarning
from interplex.core.layer import Layer
from interplex.core.network import Network
from interplex.core.spaces import has_positions, space_of, target_offset

#: Each source of candidates gives about this many pairs, or between these for each link.
_PAIRS, _PER_LINK = 200_000, (2, 40)
#: Ranking needs no more of the ensemble than this.
_TOLERANCE = 1e-3
_LEAST_CHANCE = 1e-9


@dataclass(frozen=True, eq=False)
class Candidates:
    """Absent pairs of a layer, by node number, in an order that the ids alone decide."""

    source: np.ndarray
    target: np.ndarray
    #: The ensemble's probability.
    p: np.ndarray
    #: Amounts that are 0 or more, or NaN where unknown. The ensemble's odds come first.
    features: dict[str, np.ndarray]


class Evidence:
    """What the other layers and the positions say of a layer's pairs, whichever links are known."""

    def __init__(self, layer: Layer, others: list[Layer], top: int, beyond: float | None) -> None:
        self._layer, self._top, self._beyond = layer, top, beyond
        self._space = space_of(layer) if beyond is not None or has_positions(layer) else None
        flat = FlatNetwork(Network((), [layer, *others]))
        # Vertices are all the nodes of every kind, numbered by their ids' hashes.
        self._size, self._node, vertex = flat.size, flat.by_id, flat.id_rank
        self._rows = flat.kind_rows[layer.source_kind], flat.kind_rows[layer.target_kind]
        self._vertex = [vertex[rows] for rows in self._rows]
        # Two vertices can be linked if their sides sum to 0.
        self._sides = np.full(flat.size, 2)
        for vertices, side in zip(self._vertex, (1, -1), strict=True):
            self._sides[vertices] = side * layer.bipartite

        links = vertex[np.array([flat.source, flat.target])]
        self._other_links = links[:, len(layer) :]
        self._other_degree = np.bincount(self._other_links.ravel(), minlength=flat.size)
        # Links that this layer could have too. For a directed one, undirected links go both ways.
        owner = flat.layer
        if layer.ordered and not layer.bipartite:
            links, owner = np.array(flat.arc_ends(*links)), owner[flat.arcs]
        possible = (owner > 0) & (self._sides[links].sum(axis=0) == 0)
        self._parallel, self._parallel_layer = links[:, possible], owner[possible]

    def candidates(self, known: Layer) -> Candidates:
        """The pairs that the ensemble, the neighbourhoods or another layer favour."""
        per_link = np.clip(_PAIRS / len(known), *_PER_LINK)
        ensemble = _ensemble(known, spatial=self._space is not None)
        listed = min(max(int(per_link * len(known)), 2 * self._top), MOST_LISTED)
        likely = self._vertices(*ensemble.likeliest_absent(listed, self._beyond))
        pairs, features = self._near_pairs(known, likely, per_link)
        one_way = known.ordered and not known.bipartite
        if one_way:
            pairs = np.hstack([pairs, pairs[::-1]])
            features = {name: np.tile(values, 2) for name, values in features.items()}

        source, target = self._numbers(pairs)
        present = pd.Index(known.keys)
        kept = present.get_indexer(known.pair_keys(source, target)) < 0
        kept &= self.in_range(source, target) & (pairs[0] != pairs[1])
        source, target = source[kept], target[kept]
        p = ensemble.pair_probability(source, target)
        odds = np.maximum(p, _LEAST_CHANCE) / (1 + _TOLERANCE - p)
        features = {"ensemble": odds} | {name: values[kept] for name, values in features.items()}

        leaving, arriving = known.role_degrees
        features |= self._of_ends("degree", leaving[source], arriving[target])
        if self._space is not None:
            features["distance"] = self._space.between(source, target + target_offset(known))
        if one_way:
            features |= self._of_ends("opposite_degree", arriving[source], leaving[target])
            features["returned_links"] = np.isin(known.pair_keys(target, source), known.keys) * 1.0
        if self._other_links.size:
            ends = self._vertices(source, target)
            features |= self._of_ends("other_degree", *self._other_degree[ends])
        if self._parallel.size:
            features |= self._in_other_layers(known, known.pair_keys(source, target))
        return Candidates(source, target, p, features)

    def in_range(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """Whether each pair is as far apart as the user asked."""
        if self._space is None or self._beyond is None:
            return np.ones(len(source), bool)
        return self._space.between(source, target + target_offset(self._layer)) >= self._beyond

    def _vertices(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        return np.array([self._vertex[0][source], self._vertex[1][target]])

    def _numbers(self, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Pairs of vertices as sources and targets. Between two kinds they may be turned round."""
        first, second = self._node[np.where(self._sides[pairs[0]] < 0, pairs[::-1], pairs)]
        return first - self._rows[0].start, second - self._rows[1].start

    def _near_pairs(
        self, known: Layer, likely: np.ndarray, per_link: float
    ) -> tuple[np.ndarray, dict[str, np.ndarray]]:
        """The pairs that are likely, near or linked anywhere, and their paths, as if undirected."""
        links = self._vertices(known.source, known.target)
        own = Neighbourhoods(links, self._size)
        quota = np.ceil(per_link * (own.degree + own.degree.mean()) / 4).astype(np.int64)
        quota = np.minimum(quota, self._size) * (own.degree > 0)
        given, _ = self._unordered(np.hstack([likely, links, self._parallel]))
        pairs, sums = own.nearness(given, quota, self._sides)
        pairs, rows = self._unordered(pairs)
        features = {name: values[rows] for name, values in sums.items()}
        if self._other_links.size:
            whole = Neighbourhoods(np.hstack([links, self._other_links]), self._size)
            _, sums = whole.nearness(pairs, np.zeros_like(quota), self._sides)
            for name in ("resource_allocation", "paths_of_three"):
                features[f"{name}_in_all"] = sums[name]
        return pairs, features

    def _unordered(self, pairs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distinct pairs in order, lower vertex first, and a place where each was given."""
        keys, place = distinct(pairs.min(axis=0) * self._size + pairs.max(axis=0))
        rows = np.empty(len(keys), np.int64)
        rows[place] = np.arange(len(place))
        return np.array(np.divmod(keys, self._size)), rows

    def _of_ends(self, name: str, source: np.ndarray, target: np.ndarray) -> dict[str, np.ndarray]:
        if not self._layer.ordered:
            source, target = np.minimum(source, target), np.maximum(source, target)
        return {f"first_{name}": source, f"second_{name}": target}

    def _in_other_layers(self, known: Layer, keys: np.ndarray) -> dict[str, np.ndarray]:
        """How many other layers link each pair, and the same with each weighed by its likeness."""
        (source, target), layer = self._numbers(self._parallel), self._parallel_layer
        theirs = known.pair_keys(source, target)
        # Likeness is the share that this layer has too, of the other's links among its nodes.
        possible = (known.role_degrees[0][source] > 0) & (known.role_degrees[1][target] > 0)
        likeness = np.bincount(layer, np.isin(theirs, known.keys)) / (
            np.bincount(layer, possible) + 2
        )
        row = pd.Index(keys).get_indexer(theirs)
        row, layer = row[row >= 0], layer[row >= 0]
        return {
            "other_layers": np.bincount(row, minlength=len(keys)),
            "like_layers": np.bincount(row, likeness[layer], len(keys)),
        }


def _ensemble(known: Layer, spatial: bool) -> Fit:
    with warnings.catch_warnings():
        # A fit that is no null model may still rank, and the hidden links show how well.
        warnings.simplefilter("ignore", InterplexWarning)
        if spatial:
            with suppress(FitError):
                return fit(known, "binned", reciprocity=False, skip_unplaced=True, tol=_TOLERANCE)
        return fit(known, "degree", reciprocity=False, tol=_TOLERANCE)
