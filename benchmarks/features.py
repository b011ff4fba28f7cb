"""Every feature as a call without arguments, or as a command, for the sweep."""

from dataclasses import replace
from functools import cache, partial
from io import BytesIO

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from harness import unplanned
from scipy import sparse

import interplex as ip
from interplex.analytics.measures.catalogue import MEASURES

SAMPLED = ("closeness", "betweenness", "paths", "interdependence")
TERMS = ["same(team)", "linked(1)"]
SUFFIXES = ("csv", "parquet", "graphml", "mpx", "net", "edges", "gpkg")

NETWORK_COMMANDS = (
    "load net net.csv --replace",
    "list",
    "show net",
    "export net out.parquet",
    "fit net",
    "sample net --fit binned -n 3 --seed 1",
    "predict net --layer 0 --fit binned",
    "gravity net --layer 0 --model binned",
    "changes net 0 1",
    "fit net --layer 0 --model power --covariate same(team) --covariate linked(1)",
    "overlap net --fit binned",
    "test net clustering --layer 0 --fit binned --samples 20 --seed 1",
    "compare net --layer 0 --model degree --model binned",
    "measure net pagerank",
    "communities net --seed 1",
    "enrich net team",
    "sweep net 0",
    "query hubs net",
    "query surprising_links net layer=0",
    "refresh net",
    "report net",
    "backbone net disparity --layer 0 --replace",
    "db backup net.zip net --replace",
    "db restore net.zip --replace",
    "drop net",
)
TABLE_COMMANDS = (
    "infer study table.csv --replace",
    "communities study --seed 1",
    "profiles study table.csv",
    "differential study table.csv --by groups.csv --replace",
    "partial study table.csv --method ridge --replace",
)


def drawn(figure, *arguments):
    figure(*arguments)
    plt.savefig(BytesIO(), format="png")
    plt.close("all")


def heaviest(layer):
    return layer.weight.max()


def communities_against(net, fits):
    # The test of z repeats the search, on each rewired sample.
    return ip.communities(net, null=fits, samples=0, seed=1)


def network_jobs(net, folder):
    """Each job is a function, and the functions that make its arguments."""
    first, pair = net["0"], net.select(["0", "1"])
    fits = cache(partial(ip.fit, net))
    fit = cache(partial(ip.fit, first))
    ends = np.r_[first.source, first.target], np.r_[first.target, first.source]
    returned = first.with_links(*ends, directed=True)
    timed = ip.Network((), [replace(one, time=k) for k, one in enumerate(net)])
    models = ("degree", "binned", "exponential", "power")
    jobs = {f"fit {model}": [partial(ip.fit, net, model)] for model in models}
    jobs |= {
        "fit blocks": [partial(ip.fit, net, "blocks", blocks="team")],
        "fit directed": [partial(ip.fit, replace(first, directed=True))],
        "fit weighted": [partial(ip.fit, first, weighted=True)],
        "fit weighted, no space": [partial(ip.fit, first, "degree", weighted=True)],
        "fit correlated, no space": [partial(ip.fit, pair, "degree", correlated=pair.layers)],
        "fit reciprocity": [partial(ip.fit, returned, reciprocity=True)],
        "fit covariates": [partial(ip.fit, first, "power", covariates=TERMS, network=net)],
        "compare": [partial(ip.compare, first, ["degree", "binned"])],
        "gravity": [partial(ip.gravity, first, "binned")],
        "gravity power": [partial(ip.gravity, first, "power")],
        "ip.predict": [partial(ip.predict, pair, "0", seed=1)],
        "changes": [partial(ip.changes, net, "0", "1")],
        "generate": [partial(ip.generate, first.sources, "power", degrees=4, delta=3)],
        "sample": [lambda each: [unplanned(one).sample(10, 1) for one in each.values()], fits],
        "fit.predict": [lambda one: one.predict(100), fit],
        "overlap": [partial(ip.overlap, net), fits],
        "null_test": [partial(ip.null_test, statistic="clustering", samples=100, seed=1), fit],
        "null_test of weights": [
            partial(ip.null_test, statistic=heaviest, samples=20, seed=1),
            partial(ip.fit, first, "degree", weighted=True),
        ],
        "null_test triad_census": [
            partial(ip.null_test, statistic="triad_census", samples=20, seed=1),
            partial(ip.fit, replace(first, directed=True), "degree"),
        ],
        "enrich": [partial(ip.enrich, sets="team"), partial(ip.communities, net, seed=1)],
        "through_time": [partial(ip.through_time, timed, "pagerank")],
        "communities against fits": [partial(communities_against, net), fits],
    }
    for name in MEASURES:
        options = {"samples": 100, "seed": 1} if name in SAMPLED else {}
        jobs[f"measure {name}"] = [partial(ip.measure, net, name, **options)]
    for method in ("disparity", "strength", "tree", "dpi", "resistance", "tmfg", "pmfg"):
        jobs[f"backbone {method}"] = [partial(ip.backbone, first, method)]
    kinds = {"source_kind": "a", "target_kind": "b"}
    two_kinds = cache(partial(ip.Network.from_frames, first.links.assign(**kinds)))
    jobs |= {
        "aggregate": [partial(ip.aggregate, net)],
        "project": [partial(ip.project, onto="a"), two_kinds],
        "threshold_sweep": [partial(ip.threshold_sweep, net)],
        "link_nearby": [partial(ip.link_nearby, net, "node", "node", nearest=3, name="near")],
        "to_networkx": [partial(ip.to_networkx, first)],
        "to_igraph": [partial(ip.to_igraph, first)],
        "to_geopandas": [partial(ip.to_geopandas, net)],
        "explore": [partial(ip.explore, net)],
    }
    for suffix in SUFFIXES:
        write = partial(ip.export, net, folder / f"net.{suffix}")
        jobs[f"export {suffix}"] = [write]
        jobs[f"read {suffix}"] = [lambda paths: ip.read_network(paths[0]), cache(write)]
    for name in ("layer_map", "layer_maps", "degree_distribution", "knn", "stack"):
        jobs[f"plot {name}"] = [partial(drawn, getattr(ip.plots, name), net)]
    for name in ("decay", "calibration"):
        jobs[f"plot {name}"] = [partial(drawn, getattr(ip.plots, name)), fit]
    return jobs


def table_jobs(data, folder):
    groups, some = np.arange(len(data)) % 2, data.iloc[:5000, : data.shape[1] // 4]
    infer, matrix = partial(ip.infer, data), partial(ip.mutual_information, data)
    estimators = ("smooth", "spearman", "plugin", "miller_madow", "shrinkage", "gaussian")
    jobs = {f"infer {name}": [partial(infer, estimator=name)] for name in estimators}
    tree = cache(lambda: infer(tree=True)["node_node"])
    return jobs | {
        "infer ksg": [partial(ip.infer, some, estimator="ksg")],
        "infer adjust": [partial(infer, adjust=pd.Series(groups, data.index).map(str))],
        "infer direct": [partial(infer, direct=True)],
        "infer lag": [partial(infer, lag=1)],
        "infer dpi": [partial(infer, dpi=0.1)],
        "infer tree": [partial(infer, tree=True)],
        "infer clr": [partial(infer, clr=True)],
        "infer by": [partial(infer, by=groups)],
        "infer serial": [partial(infer, serial=True)],
        "infer bootstrap": [partial(infer, bootstrap=10, seed=1)],
        "infer sparse": [partial(ip.infer, sparse.csr_array(data.fillna(0).clip(0)), serial=False)],
        "community_profiles": [
            partial(ip.community_profiles, tables=data),
            lambda: ip.communities(infer(), seed=1),
        ],
        "mutual_information": [matrix],
        "differential": [partial(ip.differential, data, groups)],
        "partial_correlation": [partial(ip.partial_correlation, data, "ridge")],
        "factorise": [lambda layer: ip.factorise(layer, data), tree],
        "returns": [partial(ip.returns, np.exp(data / 100), remove_market=True)],
        "read_table": [
            lambda paths: ip.read_table(paths[0]),
            cache(partial(ip.export, data, folder / "table.csv")),
        ],
        "plot heatmap": [partial(drawn, ip.plots.heatmap), cache(matrix)],
        "plot circles": [partial(drawn, ip.plots.circles), cache(matrix)],
    }
