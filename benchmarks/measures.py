"""Measures against uunet, pymnet, igraph, leidenalg, NetworKit and graph-tool.

    uv run --group peers python benchmarks/measures.py [section ...]

Each peer gets its own graph ready-made, while our times include building ours from the links.
LINKS=2000,20000 sets other sizes than 10⁵ and 10⁶. GRAPH_TOOL_PYTHON names a Python that has
graph-tool, which is not on pip. `planted` and `calibration` run only when they are named.
"""

import json
import os
import subprocess
import tempfile
from functools import cache, partial
from pathlib import Path

import igraph
import leidenalg
import numpy as np
import pandas as pd
from harness import best_time, main, report, time_with_cap

import interplex as ip

SIZES = [int(size) for size in os.environ.get("LINKS", "100000,1000000").split(",")]
#: Path searches start from this many nodes, since all of them would take hours at 10⁶ links.
SOURCES = 1280
#: Seconds after which a peer is stopped.
PATIENCE = 120
#: Ours, which the peers that iterate are given too.
TOLERANCE = 1e-11
GRAPH_TOOL = f"""
import json, sys, timeit
import graph_tool as gt, numpy as np
from graph_tool import centrality, clustering, topology
graph = gt.Graph(directed=False)
graph.add_edge_list(np.load(sys.argv[1]))
jobs = dict(
    pagerank=lambda: centrality.pagerank(graph, epsilon={TOLERANCE}),
    eigenvector=lambda: centrality.eigenvector(graph, epsilon={TOLERANCE}),
    clustering=lambda: clustering.local_clustering(graph),
    components=lambda: topology.label_components(graph),
)
times = {{name: min(timeit.repeat(job, number=1, repeat=3)) for name, job in jobs.items()}}
print(json.dumps(times))
"""


@cache
def multiplex(links, layers=4):
    """Ten links for each node, in groups of 100, with uneven degrees and shared links."""
    rng, size = np.random.default_rng(1), links // 10
    source = (size * rng.random(links) ** 1.5).astype(int)
    near = np.minimum(source // 100 * 100 + rng.integers(100, size=links), size - 1)
    target = np.where(rng.random(links) < 0.8, near, rng.integers(size, size=links))
    low, high = np.minimum(source, target), np.maximum(source, target)
    frame = pd.DataFrame({"source": low, "target": high, "layer": rng.integers(layers, size=links)})
    frame = frame[low != high].drop_duplicates().astype({"layer": str})
    return ip.Network.from_frames(frame)


def measured(data, name, **options):
    """A result makes its tables on first use, so this asks for them."""
    return ip.measure(data, name, **options).record()


def compare(job, links, ours, peer_name, peer, target):
    # A fork would charge a short job for the pages that it touches.
    slow = job == "communities" and peer_name == "uunet"
    slow |= peer_name == "pymnet" and job in ("multiplex_clustering", "similarity")
    theirs = time_with_cap(peer, PATIENCE) if slow else best_time(peer, repeats=1, warm=False)
    ours = best_time(ours)
    note = "the peer was stopped, so this is a lower bound" * (theirs >= PATIENCE)
    report(f"{job}, {links:,} links", ours, peer_name, theirs, target, note)


def against_uunet():
    from uunet import multinet as ml

    for links in SIZES:
        net, peer = multiplex(links), ml.empty()
        rows = net.links.to_dict("list")
        ml.add_layers(peer, net.layers, [False] * len(net.layers))
        ends = {"from_actor": rows["source"], "to_actor": rows["target"]}
        ml.add_edges(peer, ends | {"from_layer": rows["layer"], "to_layer": rows["layer"]})
        jobs = {
            "degree": partial(ml.degree, peer),
            "neighbours": partial(ml.neighborhood, peer),
            "similarity": partial(ml.layer_comparison, peer, [], "jaccard.edges"),
            "degree_correlation": partial(ml.layer_comparison, peer, [], "pearson.degree"),
            "communities": partial(ml.glouvain, peer),
        }
        for name, job in jobs.items():
            compare(name, links, partial(measured, net, name), "uunet", job, 10)
        flatten = partial(ml.flatten, peer, "flat", net.layers)
        compare("aggregate", links, partial(ip.aggregate, net), "uunet", flatten, 10)


def against_pymnet():
    import pymnet

    for links in SIZES:
        net, peer = multiplex(links), pymnet.MultiplexNetwork(couplings="categorical")
        for link in net.links.itertuples():
            peer[link.source, link.target, link.layer] = 1
        jobs = {
            "degree_distribution": partial(pymnet.multiplex_degs, peer),
            "multiplex_clustering": partial(pymnet.gcc_aw, peer),
            "similarity": partial(pymnet.diagnostics.overlap_degs, peer),
        }
        for name, job in jobs.items():
            compare(name, links, partial(measured, net, name), "pymnet", job, 10)
        merge = partial(pymnet.aggregate, peer, 1)
        compare("aggregate", links, partial(ip.aggregate, net), "pymnet", merge, 10)


def as_igraph(layer):
    return igraph.Graph(len(layer.sources), np.column_stack([layer.source, layer.target]))


def against_igraph():
    """One layer. We call neither igraph nor leidenalg, so the target is the usual 2x."""
    for links in SIZES:
        layer = multiplex(links, layers=1)["0"]
        peer = as_igraph(layer)
        count = min(SOURCES, peer.vcount() // 2)
        chosen = np.random.default_rng(1).choice(peer.vcount(), count, replace=False).tolist()
        sampled = {"samples": count, "seed": 1}
        jobs = {
            "pagerank": ({}, peer.pagerank),
            "eigenvector": ({}, peer.eigenvector_centrality),
            "clustering": ({}, peer.transitivity_local_undirected),
            "components": ({}, peer.connected_components),
            "closeness": (sampled, partial(peer.closeness, chosen)),
            "betweenness": (sampled, partial(peer.betweenness, sources=chosen)),
            "communities": ({}, partial(peer.community_leiden, "modularity")),
        }
        for name, (options, job) in jobs.items():
            compare(name, links, partial(measured, layer, name, **options), "igraph", job, 2)


def against_networkit():
    """It uses every core. Its PLM is the Louvain method, so the modularities are shown too."""
    import networkit as nk

    for links in SIZES:
        layer = multiplex(links, layers=1)["0"]
        ends = layer.source.astype(np.uint64), layer.target.astype(np.uint64)
        peer = nk.GraphFromCoo(ends, n=len(layer.sources))
        jobs = {
            "pagerank": partial(nk.centrality.PageRank, peer, tol=TOLERANCE),
            "eigenvector": partial(nk.centrality.EigenvectorCentrality, peer, tol=TOLERANCE),
            "clustering": partial(nk.centrality.LocalClusteringCoefficient, peer, turbo=True),
            "components": partial(nk.components.ConnectedComponents, peer),
            "communities": partial(nk.community.PLM, peer),
        }
        for name, job in jobs.items():
            theirs = best_time(lambda job=job: job().run())
            ours = best_time(partial(measured, layer, name))
            report(f"{name}, {links:,} links", ours, "NetworKit", theirs, 2)
        found = jobs["communities"]().run().getPartition()
        theirs = nk.community.Modularity().getQuality(found, peer)
        print(f"  modularity {ip.communities(layer, seed=1).modularity:.4f}; PLM {theirs:.4f}")


def against_graph_tool():
    """It uses every core. It has no Louvain or Leiden method."""
    if "GRAPH_TOOL_PYTHON" not in os.environ:
        print("graph-tool: skipped, since GRAPH_TOOL_PYTHON is not set")
        return
    for links in SIZES:
        layer = multiplex(links, layers=1)["0"]
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "links.npy"
            np.save(path, np.column_stack([layer.source, layer.target]))
            command = [os.environ["GRAPH_TOOL_PYTHON"], "-c", GRAPH_TOOL, path]
            times = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
        for name, theirs in times.items():
            ours = best_time(partial(measured, layer, name))
            report(f"{name}, {links:,} links", ours, "graph-tool", theirs, 2)


def against_leidenalg():
    for links in SIZES:
        net = multiplex(links)
        graphs, kind = [as_igraph(layer) for layer in net], leidenalg.ModularityVertexPartition
        peer = partial(leidenalg.find_partition_multiplex, graphs, kind, seed=1)
        ours = partial(ip.communities, net, coupling=np.inf, seed=1)
        compare("multiplex communities", links, ours, "leidenalg", peer, 2)
        found, sizes = peer()[0], list(map(len, net))
        theirs = np.average([graph.modularity(found) for graph in graphs], weights=sizes)
        print(f"  modularity {ours().modularity:.4f}; leidenalg {theirs:.4f}")


def beyond_distance():
    """No peer finds communities against a fit, so this compares them with the fit itself."""
    for links in SIZES:
        layer = multiplex(links, layers=1)["0"]
        nodes = layer.nodes.assign(x=np.random.default_rng(1).random(len(layer.sources)))
        nodes["y"] = nodes.id.astype(int) / len(nodes)
        layer = ip.Network.from_frames(layer.links, nodes)["links"]
        fit = partial(ip.fit, layer, model="binned")
        ours = partial(ip.communities, layer, null=fit(), samples=0, seed=1)
        compare("communities against a fit", links, ours, "the fit", fit, None)


def _spatial(seed, size, reach, uneven, returned, across=1):
    """Links that depend on distance, on each node's weight and, unless `across` is 1, on parity."""
    rng = np.random.default_rng(seed)
    place, weight = rng.random((size, 2)), rng.lognormal(-(uneven**2) / 2, uneven, size)
    a, b = np.triu_indices(size, 1)
    odds = weight[a] * weight[b] * 2 * np.exp(-np.linalg.norm(place[a] - place[b], axis=1) / reach)
    odds *= np.where((a + b) % 2, across, 1)
    links = np.column_stack([a, b])[rng.random(len(a)) < odds / (1 + odds)]
    if returned:
        links = rng.permuted(links, axis=1)
        links = np.vstack([links, links[rng.random(len(links)) < returned, ::-1]])
    nodes = pd.DataFrame({"id": range(size), "x": place[:, 0], "y": place[:, 1]})
    links = pd.DataFrame(links, columns=["source", "target"])
    return ip.Network.from_frames(links, nodes, directed=bool(returned))["links"]


def planted():
    """Two groups, mixed evenly over a square. A pair across them has a tenth of the odds."""
    for size in (300, 400, 550):
        rows = []
        for seed in range(10):
            layer = _spatial(seed, size, 0.06, 0, 0, across=0.1)
            fit, truth = ip.fit(layer), (layer.nodes.id.astype(int) % 2).tolist()
            for resolution in (None, 1):
                found = ip.communities(layer, null=fit, resolution=resolution, samples=0, seed=1)
                nmi = igraph.compare_communities(truth, found.nodes.community.tolist(), "nmi")
                rows.append(
                    (resolution or "default", 2 * len(layer) / size, found.community_count, nmi)
                )
        table = pd.DataFrame(rows, columns=["resolution", "degree", "communities", "nmi"])
        print(table.groupby("resolution", sort=False).mean().round(2))


def calibration():
    """The z of communities against a fit, on layers without groups. Each is fitted anew."""
    shapes = {
        "sparse": (150, 0.06, 0, 0),
        "dense": (80, 0.25, 0, 0),
        "hubs": (200, 0.06, 1, 0),
        "directed, 80% returned": (120, 0.08, 0, 0.8),
    }
    for shape, parameters in shapes.items():
        layers = (_spatial(seed, *parameters) for seed in range(int(os.environ.get("DRAWS", 100))))
        tests = pd.concat(ip.communities(one, null=ip.fit(one), seed=1).test for one in layers)
        print(
            f"{shape}: z = {tests.z.mean():.2f} ± {tests.z.std():.2f}; "
            f"{(tests.p_value <= 0.05).sum()} of {len(tests)} rejected at 5%",
            flush=True,
        )


if __name__ == "__main__":
    peers = against_uunet, against_pymnet, against_igraph, against_networkit, against_graph_tool
    main(*peers, against_leidenalg, beyond_distance, optional=[planted, calibration])
