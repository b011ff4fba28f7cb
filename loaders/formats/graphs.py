"""The conventions that graph libraries share, in their files and in memory."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from tempfile import TemporaryFile
from typing import IO, Any

import numpy as np
import pandas as pd

from interplex.core.errors import InputError, some
from interplex.core.ingest.columns import name_links, name_nodes, spare_name
from interplex.core.ingest.draft import Draft
from interplex.core.ingest.frames import sample_endpoints
from interplex.core.ingest.geometry import PLANE, in_degrees, located
from interplex.core.ingest.lines import shortest_lines
from interplex.core.ingest.rows import Rows, among, texts_of
from interplex.core.text import TEXT
from interplex.loaders.text.files import Options

#: The kinds of a two-mode network whose file does not name them.
MODES = ("mode_1", "mode_2")


def graph_draft(
    links: Rows, nodes: Rows, options: Options, directed: object = None, crs: Any = None
) -> Draft:
    """From a graph's edges and nodes with their attributes, and what it declares of itself."""
    draft, naming = Draft(), options.naming
    draft.report.add("rows_read", len(links))
    if directed is not None:
        own = {"directed": spare_name("directed", links.frame)}
        links = links.holding(links.frame.rename(columns=own)).assign(directed=str(directed))
    links = name_links(links, naming, draft.report)
    if "weight" in links.frame:
        # As in NetworkX and igraph, an edge without a weight counts as 1.
        weight = links.frame["weight"]
        links = links.assign(weight=weight.fillna("1" if weight.dtype == TEXT else 1))
    named = name_nodes(nodes, naming, draft.report, sample_endpoints([links]))
    if naming.get("id") and "id" in nodes.frame:
        links = _with_other_ids(links, nodes, texts_of(named, "id"))
    nodes = _with_kinds(links, named)
    if crs is not None:
        # The mark of OSMnx, which saves every value as text and merges some into lists.
        crs = options.choices.crs or crs
        links, nodes = _as_typed_text(links), located(_as_typed_text(nodes), crs)
        if "geometry" in links.frame and str(crs) != PLANE:
            links = links.assign(geometry=in_degrees(links.frame["geometry"], crs, links.origin))
        one_way = texts_of(links, "directed").str.lower().isin(["true", "directed"]).any()
        links = shortest_lines(links, one_way, naming, draft.report)
    draft.links, draft.nodes = [links], [nodes]
    return draft


@contextmanager
def as_stream(*parts: bytes | memoryview) -> Iterator[IO[bytes]]:
    """igraph reads only from a real file."""
    with TemporaryFile() as stream:
        stream.writelines(parts)
        stream.seek(0)
        yield stream


def edge_array(graph: Any) -> np.ndarray:
    """The two vertices of each edge of an igraph graph."""
    return np.fromiter(chain.from_iterable(graph.get_edgelist()), np.int64).reshape(-1, 2)


def with_own_columns(frame: pd.DataFrame, **columns: Any) -> pd.DataFrame:
    """A table of attributes with the graph's own ids. An attribute of the same name gains a _."""
    frame = frame.rename(columns=str)
    frame = frame.rename(columns={name: spare_name(name, frame) for name in columns})
    return pd.DataFrame(columns, index=frame.index).join(frame)


def _with_other_ids(links: Rows, nodes: Rows, new: pd.Index) -> Rows:
    """Edges refer to the graph's own ids, even where the user takes another attribute as id."""
    old = texts_of(nodes, "id")
    if new.has_duplicates or old.has_duplicates:
        twice = some([*new[new.duplicated()], *old[old.duplicated()]])
        raise InputError(f"In {nodes.origin}, several nodes would have the id {twice}.")
    given = {role: texts_of(links, role) for role in ("source", "target")}
    found = {role: old.get_indexer(ids) for role, ids in given.items()}
    return links.assign(
        **{role: new[at].where(at >= 0, given[role]).array for role, at in found.items()}
    )


def _with_kinds(links: Rows, nodes: Rows) -> Rows:
    """NetworkX marks two kinds of node by `bipartite`, and igraph by a boolean `type`."""
    frame = nodes.frame
    mark = "bipartite" if "bipartite" in frame else "type"
    if "kind" in frame or mark not in frame or frame[mark].isna().any():
        return nodes
    values = texts_of(nodes, mark).str.lower()
    second = values.isin(["1", "true"])
    coded = (second | values.isin(["0", "false"])).all()
    if values.nunique() != 2 or (mark == "type" and not coded):
        return nodes
    if mark == "type":
        ids = texts_of(nodes, "id")[second]
        first, last = (among(texts_of(links, role), ids) for role in ("source", "target"))
        if (first == last).any():
            return nodes
    return nodes.assign(kind=np.take(MODES, second.astype(int)) if coded else frame[mark])


def _as_typed_text(rows: Rows) -> Rows:
    objects = rows.frame.columns[rows.frame.dtypes == "object"]
    texts = {name: rows.frame[name].map(str, "ignore").astype(TEXT) for name in objects}
    return replace(rows.assign(**texts), raw=True, decimal=".")
