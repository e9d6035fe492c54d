"""A base backup of a source, to run `placer mine` on."""

import json
import subprocess
from pathlib import Path
from typing import Any

from .cluster import Cluster


class Backup:
    def __init__(self, source: Cluster, name: str = "backup", *words: str) -> None:
        """With no logs of its own, unless words say otherwise."""
        self.source, self.sandbox = source, source.sandbox
        self.path = source.backup(name, *(words or ("-X", "none")))

    def command(self, *words: object, wal: Path | None = None) -> tuple[object, ...]:
        placer = self.sandbox.program("placer")
        return placer, "mine", "--backup", self.path, "--wal", wal or self.source.archive, *words

    def run(self, *words: object, wal: Path | None = None, **how: Any) -> subprocess.CompletedProcess:
        return self.sandbox.run(*self.command(*words, wal=wal), **how)

    def mine(self, *words: object, **how: Any) -> list[dict[str, Any]]:
        """The JSON lines of what has been archived."""
        return parse_lines(self.run(*words, **how).stdout)

    def position(self) -> str:
        return self.source.value("select pg_current_wal_insert_lsn()")

    def since(self, position: str, *words: object) -> list[dict[str, Any]]:
        """Archives what has been committed, and mines it from that SCN on."""
        self.source.archive_all()
        return self.mine("--from", position, *words)

    def changes_of(self, script: str, *words: object, user: str = "postgres") -> list[dict[str, Any]]:
        """Runs a script in database app, and mines just that."""
        position = self.position()
        self.source.sql(script, user=user)
        return self.since(position, *words)


def parse_lines(output: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in output.split("\n") if line]


def inserted(lines: list[dict[str, Any]], column: str = "id") -> list[int]:
    """That integer column of each insert."""
    return [int(line["new"][column]) for line in lines if line["op"] == "insert"]
