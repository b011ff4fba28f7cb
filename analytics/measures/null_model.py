"""All that measures know of a fitted ensemble, and its match to the layer that it judges."""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Protocol, cast

import numpy as np

from interplex.core.errors import InputError, some
from interplex.core.layer import Layer


class NullModel(Protocol):
    """The probability of each link of one layer. Nodes are given by their numbers in `layer`."""

    name: str
    layer: Layer

    @property
    def inputs(self) -> Sequence[Layer]:
        """The layers that it rests on, its own included."""

    @property
    def node_columns(self) -> Sequence[str]:
        """The columns of the nodes that it read."""

    @property
    def degenerate(self) -> bool:
        """Whether it leaves nothing random, so that nothing can be tested against it."""

    @property
    def by_degree_alone(self) -> bool:
        """Whether nodes of equal degree have equal probabilities."""

    def pair_probability(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """The probability of each pair."""

    def unfitted_costs(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        """A row for each pair, of any costs that links may shun more finely than it says."""

    def fill_probabilities(
        self, rows: np.ndarray, columns: np.ndarray, rows_are_targets: bool, out: np.ndarray
    ) -> None:
        """Write the probability of each of some nodes with each of some others."""

    def sparse_expectation(
        self, oversample: float, seed: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """An unbiased sparse estimate of all the probabilities: sources, targets and values."""

    def expected_within(self, source_labels: np.ndarray, target_labels: np.ndarray) -> float:
        """The expected number of links between nodes that have the same label."""


#: What a user may pass as `null`.
Nulls = NullModel | Sequence[NullModel] | Mapping[str, NullModel | None]


def named_fits(null: Nulls) -> dict[str, NullModel | None]:
    """The fits by the names of their layers. Only a mapping may hold None."""
    if isinstance(null, Mapping):
        return {name: None if fit is None else _checked(fit) for name, fit in null.items()}
    fits = list(map(_checked, null if isinstance(null, list | tuple) else [null]))
    names = [fit.layer.name for fit in fits]
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(f"null has several fits of layer {some(repeated)}. Give one.")
    return dict(zip(names, fits, strict=True))


def _checked(fit: object) -> NullModel:
    if not hasattr(type(fit), "pair_probability"):
        raise InputError(
            f"null must be a fit, or a mapping from layers to fits, not {type(fit).__name__}."
        )
    return cast(NullModel, fit)


def numbers_in_fit(fit: NullModel, layer: Layer) -> list[np.ndarray]:
    """The fit's number for each possible source of the layer, and for each possible target."""
    sides = (fit.layer.sources, layer.sources), (fit.layer.targets, layer.targets)
    numbers = [
        np.arange(len(nodes)) if fitted is nodes else fitted.ids.get_indexer(nodes.ids)
        for fitted, nodes in sides
    ]
    same_nodes = all(
        fitted.kind == nodes.kind and len(fitted) == len(nodes) and (found >= 0).all()
        for (fitted, nodes), found in zip(sides, numbers, strict=True)
    )
    if not same_nodes or fit.layer.directed != layer.directed:
        raise InputError(
            f"The fit {fit.name!r} of layer {fit.layer.name!r} has other nodes or directions than "
            f"layer {layer.name!r}."
        )
    return numbers


class Expectation:
    """What a fit expects of a layer, in that layer's own numbers of the nodes."""

    def __init__(self, fit: NullModel, layer: Layer, oversample: float, seed: int) -> None:
        self._fit, self._oversample, self._seed = fit, oversample, seed
        self._to_fit = numbers_in_fit(fit, layer)
        self._from_fit = [np.argsort(numbers) for numbers in self._to_fit]

    def probability(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        return self._fit.pair_probability(self._to_fit[0][source], self._to_fit[1][target])

    def costs(self, source: np.ndarray, target: np.ndarray) -> np.ndarray:
        return self._fit.unfitted_costs(self._to_fit[0][source], self._to_fit[1][target])

    def within(self, source_labels: np.ndarray, target_labels: np.ndarray) -> float:
        """The expected number of links between nodes that have the same label."""
        sources, targets = self._from_fit
        return self._fit.expected_within(source_labels[sources], target_labels[targets])

    @cached_property
    def sample(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """An unbiased sparse estimate of the probabilities: sources, targets and values."""
        source, target, value = self._fit.sparse_expectation(self._oversample, self._seed)
        return self._from_fit[0][source], self._from_fit[1][target], value
