"""Recognise parts of a total, such as CPM, TPM or their logarithms, even if some were dropped."""

from typing import NamedTuple

import numpy as np

from interplex.analytics.information.samples.order import spaced, unit_rows
from interplex.analytics.information.samples.tables import Values, dense, mapped

#: The total of fewer variables says more about those variables than about depth.
FEWEST_VARIABLES = 20
#: The bases of the logarithms that values come in, from the largest down, and None for none.
BASES: tuple[float | None, ...] = (10, np.e, 2, None)
#: Totals are compared in so many samples, of which this share must agree.
_FEWEST_TOTALLED, _MOST_TOTALLED, _USUAL = 8, 64, 0.75
#: They agree if they vary by this share of what independent variables would give.
_EQUAL_TOTALS = 0.02
_ROUNDED_TOTAL = 0.005
#: A million, and what rounding may add to it.
_MILLION = 1.005e6
#: What is left of a million is at least the first share of it. The second is nearly all.
_LEAST_KEPT, _MOSTLY_KEPT = 0.01, 0.7
#: Among fewer variables, one module could pass for a factor that all of them share.
FEWEST_KEPT = 100
#: The most abundant twentieth of genes is at least so many times above the rarest twentieth.
_LEAST_RANGE = 20
#: A factor is shared if this share of the variables outside modules rises with it.
NEARLY_ALL = 0.9
#: So many variables, and samples, are compared with each other.
MOST_COMPARED = 1024


class Total(NamedTuple):
    #: Under which the values are its parts.
    base: float | None
    #: Whether only the traces of a division show it.
    traced: bool = False


def total_of(values: Values, serial: bool) -> Total | None:
    """Series in time may share a factor for any reason, so it is no trace of a total."""
    count, n = values.shape
    some = np.nan_to_num(dense(values[:, spaced(n, _MOST_TOTALLED)]))
    some = some[:, some.any(axis=0)]
    if count < FEWEST_VARIABLES or some.shape[1] < _FEWEST_TOTALLED:
        return None
    # Samples that were centred, or given the same quantiles, have equal totals for another reason.
    if _scatter_of_totals(some if some.min() < 0 else some**2) < _EQUAL_TOTALS:
        return None
    # Proportions are judged as parts per million.
    if some.min() >= 0 and (per_million := some * 1e6).sum(axis=0).max() <= _MILLION:
        some = per_million
    scatter, under_a_million = {}, []
    for base in BASES:
        with np.errstate(all="ignore"):
            parts = linear(some, base)
            # The least value is the most that a pseudocount can be.
            highest = parts.sum(axis=0).max() - count * parts.min()
        scatter[base] = _scatter_of_totals(parts)
        if highest <= _MILLION and (base or some.min() >= 0):
            under_a_million.append(base)
    if equal := [base for base in BASES if scatter[base] < _EQUAL_TOTALS]:
        return Total(min(equal, key=scatter.__getitem__))
    if not under_a_million or count < FEWEST_KEPT:
        return None
    # A filter leaves most of the million, or else the traces of the division by it.
    base = under_a_million[0]
    kept = _kept_of_a_million(linear(some, base))
    if kept > _MOSTLY_KEPT:
        return Total(base)
    traced = not serial and kept > _LEAST_KEPT and _share_a_factor(values, base is not None)
    return Total(base, traced=True) if traced else None


def from_roots(values: Values) -> Values:
    """Proportions, if the values are their roots or the arcsines of those. Other values stay."""
    some = dense(values[:, spaced(values.shape[1], _MOST_TOTALLED)])
    if not ((some >= 0) & (some <= np.pi / 2 + _ROUNDED_TOTAL)).all():
        return values
    for undo in (lambda root, _: root**2), (lambda angle, _: np.sin(angle) ** 2):
        if np.mean(np.abs(undo(some, None).sum(axis=0) - 1) < _ROUNDED_TOTAL) >= _USUAL:
            return mapped(values, undo)
    return values


def linear(values: np.ndarray, base: float | None) -> np.ndarray:
    """Undo log(1 + x)."""
    return values if base is None else np.expm1(values * np.log(base))


def _scatter_of_totals(values: np.ndarray) -> float:
    """Near 1 for independent variables. The samples with the oddest totals do not count."""
    with np.errstate(all="ignore"):
        totals = values.sum(axis=0)
        usual = np.argsort(np.abs(totals - np.median(totals)))[: round(_USUAL * len(totals))]
        return float(np.sqrt(totals[usual].var() / values[:, usual].var(axis=1).sum()))


def _kept_of_a_million(parts: np.ndarray) -> float:
    """The usual sample's share of a million, or 0 unless the values range as widely as genes do."""
    parts = parts - parts.min()
    return float(np.median(parts.sum(axis=0))) / _MILLION if range_as_genes(parts) else 0.0


def range_as_genes(amounts: np.ndarray) -> bool:
    rare, abundant = np.quantile(amounts.mean(axis=1), [0.05, 0.95])
    return bool(abundant >= _LEAST_RANGE * rare)


def _share_a_factor(values: Values, logarithms: bool) -> bool:
    """Whether the variables outside modules rise and fall together, as a division makes them.

    Those are sought twice: as the steadiest variables, and as those with no close partner.
    """
    count, n = values.shape
    some = np.nan_to_num(dense(values[spaced(count, MOST_COMPARED)][:, spaced(n, MOST_COMPARED)]))
    some = some[2 * np.count_nonzero(some > some.min(), axis=1) > some.shape[1]]
    if len(some) < FEWEST_KEPT:
        return False
    logs = some if logarithms else np.log(np.maximum(some, some[some > 0].min()))
    scores = unit_rows(logs.astype(np.float32))
    correlations = scores @ scores.T
    np.fill_diagonal(correlations, 0)
    steady = np.argsort(logs.var(axis=1))[: len(logs) // 4]
    lonely = np.argsort(np.abs(correlations).max(axis=1))[: len(logs) // 2]
    return any(
        np.mean(correlations[np.ix_(own, own)].sum(axis=1) > 0) >= NEARLY_ALL
        for own in (steady, lonely)
    )
