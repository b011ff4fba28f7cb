"""Rank a layer's absent links by all the evidence, and test the ranking on hidden links."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.special import expit

from interplex.analytics.ensembles.fitted.ranking import MOST_LISTED
from interplex.analytics.kernels.parallel import one_blas_thread, settle_seed
from interplex.analytics.measures.findings import ratio
from interplex.analytics.measures.representation.flat import named_pairs
from interplex.analytics.measures.results import LayerNames, chosen, only_layer
from interplex.analytics.prediction.evidence import Candidates, Evidence
from interplex.analytics.prediction.scoring import Examples, Scorer, judged
from interplex.core.errors import InputError, check_count, check_number, warn
from interplex.core.layer import Layer
from interplex.core.lists import heaviest_first
from interplex.core.network import Network, as_network
from interplex.core.progress import progress
from interplex.core.results import ExtraLinks, Record, Result

#: One in this many links is hidden at a time.
FOLDS = 10
#: Further folds are hidden until there are this many links to learn from.
_ENOUGH_HIDDEN = 3000
#: The most hidden links to learn from in a fold, and about the most other pairs in all folds.
_MOST_HIDDEN, _MOST_OTHERS = 10_000, 40_000
#: A test on fewer hidden links than this says little.
_FEW_HIDDEN = 10
_BASELINES = (
    "ensemble",
    "common_neighbours",
    "resource_allocation",
    "paths_of_three",
    "other_layers",
    "returned_links",
)


class Prediction(Result):
    """What `predict` finds."""

    #: The best absent pairs: `source`, `target`, `score`, the ensemble's `p` and, where nodes have
    #: positions, `distance`. `score` is the chance that the pair is a link, were a tenth missing.
    links: pd.DataFrame
    #: For each `method`, ours ("combined") first: its `average_precision` on the hidden links, and
    #: its `precision`, the share of hidden links among as many of its best pairs.
    validation: pd.DataFrame
    #: That of the combined score.
    average_precision: float
    #: The number of links that were hidden for the test.
    hidden_links: int
    #: The share of them that were among the pairs scored. The others count as missed.
    reached_share: float


@one_blas_thread
def predict(
    data: Network | Layer,
    layer: str | None = None,
    *,
    top: int = 100,
    beyond: float | None = None,
    layers: LayerNames = None,
    seed: int | None = None,
    name: str = "prediction",
) -> Prediction:
    """The absent links that a layer most likely has, or will have.

    The score joins a fitted ensemble, the pair's neighbourhoods and the other layers. It is learnt
    by hiding some links, and tested on a tenth that the learning never saw.

    Parameters
    ----------
    data : Network or Layer
        The network.
    layer : str, optional
        The layer to predict, if there are several.
    top : int
        The most pairs to list.
    beyond : float, optional
        List, learn from and test on only the pairs at least this far apart.
    layers : str or list of str, optional
        The other layers to take as evidence. By default all, except derived layers and those that
        `layer` was derived from.
    seed : int, optional
        Makes the choice of hidden links repeatable.
    name : str
        What the result is stored as.

    Returns
    -------
    Prediction

    Examples
    --------
    >>> guess = ip.predict(ip.datasets.us_airlines(), "F9", top=5, seed=1)
    >>> list(guess.links)
    ['source', 'target', 'score', 'p', 'distance']
    >>> guess.validation.method[0]
    'combined'
    """
    check_count("top", top, most=MOST_LISTED)
    if beyond is not None:
        check_number("beyond", beyond, above=0)
    whole, others = _layers(as_network(data), layer, layers)
    seed = settle_seed(seed)
    rng, evidence = np.random.default_rng(seed), Evidence(whole, others, top, beyond)
    fold = np.empty(len(whole), np.int64)
    fold[whole.link_order()] = rng.permutation(len(whole)) % FOLDS

    # Fold 0 is the test. It stays hidden while each of some others is hidden too, to learn from.
    lessons = range(1, min(FOLDS, 2 + _ENOUGH_HIDDEN * FOLDS // len(whole)))
    examples, informed = [], []
    for hidden_fold in progress([*lessons, 0], "Hiding links"):
        pairs = evidence.candidates(whole.keep((fold != 0) & (fold != hidden_fold)))
        keys = whole.pair_keys(pairs.source, pairs.target)
        hidden = np.isin(keys, whole.keys[fold == hidden_fold])
        rows, weight = _sample(pairs, hidden, _MOST_OTHERS // (len(lessons) + 1), rng)
        examples.append(Examples(_matrix(pairs, rows), hidden[rows], weight))
        # After the test, its links need no longer pass for absent ones.
        withheld = np.isin(keys[rows], whole.keys[fold == 0]) & ~hidden[rows]
        informed.append(replace(examples[-1], weight=weight * ~withheld))
    count = int(evidence.in_range(whole.source, whole.target)[fold == 0].sum())
    if not count or not any(part.hidden.any() for part in examples[:-1]):
        raise InputError(
            f"Layer {whole.name!r} has too few links to learn from and to test on. A link serves "
            "only if its nodes have other links too, and if it is at least `beyond` long."
        )
    if count < _FEW_HIDDEN:
        warn(f"The test of layer {whole.name!r} rests on only {count} hidden links.")
    scores = {"combined": Scorer(examples[:-1])(_matrix(pairs))}
    scores |= {method: pairs.features[method] for method in _BASELINES if method in pairs.features}
    validation = pd.DataFrame(
        [{"method": method} | judged(score, hidden, count) for method, score in scores.items()]
    )
    summary = {
        "average_precision": float(validation.average_precision[0]),
        "hidden_links": count,
        "reached_share": float(hidden.sum() / count),
    }

    pairs = evidence.candidates(whole)
    odds = Scorer(informed)(_matrix(pairs))
    best = heaviest_first(odds, np.arange(len(odds)))[:top]
    source, target = pairs.source[best], pairs.target[best]
    columns = {"score": expit(odds[best]), "p": pairs.p[best]}
    if "distance" in pairs.features:
        columns["distance"] = pairs.features["distance"][best]
    record = Record(
        "prediction",
        name,
        (whole, *others),
        whole.name,
        summary=summary,
        options={"top": int(top), "beyond": beyond, "seed": seed},
        tables={
            "links": named_pairs(whole, source, target).assign(**columns),
            "validation": validation,
        },
        extra_links=(ExtraLinks("PREDICTED", whole, source, target, columns),),
    )
    return Prediction(record)


def _layers(network: Network, name: str | None, layers: LayerNames) -> tuple[Layer, list[Layer]]:
    """The layer to predict, and those that are evidence."""
    name = only_layer(network, "predict") if name is None else name
    layer = network[name]
    if len(layer) < FOLDS:
        raise InputError(
            f"Layer {name!r} has {len(layer)} links, and hiding a tenth takes {FOLDS}."
        )
    others = [other for other in chosen(network, layers) if other is not layer]
    if layers is None:
        # These would give the hidden links away.
        others = [
            one
            for one in others
            if one.name not in layer.derived_from and name not in one.derived_from
        ]
    return layer, sorted(others, key=lambda other: other.name)


def _matrix(pairs: Candidates, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
    return np.stack([values[rows] for values in pairs.features.values()], 1, dtype=np.float32)


def _sample(
    pairs: Candidates, hidden: np.ndarray, others: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Rows to learn from, and their weights: the hidden links, and mostly high-ranking others."""
    interest = np.ones(len(hidden))
    for method in filter(pairs.features.__contains__, _BASELINES):
        score = pairs.features[method]
        interest += ratio(len(score) * score, score.sum(), 0.0)
    chance = np.minimum(others * interest / interest.sum(), 1)
    share = min(_MOST_HIDDEN / max(hidden.sum(), 1), 1)
    chance[hidden] = share
    rows = np.flatnonzero(rng.random(len(hidden)) < chance)
    return rows, share / chance[rows]
