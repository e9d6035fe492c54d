"""Random histories, mined by placer and by PostgreSQL's own decoder.

For a long run: PLACER_SEEDS=1-200 python3 -m pytest tests/integration/mining/test_differential.py
"""

import os

import pytest

from harness import Cluster
from harness.mining import Backup
from harness.random_workload import RandomWorkload
from harness.reference import assert_same_changes, reference_changes, start_reference

FIRST, LAST = map(int, os.environ.get("PLACER_SEEDS", "1-3").split("-"))
STEPS = int(os.environ.get("PLACER_STEPS", "700"))


def settings_for(source, seed):
    """Each seed has its own way of logging pages and of compressing values, among those that the server has."""
    def choose(setting):
        choices = source.value("select enumvals from pg_settings where name = %s", [setting]) or ["on", "off"]
        return f"alter system set {setting} = '{choices[seed % len(choices)]}';"
    return (choose("wal_compression") + choose("default_toast_compression") +
            f"alter system set full_page_writes = {seed % 3 != 0}; select pg_reload_conf();")


@pytest.mark.parametrize("seed", range(FIRST, LAST + 1))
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
