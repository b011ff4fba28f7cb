"""A user's table of the pairs that can be linked."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from interplex.analytics.ensembles.model.key_sets import KeyIndex
from interplex.analytics.kernels.parallel import map_tasks
from interplex.core.errors import InputError, not_found, some
from interplex.core.layer import Layer
from interplex.core.lists import sort_keys
from interplex.core.nodes import NodeSet
from interplex.core.sides import reversed_rows
from interplex.core.text import TEXT


@dataclass(frozen=True, eq=False)
class PairTable:
    """The distinct pairs of a layer's nodes that a table lists, in order of their keys."""

    layer: Layer
    keys: np.ndarray
    index: KeyIndex
    #: The place in `keys` of each of the layer's links.
    links: np.ndarray
    #: The table's rows in order of their keys, and which of them repeat the pair before.
    rows: pd.DataFrame
    repeats: np.ndarray

    @classmethod
    def read(cls, layer: Layer, pairs: pd.DataFrame) -> "PairTable":
        if not isinstance(pairs, pd.DataFrame) or not {"source", "target"} <= set(pairs.columns):
            raise InputError("pairs must be a table with the columns 'source' and 'target'.")
        ends = (pairs["source"], layer.sources), (pairs["target"], layer.targets)
        source, target = map_tasks(lambda _, end: _numbered(*end), None, ends)
        if (turned := reversed_rows(pairs, layer, "pairs")).any():
            source[turned] = _numbered(pairs["target"][turned], layer.sources)
            target[turned] = _numbered(pairs["source"][turned], layer.targets)
        # A node that the network lacks has no link, so its pairs would say nothing.
        known = ((source | target) >= 0) & ((source != target) | layer.two_sided)
        if not known.any():
            raise InputError(
                f"No row of pairs joins two nodes of layer {layer.name!r}. Its sources are "
                f"{some(pairs['source'], 3)}, and the layer's are {some(layer.sources.ids, 3)}."
            )
        keys, repeats = layer.pair_keys(source, target), np.empty(0, np.int64)
        if not (known.all() and (keys[1:] > keys[:-1]).all()):
            keys, order = sort_keys(keys[known])
            pairs = pairs.drop(columns=["source", "target"]).take(np.flatnonzero(known)[order])
            repeats = np.flatnonzero(keys[1:] == keys[:-1]) + 1
            keys = np.delete(keys, repeats)
        index = KeyIndex(keys)
        links = index.find(layer.keys)
        if (unlisted := links < 0).any():
            raise InputError(
                f"pairs must list every pair that can be linked, and it lacks {unlisted.sum():,} "
                f"links of layer {layer.name!r}: "
                f"{named_pairs(layer, layer.source[unlisted], layer.target[unlisted])}."
            )
        return cls(layer, keys, index, links, pairs, repeats)

    def ends(self, places: np.ndarray | slice = slice(None)) -> tuple[np.ndarray, np.ndarray]:
        """The source and target numbers of the pairs."""
        keys, count = self.keys[places], len(self.layer.targets)
        source = keys // count
        return source, keys - source * count

    def column(self, name: str) -> np.ndarray:
        """A number for each pair."""
        if name not in self.rows or name in ("source", "target"):
            others = self.rows.columns.difference(["source", "target"], sort=False)
            raise not_found("column of pairs", name, list(map(str, others)))
        values, repeats = as_numbers(self.rows[name], f"The column {name!r} of pairs"), self.repeats
        differs = ~np.isclose(values[repeats], values[repeats - 1], 1e-9, 0, equal_nan=True)
        if differs.any():
            places = np.unique((repeats - np.arange(1, len(repeats) + 1))[differs])
            raise InputError(
                f"pairs lists {named_pairs(self.layer, *self.ends(places))} more than once, with "
                f"different values of {name!r}."
                + " In an undirected layer both orders are one pair."
                * (not self.layer.ordered)
            )
        return np.delete(values, repeats) if len(repeats) else values


def named_pairs(layer: Layer, source: np.ndarray, target: np.ndarray) -> str:
    ids = layer.pair_frame(source[:6], target[:6])
    return some(ids.source + " to " + ids.target)


def as_numbers(column: pd.Series, what: str) -> np.ndarray:
    """A copy, so that no later edit of the user's table can change a fit."""
    try:
        return column.to_numpy(float, na_value=np.nan, copy=True)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must hold numbers: {error}.") from None


def _numbered(ids: pd.Series, nodes: NodeSet) -> np.ndarray:
    """The number of each id, or -1."""
    codes, distinct = pd.factorize(ids)
    return np.append(nodes.ids.get_indexer(pd.Index(distinct).astype(TEXT)), -1).take(codes)
