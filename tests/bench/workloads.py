"""Servers with durable settings, and the work that is run on them."""

from typing import Callable

from harness import Cluster, Sandbox, wait_for

SETTINGS = ("fsync = on", "shared_buffers = 1GB", "max_wal_size = 20GB", "checkpoint_timeout = 1h", "autovacuum = off")
SALES = """create table sales (id bigint primary key, store int, price numeric(12, 2), sold timestamptz, receipt uuid,
                               remark text, extra jsonb)"""
BATCH_ROWS = 10_000

# Runs at that scale, and returns the number of row changes.
Workload = Callable[[Cluster, float], int]


def make_source(sandbox: Sandbox, scale: float) -> Cluster:
    source = Cluster.source(sandbox, settings=[*SETTINGS, "synchronous_commit = off"], initdb=())
    sandbox.run(*source.pgbench("-i", "-q", "-s", max(1, round(10 * scale))))
    source.sql(f"""{SALES}; create table marks (id int primary key, at timestamptz default clock_timestamp());
                   create publication peer for all tables""")
    return source


def make_target(sandbox: Sandbox, name: str = "target") -> Cluster:
    return Cluster.target(sandbox, name, SETTINGS)


def make_subscriber(source: Cluster) -> Cluster:
    peer = make_target(source.sandbox, "peer")
    peer.sql(source.run("pg_dump", "--schema-only", "--no-publications", source.conninfo).stdout)
    peer.sql(f"create subscription peer connection '{source.conninfo}' publication peer")
    wait_for(lambda: peer.value("select every(srsubstate = 'r') from pg_subscription_rel"), "its copy", 600)
    return peer


def insert_sales(first: int, count: int) -> str:
    return f"""insert into sales select n, n % 7919, n % 50000 / 100.0,
                 timestamptz '2026-03-01' + n * interval '0.73 s', md5(n::text)::uuid,
                 'sold to ' || md5((-n)::text), jsonb_build_object('line', n, 'till', 't' || n % 40)
               from generate_series({first}, {first + count - 1}) n;"""


def oltp(source: Cluster, scale: float) -> int:
    """pgbench's own transaction: three updates and an insert."""
    each = int(37_500 * scale)
    source.sandbox.run(*source.pgbench("-n", "-M", "prepared", "-c", 4, "-j", 2, "-t", each))
    return 4 * 4 * each


def bulk(source: Cluster, scale: float) -> int:
    """Large inserts of seven mixed columns, then an update of half of each."""
    starts = range(0, max(1, int(60 * scale)) * BATCH_ROWS, BATCH_ROWS)
    source.sql("".join(insert_sales(start, BATCH_ROWS) for start in starts) + "".join(
        f"update sales set price = price * 2 where id >= {start} and id < {start + BATCH_ROWS // 2};"
        for start in starts))
    return len(starts) * BATCH_ROWS * 3 // 2
