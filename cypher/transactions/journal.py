"""Writes that are all or nothing at any size.

A small write commits in the transaction that holds the lock. A large one marks the `Dataset` with
`pending`, which tells the next client what to do if the writer has gone:

    creating, dropping   remove the dataset
    preparing            remove the batches stored so far; nothing else has changed
    applying             run the stored batches, each in the transaction that deletes it
"""

import secrets
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass, field
from itertools import groupby
from queue import SimpleQueue
from typing import Any

import neo4j
import numpy as np
from neo4j.exceptions import Neo4jError

from interplex.core.errors import StoreError
from interplex.cypher.encoding.packing import pack, unpack
from interplex.cypher.transactions import steps
from interplex.cypher.transactions.connection import (
    LANES,
    Connection,
    deadlocked,
    in_lanes,
    out_of_memory,
    run,
)
from interplex.cypher.transactions.reader import FORMAT, Header, Reader
from interplex.cypher.transactions.steps import DATASET, Phase, Step

#: A write that neither writes nor deletes more than these is one transaction.
ONE_TRANSACTION = {"links": 100_000, "deleted": 100_000, "nodes": 400_000, "data": 200 * 2**20}
DEADLOCK_RETRIES = 8
FIRST_PAUSE_SECONDS = 0.05
LONGEST_QUEUE_SECONDS = 10
#: How much smaller the parts of a batch become each time that the heap is too short for one.
SHRINKAGE = 4

# The uniqueness constraint locks each key until the transaction ends, and no node is left.
LOCK = "UNWIND $keys AS key CREATE (lock:InterplexLock {key: key}) DELETE lock"
HEADER = f"{DATASET} RETURN properties(d)"


@dataclass
class Write:
    """Phases run in order. `data` are byte strings, whose keys begin with the writer's token."""

    phases: list[Phase] = field(default_factory=list)
    data: dict[str, bytes] = field(default_factory=dict)
    drops: bool = False
    #: Earlier only for a dataset from an old backup, until it is migrated.
    format: int = FORMAT

    def is_small(self) -> bool:
        every = [step for phase in self.phases for step in phase]
        return all(
            sum(step.load.get(what, 0) for step in every)
            + (sum(map(len, self.data.values())) if what == "data" else 0)
            <= most
            for what, most in ONE_TRANSACTION.items()
        )


class Writer(Reader):
    """The sole right, among Interplex's clients, to change a dataset.

    Its `token` becomes the dataset's next revision. Batches run in a few *lanes* at once, each with
    a lock of its own.
    """

    def __init__(self, connection: Connection, dataset: str, lock: neo4j.Transaction) -> None:
        self.dataset, self.token, self._lock = dataset, secrets.token_hex(8), lock
        self._lanes: SimpleQueue[int] = SimpleQueue()
        for lane in range(LANES):
            self._lanes.put(lane)
        self._committing, self._identifying = threading.Lock(), threading.Lock()
        self._new_nodes: np.ndarray | None = None
        self.rows_missed: list[int] = []
        # A dead client's last commit may still be under way, and holds its lane until it is done.
        connection.run(LOCK, keys=self._lane_keys())
        super().__init__(connection, dataset, self._read_header(lock))

    def result_key(self, number: int) -> str:
        return f"{self.token}/result/{number:08d}"

    def commit(self, write: Write, *, at_once: bool) -> None:
        revised = {"revision": self.token, "interplex_format": write.format}
        if at_once:
            self._guard(self._lock, self._lane_keys())
            self._set_header(self._lock, revised)
            for phase in (steps.put_data(write.data), *write.phases):
                for step in phase:
                    while self._execute(self._lock, step):
                        pass
            if write.drops:
                run(self._lock, f"{DATASET} DETACH DELETE d", dataset=self.dataset)
            self._lock.commit()
        elif write.drops:
            self._mark("dropping")
            self._remove(write.phases)
        elif not self.header:
            self._mark("creating", interplex_format=write.format)
            self._apply([steps.put_data(write.data), *write.phases])
            self._mark(None, **revised)
        else:
            self._mark("preparing")
            batches = {
                f"batch/{self.token}/{phase:04d}/{number:08d}": step
                for phase, some in enumerate(write.phases)
                for number, step in enumerate(some)
            }
            staged = {key: pack(vars(step)) for key, step in batches.items()}
            in_lanes(self._batch, steps.put_data(write.data | staged), "Preparing")
            del staged
            self._mark("applying", **revised)
            self._finish(dict.fromkeys(batches, 0), batches.__getitem__)
            if self.rows_missed:
                raise StoreError(
                    f"Dataset {self.dataset!r} was edited in Cypher during this write, so "
                    f"{sum(self.rows_missed):,} rows found no node or link. The rest is written."
                )

    def recover(self) -> None:
        """Finish or undo the write of a client that has gone."""
        self._mend()
        self._new_nodes, self.rows_missed = None, []

    def _mend(self) -> None:
        pending, writer = self.header.get("pending"), self.header.get("writer")
        if pending is None:
            return
        if pending == "preparing":
            self._mark(pending, abandoned=self.header.get("abandoned", writer))
            token = self.header["abandoned"]
            self._apply([steps.delete_data([f"{token}/", "batch/"])])
            self._mark(None, abandoned=None)
            return
        self._mark(pending)
        if pending == "applying":
            done = self.run(
                f"{steps.DATA} RETURN x.key, coalesce(max(x.done), 0) ORDER BY x.key",
                prefix="batch/",
            )
            self._finish(dict(map(tuple, done)), lambda key: Step(**unpack(*self.data([key]))))
        else:
            self._remove(steps.clear_dataset(self.run))

    def _finish(self, done: dict[str, int], load: Callable[[str], Step]) -> None:
        """Run the stored batches, each from the number of its rows that are done."""
        for _, group in groupby(done, lambda key: key.split("/")[2]):
            in_lanes(lambda key: self._batch(load(key), key, done[key]), list(group), "Writing")
        self._mark(None)

    def _remove(self, phases: list[Phase]) -> None:
        self._apply(phases)
        self._transact(
            lambda tx: run(tx, f"{DATASET} DETACH DELETE d", dataset=self.dataset),
            self._lane_keys(),
        )
        self.header = {}

    def _apply(self, phases: list[Phase]) -> None:
        for phase in phases:
            in_lanes(self._batch, phase, "Writing")

    def _batch(self, step: Step, key: str | None = None, done: int = 0) -> None:
        """Run a step, which may be stored under a key. If the heap is short, run it in parts."""
        total = step.rows if step.divisible and step.rows else 1
        size, lane = total, self._lanes.get()

        def work(transaction: neo4j.Transaction) -> int:
            rows = range(done, min(done + size, total))
            some = rows if len(rows) < total else None
            if self._execute(transaction, step, some=some, strict=key is None):
                return done
            if key is not None:
                action = "DELETE x" if rows.stop == total else "SET x.done = $done"
                query = f"{steps.DATA} {action}"
                run(transaction, query, dataset=self.dataset, prefix=key, done=rows.stop)
            return rows.stop

        try:
            while done < total:
                try:
                    done = self._transact(work, [self._lane_keys()[lane]], queued=step.relinks)
                except Neo4jError as error:
                    if size == 1 or not out_of_memory(error):
                        raise
                    size = max(size // SHRINKAGE, 1)
        finally:
            self._lanes.put(lane)

    def _execute(
        self,
        transaction: neo4j.Transaction,
        step: Step,
        some: range | None = None,
        strict: bool = True,
    ) -> bool:
        """Run a step or some of its rows, check their count, and tell whether it must run again."""
        parameters: dict[str, Any] = step.parameters | {"dataset": self.dataset}
        if "packed" in parameters:
            parameters = unpack(parameters.pop("packed")) | parameters
        query, sent = step.query, step.rows
        if some is not None:
            query, sent = (
                query.replace(steps.ROWS, "UNWIND range($start, $stop - 1) AS i"),
                len(some),
            )
            parameters |= {"start": some.start, "stop": some.stop}
        if "ends" in parameters:
            parameters["ends"] = self._identify(transaction, parameters["ends"])
        [(rows,)] = run(transaction, query, **parameters)
        if step.repeats:
            return rows == step.rows
        if sent not in (None, rows):
            if strict:
                raise StoreError(
                    f"{sent:,} rows were sent to dataset {self.dataset!r}, but {rows:,} were "
                    "written. Is someone editing it in Cypher?"
                )
            self.rows_missed.append(sent - rows)
        return False

    def _identify(self, transaction: neo4j.Transaction, ends: np.ndarray) -> np.ndarray:
        """Give the internal ids of nodes; one that this write creates stands as ~(its _order)."""
        new = ends < 0
        if not new.any():
            return ends
        with self._identifying:
            if self._new_nodes is None:
                [(orders, ids)] = run(transaction, steps.ORDERS, dataset=self.dataset)
                self._new_nodes = np.full(max(orders, default=0) + 2, -1)
                self._new_nodes[orders] = ids
        return np.where(new, self._new_nodes.take(~ends, mode="clip"), ends)

    def _transact(self, work: Callable[[Any], Any], keys: list[str], queued: bool = False) -> Any:
        attempt = 0
        while True:
            try:
                with (
                    self.connection.session() as session,
                    session.begin_transaction() as transaction,
                ):
                    self._guard(transaction, keys)
                    answer = work(transaction)
                    # Links lock their nodes only at commit, so commits that queue cannot
                    # deadlock. The timeout leaves any other deadlock for the server to find.
                    held = queued and self._committing.acquire(timeout=LONGEST_QUEUE_SECONDS)
                    try:
                        transaction.commit()
                    finally:
                        if held:
                            self._committing.release()
                    return answer
            except Neo4jError as error:
                if not deadlocked(error) or attempt == DEADLOCK_RETRIES:
                    raise
                time.sleep(FIRST_PAUSE_SECONDS * 2**attempt)
                attempt += 1

    def _lane_keys(self) -> list[str]:
        return [f"lane {lane} of {self.dataset}" for lane in range(LANES)]

    def _read_header(self, transaction: neo4j.Transaction) -> Header:
        found = run(transaction, HEADER, dataset=self.dataset)
        return found[0][0] if found else {}

    def _guard(self, transaction: neo4j.Transaction, keys: list[str]) -> None:
        """Stop a client that lost its lock, with its connection, from writing on."""
        run(transaction, LOCK, keys=keys)
        header = self._read_header(transaction)
        if any(header.get(name) != self.header.get(name) for name in ("revision", "writer")):
            raise StoreError(f"Another client took over dataset {self.dataset!r} during a write.")

    def _set_header(self, transaction: neo4j.Transaction, changes: Header) -> Header:
        find = DATASET if self.header else "CREATE (d:Dataset {name: $dataset})"
        [(header,)] = run(
            transaction,
            f"{find} SET d += $changes RETURN properties(d)",
            dataset=self.dataset,
            changes=changes,
        )
        return header

    def _mark(self, pending: str | None, **changes: Any) -> None:
        changes |= {"pending": pending, "writer": pending and self.token}
        self.header = self._transact(lambda tx: self._set_header(tx, changes), self._lane_keys())
