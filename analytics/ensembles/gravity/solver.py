"""Poisson pseudo-maximum likelihood by Newton's steps, with the zones' effects eliminated.

The Hessian of each layer is [[A, C], [Cᵀ, Q]], for its effects and the shared parameters. With
U = A⁻¹C, the features less what the effects explain of them are x − U − U′, and the layers' sums of
S = Q − CᵀU are the Hessian of the shared parameters alone.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from interplex.analytics.ensembles.gravity.flow_lists import FlowList, Moments
from interplex.analytics.ensembles.gravity.zones import SampledZones, Zones
from interplex.analytics.kernels import simd
from interplex.analytics.kernels.anderson import Anderson
from interplex.analytics.kernels.conjugate_gradients import conjugate_gradients
from interplex.analytics.kernels.parallel import spans
from interplex.core.errors import FitError, some
from interplex.core.progress import progress

_MOST_STEPS, _MOST_SCALINGS, _MOST_HALVINGS, _MOST_CG_STEPS = 200, 12, 30, 500
# A margin's miss damps its own step, which so changes its flows by no more than about e².
_DAMPING = 0.5
_RIDGE = 1e-12
# How far conjugate gradients reduce a residual: in a step, and for the errors.
_STEP_PRECISION, _BEST_STEP_PRECISION, _FINAL_PRECISION = 0.1, 1e-3, 1e-6
# A direction that keeps less of its variance than this is explained by the rest of the model.
_COLLINEAR, _LEAST_LOADING = 1e-10, 1e-3
# With all totals met, a slope that goes on changing some flow by this factor has no finite value.
_RUNAWAY_STEP, _MOST_RUNAWAY_STEPS = 0.3, 8
# The last step may change the logarithm of a flow by this many tolerances.
_LAST_STEP = 10
# The first step changes no logarithm of a flow by more than this, or it would be taken back.
_LONGEST_STEP = 3.5
_SETTLED = 0.01
# How far a finite difference changes the logarithms of flows.
_NUDGE = 1e-3


class Point(NamedTuple):
    effects: list[np.ndarray]
    shared: np.ndarray
    sums: list[Moments]
    #: Σμ − Σ y log μ, which is least at the solution.
    loss: float
    #: The greatest relative miss of a margin or of a bin's total.
    residual: float


class Solution(NamedTuple):
    point: Point
    iterations: int
    #: The shared parameters that were estimated; the others are empty bins and the reference one.
    free: np.ndarray
    #: For each layer, μ of its listed pairs, and U.
    flows: list[np.ndarray]
    explained: list[np.ndarray]
    #: S⁻¹, and the free parameters that it says nothing about.
    inverse: np.ndarray
    unknown: np.ndarray


class _System(NamedTuple):
    """A."""

    pairs: FlowList
    flows: np.ndarray
    diagonal: np.ndarray

    def product(self, columns: np.ndarray) -> np.ndarray:
        image = self.diagonal[:, None] * columns
        image += self.pairs.spread(self.flows, columns)
        return image

    def improve(self, columns: np.ndarray, rest: np.ndarray, tolerances: np.ndarray) -> None:
        """Move A⁻¹ rest into the columns, a few at a time so that little memory is needed."""
        for start, stop in spans(columns.shape[1], simd.WIDTH):
            own: Any = tolerances[start:stop]
            found, _, rest[:, start:stop] = conjugate_gradients(
                self.product,
                lambda residual: residual / self.diagonal[:, None],
                np.ascontiguousarray(rest[:, start:stop]),
                own,
                _MOST_CG_STEPS,
                columns=True,
            )
            columns[:, start:stop] += found


def _totals(sums: list[Moments]) -> np.ndarray:
    return np.sum([one.totals for one in sums], axis=0)


@dataclass
class Solver:
    layers: list[Zones]
    #: A name for each slope.
    terms: list[str]
    tol: float

    def __post_init__(self) -> None:
        self.totals = _totals([one.target for one in self.layers])
        self.bins = len(self.totals) - len(self.terms)
        self.filled = np.flatnonzero(self.totals[: self.bins] > 0)
        self.free = np.r_[
            self.filled[self.filled != self.reference], self.bins + np.arange(len(self.terms))
        ]
        # The first column is for a step's own right side, and the next ones are U.
        self._columns = [
            np.zeros((one.design.role_count, 1 + len(self.free))) for one in self.layers
        ]

    @property
    def reference(self) -> int:
        """The bin in which W is 1: that with most flow."""
        return int(self.totals[: len(self.layers[0].design.edges) + 1].argmax())

    def solve(self, slopes: np.ndarray) -> Solution:
        """Start from the given slopes."""
        point, runaways, moving = self._scaled(slopes), 0, np.full(len(slopes), np.inf)
        # After an exact Newton's step, the next is about its square.
        exact = not any(isinstance(one, SampledZones) for one in self.layers)
        anderson = Anderson()
        for iteration in progress(range(_MOST_STEPS), "Fitting flows", total=np.inf):
            met = point.residual <= self.tol
            if met and exact and moving.max(initial=0) ** 2 <= self.tol:
                return self._solution(point, iteration)
            effects, shared = self._step(point)
            moving = np.abs(shared[self.bins :]) * self._ranges
            if met:
                if moving.max(initial=0) <= _LAST_STEP * self.tol:
                    return self._solution(point, iteration)
                runaways += moving.max() > _RUNAWAY_STEP
            if runaways > _MOST_RUNAWAY_STEPS:
                raise FitError(
                    f"The term {self.terms[moving.argmax()]!r} has no finite coefficient, because "
                    "it tells some pairs without flow from all the rest. Leave out the term, or "
                    "those pairs."
                )
            if not iteration:
                share = _LONGEST_STEP / moving.max(initial=_LONGEST_STEP)
                effects, shared = [own * share for own in effects], shared * share
            near = not exact and point.residual < _STEP_PRECISION
            faster = self._accelerated(point, effects, shared, anderson) if near else None
            point = faster or self._downhill(point, effects, shared)
        raise FitError(
            f"The gravity model missed its tolerance of {self.tol:g}: after {_MOST_STEPS} steps "
            f"the residual is {point.residual:.3g}."
        )

    @cached_property
    def _ranges(self) -> np.ndarray:
        """For each slope, how far its feature strays from its centre."""
        values = [one.pairs.values for one in self.layers]
        return np.max([np.maximum(one.max(axis=1), -one.min(axis=1)) for one in values], axis=0)

    def _point(self, effects: list[np.ndarray], shared: np.ndarray) -> Point:
        sums = [one.at(own, shared) for one, own in zip(self.layers, effects, strict=True)]
        loss = -shared[self.free] @ self.totals[self.free]
        misses = [_totals(sums)[self.filled] / self.totals[self.filled] - 1]
        for zones, own, found in zip(self.layers, effects, sums, strict=True):
            loss += found.margins.sum() / 2 - own @ zones.target.margins
            misses.append(found.margins / zones.target.margins - 1)
        return Point(effects, shared, sums, float(loss), np.abs(np.concatenate(misses)).max())

    def _scaled(self, slopes: np.ndarray) -> Point:
        """Bring each margin and bin near its target by scaling, which from afar beats Newton."""
        targets = [one.target.margins for one in self.layers]
        effects = [np.log(target / np.sqrt(target.sum() / 2)) for target in targets]
        shared = np.r_[np.where(self.totals[: self.bins] > 0, 0, -np.inf), slopes]
        for turn in range(_MOST_SCALINGS):
            point, tiny = self._point(effects, shared), np.finfo(float).tiny
            levels = _totals(point.sums)[self.filled]
            of_bins = np.log(self.totals[self.filled] / np.maximum(levels, tiny))
            of_roles = [
                np.log(target / np.maximum(one.margins, tiny))
                for target, one in zip(targets, point.sums, strict=True)
            ]
            if np.abs(np.concatenate([of_bins, *of_roles])).max() < 1:
                break
            if turn % 2 == 0 and len(of_bins) > 1:
                level = of_bins[self.filled == self.reference]
                shared = shared.copy()
                shared[self.filled] += of_bins - level
                of_roles = [level] * len(effects)
            effects = [own + ratio / 2 for own, ratio in zip(effects, of_roles, strict=True)]
        return point

    def _step(self, point: Point) -> tuple[list[np.ndarray], np.ndarray]:
        """Newton's step for the effects and the shared parameters."""
        precision = float(np.clip(point.residual, _BEST_STEP_PRECISION, _STEP_PRECISION))
        miss = (_totals(point.sums) - self.totals)[self.free]
        hessian, scale = np.diag(_DAMPING * np.abs(miss) * (self.free < self.bins)), 0 * miss
        for k, zones in enumerate(self.layers):
            missed = point.sums[k].margins - zones.target.margins
            moments = zones.curvature(point.effects[k], point.shared, point.sums[k])
            # Near the solution, a sample's U would change by less than its own noise.
            settled = isinstance(zones, SampledZones) and point.residual < _SETTLED
            of_features = 1 if settled else _STEP_PRECISION
            hessian += self._eliminate(
                k, moments, missed, _STEP_PRECISION if settled else precision, of_features
            )
            scale += moments.square.diagonal()[self.free]
            miss = miss - missed @ self._explained(k)
        step, shared = -self._inverse(hessian, scale)[0] @ miss, np.zeros_like(point.shared)
        shared[self.free] = step
        effects = [-own[:, 0] - self._explained(k) @ step for k, own in enumerate(self._columns)]
        return effects, shared

    def _explained(self, layer: int) -> np.ndarray:
        return self._columns[layer][:, 1 : 1 + len(self.free)]

    def _eliminate(
        self, layer: int, moments: Moments, miss: np.ndarray, precision: float, of_features: float
    ) -> np.ndarray:
        """Solve for a layer's columns, from where the last step left U. Give its S."""
        columns, features = self._columns[layer], slice(1, 1 + len(self.free))
        diagonal = moments.margins * (1 + _RIDGE) + _DAMPING * np.abs(miss)
        system = _System(self.layers[layer].pairs, moments.flows, diagonal)
        cross, square = moments.cross[:, self.free], moments.square[np.ix_(self.free, self.free)]
        columns[:, 0] = 0
        rest = system.product(columns) if columns.any() else np.zeros_like(columns)
        rest *= -1
        rest[:, 0] = miss
        rest[:, features] += cross
        # Each column falls by its own factor, but none further than the errors need.
        sizes = np.einsum("ij,ij,i->j", rest, rest, 1 / diagonal)[features] + np.finfo(float).tiny
        tolerances = np.full(columns.shape[1], precision, float)
        floor = _FINAL_PRECISION * np.sqrt(square.diagonal()) / np.sqrt(sizes)
        tolerances[features] = np.clip(floor, of_features, 1)
        system.improve(columns, rest, tolerances)
        # In this form, the error of S is of the second order in that of U.
        explained = columns[:, features]
        lost = explained.T @ cross + explained.T @ rest[:, features]
        return square - (lost + lost.T) / 2

    def _inverse(self, hessian: np.ndarray, scale: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The inverse as far as there is one, and the parameters that it leaves open."""
        factors = 1 / np.sqrt(np.where(scale > 0, scale, 1))
        sizes, vectors = np.linalg.eigh(hessian * np.outer(factors, factors))
        known = sizes > _COLLINEAR
        unknown = np.abs(vectors[:, ~known]).max(axis=1, initial=0) > _LEAST_LOADING
        vectors = vectors[:, known] * factors[:, None]
        return (vectors / sizes[known]) @ vectors.T, unknown

    def _accelerated(
        self, point: Point, effects: list[np.ndarray], shared: np.ndarray, anderson: Anderson
    ) -> Point | None:
        """Make up for a sample's errors by what the last few steps have shown, if that gains."""
        at, step = (
            np.concatenate([*own, rest[self.free]])
            for own, rest in ((point.effects, point.shared), (effects, shared))
        )
        if (better := anderson.improved(at, step)) is None:
            return None
        shared = np.zeros_like(shared)
        *effects, shared[self.free] = np.split(better, np.cumsum([len(own) for own in effects]))
        if (trial := self._gain(point, effects, shared, 1)) is None:
            anderson.forget()
        return trial

    def _gain(
        self, point: Point, effects: list[np.ndarray], shared: np.ndarray, length: float
    ) -> Point | None:
        """The point that a step leads to, if it is a better one."""
        moved = [own + length * step for own, step in zip(point.effects, effects, strict=True)]
        with np.errstate(over="ignore", invalid="ignore"):
            trial = self._point(moved, point.shared + length * shared)
        # Near the solution the loss changes by less than its own error.
        near = trial.residual < max(min(point.residual, _STEP_PRECISION), self.tol)
        return trial if trial.loss < point.loss or near else None

    def _downhill(self, point: Point, effects: list[np.ndarray], shared: np.ndarray) -> Point:
        for halvings in range(_MOST_HALVINGS):
            if trial := self._gain(point, effects, shared, 0.5**halvings):
                return trial
        raise FitError(
            f"The gravity model missed its tolerance of {self.tol:g}: it came no nearer than "
            f"{point.residual:.3g}."
        )

    def _solution(self, point: Point, iterations: int) -> Solution:
        hessian, scale, flows = np.zeros((len(self.free),) * 2), np.zeros(len(self.free)), []
        for k, zones in enumerate(self.layers):
            given = point.effects[k], point.shared, point.sums[k]
            moments = zones.curvature(*given)
            own = self._eliminate(k, moments, 0 * moments.margins, 1, 0)
            hessian += self._refined(k, point, moments) if isinstance(zones, SampledZones) else own
            scale += moments.square.diagonal()[self.free]
            flows.append(zones.flows(*given))
        inverse, unknown = self._inverse(hessian, scale)
        if names := [self.terms[k - self.bins] for k in self.free[unknown] if k >= self.bins]:
            raise FitError(
                f"The flows do not determine a coefficient for {some(names)}: the zones' margins "
                "and the other terms explain all that varies in it. Leave one out."
            )
        explained = [self._explained(k) for k in range(len(flows))]
        return Solution(point, iterations, self.free, flows, explained, inverse, unknown)

    def _refined(self, layer: int, point: Point, moments: Moments) -> np.ndarray:
        """Free U of a sample's noise, by one sum over all pairs for each column. Give S."""
        zones, sums, explained = self.layers[layer], point.sums[layer], self._explained(layer)
        rest, hessian = np.zeros_like(self._columns[layer]), np.empty((len(self.free),) * 2)
        for k, parameter in enumerate(progress(self.free, "Errors")):
            nudge = _NUDGE * np.sqrt(sums.margins.sum() / moments.square[parameter, parameter])
            nudge, shared = min(nudge, _NUDGE / np.abs(explained[:, k]).max()), point.shared.copy()
            shared[parameter] += nudge
            moved = zones.at(point.effects[layer] - nudge * explained[:, k], shared)
            rest[:, 1 + k] = (moved.margins - sums.margins) / nudge
            hessian[k] = (moved.totals - sums.totals)[self.free] / nudge
        system = _System(zones.pairs, moments.flows, moments.margins * (1 + _RIDGE))
        system.improve(self._columns[layer], rest.copy(), np.full(rest.shape[1], _STEP_PRECISION))
        hessian -= rest[:, 1 : 1 + len(self.free)].T @ explained
        return (hessian + hessian.T) / 2
