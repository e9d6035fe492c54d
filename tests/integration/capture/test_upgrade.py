"""pg_upgrade from 15 to 18, and capture replace-source."""

import pytest

from harness import Cluster, Pipeline, wait_for
from harness.cluster import QUICK, SMALL_SEGMENTS

pytestmark = pytest.mark.slow


def upgrade(old):
    """Stops the old server, and returns the new one, running."""
    new = Cluster(old.sandbox, "upgraded", 18, old.sandbox.folder("upgraded.archive"))
    new.run("initdb", "-N", "-U", "postgres", "-A", "trust", "--locale=C", "-E", "UTF8", "--no-data-checksums",
            *SMALL_SEGMENTS, new.data)
    old.stop()
    new.run("pg_upgrade", "--no-sync", "-U", "postgres", "-b", old.bin, "-B", new.bin, "-d", old.data, "-D", new.data,
            "-s", new.sockets)
    new.start([*QUICK, "wal_level = logical", "archive_mode = on", f"archive_command = 'cp %p {new.archive}/%f'"])
    return new


def move_to(pipeline, new, more=""):
    pipeline.source = new
    pipeline.configure(more)
    pipeline.shipper.source.update(conninfo=new.conninfo, archive_dir=new.archive)
    pipeline.shipper.save()


@pytest.fixture
def loaded(sandbox):
    """On timeline 2, so that the upgrade sets the timeline back."""
    first = Cluster.source(sandbox, "old", version=15)
    # pg_upgrade refuses the OID that the template's database got in single-user mode.
    first.sql("drop database app; create database app", "postgres")
    sandbox.run(*first.pgbench("-i", "-q"))
    # 15.20 gives each column an option that 18.6, an earlier release, cannot restore.
    first.sql("update pg_attribute set attoptions = null where attoptions is not null")
    source = first.standby()
    first.stop("immediate")
    source.sql("select pg_promote(); checkpoint")
    pipeline = Pipeline(sandbox, source, Cluster.target(sandbox))
    pipeline.configure("on_error = queue")
    pipeline.set_up()
    sandbox.run(*source.pgbench("-n", "-c", 2, "-t", 100))
    pipeline.catch_up()
    return pipeline


def test_consumers_and_the_error_queue_go_on_after_an_upgrade(sandbox, loaded):
    home, old, target = loaded.home, loaded.source, loaded.target
    home.run("subscriber", "create", "reader")
    target.sql("insert into pgbench_tellers values (900, 1, -1)")
    old.sql("insert into pgbench_tellers values (900, 1, 5)")
    loaded.catch_up(expect=None)
    assert "no build of a new cluster" in home.run("capture", "replace-source", expect=1).stderr
    before = home.status()
    running = home.start("run")

    new = upgrade(old)
    new.sql("analyze")
    move_to(loaded, new, "on_error = queue")
    loaded.shipper.run("build")
    writer = sandbox.start(*new.pgbench("-n", "-c", 2, "-R", 200, "-t", 300))
    assert "Would replace" in home.run("capture", "replace-source", "--dry-run").stdout
    assert home.status()["system_id"] == before["system_id"]
    home.run("capture", "replace-source")
    assert writer.wait() == 0
    new.sql("alter table pgbench_branches add extra int default 7")
    loaded.ship()
    wait_for(lambda: target.contents()["pgbench_branches"] == new.contents()["pgbench_branches"], "the new rows")
    assert running.stop() == 0

    status = home.status()
    assert (status["timeline"], status["applies"]["main"]["errors"]) == (1, 1)
    assert status["system_id"] == str(new.value("select system_identifier from pg_control_system()"))
    target.sql("delete from pgbench_tellers where tid = 900")
    home.run("errors", "retry", "main", "--all")
    loaded.assert_equal()
    assert sum(change["op"] == "insert" for change in home.json_lines("poll", "reader")) == 601
    assert "extra" not in home.run("dictionary", "show", "pgbench_branches", "--at", before["captured_scn"]).stdout
    assert "replaced source" in home.run("retention", "purge").stdout
    new.sql("update pgbench_branches set extra = 8")
    loaded.catch_up()
    loaded.assert_equal()


def test_it_refuses_until_the_old_log_is_mined_to_its_end(loaded):
    home = loaded.home
    loaded.source.sql("update pgbench_branches set bbalance = -1")
    new = upgrade(loaded.source)
    old_settings = dict(loaded.shipper.source)
    move_to(loaded, new)
    loaded.shipper.run("build")
    assert "not mined to its end" in home.run("capture", "replace-source", expect=1).stderr

    loaded.shipper.source = old_settings
    loaded.shipper.save()
    loaded.shipper.run("run", "--once")
    home.run("run", "--once")
    move_to(loaded, new)
    home.run("capture", "replace-source")
    loaded.catch_up()
    loaded.assert_equal()


def test_it_refuses_if_the_new_cluster_was_written_before_its_build(loaded):
    home = loaded.home
    new = upgrade(loaded.source)
    new.sql("update pgbench_branches set bbalance = -1")
    new.archive_all()
    new.sql("checkpoint")
    move_to(loaded, new)
    loaded.shipper.run("build")
    assert "was changed after the upgrade" in home.run("capture", "replace-source", expect=1).stderr
    home.run("capture", "replace-source", "--force")
    loaded.catch_up()
    home.run("compare", "main", "--converge")
    loaded.assert_equal()


def test_a_database_that_took_the_name_of_the_captured_one_needs_a_new_load(loaded):
    home = loaded.home
    loaded.source.sql("alter database app rename to earlier; create database app", "postgres")
    loaded.source.sql("create table item(id int primary key)")
    for database in "app", "earlier":
        loaded.source.sql("update pg_attribute set attoptions = null where attoptions is not null", database)
    loaded.catch_up()
    new = upgrade(loaded.source)
    move_to(loaded, new)
    loaded.shipper.run("build")
    assert "placer capture drop app" in home.run("capture", "replace-source", "--force", expect=1).stderr
    home.run("capture", "drop", "app")
    home.run("capture", "replace-source")
    new.sql("insert into item values (1)")
    assert "instantiate main --reload" in loaded.catch_up(expect=1)
    home.run("instantiate", "main", "--reload", "--pg-dump", new.bin / "pg_dump")
    new.sql("insert into item values (2)")
    loaded.catch_up()
    assert loaded.target.rows("table item order by 1") == [(1,), (2,)]
