from collections import Counter, defaultdict
from functools import partial
from itertools import combinations

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import interplex as ip
from interplex.core.spaces import link_distances
from interplex.cypher.queries.named import library
from interplex.cypher.reading.snapshot import Snapshot

NAME = "queries"


@pytest.fixture(scope="module")
def net(kit):
    return kit.transport()


@pytest.fixture(scope="module")
def results(kit, net):
    fit = kit.fit_like(net["rail"])
    return fit, kit.samples_like(fit), kit.samples_like(fit, 1, predicted=True)


@pytest.fixture(scope="module")
def ask(db, kit, net, results):
    db.save(NAME, net)
    db.save(f"{NAME} later", kit.transport(1))
    db.write(NAME, kit.fit_like(net["rail"], "older", 1), *results)
    return lambda query, **parameters: db.query(query, dataset=NAME, **parameters)


def ends(layer):
    return [((layer.source_kind, a), (layer.target_kind, b)) for a, b in layer.links.values[:, :2]]


def rows(table, *columns):
    return table[list(columns)].values.tolist()


def test_layer_summary(ask, net):
    for row in (table := ask("layer_summary")).itertuples():
        layer = net[row.layer]
        assert (row.links, row.weight, row.directed) == (
            len(layer),
            layer.weight.sum(),
            layer.directed,
        )
        assert row.nodes == len({node for pair in ends(layer) for node in pair})
        assert row.mean_distance == pytest.approx(link_distances(layer).mean())
    assert len(table) == 3


def test_shared_links_and_layer_overlap(ask, net):
    layers = defaultdict(list)
    for name in sorted(net.layers):
        for pair in ends(net[name]):
            layers[tuple(sorted(pair))].append(name)
    shared = sorted([a[1], b[1], names] for (a, b), names in layers.items() if len(names) > 1)
    assert rows(ask("shared_links"), "source", "target", "layers") == shared != []
    counts = Counter(two for names in layers.values() for two in combinations(names, 2))
    assert ask("layer_overlap").values.tolist() == [[*two, count] for two, count in counts.items()]
    source, target, names = shared[0]
    assert ask("pair_history", source=source, target=target).layer.tolist() == names


def test_layer_overlap_keeps_to_directions(db, name):
    graphs = {one: nx.gnp_random_graph(12, 0.5, k, directed=True) for k, one in enumerate("abc")}
    graphs["c"] = graphs["c"].to_undirected()
    frames = [
        nx.to_pandas_edgelist(graph).assign(layer=one, directed=graph.is_directed())
        for one, graph in graphs.items()
    ]
    db.save(name, net := ip.Network.from_frames(pd.concat(frames)))
    found = db.query("layer_overlap", dataset=name).set_index(["layer_a", "layer_b"]).shared
    assert found["a", "b"] == len(graphs["a"].edges & graphs["b"].edges)
    assert found["a", "c"] == nx.intersection(graphs["a"].to_undirected(), graphs["c"]).size()
    pairs = ip.measures.similarity(net).pairs.set_index(["layer_a", "layer_b"])
    assert found.to_dict() == pairs.shared_links.to_dict()


def test_node_layers_and_hubs(ask, net):
    node = net.kinds["station"].ids[0]
    table = ask("node_layers", id=node, kind="station").set_index("layer")
    for layer in net:
        others = sorted(
            b[1] for pair in ends(layer) for a, b in (pair, pair[::-1]) if a == ("station", node)
        )
        assert table.neighbours.get(layer.name, []) == others
        assert table.degree.get(layer.name, 0) == layer.degrees["station"][0]
    assert set(ask("node_layers", id=node).kind) == {"station", "airport"}
    hubs = ask("hubs", kind="station", limit=99)
    assert hubs.degree.is_monotonic_decreasing
    hubs = hubs.set_index("id").loc[net.kinds["station"].ids]
    assert hubs.intra.tolist() == list(
        net["rail"].degrees["station"] + net["bus"].degrees["station"]
    )
    assert hubs.inter.tolist() == list(net["access"].degrees["station"])


def test_shortest_route(ask, net):
    graph = nx.MultiDiGraph()
    for layer in net:
        for a, b in ends(layer):
            graph.add_edges_from([(a, b), (b, a)][: 2 - layer.directed], layer=layer.name)
    start = "airport", net.kinds["airport"].ids[0]
    usable = {(a[1], b[1], layer) for a, b, layer in graph.edges(data="layer")}
    for (kind, node), steps in nx.shortest_path_length(graph, start).items():
        route = ask(
            "shortest_route", source=start[1], source_kind="airport", target=node, target_kind=kind
        )
        assert len(route) == steps
        assert set(map(tuple, rows(route, "source", "target", "layer"))) <= usable


def test_nodes_within(db, ask, net):
    part = db.pull(NAME, near=(20, 80), radius=700).nodes
    found = ask("nodes_within", lat=20, lon=80, radius=700)
    assert sorted(rows(found, "id", "kind")) == sorted(rows(part, "id", "kind")) != []
    source, target = net["rail"].links.values[0, :2]
    found = ask("nodes_within", id=source, kind="station", radius=9999).set_index(["kind", "id"])
    assert found.distance["station", target] == pytest.approx(link_distances(net["rail"])[0])


def test_links_by_weight_and_probability(ask, net, results):
    fit, samples, predicted = (result.links for result in results)
    columns = "source", "target", "p"
    assert rows(ask("surprising_links", layer="rail", limit=5), *columns) == rows(
        fit.nsmallest(5, "p"), *columns
    )
    assert ask("surprising_links", layer="rail", fit="older").p[0] != fit.p.min()
    assert rows(ask("predicted_links", layer="rail"), *columns) == rows(
        predicted.nlargest(20, "p"), *columns
    )
    second = samples[[2 in drawn for drawn in samples["samples"]]]
    assert rows(ask("null_sample", layer="rail", sample=2), *columns) == sorted(
        rows(second, *columns)
    )
    heaviest = sorted(net["bus"].weight)[::-1][:20]
    assert ask("strongest_links", layer="bus").weight.tolist() == heaviest


def test_observed_vs_null(ask, net, results):
    [extra] = results[1].record().extra_links
    bands = link_distances(net["rail"].with_links(extra.source, extra.target)) // 500
    counts = np.zeros((4, 9))
    for band, drawn in zip(bands.astype(int), extra.columns["samples"], strict=True):
        counts[drawn, band] += 1
    observed = np.bincount((link_distances(net["rail"]) // 500).astype(int), minlength=9)
    expected = np.column_stack(
        [500 * np.arange(9), observed, counts.mean(0), counts.std(0, ddof=1)]
    )
    table = ask("observed_vs_null", layer="rail").drop(columns="upper")
    np.testing.assert_allclose(table, expected[observed + counts.sum(0) > 0])


def test_changed_links(ask, kit, net):
    def links(network):
        return {
            (layer.name, *(id for _, id in (pair if layer.directed else sorted(pair))))
            for layer in network
            for pair in ends(layer)
        }

    old, new, table = (
        links(net),
        links(kit.transport(1)),
        ask("changed_links", other=f"{NAME} later"),
    )
    for change, expected in (("gained", new - old), ("lost", old - new)):
        assert set(map(tuple, table[table.change == change].values[:, :3])) == expected


@pytest.mark.parametrize("name", library())
def test_a_named_query_is_documented(name):
    query = library()[name]
    assert query.purpose.endswith(".")


@pytest.mark.parametrize(
    ("query", "parameters", "message"),
    [
        ("layer_sumary", {}, "Did you mean 'layer_summary'"),
        ("hubs", {"limt": 3}, "Did you mean 'limit'"),
        ("hubs", {"limit": "many"}, "type integer"),
        ("node_layers", {}, "needs the parameters 'id'"),
        ("node_layers", {"id": "nope"}, "No node has the id"),
        ("nodes_within", {"radius": 1, "lat": 1}, "centre"),
        ("nodes_within", {"radius": -1, "lat": 1, "lon": 1}, "radius must be"),
        ("observed_vs_null", {"layer": "rail", "width": 0}, "width must be"),
        ("surprising_links", {"layer": "bus"}, "has no fit"),
        ("null_sample", {"layer": "rail", "fit": "older"}, "no stored samples"),
        ("null_sample", {"layer": "rail", "sample": 4}, "from 0 to 3"),
        ("MATCH (n:Node {dataset: $dataset}) SET n.x = 1", {}, "read-only"),
        ("RETURN date('+99999-01-01')", {}, "toString"),
        ("MATCH (n RETURN n", {}, "Invalid input"),
    ],
)
def test_a_bad_query_is_explained(ask, query, parameters, message):
    with pytest.raises(ip.InterplexError, match=message):
        ask(query, **parameters)


def test_values_arrive_usable(ask, net):
    [row] = ask(
        "MATCH route = (a:Station {dataset: $dataset})-[r:ACCESS]->(b) RETURN a, r, route, "
        "point({x: 1, y: 2}) AS at, localdatetime('2020-01-02') AS day ORDER BY a._order LIMIT 1"
    ).to_dict("records")
    first = net.kinds["station"].table.iloc[0]
    assert row["a"]["location"] == {"lat": first.lat, "lon": first.lon}
    assert (row["r"]["type"], row["r"]["source"]) == ("ACCESS", first.id)
    assert [node["kind"] for node in row["route"]["nodes"]] == ["station", "airport"]
    assert (row["at"], row["day"]) == ({"x": 1, "y": 2}, pd.Timestamp("2020-01-02"))
    assert ask("UNWIND [] AS x RETURN x").columns.tolist() == ["x"]


def test_a_fit_is_checked_again_once_any_client_has_committed(db, kit, net, name, monkeypatch):
    db.save(name, net)
    db.write(name, kit.fit_like(net["rail"]))
    checks, stale = [], Snapshot.stale
    monkeypatch.setattr(Snapshot, "stale", lambda *given: checks.append(1) or stale(*given))
    ask = partial(db.query, "surprising_links", dataset=name, layer="rail")
    assert ask().equals(ask())
    assert len(checks) == 1
    with ip.connect() as other:
        other.driver.execute_query(
            "MATCH (:Node {dataset: $name})-[r:RAIL]->() WITH r LIMIT 1 SET r.weight = -7",
            name=name,
        )
    for _ in range(2):
        with pytest.raises(ip.StaleError):
            ask()


def test_queries_keep_to_the_links_and_weights_that_python_sees(db, name):
    links = {"source": [*"ABA"], "target": [*"BCB"], "year": [2020, 2020, 2019]}
    links["weight"] = [0.1 + 0.2, 1, 0.3]
    db.save(name, ip.Network.from_frames(pd.DataFrame(links), time="year"))
    db.query(
        "MATCH (a:Node {dataset: $d, id: 'A'}), (c:Node {dataset: $d, id: 'C'}) "
        "CREATE (a)-[:LINKS {context: 2020}]->(c), (a)-[:LINKS]->(c), "
        "(c)-[:LINKS {context: '2019'}]->(:Node {dataset: $d, kind: 'node', id: 7})",
        d=name,
        write=True,
    )
    degrees = db.query("hubs", dataset=name).set_index("id").degree
    assert degrees.to_dict() == {"A": 2, "B": 3, "C": 2, 7: 1}
    assert len(db.query("shortest_route", dataset=name, source="A", target="7")) == 3
    assert db.query("node_layers", dataset=name, id="7").layer.tolist() == ["links_2019"]
    changes = db.query("layer_changes", dataset=name, before=2019, after=2020)
    assert sorted(changes.change) == ["gained", "lost"]


def test_a_question_without_an_answer_is_refused(db, name):
    links = pd.DataFrame({"source": ["B"], "target": ["A"]})
    nodes = pd.DataFrame({"id": ["A", "B"], "x": [None, 500], "y": [None, 700]})
    for dataset, directed in ((name, False), (f"{name} directed", True)):
        db.save(dataset, ip.Network.from_frames(links, nodes, directed=directed))
    with pytest.raises(ip.InputError, match="'A' has no position"):
        db.query("nodes_within", dataset=name, id="A", radius=9)
    with pytest.raises(ip.InputError, match="no latitude"):
        db.query("nodes_within", dataset=name, lat=1, lon=2, radius=9)
    with pytest.raises(ip.InputError, match="directed in only one"):
        db.query("changed_links", dataset=name, other=f"{name} directed")
