"""Random histories, mined by placer and by PostgreSQL's own decoder.

For a long run: PLACER_SEEDS=1-200 python3 -m pytest tests/integration/mining/test_differential.py
"""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import Cluster, Pipeline
from harness.mining import Backup
from harness.random_workload import RandomWorkload
from harness.reference import ROW_OPERATIONS, assert_same_changes, reference_changes, start_reference

FIRST, LAST = map(int, os.environ.get("PLACER_SEEDS", "1-2").split("-"))
SEEDS = range(FIRST, LAST + 1)
STEPS = int(os.environ.get("PLACER_STEPS", "700"))


def settings_for(source, seed):
    """Each seed has its own way of logging pages and of compressing values, among those that the server has."""
    def choose(setting):
        choices = source.value("select enumvals from pg_settings where name = %s", [setting]) or ["on", "off"]
        return f"alter system set {setting} = '{choices[seed % len(choices)]}';"
    return (choose("wal_compression") + choose("default_toast_compression") +
            f"alter system set full_page_writes = {seed % 3 != 2}; select pg_reload_conf();")


@pytest.mark.parametrize("seed", SEEDS)
def test_placer_decodes_what_postgresql_does(sandbox, seed):
    initdb = ("--wal-segsize=1", *["--data-checksums"] * (seed % 2))
    source = Cluster.source(sandbox, settings=["autovacuum = off"], initdb=initdb)
    source.sql(settings_for(source, seed))
    workload = RandomWorkload(source, seed)
    workload.create_tables()
    workload.run(STEPS // 10)
    backup = Backup(source)
    start_reference(source)
    workload.run(STEPS)
    source.archive_all()
    sandbox.write("history.log", "\n".join(workload.history))

    assert workload.succeeded > len(workload.history) // 2
    mined = backup.mine("--database", "app")
    assert_same_changes(mined, reference_changes(source))
    assert backup.mine("--memory-limit", "64kB") == mined


def assert_same_from_the_fence(mined, reference):
    """Mining starts part of the way through, and may skip only what it marks."""
    skipped = {line["xid"] for line in mined if line["op"] == "mark"}
    rows = [line for line in mined if line["op"] in ROW_OPERATIONS]
    first = next(at for at, change in enumerate(reference) if change["xid"] == rows[0]["xid"])
    assert_same_changes(rows, [change for change in reference[first:] if change["xid"] not in skipped])


@pytest.mark.parametrize("seed", SEEDS[::2])
def test_a_backup_under_load_and_a_capture_that_keeps_restarting(sandbox, seed):
    source = Cluster.source(sandbox, settings=["autovacuum = off"])
    source.sql(settings_for(source, seed))
    pipeline = Pipeline(sandbox, source)
    pipeline.home.configure("[capture]\nmemory_limit = 64kB\n")
    start_reference(source)
    workload = RandomWorkload(source, -seed)
    workload.create_tables()
    pipeline.set_up()
    pipeline.home.run("subscriber", "create", "all")
    workload.rewrites_catalogs = False  # a backup that overlaps one is refused
    with ThreadPoolExecutor() as pool:
        copying = pool.submit(Backup, source)
        while not copying.done():
            workload.advance(5)
    workload.rewrites_catalogs = True
    for _ in range(3):
        workload.advance(STEPS // 8)
        pipeline.catch_up()
    workload.run(STEPS // 8)
    pipeline.catch_up()

    reference, queued = reference_changes(source), pipeline.home.json_lines("poll", "all")
    assert_same_from_the_fence(queued, reference)
    assert_same_from_the_fence(copying.result().mine("--database", "app"), reference)
    assert pipeline.home.json_lines("mine") == queued
