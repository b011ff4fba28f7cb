"""What a file declares is obeyed, and a guess that its result speaks against is refused."""

import gzip

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import interplex as ip
from interplex.core.spaces import link_distances, space_of

pytestmark = pytest.mark.filterwarnings("error::interplex.InterplexWarning")


def size(net):
    return len(net.nodes), len(net.links)


@pytest.mark.parametrize(
    ("name", "first", "expected"),
    [
        ("r_dots_format.csv", "Ann Lee", (4, 3)),
        ("r_numeric_ids.csv", "101", (4, 3)),
        ("karate_r.csv", "1", (34, 78)),
    ],
)
def test_a_matrix_saved_by_r(name, first, expected, cases):
    path = cases / "matrix-saved-by-r" / name
    net, table = ip.read_network(path), pd.read_csv(path, index_col=0)
    assert (size(net), net.nodes["id"][0], net["links"].ordered) == (expected, first, False)
    for same in (
        ip.read_network(table),
        ip.from_scipy(table),
        ip.read_network(path, format="adjacency"),
    ):
        assert same["links"].fingerprint == net["links"].fingerprint


def test_a_food_web_whose_rows_and_columns_share_some_species(cases, pairs):
    path = cases / "matrix-saved-by-r" / "web.csv"
    for source in (path, pd.read_csv(path, index_col=0)):
        with pytest.raises(ip.InputError, match="format='adjacency' and directed=True"):
            ip.read_network(source)
        net = ip.read_network(source, format="adjacency", directed=True)
        assert size(net) == (5, 5) and ("trout", "heron") in pairs(net["links"])


def test_endpoints_in_other_columns(cases, pairs):
    folder = cases / "ends-in-other-columns"
    net = ip.read_network(folder / "tiny.sif")
    assert (len(net.nodes), len(net["pp"]), pairs(net["pd"])) == (6, 3, {("CDKN1A", "TP53"): 1})
    with pytest.raises(ip.InputError, match="--columns layer,source,target"):
        ip.read_network(folder / "metro_raw.edges")
    net = ip.read_network(folder / "metro_raw.edges", columns=["layer", "source", "target"])
    assert (len(net.nodes), net.layers) == (5, ["red", "blue"])
    assert size(ip.read_network(folder / "floatids.csv")) == (3, 3)


RING = "".join(f"{at} {at % 12 + 1}\n" for at in range(1, 13))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a pp b\nb pp c\nc pd a\n", "--columns source,layer,target"),
        ("0 1 0\n1 0 1\n0 1 0\n", "only nodes would be 0 and 1.*adjacency"),
        (",A,B\na,0,1\nb,1,0\n", "spelt almost as columns"),
        ("0 3 5\n3 0 2\n5 2 0\n", "zeros on its diagonal.*adjacency"),
        ("".join(f"1 {line}\n" for line in RING.splitlines()), "--columns layer,source,target"),
        ("0.5 1.25\n2.5 0.75\n", "fractions"),
        ("gene,logFC\nTP53,1.5\nEGFR,-0.2\n", "fractions"),
        ("gene1,gene2,gene3\n0,4,2\n4,0,7\n2,7,0\n", "no column for the source.*adjacency"),
        ("from,to,p,q\n1990,2001,a,b\n1991,2002,b,c\n1992,2003,c,a\n", "'p', 'q' share most"),
        ("year,seller,buyer,v\n1,a,b,1\n1,b,c,1\n2,c,a,1\n", "'seller', 'buyer' share their ids"),
        ("year,seller,buyer,v\n1,a,b,1\n1,b,a,2\n", "weight=NAME.*--directed"),
        ("12 12\n" + RING, "may count the nodes and the links"),
        ("source,target,score\na,b,high\nb,c,low\n", r"columns=\{'weight': None\}"),
    ],
)
def test_a_guess_is_checked_against_its_result(text, message, write):
    with pytest.raises(ip.InputError, match=message):
        ip.read_network(write(text, "a.txt"))


def test_a_semicolon_at_the_end_of_a_row_is_no_part_of_an_id(write):
    assert size(ip.read_network(write("1\t2;\n2\t3;\n3\t1;\n"))) == (3, 3)


def test_the_advice_leads_to_the_right_network(write):
    assert size(ip.read_network(write("12 12\n" + RING), header=True)) == (12, 12)
    links, nodes = write("source,target\na,b\nb,c\n"), write("id,code\n1,a\n2,b\n3,c\n", "n.csv")
    with pytest.raises(ip.InputError, match="--column id=NAME") as refusal:
        ip.read_network(links, nodes)
    assert "skip_invalid" not in str(refusal.value)
    assert size(ip.read_network(links, nodes, columns={"id": "code"})) == (3, 2)


def test_direction_in_the_header(cases, pairs):
    folder = cases / "direction-in-the-header"
    for name in ("snap_directed.txt", "out.follows"):
        net = ip.read_network(folder / name)
        assert (size(net), net["links"].directed) == ((3, 4), True)
        assert size(ip.read_network(folder / name, directed=False)) == (3, 3)
    assert pairs(ip.read_network(folder / "grnboost.tsv")["links"]) == {
        ("SOX2", "NANOG"): 31.5,
        ("NANOG", "SOX2"): 12.25,
        ("SOX2", "LIN28A"): 4.5,
    }


@pytest.mark.parametrize("directed", [True, None])
def test_rows_of_weight_zero_are_no_links(directed, cases):
    rows, matrix = (cases / "zero-weight-rows" / name for name in ("od.csv", "odm.csv"))
    sources = [rows, matrix, pd.read_csv(rows), pd.read_csv(matrix, index_col=0)]
    net, *others = (ip.read_network(source, directed=directed) for source in sources)
    assert {other["links"].fingerprint for other in others} == {net["links"].fingerprint}
    assert (len(net.links), net.report.counts["zero_weights"]) == (10 if directed else 5, 20)
    kept = ip.read_network(rows, directed=True, keep_zeros=True)
    assert len(kept.links) == len(ip.read_network(kept.links).links) == 30


def test_a_zero_one_way_is_not_hidden_by_a_weight_the_other(write):
    with pytest.raises(ip.InputError, match="directed=True"):
        ip.read_network(write("source,target,weight\na,b,5\nb,a,0\n"))


def test_degrees_called_x_and_y(cases):
    path = cases / "degrees-called-x-and-y" / "streets.graphml"
    for net in (ip.read_network(path), ip.from_networkx(nx.read_graphml(path))):
        layer = net["links"]
        np.testing.assert_allclose(link_distances(layer), [1.112] * 4, atol=1e-3)
        graph = ip.to_networkx(layer)
        assert nx.average_shortest_path_length(graph, "length") == pytest.approx(1482.6)


def test_x_and_y_that_may_be_degrees_are_not_measured(tmp_path):
    links = pd.DataFrame({"source": ["a"], "target": ["b"]})
    nodes = pd.DataFrame({"id": ["a", "b"], "x": [10.0, 10.02], "y": [60.0, 60.0]})
    net = ip.read_network(links, nodes)
    for measure in (
        lambda: link_distances(net["links"]),
        lambda: ip.link_nearby(net, "node", "node"),
    ):
        with pytest.raises(ip.InputError, match="may be degrees"):
            measure()
    flat = ip.read_network(ip.export(net.with_crs("plane"), tmp_path / "flat.csv")[0])
    globe = ip.read_network(links, nodes, crs="EPSG:4326")
    lengths = [
        link_distances(each["links"])[0] for each in (flat, globe, net.with_crs("EPSG:4326"))
    ]
    assert lengths == pytest.approx([0.02, 1.112, 1.112], rel=1e-3)
    assert space_of(globe["links"], ["lon", "lat"]).spherical
    for x, y in (([0.1, 0.9], [0.5, 0.2]), ([3, 40], [2, 2]), ([400.5, 0], [1, 2])):
        link_distances(ip.read_network(links, nodes.assign(x=x, y=y))["links"])
    wide = ip.read_network(links, pd.concat([nodes, pd.DataFrame([{"id": "c", "x": 900, "y": 0}])]))
    assert link_distances(wide.keep_nodes(["a", "b"])["links"]) == pytest.approx([0.02])


def test_the_attribute_bipartite_gives_two_kinds(cases):
    path = cases / "networkx-bipartite" / "shop.graphml"
    for net in (ip.read_network(path), ip.from_networkx(nx.read_graphml(path))):
        [layer] = net
        assert (list(layer.sources.ids), len(layer.targets), len(layer)) == (["u1", "u2"], 3, 4)
    assert set(ip.read_network({"buys": (path, "user", "product")}).kinds) == {"user", "product"}


def test_lenient_sections(cases, pairs):
    folder = cases / "lenient-sections"
    assert size(ip.read_network(folder / "described.net")) == (3, 2)
    net = ip.read_network(folder / "triangles.net")
    assert (size(net), net.links["weight"].sum()) == ((6, 7), 6.5)
    net = ip.read_network(folder / "absent_parent")
    assert (len(net.nodes), pairs(net["bus"])) == (3, {("A", "B"): 1, ("A", "C"): 1})
    assert net.nodes.set_index("id")["lat"]["A"] == 60
    with pytest.raises(ip.InputError, match=r"repeats stop_sequence.*skip_invalid"):
        ip.read_network(folder / "repeated_sequence")
    net = ip.read_network(folder / "repeated_sequence", skip_invalid=True)
    assert (pairs(net["bus"]), net.report.counts["in_trips_without_order"]) == ({("A", "B"): 1}, 2)


@pytest.mark.parametrize(
    ("content", "name", "message"),
    [
        ("digraph G {\n a -> b;\n}\n", "a.txt", "Graphviz"),
        ("1 2 3\n2 3\n", "a.adjlist", "adjacency list"),
        ("c a comment\np edge 2 1\ne 1 2\n", "a.txt", "DIMACS"),
        ("DL n=2\nformat = edgelist1\ndata:\n1 2\n", "a.dat", "UCINET"),
        ("<!DOCTYPE html>\n<html>a,b\n", "a.csv", "web page"),
        ("version https://git-lfs.example/spec/v1\noid sha256:0\nsize 9\n", "a.gml", "Git LFS"),
        (gzip.compress(b"X\n\0\0", mtime=0), "a.rds", "R data"),
        (gzip.compress(b"a,b\n", mtime=0), "a.csv", "gzip"),
        (b"\x89HDF\r\n\x1a\n\0", "a.bin", "HDF5"),
        ('<?xml version="1.0"?>\n<pathway a="1" b="2"/>\n', "a.xml", "neither GraphML nor GEXF"),
        ('{"a": ["b", "c"],\n"b": ["c"]}', "a.txt", "neither GeoJSON nor node-link"),
    ],
)
def test_a_format_that_is_not_read_is_named(content, name, message, write):
    with pytest.raises(ip.InputError, match=message):
        ip.read_network(write(content, name))


def test_layers_that_differ_in_direction_in_one_call(write):
    both = write("layer,source,target\nfollows,a,b\nfollows,b,a\nmeets,a,b\nmeets,b,a\n")
    net = ip.read_network(both, directed={"follows": True})
    assert [(layer.directed, len(layer)) for layer in net] == [(True, 2), (False, 1)]
    half = write(",a,b\na,0,1\nb,0,0\n", "half.csv")
    net = ip.read_network({"x": half, "y": half}, directed={"x": False, "y": True})
    assert [layer.directed for layer in net] == [False, True]
    with pytest.raises(ip.NotFoundError, match="'follows'"):
        ip.read_network(both, directed={"folows": True})


@pytest.mark.parametrize("format", ["adjacency", "biadjacency"])
@pytest.mark.parametrize("name", ["karate_r.csv", "r_dots_format.csv"])
def test_a_matrix_whose_labels_pandas_left_in_a_column(name, format, cases):
    path = cases / "matrix-saved-by-r" / name
    direct, through_pandas = (ip.read_network(x, format=format) for x in (path, pd.read_csv(path)))
    pd.testing.assert_frame_equal(through_pandas.links, direct.links)


def test_cells_are_sent_to_the_call_that_reads_them(tmp_path):
    (path := tmp_path / "cells.h5ad").write_bytes(b"\x89HDF\r\n\x1a\n" + bytes(100))
    with pytest.raises(ip.InputError, match="read_cells"):
        ip.read_network(path)


@pytest.mark.parametrize("first", ["origin,101,102", "zone,2019,2020", "o,d,1", "area,101,102"])
def test_a_header_of_numbers_is_no_link(first, write):
    path = write(f"{first}\n101,0,5\n102,3,0\n103,4,6\n104,9,8\n")
    with pytest.raises(ip.InputError, match=r"line 1: .* may be a header or a link.*format="):
        ip.read_network(path)
    assert size(ip.read_network(path, header=False, keep_zeros=True))[1] == 5


@pytest.mark.parametrize("text", ["source,1,5\n1,2,3\n2,sink,4\n", "depot,1,5\n1,2,3\n2,3,4\n"])
def test_a_named_node_may_stand_above_numbered_ones(text, write):
    assert size(ip.read_network(write(text))) == (4, 3)
