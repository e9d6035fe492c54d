"""DDL and reloads, in their place among the rows."""

import json

import pytest

from harness import Cluster
from harness.mining import Backup


@pytest.fixture(scope="module")
def backup(module_sandbox):
    return Backup(Cluster.source(module_sandbox, settings=["autovacuum = off"]))


def outline(lines):
    return [f"{line['op']} {line['table']}" if "table" in line else line["op"] for line in lines]


def test_each_row_is_decoded_by_the_definition_of_its_moment(backup):
    lines = backup.changes_of("""
        begin; create table a(id int, gone text); insert into a values (1, 'x');
        alter table a drop gone, add b int default 5; insert into a values (2);
        savepoint s; alter table a rename b to never; insert into a values (3); rollback to s;
        insert into a values (4); alter table a rename to z; commit""")
    assert outline(lines) == ["ddl", "insert a", "ddl", "insert a", "insert a", "ddl"]
    assert [line["new"] for line in lines if "new" in line] == [
        {"id": "1", "gone": "x"}, {"id": "2", "b": "5"}, {"id": "4", "b": "5"}]


def test_a_rewrite_is_empty_then_ddl_then_rows(backup):
    backup.source.sql("create table r(id int, body text); alter table r alter body set storage external;"
                      "insert into r values (1, repeat('x', 9000)), (2, 'y')")
    lines = backup.changes_of("alter table r alter id type numeric using id / 4.0")
    assert outline(lines)[:4] == ["empty r", "ddl", "reload r", "reload r"]
    assert [(float(line["new"]["id"]), line["new"]["body"]) for line in lines[2:4]] == [(0.25, "x" * 9000), (0.5, "y")]


def test_each_of_two_rewrites_empties_the_table(backup):
    lines = backup.changes_of("begin; alter table r alter id type text; alter table r add x real default random(); end")
    assert [step for step in outline(lines) if step != "ddl"] == ["empty r", "reload r", "reload r"] * 2


@pytest.mark.parametrize("memory_limit", ["256MB", "64kB"])
def test_every_partition_is_emptied_before_their_parent_changes(backup, memory_limit):
    backup.source.sql("drop table if exists p; create table p(id int, v int) partition by range (id);" + "".join(
        f"create table p{n} partition of p for values from ({n}0000) to ({n}9999);" for n in range(4)) +
        "insert into p select n * 10000 + i from unnest('{0,1,3}'::int[]) n, generate_series(1, 6000) i")
    steps = outline(backup.changes_of("alter table p alter v type bigint", "--memory-limit", memory_limit))
    assert steps[:4] == ["empty p0", "empty p1", "empty p3", "ddl"]
    assert [step for step in steps[4:] if step != "ddl"] == [f"reload p{n}" for n in (0, 1, 3) for _ in range(6000)]


def test_moving_rows_changes_nothing(backup):
    backup.source.sql("create index r_id on r (id)")
    lines = backup.changes_of("vacuum full r; cluster r using r_id; vacuum full pg_class; delete from r where false")
    assert set(outline(lines)) <= {"ddl"}


def test_a_refresh_reloads_or_just_empties_a_materialized_view(backup):
    backup.source.sql("create table base(id int); create materialized view m as select * from base")
    lines = backup.changes_of("insert into base values (1); refresh materialized view m; vacuum full m;"
                              "truncate base; refresh materialized view m")
    assert [step for step in outline(lines) if step != "ddl"] == [
        "insert base", "empty m", "reload m", "truncate base", "empty m"]


def test_a_table_that_becomes_logged_is_reloaded(backup):
    backup.source.sql("create unlogged table u(id int); insert into u values (1)")
    assert [step for step in outline(backup.changes_of("alter table u set logged")) if step != "ddl"] == [
        "empty u", "reload u"]


def test_the_ddl_trigger_texts_join_the_ddl_entries(backup):
    def note(name, early):
        body = json.dumps({"changes": [{"kind": "view", "after": {"schema": "public", "name": name}}], "early": early})
        return f"insert into placer.ddl values ('{body}'); delete from placer.ddl;"

    backup.source.sql("create schema placer; create table placer.ddl(body text)")
    lines = backup.changes_of(f"begin; {note('early', True)} alter table u alter id type bigint; {note('late', False)}"
                              "insert into u values (2); commit")
    assert outline(lines) == ["empty u", "ddl", "reload u", "ddl", "insert u"]
    assert [change["after"]["name"] for change in lines[1]["changes"]] == ["u", "early"]
    assert lines[3]["changes"][-1]["after"]["name"] == "late"
