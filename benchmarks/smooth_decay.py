"""Are tests against the default, binned fit right when the decay is in truth smooth?

    python benchmarks/smooth_decay.py [overlap] [covariate] [null_tests] [communities]

Two layers have degrees and a decay with distance, and nothing else in common. What bins miss of
that decay is the same in both, and weighs more the more links there are. DRAWS sets how many
networks are drawn for each decay.
"""

import os
import warnings

import numpy as np
import pandas as pd
from harness import main
from overlap_calibration import describe

import interplex as ip

DRAWS = int(os.environ.get("DRAWS", 40))
#: The odds of a link, for nodes at a density of 50.
DECAYS = {
    "exponential": lambda distance: 0.6 * np.exp(-distance / 0.3),
    "power of 4": lambda distance: (distance / 0.17) ** -4,
    "power of 2.5": lambda distance: (distance / 0.12) ** -2.5,
}


def drawn(count, decay, seed):
    random = np.random.default_rng(seed)
    points = random.random((count, 2)) * (count / 50) ** 0.5
    first, second = np.triu_indices(count, 1)
    by_distance, links = decay(np.linalg.norm(points[first] - points[second], axis=1)), []
    for name in "ab":
        theta = random.lognormal(0, 0.5, count)
        odds = theta[first] * theta[second] * by_distance
        linked = random.random(len(odds)) < odds / (1 + odds)
        links.append(
            pd.DataFrame({"source": first[linked], "target": second[linked]}).assign(layer=name)
        )
    nodes = pd.DataFrame(points, columns=["x", "y"]).assign(id=range(count))
    return ip.Network.from_frames(pd.concat(links), nodes, crs="plane")


def calibrate(name, count, test):
    found = []
    for law, decay in DECAYS.items():
        found.append(pd.concat(test(drawn(count, decay, k), k) for k in range(DRAWS)))
        describe(f"  {name}, {law}", found[-1].z, found[-1].p_value)
    every = pd.concat(found)
    describe(f"{name}, {count:,} nodes", every.z, every.p_value)


def overlap():
    calibrate("overlap", 3000, lambda net, _: ip.overlap(net, ip.fit(net)).pairs)


def covariate():
    def test(net, _):
        table = ip.fit(net["a"], covariates=["linked(b)"], network=net).coefficients
        return table.assign(z=table.estimate / table.se)

    calibrate("linked(b)", 3000, test)


def null_tests():
    def test(net, seed):
        statistics = ["transitivity", "path_length"]
        return ip.null_test(ip.fit(net["a"]), statistics, samples=39, seed=seed).tests

    calibrate("transitivity and path length", 1200, test)


def communities():
    def test(net, seed):
        return ip.communities(net["a"], null=ip.fit(net["a"]), seed=seed).test

    calibrate("communities", 400, test)


if __name__ == "__main__":
    warnings.simplefilter("ignore", ip.InterplexWarning)
    main(overlap, covariate, null_tests, communities)
