"""A flipped bit anywhere in a home changes nothing or is named, and then the hinted remedy brings every row."""

import json
import os
import random
import shutil

import pytest

from harness import Cluster
from harness.capture import Captured
from harness.damage import LMDB_PAGE, flip

# Together they cover every file that has contents. The numbers are flips for each seed.
KINDS = {"dictionary/data.mdb": 10, "dictionary/lock.mdb": 1, "restart/**/*": 2, "spill/*": 2, "queue/*.queue": 3,
         "queue/head": 1, "logs/*": 3, "builds/*/manifest.json": 1, "builds/**/[0-9]*": 2, "consumers/*/*": 2,
         "home.json": 1, "source.json": 1, "backup.json": 1, "reports/*": 1, "incoming/*": 1,
         "followed.json": 1}
SEEDS = [1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 12))]


def files_of(home, pattern):
    return sorted(path for path in home.glob(pattern) if path.is_file() and path.stat().st_size)


class Specimen:
    """A home with queued changes, a spilled open transaction, a backup, and logs that it has yet to mine."""

    def __init__(self, sandbox):
        source = Cluster.source(sandbox)
        self.captured = captured = Captured(sandbox, source, "[capture]\nmemory_limit = 64kB")
        self.home, self.pristine, self.backup = captured.home, sandbox.root / "pristine", sandbox.root / "saved"
        source.sql("create type mood as enum ('calm'); create table other(mood mood, price numeric default 1.5)")
        source.sql("begin; insert into item select generate_series(100, 2100), 'open'; prepare transaction 'across'")
        captured.insert(1, 2, 3)
        captured.catch_up()
        self.home.run("backup", self.backup)
        source.sql("""commit prepared 'across'; insert into other values ('calm'); update item set note = 'new' where
                      id < 3; alter table item add extra int default 7; delete from item where id = 3""")
        captured.ship()
        self.copy(self.home.path, self.pristine)
        self.home.run("run", "--once")
        self.wanted = captured.changes()
        assert sum(change["op"] == "insert" for change in self.wanted) == 2005

    def copy(self, origin, copy):
        shutil.rmtree(copy, ignore_errors=True)
        self.captured.sandbox.run("cp", "-a", origin, copy)

    def complaints(self):
        """Runs capture and the subscriber. What they do give must be right."""
        runs = [self.home.run(*words, expect=None) for words in (("run", "--once"), ("poll", "reader"))]
        given = [json.loads(line) for line in runs[1].stdout.splitlines()]
        said = "".join(run.stderr for run in runs if run.returncode)
        assert given == (self.wanted[:len(given)] if said else self.wanted)
        assert all(run.returncode in (0, 1) for run in runs) and "capture skip" not in said
        return said

    def follow(self, said, path):
        if "placer restore" in said:
            shutil.rmtree(self.home.path)
            self.home.run("restore", self.backup)
        elif "placer remove reader" in said:
            self.home.run("remove", "reader")
            self.home.run("subscriber", "create", "reader", "--from", "oldest")
        elif "delete that file" in said:
            path.unlink()
        elif "placer repair" in said:
            self.home.run("repair")
        else:
            assert "the shipper is asked for it again" in said
        self.captured.shipper.run("run", "--once")


@pytest.fixture(scope="module")
def specimen(module_sandbox):
    return Specimen(module_sandbox)


def choose_offset(choice, path):
    """Most of a dictionary is values, and most of a log is padding."""
    size = len(path.read_bytes().rstrip(b"\0"))
    if path.name == "data.mdb" and choice.random() < 0.6:
        return choice.randrange(size // LMDB_PAGE) * LMDB_PAGE + choice.randrange(24)
    return choice.randrange(size)


def test_the_kinds_cover_the_home(specimen):
    covered = {path for pattern in KINDS for path in files_of(specimen.pristine, pattern)}
    left = {os.path.relpath(path, specimen.pristine) for path in set(files_of(specimen.pristine, "**/*")) - covered}
    assert {name for name in left if not name.startswith("locks/")} == {"placer.conf"}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("pattern", KINDS)
def test_a_flipped_bit(specimen, pattern, seed):
    choice = random.Random(f"{pattern} {seed}")
    for _ in range(KINDS[pattern]):
        specimen.copy(specimen.pristine, specimen.home.path)
        path = choice.choice(files_of(specimen.home.path, pattern))
        offset, bit = choose_offset(choice, path), choice.randrange(8)
        print(f"bit {bit} of byte {offset} of {path}")
        flip(path, offset, bit)
        said = specimen.complaints() or specimen.home.run("repair", "--dry-run", expect=None).stdout
        if "nothing is damaged" not in said:
            assert path.name in said
            specimen.follow(said, path)
            assert specimen.complaints() == ""
        specimen.home.run("repair", "--dry-run")


@pytest.mark.parametrize("folder", ["logs", "builds", "dictionary", "spill", "queue", "consumers", "locks"])
def test_a_folder_that_is_gone(specimen, folder):
    specimen.copy(specimen.pristine, specimen.home.path)
    shutil.rmtree(specimen.home.path / folder)
    specimen.home.run("repair", "--dry-run", expect=None)
    specimen.captured.shipper.run("run", "--once", expect=None)
    said = specimen.complaints()
    if said:
        specimen.follow(said, None)
        assert specimen.complaints() == ""
