"""What release 0.1.0 stored opens whole. Never make its two files anew."""

import base64
import gzip
import json
import os
import random
from pathlib import Path

import neo4j
import pandas as pd
import pytest
from neo4j.spatial import CartesianPoint

import interplex as ip
from interplex.cypher.transactions.connection import Connection

HERE, OLD = Path(__file__).parent, "release 0.1.0"
NODES, LINKS = json.loads(gzip.decompress((HERE / "release_0_1_0.json.gz").read_bytes()))
OLD_FITS = {(x["layer"], x["name"]): x for _, labels, x in NODES if labels == ["Fit"]}


def put_back(db):
    """Make the graph exactly as 0.1.0 left it."""

    def value(x):
        if not isinstance(x, dict):
            return x
        return CartesianPoint(x["point"]) if "point" in x else base64.b64decode(x["bytes"])

    nodes = [[str(id), labels, {k: value(v) for k, v in x.items()}] for id, labels, x in NODES]
    make = "UNWIND $nodes AS row CREATE (n:$(row[1])) SET n = row[2] RETURN row[0], id(n)"
    ids = dict(row.values() for row in db.driver.execute_query(make, nodes=nodes).records)
    db.driver.execute_query(
        "UNWIND $links AS row MATCH (a) WHERE id(a) = row[0] MATCH (b) WHERE id(b) = row[1] "
        "CREATE (a)-[r:$(row[2])]->(b) SET r = row[3]",
        links=[[ids[str(a)], ids[str(b)], type, x] for (a, b), type, x in LINKS],
    )


def assert_opens(db, name):
    net = db.pull(name)
    assert {layer.name: layer.derived_from for layer in net if layer.derived_from} == {
        "aggregate": ("rail", "bus"),
        "rail_tree": ("rail",),
        "rail_via_serves": ("rail", "serves"),
        "serves_onto_stop": ("serves",),
    }
    assert (len(net.links), len(net.nodes)) == (1163, 63)
    assert db.results(name).stale.tolist() == [False] * 15
    for key, estimate in ((("rail", "power"), "delta"), (("bus", "exponential"), "d0")):
        summary = db.record(name, key[1], key[0]).summary
        assert_renamed(summary, OLD_FITS[key], estimate)
    models = db.record(name, "comparison").tables["models"].set_index("name")
    assert_renamed(dict(models.loc["power"]), OLD_FITS["rail", "power"], "delta")
    assert db.record(name, "paths").link_columns == ("minutes",)


def assert_renamed(new, old, name):
    assert [new[f"{name}{end}"] for end in ("", "_se", "_ml", "_ml_se")] == pytest.approx(
        [old[f"{name}{end}"] for end in ("_corrected", "_corrected_se", "", "_se")]
    )
    assert not any("corrected" in key for key in new)


def test_a_store_is_read_as_it_is_or_upgraded_on_connecting(db, monkeypatch):
    put_back(db)
    formats = "MATCH (d:Dataset) WHERE d.name STARTS WITH $d RETURN d.interplex_format AS format"
    with monkeypatch.context() as patch:
        session, reading = Connection.session, {"default_access_mode": neo4j.READ_ACCESS}
        patch.setattr(Connection, "session", lambda *given, **_: session(*given, **reading))
        with ip.connect() as reader:
            assert_opens(reader, OLD)
    assert db.query(formats, d=OLD).format.tolist() == [1, 1]

    with pytest.warns(ip.InterplexWarning, match="upgraded to format 2") as told:
        ip.connect().close()
    assert "'paths'" in str(told[0].message) and "'aggregate'" in str(told[1].message)
    assert db.query(formats, d=OLD).format.tolist() == [2, 2]
    assert_opens(db, OLD)
    [fit] = db.query("MATCH (f:Fit {dataset: $d, name: 'power'}) RETURN f", d=OLD).f
    assert_renamed(fit, OLD_FITS["rail", "power"], "delta")
    assert db.query("layer_overlap", dataset=OLD).layer_a.isin(["bus", "bus_tree"]).all()
    assert {"p_value", "q_value"} <= set(db.pull(f"{OLD} genes").links)

    db.add_nodes(OLD, pd.DataFrame({"id": ["n0"], "side": "north"}), kind="stop")
    db.query("MATCH (:Node {dataset: $d})-[r:RAIL]->() SET r.minutes = 9", write=True, d=OLD)
    assert db.results(OLD).query("stale").name.tolist() == ["sides", "paths", "triangles"]


def test_a_backup_is_upgraded_and_its_results_work(db, name):
    with pytest.warns(ip.InterplexWarning, match="upgraded"):
        db.restore(HERE / "release_0_1_0.zip", OLD, name=name)
    assert_opens(db, name)
    listed = db.results(name)
    for row in listed.itertuples():
        assert db.record(name, row.name, None if pd.isna(row.layer) else row.layer).frames()
    fit = db.result(name, "binned", "rail", expect=ip.Fit)
    assert len(db.result(name, "binned_samples", expect=ip.Samples)) == 3
    db.write(name, fit.sample(2, seed=2))
    assert set(db.results(name).name) == set(listed.name)
    with pytest.raises(ip.InputError, match="not a Fit"):
        db.result(name, "pagerank", expect=ip.Fit)


def test_a_damaged_store_blocks_no_other_and_is_left_as_it_is(db, kit, name):
    with pytest.warns(ip.InterplexWarning, match="upgraded"):
        db.restore(HERE / "release_0_1_0.zip", OLD, name=name)
    catalog = """MATCH (d:Dataset {name: $name}), (x:InterplexData {dataset: $name})
        WHERE x.key ENDS WITH '/catalog'"""
    [(whole,)] = db.driver.execute_query(f"{catalog} RETURN x.bytes", name=name).records
    before, rng = kit.graph(db, name), random.Random(0)

    def store(data, format):
        change = f"{catalog} SET x.bytes = $data, d.interplex_format = $format"
        db.driver.execute_query(change, name=name, data=data, format=format)

    for _ in range(int(os.environ.get("FUZZ_ROUNDS", "10"))):
        at = rng.choice([rng.randrange(200), len(whole) - 1 - rng.randrange(99), len(whole) // 2])
        store(whole[:at] + whole[at + rng.choice([1, len(whole)]) :], 1)
        with ip.connect() as other, pytest.raises(ip.StoreError, match="damaged"):
            other.pull(name)
    store(whole, 2)
    assert kit.graph(db, name) == before
    assert_opens(db, name)
