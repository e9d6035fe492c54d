"""Random histories, applied to a target.

For a long run: PLACER_SEEDS=1-50 python3 -m pytest tests/integration/schema/test_random.py
"""

import os

import pytest

from harness.random_migrations import run_random_migrations
from harness.random_workload import RandomWorkload
from harness.schemas import assert_same_schema, assert_sequences_ahead, not_carried

FIRST, LAST = map(int, os.environ.get("PLACER_SEEDS", "1-1").split("-"))
SEEDS = range(FIRST, LAST + 1)


@pytest.mark.parametrize("parallelism", [pytest.param(1, marks=pytest.mark.slow), 4])
@pytest.mark.parametrize("seed", SEEDS)
def test_a_target_follows_interleaved_writers(feed, seed, parallelism):
    workload = RandomWorkload(feed.source, seed * 10 + parallelism, replicable=True)
    workload.create_tables()
    workload.run(60)
    feed.configure(f"parallelism = {parallelism}")
    feed.set_up()
    workload.run(500)
    feed.sandbox.write("history.log", "\n".join(workload.history))
    feed.catch_up()
    feed.assert_equal()
    assert_sequences_ahead(feed.source, feed.target)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("trigger", [False, pytest.param(True, marks=pytest.mark.slow)], ids=["plain", "trigger"])
def test_the_net_effect_of_any_migration_is_carried(feed, seed, trigger):
    if trigger:
        feed.shipper.run("ddl-trigger", "install")
    feed.set_up()
    history = run_random_migrations(feed.source.session(), seed, transactions=25)
    feed.sandbox.write("history.log", ";\n".join(history))
    assert len(history) > 100
    feed.catch_up()
    feed.assert_equal()
    assert not_carried(feed.target) == {}
    assert_same_schema(feed.source, feed.target, exact=False)
    assert_sequences_ahead(feed.source, feed.target)
