"""Anderson's acceleration, for steps that an inexact Hessian makes too long or too short."""

from collections import deque

import numpy as np

_REMEMBERED = 6
_LEAST_SINGULAR = 1e-10


class Anderson:
    """Finds the mix of the last few points whose own step would be least, and steps from there."""

    def __init__(self) -> None:
        self._past: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=_REMEMBERED)

    def forget(self) -> None:
        self._past.clear()

    def improved(self, point: np.ndarray, step: np.ndarray) -> np.ndarray | None:
        """A better step from `point`, or None at the first."""
        earlier = list(self._past)
        self._past.append((point + step, step))
        if not earlier:
            return None
        changes = np.array([step - own for _, own in earlier])
        weights = np.linalg.lstsq(changes @ changes.T, changes @ step, _LEAST_SINGULAR)[0]
        return step - weights @ np.array([point + step - goal for goal, _ in earlier])
