"""What the explorer's page may ask of the database. Every answer is made of JSON values."""

import re
from dataclasses import asdict
from typing import Any

from interplex.commands.query import as_csv
from interplex.core.errors import InputError, not_found
from interplex.cypher.encoding.names import quoted
from interplex.cypher.queries.named import is_name, library
from interplex.cypher.queries.running import Answer
from interplex.database import Database
from interplex.explorer.elements import LayerIndex, network_of, rows_as_elements
from interplex.plots.report.tables import as_cells, result_tables, summary_of
from interplex.plots.viewer.scene import scene

MOST_ROWS = 10_000
MOST_NEIGHBOURS = 1000
#: How Neo4j's own tools, and so the report, set parameters before a query.
_PARAMETER_LINE = re.compile(r"\s*:params? +(\{.*\});?[ \t]*\n")

_LAYERS = """
MATCH (d:Dataset)-[:HAS_LAYER]->(l) WHERE d.name IN $datasets
RETURN d.name AS dataset, l {.name, .type, .context, .directed, .links} AS layer
"""
_NODE_LAYERS = """
MATCH (n)-[r]-() WHERE elementId(n) = $node
RETURN n.dataset AS dataset, type(r) AS type, r.context AS context, count(DISTINCT r) AS links
ORDER BY links DESC, type, context
"""
_NEIGHBOURS = """
MATCH (n)-[r]-(m) WHERE elementId(n) = $node
  AND [type(r), coalesce(toStringOrNull(r.context), '')] IN $layers
RETURN n, r, m ORDER BY r.weight DESC
"""
_BY_ID = """
UNWIND $ids AS id MATCH (n:Node {dataset: $dataset, id: id}) USING INDEX SEEK n:Node(dataset, id)
RETURN n
"""


class Session:
    def __init__(self, db: Database, dataset: str | None, write: bool) -> None:
        self._db, self._dataset, self._write = db, dataset, write
        #: The tickets of the queries under way.
        self.running: set[str] = set()
        if dataset is not None and dataset not in (stored := list(db.datasets().name)):
            raise not_found("dataset", dataset, stored)

    def start(self) -> dict[str, Any]:
        queries = [
            {
                "name": query.name,
                "purpose": query.purpose,
                "text": query.text,
                "parameters": {name: asdict(one) for name, one in query.parameters.items()},
            }
            for query in library().values()
        ]
        return {
            "datasets": self._db.datasets().to_dict("records"),
            "dataset": self._dataset,
            "write": self._write,
            "queries": queries,
        }

    def layers(self, dataset: str) -> list[dict[str, Any]]:
        """Each layer, with a query for its links."""
        index, listed = self._index({dataset}), []
        for layer in index.of(dataset):
            context = "" if layer.context is None else " {context: $context}"
            pattern = f"(a:Node {{dataset: $dataset}})-[r:{quoted(layer.type)}{context}]->(b)"
            query = f"MATCH {pattern}\nRETURN a, r, b ORDER BY r.weight DESC"
            listed.append({**asdict(layer), "colour": layer.colour, "query": query})
        return listed

    def results(self, dataset: str) -> dict[str, Any]:
        return as_cells(self._db.results(dataset))

    def result(self, dataset: str, name: str, layer: str | None) -> dict[str, Any]:
        record = self._db.record(dataset, name, layer)
        tables = [
            {
                "title": table.title,
                "total": len(table.rows),
                "csv": as_csv(table.rows[:MOST_ROWS]),
                **as_cells(table.rows[:MOST_ROWS]),
            }
            for table in result_tables(dataset, record)
        ]
        return {"summary": summary_of(record), "tables": tables}

    def query(self, text: str, parameters: dict[str, Any], ticket: str) -> dict[str, Any]:
        if not (isinstance(text, str) and isinstance(parameters, dict) and ticket):
            raise InputError("A query needs its text, a map of parameters and a ticket.")
        if line := _PARAMETER_LINE.match(text):
            [given] = self._answer(f"RETURN {line[1]} AS given", {}, ticket).table["given"]
            text, parameters = text[line.end() :], parameters | given
        text = text.strip()
        answer = self._answer(text, parameters, ticket, write=self._write and not is_name(text))
        nodes, links = answer.nodes, answer.relationships
        if not nodes and isinstance(dataset := parameters.get("dataset"), str):
            nodes, links = rows_as_elements(
                answer.table,
                lambda ids: self._answer(_BY_ID, {"ids": ids, "dataset": dataset}, ticket, 4).nodes,
            )
        return {
            **as_cells(answer.table),
            "csv": as_csv(answer.table),
            "cut": answer.cut,
            "changes": answer.changes,
            "scene": self._scene(nodes, links),
        }

    def stop(self, ticket: str) -> bool:
        return ticket in self.running and self._db.stop(ticket)

    def node_layers(self, node: str) -> list[dict[str, Any]]:
        """The layers, and other types of relationship, in which a node has links."""
        rows = as_cells(self._db.query(_NODE_LAYERS, node=node))["rows"]
        index = self._index({row[0] for row in rows})
        return [
            {
                "name": index.find(dataset, type, context).name,
                "key": [type, str(context or "")],
                "links": links,
            }
            for dataset, type, context, links in rows
        ]

    def neighbours(self, node: str, layers: list[list[str]]) -> dict[str, Any]:
        given = {"node": node, "layers": layers}
        answer = self._db.answer(_NEIGHBOURS, given, most_rows=MOST_NEIGHBOURS, ticket="")
        drawn = self._scene(answer.nodes, answer.relationships)
        return {"scene": drawn, "links": len(answer.table), "cut": answer.cut}

    def _answer(
        self,
        text: str,
        parameters: dict[str, Any],
        ticket: str,
        times: int = 1,
        write: bool = False,
    ) -> Answer:
        self.running.add(ticket)
        try:
            most = times * MOST_ROWS
            return self._db.answer(text, parameters, write=write, most_rows=most, ticket=ticket)
        finally:
            self.running.discard(ticket)

    def _index(self, datasets: set[Any]) -> LayerIndex:
        names = [name for name in datasets if isinstance(name, str)]
        return LayerIndex(self._db.query(_LAYERS, datasets=names).itertuples(index=False))

    def _scene(self, nodes: list[Any], links: list[Any]) -> dict[str, Any] | None:
        if not nodes:
            return None
        index = self._index({str(node.get("dataset")) for node in nodes})
        network, numbers = network_of(nodes, links, index)
        return scene(network, both_views=True, numbers=numbers)
