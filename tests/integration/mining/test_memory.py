"""A transaction may be larger than memory."""

import os

import pytest

from harness import Cluster
from harness.mining import Backup

MB = 1 << 20
pytestmark = pytest.mark.skipif("asan" in os.environ.get("PLACER_BUILD", ""), reason="a sanitizer's memory is its own")


@pytest.mark.parametrize("size, limit", [(120 * MB, 4 * MB), pytest.param(5120 * MB, 256 * MB, marks=pytest.mark.slow)])
def test_memory_stays_within_the_limit(sandbox, size, limit):
    source = Cluster.source(sandbox, initdb=(), settings=["max_wal_size = 256MB"])
    source.sql("create table t(id int, pad text)")
    backup, rows = Backup(source), size // 1000
    source.sql(f"insert into t select n, repeat('x', 1000) from generate_series(1, {rows}) n; drop table t")
    source.archive_all()

    command = backup.command("--memory-limit", limit, "--format", "summary", "--include", "public.t on insert")
    done = sandbox.run("time", "-f", "%M", *command)
    assert f" {rows}" in done.stdout
    assert int(done.stderr) * 1024 < limit + 64 * MB
