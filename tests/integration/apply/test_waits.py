"""An apply that waits for its target says why."""

import contextlib
import json
import os
import signal
import urllib.request

import pytest

from harness import free_port, wait_for

TABLES = """create table item (id int primary key, note text); create table other (id int primary key);
            insert into item values (1, 'a')"""
SESSIONS = "select pid from pg_stat_activity where application_name like 'placer apply main@%'"


@pytest.fixture(scope="module")
def running(replicate):
    port = free_port()
    replica = replicate(TABLES, f"[monitor]\nlisten = 127.0.0.1:{port}\ninterval = 1s", live=True)
    replica.page = f"http://127.0.0.1:{port}/status.json"
    shipper, replica.placer = replica.pipeline.start()
    wait_for(lambda: len(replica.target_rows(SESSIONS)) == 3, "the apply's three sessions")
    yield replica
    assert [process.stop() for process in (shipper, replica.placer)] == [0, 0]


def wait_of_kind(replica, kind):
    wait_for(lambda: (replica.status()["wait"] or {}).get("kind") == kind, f"a wait of kind {kind}")
    status = replica.status()
    assert status["state"] == "waiting"
    replica.placer.wait_for_log(status["problem"]["message"])
    return status["wait"], status["problem"]


def expect_recovery(replica):
    replica.pipeline.wait_until_equal()
    replica.pipeline.wait_for_state("running")
    assert replica.status()["wait"] is None


def session_with(replica, statement):
    session = replica.target_session()
    session.execute(f"set application_name = report; begin; {statement}")
    return session, session.connection.get_backend_pid()


def test_every_view_names_the_lock_and_the_hint_ends_it(running):
    _, pid = session_with(running, "lock item")
    running.on_source("update item set note = 'SECRET'")
    wait, problem = wait_of_kind(running, "lock")
    assert (wait["table"], wait["blocking_pid"], wait["blocking_role"]) == ("public.item", pid, "postgres")
    words = f"waits for a lock on table public.item, held on the target by process {pid}"
    views = [running.home.run(*command, expect=None).stdout
             for command in (["status"], ["status", "--check"], ["doctor"], ["top", "--count", "1"])]
    assert [words in view and "SECRET" not in view for view in views] == [True] * 4, views
    assert running.home.run("status", "--check", expect=None).returncode != 0
    wait_for(lambda: words in json.dumps(json.load(urllib.request.urlopen(running.page))["problems"]), "the page")
    running.on_target(problem["hint"].split(": ")[1])
    expect_recovery(running)
    running.placer.wait_for_log("the wait has ended")


@pytest.mark.parametrize("held, change", [
    ("select from item for update", "insert into other values (1); update item set note = 'b'"),
    ("insert into item values (2); insert into other values (9)", "insert into other values (2);"
                                                                  "insert into item values (2)"),
], ids=["row", "key"])
def test_a_wait_for_a_row_names_its_table(running, held, change):
    session, pid = session_with(running, held)
    running.on_source(f"begin; {change}; commit")
    wait, _ = wait_of_kind(running, "lock")
    assert (wait["table"], wait["blocking_pid"], wait["blocking_application"]) == ("public.item", pid, "report")
    session.execute("rollback")
    expect_recovery(running)


def test_the_head_of_a_queue_of_locks_is_named(running):
    reader, pid = session_with(running, "select from item")
    target = running.pipeline.target
    queued = target.sandbox.start(target.bin / "psql", "-c", "begin; lock item; commit",
                                  target.conninfo_for(running.pipeline.database))
    wait_for(lambda: running.target_rows("select from pg_locks where not granted"), "the queue")
    running.on_source("update item set note = 'c'")
    wait, _ = wait_of_kind(running, "lock")
    assert wait["blocking_pid"] == pid and wait["behind_pid"] not in (None, pid)
    reader.execute("rollback")
    assert queued.wait(60) == 0
    expect_recovery(running)


@contextlib.contextmanager
def suspended(pids):
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    try:
        yield
    finally:
        for pid in pids:
            os.kill(pid, signal.SIGCONT)


@pytest.mark.parametrize("kind", ["answer", "server"])
def test_a_frozen_target_is_named(running, kind):
    sessions = [pid for pid, in running.target_rows(SESSIONS)]
    postmaster = int((running.pipeline.target.data / "postmaster.pid").read_text().split()[0])
    wait_for(lambda: not running.target_rows("select from pg_stat_activity where application_name ~ 'placer watch'"),
             "the last inquiry to end")
    with suspended(sessions + [postmaster] * (kind == "server")):
        running.on_source(f"update item set note = '{kind}'")
        wait, problem = wait_of_kind(running, kind)
        assert wait["pid"] in sessions and "does not answer" in problem["message"]
    expect_recovery(running)


def test_a_missing_synchronous_standby_is_named(running):
    running.on_target("alter system set synchronous_standby_names = absent; select pg_reload_conf()")
    try:
        running.on_source("update item set note = 'd'")
        assert "synchronous_standby_names" in wait_of_kind(running, "standby")[1]["hint"]
    finally:
        running.on_target("alter system reset synchronous_standby_names; select pg_reload_conf()")
    expect_recovery(running)
