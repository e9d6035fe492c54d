"""Each kind of conflict, with each resolver."""

import pytest

from harness import wait_for

# Both sides start with (1, 10, 'base'). The target is changed first.
EXISTS = "insert into t values (2, 20, 'target')", "insert into t values (2, {n}, 'source')"
DIFFERS = "update t set n = 20, who = 'target'", "update t set n = {n}, who = 'source'"
DELETE_DIFFERS = DIFFERS[0], "delete from t"
MISSING = "delete from t", DIFFERS[1]
DELETE_MISSING = "delete from t", "delete from t"
BASE = (1, 10, "base")

# name: (resolver, conflict, the source's n, the target's rows afterwards, kind, outcome)
CASES = {
    "overwrite_exists": ("overwrite", EXISTS, 5, [BASE, (2, 5, "source")], "exists", "applied"),
    "overwrite_differs": ("overwrite", DIFFERS, 5, [(1, 5, "source")], "differs", "applied"),
    "overwrite_missing": ("overwrite", MISSING, 5, [(1, 5, "source")], "missing", "applied"),
    "overwrite_delete": ("overwrite", DELETE_DIFFERS, 0, [], "differs", "applied"),
    "overwrite_gone": ("overwrite", DELETE_MISSING, 0, [], "missing", "discarded"),
    "discard_exists": ("discard", EXISTS, 5, [BASE, (2, 20, "target")], "exists", "discarded"),
    "discard_missing": ("discard", MISSING, 5, [], "missing", "discarded"),
    "discard_delete": ("discard", DELETE_DIFFERS, 0, [(1, 20, "target")], "differs", "discarded"),
    "discard_fleeting": ("discard", (EXISTS[0], EXISTS[1] + "; update t set n = 0 where id = 2"), 5,
                         [BASE, (2, 20, "target")], "exists", "discarded"),
    "maximum_wins": ("maximum(n)", DIFFERS, 100, [(1, 100, "source")], "differs", "applied"),
    "maximum_loses": ("maximum(n)", EXISTS, 3, [BASE, (2, 20, "target")], "exists", "discarded"),
    "maximum_null": ("maximum(n)", DIFFERS, "null", [(1, 20, "target")], "differs", "discarded"),
    "maximum_tie": ("maximum(n)", DIFFERS, 20, [(1, 20, "target")], "differs", "discarded"),
    "minimum_wins": ("minimum(n)", EXISTS, 3, [BASE, (2, 3, "source")], "exists", "applied"),
    "minimum_loses": ("minimum(n)", DIFFERS, 100, [(1, 20, "target")], "differs", "discarded"),
    "additive_update": ("additive(n)", (DIFFERS[0], "update t set n = {n}"), 7, [(1, 17, "target")],
                        "differs", "added"),
    "additive_insert": ("additive(n)", EXISTS, 5, [BASE, (2, 25, "target")], "exists", "added"),
    "latest_wins": ("latest", DIFFERS, 5, [(1, 5, "source")], "differs", "applied"),
    "latest_loses": ("latest", DIFFERS, 5, [(1, 21, "target")], "differs", "discarded"),
    "by_function": ("call settle", DIFFERS, 5, [(1, 20, "update base source")], "differs", "called"),
}
SETTLE = """create function settle(op text, old jsonb, new jsonb) returns void language plpgsql as $$ begin
                update by_function.t set who = concat_ws(' ', op, old ->> 'who', new ->> 'who'); end $$"""


@pytest.fixture(scope="module")
def resolved(replicate):
    replica = replicate(
        "".join(f"""create schema {name}; create table {name}.t(id int primary key, n int, who text);
                    alter table {name}.t replica identity full; insert into {name}.t values {BASE};"""
                for name in CASES),
        "\n".join(f"conflict = {name}.t {case[0]}" for name, case in CASES.items()), on_target=SETTLE)
    for side, run in enumerate([replica.on_target, replica.on_source]):
        run("".join(f"set search_path = {name}; {case[1][side].format(n=case[2])};" for name, case in CASES.items()))
    replica.on_target("update latest_loses.t set n = 21")
    replica.catch_up()
    return replica


@pytest.mark.parametrize("name", CASES)
def test_resolver(resolved, name):
    *_, rows, kind, outcome = CASES[name]
    assert resolved.target_rows(f"select * from {name}.t order by id") == rows
    assert resolved.target_rows(f"""select kind, outcome from placer.conflict where schema_name = '{name}'
                                    order by resolved_at limit 1""") == [(kind, outcome)]


def test_the_record_holds_all_three_rows(resolved):
    assert resolved.target_rows("""select old_row, new_row, target_row from placer.conflict
                                   where schema_name = 'maximum_null'""") == [
        ({"id": "1", "n": "10", "who": "base"}, {"id": "1", "n": None, "who": "source"},
         {"id": "1", "n": "20", "who": "target"})]


def test_latest_dates_an_applied_row_from_its_commit_on_the_source(resolved):
    """The first change is applied after the second was made, and must not count as the later one for that."""
    resolved.on_target("update latest_wins.t set who = 'target'")
    resolved.on_source("update latest_wins.t set n = 6; update latest_wins.t set n = 7")
    resolved.on_target("""create function mark() returns trigger language plpgsql
                              as $$ begin new.who = 'marked'; return new; end $$;
                          create trigger mark before update on latest_wins.t for each row execute function mark();
                          alter table latest_wins.t enable always trigger mark""")
    resolved.catch_up()
    assert resolved.target_rows("select n from latest_wins.t") == [(7,)]


def test_records_expire_and_counts_stay(resolved):
    status = resolved.status()
    assert status["conflicts"] == sum(count["total"] for count in status["conflict_counts"]) > len(CASES)
    assert {"schema": "minimum_wins", "table": "t", "kind": "exists", "resolver": "minimum",
            "total": 1} in status["conflict_counts"]
    resolved.on_target("update placer.conflict set resolved_at = now() - interval '8 days' where kind <> 'missing'")
    resolved.catch_up()
    assert resolved.target_rows("select distinct kind from placer.conflict") == [("missing",)]
    assert resolved.status()["conflicts"] == status["conflicts"]


def test_merging_hides_no_conflict(replicate):
    """Each transaction's net effect alone would go through."""
    replica = replicate("""create table t(id int primary key, n int); alter table t replica identity full;
                           insert into t values (1, 0), (2, 0), (3, 0)""", "on_error = queue")
    replica.on_target("insert into t values (9, 0); delete from t where id = 1; update t set n = 5 where id in (2, 3)")
    replica.on_source("""begin; insert into t values (9, 0); delete from t where id = 9; commit;
                         begin; delete from t where id = 1; insert into t values (1, 1); commit;
                         begin; update t set n = 1 where id = 2; update t set n = 0 where id = 2; commit;
                         begin; update t set n = 5 where id = 3; delete from t where id = 3; commit""")
    replica.catch_up(expect=None)
    assert [error["message"].split("conflict: ")[1] for error in replica.errors()] == [
        "the target already has a row with this key", "the row is missing on the target",
        *["the target's row differs from the source's old row"] * 2]


@pytest.mark.slow
def test_a_deadlock_is_retried_and_not_queued(replicate):
    replica = replicate("create table t(id int primary key, n int); insert into t values (1, 0), (2, 0)",
                        "on_error = queue")
    replica.on_target(f"alter database {replica.pipeline.database} set deadlock_timeout = '3s'")
    replica.on_source("update t set n = 1")
    replica.pipeline.ship()
    rival = replica.target_session()
    rival.execute("set deadlock_timeout = '1min'; begin; select from t where id = 2 for update")
    run = replica.home.start("run", "--once")
    wait_for(lambda: replica.target_rows("select from pg_locks where not granted"), "apply to wait for the row")
    rival.execute("select from t where id = 1 for update; commit")
    assert run.wait() == 0
    replica.assert_equal()
    assert replica.errors() == []
