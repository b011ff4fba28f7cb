import pickle
from contextlib import suppress
from dataclasses import replace

import pandas as pd
import pytest

import interplex as ip
from interplex.core.text import TEXT


@pytest.fixture
def net():
    links = pd.DataFrame(
        {"layer": ["a", "a", "b"], "source": ["1", "2", "1"], "target": ["2", "3", "3"]}
    )
    nodes = pd.DataFrame({"id": ["1", "2", "3"], "Name": ["Ann", None, "Cy"]})
    return ip.Network.from_frames(links, nodes)


def test_a_derived_layer_takes_part_only_when_named(net):
    both = replace(net["a"], name="both", derived_from=("a", "b"))
    grown = net.with_layers(both)
    assert grown.primary().layers == ["a", "b"]
    assert grown.select(["a", "both"]).primary().layers == ["a", "both"]
    assert net.select("a").with_layers(both).primary().layers == ["a"]
    assert ip.Network((), [both]).primary().layers == ["both"]


def test_names_stand_in_for_ids_that_are_only_numbers(net):
    assert list(net.kinds["node"].labels) == ["Ann", "2", "Cy"]
    lettered = pd.DataFrame({"id": ["1", "x"], "name": ["Ann", "Bo"]})
    links = pd.DataFrame({"source": ["1"], "target": ["x"]})
    assert list(ip.Network.from_frames(links, lettered).kinds["node"].labels) == ["1", "x"]


def test_messages_name_nodes_and_offer_the_ones_meant(net):
    assert net.kinds["node"].mention([0, 1]) == "'1' (Ann), '2'"
    with pytest.raises(ip.NotFoundError, match=r"Did you mean '1' \(Ann\)"):
        net.keep_nodes(["ann"])
    genes = net.rename(ids={1: "ESR2", 2: "ESR1_2099"})
    with pytest.raises(ip.NotFoundError, match="Did you mean 'ESR1_2099'"):
        genes.kinds["node"].numbers("ESR1")


def frames():
    links = {"source": ["a", "b"], "target": ["b", "c"], "weight": [1.0, 2.0], "km": [3.0, 4.0]}
    nodes = {"id": list("abc"), "lat": [1.0, 2.0, 3.0], "lon": [350.0, 5.0, 6.0], "size": 1.0}
    return pd.DataFrame(links).assign(by="bus"), pd.DataFrame(nodes).astype({"id": TEXT})


def scribble(frame):
    for at, dtype in enumerate(frame.dtypes):
        with suppress(ValueError):
            frame.iloc[0, at] = 9.0 if dtype.kind == "f" else "z"
    frame["added"] = 1


def test_a_network_cannot_be_changed():
    links, nodes = frames()
    net = ip.Network.from_frames(links, nodes)
    for given, fresh in zip((links, nodes), frames(), strict=True):
        pd.testing.assert_frame_equal(given, fresh)
    layer, kind = net["links"], net.kinds["node"]
    arrays = [layer.source, layer.target, layer.weight, layer.listed, layer.keys, kind.coordinates]
    for array in [*arrays, layer.degrees["node"], layer.keep([0]).weight]:
        with pytest.raises(ValueError, match="read-only"):
            array[:] = 0
    with pytest.raises(TypeError):
        net.kinds["other"] = kind
    net.report.notes.append("mine")
    net.report.counts.clear()
    for frame in (links, nodes, net.links, net.nodes, layer.links, layer.attributes, kind.table):
        scribble(frame)
    fresh = ip.Network.from_frames(*frames())
    assert net.links.equals(fresh.links) and net.nodes.equals(fresh.nodes)
    assert net.report == fresh.report
    assert pickle.loads(pickle.dumps(net)).nodes.equals(fresh.nodes)


@pytest.fixture
def mixed():
    links = pd.DataFrame(
        [
            ("follows", "1", "2", 2, True, "user", "x"),
            ("follows", "2", "1", 3, True, "user", None),
            ("follows", "3", "2", 1, True, "user", "y"),
            ("bought", "1", "1", 1, False, "item", None),
        ],
        columns=["layer", "source", "target", "weight", "directed", "target_kind", "note"],
    )
    net = ip.Network.from_frames(links.assign(source_kind="user"))
    part = net["follows"].keep([0], name="then", family="f", context="2019", time=2019)
    return net.with_layers(replace(part, derived_from=("follows",)))


def facts(layer):
    names = ("name", "fingerprint", "family", "context", "time", "derived_from")
    return [getattr(layer, name) for name in names]


def test_layers_keep_their_nature_through_a_merge(mixed):
    ages = pd.DataFrame({"source": ["1", "2", "3"], "age": [20, 30, 40]})
    back = ip.Network.from_frames(ages.merge(mixed.links), mixed.nodes)
    assert sorted(map(facts, back)) == sorted(map(facts, mixed))
    for layer in mixed:
        [alone] = ip.Network.from_frames(layer.links.merge(ages))
        assert (alone.directed, alone.bipartite) == (layer.directed, layer.bipartite)


def test_keeping_some_nodes(mixed):
    users = mixed.keep_nodes([3, 2], kind="user")
    assert users.links[["source", "target", "note"]].to_numpy().tolist() == [["3", "2", "y"]]
    assert users.nodes["id"].tolist() == ["2", "3", "1"]
    assert mixed.keep_nodes("1").describe()["links"].tolist() == [0, 1, 0]
    mask = mixed.nodes["kind"] == "user"
    for chosen in (mask, mixed.nodes[mask]):
        assert mixed.keep_nodes(chosen).describe()["links"].tolist() == [3, 0, 1]
    with pytest.raises(ip.NotFoundError, match="'9'"):
        mixed.keep_nodes(["1", "9"])


def test_renaming(net, mixed):
    assert net.rename(ids="Name")["a"].links["source"].tolist() == ["Ann", "2"]
    renamed = mixed.rename(layers={"follows": "likes"}, ids={1: "pen"}, kind="item")
    assert renamed["then"].derived_from == ("likes",)
    assert renamed["bought"].links.iloc[0, :2].tolist() == ["1", "pen"]
    with pytest.raises(ip.InputError, match="would have the id '2'"):
        net.rename(ids={"1": "2"})
    with pytest.raises(ip.InputError, match="Two layers"):
        net.rename(layers={"a": "b"})


def test_making_a_layer_undirected(mixed):
    with pytest.raises(ip.InputError, match=r"differ in weight.*duplicates="):
        mixed.to_undirected()
    net = mixed.to_undirected("follows", duplicates="sum")
    assert net["follows"].links.to_numpy().tolist() == [["1", "2", 5, "x"], ["3", "2", 1, "y"]]
    assert [layer.directed for layer in net] == [False, False, True]


def test_a_notebook_shows_names_as_text(net):
    net = net.rename(layers={"a": "<b>x</b>"}, ids={1: "<i>"})
    for thing in (net, net["<b>x</b>"]):
        shown = thing._repr_html_()
        assert "&lt;b&gt;x" in shown and "<b>x" not in shown and "<i>" not in shown


def test_a_mask_of_nodes_is_aligned_by_its_index():
    links = pd.DataFrame({"source": [1, 2], "target": [2, 0]})
    net = ip.Network.from_frames(links, pd.DataFrame({"id": [1, 2, 0], "size": [3, 1, 2]}))
    ranked = net.nodes.sort_values("size")
    indexed = ranked.set_index("id"), ranked.astype({"id": int}).set_index("id")
    for table in (ranked, *indexed, ranked.set_index(["kind", "id"])):
        assert net.keep_nodes(table["size"] > 1).nodes.id.tolist() == ["1", "0"]
    for index in ([4, 5, 6], list("abc"), pd.Index([1, 2, 3], name="id")):
        with pytest.raises(ip.InputError, match="index"):
            net.keep_nodes(pd.Series([True, False, True], index))
    with pytest.raises(ip.InputError, match="flag == 1"):
        net.keep_nodes([0, 1, 1])


def test_a_plane_stays_a_plane_through_tables_and_graphs():
    links = pd.DataFrame({"source": ["a"], "target": ["b"]})
    nodes = pd.DataFrame({"id": ["a", "b"], "x": [10.5, 13.5], "y": [20.5, 24.5]})
    unsaid = ip.Network.from_frames(links, nodes)
    for net, planar in ((unsaid.with_crs("plane"), True), (unsaid, False)):
        for back in (
            ip.Network.from_frames(net.links, net.nodes),
            ip.Network.from_frames(links, net["links"].nodes.set_index("id")),
            ip.read_network(net.links, net.nodes.query("x > 0")),
            ip.Network.from_frames(links).with_nodes(net.nodes),
            ip.from_networkx(ip.to_networkx(net)),
            ip.from_igraph(ip.to_igraph(net)),
        ):
            assert back.kinds["node"].planar == planar
