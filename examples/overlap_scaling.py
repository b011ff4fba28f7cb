"""Overlap grows in proportion to N in spatial multiplexes, and stays constant without space.

This is the central claim of arXiv:1309.4411. Two independent layers are drawn on the same random
points of a periodic square, at density 1, and their overlap is set beside the continuum theory.

    python examples/overlap_scaling.py [N ...]
"""

import sys

import numpy as np
import pandas as pd

import interplex as ip

SHORT = {"model": "exponential", "theta": 0.7, "d0": 1.3}
LONG = {"model": "exponential", "theta": 0.6, "d0": 2.0}
SHALLOW = {"model": "power", "theta": 0.7, "delta": 4.0}
STEEP = {"model": "power", "theta": 0.6, "delta": 5.0}
SPATIAL = {"exponential": (SHORT, LONG), "power law": (SHALLOW, STEEP), "mixed": (SHORT, STEEP)}


def measured(positions, first, second):
    """The overlap of one draw of two layers, with its exact mean and sd on these positions."""
    fits = {
        "a": ip.generate(positions, layer="a", **first),
        "b": ip.generate(positions, layer="b", **second),
    }
    drawn = [fit.draw(seed, 0) for seed, fit in enumerate(fits.values())]
    pair = ip.overlap(ip.Network((), drawn), fits).pairs.iloc[0]
    return {"drawn": pair.observed, "expected": pair.expected, "sd": pair.sd}


def rows(size):
    side = size**0.5
    positions = np.random.default_rng(size).uniform(0, side, (size, 2))
    for label, kernels in SPATIAL.items():
        predicted = ip.theory.overlap(
            *(ip.theory.layer(**kernel) for kernel in kernels), nodes=size
        )
        # The theory has no floor on distance, so the power law's is set far below the spacing.
        options = [
            kernel | {"box": [side, side]} | ({"min_distance": 1e-3} if "delta" in kernel else {})
            for kernel in kernels
        ]
        yield {"layers": label, "N": size, "theory": predicted.total} | measured(
            positions, *options
        )
    degrees = [np.full(size, ip.theory.layer(**kernel).degree) for kernel in (SHORT, LONG)]
    options = [{"model": "degree", "degrees": wanted} for wanted in degrees]
    predicted = ip.theory.sparse_overlap(*degrees)
    yield {"layers": "no space", "N": size, "theory": predicted.total} | measured(
        positions, *options
    )


def main(sizes):
    table = pd.DataFrame([row for size in sizes for row in rows(size)])
    print(table.sort_values(["layers", "N"]).to_string(index=False, float_format="{:.1f}".format))
    if len(sizes) > 1:
        print("\nExpected overlap grows as N to the power:")
        for label, part in table.groupby("layers"):
            print(f"  {label}: {np.polyfit(np.log(part.N), np.log(part.expected), 1)[0]:.2f}")
    return table


if __name__ == "__main__":
    main([int(size) for size in sys.argv[1:]] or [1000, 2000, 4000, 8000, 16000])
