import warnings
import weakref
from collections import Counter
from dataclasses import replace
from itertools import combinations, product

import networkx as nx
import numba
import numpy as np
import pandas as pd
import pytest
from scipy.stats import chisquare

import interplex as ip


@pytest.fixture(scope="module")
def net():
    graphs = {name: nx.watts_strogatz_graph(60, 4, 0.1, seed) for seed, name in enumerate("ab")}
    frames = [nx.to_pandas_edgelist(graph).assign(layer=name) for name, graph in graphs.items()]
    return ip.Network.from_frames(pd.concat(frames))


@pytest.fixture(scope="module")
def fits(net):
    return {layer.name: ip.fit(layer, model="degree") for layer in net}


def test_a_small_world_is_more_clustered_than_its_degrees_explain(fits):
    test = ip.null_test(fits["a"], "clustering", samples=49, seed=1, alternative="greater")
    assert test.p_value == 1 / 50
    assert test.z == pytest.approx((test.observed - test.mean) / test.values.clustering.std())
    assert test.z > 5


def test_the_link_count_has_its_known_mean_and_spread(fits):
    fit = fits["a"]
    p = fit.pair_probability(*np.triu_indices(60, 1))
    test = ip.null_test(fit, len, samples=600, seed=2, conditional=False)
    assert test.mean == pytest.approx(120, abs=1.7)
    assert test.sd == pytest.approx(np.sqrt((p * (1 - p)).sum()), rel=0.12)
    assert test.values["len"][7] == len(fit.draw(2, 7))
    less = ip.null_test(fit, len, samples=600, seed=2, conditional=False, alternative="less")
    assert less.p_value == (1 + (test.values["len"] <= 120).sum()) / 601
    assert test.p_value > 0.8


def test_layers_are_redrawn_together_or_held_fixed(net, fits):
    def shared(network):
        return len(np.intersect1d(network["a"].keys, network["b"].keys))

    joint = ip.null_test(fits, ["overlap", shared], samples=200, seed=1, conditional=False)
    assert joint.values.overlap.tolist() == joint.values.shared.tolist()
    a, b = (fit.pair_probability(*np.triu_indices(60, 1)) for fit in fits.values())
    assert joint.tests["mean"][0] == pytest.approx(a @ b, abs=0.8)
    sizes = {"a": lambda network: len(network["a"]), "b": lambda network: len(network["b"])}
    fixed = ip.null_test(fits["a"], sizes, network=net, samples=20, seed=1, conditional=False).tests
    assert fixed.sd[0] > 0
    assert (fixed.sd[1], fixed.p_value[1]) == (0, 1)
    assert np.isnan(fixed.z[1])


def test_undefined_values_are_counted_and_left_out(fits):
    statistics = {
        "even": lambda layer: None if len(layer) % 2 else len(layer),
        "odd": lambda layer: len(layer) if len(layer) % 2 else np.nan,
        "never": lambda layer: np.nan,
    }
    test = ip.null_test(
        fits["a"], statistics, samples=40, seed=1, alternative="greater", conditional=False
    )
    even, (first, second, third) = test.values.even.dropna(), test.tests.itertuples()
    assert (first.undefined, second.undefined, third.undefined) == (40 - len(even), len(even), 40)
    assert first.p_value == (1 + (even >= 120).sum()) / (1 + len(even))
    assert np.isnan([second.p_value, third.p_value, third.mean]).all()


def test_threads_do_not_change_the_result_and_few_samples_are_held(fits):
    alive, held = weakref.WeakSet(), []

    def watched(network):
        alive.add(network["a"])
        held.append(len(alive))
        return network["a"].keys.sum()

    threads = numba.get_num_threads()
    many = ip.null_test(fits, watched, samples=100)
    numba.set_num_threads(1)
    try:
        one = ip.null_test(fits, watched, samples=100, seed=many.seed)
    finally:
        numba.set_num_threads(threads)
    assert one.values.equals(many.values)
    assert max(held) <= threads + 2


def test_bad_requests_are_refused(net, fits):
    with pytest.raises(ip.NotFoundError, match="clustering"):
        ip.null_test(fits, "clusterin")
    with pytest.raises(ip.InputError, match="must give a number"):
        ip.null_test(fits["a"], lambda layer: layer.links)
    with pytest.raises(ip.InputError, match="distinct names"):
        ip.null_test(fits["a"], [lambda layer: 1, lambda layer: 2])
    with pytest.raises(ip.InputError, match="must be a fit"):
        ip.null_test(net, len)
    with pytest.raises(ip.InputError, match="not the one that was fitted"):
        ip.null_test(fits["a"], len, network=net.with_layers(net["a"].keep(np.arange(9))))
    with pytest.raises(ip.InputError, match="second layer"):
        ip.null_test(fits["a"], "overlap")


def placed(graph, seed=0, **columns):
    links = nx.to_pandas_edgelist(graph).assign(**columns)
    points = np.random.default_rng(seed).random((len(graph), 2)) * 1000
    nodes = pd.DataFrame(points, columns=["x", "y"]).assign(id=list(graph), team=lambda n: n.id % 2)
    return ip.Network.from_frames(links, nodes, directed=graph.is_directed())["links"]


def test_conditional_samples_have_the_law_of_the_fit_given_its_totals():
    layer = placed(nx.Graph([(0, 1), (1, 2), (2, 3), (3, 4), (4, 5), (5, 0), (1, 4)]), seed=3)
    fit, (i, j) = ip.fit(layer, "power"), np.triu_indices(6, 1)
    p, costs = (
        fit.pair_probability(i, j),
        fit.distribution.design.pairs(*fit.distribution.roles.of_source[[i, j]]).cost,
    )
    law = {}
    for links in map(list, combinations(range(15), 7)):
        if (np.bincount(np.r_[i[links], j[links]], minlength=6) == layer.degrees["node"]).all():
            slack = np.exp(-((costs[links].sum() - fit.constraints[0, -1]) ** 2) / 2)
            law[(2.0 ** layer.pair_keys(i[links], j[links])).sum()] = (p / (1 - p))[
                links
            ].prod() * slack
    test = ip.null_test(fit, {"code": lambda one: (2.0**one.keys).sum()}, samples=4000, seed=1)
    seen = Counter(test.values.code)
    assert seen.keys() <= law.keys()
    gaps = [seen[code] / 4000 - weight / sum(law.values()) for code, weight in law.items()]
    assert np.abs(gaps).sum() / 2 < 0.07


def test_a_test_is_calibrated_after_fitting():
    truth = ip.generate(
        np.random.default_rng(0).random((150, 2)) * 500, "power", degrees=3, delta=3
    )
    refitted = [ip.fit(truth.draw(1, k), "power") for k in range(12)]

    def triangles(conditional):
        tests = [
            ip.null_test(fit, "triad_census", samples=24, seed=k, conditional=conditional).tests
            for k, fit in enumerate(refitted)
        ]
        return pd.concat(tests).query("statistic == 'triad_census[300]'").z

    assert triangles(False).mean() < -1
    assert abs(triangles(True).mean()) < 0.6


@pytest.mark.parametrize("reciprocity", [False, True])
def test_samples_keep_the_degrees_and_the_returned_links_of_their_fit(reciprocity):
    graph = nx.gnp_random_graph(30, 0.1, 1).to_directed()
    graph.add_edges_from(nx.gnp_random_graph(30, 0.05, 2, directed=True).edges)
    layer = placed(graph)
    fit = ip.fit(layer, "degree", reciprocity=reciprocity, covariates="same(team)")
    test = ip.null_test(fit, "reciprocity", samples=39, seed=1, alternative="greater")
    assert test.observed == pytest.approx(nx.reciprocity(graph))
    assert test.p_value == 1 / 40
    if reciprocity:
        kept = ip.null_test(fit, lambda one: np.r_[*one.role_degrees], samples=9, seed=1).tests
        assert (len(kept), kept.sd.max(), kept.q_value.min()) == (60, 0, 1)
    else:
        with pytest.warns(ip.InterplexWarning, match="returned"):
            ip.null_test(fit, "clustering", samples=1)


def returning(both, apart=False, seed=0, count=60):
    """A spatial layer, in which a link is given its return with the chance `both`."""
    random = np.random.default_rng(seed)
    points, (chance, turned, back) = random.random((count, 2)), random.random((3, count, count))
    linked = chance < 0.7 * np.exp(-np.linalg.norm(points[:, None] - points, axis=2) / 0.25)
    np.fill_diagonal(linked, False)
    if not apart:
        linked = np.triu(linked & (turned < 0.5)) | np.triu(linked & (turned >= 0.5)).T
    links = pd.DataFrame(
        np.argwhere(linked | (linked & (back < both)).T), columns=["source", "target"]
    )
    links["weight"] = random.integers(1, 9, len(links))
    nodes = pd.DataFrame(points, columns=["x", "y"]).assign(id=range(count))
    return ip.Network.from_frames(links, nodes, directed=True, crs="plane")["links"]


def mutual(layer):
    back = np.isin(layer.pair_keys(layer.target, layer.source), layer.keys)
    ends = layer.nodes[["x", "y"]].to_numpy()[[layer.source[back], layer.target[back]]]
    return {"count": back.sum(), "length": np.linalg.norm(ends[0] - ends[1], axis=1).sum()}


@pytest.mark.parametrize("both", [0, 0.25])
def test_returned_links_that_a_fit_misses_are_kept_and_can_still_be_tested(both):
    fit = ip.fit(returning(both), "exponential")
    test = ip.null_test(fit, [mutual, "reciprocity"], samples=39, seed=1)
    rows = test.tests.set_index("statistic")
    assert test.reciprocity
    assert not fit.reciprocity
    assert (rows.sd["mutual[count]"], rows.p_value["reciprocity"]) == (0, 0.05)


def test_links_that_space_alone_returns_are_not_kept():
    fit = ip.fit(returning(0, apart=True), "exponential")
    assert not ip.null_test(fit, "transitivity", samples=3).reciprocity


@pytest.mark.parametrize("model", ["exponential", "binned"])
def test_mutual_links_keep_their_own_lengths(model):
    fit = ip.fit(returning(0, apart=True, count=120), model, reciprocity=True)
    length = ip.null_test(fit, mutual, samples=39, seed=1).tests.iloc[1]
    assert length["mean"] == pytest.approx(length.observed, rel=0.02)


def test_returned_links_make_no_path_length_significant():
    fits = (ip.fit(returning(0.3, seed=seed), "exponential") for seed in range(12))
    z = [ip.null_test(fit, "path_length", samples=19, seed=1).z for fit in fits]
    assert abs(np.mean(z)) < 0.6


def test_a_stored_fit_with_given_blocks_is_tested_as_a_fresh_one():
    layer = returning(0.25)
    fit = ip.fit(layer, "power", blocks={id: int(id) % 3 for id in layer.nodes.id})
    first, second = (
        ip.null_test(one, "transitivity", samples=9, seed=1)
        for one in (fit, ip.Fit.from_record(fit.record()))
    )
    assert first.reciprocity
    assert first.values.equals(second.values)


def test_kept_returned_links_do_not_depend_on_the_order_of_the_nodes():
    layer = returning(0.25)
    other = ip.Network.from_frames(layer.links[::-1], layer.nodes[::-1], directed=True, crs="plane")
    first, second = (
        ip.null_test(ip.fit(one), "transitivity", samples=9, seed=1).z for one in (layer, other)
    )
    assert first == pytest.approx(second)


def test_returned_links_that_cannot_be_kept_are_warned_of(monkeypatch):
    layer = returning(0.25)
    other = ip.Network((), [returning(0, seed=1).keep(slice(None), name="b")])
    for advice, options in {
        "against a fit without weights": {"model": "degree", "weighted": True},
        "Fit the model 'degree'": {"model": "sparse"},
        "differ by direction": {"model": "degree", "covariates": "linked(b)", "network": other},
    }.items():
        fit = ip.fit(layer, **options)
        with pytest.warns(ip.InterplexWarning, match=advice):
            assert not ip.null_test(fit, "transitivity", samples=1).reciprocity
    # The samples of weights have the observed links, so nothing is missed.
    with warnings.catch_warnings():
        warnings.simplefilter("error", ip.InterplexWarning)
        ip.null_test(ip.fit(layer, "degree", weighted=True), lambda x: x.weight.max(), samples=1)
    monkeypatch.setattr("interplex.analytics.ensembles.model.reciprocity.MOST_NODES_BY_DEFAULT", 9)
    with pytest.warns(
        ip.InterplexWarning, match="all pairs of 60 nodes. Fit with reciprocity=True"
    ):
        ip.null_test(ip.fit(layer, "power"), "transitivity", samples=1)


@pytest.mark.parametrize("directed", [False, True])
def test_the_statistics_of_a_layer_equal_networkx(directed):
    graph = nx.gnp_random_graph(25, 0.3, 1, directed=directed)
    layer = placed(graph)
    names = ["triad_census", "total_length", "rich_club"]
    tests = ip.null_test(ip.fit(layer, "degree"), names, samples=3, seed=1).tests
    found = tests.set_index("statistic").observed
    census = {
        f"triad_census[{k}]": n for k, n in nx.triadic_census(graph.to_directed()).items() if n
    }
    assert found[found > 0].filter(like="triad").to_dict() == census
    at = layer.sources.coordinates
    assert found.total_length == pytest.approx(
        np.hypot(*(at[layer.source] - at[layer.target]).T).sum()
    )
    rich = graph.subgraph(node for node, degree in graph.degree if degree > 8)
    assert found["rich_club[8]"] == pytest.approx(nx.density(rich))


def test_a_statistic_may_give_several_numbers(fits):
    statistics = {"ends": lambda net: {"a": net["a"].source.sum(), "b": None}, "club": "rich_club"}
    test = ip.null_test(fits, statistics, samples=5, seed=1)
    assert test.tests.statistic.tolist()[:3] == ["ends[a]", "ends[b]", "club[a 1]"]
    assert list(test.values)[1:] == test.tests.statistic.tolist()


def test_what_samples_lack_cannot_be_tested():
    graph = nx.watts_strogatz_graph(30, 4, 0.3, 1)
    layer = placed(graph, weight=np.arange(60) % 5 + 1, minutes=np.arange(60) + 1.0)
    plain, weighted = ip.fit(layer, "degree"), ip.fit(layer, "degree", weighted=True)
    pagerank = ip.measures.statistic("max_pagerank", weighted=True)
    for statistic in "mean_strength", pagerank, lambda one: one.weight.max():
        with pytest.raises(ip.InputError, match="weighted=True"):
            ip.null_test(plain, statistic)
        varies = ip.null_test(weighted, statistic, samples=9, seed=1).sd > 0
        assert varies == (statistic != "mean_strength")
    by_minutes = ip.measures.statistic("path_length", length="minutes")
    for statistic in by_minutes, lambda one: one.links.minutes.sum():
        with pytest.raises(ip.InputError, match="no link columns"):
            ip.null_test(weighted, statistic)
    assert ip.null_test(weighted, len, samples=1).record().node_columns == ("team",)


def test_whole_weights_are_even_over_those_with_the_observed_strengths():
    layer = placed(nx.circular_ladder_graph(3), weight=2)
    every = np.array(list(product((1, 2, 3, 4), repeat=9)))
    ends = np.eye(6)[layer.source] + np.eye(6)[layer.target]
    possible = every[(every @ ends == layer.weight @ ends).all(axis=1)]

    def code(one):
        return one.weight[np.argsort(one.keys)] @ 5.0 ** np.arange(9)

    test = ip.null_test(ip.fit(layer, "degree", weighted=True), code, samples=2000, seed=1)
    seen = Counter(test.values.code)
    assert len(possible) > 3
    assert seen.keys() == {code(replace(layer, weight=weight)) for weight in possible}
    assert chisquare(list(seen.values())).pvalue > 0.001


@pytest.mark.parametrize("directed", [False, True])
def test_a_test_of_weights_is_calibrated_after_fitting(directed):
    def spread(layer):
        return np.log(layer.weight).std()

    def strengths(layer):
        return np.r_[*layer.end_sums(layer.weight)] if directed else layer.weight.sum()

    z = []
    for seed in range(12):
        graph, random = nx.gnm_random_graph(40, 160, seed, directed), np.random.default_rng(seed)
        means = random.lognormal(0, 0.7, 40)[np.array(graph.edges)].prod(axis=1)
        fit = ip.fit(placed(graph, weight=random.exponential(means)), "exponential", weighted=True)
        statistics = [spread, "total_length", strengths]
        tests = ip.null_test(fit, statistics, samples=24, seed=seed).tests
        assert tests.sd[1] > 0
        assert (tests.p_value[2:] == 1).all()
        z.append(tests.z[0])
    assert abs(np.mean(z)) < 0.7


def test_degenerate_fits_and_derived_layers(net, fits):
    with pytest.warns(ip.InterplexWarning):
        star = ip.fit(placed(nx.star_graph(8)), "degree")
    with pytest.raises(ip.InputError, match="degenerate"):
        ip.null_test(star, "clustering")
    both = net.with_layers(replace(net["b"], name="copy", derived_from=("b",)))
    assert ip.null_test(fits["a"], "link_count", network=both, samples=1).observed == 240
    derived = ip.fit(both["copy"], "degree")
    assert ip.null_test(derived, "link_count", network=both, samples=1).observed == 360


def test_correlated_layers_are_redrawn_together(net):
    joint = ip.fit(net, "degree", correlated=["a", "b"])
    tests = ip.null_test(joint, ["overlap", "transitivity"], samples=9, seed=1).tests
    assert tests.sd[0] == 0
    assert tests["mean"][1] < tests.observed[1] / 2


def test_links_that_the_fit_left_out_are_not_observed():
    links = nx.to_pandas_edgelist(nx.bipartite.random_graph(15, 15, 0.3, seed=1))
    nodes = pd.DataFrame({"id": range(30), "kind": np.repeat(["a", "b"], 15)})
    nodes["x"] = np.r_[np.nan, np.random.default_rng(0).random(29)]
    layer = ip.Network.from_frames(links.assign(source_kind="a", target_kind="b"), nodes)["links"]
    test = ip.null_test(ip.fit(layer, "power", skip_unplaced=True), len, samples=9, seed=1)
    assert test.observed == test.mean == (links.source != 0).sum() < len(layer)
