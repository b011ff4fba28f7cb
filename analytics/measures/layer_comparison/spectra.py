"""Layers as density matrices: their Jensen–Shannon distances, and how far they can be merged.

A layer's density matrix is its Laplacian over its trace, and entropies are in bits.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.special import xlogy

from interplex.analytics.kernels.parallel import map_tasks, one_blas_thread, spans
from interplex.analytics.measures.findings import Findings, defined_mean, ratio, scaled
from interplex.analytics.measures.layer_comparison.entropies import (
    Spectrum,
    lost_in_sum,
    mean_x_log_x,
)
from interplex.analytics.measures.layer_comparison.likeness import comparable
from interplex.analytics.measures.representation.flat import FlatNetwork, distinct
from interplex.analytics.measures.results import LayerNames, Measure, chosen, take
from interplex.core.errors import InputError, check_count
from interplex.core.layer import Layer
from interplex.core.network import Network

MOST_EXACT_NODES = 20_000
#: The most cells of eigenvectors to hold, for layers that share few nodes.
_MOST_HELD_CELLS = 1 << 26
_PROBES = 32


class _Spectra:
    def __init__(
        self, flat: FlatNetwork, weighted: bool, exact_up_to: int, seed: int | None
    ) -> None:
        check_count("exact_up_to", exact_up_to, least=0, most=MOST_EXACT_NODES)
        self.flat, self.exact_up_to, self.seed, self.exact = flat, exact_up_to, seed, True
        self.weight = scaled(flat.weights(weighted) * (flat.source != flat.target))
        rows = flat.layer_rows.values()
        self.links = [own.start + np.flatnonzero(self.weight[own]) for own in rows]
        self.total = np.bincount(flat.layer, self.weight, len(flat.layers))
        self._probes: np.ndarray | None = None

    def entropies(self, mixtures: list[dict[int, float]]) -> np.ndarray:
        """The entropy of each sum of layers, given as layer numbers and their factors."""
        return np.array(_each(self._entropy, mixtures))

    def distances(self, first: np.ndarray, second: np.ndarray, own: np.ndarray) -> np.ndarray:
        """√(h(mean) − mean h) for pairs of layers. It is 1 where they share no node."""
        linked = self.flat.by_layer(self.weight > 0).sign()
        common = (linked.T @ linked).toarray()
        shared, sizes = common[first, second], common.diagonal()
        order = np.argsort(sizes, kind="stable")
        held = sizes <= self.exact_up_to
        held[order] &= np.cumsum(sizes[order] ** 2) <= _MOST_HELD_CELLS
        few = (shared > 0) & (12 * shared < sizes[first] + sizes[second])
        few &= held[first] & held[second]
        # Eigenvectors cost more than one spectrum of the mixture, so they must serve several.
        few &= few.sum() > 2 * len(np.union1d(first[few], second[few]))
        many, scale = (shared > 0) & ~few, ratio(1.0, self.total)

        gap = np.where(np.isnan(own[first] + own[second]), np.nan, 1.0)
        mixtures = [{a: scale[a], b: scale[b]} for a, b in np.c_[first, second][many]]
        gap[many] = self.entropies(mixtures) - (own[first] + own[second])[many] / 2
        gap[few] -= self._lost(np.c_[first, second][few]) / (2 * np.log(2))
        return np.sqrt(np.where(gap < 1e-13, 0, gap.clip(0, 1)))

    def each(self) -> np.ndarray:
        return self.entropies([{layer: 1.0} for layer in range(len(self.links))])

    def _lost(self, pairs: np.ndarray) -> np.ndarray:
        def decomposed(layer: int) -> tuple[np.ndarray, Spectrum]:
            nodes, density = self._density({layer: 1.0})
            return nodes, Spectrum(density.toarray())

        def lost(pair: np.ndarray) -> float:
            (nodes, spectrum), (other_nodes, other) = spectra[pair[0]], spectra[pair[1]]
            _, rows, other_rows = np.intersect1d(nodes, other_nodes, True, True)
            return lost_in_sum(spectrum.response(rows), other.response(other_rows))

        layers = np.unique(pairs)
        spectra = dict(zip(layers, _each(decomposed, layers), strict=True))
        return np.array(_each(lost, pairs))

    def _density(self, mixture: dict[int, float]) -> tuple[np.ndarray, sparse.coo_array]:
        """The nodes that have weight in a mixture, and its density matrix on them."""
        links = np.concatenate([self.links[layer] for layer in mixture])
        weight = np.concatenate([self.weight[self.links[a]] * by for a, by in mixture.items()])
        nodes, ends = distinct(np.concatenate([self.flat.source[links], self.flat.target[links]]))
        weight, own = np.tile(weight, 2) / (2 * weight.sum()), np.arange(len(nodes))
        places = np.append(ends, own), np.append(np.roll(ends, len(links)), own)
        values = np.append(-weight, np.bincount(ends, weight))
        return nodes, sparse.coo_array((values, places), (len(nodes),) * 2)

    def _entropy(self, mixture: dict[int, float]) -> float:
        if not self.total[list(mixture)].any():
            return np.nan
        nodes, density = self._density(mixture)
        if len(nodes) <= self.exact_up_to:
            values = np.linalg.eigvalsh(density.toarray()).clip(0)
            return -xlogy(values, values).sum() / np.log(2)
        self.exact = False
        mean = mean_x_log_x(len(nodes) * density.tocsr(), self._signs()[nodes])
        return (np.log(len(nodes)) - mean) / np.log(2)

    def _signs(self) -> np.ndarray:
        # All matrices meet the same probes, so their errors largely cancel in a difference.
        if self._probes is None:
            shape = self.flat.size, _PROBES
            bits = np.random.default_rng(self.seed).integers(2, size=shape, dtype=np.int8)
            self._probes = 2 * bits[self.flat.id_rank] - 1
        return self._probes


def _each(function: Callable[[Any], Any], items: Any) -> list[Any]:
    def task(_: None, span: tuple[int, int]) -> list[Any]:
        return [function(item) for item in items[slice(*span)]]

    with one_blas_thread:
        parts = map_tasks(task, None, spans(len(items), 1 + len(items) // 256), label="spectra")
        return [value for part in parts for value in part]


class JensenShannon(Measure):
    """What `jensen_shannon` finds."""

    #: The mean distance.
    jensen_shannon: float
    #: False if an entropy was estimated.
    exact: bool
    #: `layer_a`, `layer_b` and `distance`.
    pairs: pd.DataFrame
    #: The von Neumann `entropy` of each layer, in bits.
    layers: pd.DataFrame


def jensen_shannon(
    data: Network | Layer,
    *,
    weighted: bool = False,
    exact_up_to: int = 2000,
    seed: int | None = None,
    layers: LayerNames = None,
    per_layer: bool = False,
    name: str | None = None,
) -> JensenShannon:
    """The Jensen–Shannon distance between each two layers: 0 if alike, 1 with no node in common.

    It compares the layers' Laplacians, each over its trace. Directions are ignored.

    Parameters
    ----------
    data, layers, per_layer, name
        What to measure, and what to store it as: see `ip.measure`.
    weighted : bool
        Use the links' weights.
    exact_up_to : int
        The entropy of a matrix with more linked nodes than this is estimated.
    seed : int, optional
        Makes the random draws repeatable.

    Returns
    -------
    JensenShannon

    Examples
    --------
    >>> net = ip.datasets.us_airlines()
    >>> found = ip.measures.jensen_shannon(net, layers=["AA", "UA"])
    >>> round(found.jensen_shannon, 2)
    0.57
    """
    options = {"weighted": weighted, "exact_up_to": exact_up_to, "seed": seed}
    return take(JensenShannon, _jensen_shannon, chosen(data, layers), per_layer, name, **options)


def _jensen_shannon(flat: FlatNetwork, *, weighted: bool, exact_up_to: int, seed: int) -> Findings:
    first, second = comparable(flat)
    spectra = _Spectra(flat, weighted, exact_up_to, seed)
    own = spectra.each()
    distance = spectra.distances(first, second, own)
    tables = {
        "pairs": {
            "layer_a": flat.names[first],
            "layer_b": flat.names[second],
            "distance": distance,
        },
        "layers": {"layer": flat.names, "entropy": own},
    }
    summary = {"jensen_shannon": defined_mean(distance), "exact": spectra.exact}
    return Findings(summary, tables=tables)


class Reducibility(Measure):
    """What `reducibility` finds."""

    #: (M − m) / (M − 1), where M layers are best merged to m.
    reducibility: float
    #: m.
    best_layer_count: int
    #: That of the best stage.
    quality: float
    #: False if an entropy was estimated.
    exact: bool
    #: `layers`, `merged_a`, `merged_b`, `distance` and `quality`.
    stages: pd.DataFrame
    #: Each layer's `group` at the best stage, and its `entropy`.
    layers: pd.DataFrame


def reducibility(
    data: Network | Layer,
    *,
    weighted: bool = False,
    exact_up_to: int = 2000,
    seed: int | None = None,
    layers: LayerNames = None,
    per_layer: bool = False,
    name: str | None = None,
) -> Reducibility:
    """Which layers can be merged with little loss.

    Layers are merged by Ward's method on their Jensen–Shannon distances. The best stage has the
    highest quality, 1 − (mean entropy of its layers) / (entropy of the aggregate).

    Parameters
    ----------
    data, layers, per_layer, name
        What to measure, and what to store it as: see `ip.measure`.
    weighted : bool
        Use the links' weights.
    exact_up_to : int
        The entropy of a matrix with more linked nodes than this is estimated.
    seed : int, optional
        Makes the random draws repeatable.

    Returns
    -------
    Reducibility

    Examples
    --------
    >>> net = ip.datasets.us_airlines()
    >>> found = ip.measures.reducibility(net, layers=["AA", "DL", "UA"])
    >>> found.best_layer_count
    3
    """
    options = {"weighted": weighted, "exact_up_to": exact_up_to, "seed": seed}
    return take(Reducibility, _reducibility, chosen(data, layers), per_layer, name, **options)


def _reducibility(flat: FlatNetwork, *, weighted: bool, exact_up_to: int, seed: int) -> Findings:
    from scipy.cluster.hierarchy import linkage

    count, (first, second) = len(flat.layers), comparable(flat)
    if len(first) < count * (count - 1) // 2:
        raise InputError("reducibility needs layers that all join the same kinds of node.")
    spectra = _Spectra(flat, weighted, exact_up_to, seed)
    if not spectra.total.all():
        raise InputError(f"Layer {flat.names[spectra.total.argmin()]!r} has no links to compare.")
    own = spectra.each()
    tree = linkage(spectra.distances(first, second, own), method="ward")
    merged = tree[:, :2].astype(int)
    groups = [[layer] for layer in range(count)]
    for a, b in merged:
        groups.append(groups[a] + groups[b])
    entropy = np.append(
        own, spectra.entropies([dict.fromkeys(each, 1.0) for each in groups[count:]])
    )
    change = entropy[count:] - entropy[merged].sum(axis=1)
    left = np.arange(count, 0, -1)
    quality = 1 - ratio((own.sum() + np.cumsum([0, *change])) / left, entropy[-1], 1.0)
    # Among stages that tie, the one with the fewest layers.
    best = np.flatnonzero(quality >= quality.max() - 1e-12)[-1]
    group = np.arange(count)
    for stage in range(best):
        group[groups[count + stage]] = count + stage
    named = [[None] + [flat.names[groups[side][0]] for side in sides] for sides in merged.T]
    stages = {"layers": left, "merged_a": named[0], "merged_b": named[1]}
    summary = {
        "reducibility": best / (count - 1),
        "best_layer_count": left[best],
        "quality": quality[best],
        "exact": spectra.exact,
    }
    tables: dict = {
        "stages": stages | {"distance": np.append(np.nan, tree[:, 2]), "quality": quality},
        "layers": {"layer": flat.names, "group": distinct(group)[1], "entropy": own},
    }
    return Findings(summary, tables=tables)
