"""A restored copy of the source has its system id. Its history must not be taken for the source's."""

import re
import shutil

import pytest

from harness import Cluster, Pipeline, Sshd, wait_for
from harness.capture import promote, wait_for_replay
from harness.shipping import Site

EITHER_KIND = pytest.mark.parametrize("promoted", [True, False], ids=["promoted", "on the same timeline"])


@pytest.fixture
def site(sandbox, source):
    return Site(source, Sshd(sandbox))


def start_copy(site, promoted, archive=None):
    """From the backup named "copy". It has a row that the source never had."""
    copy = Cluster(site.sandbox, "copy", archive=archive or site.sandbox.folder("copy.archive"))
    if promoted:
        site.sandbox.write(copy.data / "standby.signal", "")
    copy.start([f"archive_command = 'cp %p {copy.archive}/%f'"])
    if promoted:
        promote(copy)
    copy.sql(f"insert into {site.name} values (-1)")
    return copy


def restore(site, promoted, archive=None):
    site.source.backup("copy")
    return start_copy(site, promoted, archive)


def warnings(site):
    return [problem["message"] for problem in site.home.status()["problems"]
            if problem["subject"] == "receive" and problem["severity"] != "notice"]


def follow(site, said):
    """Runs the command in a hint."""
    site.home.run(*re.search("`placer (capture follow [^`]+)`", said)[1].split())


def assert_source_goes_on(site):
    site.write()
    site.source.archive_all()
    site.shipper.run("run", "--once")
    site.assert_all_captured()


@EITHER_KIND
def test_an_agent_beside_a_copy_never_takes_over(site, promoted):
    site.set(live="on")
    agent = site.shipper.start("run")
    site.wait_until_received()
    copy = restore(site, promoted)
    site.write()
    site.wait_until_received()
    stray = site.agent(copy, "stray", live="on").start("run")
    refusal = "the source was alive after that fork" if promoted else "is taken for a copy"
    stray.wait_for_log(refusal)
    wait_for(lambda: any(refusal in message for message in warnings(site)), "status to show it")

    agent.stop()
    site.source.stop()
    wait_for(lambda: refusal in site.problem(), "the copy's agent to be the only one")
    site.source.start()
    site.shipper.start("run")
    site.write()
    site.wait_until_received()
    stray.stop()
    wait_for(lambda: not warnings(site), "the warning to go with the copy's agent")
    site.assert_all_captured()


@EITHER_KIND
def test_a_copy_can_neither_push_nor_build(site, promoted):
    site.source.backup("copy")
    assert_source_goes_on(site)
    copy = start_copy(site, promoted)
    copy.archive_all()
    stray = site.agent(copy, "stray")
    files = sorted(path for path in copy.archive.iterdir() if path.suffix in ("", ".history"))
    assert len(files) > promoted
    for path in files:
        assert "capture follow" in stray.run("push", path, expect=1).stderr or promoted and not path.suffix
    assert warnings(site)
    stray.run("build", "--database", "postgres", expect=1)
    copy.stop()
    assert "has no running server" in stray.run("run", "--once", expect=1).stderr
    assert_source_goes_on(site)
    assert list(site.home.status()["capture"]["databases"]) == ["app"]


@EITHER_KIND
@pytest.mark.parametrize("live", ["on", pytest.param("off", marks=pytest.mark.slow)])
def test_what_a_trial_left_in_the_archive_is_not_applied_when_the_source_restarts(site, promoted, live):
    site.set(live=live)
    site.shipper.run("run", "--once")
    copy = restore(site, promoted, site.source.archive)
    site.write()
    for _ in range(3):
        copy.archive_all()
    copy.stop()
    site.source.stop("immediate")
    said = site.shipper.run("run", "--once", expect=1).stderr
    assert ("timeline 2, which forks at" if promoted else "may be a restored copy's") in said
    assert -1 not in site.captured_ids()

    site.source.start()
    site.shipper.start("run")
    first, = site.fill(1)
    wait_for(lambda: first in site.held(), "the log in which the two part")
    site.source.stop()
    wait_for(site.problem, "the agent to miss the source")
    site.source.start()
    last = site.fill(4)[-1]
    wait_for(lambda: last in site.held(), "the source's own logs")
    site.assert_all_captured()


@EITHER_KIND
def test_a_home_that_has_no_record_of_its_source_refuses_a_copy(site, promoted):
    """As one from before followed.json, or one whose record was damaged and deleted."""
    site.source.backup("copy")
    assert_source_goes_on(site)
    record = site.home.path / "followed.json"
    site.sandbox.write(record, record.read_text().replace('"timeline": 1', '"timeline": 3'))
    assert "delete that file" in site.shipper.run("run", "--once", expect=1).stderr
    record.unlink()
    shutil.rmtree(site.home.path / "incoming")
    said = site.agent(start_copy(site, promoted), "stray", live="on").run("run", "--once", expect=1).stderr
    assert ("the source's log goes on past that fork" if promoted else "restored from a base backup") in said
    assert_source_goes_on(site)


@EITHER_KIND
def test_a_load_or_a_comparison_does_not_read_a_copy(sandbox, source, target, promoted):
    pipeline = Pipeline(sandbox, source, target)
    source.sql("create table item(id int primary key); insert into item values (1)")
    source.backup("copy")
    pipeline.shipper.run("build")
    copy = Cluster(sandbox, "copy", archive=sandbox.folder("copy.archive"))
    if promoted:
        sandbox.write(copy.data / "standby.signal", "")
    copy.start([f"archive_command = 'cp %p {copy.archive}/%f'"])
    if promoted:
        promote(copy)
    copy.sql("delete from item")

    def refusal(*words):
        pipeline.source = copy
        pipeline.configure()
        said = pipeline.home.run(*words, expect=2).stderr
        pipeline.source = source
        pipeline.configure()
        return said

    reason = "this home follows timeline 1" if promoted else "leads to a copy of the source"
    assert reason in refusal("instantiate", "main")
    pipeline.home.run("instantiate", "main")
    while copy.value("select pg_current_wal_lsn() < %s::pg_lsn + 4e6", [source.value("select pg_current_wal_lsn()")]):
        copy.sql("select pg_logical_emit_message(false, 'fill', ''), pg_switch_wal()")
    wait_for(lambda: copy.value("select now() - pg_postmaster_start_time() > '2s'"), "the two to have run together")
    pipeline.catch_up()
    assert reason in refusal("compare", "main", "--converge", "--yes")
    source.stop()
    source.start()
    pipeline.home.run("compare", "main")
    pipeline.assert_equal()


def test_a_copy_does_not_win_by_being_the_first_to_connect(site):
    site.source.backup("copy")
    site.shipper.run("run", "--once")
    stray = site.agent(start_copy(site, promoted=True), "stray", live="on").start("run")
    stray.wait_for_log("the source's own agent may be about to connect")
    site.write()
    site.shipper.start("run")
    stray.wait_for_log("the source was alive after that fork")
    last, = site.fill(1)
    wait_for(lambda: last in site.held(), "the source's log")
    site.assert_all_captured()


def test_a_restore_to_an_earlier_point_is_followed_on_the_operators_word(site):
    site.source.backup("copy")
    site.source.sql("create table lost()", "postgres")
    site.source.archive_all()
    site.shipper.run("run", "--once")
    site.source.stop()
    copy = start_copy(site, promoted=True)
    agent = site.agent(copy, "restored", live="on")
    follow(site, agent.run("run", "--once", expect=1).stderr)
    agent.run("run", "--once")
    assert site.captured_ids() == [-1]

    site.source.start()
    assert "has gone on to timeline 2" in site.agent(site.source, "old").run("run", "--once", expect=1).stderr


def test_an_archive_alone_does_not_show_a_failover(site):
    site.set(conninfo=None)
    standby = site.source.standby()
    site.fill(1)
    site.shipper.run("run", "--once")
    site.write()
    wait_for_replay(site.source, standby)
    site.source.stop("immediate")
    promote(standby)
    site.fill(1, standby)
    said = site.shipper.run("run", "--once", expect=1).stderr
    assert "no agent reports a primary on it" in said and warnings(site)

    for words, code, message in [
            ([], 2, "give either"), (["--timeline", "two"], 2, "not a timeline"),
            (["--server", "x"], 2, "not a server"),
            (["--timeline", 1], 1, "already"), (["--timeline", 3], 1, "no agent has offered"),
            (["--timeline", 2, "--fork", "0/1"], 1, "no agent has offered")]:
        assert message in site.home.run("capture", "follow", *words, expect=code).stderr
    follow(site, said)
    site.shipper.run("run", "--once")
    site.assert_all_captured()
    assert not warnings(site)


def test_a_source_that_has_moved_is_followed_on_the_operators_word(site):
    assert_source_goes_on(site)
    site.source.stop()
    moved = Cluster(site.sandbox, "moved", archive=site.source.archive)
    site.source.data.rename(moved.data)
    moved.start()
    site.source = moved
    site.set(conninfo=moved.conninfo)
    said = site.shipper.run("run", "--once", expect=1).stderr
    assert "it is at another address" in said
    follow(site, said)
    assert_source_goes_on(site)
    moved.stop()
    moved.start()
    assert_source_goes_on(site)


def test_an_agent_with_no_server_is_accepted_on_the_operators_word(site):
    assert_source_goes_on(site)
    other = site.agent(site.source, "other", conninfo=None)
    site.fill(1)
    follow(site, other.run("run", "--once", expect=1).stderr)
    other.run("run", "--once")
    site.assert_all_captured()


def test_restarts_in_the_logs_of_a_source_that_is_gone(site):
    site.fill(1)
    site.source.stop()
    site.source.start()
    after_clean_stop, = site.fill(1)
    site.write()
    site.source.stop("immediate")
    site.source.start()
    site.fill(2)
    site.source.stop("immediate")
    said = site.shipper.run("run", "--once", expect=1).stderr
    assert "`placer-ship push --force`" in said and after_clean_stop in site.held()
    site.shipper.run("push", "--force", site.source.archive / re.search('log "(.{24})" may be', said)[1])
    site.shipper.run("run", "--once")
    site.assert_all_captured()
