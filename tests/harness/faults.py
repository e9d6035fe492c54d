"""Runs placer with one file operation failing, or with the power cut there. tests/faults/shim.c does the work."""

import shutil
import struct
from pathlib import Path
from typing import Callable, Iterator

from .programs import Home

# What each kind of fault tells the shim.
MODES = {"error": "once", "full disk": "full", "kill": "cut", "power cut": "cut"}


class Snapshot:
    """A home's files, to be put back before each trial."""

    def __init__(self, home: Home, name: str) -> None:
        self.home, self.path = home, home.sandbox.folder(name)
        # A receiver may still be clearing its workspace away.
        home.sandbox.run("cp", "-a", *(part for part in home.path.iterdir() if part.name != "incoming"), self.path)

    def restore(self) -> None:
        shutil.rmtree(self.home.path, ignore_errors=True)
        self.home.sandbox.run("cp", "-a", self.path, self.home.path)


class Disk:
    """What a folder would hold after a power cut: each file and folder as it was when last synced."""

    def __init__(self, home: Home) -> None:
        self.sandbox, self.root = home.sandbox, home.path
        shutil.rmtree(self.sandbox.root / "disk", ignore_errors=True)
        self.image = self.sandbox.folder("disk")
        self.root_inode = str(self.root.stat().st_ino)
        for path in [self.root, *self.root.rglob("*")]:
            self.sandbox.write(self.image / str(path.stat().st_ino), self._contents(path))

    @staticmethod
    def _contents(path: Path) -> bytes:
        if not path.is_dir():
            return path.read_bytes()
        return "".join(f"{item.stat().st_ino} {item.name}{'/' * item.is_dir()}\n" for item in path.iterdir()).encode()

    def _synced(self, inode: str) -> bytes:
        return (self.image / inode).read_bytes() if (self.image / inode).exists() else b""

    def _rebuild(self, folder: Path, inode: str) -> None:
        self.sandbox.folder(folder)
        for line in self._synced(inode).decode().splitlines():
            child, name = line.split(" ", 1)
            if name.endswith("/"):
                self._rebuild(folder / name, child)
            else:
                self.sandbox.write(folder / name, self._synced(child))

    def drop_unsynced_writes(self) -> None:
        shutil.rmtree(self.root)
        self._rebuild(self.root, self.root_inode)


def run_with_fault(home: Home, kind: str, number: int, *words: object) -> tuple[int, int]:
    """Runs a command whose numberth file operation in the home goes wrong. Returns its exit code, and how many
    operations it began."""
    sandbox = home.sandbox
    counter = sandbox.write("fault_counter", bytes(8))
    environment = {"LD_PRELOAD": str(sandbox.program("libfaults.so")), "FAULT_ROOT": str(home.path),
                   "FAULT_COUNTER": str(counter), "FAULT_AT": str(number), "FAULT_MODE": MODES[kind]}
    disk = Disk(home) if kind == "power cut" else None
    if disk:
        environment["FAULT_IMAGE"] = str(disk.image)
    done = home.run(*words, expect=None, env=environment)
    assert done.returncode in (0, 1, -9), f"{kind} at operation {number}: exit {done.returncode}\n{done.stderr}"
    assert "signal 11" not in done.stderr and "signal 6" not in done.stderr, done.stderr
    if disk:
        disk.drop_unsynced_writes()
    return done.returncode, struct.unpack("q", counter.read_bytes())[0]


def each_fault(home: Home, prepare: Callable[[], None], kind: str, stride: int,
               *words: object) -> Iterator[tuple[int, int]]:
    """Runs the command with a fault at every stride'th operation, until a run meets none. Yields the operation's
    number and the exit code after each run."""
    number = 1
    while True:
        prepare()
        code, count = run_with_fault(home, kind, number, *words)
        yield number, code
        if count < number:
            assert number > 1 and code == 0, f"the run with no fault exited {code} after {count} operations"
            return
        number += stride
