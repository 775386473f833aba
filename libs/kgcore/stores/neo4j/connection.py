"""The connection to Neo4j: its settings, our schema, and its errors in the user's terms."""

import logging
import random
import ssl
import threading
import time
from contextlib import suppress
from typing import Any

import neo4j
from neo4j import exceptions
from neo4j.exceptions import DriverError, Neo4jError

from kgcore.errors import KgError, Rejected, Transient, Unavailable, check_format
from kgcore.retry import Backoff
from kgcore.settings import Neo4jSettings
from kgcore.stores.interface import FORMAT
from kgcore.stores.neo4j import passages

_CONNECT_SECONDS = 4
_SCHEMA_ATTEMPTS, _SCHEMA_BACKOFF = 20, Backoff(0.05, 1.0)
_OLDEST = (5, 26)

# Constraints cover only our own labels, so they neither restrict nor depend on anyone else's nodes.
_SCHEMA = (
    "CREATE CONSTRAINT kgstream_store IF NOT EXISTS FOR (s:__KgStore__) REQUIRE s.store IS UNIQUE",
    "CREATE CONSTRAINT kgstream_workspace IF NOT EXISTS FOR (w:__KgWorkspace__) REQUIRE w.workspace IS UNIQUE",
    "CREATE CONSTRAINT kgstream_id IF NOT EXISTS FOR (n:__KgNode__) REQUIRE n.id IS UNIQUE",
    "CREATE INDEX kgstream_page IF NOT EXISTS FOR (p:__KgPage__) ON (p.key)",
    "CREATE INDEX kgstream_commit IF NOT EXISTS FOR (c:__KgCommit__) ON (c.key)",
    *passages.SCHEMA,
)
# These serve people's own queries. Other tools share the label, and may have an index or a constraint there already.
_SHARED = [f"CREATE INDEX kgstream_entity_{by} IF NOT EXISTS FOR (e:__Entity__) ON (e.{by})" for by in ("id", "name")]
# Format 1 had this where there is now a constraint.
_OUTDATED = "DROP INDEX kgstream_node IF EXISTS"
_INDEXES = "SHOW INDEXES YIELD name, state WHERE name STARTS WITH 'kgstream_' AND state = 'ONLINE' RETURN name"

# Every failure is raised to the caller, so the driver need not print it too.
logging.getLogger("neo4j").addHandler(logging.NullHandler())
logging.getLogger("neo4j").propagate = False


class Unlogged(dict[str, object]):
    """A large parameter. The driver formats each for a debug message, shown or not, at a fifth of a commit's cost."""

    def __repr__(self) -> str:
        return "{...}"


class Connection:
    def __init__(self, settings: Neo4jSettings) -> None:
        self._settings = settings
        self._driver: neo4j.Driver | None = None
        self._opening = threading.Lock()

    def query(self, query: str, **given: Any) -> list[neo4j.Record]:
        """Runs a query in a transaction of its own. It must be idempotent, as a lost connection repeats it."""
        try:
            # A session goes to the leader of a cluster. A follower may lag behind a commit.
            with self._session(self._connected()) as session:
                try:
                    return list(session.run(query, given))
                except (exceptions.ServiceUnavailable, exceptions.SessionExpired):
                    return list(session.run(query, given))
        except (DriverError, Neo4jError) as error:
            raise self._translate_error(error) from error

    def close(self) -> None:
        with self._opening:
            if self._driver:
                self._driver.close()
            self._driver = None

    def _session(self, driver: neo4j.Driver) -> neo4j.Session:
        return driver.session(database=self._settings.neo4j_database, fetch_size=-1)

    def _connected(self) -> neo4j.Driver:
        if self._driver:
            return self._driver
        # This is outside the lock, so that many threads learn of a dead server at once instead of in turn.
        driver = self._open()
        try:
            with self._session(driver) as session:
                self._prepare(session)
            with self._opening:
                self._driver = self._driver or driver
                return self._driver
        finally:
            if self._driver is not driver:
                driver.close()

    def _open(self) -> neo4j.Driver:
        settings = self._settings
        url = settings.neo4j_url or ""
        password = settings.neo4j_password
        options: dict[str, Any] = {}
        try:
            scheme, _, address = url.partition("://")
            protocol = scheme.partition("+")[0].lower()
            if "@" in address:
                raise ValueError("give the user and password as KGSTREAM_NEO4J_USER and KGSTREAM_NEO4J_PASSWORD")
            if protocol not in ("bolt", "neo4j"):
                raise ValueError("it must start with bolt:// or neo4j://, or bolt+s:// or neo4j+s:// for TLS")
            if settings.neo4j_tls_ca:
                # The driver takes a CA only with a scheme that says nothing of TLS.
                url = f"{protocol}://{address}"
                options = {"ssl_context": ssl.create_default_context(cafile=settings.neo4j_tls_ca)}
            return neo4j.GraphDatabase.driver(
                url,
                auth=(settings.neo4j_user, password.get_secret_value()) if password else None,
                connection_timeout=_CONNECT_SECONDS,
                connection_acquisition_timeout=_CONNECT_SECONDS + 1,
                notifications_min_severity="OFF",
                telemetry_disabled=True,
                **options,
            )
        except (exceptions.ConfigurationError, ValueError) as error:
            raise _unavailable(f"KGSTREAM_NEO4J_URL should look like bolt://localhost:7687: {error}") from None
        except OSError as error:
            raise _unavailable(f"Cannot read KGSTREAM_NEO4J_TLS_CA: {error}") from None

    def _prepare(self, session: neo4j.Session) -> None:
        result = session.run("MATCH (s:__KgStore__) RETURN s.format")
        formats = result.value()
        agent = result.consume().server.agent
        parts = agent.partition("/")[2].replace("-", ".").split(".")[:2]
        if tuple(int(part) for part in parts if part.isdigit()) < _OLDEST:
            raise _unavailable(f"KGSTREAM_NEO4J_URL leads to {agent}, and kgstream needs Neo4j 5.26 or later")
        check_format("The graph in Neo4j (KGSTREAM_NEO4J_URL)", max(formats, default=0), FORMAT)
        names = {statement.partition(" IF ")[0].split()[-1] for statement in _SCHEMA}
        if formats == [FORMAT] and names <= set(session.run(_INDEXES).value()):
            return
        for statement in (_OUTDATED, *_SCHEMA):
            _run_ddl_with_retry(session, statement)
        for statement in _SHARED:
            with suppress(exceptions.ClientError):
                _run_ddl_with_retry(session, statement, retry_conflicts=False)
        for name in names:
            _run_ddl_with_retry(session, f"CALL db.awaitIndex('{name}', 600)")
        # From here on older releases refuse the database. Each workspace is migrated when it is first used.
        _run_ddl_with_retry(session, f"MERGE (s:__KgStore__ {{store: 'kgstream'}}) SET s.format = {FORMAT}")

    def _translate_error(self, error: DriverError | Neo4jError) -> KgError:
        cause = (error.message or "") if isinstance(error, Neo4jError) else str(error).rpartition("\n")[2]
        code = (error.code or "") if isinstance(error, Neo4jError) else ""
        if isinstance(error, exceptions.ConstraintError):
            return Rejected("graph_constraint", f"A constraint that is not kgstream's refuses this change: {cause}")
        if any(part in code for part in ("OutOfMemory", ".Statement.", "TransactionHookFailed", "TransactionTimedOut")):
            # The document itself may be the cause, also of a trigger's veto, so this counts against its attempts.
            return Transient("graph_refused", f"Neo4j could not carry out the request: {cause}")
        if isinstance(error, exceptions.AuthError) or ".Security." in code:
            return _unavailable(f"Neo4j refused KGSTREAM_NEO4J_USER and KGSTREAM_NEO4J_PASSWORD: {cause}")
        if code.endswith(("DatabaseNotFound", "DatabaseUnavailable")):
            return _unavailable(f"Neo4j cannot serve the database in KGSTREAM_NEO4J_DATABASE: {cause}")
        names = "KGSTREAM_NEO4J_URL" + " and KGSTREAM_NEO4J_TLS_CA" * bool(self._settings.neo4j_tls_ca)
        return _unavailable(f"Cannot use Neo4j at {self._settings.neo4j_url} ({names}): {cause}")


def _run_ddl_with_retry(session: neo4j.Session, statement: str, *, retry_conflicts: bool = True) -> None:
    """`IF NOT EXISTS` still fails, or deadlocks, when another process is running the same statement."""
    for attempt in range(1, _SCHEMA_ATTEMPTS + 1):
        try:
            session.run(statement).consume()
            return
        except Neo4jError as error:
            conflict = retry_conflicts and ".Schema." in (error.code or "")
            if attempt == _SCHEMA_ATTEMPTS or not (error.is_retryable() or conflict):
                raise
            time.sleep(_SCHEMA_BACKOFF.delay(attempt, random.random()))


def _unavailable(message: str) -> Unavailable:
    return Unavailable("graph_unavailable", message.rstrip(". ") + ".")
