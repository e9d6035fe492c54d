"""Which changes come out, in which transaction and in what order."""

import threading

import pytest

from harness import Cluster, scn, wait_for
from harness.mining import Backup, inserted

BIG = "(select string_agg(md5(g::text), '') from generate_series(1, 3000) g)"


@pytest.fixture(scope="module")
def backup(module_sandbox):
    source = Cluster.source(module_sandbox, settings=["autovacuum = off"])
    source.sql("create table t(id int primary key, body text); create database other; create role mallory login;"
               "grant all on t to mallory; grant create on database app to mallory")
    source.sql("create table t(id int)", "other")
    return Backup(source)


def test_transactions_come_whole_and_in_commit_order(backup):
    start, first, second = backup.position(), backup.source.session(), backup.source.session()
    first.execute("begin; insert into t values (1)")
    second.execute("begin; insert into t values (2)")
    first.execute("insert into t values (3)")
    second.execute("insert into t values (4); commit; begin; insert into t values (5); rollback")
    first.execute("commit")
    lines = backup.since(start)
    assert [(int(line["new"]["id"]), line["seq"], line["last"]) for line in lines] == [
        (2, 1, False), (4, 2, True), (1, 1, False), (3, 2, True)]
    assert lines[2]["xid"] == int(backup.source.value("select xmin from t where id = 1"))
    assert scn(lines[2]["scn"]) < scn(lines[0]["scn"]) < scn(lines[0]["commit_scn"]) < scn(lines[2]["commit_scn"])


def test_thousands_of_interleaved_subtransactions(backup):
    start, sessions = backup.position(), [backup.source.session() for _ in range(2)]
    for session in sessions:
        session.execute("begin")
    for number in range(10_000, 16_000):
        ending = "rollback to s" if number % 3 == 0 else "release s"
        sessions[number % 2].execute(f"savepoint s; insert into t values ({number}); {ending}")
    for session in sessions:
        session.execute("commit")
    lines = backup.since(start, "--memory-limit", "64kB")
    assert inserted(lines) == [number for odd in (0, 1) for number in range(10_000 + odd, 16_000, 2) if number % 3]
    assert len({line["xid"] for line in lines}) == 2


def test_a_rolled_back_parent_takes_its_released_children(backup):
    assert inserted(backup.changes_of("""
        begin; savepoint a; savepoint b; insert into t values (20); release b; insert into t values (21);
        rollback to a; savepoint c; savepoint d; insert into t values (22); commit""")) == [22]


def test_a_prepared_transaction_comes_at_its_commit_and_survives_a_crash(backup):
    start, source = backup.position(), backup.source
    source.sql("""begin; insert into t values (30); savepoint s; insert into t values (31); prepare transaction 'kept';
                  begin; insert into t values (32); prepare transaction 'undone'""")
    source.session().execute("begin; insert into t values (33)")
    source.sql("insert into t values (34)")
    source.stop("immediate")
    source.start()
    source.sql("checkpoint; insert into t values (35); rollback prepared 'undone'; commit prepared 'kept'")
    assert inserted(backup.since(start)) == [34, 35, 30, 31]


def test_a_speculative_insert_that_loses_leaves_no_row_and_no_chunks(backup):
    # The second index stalls the insert after its heap tuple is logged, and before the unique index is checked again.
    source = backup.source
    source.sql("""
        create function stall(n int) returns int immutable language plpgsql as $$ begin
            if current_setting('test.stall', true) = 'on' then perform pg_advisory_xact_lock_shared(1); end if;
            return n; end $$;
        create table race(id int, body text);
        create index on race (stall(id));
        create unique index on race (id)""")
    start, loser, winner = backup.position(), source.session(), source.session()
    winner.execute("select pg_advisory_lock(1)")
    upsert = threading.Thread(target=loser.execute, args=[
        f"set test.stall = on; insert into race values (1, {BIG}) on conflict (id) do update set body = 'lost'"])
    upsert.start()
    wait_for(lambda: source.value("select count(*) from pg_locks where not granted"), "the upsert to stall")
    winner.execute("insert into race values (1, 'won'); select pg_advisory_unlock(1)")
    upsert.join()
    source.sql(f"insert into race values (2, {BIG}) on conflict do nothing")
    assert [(line["op"], line["new"]["body"]) for line in backup.since(start)] == [
        ("insert", "won"), ("update", "lost"), ("insert", source.value(f"select {BIG}"))]


def test_copy_keeps_the_large_values_of_a_whole_batch(backup):
    backup.source.sql("create table copied(id int, a text, b text);"
                      "alter table copied alter a set storage external, alter b set storage external")
    rows = [[str(number), f"a{number}" * 1500, f"b{number}" * 1500] for number in range(40)]
    lines = backup.changes_of("copy copied from stdin;\n" + "".join("\t".join(row) + "\n" for row in rows) + "\\.\n")
    assert [list(line["new"].values()) for line in lines] == rows


def test_a_truncate_names_each_table_in_its_place(backup):
    backup.source.sql("create table a(id int primary key); create table b(id int references a)")
    lines = backup.changes_of("begin; insert into a values (1); truncate a restart identity cascade;"
                              "insert into a values (2); commit; begin; truncate b; rollback")
    assert [(line["op"], line["table"]) for line in lines] == [
        ("insert", "a"), ("truncate", "a"), ("truncate", "b"), ("insert", "a")]
    assert lines[1]["cascade"] and lines[1]["restart_identity"]


def sequence_values(lines):
    return [(line["name"], line["last_value"], line["is_called"]) for line in lines if line["op"] == "sequence"]


def test_a_sequence_value_outlives_its_aborted_transaction(backup):
    backup.source.sql("create sequence ticket")
    lines = backup.changes_of("begin; select nextval('ticket'); rollback;"
                              "insert into t values (40 + nextval('ticket'))")
    assert inserted(lines) == [42]
    assert sequence_values(lines) == [("ticket", 33, True)]


def test_a_new_or_restarted_sequence_waits_for_its_own_commit(backup):
    start, maker = backup.position(), backup.source.session()
    maker.execute("begin; create sequence late; select setval('late', 7)")
    backup.source.sql("insert into t values (50); begin; alter sequence ticket restart 900; rollback")
    maker.execute("commit")
    backup.source.sql("alter sequence ticket restart 500")
    lines = backup.since(start)
    assert [line["op"] for line in lines[:3]] == ["insert", "ddl", "sequence"]
    assert sequence_values(lines) == [("late", 7, True), ("ticket", 500, False)]


def test_messages_follow_their_transaction_or_go_at_once(backup):
    lines = backup.changes_of(r"""
        begin; select pg_logical_emit_message(true, 'lost', 'x');
        select pg_logical_emit_message(false, 'now', '\xff00'::bytea); rollback;
        begin; insert into t values (60); select pg_logical_emit_message(true, 'kept', 'é'); insert into t values (61);
        commit""")
    assert [(line["op"], line.get("prefix"), line.get("content")) for line in lines] == [
        ("message", "now", "\udcff\0"), ("insert", None, None), ("message", "kept", "é"), ("insert", None, None)]
    assert (lines[0]["xid"], lines[0]["transactional"], lines[2]["transactional"]) == (0, False, True)


def test_databases_are_kept_apart(backup):
    start = backup.position()
    backup.source.sql("insert into t values (70)", "other")
    backup.source.sql("insert into t values (71); create database third")
    backup.source.sql("create table t(id int); insert into t values (72)", "third")
    assert [line["database"] for line in backup.since(start)] == ["other", "app"]
    assert inserted(backup.since(start, "--database", "other")) == [70]
    assert inserted(backup.since(start, "--database", "other", "--database", "app")) == [70, 71]


def test_an_origin_is_the_tag(backup):
    script = """select pg_replication_origin_create('upkeep'); select pg_replication_origin_session_setup('upkeep');
                insert into t values (80); select pg_replication_origin_session_reset(); insert into t values (81)"""
    start = backup.position()
    assert [line.get("tag") for line in backup.changes_of(script)] == ["upkeep", None]
    assert inserted(backup.since(start, "--exclude", "*.* tagged upkeep")) == [81]


def test_a_user_cannot_pass_for_an_origin_or_for_the_ddl_trigger(backup):
    start = backup.position()
    lines = backup.changes_of("""
        create schema placer; create table placer.progress(tag text); create table placer.ddl(body text);
        begin; insert into placer.progress values ('upkeep'); insert into t values (90);
        insert into placer.ddl values ('{"changes": [{"kind": "function", "after": {"name": "forged"}}]}');
        select pg_logical_emit_message(true, 'placer', 'placer:1/2'); commit;
        drop schema placer cascade""", user="mallory")
    assert not any("tag" in line or line["op"] == "ddl" and "forged" in str(line) for line in lines)
    assert inserted(backup.since(start, "--exclude", "*.* tagged upkeep", "--exclude", "placer.*")) == [90]


def test_an_apply_position_is_the_tag_and_is_never_a_change(backup):
    backup.source.sql("create schema placer; create table placer.progress(apply text primary key, tag text)")
    lines = backup.changes_of("""
        insert into placer.progress values ('main', 'placer:1/1');
        begin; update placer.progress set tag = 'placer:1/2'; insert into t values (100); commit;
        begin; insert into t values (101); update placer.progress set tag = 'placer:1/3';
        savepoint s; update placer.progress set tag = 'placer:1/4'; rollback to s; commit;
        begin; update placer.progress set tag = ''; insert into t values (102); commit""")
    assert [(line["table"], line.get("tag")) for line in lines] == [
        ("t", "placer:1/2"), ("t", "placer:1/3"), ("t", None)]


def test_a_transaction_that_was_open_at_the_backup_gives_its_ddl_and_a_mark(backup):
    early = backup.source.session()
    early.execute("begin; create table straddles(id int); savepoint s; insert into straddles values (1)")
    later = Backup(backup.source, "later")
    early.execute("alter table straddles add a int; release s; alter table straddles rename a to b;"
                  "insert into straddles values (2, 2); commit; insert into straddles values (3, 3)")
    backup.source.archive_all()
    lines = later.mine()
    assert [line["op"] for line in lines] == ["mark", "ddl", "insert"]
    assert lines[0]["mark"] == "skipped" and lines[2]["new"] == {"id": "3", "b": "3"}
    assert f"every transaction is whole after {lines[0]['commit_scn']}" in later.run().stderr


@pytest.mark.slow
def test_transaction_ids_wrap_into_the_next_epoch(sandbox):
    source = Cluster.source(sandbox, settings=["autovacuum = off"])
    source.sql("create table t(id int); update pg_database set datallowconn = true")
    # The counter can jump by less than half its range at a time, and only once everything is frozen.
    for next_xid in 1 << 30, 1 << 31, 3 << 30, (1 << 32) - 1000:
        source.run("vacuumdb", "--all", "--freeze", "-h", source.sockets, "-U", "postgres")
        source.stop()
        source.run("pg_resetwal", "-x", next_xid, "-e", 5, source.data)
        sandbox.write(source.data / "pg_xact" / f"{next_xid >> 20:04X}", bytes(32 * 8192))
        source.start()
    backup = Backup(source)
    lines = backup.changes_of("""
        do $$ begin for n in 1..2000 loop
            begin insert into t values (n); perform 1 / (n % 2); exception when division_by_zero then end;
        end loop; end $$;
        insert into t values (0)""")
    assert inserted(lines) == [*range(1, 2000, 2), 0]
    assert [(line["xid_epoch"], line["xid"] >> 31) for line in lines[-2:]] == [(5, 1), (6, 0)]
    assert inserted(backup.mine("--xid", 6 << 32 | lines[-1]["xid"])) == [0]
