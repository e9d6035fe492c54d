import json
import re
import subprocess
import urllib.error
import urllib.request

import pytest

from harness import Cluster, Pipeline, free_port, wait_for
from harness.browser import page_dom
from harness.sandbox import ROOT

MARKUP = '<img src=x onerror="document.title=1">$(touch pwned)\\'
TABLE = '"' + MARKUP.replace('"', '""') + '"'


@pytest.fixture(scope="module")
def watched(module_sandbox):
    pipeline = Pipeline(module_sandbox, Cluster.source(module_sandbox), Cluster.target(module_sandbox), live=True)
    pipeline.port, pipeline.alerts = free_port(), module_sandbox.write("alerts", "")
    pipeline.target.conninfo_for = lambda database="app", user="postgres", plain=pipeline.target.conninfo_for: \
        plain(database, user) + " password=sesame"
    pipeline.configure(f"[monitor]\nlisten = 127.0.0.1:{pipeline.port}\ninterval = 250ms\nlag_warning = 2s\n"
                       "alert_command = printf '%s|%s|%s|%s\\n' $PLACER_STATE $PLACER_ALERT \"$PLACER_SUBJECT\" "
                       f"\"$PLACER_MESSAGE\" >>{pipeline.alerts}")
    pipeline.source.sql(f"create table {TABLE}(secret text primary key)")
    pipeline.set_up()
    pipeline.process = pipeline.start()[1]
    pipeline.process.wait_for_log("listening on")
    pipeline.source.sql(f"insert into {TABLE} values ('row-data-1'), ('row-data-2')")
    wait_for(lambda: json.loads(get(pipeline, "/status.json")[1])["applies"]["main"].get("changes") == 2, "the rows")
    return pipeline


def get(pipeline, path, method="GET"):
    request = urllib.request.Request(f"http://127.0.0.1:{pipeline.port}{path}", method=method)
    try:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(request) as answer:
            return answer.status, answer.read().decode()
    except urllib.error.HTTPError as refusal:
        return refusal.code, refusal.read().decode()


def lag_alerts(pipeline):
    return re.findall(r"^(\w+)\|lag\|apply main", pipeline.alerts.read_text(), re.MULTILINE)


def test_metrics_pass_promtool(watched):
    metrics = get(watched, "/metrics")[1]
    subprocess.run(["promtool", "check", "metrics"], input=metrics, text=True, check=True)
    assert 'placer_stage_changes_total{stage="apply",name="main"} 2\n' in metrics
    assert 'placer_stage_state{stage="capture",name="",state="running"} 1\n' in metrics


def test_the_alert_rules_are_valid_and_use_real_metrics(watched):
    rules = ROOT / "appliance/packaging/alerts.yml"
    subprocess.run(["promtool", "check", "rules", rules], check=True)
    served = set(re.findall(r"^placer_\w+", get(watched, "/metrics")[1], re.MULTILINE))
    assert set(re.findall(r"placer_\w+", rules.read_text())) <= served


def test_the_server_is_read_only(watched):
    assert get(watched, "/healthz") == (200, "ok\n")
    assert get(watched, "/status.json", "POST")[0] == 405
    assert get(watched, "/../placer.conf")[0] == 404


def test_a_stopped_consumer_fails_the_health_check_and_alerts(watched):
    watched.target.sql(f"insert into {TABLE} values ('row-data-3')")
    watched.source.sql(f"insert into {TABLE} values ('row-data-3')")
    wait_for(lambda: "firing|stopped|apply main|" in watched.alerts.read_text(), "the alert")
    wait_for(lambda: "firing|lag|apply main|" in watched.alerts.read_text(), "the lag alert")
    code, text = get(watched, "/healthz")
    assert code == 503 and "apply main" in text
    assert not list(watched.sandbox.root.glob("**/pwned"))


def test_no_route_shows_row_data_or_secrets(watched):
    for path in "/status.json", "/metrics", "/healthz", "/history.json":
        assert not re.search("row-data|sesame", get(watched, path)[1])
    assert "sesame" not in watched.process.log()


def test_the_page_draws_it_all_and_names_stay_text(watched):
    session = watched.source.session()
    session.execute(f"begin; insert into {TABLE} values ('open'); select txid_current()")
    xid = session.fetchone()[0]
    watched.source.sql("select txid_current()")
    wait_for(lambda: watched.home.status()["capture"]["open_transactions"], "the open transaction")
    dom = page_dom(f"http://127.0.0.1:{watched.port}/")
    assert "<title>placer: critical</title>" in dom
    assert "<img" not in dom and "app.public.&lt;img src=x" in dom
    assert dom.count("<polyline") == 4
    assert f">{xid}</td>" in dom and "Required checkpoint 0/" in dom
    session.execute("rollback")


def test_the_end_of_a_problem_is_announced_once(watched):
    watched.target.sql(f"delete from {TABLE} where secret = 'row-data-3'")
    watched.home.run("pause", "main")
    watched.home.run("resume", "main")
    wait_for(lambda: lag_alerts(watched)[-1] == "resolved", "the end of the alert")
    wait_for(lambda: get(watched, "/healthz")[0] == 200, "health")
    announced = lag_alerts(watched)
    assert announced == ["firing", "resolved"] * (len(announced) // 2)


def test_a_port_in_use_is_a_warning_and_stops_nothing_else(watched, home):
    home.configure(f"[monitor]\nlisten = {watched.port}\n")
    home.start("run").wait_for_log("Address already in use")
    wait_for(lambda: home.status()["capture"]["state"] == "running", "capture")
    wait_for(lambda: home.status()["health"] == "warning", "the warning")
    assert "could not listen" in home.run("status").stdout
