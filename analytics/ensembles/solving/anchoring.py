"""A few exact sums over pairs, with many rough ones in between.

An exact sum has to visit the pairs on either side of each bin's edge, and those grow faster than
the nodes. A rough sum's error changes little as the multipliers move, so one exact sum, the
*anchor*, corrects the rough sums of the next several steps. Only an exact sum gives a residual.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, TypeGuard

import numpy as np

from interplex.analytics.ensembles.model.design import MANY_ROLES
from interplex.analytics.ensembles.model.families import Binary
from interplex.analytics.ensembles.summation.pair_sums import PairSum
from interplex.analytics.ensembles.summation.strata import StrataSum
from interplex.analytics.ensembles.summation.tree_sums import TreeSum

#: Misses within this share of the tolerance stay within it when their sums are made exact.
NEARLY_MET = 0.7
# An anchor serves until the degrees' misses have fallen by this factor, or for this many steps.
_REACH, _MOST_STEPS = 2e-3, 10
# It serves to the end if that would bring them within this many tolerances.
_NEARLY_DONE = 4
# After an anchor that gained less than this factor, all sums are exact.
_LEAST_GAIN = 0.3
# Once a log θ has risen by more than this, its blurred pairs may no longer be faint.
_MOST_GROWTH = 2.0

Trees = TreeSum | StrataSum


class Residuals(NamedTuple):
    of_roles: float
    of_all: float


@dataclass
class _Anchor:
    rough: Trees
    #: What is added to the multipliers before a rough sum, and to the sum after.
    shift: np.ndarray
    offset: np.ndarray
    #: At the last exact sum, and the rough ones since.
    multipliers: np.ndarray
    residuals: Residuals
    steps: int = 0

    @classmethod
    def at(
        cls, tree: Trees, multipliers: np.ndarray, exact: np.ndarray, residuals: Residuals
    ) -> "_Anchor":
        rough, bins = tree.rough(multipliers), tree.design.bins
        # A bin's error is in proportion to its links, so its multiplier takes that up.
        found, shift = rough(multipliers).expected, np.zeros_like(multipliers)
        if bins.stop - bins.start > 1:
            shift[:, bins] = np.log(exact[:, bins].clip(1e-300) / found[:, bins].clip(1e-300))
            found = rough(multipliers + shift).expected
        return cls(rough, shift, exact - found, multipliers, residuals)

    def offset_at(self, multipliers: np.ndarray) -> np.ndarray:
        """Blurred pairs are faint, so a role's error is in proportion to its θ."""
        offset, roles = self.offset.copy(), slice(self.rough.design.role_count)
        with np.errstate(invalid="ignore"):
            moved = np.nan_to_num(multipliers[:, roles] - self.multipliers[:, roles])
        offset[:, roles] *= np.exp(moved.clip(max=_MOST_GROWTH))
        return offset

    def is_spent(self, residuals: Residuals, tol: float) -> bool:
        reach = _REACH * self.residuals.of_roles
        reached = reach > max(residuals.of_roles, _NEARLY_DONE * tol)
        return reached or residuals.of_all <= NEARLY_MET * tol or self.steps >= _MOST_STEPS


def suits_anchoring(pair_sum: PairSum) -> TypeGuard[Trees]:
    if not isinstance(pair_sum, Trees):
        return False
    return type(pair_sum.family) is Binary and pair_sum.design.role_count > MANY_ROLES


class AnchoredSum:
    """Expected constraints. They are exact for a small problem, or without a tolerance."""

    def __init__(self, exact: PairSum, tol: float) -> None:
        self._exact, self._tol = exact, tol
        #: The tree that is still to be anchored, and then its anchor for as long as that gains.
        self._state: Trees | _Anchor | None = None
        if tol and suits_anchoring(exact):
            self._state = exact

    def __call__(self, multipliers: np.ndarray) -> np.ndarray:
        if not isinstance(anchor := self._state, _Anchor):
            return self._exact(multipliers).expected
        anchor.steps += 1
        return anchor.rough(multipliers + anchor.shift).expected + anchor.offset_at(multipliers)

    def checked(
        self,
        multipliers: np.ndarray,
        expected: np.ndarray,
        residuals_of: Callable[[np.ndarray], Residuals],
    ) -> tuple[np.ndarray, bool]:
        """The sums at `multipliers`, made exact if that is due, and whether they are exact."""
        residuals, state = residuals_of(expected), self._state
        if isinstance(state, Trees) and residuals.of_all > self._tol:
            self._state = _Anchor.at(state, multipliers, expected, residuals)
        if not (isinstance(state, _Anchor) and state.steps):
            return expected, True
        if not state.is_spent(residuals, self._tol):
            return expected, False
        # The last anchor also serves the fit's entropy.
        exact = self._exact(multipliers, with_log=residuals.of_all <= self._tol).expected
        state.offset, state.multipliers = (
            state.offset_at(multipliers) + exact - expected,
            multipliers,
        )
        before, state.residuals, state.steps = state.residuals, residuals_of(exact), 0
        if all(now > _LEAST_GAIN * then for now, then in zip(state.residuals, before, strict=True)):
            self._state = None
        return exact, True
