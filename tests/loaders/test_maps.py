"""GeoDataFrames, GeoJSON, GeoPackage and OSMnx's streets."""

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import interplex as ip
from interplex.core.spaces import link_distances

gpd = pytest.importorskip("geopandas")
shapely = pytest.importorskip("shapely")
pytestmark = pytest.mark.filterwarnings("error::interplex.InterplexWarning")

A, B, C, BEND = (10, 60), (10.02, 60), (10, 60.01), (10.01, 59.99)


def streets(**columns):
    lines = [[A, BEND, B], [B, A], [A, C]]
    return gpd.GeoDataFrame(columns, geometry=list(map(shapely.LineString, lines)), crs=4326)


def towns():
    return gpd.GeoDataFrame({"id": list("abc")}, geometry=shapely.points([A, B, C]), crs=4326)


@pytest.mark.parametrize("crs", [4326, 3857, 32632])
def test_lines_meet_at_their_ends_in_any_system(crs, pairs):
    lines = streets(name=["bent", "straight", "north"]).to_crs(crs)
    net = ip.read_network(lines)
    assert (len(net.nodes), sorted(net.links["name"])) == (3, ["north", "straight"])
    np.testing.assert_allclose(link_distances(net["links"]), 1.112, atol=1e-3)
    np.testing.assert_allclose(net.links["length"], 1112, atol=1)
    counts = net.report.counts
    assert counts.pop("rows_read") == sum(counts.values()) == 3
    named = ip.Network.from_frames(lines, towns().to_crs(crs))
    assert set(pairs(named["links"])) == {("a", "b"), ("a", "c")}


def test_named_endpoints_lie_at_the_ends_of_their_lines():
    net = ip.read_network(streets(source=list("aba"), target=list("bac")), directed=True)
    assert net.nodes[["lon", "lat"]].to_numpy().tolist() == [list(A), list(B), list(C)]
    course = shapely.get_num_coordinates(ip.to_geopandas(net)[0].geometry)
    assert sorted(course) == [2, 2, 3]
    with pytest.warns(ip.InterplexWarning, match="end at different places"):
        assert "lat" not in ip.read_network(streets(source=list("aaa"), target=list("bbc"))).nodes


def test_areas_are_nodes_at_their_centroids():
    areas = towns().set_geometry(shapely.buffer(towns().geometry.to_numpy(), 0.001), crs=4326)
    net = ip.read_network(pd.DataFrame({"source": ["a"], "target": ["b"]})).with_nodes(areas)
    np.testing.assert_allclose(net.nodes[["lon", "lat"]], [A, B])


@pytest.mark.parametrize("suffix", [".gpkg", ".geojson"])
def test_a_map_for_qgis(suffix, tmp_path, assert_same, pairs):
    net = ip.datasets.us_airlines().select(["AS", "B6"])
    path, *_, manifest = ip.export(net, tmp_path / f"us{suffix}", crs="EPSG:5070")
    lines = gpd.read_file(path, layer=0)
    assert (len(lines), lines.crs.to_epsg()) == (len(net.links), 5070)
    # An equal-area projection keeps lengths within the contiguous states to about a percent.
    km = np.concatenate([link_distances(layer) for layer in net])
    assert np.median(lines.length / 1000 / km) == pytest.approx(1, abs=0.01)
    assert_same(ip.read_network(path), net)
    manifest.unlink()
    back = ip.read_network(path)
    assert list(map(pairs, back)) == list(map(pairs, net))
    np.testing.assert_allclose(link_distances(back["AS"]), link_distances(net["AS"]))


def test_files_of_other_makers(tmp_path, pairs):
    streets().to_crs(3857).to_file(tmp_path / "city.gpkg", layer="roads")
    streets().iloc[2:].to_file(tmp_path / "city.gpkg", layer="rivers")
    towns().to_file(tmp_path / "towns.geojson")
    with pytest.raises(ip.InputError, match="sheet="):
        ip.read_network(tmp_path / "city.gpkg")
    net = ip.read_network(tmp_path / "city.gpkg", tmp_path / "towns.geojson", sheet="roads")
    assert set(pairs(net["links"])) == {("a", "b"), ("a", "c")}
    with pytest.raises(ip.InputError, match="no lines"):
        ip.read_network(tmp_path / "towns.geojson")


def test_a_plane_is_never_put_on_the_earth(tmp_path):
    net = ip.read_network(streets().set_crs(None, allow_override=True), crs="plane")
    with pytest.raises(ip.InputError, match="as degrees"):
        ip.export(net, tmp_path / "a.geojson")
    path, manifest = ip.export(net, tmp_path / "a.gpkg")
    manifest.unlink()
    assert ip.read_network(path).kinds["node"].axes == ("x", "y")


def test_a_projected_osmnx_graph_keeps_its_shortest_streets():
    places = towns().to_crs(32632).get_coordinates()
    graph = nx.MultiDiGraph(crs="EPSG:32632")
    graph.add_nodes_from(places.iterrows())
    bent = streets().to_crs(32632).geometry[0]
    graph.add_edge(0, 1, length=2490.0, osmid=[7, 8], geometry=bent)
    graph.add_edge(0, 1, length=1112.0, osmid=9)
    graph.add_edge(1, 0, length=2490.0, osmid=[7, 8], geometry=bent.reverse())
    net = ip.from_networkx(graph)
    assert net.links[["source", "length"]].to_numpy().tolist() == [["0", 1112], ["1", 2490]]
    lines = ip.to_geopandas(net)[0].geometry
    np.testing.assert_allclose(shapely.get_coordinates(lines), [A, B, B, BEND, A])


@pytest.mark.parametrize(
    ("name", "crs", "pieces"),
    [
        ("a.geojson", None, 2),
        ("a.gpkg", None, 2),
        ("a.gpkg", "EPSG:3857", 2),
        ("a.gpkg", "EPSG:3832", 1),
    ],
)
def test_a_link_takes_the_short_way_across_the_180th_meridian(name, crs, pieces, tmp_path):
    nodes = pd.DataFrame({"id": list("abc"), "lat": [10, 40, 0], "lon": [170, -160, 150]})
    net = ip.read_network(pd.DataFrame({"source": list("aa"), "target": list("bc")}), nodes)
    path, *others = ip.export(net, tmp_path / name, crs=crs)
    drawn = gpd.read_file(path, layer="links" if name == "a.gpkg" else None)
    assert shapely.get_num_geometries(drawn.geometry).tolist() == [pieces, 1]
    if crs is None:
        assert drawn.geometry[0].wkt == "MULTILINESTRING ((170 10, 180 20), (-180 20, -160 40))"
    pd.testing.assert_frame_equal(ip.read_network(path).links, net.links)
    for other in others:
        other.unlink()
    bare = ip.read_network(path)
    assert list(bare.links) == list(net.links)
    np.testing.assert_allclose(bare.nodes[["lat", "lon"]], net.nodes[["lat", "lon"]], atol=1e-9)


def test_a_course_that_was_cut_at_the_180th_meridian_is_one_link():
    pieces = [[(178, 0), (179, 1), (180, 5)], [(-180, 5), (-179, 1)]]
    net = ip.read_network(gpd.GeoDataFrame(geometry=[shapely.MultiLineString(pieces)], crs=4326))
    assert net.nodes.lon.tolist() == [178, -179]
    links, nodes = ip.to_geopandas(net)
    assert links.geometry[0].equals(shapely.MultiLineString(pieces))
    pd.testing.assert_frame_equal(ip.read_network(links, nodes).links, net.links)


def drawn(*shapes, **columns):
    return gpd.GeoDataFrame(columns, geometry=shapely.from_wkt(shapes))


def test_the_parts_of_a_feature_share_its_length():
    shapes = "MULTILINESTRING((0 0,50 0),(200 0,50 0))", "LINESTRING(200 0,300 0)"
    net = ip.read_network(drawn(*shapes, length=[400, 100], lanes=[2, 1]))
    assert sorted(net.links[["length", "lanes"]].to_numpy().tolist()) == [
        [100, 1],
        [100, 2],
        [300, 2],
    ]
    assert "split 1 of its features into 2 rows" in str(net.report)


def test_a_side_street_meets_the_street_on_which_it_ends():
    high = "LINESTRING(0 0,0 0,100 0,100 0,150 0,300 0,400 0)"
    sides = "LINESTRING(100 0,100 70)", "LINESTRING(300 -20,300 0)"
    bridge = "LINESTRING(150 -5,150 0,150 5)"
    net = ip.read_network(drawn(sides[0], high, sides[1], bridge))
    assert sorted(net.links["length"]) == [10, 20, 70, 100, 100, 200]
    assert sorted(ip.measure(net, "components").components["nodes"]) == [2, 6]


def test_routes_along_one_street_stay_whole():
    routes = drawn("LINESTRING(0 0,100 0,200 0)", "LINESTRING(0 0,100 0)", weight=[5, 7])
    with pytest.warns(ip.InterplexWarning, match="runs along"):
        assert ip.read_network(routes).links["weight"].tolist() == [5, 7]
