"""Redo and undo of a range that is only partly there."""

import re

import pytest

from harness import Cluster, Pipeline
from harness.mining import Backup

BOUNDS = {"scn": "select pg_current_wal_insert_lsn()", "time": "select clock_timestamp()"}


@pytest.fixture(scope="module")
def pipeline(module_sandbox):
    """Row 1 is deleted before the backup and the build, and row 2 after them."""
    made = Pipeline(module_sandbox, Cluster.source(module_sandbox, settings=["autovacuum = off"]))
    source = made.source
    source.sql("create table t(id int primary key); insert into t select generate_series(1, 2)")
    made.early = {kind: source.sql(query) for kind, query in BOUNDS.items()}
    source.sql("delete from t where id = 1")
    made.backup = Backup(source)
    made.set_up()
    made.home.run("subscriber", "create", "all")
    source.sql("delete from t where id = 2")
    made.catch_up()
    return made


@pytest.fixture(params=["backup", "home", "poll"])
def make(request, pipeline):
    return {"backup": lambda *words, **how: pipeline.backup.run("--database", "app", *words, **how),
            "home": lambda *words, **how: pipeline.home.run("mine", *words, **how),
            "poll": lambda *words, **how: pipeline.home.run("poll", "all", *words, **how)}[request.param]


def assert_refused(done, form):
    """Redo has printed whole transactions by then, but not the end without which psql fails."""
    assert done.stdout == "" if form == "undo" else "\n\\endif" not in done.stdout


@pytest.mark.parametrize("form", ["undo", "sql"])
@pytest.mark.parametrize("bound", BOUNDS)
def test_a_range_that_ends_past_the_logs(pipeline, make, form, bound):
    source = pipeline.source
    source.sql("insert into t select coalesce(max(id), 2) + 1 from t")
    last, end = source.sql("select max(id) from t"), source.sql(BOUNDS[bound])
    done = make("--to", end, "--format", form, expect=1)
    assert "before --to" in done.stderr
    assert_refused(done, form)
    shorter = re.findall(r"give (--to) (\S+)\.", done.stderr)
    assert f"'{last}'" not in make(*(shorter[0] if shorter else ()), "--format", form).stdout

    source.sql("insert into t values (-1); delete from t where id = -1")
    pipeline.catch_up()
    assert f"'{last}'" in make("--to", end, "--format", form).stdout


@pytest.mark.parametrize("form", ["undo", "sql"])
@pytest.mark.parametrize("bound", BOUNDS)
def test_a_range_that_begins_before_the_logs(pipeline, make, form, bound):
    done = make("--from", pipeline.early[bound], "--format", form, expect=1)
    assert_refused(done, form)
    later = re.search(r"(?:--from|give a range from) (\S+?)(?:\.| on\.)$", done.stderr, re.M)[1]
    assert "'2'" in make("--from", later, "--format", form).stdout


@pytest.mark.parametrize("form", ["undo", "sql"])
def test_a_transaction_that_is_not_there(make, form):
    done = make("--xid", 999999, "--format", form, expect=1)
    assert "cannot find" in done.stderr and done.stdout == ""
    xid = make("--format", "summary").stdout.split()[1]
    assert "'2'" in make("--xid", xid, "--format", form).stdout


def test_changes_that_a_backup_overlaps(sandbox):
    source = Cluster.source(sandbox, settings=["autovacuum = off"])
    source.sql("create table t(id int primary key)")
    older, held, label = Backup(source, "older"), source.session(), source.session()
    held.execute("begin; insert into t values (1)")
    start, stop = ("pg_backup_start('b', true)", "pg_backup_stop(false)") if source.version >= 15 else (
        "pg_start_backup('b', true, false)", "pg_stop_backup(false, false)")
    label.execute(f"select {start}")
    during = older.position()
    source.sql("insert into t values (2)")
    sandbox.run("cp", "-a", source.data, "newer")
    label.execute(f"select labelfile from {stop}")
    sandbox.write("newer/backup_label", label.fetchone()[0])
    after = older.position()
    source.sql("select txid_current()")
    held.execute("commit")
    source.sql("insert into t values (3)")
    source.archive_all()

    def mine(backup, *words, **how):
        return sandbox.run(sandbox.program("placer"), "mine", "--backup", backup, "--wal", source.archive, "--database",
                           "app", *words, **how)

    for form in "undo", "sql":
        assert "may lack changes" in mine("newer", "--from", during, "--to", after, "--format", form, expect=1).stderr
        skipped = mine("newer", "--from", after, "--format", form, expect=1)
        assert "rows were not captured" in skipped.stderr and "COMMIT;" not in skipped.stdout
        whole = mine(older.path, "--from", during, "--format", form).stdout
        assert all(f"'{row}'" in whole for row in (1, 2, 3))
    assert "'3'" in mine("newer", "--from", re.search(r"--from (\S+)\.", skipped.stderr)[1], "--format", "sql").stdout
