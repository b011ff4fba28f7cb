"""A multilayer network in memory."""

from collections.abc import Iterable, Iterator, Mapping
from html import escape
from types import MappingProxyType

import numpy as np
import pandas as pd

from interplex.core import reshaping
from interplex.core.errors import InputError, NotFoundError, not_found, some
from interplex.core.ingest.building import build
from interplex.core.ingest.columns import Naming, check_naming, name_nodes
from interplex.core.ingest.draft import OUTLINES, Choices, Rule, outlines_as_json
from interplex.core.ingest.frames import draft_of_frames, node_rows
from interplex.core.ingest.geometry import PLANE, located
from interplex.core.ingest.node_tables import attach, build_node_sets
from interplex.core.ingest.rows import Rows, among, as_text, text_series
from interplex.core.layer import Layer, with_layer_columns
from interplex.core.masks import FLAG_HINT, as_mask, is_mask
from interplex.core.nodes import NodeSet, node_frame
from interplex.core.report import Report
from interplex.core.sides import in_one_order
from interplex.core.spaces import may_be_degrees
from interplex.core.text import TEXT

_MOST_LAYERS_SHOWN = 20


class Network:
    """Nodes of one or more kinds, and named layers of links between them.

    A network never changes: `nodes`, `links` and `report` are copies, arrays are read-only, and
    methods give a new network. Make one with `read_network` or `Network.from_frames`.
    `net[name]` is a layer, and a loop over a network gives its layers.

    Examples
    --------
    >>> net = ip.datasets.us_airlines()
    >>> len(net.nodes), len(net.links), len(net.layers)
    (514, 4591, 12)
    """

    def __init__(
        self,
        kinds: Iterable[NodeSet],
        layers: Iterable[Layer],
        report: Report | None = None,
        *,
        chosen: Iterable[str] = (),
    ) -> None:
        #: The layers that were asked for by name, which `primary` keeps even if they are derived.
        self.chosen = frozenset(chosen)
        self._kinds = {nodes.kind: nodes for nodes in kinds}
        self._report = Report() if report is None else report.copy()
        self._layers: dict[str, Layer] = {}
        for layer in layers:
            if layer.name in self._layers:
                raise InputError(f"Two layers are named {layer.name!r}.")
            for nodes in layer.node_sets:
                known = self._kinds.setdefault(nodes.kind, nodes)
                if known is not nodes and not known.ids.equals(nodes.ids):
                    raise InputError(
                        f"Layer {layer.name!r} has other nodes of kind {nodes.kind!r} than the "
                        "rest of the network."
                    )
            self._layers[layer.name] = layer

    @classmethod
    def from_frames(
        cls,
        links: pd.DataFrame,
        nodes: pd.DataFrame | None = None,
        directed: bool | Mapping[str, bool] | None = None,
        *,
        kind: str | None = None,
        columns: Naming | None = None,
        time: str | None = None,
        crs: str | None = None,
        duplicates: Rule | None = None,
        keep_zeros: bool = False,
        skip_invalid: bool = False,
    ) -> "Network":
        """Check a table of links, and optionally one of nodes, and build a network from them.

        Parameters
        ----------
        links : DataFrame or GeoDataFrame
            `source`, `target`, and optionally `layer`, `weight` and any other columns.
        nodes : DataFrame or GeoDataFrame, optional
            `id`, and optionally `kind`, positions and any other columns.
        directed, kind, columns, time, crs, duplicates, keep_zeros, skip_invalid
            As in `read_network`.

        Returns
        -------
        Network

        Examples
        --------
        >>> links = pd.DataFrame({"source": ["a", "b"], "target": ["b", "a"]})
        >>> net = ip.Network.from_frames(links, directed=True)
        >>> fares = pd.DataFrame({"source": ["a", "b"], "fare": [3, 4]})
        >>> ip.Network.from_frames(net.links.merge(fares), net.nodes)["links"]
        <Layer 'links': 2 directed links; nodes: 2 node>
        """
        choices = Choices(directed, kind, duplicates, skip_invalid, keep_zeros, time, crs)
        return cls(
            *build(draft_of_frames(links, nodes, check_naming(columns, time), choices), choices)
        )

    @property
    def kinds(self) -> Mapping[str, NodeSet]:
        """The nodes of each kind."""
        return MappingProxyType(self._kinds)

    @property
    def report(self) -> Report:
        """What was done with the input that the network came from."""
        return self._report.copy()

    @property
    def layers(self) -> list[str]:
        """The names of the layers."""
        return list(self._layers)

    def __getitem__(self, name: str) -> Layer:
        if name in self._layers:
            return self._layers[name]
        for layer in self:
            # Named after its two kinds, an undirected layer answers to either order.
            kinds = layer.source_kind, layer.target_kind
            if not layer.directed and {layer.name, name} == {
                "_".join(kinds),
                "_".join(kinds[::-1]),
            }:
                return layer
        raise not_found("layer", name, self._layers)

    def __contains__(self, name: object) -> bool:
        return name in self._layers

    def __iter__(self) -> Iterator[Layer]:
        return iter(self._layers.values())

    @property
    def nodes(self) -> pd.DataFrame:
        """`id`, `kind`, positions and the user's columns."""
        return node_frame(self._kinds.values())

    @property
    def links(self) -> pd.DataFrame:
        """`layer`, `source`, `target`, `weight` and the user's columns.

        Further columns, such as `directed` and `source_kind`, describe the layers where they
        differ from the default, so that `from_frames` restores them after any step in pandas.
        """
        links = with_layer_columns(self.link_table(), list(self), len(self._kinds) > 1)
        links.attrs[OUTLINES] = outlines_as_json(self)
        return links

    def link_table(self) -> pd.DataFrame:
        """Internal: `links` without the columns that describe the layers."""
        frames = [layer.link_table() for layer in self]
        for layer, frame in zip(self, frames, strict=True):
            frame.insert(0, "layer", layer.name)
        if not frames:
            return pd.DataFrame(columns=["layer", "source", "target", "weight"])
        return pd.concat(frames, ignore_index=True)

    def select(self, layers: str | Iterable[str]) -> "Network":
        """Only the named layers, and the nodes of their kinds.

        Parameters
        ----------
        layers : str or list of str
            Their names, in the order wanted.

        Returns
        -------
        Network

        Examples
        --------
        >>> ip.datasets.us_airlines().select(["DL", "AA"]).layers
        ['DL', 'AA']
        """
        chosen = [self[name] for name in ([layers] if isinstance(layers, str) else layers)]
        return Network((), chosen, chosen=[layer.name for layer in chosen])

    def primary(self) -> "Network":
        """The layers that an analysis of the whole network takes.

        Aggregates, backbones and projections repeat the links of other layers, so they are left
        out, unless they were chosen by name or the network has nothing else.

        Returns
        -------
        Network

        Examples
        --------
        >>> net = ip.datasets.us_airlines().select(["AA", "DL"])
        >>> part = net["AA"].keep([0, 1], name="part", derived_from=("AA",))
        >>> net.with_layers(part).primary().layers
        ['AA', 'DL']
        """
        layers = [layer for layer in self if not layer.derived_from or layer.name in self.chosen]
        return self if len(layers) in (0, len(self._layers)) else self._with(self._kinds, layers)

    def with_layers(self, *layers: Layer) -> "Network":
        """This network with more layers.

        Parameters
        ----------
        *layers : Layer
            Layers on the network's nodes. One replaces a layer of the same name. An undirected
            one between two kinds takes the order of the network's other such layers.

        Returns
        -------
        Network

        Examples
        --------
        >>> net = ip.datasets.us_airlines().select("AA")
        >>> net.with_layers(ip.link_nearby(net, "airport", "airport", name="road")).layers
        ['AA', 'road']
        """
        merged = self._layers | {layer.name: layer for layer in in_one_order(layers, self)}
        return self._with(self._kinds, merged.values())

    def with_report(self, report: Report) -> "Network":
        """Internal: this network with another report."""
        return self._with(self._kinds, self, report)

    def with_nodes(
        self,
        table: pd.DataFrame,
        *,
        kind: str | None = None,
        columns: Naming | None = None,
        crs: str | None = None,
    ) -> "Network":
        """This network with the columns or positions of a table of nodes, matched by id.

        Parameters
        ----------
        table : DataFrame or GeoDataFrame
            Rows for nodes that the network lacks are counted in the report, and add no node.
        kind : str, optional
            The kind that the rows describe. Without it or a column `kind`, a row serves the node
            of any kind that has its id.
        columns, crs
            As in `read_network`.

        Returns
        -------
        Network

        Examples
        --------
        >>> hubs = pd.DataFrame({"id": ["ATL", "ORD"], "gates": [192, 191]})
        >>> int(ip.datasets.us_airlines().with_nodes(hubs).nodes["gates"].count())
        2
        """
        report = self.report
        ids = pd.Index([], dtype=TEXT).append([nodes.ids for nodes in self._kinds.values()])
        rows = located(name_nodes(node_rows(table, crs), check_naming(columns), report, ids), crs)
        kinds, matched, total = dict(self._kinds), 0, 0
        self._kinds_named(kind)
        given_sets = build_node_sets([rows], kind or "", report, planar=crs == PLANE)
        for given_kind, given in given_sets.items():
            used = np.zeros(len(given), bool)
            for name in kinds:
                if given_kind in ("", name):
                    kinds[name], found = attach(kinds[name], given)
                    used[found] = True
            matched, total = matched + int(used.sum()), total + len(given)
        if not matched:
            raise InputError(
                f"No row of the table matches a node. Its ids: {some(rows.frame['id'], 3)}. "
                f"The network's: {some(ids, 3)}, of kinds {some(self._kinds)}."
            )
        if matched < total:
            report.add("unmatched_node_rows", total - matched)
        return self._with(kinds, [reshaping.on_nodes(layer, kinds) for layer in self], report)

    def with_crs(self, crs: str) -> "Network":
        """Say what the nodes' `x` and `y` are.

        Parameters
        ----------
        crs : str
            A coordinate system, such as "EPSG:4326" for longitude and latitude, or "plane" for
            positions that are no places on the Earth.

        Returns
        -------
        Network
            Unless `crs` is "plane", its nodes have `lat` and `lon`, and distances are in km.

        Examples
        --------
        >>> nodes = pd.DataFrame({"id": ["a", "b"], "x": [10.0, 10.02], "y": [60.0, 60.0]})
        >>> net = ip.Network.from_frames(pd.DataFrame({"source": ["a"], "target": ["b"]}), nodes)
        >>> list(net.with_crs("EPSG:4326").nodes)
        ['id', 'kind', 'lat', 'lon']
        """
        kinds, report = dict(self._kinds), self.report
        flat = [nodes for nodes in kinds.values() if "y" in nodes.axes]
        if not flat:
            raise InputError("No nodes have their positions as x and y.")
        for nodes in flat:
            rows = located(Rows(nodes.table, "nodes"), crs)
            kinds |= build_node_sets([rows], nodes.kind, report, planar=crs == PLANE)
        return self._with(kinds, [reshaping.on_nodes(layer, kinds) for layer in self], report)

    def keep_nodes(
        self, nodes: Iterable[str] | Iterable[int] | pd.DataFrame, *, kind: str | None = None
    ) -> "Network":
        """Only some nodes, and the links among them.

        Parameters
        ----------
        nodes : list of ids, DataFrame or mask
            Ids, some rows of `net.nodes`, or a boolean for each of its rows. A Series of booleans
            is aligned by its index, which is that of `net.nodes` or holds the ids.
        kind : str, optional
            Choose among the nodes of this kind only, and keep all the others.

        Returns
        -------
        Network

        Examples
        --------
        >>> net = ip.datasets.us_airlines()
        >>> len(net.keep_nodes(["ATL", "ORD", "DFW"])["AA"])
        3
        >>> alaska = net.keep_nodes(net.nodes.query("lat > 55"))
        """
        given = nodes if isinstance(nodes, pd.DataFrame) else self._node_rows(nodes)
        if "id" not in given:
            raise InputError(f"The table of nodes needs a column id. It has {some(given)}.")
        ids = pd.Index(text_series(as_text(given["id"])))
        kinds, found = dict(self._kinds), np.zeros(len(ids), bool)
        numbers = {name: np.arange(len(each)) for name, each in kinds.items()}
        candidates = self._kinds_named(kind)
        for each in candidates:
            own = np.asarray(given["kind"] == each.kind) if "kind" in given else slice(None)
            kept = among(each.ids, ids[own])
            found[own] |= among(ids[own], each.ids)
            # A corner of a wide plane may have the values of degrees, and is still a plane.
            planar = each.axes == ("x", "y") and not may_be_degrees(each)
            kinds[each.kind] = NodeSet(each.kind, each.table[kept].reset_index(drop=True), planar)
            numbers[each.kind] = np.where(kept, np.cumsum(kept) - 1, -1)
        if kind is not None and "kind" in given:
            found |= np.asarray(given["kind"] != kind)
        if not found.all():
            raise _unknown_ids(ids[~found], candidates)
        layers = [reshaping.induced(layer, kinds, numbers) for layer in self]
        return self._with(kinds, layers, Report(method=self._report.method))

    def rename(
        self,
        *,
        layers: Mapping[str, str] | None = None,
        ids: reshaping.NewIds | None = None,
        kind: str | None = None,
    ) -> "Network":
        """This network with other names for layers, or other ids for nodes.

        Parameters
        ----------
        layers : mapping, optional
            The new name of each layer that gets one.
        ids : mapping, callable or str, optional
            The new id of each node that gets one, a function of the old id, or the column that
            holds the new ids. Nodes of one kind must keep distinct ids.
        kind : str, optional
            Change the ids of this kind only.

        Returns
        -------
        Network

        Examples
        --------
        >>> net = ip.datasets.us_airlines().select("AA")
        >>> net = net.rename(layers={"AA": "American"}, ids=str.lower)
        >>> net.layers, net.nodes["id"][0]
        (['American'], 'abe')
        """
        names = {self[old].name: str(new) for old, new in (layers or {}).items()}
        kinds, candidates = dict(self._kinds), self._kinds_named(kind)
        if isinstance(ids, Mapping):
            old = pd.Index(list(map(str, ids)), dtype=TEXT)
            # A table of translations may hold more than the network does, but not nothing of it.
            if len(old) and not any(among(old, nodes.ids).any() for nodes in candidates):
                raise _unknown_ids(old, candidates)
        if ids is not None:
            kinds |= {nodes.kind: reshaping.with_ids(nodes, ids) for nodes in candidates}
        moved = [reshaping.renamed(reshaping.on_nodes(layer, kinds), names) for layer in self]
        chosen = [names.get(name, name) for name in self.chosen]
        return Network(kinds.values(), moved, self._report, chosen=chosen)

    def to_undirected(
        self, layers: str | Iterable[str] | None = None, *, duplicates: Rule | None = None
    ) -> "Network":
        """This network with layers made undirected, so that a link and its reverse become one.

        Parameters
        ----------
        layers : str or list of str, optional
            By default all.
        duplicates : {"sum", "mean", "min", "max", "first", "last"}, optional
            How to merge the weights of a link and its reverse. Needed where they differ.

        Returns
        -------
        Network

        Examples
        --------
        >>> links = pd.DataFrame({"source": ["a", "b"], "target": ["b", "a"], "weight": [2, 3]})
        >>> net = ip.read_network(links, directed=True)
        >>> net.to_undirected(duplicates="sum")["links"].weight.tolist()
        [5.0]
        """
        report = Report(method=self._report.method)
        chosen = self if layers is None else self.select(layers)
        changed = [reshaping.undirected(layer, duplicates, report) for layer in chosen]
        return self.with_layers(*changed).with_report(report)

    def describe(self) -> pd.DataFrame:
        """One row for each layer.

        Returns
        -------
        DataFrame
            `layer`, `source_kind`, `target_kind`, `directed`, and the numbers of `members` and
            `links`.

        Examples
        --------
        >>> int(ip.datasets.us_airlines().describe()["links"].sum())
        4591
        """
        rows = [
            (
                layer.name,
                layer.source_kind,
                layer.target_kind,
                layer.directed,
                sum(len(layer.members(nodes.kind)) for nodes in layer.node_sets),
                len(layer),
            )
            for layer in self
        ]
        columns = ["layer", "source_kind", "target_kind", "directed", "members", "links"]
        return pd.DataFrame(rows, columns=columns)

    def __repr__(self) -> str:
        described = self.describe()
        table = described.to_string(index=False, max_rows=_MOST_LAYERS_SHOWN)
        parts = [self._heading(described), table if self._layers else "", str(self._report)]
        return "\n".join(filter(None, parts))

    def _repr_html_(self) -> str:
        described = self.describe()
        parts = [f"<p><b>{self._heading(described)}</b></p>"]
        parts.append(described.to_html(index=False, max_rows=_MOST_LAYERS_SHOWN))
        lines = [
            f"{len(nodes):,} nodes of kind {kind}, with {', '.join(map(str, nodes.table))}"
            for kind, nodes in self._kinds.items()
        ]
        lines += str(self._report).splitlines()
        return "\n".join([*parts, f"<p>{'<br>'.join(map(escape, lines))}</p>"])

    def _heading(self, described: pd.DataFrame) -> str:
        nodes = sum(map(len, self._kinds.values()))
        heading = f"Network: {nodes:,} nodes, {sum(map(len, self)):,} links"
        if len(self._layers) > 1:
            pairs = described["members"][[not layer.couples_layers for layer in self]].sum()
            heading += f", {len(self._layers):,} layers, {pairs:,} node-layer pairs"
        return heading

    def _with(
        self, kinds: Mapping[str, NodeSet], layers: Iterable[Layer], report: Report | None = None
    ) -> "Network":
        return Network(kinds.values(), layers, report or self._report, chosen=self.chosen)

    def _kinds_named(self, kind: str | None) -> list[NodeSet]:
        if kind is not None and kind not in self._kinds:
            raise not_found("kind", kind, self._kinds)
        return [nodes for name, nodes in self._kinds.items() if kind in (None, name)]

    def _node_rows(self, chosen: Iterable[object]) -> pd.DataFrame:
        """Ids, or a mask over `nodes`, as a table."""
        values = pd.Series([chosen] if isinstance(chosen, str | int) else list(chosen))
        if not is_mask(values):
            sizes = [len(nodes) for nodes in self._kinds.values()]
            # Ids may be numbers too, but nobody lists two of them once for each node.
            if (
                len(values) > 2
                and len(values) in (*sizes, sum(sizes))
                and values.isin([0, 1]).all()
            ):
                raise InputError(f"Choose nodes by their ids, or by booleans. {FLAG_HINT}")
            return pd.DataFrame({"id": values})
        nodes = self.nodes
        if isinstance(chosen, pd.Series):
            values = chosen.set_axis(_rows_named(chosen.index, nodes))
        return nodes[as_mask(values, len(nodes), "nodes")]


def _rows_named(index: pd.Index, nodes: pd.DataFrame) -> pd.Index:
    """An index of ids, or of kinds and ids, as rows of `nodes`. Row numbers stay as they are."""
    if index.nlevels == 1 and index.dtype.kind in "iu" and index.name != "id":
        return index
    names = ["id"] if index.nlevels == 1 else list(index.names)
    given = pd.MultiIndex.from_frame(index.to_frame(index=False).astype(TEXT))
    if not set(names) <= {"id", "kind"} or nodes.duplicated(names).any():
        return given
    rows = pd.MultiIndex.from_frame(nodes[names].astype(TEXT)).get_indexer(given)
    return pd.Index(rows) if (rows >= 0).all() else given


def _unknown_ids(ids: pd.Index, candidates: list[NodeSet]) -> NotFoundError:
    if len(candidates) == 1:
        return candidates[0].unknown(ids)
    return not_found("node", ids[0], [id for nodes in candidates for id in nodes.ids.tolist()])


def as_network(data: Network | Layer) -> Network:
    """Let a function of a network take a single layer too."""
    if isinstance(data, Layer):
        return Network((), [data])
    if not isinstance(data, Network):
        raise InputError(f"Expected a Network or a Layer, not {type(data).__name__}.")
    return data
