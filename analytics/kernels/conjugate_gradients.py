"""Preconditioned conjugate gradients, whose result does not depend on the number of threads."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

Operator = Callable[[np.ndarray], np.ndarray]


class Solved(NamedTuple):
    solution: np.ndarray
    converged: bool
    residual: np.ndarray


def conjugate_gradients(
    product: Operator,
    precondition: Operator,
    right: np.ndarray,
    tolerance: float,
    most_steps: int,
    *,
    columns: bool = False,
) -> Solved:
    """Solve a positive definite system, until the residual has fallen by `tolerance`.

    `right` is one vector, of any shape. With `columns`, each column is a system of its own, and
    they share each pass over the matrix.
    """

    def dots(first: np.ndarray, second: np.ndarray) -> np.ndarray:
        # Not BLAS, whose sums depend on its number of threads.
        if columns:
            return np.einsum("ij,ij->j", first, second)
        return np.einsum("i,i->", first.ravel(), second.ravel())

    solution, residual = np.zeros_like(right), right.copy()
    direction = np.array(precondition(residual), order="C")
    size = dots(residual, direction)
    goal = tolerance**2 * size
    for _ in range(most_steps):
        active = size > goal
        if not active.any():
            break
        image = product(direction)
        step = _ratio(size, dots(direction, image), active)
        solution += step * direction
        residual -= step * image
        eased = precondition(residual)
        size, earlier = dots(residual, eased), size
        direction *= _ratio(size, earlier, active)
        direction += eased
    return Solved(solution, bool((size <= goal).all()), residual)


def _ratio(top: np.ndarray, bottom: np.ndarray, active: np.ndarray) -> np.ndarray:
    return np.divide(top, bottom, out=np.zeros_like(top), where=active)
