import numpy as np
import pandas as pd
import pytest
from sklearn.feature_selection import mutual_info_regression
from sklearn.metrics import mutual_info_score, normalized_mutual_info_score

import interplex as ip
from interplex.analytics.information import discretise
from interplex.analytics.information.estimators.binning import default_bins

ESTIMATORS = ["smooth", "plugin", "miller_madow", "shrinkage", "ksg", "gaussian"]


def awkward(samples, variables, gaps=0.0):
    generator = np.random.default_rng(samples)
    values = generator.normal(size=(samples, variables)) + generator.normal(size=(samples, 1))
    values[:, ::3] = np.maximum(values[:, ::3], generator.normal(size=variables)[::3])
    values[:, 1::5] = values[:, 1::5].round()
    values[generator.random(values.shape) < gaps] = np.nan
    return pd.DataFrame(values)


@pytest.mark.parametrize(
    "codes", ["equalfreq_5", "equalfreq_default", "equalwidth_5", "equalwidth_default"]
)
@pytest.mark.parametrize(("estimator", "suffix"), [("plugin", "emp"), ("miller_madow", "mm")])
def test_agrees_with_infotheo(reference, codes, estimator, suffix):
    table = pd.read_csv(reference / "infotheo" / f"codes_{codes}.csv")
    expected = pd.read_csv(reference / "infotheo" / f"mi_{codes}_{suffix}.csv", index_col=0)
    found = ip.mutual_information(table, estimator=estimator, binning="none")
    np.testing.assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize("gaps", [0, 0.2])
@pytest.mark.parametrize(("samples", "variables"), [(86, 600), (2000, 140), (40_000, 4), (9, 3)])
def test_agrees_with_scikit_learn_on_shared_samples(samples, variables, gaps):
    table = awkward(samples, variables, gaps)
    codes, found = discretise(table), ip.mutual_information(table, estimator="plugin").to_numpy()
    scaled = ip.mutual_information(table, estimator="plugin", normalise=True).to_numpy()
    np.testing.assert_array_equal(found, found.T)
    for i, j in np.random.default_rng(0).integers(variables, size=(25, 2)):
        pair = codes[(codes[:, [i, j]] >= 0).all(axis=1)][:, [i, j]].T
        assert found[i, j] == pytest.approx(mutual_info_score(*pair), abs=1e-11)
        if found[i, j]:
            expected = normalized_mutual_info_score(*pair, average_method="geometric")
            assert scaled[i, j] == pytest.approx(expected, abs=1e-9)


@pytest.mark.parametrize("bins", [2, 47, 255])
def test_counts_hold_across_blocks_of_samples_and_in_a_bin_that_fills_one(bins):
    table = awkward(17_000, 13, 0.1)
    table[0], table[1] = np.arange(17_000) // 9000, np.arange(17_000) // 8192
    codes = discretise(table, bins)
    found = ip.mutual_information(table, estimator="plugin", bins=bins).to_numpy()
    for i, j in [(0, 1), (0, 12), (2, 11), (3, 4), (12, 12)]:
        pair = codes[(codes[:, [i, j]] >= 0).all(axis=1)][:, [i, j]].T
        assert found[i, j] == pytest.approx(mutual_info_score(*pair), abs=1e-11)


@pytest.mark.parametrize("estimator", ["smooth", "spearman", "gaussian"])
def test_a_tie_in_one_variable_leaves_the_other_pairs_as_they_are(estimator):
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(300, 5)).cumsum(axis=1))
    plain = ip.mutual_information(table, estimator=estimator)
    beside = ip.mutual_information(table.assign(tied=table[0].round()), estimator=estimator)
    np.testing.assert_allclose(beside.iloc[:5, :5], plain, rtol=1e-5)


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_two_tables_give_a_corner_of_the_matrix(estimator):
    table = awkward(120, 9, gaps=0.1).rename(index="s{}".format)
    whole = ip.mutual_information(table, estimator=estimator)
    corner = ip.mutual_information(table.iloc[:, :8], table.iloc[::-1, 8:], estimator=estimator)
    np.testing.assert_allclose(
        corner, whole.iloc[:8, 8:], atol=1e-6 if estimator == "smooth" else 1e-12
    )


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_approaches_the_gaussian_closed_form(estimator):
    x, noise, other = np.random.default_rng(1).normal(
        size=(3, 100_000 if estimator != "ksg" else 8000)
    )
    found = ip.mutual_information(np.c_[x, 0.6 * x + 0.8 * noise, other], estimator=estimator)
    assert found.loc[0, 1] == pytest.approx(-np.log(0.64) / 2, abs=0.025)
    assert found.loc[0, 2] == pytest.approx(0, abs=0.02)


def test_neighbours_agree_with_scikit_learn_with_and_without_gaps():
    values = np.random.default_rng(2).standard_t(3, size=(501, 4)).cumsum(axis=1)
    found = ip.mutual_information(values, estimator="ksg")
    assert found.loc[0, 1:].to_numpy() == pytest.approx(
        mutual_info_regression(values[:, 1:], values[:, 0])
    )
    values[::4, 0] = np.nan
    rest = values[np.isfinite(values[:, 0])]
    expected = mutual_info_regression(rest[:, 1:], rest[:, 0])
    assert ip.mutual_information(values, estimator="ksg").loc[0, 1:].to_numpy() == pytest.approx(
        expected, abs=0.02
    )


def test_shrinkage_follows_hausser_and_strimmer():
    table = awkward(100, 3)[[2]].assign(other=lambda t: t[2] + np.sin(np.arange(100) ** 2))
    share = pd.crosstab(*discretise(table).T).to_numpy() / 100
    pull = (1 - (share**2).sum()) / (99 * ((share - 1 / 16) ** 2).sum())
    shrunk = pull / 16 + (1 - pull) * share
    found = ip.mutual_information(table, estimator="shrinkage").iloc[0, 1]
    assert found == pytest.approx((shrunk * np.log(16 * shrunk)).sum())


def test_ties_constants_and_integers(cases):
    table = pd.read_csv(
        cases / "mi-ties-constant-integers" / "expression.tsv", sep="\t", index_col=0
    ).T
    found = {name: ip.mutual_information(table, estimator=name) for name in ESTIMATORS}
    for matrix in found.values():
        assert np.isfinite(matrix).all(axis=None)
        assert (matrix[["FLAT", "ZERO"]] == 0).all(axis=None)
    assert found["plugin"].SPARSE_A.SPARSE_B == found["shrinkage"].SPARSE_A.SPARSE_B == 0
    assert pytest.approx(np.log(4)) == found["plugin"].COUNT.COUNT_SCALED
    assert found["ksg"].SPARSE_A.SPARSE_B < 0.25
    assert 3.1 < found["ksg"].COUNT.COUNT_SCALED < 3.25
    net = ip.infer(table)
    assert net.links[["source", "target"]].to_numpy().tolist() == [["COUNT", "COUNT_SCALED"]]
    assert "'FLAT', 'ZERO'" in str(net.report)


def test_binning():
    assert [default_bins(n) for n in (3, 63, 64, 125, 999, 1000)] == [2, 3, 4, 5, 9, 10]
    assert np.bincount(discretise([0] * 15 + [1] * 71)[:, 0]).tolist() == [15, 71]
    assert np.bincount(discretise(np.arange(1000))[:, 0]).tolist() == [100] * 10
    values = [0, 1, 2, np.nan, 10, 5]
    assert discretise(values, 2, "width")[:, 0].tolist() == [0, 0, 0, -1, 1, 1]
    assert discretise(values, [1, 5, 7, 8])[:, 0].tolist() == [0, 1, 1, -1, 3, 2]
    assert discretise(values, binning="none")[:, 0].tolist() == [0, 1, 2, -1, 4, 3]
    table = awkward(50, 30, gaps=0.1)
    order = np.random.default_rng(0).permutation(50)
    np.testing.assert_array_equal(discretise(table.iloc[order]), discretise(table)[order])


@pytest.mark.parametrize("estimator", ESTIMATORS)
def test_too_few_shared_samples_give_no_estimate(estimator):
    table = pd.DataFrame({"a": range(8), "b": [1, 2] + [None] * 6, "c": np.nan})
    assert ip.mutual_information(table, estimator=estimator).a.isna().tolist() == [
        False,
        True,
        True,
    ]


@pytest.mark.parametrize(
    ("table", "options", "words"),
    [
        ({"id": list("abc"), "x": [1, 2, 3]}, {}, "not numbers: 'id'"),
        ({"x": [1, np.inf, 3]}, {}, "infinite values: 'x'"),
        ({"x": [1, 2]}, {}, "At least 3 samples"),
        ({}, {}, "no values"),
        (pd.DataFrame(np.eye(3), columns=list("aab")), {}, "twice"),
        (np.eye(3), {"estimator": "kde"}, "'plugin'"),
        (np.eye(3), {"bins": 1}, "at least 2"),
        (np.eye(3), {"bins": [2, 1]}, "rising"),
        (np.eye(3), {"estimator": "ksg"}, "at most 2"),
        (np.arange(300), {"binning": "none"}, "255"),
        (np.zeros((3, 40_000)), {}, "Use infer"),
    ],
)
def test_refuses_bad_input(table, options, words):
    with pytest.raises(ip.InputError, match=words):
        ip.mutual_information(table, **options)


def test_a_matrix_names_its_measure():
    table = np.random.default_rng(0).normal(size=(20, 2))
    for options, measure in [
        ({}, "Mutual information (nats)"),
        ({"normalise": True}, "Normalised mutual information"),
        ({"estimator": "spearman"}, "Spearman's correlation"),
    ]:
        assert ip.mutual_information(table, **options).attrs["measure"] == measure
