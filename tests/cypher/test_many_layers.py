"""What is kept for each link or node must not grow with the number of layers."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import interplex as ip
from interplex.cypher.encoding.records import pack_record


@pytest.fixture(scope="module")
def net(db):
    source = np.arange(60_000) // 4
    links = {"source": source, "target": source + 1 + np.arange(60_000) % 4, "layer": source // 50}
    shared = pd.DataFrame({"source": [0], "target": [1], "layer": [7]})
    net = ip.Network.from_frames(pd.concat([pd.DataFrame(links), shared]))
    db.save("many layers", net)
    yield net
    db.drop("many layers")


def test_queries_on_pairs_fit_in_a_small_heap(db, net):
    assert db.query("layer_overlap", dataset="many layers").to_numpy().tolist() == [["0", "7", 1]]
    assert db.query("shared_links", dataset="many layers").layers.tolist() == [["0", "7"]]
    assert db.query("changed_links", dataset="many layers", other="many layers").empty


def test_a_layers_result_stores_only_its_own_nodes_and_comes_back_whole(db, net):
    for result in ip.fit(net["3"], "degree"), ip.measure(net["3"], "pagerank"):
        assert len(pack_record(result.record())) < len(net.nodes) * 2
        db.write("many layers", result)
        stored = db.record("many layers", result.name, "3").frames()["nodes"]
        pd.testing.assert_frame_equal(stored, result.nodes)


def test_more_layers_than_a_server_has_types_are_refused(db, net, name):
    layers = [replace(net["3"], name=str(number)) for number in range(65_537)]
    with pytest.raises(ip.InputError, match="65,536"):
        db.save(name, ip.Network((), layers))
