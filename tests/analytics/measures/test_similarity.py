from dataclasses import replace

import networkx as nx
import numpy as np
import pytest
from pytest import approx
from scipy.stats import entropy

import interplex as ip


@pytest.mark.parametrize("directed", [False, True])
def test_shared_links_and_degree_correlation(random_net, graph, directed):
    net = random_net(16, 25, 30, layers=3, directed=directed)
    found = ip.measure(net, "similarity")
    for row in found.pairs.itertuples():
        a, b = graph(net[row.layer_a]), graph(net[row.layer_b])
        assert row.shared_links == nx.intersection(a, b).size()
        assert row.jaccard == approx(row.shared_links / nx.compose(a, b).size())
        assert row.node_jaccard == approx(len(set(a) & set(b)) / len(set(a) | set(b)))
    assert found.overlap == found.pairs.shared_links.sum()
    for among in ("all", "both"):
        pairs = ip.measure(net, "degree_correlation", among=among, weighted=True).pairs
        for row in pairs.itertuples():
            a, b = (dict(graph(net[name]).degree(weight="weight")) for name in row[1:3])
            nodes = net.nodes.id if among == "all" else set(a) & set(b)
            strengths = [[each.get(node, 0) for node in nodes] for each in (a, b)]
            assert row.correlation == approx(np.corrcoef(strengths)[0, 1])


def test_layers_on_different_kinds_point_to_project(interacting):
    with pytest.raises(ip.InputError, match="project"):
        ip.measure(interacting, "similarity")


def density(net, g):
    g.add_nodes_from(net.nodes.id)
    laplacian = nx.laplacian_matrix(g, list(net.nodes.id)).toarray()
    return laplacian / laplacian.trace()


def bits(matrix):
    return entropy(np.linalg.eigvalsh(matrix).clip(0), base=2)


def test_the_jensen_shannon_distance(random_net, graph, network):
    net = random_net(17, layers=2)
    a, b = (density(net, graph(layer)) for layer in net)
    found = ip.measure(net, "jensen_shannon", weighted=True)
    assert found.exact
    assert found.jensen_shannon**2 == approx(bits((a + b) / 2) - (bits(a) + bits(b)) / 2)
    found = ip.measure(network(x="a-b b-c", y="a-b c-b", z="d-e"), "jensen_shannon")
    assert list(found.pairs.distance) == [0, 1, 1]


def test_many_layers_that_share_few_nodes(graph):
    random = np.random.default_rng(0)
    ends = random.integers(25, size=(2, 600)) + 30 * (layer := np.arange(600) // 60)
    ends[1, ::7] = random.integers(6, size=86) + 1000
    links = {"source": ends[0], "target": ends[1], "layer": layer}
    net = ip.Network.from_frames(links | {"weight": random.lognormal(0, 2, 600)}, duplicates="sum")
    found = ip.measure(net, "jensen_shannon", weighted=True)
    matrices = {layer.name: density(net, graph(layer)) for layer in net}
    for row in found.pairs.itertuples():
        a, b = matrices[row.layer_a], matrices[row.layer_b]
        assert row.distance**2 == approx(bits((a + b) / 2) - (bits(a) + bits(b)) / 2, abs=1e-9)


def test_the_estimated_distance_is_close(random_net):
    net = random_net(18, 600, 900, layers=2)
    exact = ip.measure(net, "jensen_shannon")
    estimate = ip.measure(net, "jensen_shannon", exact_up_to=0, seed=1)
    assert not estimate.exact
    assert estimate.jensen_shannon == approx(exact.jensen_shannon, abs=0.005)
    assert list(estimate.layers.entropy) == approx(list(exact.layers.entropy), abs=0.005)


def test_reducibility_merges_repeated_layers(random_net, graph):
    net = random_net(19, layers=3)
    doubled = net.with_layers(replace(net["l0"], name="again"))
    found = ip.measure(doubled, "reducibility", weighted=True)
    assert set(found.stages.loc[1, ["merged_a", "merged_b"]]) == {"l0", "again"}
    whole = bits(density(net, graph(ip.aggregate(doubled))))
    each = [bits(density(net, graph(layer))) for layer in doubled]
    quality = found.stages.quality
    assert list(quality[[0, 1, 3]]) == approx(
        [1 - np.mean(x) / whole for x in (each, each[:3], whole)]
    )
    assert found.layers.group.nunique() == found.best_layer_count == 4 - quality.argmax()
