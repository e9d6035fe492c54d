"""A Patroni cluster with etcd, archiving with pgBackRest, all on loopback."""

import contextlib
import json
import os
import signal
import urllib.request
from typing import Any

from .cluster import Cluster
from .sandbox import Process, Sandbox
from .waiting import free_port, wait_for

# A proxy in the environment must not be used for loopback.
HTTP = urllib.request.build_opener(urllib.request.ProxyHandler({}))


class Node(Cluster):
    """A server that Patroni starts and stops."""

    def __init__(self, sandbox: Sandbox, name: str, etcd_port: int) -> None:
        self.port, self.api_port = free_port(), free_port()
        super().__init__(sandbox, name)
        repository, work = sandbox.folder("repository"), sandbox.folder(f"{name}.pgbackrest")
        settings = sandbox.write(work / "pgbackrest.conf", "\n".join([
            "[global]", f"repo1-path={repository}", f"lock-path={work}", f"log-path={work}", f"spool-path={work}",
            "compress-type=lz4", "[main]", f"pg1-path={self.data}", f"pg1-socket-path={self.sockets}",
            f"pg1-port={self.port}", "pg1-user=postgres", ""]))
        self.pgbackrest = f"pgbackrest --config={settings} --stanza=main"
        self.restore_command = f"{self.pgbackrest} archive-get %f %p"
        self.config = sandbox.write(f"{name}.yml", json.dumps(self._settings(etcd_port)))
        self.agent: Process | None = None

    def _settings(self, etcd_port: int) -> dict[str, Any]:
        address, api = f"127.0.0.1:{self.port}", f"127.0.0.1:{self.api_port}"
        return {
            "scope": "placer", "name": self.name, "watchdog": {"mode": "off"},
            "restapi": {"listen": api, "connect_address": api}, "etcd3": {"host": f"127.0.0.1:{etcd_port}"},
            "bootstrap": {
                "dcs": {"ttl": 20, "loop_wait": 1, "retry_timeout": 8, "maximum_lag_on_failover": 1 << 30,
                        "postgresql": {"use_pg_rewind": True, "use_slots": False, "parameters": {
                            "wal_level": "logical", "archive_mode": "on", "wal_keep_size": "256MB"}}},
                "initdb": [{"locale": "C"}, {"encoding": "UTF8"}, {"auth": "trust"}, "no-sync"]},
            "postgresql": {
                "listen": address, "connect_address": address, "data_dir": str(self.data), "bin_dir": str(self.bin),
                "pgpass": str(self.sandbox.root / f"{self.name}.pgpass"), "basebackup": {"checkpoint": "fast"},
                "authentication": {"superuser": {"username": "postgres"}, "replication": {"username": "postgres"}},
                "pg_hba": ["local all all trust", "local replication all trust", "host all all 127.0.0.1/32 trust",
                           "host replication all 127.0.0.1/32 trust"],
                "recovery_conf": {"restore_command": self.restore_command},
                "parameters": {"unix_socket_directories": str(self.sockets), "shared_buffers": "32MB", "fsync": "off",
                               "archive_command": f"{self.pgbackrest} archive-push %p"}}}

    def conninfo_for(self, database: str = "app", user: str = "postgres") -> str:
        return f"host={self.sockets} port={self.port} dbname={database} user={user}"

    def start_agent(self) -> None:
        self.agent = self.sandbox.start("patroni", self.config)

    def ask(self, path: str, body: dict[str, str] | None = None) -> bool:
        """Whether Patroni's REST API answers with success."""
        data = json.dumps(body).encode() if body else None
        with contextlib.suppress(OSError), HTTP.open(f"http://127.0.0.1:{self.api_port}/{path}", data, timeout=90):
            return True
        return False

    def kill(self) -> None:
        """As if its host had died."""
        assert self.agent
        self.agent.kill_group()
        os.kill(int((self.data / "postmaster.pid").read_text().split()[0]), signal.SIGQUIT)


class Patroni:
    def __init__(self, sandbox: Sandbox, names: list[str]) -> None:
        client_port, peer = free_port(), f"http://127.0.0.1:{free_port()}"
        client = f"http://127.0.0.1:{client_port}"
        sandbox.start("etcd", "--data-dir", sandbox.root / "etcd", "--listen-client-urls", client,
                      "--advertise-client-urls", client, "--listen-peer-urls", peer,
                      "--initial-advertise-peer-urls", peer, "--initial-cluster", f"default={peer}")
        self.nodes = [Node(sandbox, name, client_port) for name in names]
        first = self.nodes[0]
        first.start_agent()
        self.primary().sql("create database app", "postgres")
        sandbox.run(*first.pgbackrest.split(), "stanza-create")
        for node in self.nodes[1:]:
            node.start_agent()
        self.wait_for_standbys(len(names) - 1)

    def primary(self, other_than: Node | None = None) -> Node:
        return wait_for(lambda: next((node for node in self.nodes if node is not other_than and node.ask("primary")),
                                     None), "a primary", 180)

    def wait_for_standbys(self, count: int) -> None:
        names = [node.name for node in self.nodes]
        query = "select count(*) from pg_stat_replication where state = 'streaming' and application_name = any(%s)"
        wait_for(lambda: self.primary().value(query, [names]) == count, f"{count} standbys", 180)

    def switch_over(self, candidate: Node) -> None:
        old = self.primary()
        wait_for(lambda: old.ask("switchover", {"leader": old.name, "candidate": candidate.name})
                 or candidate.ask("primary"), "the switchover", 180)
        assert self.primary(old) is candidate
