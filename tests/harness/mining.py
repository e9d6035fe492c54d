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
        return self.sandbox.program("placer"), "mine", "--backup", self.path, "--wal", wal or self.source.archive, *words

    def run(self, *words: object, wal: Path | None = None, **how: Any) -> subprocess.CompletedProcess:
        return self.sandbox.run(*self.command(*words, wal=wal), **how)

    def mine(self, *words: object, **how: Any) -> list[dict[str, Any]]:
        """The JSON lines of what has been archived."""
        return parse_lines(self.run(*words, **how).stdout)


def parse_lines(output: str) -> list[dict[str, Any]]:
    return [json.loads(line) for line in output.split("\n") if line]
