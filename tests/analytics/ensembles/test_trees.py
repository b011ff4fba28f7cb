"""Sums and samples over trees, against the plain loop over all pairs."""

import numpy as np
import pytest

from interplex.analytics.ensembles.model.design import Cost, Design
from interplex.analytics.ensembles.model.families import Binary, MultipliedMeans, logistic
from interplex.analytics.ensembles.sampling.proposals import (
    envelope_builders,
    pair_scores,
    whole_envelope,
)
from interplex.analytics.ensembles.sampling.sampler import Sampler
from interplex.analytics.ensembles.summation.pair_sums import StreamSum, TreeSum, WeightedTreeSum
from interplex.core.spaces import Space, on_sphere

SPACES = ["plane", "towns", "globe", "torus", "chromosomes", "cube", "one point"]


def model(space, kind, count):
    """A design with random parameters, at a few links for each node."""
    random = np.random.default_rng(len(space))
    at = random.random((count, {"chromosomes": 1, "cube": 3}.get(space, 2))) * 4000
    if space == "towns":
        at = at[random.integers(12, size=count)] + random.normal(size=at.shape) * 100
    if space == "globe":
        at = at / 4000 * [180, 360] - [90, 180]
    at *= space != "one point"
    found = Space(
        at,
        (on_sphere(at) if space == "globe" else at).T.copy(),
        spherical=space == "globe",
        box=np.full(2, 4000.0) if space == "torus" else None,
        parts=random.integers(3, size=count) if space == "chromosomes" else None,
    )
    cost = {"binned": None, "power": Cost("power", 1.0), "exponential": Cost("exponential")}[kind]
    edges = np.empty(0) if cost else np.geomspace(10, 9000, 14)
    design = Design(np.arange(count), space=found, edges=edges, cost=cost)
    z = np.zeros((1, design.size))
    z[0, :count] = random.normal(size=count)
    z[0, design.bins] = -1.3 * np.arange(len(edges) + 1 + design.has_parts) ** (
        1 if edges.size else 0
    )
    z[0, -1] = {"binned": 0, "power": -2.6, "exponential": -0.01}[kind]
    if design.has_parts:
        z[0, design.bins.stop - 1] = -12
    for _ in range(4):
        z[0, design.blocks] += np.log(
            4 / TreeSum(design, z, 1e-3, None)(z).expected[0, :count].mean()
        )
    return design, z


@pytest.mark.parametrize("kind", ["binned", "power", "exponential"])
@pytest.mark.parametrize("space", SPACES)
def test_tree_sums_are_well_within_the_tolerance(space, kind):
    design, z = model(space, kind, 4000)
    tree, plain = (
        TreeSum(design, z, 1e-6, None)(z, True),
        StreamSum(design, Binary(), None)(z, True),
    )
    np.testing.assert_allclose(
        tree.expected[0, : design.role_count], plain.expected[0, : design.role_count], 0, 2e-8
    )
    np.testing.assert_allclose(tree.expected, plain.expected, 1e-8, 1e-7)
    np.testing.assert_allclose(tree.logs, plain.logs, 1e-8)


@pytest.mark.parametrize(("whole", "light"), [(False, 0), (True, 0), (True, 500), (True, 1500)])
@pytest.mark.parametrize("kind", ["binned", "power"])
def test_weights_and_their_entropy_over_trees(kind, whole, light):
    design, z = model("towns", kind, 1500)
    z, family = np.pad(z, [(0, 1), (0, 0)]), MultipliedMeans(whole)
    z[1, : design.role_count] = np.random.default_rng(0).normal(0, 1.5, design.role_count)
    z[1, :light] = -np.inf
    tree, plain = WeightedTreeSum(design, family, z, 1e-6, None), StreamSum(design, family, None)
    for ours, theirs in zip(tree(z, True), plain(z, True), strict=True):
        np.testing.assert_allclose(ours, theirs, 1e-7, 1e-6)


def test_theta_may_span_more_than_floats_do():
    design, z = model("plane", "binned", 1000)
    z[0, : design.role_count] += (
        900 * (-1) ** np.arange(design.role_count) * (np.arange(design.role_count) < 40)
    )
    tree, plain = (
        TreeSum(design, z, 1e-6, None)(z, True),
        StreamSum(design, Binary(), None)(z, True),
    )
    np.testing.assert_allclose(tree.expected, plain.expected, 1e-12, 1e-8)
    np.testing.assert_allclose(tree.logs, plain.logs, 1e-10)


@pytest.mark.parametrize("kind", ["binned", "power", "exponential"])
@pytest.mark.parametrize("space", SPACES)
def test_every_pair_is_drawn_with_its_probability(space, kind):
    design, z = model(space, kind, 700)
    sampler = Sampler(
        design, Binary(), z, whole_envelope(envelope_builders(design, Binary(), z)), logistic
    )
    random, counts, draws = np.random.default_rng(1), np.zeros((700, 700)), 150
    for _ in range(draws):
        pairs = np.sort(sampler.draw(random), axis=0)
        assert len(set(zip(*pairs, strict=True))) == pairs.shape[1]
        counts[*pairs] += 1
    i, j = np.triu_indices(700, 1)
    p, seen = logistic(pair_scores(design, Binary(), z, i, j)), counts[i, j]
    assert counts.trace() == 0
    # Once by decade of p, which separates listed from proposed pairs, and once by node.
    for groups in (np.log10(p.clip(1e-6)).astype(int) + 6, i // 10):
        variance = np.bincount(groups, draws * p * (1 - p)) + 1
        assert np.abs(np.bincount(groups, seen - draws * p) / np.sqrt(variance)).max() < 4.5
    likely = (p > 0.05) & (p < 0.95)
    scores = (seen - draws * p)[likely] / np.sqrt(draws * p * (1 - p))[likely]
    assert not likely.any() or abs(np.mean(scores**2) - 1) < 6 / np.sqrt(likely.sum())
