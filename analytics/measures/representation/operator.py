"""The supra-adjacency matrix as an operator, so that coupling costs one sum for each node."""

import numpy as np
from scipy.sparse import linalg

from interplex.analytics.kernels.jit import kernel
from interplex.analytics.measures.connectivity import strong_labels
from interplex.analytics.measures.findings import ratio, unit_of
from interplex.analytics.measures.representation.arrivals import Arrivals, Links
from interplex.analytics.measures.representation.copies import Copies
from interplex.analytics.measures.representation.flat import FlatNetwork
from interplex.core.errors import FitError, check_number

_TOLERANCE = 1e-11
#: Eigenvalues within this share of each other tie.
_TIE = 1e-9
#: ARPACK needs more rows than it keeps vectors.
_DENSE_UP_TO = 64
_LANCZOS_STEPS = 40
#: Krylov methods mix signs, and so lose what lies this far below the largest weight. Beyond it
#: come methods that only add positive terms, which are slower but keep every digit.
_WIDE_RANGE = 1e6
_KRYLOV_STEPS, _MOST_STEPS = 1000, 50_000
#: Entries of a vector below this have begun to lose their digits.
_VANISHED = 1e-280


class SupraOperator:
    """Weights are held in a `unit` near the largest, or if `centred` amid their range."""

    def __init__(
        self,
        flat: FlatNetwork,
        weighted: bool,
        coupling: float,
        ordinal: bool,
        centred: bool = False,
    ) -> None:
        check_number("coupling", coupling, least=0)
        copies = self.copies = Copies(flat)
        directed = [layer.directed for layer in flat.layers if len(layer)]
        self.size, self.symmetric = len(copies), not any(directed)
        coupling = coupling if self.size > np.count_nonzero(copies.per_node) else 0.0
        weight = flat.weights(True) if weighted else np.empty(0)
        known = np.append(weight if weighted else 1.0, coupling)
        most, least = known.max(), known.min(initial=known.max(), where=known > 0)
        self.wide = most / _WIDE_RANGE > least
        self.unit = unit_of(np.sqrt(most) * np.sqrt(least) if centred else most)
        self.coupling = 0.0 if ordinal else coupling / self.unit

        tail, head, one_way = copies.source, copies.target, 0
        if weighted or self.unit != 1 or (ordinal and coupling):
            weight = flat.weights(weighted) / self.unit
        if not self.symmetric:
            one_way = int(np.count_nonzero(flat.directed))
            order = slice(None) if all(directed) else np.argsort(~flat.directed, kind="stable")
            tail, head, weight = tail[order], head[order], weight[order] if len(weight) else weight
        if ordinal and coupling:
            first, second = copies.coupled(ordinal)
            tail, head = np.r_[tail, first], np.r_[head, second]
            weight = np.r_[weight, np.full(len(first), coupling / self.unit)]
        self._links = Links(tail, head, weight, one_way)
        self._arrivals = Arrivals(self._links, self.size)
        self.strength = self.spread(np.ones(self.size))
        if one_way:
            own = weight if len(weight) else np.ones(len(tail))
            leaving = np.bincount(np.r_[tail, head[one_way:]], np.r_[own, own[one_way:]], self.size)
            self.strength = leaving + self._from_copies(np.ones(self.size))

    def _from_copies(self, x: np.ndarray) -> np.ndarray:
        return self.coupling * (self.copies.node_sums(x)[self.copies.node] - x)

    def spread(self, x: np.ndarray) -> np.ndarray:
        """Aᵀx: what each copy receives."""
        received = self._arrivals.product(x)
        return received + self._from_copies(x) if self.coupling else received

    def leading(self) -> tuple[float, np.ndarray]:
        """The largest eigenvalue, and a left eigenvector of it."""
        ones = np.ones(self.size)
        if not self.strength.any() or self._acyclic():
            return 0.0, ones
        if self.wide and not self.symmetric:
            return self._leading_by_powers()
        if self.size <= _DENSE_UP_TO:
            dense = np.column_stack([self.spread(unit) for unit in np.eye(self.size)])
            values, vectors = (np.linalg.eigh if self.symmetric else np.linalg.eig)(dense)
            tied = vectors[:, values.real >= values.real.max() * (1 - _TIE)]
            # Components that tie share the centrality, as they do when ARPACK starts from ones.
            vector = tied @ (ones @ tied) if self.symmetric else np.abs(tied).sum(axis=1)
            return values.real.max(), np.abs(vector)
        arriving = self.strength if self.symmetric else self.spread(ones)
        if np.ptp(arriving) <= _TOLERANCE * arriving[0]:
            return arriving[0], ones
        if self.symmetric and (found := self._leading_by_lanczos()):
            return found
        solve, which = (linalg.eigsh, "LA") if self.symmetric else (linalg.eigs, "LR")
        operator = linalg.LinearOperator((self.size,) * 2, self.spread, dtype=float)
        try:
            values, vectors = solve(operator, 1, which=which, v0=ones, tol=_TOLERANCE)
        except linalg.ArpackError as error:
            raise FitError("The leading eigenvector did not converge. Try pagerank.") from error
        return values[0].real, np.abs(vectors[:, 0])

    def _leading_by_lanczos(self) -> tuple[float, np.ndarray] | None:
        """Most networks need a few steps and none of ARPACK's care. Gives None for the others."""
        basis = np.empty((_LANCZOS_STEPS + 1, self.size))
        basis[0], reduced, due = self.size**-0.5, np.zeros((_LANCZOS_STEPS + 1,) * 2), 0
        for step in range(_LANCZOS_STEPS):
            length = _next_in_basis(self.spread(basis[step]), basis, step, reduced)
            if step < due and length > _TOLERANCE * reduced[0, 0]:
                continue
            values, vectors = np.linalg.eigh(reduced[: step + 1, : step + 1], "U")
            excess = length * abs(vectors[-1, -1]) / (_TOLERANCE * values[-1])
            if excess <= 1:
                return values[-1], np.abs(vectors[:, -1] @ basis[: step + 1])
            # A step seldom gains more than a digit, and each look costs about as much as one.
            due = step + np.log10(excess)
        return None

    def _leading_by_powers(self) -> tuple[float, np.ndarray]:
        """The greatest factor by which a product raises an entry bounds λ, and falls to it."""
        x, bound = np.ones(self.size), np.inf
        for _ in range(_MOST_STEPS):
            received = self.spread(x)
            before, bound = bound, ratio(received, x * (x > _VANISHED), 0.0).max()
            settled = abs(before - bound) <= _TOLERANCE * bound
            if settled and np.abs(received / bound - x).max() <= _TOLERANCE:
                return bound, x
            x += received / bound
            x /= x.max()
        raise FitError("The leading eigenvector did not converge. Try pagerank.")

    def _acyclic(self) -> bool:
        tail, head, weight, one_way = self._links
        if self.coupling or (weight[one_way:].any() if len(weight) else one_way < len(tail)):
            return False
        kept = weight > 0 if len(weight) else slice(None)
        return strong_labels(tail[kept], head[kept], self.size).max() == self.size - 1

    def walks(self, factor: np.ndarray | float) -> np.ndarray:
        """Solve x = 1 + Aᵀ(factor · x), and sum x over each node's copies."""
        if not self.size:
            return np.zeros(self.copies.flat.size)
        x = None if self.wide else self._by_krylov(factor)
        x = self._by_series(factor) if x is None else x
        if x is None:
            raise FitError("The centrality did not converge. Lower its damping or attenuation.")
        return self.copies.node_sums(x)

    def _by_krylov(self, factor: np.ndarray | float) -> np.ndarray | None:
        # Scaled by √factor, the system of an undirected network is symmetric and positive.
        scale = np.ones(self.size)
        if self.symmetric:
            scale = np.sqrt(np.where(factor * scale > 0, factor, 1.0))
        inner = factor / scale
        operator = linalg.LinearOperator(
            (self.size,) * 2, lambda y: y - scale * self.spread(inner * y), dtype=float
        )
        solve = linalg.cg if self.symmetric else linalg.lgmres
        y, failed = solve(operator, scale, rtol=_TOLERANCE, maxiter=_KRYLOV_STEPS)
        return None if failed else y / scale

    def _by_series(self, factor: np.ndarray | float) -> np.ndarray | None:
        x, term = np.ones((2, self.size))
        for _ in range(_MOST_STEPS):
            term = self.spread(factor * term)
            x += term
            if not (term > _TOLERANCE / 100 * x).any():
                return x if np.isfinite(x).all() else None
        return None


@kernel
def _next_in_basis(image: np.ndarray, basis: np.ndarray, step: int, reduced: np.ndarray) -> float:
    """Lanczos's step, from the latest vector's image. Gives the length of what is new in it."""
    latest, earlier, following = basis[step], basis[max(step - 1, 0)], basis[step + 1]
    along = before = squares = 0.0
    for k in range(len(image)):
        along += latest[k] * image[k]
        before += earlier[k] * image[k]
    reduced[max(step - 1, 0), step], reduced[step, step] = before, along
    before *= step > 0
    for k in range(len(image)):
        following[k] = image[k] - along * latest[k] - before * earlier[k]
        squares += following[k] ** 2
    following *= 1 / np.sqrt(squares)
    return np.sqrt(squares)
