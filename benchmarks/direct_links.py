"""False discoveries and power of `partial_correlation` and `differential`, on simulated truths.

RUNS sets the number of tables in each row, and ESTIMATOR that of the section `shapes`.
"""

import os

import numpy as np
import pandas as pd
from harness import best_time, main, report
from scipy import signal, stats

import interplex as ip

RUNS = int(os.environ.get("RUNS", 10))
SCALE = float(os.environ.get("SCALE", 1))
LEVELS = (1e-2, 1e-3, 1e-4)
VARIABLES = 200
rng = np.random.default_rng(0)


def noise(samples, variables=VARIABLES):
    return rng.normal(size=(samples, variables))


def paired(samples, r, pairs=20, variables=VARIABLES):
    """Variables 0 and 1, 2 and 3, ... have the correlation r."""
    values = noise(samples, variables)
    first, second = values[:, : 2 * pairs : 2], values[:, 1 : 2 * pairs : 2]
    second[:] = r * first + np.sqrt(1 - r * r) * second
    return values


def heavy(values):
    return values / np.sqrt(rng.chisquare(4, (len(values), 1)) / 4)


def remembering(values, memory=0.6):
    return signal.lfilter([1], [1, -memory], values, axis=0)


def volatile(values):
    return values * np.exp(remembering(noise(len(values), 1), 0.95) / 6)


def counts(values, mean=1.0):
    levels = mean * np.geomspace(0.2, 5, values.shape[1] // 2).repeat(2)[::-1]
    return rng.poisson(levels * np.exp(0.7 * values + 0.5 * noise(len(values), 1)))


def poisson(samples):
    """Bulk libraries with no variation but that of counting, and a few abundant genes."""
    return rng.poisson(rng.lognormal(5, 1.5, VARIABLES) * np.exp(0.5 * noise(samples, 1)))


def normalised(values):
    return np.log1p(1e4 * values / np.maximum(values.sum(axis=1, keepdims=True), 1))


def gaps(values, share):
    return np.where(rng.random(values.shape) < share, np.nan, values)


def confounded(values):
    age = noise(len(values), 1)
    return values + age * noise(1, values.shape[1]) / 2, {"adjust": pd.Series(age[:, 0])}


def print_row(name, make, call):
    """The planted pairs are the truth. Rates are of the other pairs, over the nominal rate."""
    rates, false, found = [], [], []
    for _ in range(RUNS):
        table, options = made if isinstance(made := make(), tuple) else (made, {})
        links = call(table, fdr=1, **{"serial": False} | options).links
        ends = links[["source", "target"]].astype(int)
        planted = (ends.source // 2 == ends.target // 2) & (ends.source < 40)
        rates.append([(links.p_value[~planted] <= level).mean() / level for level in LEVELS])
        kept = planted[links.q_value <= 0.05]
        false.append((~kept).sum() / max(len(kept), 1))
        found.append(kept.sum())
    shown = " | ".join(f"{rate:.2f}" for rate in np.mean(rates, axis=0))
    print(f"| {name} | {shown} | {np.mean(false):.3f} | {np.mean(found):.1f} |", flush=True)


def print_table(rows, call):
    print("| Data | p ≤ 0.01 | p ≤ 0.001 | p ≤ 0.0001 | False share | Found of 20 |")
    for name, make in rows.items():
        print_row(name, make, call)


def partial():
    series = {"serial": True}
    rows = {
        "Gaussian, 1,000 samples": lambda: paired(1000, 0.3),
        "Gaussian, 250 samples": lambda: paired(250, 0.6),
        "t(4), 1,000 samples": lambda: heavy(paired(1000, 0.3)),
        "t(4), 300 samples": lambda: heavy(paired(300, 0.6)),
        "log-normal margins": lambda: np.exp(paired(1000, 0.5)),
        "80% zeros": lambda: np.maximum(paired(1000, 0.5) - 0.84, 0),
        "autocorrelated series": lambda: (remembering(paired(1000, 0.3)), series),
        "random walks": lambda: (paired(1000, 0.3).cumsum(axis=0), series),
        "shared volatility": lambda: (volatile(paired(1000, 0.3)), series),
        "a confounder, adjusted": lambda: confounded(paired(1000, 0.3)),
        "bulk counts": lambda: counts(paired(1000, 0.3), 300),
        "pure counting noise, no links": lambda: poisson(1000),
        "cells": lambda: counts(paired(2000, 0.5)),
        "cells, normalised": lambda: normalised(counts(paired(2000, 0.5), 0.5)),
        "5,000 cells, 50 genes": lambda: counts(paired(5000, 0.5, variables=50), 5),
    }
    print_table(rows, ip.partial_correlation)


def two_groups(first, second, change=None, options=None):
    """Every two of the last 80 variables are linked, alike in both groups."""

    def group(samples, r):
        values = paired(samples, r)
        values[:, -80:] = 0.8 * noise(samples, 1) * np.tile([1, -1], 40) + 0.6 * values[:, -80:]
        return values

    def make():
        a, b = group(first, 0.6), group(second, 0)
        table = np.vstack(change(a, b) if change else (a, b))
        table, own = confounded(table) if options == "adjust" else (table, options or {})
        return table, own | {"by": np.repeat(["a", "b"], [first, second])}

    return make


def differences():
    rows = {
        "100 and 100 samples": two_groups(100, 100),
        "40 and 700 samples": two_groups(40, 700),
        "half of one group missing": two_groups(300, 150, lambda a, b: (gaps(a, 0.5), b)),
        "log-normal in one group": two_groups(150, 150, lambda a, b: (np.exp(2 * a), b)),
        "60% zeros in one group": two_groups(500, 500, lambda a, b: (np.maximum(a, 0.25), b)),
        "90% and 70% zeros": two_groups(
            1000, 1000, lambda a, b: (np.maximum(a, 1.28), np.maximum(b, 0.52))
        ),
        "t(4) in the smaller group": two_groups(100, 400, lambda a, b: (heavy(a), b)),
        "autocorrelated series": two_groups(
            300, 300, lambda a, b: (remembering(a), remembering(b)), {"serial": True}
        ),
        "shared volatility": two_groups(
            300, 300, lambda a, b: (volatile(a), volatile(b)), {"serial": True}
        ),
        "a confounder, adjusted": two_groups(150, 150, None, "adjust"),
        "bulk counts": two_groups(150, 150, lambda a, b: (counts(a, 300), counts(b, 900))),
        "cells": two_groups(1000, 1000, lambda a, b: (counts(a), counts(b))),
        "cells, one group 3 times as deep": two_groups(
            1000, 1000, lambda a, b: (counts(a), counts(b, 3))
        ),
        "the same, normalised": two_groups(
            1000, 1000, lambda a, b: (normalised(counts(a, 0.5)), normalised(counts(b, 1.5)))
        ),
    }
    print_table(rows, ip.differential)


CURVES = {
    "a line, r = 0.98": lambda x: x,
    "a hinge": lambda x: 1.7 * np.maximum(x, 0),
    "a U": lambda x: x**2 / 2**0.5,
    "a sine": lambda x: np.sin(2 * x) / 0.7,
    "a cubic": lambda x: (x**3 - 3 * x) / 2.4,
}


def shapes():
    """Pairs with the same strong tie in both groups: the share with p ≤ 0.001, over 0.001."""
    sizes, half = [(20, 20), (50, 50), (200, 200), (20, 200), (60, 400)], VARIABLES // 2
    options = {"serial": False, "fdr": 1, "pairs": [(at, half + at) for at in range(half)]}
    options["estimator"] = os.environ.get("ESTIMATOR")
    print("| Tie |", " | ".join(f"{first} and {second}" for first, second in sizes), "|")
    for name, curve in CURVES.items():
        shares = []
        for groups in sizes:
            low = 0
            for _ in range(20 * RUNS):
                x = noise(sum(groups), half)
                table = np.c_[x, curve(x) + 0.2 * noise(*x.shape)]
                links = ip.differential(table, np.repeat(["a", "b"], groups), **options).links
                low += np.count_nonzero(links.p_value <= 1e-3)
            shares.append(f"{low / (20 * RUNS * half) / 1e-3:.1f}")
        print(f"| {name} |", " | ".join(shares), "|")


def fisher(first, second):
    z = np.arctanh(
        [np.corrcoef(own.T)[np.triu_indices(own.shape[1], 1)] for own in (first, second)]
    )
    spread = np.sqrt(1 / (len(first) - 3) + 1 / (len(second) - 3))
    return stats.false_discovery_control(2 * stats.norm.sf(np.abs(z[0] - z[1]) / spread))


def power():
    print("| r | Samples | Fisher's z | Default | pearson |")
    source, target = np.triu_indices(VARIABLES, 1)
    for r, *sizes in (
        (0.6, 100, 100),
        (0.5, 100, 100),
        (0.25, 500, 500),
        (0.6, 60, 240),
        (0.7, 50, 50),
        (0.8, 30, 30),
    ):
        found = np.zeros(3)
        for _ in range(RUNS):
            a, b = paired(sizes[0], r, 100), noise(sizes[1])
            found[0] += ((fisher(a, b) <= 0.05) & (source // 2 == target // 2)).sum()
            for column, estimator in enumerate((None, "pearson"), 1):
                by, table = np.repeat([0, 1], sizes), np.vstack([a, b])
                links = ip.differential(table, by, estimator=estimator, serial=False).links
                found[column] += (
                    links.source.astype(int) // 2 == links.target.astype(int) // 2
                ).sum()
        shown = " | ".join(f"{count / RUNS:.0f}" for count in found)
        print(f"| {r} | {sizes[0]} and {sizes[1]} | {shown} |", flush=True)


def speed():
    from sklearn.covariance import graphical_lasso

    a, b = (noise(500, int(4000 * SCALE)) for _ in range(2))
    ours = best_time(
        lambda: ip.differential(np.vstack([a, b]), np.repeat([0, 1], 500), serial=False), 1
    )
    peer = best_time(lambda: fisher(a, b), 1, False)
    report(f"differential, {a.shape[1]:,} x 1,000", ours, "Fisher's z in NumPy", peer)
    table = noise(1000, 20) @ noise(20, int(400 * SCALE)) + 4 * noise(1000, int(400 * SCALE))
    ours = best_time(lambda: ip.partial_correlation(table, "lasso", penalty=0.15, serial=False))
    peer = best_time(lambda: graphical_lasso(np.corrcoef(table.T), 0.15), 1, False)
    report(f"Graphical lasso, {table.shape[1]:,} variables", ours, "scikit-learn", peer, 1)


if __name__ == "__main__":
    main(partial, differences, power, shapes, speed)
