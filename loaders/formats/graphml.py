"""GraphML. A link's layer is its attribute `layer`."""

import re
import warnings
from itertools import chain
from typing import Any, NamedTuple
from xml.etree.ElementTree import Element
from xml.sax.saxutils import quoteattr

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from interplex.core.errors import InputError
from interplex.core.ingest.draft import Draft
from interplex.core.ingest.rows import ARROW_TEXT
from interplex.core.text import TEXT
from interplex.loaders.formats.graphs import as_stream, edge_array, graph_draft
from interplex.loaders.formats.markup import Attribute, Document, attribute_type, uncollected
from interplex.loaders.formats.plain import PlainNetwork, column_type
from interplex.loaders.text.files import File

_ROLES = {"node": ("id",), "edge": ("source", "target")}
#: Gephi shows a node's `label`, and Cytoscape its `name`.
SHOWN_COLUMNS = ("label", "name")
#: Above this size, igraph's parser repays the time that it takes to import.
LARGE_BYTES = 4 * 2**20
#: igraph fills a column for each key that is declared, before the cells can be counted.
_MOST_PLAIN_KEYS = 200
_NAMESPACE = "http://graphml.graphdrawing.org/xmlns"


class _Parsed(NamedTuple):
    """Both are by "node", "edge" or "graph": columns by role, and columns by the id of a key."""

    document: Document
    own: dict[str, dict[str, Any]]
    values: dict[str, dict[str, pa.Array]]


def is_graphml(file: File) -> bool:
    suffixed = file.suffix in (".graphml", ".graphmlz")
    return suffixed or re.search(r"<(\w+:)?graphml\b", file.opening[:4096]) is not None


@uncollected()
def read_graphml(file: File, by_usual_names: bool = True) -> Draft:
    plain = _parse_plain(file) if len(file.data) > LARGE_BYTES else None
    document, own, values = plain or _parse_any(file)
    links, nodes = (
        document.rows(domain, own[domain], _attributes(document, domain), values[domain])
        for domain in ("edge", "node")
    )
    if not by_usual_names:
        return Draft([links], [nodes])
    declared = _attributes(document, "graph")
    systems = [
        v for key, v in values["graph"].items() if key in declared and declared[key].name == "crs"
    ]
    return graph_draft(links, nodes, file.options, None, systems[0][0].as_py() if systems else None)


def _attributes(document: Document, domain: str) -> dict[str, Attribute]:
    attributes = {}
    for key in document.all("key"):
        id, drawing = key.get("id", ""), key.get("yfiles.type")
        if drawing == f"{domain}graphics":
            attributes[id] = Attribute("label", "text", None)
        elif drawing is None and key.get("for", "all") in (domain, "all"):
            name, type = key.get("attr.name") or id, attribute_type(key.get("attr.type", ""))
            attributes[id] = Attribute(name, type, key.findtext(document.tag("default")))
        else:
            attributes.setdefault(id, Attribute("", "text", None))
    return attributes


def _parse_any(file: File) -> _Parsed:
    document = Document(file)
    graphs = document.root.findall(document.tag("graph"))
    if len(graphs) != 1:
        raise InputError(f"{file.name} holds {len(graphs)} graphs, and not one.")
    if document.all("hyperedge"):
        raise file.error(document.line("hyperedge", 0), "a hyperedge cannot be read as a link.")
    found = {domain: document.all(domain) for domain in _ROLES}
    own = {
        domain: {role: [each.get(role) for each in found[domain]] for role in roles}
        for domain, roles in _ROLES.items()
    }
    own["edge"]["directed"] = _directions(document, found["edge"])
    values, tag = {}, document.tag("data")
    for domain, elements in (found | {"graph": graphs}).items():
        held = [each.findall(tag) for each in elements]
        owners = np.repeat(np.arange(len(held)), np.fromiter(map(len, held), int))
        data = list(chain.from_iterable(held))
        # The only text in yEd's drawing of a node or an edge is its label.
        texts = ["".join(each.itertext()) if len(each) else each.text for each in data]
        values[domain] = document.by_key(len(held), owners, [e.get("key") for e in data], texts)
    return _Parsed(document, own, values)


def _parse_plain(file: File) -> _Parsed | None:
    """The quick way, with igraph's parser. None for any file of which that would lose something."""
    import igraph

    data = file.data
    top = re.search(rb"<graph(\s[^<>]*)?>", data)
    if top is None or data.find(b"<graph", top.end()) >= 0:
        return None
    if any(mark in data for mark in (b"directed=", b"directed ", b"<hyperedge", b"yfiles")):
        return None
    try:
        document = Document(file, data[: top.end()] + b"</graph></graphml>")
    except InputError:
        return None
    if len(document.all("key")) > _MOST_PLAIN_KEYS:
        return None
    # Without names, types and defaults, igraph gives each value as its text, under the key's id.
    # Taken as directed, each edge keeps the order of its ends.
    keys = "".join(
        f'<key id={quoteattr(key.get("id", ""))} for="{key.get("for")}" attr.type="string"/>'
        for key in document.all("key")
        if key.get("for") in (*_ROLES, "graph") and key.get("id") != "id"
    )
    head = re.match(rb"(?:\xef\xbb\xbf)?(?:<\?xml[^>]*>)?", data)[0]  # type: ignore[index]
    head += f'<graphml xmlns="{_NAMESPACE}">{keys}<graph edgedefault="directed">'.encode(
        "ascii", "xmlcharrefreplace"
    )
    body = memoryview(data)[top.end() :]
    with (
        as_stream(head, body) as stream,
        warnings.catch_warnings(record=True, action="always") as losses,
    ):
        try:
            graph = igraph.Graph.Read_GraphML(stream)
        except igraph.InternalError:
            return None
    # igraph makes up the nodes that edges name and the file lacks.
    if losses or not 0 < graph.vcount() == data.count(b"<node", top.end()):
        return None
    # Its parser leaves each ampersand of an XML attribute in this form.
    ids = pc.replace_substring(pa.array(graph.vs["id"], ARROW_TEXT), "&#38;", "&")
    source, target = map(ids.take, edge_array(graph).T)
    direction = pa.repeat(
        pa.scalar(document.all("graph")[0].get("edgedefault"), ARROW_TEXT), len(source)
    )
    own = {"node": {"id": ids}, "edge": {"source": source, "target": target, "directed": direction}}
    given = {
        domain: {key: each[key] for key in each.attributes() if key != "id"}
        for domain, each in (("node", graph.vs), ("edge", graph.es))
    }
    given["graph"] = {key: [graph[key]] for key in graph.attributes()}
    values: dict[str, dict[str, pa.Array]] = {domain: {} for domain in given}
    for domain, columns in given.items():
        for key, texts in columns.items():
            cells = pa.array(texts, ARROW_TEXT)
            if pc.any(filled := pc.not_equal(cells, "")).as_py():
                values[domain][key] = pc.if_else(filled, cells, None)
    return _Parsed(document, own, values)


def _directions(document: Document, edges: list[Element]) -> list[str | None]:
    """Each edge's own direction, or else that of the graph that it stands in."""
    top, *nested = document.all("graph")
    usual = top.get("edgedefault")
    if not nested:
        return [edge.get("directed") or usual for edge in edges]
    inner = {edge: graph.get("edgedefault") for graph in nested for edge in graph}
    return [edge.get("directed") or inner.get(edge) or usual for edge in edges]


def write_graphml(plain: PlainNetwork) -> dict[str, bytes]:
    network, links = plain.network, plain.links()
    directed = any(layer.directed for layer in network)
    if directed and not all(layer.directed for layer in network):
        # Few tools read a graph of mixed direction, so an undirected link stands both ways.
        undirected = np.repeat([not layer.directed for layer in network], list(map(len, network)))
        back = links[undirected].rename(columns={"source": "target", "target": "source"})
        coupling = [plain.word(layer.name) for layer in network if layer.couples_layers]
        links = pd.concat([links, back[~back["layer"].isin(coupling)]], ignore_index=True)
    keys: list[str] = []
    elements = []
    labels = [plain.word(label) for nodes in network.kinds.values() for label in nodes.labels]
    shown = {name: labels for name in SHOWN_COLUMNS if name not in plain.nodes}
    for tag, frame in (("node", plain.nodes.assign(**shown)), ("edge", links)):
        text = pd.Series(f"<{tag}", frame.index, dtype=TEXT)
        for role in _ROLES[tag]:
            text += f' {role}="' + _escaped(frame[role]) + '"'
        text += ">"
        for name in [name for name in frame if name not in _ROLES[tag]]:
            # Gephi knows these two keys by their ids.
            known = (tag, name) in (("node", "label"), ("edge", "weight"))
            column, id = frame[name], name if known else f"{tag[0]}{len(keys)}"
            type = {"number": "long" if column.dtype.kind in "iu" else "double", "text": "string"}
            declared = type.get(column_type(column), "boolean")
            label = _escaped(pd.Series([name]))[0]
            keys.append(f'<key id="{id}" for="{tag}" attr.name="{label}" attr.type="{declared}"/>')
            cells = _escaped(column).str.lower() if declared == "boolean" else _escaped(column)
            text += (f'<data key="{id}">' + cells + "</data>").fillna("")
        elements += (text + f"</{tag}>").tolist()
    lines = [
        '<?xml version="1.0" encoding="UTF-8"?>',
        f'<graphml xmlns="{_NAMESPACE}">',
        *keys,
        f'<graph edgedefault="{"directed" if directed else "undirected"}">',
        *elements,
        "</graph>\n</graphml>\n",
    ]
    return {"": "\n".join(lines).encode()}


def _escaped(column: pd.Series) -> pd.Series:
    text = column.astype(TEXT)
    for mark, entity in (("&", "amp"), ("<", "lt"), (">", "gt"), ('"', "quot")):
        text = text.str.replace(mark, f"&{entity};")
    return text
