"""Layers between two kinds whose ids overlap, so that a pair turned round is another pair."""

from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
import pytest

import interplex as ip
from interplex.analytics.ensembles.model.covariates import Covariates
from interplex.analytics.ensembles.model.pair_tables import PairTable
from interplex.commands.models import given_pairs

PAIRS = pd.DataFrame(product("123", "123"), columns=["source", "target"]).assign(
    source_kind="user", target_kind="shop", t=np.arange(9.0)
)


def turned(table):
    swap = {"source": "target", "target": "source"}
    return table.rename(columns=lambda name: swap.get(name[:6], name[:6]) + name[6:])


def layer_of(links, **options):
    [layer] = ip.Network.from_frames(links, **options)
    return layer


def test_pairs_obey_their_kinds(tmp_path):
    layer, mixed = layer_of(PAIRS), pd.concat([PAIRS[::2], turned(PAIRS[1::2])])
    mixed.to_csv(tmp_path / "pairs.csv", index=False)
    from_file = given_pairs(str(tmp_path / "pairs.csv"))
    for table in (turned(PAIRS), mixed, mixed.drop(columns="source_kind"), from_file):
        assert PairTable.read(layer, table).column("t").tolist() == PAIRS.t.tolist()


def test_pairs_obey_their_layers():
    pairs = PAIRS[["source", "target", "t"]].assign(source_layer="a", target_layer="b")
    assert PairTable.read(layer_of(pairs), turned(pairs)).column("t").tolist() == PAIRS.t.tolist()


@pytest.mark.parametrize(
    ("directed", "table", "message"),
    [
        (True, turned(PAIRS), "leads from 'user' to 'shop'"),
        (False, PAIRS.assign(target_kind="user"), "target_kind 'user', but .* 'user' and 'shop'"),
        (False, PAIRS.assign(source_layer="a", target_layer="b"), "joins no other layers"),
    ],
)
def test_pairs_of_other_kinds_are_refused(directed, table, message):
    with pytest.raises(ip.InputError, match=message):
        ip.gravity(layer_of(PAIRS, directed=directed), pairs=table, covariates=["t"])


BUYS, LIKES = PAIRS.iloc[[1, 2, 5]].assign(layer="buys"), PAIRS.iloc[[1, 3]].assign(layer="likes")
NODES = pd.DataFrame(product(["shop", "user"], "123"), columns=["kind", "id"])


def network_of(*links, **options):
    return ip.Network.from_frames(pd.concat(links), NODES, **options)


def test_layers_between_the_same_kinds_get_one_order():
    wanted, likes = network_of(BUYS, LIKES), network_of(turned(LIKES))["likes"]
    for make in (
        lambda: network_of(BUYS, turned(LIKES)),
        lambda: network_of(BUYS).with_layers(likes),
        lambda: network_of(BUYS, turned(LIKES), directed=True).to_undirected(),
    ):
        with pytest.warns(ip.InterplexWarning, match="'likes' was turned round"):
            net = make()
        pd.testing.assert_frame_equal(net.links, wanted.links)
    assert ip.overlap(net).pairs.observed.tolist() == [1]
    assert network_of(BUYS, turned(LIKES), directed=True)["likes"].source_kind == "shop"


def test_a_turn_loses_no_member():
    likes = replace(network_of(turned(LIKES))["likes"], listed=np.array([2]))
    net = network_of(BUYS).with_layers(likes)
    assert net["likes"] is likes
    with pytest.raises(ip.InputError, match="the other way round"):
        ip.overlap(net)
    again = ip.Network.from_frames(net.links, net.nodes)
    assert again.describe().source_kind.tolist() == ["shop", "shop"]
    assert again["likes"].members().tolist() == [0, 1, 2]


@pytest.mark.parametrize("directed", [{}, {"buys": True}, {"likes": True}])
def test_linked_reads_a_layer_in_either_order(directed):
    buys, likes = (
        network_of(links, directed=name in directed)[name]
        for name, links in (("buys", BUYS), ("likes", turned(LIKES)))
    )
    source, target = buys.pair_numbers(PAIRS.source, PAIRS.target)
    values = Covariates.read(buys, "linked(likes)", network=likes).values(source, target, [0])
    assert np.flatnonzero(values).tolist() == [1, 3]


def test_graphs_give_back_the_order_of_the_kinds():
    net = network_of(BUYS)
    for back in (ip.from_networkx(ip.to_networkx(net)), ip.from_igraph(ip.to_igraph(net))):
        assert back["buys"].fingerprint == net["buys"].fingerprint
