"""Named queries on layers through time, and names where ids are numbers."""

from dataclasses import replace

import pandas as pd
import pytest

import interplex as ip
from interplex.cypher.queries.named import library

NAME = "through time"
CITIES = pd.DataFrame({"id": [1, 2, 3, 4], "Name": ["Oslo", "Rome", "Lima", "Pune"]})


@pytest.fixture(scope="module")
def net(db):
    rows = [(1, 2, 5, 999), (2, 3, 1, 999), (3, 4, 2, 999), (2, 1, 7, 2020), (3, 4, 2, 2020)]
    links = pd.DataFrame([*rows, (1, 4, 3, 2020)], columns=["source", "target", "weight", "year"])
    net = ip.Network.from_frames(links, CITIES, time="year")
    total = replace(net["links_999"], name="all", family=None, context=None, time=None)
    db.save(NAME, net.with_layers(replace(total, derived_from=("links_999",))))
    return net


@pytest.fixture
def ask(db, net):
    return lambda query, **given: db.query(query, dataset=NAME, **given)


def test_links_gained_lost_and_reweighted(ask):
    assert ask("layer_changes", before=999, after="links_2020").to_csv(index=False).split() == [
        "source,target,change,weight_before,weight_after,source_name,target_name",
        "1,4,gained,,3.0,Oslo,Pune",
        "2,3,lost,1.0,,Rome,Lima",
        "1,2,reweighted,5.0,7.0,Oslo,Rome",
    ]
    assert ask("layer_changes", before=2020, after=999, change="lost").target.tolist() == ["4"]
    assert ask("layer_summary").type.tolist() == ["ALL", "LINKS", "LINKS"]


def test_a_measure_through_time(db, ask, net):
    strength = ask("node_over_time", id=1, measure="strength")
    assert strength[["time", "name", "value"]].values.tolist() == [
        [999, "Oslo", 5],
        [2020, "Oslo", 10],
    ]
    assert ask("measure_over_time").values.tolist() == [
        [year, f"links_{year}", 4, 1.5, 1.5, 1, 2] for year in (999, 2020)
    ]
    with pytest.raises(ip.NotFoundError, match="--per-layer"):
        ask("measure_over_time", measure="pagerank")
    db.write(NAME, ranks := ip.measure(net, "pagerank", per_layer=True))
    assert ask("node_over_time", id=2, measure="pagerank").value.tolist() == (
        ranks.nodes.query("id == '2'").pagerank.tolist()
    )
    assert ask("measure_over_time", measure="pagerank")["mean"].tolist() == pytest.approx(
        [0.25] * 2
    )
    scale = "MATCH (:Node {dataset: $dataset})-[r:LINKS]->() SET r.weight = r.weight * $by"
    ask(scale, write=True, by=2)
    with pytest.raises(ip.StaleError):
        ask("node_over_time", id=2, measure="pagerank")
    ask(scale, write=True, by=0.5)


def test_a_derived_layer_is_not_counted_again(ask):
    assert ask("layer_overlap").values.tolist() == [["links_2020", "links_999", 2]]
    assert ask("hubs").degree.tolist() == [3] * 4
    assert set(ask("shared_links").shared_by) == {2}


def test_names_stand_beside_numbers(ask):
    assert ask("hubs").name.tolist() == CITIES.Name.tolist()
    assert ask("node_layers", id=1).neighbour_names[0] == ["Rome", "Pune"]
    assert ask("shortest_route", source=1, target=4).target_name.tolist() == ["Pune"]
    with pytest.raises(ip.NotFoundError, match=r"Did you mean '3' \(Lima\)"):
        ask("node_layers", id="lima")
    for query in library().values():
        assert ("a.id AS source" in query.text) <= ("source_name" in query.text)
