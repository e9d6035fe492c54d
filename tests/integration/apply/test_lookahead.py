"""A backlog whose rows change again many batches later. Rows that share an xmin were written by one transaction."""

import pytest

from harness import wait_for

ROWS, STEP = 24000, 2000
SMALL_BATCHES = "batch_size = 256kB\n"
TABLE = "create table t(id int primary key, n int, body text); create table other(id int primary key, n int);"


def in_steps(statement):
    return "".join(statement.format(first=first, last=first + STEP - 1) + ";\n" for first in range(1, ROWS, STEP))


LOAD = in_steps("insert into t select id, 0 from generate_series({first}, {last}) id")
CHURN = in_steps("update t set n = n + 1 where id between {first} and {last}")


def queue_up(replica, script=""):
    """Captures with apply paused, so that it finds the whole backlog at once."""
    replica.home.run("pause", "main")
    replica.on_source(script)
    replica.catch_up(expect=None)
    replica.home.run("resume", "main")


def work_off(replica, script, expect=0):
    queue_up(replica, script)
    return replica.home.run("run", "--once", expect=expect).stderr


def writers(replica):
    return replica.target_rows("select count(distinct xmin::text) from t")[0][0]


@pytest.mark.parametrize("settings, merged", [("", True), ("parallelism = 1", True), ("lookahead = 0", False),
                                              ("lookahead = 100kB", False)])
def test_a_row_is_written_once(replicate, settings, merged):
    replica = replicate(TABLE, SMALL_BATCHES + settings)
    work_off(replica, LOAD + CHURN)
    replica.assert_equal()
    assert (writers(replica) == 1) == merged
    status = replica.status()
    assert (status["transactions"], status["changes"]) == (2 * ROWS // STEP, 2 * ROWS)


def test_changes_that_cannot_stand_for_earlier_ones(replicate):
    replica = replicate(TABLE + """alter table t alter body set storage external;
                                   create table whole(id int primary key, n int); create table bag(n int);
                                   alter table whole replica identity full; alter table bag replica identity full;
                                   create table long(id text primary key, n int); create sequence s;
                                   insert into t values (-1, 0), (-2, 0), (-3, 0)""", SMALL_BATCHES)
    work_off(replica, f"""
        update t set n = 7 where id < 0; insert into whole values (1, 1), (2, 2); insert into bag values (1), (1);
        insert into long values (repeat('k', 300), 0), (repeat('k', 301), 0), ('short', 0);
        {LOAD}
        update t set body = repeat('large', 2000) where id in (1, 2, -1); select nextval('s');
        delete from t where id in (3, 4, -2);
        update t set id = -id where id in (5, 6); update t set id = 3 where id = 7;
        {CHURN}
        insert into t values (4, 44), (5, 55), (-2, 22); delete from t where id in (2, -6, 8);
        update t set n = 9 where id < 6; update bag set n = 2; update long set n = 1;
        update whole set n = n + 1; delete from whole where id = 2""")
    replica.assert_equal()
    assert writers(replica) == 1


@pytest.mark.parametrize("stray, later", [("insert into t values (9000, 5)", "update t set n = 3 where id = 9000"),
                                          ("insert into t values (9000, 5)", "delete from t where id = 9000"),
                                          ("delete from other", "delete from other")])
def test_no_conflict_is_hidden(replicate, stray, later):
    replica = replicate(TABLE + "insert into other values (1, 0)", SMALL_BATCHES)
    replica.on_target(stray)
    log = work_off(replica, f"""insert into t select id, 0 from generate_series(-8000, -1) id;
                                update other set n = 1; {LOAD} {CHURN} {later}""", expect=1)
    is_insert = stray.startswith("insert")
    assert ('insert on "public"."t"' if is_insert else 'update on "public"."other"') in log
    assert replica.target_rows("select count(*) from t where n = 0") == [(16000 if is_insert else 8000,)]


def test_a_resolver_still_gets_its_conflict(replicate):
    replica = replicate(TABLE, SMALL_BATCHES + "conflict = public.t overwrite")
    replica.on_target("insert into t values (9000, 5)")
    work_off(replica, LOAD + CHURN)
    replica.assert_equal()
    assert replica.target_rows("select count(*) from placer.conflict") == [(1,)]


@pytest.mark.parametrize("between", ["alter table t add more int default 1", "truncate t;" + LOAD],
                         ids=["ddl", "truncate"])
def test_a_span_ends_before_a_change_of_structure(replicate, between):
    replica = replicate(TABLE, SMALL_BATCHES)
    work_off(replica, f"{LOAD} {CHURN} {between}; {CHURN} {CHURN}")
    replica.assert_equal()


@pytest.mark.parametrize("by_handler", [False, True])
def test_the_targets_code_sees_all_that_came_before(replicate, by_handler):
    body = "begin insert into public.seen select count(*), sum(n) from public.t;"
    handler = "handler = public.other call look" if by_handler else ""
    replica = replicate(TABLE, SMALL_BATCHES + handler, on_target=f"""
        create table seen(rows int, total int);
        create function look(op text, old jsonb, new jsonb) returns void language plpgsql as $$ {body} end $$;
        create function react() returns trigger language plpgsql as $$ {body} return null; end $$""")
    if not by_handler:
        replica.on_target("""create trigger react after insert on other for each row execute function react();
                             alter table other enable always trigger react""")
    work_off(replica, f"{LOAD} {CHURN} insert into other values (1); {CHURN} {CHURN}")
    assert replica.target_rows("select * from seen") == [(ROWS, ROWS)]
    assert replica.target_rows("select count(*), sum(n) from t") == [(ROWS, 3 * ROWS)]


def test_until_ends_a_span(replicate):
    replica = replicate(TABLE, SMALL_BATCHES)
    until = replica.on_source(f"{LOAD} {CHURN} select pg_current_wal_insert_lsn() - 1")
    queue_up(replica, CHURN)
    replica.home.run("resume", "main", "--until", until)
    replica.home.run("run", "--once")
    assert replica.target_rows("select n, count(*) from t group by n") == [(1, ROWS)] and writers(replica) == 1


def test_history_keeps_every_change(replicate):
    replica = replicate(TABLE, SMALL_BATCHES + "mode = history")
    work_off(replica, LOAD + CHURN)
    assert replica.target_rows("select count(*) from t") == [(2 * ROWS,)]


def test_a_span_is_whole_or_absent_after_a_kill(replicate):
    replica = replicate(TABLE + "insert into other values (1, 0)", SMALL_BATCHES)
    queue_up(replica, f"{LOAD} {CHURN} update other set n = 1")
    rival = replica.target_session()
    rival.execute("begin; select from other for update")
    placer = replica.home.start("run")
    wait_for(lambda: replica.target_rows("select from pg_locks where not granted"), "the span to wait for the row")
    assert replica.target_rows("select from t") == []
    placer.kill_group()
    rival.execute("commit")
    replica.catch_up()
    replica.assert_equal()
