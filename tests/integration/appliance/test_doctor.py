import re

import pytest

from harness import Cluster, Pipeline


@pytest.fixture(scope="module")
def examined(module_sandbox):
    pipeline = Pipeline(module_sandbox, Cluster.source(module_sandbox), Cluster.target(module_sandbox))
    pipeline.source.sql("""
        create extension seg; create extension hstore; create type pair as (a hstore, b seg[]);
        create table "Key less"(a int);
        create table deferred(a int primary key deferrable);
        create table odd(id int primary key, known hstore, nested pair);
        create unlogged table scratch(id int primary key);
        create function storage(internal) returns table_am_handler language internal as 'heap_tableam_handler';
        create access method strange type table handler storage;
        create access method renamed type table handler heap_tableam_handler;
        create table stored(id int primary key) using strange; create table usual(id int primary key) using renamed;
        create table ignored(a seg);
        select lo_create(0);
        create role reader login""")
    pipeline.target.sql("create role writer login")
    return pipeline


def findings(pipeline, severity, expect):
    found = pipeline.home.json("doctor", expect=expect)["findings"]
    return {each["message"]: each.get("remedy") for each in found if each["severity"] == severity}


def remedy_for(found, words):
    matches = [remedy for message, remedy in found.items() if words in message]
    assert len(matches) == 1, found
    return matches[0]


def statements(remedy):
    return "\n".join(re.findall(r"(?:ALTER|GRANT) [^;]*;", remedy))


def test_a_home_with_no_build_fails(examined):
    assert "placer-ship build" in remedy_for(findings(examined, "failure", 1), "no shipper has reached")
    examined.shipper.run("build")
    assert findings(examined, "failure", 0) == {}


def test_only_selected_tables_are_judged_and_the_remedies_work(examined):
    examined.configure("exclude = public.ignored\nexclude = public.no_such")
    warnings = findings(examined, "warning", 0)
    assert "ignored" not in str(warnings)
    assert "drop column public.odd.nested" in remedy_for(warnings, "public.odd.nested (seg): a type")
    assert "pg_dump" in remedy_for(warnings, "large objects")
    assert remedy_for(warnings, "no_such")
    assert statements(remedy_for(warnings, "public.stored (strange): not stored as a heap")) == (
        "ALTER TABLE public.stored SET ACCESS METHOD heap;")
    examined.source.sql(statements(remedy_for(warnings, 'public."Key less", public.deferred: no replica identity')))
    examined.source.sql(statements(remedy_for(warnings, "public.scratch: unlogged")))
    examined.source.sql(statements(remedy_for(findings(examined, "ok", 0), "cannot be undone")))
    assert not re.search("no replica identity|unlogged,|undone", examined.home.run("doctor").stdout)


def test_missing_privileges_come_with_their_grants(examined):
    examined.home.configure(f"[apply main]\ndatabase = app\nsource = {examined.source.conninfo_for(user='reader')}\n"
                            f"target = {examined.target.conninfo_for(user='writer')}\n")
    failures = findings(examined, "failure", 1)
    examined.source.sql(statements(remedy_for(failures, "cannot read all rows")))
    if examined.target.version == 14:
        examined.target.sql("alter role writer superuser")
    else:
        examined.target.sql(statements(remedy_for(failures, "as a replica")))
        examined.target.sql(statements(remedy_for(findings(examined, "failure", 1), "create schemas")))
    assert findings(examined, "failure", 0) == {}


def test_a_source_that_is_another_cluster_fails(examined):
    examined.home.configure(f"[apply main]\ndatabase = app\nsource = {examined.target.conninfo}\n"
                            f"target = {examined.target.conninfo}\n")
    failures = findings(examined, "failure", 1)
    assert remedy_for(failures, "but this home serves")
    assert "wal_level = logical" in remedy_for(failures, "wal_level")


def test_a_home_that_others_can_read_fails(home):
    home.path.chmod(0o755)
    assert "chmod 700" in home.run("doctor", expect=1).stdout
