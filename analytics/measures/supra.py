"""The supra-adjacency matrix."""

from functools import cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from interplex.analytics.measures.findings import Findings
from interplex.analytics.measures.representation.copies import Copies
from interplex.analytics.measures.representation.flat import FlatNetwork
from interplex.analytics.measures.results import LayerNames, Measure, chosen, take
from interplex.core.errors import InputError, check_number, not_found
from interplex.core.layer import Layer
from interplex.core.network import Network


class SupraAdjacency(Measure):
    """What `supra_adjacency` finds."""

    #: The matrix's rows.
    copy_count: int
    #: Its filled cells.
    cell_count: int
    #: The `id`, `kind` and `layer` of each `row`.
    copies: pd.DataFrame
    #: `row`, `column` and `value`.
    cells: pd.DataFrame

    @cached_property
    def matrix(self) -> sparse.csr_array:
        """The matrix, whose row and column i are the copy in row i of `labels`."""
        if "layer" in self.cells:
            raise InputError("With per_layer there are several matrices. See `cells`.")
        places = self.cells["row"], self.cells["column"]
        return sparse.csr_array((self.cells["value"], places), shape=(self.copy_count,) * 2)

    @property
    def labels(self) -> pd.DataFrame:
        """The `id`, `kind` and `layer` of each row."""
        return self.copies.drop(columns="row")

    def block(self, source_layer: str, target_layer: str | None = None) -> sparse.csr_array:
        """The cells from the copies in one layer to those in another.

        Parameters
        ----------
        source_layer, target_layer : str
            The layers of the rows and of the columns. By default they are the same.

        Returns
        -------
        scipy.sparse.csr_array

        Examples
        --------
        >>> net = ip.datasets.us_airlines()
        >>> ip.supra_adjacency(net).block("WN").nnz == 2 * len(net["WN"])
        True
        """
        rows, columns = (self._rows(name) for name in (source_layer, target_layer or source_layer))
        return self.matrix[rows][:, columns]

    def _rows(self, layer: str) -> np.ndarray:
        rows = np.flatnonzero(self.copies["layer"] == layer)
        if not len(rows):
            raise not_found("block", layer, self.copies["layer"].unique())
        return rows


def supra_adjacency(
    data: Network | Layer,
    *,
    weighted: bool = False,
    coupling: float = 1.0,
    ordinal: bool = False,
    all_nodes: bool = False,
    layers: LayerNames = None,
    per_layer: bool = False,
    name: str | None = None,
) -> SupraAdjacency:
    """The whole network as one sparse matrix, with a row and a column for each copy of a node.

    It is the tensor U, or with weights W, flattened. Rows lead to columns.

    Parameters
    ----------
    data, layers, per_layer, name
        What to measure, and what to store it as: see `ip.measure`.
    weighted : bool
        Use the links' weights.
    coupling : float
        The weight between two copies of a node, in the unit of the links' weights.
    ordinal : bool
        Couple each copy only to the node's next one in its family, by time, and to those of its own
        time. Where no layer has a time, to the next one in the order of the layers.
    all_nodes : bool
        Give each node a copy in every layer of its kind, member or not.

    Returns
    -------
    SupraAdjacency

    References
    ----------
    .. [1] "Probabilistic multilayer networks", Eqs. 7 to 9.

    Examples
    --------
    >>> net = ip.datasets.us_airlines()
    >>> found = ip.measures.supra_adjacency(net, layers=["AA", "UA"])
    >>> found.matrix.shape
    (255, 255)
    """
    options = {
        "weighted": weighted,
        "coupling": coupling,
        "ordinal": ordinal,
        "all_nodes": all_nodes,
    }
    return take(SupraAdjacency, _supra_adjacency, chosen(data, layers), per_layer, name, **options)


def _supra_adjacency(
    flat: FlatNetwork, *, weighted: bool, coupling: float, ordinal: bool, all_nodes: bool
) -> Findings:
    check_number("coupling", coupling, least=0)
    copies = Copies(flat, all_nodes)
    matrix = copies.matrix(flat.weight if weighted else flat.weights(False), coupling, ordinal)
    matrix.sum_duplicates()
    cells = matrix.tocoo()
    tables = {
        "copies": {"row": np.arange(len(copies))} | copies.labels(),
        "cells": {"row": cells.row, "column": cells.col, "value": cells.data},
    }
    return Findings({"copy_count": len(copies), "cell_count": matrix.nnz}, tables=tables)
