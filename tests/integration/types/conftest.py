import json

import pytest

from harness import Cluster


class Log:
    """A source with a base backup, whose later changes are mined with no home."""

    def __init__(self, sandbox):
        self.sandbox, self.source = sandbox, Cluster.source(sandbox, settings=["autovacuum = off"])
        self.backup = None

    def begin(self):
        self.backup = self.source.backup()

    def mine(self, *words, database="app", **how):
        self.source.archive_all()
        return self.sandbox.run(self.sandbox.program("placer"), "mine", "--backup", self.backup, "--wal",
                                self.source.archive, "--database", database, *words, **how)

    def lines(self, *words, database="app"):
        return [json.loads(line) for line in self.mine(*words, database=database).stdout.split("\n") if line]


@pytest.fixture(scope="module")
def log(module_sandbox):
    return Log(module_sandbox)
