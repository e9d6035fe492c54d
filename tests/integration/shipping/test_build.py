"""`placer-ship build` and `doctor`: what the source and its role have to offer."""

import json
import re

from harness import Cluster, Sshd, wait_for
from harness.shipping import Site


def findings(site, severity, expect=None):
    report = site.shipper.json("doctor", expect=expect)
    return [finding for finding in report["findings"] if finding["severity"] == severity]


def test_the_remedies_are_all_that_a_plain_role_needs(make_site):
    site = make_site(build=False, live="on")
    site.source.sql('create role "odd; name" login')
    site.set(conninfo=site.source.conninfo_for(user="'odd; name'"))
    assert "GRANT EXECUTE" in site.shipper.run("build", expect=2).stderr
    for finding in findings(site, "failure", expect=1) + findings(site, "warning"):
        if statement := re.search(r"(GRANT EXECUTE|ALTER ROLE).*", finding["remedy"] or ""):
            site.source.sql(statement[0])
    assert findings(site, "failure", expect=0) == []
    site.shipper.run("build")
    site.write()
    site.shipper.run("switch")
    site.shipper.run("status")
    site.assert_all_captured()


def test_later_builds_add_databases_and_leave_the_first_fence(site):
    def databases():
        return json.loads((site.home.path / "source.json").read_text())["databases"]

    first = databases()["app"]
    site.source.sql('create database "Second one"')
    site.shipper.run("build", "--database", "Second one", "--database", "app")
    assert sorted(databases()) == ["Second one", "app"] and databases()["app"] == first
    assert '"absent" does not exist' in site.shipper.run("build", "--database", "absent", expect=1).stderr


def test_a_build_holds_the_logs_until_its_connection_ends(site):
    site.source.sql(f"create database {site.name}")
    site.fill(1)
    blocker = site.source.session(site.name)
    blocker.execute("begin; lock pg_ts_dict")
    build = site.shipper.start("build", "--database", site.name)
    wait_for(lambda: site.source.value("select count(*) from pg_locks where not granted"), "the build to wait")
    name, _ = site.fill(2)
    site.shipper.run("run", "--once")
    assert "under way" in site.shipper.run("retention", "check", name, "--policy", "shipped", expect=1).stderr
    assert build.stop() == 1
    site.shipper.run("retention", "check", name, "--policy", "shipped", "--wait", "90s")
    assert len(list((site.home.path / "builds").iterdir())) == 1
    blocker.execute("rollback")


def test_run_before_any_build_says_so(make_site):
    site = make_site(build=False)
    assert "placer-ship build" in site.shipper.run("run", "--once", expect=1).stderr


def test_doctor_names_each_slip(site):
    site.source.archive_all()
    assert findings(site, "failure", expect=0) == []
    good = dict(site.shipper.source)
    for settings, severity, words in [
            ({"archive_dir": "/nonexistent"}, "failure", "could not open the archive"),
            ({"archive_dir": site.sandbox.folder("empty")}, "warning", "the last log that the source archived"),
            ({"restore_command": "cp /nonexistent/%f %p"}, "failure", "restore_command did not find"),
            ({"hold_for": "absent"}, "warning", '"absent"'),
            ({"state_dir": "/proc/state"}, "failure", "cannot write"),
            ({"conninfo": "host=/nonexistent password=secret"}, "failure", "could not connect")]:
        site.shipper.source = {**good, **settings}
        site.shipper.save()
        found = findings(site, severity)
        assert any(words in finding["message"] and finding["remedy"] for finding in found), found
        assert "secret" not in str(found)


def test_a_source_that_is_set_up_wrongly(sandbox):
    source = Cluster.source(sandbox, settings=["wal_level = replica", "archive_command = 'placer-ship push %p'"])
    site = Site(source, Sshd(sandbox), build=False)
    assert "ALTER SYSTEM SET wal_level = logical" in site.shipper.run("build", expect=2).stderr
    report = site.shipper.run("doctor", expect=1).stdout
    assert "wal_level" in report and "fills pg_wal" in report
