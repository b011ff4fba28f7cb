from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import interplex as ip
from interplex.analytics.information import discretise
from interplex.analytics.information.estimators.binned import Binned
from interplex.analytics.information.estimators.smooth import Smooth


@pytest.fixture(scope="module")
def table():
    generator = np.random.default_rng(0)
    factors = generator.normal(size=(200, 6))
    values = generator.normal(size=(200, 60)) + factors.repeat(10, 1) * generator.normal(size=60)
    values[:, ::7] = np.maximum(values[:, ::7], 0)
    return pd.DataFrame(values).rename(index="s{}".format, columns="v{:02}".format)


@pytest.fixture(scope="module")
def tables(table):
    return {"gene": table.iloc[:, ::2], "mirna": table.iloc[::-1, 1::2]}


@pytest.fixture(autouse=True)
def small_tiles(monkeypatch):
    monkeypatch.setattr(Binned, "tile_side", 13)
    monkeypatch.setattr(Smooth, "tile_side", 13)


def pairs(links):
    return set(map(frozenset, zip(links.source, links.target, strict=True)))


def ranked(matrix):
    rows = [(a, b, matrix.at[a, b]) for a, b in combinations(matrix, 2)]
    links = pd.DataFrame(rows, columns=["source", "target", "weight"])
    return links.sort_values("weight", ascending=False, kind="stable")


def strongest(links, count):
    nodes = {*links.source, *links.target}
    return set().union(
        *(pairs(links[(links.source == n) | (links.target == n)][:count]) for n in nodes)
    )


def test_rules_agree_with_the_matrix(table):
    every = ranked(ip.mutual_information(table))
    above, top, near = pairs(every[every.weight > 0.1]), pairs(every[:177]), strongest(every, 3)
    significant = pairs(ip.infer(table, fdr=0.05).links)
    for rules, expected in [
        ({"threshold": 0.1}, above),
        ({"top": 177}, top),
        ({"density": 0.1}, top),
        ({"top": 10**6}, pairs(every)),
        ({"per_node": 3}, near),
        ({"per_node": 3, "top": 177}, near & top),
        ({"per_node": 3, "threshold": 0.1, "fdr": 0.05}, near & above & significant),
        ({}, strongest(every, 10) & significant),
    ]:
        assert pairs(ip.infer(table, **rules).links) == expected, rules


def test_links_carry_their_estimate_samples_and_sign(table):
    gappy = table.mask(np.random.default_rng(1).random(table.shape) < 0.1)
    matrix, correlation = ip.mutual_information(gappy), gappy.corr("spearman")
    for link in ip.infer(gappy, top=40).links.itertuples():
        assert link.weight == matrix.at[link.source, link.target]
        assert link.n == len(gappy[[link.source, link.target]].dropna())
        assert link.sign == np.sign(correlation.at[link.source, link.target])


def test_thinly_observed_variables_do_not_crowd_out_real_links(table):
    thin = pd.DataFrame(np.random.default_rng(2).normal(size=(10, 30)), table.index[::20])
    found = pairs(ip.infer(table.join(thin.add_prefix("thin"))).links)
    assert len(found) > 0.8 * len(ip.infer(table).links)


def test_layers_have_rules_of_their_own(tables):
    net = ip.infer(tables, top={"gene_gene": 5, ("mirna", "gene"): 7})
    assert net.layers == ["gene_gene", "gene_mirna", "mirna_mirna"]
    assert [len(net["gene_gene"]), len(net["gene_mirna"])] == [5, 7]
    assert "q_value" in net["mirna_mirna"].links
    turned = ip.infer(tables, top=7, between=[("mirna", "gene")])
    assert turned.layers == ["mirna_gene"]
    assert turned.links.source.tolist() == net["gene_mirna"].links.target.tolist()
    best = ip.mutual_information(*tables.values()).stack().nlargest(7)
    assert turned.links.weight.tolist() == pytest.approx(best.tolist(), rel=1e-6)


def test_split_and_node_attributes(table, tables):
    labels = pd.Series(["gene", "mirna"] * 30, table.columns)
    about = pd.DataFrame({"size": range(59)}, table.columns[1:])
    net = ip.infer(table, split=labels[::-1], nodes=about)
    pd.testing.assert_frame_equal(net.links, ip.infer(tables).links)
    assert net.nodes.set_index("id")["size"].dropna().to_dict() == about["size"].to_dict()


def test_regulators_lead_every_pair(table, tables):
    net = ip.infer(tables, threshold=0, regulators=["v10", "v31", "absent"])
    assert pairs(net.links) == {frozenset([a, b]) for a in ("v10", "v31") for b in table if a != b}
    assert set(net["gene_gene"].links.source) == {"v10"}
    assert "2 of 3 regulators. Not found: 'absent'" in str(net.report)


def test_the_tree_spans_all_layers(table, tables):
    graph = nx.from_pandas_edgelist(ranked(ip.mutual_information(table)), edge_attr="weight")
    links = ip.infer(tables, tree=True).links
    assert nx.is_tree(nx.from_pandas_edgelist(links))
    assert links.weight.sum() == pytest.approx(nx.maximum_spanning_tree(graph).size("weight"))


def test_dpi_removes_an_indirect_link_across_layers():
    chain = pd.DataFrame(np.random.default_rng(3).normal(size=(500, 3)).cumsum(1), columns=[*"abc"])
    given = {"gene": chain[["a", "c"]], "mirna": chain[["b"]]}
    assert pairs(ip.infer(given, dpi=0).links) == {frozenset("ab"), frozenset("bc")}
    assert len(ip.infer(given, dpi=0.9).links) == 3


def test_clr(table):
    matrix = ip.mutual_information(table).mask(np.eye(60, dtype=bool))
    z = ((matrix - matrix.mean()) / matrix.std(ddof=0)).clip(lower=0)
    expected, links = ranked(np.hypot(z, z.T))[:50], ip.infer(table, clr=True, top=50).links
    assert pairs(links) == pairs(expected)
    np.testing.assert_allclose(links.weight, expected.weight)


def test_the_noise_level_lets_few_false_links_through(table):
    net = ip.infer(table, threshold="noise", seed=1)
    apart = net.links.source.str[1] != net.links.target.str[1]
    assert apart.sum() <= 3 < 30 < len(apart)
    assert "noise level" in str(net.report)


def test_bootstrap_support_is_higher_for_stronger_links(table):
    links = ip.infer(table, fdr=0.05, bootstrap=20, seed=1).links
    assert links.support[:10].min() == 1
    assert links.support[-10:].mean() < 0.7


def test_contexts_share_bins_and_a_family(table):
    codes = pd.DataFrame(discretise(table, 4), table.index, table.columns)
    labels = pd.Series(["a", "b"] * 100, table.index)
    for options, context, rows in [
        ({"by": labels[::-1]}, "b", slice(1, None, 2)),
        ({"window": 100, "step": 50}, "s149", slice(50, 150)),
    ]:
        layer = ip.infer({"gene": table}, top=5, estimator="plugin", serial=False, **options)[
            f"gene_gene_{context}"
        ]
        assert (layer.family, layer.context) == ("gene_gene", context)
        expected = ranked(ip.mutual_information(codes[rows], binning="none")).weight[:5]
        np.testing.assert_allclose(layer.weight, expected)


def test_contexts_are_a_multiplex_to_the_ensembles(table):
    net = ip.infer(table, by=["a", "b"] * 100, top=60)
    [both] = ip.overlap(net, ip.fit(net, model="degree")).pairs.itertuples()
    assert both.observed == len(set.intersection(*(pairs(layer.links) for layer in net)))
    assert both.observed > both.expected


def test_the_same_result_on_a_cluster(table):
    from distributed import Client

    small = table.iloc[:, :20]
    with Client(
        processes=False,
        n_workers=2,
        threads_per_worker=1,
        dashboard_address=None,
        protocol="tcp://",
        host="127.0.0.1",
    ) as client:
        for data, options in [
            (small, {"clr": True, "bootstrap": 2, "seed": 1}),
            (small, {"estimator": "plugin", "lag": 1, "top": 5, "fdr": 1}),
            (small, {"adjust": table.v59, "direct": True, "sign": -1}),
            (sparse.csr_array(np.exp(small).round()), {"pairs": [(0, 1), (2, 15)], "fdr": 1}),
        ]:
            pd.testing.assert_frame_equal(
                ip.infer(data, client=client, **options).links, ip.infer(data, **options).links
            )


def test_barcodes_are_matched(cases):
    folder = cases / "mirna-mrna-barcodes"
    given = {kind: ip.read_table(folder / f"{kind}.tsv") for kind in ("mrna", "mirna")}
    regulators = ip.read_list(folder / "regulators.txt")
    net = ip.infer(given, threshold=0, estimator="plugin", regulators=regulators)
    links = net.links.set_index("target")
    assert (net.report.counts["samples"], net.report.counts["unmatched_samples"]) == (6, 2)
    assert "T006-01" in str(net.report) and "T007-01" in str(net.report)
    assert pytest.approx(np.log(2)) == links.weight.GENEA
    assert (links.sign.GENEA, links.n.GENEB) == (-1, 5)


def test_regulators_in_other_ids_are_an_error(cases):
    folder = cases / "r-short-header-and-regulators"
    genes = ip.read_table(folder / "expression.txt", orient="variables", duplicates="first")
    net = ip.infer(genes, regulators=ip.read_list(folder / "regulators.txt"))
    assert "2 of 3" in str(net.report) and "no pair is significant" in str(net.report)
    with pytest.raises(ip.InputError, match=r"900001.*TFA"):
        ip.infer(genes, regulators=ip.read_list(folder / "regulators_other_ids.txt"))


def test_tables_without_ids_go_by_position_only_if_that_is_safe(table):
    values = table.to_numpy()
    assert len(ip.infer({"a": values[:, :5], "b": values[:, 5:10]})["a_b"])
    for other in (values[1:], table):
        with pytest.raises(ip.InputError, match="no ids"):
            ip.infer({"a": values, "b": other})
    with pytest.raises(ip.InputError, match="share no sample id"):
        ip.infer({"a": table, "b": table.T})
    with pytest.raises(ip.InputError, match="same id: 's0'"):
        ip.infer({"a": table, "b": table.iloc[[0, 0, 1, 2]]})


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"fdr": 5}, "at most 1"),
        ({"top": 0.5}, "whole number"),
        ({"threshold": "high"}, "'noise'"),
        ({"top": {"gene_genes": 1}}, "Did you mean 'gene_gene'"),
        ({"between": [("gene", "protein")]}, "protein"),
        ({"tree": True, "top": 3}, "own size"),
        ({"window": 50}, "different orders"),
        ({"by": ["a", "b"] * 100}, "Series by id, not a list"),
        ({"by": {"s0": "b"}}, "fewer than 3 samples: 'b'"),
        ({"by": {"x": 1}}, "labels none"),
        ({"dpi": True}, "tolerance"),
        ({"nodes": pd.DataFrame({"id": ["x"]})}, "No row of the table matches"),
    ],
)
def test_refuses_bad_options(tables, options, words):
    with pytest.raises(ip.InterplexError, match=words):
        ip.infer(tables, **options)


def test_the_sweep_agrees_with_networkx(table):
    net = ip.infer(table, threshold=0.05)
    sweep = ip.threshold_sweep(net, 4).sweep
    assert len(sweep) == 4 and sweep.links[0] == len(net.links)
    for row in sweep.itertuples():
        graph = nx.from_pandas_edgelist(net.links[net.links.weight > row.threshold])
        assert (row.links, row.nodes) == (graph.size(), len(graph))
        assert row.density == pytest.approx(graph.size() / 1770)
        assert row.largest_component == max(map(len, nx.connected_components(graph)))
        assert row.transitivity == pytest.approx(nx.transitivity(graph))
    assert ip.threshold_sweep(net, [9]).sweep.links.tolist() == [0]


def test_listed_pairs_keep_to_their_kinds():
    values = np.random.default_rng(0).normal(size=(2, 50, 2))
    tables = {
        kind: pd.DataFrame(own, columns=["a", "b"]) for kind, own in zip("xy", values, strict=True)
    }
    pairs = pd.DataFrame({"source": ["a"], "target": ["b"]})
    assert len(ip.infer(tables, pairs=pairs, threshold=0).links) == 4
    found = ip.infer(tables, pairs=pairs.assign(source_kind="y", target_kind="x"), threshold=0)
    assert found.links[["layer", "source", "target"]].values.tolist() == [["x_y", "b", "a"]]
