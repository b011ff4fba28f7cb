"""The estimators that correlate scores: their values, their power, and what they allow for."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from scipy import sparse, stats
from scipy.signal import lfilter

import interplex as ip

PLANTED = 20


def planted(samples, variables, strength=0.9):
    generator = np.random.default_rng(samples)
    noise = generator.normal(size=(samples, variables))
    copies = noise[:, 1 : 2 * PLANTED : 2]
    copies[:] = strength * noise[:, : 2 * PLANTED : 2] + np.sqrt(1 - strength**2) * copies
    return noise, generator


def is_planted(layer, count=PLANTED):
    return (layer.source // 2 == layer.target // 2) & (layer.target < 2 * count)


def pairs(net):
    return set(zip(net.links.source, net.links.target, strict=True))


def counts(noise, generator, typical, spread):
    """Only the planted genes vary beyond Poisson counts."""
    varies = np.arange(noise.shape[1]) < 2 * PLANTED
    means = np.where(varies, 3 + typical, generator.lognormal(np.log(typical), 1.5, len(varies)))
    depth = generator.lognormal(0, 0.6, (len(noise), 1))
    return generator.poisson(depth * means * np.exp(spread * varies * noise))


def normalised(cells):
    return np.log1p(1e4 * cells / cells.sum(axis=1, keepdims=True))


def subtypes(noise, generator):
    label = generator.integers(4, size=len(noise))
    return np.maximum(noise + generator.normal(size=(4, noise.shape[1]))[label], 0), label


def confounded(noise, generator):
    z = generator.normal(size=(len(noise), 1))
    return 0.1 * noise + np.tanh(z * generator.uniform(0.5, 2, noise.shape[1])), z


CONFOUNDED = {
    "bulk counts": lambda x, r: (counts(x, r, 200, 0.2), None),
    "cells": lambda x, r: (sparse.csr_array(counts(x, r, 0.4, 0.7)), None),
    "normalised cells": lambda x, r: (normalised(counts(x, r, 0.4, 0.7)), None),
    "subtypes": subtypes,
    "a number": confounded,
}


@pytest.mark.parametrize("shape", CONFOUNDED)
def test_confounders_are_allowed_for(shape):
    table, adjust = CONFOUNDED[shape](*planted(400, 300))
    net = ip.infer(table, adjust=adjust, fdr=1)
    [layer] = net
    true, links = is_planted(layer), layer.links
    for level in (0.05, 1e-2, 1e-3, 1e-4):
        expected = level * 44_830
        assert (links.p_value[~true] <= level).sum() < 1.05 * expected + 3.5 * expected**0.5
    assert (links.q_value[true] <= 0.05).sum() >= 19
    assert (links.q_value[~true] <= 0.05).sum() <= 4
    assert ("depth" in net.report.notes[0]) == (adjust is None)
    assert ip.infer(table, adjust=False).report.counts["significant"] > 5000


def test_binned_estimators_do_not_pretend_to_adjust():
    table = counts(*planted(50, 40), 20, 0)
    with pytest.warns(ip.InterplexWarning, match="Unequal depths"):
        ip.infer(table, estimator="plugin")
    with pytest.raises(ip.InputError, match="takes no adjust"):
        ip.infer(table, estimator="plugin", adjust="depth")


def test_adjusting_with_gaps_is_a_regression_on_each_variables_samples():
    values, generator = planted(80, 40)
    label = pd.Series(generator.choice(list("abc"), 80))
    table = pd.DataFrame(values[:, :4] + (label == "a").to_numpy()[:, None])
    table = table.mask(generator.random(table.shape) < 0.2)
    expected = (table - table.groupby(label).transform("mean")).corr()
    for link in ip.infer(table, estimator="pearson", adjust=label, threshold=0).links.itertuples():
        assert link.correlation == pytest.approx(expected.iloc[int(link.source), int(link.target)])


@pytest.mark.parametrize("name", ["pearson", "spearman"])
def test_correlations_equal_those_of_pandas_and_hold_under_shared_tails(name):
    values, generator = planted(200, 200, -0.8)
    table = pd.DataFrame(values / np.sqrt(generator.chisquare(4, (200, 1)))).round(1)
    np.testing.assert_allclose(ip.mutual_information(table, estimator=name), table.corr(name))
    [layer] = ip.infer(table, estimator=name)
    assert is_planted(layer).sum() == PLANTED >= len(layer) - 3
    np.testing.assert_array_equal(layer.weight, layer.links.correlation.abs())


def test_a_pearson_p_value_is_near_students_on_gaussian_data():
    values, _ = planted(100, 40, 0.35)
    for link in ip.infer(values, estimator="pearson", fdr=1, top=5).links.itertuples():
        exact = stats.pearsonr(values[:, int(link.source)], values[:, int(link.target)]).pvalue
        assert np.log(exact) <= np.log(link.p_value) < 0.6 * np.log(exact)


def test_the_default_follows_a_slow_oracle():
    generator = np.random.default_rng(0)
    x = generator.normal(size=300)
    y = np.round(x**2 - x / 2 + generator.normal(size=300), 1)

    def scores(values):
        rank = 2 * stats.rankdata(values) / 301 - 1
        untied = pd.Series(stats.norm.ppf(stats.rankdata(values, "ordinal") / 301))
        terms = np.c_[np.ones(300), untied.groupby(values).transform("mean"), rank**2, rank**3]
        q, r = np.linalg.qr(terms)
        return (q * np.sign(r.diagonal()))[:, 1:]

    c = scores(x).T @ scores(y)
    c[1, 1] -= np.clip(c[1, 1], 0, 0.76 * c[0, 0] ** 2 / (1 - 0.24 * c[0, 0] ** 2))
    parts = -np.log1p(-(c**2)) / 2
    bends = parts[0, 1:].sum() + parts[1:, 0].sum() + parts[1, 1]
    expected = parts[0, 0] + (bends - 5 / 598) ** 2 / bends
    assert ip.mutual_information(np.c_[x, y]).loc[0, 1] == pytest.approx(expected, rel=1e-3)


@pytest.mark.parametrize(
    ("shape", "least"),
    [
        (lambda x, e: 0.29 * x + 0.957 * e, 40),
        (lambda x, e: 0.4 * x * x + e, 80),
        (lambda x, e: np.exp(0.4 * x) * e, 80),
        (lambda x, e: np.abs(x) * e, 95),
        (lambda x, e: np.sin(3 * x) + 0.7 * e, 95),
    ],
    ids=["line", "U", "fan", "bow tie", "wave"],
)
def test_weak_links_of_many_shapes_are_found(shape, least):
    found = np.zeros(2)
    for values in np.random.default_rng(1).normal(size=(5, 200, 400)):
        values[:, 1:200:2] = shape(values[:, :200:2], values[:, 1:200:2])
        [layer] = ip.infer(values)
        found += is_planted(layer, 100).sum(), len(layer)
    assert found[0] >= max(5 * least, 0.92 * found[1])


def test_the_default_outranks_spearman_on_dream4(real_data):
    direct = []
    for number in (1, 2, 3):
        genes = pd.read_csv(real_data / "dream4" / f"expression_{number}.csv")
        gold = pd.read_csv(real_data / "dream4" / f"gold_{number}.csv").query("edge == 1")
        true = {frozenset([f"G{a}", f"G{b}"]) for a, b in gold.to_numpy()[:, :2]}

        def precision(genes=genes, true=true, **options):
            links = ip.infer(genes, threshold=0, **options).links
            hits = np.array(
                [frozenset(ends) in true for ends in links[["source", "target"]].values]
            )
            return (hits.cumsum() / np.arange(1, len(hits) + 1))[hits].sum() / len(true)

        assert precision() > precision(estimator="spearman") + 0.02
        direct.append(precision(direct=True))
    assert np.mean(direct) > 0.3


def test_direct_links_leave_out_the_ends_of_a_chain():
    values = lfilter([1], [1, -0.7], np.random.default_rng(0).normal(size=(2000, 12)), axis=1)
    steps = {(str(i), str(i + 1)) for i in range(11)}
    assert len(pairs(ip.infer(values, fdr=1e-4))) > 40
    net = ip.infer(values, direct=True, fdr=1e-4)
    assert pairs(net) == steps
    precision = np.linalg.inv(np.corrcoef(values.T))
    partial = -precision[4, 5] / np.sqrt(precision[4, 4] * precision[5, 5])
    assert net.links.set_index("source").correlation["4"] == pytest.approx(partial, abs=0.02)


@pytest.mark.parametrize("variables", [20, 90])
def test_direct_weights_are_those_of_ridge_regression(variables):
    values = lfilter([1], [1, -0.7], np.random.default_rng(1).normal(size=(40, variables)), axis=1)
    net = ip.infer(values, direct=True, estimator="pearson", top=3)
    [penalty] = net.report.method["penalties"]
    scores = stats.zscore(values) / np.sqrt(40)
    for link in net.links.itertuples():
        ends = [int(link.source), int(link.target)]
        others = np.delete(scores, ends, axis=1)
        left = np.linalg.inv(penalty * np.eye(40) + (1 - penalty) * others @ others.T)
        c = scores[:, ends].T @ left @ scores[:, ends]
        assert link.correlation == pytest.approx(c[0, 1] / np.sqrt(c[0, 0] * c[1, 1]))


@pytest.mark.parametrize("estimator", ["smooth", "pearson", "plugin"])
def test_lags_show_who_leads_beyond_each_series_own_past(estimator):
    generator = np.random.default_rng(0)
    news = generator.normal(size=(600, 30)) + generator.normal(size=(600, 1))
    news[2:, 20] += 0.9 * (news[:-2, 3] - news[:-2].mean(axis=1))
    series = np.c_[lfilter([1], [1, -0.9], news[:, :15], axis=0), news[:, 15:]]
    series[:, 25:] = lfilter([1], [1, -0.25], series[:, 25:], axis=0)
    net = ip.infer(series, lag=2, estimator=estimator)
    assert pairs(net) == {("3", "20")} and net["node_node"].directed
    assert net.report.counts["pairs_tested"] == 30 * 29
    assert ip.infer(series, lag=1, estimator=estimator).links.empty
    tables = {"a": pd.DataFrame(series).iloc[:, 15:], "b": pd.DataFrame(series).iloc[:, :15]}
    assert ip.infer(tables, lag=2, estimator=estimator).links.layer.tolist() == ["b_a"]


@pytest.mark.parametrize("estimator", ["smooth", "plugin"])
def test_sign_and_pairs_apply_before_ranking(estimator):
    tables = {kind: table.iloc[:, :30] for kind, table in ip.datasets.tcga().items()}
    options = {"between": [("mirna", "gene")], "estimator": estimator}
    every = ip.infer(tables, threshold=0, **options).links
    found = ip.infer(tables, sign={"gene_mirna": -1}, top=10, **options).links
    assert found.weight.tolist() == every.weight[every.sign < 0][:10].tolist()
    listed = every[50::7]
    net = ip.infer(tables, pairs=zip(listed.target, listed.source, strict=True), top=10, **options)
    np.testing.assert_allclose(net.links.weight, listed.weight[:10], rtol=1e-5)
    assert net.report.counts["pairs_tested"] == len(listed)
    within = ip.infer(tables["gene"], threshold=0).links[::9]
    assert pairs(ip.infer(tables["gene"], pairs=within, threshold=0)) == set(
        zip(within.source, within.target, strict=True)
    )


def test_zeb1_is_linked_to_the_mir_200_family(real_data):
    folder = real_data / "tcga-brca"
    genes = pd.read_csv(
        folder / "rna.csv.gz", index_col=0, usecols=lambda c: "_" not in c or "ZEB" in c
    )
    tables = {"gene": genes, "mirna": ip.read_table(folder / "mirna.csv.gz")}
    links = ip.infer(tables, sign=-1, between=[("gene", "mirna")]).links
    family = {"hsa_mir_200c", "hsa_mir_141", "hsa_mir_429"}
    assert family <= set(links.target[links.source == "ZEB1_6935"][:10])
    # The miRNAs are reads per million, so a few abundant ones move all the others.
    links = ip.infer(tables, sign=-1, between=[("gene", "mirna")], adjust=False).links
    assert "hsa_mir_200c" in links.target[links.source == "ZEB1_6935"][:3].tolist()


@pytest.fixture(scope="module")
def cells():
    anndata = pytest.importorskip("anndata")
    noise, generator = planted(300, 60)
    values = counts(noise, generator, 0.5, 0.7)
    values[:, -1] = generator.poisson(values.sum(axis=1))
    obs = pd.DataFrame({"batch": pd.Categorical(generator.choice(["x", "y"], 300))})
    var = pd.DataFrame({"chromosome": pd.Categorical(["1", "X"] * 30)})
    names = obs.rename("c{}".format), var.rename("g{}".format)
    return anndata.AnnData(sparse.csr_matrix(values.astype(np.float32)), *names)


@pytest.mark.parametrize(
    "options", [{}, {"direct": True}, {"estimator": "pearson"}, {"bootstrap": 2, "seed": 1}]
)
def test_sparse_cells_give_what_a_dense_table_does(cells, options):
    net = ip.infer(cells, adjust="batch", by="batch", **options)
    batch = cells.obs.batch
    expected = ip.infer(cells.to_df(), adjust=batch, by=batch, **options)
    assert len(net.links) > PLANTED
    pd.testing.assert_frame_equal(net.links, expected.links, rtol=1e-2)
    assert net.nodes.set_index("id").chromosome.to_dict() == cells.var.chromosome.to_dict()


@pytest.mark.filterwarnings("ignore::FutureWarning:mudata")
def test_modalities_are_kinds(cells):
    mudata = pytest.importorskip("mudata")
    parts = {"rna": cells[:, ::2].copy(), "adt": cells[::-1, 1::2].copy()}
    both = mudata.MuData(parts)
    both.obs["donor"] = ["a", "b", "c"] * 100
    net = ip.infer(both, adjust=["donor", "batch"])
    assert net.layers == ["adt_adt", "adt_rna", "rna_rna"] and len(net["adt_rna"]) >= 19
    assert net.report.method["adjusted_for"] == ["batch", "donor", "depth of adt", "depth of rna"]
    with pytest.raises(ip.NotFoundError, match="Did you mean 'donor'"):
        ip.infer(both, by="donors")


def test_a_sparse_table_is_never_dense_as_a_whole(monkeypatch):
    from interplex.analytics.information.estimators.smooth import Smooth
    from interplex.analytics.kernels import parallel

    monkeypatch.setattr(Smooth, "tile_side", 50)
    monkeypatch.setattr(parallel, "thread_count", lambda: 1)
    table = sparse.random_array((4000, 1500), density=0.005, rng=0)
    options = {"regulators": [0], "serial": False}
    ip.infer(table.tocsc()[:, :9], **options)
    tracemalloc.start()
    ip.infer(table, **options)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * 4000 * 1500


@pytest.mark.parametrize("scale", [np.asarray, normalised])
def test_modules_do_not_pass_for_depth(scale):
    generator = np.random.default_rng(0)
    module = np.r_[np.arange(3).repeat(15), 3 + np.arange(75)]
    rates = generator.lognormal(0, 0.6, (1000, 1)) * generator.lognormal(0, 1, 120)
    rates[:, :45] *= generator.lognormal(0, 0.7, (1000, 3)).repeat(15, axis=1)
    [layer] = ip.infer(scale(generator.poisson(rates)), fdr=0.05)
    true = module[layer.source] == module[layer.target]
    assert true.sum() > 280 and true.mean() > 0.93


def test_the_method_names_a_list_of_covariates():
    table = np.random.default_rng(0).normal(size=(40, 3))
    batch = pd.Series(np.arange(40) % 2, name="batch")
    method = ip.infer(table, adjust=["depth", batch]).report.method
    assert method["options"]["adjust"] == ["batch", "depth"]
