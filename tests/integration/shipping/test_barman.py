"""`placer-ship retention barman`, with the real tool."""

import datetime
import re
import time

import pytest

from harness import Cluster
from harness.sandbox import USER
from harness.shipping import Site


class Barman:
    """A source that archives to Barman, its first backup, and a site that has no other way to its logs."""

    def __init__(self, sandbox, sshd):
        self.sandbox, self.store, self.config = sandbox, sandbox.folder("barman"), sandbox.root / "barman.conf"
        self.source = Cluster.source(sandbox, "backed", version=15, initdb=(), settings=[
            f"archive_command = 'cp %p {self.store}/main/incoming/%f'"])
        self.configure()
        self.run("check", "main", expect=None)  # makes its folders
        self.archive()
        self.back_up()
        # Barman takes a second to start, which is too long for each log.
        self.site = Site(self.source, sshd, archive_dir=None, restore_command=f"cp {self.store}/main/wals/*/%f %p")

    def configure(self, *lines):
        self.sandbox.write(self.config, "\n".join([
            "[barman]", f"barman_home = {self.store}", f"barman_user = {USER.pw_name}",
            f"log_file = {self.sandbox.root}/barman.log", "[main]", f"conninfo = {self.source.conninfo}",
            f"streaming_conninfo = {self.source.conninfo}", "backup_method = postgres", "immediate_checkpoint = true",
            "archiver = on", f"path_prefix = {self.source.bin}", *lines, ""]))

    def run(self, *words, **how):
        return self.sandbox.run("barman", "-c", self.config, *words, **how)

    def archive(self):
        name = self.source.archive_all()
        self.run("archive-wal", "main")
        return name

    def write(self):
        self.site.write()
        return self.archive()

    def backups(self):
        return sorted(path.name for path in (self.store / "main/base").iterdir())

    def back_up(self):
        time.sleep(1 - time.time() % 1)  # a backup is named by its second
        self.run("backup", "main")
        self.archive()
        self.run("check-backup", "main", self.backups()[-1])
        return self.backups()[-1]

    def edit(self, backup, field, value):
        path = self.store / "main/base" / backup / "backup.info"
        self.sandbox.write(path, re.sub(f"^{field}=.*", f"{field}={value}", path.read_text(), flags=re.M))

    def has(self, name):
        return any(self.store.rglob(name))

    def expire(self, *words, server="main", shipper=None, expect=0):
        return (shipper or self.site.shipper).run("retention", "barman", server, "--barman-config", self.config, *words,
                                                  expect=expect)

    def catch_up(self):
        self.write()
        self.site.shipper.run("run", "--once")
        self.site.assert_all_captured()


@pytest.fixture(scope="module")
def shared(module_sandbox, sshd):
    return Barman(module_sandbox, sshd)


@pytest.fixture
def tool(shared):
    shared.configure()
    return shared


def test_a_failed_oldest_backup(tool):
    failed, good = tool.backups()[-1], tool.back_up()
    tool.edit(failed, "status", "FAILED")
    tool.catch_up()
    needed, newest = tool.write(), tool.back_up()
    assert tool.expire("--backups", 3).stdout == "nothing to delete\n"
    assert tool.expire("--backups", 2, "--dry-run").stdout == f"would delete backup {failed}\n"
    done = tool.expire("--backups", 1, expect=1)
    assert done.stdout == f"deleted backup {failed}\n" and f"backup {good} stays" in done.stderr
    assert tool.has(needed)
    tool.catch_up()
    tool.expire("--backups", 1)
    assert tool.backups() == [newest] and not tool.has(needed)


@pytest.mark.slow
def test_a_failed_backup_takes_logs_with_it_too(tool):
    failed, needed, good = tool.backups()[-1], tool.write(), tool.back_up()
    tool.edit(failed, "status", "FAILED")
    assert f"backup {failed} stays" in tool.expire("--backups", 1, expect=1).stderr and tool.has(needed)
    tool.edit(failed, "status", "DONE")
    tool.edit(good, "status", "FAILED")
    assert tool.expire("--backups", 1).stdout == "nothing to delete\n"
    tool.edit(good, "status", "DONE")


@pytest.mark.slow
def test_a_window_and_a_kept_backup(tool):
    tool.site.set(restore_command=f"barman -c {tool.config} get-wal main %f >%p")
    tool.back_up(), tool.back_up()
    tool.catch_up()
    *_, kept, _, edge, _ = before = tool.backups()
    for backup in before[:-1]:
        tool.edit(backup, "end_time", datetime.datetime.now(datetime.timezone.utc) - datetime.timedelta(days=5))
    tool.run("keep", "main", kept, "--target", "full")
    assert tool.expire("--keep", "7d", "--backups", 1).stdout == "nothing to delete\n"
    tool.expire("--keep", "2d")
    assert tool.backups() == [kept, edge, before[-1]]
    tool.run("keep", "main", kept, "--release")


def test_nothing_goes_without_the_right_answer(tool, site):
    if len(tool.backups()) < 2:
        tool.back_up()
    before = tool.backups()
    assert "the home captures system" in tool.expire("--backups", 1, shipper=site.shipper, expect=2).stderr
    assert "mian" in tool.expire("--backups", 1, server="mian", expect=3).stderr
    for words in (), ("--backups", 0), ("--keep", "0"), ("--backups", ""):
        tool.expire(*words, expect=2)
    tool.configure("retention_policy = REDUNDANCY 5")
    assert "barman cron" in tool.expire("--backups", 1, expect=2).stderr
    assert tool.backups() == before
