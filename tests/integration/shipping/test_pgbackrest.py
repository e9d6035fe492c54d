"""`placer-ship retention pgbackrest` and `doctor`, with the real tool."""

import hashlib
import json
import re

import pytest

from harness import Cluster
from harness.servers import ROOT
from harness.shipping import Site

DAY = 24 * 3600


class Pgbackrest:
    """A source that archives to two repositories, and a site that has no other way to its logs."""

    def __init__(self, sandbox, sshd):
        self.sandbox, self.config = sandbox, sandbox.root / "pgbackrest.conf"
        self.tool = "pgbackrest", f"--config={self.config}", "--stanza=main"
        # Debian 12's pgBackRest knows no later server.
        self.source = Cluster.source(sandbox, "backed", version=15, settings=[
            f"archive_command = '{' '.join(self.tool)} archive-push %p'"])
        self.repositories = {key: sandbox.folder(f"repository{key}") for key in (1, 2)}
        self.configure()
        sandbox.run(*self.tool, "stanza-create")
        manual = (ROOT / "docs/retention.md").read_text()
        self.restore = re.search("restore_command = (pgbackrest .*)", manual)[1].replace(
            "pgbackrest", f"pgbackrest --config={self.config}")
        self.site = Site(self.source, sshd, live="on", archive_dir=None, restore_command=self.restore)

    def configure(self, *lines, automatic="expire-auto=n"):
        self.sandbox.write(self.config, "\n".join([
            "[global]", *(f"repo{key}-path={path}" for key, path in self.repositories.items()),
            f"lock-path={self.sandbox.root}/locks", "log-level-file=off", "compress-type=lz4", "start-fast=y",
            *lines, automatic, "[main]", f"pg1-path={self.source.data}", f"pg1-socket-path={self.source.sockets}",
            "pg1-user=postgres", ""]))

    def back_up(self, kind="full", key=1):
        """Returns a log from just before the backup."""
        name, = self.site.fill(1)
        self.sandbox.run(*self.tool, f"--type={kind}", f"--repo={key}", "--exclude=base", "--exclude=pg_xact", "backup")
        return name

    def backups(self, key=1):
        return sorted(path.name for path in (self.repositories[key] / "backup/main").glob("2*"))

    def has(self, name, key=1):
        return any(self.repositories[key].rglob(f"{name}-*"))

    def age_backups(self, days):
        """Rewrites the times in the repository's list of backups, and its checksum."""
        path = self.repositories[1] / "backup/main/backup.info"
        text = re.sub(r'("backup-timestamp-\w+":)(\d+)', lambda m: f"{m[1]}{int(m[2]) - days * DAY}", path.read_text())
        text = text[:text.rindex("\n[backrest]")]
        sections = {name: {key: json.loads(value) for key, value in re.findall("(.*?)=(.*)", body)}
                    for name, body in re.findall(r"^\[(.*)\]\n((?:.+\n)*)", text, re.M)}
        digest = hashlib.sha1(json.dumps(sections, separators=(",", ":")).encode()).hexdigest()
        for copy in path, path.with_suffix(".info.copy"):
            self.sandbox.write(copy, f'{text}\n[backrest]\nbackrest-checksum="{digest}"\n')

    def expire(self, *words, stanza="main", shipper=None, expect=0):
        return (shipper or self.site.shipper).run("retention", "pgbackrest", stanza, "--pgbackrest-config", self.config,
                                                  *words, expect=expect)

    def catch_up(self):
        self.site.fill(1)
        self.site.shipper.run("run", "--once")
        self.site.assert_all_captured()

    def assert_held_until_mined(self, name, *words, key=1):
        before = self.backups(key)
        assert "nothing was deleted" in self.expire(*words, expect=1).stderr
        self.catch_up()
        promised = self.expire(*words, "--dry-run").stdout
        assert self.has(name, key) and self.backups(key) == before
        assert self.expire(*words).stdout == promised.replace("would delete", "deleted")
        assert not self.has(name, key)
        assert re.findall(r"backup (\S+) of", promised) == sorted(set(before) - set(self.backups(key)))


@pytest.fixture(scope="module")
def shared(module_sandbox, sshd):
    return Pgbackrest(module_sandbox, sshd)


@pytest.fixture
def tool(shared):
    shared.configure()
    return shared


def test_by_count(tool):
    name = tool.back_up()
    assert tool.expire().stdout == "nothing to delete\n" and tool.has(name)
    name = tool.back_up()
    tool.configure("repo1-retention-full=1")
    assert not (tool.source.data / "pg_wal" / name).exists()
    tool.assert_held_until_mined(name)
    assert len(tool.backups()) == 1


def test_by_time(tool):
    tool.back_up()
    tool.catch_up()
    name = tool.back_up()
    tool.age_backups(days=5)
    tool.configure("repo1-retention-full-type=time", "repo1-retention-full=2")
    tool.expire("--backups", 2)
    assert len(tool.backups()) == 2 and tool.has(name)
    tool.assert_held_until_mined(name)
    assert len(tool.backups()) == 1


@pytest.mark.slow
def test_logs_that_go_before_their_backups(tool):
    tool.back_up()
    tool.catch_up()
    name = tool.back_up("incr")
    before = tool.backups()
    tool.configure("repo1-retention-full=9", "repo1-retention-archive-type=incr", "repo1-retention-archive=1")
    tool.assert_held_until_mined(name)
    assert tool.backups() == before


@pytest.mark.slow
def test_a_second_repository(tool):
    name = tool.back_up(key=2)
    tool.configure("repo2-retention-full=1")
    assert tool.expire("--repo", 1).stdout == "nothing to delete\n"
    tool.assert_held_until_mined(name, key=2)
    assert tool.has(name, key=1)


def test_nothing_goes_without_the_right_answer(tool, site):
    name = tool.back_up()
    tool.configure("repo1-retention-full=1")
    assert "the home captures system" in tool.expire(shipper=site.shipper, expect=2).stderr
    assert "cannot read the stanza" in tool.expire(stanza="mian", expect=3).stderr
    for words in ("--backups", 0), ("--backups", ""), ("--repo", 3):
        tool.expire(*words, expect=2)
    tool.expire(stanza="", expect=2)
    tool.site.home.path.rename(away := tool.sandbox.root / "away")
    try:
        assert "could not ask the mining host" in tool.expire(expect=3).stderr
    finally:
        away.rename(tool.site.home.path)
    assert tool.has(name)


def test_doctor_finds_that_it_expires_by_itself(tool):
    def finding(restore_command, expect):
        shipper = tool.site.agent(tool.source, "doctor", live="on", archive_dir=None, restore_command=restore_command)
        report = json.loads(shipper.run("doctor", "--json", expect=expect).stdout)
        found, = (item for item in report["findings"] if item["subject"] == "retention")
        return found

    quoted = f"cd / && PGBACKREST_STANZA=main pgbackrest --config '{tool.config}' archive-get %f \"%p\" 2>/dev/null"
    for command in tool.restore, quoted, None:
        tool.configure(automatic="")
        found = finding(command, expect=1)
        assert found["severity"] == "failure" and "expire-auto=n" in found["remedy"]
        for setting in "expire-auto=n", "[global:backup]\nexpire-auto=n":
            tool.configure(automatic=setting)
            assert finding(command, expect=0)["severity"] == "ok"
    tool.configure(automatic="")
    assert "expires by itself" in tool.expire("--dry-run").stderr
    tool.configure("repo1-host=127.0.0.1", "cmd-ssh=false")
    assert finding(None, expect=0)["severity"] == "warning"
