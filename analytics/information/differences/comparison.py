"""The test of whether a pair depends in the same way in every group.

Its *trend* is compared by Fisher's z = atanh r, whose density falls as cosh(z − ζ)^−n. Each group
weighs in by its shared samples, over the factor by which heavy tails, ties and memory widen that.
Its *bends* (a U, a fan or a wave) are compared as means of products, on a small share of the level.
"""

from dataclasses import dataclass
from functools import reduce
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import chdtrc, chdtri

from interplex.analytics.information.differences.attenuation import (
    attenuated,
    coefficients_by_group,
)
from interplex.analytics.information.differences.moments import (
    bend_correlations,
    ranked_variance,
    trend_correlations,
    with_bends,
)
from interplex.analytics.information.differences.small_groups import (
    INFLATION_NOISE,
    curvature_of,
    curved_inflation,
    pooled_inflation,
    rank_inflation,
    rank_shortfall,
)
from interplex.analytics.information.estimators.products import SHAPES
from interplex.analytics.information.estimators.protocol import Estimates, Tile
from interplex.analytics.information.estimators.scores import Block
from interplex.analytics.information.estimators.smooth import Smooth
from interplex.analytics.information.significance.correlations import NEARLY_ONE
from interplex.analytics.information.significance.levels import LEVELS, levels_of
from interplex.analytics.information.significance.shapes import UNTIED
from interplex.analytics.kernels.parallel import map_tasks, spans

if TYPE_CHECKING:
    from distributed import Client

#: A group speaks for a pair if they share so many samples, beyond the terms of the adjustment.
FEWEST_SPARE = 5
_TREND_SHARE = 0.95
#: A shared spread is left out: wild days or poor samples in one group would give it to every pair.
_BENDS = [shape for shape in SHAPES if shape.count(0) == 1]
#: Ties would bend a straight link, so bends need variables of at least this fidelity.
_SMOOTH_ENOUGH = 0.995
#: A variable's usual inflation is its median with so many others.
_PANEL = 128
_NEWTON_STEPS = 3
#: Where the groups' attenuations differ by more than this share, these parts of that are tried.
_ALIKE, _PARTS = 0.1, (0.25, 0.5, 0.75)
#: The search for a common latent correlation halves a range of its z so many times.
_MOST_LATENT_Z, _HALVINGS = 4.0, 16


class Contrast(NamedTuple):
    """A tile's pairs, with the groups along the first axis."""

    blocks: list[tuple[Block, Block]]
    #: NaN where a group cannot speak for a pair.
    r: np.ndarray
    n: np.ndarray
    #: The inverse of the variance of z, or 0.
    weight: np.ndarray
    #: The inflation that the pair's own moments show, and that which `weight` allows for.
    inflations: tuple[np.ndarray, np.ndarray]
    #: The lowest fidelity of either end in any group.
    fidelity: np.ndarray


class Verdict(NamedTuple):
    """For some cells: the p-value, whether a bend gave it, and the range of that correlation."""

    p: np.ndarray
    bent: np.ndarray
    size: np.ndarray


@dataclass(frozen=True, eq=False)
class Comparison:
    """An estimator of differences, for a `Scan`."""

    #: Each group's scores.
    parts: list[Smooth]
    #: By group and variable: the usual inflation of its pairs, and its Hermite coefficients.
    usual_inflation: np.ndarray
    coefficients: np.ndarray
    #: The level that each level of the formula is lowered to, by a check with permutations.
    checked: np.ndarray | None = None
    #: Tells a scan that nothing is ranked by its estimates.
    gaps = False

    @classmethod
    def of(cls, parts: list[Smooth], client: "Client | None" = None) -> "Comparison":
        usual = [_usual_inflation(part.ready(), client) for part in parts]
        return cls(parts, np.array(usual), coefficients_by_group(parts))

    @property
    def variables(self) -> int:
        return self.parts[0].variables

    def estimate(self, tile: Tile) -> Estimates:
        blocks = [(part.block(tile.rows), part.block(tile.columns)) for part in self.parts]
        r, n, inflation, concentration = np.stack(
            [trend_correlations(*own) for own in blocks], axis=1
        )
        terms = np.array([len(part.basis) for part in self.parts])[:, None, None]
        r[n - terms < FEWEST_SPARE] = np.nan
        known = ~np.isnan(r)
        by_group = [np.minimum.outer(x.fidelity, y.fidelity) for x, y in blocks]
        fidelity = np.min(by_group, axis=0, where=known, initial=1)
        counted = np.where(known, n, 0)
        if (tied := fidelity < UNTIED).any():
            # A small group may miss the rare values that a pair's correlation rests on.
            own = np.where(known, np.maximum(inflation, concentration), 0)
            pooled = (own * counted).sum(axis=0) / np.maximum(counted.sum(axis=0), 1)
            inflation = np.where(tied, np.maximum(own, pooled), inflation)
        allowed = inflation - INFLATION_NOISE / np.sqrt(np.maximum(n, 1))
        weight = np.where(known, n - terms - 1.5, 0)
        for widened, held, usual, (x, y), shared in zip(
            allowed, weight, self.usual_inflation, blocks, n, strict=True
        ):
            np.fmax(widened, np.add.outer(usual[tile.rows], usual[tile.columns]) / 2, out=widened)
            if self.parts[0].covariates:
                np.fmax(widened, shared * (x.variances[0] @ y.variances[0].T), out=widened)
            if self.parts[0].serial:
                # Bartlett's formula: series with a memory hold fewer independent samples.
                held /= 1 + 2 * np.maximum(x.memory[0] @ y.memory[0].T, 0)
        np.divide(weight, allowed, out=weight, where=known)
        tested = np.where(known.sum(axis=0) > 1, 1.0, np.nan)
        return Estimates(
            tested, None, Contrast(blocks, r, n, weight, (inflation, allowed), fidelity)
        )

    def levels(
        self, tile: Tile, estimates: Estimates, wanted: np.ndarray, least: int
    ) -> np.ndarray:
        levels, cells = np.zeros(wanted.shape, np.int32), np.flatnonzero(wanted)
        p = self.verdict(tile, estimates.state, cells, LEVELS[least]).p
        low = p <= LEVELS[least]
        found = levels_of(p[low]) if self.checked is None else self.checked[levels_of(p[low])]
        levels.put(cells[low], found * (found >= least))
        return levels

    def verdict(self, tile: Tile, contrast: Contrast, cells: np.ndarray, most: float) -> Verdict:
        """Test some cells. A p-value that is above `most` may come out as 1."""
        bends = _BENDS if sees_bends(self.parts[0]) else []
        share = _TREND_SHARE if bends else 1
        p, size = self._trend(tile, contrast, cells, most * share)
        p, bent = np.minimum(p / share, 1), np.zeros(len(cells), bool)
        smooth = np.flatnonzero(contrast.fidelity.take(cells) >= _SMOOTH_ENOUGH)
        for shape in bends if len(smooth) else ():
            share = (1 - _TREND_SHARE) / len(bends)
            at, own, change = _bend(contrast, shape, cells[smooth], most * share)
            lower = own / share < p[smooth[at]]
            at = smooth[at[lower]]
            p[at], bent[at], size[at] = own[lower] / share, True, change[lower]
        return Verdict(p, bent, size)

    def _trend(
        self, tile: Tile, contrast: Contrast, cells: np.ndarray, most: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """Each cell's p-value, and the range of its correlations."""
        r, n, weight = (_at(own, cells) for own in (contrast.r, contrast.n, contrast.weight))
        p, size, known = np.ones(len(cells)), _range(r), weight > 0
        # Ranks cannot tell apart the correlations that lie nearer to 1 than this.
        ranked = (name := self.parts[0].name) != "pearson"
        limit = 1 - 1 / np.where(known, n, np.inf).min(axis=0) if ranked else NEARLY_ONE
        r = np.where(known, r, 0).clip(-limit, limit)
        z = np.arctanh(r) - r / (2 * np.maximum(n - 1, 1))
        # The sum of squares is quick, and bounds the deviance.
        freedom = known.sum(axis=0) - 1
        at = _beyond(_squares(z, weight), freedom, most)
        z, weight, cells = z[:, at], weight[:, at], cells[at]
        n = np.where(weight > 0, n[:, at], 0)
        i, j = np.divmod(cells, len(tile.columns))
        first, second = tile.rows[i], tile.columns[j]
        usual = (self.usual_inflation[:, first] + self.usual_inflation[:, second]) / 2
        weight *= _share_held(name, contrast, cells, z, n, usual)
        shortfall = rank_shortfall(name, z, n)
        # The shortfall is known only for Gaussian pairs, so it may not make a difference.
        deviance = np.minimum(_least_deviance(z, weight), _least_deviance(z + shortfall, weight))
        weakened = contrast.fidelity.take(cells) < UNTIED
        weakened |= not ranked or bool(self.parts[0].covariates.depths)
        if weakened.any():
            own = self.coefficients
            products = own[:, first[weakened]] * own[:, second[weakened]]
            products = np.ascontiguousarray(products.transpose(2, 0, 1))
            latent = _least_latent_deviance(z[:, weakened], weight[:, weakened], products)
            deviance[weakened] = np.minimum(deviance[weakened], latent)
        p[at] = chdtrc(freedom[at], deviance)
        return p, size


def _share_held(
    estimator: str,
    contrast: Contrast,
    cells: np.ndarray,
    z: np.ndarray,
    n: np.ndarray,
    usual: np.ndarray,
) -> np.ndarray:
    """How much of each group's weight remains, once the groups have been looked at together."""
    shown, allowed = (np.where(n > 0, _at(own, cells), 1) for own in contrast.inflations)
    # Ties bend a straight link, and their moments are pooled already. Only the fidelity of normal
    # scores tells ties from a skew.
    told = estimator in ("smooth", "gaussian")
    fidelity = contrast.fidelity.take(cells) if told else np.ones(len(cells))
    inflations = [
        np.where(fidelity >= UNTIED, pooled_inflation(estimator, shown, usual, n), 1),
        curved_inflation(_curvature(contrast, cells, n, fidelity >= _SMOOTH_ENOUGH), z, n),
        rank_inflation(estimator, z, n),
    ]
    return allowed / reduce(np.maximum, inflations, allowed)


def _curvature(
    contrast: Contrast, cells: np.ndarray, n: np.ndarray, asked: np.ndarray
) -> np.ndarray:
    """How much the links bend in all the groups together, or 0 where that is not `asked`."""
    curvature = np.zeros(len(cells))
    if len(at := np.flatnonzero(asked)):
        scores = [(with_bends(rows), with_bends(columns)) for rows, columns in contrast.blocks]
        for shape in _BENDS:
            found = [(x[shape[0]] @ y[shape[1]].T).take(cells[at]) for x, y in scores]
            curvature[at] += curvature_of(shape, np.array(found), n[:, at])
    return curvature


def _bend(
    contrast: Contrast, shape: tuple[int, int], cells: np.ndarray, most: float
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Where among the cells a bend may differ, and there its p-value and its range."""
    found = [
        [own.take(cells) for own in bend_correlations(*blocks, shape, shared)]
        for blocks, shared in zip(contrast.blocks, contrast.n, strict=True)
    ]
    mean, variance = np.stack(found, axis=1)
    n = _at(contrast.n, cells) * (_at(contrast.weight, cells) > 0)
    freedom = np.count_nonzero(n, axis=0) - 1
    at = _beyond(_squares(mean, _bend_weight(variance, n)), freedom, most)
    mean, variance, n = mean[:, at], variance[:, at], n[:, at]
    i, j = np.divmod(cells[at], contrast.r.shape[2])
    for own, (rows, columns) in zip(variance, contrast.blocks, strict=True):
        for run in (slice(*span) for span in spans(len(at), len(rows.fidelity))):
            ranked = ranked_variance(rows.take(i[run]), columns.take(j[run]), shape)
            own[run] = np.maximum(own[run], ranked)
    p = chdtrc(freedom[at], _squares(mean, _bend_weight(variance, n)))
    return at, p, _range(np.where(n > 0, mean, np.nan))


def _bend_weight(variance: np.ndarray, n: np.ndarray) -> np.ndarray:
    """A group's variance counts as at least that of all groups, and that of independence."""
    pooled = (variance * n).sum(axis=0) / n.sum(axis=0)
    return np.maximum(n - 1, 0) / np.maximum(variance, pooled).clip(1)


def _at(by_group: np.ndarray, cells: np.ndarray) -> np.ndarray:
    return by_group.reshape(len(by_group), -1).take(cells, axis=1).astype(float)


def _range(by_group: np.ndarray) -> np.ndarray:
    return np.fmax.reduce(by_group) - np.fmin.reduce(by_group)


def sees_bends(scores: Smooth) -> bool:
    """What covariates or memory leave of a score is no longer a function of its rank alone."""
    return scores.name == "smooth" and not (scores.covariates or scores.serial)


def _usual_inflation(scores: Smooth, client: "Client | None") -> np.ndarray:
    """Each variable's median inflation with a panel from its own table, and at least 1."""
    usable, start, tasks = ~(scores.constant | scores.scarce), 0, []
    for values in scores.tables:
        own = np.arange(start, start := start + values.shape[0])
        panel = own[usable[own]] if usable[own].any() else own
        panel = panel[:: -(-len(panel) // _PANEL)]
        tasks += [(own[slice(*span)], panel) for span in spans(len(own), scores.tile_side)]
    return np.concatenate(list(map_tasks(_median_inflation, scores, tasks, client=client)))


def _median_inflation(scores: Smooth, task: tuple[np.ndarray, np.ndarray]) -> np.ndarray:
    variables, panel = task
    found = trend_correlations(scores.block(variables), scores.block(panel))
    usable = (variables[:, None] != panel) & (found.n > FEWEST_SPARE) & ~np.isnan(found.r)
    return np.fmax(pd.DataFrame(found.inflation).where(usable).median(axis=1).to_numpy(float), 1)


def _squares(values: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Cochran's Q: the weighted squares about the weighted mean."""
    mean = (weight * values).sum(axis=0) / weight.sum(axis=0)
    return (weight * (values - mean) ** 2).sum(axis=0)


def _beyond(squares: np.ndarray, freedom: np.ndarray, p: float) -> np.ndarray:
    """The positions whose χ² has at most this p-value."""
    return np.flatnonzero(
        squares >= chdtri(np.arange(1, freedom.max(initial=1) + 1), p)[freedom - 1]
    )


def _deviance(residual: np.ndarray, weight: np.ndarray) -> np.ndarray:
    return 2 * (weight * np.log(np.cosh(residual))).sum(axis=0)


def _least_deviance(z: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """The deviance of the best common z, which is found by steps from the weighted mean."""
    share = weight / weight.sum(axis=0)
    common = (share * z).sum(axis=0)
    for _ in range(_NEWTON_STEPS):
        common += (share * np.tanh(z - common)).sum(axis=0)
    return _deviance(z - common, weight)


def _least_latent_deviance(z: np.ndarray, weight: np.ndarray, products: np.ndarray) -> np.ndarray:
    """Attenuation is only estimated, so a part of the groups' difference in it may serve too."""
    least = _latent_deviance(z, weight, products)
    at = np.flatnonzero(np.ptp(products[0], axis=0) > _ALIKE * products[0].max(axis=0))
    products = products[:, :, at]
    for part in _PARTS if len(at) else ():
        nearer = part * products + (1 - part) * products.mean(axis=1, keepdims=True)
        least[at] = np.minimum(least[at], _latent_deviance(z[:, at], weight[:, at], nearer))
    return least


def _latent_deviance(z: np.ndarray, weight: np.ndarray, products: np.ndarray) -> np.ndarray:
    """The least deviance of one latent correlation, seen through each group's own ties."""

    def deviance(latent_z: np.ndarray) -> np.ndarray:
        expected = attenuated(products, np.tanh(latent_z)).clip(-NEARLY_ONE, NEARLY_ONE)
        return _deviance(z - np.arctanh(expected), weight)

    best, step = np.zeros(z.shape[1]), _MOST_LATENT_Z
    for _ in range(_HALVINGS):
        step /= 2
        best += np.where(deviance(best + 1e-6) < deviance(best), step, -step)
    return deviance(best)
