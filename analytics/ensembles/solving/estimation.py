"""From constraints to a solved ensemble."""

from dataclasses import dataclass, replace

import numpy as np

from interplex.analytics.ensembles.model.constraints import Constraints, scales, starting_point
from interplex.analytics.ensembles.model.design import Design
from interplex.analytics.ensembles.model.families import Binary, Sparse, Weighted
from interplex.analytics.ensembles.sampling.distribution import Distribution
from interplex.analytics.ensembles.solving.solver import (
    MOST_SLOPE,
    Problem,
    Solution,
    cost_errors,
    solve,
    warm_up,
)
from interplex.analytics.ensembles.summation.classes import find_classes
from interplex.analytics.ensembles.summation.pair_sums import choose_pair_sum
from interplex.core.errors import FitError, InputError

# A cost's scaled parameter is of order 1. One with a greater error has no effect on any link.
_MOST_COST_ERROR = 1000.0
# Past this error or this size it may be on its way to infinity, and is solved for more closely.
_DOUBTFUL_ERROR, _DOUBTFUL_SLOPE = 2, MOST_SLOPE / 10
_CLOSER, _CLOSE_TOLERANCE = 1e-3, 1e-9
# On the way to infinity, the error then grows by more than this factor.
_UNSETTLED = 3
_NO_DECAY = (
    "no finite decay with distance exists, because the links are as short, or as long, as the "
    "degrees allow; the models 'binned' and 'degree' apply"
)
_NO_RATES = (
    "no rates of weights keep these strengths: some nodes that only hubs link have far heavier "
    "links than the hubs' others, and would need unbounded weights with each other; a spatial "
    "model, a covariate or `gravity` takes weights that multiply"
)


class CutoffError(FitError, InputError):
    """The model 'sparse' was asked of a layer that is not sparse."""


@dataclass(frozen=True, eq=False)
class Estimate:
    distribution: Distribution
    #: For each channel, the standard error of the cost's scaled multiplier, or NaN.
    cost_errors: np.ndarray
    links: float
    #: How many independent parameters the constraints determine.
    parameters: int
    entropy: float
    #: Without the family's `link_term`.
    log_likelihood: float
    residual: float
    iterations: int


def estimate(constraints: Constraints, tol: float, log_theta: np.ndarray | None = None) -> Estimate:
    """Solve for the ensemble, unless θ is known. A `FitError` does not name the layer."""
    roles, design = constraints.roles, constraints.design
    family, target = constraints.family, constraints.target
    multipliers, free = starting_point(constraints)
    if log_theta is not None:
        multipliers[0, : design.role_count], free[:] = log_theta, False
    classes = find_classes(design, target)
    small = design.take(classes.leaders)
    kept = np.r_[classes.leaders, np.arange(design.role_count, design.size)]
    repeats = np.r_[classes.sizes, np.ones(design.size - design.role_count)]
    scale = (scales(constraints)[:, kept] * repeats).clip(1e-300)

    def problem(family: Binary, rows: slice, start: np.ndarray, moving: np.ndarray) -> Problem:
        pair_sum = classes.pair_sum(design, small, family) or choose_pair_sum(
            small, family, start, tol
        )
        return Problem(
            small,
            family,
            pair_sum,
            target[rows, kept] * repeats,
            moving,
            scale[rows],
            classes.sizes == 1,
        )

    multipliers, moving, iterations = multipliers.take(kept, axis=1), free.take(kept, axis=1), 0
    if isinstance(family, Weighted):
        # The links are fitted first: in a separable family for good, otherwise as a start.
        links = problem(Binary(), slice(1), multipliers[:1], moving[:1])
        first, first_errors = _solved(links, warm_up(links, multipliers[:1]), tol)
        multipliers[0], iterations = first.multipliers[0], first.iterations
        if family.separable:
            moving[0] = False
        else:
            multipliers[0, : small.role_count] += 0.5 * np.log(
                -np.expm1(2 * multipliers[1, : small.role_count])
            )
    whole = problem(family, slice(None), multipliers, moving)
    if isinstance(family, Sparse):
        _check_cutoff(design, target[0])
        moving[:] = False
    elif moving.any() and not isinstance(family, Weighted):
        multipliers = warm_up(whole, multipliers)
    solution, errors = _solved(whole, multipliers, tol)
    if isinstance(family, Weighted) and family.separable:
        errors[0] = first_errors[0]

    expected, logs = whole.pair_sum(solution.multipliers, with_log=True)
    finite = np.where(np.isfinite(solution.multipliers), solution.multipliers, 0)
    residual = replace(whole, free=free.take(kept, axis=1)).residuals(expected).of_all
    expand = np.r_[classes.of_role, np.arange(small.role_count, small.size)]
    multipliers = _in_fixed_gauge(constraints, solution.multipliers.take(expand, axis=1))
    return Estimate(
        Distribution(roles, design, family, multipliers),
        errors,
        float(expected[family.link_channels, small.blocks].sum()),
        _independent_parameters(design, free),
        entropy=max(float(logs[0] - (finite * expected).sum()), _least_entropy(family)),
        log_likelihood=float((finite * whole.target).sum() - logs[1]),
        residual=residual,
        iterations=iterations + solution.iterations,
    )


def _in_fixed_gauge(constraints: Constraints, multipliers: np.ndarray) -> np.ndarray:
    """Of the parameters that give the same probabilities, choose those that are documented.

    W is 1 in the bin with most links. Sources, targets and each block have the same mean log θ.
    """
    design, family = constraints.design, constraints.family
    for channel in range(1) if design.reciprocal else family.link_channels:
        # The three rows of a dyad's θ share the first one's bins and blocks.
        theta = multipliers[
            channel : None if design.reciprocal else channel + 1, : design.role_count
        ]
        bins, blocks = multipliers[channel, design.bins], multipliers[channel, design.blocks]
        finite = np.isfinite(theta)
        if not finite.any():
            continue
        if len(bins) > 1 and design.cost is None:
            level = bins[fullest_bin(design, constraints.target[channel])]
            level = level if np.isfinite(level) else 0
            bins -= level
            theta += level / 2
        if design.reciprocal and finite[1].any():
            gap = theta[1, finite[1]].mean() - theta[2, finite[2]].mean()
            theta[1:] += np.array([[-gap], [gap]]) / 2
        if design.split is None and design.labels is None:
            continue
        count = len(design.block_pairs)
        groups = design.sides * count + (0 if design.labels is None else design.labels)
        members = np.broadcast_to(groups, theta.shape)[finite]
        sizes = np.bincount(members, minlength=2 * count)
        means = np.bincount(members, theta[finite], 2 * count) / sizes.clip(1)
        shifts = np.where(sizes, means - means[sizes > 0].mean(), 0)
        theta -= shifts[groups]
        of_targets = shifts[:count] if design.split is None else shifts[count:]
        blocks[design.block_pairs] += shifts[:count, None] + of_targets
    return multipliers


def fullest_bin(design: Design, counts: np.ndarray) -> int:
    """The bin of finite distances with most links, given a channel's constraints."""
    return int(counts[design.bins][: len(design.edges) + 1].argmax())


def _least_entropy(family: Binary) -> float:
    return -np.inf if isinstance(family, Weighted) and not family.whole else 0.0


def _solved(problem: Problem, multipliers: np.ndarray, tol: float) -> tuple[Solution, np.ndarray]:
    """The solution, and for each channel the standard error of its cost's parameter, or NaN."""
    solution = solve(problem, multipliers, tol)
    _check_slope(problem, solution)
    if solution.residual > tol and problem.has_no_room(solution.multipliers):
        raise FitError(_NO_RATES)
    if solution.residual > tol:
        raise FitError(
            f"the fit missed its tolerance of {tol:g}: after {solution.iterations} iterations the "
            f"residual is {solution.residual:.3g}"
        )
    errors = cost_errors(problem, solution)
    steep = np.abs(solution.multipliers[:, -1]) > _DOUBTFUL_SLOPE
    if ((errors > _DOUBTFUL_ERROR) | steep & (errors > 0)).any():
        closer_tol = min(solution.residual * _CLOSER, _CLOSE_TOLERANCE)
        closer = solve(problem, solution.multipliers, closer_tol)
        _check_slope(problem, closer)
        if (cost_errors(problem, closer) > np.minimum(_UNSETTLED * errors, _MOST_COST_ERROR)).any():
            raise FitError(_NO_DECAY)
    return solution, errors


def _check_slope(problem: Problem, solution: Solution) -> None:
    if problem.runs_away(solution.multipliers):
        raise FitError(_NO_DECAY)


def _independent_parameters(design: Design, free: np.ndarray) -> int:
    """The free parameters, less those that only rescale the others."""
    groups = design.sides if design.labels is None else design.sides + 2 * design.labels
    count = np.count_nonzero(free)
    if design.reciprocal:
        count -= free[1].any()
        free = free.sum(axis=0, keepdims=True) > 0
    for row in free:
        if row[design.blocks].any():
            count -= len(np.unique(groups[row[: design.role_count]]))
        elif row.any():
            count -= design.split is not None
        count -= design.cost is None and row[design.bins].any()
    return int(count)


def _check_cutoff(design: Design, target: np.ndarray) -> None:
    degrees = target[: design.role_count]
    if design.split is None:
        top, limit = degrees.max(initial=0) ** 2, degrees.sum()
    else:
        sources, targets = np.split(degrees, [design.split])
        top, limit = sources.max(initial=0) * targets.max(initial=0), sources.sum()
    if top and top >= limit:
        raise CutoffError(
            f"it needs degrees under the structural cutoff of {limit**0.5:.4g}, and the greatest "
            f"is {top**0.5:.4g}; the model 'degree' has no cutoff"
        )
