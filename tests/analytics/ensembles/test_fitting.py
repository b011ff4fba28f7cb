import json
import pickle
from dataclasses import replace

import numba
import numpy as np
import pandas as pd
import pytest

import interplex as ip
from interplex.analytics.ensembles.fitted.fit import Fit
from interplex.core.nodes import NodeSet
from interplex.core.spaces import link_distances

REFERENCE_OPTIONS = {"bins": np.geomspace(1, 2000, 19), "min_distance": 0.1}


@pytest.fixture(scope="module")
def india(real_data):
    folder = real_data / "india"
    return ip.read_network(
        {
            "rail": (folder / "rail.csv", "station"),
            "flights": (folder / "flights.csv", "airport"),
            "access": (folder / "access.csv", "station", "airport"),
        },
        nodes={"station": folder / "stations.csv", "airport": folder / "airports.csv"},
    )


def with_columns(layer, **columns):
    nodes = NodeSet(layer.source_kind, layer.sources.table.assign(**columns))
    return replace(layer, sources=nodes, targets=nodes)


@pytest.mark.parametrize("layer", ["rail", "flights", "access"])
def test_reference_values(india, reference, layer):
    for model, known in json.loads((reference / "ensembles.json").read_text())[
        f"india {layer}"
    ].items():
        fit = ip.fit(india[layer], model, **REFERENCE_OPTIONS)
        assert fit.residual <= 1e-6
        assert fit.entropy == pytest.approx(known["entropy"], rel=1e-6)
        if model in ("power", "exponential"):
            assert (fit.delta_ml or fit.d0_ml) == pytest.approx(
                known.get("delta") or known["d0_km"], 1e-5
            )
        if model == "binned":
            assert fit.w.links.tolist() == known["links_per_bin"]
            np.testing.assert_allclose(fit.w.w_ml, known["w_over_w_of_fullest_bin"], rtol=1e-4)


def test_nearest_neighbour_links_have_no_finite_decay(india):
    ranking = ip.compare(india["access"])
    assert ranking.models.name.tolist() == ["binned", "degree"]
    assert ranking.skipped.cause.str.contains("no finite decay").all()
    assert ranking.fits["binned"].residual <= 1e-6
    assert ranking.fits["binned"].degenerate


def test_fits_near_a_boundary_converge_on_the_flights_of_the_world(real_data):
    network = ip.read_network(real_data / "openflights")
    fit = ip.fit(ip.aggregate(network.to_undirected()), "binned", blocks="country")
    assert fit.residual <= 1e-6
    assert fit.iterations < 60
    # Some of this airline's dyads are so certain that 1 - p rounds to 0.
    assert ip.fit(network["PS"]).reciprocity


@pytest.mark.parametrize("tol", [1e-2, 1e-6])
def test_a_star_leaves_the_decay_undetermined(tol):
    nodes = pd.DataFrame({"id": list("habcd"), "x": [0, 1, 2, 4, 9], "y": [0, 3, 1, 2, 0]})
    star = ip.Network.from_frames(pd.DataFrame({"source": "h", "target": list("abcd")}), nodes)
    with pytest.raises(ip.FitError, match="no finite decay"):
        ip.fit(star["links"], "power", tol=tol)
    assert ip.fit(star["links"], "binned").entropy < 1e-3


def test_boundary_degrees(cases):
    folder = cases / "maxent-boundary-degrees"
    fit = ip.fit(
        ip.read_network(folder / "links.csv", nodes=folder / "nodes.csv")["links"], "degree"
    )
    p = fit.probability(["hub", "hub", "b", "a", "lone", "a", "c"], list("adcdabd"))
    np.testing.assert_allclose(p, [1, 1, 1, 0, 0, 0.5, 0.5], atol=1e-6)
    assert fit.theta["lone"] == 0
    assert fit.entropy == pytest.approx(4 * np.log(2), abs=1e-4)
    samples = fit.sample(200, seed=1)
    assert {len(one.nodes) for one in samples} == {6}
    assert {len(one) for one in samples} == {5, 6, 7, 8, 9}


@pytest.mark.parametrize("scale", [1, 1000])
def test_fractional_weights(cases, scale):
    layer = ip.read_network(cases / "maxent-fractional-weights" / "links.csv")["links"]
    with pytest.raises(ip.InputError, match=r"not whole numbers: '0.01', '0.04'"):
        ip.fit(layer, "degree", weighted="integer")
    fit = ip.fit(replace(layer, weight=layer.weight * scale), "degree", weighted="real")
    assert fit.probability("r1", "r4") == pytest.approx(0.4)
    assert fit.expected_weight("r1", "r4") == pytest.approx(0.01 * scale)
    assert fit.nodes.beta.tolist() == pytest.approx([20 / scale] * 6)
    tails = fit.weight_tail("r1", ["r2", "r3"], [0.04 * scale, 0.01 * scale])
    assert tails == pytest.approx([0.080759, 0.268128], abs=1e-6)
    coin = -0.4 * np.log(0.4) - 0.6 * np.log(0.6)
    assert fit.entropy == pytest.approx(15 * coin + 6 * (1 - np.log(40 / scale)))
    assert fit.log_likelihood == pytest.approx(-fit.entropy)
    assert fit.sample(400, seed=1).links.weight.mean() == pytest.approx(0.025 * scale, rel=0.08)


@pytest.mark.parametrize("count", [60, 900])
@pytest.mark.parametrize("model", ["degree", "binned", "power", "exponential"])
def test_constraints_hold_by_exact_sums(toolkit, shape, model, count):
    layer = toolkit.random_layer(count, 3, shape)
    fit = ip.fit(layer, model, blocks="team", reciprocity=False)
    i, j, linked = toolkit.all_pairs(layer)
    miss, d = fit.pair_probability(i, j) - linked, toolkit.distances(layer, i, j)
    assert np.abs(toolkit.end_sums(layer, i, j, miss)).max() < 1.01e-6
    red = (layer.sources.table.team == "red").to_numpy()[i]
    assert abs(miss[red & (layer.targets.table.team == "red").to_numpy()[j]].sum()) < 1.01e-6
    if model == "binned":
        bins = np.digitize(d, fit.w.lower[1:])
        assert np.abs(np.bincount(bins, miss)).max() < 1.01e-6
        both_linked = (layer.role_degrees[0][i] > 0) & (layer.role_degrees[1][j] > 0)
        assert fit.w.pairs.tolist() == np.bincount(bins, both_linked).tolist()
    elif model != "degree":
        cost = np.log(np.maximum(d, fit.min_distance)) if model == "power" else d
        assert abs(miss @ cost) <= 1.01e-6 * abs(linked @ cost)


@pytest.mark.parametrize(("count", "model"), [(40, "power"), (800, "power"), (800, "degree")])
@pytest.mark.parametrize("weights", ["integer", "real"])
def test_strengths_hold_by_exact_sums(toolkit, shape, weights, count, model):
    layer = toolkit.random_layer(count, 1, shape, weights=weights)
    fit = ip.fit(layer, model, weighted=True)
    i, j, linked = toolkit.all_pairs(layer)
    ids = layer.sources.ids[i], layer.targets.ids[j]
    assert fit.weights == weights
    assert np.abs(toolkit.end_sums(layer, i, j, fit.probability(*ids) - linked)).max() < 1.01e-6
    strengths = toolkit.end_sums(layer, layer.source, layer.target, layer.weight)
    np.testing.assert_allclose(
        toolkit.end_sums(layer, i, j, fit.expected_weight(*ids)), strengths, 1.01e-6
    )


@pytest.mark.parametrize("model", ["binned", "power", "exponential"])
def test_theta_and_w_give_the_probabilities(toolkit, model):
    layer = toolkit.random_layer(80, 2)
    fit, (i, j, _) = ip.fit(layer, model), toolkit.all_pairs(layer)
    d, theta = toolkit.distances(layer, i, j), fit.theta.to_numpy()
    if model == "binned":
        w = fit.w.w_ml.to_numpy()[np.digitize(d, fit.w.lower[1:])]
        assert fit.w.w[fit.w.links.idxmax()] == 1
    else:
        w = np.exp(-d / fit.d0_ml) if fit.d0 else np.maximum(d, fit.min_distance) ** -fit.delta_ml
    x = theta[i] * theta[j] * w
    np.testing.assert_allclose(fit.pair_probability(i, j), x / (1 + x), rtol=1e-9)


def test_distances_on_an_edge_fall_in_the_upper_bin():
    nodes = pd.DataFrame({"id": range(700), "x": np.arange(700) * 0.1})
    links = pd.DataFrame({"source": [*range(699), *range(0, 690, 7)]})
    links["target"] = links.source + np.where(links.index < 699, 1, 3)
    fit = ip.fit(ip.Network.from_frames(links, nodes)["links"], bins=[0.1, 0.3, 0.5])
    assert fit.w.links.tolist() == [0, 699, 99, 0]
    assert fit.w.pairs.tolist()[:3] == [0, 699 + 698, 697 + 696]


@pytest.mark.parametrize("count", [50, 600])
def test_spaces_agree_with_their_matrices(toolkit, count):
    random = np.random.default_rng(0)
    layer = toolkit.random_layer(count, dimensions=2)
    layer = with_columns(layer, u=random.random(count), v=random.random(count))
    table = layer.sources.table

    def steps(columns):
        points = table[columns].to_numpy()
        return np.abs(points[:, None] - points)

    wrapped = np.minimum(steps(["x", "y"]), 100 - steps(["x", "y"]))
    four = ["x", "y", "u", "v"]
    for options, gaps in [({"box": 100}, wrapped), ({"space": four}, steps(four))]:
        matrix = pd.DataFrame(np.linalg.norm(gaps, axis=2), table.id, table.id)
        shuffled = matrix.sample(frac=1, random_state=1)
        direct, given = ip.fit(layer, "power", **options), ip.fit(layer, "power", space=shuffled)
        assert direct.delta_ml == pytest.approx(given.delta_ml, rel=1e-5)
        assert direct.delta_ml_se == pytest.approx(given.delta_ml_se, rel=0.01)


@pytest.mark.parametrize("count", [80, 700])
@pytest.mark.parametrize("model", ["binned", "power"])
def test_chromosomes_are_a_class_apart(toolkit, model, count):
    layer = toolkit.random_layer(count)
    table = layer.sources.table
    layer = with_columns(layer, chromosome=(table.y // 25).astype(str), position=table.x * 1e6)
    fit, (i, j, linked) = ip.fit(layer, model, space="chromosome"), toolkit.all_pairs(layer)
    chromosome = (table.y // 25).to_numpy()
    apart = chromosome[i] != chromosome[j]
    assert fit.pair_probability(i, j)[apart].sum() == pytest.approx(linked[apart].sum(), abs=2e-6)
    w_apart = fit.w.w_ml.iloc[-1] if model == "binned" else fit.w_apart
    x = fit.theta.to_numpy()[i[apart]] * fit.theta.to_numpy()[j[apart]] * w_apart
    np.testing.assert_allclose(fit.pair_probability(i[apart], j[apart]), x / (1 + x), rtol=1e-9)


@pytest.mark.parametrize(
    ("model", "name", "value"), [("power", "delta", 3.0), ("exponential", "d0", 1.2)]
)
def test_a_planted_decay_is_recovered_within_its_error(model, name, value):
    points = np.random.default_rng(0).random((1500, 2)) * 40
    degrees = np.random.default_rng(1).pareto(3, 1500) * 4 + 2
    planted = ip.generate(points, model, degrees=degrees, **{name: value})
    fits = [ip.fit(one, model, min_distance=planted.min_distance) for one in planted.sample(12, 1)]
    for estimate in (f"{name}_ml", name):
        found, errors = np.array(
            [[f.summary[estimate], f.summary[f"{estimate}_se"]] for f in fits]
        ).T
        assert 0.4 < found.std(ddof=1) / errors.mean() < 1.7
    assert (np.abs(found - value) < 3 * errors).all()
    assert abs(found.mean() - value) < errors.mean()


def test_the_tail_of_w_shows_a_planted_exponent():
    points = np.random.default_rng(0).random((3000, 2)) * 55
    fit = ip.fit(ip.generate(points, "power", degrees=20, delta=3).draw(1), "binned")
    tail = fit.tail(lower=2)
    assert tail["tail_delta"] == pytest.approx(3, abs=0.1)
    assert tail["tail_from"] >= 2
    assert fit.tail_delta == pytest.approx(3, abs=0.15)


def test_generation_meets_degrees_and_total_cost(toolkit):
    random = np.random.default_rng(0)
    degrees = random.uniform(0.5, 8, 800)
    fit = ip.generate(random.random((800, 2)), "exponential", degrees=degrees, total_cost=120.0)
    i, j, _ = toolkit.all_pairs(fit.layer)
    p = fit.pair_probability(i, j)
    np.testing.assert_allclose(toolkit.end_sums(fit.layer, i, j, p), degrees, atol=1.01e-6, rtol=0)
    assert p @ toolkit.distances(fit.layer, i, j) == pytest.approx(120, rel=1.01e-6)
    with pytest.raises(ip.FitError):
        ip.generate(random.random((30, 2)), "exponential", degrees=8, total_cost=0.1)


def test_comparison_finds_the_planted_model():
    points = np.random.default_rng(0).random((400, 2)) * 20
    layer = ip.generate(points, "exponential", degrees=12, d0=1.0).draw(1)
    ranking = ip.compare(layer)
    table, best = ranking.models.set_index("name"), ranking.fits["exponential"]
    assert ranking.best_by_bic == "exponential"
    assert table.parameters["exponential"] == table.parameters["degree"] + 1 == 401
    assert table.aic["exponential"] == pytest.approx(2 * 401 - 2 * best.log_likelihood)
    assert table.explained["exponential"] == pytest.approx(
        1 - best.entropy / table.entropy["degree"]
    )


def test_a_network_sums_its_layers(airlines):
    fits = ip.fit(airlines, {"AA": "degree", "WN": "power"})
    assert fits.entropy == fits["AA"].entropy + fits["WN"].entropy
    [drawn] = fits.sample(1, seed=3)
    assert drawn["WN"].links.equals(fits["WN"].draw(3).links)


def test_samples_of_a_large_layer_keep_degrees_and_lengths():
    points = np.random.default_rng(0).random((25_000, 2)) * 160
    made = ip.generate(points, "exponential", degrees=6, total_cost=150_000, tol=1e-3)
    samples = made.sample(8, seed=1)
    degrees = np.mean([one.degrees["node"] for one in samples], axis=0)
    assert degrees.mean() == pytest.approx(6, rel=0.005)
    assert degrees.var() < 6 / 8
    lengths = [link_distances(one).sum() for one in samples]
    assert np.mean(lengths) == pytest.approx(150_000, rel=0.006)
    assert len(set(samples[0].keys)) == len(samples[0])


def test_threads_change_nothing(toolkit):
    layer, outcomes, threads = toolkit.random_layer(2500), [], numba.get_num_threads()
    for count in (1, threads):
        numba.set_num_threads(count)
        fit = ip.fit(layer, "power")
        outcomes.append((fit.theta.tolist(), fit.sample(3, seed=5).links.to_numpy().tolist()))
    assert outcomes[0] == outcomes[1]


@pytest.mark.parametrize(
    "options",
    [
        {"model": "binned", "blocks": "team"},
        {"model": "power", "weighted": True},
        {"model": "blocks", "blocks": {f"n{k}": k % 2 for k in range(60)}},
        {"model": "cost", "cost": np.sqrt},
    ],
)
def test_a_record_comes_back_whatever_the_order_of_nodes(toolkit, shape, options):
    layer = toolkit.random_layer(60, 1, shape, weights="real")
    fit = pickle.loads(pickle.dumps(ip.fit(layer, **options)))
    record = replace(fit.record(), options=json.loads(json.dumps(fit.record().options)))
    links = layer.links.assign(source_kind=layer.source_kind, target_kind=layer.target_kind)
    shuffled = ip.Network.from_frames(links[::-1], layer.nodes[::-1], layer.directed)["links"]
    given = {"cost": np.sqrt} if "cost" in options else {}
    back = Fit.from_record(replace(record, inputs=(shuffled,)), **given)
    ids = links.source, links.target[::-1]
    np.testing.assert_allclose(back.probability(*ids), fit.probability(*ids), rtol=1e-12)
    assert Fit.from_record(record, **given).draw(1).links.equals(fit.draw(1).links)


def test_a_record_refuses_other_costs_and_blocks(toolkit):
    layer = toolkit.random_layer(60)
    record = ip.fit(layer, "cost", cost=np.sqrt, blocks="team").record()
    with pytest.raises(ip.InputError, match="pass cost="):
        Fit.from_record(record)
    with pytest.raises(ip.StaleError):
        Fit.from_record(record, cost=np.cbrt)
    moved = with_columns(layer, team=np.roll(layer.sources.table.team, 1))
    with pytest.raises(ip.StaleError):
        Fit.from_record(replace(record, inputs=(moved,)), cost=np.sqrt)


def test_a_formula_is_a_cost_that_needs_no_giving_again(toolkit):
    layer = toolkit.random_layer(60)
    back = Fit.from_record(ip.fit(layer, "cost", cost="-2 * log(max(d, 3)^0.5)").record())
    assert -back.cost_rate == pytest.approx(ip.fit(layer, "power", min_distance=3).delta)


def test_nodes_without_a_position(toolkit):
    layer = toolkit.random_layer(60)
    layer = with_columns(layer, x=layer.sources.table.x.where(layer.sources.ids != "n7"))
    with pytest.raises(ip.InputError, match="no position: 'n7'"):
        ip.fit(layer, "power")
    fit = ip.fit(layer, "power", skip_unplaced=True)
    assert fit.skipped_links == layer.degrees["a"][7] == fit.links.p.isna().sum()


@pytest.mark.parametrize("model", ["degree", "binned", "sparse"])
def test_an_empty_layer(toolkit, shape, model):
    layer = toolkit.random_layer(10, shape=shape).keep(np.empty(0, int))
    fit = ip.fit(layer, model)
    assert (fit.entropy, len(fit.draw(1)), len(fit.predict().links)) == (0, 0, 0)
    assert not fit.record().node_values[0].frame().filter(like="theta").to_numpy().any()


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"model": "gravity"}, ip.InputError, "must be one of"),
        ({"bins": [5, 3]}, ip.InputError, "rising"),
        ({"bins": 10**9}, ip.InputError, "at most 1,000 bins"),
        ({"tol": 0}, ip.InputError, "above 0"),
        ({"tol": 1e-30}, ip.FitError, "missed its tolerance"),
        ({"model": "sparse"}, ip.InputError, "structural cutoff"),
        ({"blocks": "colour"}, ip.InputError, "no column 'colour'"),
        ({"model": "cost", "cost": "__import__('os').getcwd()"}, ip.InputError, "cost as text"),
        ({"model": "cost", "cost": "d.real"}, ip.InputError, "cost as text"),
        ({"model": "cost", "cost": "sqrt(d, d)"}, ip.InputError, "cost as text"),
        ({"box": 10}, ip.InputError, "Euclidean"),
        ({"model": "cost", "cost": lambda d: d * np.nan}, ip.InputError, "not finite"),
    ],
)
def test_refusals(airlines, options, error, message):
    with pytest.raises(error, match=message):
        ip.fit(airlines["WN"], **options)


def test_real_weights_fit_where_two_rates_nearly_cancel():
    truth = ip.fit(ip.datasets.us_airlines()["F9"], "degree", weighted="real")
    for index in (0, 3, 12, 14):
        layer = truth.draw(1, index)
        fit, ids = ip.fit(layer, "degree", weighted="real"), layer.sources.ids
        strengths = sum(layer.end_sums(layer.weight))
        for node in np.flatnonzero(strengths)[::7]:
            expected = fit.expected_weight(ids[[node]], ids).sum()
            assert expected == pytest.approx(strengths[node], rel=2e-6)


def test_strengths_that_no_rates_can_keep_are_refused_with_the_cause():
    leaves, ring = np.arange(1, 200), np.arange(60, 200)
    links = pd.DataFrame(
        {"source": np.r_[0 * leaves, ring], "target": np.r_[leaves, np.roll(ring, 1)]}
    )
    links["weight"] = np.ceil(np.random.default_rng(0).lognormal(size=len(links)))
    with pytest.raises(ip.FitError, match="no rates of weights keep these strengths"):
        ip.fit(ip.Network.from_frames(links)["links"], "degree", weighted=True)
