"""Are default null tests right on directed layers, whatever share of their links is returned?

    python benchmarks/reciprocity_calibration.py [small] [large]

Layers have degrees, distance and returned links, and no other structure. Each is fitted and tested
with the defaults. The aim is p ≤ 0.05 in 3% to 7% of the tests of transitivity and path length.
DRAWS sets the number of small layers.
"""

import os
import warnings

import numpy as np
import pandas as pd
from harness import main
from overlap_calibration import describe

import interplex as ip

DRAWS = int(os.environ.get("DRAWS", 200))
STATISTICS = ["transitivity", "path_length", "reciprocity"]
#: The chance that a link is given its return, and whether the directions are first drawn apart.
CASES = {
    "none returned": (0, False),
    "15% returned": (0.08, False),
    "40% returned": (0.25, False),
    "directions independent": (0, True),
    "independent, and a tenth more returned": (0.1, True),
}


def drawn(count, both, apart, seed):
    random = np.random.default_rng(seed)
    points = random.random((count, 2)) * (count / 50) ** 0.5
    theta = random.lognormal(0, 0.5, count)
    distance = np.linalg.norm(points[:, None] - points, axis=2)
    odds = 0.6 * np.outer(theta, theta) * np.exp(-distance / 0.3) * (1 - np.eye(count))
    linked = random.random(odds.shape) < odds / (1 + odds)
    if not apart:
        turned, upper = random.random(odds.shape) < 0.5, np.triu(linked)
        linked = (upper & ~turned) | (upper & turned).T
    linked |= (linked & (random.random(odds.shape) < both)).T
    links = pd.DataFrame(np.argwhere(linked), columns=["source", "target"])
    nodes = pd.DataFrame(points, columns=["x", "y"]).assign(id=range(count))
    return ip.Network.from_frames(links, nodes, directed=True, crs="plane")["links"]


def calibrate(count, draws, models):
    for model in models:
        for name, case in CASES.items():
            fits = (ip.fit(drawn(count, *case, k), model) for k in range(draws))
            found = [
                ip.null_test(fit, STATISTICS, samples=39, seed=k) for k, fit in enumerate(fits)
            ]
            tests = pd.concat(one.tests for one in found)
            returned = tests.query("statistic == 'reciprocity'").observed.mean()
            kept = np.mean([one.reciprocity for one in found])
            print(f"{count} nodes, {model}, {name}: {returned:.0%} returned, kept in {kept:.0%}")
            for statistic, rows in tests.groupby("statistic"):
                describe(f"  {statistic}", rows.z, rows.p_value)


def small():
    calibrate(50, DRAWS, ["exponential", "binned"])


def large():
    calibrate(400, DRAWS // 4, ["exponential"])


if __name__ == "__main__":
    warnings.simplefilter("ignore", ip.InterplexWarning)
    main(small, large)
