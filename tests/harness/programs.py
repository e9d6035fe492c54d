"""The two programs, each with its configuration."""

import json
import subprocess
from typing import Any

from .cluster import Cluster
from .sandbox import Process, Sandbox
from .sshd import Sshd


def section(title: str, settings: dict[str, object]) -> str:
    """A section of either configuration file. A setting of None is left out."""
    return f"[{title}]\n" + "".join(f"{key} = {value}\n" for key, value in settings.items() if value is not None)


class Program:
    sandbox: Sandbox

    def command(self, *words: object) -> tuple[object, ...]:
        raise NotImplementedError

    def run(self, *words: object, **how: Any) -> subprocess.CompletedProcess:
        return self.sandbox.run(*self.command(*words), **how)

    def start(self, *words: object, **how: Any) -> Process:
        return self.sandbox.start(*self.command(*words), **how)

    def json(self, *words: object, **how: Any) -> Any:
        return json.loads(self.run(*words, "--json", **how).stdout)

    def json_lines(self, *words: object, **how: Any) -> list[Any]:
        return [json.loads(line) for line in self.run(*words, **how).stdout.split("\n") if line]

    def status(self) -> Any:
        return self.json("status", expect=None)


class Home(Program):
    """placer, on a new home."""

    def __init__(self, sandbox: Sandbox, name: str = "home") -> None:
        self.sandbox, self.name, self.path = sandbox, name, sandbox.root / name
        self.run("init")

    def command(self, *words: object) -> tuple[object, ...]:
        return self.sandbox.program("placer"), *words, "-D", self.path

    def configure(self, text: str) -> None:
        self.sandbox.write(self.path / "placer.conf", text)

    def listen(self, sshd: Sshd) -> dict[str, object]:
        """Puts `placer receive` behind a new key, and returns the settings that reach it."""
        return sshd.authorize(f"{self.name}_key", " ".join(map(str, self.command("receive"))))


class Shipper(Program):
    """placer-ship. Change `source` or `mining`, then save()."""

    def __init__(self, sandbox: Sandbox, cluster: Cluster, address: dict[str, object], name: str = "ship",
                 **settings: object) -> None:
        self.sandbox, self.config = sandbox, sandbox.root / f"{name}.conf"
        self.mining = dict(address)
        self.source = {"conninfo": cluster.conninfo, "archive_dir": cluster.archive, "live": "off",
                       "state_dir": sandbox.root / f"{name}.state", **settings}
        self.save()

    def command(self, *words: object) -> tuple[object, ...]:
        return self.sandbox.program("placer-ship"), *words, "-c", self.config

    def save(self) -> None:
        self.sandbox.write(self.config, section("source", self.source) + section("mining", self.mining))
