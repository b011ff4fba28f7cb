"""The driver, the indexes that Interplex needs, and errors that say what to do."""

import os
import ssl
import threading
import weakref
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Any, TypeVar

import neo4j
from neo4j.exceptions import (
    AuthError,
    BrokenRecordError,
    ConfigurationError,
    DriverError,
    Neo4jError,
)

from interplex.core.errors import InputError, StoreError
from interplex.core.progress import progress
from interplex.cypher.server.local import USER, LocalServer

T = TypeVar("T")
U = TypeVar("U")

#: How many transactions one read or write runs at a time.
LANES = 2
_CHECKS_KEPT = 64
OLDEST_SERVER = (5, 26)
#: Cypher 5 is frozen, so these queries mean the same on every later server.
LANGUAGE = "CYPHER 5 "
_SCHEMES = [f"{name}{tls}" for name in ("bolt", "neo4j") for tls in ("", "+s", "+ssc")]
_READ_ONLY_CODES = ("ReadOnlyDatabase", "ReadOnlyAccessDatabase", ".Forbidden", ".AccessMode")
#: Drivers from before a fork. Closing one, or dropping it, would cut off the parent process.
_INHERITED: list[neo4j.Driver] = []

#: A user name and a password, or any of the driver's tokens.
Auth = tuple[str, str] | neo4j.Auth

# Only labels that begin with Interplex are constrained: others may also be the user's own.
_SCHEMA = {
    ("InterplexLock", "key"): "CONSTRAINT {} FOR (n:InterplexLock) REQUIRE n.key IS UNIQUE",
    ("InterplexData", "dataset", "key"): "INDEX {} FOR (n:InterplexData) ON (n.dataset, n.key)",
    ("Dataset", "name"): "INDEX {} FOR (n:Dataset) ON (n.name)",
    ("Node", "dataset"): "INDEX {} FOR (n:Node) ON (n.dataset)",
    ("Node", "dataset", "id"): "INDEX {} FOR (n:Node) ON (n.dataset, n.id)",
    ("Node", "location"): "POINT INDEX {} FOR (n:Node) ON (n.location)",
}


def run(runner: Any, query: str, /, **parameters: Any) -> list[neo4j.Record]:
    """Run one of Interplex's own queries in a session or a transaction."""
    return list(runner.run(LANGUAGE + query, parameters))


class Connection:
    """A server: the one that the arguments or the environment name, or else the local one.

    Any number of threads may share it. A forked or unpickled copy opens a driver of its own.
    """

    def __init__(
        self, uri: str | None = None, auth: Auth | None = None, database: str | None = None
    ) -> None:
        uri = uri or os.environ.get("NEO4J_URI")
        self.local = None
        if not uri:
            if auth is not None:
                raise InputError("auth= needs uri=: the local server has its own password.")
            self.local = LocalServer()
            self.local.start()
            uri, auth, database = self.local.uri, self.local.auth, "neo4j"
        elif "@" in uri:
            raise InputError(
                "The server's address must not hold a user or password. Give them in auth=, or in "
                "NEO4J_USERNAME and NEO4J_PASSWORD."
            )
        elif auth is None and "NEO4J_PASSWORD" in os.environ:
            auth = os.environ.get("NEO4J_USERNAME") or USER, os.environ["NEO4J_PASSWORD"]
        self.uri, self.auth = uri, auth
        self.database = database or os.environ.get("NEO4J_DATABASE") or None
        self._drivers: dict[int, neo4j.Driver] = {}
        self._queues: dict[tuple[int, str], threading.Lock] = {}
        #: The latest checks that passed, each with the `state` that it holds for.
        self.passed: deque[Hashable] = deque(maxlen=_CHECKS_KEPT)
        try:
            with self.explained():
                self._prepare()
        except BaseException:
            self.close()
            raise

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"_drivers": {}, "_queues": {}, "local": None}

    @property
    def driver(self) -> neo4j.Driver:
        """This process's driver."""
        process = os.getpid()
        if process not in self._drivers:
            weakref.finalize(self, _close, opened := self._open(), process)
            self._drivers.setdefault(process, opened)
        return self._drivers[process]

    def queue(self, dataset: str) -> threading.Lock:
        """What this process's threads line up at, to wait for a dataset."""
        return self._queues.setdefault((os.getpid(), dataset), threading.Lock())

    def _open(self) -> neo4j.Driver:
        with suppress(ConfigurationError, ValueError):
            if self.uri.partition("://")[0].lower() in _SCHEMES:
                return neo4j.GraphDatabase.driver(
                    self.uri,
                    auth=self.auth,
                    telemetry_disabled=True,
                    notifications_min_severity="OFF",
                    connection_timeout=10,
                    liveness_check_timeout=1,
                    # A writer needs more connections while it holds one, so a cap could deadlock.
                    max_connection_pool_size=-1,
                )
        hint = " An http address is that of Neo4j Browser." if self.uri.startswith("http") else ""
        raise InputError(f"{self.uri!r} is not a Bolt address such as bolt://localhost:7687.{hint}")

    def close(self) -> None:
        if (driver := self._drivers.get(os.getpid())) is not None:
            driver.close()

    def session(self, fetch_size: int = -1, **options: Any) -> neo4j.Session:
        return self.driver.session(
            database=self.database,
            bookmark_manager=self.driver.execute_query_bookmark_manager,
            fetch_size=fetch_size,
            **options,
        )

    def run(self, query: str, /, **parameters: Any) -> list[neo4j.Record]:
        """Run a query in a transaction of its own."""
        with self.session() as session:
            return run(session, query, **parameters)

    def state(self) -> frozenset[str]:
        """A token that any client's commit changes. Later queries see at least this state."""
        # A transaction's bookmark names the newest commit that it could have seen.
        with self.session() as session:
            run(session, "MATCH (d:Dataset) RETURN count(d)")
            return session.last_bookmarks().raw_values

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn the driver's errors into ours."""
        try:
            yield
        except (Neo4jError, DriverError) as error:
            raise StoreError(self.explain(error)) from error

    def explain(self, error: Exception) -> str:
        """Say what went wrong, and what to do about it."""
        if self.local is not None:
            try:
                self.local.check_space()
            except StoreError as full:
                return str(full)
        if isinstance(error, AuthError):
            advice = "Check auth=, or NEO4J_USERNAME and NEO4J_PASSWORD."
            if self.local is not None:
                advice = f"For a new one, delete {self.local.password_file}; run: interplex db stop"
            return f"Neo4j at {self.uri} refused the user name or password. {advice}"
        for refusal in (cause for cause in _causes(error) if isinstance(cause, ssl.SSLError)):
            scheme, rest = self.uri.split("+")[0], self.uri.partition("://")[2]
            if isinstance(refusal, ssl.SSLCertVerificationError):
                return (
                    f"The certificate of {self.uri} is not trusted: {refusal.verify_message}. "
                    f"To accept a self-signed one, use {scheme}+ssc://{rest}."
                )
            return (
                f"The server at {self.uri} answers, but not with encryption. Turn on its TLS, or "
                f"use {scheme}://{rest}, which is not encrypted."
            )
        if isinstance(error, BrokenRecordError):
            return (
                f"The answer holds a value that Python cannot ({error.__cause__}). Return it as "
                "text, with toString()."
            )
        if isinstance(error, DriverError):
            advice = "Check that it runs, and that uri= or NEO4J_URI is its Bolt address."
            if self.local is not None:
                advice = "Start it again with 'interplex db start' or ip.connect()."
            return f"Neo4j at {self.uri} does not answer. {advice}"
        said = " ".join(str(getattr(error, "message", error)).split())
        code = _code(error)
        if code.endswith("SyntaxError"):
            # Its last lines point at the fault.
            said = str(getattr(error, "message", error))
        if out_of_memory(error):
            return f"Neo4j ran out of memory. Give it a larger heap (INTERPLEX_HEAP). {said}"
        if code.startswith("Neo.DatabaseError") or code.endswith("DatabaseUnavailable"):
            return f"Neo4j failed: {said} Check its log and its free disk space, then restart it."
        return f"Neo4j refused the request: {said}"

    def _prepare(self) -> None:
        agent = self.driver.get_server_info().agent
        version = agent.partition("/")[2].split(".")[:2]
        if all(map(str.isdecimal, version)) and tuple(map(int, version)) < OLDEST_SERVER:
            raise StoreError(f"Interplex needs Neo4j 5.26 or later, but {self.uri} is {agent}.")
        indexes = self.run(
            "SHOW INDEXES YIELD labelsOrTypes, properties, entityType, state, type "
            "WHERE entityType = 'NODE' AND state = 'ONLINE' "
            "AND type = CASE properties WHEN ['location'] THEN 'POINT' ELSE 'RANGE' END "
            "RETURN labelsOrTypes + properties"
        )
        missing = _SCHEMA.keys() - {tuple(on) for (on,) in indexes}
        if not missing:
            return

        def create(transaction: neo4j.ManagedTransaction) -> None:
            for on in sorted(missing):
                name = "_".join(["interplex", *on]).lower().replace("_interplex", "_")
                run(transaction, "CREATE " + _SCHEMA[on].format(f"{name} IF NOT EXISTS"))

        with self.session() as session:
            try:
                session.execute_write(create)
            except neo4j.exceptions.ClientError as error:
                if read_only(error):
                    return
                # IF NOT EXISTS does not cover a client that creates them at the same moment.
                session.execute_write(create)
        self.run("CALL db.awaitIndexes(600)")


def _close(driver: neo4j.Driver, owner: int) -> None:
    if owner == os.getpid():
        driver.close()
    else:
        _INHERITED.append(driver)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    if error is not None:
        yield error
        for cause in (error.__cause__ or error.__context__, *getattr(error, "exceptions", ())):
            yield from _causes(cause)


def _code(error: Exception) -> str:
    return getattr(error, "code", None) or ""


def out_of_memory(error: Exception) -> bool:
    return "Memory" in _code(error)


def deadlocked(error: Exception) -> bool:
    return _code(error).endswith("DeadlockDetected")


def read_only(error: Exception) -> bool:
    """Whether the database, or this user, may not write."""
    return _code(error).endswith(_READ_ONLY_CODES)


def in_lanes(job: Callable[[T], U], items: Sequence[T], label: str | None = None) -> list[U]:
    """Run a job on each item, a few at a time, and give the answers in order."""
    if len(items) < 2:
        return [job(item) for item in items]
    with ThreadPoolExecutor(LANES) as pool:
        try:
            return list(progress(pool.map(job, items), label, len(items)))
        finally:
            pool.shutdown(cancel_futures=True)
