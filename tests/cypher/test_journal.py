"""All or nothing, shown with real kills on a real server."""

import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import chain, count

import neo4j
import numpy as np
import pandas as pd
import pytest

import interplex as ip
from interplex.core.nodes import NodeSet
from interplex.cypher.server.local import LocalServer
from interplex.cypher.transactions import journal, steps
from interplex.cypher.transactions.connection import Connection
from interplex.cypher.transactions.locks import locked

pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


@pytest.mark.parametrize("operation", ["save", "replace", "write", "drop"])
def test_a_killed_client_leaves_the_old_or_the_new(db, kit, name, in_batches, killed, operation):
    old, new = kit.transport().select("rail"), kit.transport(1).select("rail")

    def reset():
        db.save(name, old, replace=True)
        db.write(name, kit.samples_like(kit.fit_like(old["rail"])))
        if operation == "save":
            db.drop(name)

    def job(db):
        if operation == "write":
            db.write(name, kit.samples_like(kit.fit_like(old["rail"], seed=1), seed=1))
        elif operation == "drop":
            db.drop(name)
        else:
            db.save(name, new, replace=True)

    reset()
    before = kit.graph(db, name)
    job(db)
    after, seen, marks = kit.graph(db, name), [], set()
    for commit in chain([1, 2], count(3, 1 if operation in ("save", "drop") else 3)):
        if seen[-1:] != [before]:
            reset()
        if not killed(job, commit, after=commit % 2 == 0):
            break
        marked = db.driver.execute_query("MATCH (d:Dataset {name: $n}) RETURN d.pending", n=name)
        marks.update(pending for (pending,) in marked.records)
        # The second client is killed too, while it mends what the first left.
        killed(lambda db: db.query("RETURN $name", name=name), 2)
        db.query("RETURN $name", name=name)
        seen.append(kit.graph(db, name))
        assert seen[-1] in (before, after)
    assert kit.graph(db, name) == after
    expected = {"save": {"creating"}, "drop": {"dropping"}}.get(
        operation, {"preparing", "applying"}
    )
    assert marks - {None} == expected
    assert db.query("MATCH (n:InterplexLock) RETURN n").empty


def test_the_next_connection_finishes_the_write(db, kit, name, in_batches, killed):
    db.save(name, kit.transport())
    assert killed(lambda db: db.drop(name), 3)
    assert kit.graph(db, name) != []
    assert name not in set(db.datasets().name)
    # Wait until the server has seen the client go.
    with locked(db._connection, name, "wait", recover=False):
        pass
    ip.connect().close()
    assert kit.graph(db, name) == []


def test_a_hundred_thousand_links_are_one_transaction(db, name, at_commit):
    nodes = NodeSet("node", pd.DataFrame({"id": np.arange(1000).astype(str)}))
    source, target = np.array(np.triu_indices(1000, 1))[:, :100_000]
    layer = ip.Layer("links", nodes, nodes, source, target, np.ones(100_000))
    at_commit(2, lambda: pytest.fail("a second commit"))
    db.save(name, layer)
    assert db.pull(name)["links"].fingerprint == layer.fingerprint


def test_a_small_write_that_is_killed_leaves_nothing(db, kit, name, killed):
    db.save(name, kit.transport())
    before = kit.graph(db, name)
    assert killed(lambda db: db.save(name, kit.transport(1), replace=True), 1)
    assert kit.graph(db, name) == before
    db.drop(name)


def test_ctrl_c_leaves_the_store_whole(db, kit, name, in_batches, at_commit):
    db.save(name, kit.transport())

    def interrupt():
        raise KeyboardInterrupt

    at_commit(2, interrupt)
    with pytest.raises(KeyboardInterrupt):
        db.save(name, kit.transport(1), replace=True)
    kit.assert_same(db.pull(name), kit.transport())


@pytest.fixture
def cut_at_commit(db):
    """A connection through a relay that goes dead at the first COMMIT, sent on or not."""
    server, listener = LocalServer(), socket.create_server(("127.0.0.1", 0))
    armed = []

    def relay(source, sink):
        with suppress(OSError):
            while data := source.recv(65536):
                if armed and b"\x00\x02\xb0\x12\x00\x00" in data:
                    source.shutdown(socket.SHUT_RDWR)
                    if armed.pop():
                        sink.sendall(data)
                        return
                    break
                sink.sendall(data)
        for end in (source, sink):
            with suppress(OSError):
                end.shutdown(socket.SHUT_RDWR)

    def accept():
        with suppress(OSError):
            while True:
                client = listener.accept()[0]
                upstream = socket.create_connection(("127.0.0.1", int(server.uri.split(":")[2])))
                for ends in ((client, upstream), (upstream, client)):
                    threading.Thread(target=relay, args=ends, daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()
    with listener, ip.connect(f"bolt://127.0.0.1:{listener.getsockname()[1]}", server.auth) as cut:
        yield lambda delivered: armed.append(delivered) or cut


def test_a_commit_of_unknown_outcome_is_reported_as_it_ended(db, kit, name, cut_at_commit):
    cut_at_commit(delivered=True).save(name, kit.transport())
    kit.assert_same(db.pull(name), kit.transport())
    with pytest.raises(ip.StoreError, match="Nothing was written"):
        cut_at_commit(delivered=False).save(name, kit.transport(1), replace=True)
    kit.assert_same(db.pull(name), kit.transport())


def test_clients_never_see_a_mix(db, kit, name, in_batches):
    networks = [kit.transport(seed) for seed in range(3)]
    whole = [[layer.fingerprint for layer in network] for network in networks]

    def work(network):
        with ip.connect() as own:
            own.save(name, network, replace=True)
            return [[layer.fingerprint for layer in own.pull(name)] for _ in range(3)]

    with ThreadPoolExecutor(3) as pool:
        assert all(seen in whole for some in pool.map(work, networks) for seen in some)


def test_a_write_under_way_blocks_no_other_dataset(db, kit, name, in_batches, at_commit):
    def meanwhile():
        with ip.connect() as other:
            other.save(f"{name} other", kit.transport(1))

    at_commit(3, meanwhile)
    db.save(name, kit.transport())
    kit.assert_same(db.pull(name), kit.transport())
    kit.assert_same(db.pull(f"{name} other"), kit.transport(1))


def test_a_client_that_lost_its_lock_cannot_write_on(db, kit, name):
    db.save(name, kit.transport())
    connection = Connection()
    with connection.driver, locked(connection, name, "drop it") as writer:
        write = journal.Write(steps.clear_dataset(writer.run), drops=True)
        writer._lock.close()
        db.save(name, kit.transport(1), replace=True)
        with pytest.raises(ip.StoreError, match="took over"):
            writer.commit(write, at_once=False)
    kit.assert_same(db.pull(name), kit.transport(1))


def test_rows_sent_are_checked_against_rows_written(db, kit, name, in_batches, monkeypatch):
    create = steps.create_nodes
    monkeypatch.setattr(
        steps, "create_nodes", lambda *given: create(*given)[given[1] == "airport" :]
    )
    with pytest.raises(ip.StoreError, match=r"12 rows were sent.*0 were written.*Nothing was"):
        db.save(name, kit.transport())
    assert kit.graph(db, name) == []


def test_a_users_constraint_cannot_strand_a_replacement(db, name, in_batches):
    def network(*codes):
        nodes = pd.DataFrame({"id": ["a", "b"], "kind": "guarded", "code": codes})
        return ip.Network.from_frames(pd.DataFrame({"source": ["a"], "target": ["b"]}), nodes)

    db.save(name, network(1, 2))
    db.query("CREATE CONSTRAINT theirs FOR (n:Guarded) REQUIRE n.code IS UNIQUE", write=True)
    with pytest.raises(ip.StoreError, match="Nothing was written"):
        db.save(name, network(3, 3), replace=True)
    db.query("DROP CONSTRAINT theirs", write=True)
    assert db.pull(name).nodes.code.tolist() == [1, 2]


def test_a_batch_too_large_for_the_heap_runs_in_parts(db, kit, name, in_batches, monkeypatch):
    class Full(neo4j.exceptions.TransientError):
        code = "Neo.TransientError.General.MemoryPoolOutOfMemoryError"

    execute, parts = journal.Writer._execute, count()

    def cramped(writer, transaction, step, some=None, **options):
        if step.divisible and (len(some) if some else step.rows) > 20:
            raise Full
        if some and step.relinks and next(parts) == 2:
            raise KeyboardInterrupt
        return execute(writer, transaction, step, some, **options)

    db.save(name, kit.transport())
    monkeypatch.setattr(journal.Writer, "_execute", cramped)
    with pytest.raises(KeyboardInterrupt):
        db.save(name, kit.transport(1), replace=True)
    kit.assert_same(db.pull(name), kit.transport(1))
