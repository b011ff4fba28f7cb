"""Finding communities, and telling them from noise."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from interplex.analytics.kernels.parallel import map_tasks
from interplex.analytics.measures.community.modularity import Modularity
from interplex.analytics.measures.community.rewiring import Rewiring
from interplex.analytics.measures.findings import MOST_REPEATS, Findings, by_size, ratio, stack
from interplex.analytics.measures.null_model import Expectation, NullModel, Nulls, named_fits
from interplex.analytics.measures.representation.copies import Copies
from interplex.analytics.measures.representation.flat import FlatNetwork, distinct
from interplex.analytics.measures.results import LayerNames, Measure, chosen, take
from interplex.core.errors import InputError, check_count, check_number, some, warn
from interplex.core.layer import Layer
from interplex.core.network import Network, as_network

#: The rewired networks that communities against a fit are tested with.
_SAMPLES = 20
#: The noise of a fit's sparse sample can split a group, so the sample is as large as is cheap.
_SAMPLED_PAIRS, _OVERSAMPLE_RANGE = 2e6, (20, 100)
#: In simulations, less than this leaves planted groups in pieces, and 1.5 merges weak ones.
_NOISES = 1.2
_LEAST_RESOLUTION = 0.5
#: A spread of the modularity below this is none: no rewiring changed anything.
_ROUNDING = 1e-9


class Communities(Measure):
    """What `communities` finds."""

    #: Q, at the `resolution` that was given, or else at 1.
    modularity: float
    #: The communities of the members. Other nodes are numbered after them, each alone.
    community_count: int
    #: With samples: how many standard deviations Q lies above that of rewired networks.
    z: float
    #: With samples: the share of rewired networks, with the observed one, that do as well.
    p_value: float
    #: With samples: the `resolution` at which the search ended, and at that resolution the
    #: `observed` Q and the rewired networks' `mean` and `sd`.
    test: pd.DataFrame
    #: `community`, the one that holds most of the node's links.
    nodes: pd.DataFrame
    #: `community`, and its `nodes`, `copies` and `links`.
    communities: pd.DataFrame
    #: If a node has several copies: the `id`, `kind`, `layer` and `community` of each.
    copies: pd.DataFrame


def communities(
    data: Network | Layer,
    *,
    null: Nulls | None = None,
    resolution: float | None = None,
    weighted: bool = False,
    coupling: float = 1.0,
    ordinal: bool = False,
    groups: str | None = None,
    repeats: int = 1,
    samples: int | None = None,
    seed: int | None = None,
    layers: LayerNames = None,
    per_layer: bool = False,
    name: str | None = None,
) -> Communities:
    """Groups of nodes with more links among them than their degrees, or a fit, explain.

    The Leiden method [1]_ maximises the multilayer modularity, Q = Σ (links − resolution · expected
    links + couplings) within groups / (links + couplings). Against a spatial fit, the groups are
    those that distance does not explain. A search finds groups even in noise, and `z` tells whether
    these are better.

    Parameters
    ----------
    data, layers, per_layer, name
        What to measure, and what to store it as: see `ip.measure`.
    null : Fit, list of Fit or mapping from layers to fits, optional
        Expect links from these fits, and not from degrees alone. Only their layers are used. Map a
        layer to None to use it with its degrees.
    resolution : float, optional
        Higher values give smaller communities. By default it is 1. Against a fit, the default
        search then joins the groups that only chance has parted.
    weighted : bool
        Use the links' weights. Not with a fit or with samples.
    coupling : float
        The weight between two copies of a node. Infinity keeps a node's copies together.
    ordinal : bool
        Couple each copy only to the node's next one in its family, by time, and to those of its own
        time. Where no layer has a time, to the next one in the order of the layers.
    groups : str, optional
        A column of the nodes to score, instead of searching.
    repeats : int
        The best of this many searches is kept.
    samples : int, optional
        The number of rewired networks that give `z`. By default 20 with a fit, and else none.
    seed : int, optional
        Makes the random draws repeatable.

    Returns
    -------
    Communities

    References
    ----------
    .. [1] Traag, Waltman and van Eck, "From Louvain to Leiden: guaranteeing well-connected
       communities", arXiv:1810.08473.

    Examples
    --------
    >>> net = ip.datasets.us_airlines()
    >>> found = ip.measures.communities(net, layers="WN", seed=1)
    >>> round(found.modularity, 1)
    0.2
    """
    fits = {} if null is None else named_fits(null)
    fitted = as_network(data).select(fits)
    # A layer with no fit would bring back what the fits are there to take out.
    network = fitted if fits and layers is None else chosen(data, layers)
    options = {
        "null": fits or None,
        "resolution": resolution,
        "weighted": weighted,
        "coupling": coupling,
        "ordinal": ordinal,
        "groups": groups,
        "repeats": repeats,
        "samples": samples,
        "seed": seed,
    }
    return take(Communities, _communities, network, per_layer, name, **options)


def _communities(
    flat: FlatNetwork,
    *,
    null: Mapping[str, NullModel | None] | None,
    resolution: float | None,
    weighted: bool,
    coupling: float,
    ordinal: bool,
    groups: str | None,
    repeats: int,
    samples: int | None,
    seed: int,
) -> Findings:
    check_count("repeats", repeats, most=MOST_REPEATS)
    if resolution is not None:
        check_number("resolution", resolution, least=0)
    if coupling != np.inf:
        check_number("coupling", coupling, least=0)
    oversample = np.clip(_SAMPLED_PAIRS / max(len(flat.source), 1), *_OVERSAMPLE_RANGE)
    nulls = {
        number: Expectation(fit, layer, float(oversample), seed)
        for number, layer in enumerate(flat.layers)
        if (fit := (null or {}).get(layer.name)) is not None
    }
    if nulls and weighted:
        raise InputError("A fit gives the probabilities of links, so it cannot judge weights.")
    samples = _SAMPLES * bool(nulls) if samples is None else samples
    check_count("samples", samples, least=2 if samples else 0, most=MOST_REPEATS)
    if samples and weighted:
        raise InputError(
            "Rewiring keeps degrees and not strengths, so it cannot test weighted communities. "
            "Leave out samples, or weighted."
        )
    if samples and null and all(fit is not None and fit.degenerate for fit in null.values()):
        warn(f"The fit of {some(null)} leaves nothing random, so the communities get no z.")
        samples = 0
    resolutions = [1.0 if resolution is None else resolution]
    if nulls and resolution is None and groups is None:
        resolutions.append(_joining_resolution(flat, nulls))
    given = None if groups is None else _given(flat, groups)

    def partition(modularity: Modularity, rng: np.random.Generator) -> tuple[np.ndarray, float]:
        if given is None:
            labels = modularity.best(resolutions, rng.spawn(repeats))
        else:
            labels = given[modularity.copies.node]
        return labels, modularity.score(labels, resolutions[-1])

    observed = Modularity(Copies(flat), flat.weights(weighted), coupling, ordinal, nulls)
    rng = np.random.default_rng(seed)
    labels, score = partition(observed, rng)
    modularity = score if len(resolutions) == 1 else observed.score(labels, resolutions[0])
    found = _findings(observed.copies, labels, observed.weight, modularity)
    if samples:
        chains = [Rewiring(layer, nulls.get(k), rng) for k, layer in enumerate(flat.layers)]

        def rewired(_: None, rng: np.random.Generator) -> float:
            drawn = Network(flat.kinds.values(), [chain.draw(rng) for chain in chains])
            return partition(replace(observed, copies=Copies(FlatNetwork(drawn))), rng)[1]

        scores = map_tasks(rewired, None, rng.spawn(samples), label="Rewired networks")
        test = {"resolution": resolutions[-1]} | _compared(score, np.array(list(scores)))
        found.summary |= {"z": test["z"], "p_value": test["p_value"]}
        found.tables["test"] = stack([test])
    return found


def _joining_resolution(flat: FlatNetwork, nulls: dict[int, Expectation]) -> float:
    """1 − 1.2 √(v/k), where k is the mean degree, and v the mean of 1 − p over the links.

    Against a spatial fit, far parts of a group have almost no pull on each other, so a chance
    shortage of links along a line parts them. √(v/k) is the relative noise in a node's links.
    Groups whose links between them fall short by little more than that are joined.
    """
    layers = [(flat.layers[number], null) for number, null in nulls.items()]
    foreseen = sum(null.probability(layer.source, layer.target).sum() for layer, null in layers)
    links = len(flat.source)
    noise = np.sqrt(ratio(max(links - foreseen, 0) * flat.member.sum(), 2 * links**2, 0.0))
    return max(1 - _NOISES * noise, _LEAST_RESOLUTION)


def _compared(score: float, null: np.ndarray) -> dict[str, float]:
    mean, sd = null.mean(), null.std(ddof=1)
    z = ratio(score - mean, sd * (sd > _ROUNDING))
    # Many searches end in one group, and a few far above it, so no smooth tail would hold.
    p_value = (1 + np.count_nonzero(null >= score - _ROUNDING)) / (1 + len(null))
    return {"observed": score, "mean": mean, "sd": sd, "z": z, "p_value": p_value}


def _given(flat: FlatNetwork, column: str) -> np.ndarray:
    codes = pd.factorize(flat.node_column(column))[0]
    return np.where(codes < 0, flat.size + np.arange(flat.size), codes)


def _findings(
    copies: Copies, labels: np.ndarray, weight: np.ndarray, modularity: float
) -> Findings:
    flat, labels = copies.flat, distinct(labels)[1]
    count = labels.max(initial=-1) + 1
    labels = by_size(labels, np.ones(len(labels)))
    cells, cell = distinct(copies.node * count + labels)
    node, label = np.divmod(cells, max(count, 1))
    last: np.ndarray | slice = slice(None)
    if len(cells) > flat.member.sum():
        # A node's own community is the one that holds most of its links.
        strength = np.bincount(
            cell[np.r_[copies.source, copies.target]], np.tile(weight, 2), len(cells)
        )
        rising = np.lexsort((-label, strength, node))
        last = rising[np.diff(node[rising], append=-1) != 0]
    community = count + np.cumsum(~flat.member) - 1
    community[node[last]] = label[last]
    first, second = labels[copies.source], labels[copies.target]
    table = {
        "community": np.arange(count),
        "nodes": np.bincount(label, minlength=count),
        "copies": np.bincount(labels),
        "links": np.bincount(first[first == second], minlength=count),
    }
    tables = {"communities": table}
    if copies.per_node.max(initial=0) > 1:
        tables["copies"] = copies.labels() | {"community": labels}
    summary = {"modularity": modularity, "community_count": count}
    return Findings(summary, {"community": community}, tables=tables)
