"""Damaged files give a result or our own error, and each limit holds."""

import gzip
import json
import os
import random
import re
import shutil
import subprocess
import sys
import zipfile

import numpy as np
import pandas as pd
import pytest

import interplex as ip

pytestmark = pytest.mark.filterwarnings("ignore::interplex.InterplexWarning")
ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "15"))
SCRAPS = [bytes([byte]) for byte in b'\n\n\t ,,;"#*%:-.0\0\xff\r']
SCRAPS += [b"NA", b"1e999", b"9" * 30, b"-1", "²٣é".encode(), b"\n*Edges\n", b"\n#EDGES\n", b"</"]
#: What may take the place of a whole word or number, and leave a file's syntax intact.
VALUES = [b"null", b"true", b"[]", b"{}", b"[1, 2]", b'{"id": []}', b'""', b'"x"', b"0", b"-1"]
VALUES += [b"2.5", b"NaN", b"1e999", b"9" * 30, b"9" * 400, b'"\\ud800"', b"[[1, 2], [3]]"]
MARKET = "%%MatrixMarket matrix "
WEEKS = "service_id,monday,tuesday,wednesday,thursday,friday,saturday,sunday,start_date,end_date\n"
SAMPLES = {
    "links.csv": "source,target,layer,weight,note\na,b,x,1.5,hi\nb,a,x,1.5,ho\nb,c,y,2,3\n",
    "bare.txt": "a b 1\nb c 2\nc a 1\n",
    "matrix.csv": ",a,b,c\na,0,1,0\nb,1,0,2\nc,0,2,0\n",
    "x_multiplex.edges": "1 1 2 1\n1 2 3 1\n2 1 3 2\n",
    "routes.dat": "2B,410,AER,2965,KZN,2990,,0,CR2\n2B,410,ASF,\\N,KZN,2990,Y,0,CR2\n",
    "list.net": '*Vertices 3 1\n1 "a" 0.1 0.2\n*Arcslist :1 "x"\n2: 1 2 3\n*Matrix\n1 0\n',
    "info.net": '*Vertices 2\n1 "a"\n2 "b"\n*Intra\n1 1 2 1\n*Inter\n1 1 2 0.5\n',
    "a.sif": "a pp b c\nlone\nb pd a\n",
    "a.gml": 'graph [ directed 1\nnode [ id 1 label "a" ]\nnode [ id 2 ]\n'
    "edge [ source 1 target 2 value 2.5 ] ]",
    "a.gexf": '<gexf><graph><nodes><node id="1" label="a"/>\n<node id="2"/></nodes>\n'
    '<edges><edge source="1" target="2" weight="2"/></edges></graph></gexf>',
    "a.json": '{"nodes": [{"id": 1, "x": 2},\n{"id": "b"}],\n'
    '"links": [{"source": 1, "target": "b", "value": 3}]}',
    "a.geojson": '{"type": "FeatureCollection", "features": [\n{"properties": {"w": 1}, '
    '"geometry": {"type": "LineString", "coordinates": [[1, 2], [3, 4], [5, 7]]}}]}',
    "a.mtx": "%%MatrixMarket matrix coordinate real general\n3 3 3\n1 2 0.5\n2 1 1\n3 1 2\n",
    "out.a": "% bip positive\n% 3 2 2\n1 1 1 10\n1 2 2 20\n2 1 1 30\n",
    "array.mtx": MARKET + "array real symmetric\n% note\n2 2\n0\n1.5\n0\n",
    "pattern.mtx": MARKET + "coordinate pattern symmetric\n3 3 2\n2 1\n3 1\n",
    "snap.txt": "# Directed graph\n# Nodes: 3 Edges: 2\n# FromNodeId\tToNodeId\n0\t1\n1\t2\n",
    "cytoscape.csv": "SUID,interaction,name,shared name,w\n1,pp,a (pp) b,a (pp) b,2\n"
    "2,pd,b (pd) c,b (pd) c,3\n",
    "a.cyjs": '{"elements": {"nodes": [{"data": {"id": "a", "kind": "k", "lat": 1, "lon": 2}},\n'
    '{"data": {"id": "b", "kind": "k"}}],\n'
    '"edges": [{"data": {"source": "a", "target": "b", "layer": "x", "weight": 2}}]}}',
    "graphology.json": '{"options": {"type": "mixed"}, "graph": {"crs": "epsg:4326"},\n'
    '"nodes": [{"key": "a", "attributes": {"x": 1, "y": 2, "bipartite": 0}},\n'
    '{"key": "b", "attributes": {"x": 2, "y": 2, "bipartite": 1}}],\n'
    '"edges": [{"source": "a", "target": "b", "undirected": true, "attributes": {"length": 2}}]}',
    "places.json": '{"directed": true, "nodes": [{"name": "a"}, {"name": "b"}],\n'
    '"links": [{"source": 0, "target": 1, "layer": "x", "tags": ["u"]}]}',
    "typed.gexf": '<gexf><graph defaultedgetype="directed">\n<attributes class="node">'
    '<attribute id="0" title="size" type="float"><default>1</default></attribute></attributes>\n'
    '<nodes><node id="a"><attvalues><attvalue for="0" value="2"/></attvalues>\n'
    '<position x="1" y="2"/></node><node id="b" start="2001"/></nodes>\n'
    '<edges><edge source="a" target="b" kind="x" type="mutual"/></edges></graph></gexf>',
    "placed.gml": 'graph [ crs "epsg:4326"\nnode [ id 1 label "a&amp;" x 1.5 y 2 ]\n'
    'node [ id 2 label "b" x 2 y 3 graphics [ w 1 ] ]\n'
    'edge [ source 1 target 2 layer "x" length 2 ] ]',
    "both.geojson": '{"type": "FeatureCollection", "crs": {"properties": {"name": "EPSG:3857"}},\n'
    '"features": [{"id": "a", "geometry": {"type": "Point", "coordinates": [1, 2]}},\n'
    '{"id": "b", "geometry": {"type": "Point", "coordinates": [5, 7]}},\n'
    '{"id": "c", "properties": {"layer": "x"},\n'
    '"geometry": {"type": "MultiLineString", "coordinates": [[[1, 2], [3, 4], [5, 7]]]}}]}',
    "times.csv": "source,target,when\na,b,03/14/2024\nb,c,03/15/2024\n",
    "sets.gmt": "one\tnote\tA\tB,1.0\ntwo\t\tB\tC\n",
    "table.sf": "Name\tLength\tEffectiveLength\tTPM\tNumReads\nA\t9\t8\t1.5\t2\nB\t7\t6\t0\t0\n",
    "table.tab": "N_unmapped\t1\t1\t1\nN_noFeature\t2\t2\t2\nA\t3\t1\t2\nB\t4\t0\t4\n",
    "nodes.csv": "id,kind,lat,lon,size\na,k,1.5,2,3\nb,k,,,4\nc,j,3,4,\n",
    "table.tsv": "gene\tEntrez_Gene_Id\ts1\ts2\nA\t1\t1.5\t2\nB\t2\tNA\t4\n",
    "table.gct": "#1.3\n2\t2\t1\t1\nid\tn\ta\tb\nd\tna\t1\t2\nA\t5\t1.5\t2\nB\t6\t-666\t4\n",
    "table.geo": "!series_matrix_table_begin\nID_REF\tGSM1\nA\t1\n!series_matrix_table_end",
    "prices_long.csv": "date,ticker,close\n03/14/2024,A,$1\n03/15/2024,A,2\n03/14/2024,B,3\n",
    "prices_yahoo.csv": "Price,Close,Open\nTicker,A,A\nDate,,\n2024-03-04,1,2\n2024-03-05,3,4\n",
    "prices_wide.csv": "Date,A,B\n2024-03-04 09:30:00-05:00,1,2\n2024-03-05 09:30:00-05:00,3,\n",
    "ids.txt": "A\nB \n\nC\n",
}


def damage(data, rng):
    for _ in range(rng.randint(1, 3)):
        at = rng.randrange(len(data) + 1)
        lines = data.split(b"\n")
        word = rng.choice([*re.finditer(rb'"[^"\n]*"(?!:)|[\w.]+(?![\w.]*":)|$', data)])
        data = rng.choice(
            [
                data[: word.start()] + rng.choice(VALUES) + data[word.end() :],
                data[:at] + rng.randbytes(1) + data[at + 1 :],
                data[:at] + rng.choice(SCRAPS) + data[at:],
                data[:at] + rng.choice(SCRAPS) + data[at + rng.randint(1, 4) :],
                data[:at] + data[at + rng.randint(1, 12) :],
                data[: max(at, rng.randrange(len(data) + 1))],
                b"\n".join(lines[: at % len(lines)] + lines[rng.randrange(len(lines)) :]),
            ]
        )
    return data


def fuzz(path, read):
    read()
    original, rng = path.read_bytes(), random.Random(path.name)
    for _ in range(ROUNDS):
        path.write_bytes(data := damage(original, rng))
        try:
            try:
                repr(read())
            except ip.InterplexError as error:
                assert str(path.parent) in str(error), "The message names no file."
        except Exception as error:
            error.add_note(f"{path.name}: {data[:600]!r}")
            raise


@pytest.mark.parametrize("name", SAMPLES)
def test_fuzz_text(name, write):
    path, links = write(SAMPLES[name], name), write(SAMPLES["links.csv"], "plain.csv")
    readers = {"table": ip.read_table, "price": ip.read_prices, "ids.t": ip.read_list}
    readers["nodes"] = lambda path: ip.read_network(links, path)
    readers["times"] = lambda path: ip.read_network(path, time="when")
    readers["sets."] = ip.read_gmt
    fuzz(path, lambda: readers.get(name[:5], ip.read_network)(path))


@pytest.mark.parametrize(
    "name",
    [
        "a.graphml",
        "a.mpx",
        "a.edges",
        "a.layout.txt",
        "a.config.txt",
        "a.parquet",
        "a.gpkg",
        "a.xlsx",
        "a.csv.gz",
        "a.mpx.interplex.json",
        "a.csv.interplex.json",
        "a.geojson.interplex.json",
        "a.net.interplex.json",
    ],
)
def test_fuzz_exports(name, write):
    net = ip.read_network(write(SAMPLES["links.csv"]), write(SAMPLES["nodes.csv"], "n.csv"))
    path = write("", name)
    main = path.with_name("a.edges" if name.endswith("txt") else name.split(".interplex")[0])
    path.unlink()
    if name == "a.xlsx":
        net.links.to_excel(main, index=False)
    elif (manifest := ip.export(net, main)[-1]) != path:
        manifest.unlink()
    fuzz(path, lambda: ip.read_network(path if "config" in name else main))


@pytest.fixture
def feed(cases, tmp_path):
    feed = shutil.copytree(cases / "gtfs-order-and-stations" / "feed", tmp_path / "feed")
    trip = pd.read_csv(feed / "trips.txt", dtype=str).iloc[0]
    (feed / "calendar.txt").write_text(f"{WEEKS}{trip.service_id},1,1,1,1,1,0,0,20240101,20241231")
    periods = f"trip_id,start_time,end_time,headway_secs\n{trip.trip_id},6:00:00,9:00:00,600\n"
    (feed / "frequencies.txt").write_text(periods)
    return feed


@pytest.mark.parametrize(
    "name", ["stops", "routes", "trips", "stop_times", "calendar", "calendar_dates", "frequencies"]
)
def test_fuzz_gtfs(name, feed):
    fuzz(feed / f"{name}.txt", lambda: ip.read_network(feed, skip_invalid=name == "trips"))


@pytest.mark.parametrize("name", ["a.htseq", "gdc_sample_sheet.tsv"])
def test_fuzz_a_folder_of_samples(name, write, tmp_path):
    write("A\t1\nB\t2\n__no_feature\t3\n", "a.htseq")
    write("A\t4\nB\t5\n__no_feature\t6\n", "b.htseq")
    write("File Name\tSample ID\na.htseq\tS1\nb.htseq\tS2\n", "gdc_sample_sheet.tsv")
    fuzz(tmp_path / name, lambda: ip.read_table(tmp_path))


@pytest.fixture
def tenx(write, tmp_path):
    write("AAC\nAAG\n", "barcodes.tsv")
    write("g1\tA\tGene Expression\ng2\tB\tGene Expression\n", "features.tsv")
    write(MARKET + "coordinate integer general\n2 2 2\n1 2 3\n2 1 4 ", "matrix.mtx")
    return tmp_path


@pytest.mark.parametrize("name", ["matrix.mtx", "barcodes.tsv", "features.tsv"])
def test_fuzz_10x(name, tenx):
    fuzz(tenx / name, lambda: ip.read_cells(tenx))


def test_damaged_arrays_of_cells_are_refused(tenx):
    import anndata
    import h5py

    with anndata.settings.override(allow_write_nullable_strings=True):
        ip.read_cells(tenx).write_h5ad(path := tenx / "cells.h5ad")
    with h5py.File(path, "a") as file:
        file["X/indices"][1] = 10**9
    with pytest.raises(ip.InputError, match="indices"):
        ip.read_cells(path)
    with h5py.File(path, "a") as file:
        file.create_dataset("layers/empty", (10**5, 10**5), np.float64, chunks=True)
    with pytest.raises(ip.InputError, match="limit"):
        ip.read_cells(path)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        *(
            ("a.mtx", f"{MARKET}coordinate real general\n3 3 2\n3 1 2\n{entry}\n", "line 4")
            for entry in ("1 2 1,5", "1 2 1D2", "1 2.5 7", "1 2 3 4", "1 2")
        ),
        ("a.mtx", MARKET + "array real general\n0 3\n1\n", "too long"),
        ("a.mtx", MARKET + "array real symmetric\n3 3\n0\n1\n2\n", "too short"),
        ("a.mtx", MARKET + "array real symmetric\n2 300\n" + "1\n" * 600, "square"),
        ("a.json", '{"nodes": [], "links": [{"u": [1], "v": 2, "w": 3}]}', "a.json"),
        ("a.gml", SAMPLES["a.gml"] * 2, "2 graphs"),
        ("a.json", SAMPLES["places.json"].replace("true", '"maybe"'), "true or false"),
        ("a.geojson", SAMPLES["a.geojson"].replace("[3, 4]", "[3, 400]"), "feature 1: the point"),
    ],
    ids=lambda value: value[-12:],
)
def test_damage_that_a_library_would_pass_or_crash_on(name, text, cause, write):
    with pytest.raises(ip.InputError, match=cause):
        ip.read_network(write(text, name))


def test_a_damaged_day_of_service_is_not_taken_for_a_day_off(feed):
    path = feed / "calendar.txt"
    path.write_text(path.read_text().replace(",1,", ",x,", 1))
    with pytest.raises(ip.InputError, match="line 2: the monday 'x'"):
        ip.read_network(feed)


@pytest.mark.parametrize("entity", ['"lol"', 'SYSTEM "secret.txt"'])
def test_xml_entities_are_refused(entity, write):
    write("private", "secret.txt")
    text = f'<!DOCTYPE g [<!ENTITY e {entity}>]><graphml><graph><node id="a"/>&e;</graph></graphml>'
    with pytest.raises(ip.InputError, match="entities"):
        ip.read_network(write(text, "a.graphml"))


UNDER_A_CAP = """
import resource, sys
import interplex as ip
resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**29, 3 * 2**29))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for path in sys.argv[1:]:
    try:
        ip.read_network(path)
    except ip.InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's limits on a process")
def test_input_past_each_limit_is_refused_under_a_cap(write, tmp_path):
    import pyarrow as pa
    import pyarrow.parquet as pq
    from openpyxl import Workbook

    paths = [
        write(gzip.compress(bytes(2**24)) * 200, "bomb.csv.gz"),
        write("*Vertices 2000000000\n", "a.net"),
        write("a," * 1_000_001 + "\n", "wide.csv"),
        write("source,target,layer\n" + "".join(f"a,b,{n}\n" for n in range(100_001)), "many.csv"),
        write("", "huge.csv"),
        *(tmp_path / name for name in ("bomb.zip", "bomb.parquet", "bomb.xlsx")),
    ]
    os.truncate(paths[4], 5 * 2**30)
    with zipfile.ZipFile(paths[5], "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("links.csv", "a,b\n")
        archive.filelist[0].file_size = 2**31
    zeros = pa.chunked_array([pa.nulls(2**20, pa.int8())] * 30)
    pq.write_table(pa.table({"source": zeros, "target": zeros}), paths[6])
    book = Workbook()
    book.active["XFD1"] = book.active["A100000"] = 1
    book.save(paths[7])
    many, long = range(10_000), "x" * 50_000
    paths += [
        write(json.dumps({"nodes": [{f"k{n}": 1} for n in many], "links": []}), "keys.json"),
        write(f"graph [ {' '.join(f'node [ id {n} k{n} 1 ]' for n in many)} ]", "keys.gml"),
        write(f"{long} pp {'b ' * len(many)}", "repeats.sif"),
        write(
            f'<graphml><key id="k"><default>{long}</default></key>'
            f"<graph>{'<node/>' * len(many)}</graph></graphml>",
            "repeats.graphml",
        ),
        write(MARKET + "coordinate real general\n2000000000 2000000000 0\n", "a.mtx"),
        write("% sym unweighted\n% 1 2000000000 2000000000\n1 2\n", "out.a"),
    ]
    command = [sys.executable, "-c", UNDER_A_CAP, *map(str, paths)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    assert len(lines) == len(paths) and all("limit" in line for line in lines), lines


def test_nearby_refuses_too_many_links():
    net = ip.Network.from_frames([], pd.DataFrame({"id": range(8000), "x": range(8000)}))
    with pytest.raises(ip.InputError, match="limit"):
        ip.link_nearby(net, "node", "node", radius=1e6)
