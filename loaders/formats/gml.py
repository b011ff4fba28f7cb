"""GML, through igraph. As in NetworkX, a node's id is its label, if all labels differ."""

import html
import re
import warnings
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from interplex.core.errors import InputError
from interplex.core.ingest.draft import Draft
from interplex.core.ingest.long_numbers import LEAST_LONG
from interplex.core.ingest.rows import ARROW_TEXT, Rows, as_text, text_series
from interplex.core.text import TEXT
from interplex.loaders.formats.graphs import as_stream, edge_array, graph_draft, with_own_columns
from interplex.loaders.text.files import File, check_cells, damaged


def is_gml(file: File) -> bool:
    """By its content first, since GraphML and Geography Markup Language take the suffix too."""
    opening = file.opening
    if opening.lstrip().startswith("<"):
        return False
    return (
        file.suffix == ".gml"
        or re.search(r"(?m)^\s*graph\s*\[\s+\w+\s", opening[:4096]) is not None
    )


def read_gml(file: File) -> Draft:
    import igraph

    _check_shape(file)
    # igraph warns of each drawing that it passes over.
    with as_stream(file.text.encode()) as stream, warnings.catch_warnings(action="ignore"):
        try:
            graph = igraph.Graph.Read_GML(stream)
        except igraph.InternalError as error:
            cause = re.sub(r"^Error at \S+ | -- .*$", "", str(error))
            raise InputError(f"{file.name} is not readable GML: {cause}") from None
    with damaged(file.name, "GML file"):
        nodes, links = _attributes(graph.vs), _attributes(graph.es)
    ids = text_series(as_text(nodes.pop("id"))) if "id" in nodes else pd.Series("", nodes.index)
    if "label" in nodes and "id" not in file.options.naming:
        labels = text_series(as_text(nodes["label"]))
        if labels.is_unique and (labels != "").all():
            ids, nodes = labels, nodes.drop(columns="label")
    source, target = (ids.array.take(side) for side in edge_array(graph).T)
    links = with_own_columns(links, source=source, target=target)
    return graph_draft(
        Rows(links.set_axis(links.index + 1), file.name, "edge"),
        Rows(with_own_columns(nodes, id=ids).set_axis(nodes.index + 1), file.name, "node"),
        file.options,
        graph.is_directed(),
        graph["crs"] if "crs" in graph.attributes() else None,
    )


def _check_shape(file: File) -> None:
    """igraph reads one graph, rounds long numbers, and fills a column for every key."""
    bare = pc.replace_substring_regex(
        pa.array(["\n" + file.text], ARROW_TEXT), r'(?m)^#.*|"[^"]*"', " "
    )
    if (graphs := pc.count_substring_regex(bare, r"[\s\]]graph\s*\[")[0].as_py()) > 1:
        raise InputError(f"{file.name} holds {graphs} graphs, and not one.")
    words = pc.unique(pc.ascii_split_whitespace(bare).values)
    if len(long := words.filter(pc.match_substring_regex(words, r"^-?\d{16,}\]?$"))):
        number = long[0].as_py().rstrip("]")
        cause = f"the number {number} has more digits than GML holds. Put it in quotes."
        raise file.error(file.text.count("\n", 0, file.text.index(number)) + 1, cause)
    keys = pc.sum(pc.match_substring_regex(words, r"(^|[\[\]])[A-Za-z_]")).as_py() or 0
    check_cells(file.name, keys * pc.count_substring(bare, "[")[0].as_py(), len(file.text))


def _attributes(sequence: Any) -> pd.DataFrame:
    """igraph gives every number as a float, and an absent text as ""."""
    columns = {}
    for name in sequence.attributes():
        column = pd.Series(sequence[name])
        if column.dtype.kind != "f":
            column = column.astype(TEXT).replace("", None)
            escaped = column.str.contains("&", regex=False)
            column = column.mask(escaped, column[escaped].map(html.unescape))
        elif ((column % 1 == 0) & (column.abs() < LEAST_LONG)).all():
            column = column.astype(np.int64)
        columns[name] = column
    return pd.DataFrame(columns, index=range(len(sequence)))
