"""How fitting a layer to its own links changes the mean and the variance of its overlaps.

With e for a link's departure from its probability p, an overlap departs from its mean by

    Σ p′ e  +  Σ p e′  +  Σ e e′.

A fit takes up whatever part of p′ its features can express, and so leaves of the first term's
variance only Σ w p′² − gᵀH⁻¹g, with g = Fᵀ w p′ and H = Fᵀ diag(w) F. The last term keeps its own.
The sums here run over a sample of the pairs, so they give the share of the exact variance that is
left, and not the variance itself.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy import sparse

from interplex.analytics.ensembles.fitted.fit import Fit
from interplex.analytics.ensembles.overlap.activity import Activity
from interplex.analytics.ensembles.overlap.conditioning import Conditioned, solve_hessian
from interplex.analytics.kernels.parallel import map_tasks, one_blas_thread
from interplex.core.lists import sort_keys

# The share of a pair's variance that the totals fix. Two pairs that share one link have a half.
_MOST_LEVERAGE = 0.5
_NO_KEY = np.iinfo(np.int64).max


class Allowance(NamedTuple):
    """For each local row, or each two layers."""

    #: What the overlap exceeds Σq by, on average.
    bias: np.ndarray
    #: The variance over Σq(1 − q).
    ratio: np.ndarray
    #: How many shared links come at a time: from 1 to 2, where links are returned.
    step: np.ndarray


class _Entries(NamedTuple):
    """The pairs that several layers have kept, in order of key."""

    keys: np.ndarray
    layer: np.ndarray
    counts: np.ndarray
    p: np.ndarray
    given: np.ndarray
    #: The share of a node's variance that the pair holds, if that node's degree is given.
    share: np.ndarray


@one_blas_thread
def allow_for_fits(
    fits: dict[int, Fit], estimated: list[bool], activity: Activity
) -> tuple[Allowance, Allowance]:
    """For the local rows, and for the pairs of layers. `fits` has the layers to test, by number."""
    numbers = list(fits)
    made = map_tasks(
        lambda _, k: Conditioned.of(fits[k], estimated[k], k), None, numbers, label="Conditioning"
    )
    layers = dict(zip(numbers, made, strict=True))
    hashed, correlation = np.zeros(activity.layers, bool), np.zeros(activity.layers)
    for k, one in layers.items():
        hashed[k], correlation[k] = one.hashed, one.correlation
    local, whole = np.zeros((4, len(activity.node))), np.zeros((4, len(activity.pairs[0])))
    if not layers:
        return _allowance(*local), _allowance(*whole)
    parts = map_tasks(
        lambda found, k: _side(layers[k], k, found, hashed), _entries(layers), numbers
    )
    for k, (others, at_roles, totals) in zip(numbers, parts, strict=True):
        # Returned links add to the variance: of this layer's own term, and of the joint one.
        inflation = np.stack(
            [np.full(len(others), correlation[k]), correlation[k] * correlation[others]]
        )
        low, high = np.minimum(k, others), np.maximum(k, others)
        whole[:, activity.place(low, high)] += _inflated(totals, inflation)
        role, other = np.nonzero(at_roles[1])
        rows = activity.rows(layers[k].roles[2][role], low[other], high[other])
        np.add.at(local.T, rows, _inflated(at_roles[:, role, other], inflation[:, other]).T)
    return _allowance(*local), _allowance(*whole)


def _inflated(sums: np.ndarray, inflation: np.ndarray) -> np.ndarray:
    bias, plain, variances = sums[0], sums[1], sums[2:]
    return np.stack([bias, plain, variances.sum(axis=0), (variances * (1 + inflation)).sum(axis=0)])


def _allowance(
    bias: np.ndarray, plain: np.ndarray, apart: np.ndarray, returned: np.ndarray
) -> Allowance:
    def ratio(top: np.ndarray, bottom: np.ndarray) -> np.ndarray:
        return np.divide(top, bottom, out=np.ones_like(top), where=bottom > 0)

    return Allowance(bias, ratio(returned, plain), ratio(returned, apart))


def _keys(one: Conditioned) -> np.ndarray:
    return one.fit.layer.pair_keys(one.source, one.target)


def _shares(one: Conditioned) -> np.ndarray:
    variance = one.given * (1 - one.given)
    return np.minimum(variance * one.push(variance) / 2, _MOST_LEVERAGE) * one.estimated


def _entries(layers: dict[int, Conditioned]) -> _Entries:
    every = np.concatenate([_keys(one) for one in layers.values()])
    every.sort()
    shared = np.append(every[1:][every[1:] == every[:-1]], _NO_KEY)

    def part(_: None, number: int) -> list[np.ndarray]:
        one, keys = layers[number], _keys(layers[number])
        kept = np.flatnonzero(shared[np.searchsorted(shared, keys)] == keys)
        columns = keys, np.full(len(keys), number), one.counts, one.p, one.given, _shares(one)
        return [column[kept] for column in columns]

    parts = map_tasks(part, None, list(layers))
    keys, *columns = map(np.concatenate, zip(*parts, strict=True))
    keys, order = sort_keys(keys)
    return _Entries(keys, *(column[order] for column in columns))


def _side(
    own: Conditioned, number: int, entries: _Entries, hashed: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """One layer's share of four sums, with each other layer that it meets: by role, and in all.

    They are the bias, the plain variance, and the variances of its own term and of the joint one.
    """
    pair, entry = _matches(_keys(own), entries.keys)
    foreign = entries.layer[entry] != number
    pair, entry = pair[foreign], entry[foreign]
    met = np.bincount(entries.layer[entry], minlength=len(hashed)) > 0
    others, column = np.flatnonzero(met), (np.cumsum(met) - 1)[entries.layer[entry]]
    counts, their_counts = own.counts[pair], entries.counts[entry]
    nested = own.hashed & hashed[others][column]
    counts = np.where(nested, np.maximum(counts, their_counts), counts * their_counts)

    variance = own.given * (1 - own.given)
    theirs, q = entries.given[entry], own.p[pair] * entries.p[entry]
    own_variance = variance[pair]

    def terms() -> Iterator[np.ndarray]:
        yield (own.given - own.p)[pair] * (theirs + entries.p[entry]) / 2
        yield q * (1 - q) / 2
        yield own_variance * theirs**2
        yield own_variance * theirs * (1 - theirs) / 2
        yield own_variance * theirs
        yield own_variance * entries.share[entry]
        yield own_variance**2 * theirs * (1 - theirs) * entries.share[entry] / 2

    first, second, rows = own.roles
    shape = len(rows), len(others)
    cells = [role[pair] * len(others) + column for role in (first, second)]
    weighted = (counts * term for term in terms())
    sums = [sum(np.bincount(cell, term, np.prod(shape)) for cell in cells) for term in weighted]
    at_roles = np.array(sums, float).reshape(len(sums), *shape)
    totals = at_roles[:4].sum(axis=1) / 2
    if own.estimated and len(others):
        # At one node, only its own degree takes up much.
        degree = np.maximum(own.role_sums(variance), np.finfo(float).tiny ** 0.5)
        leverage = np.minimum(own.role_sums(variance**2) / degree**2, _MOST_LEVERAGE)
        at_roles[2] = np.maximum(at_roles[2] - at_roles[4] ** 2 / degree[:, None], 0)
        at_roles[2] /= 1 - leverage[:, None]
        # A node's pairs vary against each other in both layers, so their overlaps vary together.
        together = np.maximum(at_roles[3] * at_roles[5] - at_roles[6], 0)
        together /= (degree * (1 - leverage) ** 2)[:, None]
        at_roles[3] += together
        totals[3] += together.sum(axis=0)

        weights = variance / (1 - np.minimum(variance * own.push(variance), _MOST_LEVERAGE))
        pulls = counts * weights[pair] * theirs
        features, _ = own.fit.features(own.source, own.target)
        by_pair = sparse.coo_array((pulls, (pair, column)), shape=(len(weights), len(others)))
        g = (features.T @ by_pair).toarray()
        taken = (g * solve_hessian(features, own.counts * weights, g)).sum(axis=0)
        totals[2] = np.maximum(np.bincount(column, pulls * theirs, len(others)) - taken, 0)
    return others, at_roles[:4], totals


def _matches(keys: np.ndarray, sorted_keys: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Every position in `keys` with every position in `sorted_keys` that holds the same."""
    keys, order = sort_keys(keys)
    start = np.searchsorted(sorted_keys, keys)
    sizes = np.searchsorted(sorted_keys, keys, side="right") - start
    shifts = np.repeat(start - (np.cumsum(sizes) - sizes), sizes)
    return np.repeat(order, sizes), np.arange(len(shifts)) + shifts
