"""Degrees within and between layers, their distributions and their correlations along links."""

import numpy as np

from interplex.analytics.measures.findings import Findings, defined_mean, ratio, stack
from interplex.analytics.measures.flat import Flat, Pairs
from interplex.analytics.measures.supra import Copies
from interplex.core.errors import check_choice
from interplex.core.layer import Layer
from interplex.core.network import as_network

DIRECTIONS = ("all", "in", "out")


def degree(flat: Flat) -> Findings:
    """Links and summed weights at each node: in all, within layers and between them.

    An undirected link counts as both arriving and leaving.
    """
    nodes: dict[str, np.ndarray] = {}
    for name, values in (("degree", None), ("strength", flat.weight)):
        total = flat.node_sums(values)
        columns = {name: total, f"intra_{name}": total, f"inter_{name}": np.zeros_like(total)}
        counted = 1 if values is None else values
        if flat.between.any():
            columns[f"intra_{name}"] = flat.node_sums(counted * ~flat.between)
            columns[f"inter_{name}"] = flat.node_sums(counted * flat.between)
        if flat.directed.any():
            tail, head = flat.arc_ends(flat.source, flat.target)
            along = None if values is None else values[flat.arcs]
            columns[f"in_{name}"] = np.bincount(head, along, flat.size)
            columns[f"out_{name}"] = np.bincount(tail, along, flat.size)
        nodes |= {key: column.astype(total.dtype, copy=False) for key, column in columns.items()}
    summary = {
        "mean_degree": ratio(nodes["degree"].sum(), flat.size),
        "max_degree": nodes["degree"].max(initial=0),
        "mean_strength": ratio(nodes["strength"].sum(), flat.size),
    }
    return Findings(summary, nodes, ranked_by="degree")


def neighbours(flat: Flat) -> Findings:
    """Distinct neighbours over all layers, and the share of a node's links that repeat one.

    That share is the connective redundancy of Berlingerio et al. (2011).
    """
    count = Pairs(flat).degrees
    redundancy = 1 - ratio(count, flat.node_sums(flat.source != flat.target))
    summary = {"mean_neighbours": defined_mean(count), "redundancy": defined_mean(redundancy)}
    nodes = {"neighbours": count, "redundancy": redundancy}
    return Findings(summary, nodes, ranked_by="neighbours")


def activity(flat: Flat) -> Findings:
    """The number of layers in which a node has a link (Nicosia and Latora 2015)."""
    degrees = flat.by_layer()
    layers = np.diff(degrees.indptr).astype(int)
    active = np.bincount(degrees.indices, minlength=len(flat.layers))
    return Findings(
        {"activity": defined_mean(layers[layers > 0])},
        {"activity": layers},
        tables={"layers": {"layer": flat.names, "active_nodes": active}},
        ranked_by="activity",
    )


def participation(flat: Flat, *, weighted: bool = False) -> Findings:
    """M/(M−1) · (1 − Σ (k_α/k)²) over the M layers of a node's kind (Battiston et al. 2014)."""
    degrees = flat.by_layer(flat.weights(True) if weighted else None)
    layers = np.array([len(flat.layers_of(kind)) for kind in flat.kinds])[flat.kind]
    spread = 1 - ratio(degrees.power(2).sum(axis=1), degrees.sum(axis=1) ** 2)
    value = spread * ratio(layers, layers - 1, 0.0)
    summary = {"participation": defined_mean(value)}
    return Findings(summary, {"participation": value}, ranked_by="participation")


def degree_distribution(flat: Flat, *, direction: str = "all") -> Findings:
    """For each layer and kind, P(k) as `share` and P(K ≥ k) as `cumulative`."""
    check_choice("direction", direction, DIRECTIONS)
    parts = []
    for layer in flat.layers:
        for kind, degrees in _degrees(layer, direction).items():
            counts = np.bincount(degrees)
            found = np.flatnonzero(counts)
            nodes = counts[found]
            shares = {"share": nodes, "cumulative": np.cumsum(nodes[::-1])[::-1]}
            part = {"layer": layer.name, "kind": kind, "degree": found, "nodes": nodes}
            parts.append(part | {name: ratio(each, len(degrees)) for name, each in shares.items()})
    return Findings(tables={"distribution": stack(parts)})


def _degrees(layer: Layer, direction: str) -> dict[str, np.ndarray]:
    if direction == "all" or not layer.directed:
        return layer.degrees
    leaving, arriving = layer.end_sums()
    none = {kind: np.zeros_like(degrees) for kind, degrees in layer.degrees.items()}
    if direction == "out":
        return none | {layer.source_kind: leaving}
    return none | {layer.target_kind: arriving}


def knn(flat: Flat, *, direction: str = "all", weighted: bool = False) -> Findings:
    """k_nn(k) in each layer: the mean degree of a neighbour, averaged over nodes of degree k.

    This is Eq. 60 of arXiv:1309.4411 with the factor 1/k that the print lacks. `weighted` counts
    each neighbour by its link's weight (Barrat et al. 2004).
    """
    check_choice("direction", direction, DIRECTIONS)
    weights, parts = flat.weights(weighted), []
    above, below = np.zeros((2, flat.size))
    for layer in flat.layers:
        weight, degrees = weights[flat.layer_rows[layer.name]], _degrees(layer, direction)
        ends = [(layer.source_kind, layer.source), (layer.target_kind, layer.target)]
        views = {"out": [ends], "in": [ends[::-1]], "all": [ends, ends[::-1]]}
        for kind, own in degrees.items():
            seen, strength = np.zeros((2, len(own)))
            for (near_kind, near), (far_kind, far) in views[direction if layer.directed else "all"]:
                if near_kind == kind:
                    seen += np.bincount(near, weight * degrees[far_kind][far], len(own))
                    strength += np.bincount(near, weight, len(own))
            above[flat.kind_rows[kind]] += seen
            below[flat.kind_rows[kind]] += strength
            linked = np.flatnonzero(strength)
            counts = np.bincount(own[linked])
            found = np.flatnonzero(counts)
            sums = np.bincount(own[linked], seen[linked] / strength[linked])
            part = {"layer": layer.name, "kind": kind, "degree": found, "nodes": counts[found]}
            parts.append(part | {"knn": sums[found] / counts[found]})
    return Findings(nodes={"knn": ratio(above, below)}, tables={"knn": stack(parts)})


def assortativity(flat: Flat, *, weighted: bool = False) -> Findings:
    """Pearson's r of the degrees, or strengths, at the two ends of a link (Newman 2003).

    A directed link pairs its source's out-degree with its target's in-degree.
    """
    whole = _assortativity(flat, weighted)
    each = [whole]
    if len(flat.layers) > 1:
        each = [_assortativity(Flat(as_network(layer)), weighted) for layer in flat.layers]
    table = {"layer": flat.names, "assortativity": np.array(each)}
    return Findings({"assortativity": whole}, tables={"layers": table})


def _assortativity(flat: Flat, weighted: bool) -> float:
    tail, head = flat.arc_ends(flat.source, flat.target)
    weight = flat.weight[flat.arcs] if weighted else None
    leaving, arriving = (np.bincount(end, weight, flat.size) for end in (tail, head))
    # Seen from both sides, two kinds would seem disassortative just because their means differ.
    if len(flat.layers) == 1 and flat.layers[0].bipartite:
        tail, head = flat.source, flat.target
    first, second = leaving[tail], arriving[head]
    if not len(first) or np.ptp(first) == 0 or np.ptp(second) == 0:
        return np.nan
    return np.corrcoef(first, second)[0, 1]


def summary(flat: Flat) -> Findings:
    """Table 1 of *Probabilistic multilayer networks*, as `kinds`, and the size of each layer."""
    within = flat.node_sums(~flat.between).astype(int)
    across = flat.node_sums(flat.between).astype(int)
    kinds = []
    for kind, rows in flat.kind_rows.items():
        touching = np.isin(flat.layer, flat.layers_of(kind))
        kinds.append(
            {
                "kind": kind,
                "nodes": len(flat.kinds[kind]),
                "linked_nodes": np.count_nonzero(within[rows] + across[rows]),
                "max_intra_degree": within[rows].max(initial=0),
                "max_inter_degree": across[rows].max(initial=0),
                "intra_links": np.count_nonzero(touching & ~flat.between),
                "inter_links": np.count_nonzero(touching & flat.between),
            }
        )
    counts = {
        "node_count": flat.size,
        "copy_count": len(Copies(flat)),
        "layer_count": len(flat.layers),
        "link_count": len(flat.source),
    }
    layers = stack([_layer_row(layer) for layer in flat.layers])
    return Findings(counts, tables={"kinds": stack(kinds), "layers": layers})


def _layer_row(layer: Layer) -> dict:
    members = [len(layer.members(nodes.kind)) for nodes in layer.node_sets]
    pairs = members[0] * members[-1]
    if not layer.two_sided:
        pairs = (pairs - members[0]) // (1 if layer.directed else 2)
    return {
        "layer": layer.name,
        "members": sum(members),
        "links": len(layer),
        "density": ratio(len(layer), pairs),
        "mean_degree": ratio(2 * len(layer), sum(members)),
        "max_degree": max(degrees.max(initial=0) for degrees in layer.degrees.values()),
        "weight": layer.weight.sum(),
    }
