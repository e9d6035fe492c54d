"""Where an apply stands: delay, until, restore points, a target that went back, and an ordinary role."""

import pytest

from harness import PG_VERSION, scn, wait_for
from harness.capture import cut_off, promote, wait_for_replay

TABLE = "create table t(id int primary key)"


def ids(replica):
    return [row[0] for row in replica.target_rows("select id from t order by id")]


def insert(replica, number):
    """Returns a position just past its commit."""
    return replica.on_source(f"insert into t values ({number}); select pg_current_wal_insert_lsn() - 1")


def test_delay_and_until(replicate):
    replica = replicate(TABLE, "delay = 1h")
    after_first = insert(replica, 1)
    insert(replica, 2)
    replica.catch_up()
    assert ids(replica) == [] and replica.status()["held_bytes"] > 0

    replica.pipeline.configure("delay = 1ms")
    replica.home.run("resume", "main", "--until", after_first)
    replica.catch_up()
    assert ids(replica) == [1] and scn(replica.status()["applied_scn"]) < scn(after_first)
    replica.home.run("resume", "main")
    replica.catch_up()
    assert ids(replica) == [1, 2] and replica.status()["held_bytes"] == 0


def test_a_restore_point_lies_between_two_commits_on_the_target(replicate):
    replica = replicate(TABLE)
    after_first = insert(replica, 1)
    replica.catch_up()
    between = replica.on_target("select pg_current_wal_insert_lsn()")
    insert(replica, 2)
    replica.catch_up()
    point, = replica.target_rows(f"""select scn::text, target_lsn::text from placer.restore_point
                                     where scn <= '{after_first}' order by scn desc limit 1""")
    assert scn(point[1]) <= scn(between)
    assert point[1] in replica.home.run("scn", after_first, "--apply", "main").stdout


@pytest.mark.slow
def test_a_target_that_went_back(replicate):
    replica = replicate(TABLE)
    database, target = replica.pipeline.database, replica.pipeline.target
    insert(replica, 1)
    replica.catch_up()
    target.sql(f"create database {database}_saved template {database}")
    restore = f"drop database {database}; create database {database} template {database}_saved"
    insert(replica, 2)
    replica.catch_up()

    target.sql(restore)
    replica.catch_up()
    assert ids(replica) == [1, 2]

    first_file = min(path for path in (replica.home.path / "queue").iterdir() if path.name != "head")
    while first_file.exists():
        replica.on_source("select pg_logical_emit_message(true, 'filler', repeat('x', 20000000))")
        replica.catch_up()
        replica.home.run("retention", "purge", "--yes")
    target.sql(restore)
    assert "the queue no longer holds the changes after" in replica.catch_up(expect=1)
    assert ids(replica) == [1]


@pytest.mark.slow
def test_a_load_from_past_a_fork_hides_no_commit_of_the_new_timeline(pipeline):
    source = pipeline.source
    source.sql(TABLE)
    pipeline.shipper.run("build")
    standby = source.standby()
    pipeline.catch_up()
    wait_for_replay(source, standby)
    cut_off(standby)
    source.sql("insert into t select generate_series(1, 1000)")
    pipeline.home.run("instantiate", "main")
    source.stop("immediate")

    promote(standby)
    standby.sql("insert into t values (0)")
    pipeline.source = standby
    pipeline.shipper.source["conninfo"] = standby.conninfo
    pipeline.shipper.save()
    pipeline.configure()
    assert "the target was loaded from past" in pipeline.catch_up(expect=1)
    pipeline.home.run("instantiate", "main", "--reload", "--yes")
    standby.sql("insert into t values (-1)")
    pipeline.catch_up()
    pipeline.assert_equal()


@pytest.mark.slow
def test_a_lost_connection_is_waited_out(replicate):
    replica = replicate(TABLE, "on_error = queue", live=True)
    processes = replica.pipeline.start()
    insert(replica, 1)
    wait_for(lambda: ids(replica), "the first row")
    replica.pipeline.target.stop("immediate")
    insert(replica, 2)
    replica.pipeline.wait_for_state("waiting")
    replica.pipeline.target.start()
    replica.pipeline.wait_until_equal()
    assert replica.errors() == [] and [process.stop() for process in processes] == [0, 0]


@pytest.mark.skipif(PG_VERSION < 15, reason="GRANT SET ON PARAMETER came in 15")
def test_an_ordinary_role(pipeline):
    pipeline.source.sql(TABLE + "; alter table t replica identity full")
    pipeline.target.sql("""create role writer login; grant create on database app to writer;
                           grant all on schema public to writer""")
    pipeline.home.configure(f"""[apply main]\ndatabase = app\nsource = {pipeline.source.conninfo}
target = {pipeline.target.conninfo_for(user="writer")}\nparallelism = 2\nconflict = public.t discard\n""")
    pipeline.shipper.run("build")
    grant = 'GRANT SET ON PARAMETER session_replication_role TO "writer"'
    assert grant in pipeline.home.run("instantiate", "main", expect=1).stderr
    pipeline.target.sql(grant)
    pipeline.home.run("instantiate", "main")
    pipeline.target.sql("insert into t values (3)")
    pipeline.source.sql("insert into t values (3); truncate t; insert into t values (1), (2); update t set id = -id")
    pipeline.catch_up()
    pipeline.assert_equal()
