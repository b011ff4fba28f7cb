"""Layers made from other layers: aggregates and projections."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse

from interplex.analytics.kernels.jit import strict_kernel
from interplex.analytics.kernels.parallel import map_tasks, spans
from interplex.analytics.measures.null_model import NullModel, Nulls, named_fits, numbers_in_fit
from interplex.analytics.measures.representation.flat import FlatNetwork, LinkedPairs, distinct
from interplex.analytics.measures.results import LayerNames, chosen, only_layer
from interplex.analytics.statistics.multiple_testing import adjust
from interplex.analytics.statistics.poisson_binomial import tail
from interplex.core.errors import InputError, check_choice, check_number
from interplex.core.layer import Layer
from interplex.core.network import Network, as_network
from interplex.core.nodes import NodeSet

#: The most two-step routes that a projection may add up.
MOST_ROUTES = 500_000_000
#: The most probabilities that one task of a validation holds.
_CELLS = 2_000_000


def aggregate(
    data: Network | Layer, layers: LayerNames = None, *, name: str = "aggregate"
) -> Layer:
    """One layer that links each pair that any of some layers links.

    Parameters
    ----------
    data : Network or Layer
        The network.
    layers : str or list of str, optional
        The layers to merge. By default, all but aggregates, backbones and projections.
    name : str
        The new layer's name.

    Returns
    -------
    Layer
        Its weights are the sums of theirs, and its column `layer_count` counts them. It is
        directed if all of them are. Analyses of a network that holds it take it only by name.

    Examples
    --------
    >>> either = ip.aggregate(ip.datasets.us_airlines(), ["AA", "UA"])
    >>> either.derived_from, int(either.links.layer_count.max())
    (('AA', 'UA'), 2)
    """
    flat = FlatNetwork(chosen(data, layers))
    first = flat.layers[0]
    for layer in flat.layers:
        if {layer.source_kind, layer.target_kind} != {first.source_kind, first.target_kind}:
            raise InputError(
                f"Layers {first.name!r} and {layer.name!r} join different kinds of node. Choose "
                "layers on the same kinds, or project one first."
            )
    directed = all(each.directed and each.source_kind == first.source_kind for each in flat.layers)
    pairs = LinkedPairs(flat, ordered=directed)
    source, target = pairs.low, pairs.high
    starts = [flat.kind_rows[kind].start for kind in (first.source_kind, first.target_kind)]
    if starts[0] > starts[1] and not directed:
        source, target = target, source
    listed = flat.listed[0][flat.kind[flat.listed[0]] == list(flat.kinds).index(first.source_kind)]
    times = list(dict.fromkeys(one.time for one in flat.layers if one.time is not None))
    merged = Layer(
        name,
        first.sources,
        first.targets,
        source - starts[0],
        target - starts[1],
        np.bincount(pairs.of_link, flat.weight, len(pairs)),
        directed,
        pd.DataFrame({"layer_count": np.diff(pairs.layers.indptr).astype(int)}),
        np.unique(listed) - starts[0],
        time=times[0] if len(times) == 1 else None,
        derived_from=tuple(flat.names),
    )
    return merged if (source != target).all() else merged.keep(source != target)


def project(
    data: Network | Layer,
    layer: str | None = None,
    *,
    via: str | None = None,
    onto: str | None = None,
    null: Nulls | None = None,
    fdr: float = 0.05,
    name: str | None = None,
) -> Network:
    """Link the nodes of one kind through those of another.

    Parameters
    ----------
    data : Network or Layer
        The network.
    layer : str, optional
        The layer to project, if there are several. Without `via` it joins two kinds, and two nodes
        are linked by the number of neighbours that they share.
    via : str, optional
        A layer between two kinds, over which the links of `layer` are carried: two nodes are linked
        if their neighbours are. Weights add up, and `link_count` counts the links.
    onto : str, optional
        The kind of node to link. Without `via`, it is by default that of the layer's sources.
    null : Fit, optional
        The layer's fit. Only pairs that share more neighbours than it explains are then kept, with
        the columns `expected`, `p_value` and `q_value`.
    fdr : float
        The false discovery rate of that choice, over all pairs of nodes.
    name : str, optional
        The new layer's name. By default, `<layer>_via_<via>` or `<layer>_onto_<onto>`.

    Returns
    -------
    Network
        The network with the projection as its last layer. Analyses take that layer only by name.

    Examples
    --------
    >>> links = pd.DataFrame({"source": ["a", "b"], "target": "club", "layer": "joins"})
    >>> net = ip.Network.from_frames(links.assign(source_kind="person", target_kind="group"))
    >>> ip.project(net)["joins_onto_person"].links[["source", "target", "weight"]]
      source target  weight
    0      a      b     1.0
    """
    network = as_network(data)
    layer = only_layer(network, "project") if layer is None else layer
    if via is None:
        made = _one_mode(network[layer], onto, null, fdr, name)
    elif null is None:
        made = _carried(network[layer], network[via], onto, name)
    else:
        raise InputError("null validates the projection of a layer between two kinds, without via.")
    if made.name in network:
        raise InputError(f"A layer is already named {made.name!r}. Give another name.")
    origins = [network[one] for one in (layer, via) if one is not None]
    if times := [one.time for one in origins if one.time is not None]:
        # The projections of a family's times are a family of their own.
        stems = [one.name if one.time is None else one.family or "" for one in origins]
        family = "_via_".join(stems) if via else f"{stems[0]}_onto_{made.source_kind}"
        made = replace(made, time=times[0], family=family if all(stems) else None)
    return network.with_layers(replace(made, derived_from=tuple(one.name for one in origins)))


def _incidence(bridge: Layer, onto: str) -> tuple[NodeSet, sparse.csr_array]:
    """The nodes of one side, and the 0/1 matrix from the other side to them."""
    ends, sides = (bridge.source, bridge.target), (bridge.sources, bridge.targets)
    if onto == bridge.source_kind:
        ends, sides = ends[::-1], sides[::-1]
    shape = len(sides[0]), len(sides[1])
    return sides[1], sparse.csr_array((np.ones(len(bridge)), ends), shape=shape)


def _check_size(routes: float, layer: Layer) -> None:
    if routes > MOST_ROUTES:
        raise InputError(
            f"Projecting layer {layer.name!r} adds up {routes:,.0f} routes, and the limit is "
            f"{MOST_ROUTES:,}. Leave out its largest hubs."
        )


def _carried(layer: Layer, bridge: Layer, onto: str | None, name: str | None) -> Layer:
    others = {bridge.source_kind, bridge.target_kind} - {layer.source_kind}
    if layer.bipartite or not bridge.bipartite or len(others) != 1:
        raise InputError(
            f"To carry layer {layer.name!r} via {bridge.name!r}, the first must lie within one "
            "kind of node, and the second must join that kind to another."
        )
    [kind] = others
    check_choice("onto", kind if onto is None else onto, [kind])
    nodes, across = _incidence(bridge, kind)
    degree = across.sum(axis=1)
    _check_size(degree[layer.source] @ degree[layer.target], layer)
    # The imaginary part counts links, so a pair stays even where its weights cancel.
    links = sparse.csr_array((layer.weight + 1j, (layer.source, layer.target)), (len(degree),) * 2)
    carried = across.T @ links @ across
    cells = (carried if layer.directed else sparse.triu(carried + carried.T)).tocsr()
    cells.sort_indices()
    cells = cells.tocoo()
    made = Layer(
        name or f"{layer.name}_via_{bridge.name}",
        nodes,
        nodes,
        cells.row.astype(np.int64),
        cells.col.astype(np.int64),
        cells.data.real,
        layer.directed,
        pd.DataFrame({"link_count": cells.data.imag.astype(int)}),
    )
    return made.keep(made.source != made.target)


def _one_mode(
    layer: Layer, onto: str | None, null: Nulls | None, fdr: float, name: str | None
) -> Layer:
    if not layer.bipartite:
        raise InputError(
            f"Layer {layer.name!r} lies within one kind of node. To carry it onto another, name "
            "the layer that joins the two as via."
        )
    onto = layer.source_kind if onto is None else onto
    check_choice("onto", onto, [layer.source_kind, layer.target_kind])
    nodes, across = _incidence(layer, onto)
    _check_size((across.sum(axis=1) ** 2).sum() / 2, layer)
    shared = sparse.triu((across.T @ across).tocsr(), 1, format="coo")
    ends = shared.row.astype(np.int64), shared.col.astype(np.int64)
    made = Layer(name or f"{layer.name}_onto_{onto}", nodes, nodes, *ends, shared.data)
    if null is None:
        return made
    check_number("fdr", fdr, least=0, most=1)
    fits = named_fits(null)
    fit = next(iter(fits.values())) if len(fits) == 1 else fits.get(layer.name)
    if fit is None:
        raise InputError(f"null has no fit of layer {layer.name!r}.")
    if fit.degenerate:
        raise InputError(f"The fit {fit.name!r} leaves nothing random, so it can test no pair.")
    expected, p_value = _chances(layer, fit, made)
    q_value = adjust(p_value, tests=len(nodes) * (len(nodes) - 1) // 2)
    columns = pd.DataFrame({"expected": expected, "p_value": p_value, "q_value": q_value})
    return made.keep(np.arange(len(made)), attributes=columns).keep(q_value <= fdr)


def _chances(layer: Layer, fit: NullModel, projected: Layer) -> np.ndarray:
    """The mean number of neighbours that each pair shares in the fit, and P(at least as many)."""
    step = 1 if projected.source_kind == layer.source_kind else -1
    own, other = numbers_in_fit(fit, layer)[::step]
    counts = np.ones(len(other), dtype=np.int64)
    if fit.by_degree_alone:
        # Nodes of equal degree have equal probabilities, so one of them stands for all.
        own_degree, other_degree = fit.layer.end_sums()[::step]
        _, standing, alike = np.unique(own_degree, return_index=True, return_inverse=True)
        own = standing[alike[own]]
        _, other, counts = np.unique(other_degree, return_index=True, return_counts=True)
    ends = np.sort([own[projected.source], own[projected.target]], axis=0)
    pairs, pair = distinct(ends[0] * len(own) + ends[1])
    most = int(projected.weight.max(initial=0)) + 1
    cases, case = distinct(pair * most + projected.weight.astype(np.int64))
    ends, observed = np.array(np.divmod(pairs[cases // most], len(own))), cases % most

    def task(_: None, span: tuple[int, int]) -> np.ndarray:
        nodes, row = np.unique(ends[:, slice(*span)], return_inverse=True)
        p = np.empty((len(nodes), len(other)))
        fit.fill_probabilities(nodes, other, step < 0, p)
        return _tails(p, row, observed[slice(*span)], counts.astype(float))

    tasks = spans(len(cases), 1 + _CELLS // max(len(other), 1))
    return np.hstack([np.empty((2, 0)), *map_tasks(task, None, tasks, label="pairs")])[:, case]


@strict_kernel
def _tails(p: np.ndarray, rows: np.ndarray, observed: np.ndarray, counts: np.ndarray) -> np.ndarray:
    found, both = np.zeros((2, len(observed))), np.empty(len(counts))
    for case, shared in enumerate(observed):
        for other, count in enumerate(counts):
            both[other] = p[rows[0, case], other] * p[rows[1, case], other]
            found[0, case] += count * both[other]
        found[1, case] = tail(both, counts, both[:0], shared)
    return found
