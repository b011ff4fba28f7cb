"""Whatever the server's statistics say, no query scans what other datasets hold."""

import re

import pandas as pd
import pytest

from interplex.cypher.queries.named import library
from interplex.cypher.reading import regions

SAMPLE = "CALL db.prepareForReplanning()"
#: More links than pairs of nodes, as in a market's rolling windows.
DENSE = """UNWIND range(1, 30) AS i CREATE (n:Crowd) WITH collect(n) AS nodes
UNWIND nodes AS a UNWIND nodes AS b UNWIND range(1, 10) AS copy
CREATE (a)-[:RAIL]->(b), (a)-[:NULL_LINK]->(b), (a)-[:PREDICTED]->(b)"""


@pytest.fixture(params=["sampled while empty", "sampled", "dense"])
def scans(request, db, kit):
    """Give those of some queries whose plans scan, in a store with a small dataset."""

    def operators(text, parameters):
        text = f"CYPHER 5 replan=force EXPLAIN {text.removeprefix('CYPHER 5')}"
        plans = [db.driver.execute_query(text, parameters).summary.plan]
        for plan in plans:
            plans += plan.get("children", [])
        return " ".join(plan["operatorType"] for plan in plans)

    def find(queries):
        # Without SEEK a scan can tie with a seek, and each start of a server breaks ties its way.
        assert [text for text in queries if re.search(r"USING (POINT )?INDEX (?!SEEK)", text)] == []
        db.driver.execute_query(SAMPLE)
        db.save("planned", kit.transport())
        if request.param == "dense":
            db.driver.execute_query(DENSE)
        if request.param != "sampled while empty":
            db.driver.execute_query(SAMPLE)
        return [text for text, given in queries.items() if "Scan" in operators(text, given)]

    yield find
    db.drop("planned")
    db.driver.execute_query("MATCH (n:Crowd) DETACH DELETE n")


def test_no_query_of_the_store_scans(db, kit, name, scans, in_batches, sent, tmp_path, monkeypatch):
    network = kit.transport()
    db.save(name, network)
    db.write(name, kit.samples_like(kit.fit_like(network["rail"])))
    db.pull(name, around="n1", query="MATCH (:Node {dataset: $dataset})-[r]->() RETURN r")
    db.pull(name, box=(10, 70, 20, 80))
    monkeypatch.setattr(regions, "LEAST_NODES_FOR_INDEX", 0)
    part = db.pull(name, near="n1", radius=1500)["rail"]
    for seed in (0, 1):
        db.write(name, kit.samples_like(kit.fit_like(part, seed=seed)))
    db.add_links(name, "rail", pd.DataFrame({"source": ["n1"], "target": ["n2"]}))
    db.backup(tmp_path / "copy.zip", name)
    db.remove_layer(name, "rail")
    db.restore(tmp_path / "copy.zip", replace=True)
    db.drop(name)
    ours = {text: given for text, given in sent if text.startswith("CYPHER") and "SHOW" not in text}
    assert len(ours) > 25
    assert scans(ours) == []


def test_no_named_query_scans(scans):
    assert scans({one.text: dict.fromkeys(one.parameters, 1) for one in library().values()}) == []
