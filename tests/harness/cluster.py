"""A real PostgreSQL server, on a Unix socket only."""

import atexit
import contextlib
import functools
import re
import shutil
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Iterable, Sequence

import psycopg2

from .sandbox import Sandbox
from .servers import PG_VERSION, bin_folder
from .waiting import wait_for

TEXT_FORMS = "-c timezone=UTC -c datestyle=ISO -c intervalstyle=postgres -c extra_float_digits=1 -c lc_monetary=C"
QUICK = ("fsync = off", "shared_buffers = 32MB", "jit = off")
SMALL_SEGMENTS = ("--wal-segsize=1",)
USER_TABLES = """select c.oid::regclass::text from pg_class c join pg_namespace n on n.oid = relnamespace
                 where relkind in ('r', 'm') and relpersistence = 'p'
                     and nspname !~ '^(pg_|information_schema$|placer$)'"""


@functools.cache
def template_folder() -> Path:
    folder = Sandbox.own(Path(tempfile.mkdtemp(prefix="placer-templates-")))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder


class Cluster:
    def __init__(self, sandbox: Sandbox, name: str, version: int = PG_VERSION, archive: Path | None = None) -> None:
        """Creates and starts nothing: see source(), target() and standby()."""
        self.sandbox, self.name, self.version, self.archive = sandbox, name, version, archive
        self.bin = bin_folder(version)
        self.data = sandbox.root / name
        self.sockets = sandbox.folder(f"{name}.socket")
        self.conninfo = self.conninfo_for()
        sandbox.on_exit(lambda: self.stop("immediate"))

    @classmethod
    def source(cls, sandbox: Sandbox, name: str = "source", settings: Iterable[str] = (),
               initdb: Sequence[str] = SMALL_SEGMENTS, version: int = PG_VERSION) -> "Cluster":
        """Logical, and archiving into self.archive."""
        archive = sandbox.folder(f"{name}.archive")
        return cls(sandbox, name, version, archive).create(
            ["wal_level = logical", "archive_mode = on", f"archive_command = 'cp %p {archive}/%f'",
             "max_prepared_transactions = 10", *settings], initdb)

    @classmethod
    def target(cls, sandbox: Sandbox, name: str = "target", settings: Iterable[str] = (), initdb: Sequence[str] = (),
               version: int = PG_VERSION) -> "Cluster":
        return cls(sandbox, name, version).create(settings, initdb)

    def standby(self, name: str = "standby", settings: Iterable[str] = ()) -> "Cluster":
        """A running standby that shares this server's archive, with its name as application_name."""
        self.backup(name, "-R")
        standby = Cluster(self.sandbox, name, self.version, self.archive)
        standby.start([f"cluster_name = '{name}'", *settings])
        return standby

    def create(self, settings: Iterable[str], initdb: Sequence[str]) -> "Cluster":
        # initdb runs once for each name, so servers with different names have different system ids.
        template = template_folder() / re.sub(r"[^\w.-]", "_", "-".join([str(self.version), self.name, *initdb]))
        if not template.exists():
            self.run("initdb", "-N", "-U", "postgres", "-A", "trust", "--locale=C", "-E", "UTF8", *initdb, template)
            self.run("postgres", "--single", "-F", "-D", template, "postgres", input="create database app\n")
        self.sandbox.run("cp", "-a", template, self.data)
        self.start([*QUICK, *settings])
        return self

    def run(self, program: str, *words: object, **how: Any) -> subprocess.CompletedProcess:
        """One of this version's own programs."""
        return self.sandbox.run(self.bin / program, *words, **how)

    def start(self, settings: Iterable[str] = ()) -> None:
        with open(self.data / "postgresql.conf", "a") as conf:
            conf.write("\n".join(["listen_addresses = ''", f"unix_socket_directories = '{self.sockets}'",
                                  *settings, ""]))
        self.run("pg_ctl", "-w", "-t", "300", "-D", self.data, "-l", f"{self.data}.log", "start")

    def stop(self, mode: str = "fast") -> None:
        if (self.data / "postmaster.pid").exists():
            self.run("pg_ctl", "-w", "-D", self.data, "-m", mode, "stop", expect=None)

    def conninfo_for(self, database: str = "app", user: str = "postgres") -> str:
        return f"host={self.sockets} dbname={database} user={user}"

    def sql(self, script: str, database: str = "app", user: str = "postgres", tolerant: bool = False) -> str:
        """Runs a script through psql and returns its unaligned output. With tolerant, errors are passed over."""
        conninfo = f"{self.conninfo_for(database, user)} client_encoding=UTF8 options='{TEXT_FORMS}'"
        return self.run("psql", "-XAtq", "-v", f"ON_ERROR_STOP={int(not tolerant)}", "-d", conninfo,
                        input=script).stdout.strip()

    def _cursor(self, database: str, user: str) -> Any:
        connection = psycopg2.connect(self.conninfo_for(database, user), options=TEXT_FORMS, client_encoding="UTF8")
        connection.autocommit = True
        return connection.cursor()

    def session(self, database: str = "app", user: str = "postgres") -> Any:
        """A psycopg2 cursor in autocommit, so execute("begin") opens a transaction that stays open."""
        cursor = self._cursor(database, user)
        self.sandbox.on_exit(cursor.connection.close)
        return cursor

    def rows(self, query: str, parameters: Sequence[object] | None = None, database: str = "app") -> list[tuple]:
        cursor = self._cursor(database, "postgres")
        with contextlib.closing(cursor.connection):
            cursor.execute(query, parameters)
            return cursor.fetchall()

    def value(self, query: str, parameters: Sequence[object] | None = None, database: str = "app") -> Any:
        rows = self.rows(query, parameters, database)
        return rows[0][0] if rows else None

    def pgbench(self, *words: object) -> tuple[object, ...]:
        """A command for Sandbox.run() or start()."""
        return self.bin / "pgbench", *words, self.conninfo

    def backup(self, name: str = "backup", *words: str) -> Path:
        self.run("pg_basebackup", "-h", self.sockets, "-U", "postgres", "-c", "fast", "-N", "-D", name, *words)
        return self.sandbox.root / name

    def archive_all(self) -> str:
        """Closes the current segment, waits until it is archived, and returns its name."""
        self.value("select txid_current()")
        last = self.value("select pg_walfile_name(pg_switch_wal() - 1)")
        wait_for(lambda: self.value("select last_archived_wal >= %s from pg_stat_archiver", [last]), "the archiver")
        return last

    def segments(self) -> list[str]:
        """The names of the plain segments in the archive, oldest first."""
        assert self.archive
        return sorted(path.name for path in self.archive.iterdir() if re.fullmatch("[0-9A-F]{24}", path.name))

    def contents(self, database: str = "app") -> dict[str, list[str]]:
        """Each user table's and materialized view's columns, then its rows as sorted text."""
        cursor = self._cursor(database, "postgres")
        with contextlib.closing(cursor.connection):
            cursor.execute(USER_TABLES)
            return {name: self._table_contents(cursor, name) for name, in cursor.fetchall()}

    @staticmethod
    def _table_contents(cursor: Any, table: str) -> list[str]:
        cursor.execute("""select string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' order by attnum)
                          from pg_attribute where attrelid = %s::regclass and attnum > 0 and not attisdropped""",
                       [table])
        columns = cursor.fetchone()[0]
        cursor.execute("select relispopulated from pg_class where oid = %s::regclass", [table])
        cursor.execute(f"select row(placer_row.*)::text from only {table} placer_row where {cursor.fetchone()[0]}")
        return [columns, *sorted(row for row, in cursor)]
