import bz2
import gzip
import io
import lzma
import zipfile

import pandas as pd
import pytest

import interplex as ip

CLEAN = "source,target,weight\nZürich,Bern,1234.5\nBern,007,2\n"
EXPECTED = {("Bern", "Zürich"): 1234.5, ("007", "Bern"): 2}


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", "  "),
        CLEAN.replace(",", ", "),
        CLEAN.replace("\n", ",\n") + ",,,\n\n",
        CLEAN.replace("\nBern", "\n\n  \n# a remark\nBern"),
        CLEAN.replace("\n", ",,,,,\n"),
        CLEAN.replace("ü", "u\u0308"),
        "sep=;\n" + CLEAN.replace(",", ";").replace("1234.5", "1.234,5"),
        "Rail report,,\n,,\n" + CLEAN,
        "# Exported today\n" + CLEAN.replace("1234.5", '"1,234.5"'),
        "Weight ,TO,From\n1234.5,Bern,Zürich\n2,007,Bern",
        '"source", "target", "weight"\n"Zürich", "Bern", 1234.5\n"Bern", "007", 2\n',
        ",source,target,weight\n0,Zürich,Bern,1234.5\n1,Bern,007,2\n",
        '"from" "to" "weight"\n"1" "Zürich" "Bern" 1234.5\n"2" "Bern" "007" 2\n',
        "# FromNodeId\tToNodeId\tw\nZürich\tBern\t1234.5\nBern\t007\t2\n",
        "from_stop,to_stop,weight\nZürich,Bern,1234.5\nBern,007,2\n",
        "Zürich Bern {'weight': 1234.5}\nBern 007 {'weight': 2}\n",
        "city1,city2,count\nZürich,Bern,1234.5\nBern,007,2\n",
        "Zürich Bern 1234.5\nBern 007 2\n",
    ],
)
def test_a_table_as_people_save_it(text, write, pairs):
    net = ip.read_network(write(text))
    assert pairs(net["links"]) == EXPECTED
    assert list(net.links) == ["layer", "source", "target", "weight"]


def zipped(data):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        archive.writestr("../inner/links.csv", data)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("suffix", "pack"),
    [(".gz", gzip.compress), (".bz2", bz2.compress), (".xz", lzma.compress), (".zip", zipped)],
)
def test_compressed(suffix, pack, write, pairs):
    assert (
        pairs(ip.read_network(write(pack(CLEAN.encode()), f"a.csv{suffix}"))["links"]) == EXPECTED
    )
    with pytest.raises(ip.InputError, match="not a readable"):
        ip.read_network(write(pack(CLEAN.encode())[:-12], f"b.csv{suffix}"))


def test_excel_and_parquet(tmp_path, pairs):
    links = pd.read_csv(io.StringIO(CLEAN), dtype={"target": str})
    links.to_parquet(tmp_path / "a.parquet")
    assert pairs(ip.read_network(tmp_path / "a.parquet")["links"]) == EXPECTED
    nodes = pd.DataFrame({"id": ["Bern", "Zürich", "007", 12], "lat": 46.9, "lon": 7.4})
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        nodes.to_excel(book, sheet_name="Nodes", index=False)
        links.to_excel(book, sheet_name="Edges", index=False, startrow=2, startcol=1)
    net = ip.read_network(tmp_path / "a.xlsx")
    assert (pairs(net["links"]), net.nodes["id"][3]) == (EXPECTED, "12")
    with pytest.raises(ip.InputError, match=r"'Nodes', 'Edges'.*sheet="):
        ip.read_table(tmp_path / "a.xlsx")


def test_another_encoding_is_named_by_the_user(write, pairs):
    path = write(CLEAN.encode("cp1252"))
    with pytest.raises(ip.InputError, match=r"line 2.*encoding="):
        ip.read_network(path)
    assert pairs(ip.read_network(path, encoding="cp1252")["links"]) == EXPECTED


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("1 2 3 4\n1 3 4 1\n", "several ways.*format="),
        ("cat,dog\nfox,hen\n", "line 1.*header="),
        ("from,to\na,b\nfrom,to\nb,c\n", "line 3: this repeats the header"),
        ("who,whom,when\na,b,3\n", "no column for the source"),
        ("source,target\na,b,3\nb,c,4\n", "line 1.*2 names"),
        (CLEAN + "a,b,1,9\n", "line 4: 4 cells"),
        (CLEAN + '\n"a,b,1\nc,d,2\n', "line 5.*quote"),
        (CLEAN + '"two\nlines",b,1\nc,d,heavy\n', "line 6.*'heavy'"),
        (CLEAN + "\na,b,\n", "line 5.*no weight"),
        (CLEAN + "Total,,99\n", "line 4.*lacks an end"),
        (CLEAN + "007,Bern,3\n", "lines 3 and 4.*duplicates="),
        ("source;target;weight\na;b;1,234\n", "line 2.*decimal="),
        ("source;target;weight\na;b;12\nb;c;1.234\n", "line 3.*decimal="),
        ("source,target,value,count\na,b,1,2\n", "'value', 'count' may be the weight"),
    ],
)
def test_a_doubtful_table_is_refused_with_its_cause(text, message, write):
    with pytest.raises(ip.InputError, match=message):
        ip.read_network(write(text))


def test_options_settle_the_doubts(write, pairs):
    assert len(ip.read_network(write("cat,dog\nfox,hen\n"), header=False)["links"]) == 2
    net = ip.read_network(write("a b 9 x\n"), columns=["target", "source", "weight", "layer"])
    assert net.links.to_numpy().tolist() == [["x", "b", "a", 9]]
    path = write("who;whom;n;source\na;b;1,234;survey\n")
    net = ip.read_network(
        path, columns={"source": "who", "target": "whom", "weight": "n"}, decimal=","
    )
    assert (pairs(net["links"]), net.links["source_"][0]) == ({("a", "b"): 1.234}, "survey")


def test_a_column_source_beside_from_and_to_is_the_users(write):
    links = ip.read_network(write("source,from,to\nsurvey,a,b\n")).links
    assert links[["source", "target", "source_"]].to_numpy().tolist() == [["a", "b", "survey"]]


def test_the_users_columns_get_their_types(write):
    text = "id,zip,n,share,open\na,01234,3,0.5,true\nb,99999,4,NA,FALSE\n"
    nodes = ip.read_network(write("source,target\na,b\n"), write(text, "n.csv")).nodes
    assert nodes.dtypes[2:].astype(str).tolist() == ["str", "int64", "float64", "bool"]
    assert nodes["zip"][0] == "01234"


@pytest.mark.parametrize("text", ["id\nNew York\nSan Jose\nb\n", "New York\nSan Jose\nb\n"])
def test_a_bare_list_of_nodes(text, write):
    net = ip.read_network(write("source,target\nNew York,b\n"), write(text, "n.csv"))
    assert net.nodes["id"].tolist() == ["New York", "San Jose", "b"]


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("b,91,0", "line 3: the lat of node 'b' is '91'"),
        ("b,1,", "line 3: the lon of node 'b'"),
        ("b,north,1", "line 3.*'north'"),
        ("b,1,2\na,1,3", "line 2 and .*line 4.*'lon'"),
        ("c,1,2", "line 2.*'b'"),
    ],
)
def test_bad_nodes(rows, message, write):
    nodes = write(f"id,Latitude,Longitude\na,1,2\n{rows}\n", "n.csv")
    with pytest.raises(ip.InputError, match=message):
        ip.read_network(write("source,target\na,b\n"), nodes)


def test_several_files_give_a_layer_each(write):
    files = [write("source,target\na,b\n", f"{name}.csv") for name in ("bus", "tram")]
    assert ip.read_network(files).layers == ["bus", "tram"]
    net = ip.read_network({"x": (files[0], "stop"), "y": (files[1], "stop", "shop")})
    assert net.nodes[["kind", "id"]].to_numpy().tolist() == [
        ["stop", "a"],
        ["stop", "b"],
        ["shop", "b"],
    ]


def test_one_column_shows_the_decimal_mark_of_the_others(write):
    net = ip.read_network(write("source;target;weight;km\na;b;1.200;2,5\n"))
    assert (net.links["weight"][0], net.links["km"][0]) == (1200, 2.5)


def test_comments_and_lookalikes_are_reported(write):
    with pytest.warns(ip.InterplexWarning, match="look alike"):
        net = ip.read_network(write("source,target\nBern,##ing\n# x,y\n% up,BERN\n##ing,b\n"))
    assert len(net.links) == 3
    assert "comments on lines 3" in str(net.report) and "'Bern', 'BERN'" in str(net.report)


@pytest.mark.parametrize("last", ["5", "05"])
def test_a_long_column_of_numbers_keeps_its_ids(last, write):
    sources = [*map(str, range(110_000)), last]
    net = ip.read_network(write("source,target\n" + "".join(f"{id},x{id[-1]}\n" for id in sources)))
    assert net.links["source"].tolist() == list(dict.fromkeys(sources))


def test_ids_are_text(cases):
    layer = ip.read_network(cases / "ids-are-text" / "links.tsv")["links"]
    strength = dict(zip(layer.sources.ids, sum(layer.end_sums(layer.weight)), strict=True))
    assert set(strength) == {"Pier #4", "NA", "nan", "null", "007", "7", "7.0", "1E5", "100000"}
    assert [strength[id] for id in ("Pier #4", "NA", "7", "007")] == [7, 3, 7, 3]
    assert (len(layer), layer.weight.sum()) == (6, 21)


def test_parallel_and_dangling_links(cases, pairs):
    folder = cases / "neo4j-parallel-and-dangling-links"
    files, nodes = [folder / "links.csv", folder / "links_dangling.csv"], folder / "nodes.csv"
    net = ip.read_network(files[0], nodes, directed=True)
    assert (len(net.nodes), len(net.links), net.links.weight.sum()) == (3, 4, 15)
    assert [pairs(net[name])["n1", "n2"] for name in ("rail", "road")] == [2, 5]
    assert net.nodes.lat[1] == -33 and net.nodes.lat.isna()[2]
    with pytest.raises(ip.InputError, match=r"links_dangling\.csv, line 3.*'n9'"):
        ip.read_network(files, nodes, directed=True)
    net = ip.read_network(files, nodes, directed=True, skip_invalid=True)
    assert (len(net.links), net.report.counts["unknown_nodes"]) == (5, 1)


def test_isolated_nodes_and_fractional_weights(cases):
    folder = cases / "maxent-boundary-degrees"
    layer = ip.read_network(folder / "links.csv", folder / "nodes.csv")["links"]
    assert layer.degrees["node"].tolist() == [2, 0, 3, 4, 3, 2]
    layer = ip.read_network(cases / "maxent-fractional-weights" / "links.csv")["links"]
    assert sum(layer.end_sums(layer.weight)) == pytest.approx([0.05] * 6)
