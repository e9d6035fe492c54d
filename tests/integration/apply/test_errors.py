"""The error queue."""

import json

import pytest

from harness import wait_for

STOCK = "create table stock(id int primary key, qty int)"
REFUSED_THEN_GOOD = "insert into stock values (1, 5), (2, 500); insert into stock values (3, 6)"
LIMIT = "alter table stock add constraint small check (qty < 100)"
NO_LIMIT = "alter table stock drop constraint small"


def ids(replica):
    return [row[0] for row in replica.target_rows("select id from stock order by id")]


def test_a_refused_transaction_is_queued_whole(replicate):
    replica = replicate(STOCK, "on_error = queue")
    replica.on_target(LIMIT)
    replica.on_source(REFUSED_THEN_GOOD + "; insert into stock values (4, 400)")
    replica.catch_up(expect=None)
    assert ids(replica) == [3] and replica.status()["errors"] == 2
    first, second = replica.errors()
    assert (first["state"], first["changes"]) == ("queued", 2)
    assert 'insert on "public"."stock"' in first["message"] and '"small"' in first["message"]
    assert '"small"' in replica.home.run("errors", "list", "main").stdout
    shown = replica.home.json_lines("errors", "show", "main", first["id"])
    assert [change["new"] for change in shown] == [{"id": "1", "qty": "5"}, {"id": "2", "qty": "500"}]

    assert "2 of 2 transactions failed again" in replica.home.run("errors", "retry", "main", "--all", expect=1).stderr
    assert ids(replica) == [3] and replica.errors()[0]["attempts"] == 2

    replica.home.run("errors", "delete", "main", second["id"], "--dry-run")
    assert len(replica.errors()) == 2
    replica.home.run("errors", "delete", "main", second["id"])
    replica.on_target(NO_LIMIT)
    replica.home.run("errors", "retry", "main", first["id"])
    assert ids(replica) == [1, 2, 3] and replica.status()["errors"] == 0
    assert replica.target_rows("select from placer.error_data") == []

    assert "has no transaction" in replica.home.run("errors", "retry", "main", first["id"], expect=1).stderr
    for words in (), ("one",), ("1", "--all"):
        replica.home.run("errors", "retry", "main", *words, expect=2)


def test_later_changes_to_its_rows_are_queued_behind_it(replicate):
    replica = replicate(STOCK + "; insert into stock values (1, 0), (2, 0), (3, 0)", "on_error = queue")
    replica.on_target(LIMIT)
    replica.on_source("""begin; update stock set qty = 1 where id = 1; insert into stock values (9, 900); commit;
                         update stock set qty = 2 where id <= 2; update stock set qty = 3 where id = 3""")
    replica.catch_up(expect=None)
    replica.on_source("update stock set qty = 4 where id = 2")
    replica.catch_up(expect=None)
    assert replica.target_rows("select qty from stock order by id") == [(0,), (0,), (3,)]
    assert "3 of 3 transactions failed again" in replica.home.run("errors", "retry", "main", "--all", expect=1).stderr

    replica.on_target(NO_LIMIT)
    last = replica.errors()[-1]["id"]
    assert "has to wait for a queued transaction" in replica.home.run("errors", "retry", "main", last, expect=1).stderr
    replica.on_source("begin; truncate stock; insert into stock values (5, 5); commit; insert into stock values (6, 6)")
    replica.catch_up(expect=None)
    assert ids(replica) == [1, 2, 3]
    replica.home.run("errors", "retry", "main", "--all")
    replica.assert_equal()


def test_stop_holds_the_apply_until_it_is_mended_retried_or_deleted(replicate):
    replica = replicate(STOCK)
    replica.on_target(LIMIT)
    replica.on_source("insert into stock values (0, 0);" + REFUSED_THEN_GOOD)
    for _ in range(2):
        assert '"small"' in replica.catch_up(expect=1)
    status = replica.status()
    assert (status["state"], status["errors"], ids(replica)) == ("failed", 1, [0])
    assert [(error["state"], error["attempts"]) for error in replica.errors()] == [("stopped", 2)]

    replica.home.run("errors", "delete", "main", "--all")
    replica.on_source("insert into stock values (4, 400); insert into stock values (5, 5)")
    replica.catch_up(expect=1)
    assert ids(replica) == [0, 3]

    replica.on_target(NO_LIMIT)
    replica.home.run("errors", "retry", "main", "--all")
    replica.on_target(LIMIT + " not valid")
    replica.on_source("insert into stock values (6, 600)")
    replica.catch_up(expect=1)
    assert ids(replica) == [0, 3, 4, 5]

    replica.on_target(NO_LIMIT)
    replica.catch_up()
    assert ids(replica) == [0, 3, 4, 5, 6] and replica.status()["errors"] == 0


def test_a_transaction_larger_than_a_batch_is_queued_and_retried_beside_a_running_apply(replicate):
    replica = replicate(STOCK, "on_error = queue\nbatch_size = 64kB", live=True)
    replica.on_target(LIMIT)
    processes = replica.pipeline.start()
    replica.on_source("""begin; insert into stock select g, g / 200 from generate_series(1, 10000) g;
                         alter table stock add note text; insert into stock values (0, 500, 'last'); commit;
                         create table later(id int primary key); insert into later values (1)""")
    wait_for(lambda: replica.on_target("select count(*) from later", tolerant=True) == "1", "apply to go on")
    assert ids(replica) == [] and replica.errors()[0]["changes"] == 10002
    replica.on_target(NO_LIMIT)
    replica.home.run("errors", "retry", "main", "--all")
    replica.on_source("update stock set note = 'after' where id < 3")
    replica.pipeline.wait_until_equal()
    assert [process.stop() for process in processes] == [0, 0]


def test_a_refused_value_stays_out_of_status(replicate):
    replica = replicate("create table t(id int primary key, v text)")
    replica.on_target("alter table t alter v type int using 0")
    replica.on_source("insert into t values (1, 'secret')")
    log = replica.catch_up(expect=1)
    assert "invalid input syntax" in log and "secret" not in log + json.dumps(replica.home.status())
    assert "secret" in replica.errors()[0]["message"]


@pytest.mark.slow
def test_bytes_that_the_target_cannot_hold_are_refused(replicate):
    replica = replicate("create table t(id int primary key, v text)", create="template template0 encoding 'SQL_ASCII'")
    database, target = replica.pipeline.database, replica.pipeline.target
    replica.home.run("remove", "main", "--yes")
    assert replica.on_target("select to_regnamespace('placer') is null") == "t"
    target.sql(f"drop database {database}; create database {database}")
    replica.pipeline.configure()
    replica.home.run("instantiate", "main")
    replica.on_source(r"insert into t values (1, E'caf\351')")
    assert 'column "v" holds bytes that have no form' in replica.catch_up(expect=1)
    assert replica.target_rows("select from t") == []
