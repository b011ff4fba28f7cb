"""Whatever is exported or converted comes back the same."""

import csv
import gzip
import re
from dataclasses import replace
from datetime import date

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import interplex as ip
from interplex.core.results import ExtraLinks, LinkValues, NodeValues, Record

AWKWARD = ["=1+1", "007", "7", "NA", 'say "hi", ok', " padded ", "a:b %41", "Zürich <&>", "#tag"]
AWKWARD += ["-5", "--x", "two\nlines", "'=quoted", "*Edges", "back\\slash", "@lone"]
FILES = ["a.csv", "a.csv.gz", "a.tsv", "a.parquet", "a.graphml", "a.mpx", "a.edges", "a.net"]


def plain():
    links = pd.DataFrame({"source": list("abc"), "target": list("bcd"), "weight": [1, 0.1, 1 / 3]})
    return ip.Network.from_frames(links)


def awkward():
    count = len(AWKWARD)
    nodes = pd.DataFrame({"id": AWKWARD, "kind": "bus stop", "note": AWKWARD[::-1]})
    nodes = nodes.assign(lat=np.linspace(-80, 80, count) / 3, lon=np.arange(count) / 7, size=3)
    nodes.loc[2, ["lat", "lon"]] = np.nan
    ports = pd.DataFrame({"id": ["007", "7"], "kind": "air:port", "open": [True, False]})
    parts = [
        {"layer": "=walk, far", "source": AWKWARD[:-2], "target": AWKWARD[1:-1], "by": "012"},
        {"layer": "one way", "source": ["7", "007"], "target": ["007", "7"], "directed": True},
        {"layer": "access", "source": ["7"], "target": ["7"], "target_kind": "air:port"},
        {"source": ["7", "NA", "007"], "target": ["7", "007", "NA"]}
        | {"source_layer": "one way", "target_layer": "=walk, far"},
    ]
    links = pd.concat(map(pd.DataFrame, parts), ignore_index=True)
    links = links.assign(weight=np.arange(len(links)) / 3 - 1, source_kind="bus stop")
    net = ip.Network.from_frames(
        links.fillna({"target_kind": "bus stop"}), pd.concat([nodes, ports])
    )
    empty = net["one way"].keep(np.empty(0, int), name="empty", family="f", context="2020")
    empty = replace(empty, time=date(2020, 3, 1), derived_from=("one way", "access"))
    return net.with_layers(replace(net["one way"], listed=np.array([0, 4])), empty)


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("make", [plain, awkward])
def test_an_export_reads_back_as_the_same_network(make, name, tmp_path, assert_same):
    net = make()
    if name == "a.net":
        # Infomap has no place for positions.
        net = ip.Network.from_frames(net.links, net.nodes[["id", "kind"]])
    written = ip.export(net, tmp_path / name)
    assert set(written) == set(tmp_path.iterdir())
    assert_same(ip.read_network(tmp_path / name), net, columns=name not in ("a.edges", "a.net"))


@pytest.mark.parametrize("name", ["a.gpkg", "a.geojson"])
def test_a_map_reads_back_as_the_same_network(name, tmp_path, assert_same):
    pytest.importorskip("geopandas")
    assert_same(ip.read_network(ip.export(awkward(), tmp_path / name)[0]), awkward())


@pytest.mark.parametrize("name", FILES)
def test_an_export_is_readable_without_its_manifest(name, tmp_path):
    net = ip.datasets.us_airlines()
    ip.export(net, tmp_path / name)[-1].unlink()
    back = ip.read_network(tmp_path / name)
    assert list(map(len, back)) == list(map(len, net))


@pytest.mark.parametrize("format", ["csv", "muxviz"])
def test_a_path_without_a_suffix_is_a_folder(format, tmp_path, assert_same):
    ip.export(plain(), tmp_path / "out", format)
    assert_same(ip.read_network(tmp_path / "out"), plain())


@pytest.mark.parametrize("suffix", [".bz2", ".xz", ".zst"])
def test_an_export_may_be_compressed(suffix, tmp_path, assert_same):
    assert_same(ip.read_network(ip.export(plain(), tmp_path / f"a.csv{suffix}")[0]), plain())


def test_an_edited_export_is_read_as_it_now_is(tmp_path):
    ip.export(ip.Network.from_frames(plain().links, directed=True), path := tmp_path / "a.csv")
    path.write_text(path.read_text() + "links,d,new,2,true\n")
    with pytest.warns(ip.InterplexWarning, match="has since changed"):
        net = ip.read_network(path)
    assert (len(net["links"]), net["links"].directed) == (4, True)


def test_an_export_takes_the_usual_options(tmp_path, assert_same):
    links, nodes, _ = ip.export(awkward(), tmp_path / "a.csv")
    assert_same(ip.read_network(links, nodes), awkward())
    ip.export(ip.Network.from_frames(plain().links.assign(p=0.5)), links)
    assert ip.read_network(links, columns={"weight": "p"}).links["weight"].tolist() == [0.5] * 3


def test_no_exported_cell_is_a_formula(tmp_path):
    table = pd.DataFrame({"=name": ["=1+1", "+A1", "-2+3", "@x", "\t=1", " =1"], "n": -1.5})
    files = ip.export(table, tmp_path / "t.csv") + ip.export(awkward(), tmp_path / "n.csv")[:2]
    files += ip.export(awkward(), tmp_path / "n.mpx")[:1]
    for path in files:
        with path.open(encoding="utf-8", newline="") as stream:
            for cell in [cell for row in csv.reader(stream) for cell in row]:
                if cell.lstrip().startswith(tuple("=+-@")):
                    assert float(cell) < 0
    assert pd.read_csv(tmp_path / "t.csv")["n"].tolist() == [-1.5] * 6


def test_other_tools_read_our_graphml(tmp_path):
    ip.export(ip.datasets.us_airlines(), path := tmp_path / "us.graphml")
    graph = nx.read_graphml(path)
    assert (len(graph), graph.number_of_edges()) == (514, 4591)
    assert graph.nodes["ABE"]["lat"] == 40.651773


def test_an_mpx_has_nothing_that_multinet_refuses(tmp_path):
    for net in (plain(), awkward()):
        text = ip.export(net, tmp_path / "a.mpx")[0].read_text(encoding="ascii")
        assert not re.search(r"#.*\n\n|,,|,\n", text)


def test_a_result_exports_as_tables_or_as_a_network(tmp_path):
    layer = plain()["links"]
    samples = np.array([[0, 7], [3]], dtype=object)
    record = Record(
        "fit",
        "degree",
        (layer,),
        summary={"entropy": 2.5},
        node_values=(NodeValues(layer.sources, {"theta": np.arange(4.0)}, "links"),),
        link_values=(LinkValues(layer, {"p": np.array([0.1, 0.2, 0.3])}),),
        extra_links=(ExtraLinks("NULL_LINK", layer, *np.array([[0, 0], [2, 3]]), {"s": samples}),),
    )
    for suffix, read in ((".csv", pd.read_csv), (".parquet", pd.read_parquet)):
        ip.export(ip.Result(record), tmp_path / f"r{suffix}")
        assert read(tmp_path / f"r.summary{suffix}")["entropy"][0] == 2.5
        assert read(tmp_path / f"r{suffix}")["theta"].tolist() == [0, 1, 2, 3]
        assert len(read(tmp_path / f"r.links{suffix}")) == 5
    ip.export(ip.Result(record), tmp_path / "r.graphml")
    net = ip.read_network(tmp_path / "r.graphml")
    assert net["links"].links["p"].tolist() == [0.1, 0.2, 0.3]
    assert net["links_null_link"].links["s"].tolist() == ["[0, 7]", "[3]"]
    assert net.nodes["theta_links"].tolist() == [0, 1, 2, 3]


@pytest.mark.parametrize("suffix", [".csv", ".parquet"])
def test_a_table_keeps_its_labels(suffix, tmp_path):
    genes = ip.datasets.tcga()["mirna"]
    ip.export(genes, tmp_path / f"t{suffix}")
    pd.testing.assert_frame_equal(ip.read_table(tmp_path / f"t{suffix}"), genes, check_exact=True)


@pytest.mark.parametrize("make", [plain, awkward, lambda: ip.datasets.us_airlines()])
def test_frames_and_graphs_give_the_network_back(make, assert_same):
    net = make()
    columns = make is not awkward
    assert_same(ip.Network.from_frames(net.links, net.nodes), net, columns)
    assert_same(ip.from_networkx(ip.to_networkx(net)), net, columns)
    assert_same(ip.from_igraph(ip.to_igraph(net)), net, columns)


def test_from_networkx(pairs):
    net = ip.from_networkx({"ring": nx.cycle_graph(3), "arc": nx.DiGraph([(0, 5, {"weight": 2})])})
    assert pairs(net["ring"]) == {("0", "1"): 1, ("1", "2"): 1, ("0", "2"): 1}
    assert (pairs(net["arc"]), net["arc"].directed) == ({("0", "5"): 2}, True)
    assert len(ip.from_networkx(nx.empty_graph(3)).nodes) == 3
    with pytest.raises(ip.InputError, match="same id"):
        ip.from_networkx(nx.Graph([(1, "1")]))


def test_scipy(pairs):
    layer = plain()["links"]
    matrix = ip.to_scipy(layer)
    expected = nx.to_numpy_array(ip.to_networkx(layer), nodelist=layer.sources.ids.tolist())
    assert (matrix.toarray() == expected).all()
    assert ip.from_scipy(matrix, layer.sources.ids)["links"].fingerprint == layer.fingerprint
    assert ip.from_scipy(np.array([[0, 1], [2, 0]]))["links"].directed
    wide = ip.from_scipy(sparse.csr_array([[0, 3, 0], [0, 0, 0]]), ["a", "b"])["links"]
    assert (pairs(wide), ip.to_scipy(wide).shape) == ({("a", "1"): 3}, (2, 3))
    assert ip.from_scipy({"x": matrix, "y": 2 * matrix}).layers == ["x", "y"]


@pytest.mark.parametrize("suffix", [".csv", ".csv.gz", ".geojson"])
@pytest.mark.parametrize("kinds", [["town"] * 3, ["town", "port", "town"]])
def test_an_edited_export_keeps_its_nodes(suffix, kinds, tmp_path):
    if suffix == ".geojson":
        pytest.importorskip("geopandas")
    nodes = pd.DataFrame({"id": list("abc"), "kind": kinds, "lat": [50.5, 51, 52], "lon": 0.5})
    net = ip.read_network(pd.DataFrame({"source": ["a"], "target": ["b"]}), nodes)
    path, *_ = ip.export(net, tmp_path / f"a{suffix}")
    path.write_bytes(path.read_bytes() + (gzip.compress(b"\n") if ".gz" in suffix else b"\n"))
    with pytest.warns(ip.InterplexWarning, match="has since changed"):
        back = ip.read_network(path)
    pd.testing.assert_frame_equal(back.nodes, net.nodes, check_like=True)
    assert len(back.links) == 1
