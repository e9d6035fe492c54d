"""The retention commands of the production host."""

import os
import time

import pytest

from harness import Cluster, Sshd, free_port
from harness.shipping import Site


def check(site, *words):
    return site.shipper.run("retention", "check", *words, expect=None).returncode


def names_in(archive):
    return sorted(path.name for path in archive.iterdir())


def mine_all(site):
    site.shipper.run("run", "--once")
    site.home.run("run", "--once")


def test_each_policy_releases_a_log_in_its_turn(site):
    site.home.run("subscriber", "create", "reader")
    name, later = site.fill(2)

    def released():
        return [policy for policy in ("shipped", "mined", "applied") if check(site, name, "--policy", policy) == 0]

    assert released() == []
    site.shipper.run("run", "--once")
    assert released() == ["shipped"]
    assert "held by capture" in site.shipper.run("retention", "check", name, expect=1).stderr
    site.home.run("run", "--once")
    assert released() == ["shipped", "mined"]
    assert '"reader"' in site.shipper.run("retention", "check", name, "--policy", "applied", expect=1).stderr
    site.home.run("poll", "reader", "--ack")
    assert released() == ["shipped", "mined", "applied"]


def test_check_and_oldest_agree_and_need_only_the_mining_section(site):
    name, = site.fill(1)
    mine_all(site)
    needed, later = site.fill(2)
    site.shipper.source = {}
    site.shipper.save()
    assert site.oldest() == needed
    assert check(site, name, f"{name}.gz", f"/somewhere/{name}.00000028.backup") == 0
    assert [check(site, name, needed), check(site, "00000002.history"), check(site, "00000002" + name[8:])] == [1, 1, 1]
    assert [check(site, "--before", needed), check(site, "--before", later)] == [0, 1]


@pytest.mark.parametrize("words", [[], [""], ["--before", ""], ["base.tar"], ["00000001000000000000000a"],
                                   ["000000010000000000000001", "--policy", "old"],
                                   ["000000010000000000000001", "--before", "000000010000000000000001"]])
def test_bad_usage_never_reads_as_safe(module_sandbox, words):
    config = module_sandbox.write("usage.conf", "[mining]\nhost = 127.0.0.1\nidentity_file = /nonexistent\n")
    module_sandbox.run(module_sandbox.program("placer-ship"), "retention", "check", *words, "-c", config, expect=2)


@pytest.mark.slow
def test_check_waits_for_a_yes(site):
    name, = site.fill(1)
    waiting = site.shipper.start("retention", "check", name, "--wait", "90s")
    assert check(site, name, "--wait", "300ms") == 1
    mine_all(site)
    assert waiting.wait() == 0


def test_with_no_answer_or_no_build_nothing_goes(make_site):
    site = make_site(build=False)
    name, = site.fill(1)
    assert check(site, name) == 1
    assert site.shipper.run("retention", "oldest", expect=3).stdout == ""
    assert "deleted 0 logs" in site.shipper.run("retention", "purge", "--no-backups").stdout
    site.shipper.mining["port"] = free_port()
    site.shipper.save()
    for words in ("check", name), ("oldest",), ("purge", "--no-backups"):
        assert site.shipper.run("retention", *words, expect=3).stdout == ""


def test_purge_keeps_what_capture_and_backups_need(site):
    old, recent, backed_up, mined = site.fill(4)
    needed, = site.fill(1)
    archive = site.private_archive(without=[needed])
    mine_all(site)
    site.sandbox.write(archive / needed, site.original(needed))
    before = names_in(archive)
    for name in before[:before.index(recent)]:
        os.utime(archive / name, (0, time.time() - 7200))
    others = [site.sandbox.write(archive / name, "").name for name in (f"{old}.00000028.backup", "README")]

    def purge(*words, expect=0):
        output = site.shipper.run("retention", "purge", *words, expect=expect).stdout
        return output, [name for name in names_in(archive) if name not in others]

    assert purge(expect=2)[1] == purge("--no-backups", "--keep", "1h", expect=2)[1] == before
    output, left = purge("--no-backups", "--dry-run")
    assert left == before and sorted(output.split("\n")[:-2]) == before[:-1]
    assert purge("--keep", "1h")[1] == [recent, backed_up, mined, needed]
    assert purge("--keep-from", f"{backed_up}.00000028.backup")[1] == [backed_up, mined, needed]
    assert purge("--no-backups")[1] == [needed]
    assert set(others) < set(names_in(archive))


@pytest.mark.slow
def test_purge_goes_by_cluster_and_history_not_by_name(sandbox, source):
    """Capture is on timeline 3 with a transaction open from 2, and the archive gets a new cluster's timeline 1."""
    site = Site(source, Sshd(sandbox))
    for timeline in 2, 3:
        source.stop()
        sandbox.write(source.data / "standby.signal", "")
        source.start()
        source.sql("select pg_promote()")
        if timeline == 2:
            source.sql(f"begin; insert into {site.name} values (0); prepare transaction 'open'")
        site.fill(1)
    mine_all(site)
    needed, = site.fill(1)
    stranger = Cluster.source(sandbox, "upgraded")
    foreign = stranger.archive_all()
    sandbox.write(source.archive / foreign, (stranger.archive / foreign).read_bytes())
    sibling = sandbox.write(source.archive / f"00000007{foreign[8:]}", site.original(needed)).name

    assert "another cluster" in site.shipper.run("retention", "check", foreign, expect=1).stderr
    site.shipper.run("retention", "purge", "--no-backups")
    assert source.segments() == [foreign, needed, sibling]
    source.sql("commit prepared 'open'")
    source.archive_all()
    site.shipper.run("run", "--once")
    assert sorted(site.captured_ids()) == list(range(site.written + 1))
