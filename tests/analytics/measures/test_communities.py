import igraph
import leidenalg
import networkx as nx
import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.special import logit

import interplex as ip
from interplex.analytics.measures.community import leiden
from interplex.analytics.measures.community.rewiring import Rewiring
from interplex.analytics.measures.null_model import Expectation


def nmi(first, second):
    return igraph.compare_communities(list(first), list(second), "nmi")


@pytest.mark.parametrize("directed", [False, True])
def test_modularity_agrees_with_networkx(random_net, graph, directed):
    layer = random_net(27, 200, 400, directed=directed)["l0"]
    found = ip.communities(layer, weighted=True, resolution=1.3, seed=1)
    parts = found.nodes.groupby("community").id.agg(set)[: found.community_count]
    assert found.modularity == approx(nx.community.modularity(graph(layer), parts, resolution=1.3))
    assert all(nx.is_connected(graph(layer).to_undirected().subgraph(part)) for part in parts)
    assert found.nodes.equals(ip.communities(layer, weighted=True, resolution=1.3, seed=1).nodes)
    with pytest.raises(ip.InputError, match="cannot test weighted"):
        ip.communities(layer, weighted=True, samples=5)


def test_the_search_is_as_good_as_leidenalg(random_net, graph):
    layer = random_net(28, 1000, 2500)["l0"]
    peer = igraph.Graph.from_networkx(graph(layer))
    found = leidenalg.find_partition(peer, leidenalg.ModularityVertexPartition, seed=1)
    assert ip.communities(layer, seed=1).modularity > found.modularity - 0.002


@pytest.mark.parametrize("directed", [False, True])
def test_multilayer_modularity_follows_its_definition(random_net, directed):
    net = random_net(29, 40, 50, layers=3, directed=directed)
    found = ip.communities(net, coupling=0.3, seed=1)
    supra = ip.supra_adjacency(net, coupling=0.3)
    matrix, layer = supra.matrix.toarray(), supra.labels.layer.to_numpy()
    same = found.copies.community.to_numpy()[:, None] == found.copies.community.to_numpy()
    # A directed link fills one cell where a coupling fills two.
    matrix[(layer[:, None] != layer) & directed] /= 2
    gain = matrix.copy()
    for name in net.layers:
        block = np.ix_(layer == name, layer == name)
        gain[block] -= np.outer(matrix[block].sum(1), matrix[block].sum(0)) / matrix[block].sum()
    assert found.modularity == approx(gain[same].sum() / matrix.sum())


def test_coupling_decides_whether_copies_part(network):
    net = network(x="a-b b-c a-c d-e e-f d-f", y="a-b b-d a-d c-e e-f c-f")
    assert ip.communities(net, coupling=0, seed=1).community_count == 4
    weak = ip.communities(net, coupling=0.1, seed=1).copies.groupby("id").community.nunique()
    assert weak.to_dict() == {"a": 1, "b": 1, "c": 2, "d": 2, "e": 1, "f": 1}
    tied = ip.communities(net, coupling=np.inf, seed=1)
    assert tied.copies.groupby("id").community.nunique().max() == 1


def test_a_bipartite_layer_has_barbers_modularity(network):
    found = ip.communities(network(x="a-A b-A a-B c-C d-C"), seed=1)
    assert found.modularity == approx(1 - (3 * 3 + 2 * 2) / 25)


def test_hashed_totals_find_what_dense_ones_do(random_net, monkeypatch):
    net = random_net(30, 60, 25, layers=70)
    dense = ip.communities(net, coupling=0.05, seed=1)
    monkeypatch.setattr(leiden, "_DENSE_CELLS", 0)
    assert ip.communities(net, coupling=0.05, seed=1).copies.equals(dense.copies)


def planted(seed, size=800, across=0.25):
    """Two groups mixed evenly over a square. Links fall off with distance, and favour a group."""
    rng = np.random.default_rng(seed)
    place, group = rng.random((size, 2)), np.arange(size) % 2
    a, b = np.triu_indices(size, 1)
    near = np.exp(-np.linalg.norm(place[a] - place[b], axis=1) / 0.06)
    linked = rng.random(len(a)) < 2 * near * np.where(group[a] == group[b], 1, across)
    links = pd.DataFrame({"source": a[linked], "target": b[linked], "layer": "rail"})
    nodes = pd.DataFrame({"id": range(size), "x": place[:, 0], "y": place[:, 1], "group": group})
    return ip.Network.from_frames(links, nodes)


@pytest.mark.parametrize("seed", range(3))
def test_a_spatial_null_reveals_groups_where_plain_modularity_finds_regions(seed):
    net = planted(seed)
    fit = ip.fit(net["rail"], model="binned")
    beyond = ip.communities(net, null={"rail": fit}, samples=0, seed=1).nodes
    assert nmi(net.nodes.group, beyond.community) >= 0.9
    regions = net.nodes.assign(community=ip.communities(net, seed=1).nodes.community)
    assert nmi(regions.group, regions.community) < 0.1
    assert regions.groupby("community").x.std().mean() < 0.5 * regions.x.std()


@pytest.mark.parametrize(("seed", "size"), [(5, 550), (1, 400)])
def test_the_groups_of_a_sparse_layer_stay_whole_and_stand_out(seed, size):
    net = planted(seed, size)
    fit = ip.fit(net["rail"], model="binned")
    found = ip.communities(net, null=fit, samples=5, seed=1)
    assert found.community_count == 2
    assert nmi(net.nodes.group, found.nodes.community) >= 0.75
    assert found.z > 5
    assert ip.communities(net, null=fit, resolution=1, samples=0, seed=1).community_count > 2


def test_z_is_ordinary_where_the_fit_explains_everything():
    nets = [planted(seed, 100, across=1) for seed in range(12)]
    tests = [ip.communities(n, null=ip.fit(n["rail"]), samples=5, seed=1).test for n in nets]
    tests = pd.concat(tests)
    z = (tests.observed - tests["mean"]) / np.sqrt((tests.sd**2).mean())
    assert abs(z.mean()) < 0.8
    assert 0.5 < z.std() < 1.7


@pytest.mark.parametrize("shape", ["undirected", "directed", "bipartite"])
def test_rewiring_keeps_degrees_returns_and_the_likelihood(shape):
    net = planted(2, 200)
    links, nodes = net.links, net.nodes
    if shape == "directed":
        back = links[::2].rename(columns={"source": "target", "target": "source"})
        links = pd.concat([links, back])
    if shape == "bipartite":
        links = links.assign(source_kind="a", target_kind="b")
        nodes = pd.concat([nodes.assign(kind="a"), nodes.assign(kind="b")])
    layer = ip.Network.from_frames(links, nodes, directed=shape == "directed")["rail"]
    fit, rng = ip.fit(layer, "exponential"), np.random.default_rng(1)
    drawn = Rewiring(layer, Expectation(fit, layer, 20, 1), rng).draw(rng)
    assert np.array_equal(drawn.role_degrees, layer.role_degrees)
    assert len(set(drawn.keys)) == len(layer)
    assert np.isin(drawn.keys, layer.keys).mean() < 0.6
    ours, theirs = (logit(fit.pair_probability(x.source, x.target)).sum() for x in (drawn, layer))
    assert ours == approx(theirs, abs=8)
    if shape == "directed":
        assert np.isin(drawn.pair_keys(drawn.target, drawn.source), drawn.keys).sum() == 2 * len(
            back
        )


def test_no_test_rests_on_a_fit_that_leaves_nothing_random(network):
    net = network(x="a-A b-A c-A")
    with pytest.warns(ip.InterplexWarning):
        fit = ip.fit(net["x"], "degree")
    with pytest.warns(ip.InterplexWarning, match="no z"):
        assert "z" not in ip.communities(net, null=fit, seed=1).summary
    with pytest.raises(ip.InputError, match="nothing random"):
        ip.project(net, null=fit)


def test_rewiring_favours_no_layer(network):
    """Six nodes of degree 2 form one of 60 rings, or one of 10 pairs of triangles."""
    layer, rng = network(x="a-b b-c c-a d-e e-f f-d")["x"], np.random.default_rng(1)
    drawn = [Rewiring(layer, None, rng).draw(rng) for _ in range(60)]
    parted = [ip.measures.components(each).component_count == 2 for each in drawn]
    assert np.mean(parted) == approx(1 / 7, abs=0.12)


def test_modularity_against_a_fit_is_exact_whatever_the_order_of_the_nodes():
    net = planted(3, 150)
    fit = ip.fit(net["rail"], model="binned")
    shuffled = ip.Network.from_frames(net.links, net.nodes.sample(frac=1, random_state=1))
    a, b = (end.astype(str) for end in np.triu_indices(150, 1))
    for options in ({"seed": 1}, {"groups": "group"}):
        found = ip.communities(shuffled, null=fit, samples=0, **options)
        label = found.nodes.set_index("id").community
        inside = np.equal(label[net.links.source].to_numpy(), label[net.links.target].to_numpy())
        expected = fit.probability(a, b)[label[a].to_numpy() == label[b].to_numpy()].sum()
        assert found.modularity == approx((inside.sum() - expected) / len(inside), abs=1e-6)
    with pytest.raises(ip.InputError, match="other nodes"):
        ip.communities(planted(3, 151), null=fit)
