from collections import Counter
from dataclasses import replace
from itertools import pairwise, permutations

import networkx as nx
import numba
import numpy as np
import pandas as pd
import pytest
from pytest import approx

import interplex as ip


@pytest.mark.parametrize("weight", [None, "weight"])
@pytest.mark.parametrize("directed", [False, True])
def test_one_layer_agrees_with_networkx(random_net, graph, values, weight, directed):
    layer = random_net(6, 90, 130, directed=directed)["l0"]
    g, length = graph(layer), weight or "hops"
    found = ip.measure(layer, "betweenness", length=length)
    assert values(found, "betweenness") == approx(nx.betweenness_centrality(g, weight=weight))
    nx.set_edge_attributes(g, nx.edge_betweenness_centrality(g, weight=weight), "wanted")
    for link in found.links.itertuples():
        assert link.betweenness == approx(g.edges[link.source, link.target]["wanted"])

    found = ip.measure(layer, "closeness", length=length)
    assert values(found, "closeness") == approx(nx.closeness_centrality(g, distance=weight))
    harmonic = pd.Series(nx.harmonic_centrality(g, distance=weight)) / (len(g) - 1)
    assert values(found, "harmonic_closeness") == approx(harmonic.to_dict())

    lengths = [d for _, row in nx.shortest_path_length(g, weight=weight) for d in row.values() if d]
    found = ip.measure(layer, "paths", length=length)
    assert (found.path_length, found.diameter) == approx((np.mean(lengths), max(lengths)))
    assert found.efficiency == approx(harmonic.mean())
    assert found.distribution.set_index("lower").pairs.to_dict() == Counter(lengths)


@pytest.mark.parametrize(
    ("cost", "length"), [(0, "hops"), (1, "hops"), (2, "hops"), (0.5, "weight")]
)
@pytest.mark.parametrize("directed", [False, True])
def test_a_multiplex_agrees_with_enumeration(
    random_net, supra_graph, values, cost, length, directed
):
    net = random_net(7, 10, 9, layers=3, directed=directed)
    g = supra_graph(net, cost)
    nodes = sorted({node for node, _ in g})
    for copy in list(g):
        g.add_edge((copy[0], "from"), copy, **{length: 0})
        g.add_edge(copy, (copy[0], "to"), **{length: 0})
    through, along, mixed, lengths = Counter(), Counter(), {node: [] for node in nodes}, []
    for a, b in permutations(nodes, 2):
        if not nx.has_path(g, (a, "from"), (b, "to")):
            continue
        lengths.append(nx.shortest_path_length(g, (a, "from"), (b, "to"), length))
        walks = nx.all_shortest_paths(g, (a, "from"), (b, "to"), length)
        routes = {tuple((u[1], u[0], v[0]) for u, v in pairwise(w) if u[0] != v[0]) for w in walks}
        mixed[b].append(np.mean([len({step[0] for step in route}) > 1 for route in routes]))
        for route in routes:
            through.update({step[1]: 1 / len(routes) for step in route[1:]})
            along.update(dict.fromkeys(route, 1 / len(routes)))

    options, n = {"length": length, "switch_cost": cost}, len(nodes)
    assert ip.measure(net, "paths", **options).path_length == approx(np.mean(lengths))
    found = ip.measure(net, "betweenness", **options)
    assert values(found, "betweenness") == approx(
        {v: through[v] / (n - 1) / (n - 2) for v in nodes}
    )
    for layer, a, b, value in found.links.itertuples(index=False):
        back = 0 if directed else along[layer, b, a]
        assert value == approx((along[layer, a, b] + back) / n / (n - 1))
    found = ip.measure(net, "interdependence", **options)
    assert values(found, "interdependence") == approx(
        {v: np.mean(x) for v, x in mixed.items() if x}
    )
    assert found.interdependence == approx(np.concatenate(list(mixed.values())).mean())


def test_a_link_between_layers_is_a_change_of_layer(network):
    net = network(rail="a-b", air="A-B", access="b-A")
    assert ip.measure(net, "paths").diameter == 3
    assert ip.measure(net, "paths", switch_cost=10).diameter == 13


def test_distances_may_be_zero_and_ties_survive_rounding(values):
    links = pd.DataFrame({"source": list("abc"), "target": list("bcd")})
    nodes = pd.DataFrame({"id": list("abcd"), "x": [0, 3, 3, 7], "y": 0})
    net = ip.Network.from_frames(links, nodes)
    assert ip.measure(net, "paths", length="distance").diameter == 7
    found = values(ip.measure(net, "betweenness", length="distance"), "betweenness")
    assert found == approx({"a": 0, "b": 2 / 3, "c": 2 / 3, "d": 0})
    links = pd.DataFrame({"source": list("aba"), "target": list("bcc"), "km": [0.1, 0.2, 0.3]})
    assert (
        ip.measure(ip.Network.from_frames(links), "betweenness", length="km").max_betweenness == 0.5
    )


@pytest.mark.parametrize("name", ["betweenness", "closeness", "interdependence"])
def test_an_estimate_is_as_wrong_as_its_error_says(random_net, name):
    net = random_net(8, 400, 500, layers=2)
    exact = ip.measure(net, name).nodes[name]
    runs = [ip.measure(net, name, samples=100, seed=seed).nodes for seed in range(8)]
    missed = np.nanmean([(run[name] - exact) ** 2 for run in runs])
    claimed = np.nanmean([run[f"{name}_error"] ** 2 for run in runs])
    assert 0.7 < missed / claimed < 1.4


def test_threads_do_not_change_an_estimate(random_net):
    net, threads = random_net(9, 300, 500), numba.get_num_threads()
    together = ip.measure(net, "betweenness", samples=200, seed=1).nodes
    numba.set_num_threads(1)
    try:
        assert together.equals(ip.measure(net, "betweenness", samples=200, seed=1).nodes)
    finally:
        numba.set_num_threads(threads)


def test_a_column_of_distances_is_numbers_in_the_unit_of_the_other_layers():
    nodes = pd.DataFrame({"id": [*"ABC"], "x": [0, 1000, 3000], "y": 0})

    [both] = ip.Network.from_frames(pd.DataFrame({"source": [*"AB"], "target": [*"BC"]}), nodes)

    def diameter(distance):
        columns = pd.DataFrame({"distance": distance})
        first = replace(both.keep([0], name="rail"), attributes=columns)
        net = ip.Network((), [first, both.keep([1], name="air")])
        return ip.measures.paths(net, length="distance").diameter

    assert diameter([1200]) == 3200
    with pytest.raises(ip.InputError, match="another unit than the positions"):
        diameter([1.2])
    with pytest.raises(ip.InputError, match="holds text: 'tbc'"):
        diameter(["tbc"])
