"""The links that a fit least expects, and the absent ones that it most expects."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from interplex.analytics.ensembles.fitted.ensemble import Ensemble
from interplex.analytics.ensembles.model.design import areas, in_chunks, unfold
from interplex.analytics.ensembles.model.specification import pair_lengths
from interplex.analytics.ensembles.sampling.proposals import Envelope, whole_envelope
from interplex.core.errors import check_count, check_number
from interplex.core.results import ExtraLinks, Record, Result
from interplex.core.spaces import Space, has_distances, space_of

MOST_LISTED = 10_000_000
_PAIRS_AT_ONCE = 1 << 18
# This margin lets a tie end the search, which among equal degrees would never end.
_TIE = 1e-6


class RankedLinks(Result):
    """Pairs in order of their probability, from `Fit.predict` or `Fit.surprising`.

    Examples
    --------
    >>> len(ip.fit(ip.datasets.us_airlines()["WN"], "degree").predict(5).links)
    5
    """

    #: `source`, `target`, `p` and, where nodes have positions, `distance`.
    links: pd.DataFrame


def least_likely_present(fit: Ensemble, top: int, beyond: float | None) -> RankedLinks:
    layer, space = fit.layer, _space(fit, top, beyond)
    p = fit.probability_of_links()
    links = np.flatnonzero(_long_enough(fit, space, layer.source, layer.target, beyond) & (p >= 0))
    links = links[np.argsort(p[links], kind="stable")[:top]]
    return _result(fit, "surprising", space, layer.source[links], layer.target[links], beyond)


def likeliest_absent(fit: Ensemble, top: int, beyond: float | None) -> RankedLinks:
    pairs = search_absent(fit, top, beyond)
    return _result(fit, "predicted", _space(fit, top, beyond), *pairs, beyond)


def search_absent(fit: Ensemble, top: int, beyond: float | None) -> tuple[np.ndarray, np.ndarray]:
    """Search the envelope from its highest bound down, until no pair can beat those found."""
    layer, distribution, space = fit.layer, fit.distribution, _space(fit, top, beyond)
    present = np.r_[np.sort(layer.keys), -1]
    found, bar, unsorted = [(np.empty(0, np.int64), np.empty(0))], 0.0, 0
    for bound, first, second in _by_falling_bound(whole_envelope(distribution.envelope_builders())):
        if distribution.family.chance(np.array(bound)) <= bar * (1 + _TIE):
            break
        source, target = distribution.roles.to_nodes(first, second)
        if distribution.design.reciprocal:
            source, target = np.r_[source, target], np.r_[target, source]
        p = fit.pair_probability(source, target)
        source, target, p = source[p > bar], target[p > bar], p[p > bar]
        keys = layer.pair_keys(source, target)
        wanted = present[np.searchsorted(present[:-1], keys)] != keys
        wanted &= _long_enough(fit, space, source, target, beyond)
        found.append((keys[wanted], p[wanted]))
        unsorted += wanted.sum()
        if unsorted >= top / 4:
            found, unsorted = [_best(found, top)], 0
            bar = found[0][1][-1] if len(found[0][1]) == top else 0.0
    return np.divmod(_best(found, top)[0], len(layer.targets))


def _best(found: list[tuple[np.ndarray, np.ndarray]], top: int) -> tuple[np.ndarray, np.ndarray]:
    keys, chances = map(np.concatenate, zip(*found, strict=True))
    keys, first = np.unique(keys, return_index=True)
    order = np.argsort(-chances[first], kind="stable")[:top]
    return keys[order], chances[first[order]]


def _by_falling_bound(envelope: Envelope) -> Iterator[tuple[float, np.ndarray, np.ndarray]]:
    """Batches of pairs of roles that cover all pairs, each with a bound on its new scores."""
    order = np.argsort(-envelope.scores)
    for start in range(0, len(order), _PAIRS_AT_ONCE):
        listed = order[start : start + _PAIRS_AT_ONCE]
        yield (
            max(envelope.scores[listed[0]], envelope.bounds.max(initial=-np.inf)),
            envelope.first[listed],
            envelope.second[listed],
        )
    order, done = np.argsort(-envelope.bounds), 0
    for chunk in in_chunks(envelope.rectangles[order]) if len(order) else ():
        bound, done = envelope.bounds[order[done]], done + len(chunk)
        for piece in _pieces(chunk):
            first, second = envelope.roles[np.stack(unfold(piece))]
            real = (first >= 0) & (second >= 0)
            yield bound, first[real], second[real]


def _pieces(rectangles: np.ndarray) -> Iterator[np.ndarray]:
    """Cut the rectangles that are too large to unfold at once into bands of rows."""
    large = areas(rectangles) > _PAIRS_AT_ONCE
    for top, bottom, left, right in rectangles[large]:
        rows = max(_PAIRS_AT_ONCE // (right - left), 1)
        for row in range(top, bottom, rows):
            yield np.array([[row, min(row + rows, bottom), left, right]])
    yield rectangles[~large]


def _space(fit: Ensemble, top: int, beyond: float | None) -> Space | None:
    check_count("top", top, most=MOST_LISTED)
    if beyond is not None:
        check_number("beyond", beyond, above=0)
    space = fit.specification.space_of(fit.layer)
    if space is None and (beyond is not None or has_distances(fit.layer)):
        return space_of(fit.layer)
    return space


def _long_enough(
    fit: Ensemble, space: Space | None, source: np.ndarray, target: np.ndarray, beyond: float | None
) -> np.ndarray:
    if space is None or beyond is None:
        return np.ones(len(source), bool)
    return pair_lengths(fit.layer, space, source, target) >= beyond


def _result(
    fit: Ensemble,
    analysis: str,
    space: Space | None,
    source: np.ndarray,
    target: np.ndarray,
    beyond: float | None,
) -> RankedLinks:
    layer, columns = fit.layer, {"p": fit.pair_probability(source, target)}
    if space is not None:
        columns["distance"] = pair_lengths(layer, space, source, target)
    extra = (ExtraLinks("PREDICTED", layer, source, target, columns),)
    record = Record(
        analysis,
        f"{fit.name}_{analysis}",
        fit.inputs,
        layer.name,
        fit.record(),
        options={"beyond": beyond},
        tables={"links": layer.pair_frame(source, target).assign(**columns)},
        extra_links=extra if analysis == "predicted" else (),
        node_columns=fit.node_columns,
    )
    return RankedLinks(record)
