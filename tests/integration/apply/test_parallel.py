"""Merged and parallel apply, under random work and through crashes."""

import random

import pytest

from harness import wait_for

SCHEMA = """create table keyed(id int primary key, n int); create table whole(id int primary key, n int);
            create table named(id int primary key, n int unique); create table bag(id int, n int);
            alter table whole replica identity full; alter table bag replica identity full"""
# Only a large batch goes to a lane while none is busy.
PADDING = "insert into padding select generate_series(1, 1000)"
PADDED = "create table t(id int primary key, n int); create table other(id int); create table padding(n int);"


def random_work(seed, transactions):
    chance = random.Random(seed)

    def statement():
        table = chance.choice(["keyed", "whole", "named", "bag"])
        key, other = chance.randrange(40), chance.randrange(40)
        return chance.choice([
            f"insert into {table} values ({key}, {other}) on conflict do nothing",
            f"insert into {table} values ({key}, {other}), ({key + 1}, {other + 1}) on conflict do nothing",
            f"update {table} set n = {other} where id = {key} and {other} not in (select n from named)",
            f"update {table} set id = {other} where id = {key} and {other} not in (select id from {table})",
            f"update keyed set n = n + 1 where id between {key} and {other}",
            f"delete from {table} where id = {key}"])
    return "".join(f"begin; {'; '.join(statement() for _ in range(chance.randint(1, 4)))}; commit;\n"
                   for _ in range(transactions))


@pytest.mark.parametrize("settings", ["parallelism = 1", "parallelism = 4\nbatch_size = 16kB",
                                      "parallelism = 4\nbatch_size = 16kB\ncommit_order = dependent"])
def test_random_work(replicate, settings):
    replica = replicate(SCHEMA, settings)
    for seed in range(2):
        replica.on_source(random_work(seed, 500))
        replica.catch_up()
        replica.assert_equal()
    assert replica.target_rows("select ahead_from::text from placer.progress") == [("0/0",)]


@pytest.mark.parametrize("order", ["full", "dependent"])
def test_a_blocked_transaction_is_passed_only_if_order_is_relaxed(replicate, order):
    replica = replicate(PADDED + "insert into t values (1, 0)", f"parallelism = 3\ncommit_order = {order}", live=True)
    shipper, placer = replica.pipeline.start()
    rival = replica.target_session()
    rival.execute("begin; select from t for update")
    replica.on_source(f"begin; update t set n = 1; {PADDING}; commit")
    wait_for(lambda: replica.target_rows("select from pg_locks where not granted"), "a lane to wait for the row")
    replica.on_source("insert into other values (1)")
    if order == "dependent":
        wait_for(lambda: replica.target_rows("select from other"), "the independent transaction")
    else:
        wait_for(lambda: replica.target_rows("select from pg_locks where relation = 'other'::regclass"), "a lane")
        assert replica.target_rows("select from other") == []
    replica.on_source("update t set n = 2")

    placer.kill_group()
    rival.execute("commit")
    shipper.stop()
    replica.catch_up()
    replica.assert_equal()


@pytest.mark.slow
def test_a_lane_gives_way_to_an_earlier_one(replicate):
    """A session waits for the later lane while the earlier lane waits for that session."""
    replica = replicate(PADDED + "insert into t values (1, 0), (2, 0)", "parallelism = 2", live=True)
    processes = replica.pipeline.start()
    rival = replica.target_session()
    rival.execute("begin; select from t where id = 1 for update")
    replica.on_source(f"begin; update t set n = 1 where id = 1; {PADDING}; commit")
    wait_for(lambda: replica.target_rows("select from pg_locks where not granted"), "a lane to wait for the row")
    replica.on_source("update t set n = 1 where id = 2")
    wait_for(lambda: not replica.target_rows("select from t where id = 2 for update skip locked"), "the later lane")
    rival.execute("select from t where id = 2 for update; commit")
    replica.pipeline.wait_until_equal()
    assert [process.stop() for process in processes] == [0, 0]


@pytest.mark.parametrize("settings", [pytest.param("parallelism = 1", marks=pytest.mark.slow),
                                      "parallelism = 4\ncommit_order = dependent"])
def test_exactly_once_through_crashes(replicate, settings):
    replica = replicate("create table t(n int)", f"batch_size = 4kB\n{settings}")
    replica.on_source("do $$ begin for n in 1..6000 loop insert into t values (n); commit; end loop; end $$")
    replica.pipeline.ship()
    target = replica.pipeline.target

    def count():
        return replica.target_rows("select count(*) from t")[0][0]
    for crash_target in False, True, False:
        before, placer = count(), replica.home.start("run")
        wait_for(lambda: count() > before or before == 6000, "some progress")
        if crash_target:
            target.stop("immediate")
            target.start()
        placer.kill_group()
    replica.catch_up()
    replica.assert_equal()
