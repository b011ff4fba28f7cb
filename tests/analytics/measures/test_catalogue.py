import inspect
import json
import pickle
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import interplex as ip
from interplex.analytics.measures import MEASURES, STATISTICS, statistic
from interplex.analytics.measures.catalogue import find_measure, options_of


def seeded(name):
    return {"seed": 0} if "seed" in options_of(find_measure(name)) else {}


@pytest.mark.parametrize("name", STATISTICS)
def test_a_statistic_pickles_and_equals_its_measure(random_net, name):
    net = random_net(22, layers=3)
    value = pickle.loads(pickle.dumps(statistic(name)))(net)
    assert value == ip.measure(net, name, **seeded(name)).summary[name]


@pytest.mark.parametrize("name", MEASURES)
def test_every_shape_gives_a_result_or_our_error(random_net, interacting, network, name):
    net = random_net(23, layers=2)
    empty = net["l0"].keep(np.zeros(60, bool))
    across = replace(net["l0"], name="across", source_layer="l0", target_layer="l1")
    loops = across.with_links(np.arange(5), np.array([0, 1, 2, 4, 3]))
    mixed = net.with_layers(replace(net["l1"], directed=True), loops)
    assert repr(ip.measure(net, name))
    shapes = [interacting, interacting["access"], empty, net.with_layers(empty), mixed]
    for data in [*shapes, network(x="a-b")]:
        for per_layer in (False, True):
            try:
                result = ip.measure(data, name, per_layer=per_layer)
            except ip.InputError:
                continue
            assert result.frames()
            json.dumps(result.record().options, allow_nan=False)


@pytest.mark.parametrize("name", MEASURES)
def test_a_result_declares_its_fields_and_comes_back_as_its_class(random_net, name):
    function = getattr(ip.measures, name)
    options = {"samples": 4} if "samples" in options_of(name) else {}
    found = function(random_net(22, layers=3), **options)
    kind = inspect.signature(function).return_annotation
    assert type(found) is type(ip.measures.Measure.from_record(found.record())) is kind
    assert set(inspect.get_annotations(kind)) == {*found.summary, *found.frames()} - {"summary"}


def test_a_derived_layer_takes_part_only_when_named(random_net, interacting):
    net = random_net(24, layers=2)
    more = net.with_layers(ip.aggregate(net))
    assert ip.measures.degree(more).nodes.equals(ip.measures.degree(net).nodes)
    assert ip.aggregate(more).fingerprint == more["aggregate"].fingerprint
    assert ip.measures.summary(more, layers=["l0", "aggregate"]).layer_count == 2
    assert ip.measures.summary(more["aggregate"]).link_count == len(more["aggregate"])
    carried = ip.project(interacting, "rail", via="access")
    assert carried["rail_via_access"].derived_from == ("rail", "access")
    assert statistic("link_count")(carried) == len(interacting.links)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("communities", {"samples": 3}),
        ("robustness", {"attack": "degree"}),
        ("closeness", {"samples": 9}),
        ("coverage", {"weighted": True}),
        ("jensen_shannon", {"exact_up_to": 0}),
    ],
)
def test_a_seed_gives_one_answer_in_any_order_of_rows(random_net, name, options):
    net = random_net(24, layers=1 if name == "communities" else 2)
    links = net.links.sample(frac=1, random_state=1)
    links = links.rename(columns={"source": "target", "target": "source"})
    shuffled = ip.Network.from_frames(links, net.nodes[::-1])
    first, second = (ip.measure(each, name, seed=1, **options) for each in (net, shuffled))
    assert first.summary == pytest.approx(second.summary)


def test_numbered_nodes_are_shown_by_name(random_net):
    net = random_net(24, layers=2)
    net = net.with_nodes(net.nodes.assign(name="stop " + net.nodes.id))
    for table in (ip.measures.pagerank(net).top, ip.communities(net).copies):
        assert list(table.name) == list("stop " + table.id)


def test_per_layer_equals_each_layer_alone(random_net):
    net = random_net(24, layers=2)
    apart = ip.measure(net, "betweenness", per_layer=True)
    alone = [ip.measure(layer, "betweenness") for layer in net]
    assert apart.nodes.equals(pd.concat([each.nodes for each in alone], ignore_index=True))
    assert apart.links.equals(pd.concat([each.links for each in alone], ignore_index=True))
    assert list(apart.layers.max_betweenness) == [each.max_betweenness for each in alone]


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("pagernak", {}, "Did you mean 'pagerank'?"),
        ("pagerank", {"dampng": 1}, "no option 'dampng'. Its options are damping, weighted"),
        ("pagerank", {"damping": 1}, "below 1, not 1"),
        ("pagerank", {"coupling": -1}, "at least 0, not -1"),
        ("pagerank", {"weighted": "no"}, "True or False"),
        ("pagerank", {"layers": ["l9"]}, "No layer is named 'l9'"),
        ("paths", {"length": "km"}, "must be one of 'hops'"),
        ("paths", {"length": "distance"}, "no positions"),
        ("paths", {"samples": 1}, "at least 2"),
        ("communities", {"null": "binned"}, "null must be a fit"),
    ],
)
def test_mistakes_are_named(random_net, name, options, message):
    with pytest.raises(ip.InterplexError, match=re.escape(message)):
        ip.measure(random_net(25), name, **options)


def test_negative_weights_are_refused_only_where_they_count(random_net):
    layer = random_net(26)["l0"]
    layer = replace(layer, weight=-layer.weight)
    assert (
        ip.measure(layer, "degree").mean_strength < 0 < ip.measure(layer, "pagerank").max_pagerank
    )
    with pytest.raises(ip.InputError, match="'l0' has negative weights"):
        ip.measure(layer, "pagerank", weighted=True)
