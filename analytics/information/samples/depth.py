"""Recognise tables whose samples were sequenced to unequal depths, and measure those depths."""

from collections.abc import Callable
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import sparse

from interplex.analytics.information.samples.order import spaced, unit_rows
from interplex.analytics.information.samples.tables import Values, dense, map_pieces
from interplex.analytics.information.samples.totals import (
    BASES,
    FEWEST_VARIABLES,
    bases_of_total,
    linear,
)
from interplex.analytics.kernels.parallel import spans

#: Normalised counts have at least this share of zeros.
_LEAST_ZEROS = 0.01
#: Values under so many reads are counts again if on average they are this near to whole numbers.
_FEW_READS, _NEARLY_WHOLE = 20, 0.05
#: Rating scales and genotypes have no value above this, and most variables reach their top.
_HIGHEST_CODE = 10
#: So often are the depths of counts and the variables' dispersions found from each other.
_ROUNDS = 3
#: Company is sought among so many variables. A correlation above this is one with itself.
_MOST_COMPARED, _ITSELF = 1024, 0.9999
#: Parts of a total are weighed as if the mean one had so many reads.
_NOMINAL_READS = 1000
#: Noise is measured on this share of the variables, and counts if it varies so many times as much
#: as by chance.
_LONERS, _CLEAR_NOISE = 0.6, 3
#: A measure of depth has at least this correlation with how many variables have reads.
_PREDICTS_ZEROS = 0.7
#: Rounding may tie so many values.
_CHANCE_TIES = 2
_TRIED_VALUES, _MAPPED_VALUES, _NOISE_VALUES = 2**18, 2**20, 2**22
_TINY, _ROUNDING = 1e-300, 1e-5

Content = Literal["counts", "normalised counts", "parts of a total", "codes", "measurements"]
#: The contents whose depth is allowed for by default.
SEQUENCED = ("counts", "normalised counts", "parts of a total")


class Depth(NamedTuple):
    """How deeply each sample was sequenced, and each variable's share in that."""

    of_samples: np.ndarray
    shares: np.ndarray
    #: The values to use: the same, or normalised afresh.
    values: Values


def content_of(values: Values) -> Content:
    content = _content_by_values(values)
    return "parts of a total" if content == "measurements" and bases_of_total(values) else content


def _content_by_values(values: Values) -> Content:
    """In normalised counts, single reads show as a least value that many variables share."""
    count, n = values.shape
    ranges = []
    for lowest, *others in map_pieces(_ranges, values):
        if lowest.min() < 0:
            return "measurements"
        ranges.append(others)
    highest, whole, zeros = map(np.concatenate, zip(*ranges, strict=True))
    if whole.all():
        top = highest.max()
        return "codes" if top <= _HIGHEST_CODE and 2 * np.sum(highest == top) > count else "counts"
    if zeros.sum() < _LEAST_ZEROS * count * n:
        return "measurements"
    least = least_above_zero(values)
    sharing = sum(map_pieces(lambda piece: (piece == least).sum(axis=0), values))
    single_reads = np.median(sharing) > 1 and len(np.unique(least)) > np.sqrt(n)
    return "normalised counts" if single_reads else "measurements"


def depth_of(values: Values, content: Content) -> Depth:
    """The depth of counts, or else each sample's mean."""
    if content == "counts":
        return _depth_of_counts(values)
    if content == "normalised counts":
        return _depth_of_normalised(values)
    if content == "parts of a total" and (bases := bases_of_total(values)):
        return _depth_of_parts(values, bases[0])
    parts = map_pieces(lambda p: np.array([np.nansum(p, 0), np.isfinite(p).sum(0)]), values)
    sums, known = sum(parts, np.zeros((2, 1)))
    return Depth(sums / np.maximum(known, 1), _even(values), values)


def _depth_of_normalised(values: Values) -> Depth:
    """Normalising does not remove depth: the value of a single read falls as the total rises.

    Dividing by the total also ties every variable to the most active ones. So where the counts can
    be had back, they are divided by their own depth instead, and otherwise they may still be
    known as parts of a total.
    """
    least = least_above_zero(values)
    if (found := _recovered(values, least)) is None:
        if bases := bases_of_total(values):
            return _depth_of_parts(values, bases[0])
        return Depth(_above_zero(1 / least), _even(values), values)
    counts, base = found
    depths, shares, _ = _depth_of_counts(counts)
    fresh = np.median((linear(least, base) * depths)[least < np.inf]) / depths
    scale = np.asarray if base is None else np.log1p
    return Depth(depths, shares, _mapped(counts, lambda own, at: scale(own * fresh[at])))


def _depth_of_parts(values: Values, base: float | None) -> Depth:
    """Divide by the depth that the parts would have as counts, in place of their total.

    That depth alone is no covariate: it falls when a module rises, and would take the module with
    it. The covariate is how many reads a sample had, as far as its zeros or its noise tell.
    """
    added = 0.0 if base is None else _pseudocount(values, base)

    def part_of(own: np.ndarray) -> np.ndarray:
        # A value of 0 stands for no reads. Scaled, all such values of a sample would move together.
        part = own if base is None else linear(own, base) + (1 - added)
        return np.where((own == 0) | (part < _ROUNDING * added), 0, part)

    parts = _mapped(values, lambda own, _: part_of(own))
    mean = sum(map_pieces(np.nansum, parts)) / np.prod(values.shape)
    depths, shares, _ = _depth_of_counts(parts * (_NOMINAL_READS / mean))
    fresh = np.median(depths) / depths

    def scaled(own: np.ndarray, at: Any) -> np.ndarray:
        if base is None:
            return own * fresh[at]
        part = part_of(own)
        with np.errstate(divide="ignore"):
            return np.where(part > 0, np.log(part * fresh[at] + added) / np.log(base), own)

    sequenced = _depth_by_least(parts, depths)
    if sequenced is None:
        sequenced = _depth_by_noise(parts, depths)
    return Depth(sequenced, shares, _mapped(values, scaled))


def _depth_by_least(parts: Values, depths: np.ndarray) -> np.ndarray | None:
    """The depth in units of the least part, which is about one read if it predicts the zeros."""
    zeros = sum(map_pieces(lambda piece: (piece == 0).sum(axis=0), parts), np.zeros(1))
    if zeros.mean() < _LEAST_ZEROS * parts.shape[0]:
        return None
    reads = _above_zero(depths / least_above_zero(parts))
    first, second = unit_rows(np.array([np.log(reads), -zeros]))
    return reads if first @ second > _PREDICTS_ZEROS else None


def _depth_by_noise(parts: Values, depths: np.ndarray) -> np.ndarray:
    """A shallow sample is noisier in all variables. All 1, unless the samples clearly differ."""
    count, n = parts.shape
    some = dense(parts[spaced(count, min(_MOST_COMPARED, _NOISE_VALUES // n))])
    scores = unit_rows(np.sqrt(some / depths).astype(np.float32))
    scores = scores[scores.any(axis=1) & np.isfinite(some).all(axis=1)]
    if len(scores) < 2 * FEWEST_VARIABLES:
        return np.ones(n)
    # What a module does in a sample is no noise, so the variables with most company are left out.
    thinned = scores[:, spaced(n, _MOST_COMPARED)]
    company = np.square(np.square(thinned @ thinned.T)).sum(axis=1)
    sizes = np.abs(scores[company <= np.quantile(company, _LONERS)])
    noise = sizes.mean(axis=0, dtype=float)
    if noise.var() < _CLEAR_NOISE * sizes.var(axis=0).mean() / len(sizes):
        return np.ones(n)
    return noise**-2


def _pseudocount(values: Values, base: float) -> float:
    """What was added before taking logarithms.

    Where reads are missing it is the least value, which is then tied. Otherwise it is the part of
    the rarest variables that does not rise and fall with the depth of the abundant ones.
    """
    least = min(map_pieces(lambda piece: np.nanmin(piece, initial=np.inf), values))
    if least == 0 or sum(map_pieces(lambda piece: (piece == least).sum(), values)) > _CHANCE_TIES:
        return float(base**least)
    count, n = values.shape
    some = dense(values[spaced(count, 2 * _MOST_COMPARED)][:, spaced(n, _MOST_COMPARED)])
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


def as_counts(values: Values) -> Values | None:
    """The counts that the values are, or were normalised from."""
    content = _content_by_values(values)
    if content != "normalised counts":
        return values if content == "counts" else None
    found = _recovered(values, least_above_zero(values))
    return None if found is None else found[0]


def _recovered(values: Values, least: np.ndarray) -> tuple[Values, float | None] | None:
    """Whole counts, if each sample's `least` value is one read, and the base of the logarithms."""
    count, n = values.shape
    some = dense(values[spaced(count, max(FEWEST_VARIABLES, _TRIED_VALUES // n))])

    def misfit(base: float | None) -> float:
        with np.errstate(over="ignore", invalid="ignore"):
            reads = linear(some, base) / linear(least, base)
        reads = reads[(some > least) & (reads < _FEW_READS)]
        return float(np.abs(reads - reads.round()).mean()) if len(reads) else np.inf

    if misfit(base := min(BASES, key=misfit)) > _NEARLY_WHOLE:
        return None
    read = linear(least, base)
    return _mapped(values, lambda own, at: np.rint(linear(own, base) / read[at])), base


def _mapped(values: Values, function: Callable[[np.ndarray, Any], np.ndarray]) -> Values:
    """Apply a function of values and their samples, which must keep 0 as it is."""
    if isinstance(values, np.ndarray):
        return function(values, slice(None))
    data = np.empty(values.nnz, np.float32)
    for span in spans(values.nnz, _MAPPED_VALUES):
        data[slice(*span)] = function(values.data[slice(*span)], values.indices[slice(*span)])
    return sparse.csr_array((data, values.indices, values.indptr), values.shape)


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
        variables, samples = spaced(count, _MOST_COMPARED), spaced(n, 4 * _MOST_COMPARED)
        own = _above_zero(depths)[samples]
        residuals = _residuals(dense(values[variables][:, samples]), own)
        return cls(samples, own, residuals, count / len(variables))

    def factors(self, piece: np.ndarray) -> np.ndarray:
        """1 plus the sum of each variable's correlations that chance would not give."""
        found = _residuals(piece[:, self.samples], self.depths) @ self.residuals.T
        chance = np.sqrt(2 * np.log(len(self.residuals)) / len(self.samples))
        return 1 + self.stride * (found * ((found > chance) & (found < _ITSELF))).sum(axis=1)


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


def _ranges(piece: np.ndarray) -> tuple[np.ndarray, ...]:
    """Each variable's least and greatest value, whether all are whole, and its zeros."""
    low, high = (extreme.reduce(piece, axis=1, initial=0) for extreme in (np.fmin, np.fmax))
    return low, high, ~(piece > np.floor(piece)).any(axis=1), (piece == 0).sum(axis=1)


def least_above_zero(values: Values) -> np.ndarray:
    """Each sample's least value above 0, or infinity."""
    least = np.full(values.shape[1], np.inf)
    for own in map_pieces(lambda piece: np.where(piece > 0, piece, np.inf).min(axis=0), values):
        least = np.minimum(least, own)
    return least


def _above_zero(depths: np.ndarray) -> np.ndarray:
    """An empty sample counts as half as deep as the shallowest other."""
    return np.maximum(depths, depths[depths > 0].min() / 2)
