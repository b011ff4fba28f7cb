"""JSON with a list of nodes and one of links, as NetworkX, D3 and Cytoscape.js write it."""

import json
import re
from collections.abc import Iterable
from itertools import chain
from typing import Any

import pandas as pd

from interplex.core.errors import InputError
from interplex.core.ingest.draft import Draft
from interplex.core.ingest.long_numbers import frame_of_records
from interplex.core.ingest.rows import Rows, among, as_text, text_series
from interplex.loaders.formats.graphs import graph_draft, with_own_columns
from interplex.loaders.formats.markup import uncollected
from interplex.loaders.text.files import File, check_cells, damaged

_ROLES = ("source", "target")


def is_json(file: File) -> bool:
    opens = re.match(r'\s*(\[\s*)?\{\s*"[^"\n]*"\s*:', file.opening) is not None
    return opens or file.suffix in (".json", ".cyjs")


def parse_json(file: File) -> Any:
    text = file.text
    try:
        document = json.loads(text)
        if "\\" in text and re.search(r"\\u[dD][89a-fA-F]", text):
            # Only JSON's escapes can spell half of a character.
            json.dumps(document, ensure_ascii=False).encode()
    except json.JSONDecodeError as error:
        raise file.error(error.lineno, f"bad JSON: {error.msg}.") from None
    except UnicodeError:
        raise InputError(f"{file.name} has an escape, such as \\ud800, that is no text.") from None
    except (RecursionError, ValueError):
        raise InputError(f"{file.name} is nested too deeply, or has too long a number.") from None
    return document


def objects_frame(file: File, objects: list[dict[str, Any]]) -> pd.DataFrame:
    keys = dict.fromkeys(chain.from_iterable(objects))
    check_cells(file.name, len(keys) * len(objects), len(file.text))
    with damaged(file.name, "JSON file"):
        return frame_of_records(objects, list(keys))


@uncollected()
def read_node_link(file: File) -> Draft:
    document = parse_json(file)
    document = document if isinstance(document, dict) else {}
    lists = _part(document, "elements") or document
    links, nodes = lists.get("links", lists.get("edges")), lists.get("nodes")
    if not all(
        isinstance(each, list) and all(isinstance(one, dict) for one in each)
        for each in (links, nodes)
    ):
        raise InputError(
            f"{file.name} is JSON, but neither GeoJSON nor node-link data, which has a list of "
            "objects called 'nodes' and one called 'links' or 'edges'."
        )
    links, nodes = _table(file, links, _ROLES), _table(file, nodes, ["id"])
    if "id" not in nodes and "key" in nodes:
        nodes = nodes.rename(columns={"key": "id"})
    if "id" in nodes:
        nodes["id"] = _texts(nodes["id"])
    if set(_ROLES) <= set(links):
        links, nodes = _with_ids(links, nodes)
    directed = document.get("directed")
    if "type" in _part(document, "options"):
        # In graphology's files, an edge is directed unless it or the graph says otherwise.
        directed = document["options"]["type"] != "undirected"
        if directed and "undirected" in links:
            links["directed"], directed = links.pop("undirected").ne(True), None
    return graph_draft(
        Rows(links.set_axis(links.index + 1), file.name, "link"),
        Rows(nodes.set_axis(nodes.index + 1), file.name, "node"),
        file.options,
        directed,
        _part(document, "graph").get("crs"),
    )


def _part(document: dict[str, Any], name: str) -> dict[str, Any]:
    return document[name] if isinstance(document.get(name), dict) else {}


def _table(file: File, entries: Any, needed: Iterable[str]) -> pd.DataFrame:
    """The entries' values, with those that they hold under `data` or `attributes`."""
    if not entries:
        return pd.DataFrame(columns=list(needed))
    frame = objects_frame(file, entries)
    for name in ("data", "attributes"):
        if name in frame and any(isinstance(each, dict) for each in frame[name].head(100)):
            inner = objects_frame(file, [_part(entry, name) for entry in entries])
            frame = with_own_columns(inner, **frame.drop(columns=name))
    return frame


def _texts(column: pd.Series) -> pd.Series:
    """Ids may be numbers or lists. D3 puts the node itself in a link's place for it."""
    if column.dtype == object and pd.api.types.infer_dtype(column) != "string":
        column = column.map(
            lambda id: str(id.get("id", id.get("index")) if isinstance(id, dict) else id), "ignore"
        )
    return text_series(as_text(column))


def _with_ids(links: pd.DataFrame, nodes: pd.DataFrame) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Links may name nodes by their places in the list, which shows where they are no ids."""
    texts = {role: _texts(links[role]) for role in _ROLES}
    places = all(
        links[role].dtype.kind == "i" and links[role].between(0, len(nodes) - 1).all()
        for role in _ROLES
    )
    if places and "id" not in nodes:
        nodes = nodes.assign(id=nodes.index)
    elif places and not all(among(ids, nodes["id"]).all() for ids in texts.values()):
        texts = {role: nodes["id"].array.take(links[role].to_numpy()) for role in _ROLES}
    return links.assign(**texts), nodes
