"""Sparse linear systems in a graph's Laplacian, or in one whose links have signs."""

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from interplex.analytics.filters.edge_list import EdgeList
from interplex.analytics.kernels.conjugate_gradients import conjugate_gradients
from interplex.core.errors import FitError

_MOST_STEPS = 20_000
#: Where the tree holds this share of a typical node's strength, its own Laplacian serves better.
_TREE_LIKE = 0.8


class Laplacian:
    """The symmetric matrix with a `diagonal`, and the weights of `entries` on both sides of it.

    The preconditioner keeps the diagonal and the links of a heavy spanning tree, so it factors
    without fill. Give `earthing` if that is all by which the diagonal exceeds the links' weights.
    """

    def __init__(
        self, entries: EdgeList, diagonal: np.ndarray, earthing: np.ndarray | None = None
    ) -> None:
        def assembled(links: EdgeList, diagonal: np.ndarray) -> sparse.csr_array:
            half = links.matrix(links.weight)
            return half + half.T + sparse.diags_array(diagonal)

        self._matrix = assembled(entries, diagonal)
        forest = entries.take(entries._replace(weight=np.abs(entries.weight)).spanning_links())
        if earthing is not None:
            own = forest.node_sums(np.abs(forest.weight)) + earthing
            diagonal = own if np.mean(own / diagonal) > _TREE_LIKE else diagonal
        self._factor = splu(
            assembled(forest, diagonal).tocsc(), diag_pivot_thresh=0, relax=1, panel_size=1
        )

    def solve(self, right: np.ndarray, tolerance: float) -> np.ndarray:
        """Solve for each column of `right`."""
        solution, converged, _ = conjugate_gradients(
            self._matrix.dot, self._factor.solve, right, tolerance, _MOST_STEPS, columns=True
        )
        if not converged:
            raise FitError(f"The layer's linear system did not converge in {_MOST_STEPS:,} steps.")
        return solution
