"""Measure how deeply each sample was sequenced."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np

from interplex.analytics.information.samples.contents import (
    Content,
    floors_of,
    least_above_zero,
    predicts_zeros,
    undone,
)
from interplex.analytics.information.samples.order import spaced, unit_rows
from interplex.analytics.information.samples.tables import Values, dense, map_pieces, mapped
from interplex.analytics.information.samples.totals import FEWEST_VARIABLES, MOST_COMPARED, linear

#: So often are the depths of counts and the variables' dispersions found from each other.
_ROUNDS = 3
#: A correlation above this is one of a variable with itself.
_ITSELF = 0.9999
#: Amounts in an unknown unit are weighed as if the mean one had so many reads.
_NOMINAL_READS = 1000
#: Noise is measured on this share of the variables, and counts if it varies so many times as much
#: as by chance.
_LONERS, _CLEAR_NOISE = 0.6, 3
_NOISE_VALUES = 2**22
_EMPTY_DEPTH = 0.01
_TINY, _ROUNDING = 1e-300, 1e-5


class Depth(NamedTuple):
    """How deeply each sample was sequenced, and each variable's share in that."""

    of_samples: np.ndarray
    shares: np.ndarray
    #: The values to use: the same, or normalised afresh.
    values: Values


def depth_of(content: Content) -> Depth:
    """The depth of counts and amounts, or else each sample's mean."""
    name, values, base, has_counts, _ = content
    if name == "normalised counts":
        return _depth_of_normalised(content)
    if name == "parts of a total":
        return _depth_of_parts(values, base)
    if content.has_depth:
        measure = _depth_of_counts if has_counts else _depth_of_amounts
        return measure(undone(values, base))._replace(values=values)
    parts = map_pieces(lambda p: np.array([np.nansum(p, 0), np.isfinite(p).sum(0)]), values)
    sums, known = sum(parts, np.zeros((2, 1)))
    return Depth(sums / np.maximum(known, 1), _even(values), values)


def _depth_of_normalised(content: Content) -> Depth:
    """Normalising does not remove depth: the value of a single read falls as the total rises.

    Dividing by the total also ties every variable to the most active ones. So where the counts can
    be had back, they are divided by their own depth instead.
    """
    _, values, base, has_counts, _ = content
    least = least_above_zero(values)
    if not has_counts:
        return Depth(_above_zero(1 / least), _even(values), values)
    depths, shares, counts = _depth_of_counts(content.counts())
    fresh = np.median((linear(least, base) * depths)[least < np.inf]) / depths
    scale = np.asarray if base is None else np.log1p
    return Depth(depths, shares, mapped(counts, lambda own, at: scale(own * fresh[at])))


def _depth_of_amounts(amounts: Values) -> Depth:
    mean = sum(map_pieces(np.nansum, amounts)) / np.prod(amounts.shape)
    found = _depth_of_counts(amounts * (_NOMINAL_READS / mean))
    # Amounts are so exact that an empty sample would lie far off the curve through the others.
    empty = least_above_zero(amounts) == np.inf
    return found._replace(of_samples=found.of_samples * np.where(empty, _EMPTY_DEPTH, 1))


def _depth_of_parts(values: Values, base: float | None) -> Depth:
    """Divide by the depth that the parts would have as counts, in place of their total.

    That depth alone is no covariate: it falls when a module rises, and would take the module with
    it. The covariate is how many reads a sample had, as far as its zeros or its noise tell.
    """
    if (floors := floors_of(values)) is not None:
        added = floors if base is None else base**floors
    else:
        added = np.full(values.shape[1], 0.0 if base is None else _pseudocount(values, base))

    def part_of(own: np.ndarray, at: Any) -> np.ndarray:
        # A value of 0 stands for no reads. Scaled, all such values of a sample would move together.
        part = own - added[at] if base is None else linear(own, base) + (1 - added[at])
        return np.where((own == 0) | (part < _ROUNDING * added[at]), 0, part)

    parts, usual = mapped(values, part_of), np.median(added)
    depths, shares, _ = _depth_of_amounts(parts)
    fresh = np.median(depths) / depths

    def scaled(part: np.ndarray, at: Any) -> np.ndarray:
        own = part * fresh[at] + usual
        return own if base is None else np.log(np.where(own == 0, 1, own)) / np.log(base)

    # The least part is about one read, if it predicts the zeros.
    sequenced = _above_zero(depths / least_above_zero(parts))
    if not predicts_zeros(sequenced, parts):
        sequenced = _depth_by_noise(parts, depths)
    return Depth(sequenced, shares, mapped(parts, scaled))


def _depth_by_noise(parts: Values, depths: np.ndarray) -> np.ndarray:
    """A shallow sample is noisier in all variables. All 1, unless the samples clearly differ."""
    count, n = parts.shape
    some = dense(parts[spaced(count, min(MOST_COMPARED, _NOISE_VALUES // n))])
    scores = unit_rows(np.sqrt(some / depths).astype(np.float32))
    scores = scores[scores.any(axis=1) & np.isfinite(some).all(axis=1)]
    if len(scores) < 2 * FEWEST_VARIABLES:
        return np.ones(n)
    # What a module does in a sample is no noise, so the variables with most company are left out.
    thinned = scores[:, spaced(n, MOST_COMPARED)]
    company = np.square(np.square(thinned @ thinned.T)).sum(axis=1)
    sizes = np.abs(scores[company <= np.quantile(company, _LONERS)])
    noise = sizes.mean(axis=0, dtype=float)
    if noise.var() < _CLEAR_NOISE * sizes.var(axis=0).mean() / len(sizes):
        return np.ones(n)
    return noise**-2


def _pseudocount(values: Values, base: float) -> float:
    """What was added before taking logarithms, where no value is that alone.

    It is the part of the rarest variables that does not follow the depth of the abundant ones.
    """
    least = min(map_pieces(lambda piece: np.nanmin(piece, initial=np.inf), values))
    count, n = values.shape
    some = dense(values[spaced(count, 2 * MOST_COMPARED)][:, spaced(n, MOST_COMPARED)])
    # Beside negative logarithms, 0 stands for no reads.
    some = base ** some[(np.isfinite(some) & (some != 0)).all(axis=1)]
    if len(some) < FEWEST_VARIABLES:
        return 0.0
    rare, _, *upper = np.array_split(some[np.argsort(some.mean(axis=1))], 4)
    added, abundant = 0.0, np.concatenate(upper)
    for _ in range(_ROUNDS):
        depths = _depth_of_counts((abundant - added) * (_NOMINAL_READS / some.mean())).of_samples
        intercepts = np.linalg.lstsq(np.vander(depths, 2), rare.T)[0][1]
        added = float(np.clip(np.median(intercepts), 0, base**least))
    return added


def _even(values: Values) -> np.ndarray:
    return np.full(values.shape[0], 1 / values.shape[0])


def _depth_of_counts(values: Values) -> Depth:
    """Weigh each variable by its precision, 1/(1/mean + dispersion), as a negative binomial does.

    Poisson counts then give their total, and noisier ones are not left to a few abundant genes.
    In the last round, variables that move together share one weight, lest they pass for depth.
    """
    depths = np.ones(values.shape[1])
    for last in [False] * _ROUNDS + [True]:
        crowding = _Crowding.of(values, depths) if last else None
        sums, precisions = np.zeros((2, 1)), []
        for own_sums, own in map_pieces(partial(_weighed, depths, crowding), values):
            sums = sums + own_sums
            precisions.append(own)
        depths = sums[0] / np.where(sums[1] > 0, sums[1], np.inf)
    return Depth(_above_zero(depths), np.concatenate(precisions) / sums[1].max(), values)


class _Crowding(NamedTuple):
    """Some variables on some samples, against which any variable's company is counted."""

    samples: np.ndarray
    depths: np.ndarray
    residuals: np.ndarray
    #: So many variables stand behind each of these.
    stride: float

    @classmethod
    def of(cls, values: Values, depths: np.ndarray) -> "_Crowding":
        count, n = values.shape
        variables, samples = spaced(count, MOST_COMPARED), spaced(n, 4 * MOST_COMPARED)
        own = _above_zero(depths)[samples]
        residuals = _residuals(dense(values[variables][:, samples]), own)
        return cls(samples, own, residuals, count / len(variables))

    def factors(self, piece: np.ndarray) -> np.ndarray:
        """1 plus the sum of each variable's correlations that chance would not give."""
        found = _residuals(piece[:, self.samples], self.depths) @ self.residuals.T
        chance = np.sqrt(2 * np.log(len(self.residuals)) / len(self.samples))
        company = (found * (found > chance)).sum(axis=1) - (found > _ITSELF).any(axis=1)
        return 1 + self.stride * np.maximum(company, 0)


def _residuals(counts: np.ndarray, depths: np.ndarray) -> np.ndarray:
    expected = np.nansum(counts, axis=1, keepdims=True) / depths.sum() * depths
    return unit_rows(((counts - expected) / np.sqrt(depths)).astype(np.float32))


def _weighed(
    depths: np.ndarray, crowding: _Crowding | None, piece: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each sample's weighed counts and their expectation at depth 1; and the precisions."""
    known = np.isfinite(piece)
    counts = piece if known.all() else np.where(known, piece, 0)
    present = known.astype(float)
    totals, squares = counts.sum(axis=1), present @ depths**2
    mean = totals / np.maximum(present @ depths, _TINY)
    # Σ(count − mean·depth)² less its Poisson part, over Σ(mean·depth)².
    excess = np.einsum("vs,vs->v", counts, counts) - 2 * mean * (counts @ depths) - totals
    dispersion = np.maximum(excess / np.maximum(mean**2 * squares, _TINY) + 1, 0)
    alone = 1 / (1 + dispersion * mean)
    weight = alone if crowding is None else alone / crowding.factors(piece)
    return np.array([weight @ counts, (weight * mean) @ present]), alone * mean


def _above_zero(depths: np.ndarray) -> np.ndarray:
    """An empty sample counts as half as deep as the shallowest other."""
    return np.maximum(depths, depths[depths > 0].min() / 2)
