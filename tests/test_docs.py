"""Run the demo, then every Python block and every `$ interplex` line of the manual, in order."""

import re
import shlex
from pathlib import Path

import pandas as pd
import pytest

import interplex as ip
from interplex.cli import main

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run_commands(cli, text, prompt):
    for line in re.findall(rf"^{prompt}interplex (.*)$", text, re.MULTILINE):
        cli(*shlex.split(line, comments=True))


@pytest.fixture(scope="module")
def demo(cli, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(tmp_path_factory.mktemp("demo"))
        patch.setenv("UV_RUN_RECURSION_DEPTH", "1")
        return cli("demo")


def test_the_demos_hints_work_as_printed(demo, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert f"{ip.overlap(ip.datasets.us_airlines()).pairs.observed.sum():,}" in demo
    hints, explorer = demo.partition("Try next")[2].split("See the graph")
    assert hints.count("\n  uv run interplex ") == hints.count("\n  ") > 0
    run_commands(cli, hints, "  uv run ")
    assert explorer.endswith("uv run interplex explore us-airlines\n")


def test_a_second_demo_keeps_what_the_user_added(demo, cli, db, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    db.backup("demo.zip", ["us-airlines"])
    db.add_layer("us-airlines", ip.aggregate(db.pull("us-airlines"), name="mine"))
    db.add_nodes("us-airlines", pd.DataFrame({"id": ["DEN"], "rank": [1]}))
    db.write("us-airlines", ip.fit(db.pull("us-airlines")["F9"], "binned", bins=4))
    db.query("MATCH (a:Airport {id: 'DEN'}) CREATE (a)-[:CITED_IN]->(:DemoPaper)", write=True)
    before = db.pull("us-airlines"), db.results("us-airlines")
    (tmp_path / "tcga.html").write_text("mine")
    assert str(tmp_path.resolve() / "tcga-2.html") in cli("demo")
    assert (tmp_path / "tcga.html").read_text() == "mine"
    after = db.pull("us-airlines")
    assert after.layers == before[0].layers and after.nodes.equals(before[0].nodes)
    assert db.results("us-airlines").equals(before[1])
    assert len(db.result("us-airlines", "binned", "F9").w) == 4
    cited = db.query("MATCH ()-[:CITED_IN]->(p:DemoPaper) DETACH DELETE p RETURN 1", write=True)
    assert len(cited)
    db.restore("demo.zip", replace=True)


def test_the_demo_spares_a_dataset_of_the_users(demo, cli, db, tmp_path):
    db.backup(tmp_path / "demo.zip", ["us-airlines"])
    db.save("us-airlines", ip.datasets.us_airlines().select(["F9"]), replace=True)
    assert "not the demo's" in cli("demo", code=1)
    assert db.pull("us-airlines").layers == ["F9"]
    db.restore(tmp_path / "demo.zip", replace=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_snippets_run(page, demo, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for language, block in re.findall(r"```(\w+)\n(.*?)```", page.read_text("utf-8"), re.DOTALL):
        if language == "python":
            exec(compile(block, page.name, "exec"), names)
        elif language == "console":
            run_commands(cli, block, r"\$ ")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]


def test_the_indexes_are_complete():
    calls, commands = (
        (ROOT / "docs" / name).read_text("utf-8") for name in ("api.md", "commands.md")
    )
    assert [name for name in ip.__all__ if not re.search(rf"`(ip\.)?{name}\b", calls)] == []
    assert [name for name in main.commands if f"`{name}`" not in commands] == []
