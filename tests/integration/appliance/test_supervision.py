"""One running pipeline, put through an operator's controls in turn."""

import contextlib
import os
import signal
from pathlib import Path

import pytest

from harness import Cluster, Pipeline, wait_for


@pytest.fixture(scope="module")
def running(module_sandbox):
    pipeline = Pipeline(module_sandbox, Cluster.source(module_sandbox), Cluster.target(module_sandbox), live=True)
    pipeline.source.sql("create table t(id serial primary key)")
    pipeline.shipper.run("build")
    pipeline.ship_process, pipeline.process = pipeline.start()
    return pipeline


def insert(pipeline):
    """Commits a row, and returns an SCN just after it once it is in the queue."""
    before = pipeline.home.status()["queue"]["last_scn"]
    pipeline.source.sql("insert into t default values")
    wait_for(lambda: pipeline.home.status()["queue"]["last_scn"] != before, "capture")
    return pipeline.source.value("select pg_current_wal_insert_lsn() - 1")


def workers(process):
    found = {}
    for child in Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split():
        with contextlib.suppress(OSError):  # it has just ended
            found[Path(f"/proc/{child}/comm").read_text().strip()] = int(child)
    return found


def problems(pipeline):
    return {(problem["subject"], problem["kind"]): problem for problem in pipeline.home.status()["problems"]}


def test_an_apply_starts_once_it_is_instantiated(running):
    running.process.wait_for_log('apply main waits for "placer instantiate"')
    assert running.home.status()["applies"]["main"]["state"] == "new"
    assert "placer instantiate main" in running.home.run("pause", "main", expect=1).stderr
    running.home.run("instantiate", "main")
    insert(running)
    running.wait_until_equal()
    assert running.home.run("status", "--check").stdout.startswith("PLACER OK")


def test_a_table_with_no_replica_identity_is_only_a_notice(running):
    running.source.sql("create table journal(line text); insert into journal values ('opened')")
    wait_for(lambda: ("apply main", "warning") in problems(running), "the notice")
    assert "REPLICA IDENTITY FULL" in running.home.run("status").stdout
    assert running.home.run("status", "--check").stdout.startswith("PLACER OK")


def test_pause_holds_changes_back_and_lag_shows_it(running):
    running.home.run("pause", "main")
    insert(running)
    apply = running.home.status()["applies"]["main"]
    assert apply["state"] == "paused" and apply["lag_bytes"] > 0
    assert running.target.value("select count(*) from t") == 1
    assert "apply main: it is paused" in running.home.run("status", "--check", expect=1).stdout
    running.home.run("resume", "main")
    running.wait_until_equal()
    wait_for(lambda: running.home.status()["applies"]["main"]["lag_bytes"] == 0, "no lag")


def test_resume_until_stops_at_an_scn_or_a_time(running):
    running.home.run("pause", "main")
    first = insert(running)
    insert(running)
    moment = running.source.value("select clock_timestamp()::text")
    insert(running)
    for until, rows in (first, 3), (moment, 4):
        running.home.run("resume", "main", "--until", until)
        wait_for(lambda: running.target.value("select count(*) from t") >= rows, "the commits before it")
        running.wait_for_state("stopped")
        assert running.target.value("select count(*) from t") == rows
    assert "has not passed" in running.home.run("resume", "main", "--until", "2999-01-01 00:00", expect=1).stderr
    running.home.run("resume", "main")
    running.wait_until_equal()


def test_a_killed_worker_is_started_again(running):
    killed = workers(running.process)["capture"]
    os.kill(killed, signal.SIGKILL)
    running.process.wait_for_log("capture: error: the worker was killed")
    insert(running)
    running.wait_until_equal()
    wait_for(lambda: running.home.status()["health"] == "ok", "the failure to be forgotten")


def test_an_unreachable_target_is_waited_for_and_shown(running):
    running.target.stop()
    insert(running)
    running.wait_for_state("waiting")
    assert running.home.run("status", "--check", expect=2).stdout.startswith("PLACER CRITICAL - apply main")
    assert running.home.json_lines("top", "--json", "--interval", "100ms")[0]["bottleneck"]["stage"] == "apply main"
    running.target.start()
    running.process.send_signal(signal.SIGHUP)
    running.wait_until_equal()
    running.wait_for_state("running")


def test_sighup_restarts_only_what_changed_and_survives_a_bad_file(running):
    before = workers(running.process)
    running.configure("paralelism = 2")
    running.process.send_signal(signal.SIGHUP)
    running.process.wait_for_log("the old settings stay in force")
    assert workers(running.process)["apply main"] == before["apply main"]
    running.configure("exclude = public.t on delete")
    running.process.send_signal(signal.SIGHUP)
    wait_for(lambda: workers(running.process).get("apply main") not in (None, before["apply main"]), "its new worker")
    running.source.sql("delete from t; insert into t values (100)")
    wait_for(lambda: running.target.value("select count(*) from t where id = 100"), "the insert")
    assert running.target.value("select count(*) from t") > 1
    assert workers(running.process)["capture"] == before["capture"]


@pytest.mark.slow
def test_a_second_copy_is_refused(running):
    assert f"process {running.process.pid}," in running.home.run("run", expect=1).stderr


def test_remove_takes_the_traces_away_and_leaves_the_rows(running):
    traces = "select count(*) from pg_namespace where nspname = 'placer'"
    assert "would remove" in running.home.run("remove", "main", "--dry-run").stdout
    assert running.target.value(traces) == 1
    running.home.run("remove", "main")
    assert running.target.value(traces) == 0
    assert running.target.value("select count(*) from t") > 1
    assert running.home.status()["applies"]["main"]["state"] == "new"


def test_sigterm_stops_every_worker(running):
    children = workers(running.process).values()
    assert running.process.stop() == 0
    assert not any(Path(f"/proc/{child}").exists() for child in children)
    assert problems(running)["placer", "not_running"]["severity"] == "critical"


def test_once_exits_1_and_names_what_is_stuck(pipeline):
    pipeline.source.sql("create table t(id int primary key); ")
    pipeline.set_up()
    pipeline.target.sql("alter table t add check (id < 5)")
    pipeline.source.sql("insert into t values (7)")
    assert "stuck: apply main" in pipeline.catch_up(expect=1)
    apply = pipeline.home.status()["applies"]["main"]
    assert apply["state"] == "failed" and "t_id_check" in apply["problem"]["message"]
    pipeline.home.configure("")
    assert "still holds the queue" in pipeline.home.run("status").stdout
    pipeline.home.run("remove", "main")
    assert pipeline.home.status()["applies"] == {}


def test_check_says_unknown_when_it_cannot_read_the_home(sandbox):
    answer = sandbox.run(sandbox.program("placer"), "status", "--check", "-D", "nowhere", expect=3)
    assert answer.stdout.startswith("PLACER UNKNOWN")
