"""Promotions, with and without stranded commits."""

import re
from pathlib import Path

import pytest

from harness import Pipeline, scn, wait_for
from harness.capture import Captured, cut_off, promote, wait_for_replay


def fork_of(cluster, timeline):
    return (cluster.data / "pg_wal" / f"{timeline:08X}.history").read_text().strip().splitlines()[-1].split()[1]


def test_capture_waits_for_the_history_and_follows_two_promotions(sandbox, source):
    captured = Captured(sandbox, source)
    second = source.standby("second")
    source.sql("begin; insert into item values (9); prepare transaction 'across'")
    captured.insert(1)
    captured.catch_up()
    captured.insert(2)
    wait_for_replay(source, second)
    source.stop("immediate")
    promote(second)
    third = second.standby("third")
    captured.insert(3, source=second)
    wait_for_replay(second, third)
    second.stop("immediate")
    promote(third)
    captured.insert(4, source=third)
    captured.follow(third)
    captured.ship()

    logs = captured.home.path / "logs"
    for history in captured.files("logs", "*.history"):
        history.rename(sandbox.root / history.name)
    assert '"00000003.history" is missing' in captured.home.run("run", "--once", expect=1).stderr
    for history in sandbox.root.glob("*.history"):
        history.rename(logs / history.name)
    captured.home.run("run", "--once")
    captured.home.run("retention", "purge")
    assert captured.files("logs", "0" * 7 + "[12]0*") == []
    third.sql("commit prepared 'across'")
    captured.catch_up()
    assert captured.ids() == [1, 2, 3, 4, 9]
    assert [change["timeline"] for change in captured.changes()] == [1, 1, 2, 3, 3]
    assert captured.home.status()["timeline"] == 3


@pytest.mark.parametrize("past_the_fork, skip", [
    ("create table other(id int)", False),
    pytest.param("insert into item values (7)", False, marks=pytest.mark.slow),
    pytest.param("insert into item values (7)", True, marks=pytest.mark.slow),
    pytest.param("alter table item add lost int", False, marks=pytest.mark.slow)])
def test_what_was_never_delivered_is_taken_back_unasked(sandbox, source, past_the_fork, skip):
    captured = Captured(sandbox, source)
    standby = source.standby()
    captured.insert(1)
    wait_for_replay(source, standby)
    cut_off(standby)
    if past_the_fork.startswith("create"):
        source.sql(f"{past_the_fork}; create database lost", "postgres")
    else:
        source.session().execute(f"begin; {past_the_fork}")
    captured.catch_up()
    if skip:
        captured.home.run("capture", "skip", captured.home.json("transactions")[0]["xid"])
    source.stop("immediate")
    promote(standby)
    captured.insert(2, 3, source=standby)
    captured.follow(standby)
    captured.catch_up()
    assert [change["new"] for change in captured.changes()] == [{"id": f"{n}", "note": None} for n in (1, 2, 3)]


def test_stranded_commits_are_named_saved_and_rewound(sandbox, source, target):
    source.sql("""create table item(id int primary key, note text); alter table item replica identity full;
                  insert into item values (1, 'both')""")
    pipeline = Pipeline(sandbox, source, target)
    home = pipeline.home
    pipeline.set_up()
    for name in "ahead", "behind":
        home.run("subscriber", "create", name, "--include", "public.item on dml")
    assert "nothing to rewind" in home.run("capture", "rewind", expect=1).stderr
    standby = source.standby()
    source.sql("insert into item values (2, 'both')")
    wait_for_replay(source, standby)
    cut_off(standby)
    source.sql("insert into item values (3, 'stranded'); update item set note = 'stranded' where id = 1")
    running = home.start("run")
    pipeline.ship()
    pipeline.wait_until_equal()
    home.run("poll", "ahead", "--ack")
    source.stop("immediate")

    promote(standby)
    standby.sql("insert into item values (3, 'new'), (4, 'new')")
    pipeline.source = standby
    pipeline.shipper.source["conninfo"] = standby.conninfo
    pipeline.shipper.save()
    pipeline.ship()
    fork = fork_of(standby, 2)
    running.wait_for_log(f"forks from timeline 1 at {fork}")
    assert scn(home.json("retention", "show")["archive"]["mined"]["scn"]) <= scn(fork)
    assert "2 transactions with 2 changes" in home.run("capture", "rewind", "--dry-run").stdout
    assert not (home.path / "stranded").exists()

    said = home.run("capture", "rewind").stdout
    assert 'subscriber "ahead" has passed the fork' in said and "behind" not in said
    redo, undo = (Path(path).read_text() for path in re.findall(r"\S+\.sql", said))
    assert "'stranded'" in redo and "'new'" not in redo and "'both'" in undo
    wait_for(lambda: len(home.json_lines("poll", "behind")) == 3, "the new timeline's rows")
    assert [change["new"]["note"] for change in home.json_lines("poll", "behind")] == ["both", "new", "new"]
    assert fork in home.run("poll", "ahead", expect=1).stderr
    running.wait_for_log("--converge")
    assert target.value("select count(*) from item where note = 'new'") == 0

    assert running.stop() == 0
    pipeline.configure()
    assert fork in home.run("run", "--once", expect=1).stderr
    home.run("compare", "main", "--converge")
    standby.sql("update item set note = 'later'")
    pipeline.catch_up()
    pipeline.assert_equal()


def test_a_standby_cannot_add_a_database_from_behind_capture(sandbox, source):
    captured = Captured(sandbox, source)
    standby = source.standby()
    captured.insert(1)
    captured.catch_up()
    captured.follow(standby)
    captured.shipper.run("build")
    refusal = captured.shipper.run("build", "--database", "postgres", expect=1).stderr
    assert "capture has already reached" in refusal and "on the primary" in refusal
    assert list(captured.home.status()["capture"]["databases"]) == ["app"]
