"""The error queue."""

import json
import re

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


RAISE = """text; create function refuse() returns trigger language plpgsql as $$ begin {}; end $$;
           create trigger refuse before insert on {{table}} for each row execute function refuse();
           alter table {{table}} enable always trigger refuse"""
# The target's type for the column, a value that it refuses, and what is said in place of the server's words.
REFUSALS = [
    ("int", "x73519", "invalid input syntax for type integer"),
    ("smallint", "73519", "a value is out of range for type smallint"),
    ("smallint", '73519" is out of range for type 73519', "type smallint"),
    ("real", "73519e99", "out of range"),
    ("timestamptz", "2020-01-01 00:00 Mars/X73519", "a value is invalid"),
    ("date", "2020-73519-01", "a date or time"),
    ("tsquery", "73519 & &", "syntax error"),
    ("regclass", "x73519", "names an object"),
    ("text check (make_date(2020, v::int, 1) is null)", "73519", "a date or time is out of range"),
    (RAISE.format("raise 'not %', new.v using errcode = 'unique_violation', hint = new.v"), "73519", "SQLSTATE 23505"),
    (RAISE.format("execute 'select 1 1' || new.v"), "73519", "syntax error"),
]


def test_a_refused_value_is_only_in_the_error_queue(replicate):
    tables = [f"t{number}" for number in range(len(REFUSALS))]
    replica = replicate("".join(f"create table {table}(id int primary key, v text);" for table in tables),
                        "on_error = queue")
    replica.on_target("".join(f"alter table {table} drop v, add v {column.format(table=table)};".replace(
        "refuse(", f"refuse_{table}(") for table, (column, _, _) in zip(tables, REFUSALS)))
    replica.on_source("".join(f"insert into {table} values (1, '{value}');"
                              for table, (_, value, _) in zip(tables, REFUSALS)))
    log = replica.catch_up(expect=None)
    retries = replica.home.run("errors", "retry", "main", "--all", expect=1).stderr
    for table, (_, _, meaning), error in zip(tables, REFUSALS, replica.errors(), strict=True):
        assert [line for line in log.splitlines() if f'"{table}"' in line and meaning in line], table
        assert "73519" in error["message"]
    assert not re.search(r"(?<![\dA-F.])1?73519(?![\dA-F])", log + retries + json.dumps(replica.home.status()))


def test_a_value_that_stops_an_apply_a_load_or_ddl_stays_out_of_status(replicate):
    replica = replicate("create table t(id int primary key, v text); create table u(id int primary key, v text)")
    replica.on_target("alter table t add check (v::int > 0); insert into u values (1, 'secret')")
    replica.on_source("create index on u((v::int)); insert into t values (1, 'secret')")
    said = replica.catch_up(expect=1) + json.dumps(replica.home.status())
    assert "invalid input syntax" in said and replica.status()["not_carried"]
    assert "secret" in replica.errors()[0]["message"]
    load = replica.home.run("instantiate", "main", "--table", "public.t", "--reload", "--yes", expect=1)
    assert "invalid input syntax" in load.stderr and "secret" not in said + load.stderr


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
