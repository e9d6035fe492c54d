"""Mining a range of a home's past, and finding that range."""

import pytest

from harness import Cluster, Pipeline, scn
from harness.mining import Backup, inserted


@pytest.fixture(scope="module")
def pipeline(module_sandbox):
    """Rows 1 to 5, one a transaction. Row 4 was open, and spilled, while capture stopped and started."""
    source = Cluster.source(module_sandbox, settings=["autovacuum = off"])
    made = Pipeline(module_sandbox, source)
    made.home.configure("[capture]\nmemory_limit = 64kB\nexclude = scratch.*\nexclude = *.* on message\n")
    source.sql("create table t(id int); create table filler(pad text); create database late")
    made.backup = Backup(source)
    made.set_up()
    made.home.run("subscriber", "create", "all")
    source.sql("insert into t values (1); insert into t values (2)")
    long = source.session()
    long.execute("begin; savepoint s; insert into t values (4);"
                 "insert into filler select repeat('x', 1000) from generate_series(1, 500)")
    source.sql("insert into t values (3); create schema scratch; create table scratch.s(id serial);"
               "insert into scratch.s default values; select pg_logical_emit_message(true, 'note', '')")
    made.catch_up()
    assert list((made.home.path / "spill").iterdir())
    long.execute("insert into filler values ('y'); commit")
    made.shipper.run("build", "--database", "late")
    source.sql("create table u(id int); insert into u values (9)", "late")
    source.sql("insert into t values (5)")
    made.catch_up()
    return made


@pytest.fixture(scope="module")
def rows(pipeline):
    return {int(line["new"]["id"]): line for line in pipeline.backup.mine("--include", "public.t on insert")}


@pytest.fixture(params=["home", "backup"])
def mine(request, pipeline):
    def run(*words):
        words = "--include", "public.t on insert", *words
        lines = pipeline.home.json_lines("mine", *words) if request.param == "home" else pipeline.backup.mine(*words)
        return inserted(lines)
    return run


def test_both_ends_of_a_range_are_inclusive(mine, rows):
    assert mine() == [1, 2, 3, 4, 5]
    for bound in "commit_scn", "commit_time":
        assert mine("--from", rows[2][bound], "--to", rows[4][bound]) == [2, 3, 4]
        assert mine("--from", rows[4][bound]) == [4, 5]
    assert mine("--to", rows[2]["scn"]) == [1]
    assert mine("--xid", rows[4]["xid"]) == [4]


def test_the_queue_holds_what_mining_gives_under_the_same_rules(pipeline):
    queued = pipeline.home.json_lines("poll", "all")
    assert queued == pipeline.home.json_lines("mine", "--exclude", "scratch.*", "--exclude", "*.* on message")
    assert {line["database"] for line in queued} == {"app", "late"}
    assert not any("scratch" in str(line) or line["op"] == "message" for line in queued)
    assert not list((pipeline.home.path / "spill").iterdir())


def test_mining_finds_what_capture_excludes(pipeline):
    assert inserted(pipeline.home.json_lines("mine", "--include", "scratch.s")) == [1]


@pytest.mark.parametrize("words, code, reason", [
    (["--from", "0/1"], 1, "before the first SCN"), (["--xid", "999999"], 1, "cannot find a commit"),
    (["--database", "postgres"], 1, "no dictionary"), (["--from", "1/0", "--to", "0/1"], 2, "later than"),
    (["--from", "soon"], 2, "--from"), (["--wal", "."], 2, "--backup"), (["--memory-limit", "1"], 2, "64kB"),
    (["--backup", "."], 2, "PG_VERSION"), (["--to", "FF/0"], 0, "the log ends at")])
def test_what_cannot_be_mined_is_said(pipeline, words, code, reason):
    assert reason in pipeline.home.run("mine", *words, expect=code).stderr


def test_scn_gives_one_for_the_other(pipeline, rows):
    def ask(moment):
        return pipeline.home.run("scn", moment).stdout.strip()

    assert ask(rows[2]["commit_time"]) == rows[2]["commit_scn"]
    assert ask(rows[2]["commit_scn"]) == rows[2]["commit_time"]
    assert ask(rows[2]["scn"]) == rows[1]["commit_time"]
    assert pipeline.home.json("scn", "2999-01-01")["xid"] == rows[5]["xid"]
    for early in "2001-01-01", "0/1":
        assert "no commit" in pipeline.home.run("scn", early, expect=1).stderr


def test_scn_gives_a_matching_point_of_the_target(sandbox):
    pipeline = Pipeline(sandbox, Cluster.source(sandbox), Cluster.target(sandbox))
    pipeline.source.sql("create table t(id int primary key)")
    pipeline.set_up()
    before = scn(pipeline.target.value("select pg_current_wal_insert_lsn()"))
    pipeline.source.sql("insert into t values (1)")
    pipeline.catch_up()
    row, = pipeline.home.json_lines("mine", "--include", "public.t on insert")
    point = pipeline.home.json("scn", row["commit_time"], "--apply", "main")
    assert point["scn"] == row["commit_scn"]
    assert before < scn(point["target_lsn"]) <= scn(pipeline.target.value("select pg_current_wal_insert_lsn()"))
    assert point["target_lsn"] in pipeline.home.run("scn", row["commit_scn"], "--apply", "main").stdout
