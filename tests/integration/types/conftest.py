import pytest

from harness import Cluster
from harness.mining import Backup, parse_lines


class Log:
    """A source whose changes since begin() are mined with no home."""

    def __init__(self, sandbox):
        self.source = Cluster.source(sandbox, settings=["autovacuum = off"])
        self.backup = None

    def begin(self, name="backup"):
        self.backup = Backup(self.source, name)

    def mine(self, *words, database="app", **how):
        self.source.archive_all()
        return self.backup.run("--database", database, *words, **how)

    def lines(self, *words, database="app"):
        return parse_lines(self.mine(*words, database=database).stdout)


@pytest.fixture(scope="module")
def log(module_sandbox):
    return Log(module_sandbox)
