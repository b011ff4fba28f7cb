"""Shortest paths through layers, and the centralities that rest on them.

A path may start and end in any layer, and pays `switch_cost` for each change of layer on the way.
Every measure here is a function of sums over source nodes, so all can be estimated from a sample
of sources.
"""

import numpy as np
import pandas as pd

from interplex.analytics.measures.findings import Findings, defined_mean, ratio
from interplex.analytics.measures.representation.copies import Copies
from interplex.analytics.measures.representation.flat import FlatNetwork, distinct, group
from interplex.analytics.measures.results import LayerNames, Measure, chosen, take
from interplex.analytics.measures.shortest_paths import searches
from interplex.analytics.measures.shortest_paths.link_lengths import link_lengths
from interplex.analytics.measures.shortest_paths.sources import Sums, over_sources
from interplex.core.errors import InputError, check_number
from interplex.core.layer import Layer
from interplex.core.network import Network

_NO_TRACKS = np.empty(0, np.int64)


class _Routes:
    """The graph to search. `link` is the link behind each arc, or -1 for a change of layer."""

    def __init__(
        self, flat: FlatNetwork, length: str, switch_cost: float, positive: bool = False
    ) -> None:
        check_number("switch_cost", switch_cost, least=0)
        lengths = link_lengths(flat, length)
        typical = max(np.nan_to_num(defined_mean(lengths)), switch_cost / 100) or 1.0
        self.bin_width = 10.0 ** np.floor(np.log10(typical))
        if positive and (lengths == 0).any():
            # Paths cannot be counted round a loop of length 0.
            lengths = np.where(lengths, lengths, _next_to_nothing(np.append(lengths, switch_cost)))
        self.flat, self.source, self.target = flat, flat.source, flat.target
        per_node, junction = np.ones(flat.size, dtype=np.int64), np.empty((2, 0), np.int64)
        if switch_cost and len(flat.layers) > 1:
            copies = Copies(flat)
            state = np.argsort(np.argsort(copies.node, kind="stable"))
            self.source, self.target = state[copies.source], state[copies.target]
            changes = copies.layer[copies.source] != copies.layer[copies.target]
            lengths, per_node = lengths + switch_cost * changes, copies.per_node
            # One junction for each node stands for the links between all pairs of its copies.
            several = np.flatnonzero(per_node[copies.node] > 1)
            junction = np.array([state[several], len(copies) + distinct(copies.node[several])[1]])
        tail, head = flat.arc_ends(self.source, self.target)
        tail, head = np.concatenate([tail, *junction]), np.concatenate([head, *junction[::-1]])
        start, self._order = group(tail, max(per_node.sum(), junction.max(initial=-1) + 1))
        self.link = self.per_arc(flat.arcs, -1)
        along = self.per_arc(lengths[flat.arcs], switch_cost / 2)
        by_hops = (along == 1).all() and (per_node == 1).all()
        tail, head = (end[self._order].astype(np.uint32) for end in (tail, head))
        first_state = np.concatenate([[0], np.cumsum(per_node)])
        self.graph = searches.StateGraph(
            start, tail, head, along[:0] if by_hops else along, first_state
        )

    def per_arc(self, values: np.ndarray, at_junctions: float) -> np.ndarray:
        """Put values for the arcs of `FlatNetwork` in the order of the graph."""
        rest = np.full(len(self._order) - len(values), at_junctions, dtype=values.dtype)
        return np.concatenate([values, rest])[self._order]


def _next_to_nothing(lengths: np.ndarray) -> float:
    """A length that only breaks ties: far below the usual one, and well below the least."""
    known = lengths[lengths > 0]
    return min(1e-7 * np.median(known), 1e-3 * known.min()) if len(known) else 1.0


def _distance_sums(routes: _Routes, sources: np.ndarray) -> Sums:
    graph = routes.graph
    if len(graph.length):
        sums, pairs, longest = searches.length_sums(graph, sources, routes.bin_width)
    else:
        sums, pairs, longest = searches.hop_sums(graph.start, graph.head, sources)
    chosen = np.bincount(sources, minlength=len(sums))
    return {"nodes": sums, "chosen": chosen, "pairs": pairs, "longest": np.array([longest])}


def _path_sums(shared: tuple, sources: np.ndarray) -> Sums:
    flow, sums = searches.path_sums(shared[0], sources, *shared[1:])
    if np.isnan(sums).any():
        raise InputError("Some nodes are joined by more than 1e308 shortest paths.")
    return {"flow": flow, "nodes": sums}


class Paths(Measure):
    """What `paths` finds."""

    #: The mean length.
    path_length: float
    #: The greatest length. With `samples` it is a lower bound.
    diameter: float
    #: The mean inverse length over all pairs of members. Pairs at length 0 add nothing.
    efficiency: float
    #: The share of those pairs that have a path.
    reachable_share: float
    #: With `samples`, the standard error of `path_length`.
    path_length_error: float
    #: With `samples`, the standard error of `efficiency`.
    efficiency_error: float
    #: With `samples`, the standard error of `reachable_share`.
    reachable_share_error: float
    #: The `pairs`, and their `share`, with a length in each bin [`lower`, `upper`).
    distribution: pd.DataFrame


def paths(
    data: Network | Layer,
    *,
    length: str = "hops",
    switch_cost: float = 0.0,
    samples: int | None = None,
    seed: int | None = None,
    layers: LayerNames = None,
    per_layer: bool = False,
    name: str | None = None,
) -> Paths:
    """The lengths of shortest paths, over the ordered pairs of nodes that have one.

    Parameters
    ----------
    data, layers, per_layer, name
        What to measure, and what to store it as: see `ip.measure`.
    length : str
        A link's length: "hops", "weight", "inverse_weight", "distance" or a column of the links.
    switch_cost : float
        What a path pays to change layer.
    samples : int, optional
        Estimate from this many random sources. Each value `x` then gets a standard error,
        `x_error`.
    seed : int, optional
        Makes the random draws repeatable.

    Returns
    -------
    Paths

    Examples
    --------
    >>> net = ip.datasets.us_airlines()
    >>> found = ip.measures.paths(net)
    >>> round(found.path_length, 2), found.diameter
    (2.36, 5.0)
    """
    options = {"length": length, "switch_cost": switch_cost, "samples": samples, "seed": seed}
    return take(Paths, _paths, chosen(data, layers), per_layer, name, **options)


def _paths(
    flat: FlatNetwork, *, length: str, switch_cost: float, samples: int | None, seed: int
) -> Findings:
    routes, members = _Routes(flat, length, switch_cost), int(flat.member.sum())

    def derive(sums: Sums, scale: float) -> Findings:
        reached, total, inverse = sums["nodes"].sum(axis=0)
        summary = {
            "path_length": ratio(total, reached),
            "diameter": sums["longest"][0],
            "efficiency": ratio(scale * inverse, members * (members - 1)),
            "reachable_share": ratio(scale * reached, members * (members - 1)),
        }
        bins = np.flatnonzero(sums["pairs"])
        table = {
            "lower": bins * routes.bin_width,
            "upper": (bins + 1) * routes.bin_width,
            "pairs": np.rint(scale * sums["pairs"][bins]).astype(int),
            "share": ratio(sums["pairs"][bins], reached),
        }
        return Findings(summary, tables={"distribution": table})

    return over_sources(flat, _distance_sums, routes, derive, samples, seed)


class Closeness(Measure):
    """What `closeness` finds."""

    #: The mean over members.
    mean_closeness: float
    #: With `samples`, the standard error of `mean_closeness`.
    mean_closeness_error: float
    #: `closeness`, and `harmonic_closeness`, the mean inverse distance.
    nodes: pd.DataFrame
    #: The ten nodes with the highest values.
    top: pd.DataFrame


def closeness(
    data: Network | Layer,
    *,
    length: str = "hops",
    switch_cost: float = 0.0,
    samples: int | None = None,
    seed: int | None = None,
    layers: LayerNames = None,
    per_layer: bool = False,
    name: str | None = None,
) -> Closeness:
    """The inverse of the mean distance to a node, times the share of members that can reach it.

    Parameters
    ----------
    data, layers, per_layer, name
        What to measure, and what to store it as: see `ip.measure`.
    length : str
        A link's length: "hops", "weight", "inverse_weight", "distance" or a column of the links.
    switch_cost : float
        What a path pays to change layer.
    samples : int, optional
        Estimate from this many random sources. Each value `x` then gets a standard error,
        `x_error`.
    seed : int, optional
        Makes the random draws repeatable.

    Returns
    -------
    Closeness

    Examples
    --------
    >>> net = ip.datasets.us_airlines()
    >>> found = ip.measures.closeness(net)
    >>> found.top.id[0]
    'ORD'
    """
    options = {"length": length, "switch_cost": switch_cost, "samples": samples, "seed": seed}
    return take(Closeness, _closeness, chosen(data, layers), per_layer, name, **options)


def _closeness(
    flat: FlatNetwork, *, length: str, switch_cost: float, samples: int | None, seed: int
) -> Findings:
    def derive(sums: Sums, scale: float) -> Findings:
        reached, total, inverse = sums["nodes"].T
        others = sums["chosen"].sum() - sums["chosen"]
        near = flat.members_only(ratio(reached, total, 0.0) * ratio(reached, others, 0.0))
        harmonic = flat.members_only(ratio(inverse, others, 0.0))
        nodes = {"closeness": near, "harmonic_closeness": harmonic}
        return Findings({"mean_closeness": defined_mean(near)}, nodes, ranked_by="closeness")

    routes = _Routes(flat, length, switch_cost)
    return over_sources(flat, _distance_sums, routes, derive, samples, seed)


class Betweenness(Measure):
    """What `betweenness` finds."""

    #: The highest value of a node.
    max_betweenness: float
    #: With `samples`, the standard error of `max_betweenness`.
    max_betweenness_error: float
    #: `betweenness`.
    nodes: pd.DataFrame
    #: `layer`, `source`, `target` and `betweenness`.
    links: pd.DataFrame
    #: The ten nodes with the highest values.
    top: pd.DataFrame


def betweenness(
    data: Network | Layer,
    *,
    length: str = "hops",
    switch_cost: float = 0.0,
    samples: int | None = None,
    seed: int | None = None,
    layers: LayerNames = None,
    per_layer: bool = False,
    name: str | None = None,
) -> Betweenness:
    """The mean share of a pair's shortest paths that pass through each node, and along each link.

    A path that changes layer at a node passes through it once.

    Parameters
    ----------
    data, layers, per_layer, name
        What to measure, and what to store it as: see `ip.measure`.
    length : str
        A link's length: "hops", "weight", "inverse_weight", "distance" or a column of the links.
    switch_cost : float
        What a path pays to change layer.
    samples : int, optional
        Estimate from this many random sources. Each value `x` then gets a standard error,
        `x_error`.
    seed : int, optional
        Makes the random draws repeatable.

    Returns
    -------
    Betweenness

    Examples
    --------
    >>> net = ip.datasets.us_airlines()
    >>> found = ip.measures.betweenness(net, length="distance")
    >>> found.top.id[0]
    'DEN'
    """
    options = {"length": length, "switch_cost": switch_cost, "samples": samples, "seed": seed}
    return take(Betweenness, _betweenness, chosen(data, layers), per_layer, name, **options)


def _betweenness(
    flat: FlatNetwork, *, length: str, switch_cost: float, samples: int | None, seed: int
) -> Findings:
    routes, members = _Routes(flat, length, switch_cost, positive=True), int(flat.member.sum())
    real = routes.link >= 0
    onward = np.flatnonzero(real)[(flat.source != flat.target)[routes.link[real]]]
    leaves = routes.per_arc(flat.arc_ends(flat.source, flat.target)[0], -1)[onward]

    def derive(sums: Sums, scale: float) -> Findings:
        started = sums["nodes"][:, 0]
        through = np.bincount(leaves, sums["flow"][onward], flat.size) - started
        through[through < 1e-10 * started] = 0
        nodes = flat.members_only(ratio(scale * through, (members - 1) * (members - 2), 0.0))
        along = np.bincount(routes.link[real], sums["flow"][real], len(flat.source))
        return Findings(
            {"max_betweenness": nodes[flat.member].max(initial=0)},
            {"betweenness": nodes},
            {"betweenness": ratio(scale * along, members * (members - 1), 0.0)},
            ranked_by="betweenness",
        )

    shared = routes.graph, _NO_TRACKS, _NO_TRACKS, 0
    return over_sources(flat, _path_sums, shared, derive, samples, seed)


class Interdependence(Measure):
    """What `interdependence` finds."""

    #: The mean over the pairs that have a path.
    interdependence: float
    #: With `samples`, the standard error of `interdependence`.
    interdependence_error: float
    #: `interdependence`, over the paths that end at each node.
    nodes: pd.DataFrame
    #: The ten nodes with the highest values.
    top: pd.DataFrame


def interdependence(
    data: Network | Layer,
    *,
    length: str = "hops",
    switch_cost: float = 0.0,
    samples: int | None = None,
    seed: int | None = None,
    layers: LayerNames = None,
    per_layer: bool = False,
    name: str | None = None,
) -> Interdependence:
    """The share of shortest paths that use links of more than one layer.

    Parameters
    ----------
    data, layers, per_layer, name
        What to measure, and what to store it as: see `ip.measure`.
    length : str
        A link's length: "hops", "weight", "inverse_weight", "distance" or a column of the links.
    switch_cost : float
        What a path pays to change layer.
    samples : int, optional
        Estimate from this many random sources. Each value `x` then gets a standard error,
        `x_error`.
    seed : int, optional
        Makes the random draws repeatable.

    Returns
    -------
    Interdependence

    Examples
    --------
    >>> net = ip.datasets.us_airlines()
    >>> found = ip.measures.interdependence(net)
    >>> round(found.interdependence, 2)
    0.76
    """
    options = {"length": length, "switch_cost": switch_cost, "samples": samples, "seed": seed}
    return take(Interdependence, _interdependence, chosen(data, layers), per_layer, name, **options)


def _interdependence(
    flat: FlatNetwork, *, length: str, switch_cost: float, samples: int | None, seed: int
) -> Findings:
    routes = _Routes(flat, length, switch_cost, positive=True)
    ends = np.concatenate([routes.source, routes.target])
    tracks, track = distinct(ends * len(flat.layers) + np.tile(flat.layer, 2))
    at_arcs = (routes.per_arc(end, -1) for end in flat.arc_ends(*np.split(track, 2)))

    def derive(sums: Sums, scale: float) -> Findings:
        _, reached, unchanged = sums["nodes"].T
        summary = {"interdependence": 1 - ratio(unchanged.sum(), reached.sum())}
        nodes = {"interdependence": 1 - ratio(unchanged, reached)}
        return Findings(summary, nodes, ranked_by="interdependence")

    shared = routes.graph, *at_arcs, len(tracks)
    return over_sources(flat, _path_sums, shared, derive, samples, seed)
