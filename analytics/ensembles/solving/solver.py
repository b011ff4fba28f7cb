"""Find the parameters at which a model's expected constraints equal their targets.

These multipliers λ minimise the convex function log Z(λ) − λ · target, whose gradient one sum over
pairs gives exactly.

The steps are Newton's, each parameter damped by its own residual. Where the optimum lies at
infinity, as for a node linked to all others, the steps go on until the tolerance is met.
"""

from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import count, islice
from typing import NamedTuple

import numpy as np

from interplex.analytics.ensembles.model.design import MANY_ROLES, Design
from interplex.analytics.ensembles.model.families import Binary, Weighted
from interplex.analytics.ensembles.solving.anchoring import (
    NEARLY_MET,
    AnchoredSum,
    Residuals,
    suits_anchoring,
)
from interplex.analytics.ensembles.solving.hessian import (
    ByVariance,
    Hessian,
    Sketch,
    dot,
    draw_sketch,
)
from interplex.analytics.ensembles.summation.pair_sums import PairSum
from interplex.core.progress import progress

_MOST_STEPS = 400
_MOST_STEPS_WITHOUT_GAIN = 60
_MOST_WARMING_STEPS = 8
# A sketch is drawn again once a parameter has moved this far, unless its steps still gain so much.
_SKETCH_DRIFT, _GOOD_GAIN = 1.5, 0.6
# In an easy fit, one role in so many may stray farther.
_ROLES_PER_STRAY = 1000
# Pairs in a sketch, per role, and how exactly its system is solved.
_SKETCH_DEGREE = 36
_STEP_PRECISION = 0.05
_LEAST_SKETCH = 6
# A sketch of fewer pairs per role than `_LEAST_SKETCH` is made this much denser the next time.
_SKETCH_GROWTH = 5
# A layer's mean degree counts as at least this, or its sketch would be nearly all pairs.
_LEAST_MEAN_DEGREE = 2.5
# No step is much longer than the inverse of its caution.
_LEAST_CAUTION, _FIRST_CAUTION, _MOST_CAUTION = 0.05, 0.3, 1e9
# Factors on the caution after a step that failed, one that overshot, and one that did neither.
_AFTER_FAILURE, _AFTER_OVERSHOOT, _AFTER_SUCCESS = 4, 3, 0.6
# A step overshoots if it leaves more than this share of a miss, on the other side.
_OVERSHOOT = 0.7
# Along a parabola, a function has fallen unless its slope has grown by twice the descent.
_MOST_SLOPE_GROWTH = 1.7
# The last few steps refine the Hessian if they are short, and it is kept after a tiny one.
_STEPS_REMEMBERED, _SHORT_STEP, _TINY_STEP = 5, 0.5, 0.02
# A multiplier with less curvature than this has links that are all but certain.
_CERTAIN_CURVATURE = 0.05
# Scaling moves a multiplier by this share of its log miss, since its partners move too.
_SCALING_STEP = 0.6
# Rough sums are left once no degree misses by more than this.
_ROUGH_TOLERANCE = 0.5
# A weight's multiplier takes at most this share of its room in a step, as its partner may too.
_ROOM_TAKEN = 0.4
# Where they move together, they leave at least this share.
_ROOM_LEFT = 0.2
_LEAST_ROOM = 1e-9
# How exactly a cost's error is solved for, and the step of the difference that refines it.
_ERROR_PRECISION, _NUDGE = 0.01, 1e-4
# A fit that takes more steps than this lies near a boundary, where its system is ill-conditioned.
_EASY_STEPS = 16
# It is then solved more exactly, and after `_HARD_STEPS` as exactly as can be afforded.
_HARD_PRECISION, _HARD_STEPS = 1e-3, 40
# Its sketch favours the multipliers with less curvature than this, unless the layer is vast.
_FAVOURED_CURVATURE, _LEAST_CURVATURE, _MOST_THOROUGH_ROLES = 2.0, 1e-12, 200_000
#: A cost's scaled parameter is of order 1. Past this, it is running away.
MOST_SLOPE = 150.0


@dataclass(frozen=True, eq=False)
class Problem:
    """Arrays have a row for each channel and a column for each parameter."""

    design: Design
    family: Binary
    pair_sum: PairSum
    target: np.ndarray
    free: np.ndarray
    #: What each miss is divided by before it is compared with the tolerance.
    scale: np.ndarray
    #: For each role, whether it stands only for itself and not for a class.
    alone: np.ndarray

    def runs_away(self, multipliers: np.ndarray) -> bool:
        return bool((self.free[:, -1] & (np.abs(multipliers[:, -1]) > MOST_SLOPE)).any())

    def has_no_room(self, multipliers: np.ndarray) -> bool:
        """Whether some pair's mean weight is all but infinite."""
        return bool((_headroom(self, multipliers) < _LEAST_ROOM).any())

    def residuals(self, expected: np.ndarray) -> Residuals:
        """The greatest misses: absolute for a count of links, relative for a cost or strength."""
        design, miss = self.design, np.where(self.free, expected - self.target, 0)
        if design.cost is not None:
            near = miss[:, : design.role_count].sum(axis=1) / 2
            if design.reciprocal:
                near[0] = near.sum()
            if design.has_parts:
                near -= miss[:, design.bins.stop - 1]
            miss[:, -1] = design.cost.spread * miss[:, -1] + design.cost.centre * near
        sizes = np.where(self.free, np.abs(miss) / self.scale, 0)
        return Residuals(float(sizes[:, : design.role_count].max(initial=0)), float(sizes.max()))


class Solution(NamedTuple):
    multipliers: np.ndarray
    expected: np.ndarray
    residual: float
    iterations: int
    #: Of a solution within its tolerance, the last step's sketch, which serves its errors too.
    sketch: Sketch | None


def warm_up(problem: Problem, multipliers: np.ndarray) -> np.ndarray:
    """A start near the solution. For a large problem, that is the solution with rough sums."""
    if suits_anchoring(problem.pair_sum):
        rough = replace(problem, pair_sum=problem.pair_sum.rough())
        steps = islice(_newton_steps(rough, _scaled(rough, multipliers)), _EASY_STEPS)
        for step in progress(steps, "Starting", total=np.inf):
            if problem.residuals(step.expected).of_roles < _ROUGH_TOLERANCE:
                break
        return step.multipliers
    return _scaled(problem, multipliers)


def _scaled(problem: Problem, multipliers: np.ndarray) -> np.ndarray:
    """Bring every count near its target by scaling, which is quicker than Newton from afar."""
    design, multipliers = problem.design, multipliers.copy()
    counted = problem.free.copy()
    counted[:, design.slopes] = False
    groups = [group for group in (design.bins, design.blocks) if counted[:, group].any()]
    for step in range(_MOST_WARMING_STEPS):
        expected = problem.pair_sum(multipliers).expected
        ratio = np.zeros_like(multipliers)
        ratio[counted] = np.log(problem.target[counted] / np.maximum(expected[counted], 1e-13))
        if np.abs(ratio).max() < 1:
            break
        if step < len(groups):
            multipliers[:, groups[step]] += ratio[:, groups[step]]
        else:
            multipliers += _SCALING_STEP * ratio
    return multipliers


def solve(problem: Problem, multipliers: np.ndarray, tol: float) -> Solution:
    """The first solution within `tol`, or else the best that was found."""
    steps = _newton_steps(problem, multipliers, tol)
    best = next(steps)
    for _ in progress(range(_MOST_STEPS), "Fitting", total=np.inf):
        if best.residual <= tol:
            break
        latest = next(steps)
        if problem.runs_away(latest.multipliers):
            return latest
        if latest.residual < best.residual:
            best = latest
        elif latest.iterations > best.iterations + _MOST_STEPS_WITHOUT_GAIN:
            return latest if problem.has_no_room(latest.multipliers) else best
    return best


def _newton_steps(
    problem: Problem, multipliers: np.ndarray, tol: float = 0.0
) -> Iterator[Solution]:
    """Given `tol`, most steps may take rough sums. Their residual counts as infinite."""
    design, family, free = problem.design, problem.family, problem.free
    large = design.role_count > MANY_ROLES
    sums = AnchoredSum(problem.pair_sum, tol)
    expected = sums(multipliers)
    sketch, drift, hessian = None, np.zeros_like(multipliers), None
    oversample, curvature = _first_oversample(problem), expected
    caution, moved = np.full_like(multipliers, _FIRST_CAUTION), 0.0
    sizes, toil = Residuals(np.inf, np.inf), 0
    history: deque[tuple[np.ndarray, np.ndarray]] = deque(maxlen=_STEPS_REMEMBERED)
    shared, settling = free & (np.arange(design.size) >= design.role_count), False

    for iterations in count(1):
        expected, exact = sums.checked(multipliers, expected, problem.residuals)
        earlier, sizes = sizes, problem.residuals(expected)
        residual = sizes.of_all if exact else np.inf
        miss = np.where(free, expected - problem.target, 0)
        solved = residual <= tol
        yield Solution(multipliers, expected, residual, iterations, sketch if solved else None)
        # On the way to a boundary, each long step would otherwise need a sketch of its own.
        advancing = moved > _SHORT_STEP and np.less(sizes, _GOOD_GAIN * np.array(earlier)).any()
        # The remedies for a hard fit are dear in a large one, so its steps that gain do not count.
        toil += not (advancing and large)
        hard = toil > _EASY_STEPS
        strays = 0 if hard else design.role_count // _ROLES_PER_STRAY
        drifted = np.abs(drift) > _SKETCH_DRIFT
        outdated = np.count_nonzero(drifted) > strays or drifted[:, design.role_count :].any()
        if sketch is None or (sketch.sampled and outdated and not advancing):
            sketch = hessian = None
            if hard and design.role_count <= _MOST_THOROUGH_ROLES:
                sketch = _thorough_sketch(problem, multipliers, oversample, curvature)
            else:
                sketch = _sketch(problem, multipliers, oversample)
            drift = np.zeros_like(multipliers)
            # As links become certain, what curvature is left lies in ever less likely pairs.
            if sketch.size < _LEAST_SKETCH * design.role_count:
                oversample = min(oversample * _SKETCH_GROWTH, 1e100)
        if hessian is None:
            hessian = Hessian(design, family, sketch, multipliers, expected)
            curvature = hessian.diagonal
        # What a step of 1 does to the logarithm of a mean: about 1, except for weights.
        unit = np.ones_like(multipliers)
        if isinstance(family, Weighted):
            unit[1] = hessian.diagonal[1] / np.maximum(expected[1], 1e-300) * free[1]
        room = _headroom(problem, multipliers)
        damping = np.maximum(caution * unit, (miss < 0) / (2 * room)) * np.abs(miss)
        # Two weights' multipliers with no room between them can move only together, undamped.
        wedged = hard and bool(np.isfinite(room).any())
        damping[1:] *= not wedged
        precision = _STEP_PRECISION
        if hard and not history:
            precision = _HARD_PRECISION if sketch.thorough and toil <= _HARD_STEPS else 0.0
        # A bin gathers the sketch's noise from all the roles, so it is met last, by itself.
        met = sizes.of_roles <= tol * (1 if exact else NEARLY_MET)
        settling = sketch.sampled and met and not settling
        if settling:
            step = hessian.solve(shared, damping, _HARD_PRECISION, -miss)
        else:
            step = _quasi_newton(partial(hessian.solve, free, damping, precision), miss, history)
        if wedged:
            step *= min(_FIRST_CAUTION / caution.min(), 1)
            # Rounding may have left less than no room, which no step could then improve on.
            least = np.minimum(_ROOM_LEFT * room, room)
            while (_headroom(problem, multipliers + step) < least).any():
                step /= 2
        else:
            step = np.minimum(step, _headroom(problem, multipliers + np.minimum(step, 0)))
        trial = sums(multipliers + step)
        change = np.where(free, trial - expected, 0)
        descent = dot(miss, step)
        if not (descent < 0 and dot(change, step) <= -_MOST_SLOPE_GROWTH * descent):
            caution = np.minimum(caution * _AFTER_FAILURE, _MOST_CAUTION)
            history.clear()
            continue
        overshot = (miss * (miss + change) < 0) & (
            np.abs(miss + change) > _OVERSHOOT * np.abs(miss)
        )
        caution *= np.where(overshot, _AFTER_OVERSHOOT, _AFTER_SUCCESS)
        caution = caution.clip(_LEAST_CAUTION, _MOST_CAUTION)
        moved = np.abs(step * unit).max()
        # Certain links take long steps to the end, which hardly change the others' Hessian.
        telling = curvature >= (_CERTAIN_CURVATURE if large and not hard else -np.inf)
        telling[len(family.link_channels) :] = True
        secant, shift = (step * telling, change * telling), step * telling * unit
        if sketch.sampled and np.abs(shift).max() < _SHORT_STEP and dot(*secant) > 0:
            history.append(secant)
        else:
            history.clear()
        if moved > _TINY_STEP or not sketch.sampled:
            hessian = None
        multipliers, expected, drift = multipliers + step, trial, drift + shift


def _first_oversample(problem: Problem) -> float:
    design = problem.design
    counted = problem.target[:1] if isinstance(problem.family, Weighted) else problem.target
    mean_degree = counted[:, : design.role_count].sum() / max(design.role_count, 1)
    return _SKETCH_DEGREE / max(mean_degree, _LEAST_MEAN_DEGREE)


def _sketch(problem: Problem, multipliers: np.ndarray, oversample: float) -> Sketch:
    """A sketch in which heavy pairs, which hold most of the weights' variance, are likelier."""
    design, family = problem.design, problem.family
    if isinstance(family, Weighted):
        links, excess = problem.target[:, : design.role_count].sum(axis=1)
        mean = excess / links + 1e-300
        if family.bounded:
            family = ByVariance(family, mean)
        else:
            heavier = np.maximum(multipliers[1, : design.role_count] - np.log(mean) / 2, 0)
            padded = np.pad(heavier, (0, design.size - design.role_count))
            family, multipliers = Binary(), multipliers[:1] + padded
    return draw_sketch(design, family, problem.pair_sum, multipliers, oversample)


def _thorough_sketch(
    problem: Problem, multipliers: np.ndarray, oversample: float, curvature: np.ndarray
) -> Sketch:
    """A sketch that holds several pairs for every multiplier, however little curvature it has.

    On the way to a boundary, some multipliers run off together and leave their shared pairs as they
    are. An ordinary sketch that lacks such a pair charges it to each of them, and all stall.
    """
    favour = np.log(np.maximum(_FAVOURED_CURVATURE / curvature.clip(_LEAST_CURVATURE), 1))
    favour[~problem.free], favour[:, problem.design.slopes] = 0, 0
    favour[len(problem.family.link_channels) :] = 0
    sketch = _sketch(problem, multipliers + favour, oversample * _SKETCH_GROWTH)
    return replace(sketch, thorough=sketch.sampled)


def _quasi_newton(
    inverse: Callable[[np.ndarray], np.ndarray],
    miss: np.ndarray,
    history: deque[tuple[np.ndarray, np.ndarray]],
) -> np.ndarray:
    """Newton's step, with L-BFGS making up for the sketch's errors along the last few steps."""
    right, weights = -miss, []
    for step, change in reversed(history):
        weights.append(dot(step, right) / dot(step, change))
        right = right - weights[-1] * change
    result = inverse(right)
    for (step, change), weight in zip(history, reversed(weights), strict=True):
        result += (weight - dot(change, result) / dot(step, change)) * step
    return result


def _headroom(problem: Problem, multipliers: np.ndarray) -> np.ndarray:
    """How far each parameter can rise, with all others, and leave every mean weight finite."""
    design, family, room = problem.design, problem.family, np.full_like(multipliers, np.inf)
    if not (isinstance(family, Weighted) and family.bounded and design.role_count):
        return room
    roles, values = np.arange(design.role_count), multipliers[1, : design.role_count]
    for side in np.unique(design.sides):
        own = roles[design.sides == side]
        others = own if design.split is None else roles[design.sides != side]
        highest = others[np.argsort(values[others])[-2:]]
        itself = ~design.allowed(own, np.full(len(own), highest[-1])) & problem.alone[own]
        room[1, own] = -_ROOM_TAKEN * (
            values[own] + values[np.where(itself, highest[0], highest[-1])]
        )
    return room


def cost_errors(problem: Problem, solution: Solution) -> np.ndarray:
    """For each channel, the standard error of its cost's parameter, or NaN if that is not free.

    It is from the inverse of the whole Hessian, so it allows for θ being estimated too.
    """
    variances = np.full(len(solution.multipliers), np.nan)
    for channel in np.flatnonzero(problem.free[:, -1]).tolist():
        variances[channel] = abs(_cost_variance(problem, solution, channel))
    return np.sqrt(variances)


def _cost_variance(problem: Problem, solution: Solution, channel: int) -> float:
    design, multipliers = problem.design, solution.multipliers
    sketch = solution.sketch or _sketch(problem, multipliers, _first_oversample(problem))
    hessian = Hessian(design, problem.family, sketch, multipliers, solution.expected)
    pick = np.zeros_like(multipliers)
    pick[channel, -1] = 1
    u = hessian.solve(problem.free, np.zeros_like(multipliers), _ERROR_PRECISION, pick)
    if not sketch.sampled:
        return float(u[channel, -1])
    # (u·pick)² / (u·Hu) has only the square of the sketch's error, and one sum over pairs gives Hu.
    nudge = _NUDGE / np.abs(u).max()
    change = problem.pair_sum(multipliers + nudge * u).expected - solution.expected
    return u[channel, -1] ** 2 * nudge / max(dot(u, change), 1e-300)
