"""A shipper on every node of a real Patroni cluster, through a switchover and a killed primary."""

import pytest

from harness import Home, Shipper, Sshd, wait_for
from harness.patroni import Patroni
from harness.programs import section

NODES = ["node1", "node2", "node3"]


@pytest.mark.slow
def test_a_switchover_and_a_killed_primary_need_no_step_by_hand(sandbox, target):
    cluster = Patroni(sandbox, NODES)
    home = Home(sandbox)
    address = home.listen(Sshd(sandbox))
    first = cluster.primary()
    home.configure(section("apply main", {"database": "app", "source": first.conninfo, "target": target.conninfo}))
    shippers = {node: Shipper(sandbox, node, address, f"{node.name}.ship", live="on", hold_for=", ".join(NODES),
                              restore_command=node.restore_command, node_name=node.name)
                for node in cluster.nodes}
    sandbox.run(*first.pgbench("-i", "-q"))
    shippers[first].run("build")
    home.run("instantiate", "main")
    shipping = {node: shipper.start("run") for node, shipper in shippers.items()}
    running = home.start("run")

    def write_until_it_arrives(node):
        """Returns the writer, which goes on."""
        history = "select count(*) from pgbench_history"
        goal = node.value(history) + 100
        writer = sandbox.start(*node.pgbench("-n", "-c", 2, "-R", 200, "-T", 900))
        wait_for(lambda: target.value(history) >= goal, f"commits from {node.name}")
        return writer

    write_until_it_arrives(first)
    second = cluster.nodes[1]
    cluster.switch_over(second)
    cluster.wait_for_standbys(2)
    write_until_it_arrives(second)

    shipping[second].kill_group()
    second.kill()
    third = cluster.primary(other_than=second)
    second.start_agent()
    shippers[second].start("run")
    cluster.wait_for_standbys(2)
    write_until_it_arrives(third).kill_group()

    wait_for(lambda: third.contents() == target.contents(), "equal tables", 180)
    assert running.poll() is None and "rewind" not in running.log()
    assert home.status()["timeline"] == 3
    assert third.value("select count(*) from pg_replication_slots") == 0
