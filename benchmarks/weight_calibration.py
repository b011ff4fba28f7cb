"""Are null tests against weighted fits right when nothing but the model is at work?

    python benchmarks/weight_calibration.py [small] [large]

Layers are drawn from known weighted ensembles, fitted again, and tested. The aim is a z near 0 ± 1,
and p ≤ 0.05 in 3% to 7% of the tests. DRAWS sets the number of small layers of each ensemble.
"""

import os
import warnings
from contextlib import suppress

import numpy as np
import pandas as pd
from harness import main
from overlap_calibration import describe, placed, returning

import interplex as ip

DRAWS = int(os.environ.get("DRAWS", 100))
STATISTICS = {
    "weights: clustering": ip.measures.statistic("clustering", weighted=True),
    "weights: greatest": lambda layer: layer.weight.max(),
    "weights: spread of logarithms": lambda layer: np.log(layer.weight).std(),
    "links: assortativity": "assortativity",
}


def weighted(layer):
    """With whole weights that follow the product of two log-normal factors."""
    random = np.random.default_rng(0)
    factors = random.lognormal(1, 0.7, len(layer.sources))
    weight = np.ceil(random.exponential(factors[layer.source] * factors[layer.target]))
    return layer.with_links(layer.source, layer.target, weight=weight)


def calibrate(name, layer, draws):
    for model in "degree", "power":
        for weights in "integer", "real":
            options = {"model": model, "weighted": weights, "reciprocity": False}
            truth, found = ip.fit(layer, **options), []
            for k in range(draws):
                with suppress(ip.FitError):
                    fit = ip.fit(truth.draw(0, k), **options)
                    found.append(ip.null_test(fit, STATISTICS, samples=39, seed=k).tests)
            tests = pd.concat(found)
            for sort, rows in tests.groupby(tests.statistic.str.partition(":")[0].to_numpy()):
                describe(f"{name}, {model}, {weights}: {sort}", rows.z, rows.p_value)


def small():
    layer = placed(60, degrees=6, delta=2).draw(9)
    calibrate("60 nodes", weighted(layer), DRAWS)
    calibrate("60 nodes, directed", weighted(returning(layer, 0.1)), DRAWS // 2)


def large():
    calibrate("600 nodes", weighted(placed(600, degrees=5, delta=3).draw(9)), DRAWS // 8)


if __name__ == "__main__":
    warnings.simplefilter("ignore", ip.InterplexWarning)
    main(small, large)
