import json

import numpy as np
import pandas as pd
import pytest

import interplex as ip


@pytest.fixture(scope="module")
def carriers(db):
    network = ip.datasets.us_airlines().select(["F9", "WN"])
    db.save("carriers", network)
    return network


def test_fit_and_sample(db, cli, carriers):
    total = json.loads(cli("fit", "carriers", "--model", "power", "--json"))
    fits = ip.fit(carriers, "power")
    assert total["entropy"] == pytest.approx(fits.entropy)
    whole = db.result("carriers", "power_total", expect=ip.NetworkFit)
    assert whole.entropy == pytest.approx(fits.entropy) and whole["WN"].name == "power"
    stored = db.query(
        "MATCH (a:Node {dataset: 'carriers'})-[r:WN]->(b) RETURN a.id AS a, b.id AS b, r.p AS p"
    )
    np.testing.assert_allclose(stored.p, fits["WN"].probability(stored.a, stored.b), rtol=1e-9)

    cli("sample", "carriers", "-n", 3, "--seed", 4)
    back = db.result("carriers", "power_samples", layer="WN")
    assert [set(one.keys) for one in back] == [set(one.keys) for one in fits["WN"].sample(3, 4)]


def test_a_total_comes_back_with_its_own_fits_or_with_none(db, cli, carriers, tmp_path):
    db.save("totals", carriers)
    fits = ip.NetworkFit(
        {
            "F9": ip.fit(carriers["F9"], "cost", cost=np.sqrt),
            "WN": ip.fit(carriers["WN"], "degree"),
        },
        {"AA": "It has no links."},
    )
    db.write("totals", fits, ip.fit(carriers["WN"], "degree", name="twin"))
    back = db.result("totals", fits.name, cost=np.sqrt)
    assert back.name == fits.name and back.left_out.equals(fits.left_out)
    assert set(back.sample(1, 3)[0]["F9"].keys) == set(fits.sample(1, 3)[0]["F9"].keys)
    assert "Wrote" in cli("export", "totals", tmp_path / "total.csv", "--result", fits.name)
    db.write("totals", ip.fit(carriers["F9"], "cost", cost="d"))
    left = db.result("totals", fits.name)
    assert type(left) is ip.Result and left.entropy == fits.entropy


def test_correlated_layers_come_back_together(db, cli, carriers):
    cli("fit", "carriers", "--model", "degree", "--correlated")
    joint = ip.fit(carriers, "degree", correlated=["F9", "WN"])
    for name in joint:
        back = db.result("carriers", "degree_correlated", layer=name)
        assert set(back.draw(2).keys) == set(joint[name].draw(2).keys)


def test_generate_adds_a_layer(db, cli, carriers):
    cli("generate", "carriers", "--layer", "made", "--degrees", 4, "--d0", 500, "--seed", 1)
    assert len(db.pull("carriers")["made"]) == pytest.approx(514 * 2, rel=0.1)
    db.remove_layer("carriers", "made")


def test_india_from_files_to_queries(db, cli, real_data):
    folder = real_data / "india"
    links = [f"{name}={folder / name}.csv" for name in ("rail", "flights", "access")]
    nodes = [f"--nodes={kind}={folder / kind}s.csv" for kind in ("station", "airport")]
    cli("load", "all-india", *links, *nodes)
    cli("fit", "all-india")
    cli("sample", "all-india", "-n", 1, "--seed", 1)
    query = (
        "MATCH (:Node {dataset: 'all-india'})-[r:NULL_LINK]->() "
        "RETURN r.layer AS layer, count(r) AS links"
    )
    drawn = db.query(query).set_index("layer").links.to_dict()
    assert drawn == pytest.approx({"rail": 15893, "flights": 179, "access": 7927}, rel=0.02, abs=30)
    db.drop("all-india")


def test_a_matrix_of_distances_is_given_again(cli, carriers, tmp_path):
    nodes = carriers["F9"].nodes.set_index("id")
    gaps = np.abs(np.subtract.outer(*[nodes.lon.to_numpy()] * 2))
    pd.DataFrame(gaps, nodes.index, nodes.index).to_csv(path := tmp_path / "gaps.csv")
    chosen = "carriers", "--layer", "F9"
    cli("fit", *chosen, "--model", "exponential", "--distances", path, "--name", "east")
    assert "space=" in cli("sample", *chosen, "--fit", "east", code=1)
    drawn = json.loads(cli("sample", *chosen, "--fit", "east", "--distances", path, "--json"))
    assert drawn["mean_links"] == pytest.approx(len(carriers["F9"]), rel=0.1)


def test_covariates_from_the_command_line_to_samples_and_staleness(db, cli, tmp_path):
    network = ip.datasets.us_airlines().select(["F9", "WN"])
    nodes = network.nodes.assign(zone=(network.nodes.lon // 15).astype(int))
    network = network.with_nodes(nodes[["id", "zone"]])
    db.save("zones", network)
    layer = network["F9"]
    members = layer.members()
    i, j = (members[side] for side in np.triu_indices(len(members), 1))
    pairs = layer.pair_frame(i, j).assign(fare=np.random.default_rng(0).random(len(i)).round(3))
    pairs.to_csv(path := tmp_path / "pairs.csv", index=False)
    terms = ["same(zone)", "linked(WN)", "fare"]
    fit = ip.fit(layer, "power", covariates=terms, pairs=pairs, network=network)

    asked = [f"--covariate={term}" for term in terms]
    shown = cli("fit", "zones", "--layer=F9", "--model=power", *asked, "--pairs", path, "--json")
    estimates = [row["estimate"] for row in json.loads(shown)["coefficients"]]
    assert estimates == pytest.approx(fit.coefficients.estimate.tolist(), rel=1e-5)
    cli("sample", "zones", "-n", 2, "--seed", 1)
    drawn = db.result("zones", "power_covariates_samples", layer="F9")
    assert len(drawn[1]) == len(fit.draw(1, 1))

    db.query("MATCH (n:Node {dataset: 'zones', id: 'DEN'}) SET n.zone = 0", write=True)
    assert db.results("zones").stale.all()
    db.drop("zones")
