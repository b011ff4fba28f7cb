"""Covariates of labels and layers over trees, against the loop over all pairs."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import interplex as ip
from interplex.analytics.ensembles.sampling import distribution
from interplex.analytics.ensembles.solving import anchoring
from interplex.analytics.ensembles.summation import pair_sums, strata

COUNT = 700
TERMS = ["same(region)", "linked(other)", "same(team)"]


@pytest.fixture(scope="module")
def network():
    """Links keep to their region, shun their team, and follow another layer."""
    random = np.random.default_rng(0)
    x, y = random.random((2, COUNT)) * 1000
    region, team = (x // 300 + 4 * (y // 500)).astype(int), random.integers(3, size=COUNT)
    distance = np.hypot(x - x[:, None], y - y[:, None]) + np.diag(np.full(COUNT, np.inf))
    other = random.random(distance.shape) < 1 / (1 + (distance / 25) ** 3)
    effect = (region == region[:, None]) - 1.5 * (team == team[:, None]) + 1.5 * other
    own = random.random(distance.shape) < 1 / (1 + (distance / 25) ** 2.5 * np.exp(-effect))
    links = [
        pd.DataFrame(np.argwhere(linked), columns=["source", "target"]).assign(layer=name)
        for name, linked in (("own", own), ("other", other))
    ]
    table = pd.concat(links).assign(weight=lambda rows: random.lognormal(size=len(rows)))
    nodes = pd.DataFrame({"id": range(COUNT), "x": x, "y": y, "region": region, "team": team})
    return ip.Network.from_frames(table, nodes, directed=True, crs="plane")


def over_trees(monkeypatch):
    for module in (strata, anchoring, distribution):
        monkeypatch.setattr(module, "MANY_ROLES", 0)
    monkeypatch.setattr(pair_sums, "MOST_STREAMED_PAIRS", 0)


def undirected(layer):
    return replace(layer.keep(layer.source < layer.target), directed=False)


@pytest.mark.parametrize(
    ("directed", "model", "options"),
    [
        (False, "binned", {"covariates": TERMS}),
        (True, "power", {"covariates": TERMS[:2], "reciprocity": False}),
        (False, "degree", {"covariates": TERMS[1:], "blocks": "region"}),
        (False, "exponential", {"covariates": TERMS[1:2]}),
        (False, "binned", {"covariates": TERMS[:2], "weighted": True}),
    ],
)
def test_the_fit_is_that_of_all_pairs(network, monkeypatch, directed, model, options):
    layer = network["own"] if directed else undirected(network["own"])
    plain = ip.fit(layer, model, network=network, **options)
    groups = np.arange(COUNT) // 100
    expected, likeliest = plain.expected_within(groups, groups), plain.predict(50).links
    over_trees(monkeypatch)
    fit = ip.fit(layer, model, network=network, **options)
    assert fit.entropy == pytest.approx(plain.entropy, rel=1e-6)
    assert fit.log_likelihood == pytest.approx(plain.log_likelihood, rel=1e-6)
    pairs = np.triu_indices(COUNT, 1)
    np.testing.assert_allclose(
        fit.pair_probability(*pairs), plain.pair_probability(*pairs), 0, 1e-5
    )
    ours, theirs = fit.coefficients, plain.coefficients
    np.testing.assert_allclose(ours.estimate_ml, theirs.estimate_ml, 1e-4)
    # The correction draws other pairs.
    assert (abs(ours.estimate - theirs.estimate) < theirs.se).all()
    np.testing.assert_allclose(ours.se, theirs.se, 0.25)
    assert fit.expected_within(groups, groups) == pytest.approx(expected, rel=1e-5)
    np.testing.assert_allclose(fit.predict(50).links.p, likeliest.p, 1e-4)


@pytest.mark.parametrize("reciprocity", [False, True])
def test_every_kind_of_pair_is_drawn_with_its_probability(network, monkeypatch, reciprocity):
    layer, other, draws = network["own"], network["other"], 100
    fit = ip.fit(layer, "power", covariates=TERMS, network=network, reciprocity=reciprocity)
    over_trees(monkeypatch)
    seen, linked = np.zeros((2, COUNT, COUNT), int)
    for sample in fit.sample(draws, seed=1):
        assert len(set(sample.keys)) == len(sample)
        seen[sample.source, sample.target] += 1
    linked[other.source, other.target] = 1
    p = fit.pair_probability(*np.indices(seen.shape).reshape(2, -1))
    region, team = (layer.nodes[name].to_numpy() for name in ("region", "team"))
    kinds = (linked + 2 * (region == region[:, None]) + 4 * (team == team[:, None])).ravel()
    # The decade of p separates listed from proposed pairs.
    groups = kinds + 8 * (np.log10(p.clip(1e-5)).astype(int) + 5)
    variance = np.bincount(groups, draws * p * (1 - p)) * (1 + reciprocity) + 1
    assert np.abs(np.bincount(groups, seen.ravel() - draws * p) / np.sqrt(variance)).max() < 4.5


def test_gravity_is_that_of_all_pairs(network, monkeypatch):
    plain = ip.gravity(network["own"], "power", covariates=TERMS, network=network).coefficients
    over_trees(monkeypatch)
    found = ip.gravity(network["own"], "power", covariates=TERMS, network=network).coefficients
    np.testing.assert_allclose(found.estimate, plain.estimate, 1e-4)
    np.testing.assert_allclose(found.se, plain.se, 0.1)


def test_a_label_that_no_pair_shares_changes_nothing(network, monkeypatch):
    layer = undirected(network["own"])
    over_trees(monkeypatch)
    with pytest.warns(ip.InterplexWarning, match="same.id"):
        fit = ip.fit(layer, "binned", covariates=["same(id)"])
    assert fit.coefficients.estimate_ml.tolist() == [0]
    assert fit.entropy == pytest.approx(ip.fit(layer, "binned").entropy, rel=1e-7)


def test_a_label_that_no_link_shares_has_no_estimate(network, monkeypatch):
    layer, team = undirected(network["own"]), network["own"].nodes.team.to_numpy()
    across = layer.keep(team[layer.source] != team[layer.target])
    over_trees(monkeypatch)
    with pytest.warns(ip.InterplexWarning, match="same.team"):
        fit = ip.fit(across, "binned", covariates=["same(team)"])
    assert fit.coefficients.estimate.isna().all()
    first, second = np.triu_indices(COUNT, 1)
    assert fit.pair_probability(first, second)[team[first] == team[second]].sum() < 1e-4
