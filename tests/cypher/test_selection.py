import networkx as nx
import numpy as np
import pandas as pd
import pytest

import interplex as ip

NAME = "selection"


@pytest.fixture(scope="module")
def net(db, kit):
    db.save(NAME, kit.transport())
    return kit.transport()


def great_circles(nodes, lat, lon):
    a, b, apart = np.radians(lat), np.radians(nodes.lat), np.radians(nodes.lon - lon)
    haversine = np.sin((b - a) / 2) ** 2 + np.cos(a) * np.cos(b) * np.sin(apart / 2) ** 2
    return 2 * 6371.0088 * np.arcsin(np.sqrt(haversine))


def assert_induced(db, net, ids, /, **selection):
    layer, links = db.pull(NAME, "rail", **selection)["rail"], net["rail"].links
    assert 1 < len(ids) < 30 and layer.selection is not None
    assert layer.nodes.id.tolist() == [one for one in net["rail"].nodes.id if one in set(ids)]
    inside = links[links.source.isin(ids) & links.target.isin(ids)]
    assert sorted(layer.links.values.tolist()) == sorted(inside.values.tolist())


def test_by_layer_and_kind(db, net):
    assert list(db.pull(NAME, ["bus"]).kinds) == ["station"]
    stations = db.pull(NAME, kinds="station")
    assert stations.layers == ["rail", "bus"] and stations["rail"].selection is None
    assert db.pull(NAME, kinds=["airport"]).layers == []


def test_by_ids_box_and_radius(db, net):
    nodes = net["rail"].nodes
    assert_induced(db, net, nodes.id[:15], ids=nodes.id[:15])
    boxed = nodes.id[nodes.lat.between(12, 28) & nodes.lon.between(70, 82)]
    assert_induced(db, net, boxed, box=(12, 70, 28, 82))
    assert_induced(db, net, nodes.id[~nodes.lon.between(75, 80)], box=(-90, 80, 90, 75))
    km = great_circles(nodes, nodes.lat[9], nodes.lon[9])
    assert_induced(db, net, nodes.id[km <= 900], near=nodes.id[9], radius=900)
    both = set(nodes.id[km <= 1200]) & set(boxed)
    centre = nodes.lat[9], nodes.lon[9]
    assert_induced(db, net, both, near=centre, radius=1200, box=(12, 70, 28, 82))


def test_by_neighbourhood(db, net):
    graph = nx.from_pandas_edgelist(net["rail"].links)
    assert_induced(db, net, set(nx.ego_graph(graph, "n5", 2)), around="n5", hops=2)


def test_by_query(db, net):
    nodes, links = net["rail"].nodes, net["rail"].links
    large = "MATCH (n:Station {dataset: $dataset}) WHERE n.size > $least RETURN "
    for returned in ("n", "n.id AS id", "collect(n)"):
        chosen = {"query": large + returned, "parameters": {"least": 40}}
        assert_induced(db, net, nodes.id[nodes["size"] > 40], **chosen)
    heavy = "MATCH route = (:Station {dataset: $dataset})-[r:RAIL]->() WHERE r.weight > 5 RETURN "
    for returned in ("r", "route"):
        layer = db.pull(NAME, query=heavy + returned)["rail"]
        assert sorted(layer.links.values.tolist()) == sorted(
            links[links.weight > 5].values.tolist()
        )
    assert db.pull(NAME, query="MATCH (n:Node {dataset: ''}) RETURN n").links.empty


def test_a_cartesian_box_and_radius(db, name):
    nodes = pd.DataFrame({"id": list("abc"), "x": [0.0, 3, 9], "y": [0.0, 4, 0]})
    db.save(name, ip.Network.from_frames(pd.DataFrame({"source": ["a"], "target": ["b"]}), nodes))
    assert db.pull(name, near="a", radius=5).nodes.id.tolist() == ["a", "b"]
    assert db.pull(name, box=(1, -1, 9, 4)).nodes.id.tolist() == ["b", "c"]


@pytest.mark.parametrize(
    ("selection", "message"),
    [
        ({"ids": ["n1", "nope"]}, "'nope'"),
        ({"box": (30, 70, 10, 90)}, "least lat, least lon"),
        ({"radius": 5}, "go together"),
        ({"around": "n1", "hops": -1}, "hops"),
        ({"kinds": "stations"}, "Did you mean 'station'"),
        ({"query": "RETURN 1"}, "must return nodes"),
        ({"query": "CREATE (n) RETURN n"}, "read"),
    ],
)
def test_a_bad_selection_is_explained(db, net, selection, message):
    with pytest.raises(ip.InterplexError, match=message):
        db.pull(NAME, **selection)


def test_a_radius_among_what_may_be_degrees_is_refused(db):
    nodes = pd.DataFrame({"id": ["a", "b"], "x": [-0.12, 2.35], "y": [51.5, 48.85]})
    cities = ip.read_network(pd.DataFrame({"source": ["a"], "target": ["b"]}), nodes)
    with pytest.warns(ip.InterplexWarning, match="No `distance` is stored"):
        db.save("degrees", cities)
    stored = db.query("MATCH (:Node {dataset: 'degrees'})-[r]->() RETURN r.distance AS distance")
    assert stored.distance.isna().tolist() == [True]
    for call in (
        lambda: db.pull("degrees", near="a", radius=5),
        lambda: db.query("nodes_within", dataset="degrees", id="a", radius=5),
    ):
        with pytest.raises(ip.InputError, match="may be degrees"):
            call()
    far = pd.DataFrame({"id": ["c"], "x": 900, "y": 0})
    db.save("wide", ip.read_network(cities.links, pd.concat([nodes, far])))
    assert db.pull("wide", ids=["a", "b"]).kinds["node"].planar
