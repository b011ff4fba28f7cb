"""Whole numbers past 2⁵³ keep every digit, also in a column with gaps."""

import json

import igraph
import networkx as nx
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyogrio
import pytest
import shapely

import interplex as ip

A, B, C, REPLY = (1234567890123456789 + step for step in range(4))
ROWS = [
    {"source": A, "target": B, "reply": REPLY},
    {"source": B, "target": C, "reply": None},
    {"source": C, "target": None, "reply": None},
]
LINES = [shapely.LineString([(at, 1), (at + 1, 1)]) for at in (1, 2, 3)]


def as_json(path):
    path.write_text(json.dumps({"nodes": [{"id": id} for id in (A, B, C)], "links": ROWS}))


def as_geojson(path):
    features = [
        {"type": "Feature", "properties": row, "geometry": line.__geo_interface__}
        for row, line in zip(ROWS, LINES, strict=True)
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))


def as_parquet(path):
    pq.write_table(pa.Table.from_pylist(ROWS), path)


def as_gpkg(path):
    table = pa.Table.from_pylist(ROWS).append_column("geom", pa.array(shapely.to_wkb(LINES)))
    options = {"geometry_name": "geom", "geometry_type": "LineString", "crs": "EPSG:4326"}
    pyogrio.write_arrow(table, path, layer="links", **options)


def assert_whole(network):
    links = network.links
    assert links[["source", "target"]].to_numpy().tolist() == [[f"{A}", f"{B}"], [f"{B}", f"{C}"]]
    assert links.reply.tolist() == [REPLY, pd.NA]


@pytest.mark.parametrize("write", [as_json, as_geojson, as_parquet, as_gpkg])
def test_files_with_types(write, tmp_path):
    write(path := tmp_path / f"links.{write.__name__.removeprefix('as_')}")
    assert_whole(ip.read_network(path, skip_invalid=True))


def test_lists_and_graphs(tmp_path):
    assert_whole(ip.Network.from_frames(ROWS, skip_invalid=True))
    graph = nx.Graph([(A, B, {"reply": REPLY}), (B, C, {})])
    assert_whole(ip.from_networkx(graph))
    assert_whole(ip.from_igraph(igraph.Graph.from_networkx(graph, vertex_attr_hashable="name")))
    for write, name in (nx.write_graphml, "a.graphml"), (nx.write_gexf, "a.gexf"):
        write(graph, tmp_path / name)
        assert_whole(ip.read_network(tmp_path / name))


def test_beside_a_table_without_the_column():
    tables = {"with": pd.DataFrame(ROWS[:1]), "without": pd.DataFrame(ROWS[1:2]).iloc[:, :2]}
    assert_whole(ip.read_network(tables))


def test_past_64_bits():
    rows = [{"source": 2**64 + step, "target": 2**63 + step, "cell": 2**63 + 1} for step in (1, 2)]
    network = ip.Network.from_frames([*rows, {"source": 1}], skip_invalid=True)
    assert network.links.target.tolist() == [str(2**63 + 1), str(2**63 + 2)]
    assert network.links.cell.map(int).tolist() == [2**63 + 1] * 2


@pytest.mark.parametrize("suffix", ["csv", "parquet", "graphml", "mpx", "gpkg", "geojson"])
def test_exports(suffix, tmp_path):
    nodes = pd.DataFrame({"id": [A, B, C], "lat": [1, 2, 3], "lon": [1, 2, 3]})
    network = ip.Network.from_frames(ROWS[:2], nodes)
    assert_whole(ip.read_network(ip.export(network, tmp_path / f"a.{suffix}")[0]))


def test_the_store(db):
    db.save("long numbers", ip.Network.from_frames(ROWS[:2]))
    assert_whole(db.pull("long numbers"))
    query = "MATCH (:Node {dataset: 'long numbers'})-[r]->() RETURN r.reply AS reply ORDER BY reply"
    assert db.query(query).reply.tolist()[0] == REPLY


def test_ids_that_were_rounded_before_are_refused(tmp_path):
    with pytest.raises(ip.InputError, match=r"row 0: the id 1.2345678901234568e\+18 has lost"):
        ip.read_network(pd.DataFrame(ROWS), skip_invalid=True)
    with pytest.raises(ip.InputError, match=r"row 1: the id 9007199254740994.0 has lost"):
        ip.Network.from_frames(ROWS[:1], pd.DataFrame({"id": [1.0, 2.0**53 + 2]}))
    (path := tmp_path / "saved.csv").write_text("source,target\n5,6\n1.23457E+18,5\n")
    with pytest.raises(ip.InputError, match=r"saved.csv, line 3: the id 1.23457E\+18 has lost"):
        ip.read_network(path)
    path.write_text("source,target\n1e+05,2310009E13\n1e+05,ENSG00000141510.18\n")
    assert len(ip.read_network(path).nodes) == 3


def test_gml_holds_no_long_numbers(tmp_path):
    (path := tmp_path / "a.gml").write_text(f"graph [\n node [ id 0 reply {REPLY} ]\n]")
    with pytest.raises(ip.InputError, match=f"a.gml, line 2: the number {REPLY} has more digits"):
        ip.read_network(path)
    path.write_text(f'graph [\n node [ id 0 reply "{REPLY}" ]\n]')
    assert ip.read_network(path).nodes.reply.tolist() == [str(REPLY)]
