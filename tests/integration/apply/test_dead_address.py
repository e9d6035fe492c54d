"""A target whose packets vanish, and one that only takes no more of them for a while."""

import re
import time

import pytest

from harness import Cluster, Pipeline, wait_for
from harness.programs import section
from harness.sandbox import AS_ROOT, USER

pytestmark = pytest.mark.skipif(not AS_ROOT, reason="a network namespace needs root")

TARGET_ADDRESS = "192.0.2.2"
TARGET_HARDWARE = "02:00:00:00:00:02"
SHORT_LIMIT = "tcp_user_timeout=1500"
ROWS = "insert into t select g, repeat('x', 1000) from generate_series(1, 12000) g"


class Host:
    """A network namespace of its own, which lasts as long as the sandbox."""

    def __init__(self, sandbox):
        self.sandbox = sandbox
        self.holder = sandbox.start("unshare", "--net", "sh", "-c", "echo made; exec sleep infinity", as_root=True)
        self.holder.wait_for_log("made")
        self.enter = "nsenter", f"--net=/proc/{self.holder.pid}/ns/net"
        self.as_user = *self.enter, f"--setuid={USER.pw_uid}", f"--setgid={USER.pw_gid}"

    def ip(self, *commands):
        self.sandbox.run(*self.enter, "ip", "-batch", "-", input="\n".join(commands), as_root=True)

    def sockets(self):
        return self.sandbox.run(*self.enter, "ss", "-Htno", "state", "established", as_root=True).stdout


class Network:
    """placer on one host and its target on another, with a cable between them."""

    def __init__(self, sandbox, options):
        self.sandbox, self.near, self.far = sandbox, Host(sandbox), Host(sandbox)
        self.near.ip(f"link add cable type veth peer name cable address {TARGET_HARDWARE} netns {self.far.holder.pid}",
                     "address add 192.0.2.1/24 dev cable", "link set cable up",
                     f"neighbour add {TARGET_ADDRESS} lladdr {TARGET_HARDWARE} dev cable")
        self.far.ip("link set cable up")
        self.revive()
        self.source, self.target = Cluster.source(sandbox), Cluster.target(sandbox)
        self.pipeline = Pipeline(sandbox, self.source, self.target, live=True)
        self.source.sql("create table t(id int primary key, v text)")
        self.pipeline.set_up()

        self.target.stop()
        sandbox.write(self.target.data / "pg_hba.conf", "local all all trust\nhost all all 192.0.2.0/24 trust\n")
        sandbox.run(*self.far.as_user, self.target.bin / "pg_ctl", "-w", "-D", self.target.data, "-l", "far.log",
                    "-o", "-h 0.0.0.0", "start", as_root=True)
        self.pipeline.home.configure(section("apply main", {
            "database": "app", "target": f"host={TARGET_ADDRESS} dbname=app user=postgres {options}"}))
        self.pipeline.shipper.start("run")
        self.placer = sandbox.start(*self.near.as_user, *self.pipeline.home.command("run"), as_root=True)
        self.source.sql("insert into t values (0)")
        self.pipeline.wait_until_equal()

    def kill(self):
        self.far.ip(f"address del {TARGET_ADDRESS}/24 dev cable")

    def revive(self):
        self.far.ip(f"address add {TARGET_ADDRESS}/24 dev cable")

    def block_a_copy(self):
        """Returns the session whose commit lets the target read on."""
        blocker = self.target.session()
        blocker.execute("begin; insert into t values (1)")
        self.source.sql(ROWS)
        wait_for(lambda: "persist" in self.near.sockets(), "the target's window to close")
        return blocker

    def connections(self):
        """placer's ends of them."""
        return sorted(re.findall(rf"(\S+) +{TARGET_ADDRESS}:", self.near.sockets()))


@pytest.mark.parametrize("options", [SHORT_LIMIT, pytest.param("", marks=pytest.mark.slow)])
def test_a_dead_address_is_given_up_and_tried_again(sandbox, options):
    network = Network(sandbox, options)
    network.kill()
    network.source.sql("insert into t values (1)")
    network.placer.wait_for_log("timed out")
    network.revive()
    network.pipeline.wait_until_equal()


def test_a_target_that_waits_for_a_lock_is_not_taken_for_dead(sandbox):
    network = Network(sandbox, SHORT_LIMIT)
    blocker = network.block_a_copy()
    connections = network.connections()
    time.sleep(5)  # several times the limit
    assert connections and set(network.connections()) >= set(connections)  # one more asks what it waits for
    blocker.execute("rollback")
    network.pipeline.wait_until_equal()
    assert "timed out" not in network.placer.log()


@pytest.mark.slow
def test_a_target_that_dies_while_it_waits_for_a_lock_is_given_up(sandbox):
    network = Network(sandbox, SHORT_LIMIT)
    blocker = network.block_a_copy()
    network.kill()
    network.placer.wait_for_log("timed out")
    blocker.execute("rollback")
    network.revive()
    network.pipeline.wait_until_equal()
