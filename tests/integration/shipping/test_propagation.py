"""From queue to queue: rules, exactly once, and any number of hops."""

import json
import random

import pytest

from harness import Cluster, Home, Sshd, wait_for
from harness.programs import section
from harness.relay import Relay
from harness.shipping import Site


def onward(origin, address, more=""):
    origin.configure(section("propagate onward", address) + more)


def new_home(site, name):
    home = Home(site.sandbox, f"{site.name}.{name}")
    home.run("subscriber", "create", "reader")
    return home, home.listen(site.sshd)


def ids_in(home):
    return [int(line["new"]["id"]) for line in home.json_lines("poll", "reader") if line["op"] == "insert"]


def source_of(home):
    """Without what each hop adds."""
    source = json.loads((home.path / "source.json").read_text())
    return {key: value for key, value in source.items() if key not in ("upstream", "checksum")}


def forward(site, *homes):
    site.shipper.run("run", "--once")
    for home in site.home, *homes:
        home.run("run", "--once")


def test_two_hops_with_rules_on_each(make_site):
    site = make_site(live="on")
    (middle, to_middle), (last, to_last) = new_home(site, "middle"), new_home(site, "last")
    onward(site.home, to_middle, f"include = public.{site.name} on insert where id > 2\n")
    onward(middle, to_last, f"transform = rename table public.{site.name} to far.away\n")
    for _ in range(2):
        site.write(3)
        site.source.sql(f"delete from {site.name}")
        forward(site, middle)
    assert ids_in(middle) == ids_in(last) == [3, 4, 5, 6]
    assert {(line["op"], line["table"]) for line in last.json_lines("poll", "reader")} == {("insert", "away")}
    assert source_of(last) == source_of(site.home)
    assert list((last.path / "logs").iterdir()) == []
    assert site.home.status()["propagations"]["onward"]["lag_bytes"] == 0


def test_a_row_larger_than_a_frame(make_site):
    site = make_site(live="on")
    far, address = new_home(site, "far")
    onward(site.home, address)
    site.write(1, width=100000)
    forward(site)
    line, = far.json_lines("poll", "reader")
    assert line["new"]["filler"] == site.source.value(f"select filler from {site.name}")


def test_once_each_through_kills_and_cuts(make_site):
    site, chance = make_site(live="on"), random.Random(1)
    far, address = new_home(site, "far")
    relay = Relay(site.sandbox, address)
    onward(site.home, relay.address)
    site.shipper.start("run")
    running = site.home.start("run")
    for _ in range(6):
        site.write(chance.choice([1, 3000]), width=5)
        seen = relay.forwarded
        wait_for(lambda: relay.forwarded > seen, "the sender to be at work")
        if chance.random() < 0.5:
            relay.cut()
        else:
            running.kill_group()
            running = site.home.start("run")
    running.stop()
    site.wait_until_received()
    site.home.run("run", "--once")
    assert ids_in(far) == list(range(1, site.written + 1))


def test_a_home_has_one_feeder(make_site):
    site, other = make_site(live="on"), make_site(live="on")
    far, address = new_home(site, "far")
    onward(site.home, address)
    forward(site)
    for target, words in (address, "another home has been feeding"), (site.address, "mines logs itself"):
        onward(other.home, target)
        other.shipper.run("run", "--once")
        assert words in other.home.run("run", "--once", expect=1).stderr
    assert "mines logs itself" in other.home.run("doctor", expect=1).stdout
    other.shipper.mining = address
    other.shipper.save()
    for command in ("build",), ("run", "--once"):
        assert "fed by propagation" in other.shipper.run(*command, expect=2).stderr


@pytest.mark.slow
def test_an_apply_in_a_home_that_gets_no_logs(make_site):
    site = make_site(live="on")
    far, address = new_home(site, "far")
    target = Cluster.target(site.sandbox)
    onward(site.home, address)
    far.configure(section("apply main", {"database": "app", "source": site.source.conninfo, "target": target.conninfo,
                                         "include": f"public.{site.name}"}))
    site.write()
    forward(site)
    far.run("instantiate", "main")
    site.write()
    forward(site, far)
    assert target.value(f"select count(*) from {site.name}") == site.written


@pytest.mark.slow
def test_the_receiving_home_follows_a_rewind(sandbox, source):
    site = Site(source, Sshd(sandbox), live="on")
    far, address = new_home(site, "far")
    onward(site.home, address)
    site.write(2)
    standby = source.standby()
    end = source.value("select pg_current_wal_flush_lsn()")
    wait_for(lambda: standby.value("select pg_last_wal_replay_lsn() >= %s", [end]), "the standby")
    standby.stop()
    site.write(2)
    forward(site)
    assert ids_in(far) == [1, 2, 3, 4]

    source.stop("immediate")
    standby.start()
    standby.sql("select pg_promote()")
    site.write(2, server=standby)
    site.set(conninfo=standby.conninfo)
    site.shipper.run("run", "--once")
    site.home.run("run", "--once", expect=1)
    site.home.run("capture", "rewind", "--yes")
    forward(site)
    assert ids_in(far) == [1, 2, 5, 6]
