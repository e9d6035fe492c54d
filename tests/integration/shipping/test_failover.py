"""Timelines, an agent on every node, and hold_for."""

import pytest

from harness import Cluster, Sshd, scn, wait_for
from harness.shipping import Site


@pytest.fixture
def primary(sandbox):
    return Cluster.source(sandbox, "node1", ["cluster_name = node1"])


def replayed(standby, primary):
    end = primary.value("select pg_current_wal_flush_lsn()")
    wait_for(lambda: standby.value("select pg_last_wal_replay_lsn() >= %s", [end]), "the standby")


def promote(standby, primary):
    replayed(standby, primary)
    primary.stop("immediate")
    standby.sql("select pg_promote()")


def leader(site):
    return site.home.status()["receive"].get("node")


def test_two_promotions_with_files_in_any_order(sandbox, primary):
    site = Site(primary, Sshd(sandbox))
    second = primary.standby("node2")
    site.write()
    promote(second, primary)
    third = second.standby("node3")
    site.write(server=second)
    promote(third, second)
    site.write(server=third)
    last = third.value("select pg_walfile_name(pg_switch_wal() - 1)")
    wait_for(lambda: (primary.archive / last).exists(), "the archiver")

    files = sorted(path.name for path in primary.archive.iterdir())
    histories = [name for name in files if name.endswith(".history")]
    partials = [name for name in files if name.endswith(".partial")]
    assert len(histories) == 2 and partials
    archive = site.private_archive()
    assert '"00000003.history" is missing' in site.shipper.run("run", "--once", expect=1).stderr
    assert "has not gone over to timeline 3" in site.shipper.run("push", primary.archive / last, expect=1).stderr
    site.set(conninfo=third.conninfo)
    for name in [*reversed(histories), last, *partials]:
        site.shipper.run("push", sandbox.write(archive / name, site.original(name)))
    site.shipper.run("run", "--once")
    site.assert_all_captured()

    sandbox.write(archive / histories[0], "1\t0/100\tanother promotion\n")
    assert "differs" in site.shipper.run("push", archive / histories[0], expect=1).stderr


@pytest.mark.slow
def test_the_promoted_server_supplies_what_the_dead_one_did_not_archive(sandbox, primary):
    site = Site(primary, Sshd(sandbox))
    standby = primary.standby("node2", ["wal_keep_size = 100MB"])
    primary.sql("alter system set archive_command = 'false'; select pg_reload_conf()")
    for _ in range(3):
        site.write()
        primary.sql("select pg_switch_wal()")
    site.write()
    promote(standby, primary)
    site.fill(1, standby)
    site.set(conninfo=standby.conninfo)
    site.shipper.run("run", "--once")
    site.assert_all_captured()


def test_a_build_and_a_stream_from_a_standby_that_is_then_promoted(sandbox, primary):
    site = Site(primary, Sshd(sandbox), build=False, live="on", archive_dir=None)
    standby = primary.standby("node2", ["wal_keep_size = 100MB"])
    earlier = primary.session()
    earlier.execute("begin; create table earlier(); select txid_current()")
    earlier_xid, = earlier.fetchone()
    primary.sql("select pg_switch_wal()")
    replayed(standby, primary)
    site.set(conninfo=standby.conninfo)
    site.shipper.run("build")
    assert f'"fence_xid": {earlier_xid + 1}' in (site.home.path / "source.json").read_text()
    earlier.execute("commit")

    site.set(archive_dir=sandbox.folder("strays"))
    sandbox.write("strays/00000009.history", "1\t0/100\ta trial of a restore\n")
    site.shipper.start("run").wait_for_log("timeline 9 in the archive is not followed")
    site.write()
    site.wait_until_received()
    promote(standby, primary)
    site.write(server=standby)
    site.wait_until_received(standby)
    site.assert_all_captured()


def test_one_agent_ships_and_another_takes_over(sandbox, primary):
    site = Site(primary, Sshd(sandbox), live="on")
    standby = primary.standby("node2")
    other = site.agent(standby, "other", live="on")
    other.start("run")
    wait_for(lambda: leader(site) == "node2", "the standby's agent")
    site.shipper.start("run")
    wait_for(lambda: leader(site) == "node1" and other.status()["state"] == "standing by", "the primary's agent")
    site.write()
    site.wait_until_received()

    promote(standby, primary)
    site.write(server=standby)
    site.wait_until_received(standby)
    assert leader(site) == "node2"
    site.assert_all_captured()


def test_hold_for_keeps_back_what_a_standby_lacks(make_site):
    site = make_site(live="on", hold_for="absent")
    site.fill(1)
    assert '"absent" of hold_for' in site.shipper.run("run", "--once", expect=1).stderr
    assert list(site.logs.iterdir()) == []


@pytest.mark.slow
@pytest.mark.parametrize("live", ["on", "off"])
def test_hold_for_ships_only_what_the_standby_has(sandbox, primary, live):
    site = Site(primary, Sshd(sandbox), live=live, hold_for="node1, node2")
    standby = primary.standby("other")
    standby.sql(f"alter system set primary_conninfo = '{primary.conninfo} application_name=node2';"
                "select pg_reload_conf()")
    site.shipper.start("run")
    shipped, = site.fill(1)
    wait_for(lambda: shipped in site.held(), "what the standby has")

    standby.stop()
    limit = scn(primary.value("select pg_current_wal_flush_lsn()"))
    held_back, = site.fill(1)
    wait_for(lambda: '"node2" of hold_for' in site.problem(), "the wait to be shown")
    assert site.received() <= limit and held_back not in site.held()
    standby.start()
    wait_for(lambda: held_back in site.held() and not site.problem(), "the standby to release it")

    promote(standby, primary)
    name, = site.fill(1, standby)
    site.agent(standby, "other", live=live, hold_for="node2").run("run", "--once")
    assert name in site.held()
    site.assert_all_captured()


@pytest.mark.slow
def test_hold_for_binds_push_and_once_unless_a_quorum_is_met(sandbox, primary):
    site = Site(primary, Sshd(sandbox), live="on", hold_for="node2, node3")
    standby = primary.standby("node2")
    name, = site.fill(1)
    replayed(standby, primary)
    for command in ("push", primary.archive / name), ("run", "--once"):
        assert '"node3" of hold_for, which is not connected' in site.shipper.run(*command, expect=1).stderr
    assert site.held() == []
    site.set(hold_quorum=1)
    site.shipper.run("run", "--once")
    site.assert_all_captured()


@pytest.mark.slow
def test_an_agent_on_a_standby_that_is_cut_off_gives_way(sandbox, primary):
    site = Site(primary, Sshd(sandbox))
    cut_off, healthy = primary.standby("node2"), primary.standby("node3")
    site.agent(cut_off, "cut_off", live="on").start("run")
    wait_for(lambda: leader(site) == "node2", "the first agent")
    site.agent(healthy, "healthy", live="on").start("run")
    cut_off.sql("alter system set primary_conninfo = ''; select pg_reload_conf()")
    wait_for(lambda: cut_off.value("select count(*) = 0 from pg_stat_wal_receiver"), "the standby to be cut off")
    site.write()
    site.wait_until_received()
    assert leader(site) == "node3"
