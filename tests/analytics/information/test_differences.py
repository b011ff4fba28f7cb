import numpy as np
import pandas as pd
import pytest
from scipy import signal, sparse, stats

import interplex as ip
from interplex.analytics.information.differences import attenuation
from interplex.analytics.information.differences.moments import trend_correlations
from interplex.analytics.information.estimators.scores import residual_scores

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")


def linked(samples, rng, variables=60):
    """Half of the variables follow one factor, with either sign."""
    values = rng.normal(size=(samples, variables))
    values[:, ::2] += rng.normal(size=(samples, 1)) * np.resize([1.2, -1.2], variables // 2)
    return values


def compared(*groups, **options):
    labels = np.repeat(list("abc")[: len(groups)], list(map(len, groups)))
    return ip.differential(np.vstack(groups), labels, **{"serial": False} | options)


def counts(values, mean, rng):
    return rng.poisson(mean * np.exp(0.5 * values + rng.normal(0, 0.5, (len(values), 1))))


CHANGES = {
    "size": lambda a, b, rng: (a[:30], b),
    "gaps": lambda a, b, rng: (np.where(rng.random(a.shape) < 0.6, np.nan, a), b),
    "margins": lambda a, b, rng: (np.exp(a) + 5, b),
    "zeros": lambda a, b, rng: (np.maximum(a, 1), b),
    "tails": lambda a, b, rng: ((a / np.sqrt(rng.chisquare(4, (len(a), 1)) / 4))[:100], b),
    "depth": lambda a, b, rng: (counts(a, 0.7, rng), counts(b, 3, rng)),
    "memory": lambda a, b, rng: [signal.lfilter([1], [1, -0.7], own, axis=0) for own in (a, b)],
}


@pytest.mark.parametrize("change", CHANGES)
def test_groups_with_the_same_links_do_not_differ(change):
    rng, p = np.random.default_rng(0), []
    for _ in range(4):
        groups = CHANGES[change](linked(500, rng), linked(500, rng), rng)
        p.append(compared(*groups, fdr=1, serial=change == "memory").links.p_value)
    p = pd.concat(p)
    assert 0.01 < (p < 0.05).mean() < 0.075 and (p < 0.001).mean() < 0.0025 and p.min() > 1e-6


@pytest.mark.parametrize("estimator", [None, "gaussian", "pearson", "miller_madow"])
def test_a_reversal_is_found(estimator):
    a, b = np.random.default_rng(0).normal(size=(2, 100, 10))
    a[:, 1] += 2 * a[:, 0]
    b[:, 1] -= 2 * b[:, 0]
    [link] = compared(a, b, estimator=estimator, fdr=0.001).links.itertuples()
    assert (link.source, link.target, link.change, link.n_a) == ("0", "1", "trend", 100)
    assert link.weight == pytest.approx(link.r_a - link.r_b) and link.weight > 1.7
    assert link.r_a == pytest.approx(np.corrcoef(a[:, :2].T)[0, 1], abs=0.02)
    assert estimator == "pearson" or min(link.mi_a, link.mi_b) > 0.3


def test_a_u_that_one_of_three_groups_has():
    a, b, c = np.random.default_rng(0).normal(size=(3, 200, 10))
    b[:, 1] += b[:, 0] ** 2
    c[:, 0] = 7
    [link] = compared(a, b, c, fdr=0.001).links.itertuples()
    assert (link.source, link.target, link.change, link.strongest_in) == ("0", "1", "bend", "b")
    assert link.mi_b > 0.2 > 0.05 > link.mi_a and np.isnan(link.r_c)


def test_a_wave_that_both_groups_have_is_no_difference():
    values = np.random.default_rng(0).normal(size=(400, 400))
    values[:, 1::2] += 3 * np.cos(3 * values[:, ::2])
    waves = [(first, first + 1) for first in range(0, 400, 2)]
    p = compared(values[:200], values[200:], fdr=1, pairs=waves).links.p_value
    assert len(p) == 200 and p.min() > 1e-4


@pytest.mark.parametrize(
    ("curve", "sizes", "estimator"),
    [
        (lambda x: x, (60, 400), None),
        (lambda x: x, (200, 200), "spearman"),
        (lambda x: 1.7 * np.maximum(x, 0), (50, 50), None),
        (lambda x: (x**3 - 3 * x) / 2.4, (50, 50), None),
        (lambda x: (x**3 - 3 * x) / 2.4, (60, 400), "gaussian"),
        (np.square, (200, 200), "spearman"),
        (lambda x: np.sin(2 * x), (20, 200), "pearson"),
    ],
)
def test_a_strong_or_curved_tie_in_both_groups_is_no_difference(curve, sizes, estimator):
    rng, pairs, p = np.random.default_rng(0), [(at, 200 + at) for at in range(200)], []
    for _ in range(12):
        x = rng.normal(size=(sum(sizes), 200))
        groups = np.split(np.c_[x, curve(x) + rng.normal(0, 0.2, x.shape)], sizes[:1])
        p.append(compared(*groups, fdr=1, pairs=pairs, estimator=estimator).links.p_value)
    p = pd.concat(p)
    assert len(p) == 2400 and (p <= 0.01).mean() < 0.015


def test_it_has_nearly_the_power_of_fishers_z():
    a, b = np.random.default_rng(0).normal(size=(2, 100, 200))
    a[:, 1::2] = 0.6 * a[:, ::2] + 0.8 * a[:, 1::2]
    source, target = np.triu_indices(200, 1)
    z = [np.arctanh(np.corrcoef(own.T)[source, target]) for own in (a, b)]
    q = stats.false_discovery_control(2 * stats.norm.sf(np.abs(z[0] - z[1]) * np.sqrt(97 / 2)))
    ends = compared(a, b).links[["source", "target"]].astype(int) // 2
    true = ends.source == ends.target
    assert true.sum() >= 0.9 * ((q <= 0.05) & (source // 2 == target // 2)).sum() > 70
    assert true.mean() > 0.9


def test_a_confounder_of_one_group_is_allowed_for():
    rng = np.random.default_rng(0)
    a, b = rng.normal(size=(2, 200, 8))
    purity = rng.normal(size=400)
    a += purity[:200, None]
    b[:, 1] += b[:, 0]
    assert len(compared(a, b).links) > 20
    links = compared(a, b, adjust=pd.Series(purity), fdr=0.01).links
    assert links[["source", "target"]].to_numpy().tolist() == [["0", "1"]]


def test_sparse_cells_give_what_dense_ones_do():
    anndata = pytest.importorskip("anndata")
    rng = np.random.default_rng(0)
    values = rng.normal(size=(1200, 30))
    values[:600, 1] = values[:600, 0]
    table = pd.DataFrame(counts(2 * values, 1, rng)).rename(index="c{}".format, columns=str)
    obs = pd.DataFrame({"state": np.repeat(["on", "off"], 600)}, table.index)
    cells = anndata.AnnData(sparse.csr_matrix(table), obs, pd.DataFrame(index=table.columns))
    found = ip.differential(cells, "state", fdr=0.001)
    assert "depth" in found.report.notes[0] and found.links.strongest_in.tolist() == ["on"]
    dense = ip.differential(table, obs.state, fdr=0.001)
    pd.testing.assert_frame_equal(found.links, dense.links, rtol=0.01, atol=1e-5)


def test_the_order_of_named_rows_changes_nothing():
    genes = ip.datasets.tcga()["gene"].iloc[:, :30]
    high = genes.pop(genes.columns[0]).sort_values().rank() > 300
    links = ip.differential(genes, high).links
    assert len(links)
    pd.testing.assert_frame_equal(links, ip.differential(genes.loc[high.index], high).links)
    with pytest.raises(ip.InputError, match="serial="):
        ip.differential(genes.loc[high.index].to_numpy(), high.to_numpy())


def test_permutations_can_only_raise_a_p_value():
    groups = np.random.default_rng(0).normal(size=(2, 40, 12))
    plain, checked, again = (
        compared(*groups, fdr=1, estimator="gaussian", **options)
        .links.set_index(["source", "target"])
        .p_value
        for options in ({}, *[{"permutations": 30, "seed": 1}] * 2)
    )
    assert checked.equals(again)
    assert (checked / plain).between(1, 2).all() and (checked / plain).max() > 1


def test_the_variance_of_a_correlation_is_that_of_the_jackknife():
    rng = np.random.default_rng(0)
    values = (linked(2000, rng, 4) / np.sqrt(rng.chisquare(9, (2000, 1)))).T[::2]
    values[0, :200] = np.nan
    block = residual_scores(values, "value", np.full((1, 2000), 2000**-0.5))
    found = [own[0, 1] for own in trend_correlations(block, block)]
    shared = values[:, 200:]
    z = np.arctanh([np.corrcoef(np.delete(shared, s, 1))[0, 1] for s in range(1800)])
    assert found[:2] == pytest.approx([np.corrcoef(shared)[0, 1], 1800])
    assert found[2] == pytest.approx(1800**2 * z.var(), rel=0.03)


@pytest.mark.parametrize("latent", [-0.8, 0.3, 0.8])
def test_attenuation_matches_quadrature(latent):
    grid = stats.norm.ppf((np.arange(4000) + 0.5) / 4000)
    first, second = attenuation._hermite_coefficients(
        "value", np.array([grid > 1, grid > 0.3]) * 1.0
    )
    both = stats.multivariate_normal(cov=[[1, latent], [latent, 1]]).cdf([-1, -0.3])
    a, b = stats.norm.sf([1, 0.3])
    expected = (both - a * b) / np.sqrt(a * (1 - a) * b * (1 - b))
    assert attenuation.attenuated(first * second, latent) == pytest.approx(expected, abs=0.003)


def test_halves_of_one_subtype_do_not_differ(real_data):
    genes = pd.read_csv(real_data / "tcga-brca" / "demo_rna_150.csv", index_col=0).iloc[:, ::2]
    subtype = pd.read_csv(real_data / "tcga-brca" / "pam50.csv", index_col=0).pam50
    luminal = subtype.index[subtype == 3]
    halves = [
        pd.Series(np.random.default_rng(s).permutation(len(luminal)) % 2, luminal) for s in range(5)
    ]
    assert sum(ip.differential(genes, by).links.empty for by in halves) >= 4
    assert len(ip.differential(genes, subtype, groups=[1, 3]).links) > 200


@pytest.mark.parametrize(
    ("labels", "options", "words"),
    [
        (["a"] * 40, {}, "At least 2 groups"),
        (["a"] * 36 + ["b"] * 4, {}, "fewer than 6 samples: 'b'"),
        (["a", "b"] * 20, {"fdr": 0}, "fdr must"),
        (["a", "b"] * 20, {"estimator": "plugin", "adjust": list("xyzw") * 10}, "cannot allow"),
    ],
)
def test_bad_requests_are_refused(labels, options, words):
    with pytest.raises(ip.InputError, match=words):
        ip.differential(np.random.default_rng(0).normal(size=(40, 3)), labels, **options)


def test_options_that_can_be_read_only_once_are_recorded():
    table = np.random.default_rng(0).normal(size=(40, 3))
    net = ip.differential(table, ["a", "b"] * 20, groups=iter("ab"), regulators=iter([0]))
    options = net.report.method["options"]
    assert options["groups"] == ["a", "b"] and options["regulators"] == ["0"]
