"""What a running pipeline costs: delay, production's CPU, and CPU while idle."""

import statistics
import time
from typing import Iterator

from harness import Cluster, Pipeline, Sandbox, scn, wait_for
from harness.sandbox import Process

from .measure import Figure, PeakMemory, cpu_seconds
from .workloads import Workload, bulk, make_source, make_subscriber, make_target, oltp

IDLE_SECONDS = 20


def median_delay_ms(source: Cluster, target: Cluster, scale: float) -> float:
    """From just before a commit until the row shows on the target, beside 500 pgbench transactions a second."""
    source.sql("delete from marks")
    wait_for(lambda: target.value("select count(*) from marks") == 0, "the target")
    load = source.sandbox.start(*source.pgbench("-n", "-c", 2, "-R", 500, "-T", 600))
    writer, reader = source.session(), target.session()
    writer.execute("set synchronous_commit = on")
    time.sleep(2)
    delays = []
    for mark in range(max(20, int(300 * scale))):
        start = time.perf_counter()
        writer.execute("insert into marks values (%s)", [mark])
        while reader.execute("select from marks where id = %s", [mark]) or not reader.rowcount:
            time.sleep(0.0002)
        delays.append(1000 * (time.perf_counter() - start))
        time.sleep(0.03)
    load.kill_group()
    return statistics.median(delays)


def latency(scale: float) -> Iterator[Figure]:
    with Sandbox() as sandbox:
        source = make_source(sandbox, scale)
        subscriber = make_subscriber(source)
        peer = median_delay_ms(source, subscriber, scale)
        subscriber.sql("drop subscription peer")
        subscriber.stop()
        target = make_target(sandbox)
        pipeline = Pipeline(sandbox, source, target, live=True)
        pipeline.set_up()
        pipeline.catch_up()
        programs = pipeline.start()
        yield Figure("median delay", median_delay_ms(source, target, scale), peer, "ms", "subscription", 2, False)

        # PostgreSQL itself writes a little log for some seconds after the last commit.
        time.sleep(IDLE_SECONDS * min(scale, 1))
        before = cpu_seconds(*(program.pid for program in programs))
        time.sleep(IDLE_SECONDS * min(scale, 1))
        share = (cpu_seconds(*(program.pid for program in programs)) - before) / (IDLE_SECONDS * min(scale, 1))
        yield Figure("idle CPU, both programs", 100 * share, 0.5, "% of a core", "limit", 1, False)


def start_logical_reader(source: Cluster) -> Process:
    return source.sandbox.start(source.bin / "pg_recvlogical", "-d", source.conninfo, "-S", "peer", "--start",
                                "-f", "/dev/null", "-o", "proto_version=1", "-o", "publication_names=peer")


def walsender(source: Cluster, logical: bool) -> int:
    query = "select pid from pg_stat_replication where (application_name = 'pg_recvlogical') = %s"
    return wait_for(lambda: source.value(query, [logical]), "a walsender")


def shipping_one(workload: Workload, live: bool, scale: float) -> Iterator[Figure]:
    """Both follow the same log as it is written. With live on, the shipper's own walsender counts against it."""
    with Sandbox() as sandbox:
        source = make_source(sandbox, scale)
        pipeline = Pipeline(sandbox, source, live=live)
        pipeline.set_up()
        pipeline.ship()
        source.sql("select pg_create_logical_replication_slot('peer', 'pgoutput')")
        start_logical_reader(source)
        shipper = pipeline.shipper.start("run")
        memory = PeakMemory(shipper.pid)
        ours, peer = [shipper.pid, *([walsender(source, False)] if live else [])], walsender(source, True)
        before = cpu_seconds(*ours), cpu_seconds(peer)
        workload(source, scale)
        end = source.value("select pg_current_wal_insert_lsn()")
        source.archive_all()
        wait_for(lambda: scn(pipeline.home.status()["received_scn"]) >= scn(end), "the shipper", 600)
        wait_for(lambda: source.value("select sent_lsn >= %s from pg_stat_replication where pid = %s", [end, peer]),
                 "the logical walsender", 600)
        used = cpu_seconds(*ours) - before[0], cpu_seconds(peer) - before[1]
    name = f"{workload.__name__}, {'live' if live else 'archive'}"
    yield Figure(f"shipping CPU, {name}", used[0], used[1], "s", "logical walsender", 1 / 3, False)
    if live and workload is bulk:
        yield Figure("shipper's peak memory", memory.megabytes, 32, "MB", "limit", 1, False)


def shipping(scale: float) -> Iterator[Figure]:
    for workload in oltp, bulk:
        for live in False, True:
            yield from shipping_one(workload, live, scale)
