import numpy as np
import pandas as pd
import pytest

import interplex as ip

LINKS = pd.DataFrame({"source": ["a", "b"], "target": ["b", "c"], "weight": [1.0, 2.5]})
NODES = pd.DataFrame({"id": list("abcd"), "lat": [1, 2, 3, None], "lon": [0.0, 5, 6, None]})


def fingerprint(links=LINKS, nodes=NODES, directed=False):
    return ip.Network.from_frames(links, nodes, directed)["links"].fingerprint


def test_the_fingerprint_never_changes():
    """Stored results record it, so another value would make them all stale."""
    assert fingerprint() == "2a01ad565fff733174c47e1f43d47ba6"


def test_the_fingerprint_ignores_order_only():
    turned = LINKS.rename(columns={"source": "target", "target": "source"})
    assert fingerprint(turned[::-1], NODES[::-1].assign(colour="red")) == fingerprint()
    others = [
        fingerprint(),
        fingerprint(directed=True),
        fingerprint(turned, directed=True),
        fingerprint(LINKS.assign(weight=[2.5, 1.0])),
        fingerprint(nodes=NODES[:3]),
        fingerprint(nodes=NODES.assign(lat=[2, 1, 3, None])),
    ]
    assert len(set(others)) == len(others)


STAR = pd.DataFrame({"source": "a", "target": list("bcd"), "weight": [3, 1, 2], "n": [7, 8, 9]})


def test_a_mask_of_links_is_aligned_by_its_index():
    layer = ip.Network.from_frames(STAR)["links"]
    ranked = layer.links.sort_values("weight")
    gappy = pd.Series([True, None, True], dtype="boolean")
    for choice in (ranked.weight > 1, gappy, gappy.astype(object), [0, -1], ranked.index[:0:-1]):
        assert layer.keep(choice).links[["target", "n"]].values.tolist() == [["b", 7], ["d", 9]]
    assert len(layer.keep([])) == 0


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ([True, False], "2 values, for 3 links"),
        (np.empty(0, bool), "0 values, for 3 links"),
        (pd.Series([True, False, True], [4, 5, 6]), "index"),
        (pd.Series([True, False, True], [0, 0, 1]), "index"),
        (np.array([1, 0, 1]), "flag == 1"),
        ([1.0, 0.0, 1.0], "flag == 1"),
        ([2, -1], "more than once"),
        ([3], "no position 3"),
        (1, "list of positions"),
    ],
)
def test_a_choice_that_fits_no_links_is_refused(choice, message):
    with pytest.raises(ip.InputError, match=message):
        ip.Network.from_frames(STAR)["links"].keep(choice)
