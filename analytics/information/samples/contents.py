"""Tell from a table's values whether they depend on how deeply each sample was sequenced."""

from typing import Literal, NamedTuple

import numpy as np
from scipy import sparse

from interplex.analytics.information.samples.order import spaced, unit_rows
from interplex.analytics.information.samples.tables import Values, dense, map_pieces, mapped
from interplex.analytics.information.samples.totals import (
    BASES,
    FEWEST_KEPT,
    FEWEST_VARIABLES,
    NEARLY_ALL,
    from_roots,
    linear,
    range_as_genes,
    total_of,
)

#: Normalised counts have at least this share of zeros.
_LEAST_ZEROS = 0.01
#: Values under so many reads are counts again if on average they are this near to whole numbers.
_FEW_READS, _NEARLY_WHOLE = 20, 0.05
#: Of estimated counts, the first share is this near to whole numbers, and of true ones the second.
_SOME_WHOLE, _ALL_WHOLE, _ON_WHOLE = 0.25, 0.98, 0.02
#: Fewer whole numbers could be hit by chance.
_FEWEST_WHOLE = 5
#: Rating scales and genotypes have no value above this, and most variables reach their top.
_HIGHEST_CODE = 10
#: Logarithms of amounts have no value above the first, and a usual deviation under the second.
_HIGHEST_LOG, _MOST_LOG_SPREAD = 40, 2.5
#: A measure of depth has at least this correlation with how many variables have reads.
_PREDICTS_ZEROS = 0.7
#: Under a shared factor, the median correlation is at least this share of the mean.
_OF_MEAN = 0.8
#: Rounding may tie so many values.
_CHANCE_TIES = 2
_ROUNDING = 1e-6
_TRIED_VALUES, _TRIED_SIDE = 2**18, 256

Name = Literal[
    "counts",
    "logarithms of counts",
    "normalised counts",
    "parts of a total",
    "amounts that rise and fall together",
    "codes",
    "measurements",
]


class Content(NamedTuple):
    name: Name
    #: As given, or with 0 for no reads.
    values: Values
    #: Of the logarithms that the values are, or None.
    base: float | None = None
    #: Whether the counts can be had back.
    has_counts: bool = False
    #: Whether other measurements could look the same.
    guessed: bool = False

    @property
    def has_depth(self) -> bool:
        return self.name not in ("codes", "measurements")

    def counts(self) -> Values:
        """What the values are, or were made from."""
        if self.name != "normalised counts":
            return undone(self.values, self.base)
        read = linear(least_above_zero(self.values), self.base)
        return mapped(self.values, lambda own, at: np.rint(linear(own, self.base) / read[at]))


def content_of(values: Values, serial: bool = False) -> Content:
    """The surest signs are tried first. Series in time may rise together for any reason."""
    if whole := _whole_content(values):
        return whole
    floors = floors_of(values := from_roots(values))
    above = values if floors is None or not floors.any() else values - floors
    reads = None if floors is None else _Reads.of(above)
    if found := (reads and reads.recovered()) or _estimated_counts(values):
        return found
    if total := total_of(values, serial):
        guessed = total.traced and total.base is not None
        return Content("parts of a total", values, total.base, guessed=guessed)
    # Taking off floors that are not the depth's would move all of a sample's values together.
    if floors is not None and _vary(floors) and not predicts_zeros(np.exp(-floors), above):
        above = np.where(above == 0, 0, values - np.nanmin(floors))
    if reads and _vary(reads.least) and (reads.single or predicts_zeros(1 / reads.least, above)):
        return Content("normalised counts", above)
    if not serial and values.shape[0] >= FEWEST_KEPT and _rise_together(above):
        return _amounts(above) or Content("measurements", values)
    return Content("measurements", values)


class _Reads(NamedTuple):
    """Values with 0 for no reads."""

    values: Values
    #: Each sample's least value above 0, and whether many variables share it, as single reads do.
    least: np.ndarray
    single: bool

    @classmethod
    def of(cls, values: Values) -> "_Reads":
        least = least_above_zero(values)
        sharing = sum(map_pieces(lambda piece: (piece == least).sum(axis=0), values))
        return cls(values, least, bool(np.median(sharing) > 1))

    def recovered(self) -> Content | None:
        """Normalised counts, if in some base the values are multiples of the least."""
        if not self.single:
            return None
        count, n = self.values.shape
        some = dense(self.values[spaced(count, max(FEWEST_VARIABLES, _TRIED_VALUES // n))])

        def misfit(base: float | None) -> float:
            with np.errstate(over="ignore", invalid="ignore"):
                reads = linear(some, base) / linear(self.least, base)
            reads = reads[(some > self.least) & (reads < _FEW_READS)]
            return float(np.abs(reads - reads.round()).mean()) if len(reads) else np.inf

        base = min(BASES, key=misfit)
        # Rounded measurements are multiples of one step too, the same in all samples.
        rounded = not _vary(self.least) and misfit(None) <= _NEARLY_WHOLE
        if rounded or misfit(base) > _NEARLY_WHOLE:
            return None
        return Content("normalised counts", self.values, base, has_counts=True)


def _vary(of_samples: np.ndarray) -> bool:
    """Whether some values are as many as depths would make them."""
    return len(np.unique(of_samples.astype(np.float32))) ** 2 > len(of_samples)


def holds_codes(values: Values) -> bool:
    """Whether the values look like ratings or genotypes."""
    whole = _whole_content(values)
    return whole is not None and whole.name == "codes"


def _whole_content(values: Values) -> Content | None:
    tops = []
    for whole, highest in map_pieces(_whole_and_highest, values):
        if not whole:
            return None
        tops.append(highest)
    highest = np.concatenate(tops)
    if highest.max() <= _HIGHEST_CODE and 2 * np.sum(highest == highest.max()) > len(highest):
        return Content("codes", values)
    return Content("counts", values, has_counts=True)


def _whole_and_highest(piece: np.ndarray) -> tuple[bool, np.ndarray]:
    whole = not ((piece < 0) | (piece > np.floor(piece))).any()
    return whole, np.fmax.reduce(piece, axis=1, initial=0)


def floors_of(values: Values) -> np.ndarray | None:
    """Each sample's value for no reads, if the least values are tied.

    That is 0, or a pseudocount. One that was added before dividing by the depth differs by sample.
    """
    count, n = values.shape
    some = dense(values[:, spaced(n, max(FEWEST_VARIABLES, _TRIED_VALUES // count))])
    if sparse.issparse(values) or np.mean(some == 0) >= _LEAST_ZEROS:
        # Beside negative logarithms, 0 stands for no reads, and is no floor.
        return None if (some < 0).any() else np.zeros(n)
    lowest = np.fmin.reduce(some)
    shared = np.sum(lowest == np.fmin.reduce(lowest)) > _CHANCE_TIES
    if not shared and np.median((some == lowest).sum(axis=0)) < _CHANCE_TIES:
        return None
    lowest = np.fmin.reduce(values)
    if shared:
        at_floor = np.isclose(lowest, np.nanmin(lowest), _ROUNDING, 0)
    else:
        at_floor = (values == lowest).sum(axis=0) > 1
    return np.where(at_floor, lowest, np.fmin(lowest, np.median(lowest[at_floor])))


def _estimated_counts(values: Values) -> Content | None:
    """Counts with fractions, as where reads are shared out among transcripts, or their logarithms.

    Many are still whole. So are many measurements, which seldom range and move as genes do.
    """
    some = _corner(values)
    if values.shape[0] < FEWEST_VARIABLES or (some < 0).any() or not (some > 0).any():
        return None
    positive = some[some > 0]
    # Rounded logarithms keep only small counts whole, and a whole one gives a whole count anyway.
    telling = positive[(positive <= np.median(positive)) & (positive % 1 > 0)]

    def whole_share(base: float | None) -> float:
        reads = positive if base is None else linear(telling, base)
        whole = (np.abs(reads - reads.round()) < _ON_WHOLE) & (reads > 0.5) & (reads < 2**31)
        return whole.mean() if len(np.unique(reads[whole].round())) >= _FEWEST_WHOLE else 0

    base = max(BASES if positive.max() <= _HIGHEST_LOG else [None], key=whole_share)
    if (share := whole_share(base)) < _SOME_WHOLE:
        return None
    sure = base is not None and share >= _ALL_WHOLE
    if sure or (range_as_genes(linear(some, base)) and _rise_together(values, or_by_modules=True)):
        return Content("logarithms of counts" if base else "counts", values, base, has_counts=True)
    return None


def _amounts(values: Values) -> Content | None:
    """Values whose levels range as those of genes or proteins do, perhaps as logarithms."""
    some = _corner(values)
    small = some.max() <= _HIGHEST_LOG and np.median(some.std(axis=1)) <= _MOST_LOG_SPREAD
    base = 2 if small else None
    if (some < 0).any() and (not small or sparse.issparse(values)):
        return None
    if not range_as_genes(undone(some, base)):
        return None
    return Content("amounts that rise and fall together", values, base, guessed=bool(small))


def may_have_depth(values: Values, serial: bool) -> bool:
    """Whether measurements share a factor, which their values do not show to be depth or not."""
    if values.shape[0] < FEWEST_VARIABLES or not _rise_together(values):
        return False
    return (values.shape[0] >= FEWEST_KEPT and not serial) or _amounts(values) is not None


def _rise_together(values: Values, or_by_modules: bool = False) -> bool:
    """Whether nearly every variable tends to be high in the samples where the others are."""
    some = _corner(values)
    scores = unit_rows(np.sign(some - np.median(some, axis=1, keepdims=True)))
    # Variables that seldom leave 0 say too little.
    varied = np.count_nonzero(some, axis=1) * scores.any(axis=1)
    scores = scores[varied >= np.clip(np.median(varied), 1, some.shape[1] / 2)]
    if 2 * len(scores) < FEWEST_VARIABLES:
        return False
    correlations = scores @ scores.T
    np.fill_diagonal(correlations, 0)
    with_others = np.mean(correlations.sum(axis=1) > 0)
    # Each member of a module rises with the total too, but not with the other modules.
    pairs = correlations[np.triu_indices(len(scores), 1)]
    shared = or_by_modules or np.median(pairs) > _OF_MEAN * pairs.mean()
    return bool(with_others >= NEARLY_ALL and shared)


def predicts_zeros(depths: np.ndarray, values: Values) -> bool:
    """Whether samples of lower depth clearly have more zeros."""
    zeros = sum(map_pieces(lambda piece: (piece == 0).sum(axis=0), values), np.zeros(1))
    if zeros.mean() < _LEAST_ZEROS * values.shape[0]:
        return False
    with np.errstate(divide="ignore"):
        first, second = unit_rows(np.array([np.log(depths), -zeros]))
    return bool(first @ second > _PREDICTS_ZEROS)


def _corner(values: Values) -> np.ndarray:
    """Some variables in some samples, with a variable's mean in its gaps."""
    variables, samples = (spaced(size, _TRIED_SIDE) for size in values.shape)
    some = dense(values[np.ix_(variables, samples)])
    means = np.nansum(some, axis=1) / np.maximum(np.isfinite(some).sum(axis=1), 1)
    return np.where(np.isnan(some), means[:, None], some)


def undone(values: Values, base: float | None) -> Values:
    """Amounts from their logarithms, of which the least stands for 0 if it is negative."""
    if base is None:
        return values
    lowest = min(np.nanmin(values), 0) if isinstance(values, np.ndarray) else 0
    return mapped(values, lambda own, _: linear(own - lowest, base))


def least_above_zero(values: Values) -> np.ndarray:
    """Each sample's least value above 0, or infinity."""
    least = np.full(values.shape[1], np.inf)
    for own in map_pieces(lambda piece: np.where(piece > 0, piece, np.inf).min(axis=0), values):
        least = np.minimum(least, own)
    return least
