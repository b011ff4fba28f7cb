"""`interplex explore`, as its own process, against the real database."""

import http.client
import json
import os
import re
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pandas as pd
import pytest

import interplex as ip

DATASET = "explored"
SLOW = "UNWIND range(1, 100000) AS a UNWIND range(1, 100000) AS b RETURN sum(a % b) AS total"


@contextmanager
def explorer(*options, browser=None):
    command = [sys.executable, "-c", "from interplex.cli import run; run()", "explore", DATASET]
    command += ["--port=0", *options, *([] if browser else ["--no-browser"])]
    environment = os.environ | {"BROWSER": str(browser)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            yield re.search(r"http\S+", process.stdout.readline())[0]
        finally:
            process.terminate()
    assert process.returncode == 0 or os.name != "posix"


@pytest.fixture(scope="module")
def address(db, square):
    db.save(DATASET, square)
    db.write(DATASET, ip.fit(square, "degree"))
    db.query("MATCH ({dataset: $name})-[r:OTHER]->() SET r.weight = 2", name=DATASET, write=True)
    with explorer() as address:
        yield address


def ask(address, path, given=None, **headers):
    """The status and the text of the server's answer."""
    parts = urlsplit(address)
    headers = {"X-Token": parts.query.removeprefix("token=")} | headers
    with closing(http.client.HTTPConnection(parts.netloc)) as connection:
        body = None if given is None else json.dumps(given)
        connection.request("GET" if given is None else "POST", path, body, headers)
        response = connection.getresponse()
        return response.status, response.read().decode()


def query(address, text):
    return json.loads(
        ask(address, "/api/query", {"text": text, "parameters": {}, "ticket": "t"})[1]
    )


def opened(visit, address, **options):
    tab = visit(address, **options)
    tab.rest()
    return tab


def run(tab, text=None):
    if text is not None:
        tab.get_by_label("Cypher").fill(text)
    tab.get_by_label("Cypher").press("Control+Enter")
    tab.wait_for_selector("#output[aria-busy=false]")


def test_only_its_own_page_with_the_token_is_answered(address, db, cli):
    parts = urlsplit(address)
    assert parts.hostname == "127.0.0.1"
    answers = [ask(address, f"/?{parts.query}"), ask(address, "/api/start", {})]
    assert [status for status, _ in answers] == [200, 200]
    assert not any(db._connection.auth[1] in text for _, text in answers)
    assert ask(address, "/")[0] == ask(address, "/?token=wrong")[0] == 403
    for headers in ({"X-Token": ""}, {"Host": "other.invalid"}, {"Origin": "http://other.invalid"}):
        assert ask(address, "/api/start", {}, **headers)[0] == 403
    assert "Did you mean" in cli("explore", "explord", "--no-browser", "--port=0", code=1)


@pytest.mark.skipif(os.name != "posix", reason="the stand-in for a browser is a shell script")
def test_the_token_is_not_among_the_arguments_of_the_browser(address, browser, tmp_path):
    program, pipe = tmp_path / "browser", tmp_path / "arguments"
    os.mkfifo(pipe)
    program.write_text(f'#!/bin/sh\necho "$@" > "{pipe}"')
    program.chmod(0o700)
    with explorer(browser=program) as printed, closing(browser.new_page()) as page:
        given = pipe.read_text().strip()
        file = Path(unquote(urlsplit(given).path))
        assert printed.partition("token=")[2] not in given
        assert file.stat().st_mode & 0o777 == 0o600
        page.goto(given, wait_until="commit")
        page.wait_for_selector("canvas[aria-busy=false]")
        assert page.url == printed
    assert not file.exists()


def test_odd_requests_and_columns_get_an_answer(address):
    status, text = ask(address, "/api/query", {"text": "RETURN 1", "parameters": [], "ticket": "t"})
    assert status == 200 and "map of parameters" in text
    assert query(address, "RETURN 'a' AS self, '=1' AS `=b`")["csv"] == "self,'=b\na,'=1\n"


def test_it_writes_only_when_started_to(address, db):
    change = f"MATCH (n:Node {{dataset: '{DATASET}', id: 'b'}}) SET n.seen = true"
    assert "read-only" in query(address, change)["error"]
    assert "error" in query(address, "CREATE INDEX explored FOR (n:Explored) ON (n.id)")
    with explorer("--write") as writing:
        assert query(writing, change)["changes"] == {"properties_set": 1}
    assert db.pull(DATASET).nodes.seen.count() == 1


def test_any_value_can_be_shown(address):
    odd = "0.0 / 0.0, 1.0 / 0.0, 9007199254740993, date('2020-02-03'), duration('P1D'), [1, null]"
    assert query(address, f"RETURN {odd}")["rows"][0][:3] == [None, "Infinity", "9007199254740993"]
    bare = query(address, f"MATCH (:Node {{dataset: '{DATASET}'}})-[r:OTHER]->() RETURN r")["scene"]
    assert [layer["name"] for layer in bare["layers"]] == ["other"]
    own = query(address, f"MATCH p = (:Dataset {{name: '{DATASET}'}})-[*..2]->() RETURN p")["scene"]
    assert {kind["name"] for kind in own["kinds"]} >= {"Dataset", "Layer", "Fit"}


def test_lists_queries_and_downloads(visit, address, markup):
    tab = opened(visit, address)
    assert tab.status() == "5 nodes and 8 links in 2 of 2 layers."
    tab.wait_for_selector("#results .entries")
    assert tab.locator("#layers .entries span").all_text_contents() == [markup, "other"]
    assert tab.locator("#results button", has_text="degree of other").inner_text().endswith("stale")
    tab.locator("#results button", has_text=f"degree of {markup}").click()
    assert "entropy" in tab.wait_for_selector("#output > dl").inner_text()

    tab.get_by_label("Named queries").select_option("strongest_links")
    tab.get_by_label("limit").fill("2")
    run(tab)
    assert tab.column("#output", 3) == ["1000", "20"]
    tab.press_button("Graph")
    assert tab.status().startswith("3 nodes and 2 links")

    names = (
        "MATCH (n:Node {dataset: $dataset}) WHERE n.side = $side RETURN n.id, n.name ORDER BY n.id"
    )
    tab.get_by_label("Cypher").fill(names)
    tab.get_by_label("side").fill("w")
    run(tab)
    assert tab.column("#output", 1) == [markup, "c", "d"]
    with tab.expect_download() as download:
        tab.press_button("Download CSV")
    assert pd.read_csv(download.value.path())["n.name"].tolist() == [
        "Bhawanipatna",
        "Patna",
        "'=1+1",
    ]
    tab.press_button("Copy")
    assert tab.evaluate("() => navigator.clipboard.readText()") == names

    tab.reload()
    tab.rest()
    tab.get_by_label("History").select_option("1")
    assert (
        tab.input_value("textarea") == names
        and tab.get_by_label("side", exact=True).input_value() == "w"
    )
    assert tab.title() == f"{DATASET} · Interplex explorer"


def test_errors_cuts_and_stopping(visit, address, db):
    tab = opened(visit, address)
    run(tab, "MATCH (n RETURN n")
    assert "line 1, column 10" in tab.get_by_role("alert").inner_text()
    run(tab, ":param {most: 50000};\nUNWIND range(1, $most) AS n RETURN n")
    assert tab.inner_text("#account").startswith("Cut to the first 10,000 rows")
    tab.get_by_label("Cypher").fill(SLOW)
    tab.press_button("Run")
    tab.press_button("Stop")
    assert tab.get_by_role("alert").inner_text() == "The query was stopped."
    assert SLOW not in set(db.query("SHOW TRANSACTIONS YIELD currentQuery").currentQuery)


def test_a_node_expands_in_chosen_layers_by_touch_at_390_pixels(visit, address, markup):
    tab = opened(visit, address, phone=True)
    run(tab, "MATCH (n:Node {dataset: $dataset, id: 'c'}) RETURN n")
    tab.touchscreen.tap(*tab.spot(100, 100))
    first = tab.locator(".choices label", has_text=markup)
    expand = tab.get_by_role("button", name="Expand")
    for expected in (
        "2 nodes and 1 link in 1 of 1 layer.",
        "4 nodes and 4 links in 2 of 2 layers.",
    ):
        first.tap()
        expand.tap()
        tab.get_by_text(expected).wait_for()
    tab.get_by_role("button", name="Graph").tap()
    assert tab.status() == expected
    assert tab.evaluate("() => document.documentElement.scrollWidth") == 390


def test_the_scale_of_sizes_spans_unlinked_nodes_that_are_drawn(visit, address):
    tab = opened(visit, address)
    run(
        tab,
        "MATCH (n:Node {dataset: $dataset}) OPTIONAL MATCH (n)-[r:OTHER]-({id: 'b'}) RETURN n, r",
    )
    assert tab.status().startswith("5 nodes and 1 link")
    key = tab.locator(".key", has_text="Node size: degree")
    assert key.locator("span").all_text_contents() == ["0", "1"]


def test_infinities_sort_as_numbers(visit, address):
    tab = opened(visit, address)
    run(tab, "UNWIND [-5, -1.0 / 0.0, 7, 1.0 / 0.0] AS z RETURN z")
    tab.press_button("z")
    assert tab.column("#output", 1) == ["-Infinity", "-5", "7", "Infinity"]


def test_a_choice_made_during_a_query_runs_after_it(visit, address):
    tab = opened(visit, address)
    tab.get_by_label("Cypher").fill(SLOW)
    tab.press_button("Run")
    tab.locator("#layers button", has_text="other").click()
    tab.press_button("Stop")
    tab.wait_for_selector("#output[aria-busy=false]")
    assert not tab.get_by_role("alert").count()
    assert tab.status() == "4 nodes and 2 links in 1 of 1 layer."


def test_the_lists_are_never_of_another_dataset(visit, address, db, square):
    db.save("explored_too", square["other"])
    tab, held = opened(visit, address), []
    tab.wait_for_selector("#results .entries")
    tab.route("**/api/layers", lambda route: held.append(route))
    tab.get_by_label("Dataset", exact=True).select_option("explored_too")
    tab.wait_for_selector("#output[aria-busy=false]")
    assert not tab.locator(".entries button").count()
    held[0].continue_()
    tab.wait_for_selector("#results .entries", state="attached")
    assert tab.locator(".entries span").all_text_contents() == ["other"]


def test_the_filter_reads_the_names_of_layers_and_not_their_sizes(visit, address, db):
    links = pd.DataFrame({"layer": [f"line {n}" for n in range(20, 40)], "source": "a"})
    db.save("explored_lines", ip.Network.from_frames(links.assign(target="b")))
    tab = opened(visit, address)
    tab.get_by_label("Dataset", exact=True).select_option("explored_lines")
    tab.get_by_label("Filter Layers", exact=True).fill("1")
    assert tab.locator("#layers span:visible").all_text_contents() == ["line 21", "line 31"]


def test_parameters_arrive_as_typed(visit, address):
    tab = opened(visit, address)
    tab.get_by_label("Cypher").fill("RETURN 1 / $half, toString($long[0])")
    tab.get_by_label("half").fill("2.0")
    tab.get_by_label("long").fill("[9007199254740993]")
    run(tab)
    assert tab.locator("#output td").all_text_contents() == ["0.5", "9007199254740993"]


def test_an_edited_named_query_keeps_an_id_of_digits_as_text(visit, address, db):
    db.save("explored_digits", ip.Network.from_frames(pd.DataFrame({"source": [7], "target": [8]})))
    tab = opened(visit, address)
    tab.get_by_label("Dataset", exact=True).select_option("explored_digits")
    tab.wait_for_selector("#output[aria-busy=false]")
    tab.get_by_label("Named queries").select_option("node_layers")
    tab.get_by_label("id", exact=True).fill("7")
    run(tab, tab.input_value("textarea") + "LIMIT 5")
    assert tab.inner_text("#account") == "1 row."


def test_each_parameter_gets_an_empty_field(visit, address):
    tab = opened(visit, address)
    tab.get_by_label("Cypher").fill("/* the team's $old */ RETURN $constructor, $größe, '$text'")
    fields = tab.locator(".parameters input")
    found = fields.evaluate_all("all => all.map((one) => [one.ariaLabel, one.value])")
    assert found == [["constructor", ""], ["größe", ""]]


def test_the_history_gives_what_it_lists_whatever_another_tab_runs(visit, address):
    tab = opened(visit, address)
    run(tab, "RETURN 1")
    other = tab.context.new_page()
    other.goto(address)
    other.wait_for_selector("#output[aria-busy=false]")
    run(other, "RETURN 2")
    tab.get_by_label("History").select_option(label="RETURN 1")
    assert tab.input_value("textarea") == "RETURN 1"


def test_queries_run_when_the_history_cannot_be_kept(visit, address):
    tab = opened(visit, address)
    tab.evaluate("() => localStorage.setItem('filler', 'x'.repeat(5_200_000))")
    run(tab, f"RETURN size('{'x' * 100_000}') AS letters")
    assert tab.locator("#output td").all_text_contents() == ["100,000"]
