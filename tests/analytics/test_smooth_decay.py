"""What a binned fit misses of a smooth decay is no finding."""

import numpy as np
import pandas as pd
import pytest

import interplex as ip

# Coarse bins give a small network the bias of a large one.
BINS = 7


@pytest.fixture(scope="module")
def networks():
    count, found = 500, []
    first, second = np.triu_indices(count, 1)
    for seed in range(8):
        random = np.random.default_rng(seed)
        points = random.random((count, 2)) * 3
        decay = 2 * np.exp(-np.linalg.norm(points[first] - points[second], axis=1) / 0.15)
        layer, pair = np.nonzero(random.random((2, len(decay))) < decay / (1 + decay))
        links = pd.DataFrame({"source": first[pair], "target": second[pair], "layer": layer})
        nodes = pd.DataFrame(points, columns=["x", "y"]).assign(id=range(count))
        found.append(ip.Network.from_frames(links, nodes, crs="plane"))
    return found


def assert_ordinary(z):
    assert abs(np.mean(z)) < 1 and np.abs(z).max() < 3.5


def test_layers_overlap_no_more_than_chance(networks):
    pairs = pd.concat(ip.overlap(net, ip.fit(net, bins=BINS)).pairs for net in networks)
    assert ((pairs.observed - pairs.expected) / pairs.sd).mean() > 2
    assert_ordinary(pairs.z)


def test_one_layer_does_not_attract_the_other(networks):
    fits = (ip.fit(net["0"], bins=BINS, covariates=["linked(1)"], network=net) for net in networks)
    rows = pd.concat(fit.coefficients for fit in fits)
    assert (rows.estimate_ml / rows.se_ml).mean() > 1
    assert abs((rows.estimate / rows.se).mean()) < 0.7


def test_triangles_are_as_many_as_chance_gives(networks):
    fits = (ip.fit(net["0"], bins=BINS) for net in networks)
    assert_ordinary([ip.null_test(fit, "transitivity", samples=19, seed=1).z for fit in fits])


def test_regions_are_no_communities(networks):
    layers = (net["0"] for net in networks)
    found = [ip.communities(one, null=ip.fit(one, bins=BINS), samples=9, seed=1) for one in layers]
    assert sum(one.p_value == 0.1 for one in found) <= 3
