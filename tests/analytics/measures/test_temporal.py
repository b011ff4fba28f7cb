from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import interplex as ip


@pytest.fixture(params=[False, True], ids=["undirected", "directed"])
def years(request, random_net):
    """Bus and tram in three years, given out of order. The tram starts in the second."""
    links = random_net(40, 12, 25, layers=5, directed=request.param).link_table()
    number = links.layer.str[1].astype(int)
    links = links.assign(year=np.array([2021, 2019, 2020, 2020, 2021])[number])
    links["layer"] = np.where(number < 3, "bus", "tram")
    return ip.Network.from_frames(links, time="year", directed=request.param)


def weights(layer):
    pair = tuple if layer.directed else frozenset
    return {pair((row.source, row.target)): row.weight for row in layer.links.itertuples()}


def test_changes_agree_with_sets(years):
    old, new = weights(years["bus_2019"]), weights(years["bus_2021"])
    found = ip.changes(years, "bus_2019", "bus_2021")
    pair = tuple if years["bus_2019"].directed else frozenset
    rows = found.links.fillna(0).itertuples()
    assert {
        pair((r.source, r.target)): (r.change, r.weight_before, r.weight_after) for r in rows
    } == {
        key: (
            "gained" if key not in old else "reweighted" if key in new else "lost",
            old.get(key, 0),
            new.get(key, 0),
        )
        for key in old | new
        if old.get(key) != new.get(key)
    }
    assert found.unchanged == len(old.items() & new.items())
    assert found.steps.jaccard.item() == len(old.keys() & new.keys()) / len(old | new)


def test_times_pair_each_layer_with_itself(years):
    steps = ip.changes(years).steps
    assert list(zip(steps.before, steps.after, steps.time, strict=True)) == [
        ("bus_2019", "bus_2020", 2020),
        ("", "tram_2020", 2020),
        ("bus_2020", "bus_2021", 2021),
        ("tram_2020", "tram_2021", 2021),
    ]
    assert steps.gained[1] == 25
    for times in ((2020, 2021), ("2020", "2021")):
        assert ip.changes(years, *times).steps.equals(steps[2:].reset_index(drop=True))


def test_two_layers_of_one_family_and_time_are_refused(years):
    more = years.with_layers(years["bus_2019"].keep(slice(5), name="heavy"))
    for times in (), (2019, 2020), (2019, "bus_2020"):
        with pytest.raises(ip.InputError, match="'bus_2019', 'heavy' are all of 2019"):
            ip.changes(more, *times)
    assert ip.changes(more, 2020, 2021).steps.equals(ip.changes(years, 2020, 2021).steps)
    assert ip.changes(more, layers=years.layers).steps.equals(ip.changes(years).steps)
    with pytest.raises(ip.InputError, match="are all of 2019"):
        ip.communities(more, ordinal=True)
    with pytest.raises(ip.InputError, match="several fits of layer 'heavy'"):
        ip.communities(
            more, null=[ip.fit(more["bus_2019"].keep(slice(None), name="heavy"), "degree")] * 2
        )


def test_a_named_layer_is_compared_with_its_own_family(years):
    for times in ("bus_2020", 2021), (2020, "bus_2021"):
        steps = ip.changes(years, *times).steps
        assert steps[["before", "after"]].to_numpy().tolist() == [["bus_2020", "bus_2021"]]
    with pytest.raises(ip.InputError, match="No layer of 2019 is of the family"):
        ip.changes(years, 2019, "tram_2021")


def test_a_measure_through_time_equals_that_of_each_time(years):
    found = ip.through_time(years, "pagerank", weighted=True)
    assert list(found.series.time) == [2019, 2020, 2021]
    last = ip.measures.pagerank(years, layers=["bus_2021", "tram_2021"], weighted=True)
    assert found.series.max_pagerank[2] == pytest.approx(last.max_pagerank)
    assert list(found.nodes.query("time == 2021").pagerank) == pytest.approx(
        list(last.nodes.pagerank)
    )
    fixed = years.with_layers(replace(years["bus_2019"], name="rail", time=None, family=None))
    assert list(ip.through_time(fixed, "link_count").series.link_count) == [50, 75, 75]


def test_ordinal_coupling_follows_time(years):
    names = ["bus_2019", "bus_2020", "bus_2021"]
    given, wanted = (
        ip.measures.pagerank(years, layers=order, ordinal=True).nodes
        for order in (np.roll(names, 1), names)
    )
    pd.testing.assert_frame_equal(given, wanted)


@pytest.mark.parametrize("fixed", [0, 2])
def test_ordinal_coupling_equals_a_dense_matrix(years, fixed):
    lasting = [replace(one, name=f"road{k}", time=None) for k, one in enumerate(years) if k < fixed]
    net = ip.Network((), [*lasting, *(years[years.layers[k]] for k in (4, 2, 0, 3, 1))])
    options = {"coupling": 2, "ordinal": True}
    supra = ip.supra_adjacency(net, **options)
    copies = [(row.id, net[row.layer]) for row in supra.labels.itertuples()]

    def coupled(node, a, b):
        if None in (a.time, b.time) or a.time == b.time:
            return a is not b
        own = sorted(x.time for n, x in copies if n == node and x.time and x.family == a.family)
        return a.family == b.family and abs(own.index(a.time) - own.index(b.time)) == 1

    couplings = 2 * np.array([[n == m and coupled(n, a, b) for m, b in copies] for n, a in copies])
    links = ip.supra_adjacency(net, coupling=0).matrix.toarray()
    dense = links + couplings
    assert (supra.matrix.toarray() == dense).all()

    leading = np.linalg.eigvals(dense).real.max()
    assert ip.measures.eigenvector(net, **options).eigenvalue == pytest.approx(leading)

    def by_node(values):
        return pd.Series(values).groupby(supra.labels.id.to_numpy()).sum()

    def walks(matrix):
        return by_node(np.linalg.solve(np.eye(len(dense)) - matrix.T, np.ones(len(dense))))

    katz = ip.measures.katz(net, attenuation=0.05, **options).nodes.set_index("id").katz
    wanted = walks(0.05 * dense)
    assert list(katz[wanted.index]) == pytest.approx(list(wanted / np.linalg.norm(wanted)))
    rank = ip.measures.pagerank(net, **options).nodes.set_index("id").pagerank
    wanted = walks(0.85 * dense / np.maximum(dense.sum(axis=1, keepdims=True), 1))
    assert list(rank[wanted.index]) == pytest.approx(list(wanted / wanted.sum()))

    found = ip.communities(net, seed=1, **options)
    labels, layer = found.copies.community.to_numpy(), supra.labels.layer.to_numpy()
    sizes = np.array([links[layer == own].sum() for own in layer])
    expected = np.outer(links.sum(axis=1) / sizes, links.sum(axis=0)) * (layer[:, None] == layer)
    # A directed link stands in the matrix once, and a coupling twice.
    pull = couplings / (1 + years["bus_2019"].directed)
    inside = (links - expected + pull)[labels[:, None] == labels].sum()
    assert found.modularity == pytest.approx(inside / (links + pull).sum())


def test_backbones_keep_their_time_and_take_part_only_by_name(years):
    backbones = [ip.backbone(layer, "disparity", alpha=1) for layer in years]
    more, names = years.with_layers(*backbones), [one.name for one in backbones]
    assert [one.time for one in backbones] == [one.time for one in years]
    steps, series = ip.changes(years).steps, ip.through_time(years, "link_count").series
    assert ip.changes(more).steps.equals(steps)
    assert ip.changes(more, layers=names).steps.iloc[:, 2:].equals(steps.iloc[:, 2:])
    for layers in None, names:
        assert ip.through_time(more, "link_count", layers=layers).series.equals(series)


def test_projections_and_aggregates_keep_their_time(years):
    rows = pd.DataFrame({"source": list("abac"), "target": "club", "year": [1, 1, 2, 2]})
    rows = rows.assign(layer="joins", source_kind="person", target_kind="group")
    net = ip.Network.from_frames(rows, time="year")
    net = ip.project(ip.project(net, "joins_1"), "joins_2")
    found = ip.changes(net, layers=net.layers[2:])
    assert (found.gained, found.lost, list(found.steps.time)) == (1, 1, [2])
    carried = ip.project(net, "joins_2_onto_person", via="joins_2")[
        "joins_2_onto_person_via_joins_2"
    ]
    assert (carried.time, carried.family) == (2, "joins_onto_person_via_joins")
    assert ip.aggregate(years, ["bus_2020", "tram_2020"]).time == 2020
    assert ip.aggregate(years).time is None


def test_mistakes_are_named(years, random_net):
    turned = replace(years["bus_2019"], name="other", directed=not years["bus_2019"].directed)
    for message, call in {
        "No layer or time is named '1999'": lambda: ip.changes(years, 1999, 2020),
        "both before and after": lambda: ip.changes(years, 2020),
        "direction": lambda: ip.changes(years.with_layers(turned), "bus_2019", "other"),
        "No layer is named 'l7'": lambda: ip.changes(random_net(1), "l0", "l7"),
        "No layer has a time": lambda: ip.through_time(random_net(1), "degree"),
    }.items():
        with pytest.raises(ip.InterplexError, match=message):
            call()
