"""The required checkpoint, open transactions, gaps, and builds that come while capture runs."""

import pytest

from harness import scn, wait_for
from harness.capture import Captured


def test_a_home_with_no_build_has_no_positions(home):
    home.run("run", "--once")
    status = home.status()
    for member in "system_id", "timeline", "first_scn", "start_scn", "required_checkpoint_scn", "captured_scn":
        assert status[member] is None, member
    assert "waits for a dictionary build" in home.run("retention", "check", "0" * 7 + "1" + "0" * 16, expect=1).stdout
    assert home.json("transactions") == []


def test_the_checkpoint_follows_the_log_past_open_and_prepared_transactions(sandbox, shared_source):
    source = shared_source
    captured = Captured(sandbox, source, "[capture]\nmemory_limit = 64kB\n", live=True)
    session = source.session()
    session.execute("begin; insert into item select g, repeat('x', 100) from generate_series(1, 3000) g")
    source.sql("begin; insert into item values (5000); prepare transaction 'held'")
    _, running = captured.start()
    source.sql("create table quiet as select g from generate_series(1, 50000) g; drop table quiet", "postgres")
    end = scn(source.value("select pg_current_wal_flush_lsn()::text"))
    wait_for(lambda: captured.position() >= end, "the required checkpoint")

    older, newer = captured.home.json("transactions")
    assert (older["changes"], older["prepared_as"], newer["changes"], newer["prepared_as"]) == (3000, None, 1, "held")
    assert older["spilled_bytes"] > 0 and scn(older["first_scn"]) < scn(newer["first_scn"]) < end
    assert 'prepared as "held"' in captured.home.run("transactions").stdout
    status = captured.home.status()
    assert status["system_id"] == str(source.value("select system_identifier from pg_control_system()"))
    assert (status["timeline"], status["capture"]["open_transactions"]) == (1, 2)

    captured.home.run("retention", "purge")
    assert all(log.name[:24] >= status["required_log"] for log in captured.files("logs"))
    running.kill_group()
    captured.home.start("run")
    source.sql("commit prepared 'held'")
    session.execute("commit")
    captured.wait_for_ids([5000, *range(1, 3001)])


def test_a_missing_log_is_named_and_mended_by_the_right_file(captured):
    home, archive = captured.home, captured.source.archive
    _, missing, last = (captured.insert_in_own_log(number) for number in (1, 2, 3))
    (archive / missing).rename(archive.parent / missing)
    captured.shipper.run("run", "--once", expect=None)
    assert f'log "{missing}" is missing' in home.run("run", "--once", expect=1).stderr
    assert captured.ids() == [1]
    assert home.status()["capture"]["missing_logs"] == [
        {"first": missing, "last": missing, "segments": 1, "state": "missing"}]
    home.run("retention", "check", last, "--policy", "shipped", expect=1)

    running = home.start("run")
    running.wait_for_log(missing)
    wait_for(lambda: missing in home.run("status", "--check", expect=None).stdout, "the health check to name it")
    (archive.parent / missing).rename(archive / missing)
    captured.shipper.run("run", "--once")
    captured.wait_for_ids([1, 2, 3])


def test_a_log_that_is_spoilt_in_the_home_is_set_aside_and_shipped_again(captured):
    _, name, _ = (captured.insert_in_own_log(number) for number in (1, 2, 3))
    captured.ship()
    with open(captured.home.path / "logs" / name, "r+b") as log:
        log.seek(70)
        log.write(b"\xff" * 8)
    assert name in captured.home.run("run", "--once", expect=1).stderr
    assert captured.ids() == [1]
    assert captured.home.status()["capture"]["missing_logs"][0]["state"] == "damaged"
    captured.catch_up()
    assert captured.ids() == [1, 2, 3]
    assert not captured.files("logs", "*.damaged")


def test_a_new_build_starts_again_after_a_log_is_gone_for_good(captured):
    home = captured.home
    _, lost, _ = (captured.insert_in_own_log(number) for number in (1, 2, 3))
    (captured.source.archive / lost).unlink()
    captured.shipper.run("run", "--once", expect=None)
    assert "placer capture drop" in home.run("run", "--once", expect=1).stderr
    assert captured.ids("--ack") == [1]
    home.run("capture", "drop", "app")
    captured.shipper.run("build")
    captured.insert(4)
    captured.catch_up()
    assert home.status()["capture"]["missing_logs"] == []
    mark, row = captured.changes()
    assert (mark["mark"], mark["database"], row["new"]["id"]) == ("break", "app", "4")


def test_what_comes_before_a_record_that_cannot_be_mined_is_delivered(sandbox, source):
    captured = Captured(sandbox, source)
    captured.insert(1)
    for level, number in ("replica", 2), ("logical", 3):
        source.stop()
        source.start([f"wal_level = {level}"])
        captured.insert(number)
    assert "wal_level" in captured.catch_up(expect=1)
    assert captured.ids() == [1]
    captured.home.run("capture", "drop", "app")
    captured.shipper.run("build")
    captured.insert(4)
    captured.catch_up()
    assert captured.ids() == [1, 4]


@pytest.mark.slow
def test_a_second_database_is_built_under_load(sandbox, shared_source):
    source = shared_source
    source.sql("create database second", "postgres")
    source.sql("create table item(id int primary key)", "second")
    captured = Captured(sandbox, source, live=True)
    captured.start()
    script = sandbox.write("load.sql", "insert into item select coalesce(max(id), 0) + 1 from item;")
    writer = sandbox.start(*source.pgbench("-n", "-f", script, "-R", 300, "-T", 600))
    wait_for(captured.ids, "the first rows")
    captured.shipper.run("build", "--database", "second")
    captured.shipper.run("build")
    source.sql("insert into item values (-1)", "second")
    writer.kill_group()
    wait_for(lambda: not source.value("select count(*) from pg_stat_activity where application_name = 'pgbench'"),
             "the writer to end")
    captured.insert(0)
    wait_for(lambda: captured.ids()[-1] == 0, "the last row")

    ids = captured.ids()
    ids.remove(-1)
    assert ids == [*range(1, source.value("select max(id) from item") + 1), 0]
    assert sorted(captured.home.status()["capture"]["databases"]) == ["app", "second"]
