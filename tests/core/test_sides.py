"""Layers between two kinds whose ids overlap, so that a pair turned round is another pair."""

from itertools import product

import numpy as np
import pandas as pd
import pytest

import interplex as ip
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
