import datetime
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import interplex as ip
from interplex.core.nodes import NodeSet
from interplex.core.spaces import link_distances
from interplex.core.text import TEXT
from interplex.cypher.encoding.names import safe_name


def triangle(nodes=None, name="links", **attributes):
    table = pd.DataFrame({"id": ["c", "a", "b"], **(nodes or {})}).astype({"id": TEXT})
    nodes, ends = NodeSet("node", table), np.array([[0, 1, 2], [1, 2, 0]])
    layer = ip.Layer(name, nodes, nodes, *ends, np.ones(3), attributes=pd.DataFrame(attributes))
    return ip.Network((), [layer])


def test_a_network_comes_back_as_it_was_saved(db, kit, name, either_path):
    network = kit.transport()
    db.save(name, network)
    pulled = db.pull(name)
    kit.assert_same(pulled, network)
    assert pulled.report == network.report
    assert db.datasets().set_index("name").loc[name].tolist() == [3, 34, 102, 0]
    db.save(name, kit.transport(1), replace=True)
    kit.assert_same(db.pull(name), kit.transport(1))
    db.drop(name)
    assert kit.graph(db, name) == []


def test_the_graph_is_the_one_an_analyst_would_guess(db, kit, name):
    network = kit.transport()
    db.save(name, network)
    rail = network["rail"]
    links = db.query(
        "MATCH (a:Station {dataset: $name})-[r:RAIL]->(b:Station) RETURN a.id AS source, "
        "b.id AS target, r.weight AS w, r.distance AS d, a.degree_rail AS k, a.location AS at",
        name=name,
    )
    both = rail.links.assign(
        distance=link_distances(rail), degree=rail.degrees["station"][rail.source]
    )
    both = both.merge(links, validate="1:1").merge(rail.nodes, left_on="source", right_on="id")
    assert len(both) == len(links) == 60
    assert (
        both[["w", "d", "k"]].values.tolist()
        == both[["weight", "distance", "degree"]].values.tolist()
    )
    assert both["at"].tolist() == both[["lat", "lon"]].to_dict("records")


def test_column_types_survive(db, kit, name, either_path):
    moments = pd.to_datetime(["2020-01-02 03:04:05.123456789", None, "1960-06-01 00:00:00.0"])
    columns = {
        "whole": [1, 2**62, -3],
        "small": np.array([1, 2, 3], np.uint8),
        "gaps": pd.array([2**62 + 1, None, 3], "Int64"),
        "real": [np.inf, np.nan, 1e-300],
        "single": np.array([0.1, 2, 3], np.float32),
        "flag": [True, False, True],
        "maybe": pd.array([True, None, False], "boolean"),
        "text": ["007", None, "NaN ` \\u0060 '\"\n東京"],
        "nothing": [np.nan] * 3,
        "group": pd.Categorical(["lo", "hi", None], ["lo", "mid", "hi"], ordered=True),
        "moment": moments,
        "zoned": moments.tz_localize("Asia/Kolkata"),
        "day": [datetime.date(2020, 2, 29), None, datetime.date(1900, 1, 1)],
        "clock": [datetime.time(1, 2), None, datetime.time(23, 59, 59)],
        "span": pd.to_timedelta(["-1.5s", None, "400 days 1ns"]),
        "mixed": pd.Series([1, "1", 2.5], dtype=object),
        "lists": [["a"], [], None],
    }
    network = triangle(columns, **columns)
    db.save(name, network)
    db.save(name, network, replace=True)
    kit.assert_same(db.pull(name), network)
    year = db.query("MATCH (n:Node {dataset: $name, id: 'c'}) RETURN n.day.year AS y", name=name)
    assert year.y.tolist() == [2020]


@pytest.mark.parametrize(
    "positions",
    [
        {"lat": [-33.0, np.nan, 90.0], "lon": [151.0, np.nan, -180.0]},
        {"lat": [0.1, 0.2, 0.3], "lon": [359.9, 180.0, 0.1], "x": [1.0, 2.0, 3.0]},
        {"x": [1.0, 2.0, np.nan]},
        {"x": [1.0, 2.0, 3.0], "y": [0.1, -1e9, 0.0]},
        {"x": [1.0, 2.0, np.nan], "y": [3.0, 4.0, np.nan], "z": [5.0, 6.0, np.nan]},
    ],
)
def test_positions_survive(db, kit, name, positions):
    db.save(name, triangle(positions))
    kit.assert_same(db.pull(name), triangle(positions))


def test_awkward_names_stay_apart_and_stay_text(db, kit, name):
    names = [
        "a b",
        "a-b",
        "A_B",
        "null link",
        "東京",
        "大阪",
        "9E",
        "x`]->() DETACH DELETE a //",
        "\\u0060",
    ]
    columns = {key: [1, 2, 3] for key in ["p", "dataset", "distance", "location", "_order", *names]}
    [base] = triangle({"x": [0.0, 1.0, 3.0], "degree_a_b": [7, 8, 9]} | columns, **columns)
    kinds = [NodeSet(kind, base.sources.table) for kind in ("Layer", "dataset", "Node", *names)]
    layers = [replace(base.keep([i % 3]), name=layer) for i, layer in enumerate(names)]
    network = ip.Network([base.sources, *kinds], layers)
    db.save(f"{name} `'\"", network)
    db.write(f"{name} `'\"", kit.fit_like(layers[0], name="x`; DROP"))
    kit.assert_same(db.pull(f"{name} `'\""), network)
    assert db.query("MATCH (n:Layer|Dataset) WHERE n:Node RETURN n").empty


def test_safe_names():
    assert safe_name("São Paulo metro", "type") == "SAO_PAULO_METRO"
    assert safe_name("bus stop", "label") == "BusStop"
    assert safe_name("9E", "type") == "_9E"
    assert safe_name("a.b", "property", {"a_b", "a_b_2"}) == "a_b_3"


def test_contexts_share_a_type_and_other_layer_fields_survive(db, kit, name):
    [base] = triangle()
    layers = [
        replace(base.keep([0, 1]), name="mi 2020", family="mi", context="2020"),
        replace(base.keep([1]), name="mi 2021", family="mi", context="2021", listed=np.array([0])),
        replace(base, name="mi"),
        replace(base.keep([]), name="empty"),
        base.with_links(
            np.arange(2), np.arange(2), name="up", source_layer="mi", target_layer="empty"
        ),
    ]
    db.save(name, ip.Network((), layers))
    kit.assert_same(db.pull(name), ip.Network((), layers))
    kit.assert_same(db.pull(name, "mi 2021"), ip.Network((), layers[1:2]))
    found = db.query(
        "MATCH (:Node {dataset: $d})-[r:MI]->() RETURN r.context AS c ORDER BY c", d=name
    )
    assert found.c.tolist() == ["2020", "2020", "2021"]
    db.remove_layer(name, "mi 2020")
    kit.assert_same(db.pull(name), ip.Network((), layers[1:]))


@pytest.mark.parametrize(
    "times",
    [
        (2019, 2020),
        (datetime.date(2020, 2, 29), datetime.date(2020, 3, 1)),
        (datetime.datetime(2020, 1, 1, 8), pd.Timestamp("2020-01-01 09:00")),
    ],
)
def test_times_origins_and_the_method_survive(db, kit, name, times, either_path):
    [base] = triangle(time=[7, 8, 9])
    layers = [
        replace(base, name=f"trade {time}", family="trade", context=str(time), time=time)
        for time in times
    ]
    total = replace(base, name="total", derived_from=tuple(layer.name for layer in layers))
    network = ip.Network((), [*layers, total], ip.Report(method={"call": "infer", "fdr": 0.05}))
    db.save(name, network)
    db.save(name, network, replace=True)
    kit.assert_same(db.pull(name), network)
    assert db.pull(name, "total").report.method == network.report.method
    assert db.pull(name).primary().layers == network.layers[:2]
    assert db.pull(name, network.layers).primary().layers == network.layers
    later = (
        "MATCH (l:Layer {dataset: $d, time: $first}), (:Node {dataset: $d})-[r:TRADE]->() "
        "WHERE r.time > l.time RETURN r.context AS context"
    )
    assert db.query(later, d=name, first=times[0]).context.tolist() == [str(times[1])] * 3


def test_hundreds_of_layers_and_results_take_few_queries(db, kit, name, sent):
    rail = kit.transport()["rail"]
    network = ip.Network((), [replace(rail.keep([i % 60]), name=f"l{i}") for i in range(200)])
    db.save(name, network)
    for seed in (0, 1):
        db.write(name, {layer.name: kit.fit_like(layer, seed=seed) for layer in network})
    kit.assert_same(db.pull(name), network)
    assert not db.results(name).stale.any()
    assert 20 < len(sent) < 100
    node = db.query("MATCH (n:Node {dataset: $d}) RETURN n ORDER BY n._order LIMIT 1", d=name).n[0]
    wanted = {
        f"theta_{layer.name}": kit.fit_like(layer, seed=1).nodes.theta[0]
        for layer in network
        if layer.degrees["station"][0]
    }
    assert {key: value for key, value in node.items() if key.startswith("theta")} == wanted != {}


def test_ids_are_text(db, cases, name):
    network = ip.read_network(cases / "ids-are-text" / "links.tsv")
    db.save(name, network)
    pulled = db.pull(name)
    assert set(pulled.nodes.id) == {
        "Pier #4",
        "NA",
        "nan",
        "null",
        "007",
        "7",
        "7.0",
        "1E5",
        "100000",
    }
    assert pulled.links.weight.sum() == 21


def test_parallel_links_and_a_missing_position(db, cases, name):
    folder = cases / "neo4j-parallel-and-dangling-links"
    network = ip.read_network(folder / "links.csv", nodes=folder / "nodes.csv", directed=True)
    db.save(name, network)
    db.save(name, network, replace=True)
    links = db.query("MATCH (:Node {dataset: $d})-[r]->() RETURN r.weight AS weight", d=name)
    assert (len(links), links.weight.sum()) == (4, 15)
    at = db.query("MATCH (n:Node {dataset: $d}) RETURN n.location AS at ORDER BY n.id", d=name)
    assert at["at"].tolist()[1:] == [{"lat": -33.0, "lon": 151.0}, None]


@pytest.mark.parametrize(
    ("nodes", "message"),
    [
        ({"odd": [{"a": 1}, 2, 3]}, "Column 'odd' holds"),
        ({"odd": [[1, "a"], [], []]}, "Column 'odd' holds"),
        ({"odd": [2**70, 1, 1]}, "Column 'odd' holds"),
        ({"id": ["a" * 9000, "b", "c"]}, "more than 1000 characters"),
        ({"lat": [91.0, 0, 0], "lon": [0.0, 0, 0]}, "latitude"),
        ({"x": [1.0, 2, 3], "y": [1, np.nan, 3]}, "part of a position"),
    ],
)
def test_what_cannot_be_stored_is_refused_and_nothing_is_lost(db, kit, name, nodes, message):
    db.save(name, triangle())
    with pytest.raises(ip.InputError, match=message):
        db.save(name, triangle(nodes), replace=True)
    kit.assert_same(db.pull(name), triangle())


def test_names_are_checked(db, name):
    db.save(name, triangle())
    with pytest.raises(ip.StoreError, match="exists"):
        db.save(name, triangle())
    with pytest.raises(ip.NotFoundError, match=f"Did you mean '{name}'"):
        db.pull(name[:-1])
    with pytest.raises(ip.NotFoundError, match="Did you mean 'links'"):
        db.pull(name, "link")
    with pytest.raises(ip.InputError, match="must be text"):
        db.save(triangle(), name)


def test_datasets_touch_neither_each_other_nor_other_data(db, kit, name, either_path):
    theirs = f"{name} theirs"
    db.query(
        "CREATE (:Dataset {name: $ours, dataset: $theirs})"
        "-[:HAS_LAYER]->(:Layer {dataset: $theirs}),"
        "(:Node:Station {dataset: $theirs, id: 'n1'})-[:RAIL]->(:Station {dataset: $theirs})",
        write=True,
        ours=name,
        theirs=theirs,
    )
    network = kit.transport()
    db.save(f"{name} twin", network)
    before = kit.graph(db, theirs), kit.graph(db, f"{name} twin")
    db.save(name, network)
    db.write(name, kit.samples_like(kit.fit_like(network["rail"])))
    db.remove_layer(name, "rail")
    db.save(name, network, replace=True)
    db.drop(name)
    with pytest.raises(ip.StoreError, match="belong to no dataset"):
        db.save(theirs, network, replace=True)
    assert (kit.graph(db, theirs), kit.graph(db, f"{name} twin")) == before


def test_a_newer_format_is_refused(db, name):
    db.save(name, triangle())
    setting = "MATCH (d:Dataset {name: $name}) SET d.interplex_format = $format"
    db.query(setting, write=True, name=name, format=3)
    for call in (db.pull, db.drop):
        with pytest.raises(ip.StoreError, match=r"format 3.*Upgrade Interplex"):
            call(name)
    db.query(setting, write=True, name=name, format=2)


def test_a_plane_stays_a_plane(db, name):
    db.save(name, triangle({"x": [1.5, 20.5, 3], "y": [1.5, 2, 30]}).with_crs("plane"))
    db.add_nodes(name, pd.DataFrame({"id": ["d"], "x": 4.5, "y": 5.5}))
    assert db.pull(name, ids=["a", "d"]).kinds["node"].planar
