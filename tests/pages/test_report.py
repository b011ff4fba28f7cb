import itertools
import json
import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import interplex as ip
from interplex.plots.report.contents import Contents
from interplex.plots.report.findings import findings
from interplex.plots.report.methods import methods
from interplex.plots.report.page import render
from interplex.plots.report.tables import as_cells, result_tables
from interplex.reporting import read_contents


@pytest.fixture(scope="module")
def address(db, square, markup, tmp_path_factory):
    fits = ip.fit(square, model="degree")
    db.save("report-square", square)
    test = ip.null_test(fits[markup], len, samples=19, seed=1, name="sizes")
    db.write("report-square", fits, ip.overlap(square, fits), test, fits[markup].predict(2))
    return ip.report(db, "report-square", tmp_path_factory.mktemp("report") / "r.html").as_uri()


def test_names_stay_text_and_the_page_fits_390_pixels(visit, address, markup):
    tab = visit(address, phone=True)
    tab.rest()
    assert tab.title() == "report-square · Interplex report"
    assert f"The largest layer is {markup}, with 6 links." in tab.inner_text("#findings")
    assert tab.locator(".layers span").all_text_contents() == [markup, "other"]
    widths = tab.locator("img").evaluate_all("all => all.map(image => image.naturalWidth)")
    assert len(widths) == tab.locator("figure").count() == 6 and all(widths)
    assert tab.evaluate("() => document.documentElement.scrollWidth") == 390
    assert "seed = 1" in tab.inner_text("#methods")


def test_the_policy_refuses_any_other_script(browser, address):
    page = browser.new_page()
    page.goto(address)
    policy = page.get_attribute("meta[http-equiv]", "content")
    page.evaluate(
        "() => document.body.append("
        "Object.assign(document.createElement('script'), {text: 'document.title = 1'}))"
    )
    assert policy.startswith("default-src 'none'; img-src data:;") and page.title() != "1"
    page.close()


def test_the_code_that_is_copied_gives_each_table(visit, address, db):
    tab = visit(address)
    tables = tab.locator(".table").all()
    assert len(tables) > 10
    tables[0].locator("summary").click()
    tables[0].get_by_role("button", name="Copy").click()
    assert (
        tab.evaluate("() => navigator.clipboard.readText()")
        == tables[0].locator("pre").text_content()
    )
    for table in tables:
        code = table.locator("pre").text_content()
        if code.startswith(":param"):
            head, query = code.split("\n", 1)
            given = db.query(f"RETURN {head.removeprefix(':param ')[:-1]} AS map")["map"][0]
            rows = db.query(query, given)
        else:
            rows = eval(code.replace("ip.connect()", "db", 1))
        shown = json.loads(table.locator("script").text_content())["rows"]
        assert as_cells(rows.dropna(axis=1, how="all"))["rows"] == shown
        assert table.locator("tbody tr").count() == len(rows)


def test_stale_results_are_named_and_left_out(db, cli, square, markup, tmp_path):
    db.save("report-stale", square)
    blocks = ip.fit(square[markup], "degree", blocks="side", name="by_side")
    db.write("report-stale", ip.fit(square["other"], "degree", name="before"), blocks)
    db.query("MATCH ({dataset: 'report-stale', id: 'd'})-[r:OTHER]-() DELETE r", write=True)
    db.query("MATCH (n:Node {dataset: 'report-stale'}) REMOVE n.side", write=True)
    written = json.loads(cli("report", "report-stale", "-o", tmp_path / "r.html", "--json"))
    text = (tmp_path / "r.html").read_text("utf-8")
    assert written["bytes"] == len(text.encode())
    assert (
        "Left out as stale" in text and text.count("before of other") == text.count("by_side") == 1
    )
    assert '["p",[' not in text and "Fitted ensembles" not in text


def test_only_an_unedited_report_is_replaced(db, cli, square, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    db.save("report/empty", square["other"].keep(slice(0)))
    for _ in range(2):
        assert cli("report", "report/empty").strip().endswith("report_empty.html")
    page = tmp_path / "report_empty.html"
    for mine in (page.read_bytes().replace(b"0 links in 1 layer", b"my own words"), b"mine"):
        page.write_bytes(mine)
        assert "--replace" in cli("report", "report/empty", code=1)
        assert page.read_bytes() == mine
    cli("report", "report/empty", "--replace")
    assert b"0 links in 1 layer" in page.read_bytes()
    assert "no folder" in cli("report", "report/empty", "-o", "nowhere/r.html", code=1)
    assert "Did you mean" in cli("report", "report/emty", code=1)
    assert [path.name for path in tmp_path.iterdir()] == [page.name]


def placed(pairs, x, y):
    nodes = pd.DataFrame({"id": map(str, range(len(x))), "x": x, "y": y})
    links = pd.DataFrame(pairs, columns=["source", "target"]).astype(str)
    return ip.Network.from_frames(links, nodes)


GRID = np.array(list(itertools.product(range(5), repeat=2)))
DEGENERATE = {
    "lattice": (
        [
            (a, b)
            for a, b in itertools.combinations(range(25), 2)
            if abs(GRID[a] - GRID[b]).sum() == 1
        ],
        *GRID.T,
    ),
    "one-link": ([(0, 1)], [0, 1], [0, 1]),
    "one-point": ([(0, 1), (1, 2), (2, 3), (3, 4), (0, 2)], [3] * 5, [3] * 5),
}


@pytest.mark.filterwarnings("ignore::interplex.InterplexWarning", "error::RuntimeWarning")
@pytest.mark.parametrize("case", DEGENERATE)
def test_a_degenerate_network_has_a_report(case, db, visit, tmp_path):
    net = placed(*DEGENERATE[case])
    db.save(f"report-{case}", net)
    db.write(f"report-{case}", fits := ip.fit(net, "binned"))
    ip.plots.decay(fits).figure.savefig(tmp_path / "decay.png")
    tab = visit(ip.report(db, f"report-{case}", tmp_path / "r.html").as_uri())
    tab.rest()
    assert np.isfinite(list(tab.camera().values())).all()
    assert not re.search(r"\b(nan|inf)\b|cannot be drawn", tab.inner_text("main"), re.IGNORECASE)


def test_findings_say_what_explains_the_overlap_and_which_law_is_better():
    net = ip.datasets.us_airlines()
    plain, spatial = ip.fit(net, "degree"), ip.fit(net, "binned")
    results = [ip.overlap(net, plain), ip.overlap(net, spatial), ip.compare(net["WN"])]
    fits = [fit.record() for fit in (*plain.values(), *spatial.values())]
    contents = Contents("airlines", net, fits, [result.record() for result in results])
    text = " ".join(findings(contents))
    assert "distance more than accounts for the excess of 227: it adds 290, or 128% of it" in text
    assert f"{results[0].significant} of the 66 pairs of layers share more" in text
    assert "MQ–OO (81 against 45.6)" in text and "binned" not in text
    assert "An exponential fits better than a power law" in text and text.count("power law") == 1
    assert "one free factor for each band of distance (“binned”)" in methods(contents)


def test_findings_say_that_directed_layers_share_links_of_one_direction(db):
    links = {"source": [*"ABAA"], "target": [*"BACC"], "layer": ["bus", "rail"] * 2}
    db.save("report-directed", ip.Network.from_frames(pd.DataFrame(links), directed=True))
    text = " ".join(findings(read_contents(db, "report-directed")))
    assert "both link the same 1 pair in the same direction" in text


def test_findings_tell_communities_and_what_they_stand_for():
    cliques = [pair for ids in ("abcdef", "ghijkl") for pair in itertools.combinations(ids, 2)]
    net = ip.read_network(pd.DataFrame([*cliques, ("a", "g")], columns=["source", "target"]))
    groups = ip.communities(net, samples=20, seed=1)
    rich = ip.enrich(groups, {"early": list("abcdef"), "mixed": list("abgh")}, fdr=1)
    values = pd.DataFrame(np.random.default_rng(1).normal(size=(80, 12)), columns=[*"abcdefghijkl"])
    age = values[list("abcdef")].sum(axis=1).to_frame("age")
    results = groups, rich, ip.community_profiles(groups, values.add(age.age, axis=0), age)
    text = " ".join(findings(Contents("cliques", net, [], [one.record() for one in results])))
    # Q = 30/31 - 1/2, and q = 4 tests / C(12, 6).
    assert "into 2 communities (“communities”), with a modularity of 0.468" in text
    assert "They are clearer than those of rewired networks" in text
    hasty = Contents("cliques", net, [], [ip.communities(net, samples=5, seed=1).record()])
    assert "They beat all 5 rewired networks" in " ".join(findings(hasty))
    assert "1 community of “communities” is rich" in text and "mixed" not in text
    assert "in early (6 nodes against 3 expected, q = 0.0043)" in text
    assert "2 communities of “communities” are tied to a trait" in text and " to age (r = " in text


def test_a_fit_without_space_is_not_said_to_allow_for_distance(square):
    fit = ip.fit(square["other"], "blocks", blocks="side")
    text = methods(Contents("square", square, [fit.record()]))
    assert "number of links and the links between blocks by side" in text


def test_a_test_of_several_statistics_is_judged_by_its_q_values():
    fit = ip.fit(ip.datasets.us_airlines()["F9"], "degree")
    record = ip.null_test(fit, {"size": len, "same": len}, samples=3, seed=1).record()
    record.tables["tests"][["p_value", "q_value"]] = [[0.04, 0.08], [1, 1]]
    net = ip.Network((), [fit.layer])
    text = " ".join(findings(Contents("frontier", net, [fit.record()], [record])))
    assert text.count("not clearly different") == 2 and "p = 0.04, q = 0.08" in text


def test_methods_tell_how_a_network_was_inferred():
    net = ip.infer(ip.datasets.tcga()["mirna"], fdr=0.01, estimator="spearman")
    text = methods(Contents("tumours", net))
    assert all(words in text for words in ("769 samples", "Spearman", "discovery rate of 0.01"))


def test_a_long_table_begins_with_its_most_notable_rows():
    result = ip.measure(ip.datasets.us_airlines()["OO"], "pagerank")
    [nodes] = [table for table in result_tables("d", result.record()) if table.key == "nodes"]
    assert (
        nodes.rows.pagerank.dropna().is_monotonic_decreasing and "greatest pagerank" in nodes.title
    )


def test_the_uncalibrated_tests_of_release_0_1_0_are_named_and_left_out(db, cases):
    with pytest.warns(ip.InterplexWarning):
        db.restore(
            cases.parent / "cypher" / "release_0_1_0.zip", "release 0.1.0", name="report-old"
        )
    text = " ".join(findings(read_contents(db, "report-old")))
    assert "leaves out “overlap_binned” and “triangles” of rail" in text
    assert "chance" not in text
    with pytest.warns(ip.InterplexWarning, match="did not calibrate"):
        db.result("report-old", "triangles")
    both = db.pull("report-old", ["rail", "bus"])
    db.write("report-old", ip.overlap(both, db.fits("report-old", "binned")))
    text = " ".join(findings(read_contents(db, "report-old")))
    assert "leaves out “triangles” of rail" in text and "chance would give" in text


def test_findings_follow_time_and_count_no_link_twice():
    rows = {"source": list("aaabc"), "target": list("bcbcd"), "year": [1999] * 2 + [2000] * 3}
    net = ip.read_network(pd.DataFrame(rows), time="year")
    degrees = ip.through_time(net, "degree").record()
    text = " ".join(findings(Contents("years", net.with_layers(ip.aggregate(net)), [], [degrees])))
    assert "5 links in 2 layers" in text and "leaves out aggregate" in text
    assert "links_1999 to links_2000, the number of links went from 2 to 3: 2 gained and 1" in text
    assert "From 1999 to 2000, the mean degree went from" in text


def test_one_unread_result_is_counted_in_the_singular(visit, address, db, tmp_path):
    contents = replace(read_contents(db, "report-square"), unread=1)
    (tmp_path / "r.html").write_text(render(contents), "utf-8")
    tab = visit((tmp_path / "r.html").as_uri())
    assert "1 older result is not shown." in tab.inner_text("#results > p")
