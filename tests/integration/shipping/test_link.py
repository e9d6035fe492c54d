"""Keys, host keys, and links that are slow, rekeying, frozen or cut."""

import signal

import pytest

from harness import Sshd, wait_for
from harness.relay import Relay
from harness.shipping import Site

# libssh2 1.10 loses a few bytes for each ECDSA signature and each new key exchange.
LIBRARY_LEAKS = {"LSAN_OPTIONS": "detect_leaks=0"}


def reach(site, address, **settings):
    site.shipper.mining = {**address, **settings}
    site.shipper.save()


def ask(site, expect=0):
    return site.shipper.run("retention", "oldest", expect=expect).stderr


@pytest.fixture(scope="module")
def idle_site(shared_source, sshd):
    return Site(shared_source, sshd)


@pytest.mark.parametrize("kind", ["ed25519", "ecdsa", "rsa"])
def test_each_kind_of_key_logs_in_or_is_named_with_one_that_does(idle_site, kind):
    address = idle_site.sshd.authorize(kind, " ".join(map(str, idle_site.home.command("receive"))), kind)
    reach(idle_site, address)
    done = idle_site.shipper.run("run", "--once", expect=None, env=LIBRARY_LEAKS)
    assert done.returncode == 0 or (kind == "rsa" and done.returncode == 2 and
                                    f"ssh-keygen -t ed25519 -N '' -f {address['identity_file']}" in done.stderr)


def test_every_listed_host_key_connects_and_no_other(idle_site):
    sandbox, site = idle_site.sandbox, idle_site
    sshd = Sshd(sandbox, "three", host_key_types=["ed25519", "ecdsa", "rsa"])
    reach(site, site.home.listen(sshd))
    ed25519, ecdsa, rsa = sshd.known_hosts.read_text().splitlines(keepends=True)
    for line in ed25519, ecdsa:
        sandbox.write(sshd.known_hosts, line)
        ask(site)
        sandbox.run("ssh-keygen", "-H", "-f", sshd.known_hosts)
        ask(site)
    sandbox.write(sshd.known_hosts, rsa)
    done = site.shipper.run("retention", "oldest", expect=None)
    assert done.returncode == 0 or "lists only an RSA host key" in done.stderr

    fingerprint = sandbox.run("ssh-keygen", "-lf", sshd.host_keys[0]).stdout.split()[1]
    other = f"[127.0.0.1]:{sshd.port} {sshd.public_key(sshd.make_key('other'))}"
    for contents, words in (other, "does not match"), ("", "is not in"), (f"{ed25519}@revoked {ed25519}", "@revoked"):
        sandbox.write(sshd.known_hosts, contents)
        said = site.shipper.run("run", expect=2).stderr
        assert words in said and (words == "@revoked" or fingerprint in said)


def test_each_slip_in_the_set_up_is_explained(idle_site):
    site, sshd = idle_site, idle_site.sshd
    no_home = sshd.authorize("no_home", f"{site.sandbox.program('placer')} receive -D /nonexistent")
    for address, code, words in [
            ({**site.address, "identity_file": sshd.make_key("unknown")}, 2, "did not accept key"),
            ({**site.address, "identity_file": "/nonexistent"}, 2, "ssh-keygen"),
            ({**site.address, "identity_file": sshd.known_hosts}, 2, "is not a private key"),
            (sshd.authorize("chatty", "echo Welcome"), 2, 'it sent "Welcome"'),
            (sshd.authorize("absent", "no-such-placer receive"), 1, "no-such-placer"),
            (no_home, 2, "is not a placer home")]:
        reach(site, address)
        assert words in site.shipper.run("build", expect=code).stderr
        ask(site, expect=3)


def test_a_first_connection_that_is_cut_at_any_step_is_no_slip_in_the_set_up(make_site):
    site = make_site()
    relay = Relay(site.sandbox, site.address)
    reach(site, relay.address)
    for writes in range(20):
        relay.cut_after = writes
        said = site.shipper.run("run", "--once", expect=1, env=LIBRARY_LEAKS).stderr
        if "could not set up SSH" not in said:
            break
    assert 4 < writes < 19 and "did not accept" not in said

    relay.cut_after = writes - 1
    site.shipper.start("run", env=LIBRARY_LEAKS)
    name, = site.fill(1)
    wait_for(lambda: name in site.held(), "the agent to try again")


def test_a_slow_link_that_keeps_rekeying(make_site):
    site = make_site()
    sshd = Sshd(site.sandbox, "rekeying", ["RekeyLimit 128K"])
    reach(site, Relay(site.sandbox, site.home.listen(sshd), bytes_per_second=8 << 20).address)
    site.write(6000, width=50)
    site.source.archive_all()
    site.shipper.run("run", "--once", env=LIBRARY_LEAKS)
    assert len(site.held()) >= 10
    assert all((site.logs / name).read_bytes() == site.original(name) for name in site.held())


@pytest.mark.slow
def test_a_cut_or_frozen_link_is_retried(make_site):
    site = make_site(live="on")
    relay = Relay(site.sandbox, site.address)
    reach(site, relay.address, timeout="2s")
    agent = site.shipper.start("run")
    site.wait_until_received()
    relay.cut()
    site.write()
    site.wait_until_received()

    relay.freeze()
    site.write(2000, width=50)
    agent.wait_for_log("timed out")
    relay.thaw()
    site.wait_until_received()
    site.assert_all_captured()


def test_sighup_reloads_and_sigterm_stops(make_site):
    site = make_site()
    agent = site.shipper.start("run")
    wait_for(lambda: site.home.status()["receive"]["connected"], "the agent")

    site.set(live="perhaps")
    agent.send_signal(signal.SIGHUP)
    agent.wait_for_log("the old settings stay")
    site.set(live="on")
    agent.send_signal(signal.SIGHUP)
    site.write()
    site.wait_until_received()
    assert agent.stop() == 0
    wait_for(lambda: not site.home.status()["receive"]["connected"], "the receiver to end")


@pytest.mark.slow
def test_a_second_copy_is_refused(site):
    agent = site.shipper.start("run")
    wait_for(lambda: site.shipper.status()["state"] != "stopped", "the agent")
    assert "already running" in site.shipper.run("run", expect=1).stderr
    assert agent.poll() is None


@pytest.mark.slow
def test_a_new_connection_replaces_the_same_agents_dead_one(make_site):
    site = make_site(live="on")
    relay = Relay(site.sandbox, site.address)
    reach(site, relay.address, timeout="1h")
    agent = site.shipper.start("run")
    site.wait_until_received()
    relay.freeze()
    agent.kill_group()
    reach(site, site.address)
    site.write()
    site.shipper.run("run", "--once")
    site.assert_all_captured()
