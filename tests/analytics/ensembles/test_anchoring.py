"""A fit that takes most of its steps on rough sums still meets its tolerance on exact ones."""

import numpy as np
import pandas as pd
import pytest

import interplex as ip
from interplex.analytics.ensembles.solving import anchoring, solver
from interplex.analytics.ensembles.summation.tree_sums import TreeSum


@pytest.fixture(scope="module")
def towns():
    random = np.random.default_rng(0)
    points = random.random((15, 2))[random.integers(15, size=3000)] * 100
    points += random.normal(size=points.shape) * 4
    degrees = np.r_[400, 5 * random.lognormal(0, 0.5, len(points) - 1)]
    return ip.generate(points, "power", degrees=degrees, delta=3, tol=0.05).draw(seed=1)


@pytest.mark.parametrize("model", ["binned", "power"])
def test_few_sums_are_exact_and_the_fit_is_the_same(towns, model, monkeypatch):
    exact, summed = [], TreeSum.with_twins
    monkeypatch.setattr(
        TreeSum, "with_twins", lambda *given: exact.append(not given[0].blur) or summed(*given)
    )
    plain = ip.fit(towns, model)
    all_exact = sum(exact)
    monkeypatch.setattr(anchoring, "MANY_ROLES", 0)
    fit = ip.fit(towns, model)
    assert sum(exact) - all_exact < all_exact * 0.7
    assert fit.entropy == pytest.approx(plain.entropy, rel=1e-8)
    everyone = np.arange(len(towns.sources))
    for node in everyone[::100]:
        degree = fit.pair_probability(np.full_like(everyone, node), everyone).sum()
        assert degree == pytest.approx(towns.degrees[towns.source_kind][node], abs=1.1e-6)


def test_a_node_linked_to_all_does_not_stall_a_large_directed_fit(monkeypatch):
    random, everyone = np.random.default_rng(0), np.arange(20_000)
    source = random.integers(1, len(everyone), 10_000)
    target = (source + 1 + 30 * random.pareto(1, len(source))).astype(int) % len(everyone)
    links = {"source": np.r_[source, 0 * everyone[1:]], "target": np.r_[target, everyone[1:]]}
    nodes = {"id": everyone, "x": everyone / 20, "y": random.random(len(everyone)) * 100}
    [layer] = ip.Network.from_frames(
        pd.DataFrame(links), pd.DataFrame(nodes), directed=True, duplicates="first", crs="plane"
    )
    monkeypatch.setattr(solver, "_thorough_sketch", lambda *_: pytest.fail("taken for a hard fit"))
    fit = ip.fit(layer)
    for node in everyone[::1000]:
        degree = fit.pair_probability(np.full_like(everyone, node), everyone).sum()
        assert degree == pytest.approx(np.sum(layer.source == node), abs=1.1e-6)
