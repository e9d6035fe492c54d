import json
import shutil

from harness import Pipeline, wait_for


def test_a_restored_home_neither_loses_nor_doubles(sandbox, shared_source, target):
    source, saved = shared_source, sandbox.root / "saved"
    source.sql("create table tally(n int); alter table tally replica identity full")
    pipeline = Pipeline(sandbox, source, target)
    pipeline.configure("[capture]\nmemory_limit = 64kB")
    home = pipeline.home
    pipeline.set_up()
    source.sql("begin; insert into tally select generate_series(1, 5000); prepare transaction 'across'")
    source.sql("insert into tally values (1)")
    running = home.start("run")
    pipeline.ship()
    wait_for(lambda: target.value("select count(*) from tally"), "the first row")
    home.run("backup", saved)

    source.sql("commit prepared 'across'; alter table tally add extra int; insert into tally values (2, 2)")
    held = source.archive_all()
    pipeline.ship()
    pipeline.wait_until_equal()
    assert running.stop() == 0
    assert "backup" in home.run("retention", "check", held, expect=1).stdout
    assert "backup" in home.run("retention", "show").stdout
    pipeline.shipper.run("retention", "purge", "--no-backups")
    assert "in use" in home.run("restore", saved, expect=1).stderr

    shutil.rmtree(home.path)
    source.sql("insert into tally values (3, 3)")
    home.run("restore", saved)
    pipeline.catch_up()
    pipeline.assert_equal()

    home.run("retention", "check", held, expect=1)
    home.run("backup", "--forget")
    home.run("retention", "check", held)


def test_a_backup_from_before_the_first_run_is_restored_elsewhere(sandbox, captured):
    home, saved = captured.home, sandbox.root / "saved"
    captured.insert(1)
    captured.ship()
    home.run("backup", saved)
    home.path = sandbox.root / "elsewhere"
    home.run("init")
    home.run("restore", saved)
    home.run("run", "--once")
    assert captured.ids() == [1]


def test_status_warns_of_an_old_backup_until_a_newer_one(sandbox, captured):
    home = captured.home
    home.run("backup", sandbox.root / "first")
    captured.catch_up()
    record = json.loads((home.path / "backup.json").read_text())
    sandbox.write(home.path / "backup.json", json.dumps({**record, "time": "2001-01-01T00:00:00.000000Z"}))
    assert "newest backup" in home.run("status", expect=None).stdout
    assert home.status()["capture"]["backup"]["held_bytes"] > 0
    home.run("backup", sandbox.root / "second")
    assert "newest backup" not in home.run("status", expect=None).stdout


def test_wrong_folders_are_refused(sandbox, home):
    assert "inside the home" in home.run("backup", home.path / "a" / "b", expect=2).stderr
    assert "not empty" in home.run("backup", sandbox.root, expect=1).stderr
    assert "not a whole backup" in home.run("restore", sandbox.folder("empty"), expect=1).stderr
    home.run("backup", expect=2)
