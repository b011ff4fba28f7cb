"""Whether a test's samples keep a directed layer's returned links.

Paths and triangles depend on how many links are returned, and on which. So where a fit misses that,
it alone makes them significant, and they are tested against the same model with reciprocity.
"""

import numpy as np

from interplex.analytics.ensembles.fitted.fit import Fit
from interplex.analytics.ensembles.fitting import placed_part, refit
from interplex.analytics.ensembles.model.reciprocity import (
    ASK_FOR_IT,
    Obstacle,
    is_returned,
    obstacle_of_direction,
    obstacle_of_size,
    obstacle_to_fit,
)
from interplex.analytics.measures.findings import ratio
from interplex.core.errors import FitError, warn

# The 5% point of χ² on two degrees of freedom. A miss moves a statistic's z in proportion to its
# own z, so no share of the links is too small to matter.
_CLEAR = 6.0
# In links. It keeps one mutual pair, where almost none is expected, from being a clear miss.
_LEAST_VARIANCE = 1.0
_ROUNDING = 1e-6


def freeing_returned(fit: Fit) -> Fit:
    """The fit against which the share of returned links can itself stand out."""
    return refit(fit, reciprocity=False) if fit.reciprocity else fit


def keeping_returned(fit: Fit, conditional: bool) -> Fit:
    """The fit for other statistics of the links. Warns if it has to miss the returned ones."""
    if fit.reciprocity or not fit.layer.directed or fit.layer.two_sided:
        return fit
    layer = placed_part(fit)
    forward = fit.pair_probability(layer.source, layer.target)
    back, returned = fit.pair_probability(layer.target, layer.source), is_returned(layer)
    if _miss(forward, back, returned) <= _CLEAR:
        return fit
    if not (obstacle := _obstacle(fit, conditional)):
        try:
            if not (kept := refit(fit, reciprocity=True)).degenerate:
                return kept
            cause = "with reciprocity nothing is left random"
        except FitError as error:
            cause = f"with reciprocity it has no fit ({error})"
        obstacle = Obstacle(cause, "Fit a simpler model")
    warn(
        f"The fit of layer {layer.name!r} misses how many of its links are returned, or which: "
        f"{returned.mean():.1%} are, and it expects {back.mean():.1%}. That alone can make a "
        f"statistic significant, and the samples do not keep it, since {obstacle.cause}. "
        f"{obstacle.advice}, or make the layer undirected."
    )
    return fit


def _miss(forward: np.ndarray, back: np.ndarray, returned: np.ndarray) -> float:
    """χ² for the number of returned links, and for its trend with how likely their pairs are."""
    # Sums over the links estimate those over all pairs, weighted by p. A mutual pair counts twice.
    variance, excess = 2 * back * (1 - back) * (1 - forward), returned - back
    likely = np.sqrt(np.sqrt(forward * back))
    trend = likely - ratio(variance @ likely, variance.sum(), 0.0)
    return sum(
        (excess @ by) ** 2 / (variance @ by**2 + _LEAST_VARIANCE * np.abs(by).max() ** 2)
        for by in (np.ones(len(trend)), trend)
        if np.abs(by).max() > _ROUNDING
    )


def _obstacle(fit: Fit, conditional: bool) -> Obstacle | None:
    layer, specification = placed_part(fit), fit.specification
    space, covariates = specification.space_of(layer), fit.distribution.design.covariates
    if obstacle := obstacle_to_fit(fit.together, specification, space, covariates):
        return obstacle
    if specification.reciprocity is not None:
        return Obstacle("the fit has reciprocity=False", ASK_FOR_IT)
    if not conditional:
        return Obstacle("with conditional=False they are the fit's own", ASK_FOR_IT)
    return obstacle_of_size(layer, space, covariates) or obstacle_of_direction(layer, covariates)
