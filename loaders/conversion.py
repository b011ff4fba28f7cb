"""To and from NetworkX, igraph and SciPy."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeAlias, overload

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from interplex.core.errors import InputError, some
from interplex.core.ingest.building import build
from interplex.core.ingest.columns import Naming, check_naming
from interplex.core.ingest.draft import (
    OUTLINES,
    Choices,
    Draft,
    Outline,
    Rule,
    direction_of,
    outlines_as_json,
    outlines_from_json,
)
from interplex.core.ingest.long_numbers import frame_of_records, unrounded
from interplex.core.ingest.rows import Rows, as_text, text_series
from interplex.core.layer import DEFAULT_LAYER, Layer
from interplex.core.network import Network, as_network
from interplex.core.nodes import PLANAR
from interplex.core.text import TEXT
from interplex.loaders.formats.graphs import edge_array, graph_draft, with_own_columns
from interplex.loaders.formats.matrices import array_draft, table_format
from interplex.loaders.text.files import Options

if TYPE_CHECKING:
    import igraph
    import networkx
    from scipy.sparse import csr_array, sparray

Matrix: TypeAlias = "ArrayLike | sparray | pd.DataFrame"
#: An undirected graph forgets which end of a link between layers lies in which layer.
_FIRST_END = "source_node"
#: Marks a graph whose `type` only repeats its two kinds, for igraph's bipartite algorithms.
_ADDED_TYPE = "interplex_type"


def to_networkx(data: Network | Layer) -> "networkx.Graph":
    """Convert a network to NetworkX, with its columns as attributes.

    Parameters
    ----------
    data : Network or Layer
        With several kinds, a node's key is `(kind, id)`. Among directed layers, an undirected
        link stands both ways.

    Returns
    -------
    networkx.Graph
        A Graph or DiGraph of one layer, or a multigraph of several, keyed by layer.

    Examples
    --------
    >>> ip.to_networkx(ip.datasets.us_airlines()).number_of_edges()
    4591
    """
    try:
        import networkx as nx
    except ImportError:
        cause = "to_networkx needs NetworkX, which the extra 'networkx' installs."
        raise InputError(cause) from None
    network = as_network(data)
    directed, several = any(layer.directed for layer in network), len(network.layers) > 1
    graph = [[nx.Graph, nx.DiGraph], [nx.MultiGraph, nx.MultiDiGraph]][several][directed]()
    graph.graph[OUTLINES] = outlines_as_json(network)
    nodes = network.nodes
    graph.graph |= nodes.attrs
    keys = nodes["id"].tolist()
    if len(network.kinds) > 1:
        keys = list(zip(nodes["kind"].tolist(), keys, strict=True))
    graph.add_nodes_from(zip(keys, _records(nodes.drop(columns="id")), strict=True))
    for layer, source, target, table in _arcs(network):
        values, first = _records(table), [keys[at] for at in source]
        key: list = [[layer.name] * len(layer)] * several
        if layer.couples_layers:
            values = [each | {_FIRST_END: node} for each, node in zip(values, first, strict=True)]
            key = [[(layer.name, node) for node in first]] * several
        graph.add_edges_from(zip(first, [keys[at] for at in target], *key, values, strict=True))
    return graph


def to_igraph(data: Network | Layer) -> "igraph.Graph":
    """Convert a network to igraph, with its columns as attributes.

    Parameters
    ----------
    data : Network or Layer
        Among directed layers, an undirected link stands both ways.

    Returns
    -------
    igraph.Graph
        Its vertices are in the order of `net.nodes`. Their `name` is the id, and a column of the
        user's called `name` becomes `name_`. Each edge has its `layer` and `weight`.

    Examples
    --------
    >>> graph = ip.to_igraph(ip.datasets.us_airlines()["AA"])
    >>> graph.vcount(), graph.vs[0]["name"]
    (514, 'ABE')
    """
    import igraph

    network = as_network(data)
    nodes = network.nodes
    declared: dict[Any, object] = {OUTLINES: outlines_as_json(network), **nodes.attrs}
    nodes = with_own_columns(nodes.drop(columns="id"), name=nodes["id"])
    pairs, tables = [np.empty((0, 2), int)], [pd.DataFrame()]
    for layer, source, target, table in _arcs(network):
        pairs.append(np.column_stack([source, target]))
        tables.append(table.assign(**{_FIRST_END: source}) if layer.couples_layers else table)
    if len(network.kinds) == 2 and "type" not in nodes and all(each.bipartite for each in network):
        declared[_ADDED_TYPE] = True
        nodes["type"] = nodes["kind"] != next(iter(network.kinds))
    return igraph.Graph(
        len(nodes),
        np.concatenate(pairs).tolist(),
        any(layer.directed for layer in network),
        graph_attrs=declared,
        vertex_attrs=_lists(nodes),
        edge_attrs=_lists(pd.concat(tables[1:] or tables)),
    )


def _arcs(network: Network) -> Iterable[tuple[Layer, np.ndarray, np.ndarray, pd.DataFrame]]:
    """Each layer's links as rows of `network.nodes`, with their values, under one direction."""
    directed = any(layer.directed for layer in network)
    sizes = np.cumsum([0, *map(len, network.kinds.values())])
    starts = dict(zip(network.kinds, sizes, strict=False))
    for layer in network:
        source = layer.source + starts[layer.source_kind]
        target = layer.target + starts[layer.target_kind]
        table = layer.link_table().drop(columns=["source", "target"]).assign(layer=layer.name)
        yield layer, source, target, table
        if directed and not layer.directed and not layer.couples_layers:
            yield layer, target, source, table


def _records(frame: pd.DataFrame) -> list[dict[str, Any]]:
    """Each row's values, without those that are missing."""
    rows = zip(frame.to_dict("records"), frame.notna().to_numpy(), strict=True)
    return [
        {k: v for (k, v), has in zip(row.items(), mask, strict=True) if has} for row, mask in rows
    ]


def _lists(frame: pd.DataFrame) -> dict[str, list[Any]]:
    return {name: c.astype(object).where(c.notna(), None).tolist() for name, c in frame.items()}


def from_networkx(
    graph: "networkx.Graph | Mapping[str, networkx.Graph]",
    *,
    directed: bool | Mapping[str, bool] | None = None,
    kind: str | None = None,
    columns: Naming | None = None,
    time: str | None = None,
    crs: str | None = None,
    duplicates: Rule | None = None,
    keep_zeros: bool = False,
    skip_invalid: bool = False,
) -> Network:
    """Convert a graph of NetworkX or OSMnx.

    Parameters
    ----------
    graph : networkx.Graph, or a mapping from the names of layers to graphs
        A node's id is its key as text. The attributes `kind`, `bipartite`, `layer` and `weight`
        have their usual meaning, and the graph's `crs` places its `x` and `y` on the Earth.
    directed, kind, columns, time, crs, duplicates, keep_zeros, skip_invalid
        As in `read_network`.

    Returns
    -------
    Network

    Examples
    --------
    >>> import networkx as nx
    >>> ip.from_networkx(nx.karate_club_graph(), kind="member")["links"]
    <Layer 'links': 78 undirected links; nodes: 34 member>
    """
    graphs = graph if isinstance(graph, Mapping) else {None: graph}
    values: dict[Any, dict[str, Any]] = {}
    for each in graphs.values():
        if not hasattr(each, "is_multigraph"):
            raise InputError(f"Expected a NetworkX graph, not {type(each).__name__}.")
        for key, attributes in each.nodes(data=True):
            values.setdefault(key, {}).update(attributes)
    ids = [
        str(
            key[1]
            if isinstance(key, tuple) and len(key) == 2 and key[0] == own.get("kind")
            else key
        )
        for key, own in values.items()
    ]
    nodes = frame_of_records(list(values.values()))
    numbers = {key: at for at, key in enumerate(values)}
    layers = {}
    for name, each in graphs.items():
        edges = list(each.edges(data=True))
        pairs = [(numbers[start], numbers[end]) for start, end, _ in edges]
        table = frame_of_records([attributes for *_, attributes in edges])
        if _FIRST_END in table:
            table[_FIRST_END] = [
                numbers.get(attributes.get(_FIRST_END)) for *_, attributes in edges
            ]
        layers[name] = pairs, table, each.is_directed()
    declared = {key: value for each in graphs.values() for key, value in each.graph.items()}
    if isinstance(graph, Mapping):
        declared.pop(OUTLINES, None)
    choices = Choices(directed, kind, duplicates, skip_invalid, keep_zeros, time, crs)
    return _from_graph(with_own_columns(nodes, id=ids), layers, declared, columns, choices)


def from_igraph(
    graph: "igraph.Graph",
    *,
    directed: bool | Mapping[str, bool] | None = None,
    kind: str | None = None,
    columns: Naming | None = None,
    time: str | None = None,
    crs: str | None = None,
    duplicates: Rule | None = None,
    keep_zeros: bool = False,
    skip_invalid: bool = False,
) -> Network:
    """Convert a graph of igraph.

    Parameters
    ----------
    graph : igraph.Graph
        A node's id is its `name` if all have one of their own, and else its index. The attributes
        `kind`, `layer` and `weight`, and the `type` of a bipartite graph, have their usual meaning.
    directed, kind, columns, time, crs, duplicates, keep_zeros, skip_invalid
        As in `read_network`.

    Returns
    -------
    Network

    Examples
    --------
    >>> import igraph
    >>> ip.from_igraph(igraph.Graph.Famous("Zachary"))["links"]
    <Layer 'links': 78 undirected links; nodes: 34 node>
    """
    if not hasattr(graph, "get_edgelist"):
        raise InputError(f"Expected an igraph graph, not {type(graph).__name__}.")
    nodes, links = _igraph_attributes(graph.vs), _igraph_attributes(graph.es)
    ids = nodes.index.astype(TEXT)
    if "name" in nodes and nodes["name"].notna().all():
        names = nodes.assign(name=nodes["name"].map(str))
        if not names.duplicated([name for name in ("name", "kind") if name in nodes]).any():
            ids = text_series(as_text(nodes.pop("name")))
            nodes = nodes.rename(columns={"name_": "name"})
    declared = {name: graph[name] for name in graph.attributes()}
    if declared.get(_ADDED_TYPE):
        nodes = nodes.drop(columns="type", errors="ignore")
    layers = {None: (edge_array(graph), links, graph.is_directed())}
    choices = Choices(directed, kind, duplicates, skip_invalid, keep_zeros, time, crs)
    return _from_graph(with_own_columns(nodes, id=ids), layers, declared, columns, choices)


def _igraph_attributes(sequence: Any) -> pd.DataFrame:
    columns = {name: sequence[name] for name in sequence.attributes()}
    return unrounded(pd.DataFrame(columns, range(len(sequence))), columns.__getitem__)


def _from_graph(
    nodes: pd.DataFrame,
    layers: Mapping[Any, tuple[ArrayLike, pd.DataFrame, bool]],
    declared: Mapping[str, Any],
    columns: Naming | None,
    choices: Choices,
) -> Network:
    """`layers` has each graph's edges as rows of `nodes`, their attributes, and its direction."""
    if (twice := nodes.duplicated([name for name in ("id", "kind") if name in nodes])).any():
        raise InputError(f"Different nodes have the same id as text: {some(nodes['id'][twice])}.")
    outlines = outlines_from_json(declared[OUTLINES], "The graph") if OUTLINES in declared else []
    tables = [pd.DataFrame({"source": [], "target": []})] * (not layers)
    for name, (pairs, table, directed) in layers.items():
        source, target = np.array(pairs, int).reshape(-1, 2).T
        if _FIRST_END in table and outlines:
            turned = (table.pop(_FIRST_END) == target).to_numpy()
            source, target = np.where(turned, target, source), np.where(turned, source, target)
        if "kind" in nodes and "layer" in table:
            source, target = _as_outlined(source, target, table["layer"], nodes["kind"], outlines)
        own = {"source": nodes["id"].array.take(source), "target": nodes["id"].array.take(target)}
        if "kind" in nodes:
            kinds = nodes["kind"].array
            own |= {"source_kind": kinds.take(source), "target_kind": kinds.take(target)}
        own |= {} if outlines else {"directed": directed}
        own |= {} if name is None else {"layer": str(name)}
        tables.append(with_own_columns(table, **own))
    options = Options(naming=check_naming(columns, choices.time), choices=choices)
    links = Rows(pd.concat(tables, ignore_index=True), "The graph", "edge")
    draft = graph_draft(links, Rows(nodes, "The graph", "node"), options, None, declared.get("crs"))
    draft.outlines, draft.planar = outlines, bool(declared.get(PLANAR))
    return Network(*build(draft, choices))


def _as_outlined(
    source: np.ndarray,
    target: np.ndarray,
    layer: pd.Series,
    kind: pd.Series,
    outlines: list[Outline],
) -> tuple[np.ndarray, np.ndarray]:
    """An undirected graph forgets which of two kinds came first, and the outlines tell."""
    sided = [one for one in outlines if not one.directed and one.source_kind != one.target_kind]
    if not sided:
        return source, target
    backwards = [(one.name, one.target_kind, one.source_kind) for one in sided]
    kinds = kind.astype(TEXT).array
    edges = pd.MultiIndex.from_arrays([layer.astype(TEXT), kinds.take(source), kinds.take(target)])
    turned = edges.isin(backwards)
    return np.where(turned, target, source), np.where(turned, source, target)


@overload
def to_scipy(data: Layer) -> "csr_array": ...
@overload
def to_scipy(data: Network) -> "csr_array | dict[str, csr_array]": ...
def to_scipy(data: Network | Layer) -> "csr_array | dict[str, csr_array]":
    """A layer's weights as a sparse matrix, with its sources in rows and its targets in columns.

    Parameters
    ----------
    data : Network or Layer
        Rows and columns are in the order of its `nodes`.

    Returns
    -------
    csr_array or dict
        For a network of several layers, a mapping from their names to matrices.

    Examples
    --------
    >>> ip.to_scipy(ip.datasets.us_airlines()["AA"]).shape
    (514, 514)
    """
    from scipy.sparse import csr_array

    arrays = {}
    for layer in as_network(data):
        row, column, weight = layer.source, layer.target, layer.weight
        if not layer.ordered:
            row, column, weight = np.r_[row, column], np.r_[column, row], np.r_[weight, weight]
        shape = len(layer.sources), len(layer.targets)
        arrays[layer.name] = csr_array((weight, (row, column)), shape)
    return next(iter(arrays.values())) if len(arrays) == 1 else arrays


def from_scipy(
    matrix: "Matrix | Mapping[str, Matrix]",
    ids: Iterable[object] | None = None,
    column_ids: Iterable[object] | None = None,
    *,
    directed: bool | Mapping[str, bool] | None = None,
    name: str = DEFAULT_LAYER,
    kind: str | None = None,
    duplicates: Rule | None = None,
    skip_invalid: bool = False,
) -> Network:
    """Convert an adjacency or a biadjacency matrix. A link leads from a row to a column.

    Parameters
    ----------
    matrix : sparse or dense matrix, DataFrame, or a mapping from the names of layers to those
        One that is not square, or has `column_ids`, joins nodes of the kinds "row" and "column".
    ids, column_ids : list, optional
        The ids of the rows, and of columns that are other nodes. By default a DataFrame's labels,
        and else numbers from 0.
    directed : bool or mapping, optional
        By default, a matrix is directed unless it is symmetric.
    name : str
        The name of the layer.
    kind, duplicates, skip_invalid
        As in `read_network`.

    Returns
    -------
    Network

    Examples
    --------
    >>> ip.from_scipy(np.array([[0, 2], [2, 0]]), ["a", "b"]).links
       layer source target  weight
    0  links      a      b     2.0
    """
    choices, draft = Choices(directed, kind, duplicates, skip_invalid), Draft()
    ids, column_ids = (None if given is None else list(given) for given in (ids, column_ids))
    for layer, each in (matrix if isinstance(matrix, Mapping) else {name: matrix}).items():
        shape = getattr(each, "shape", None) or np.array(each, object).shape
        bipartite = column_ids is not None or len(set(shape)) > 1
        labels = [ids, column_ids if bipartite else ids]
        if isinstance(each, pd.DataFrame) and ids is None:
            labels, bipartite = each.axes, set(each.index) != set(each.columns)
            if bipartite and table_format(each, "the matrix") == "adjacency":
                bipartite = False
        part = array_draft(each, labels, bipartite, direction_of(choices.directed, layer))
        part.links = [rows.assign(layer=str(layer)) for rows in part.links]
        part.outlines = [replace(outline, name=str(layer)) for outline in part.outlines]
        draft.extend(part)
    nodes, layers, report = build(draft, choices)
    # Each matrix lists the nodes again, which is no repeat of the user's.
    report.counts.pop("duplicate_nodes", None)
    return Network(nodes, layers, report)
