"""The one object that users hold for all that is stored."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Self, TypeAlias, TypeVar, overload

import neo4j
import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

import interplex
from interplex.core.errors import InputError, warn
from interplex.core.layer import Layer
from interplex.core.network import Network, as_network
from interplex.core.results import Record, Result
from interplex.cypher import access, archive
from interplex.cypher.encoding import catalog
from interplex.cypher.encoding.format_1 import is_uncalibrated
from interplex.cypher.encoding.names import check_name
from interplex.cypher.queries import running
from interplex.cypher.reading.result_columns import with_results
from interplex.cypher.reading.results import read_records
from interplex.cypher.reading.snapshot import Snapshot, listed
from interplex.cypher.transactions.connection import Auth, Connection
from interplex.cypher.transactions.locks import recover_all
from interplex.cypher.writing import datasets
from interplex.cypher.writing.results import delete_result, write_results
from interplex.revival import read_fits, read_with_parts, revived

if TYPE_CHECKING:
    from interplex.analytics.ensembles.fitted.fit import Fit
    from interplex.analytics.ensembles.fitted.network_fit import NetworkSamples

T = TypeVar("T")
R = TypeVar("R", bound=Result)

Names: TypeAlias = str | Iterable[str]
Ids: TypeAlias = str | int | Iterable[str | int]
Cost: TypeAlias = Callable[[np.ndarray], ArrayLike]
Distances: TypeAlias = pd.DataFrame | np.ndarray
Storable: TypeAlias = "Result | NetworkSamples | Mapping[str, Result] | Sequence[Result]"


def connect(
    uri: str | None = None, auth: Auth | None = None, *, database: str | None = None
) -> "Database":
    """Connect to a Neo4j server: your own, or else a local one, which is fetched and started.

    Parameters
    ----------
    uri : str, optional
        A Bolt address such as ``bolt://localhost:7687``. By default ``NEO4J_URI``, and without
        that the local server.
    auth : tuple of str or neo4j.Auth, optional
        A user name and a password. By default ``NEO4J_USERNAME`` and ``NEO4J_PASSWORD``.
    database : str, optional
        Which of the server's databases. By default ``NEO4J_DATABASE``, or the server's own.

    Returns
    -------
    Database

    Examples
    --------
    >>> with ip.connect() as db:
    ...     db.query("RETURN 1 AS one").one.tolist()
    [1]
    """
    connection = Connection(uri, auth, database)
    with connection.explained():
        recover_all(connection, wait=False)
        access.upgrade_all(connection)
    return Database(connection)


class Database:
    """Datasets in Neo4j, with their results. `connect` makes one.

    Every change is all or nothing. Threads and worker processes may share one `Database`.

    Examples
    --------
    >>> db = ip.connect()
    >>> db.save("example", ip.datasets.us_airlines().select("F9"), replace=True)
    >>> db.pull("example").layers
    ['F9']
    """

    def __init__(self, connection: Connection) -> None:
        self._connection = connection

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<Database at {self._connection.uri}>"

    def close(self) -> None:
        """Close the connection. A local server keeps running.

        Examples
        --------
        >>> ip.connect().close()
        """
        self._connection.close()

    @property
    def driver(self) -> neo4j.Driver:
        """The official driver, for anything else."""
        return self._connection.driver

    def datasets(self) -> pd.DataFrame:
        """List the datasets.

        Returns
        -------
        pandas.DataFrame
            Each one's `name`, and its counts of `layers`, `nodes`, `links` and `results` as of
            Interplex's last write to it.

        Examples
        --------
        >>> list(ip.connect().datasets())
        ['name', 'layers', 'nodes', 'links', 'results']
        """
        with self._connection.explained():
            headers = catalog.datasets(self._connection)
        return pd.DataFrame(headers, columns=["name", "layers", "nodes", "links", "results"])

    def save(self, name: str, network: Network | Layer, *, replace: bool = False) -> None:
        """Store a network as a dataset.

        Parameters
        ----------
        name : str
            The dataset's name.
        network : Network or Layer
            What to store.
        replace : bool
            Take the place of a dataset of that name, with its layers, columns and results. Labels
            and relationships of your own stay on the nodes that remain. If one would be lost,
            nothing is written.

        Examples
        --------
        >>> db = ip.connect()
        >>> links = pd.DataFrame({"source": ["a", "b", "c"], "target": ["b", "c", "d"]})
        >>> db.save("example", ip.read_network(links), replace=True)
        >>> "example" in set(db.datasets().name)
        True
        """
        check_name("dataset", name)
        plan = partial(datasets.save, as_network(network), replace)
        access.write(self._connection, name, "save it", plan)

    def pull(
        self,
        name: str,
        layers: Names | None = None,
        *,
        kinds: Names | None = None,
        ids: Ids | None = None,
        box: Sequence[float] | None = None,
        near: str | Sequence[float] | None = None,
        radius: float | None = None,
        around: Ids | None = None,
        hops: int | None = None,
        query: str | None = None,
        parameters: Mapping[str, object] | None = None,
        results: bool | Names = False,
    ) -> Network:
        """Read a dataset, or a part of it, into memory.

        A subgraph has the nodes that pass all of `ids`, `box`, `near`, `around` and `query` that
        are given, and the links among them.

        Parameters
        ----------
        name : str
            The dataset.
        layers : str or list of str, optional
            Only these layers, and the nodes of their kinds.
        kinds : str or list of str, optional
            Only the nodes of these kinds, and the layers among them.
        ids : list of str, optional
            The nodes with these ids.
        box : tuple of float, optional
            The nodes within (south, west, north, east). For Cartesian positions, give the least
            coordinates and then the greatest.
        near : str or tuple of float, optional
            The nodes within `radius` of this id or position.
        radius : float, optional
            In km on the globe, and otherwise in the positions' unit.
        around : str or list of str, optional
            The nodes within `hops` links of these ids, in either direction.
        hops : int, optional
            By default 1.
        query : str, optional
            The nodes that this Cypher returns, as nodes, relationships, paths or a column `id`. If
            it returns relationships, only those links are kept. ``$dataset`` is set.
        parameters : dict, optional
            The query's other parameters.
        results : bool, str or list of str
            Add the values of these stored results as columns of the nodes and links, under their
            names in the graph. True adds all that are not stale.

        Returns
        -------
        Network
            Its `report.method` tells how an inferred network was made.

        Examples
        --------
        >>> db = ip.connect()
        >>> links = pd.DataFrame({"source": ["a", "b", "c"], "target": ["b", "c", "d"]})
        >>> db.save("example", ip.read_network(links), replace=True)
        >>> db.pull("example", around="a").nodes.id.tolist()
        ['a', 'b']
        >>> db.write("example", ip.measure(db.pull("example"), "degree"))
        >>> db.pull("example", results=True).nodes.degree_links.tolist()
        [1, 2, 2, 1]
        """
        choice = {"ids": ids, "box": box, "near": near, "radius": radius, "around": around}
        choice |= {"hops": hops, "query": query, "parameters": parameters}
        wanted = None if isinstance(results, bool) else listed(results)
        carried = results is True or bool(wanted)

        def job(snapshot: Snapshot) -> Network:
            if radius is not None:
                snapshot.catalog.doubt_degrees()
            network, selection = snapshot.network_and_selection(layers, kinds, **choice)
            return with_results(snapshot, network, selection, wanted) if carried else network

        # A read may run twice, and an iterator would be empty the second time.
        layers, kinds = (None if names is None else listed(names) for names in (layers, kinds))
        choice = {key: list(x) if isinstance(x, Iterator) else x for key, x in choice.items()}
        return access.read(self._connection, name, job, attributes=True, link_ids=carried)

    def drop(self, name: str) -> None:
        """Delete a dataset, its results, and any relationship of yours that touches its nodes.

        Parameters
        ----------
        name : str
            The dataset.

        Examples
        --------
        >>> db = ip.connect()
        >>> links = pd.DataFrame({"source": ["a", "b", "c"], "target": ["b", "c", "d"]})
        >>> db.save("example", ip.read_network(links), replace=True)
        >>> db.drop("example")
        """
        access.write(self._connection, name, "drop it", datasets.drop, recover=False)

    def add_layer(self, dataset: str, layer: Layer, *, replace: bool = False) -> None:
        """Store one more layer, and any of its nodes that the dataset lacks.

        Parameters
        ----------
        dataset : str
            The dataset.
        layer : Layer
            The layer. An undirected one between two kinds takes the order of the dataset's other
            such layers.
        replace : bool
            Take the place of a layer of the same name, whose results become stale.

        Examples
        --------
        >>> db = ip.connect()
        >>> links = pd.DataFrame({"source": ["a", "b", "c"], "target": ["b", "c", "d"]})
        >>> db.save("example", ip.read_network(links), replace=True)
        >>> db.add_layer("example", db.pull("example")["links"].keep([0], name="express"))
        >>> db.pull("example").layers
        ['links', 'express']
        """
        if not isinstance(layer, Layer):
            raise InputError(f"Expected a Layer, not {type(layer).__name__}.")
        plan = partial(datasets.add_layer, layer, replace)
        access.edit(self._connection, dataset, "add a layer", plan)

    def remove_layer(self, dataset: str, layer: str) -> None:
        """Delete a layer's links, and the results that rest on it. Its nodes stay.

        Parameters
        ----------
        dataset : str
            The dataset.
        layer : str
            The layer's name.

        Examples
        --------
        >>> db = ip.connect()
        >>> links = pd.DataFrame({"source": ["a", "b", "c"], "target": ["b", "c", "d"]})
        >>> db.save("example", ip.read_network(links), replace=True)
        >>> db.remove_layer("example", "links")
        """
        plan = partial(datasets.remove_layer, layer)
        access.edit(self._connection, dataset, "remove a layer", plan)

    def add_nodes(self, dataset: str, nodes: pd.DataFrame, *, kind: str | None = None) -> None:
        """Add nodes, or set columns and positions of those that are stored.

        Parameters
        ----------
        dataset : str
            The dataset.
        nodes : pandas.DataFrame
            A column `id`, and others to set. A gap leaves the stored value.
        kind : str, optional
            The nodes' kind, where the dataset has several and the table has no column `kind`.

        Examples
        --------
        >>> db = ip.connect()
        >>> links = pd.DataFrame({"source": ["a", "b", "c"], "target": ["b", "c", "d"]})
        >>> db.save("example", ip.read_network(links), replace=True)
        >>> db.add_nodes("example", pd.DataFrame({"id": ["a", "e"], "size": [3, 5]}))
        >>> db.pull("example").nodes.id.tolist()
        ['a', 'b', 'c', 'd', 'e']
        """
        plan = partial(datasets.add_nodes, _table(nodes), kind)
        access.edit(self._connection, dataset, "add nodes", plan)

    def add_links(
        self, dataset: str, layer: str, links: pd.DataFrame, *, keep_zeros: bool = False
    ) -> None:
        """Add links between stored nodes, or set columns of those that are stored.

        Parameters
        ----------
        dataset : str
            The dataset.
        layer : str
            The layer's name.
        links : pandas.DataFrame
            The columns `source` and `target`, and others to set under their own names. Only
            `weight` is the weight. A gap leaves the stored value, and gives a new link weight 1.
            `source_kind` and `target_kind` say which end is which, as do `source_layer` and
            `target_layer`. Without them, the ends are in the layer's order.
        keep_zeros : bool
            Take a row of weight 0 for a link. Otherwise it adds none, and is refused if that link
            is stored with another weight.

        Examples
        --------
        >>> db = ip.connect()
        >>> links = pd.DataFrame({"source": ["a", "b", "c"], "target": ["b", "c", "d"]})
        >>> db.save("example", ip.read_network(links), replace=True)
        >>> db.add_links("example", "links", pd.DataFrame({"source": ["d"], "target": ["a"]}))
        >>> len(db.pull("example").links)
        4
        """
        plan = partial(datasets.add_links, layer, _table(links), keep_zeros)
        access.edit(self._connection, dataset, "add links", plan)

    def refresh(self, dataset: str) -> None:
        """After edits in Cypher, bring the derived properties in the graph up to date.

        It sets `distance` and ``degree_<layer>`` anew, and takes out the values of stale results.
        Only your own Cypher needs this: Interplex's calls always go by the links themselves.

        Parameters
        ----------
        dataset : str
            The dataset.

        Examples
        --------
        >>> db = ip.connect()
        >>> links = pd.DataFrame({"source": ["a", "b", "c"], "target": ["b", "c", "d"]})
        >>> db.save("example", ip.read_network(links), replace=True)
        >>> node = "MATCH (n:Node {dataset: 'example', id: 'b'})"
        >>> _ = db.query(f"{node}-[r]-({{id: 'a'}}) DELETE r", write=True)
        >>> db.refresh("example")
        >>> db.query(f"{node} RETURN n.degree_links AS degree").degree.tolist()
        [1]
        """
        access.edit(self._connection, dataset, "refresh it", datasets.refresh)

    def write(self, dataset: str, *results: Storable) -> None:
        """Store results, all in one write. One of the same name, layer and analysis is replaced.

        Parameters
        ----------
        dataset : str
            The dataset that they were computed from.
        *results : Result, or a list or dict of them
            The results.

        Raises
        ------
        StaleError
            If a result was computed from other data than the dataset holds now.

        Examples
        --------
        >>> db = ip.connect()
        >>> links = pd.DataFrame({"source": ["a", "b", "c"], "target": ["b", "c", "d"]})
        >>> db.save("example", ip.read_network(links), replace=True)
        >>> db.write("example", ip.measure(db.pull("example"), "degree"))
        >>> db.results("example").name.tolist()
        ['degree']
        """
        plan = partial(write_results, list(_records(results)))
        access.edit(self._connection, dataset, "write results", plan)

    def results(self, dataset: str) -> pd.DataFrame:
        """List a dataset's results, oldest first.

        Parameters
        ----------
        dataset : str
            The dataset.

        Returns
        -------
        pandas.DataFrame
            Each one's `name`, `analysis` and `layer`, whether it is `stale`, and whether it is of a
            `subgraph`.

        Examples
        --------
        >>> db = ip.connect()
        >>> links = pd.DataFrame({"source": ["a", "b", "c"], "target": ["b", "c", "d"]})
        >>> db.save("example", ip.read_network(links), replace=True)
        >>> db.write("example", ip.measure(db.pull("example"), "degree"))
        >>> db.results("example").stale.tolist()
        [False]
        """

        def job(snapshot: Snapshot) -> list[tuple[object, ...]]:
            entries = snapshot.catalog.results
            stale = set(snapshot.stale(entries))
            return [(e.name, e.analysis, e.layer, e in stale, bool(e.selection)) for e in entries]

        rows = access.read(self._connection, dataset, job)
        table = pd.DataFrame(rows, columns=["name", "analysis", "layer", "stale", "subgraph"])
        return table.astype({"stale": bool, "subgraph": bool})

    @overload
    def result(
        self,
        dataset: str,
        name: str,
        layer: str | None = None,
        *,
        cost: Cost | None = None,
        space: Distances | None = None,
    ) -> Result: ...

    @overload
    def result(
        self,
        dataset: str,
        name: str,
        layer: str | None = None,
        *,
        expect: type[R],
        cost: Cost | None = None,
        space: Distances | None = None,
    ) -> R: ...

    def result(
        self,
        dataset: str,
        name: str,
        layer: str | None = None,
        *,
        expect: type[Result] = Result,
        cost: Cost | None = None,
        space: Distances | None = None,
    ) -> Result:
        """Read a result, as the class that wrote it. A fit comes back ready to sample.

        The total of a network's fits, such as ``binned_total``, comes back as a `NetworkFit`. Once
        one of those fits has been replaced or deleted, it is a `Result` with only the totals.

        Parameters
        ----------
        dataset, name : str
            The dataset, and the result's name.
        layer : str, optional
            Its layer, where several have a result of that name.
        expect : type, optional
            The class that it must have, such as ``ip.Fit``, so that an editor knows its fields.
        cost, space : optional
            The function or the matrix of distances that a fit was made with, if it was your own.

        Returns
        -------
        Result

        Raises
        ------
        StaleError
            If its data have changed since it was computed.

        Examples
        --------
        >>> db = ip.connect()
        >>> links = pd.DataFrame({"source": ["a", "b", "c"], "target": ["b", "c", "d"]})
        >>> db.save("example", ip.read_network(links), replace=True)
        >>> db.write("example", ip.measure(db.pull("example"), "degree"))
        >>> db.result("example", "degree").nodes.degree.tolist()
        [1, 2, 2, 1]
        """
        record, parts = self.read(dataset, lambda stored: read_with_parts(stored, name, layer))
        return revived(_doubted(record), parts, expect, cost=cost, space=space)

    def record(self, dataset: str, name: str, layer: str | None = None) -> Record:
        """Read a result as plain data, which is enough to show or export it.

        Parameters
        ----------
        dataset, name : str
            The dataset, and the result's name.
        layer : str, optional
            Its layer, where several have a result of that name.

        Returns
        -------
        Record
            With its `summary`, its `options`, and all its tables in ``frames()``.

        Examples
        --------
        >>> db = ip.connect()
        >>> links = pd.DataFrame({"source": ["a", "b", "c"], "target": ["b", "c", "d"]})
        >>> db.save("example", ip.read_network(links), replace=True)
        >>> db.write("example", ip.measure(db.pull("example"), "degree"))
        >>> db.record("example", "degree").analysis
        'measure'
        """
        record = self.read(
            dataset, lambda stored: read_records(stored, [stored.catalog.result(name, layer)])[0]
        )
        return _doubted(record)

    def fits(
        self,
        dataset: str,
        name: str,
        layers: Names | None = None,
        *,
        cost: Cost | None = None,
        space: Distances | None = None,
    ) -> "dict[str, Fit]":
        """Read the fits of one name, for many layers in one pass.

        Parameters
        ----------
        dataset, name : str
            The dataset, and the fits' name.
        layers : list of str, optional
            By default, every layer that has such a fit.
        cost, space : optional
            The function or the matrix of distances that they were made with, if it was your own.

        Returns
        -------
        dict of Fit
            By layer.

        Examples
        --------
        >>> db = ip.connect()
        >>> db.save("example", net := ip.datasets.us_airlines().select("WN"), replace=True)
        >>> db.write("example", ip.fit(net, "degree"))
        >>> list(db.fits("example", "degree"))
        ['WN']
        """
        chosen = None if layers is None else listed(layers)
        return {
            str(record.layer): revived(record, [], interplex.Fit, cost=cost, space=space)
            for record in self.read(dataset, lambda stored: read_fits(stored, name, chosen))
        }

    def delete_result(self, dataset: str, name: str, layer: str | None = None) -> None:
        """Delete a result, its properties and relationships, and the results that rest on it.

        Parameters
        ----------
        dataset, name : str
            The dataset, and the result's name.
        layer : str, optional
            Its layer, where several have a result of that name.

        Examples
        --------
        >>> db = ip.connect()
        >>> links = pd.DataFrame({"source": ["a", "b", "c"], "target": ["b", "c", "d"]})
        >>> db.save("example", ip.read_network(links), replace=True)
        >>> db.write("example", ip.measure(db.pull("example"), "degree"))
        >>> db.delete_result("example", "degree")
        """
        plan = partial(delete_result, name, layer)
        access.edit(self._connection, dataset, "delete a result", plan)

    def query(
        self,
        text: str,
        parameters: Mapping[str, object] | None = None,
        /,
        *,
        write: bool = False,
        **named: object,
    ) -> pd.DataFrame:
        """Run Cypher, or a query of the library by its name.

        Parameters
        ----------
        text : str
            The Cypher, or a name such as ``"hubs"``.
        parameters : dict, optional
            The query's parameters.
        write : bool
            Let it change data.
        **named
            More parameters, as keywords.

        Returns
        -------
        pandas.DataFrame
            Nodes, relationships and points arrive as dicts.

        Examples
        --------
        >>> db = ip.connect()
        >>> links = pd.DataFrame({"source": ["a", "b", "c"], "target": ["b", "c", "d"]})
        >>> db.save("example", ip.read_network(links), replace=True)
        >>> db.query("hubs", dataset="example", limit=2).id.tolist()
        ['b', 'c']
        >>> db.query("MATCH (n:Node {dataset: $d}) RETURN count(n) AS n", d="example").n.tolist()
        [4]
        """
        request = running.Request(text, {**(parameters or {}), **named}, write)
        return running.answer(self._connection, request).table

    def answer(
        self,
        text: str,
        parameters: Mapping[str, object],
        *,
        write: bool = False,
        most_rows: int,
        ticket: str,
    ) -> running.Answer:
        """Internal: a query's first rows and their graph elements. `stop` ends it by its ticket."""
        request = running.Request(text, parameters, write, most_rows, ticket)
        return running.answer(self._connection, request)

    def stop(self, ticket: str) -> bool:
        """Internal: end a query that `answer` runs, and tell whether it was running."""
        return running.stop(self._connection, ticket)

    def backup(
        self, path: str | PathLike[str], datasets: Names | None = None, *, replace: bool = False
    ) -> list[str]:
        """Copy datasets, with their results and all edits, to a file that any server can restore.

        Parameters
        ----------
        path : str or path
            The zip file to write.
        datasets : str or list of str, optional
            By default, all.
        replace : bool
            Write over a file that exists.

        Returns
        -------
        list of str
            The datasets in the file.

        Examples
        --------
        >>> db = ip.connect()
        >>> links = pd.DataFrame({"source": ["a", "b", "c"], "target": ["b", "c", "d"]})
        >>> db.save("example", ip.read_network(links), replace=True)
        >>> db.backup("example.zip", "example")
        ['example']
        """
        with self._connection.explained():
            return archive.backup(self._connection, Path(path).expanduser(), datasets, replace)

    def restore(
        self,
        path: str | PathLike[str],
        datasets: Names | None = None,
        *,
        name: str | None = None,
        replace: bool = False,
    ) -> list[str]:
        """Store the datasets of a backup.

        Parameters
        ----------
        path : str or path
            A file that `backup` wrote.
        datasets : str or list of str, optional
            By default, all that it holds.
        name : str, optional
            Another name, for a single dataset.
        replace : bool
            Take the place of datasets of the same names, as `save` does.

        Returns
        -------
        list of str
            The names under which they are stored.

        Examples
        --------
        >>> db = ip.connect()
        >>> links = pd.DataFrame({"source": ["a", "b", "c"], "target": ["b", "c", "d"]})
        >>> db.save("example", ip.read_network(links), replace=True)
        >>> _ = db.backup("example.zip", "example")
        >>> db.restore("example.zip", name="example copy", replace=True)
        ['example copy']
        """
        with self._connection.explained():
            file = Path(path).expanduser()
            return archive.restore(self._connection, file, datasets, name, replace)

    def read(self, dataset: str, job: Callable[[Snapshot], T]) -> T:
        """Internal: run a job on one revision of a dataset. It may be run more than once."""
        return access.read(self._connection, dataset, job, attributes=True)


def _table(table: object) -> pd.DataFrame:
    if not isinstance(table, pd.DataFrame):
        raise InputError(f"Expected a DataFrame, not {type(table).__name__}.")
    return table


def _doubted(record: Record) -> Record:
    if is_uncalibrated(record):
        warn(f"Release 0.1.0 did not calibrate the p-values of {record.name!r}. Compute it again.")
    return record


def _records(results: Iterable[object]) -> Iterator[Record]:
    for result in results:
        if hasattr(type(result), "records"):
            yield from result.records()  # type: ignore[attr-defined]
        elif isinstance(result, Mapping):
            yield from _records(result.values())
        elif isinstance(result, list | tuple):
            yield from _records(result)
        else:
            raise InputError(
                f"write takes results, not a {type(result).__name__}. Store a network with save, "
                "a layer with add_layer, and columns with add_nodes or add_links."
            )
