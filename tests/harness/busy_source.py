"""Concurrent writers and a run of DDL, which go on through crashes of their server."""

import contextlib
import itertools
import random
import threading
from typing import Callable, Iterator

import psycopg2
from psycopg2 import errors

from .cluster import Cluster

SCHEMA = """create table account(id int primary key, balance bigint, moves int);
            insert into account select g, 0, 0 from generate_series(1, 400) g;
            create table ledger(id bigserial primary key, amount int);
            create table doc(id int primary key, body text, digest text, reads int default 0);
            create table bag(v int); alter table bag replica identity full;
            create table shape(id serial primary key, v int);
            create table pulse(n int primary key)"""
# All four are zero between any two transactions.
BALANCES = """select (select sum(balance) from account),
                     (select sum(moves) from account) - 2 * (select count(*) from ledger),
                     (select count(*) from doc where md5(body) <> digest), (select coalesce(sum(v), 0) from bag)"""
WRITERS = 3

Script = list[str]


@contextlib.contextmanager
def unless_interrupted() -> Iterator[None]:
    """Passes over a lost connection, a lock, or a prepared transaction that is settled already, but no other error."""
    try:
        yield
    except psycopg2.Error as error:
        if error.pgcode and not isinstance(error, (psycopg2.OperationalError, errors.UndefinedObject)):
            raise


def transfers(choose: random.Random) -> Iterator[Script]:
    while True:
        giver, taker, amount = choose.randint(1, 200), choose.randint(201, 400), choose.randrange(10**9)
        begin = f"begin; update account set balance = balance - {amount}, moves = moves + 1 where id = {giver};"
        entry = f"insert into ledger(amount) values ({amount});"
        end = f"update account set balance = balance + {amount}, moves = moves + 1 where id = {taker}; {entry}"
        large = f"""insert into doc select {giver % 20}, body, md5(body)
                    from (select string_agg(md5((g + {amount})::text), '') body from generate_series(1, 200) g) s
                    on conflict (id) do update set body = excluded.body, digest = excluded.digest;"""
        keyless = f"""insert into bag values ({giver}), ({giver}), (-2 * {giver});
                      delete from bag where ctid in (select ctid from bag where v = {giver} limit 2);
                      update bag set v = 0 where v = -2 * {giver};"""
        yield choose.choice([
            *[[begin, f"{end} commit"]] * 4,
            [f"{begin} {entry}", "rollback"],
            [f"{begin} savepoint s; {entry} savepoint t; {entry} release t", f"rollback to s; {end} commit"],
            [f"{begin} {end} prepare transaction 'commit {amount}'", f"commit prepared 'commit {amount}'"],
            [f"{begin} {entry} prepare transaction 'rollback {amount}'", f"rollback prepared 'rollback {amount}'"],
            [f"{begin} {large}", f"{end} commit"],
            [f"update doc set reads = reads + 1 where id = {giver % 20}"],
            [f"{begin} {keyless}", f"{end} commit"]])


def migrations(choose: random.Random) -> Iterator[Script]:
    """Each has rows before and after its DDL. The last kind is too large for a small batch_size or memory_limit."""
    for number in itertools.count():
        slot = choose.randrange(4)
        change = choose.choice([
            f"alter table shape add if not exists c{slot} int default {number}",
            f"alter table shape drop if exists c{slot}",
            f"alter table doc add if not exists c{slot} text default 'x{number}'",
            f"alter table doc drop if exists c{slot}",
            f"alter table shape alter v type {choose.choice(['int', 'bigint'])} using v + 1",
            f"create table if not exists t{slot} as select g from generate_series(1, 100) g",
            f"drop table if exists t{slot}",
            f"drop index if exists i{slot}; create index i{slot} on shape(v)",
            "truncate shape", "delete from bag where v = 0",
            """insert into shape(v) select g from generate_series(1, 1500) g; delete from shape where id % 100 > 0;
               select pg_logical_emit_message(true, 'padding', repeat('x', 1200000))"""])
        yield [f"begin; insert into shape(v) values (1); {change}",
               f"insert into shape(v) values (2); {choose.choice(['commit'] * 4 + ['rollback'])}"]


class BusySource:
    """The seed fixes each session's statements, but not how the sessions interleave."""

    def __init__(self, source: Cluster, seed: int, over: threading.Event) -> None:
        self.source, self.seed, self.over = source, seed, over

    def sessions(self) -> list[Callable[[], None]]:
        """Each is for a thread of its own, and returns once `over` is set."""
        def session(make: Callable[[random.Random], Iterator[Script]], name: object,
                    pause: float) -> Callable[[], None]:
            return lambda: self._run(make(random.Random(f"{self.seed} {name}")), pause)
        return [session(migrations, "ddl", 0.3), *(session(transfers, number, 0.02) for number in range(WRITERS))]

    def _run(self, scripts: Iterator[Script], pause: float) -> None:
        while not self.over.wait(0.05):
            with unless_interrupted(), \
                    contextlib.closing(psycopg2.connect(self.source.conninfo, options="-c lock_timeout=300ms")) as link:
                link.autocommit = True
                self._send(link, scripts, pause)

    def _send(self, link: psycopg2.extensions.connection, scripts: Iterator[Script], pause: float) -> None:
        for statement in itertools.chain.from_iterable(scripts):
            link.cursor().execute(statement)
            if self.over.wait(pause):
                return

    def settle_prepared(self) -> None:
        """Ends the prepared transactions that a crash has left, each as its name says."""
        self.source.sql(r"select format('%s prepared %L', split_part(gid, ' ', 1), gid) from pg_prepared_xacts \gexec",
                        tolerant=True)
