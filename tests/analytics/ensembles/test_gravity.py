import json
import runpy
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import interplex as ip
from interplex.analytics.ensembles.gravity import zones

TERMS = ["log(dist)", "cntg", "lang", "clny"]


@pytest.fixture(scope="module")
def trade():
    table = ip.datasets.trade()
    flows = table[["year", "source", "target", "weight"]]
    return ip.Network.from_frames(flows, directed=True, time="year"), table


def commuting(count, shape="directed", seed=0, scale=30):
    """Poisson flows that fall as d⁻², and are e^0.5 times as large within a team."""
    random = np.random.default_rng(seed)
    nodes = pd.DataFrame(random.random((count, 2)) * 1000, columns=["x", "y"])
    nodes = nodes.assign(id=nodes.index.astype(str), team=nodes.index % 3, kind="a")
    i, j = np.indices((count, count)).reshape(2, -1)
    kept = {
        "directed": i != j,
        "undirected": i < j,
        "bipartite": (i < count // 2) & (j >= count // 2),
    }
    i, j = i[kept[shape]], j[kept[shape]]
    if shape == "bipartite":
        nodes.loc[count // 2 :, "kind"] = "b"
    at, size = nodes[["x", "y"]].to_numpy(), random.lognormal(0, 0.7, count)
    pairs = pd.DataFrame({"source": i, "target": j, "d": np.hypot(*(at[i] - at[j]).T)})
    pairs["same"] = (i % 3 == j % 3) * 1.0
    mean = (
        scale * size[i] * size[j] * np.exp(0.5 * pairs.same) * (np.maximum(pairs.d, 20) / 100) ** -2
    )
    pairs["weight"] = random.poisson(mean)
    links = pairs[["source", "target", "weight"]].assign(
        source_kind="a", target_kind=nodes.kind.iloc[-1]
    )
    return ip.Network.from_frames(links, nodes, directed=shape == "directed")["links"], pairs


def dense_ppml(pairs, features, shape):
    """Newton's method on a dense design, with a column for each zone's effect."""
    effects = [pd.get_dummies(pairs[end]).astype(float) for end in ("source", "target")]
    if shape == "undirected":
        effects = [effects[0].add(effects[1], fill_value=0)]
    x, y = np.column_stack([features, *effects]), pairs.weight.to_numpy()
    fitted = np.linalg.lstsq(x, np.log(y + y.mean()))[0]
    for _ in range(25):
        mean = np.exp(x @ fitted)
        bread = np.linalg.pinv(x.T @ (x * mean[:, None]), 1e-11, hermitian=True)
        step = bread @ x.T @ (y - mean)
        fitted += step / max(np.abs(x @ step).max() / 3, 1)
    influence, count = (x * (y - mean)[:, None]) @ bread, features.shape[1]
    errors = np.sqrt((influence**2).sum(axis=0) * len(y) / (len(y) - np.linalg.matrix_rank(x)))
    return fitted[:count], errors[:count], mean


def test_the_trade_table(trade, reference):
    (network, table), known = trade, json.loads((reference / "gravity.json").read_text())
    for key, data in ("2006", network["links_2006"]), ("all six years", network):
        flows = ip.gravity(data, covariates=TERMS, pairs=table)
        found = flows.coefficients.set_index("term")[["estimate", "robust_se"]]
        np.testing.assert_allclose(found, pd.DataFrame(known[key]).T.loc[TERMS], atol=1e-6)
        assert (flows.coefficients.se > flows.coefficients.robust_se).all()
    assert (flows.link_count, len(flows.zeros)) == (25689, 2463)
    both = pd.concat([flows.links, flows.zeros])
    for end in ("source", "target"):
        margins = both.groupby(["layer", end])[["observed", "expected"]].sum()
        np.testing.assert_allclose(margins.expected, margins.observed, rtol=1e-6)
    zeros = flows.zeros.query("layer == 'links_1990'")
    found = flows.expected_flow(zeros.source, zeros.target, "links_1990")
    np.testing.assert_array_equal(found, zeros.expected)
    # pyfixest 0.60, with errors clustered by the unordered pair.
    clustered = ip.gravity(network, covariates=TERMS, pairs=table, errors="clustered").coefficients
    np.testing.assert_allclose(clustered.se, [0.032135, 0.084414, 0.077693, 0.117997], atol=1e-6)


@pytest.mark.parametrize("model", ["power", "exponential", "binned"])
def test_against_a_dense_regression(shape, model):
    layer, pairs = commuting(24, shape)
    options = {"min_distance": 20, "bins": [200, 500], "errors": "robust"}
    flows = ip.gravity(layer, model, covariates="same(team)", **options)
    estimates, errors = flows.coefficients.estimate, flows.coefficients.se
    decay = np.log(np.maximum(pairs.d, 20)) if model == "power" else pairs.d / 1
    if model == "binned":
        others = flows.w.query("w != 1")
        decay = np.column_stack(
            [pairs.d.between(*edges) for edges in others[["lower", "upper"]].values]
        )
        estimates, errors = np.r_[estimates, np.log(others.w)], np.r_[errors, others.log_w_se]
    known = dense_ppml(pairs, np.column_stack([pairs.same, decay]), shape)
    found = estimates, errors, flows.expected_flow(pairs.source, pairs.target)
    for ours, theirs in zip(found, known, strict=True):
        np.testing.assert_allclose(ours, theirs, rtol=1e-4)


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ("directed", {"model": "power"}),
        ("undirected", {"model": "binned", "bins": 5}),
        ("bipartite", {"model": "exponential", "covariates": "same(team)"}),
    ],
)
def test_too_many_pairs_to_list(shape, options, monkeypatch):
    layer, _ = commuting(720 if shape == "bipartite" else 500, shape, scale=0.1)
    listed = ip.gravity(layer, **options)
    monkeypatch.setattr(zones, "MOST_LISTED_PAIRS", 0)
    summed = ip.gravity(layer, **options)
    np.testing.assert_allclose(summed.links.expected, listed.links.expected, rtol=1e-4)
    assert summed.pair_count == listed.pair_count
    np.testing.assert_allclose(summed.coefficients.se, listed.coefficients.se, rtol=0.06)
    if "bins" in options:
        np.testing.assert_allclose(summed.w.log_w_se, listed.w.log_w_se, rtol=0.06)


def test_intervals_cover():
    tables = [
        ip.gravity(commuting(40, seed=seed)[0], "power", covariates="same(team)", min_distance=20)
        for seed in range(40)
    ]
    table = pd.concat(flows.coefficients.assign(truth=[0.5, -2]) for flows in tables)
    assert (abs(table.estimate - table.truth) < 1.96 * table.se).mean() >= 0.9


def test_intervals_cover_where_years_repeat_a_pairs_noise(trade):
    table = trade[1].query("year > 1994 and source < 'J' and target < 'J'")
    pair = table.groupby(["source", "target"]).ngroup().to_numpy()
    random, misses = np.random.default_rng(0), []
    for _ in range(30):
        size = np.exp(random.normal(0, 1, pair.max() + 1))
        weight = (table.dist / 1000) ** -0.8 * size[pair] * random.gamma(20, 1, len(table))
        flows = table[["year", "source", "target"]].assign(weight=weight)
        years = ip.Network.from_frames(flows, directed=True, time="year")
        found = ip.gravity(years, covariates="log(dist)", pairs=table).coefficients.iloc[0]
        misses.append(abs(found.estimate + 0.8) / found[["se", "robust_se"]].to_numpy(float))
    covered, by_robust = (np.array(misses) < 1.96).mean(axis=0)
    assert covered >= 0.9 > by_robust


def test_the_unit_of_flows_and_of_covariates_changes_nothing():
    layer, pairs = commuting(20)
    plain = ip.gravity(layer, "degree", covariates="time", pairs=pairs.assign(time=pairs.d))
    plain = plain.coefficients
    heavy = layer.keep(slice(None), weight=layer.weight * 1e-30)
    scaled = ip.gravity(
        heavy, "degree", covariates="d * 1e9 + 1e13", pairs=pairs[::-1]
    ).coefficients
    np.testing.assert_allclose(scaled[["estimate", "se"]] * 1e9, plain[["estimate", "se"]], 1e-5)


def test_short_flights_are_no_longer_overrated(real_data):
    folder = real_data / "us-passengers"
    options = {"directed": True, "duplicates": "sum", "columns": {"weight": "passengers"}}
    layer = ip.read_network(folder / "segments.csv.gz", folder / "airports.csv", **options)["links"]
    flows = ip.gravity(layer, bins=[100, 300, 1000, 3000], skip_unplaced=True)
    placed = layer.nodes.dropna(subset="lat")
    i, j = np.indices((len(placed),) * 2).reshape(2, -1)
    lat, lon = np.radians(placed[["lat", "lon"]].to_numpy().T)
    cosine = np.sin(lat[i]) * np.sin(lat[j]) + np.cos(lat[i]) * np.cos(lat[j]) * np.cos(
        lon[i] - lon[j]
    )
    short = cosine > np.cos(100 / 6371.0088)
    expected = flows.expected_flow(placed.id.iloc[i[short]], placed.id.iloc[j[short]])
    assert expected.sum() == pytest.approx(flows.w.flow[0], rel=1e-5)
    assert flows.skipped_links == flows.links.expected.isna().sum() == 97


def test_refusals(trade):
    layer, pairs = commuting(20, scale=3)
    pairs = pairs.assign(size=pairs.source * 1.0, closed=(pairs.weight == 0) & (pairs.d > 500))
    with pytest.raises(ip.InputError, match="model='degree'"):
        ip.gravity(layer, covariates="log(d)", pairs=pairs)
    with pytest.raises(ip.FitError, match="coefficient for 'size'"):
        ip.gravity(layer, "power", covariates="size", pairs=pairs)
    with pytest.raises(ip.FitError, match="'closed' has no finite"):
        ip.gravity(layer, "power", covariates="closed", pairs=pairs)
    with pytest.raises(ip.InputError, match="0 or more"):
        ip.gravity(layer.keep(slice(None), weight=-layer.weight))
    network, table = trade
    with pytest.raises(ip.InputError, match="No row of pairs is for layer 'links_1986'"):
        ip.gravity(network, pairs=table[table.year > 1986])


def test_the_example_prints_the_trade_table(capsys):
    runpy.run_path(Path(__file__).parents[3] / "examples" / "trade.py")
    printed = capsys.readouterr().out
    assert all(value in printed for value in ("-0.841", "0.437", "0.247", "-0.222", "robust_se"))


def test_a_sample_steers_a_fit_in_which_close_zones_hold_each_others_flow(monkeypatch):
    random, count = np.random.default_rng(0), 1500
    source = random.integers(count, size=3 * count)
    target = (source + 1 + 3 * random.pareto(2, len(source))).astype(int) % count
    links = pd.DataFrame({"source": source, "target": target})
    nodes = pd.DataFrame({"id": range(count), "x": np.sort(random.random(count)) * 1000, "y": 0})
    net = ip.Network.from_frames(links, nodes, duplicates="sum")
    listed = ip.gravity(net, "power")
    monkeypatch.setattr(zones, "MOST_LISTED_PAIRS", 0)
    sampled = ip.gravity(net, "power")
    assert sampled.iterations < 40
    assert sampled.delta == pytest.approx(listed.delta, abs=1e-5)
