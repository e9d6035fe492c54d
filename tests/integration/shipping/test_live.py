"""The log being written: no slot, no gap, nothing sent twice, and nothing on production held up."""

import pytest

from harness import Cluster, Sshd, wait_for
from harness.relay import Relay
from harness.shipping import SEGMENT_SIZE, Site


def partial_of(site):
    partial, = site.logs.glob("*.partial")
    return partial


def recycle(source):
    """Takes every archived log out of pg_wal."""
    source.archive_all()
    source.sql("checkpoint; checkpoint")


def through_relay(site, **how):
    relay = Relay(site.sandbox, site.address, **how)
    site.shipper.mining = relay.address
    site.shipper.save()
    return relay


def test_a_commit_arrives_with_no_switch_and_no_slot(make_site):
    site = make_site(live="on")
    site.shipper.start("run")
    for _ in range(3):
        site.write()
        site.wait_until_received()
    assert partial_of(site).stat().st_size < SEGMENT_SIZE
    assert site.source.rows("select count(*) from pg_replication_slots") == [(0,)]
    assert site.source.rows("select application_name, flush_lsn from pg_stat_replication") == [("placer-ship", None)]
    assert site.shipper.json("status")["state"] == "streaming"
    site.assert_all_captured()

    name = site.source.archive_all()
    wait_for(lambda: name in site.held(), "the closed segment")
    assert (site.logs / name).read_bytes() == site.original(name)


def test_what_was_streamed_is_not_sent_again_from_the_archive(make_site):
    site = make_site(live="on")
    site.source.archive_all()
    site.write(400, width=50)
    site.shipper.run("run", "--once")
    streamed = partial_of(site).stat().st_size
    assert streamed > SEGMENT_SIZE // 2
    site.fill(1)
    relay = through_relay(site)
    site.shipper.run("run", "--once")
    assert relay.forwarded < streamed // 10
    site.assert_all_captured()


@pytest.mark.parametrize("fallback", ["archive_dir", "restore_command"])
def test_a_log_that_the_server_has_recycled_comes_from_the_archive(make_site, fallback):
    site = make_site(live="on")
    if fallback == "restore_command":
        site.set(archive_dir=None, restore_command=f"cp {site.source.archive}/%f %p")
    site.shipper.run("run", "--once")
    names = site.fill(3)
    recycle(site.source)
    assert not (site.source.data / "pg_wal" / names[0]).exists()
    site.write()
    site.shipper.run("run", "--once")
    site.assert_all_captured()


def test_a_log_that_is_nowhere_is_named_while_the_stream_goes_on(make_site):
    site = make_site(live="on")
    missing, _ = site.fill(2)
    recycle(site.source)
    archive = site.private_archive(without=[missing])
    site.shipper.start("run")
    wait_for(lambda: missing in site.problem(), "the gap to be shown")
    site.write()
    site.wait_until_received()
    site.sandbox.write(archive / missing, site.original(missing))
    wait_for(lambda: missing in site.held(), "the gap to close")
    site.assert_all_captured()


@pytest.mark.slow
def test_the_server_stands_in_for_a_damaged_file(make_site):
    site = make_site(live="on")
    name, = site.fill(1)
    site.sandbox.write(site.private_archive() / name, b"")
    site.set(live="off")
    agent = site.shipper.start("run")
    agent.wait_for_log("is short")
    agent.stop()
    site.set(live="on")
    site.shipper.run("run", "--once")
    site.assert_all_captured()


@pytest.mark.slow
def test_a_hole_is_streamed_if_the_server_still_has_it(make_site):
    site = make_site(live="on", archive_dir=None)
    site.shipper.start("run")
    lost, _ = site.fill(2)
    site.write()
    site.wait_until_received()
    (site.logs / lost).unlink()
    wait_for(lambda: lost in site.held(), "the log to come again")
    site.write()
    site.wait_until_received()
    site.assert_all_captured()


def test_what_a_power_cut_left_of_the_partial_log_comes_again(make_site):
    site = make_site(live="on")
    site.write(100, width=10)
    site.shipper.run("run", "--once")
    partial = partial_of(site)
    good = partial.read_bytes()
    partial.write_bytes(good[:-9000] + bytes(8000) + good[-1000:])
    site.shipper.run("run", "--once")
    assert partial.read_bytes()[:len(good)] == good
    site.assert_all_captured()


def test_it_is_never_a_synchronous_standby(make_site):
    site = make_site(live="on")
    site.shipper.start("run")
    site.wait_until_received()
    site.source.sql("alter system set synchronous_standby_names = '*'; select pg_reload_conf()")
    try:
        wait_for(lambda: site.source.value("show synchronous_standby_names") == "*", "the setting")
        site.source.sql(f"set synchronous_commit = local; insert into {site.name} values (1)")
        site.wait_until_received()
        assert site.source.value("select sync_state from pg_stat_replication") == "async"
    finally:
        site.source.sql("alter system reset synchronous_standby_names; select pg_reload_conf()")


@pytest.mark.parametrize("link", ["good", pytest.param("frozen", marks=pytest.mark.slow),
                                  pytest.param("slow", marks=pytest.mark.slow)])
def test_it_never_holds_up_a_shutdown(sandbox, link):
    """Left to itself, the server would wait for the stream without end."""
    source = Cluster.source(sandbox)
    site = Site(source, Sshd(sandbox), live="on", conninfo=f"{source.conninfo} options='-c wal_sender_timeout=0'")
    relay = through_relay(site)
    site.shipper.mining["timeout"] = "1h"
    site.shipper.save()
    site.shipper.start("run")
    site.wait_until_received()
    if link == "frozen":
        relay.freeze()
    relay.rate = 20000 if link == "slow" else None
    site.write(10 if link == "good" else 12000, width=50)
    source.stop("smart")
    assert not (source.data / "postmaster.pid").exists()
    relay.rate = None
    relay.thaw()
    source.start()
    site.write()
    site.wait_until_received()
    site.assert_all_captured()
