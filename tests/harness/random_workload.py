"""Seeded random schemas, values, DDL and interleaved writers.

One thread takes turns among several connections, so a seed always gives the same history. A statement that would wait
for a lock, or that the server refuses, fails like any application's and takes its transaction or savepoint with it.
"""

import itertools
from dataclasses import dataclass
from random import Random
from typing import Any, Callable

import psycopg2

from .cluster import Cluster
from .random_values import MAKERS, TYPE_DEFINITIONS, identifier, literal, quote

TABLES = """
select c.oid::regclass::text, relkind = 'p', relispartition,
       array(select array[attname::text, format_type(atttypid, atttypmod)] from pg_attribute
             where attrelid = c.oid and attnum > 0 and not attisdropped and attgenerated = ''
               and attname not in ('id', 'part') order by attnum)
from pg_class c join pg_namespace n on n.oid = relnamespace
where relkind in ('r', 'p') and nspname in ('public', 'other') order by c.oid"""
CATALOGS = ("pg_class", "pg_attribute", "pg_type", "pg_namespace", "pg_index", "pg_enum", "pg_depend", "pg_database")


@dataclass
class Table:
    """Every table also has the integer columns id and part."""

    name: str
    is_partitioned: bool
    is_partition: bool
    columns: list[list[str]]


@dataclass
class Writer:
    cursor: Any
    savepoints: int = -1  # -1 outside a transaction


class RandomWorkload:
    """create_tables(), then run() as often as wanted. `history` holds what was sent, for a failure's report."""

    def __init__(self, source: Cluster, seed: int, database: str = "app", writers: int = 3, ddl_share: float = 0.15,
                 replicable: bool = False) -> None:
        """With replicable, every table has a replica identity, so that a target can follow."""
        self.random, self.ddl_share, self.replicable = Random(seed), ddl_share, replicable
        self.version = source.version
        self.writers = [Writer(source.session(database)) for _ in range(writers)]
        self.history: list[str] = []
        self.succeeded = 0
        self.rewrites_catalogs = True
        self._numbers = itertools.count(1)
        self._prepared: list[str] = []
        self._gid_prefix = f"{database}_{seed}"
        for writer in self.writers:
            writer.cursor.execute("set lock_timeout = '5ms'; set search_path = ''; set client_min_messages = error")

    def create_tables(self, count: int = 5) -> None:
        self.writers[0].cursor.execute(f"begin; set local search_path = public; {TYPE_DEFINITIONS}"
                                       "create schema other; commit")
        for _ in range(count):
            self._send(self.writers[0], self._create_table())
        for table in self._tables(self.writers[0]):
            self._send(self.writers[0], self._insert(table))

    def advance(self, steps: int) -> None:
        """May leave transactions open or prepared."""
        for _ in range(steps):
            self._step(self.random.choice(self.writers))

    def run(self, steps: int) -> None:
        """Leaves no transaction open or prepared."""
        self.advance(steps)
        for writer in self.writers:
            self._end(writer, "commit")
        while self._prepared:
            self._send(self.writers[0], f"commit prepared '{self._prepared.pop()}'")

    def _send(self, writer: Writer, statement: str) -> bool:
        entry = f"/* {self.writers.index(writer)} */ {statement[:400]}"
        try:
            writer.cursor.execute(statement)
        except psycopg2.Error as failure:
            if writer.cursor.connection.closed or failure.pgcode == "42601":
                raise
            self.history.append(f"{entry} -- {failure.diag.message_primary}")
            if writer.savepoints > 0:
                writer.cursor.execute("rollback to s")
            else:
                self._end(writer, "rollback")
            return False
        self.history.append(entry)
        self.succeeded += 1
        return True

    def _end(self, writer: Writer, statement: str) -> bool:
        was_open, writer.savepoints = writer.savepoints >= 0, -1
        return was_open and self._send(writer, statement)

    def _tables(self, writer: Writer) -> list[Table]:
        writer.cursor.execute("set lock_timeout = 0;" + TABLES)
        tables = [Table(*row) for row in writer.cursor]
        writer.cursor.execute("set lock_timeout = '5ms'")
        return tables

    def _step(self, writer: Writer) -> None:
        draw = self.random.random()
        if draw < 0.25:
            self._steer(writer)
        elif draw < 0.28 and writer.savepoints < 0:
            self._send(writer, self._maintenance(self._tables(writer)))
        elif len(tables := self._tables(writer)) < 3:
            self._send(writer, self._create_table())
        else:
            make = self._ddl if self.random.random() < self.ddl_share else self._dml
            self._send(writer, make(self.random.choice(tables)))

    def _steer(self, writer: Writer) -> None:
        if writer.savepoints < 0:
            if self._prepared and self.random.random() < 0.6:
                self._send(writer, f"{self.random.choice(['commit'] * 3 + ['rollback'])} prepared "
                                   f"'{self._prepared.pop(0)}'")
            elif self._send(writer, "begin"):
                writer.savepoints = 0
            return
        move = self.random.choices(["commit", "rollback", "prepare", "savepoint", "release", "rollback to"],
                                   [6, 1, 1 - len(self._prepared) // 2, 5, *[2 * (writer.savepoints > 0)] * 2])[0]
        if move == "prepare":
            gid = f"{self._gid_prefix}_{next(self._numbers)}"
            if self._end(writer, f"prepare transaction '{gid}'"):
                self._prepared.append(gid)
        elif move in ("commit", "rollback"):
            self._end(writer, move)
        elif self._send(writer, f"{move} s"):
            writer.savepoints += {"savepoint": 1, "release": -1}.get(move, 0)

    def _name(self, stem: str) -> str:
        return identifier(self.random.choice([stem, stem, stem.upper(), f'{stem} "é.']) + str(next(self._numbers)))

    def _type(self) -> str:
        return self.random.choice([*MAKERS, "text", "text", "text", "integer"])

    def _create_table(self) -> str:
        name = f"{self.random.choice(['public', 'public', 'other'])}.{self._name('t')}"
        columns = [f"{self._name('c')} {self._type()}" for _ in range(self.random.choice([1, 3, 5, 12]))]
        columns.insert(self.random.randrange(len(columns) + 1), "id integer not null")
        columns.append("part integer not null default 0")
        if self.random.random() < 0.15:
            storage = self.random.choice(["stored", "virtual"]) if self.version >= 18 else "stored"
            columns.append(f"{self._name('g')} bigint generated always as (id * 2::bigint) {storage}")
        shape = self.random.choice(["key", "key", "key", "full", "partitioned", "full" if self.replicable else "bare"])
        if shape != "partitioned":
            key = ", primary key (id)" if shape == "key" else ""
            identity = f"alter table {name} replica identity full" if shape == "full" else ""
            return f"create table {name} ({', '.join(columns)}{key}); {identity}"
        bounds = ["for values in (0)", "for values in (1, 2)", "default"]
        parts = "".join(f"create table public.{self._name('p')} partition of {name} {bound};" for bound in bounds)
        return f"create table {name} ({', '.join(columns)}, primary key (id, part)) partition by list (part); {parts}"

    def _rows(self, table: Table, key: Callable[[], object], count: int) -> tuple[str, str]:
        columns = [column for column in table.columns if self.random.random() < 0.9]
        rows = (", ".join([str(key()), str(self.random.randrange(4)),
                           *(literal(self.random, kind) for _, kind in columns)]) for _ in range(count))
        names = ", ".join(["id", "part", *(identifier(name) for name, _ in columns)])
        return names, "values " + ", ".join(f"({row})" for row in rows)

    def _insert(self, table: Table) -> str:
        names, values = self._rows(table, lambda: next(self._numbers), self.random.choice([1, 1, 3, 8]))
        return f"insert into {table.name} ({names}) {values}"

    def _dml(self, table: Table) -> str:
        some = f"id % 5 = {self.random.randrange(5)}"
        assignments = ["part = part", *(f"{identifier(name)} = {literal(self.random, kind)}" for name, kind in
                                        self.random.sample(table.columns, min(2, len(table.columns))))]
        kind = self.random.choices(["insert", "copy", "upsert", "update", "move", "delete", "truncate", "lock"],
                                   [30, 6, 6, 25, 8, 10, 1, 2])[0]
        if kind == "insert":
            return self._insert(table)
        if kind == "copy":
            names, values = self._rows(table, lambda: next(self._numbers), 12)
            path = "current_setting('data_directory') || '/rows' || pg_backend_pid()"
            return (f"do $copy$ begin execute {quote(f'copy ({values}) to ')} || quote_literal({path});"
                    f"execute {quote(f'copy {table.name} ({names}) from ')} || quote_literal({path}); end $copy$")
        if kind == "upsert":
            key = f"coalesce((select max(id) from {table.name}), 0) + {self.random.randrange(2)}"
            names, values = self._rows(table, lambda: key, 1)
            action = self.random.choice(["do nothing", "(id) do update set part = excluded.part"])
            return f"insert into {table.name} ({names}) {values} on conflict {action}"
        return {
            "update": f"update {table.name} set {', '.join(assignments)} where {some}",
            "move": f"update {table.name} set id = -id, part = {self.random.randrange(4)} where {some}",
            "delete": f"delete from {table.name} where {some} and id % 2 = {self.random.randrange(2)}",
            "truncate": f"truncate {table.name}",
            "lock": f"select from {table.name} where {some} for {self.random.choice(['update', 'key share'])}",
        }[kind]

    def _ddl(self, table: Table) -> str:
        alter, kind = f"alter table {table.name}", self._type()
        column = identifier(self.random.choice(table.columns)[0]) if table.columns else "missing"
        identities = ["full"] if self.replicable else ["full", "default", "nothing"]
        return self.random.choice([
            self._create_table(),
            f"drop table {table.name}",
            f"{alter} add {self._name('c')} {kind}",
            f"{alter} add {self._name('c')} {kind} default {literal(self.random, kind)}",
            f"{alter} add {self._name('c')} double precision default random()",
            f"{alter} drop {column}",
            f"{alter} rename {column} to {self._name('c')}",
            f"{alter} alter {column} drop default, alter {column} type text using {column}::text",
            f"{alter} alter {column} drop default, alter {column} type {kind} using {literal(self.random, kind)}",
            f"{alter} alter {column} set storage {self.random.choice(['external', 'main', 'extended'])}",
            f"{alter} rename to {self._name('t')}",
            f"{alter} set schema {self.random.choice(['public', 'other'])}",
            f"{alter} replica identity {self.random.choice(identities)}",
            self._identity_index(table),
            self._copy_table(table),
            f"alter type public.mood add value {quote(self._name('m'))} before 'calm'",
        ])

    def _identity_index(self, table: Table) -> str:
        index = self._name("i")
        return (f"create unique index {index} on {table.name} (part, id);"
                f"alter table {table.name} replica identity using index {index}")

    def _copy_table(self, table: Table) -> str:
        name = f"public.{self._name('t')}"
        return f"create table {name} as select * from {table.name} limit 9; alter table {name} replica identity full"

    def _maintenance(self, tables: list[Table]) -> str:
        table = self.random.choice(tables).name if tables else "pg_class"
        catalog = self.random.choice(CATALOGS)
        return self.random.choice(["checkpoint", "select pg_switch_wal()", f"vacuum (freeze, analyze) {table}",
                                   f"vacuum full {table}", f"vacuum {catalog}",
                                   f"vacuum (full {self.rewrites_catalogs}) {catalog}"])
