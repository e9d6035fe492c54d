"""capture pause, resume, skip and drop, and the rules of [capture]."""

from harness import wait_for
from harness.capture import Captured


def test_pause_holds_logs_until_resume(captured):
    home = captured.home
    running = home.start("run")
    captured.insert(1)
    captured.ship()
    captured.wait_for_ids([1])
    home.run("capture", "pause")
    log = captured.insert_in_own_log(2)
    captured.ship()
    assert running.stop() == 0
    home.run("run", "--once")
    assert home.status()["capture"]["paused"] and captured.ids() == [1]
    home.run("retention", "check", log, "--policy", "shipped")
    assert "held by capture" in home.run("retention", "check", log, expect=1).stdout

    home.start("run")
    home.run("capture", "resume")
    captured.wait_for_ids([1, 2])
    wait_for(lambda: home.run("retention", "check", log, expect=None).returncode == 0, "the log to be released")


def test_skip_leaves_out_one_transaction_but_follows_its_ddl(captured):
    home, session = captured.home, captured.source.session()
    session.execute("begin; insert into item values (1); alter table item add extra int")
    session.execute("select txid_current()")
    xid, = session.fetchone()
    captured.catch_up()
    assert "Would skip" in home.run("capture", "skip", xid, "--dry-run").stdout
    assert not home.json("transactions")[0]["skipped"]
    assert "is not open" in home.run("capture", "skip", 5, expect=1).stderr
    home.run("capture", "skip", "five", expect=2)
    home.run("capture", "skip", xid)
    assert home.json("transactions")[0]["skipped"]

    session.execute("insert into item values (2); commit; insert into item values (3, null, 7)")
    captured.catch_up()
    rows = [change["new"] for change in captured.changes() if change["op"] == "insert"]
    assert rows == [{"id": "3", "note": None, "extra": "7"}]


def test_drop_ends_capture_of_a_database_and_frees_its_logs(captured):
    home = captured.home
    captured.insert(1)
    captured.catch_up()
    assert 'captures "app"' in home.run("capture", "drop", "other", expect=1).stderr
    home.run("capture", "drop", "app", "--dry-run")
    assert list(home.status()["capture"]["databases"]) == ["app"]
    home.run("capture", "drop", "app")
    log = captured.insert_in_own_log(2)
    captured.insert(3)
    captured.catch_up()
    assert home.status()["capture"]["databases"] == {} and captured.ids() == [1]
    home.run("retention", "check", log)


def test_capture_rules_choose_tables_and_operations(sandbox, shared_source):
    captured = Captured(sandbox, shared_source, "[capture]\nexclude = app.scratch.*\nexclude = public.item on delete\n")
    shared_source.sql("""create schema scratch; create table scratch.t(id int); insert into scratch.t values (1);
                         insert into item values (1); delete from item; drop schema scratch cascade""")
    captured.catch_up()
    assert [(change["op"], change["table"]) for change in captured.changes() if change["op"] != "ddl"] == [
        ("insert", "item")]
    captured.home.configure("[capture]\ninclude = public.item where id > 5\n")
    assert "line 2" in captured.home.run("run", "--once", expect=2).stderr
