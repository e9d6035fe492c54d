"""Random faults under concurrent writers and DDL. Nobody helps placer, but to start again what was killed.

A copy must only ever show whole transactions, and end equal to the source. A history and a subscriber must each get
exactly the changes that PostgreSQL's own decoder gives, in its order. The seed fixes the faults and the SQL, though not
their timing.
"""

import collections
import contextlib
import json
import os
import random
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import Cluster, Pipeline, scn, wait_for
from harness.busy_source import BALANCES, SCHEMA, BusySource, unless_interrupted
from harness.programs import section
from harness.reference import ROW_OPERATIONS, assert_same_changes, reference_changes, start_reference
from harness.schemas import assert_same_schema, assert_sequences_ahead

FAULTS = [("kill", "placer"), ("kill", "shipper"), ("kill", "worker"), ("kill", "worker"), ("kill", "reader"),
          ("freeze", "placer"), ("freeze", "shipper"), ("freeze", "worker"), ("freeze", "ssh"),
          ("crash", "source"), ("crash", "target"), ("cut", "source"), ("cut", "target"), ("cut", "ssh"),
          ("purge", "home"), ("purge", "archive")]
LONGEST_BURST = 9
HISTORY_TABLES = "select relname from pg_class where relkind = 'r' and relnamespace = 'public'::regnamespace"


def descendants(pid):
    with contextlib.suppress(OSError):
        children = [int(word) for word in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]
        return children + [below for child in children for below in descendants(child)]
    return []


def send(pids, number):
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, number)


class Reader:
    """A subscriber's reader, as the manual describes one for exactly once."""

    def __init__(self, home):
        self.home, self.changes, self.position, self.pulse = home, [], None, 0
        self.doomed = threading.Event()

    def read(self):
        lines = self.home.json_lines("poll", "audit", "--limit", 5000)
        for line in lines:
            assert not self.position or scn(line["commit_scn"]) > scn(self.position), f"the reader got again: {line}"
            if line["op"] in ROW_OPERATIONS:
                self.changes.append(line)
                if line["table"] == "pulse":
                    self.pulse = int(line["new"]["n"])
            if line["last"]:
                self.position = line["commit_scn"]
        if lines:
            self.home.run("ack", "audit", self.position)

    def die_reading(self):
        """It has stored nothing of this poll, and repeats its last ack when it starts again."""
        poll = self.home.start("poll", "audit", "--follow")
        time.sleep(0.03)
        poll.kill_group()
        poll.log_path.unlink()
        if self.position:
            self.home.run("ack", "audit", self.position)

    def run(self, over):
        while not over.wait(0.15):
            if self.doomed.is_set():
                self.doomed.clear()
                self.die_reading()
            self.read()


class Chaos:
    def __init__(self, sandbox, seed):
        self.choose, self.pulses, self.views = random.Random(seed), 0, 0
        self.source, self.target = Cluster.source(sandbox), Cluster.target(sandbox)
        self.pipeline = Pipeline(sandbox, self.source, self.target, live=True)
        self.home, self.shipper = self.pipeline.home, self.pipeline.shipper
        self.source.sql(SCHEMA)
        self.target.sql("create database past")
        self.configure()
        self.pipeline.set_up()
        self.home.run("instantiate", "history")
        self.home.run("subscriber", "create", "audit", "--database", "app")
        start_reference(self.source)
        self.reader = Reader(self.home)
        self.writers_over, self.watchers_over = threading.Event(), threading.Event()
        self.busy = BusySource(self.source, seed, self.writers_over)
        self.running = {"placer": self.home.start("run"), "shipper": self.shipper.start("run")}
        self.threads = []

    def configure(self):
        """Each start of placer has other settings, so that one run meets every way of writing."""
        def writing():
            return {"parallelism": self.choose.choice([1, 2, 4]), "batch_size": self.choose.choice(["64kB", "16MB"])}
        self.home.configure("".join([
            section("apply main", {"database": "app", "source": self.source.conninfo, "target": self.target.conninfo,
                                   **writing()}),
            section("apply history", {"database": "app", "source": self.source.conninfo, "mode": "history",
                                      "target": self.target.conninfo_for("past"), **writing()}),
            section("capture", {"memory_limit": self.choose.choice(["1MB", "256MB"])}),
            section("retention", {"keep": "1s"})]))

    def processes(self, victim):
        if victim == "ssh":
            return descendants(self.pipeline.sshd.process.pid)
        if victim == "worker":
            workers, share = descendants(self.running["placer"].pid), self.choose.random()
            return workers[int(share * len(workers)):][:1]
        return [self.running[victim].pid, *descendants(self.running[victim].pid)]

    def kill(self, victim):
        if victim == "reader":
            self.reader.doomed.set()
            return
        pids = self.processes(victim)
        send(pids, signal.SIGKILL)
        if victim in self.running:
            self.running[victim].wait()
            wait_for(lambda: not any(map(is_alive, pids)), f"the end of {victim}")
            if victim == "placer":
                self.configure()
            self.running[victim] = (self.home if victim == "placer" else self.shipper).start("run")

    def freeze(self, victim):
        pids = self.processes(victim)
        send(pids, signal.SIGSTOP)
        time.sleep(self.choose.choice([0.05, 0.1, 0.2, 1]))
        send(pids, signal.SIGCONT)

    def crash(self, victim):
        server = getattr(self, victim)
        server.stop("immediate")
        server.start()
        if server is self.source:
            self.busy.settle_prepared()

    def cut(self, victim):
        if victim == "ssh":
            send(self.processes(victim), signal.SIGKILL)
        else:
            getattr(self, victim).rows("select pg_terminate_backend(pid) from pg_stat_activity "
                                       "where application_name like 'placer%'")

    def purge(self, victim):
        if victim == "home":
            self.home.run("retention", "purge", "--yes")
        else:
            self.source.sql("select pg_switch_wal(); checkpoint")
            self.shipper.run("retention", "purge", "--no-backups", "--yes")

    def watch_target(self):
        while not self.watchers_over.wait(0.15):
            with unless_interrupted():
                assert self.target.rows(BALANCES) == [(0, 0, 0, 0)], "the target shows a part of a transaction"
                self.views += 1

    def check_nothing_failed(self):
        for thread in self.threads:
            if thread.done():
                thread.result()
        for name, process in self.running.items():
            assert process.poll() is None, f"{name} ended by itself with {process.returncode}:\n{process.log()[-2000:]}"

    def wait_until_caught_up(self):
        """Between bursts, so that the next one strikes a stream that flows."""
        self.pulses += 1
        self.source.rows("insert into pulse values (%s) returning n", [self.pulses])

        def has_arrived():
            self.check_nothing_failed()
            return (self.reader.pulse == self.pulses
                    and self.target.value("select max(n) from pulse") == self.pulses
                    and self.target.value("select max((new ->> 'n')::int) from pulse", database="past") == self.pulses)
        wait_for(has_arrived, f"pulse {self.pulses} to reach every consumer unaided")

    def strike(self, count):
        """Shuffled decks, so that even a short run has every fault."""
        deck = []
        while count > 0:
            self.wait_until_caught_up()
            burst = min(count, self.choose.randint(1, LONGEST_BURST))
            count -= burst
            for _ in range(burst):
                time.sleep(self.choose.uniform(0, 0.25))
                self.check_nothing_failed()
                deck = deck or self.choose.sample(FAULTS, len(FAULTS))
                verb, victim = deck.pop()
                print(time.strftime("%H:%M:%S"), verb, victim)
                getattr(self, verb)(victim)

    def run(self, faults):
        sessions = self.busy.sessions()
        with ThreadPoolExecutor(len(sessions) + 2) as pool:
            writers = [pool.submit(session) for session in sessions]
            self.threads = [*writers, pool.submit(self.watch_target), pool.submit(self.reader.run, self.watchers_over)]
            try:
                self.strike(faults)
                self.writers_over.set()
                for writer in writers:
                    writer.result()
                self.busy.settle_prepared()
                self.wait_until_caught_up()
            finally:
                self.writers_over.set()
                self.watchers_over.set()
        self.check_nothing_failed()

    def history(self):
        """The changes of all its tables, in their order."""
        changes = " union all ".join(f"select '{table}' as \"table\", * from {table}"
                                     for table, in self.target.rows(HISTORY_TABLES, database="past"))
        return [json.loads(line) for line, in self.target.rows(
            f"select to_jsonb(c)::text from (select 'public' as schema, * from ({changes}) u) c "
            "where op = any(%s) order by commit_scn, seq", [list(ROW_OPERATIONS)], "past")]


def is_alive(pid):
    with contextlib.suppress(OSError):
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    return False


@pytest.mark.parametrize("seed, faults", [
    (1, 2 * len(FAULTS)), pytest.param(2, 1000, marks=[pytest.mark.slow, pytest.mark.timeout(3600)])])
def test_every_change_arrives_once_and_in_order_through_random_faults(sandbox, seed, faults):
    chaos = Chaos(sandbox, int(os.environ.get("PLACER_SEED", seed)))
    chaos.run(faults)

    reference = reference_changes(chaos.source)
    counts = collections.Counter(change["table"] for change in reference)
    print(f"{faults} faults in {chaos.pulses - 1} bursts, {len(reference)} changes, {chaos.views} whole views")
    assert counts["ledger"] > faults and all(counts[table] for table in ("doc", "bag", "shape")) and chaos.views
    assert_same_changes(chaos.reader.changes, reference)
    # A history does not name the large values that an update left alone.
    assert_same_changes(chaos.history(), [{**change, "unchanged": []} for change in reference])
    chaos.pipeline.assert_equal()
    assert_same_schema(chaos.source, chaos.target, exact=False)
    assert_sequences_ahead(chaos.source, chaos.target)
    wait_for(lambda: chaos.home.run("status", "--check", expect=None).returncode == 0, "status to be OK")
    crashes = [line for process in sandbox.processes if process.log_path.exists()
               for line in process.log().splitlines() if "signal 11" in line or "signal 6" in line]
    assert not crashes
