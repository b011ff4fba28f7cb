import numpy as np
import pandas as pd
import pytest
from scipy import signal, sparse, stats

import interplex as ip


def modules(samples, rng, count=3):
    factors = rng.normal(size=(samples, count))
    values = factors.repeat(5, axis=1) + rng.normal(size=(samples, 5 * count))
    return factors, values, pd.Series(np.arange(count).repeat(5))


def test_a_profile_is_the_first_component_of_normal_scores():
    factors, values, groups = modules(150, np.random.default_rng(0))
    values[:, 4] *= -1
    traits = pd.DataFrame({"age": factors[:, 0], "site": list("abc") * 50})
    found = ip.community_profiles(groups, np.exp(values), traits)
    scores = stats.zscore(stats.norm.ppf(stats.rankdata(values[:, :5], axis=0) / 151))
    left, sizes, _ = np.linalg.svd(scores, full_matrices=False)
    assert abs(np.corrcoef(found.profiles["0"], left[:, 0])[0, 1]) == pytest.approx(1)
    assert found.profiles["0"].std(ddof=0) == pytest.approx(1)
    assert found.communities.explained[0] == pytest.approx(sizes[0] ** 2 / (sizes**2).sum())
    opposed = found.members.iloc[4]
    assert opposed.id == "4" and opposed.correlation < -0.6
    first = found.traits.iloc[0]
    assert (first.community, first.trait, len(found.traits)) == (0, "age", 12)
    assert first.correlation > 0.85 and found.traits.q_value[1] > 0.05


@pytest.mark.parametrize("case", ["plain", "confounded", "series"])
def test_p_values_against_unrelated_traits_are_calibrated(case):
    rng, options = np.random.default_rng(0), {"serial": case == "series"}
    _, values, groups = modules(300, rng, 30)
    traits = rng.normal(size=(300, 60))
    if case == "confounded":
        options["adjust"] = age = pd.Series(rng.normal(size=300))
        values, traits = (own + age.to_numpy()[:, None] for own in (values, traits))
    if case == "series":
        values, traits = (signal.lfilter([1], [1, -0.8], own, axis=0) for own in (values, traits))
    traits[:, ::2] = traits[:, ::2] > 1
    traits[rng.random(traits.shape) < 0.1] = np.nan
    p = ip.community_profiles(groups, values, pd.DataFrame(traits), **options).traits.p_value
    assert len(p) == 1800 and 0.02 < (p < 0.05).mean() < 0.065 and p.min() > 2e-5


def test_a_profile_of_sparse_cells_does_not_follow_their_depth():
    rng = np.random.default_rng(0)
    factors, values, groups = modules(1000, rng, 20)
    depth = rng.normal(0, 0.7, 1000)
    cells = sparse.csr_array(rng.poisson(np.exp(0.5 * values + depth[:, None])))
    profile = ip.community_profiles(groups, cells).profiles["0"]
    assert np.corrcoef(profile, factors[:, 0])[0, 1] > 0.6
    assert abs(np.corrcoef(profile, depth)[0, 1]) < 0.15


def test_tables_of_other_nodes_are_refused():
    with pytest.raises(ip.InputError, match="No community has 3 nodes"):
        ip.community_profiles({"x": 1, "y": 1, "z": 1}, modules(50, np.random.default_rng(0))[1])


def test_a_kind_without_a_table_takes_no_other_kinds_values():
    random = np.random.default_rng(0)
    modules = random.normal(size=(200, 3)).repeat(6, axis=1)
    rna, protein = (pd.DataFrame(modules + random.normal(size=modules.shape)) for _ in range(2))
    groups = ip.communities(ip.infer({"rna": rna, "protein": protein}), seed=1)
    assert ip.community_profiles(groups, {"rna": rna}).members.kind.tolist() == ["rna"] * 18


def test_groups_may_list_their_members():
    table = pd.DataFrame(np.random.default_rng(0).normal(size=(50, 10))).add_prefix("g")
    listed = {"a": list(table)[:5], "b": set(list(table)[5:])}
    labels = pd.Series(list("aaaaabbbbb"), table.columns)
    found, expected = (ip.community_profiles(groups, table) for groups in (listed, labels))
    pd.testing.assert_frame_equal(found.communities, expected.communities)
