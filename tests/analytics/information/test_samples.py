"""What the rows of a table are taken for, and that no given order changes a result."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy.signal import lfilter

import interplex as ip
from interplex.analytics.information.selection import ranking, scan

pytestmark = pytest.mark.filterwarnings("error::interplex.core.errors.InterplexWarning")


def same(first, second):
    assert first.layers == second.layers
    pd.testing.assert_frame_equal(first.links, second.links, check_exact=True)
    pd.testing.assert_frame_equal(first.nodes, second.nodes)
    assert first.report == second.report


def noise(samples, variables, seed=0):
    return pd.DataFrame(np.random.default_rng(seed).normal(size=(samples, variables)))


def dated(table):
    return table.set_axis(pd.date_range("2020-01-01", periods=len(table)))


@pytest.mark.parametrize("estimator", ["smooth", "plugin"])
def test_sorted_patients_give_what_shuffled_ones_do(cases, estimator):
    nets = [
        ip.infer(ip.read_table(cases / "row-order-of-samples" / name), estimator=estimator)
        for name in ("sorted.csv", "shuffled.csv")
    ]
    same(*nets)
    assert estimator != "plugin" or nets[0].report.counts["significant"] == 190


@pytest.mark.parametrize(
    "options",
    [{}, {"estimator": "ksg", "top": 9}, {"bootstrap": 2, "threshold": "noise", "seed": 1}],
)
def test_no_order_of_rows_columns_or_keys_matters(options):
    genes, mirnas = (table.iloc[:200, :12].round() for table in ip.datasets.tcga().values())
    if "estimator" not in options:
        options = options | {"adjust": ip.datasets.tcga()["gene"].iloc[:, -2:]}
    turned = {"mirna": mirnas.iloc[::-1, ::-1], "gene": genes.sort_values(genes.columns[0])}
    same(ip.infer({"gene": genes, "mirna": mirnas}, **options), ip.infer(turned, **options))


def test_a_list_of_labels_follows_the_rows_as_given():
    table = noise(60, 2).rename("s{}".format)[::-1]
    table.iloc[:30, 1] = table.iloc[:30, 0]
    net = ip.infer(table, by=["first"] * 30 + ["second"] * 30, fdr=1e-4)
    assert net.links.context.tolist() == ["first"]
    assert set(net.report.method["groups"]["first"]) == set(table.index[:30])


def test_dates_returns_windows_and_the_option_make_a_time_series():
    table = noise(60, 4)
    as_text = dated(table).rename(lambda day: f"{day:%Y-%m-%d}")
    for data, options in [
        (dated(table), {}),
        (as_text, {}),
        (ip.returns(np.exp(table.cumsum() / 100)), {}),
        (table.rename("s{}".format), {"window": 30}),
        (table.rename("s{}".format), {"serial": True}),
    ]:
        assert ip.infer(data, **options).report.method["time_series"]
    assert not ip.infer(table).report.method["time_series"]
    same(ip.infer(as_text, top=3), ip.infer(as_text.sample(frac=1, random_state=0), top=3))


def test_named_random_walks_are_doubted():
    with pytest.warns(ip.InterplexWarning, match="random walks.*serial=True"):
        ip.infer(noise(100, 5).cumsum().rename("day {}".format))


@pytest.mark.parametrize("shape", ["sorted", "autoregressive", "volatile"])
def test_bare_rows_whose_neighbours_are_alike_need_the_users_word(shape):
    table = noise(300, 20)
    values = {
        "sorted": table + 2 * (np.arange(300) // 100)[:, None],
        "autoregressive": lfilter([1], [1, -0.25], table, axis=0),
        "volatile": table * np.exp(np.sin(np.arange(300) / 20))[:, None],
    }[shape]
    with pytest.raises(ip.InputError, match=r"serial=True.*serial=False"):
        ip.infer(values)
    ip.infer(values, serial=False)


def test_prices_are_refused():
    prices = 100 * np.exp(noise(250, 6).cumsum() / 100)
    for table, options in [(prices, {}), (dated(prices), {}), (prices, {"serial": True})]:
        with pytest.raises(ip.InputError, match=r"ip\.returns"):
            ip.infer(table, **options)


@pytest.mark.parametrize("estimator", ["smooth", "plugin"])
def test_drifting_series_are_ranked_as_they_are_tested(estimator):
    steps = noise(300, 30)
    steps[1] += steps[0]
    [link] = ip.infer(dated(steps.cumsum()), top=1, estimator=estimator).links.itertuples()
    assert (link.source, link.target) == ("0", "1")


def test_repeated_samples_are_merged():
    table = noise(150, 200).rename("s{:03}".format)
    copies = table.iloc[np.arange(50) % 5].set_axis([f"t{i}" for i in range(50)])
    with pytest.warns(ip.InterplexWarning, match="50 samples repeat"):
        net = ip.infer(pd.concat([copies, table]), top=20, fdr=1)
    pd.testing.assert_frame_equal(net.links, ip.infer(table, top=20, fdr=1).links)
    with pytest.raises(ip.InputError, match="same id: 's000'"):
        ip.infer(table.rename({"s001": "s000"}))


def test_rows_that_are_equal_by_chance_stay():
    generator = np.random.default_rng(0)
    for values in (generator.integers(2, size=(500, 5)), generator.poisson(0.05, (500, 30))):
        assert ip.infer(values).report.counts["samples"] == 500


def test_too_many_links_are_refused_before_they_are_held(monkeypatch):
    table = noise(30, 1100)
    expected = ip.infer(table, threshold=0.2)
    held = []
    links = ranking.Shortlist.links
    monkeypatch.setattr(ranking.Shortlist, "links", lambda own: held.append(1) or links(own))
    monkeypatch.setattr(ranking, "_MOST_UNDECIDED", 100)
    for module in (ranking, scan):
        monkeypatch.setattr(module, "MOST_LINKS", 400_000)
    with pytest.raises(ip.InputError, match="More than 400,000 links"):
        ip.infer(table, threshold=0)
    assert not held
    assert len(expected.links) > 100
    same(ip.infer(table, threshold=0.2), expected)


def test_the_method_is_recorded():
    table = noise(40, 6).rename("s{:02}".format)
    batch = pd.Series(["a", "b"] * 20, table.index, name="batch")
    with pytest.warns(ip.InterplexWarning, match="no value to adjust for"):
        net = ip.infer({"gene": table}, adjust=batch[1:], top={"gene_gene": np.int64(4)})
    method = json.loads(json.dumps(net.report.method))
    assert (method["call"], method["version"]) == ("infer", ip.__version__)
    assert method["samples"] == table.index[1:].tolist()
    assert method["adjusted_for"] == ["batch"]
    assert method["options"].items() >= {"estimator": "smooth", "top": {"gene_gene": 4}}.items()
    assert method["stages"] == {"gene_gene": {"pairs_tested": 15, "strongest": 4, "kept": 4}}


@pytest.mark.parametrize(
    ("name", "codes"),
    [("x", np.arange(120) // 8), ("x", 1000 + 7 * (np.arange(120) // 2)), ("Plate", None)],
)
def test_numbered_groups_are_labels(name, codes):
    random = np.random.default_rng(0)
    codes = np.r_[np.arange(119) // 7 * 3 + 50, 999] if codes is None else codes
    groups = pd.factorize(codes)[0]
    table = pd.DataFrame(random.normal(size=(120, 60)) + random.normal(size=(60, 60))[groups])
    net = ip.infer(table, adjust=pd.Series(codes, name=name), serial=False)
    assert net.links.empty and f"{groups.max() + 1} labels" in net.report.notes[0]


@pytest.mark.parametrize("name", ["age", "dna_repair", "reads_per_lane"])
def test_measured_whole_numbers_of_pairs_stay_numbers(name):
    random = np.random.default_rng(0)
    values = pd.Series(random.integers(40, 80, 30).repeat(2), name=name)
    net = ip.infer(random.normal(size=(60, 5)), adjust=values, serial=False)
    assert "a number" in net.report.notes[0]


@pytest.mark.parametrize("whole", [False, True])
def test_a_word_among_numbers_is_a_gap_or_refused(whole):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(120, 10))).rename(index="s{}".format)
    table[1] += table[0]
    ages = pd.Series(random.uniform(20, 90, 120).round(1 - whole), table.index, name="age")
    words = ages.astype(str).mask(table.index == "s5", "[Not Available]")
    with pytest.warns(ip.InterplexWarning, match="no value to adjust for"):
        net = ip.infer(table, adjust=words)
    assert "a number" in net.report.notes[0]
    pd.testing.assert_frame_equal(net.links, ip.infer(table.drop("s5"), adjust=ages).links)
    with pytest.raises(ip.InputError, match="infinite values"):
        ip.infer(table, adjust=words.mask(table.index == "s6", "Inf"))
    with pytest.raises(ip.InputError, match="but also '>89'"):
        ip.infer(table, adjust=words.mask(table.index == "s6", ">89"))
