"""Two single-thread Dask workers against one."""

import os

import dask
import numpy as np
from distributed import Client, LocalCluster
from harness import best_time, main, report
from information import table

import interplex as ip


def compare(job, run):
    times = []
    for workers in (1, 2):
        with (
            LocalCluster(
                n_workers=workers, threads_per_worker=1, dashboard_address=None
            ) as cluster,
            Client(cluster) as client,
        ):
            times.append(best_time(lambda client=client: run(client), repeats=1))
    report(f"{job}, two workers", times[1], "one worker", times[0], 1.7)


def inference(note=""):
    data = table(1000, 20_000)
    compare(f"infer, 20,000 x 1,000{note}", lambda client: ip.infer(data, client=client))


def untrimmed():
    with dask.config.set({"distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None}):
        os.environ.pop("MALLOC_TRIM_THRESHOLD_", None)
        inference(", memory not trimmed")


def bootstrap():
    data = table(500, 2000)
    compare("60 bootstraps", lambda client: ip.infer(data, bootstrap=60, seed=1, client=client))


def ensembles():
    points = np.random.default_rng(0).random((10_000, 2)) * 100
    planted = ip.generate(points, "power", degrees=6, delta=3)
    layers = [planted.draw(1, k).keep(slice(None), name=f"l{k}") for k in range(12)]
    network, fit = ip.Network((), layers), ip.fit(layers[0])
    compare("12 fits", lambda client: ip.fit(network, client=client))
    compare("null test", lambda client: ip.null_test(fit, "clustering", seed=1, client=client))


if __name__ == "__main__":
    os.environ["OPENBLAS_NUM_THREADS"] = "1"
    main(inference, bootstrap, ensembles, untrimmed)
