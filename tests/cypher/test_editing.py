from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import interplex as ip


def test_adding_and_removing_layers_equals_saving_afresh(db, kit, name, either_path):
    net = kit.transport()
    fresh = ip.Network((), [net["rail"], net["access"]])
    db.save(name, net.select("rail"))
    db.add_layer(name, net["bus"])
    db.add_layer(name, net["access"].keep([0, 1, 2]))
    db.write(name, kit.samples_like(kit.fit_like(net["bus"])))
    with pytest.raises(ip.StoreError, match="has a layer named"):
        db.add_layer(name, net["access"])
    db.add_layer(name, net["access"], replace=True)
    db.remove_layer(name, "bus")
    db.save(f"{name} fresh", fresh)
    assert kit.graph(db, name) == kit.graph(db, f"{name} fresh")
    kit.assert_same(db.pull(name), fresh)


def test_replacing_a_layer_withdraws_its_results(db, kit, name):
    net = kit.transport()
    db.save(name, net)
    db.write(name, kit.samples_like(kit.fit_like(net["rail"])), kit.fit_like(net["bus"]))
    db.add_layer(name, net["rail"].keep(np.arange(9)), replace=True)
    assert db.results(name).groupby("layer").stale.agg(set).to_dict() == {
        "bus": {False},
        "rail": {True},
    }
    assert not any("theta_rail" in row or "NULL_LINK" in row for row in kit.graph(db, name))


def test_nodes_links_and_attributes_are_added(db, kit, name, either_path):
    links = pd.DataFrame(
        {"source": ["a", "b"], "target": ["b", "c"], "weight": [1, 2], "n": [5, 6]}
    )
    nodes = pd.DataFrame({"id": list("abc"), "x": [0.0, 1, 2], "size": [1, 2, 3]})
    db.save(name, net := ip.Network.from_frames(links, nodes))
    db.write(name, kit.fit_like(net["links"]))
    db.add_nodes(name, pd.DataFrame({"id": ["b", "a"], "colour": ["red", None], "size": [7, None]}))
    db.add_links(name, "links", pd.DataFrame({"source": ["c"], "target": ["b"], "toll": [True]}))
    assert not db.results(name).stale.any()
    db.add_nodes(name, pd.DataFrame({"id": ["d", "c"], "x": [9.0, 4.0]}))
    db.add_links(
        name, "links", pd.DataFrame({"source": list("db"), "target": list("aa"), "weight": [3, 8]})
    )
    assert db.results(name).stale.all()

    pulled = db.pull(name)
    assert pulled.nodes.to_csv(index=False).split() == [
        "id,kind,x,size,colour",
        *("a,node,0.0,1,", "b,node,1.0,7,red", "c,node,4.0,3,", "d,node,9.0,,"),
    ]
    assert pulled["links"].links.to_csv(index=False).split() == [
        "source,target,weight,n,toll",
        *("a,b,8.0,5,", "b,c,2.0,6,True", "d,a,3.0,,"),
    ]
    derived = db.query(
        "MATCH (a:Node {dataset: $name})-[r]->() "
        "RETURN a.degree_links, r.distance, r.p ORDER BY a.id",
        name=name,
    )
    assert derived.values.tolist() == [[2, 1, None], [2, 3, None], [1, 9, None]]
    with pytest.raises(ip.InterplexError, match="zz"):
        db.add_links(name, "links", pd.DataFrame({"source": ["a"], "target": ["zz"]}))


def test_edits_in_cypher_are_seen_by_the_next_pull(db, kit, name):
    net = kit.transport()
    db.save(name, net)
    db.query(
        """MATCH (s:Station {dataset: $name, id: 'n0'}), (a:Airport {dataset: $name, id: $airport})
        SET s.size = 'big', s.`größe` = 2, s.opened = date('1900-01-02')
        CREATE (new:Node:Station {dataset: $name, kind: 'station', id: 'new'}),
          (s)-[:RAIL {gauge: 1435}]->(new), (a)-[:ACCESS {weight: 4}]->(new),
          (:Node {dataset: $name, kind: 'port', id: 'p', location: point({x: 1, y: 2})}),
          (s)-[:RAIL]->(:Note {about: $name})""",
        write=True,
        name=name,
        airport=net.kinds["airport"].ids[0],
    )
    pulled = db.pull(name)
    stations = pulled.kinds["station"].table.set_index("id")
    assert stations.index[-1] == "new"
    assert [str(stations.loc["n0", key]) for key in ("size", "größe", "opened")] == [
        "big",
        "2",
        "1900-01-02",
    ]
    rail = pulled["rail"].links
    assert len(rail) == 61
    assert rail.dropna(subset="gauge")[["target", "weight", "gauge"]].values.tolist() == [
        ["new", 1, 1435]
    ]
    assert pulled["access"].links.iloc[-1][["source", "weight"]].tolist() == ["new", 4]
    assert pulled.kinds["port"].coordinates.tolist() == [[1, 2]]
    db.write(name, kit.fit_like(pulled["rail"]))
    db.drop(name)
    assert len(db.query("MATCH (n:Note {about: $name}) RETURN n", name=name)) == 1


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ("CREATE (b)-[:RAIL]->(a)", "more than once"),
        ("CREATE (a)-[:RAIL]->(a)", "self-loop"),
        ("SET r.weight = 'heavy'", "not a number"),
        ("SET a.id = b.id", "two nodes of kind 'station'"),
        ("REMOVE a.kind", "without `kind`"),
    ],
)
def test_an_edit_that_breaks_the_rules_is_named(db, kit, name, edit, message):
    db.save(name, kit.transport())
    first = "MATCH (a:Node {dataset: $name})-[r:RAIL]->(b) WITH a, r, b LIMIT 1"
    db.query(f"{first} {edit}", write=True, name=name)
    with pytest.raises(ip.StoreError, match=message):
        db.pull(name)
    db.drop(name)


def test_a_layer_over_other_nodes_adds_them(db, kit, name):
    db.save(name, kit.transport())
    links = pd.DataFrame({"source": ["n3", "far"], "target": ["far", "n1"], "layer": "ferry"})
    nodes = pd.DataFrame({"id": ["far", "n1", "n3"], "kind": "station", "size": [5, -1, -1]})
    ferry = ip.Network.from_frames(links, nodes)["ferry"]
    db.add_layer(name, replace(ferry, listed=np.array([1])))
    pulled = db.pull(name, "ferry")["ferry"]
    assert pulled.links[["source", "target"]].values.tolist() == [["n3", "far"], ["far", "n1"]]
    assert pulled.sources.ids[pulled.listed].tolist() == ["n1"]
    assert pulled.nodes["size"].tolist() == [*kit.transport().kinds["station"].table["size"], 5]


BUYS = pd.DataFrame({"source": ["1", "2"], "target": ["2", "1"], "weight": [10, 20]}).assign(
    source_kind="user", target_kind="shop"
)


def weights(db, name, layer="links"):
    links = db.pull(name)[layer].links
    return dict(zip(links.source + links.target, links.weight, strict=True))


def test_added_links_and_nodes_obey_their_kinds(db, name):
    db.save(name, ip.Network.from_frames(BUYS))
    row = BUYS[:1].assign(source_kind="shop", target_kind="user", weight=99)
    db.add_links(name, "links", row)
    with pytest.raises(ip.InputError, match="joins 'user' and 'shop'"):
        db.add_links(name, "links", row.assign(target_kind="shop"))
    with pytest.raises(ip.InputError, match="the column `kind` has 'shop'"):
        db.add_nodes(name, pd.DataFrame({"id": ["1"], "kind": "shop", "size": 3}), kind="user")
    assert weights(db, name) == {"12": 10, "21": 99}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"source": [0, 1], "target": [1, 0]}, "more than once"),
        ({"source": [0, 1], "target": [1, 1]}, "self-loop"),
        ({"weight": [1, np.nan]}, "not finite"),
        ({"weight": [1.0]}, "differ in length"),
        ({"source": [0, -1]}, "no node"),
    ],
)
def test_a_layer_that_could_not_be_pulled_is_not_stored(db, name, changes, message):
    net = ip.Network.from_frames(pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"]}))
    db.save(name, net)
    for store in (db.save, db.add_layer):
        with pytest.raises(ip.InputError, match=message):
            store(name, replace(net["links"], **changes), replace=True)
    assert weights(db, name) == {"ab": 1, "bc": 1}


def test_an_added_row_of_weight_0_is_no_link(db, name):
    rows = pd.DataFrame({"source": list("aab"), "target": list("abc"), "weight": [0, 2, 0]})
    db.save(name, ip.Network.from_frames(rows))
    db.add_links(name, "links", rows)
    db.add_links(name, "links", rows[2:].assign(n=1))
    with pytest.raises(ip.InputError, match=r"Row 2 .* stored with the weight 2"):
        db.add_links(name, "links", rows.assign(weight=0))
    assert weights(db, name) == {"ab": 2}
    assert "n" not in db.pull(name).links
    db.add_links(name, "links", rows[1:].assign(weight=0), keep_zeros=True)
    db.add_links(name, "links", rows.assign(weight=0, n=[4, 5, 6]))
    assert db.pull(name).links[["weight", "n"]].values.tolist() == [[0, 5], [0, 6]]


def test_an_added_layer_takes_the_order_of_those_stored(db, kit, name):
    net = ip.Network.from_frames(BUYS)
    users, shops = net["links"].node_sets
    likes = ip.Layer("likes", shops, users, np.array([0]), np.array([0]), np.array([5.0]))
    db.save(name, net)
    db.add_layer(name, likes)
    assert weights(db, name, "likes") == {users.ids[0] + shops.ids[0]: 5}
    with pytest.raises(ip.StaleError, match="the other way round"):
        db.write(name, kit.fit_like(likes))

    # Layers that are stored in both orders stay so, and their results hold.
    db.save(name, ip.Network((), [net["links"], likes]), replace=True)
    db.add_layer(name, replace(likes, name="part"))
    db.write(name, kit.fit_like(likes))
    assert db.pull(name).describe().source_kind.tolist() == ["user", "shop", "shop"]
