"""Saving, writing and pulling, against the usual recipe on the same server.

The usual recipe sends row maps in batches of 10,000 through UNWIND, matches both ends by an index,
and reads one record for each link with to_df(). Both sides store the same properties.

    python benchmarks/store.py [sparse] [dense] [small_jobs] [layers] [five_million]

SCALE=0.01 shrinks the networks. The server is a throw-away one with a 2 GB heap.
"""

import os
import tempfile
import time

import numpy as np
import pandas as pd
from harness import best_time, main, report
from scipy.spatial import KDTree

import interplex as ip
from interplex.core.nodes import NodeSet
from interplex.core.results import LinkValues, NodeValues, Record
from interplex.core.spaces import link_distances
from interplex.core.text import TEXT
from interplex.cypher.server.local import LocalServer

SCALE = float(os.environ.get("SCALE", 1))
ENDS = (
    "MATCH (a:Node {dataset: 'usual', id: row.source}), (b:Node {dataset: 'usual', id: row.target})"
)


def node_ids(count):
    return pd.array([f"s{number}" for number in range(count)], TEXT)


def random_layer(nodes, links, seed=0):
    links, nodes = int(links * SCALE), max(int(nodes * SCALE**0.5), 30)
    random = np.random.default_rng(seed)
    lat, lon = random.uniform([8, 68], [35, 97], (nodes, 2)).T
    table = pd.DataFrame({"id": node_ids(nodes), "lat": lat, "lon": lon})
    pairs = random.choice(nodes * (nodes - 1) // 2, links, replace=False)
    high = ((1 + np.sqrt(1 + 8 * pairs)) // 2).astype(int)
    low, stations = pairs - high * (high - 1) // 2, NodeSet("station", table)
    ends = random.permuted(np.array([low, high]), axis=0)
    return ip.Layer("rail", stations, stations, *ends, random.random(links))


def fit_values(layer):
    """A result that stores what a fit does, without the time of fitting."""
    random = np.random.default_rng(1)
    theta = random.random(len(layer.sources)) * layer.degrees["station"]
    record = Record(
        "fit",
        "binned",
        (layer,),
        layer.name,
        node_values=(NodeValues(layer.sources, {"theta": theta}, layer.name),),
        link_values=(LinkValues(layer, {"p": random.random(len(layer))}, ("p",)),),
        state={"theta": theta, "hashes": layer.sources.id_hashes},
    )
    return ip.Result(record)


def send(db, table, query):
    for start in range(0, len(table), 10_000):
        rows = table[start : start + 10_000].to_dict("records")
        db.driver.execute_query(f"UNWIND $rows AS row {query}", rows=rows)


def usual_save(db, layer):
    send(
        db,
        layer.nodes.assign(degree=layer.degrees["station"]),
        "CREATE (:Node:Station {dataset: 'usual', kind: row.kind, id: row.id, "
        "location: point({latitude: row.lat, longitude: row.lon}), degree_rail: row.degree})",
    )
    links = layer.links.assign(distance=link_distances(layer))
    send(
        db, links, f"{ENDS} CREATE (a)-[:RAIL {{weight: row.weight, distance: row.distance}}]->(b)"
    )


def usual_write(db, fit):
    nodes = "MATCH (n:Node {dataset: 'usual', id: row.id}) SET n.theta_rail = row.theta"
    send(db, fit.nodes[["id", "theta"]], nodes)
    links = f"{ENDS} MATCH (a)-[r:RAIL]->(b) SET r.p = row.p, r.p_binned = row.p"
    send(db, fit.links[["source", "target", "p"]], links)


def usual_pull(db):
    queries = (
        "MATCH (n:Node {dataset: 'usual'}) "
        "RETURN n.id AS id, n.location.latitude AS lat, n.location.longitude AS lon",
        "MATCH (a:Node {dataset: 'usual'})-[r:RAIL]->(b) "
        "RETURN a.id AS source, b.id AS target, r.weight AS weight",
    )
    with db.driver.session() as session:
        return [session.run(query).to_df() for query in queries]


def usual_drop(db):
    for found in ("-[x]->()", " WITH n AS x"):
        db.query(
            f"MATCH (n:Node {{dataset: 'usual'}}){found} "
            "CALL (x) { DELETE x } IN TRANSACTIONS OF 10000 ROWS",
            write=True,
        )


def timed(*jobs):
    """The time of each job, run once and in order."""
    ends = [time.perf_counter()]
    for job in jobs:
        job()
        ends.append(time.perf_counter())
    return np.diff(ends)


def our_cycle(db, network, fits, name="ours"):
    return timed(
        lambda: db.save(name, network),
        lambda: db.write(name, fits),
        lambda: db.pull(name),
        lambda: db.drop(name),
    )


def usual_cycle(db, layer, fit):
    return timed(
        lambda: usual_save(db, layer),
        lambda: usual_write(db, fit),
        lambda: usual_pull(db),
        lambda: usual_drop(db),
    )


def against_the_usual_recipe(shape, layer):
    fit = fit_values(layer)
    with ip.connect() as db:
        # The least of two rounds, since the first also warms the server.
        rounds = [(our_cycle(db, layer, fit), usual_cycle(db, layer, fit)) for _ in range(2)]
    jobs = {"save": 3, "write": 3, "pull": 8, "drop": 2}
    for (job, target), ours, usual in zip(jobs.items(), *np.min(rounds, axis=0), strict=True):
        report(f"{job}, {len(layer):,} links, {shape}", ours, "usual recipe", usual, target)


def sparse():
    against_the_usual_recipe("sparse", random_layer(100_000, 500_000))


def dense():
    against_the_usual_recipe("dense", random_layer(1_200, 500_000))


def print_cycle(what, times):
    print(what, "save {:.3g} s, write {:.3g} s, pull {:.3g} s, drop {:.3g} s".format(*times))


def local_layer(links, seed):
    """Each node joined to its nearest, so that a neighbourhood has the same size in any network."""
    count, random = max(int(links * SCALE / 5.7), 600), np.random.default_rng(seed)
    # Apart from the other network, and at the same density.
    places = random.uniform(0, count**0.5 / 20, (count, 2)) + np.array([-10, 60 * seed])
    table = pd.DataFrame({"id": node_ids(count)})
    stations = NodeSet("station", table.assign(lat=places[:, 0], lon=places[:, 1]))
    nearest = KDTree(places).query(places, 11)[1]
    pairs = np.column_stack([np.repeat(np.arange(count), 10), nearest[:, 1:].ravel()])
    source, target = np.unique(np.sort(pairs, axis=1), axis=0).T
    centre = table.id[np.linalg.norm(places - places.mean(axis=0), axis=1).argmin()]
    return ip.Layer("rail", stations, stations, source, target, random.random(len(source))), centre


def small_job_times(db, name, layer, centre):
    db.save(name, layer)
    db.write(name, fit_values(layer))
    part = db.pull(name, around=centre, hops=5)["rail"]
    fit, ids = fit_values(part), iter(layer.sources.ids)
    bare = (
        "MATCH (a:Node {dataset: $dataset})-[r:RAIL]->(b) "
        "RETURN a.id, b.id, r.p ORDER BY r.p LIMIT 5"
    )

    def add_link():
        db.add_links(name, "rail", pd.DataFrame({"source": [next(ids)], "target": [centre]}))

    def surprising():
        db.query("surprising_links", dataset=name, layer="rail", limit=5)

    def after_a_commit():
        db.query("MERGE (x:Counter) SET x.count = coalesce(x.count, 0) + 1", write=True)
        surprising()

    jobs = {
        "pull around=": lambda: db.pull(name, around=centre, hops=5),
        "pull near=": lambda: db.pull(name, near=centre, radius=43),
        "write a subgraph's fit": lambda: db.write(name, fit),
        "surprising_links": surprising,
        "surprising_links after any commit": after_a_commit,
        "scan": lambda: db.query(bare, dataset=name),
    }
    times = {job: best_time(run, repeats=7) for job, run in jobs.items()}
    [times["first add_links"]] = timed(add_link)
    print(f"{name}: {len(layer):,} links; the subgraph has {len(part):,}")
    return times | {"add_links of one link": best_time(add_link, repeats=7)}


def small_jobs():
    with ip.connect() as db:
        large = small_job_times(db, "large", *local_layer(1_100_000, 0))
        small = small_job_times(db, "small", *local_layer(1_100_000 / 40, 1))
        db.drop("large")
    for job in ("pull around=", "pull near=", "write a subgraph's fit", "add_links of one link"):
        print_cost(job, large[job], "in a dataset 40 times smaller", small[job])
    for job in ("surprising_links", "surprising_links after any commit"):
        print_cost(job, large[job], "a bare scan", large["scan"])
    print(f"The first add_links, which withdraws a whole fit: {large['first add_links']:.3g} s")


def print_cost(job, ours, against, other, most=2):
    print(f"{job}: {ours:.3g} s; {against} {other:.3g} s; {ours / other:.3g}x (at most {most}x)")


def layers():
    """Many layers: on few nodes, which then have hundreds of properties each, and on many."""
    for nodes in (3_000, 40_000):
        whole = random_layer(nodes, 200_000)
        parts = np.array_split(np.arange(len(whole)), 300)
        network = ip.Network((), [whole.keep(p, name=f"l{i}") for i, p in enumerate(parts)])
        with ip.connect() as db, tempfile.TemporaryDirectory() as folder:
            *times, restore = backup_cycle(db, network, f"{folder}/backup.zip")
        what = f"300 layers of {len(whole):,} links on {len(whole.sources):,} nodes"
        print_cycle(f"{what}:", times)
        print_cost(f"restore, {what}", restore, "save and write", sum(times[:2]), most=1)


def backup_cycle(db, network, file):
    fits = [fit_values(layer) for layer in network]
    *times, _, drop, restore, _ = timed(
        lambda: db.save("ours", network),
        lambda: db.write("ours", fits),
        lambda: db.pull("ours"),
        lambda: db.backup(file, "ours"),
        lambda: db.drop("ours"),
        lambda: db.restore(file),
        lambda: db.drop("ours"),
    )
    return *times, drop, restore


def five_million():
    large, small = random_layer(1_000_000, 5_000_000), random_layer(2_000, 10_000)
    fit, small_fit = fit_values(large), fit_values(small)
    with ip.connect() as db:

        def small_cycle():
            return best_time(lambda: our_cycle(db, small, small_fit, "small"), repeats=5)

        def pull():
            assert db.pull("large")["rail"].fingerprint == large.fingerprint

        alone = small_cycle()
        times = timed(lambda: db.save("large", large), lambda: db.write("large", fit), pull)
        beside = small_cycle()
        print_cycle(f"{len(large):,} links:", [*times, *timed(lambda: db.drop("large"))])
    print(f"A cycle of {len(small):,} links: {alone:.3g} s alone, {beside:.3g} s beside those")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.environ.pop("NEO4J_URI", None)
        os.environ |= {"INTERPLEX_HOME": home, "INTERPLEX_HEAP": "2g"}
        try:
            main(sparse, dense, small_jobs, layers, five_million)
        finally:
            LocalServer().stop()
