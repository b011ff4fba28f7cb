import os
import signal
from itertools import count
from types import SimpleNamespace

import neo4j
import numpy as np
import pandas as pd
import pytest

import interplex as ip
from interplex.core.results import ExtraLinks, LinkValues, NodeValues, Record
from interplex.cypher.encoding.packing import objects
from interplex.cypher.transactions import journal, steps


@pytest.fixture
def name(request):
    """A dataset name that no other test uses."""
    return request.node.name


@pytest.fixture
def in_batches(monkeypatch):
    """Send small data down the path of large writes."""
    monkeypatch.setattr(journal, "ONE_TRANSACTION", {"data": -1, "nodes": 0})
    monkeypatch.setattr(steps, "BATCH_ROWS", 50)
    monkeypatch.setattr(steps, "BATCH_BYTES", 50 * 4000)


@pytest.fixture
def sent(monkeypatch):
    """The text and parameters of each query that the driver sends."""
    queries, run = [], neo4j.Result._run
    monkeypatch.setattr(
        neo4j.Result,
        "_run",
        lambda *given: queries.append((str(given[1]), given[2])) or run(*given),
    )
    return queries


@pytest.fixture(params=["at once", "in batches"])
def either_path(request):
    if request.param == "in batches":
        request.getfixturevalue("in_batches")


def transport(seed=0, stations=30, links=60):
    """Undirected rail and directed bus among stations, and access to airports that share ids."""
    random = np.random.default_rng(seed)
    ids = [f"n{number}" for number in random.permutation(stations)]
    nodes = pd.DataFrame({"id": ids + ids[:4], "kind": ["station"] * stations + ["airport"] * 4})
    nodes["lat"], nodes["lon"] = random.uniform([10, 70], [30, 90], (len(nodes), 2)).T
    nodes["size"] = random.integers(1, 99, len(nodes))
    pairs = np.transpose(np.triu_indices(stations, 1))

    def layer(name, count, directed=False):
        ends = random.permuted(random.choice(pairs, count, replace=False), axis=1)
        frame = pd.DataFrame(np.array(ids)[ends], columns=["source", "target"])
        frame = frame.assign(layer=name, weight=random.integers(1, 9, count), line=f"{name} {seed}")
        return ip.Network.from_frames(frame, nodes[:stations], directed)[name]

    access = pd.DataFrame({"source": ids[:12], "target": ids[:4] * 3, "layer": "access"})
    access = access.assign(source_kind="station", target_kind="airport")
    base = ip.Network.from_frames(access, nodes)
    return base.with_layers(layer("rail", links), layer("bus", links // 2, directed=True))


def fit_like(layer, name="binned", seed=0):
    """A result with the shape of a fit's."""
    random = np.random.default_rng(seed)
    thetas = [{"theta": random.random(len(n)) * layer.degrees[n.kind]} for n in layer.node_sets]
    record = Record(
        "fit",
        name,
        (layer,),
        layer.name,
        summary={"model": "binned", "entropy": 1.5 + seed, "delta": float("nan")},
        options={"bins": 20, "seed": seed},
        tables={"w": pd.DataFrame({"upper": [1.0, np.inf], "links": [3, 4]})},
        node_values=tuple(
            NodeValues(nodes, columns, layer.name)
            for nodes, columns in zip(layer.node_sets, thetas, strict=True)
        ),
        link_values=(LinkValues(layer, {"p": random.random(len(layer))}, ("p",)),),
        state={"numbers": random.random(5), "hashes": layer.sources.id_hashes},
    )
    return ip.Result(record)


def samples_like(fit, seed=0, count=4, predicted=False):
    """A result with the shape of a fit's samples, or of its predicted links."""
    random, fit = np.random.default_rng(seed), fit.record()
    [layer] = fit.inputs
    pairs = np.transpose(np.triu_indices(len(layer.sources), 1))
    source, target = random.choice(pairs, 20, replace=False).T
    columns = {"p": random.random(20)}
    if not predicted:
        draws = [np.sort(random.choice(count, 1 + n % 2, replace=False)) for n in range(20)]
        columns["samples"] = objects(draws)
    links = ExtraLinks("PREDICTED" if predicted else "NULL_LINK", layer, source, target, columns)
    analysis = "predictions" if predicted else "samples"
    name, summary = f"{fit.name}_{analysis}", {"samples": count}
    record = Record(analysis, name, (layer,), layer.name, fit, summary, extra_links=(links,))
    return ip.Result(record)


def graph(db, dataset):
    """All that Cypher can see of a dataset, less the keys that differ from write to write."""

    def shown(properties):
        hidden = ("revision", "_key", "dataset", "key", "bytes")
        return sorted((k, repr(v)) for k, v in properties.items() if k not in hidden)

    mine = "MATCH (n) WHERE n.dataset = $name OR (n:Dataset AND n.name = $name)"
    nodes = db.driver.execute_query(f"{mine} RETURN n", name=dataset).records
    links = db.driver.execute_query(
        f"{mine} MATCH (n)-[r]->(m) RETURN [n.kind, n.id, m.kind, m.id, m.name], r", name=dataset
    ).records
    rows = [(sorted(n.labels), shown(n)) for (n,) in nodes]
    rows += [(ends, r.type, shown(r)) for ends, r in links]
    return sorted(repr(row).replace(repr(dataset), "it") for row in rows)


def assert_same(pulled, network):
    assert pulled.layers == network.layers
    assert list(pulled.kinds) == list(network.kinds)
    for kind, nodes in network.kinds.items():
        pd.testing.assert_frame_equal(pulled.kinds[kind].table, nodes.table, check_exact=True)
    for layer in network:
        other = pulled[layer.name]
        assert other.fingerprint == layer.fingerprint
        for field in ("directed", "family", "context", "source_layer", "target_layer"):
            assert getattr(other, field) == getattr(layer, field)
        assert (other.time, other.derived_from) == (layer.time, layer.derived_from)
        assert other.listed.tolist() == layer.listed.tolist()
        in_order = layer.keep(np.lexsort([layer.target, layer.source]))
        pd.testing.assert_frame_equal(other.links, in_order.links, check_exact=True)


@pytest.fixture
def killed():
    """Run a job in a process that is really killed just before its n-th commit, or just after."""

    def run(job, commit, after=False):
        if (child := os.fork()) == 0:
            try:
                _at_commit(commit, after, lambda: os.kill(os.getpid(), signal.SIGKILL), setattr)
                job(ip.connect())
                os._exit(0)
            finally:
                os._exit(1)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        assert code in (0, -signal.SIGKILL)
        return code != 0

    if not hasattr(os, "fork"):
        pytest.skip("needs fork")
    return run


@pytest.fixture
def at_commit(monkeypatch):
    """Call a function just before the n-th commit from now."""
    return lambda commit, action: _at_commit(commit, False, action, monkeypatch.setattr)


def _at_commit(number, after, action, patch):
    commit, counter = neo4j.Transaction.commit, count(1)

    def counted(transaction):
        now = next(counter) == number
        if now and not after:
            action()
        commit(transaction)
        if now and after:
            action()

    patch(neo4j.Transaction, "commit", counted)


@pytest.fixture(scope="session")
def kit():
    """The helpers above."""
    helpers = transport, fit_like, samples_like, graph, assert_same
    return SimpleNamespace(**{helper.__name__: helper for helper in helpers})
