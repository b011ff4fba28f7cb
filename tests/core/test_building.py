from collections import defaultdict

import numpy as np
import pandas as pd
import pytest

import interplex as ip
from interplex.core.ingest.merging import sort_keys

RULES = {"sum": sum, "mean": np.mean, "min": min, "max": max}
RULES |= {"first": lambda values: values[0], "last": lambda values: values[-1]}


def links(rows, names="source target weight"):
    return pd.DataFrame(rows, columns=names.split())


@pytest.mark.parametrize("directed", [False, True])
@pytest.mark.parametrize("rule", RULES)
def test_merging_agrees_with_a_dictionary(rule, directed):
    cells = np.random.default_rng(1).integers(0, [3, 9, 9, 50], (400, 4))
    net = ip.Network.from_frames(
        links(cells, "layer source target weight"), directed=directed, duplicates=rule
    )

    def key(layer, *ends):
        return str(layer), *(map(str, ends) if directed else sorted(map(str, ends)))

    expected = defaultdict(list)
    for *pair, weight in cells[cells[:, 1] != cells[:, 2]]:
        expected[key(*pair)].append(weight)
    expected = {pair: RULES[rule](each) for pair, each in expected.items() if RULES[rule](each)}
    found = {key(*pair): weight for *pair, weight in net.links.iloc[:, :4].itertuples(index=False)}
    assert found == pytest.approx(expected)
    counts = dict(net.report.counts)
    assert counts.pop("rows_read") == sum(counts.values()) == 400
    assert counts["links"] == len(net.links) == len(expected)


@pytest.mark.parametrize("top", [10, 2**62])
def test_sort_keys_is_stable(top):
    keys = np.random.default_rng(0).choice([0, 3, top], 50)
    ordered, order = sort_keys(keys)
    assert (order == np.argsort(keys, kind="stable")).all() and (ordered == keys[order]).all()


def test_merged_rows_fill_each_others_gaps_and_disputes_are_told():
    rows = [("a", "b", None, 1), ("b", "a", "x", 2), ("a", "b", "x", 1)]
    with pytest.warns(ip.InterplexWarning, match="differ in 'year'"):
        net = ip.Network.from_frames(links(rows, "source target colour year"))
    assert net.links[["colour", "year"]].to_numpy().tolist() == [["x", 1]]
    assert net.report.counts["duplicates"] == net.report.counts["reverse_copies"] == 1
    assert "differ in 'year' (1 links)" in str(net.report)


def test_invalid_rows_are_counted_on_request():
    rows = [("a", "b", 1), ("a", None, 1), ("a", "c", np.inf), ("a", "z", 1)]
    nodes = pd.DataFrame({"id": list("abc"), "lat": [0, 95, 1], "lon": [350, 0, 1]})
    net = ip.Network.from_frames(links(rows), nodes, skip_invalid=True)
    causes = ("links", "missing_ends", "invalid_weights", "unknown_nodes", "invalid_positions")
    assert [net.report.counts[cause] for cause in causes] == [1] * 5
    np.testing.assert_array_equal(net.nodes["lon"], [-10, np.nan, 1])


def test_whole_floats_are_the_same_ids_as_integers():
    net = ip.Network.from_frames(pd.DataFrame({"source": [1, 2], "target": [2.0, 3.0]}))
    assert net.nodes["id"].tolist() == ["1", "2", "3"]


def test_kinds_follow_from_the_ids_where_they_can():
    nodes = pd.DataFrame({"id": ["g1", "g2", "m1"], "kind": ["gene", "gene", "mirna"]})
    net = ip.Network.from_frames(links([("g1", "g2", 1), ("g1", "m1", 2), ("m1", "g2", 3)]), nodes)
    assert net.layers == ["gene_gene", "gene_mirna"]
    assert net["mirna_gene"] is net["gene_mirna"]
    assert net["gene_mirna"].links.to_numpy().tolist() == [
        ["g1", "m1", 2, "gene", "mirna"],
        ["g2", "m1", 3, "gene", "mirna"],
    ]
    nodes.loc[2, "id"] = "g1"
    with pytest.raises(ip.InputError, match=r"kinds 'gene', 'mirna'.*source_kind"):
        ip.Network.from_frames(links([("g1", "g2", 1)]), nodes)


def test_a_filtered_table_of_links_keeps_its_layers_directions():
    rows = [("a", "b", "x", True), ("a", "b", "y", False)]
    net = ip.Network.from_frames(links(rows, "source target layer directed"))
    part = ip.Network.from_frames(net.links.query("layer == 'x'"))
    assert (part.layers, part["x"].directed) == (["x"], True)
    assert not ip.Network.from_frames(net.links, directed=False)["x"].directed


def test_with_nodes():
    net = ip.Network.from_frames(links([("1", "2", 1), ("2", "3", 1)]))
    placed = net.with_nodes(pd.DataFrame({"id": [3, 1, 9], "Latitude": 5.0, "Longitude": 6.0}))
    np.testing.assert_array_equal(placed["links"].sources.coordinates[:, 0], [5, np.nan, 5])
    assert placed.report.counts["unmatched_node_rows"] == 1 and "lat" not in net.nodes
    placed = placed.with_nodes(pd.DataFrame({"lat": [7], "lon": [8]}, index=["2"]))
    assert placed.nodes["lat"].tolist() == [5, 7, 5]
    for id in "12":
        placed = placed.with_nodes(pd.DataFrame({"id": [id], "set": pd.Categorical([f"s{id}"])}))
    assert placed.nodes["set"].tolist()[:2] == ["s1", "s2"]
    with pytest.raises(ip.InputError, match="No row"):
        net.with_nodes(pd.DataFrame({"id": ["x"], "size": [1]}))


@pytest.mark.parametrize("rule", [None, "sum", "mean"])
def test_merging_rows_without_weights_warns_of_the_numbers_it_drops(rule):
    rows = pd.DataFrame({"source": "a", "target": "b", "passengers": [5, 7]})
    with pytest.warns(ip.InterplexWarning, match="columns={'weight': 'passengers'}"):
        ip.Network.from_frames(rows, duplicates=rule)


@pytest.mark.filterwarnings("error")
def test_merging_a_named_weight_or_counting_rows_gives_no_warning():
    rows = pd.DataFrame({"source": "a", "target": "b", "passengers": [5, 7], "plane": ["x", "y"]})
    named = ip.Network.from_frames(rows, duplicates="sum", columns={"weight": "passengers"})
    counted = ip.Network.from_frames(rows.drop(columns="passengers"), duplicates="sum")
    assert [*named.links.weight, *counted.links.weight] == [12, 2]
