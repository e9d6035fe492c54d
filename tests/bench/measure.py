"""Clocks and gauges."""

import os
import threading
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Callable


@dataclass
class Figure:
    name: str
    ours: float
    peer: float  # or the limit, or the small case
    unit: str
    peer_name: str
    reach: float  # the ratio that must hold
    higher_is_better: bool
    charted: bool = False

    @property
    def ratio(self) -> float:
        return self.ours / self.peer

    @property
    def holds(self) -> bool:
        return self.ratio >= self.reach if self.higher_is_better else self.ratio <= self.reach


def seconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def family(pid: int) -> list[int]:
    """A process and all below it."""
    try:
        children = [int(child) for task in Path(f"/proc/{pid}/task").iterdir()
                    for child in (task / "children").read_text().split()]
    except OSError:
        return []
    return [pid, *(member for child in children for member in family(child))]


def cpu_seconds(*pids: int) -> float:
    """User and system time so far, with that of their children."""
    ticks = sum(int(field) for pid in pids for member in family(pid)
                for field in Path(f"/proc/{member}/stat").read_text().rpartition(")")[2].split()[11:15])
    return ticks / os.sysconf("SC_CLK_TCK")


def anonymous_megabytes(pid: int) -> float:
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    except OSError:
        return 0
    return sum(int(line.split()[1]) for line in lines if line.startswith("RssAnon")) / 1024


class PeakMemory(threading.Thread):
    """Samples a family's resident memory, mapped files aside, until the first process has ended."""

    def __init__(self, pid: int) -> None:
        super().__init__(daemon=True)
        self.pid, self.megabytes = pid, 0.0
        self.start()

    def run(self) -> None:
        while members := family(self.pid):
            self.megabytes = max(self.megabytes, sum(map(anonymous_megabytes, members)))
            time.sleep(0.02)
