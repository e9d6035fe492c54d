"""Mining, applying and the first load, each beside PostgreSQL's own way."""

import statistics
import subprocess
import time
from typing import Iterator

from harness import Cluster, Pipeline, Sandbox

from .measure import Figure, seconds
from .workloads import Workload, bulk, make_source, make_subscriber, make_target, oltp

DECODE = """set work_mem = '2GB'; select count(*) from pg_logical_slot_peek_binary_changes(
            'peer', null, null, 'proto_version', '1', 'publication_names', 'peer')"""
# It commits as it waits, since an old snapshot would keep the subscriber from pruning.
SUBSCRIBE = """alter subscription peer enable;
               do $$ begin
                   while (select count(*) from marks) = 0 loop commit; perform pg_sleep(0.01); end loop;
               end $$"""
TOTALS = """select (select (count(*), sum(abalance)) from pgbench_accounts), (select count(*) from pgbench_history),
                   (select (count(*), sum(price)) from sales)"""


def expect_same_totals(source: Cluster, target: Cluster) -> None:
    assert target.sql(TOTALS) == source.sql(TOTALS), "the copy differs from the source"


def mine_one(workload: Workload, scale: float) -> Figure:
    with Sandbox() as sandbox:
        source = make_source(sandbox, scale)
        command = sandbox.program("placer"), "mine", "--backup", source.backup(), "--wal", source.archive
        source.sql("select pg_create_logical_replication_slot('peer', 'pgoutput')")
        changes = workload(source, scale)
        source.archive_all()
        assert sandbox.run(*command, input=b"").stdout.count(b"\n") == changes
        # In turns, so that a machine whose speed drifts treats both alike.
        turns = [(seconds(lambda: sandbox.run(*command, stdout=subprocess.DEVNULL)),
                  seconds(lambda: source.sql(DECODE))) for _ in range(5)]
    ours, peer = (statistics.median(turn[side] for turn in turns) for side in (0, 1))
    return Figure(f"mine {workload.__name__}", changes / ours, changes / peer, "changes/s", "pgoutput", 4, True, True)


def apply_one(workload: Workload, scale: float) -> Figure:
    with Sandbox() as sandbox:
        source = make_source(sandbox, scale)
        subscriber = make_subscriber(source)
        subscriber.sql("alter subscription peer disable")
        target = make_target(sandbox)
        pipeline = Pipeline(sandbox, source, target)
        pipeline.set_up()
        pipeline.catch_up()
        changes = workload(source, scale)
        source.sql("insert into marks values (1)")
        source.archive_all()
        # A subscription's worker starts at once only if none was started in the last five seconds.
        time.sleep(5)
        peer = seconds(lambda: subscriber.sql(SUBSCRIBE))
        expect_same_totals(source, subscriber)
        subscriber.stop()
        ours = seconds(lambda: (pipeline.shipper.run("run", "--once"), pipeline.home.run("run", "--once")))
        expect_same_totals(source, target)
    return Figure(f"apply {workload.__name__}", changes / ours, changes / peer, "changes/s", "subscription", 3, True,
                  True)


def mine(scale: float) -> Iterator[Figure]:
    return (mine_one(workload, scale) for workload in (oltp, bulk))


def apply(scale: float) -> Iterator[Figure]:
    return (apply_one(workload, scale) for workload in (oltp, bulk))


def instantiate(scale: float) -> Iterator[Figure]:
    with Sandbox() as sandbox:
        source = make_source(sandbox, 3 * scale)
        bulk(source, 2 * scale)
        source.sql("create index on sales (sold); vacuum analyze; checkpoint")
        rows = source.value("select (select count(*) from pgbench_accounts) + (select count(*) from sales)")
        restored, target = make_target(sandbox, "peer"), make_target(sandbox)
        peer = seconds(lambda: sandbox.run("sh", "-c", 'pg_dump "$0" | psql -Xq "$1"', source.conninfo,
                                           restored.conninfo))
        expect_same_totals(source, restored)
        restored.stop()
        pipeline = Pipeline(sandbox, source, target)
        pipeline.shipper.run("build")
        ours = seconds(lambda: pipeline.home.run("instantiate", "main"))
        expect_same_totals(source, target)
    yield Figure("instantiate", rows / ours, rows / peer, "rows/s", "pg_dump into psql", 1.5, True, True)
