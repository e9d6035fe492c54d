"""DDL as the difference between definitions."""

import random

import pytest

from harness import Cluster
from harness.mining import Backup


@pytest.fixture(scope="module")
def backup(module_sandbox):
    return Backup(Cluster.source(module_sandbox))


def changes_in(lines):
    return [change for line in lines if line["op"] == "ddl" for change in line["changes"]]


def ddl(backup, before, script):
    backup.source.sql(before)
    return changes_in(backup.changes_of(script))


def in_brief(changes):
    return sorted((change["kind"], (change["before"] or {}).get("name", ""), (change["after"] or {}).get("name", ""),
                   *["indirect"] * change.get("indirect", False)) for change in changes)


def test_a_table_with_its_sequence_and_key(backup):
    changes = ddl(backup, "create schema a", """create table a.t(id int generated always as identity primary key,
        name varchar(20) collate "C" not null, tags text[], twice int generated always as (id * 2) stored)
        with (fillfactor = 70)""")
    assert in_brief(changes) == [("constraint", "", "t_pkey"), ("sequence", "", "t_id_seq"), ("table", "", "t")]
    made = {change["kind"]: change["after"] for change in changes}
    table, sequence, owner = made["table"], made["sequence"], made["sequence"]["owner"]
    assert (table["schema"], table["kind"], table["identity"], table["options"]) == ("a", "r", "d", ["fillfactor=70"])
    assert table["columns"] == [
        {"name": "id", "number": 1, "type": "integer", "type_oid": 23, "typmod": -1, "base_type_oid": 23,
         "not_null": True, "identity": "a", "primary_key": True, "replica_key": True},
        {"name": "name", "number": 2, "type": "character varying(20)", "type_oid": 1043, "typmod": 24,
         "base_type_oid": 1043, "collation": '"C"', "collation_oid": 950, "not_null": True, "toastable": True},
        {"name": "tags", "number": 3, "type": "text[]", "type_oid": 1009, "typmod": -1, "base_type_oid": 1009,
         "element_type_oid": 25, "toastable": True},
        {"name": "twice", "number": 4, "type": "integer", "type_oid": 23, "typmod": -1, "base_type_oid": 23,
         "generated": "s", "default": {"sql": "(id * 2)"}}]
    assert (sequence["maximum"], owner["column"], owner["identity"]) == (2 ** 31 - 1, "id", True)


def test_types_are_listed_without_what_comes_with_them(backup):
    changes = ddl(backup, "create schema b", """begin; create type b.e as enum ('z', 'a');
        create type b.r as range (subtype = float8, subtype_diff = float8mi); create type b.c as (x b.e[]);
        create domain b.d as numeric(4, 1) not null default 1; commit; alter type b.e add value 'm' before 'a';
        alter type b.c add attribute y int""")
    assert in_brief(changes) == [*(("type", "", name) for name in "cder"), ("type", "c", "c"), ("type", "e", "e")]
    types = {change["after"]["name"]: change["after"] for change in changes}
    assert [label["label"] for label in types["e"]["labels"]] == ["z", "m", "a"]
    assert [column["type"] for column in types["c"]["columns"]] == ["b.e[]", "integer"]
    assert [types["d"][key] for key in ("base_type", "not_null", "default")] == ["numeric(4,1)", True, {"sql": "1"}]
    assert (types["r"]["subtype_diff"], types["r"]["multirange"]["name"]) == ("float8mi", "r_multirange")


def test_what_names_a_renamed_object_changes_indirectly(backup):
    changes = ddl(backup, """create schema c; create type c.e as enum ('x'); create table c_user(v c.e default 'x');
                             create table c_other(id int)""", "alter schema c rename to c2")
    assert in_brief(changes) == [("schema", "c", "c2"), ("table", "c_user", "c_user", "indirect"),
                                 ("type", "e", "e", "indirect")]
    changes = ddl(backup, "", "alter type c2.e rename value 'x' to 'y'")
    assert changes[1]["indirect"] and changes[1]["after"]["columns"][0]["default"] == {"sql": "'y'::c2.e"}


def test_attaching_a_table_changes_the_ancestors_of_its_partitions(backup):
    changes = ddl(backup, """create table top(k int) partition by list (k);
                             create table mid(k int) partition by list (k);
                             create table leaf partition of mid for values in (1)""",
                  "alter table top attach partition mid for values in (1, 2)")
    leaf = next(change for change in changes if change["after"]["name"] == "leaf")
    assert [parent["name"] for parent in leaf["after"]["parents"]] == ["mid", "top"] and leaf["indirect"]


def test_only_the_net_effect_appears(backup):
    changes = ddl(backup, "create table d1(); create table d2()", """begin; create table passing(id serial);
        alter table d1 rename to d3; alter table d2 rename to d1; alter table d3 rename to d2; drop table passing;
        savepoint s; alter table d1 add undone int; rollback to s; commit""")
    assert in_brief(changes) == [("table", "d1", "d2"), ("table", "d2", "d1")]
    assert [change["after"]["columns"] for change in changes] == [[], []]


def test_upkeep_and_temporary_objects_are_no_ddl(backup):
    assert ddl(backup, "create table kept(id int primary key, body text); create index on kept(body)", """
        create temp table scratch(id serial primary key, check (id > 0)); create type pg_temp.e as enum ('a');
        create function pg_temp.f() returns int language sql return 1; truncate kept; analyze kept; vacuum full kept;
        cluster kept using kept_pkey; reindex table kept; grant select on kept to public; comment on table kept is 'x';
        alter table kept alter body set statistics 5; begin; drop table kept; rollback""") == []


def test_a_column_keeps_the_value_that_it_was_added_with(backup):
    changes = ddl(backup, "create table added(id int primary key); insert into added values (1)", """
        begin; alter table added add at timestamptz default '2020-01-01 00:00+00', add note text default '';
        cluster added using added_pkey; commit; alter table added alter at type text using 'other'""")
    assert [[column.get("missing") for column in change["after"]["columns"]] for change in changes] == [
        [None, "2020-01-01 00:00:00+00", ""], [None, None, ""]]


@pytest.mark.parametrize("rewrite", ["alter id type bigint", "alter n type int using 8", "add r real default random()"])
def test_that_value_ends_with_a_rewrite_that_sends_the_rows_again(backup, rewrite):
    backup.source.sql("""drop table if exists resent; create table resent(id int primary key);
                         insert into resent values (1); vacuum full resent; alter table resent add n int default 7""")
    lines = backup.changes_of(f"alter table resent {rewrite}")
    table = [change["after"] for change in changes_in(lines) if change["kind"] == "table"][-1]
    assert not any("missing" in column for column in table["columns"])
    assert [line["new"]["n"] for line in lines if "new" in line] == [backup.source.value("select n::text from resent")]


def test_an_index_appears_once_it_is_valid(backup):
    backup.source.sql("create table twice(n int); insert into twice values (1), (1)")
    position = backup.position()
    backup.source.sql("create unique index concurrently failed on twice(n); create index concurrently built on twice(n)"
                      "; drop index failed", tolerant=True)
    assert in_brief(changes_in(backup.since(position))) == [("index", "", "built")]


def test_a_fingerprint_shows_a_new_body(backup):
    changes = ddl(backup, """create view v as select 1 as n; create table guarded(n int);
                             create function f(int, text[]) returns int language sql return 1;
                             create policy p on guarded using (n > 0)""",
                  """create or replace view v as select 2 as n; alter policy p on guarded using (n > 1);
                     create or replace function f(int, text[]) returns int language sql return 2""")
    assert in_brief(changes) == [("function", "f", "f"), ("policy", "p", "p"), ("view", "v", "v")]
    assert all(change["before"]["fingerprint"] != change["after"]["fingerprint"] for change in changes)
    assert changes[2]["after"]["arguments"] == "integer, text[]"


def test_members_name_their_extension(backup):
    changes = ddl(backup, "", "create extension hstore; create table labelled(h hstore[])")
    members = [change["after"] for change in changes if change["kind"] in ("type", "function")]
    assert {member.get("extension") for member in members} == {"hstore"}
    assert changes[-1]["after"]["columns"][0]["extension_type"] == "hstore"


def random_statement(choose):
    schema, other = (f"r{choose.randrange(3)}" for _ in range(2))
    table, second = (f"{choose.choice([schema, other])}.t{choose.randrange(3)}" for _ in range(2))
    column, label = f"c{choose.randrange(4)}", f"'l{choose.randrange(3)}'"
    return choose.choice([
        f"create schema {schema}", f"alter schema {schema} rename to {other}", f"create type {schema}.e as enum ('l0')",
        f"alter type {schema}.e rename value {label} to 'l{choose.randrange(3)}'", f"drop type {schema}.e cascade",
        f"alter type {schema}.e set schema {other}", f"create table {table}(c0 serial primary key, c1 int)",
        f"create table {table}(c0 int primary key, c1 int) partition by list (c0)", f"drop table {table} cascade",
        f"create table {table}(c0 int primary key, c1 int)", f"alter table {table} rename to t{choose.randrange(3)}",
        f"alter table {table} set schema {other}", f"alter table {table} add {column} {other}.e default {label}",
        f"alter table {table} drop {column} cascade", f"alter table {table} rename {column} to c{choose.randrange(4)}",
        f"alter table {table} alter {column} type bigint", f"create index on {table}({column}) where c0 > 0",
        f"alter table {table} add foreign key ({column}) references {second}", f"alter table {table} inherit {second}",
        f"alter table {table} attach partition {second} default", f"alter table {table} detach partition {second}",
        f"alter table {table} replica identity using index t{choose.randrange(3)}_pkey",
        f"alter index {table}_pkey rename to t{choose.randrange(3)}_pkey", f"reindex table concurrently {table}",
        f"alter sequence {table}_c0_seq rename to s{choose.randrange(9)}", f"alter table {table} add check (c1 > 0)"])


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 12))])
def test_the_changes_add_up_to_what_a_new_load_sees(source, seed):
    """The drops at the end show each definition as it stands, to the old dictionary and to a new one."""
    choose = random.Random(seed)
    old = Backup(source, "old")
    source.sql(";\n".join(random_statement(choose) for _ in range(1500)), tolerant=True)
    new = Backup(source, "new")
    position = new.position()
    final = changes_in(new.changes_of("drop schema if exists r0, r1, r2 cascade"))
    assert final == changes_in(old.mine("--from", position)) and len(final) > 10

    known = {}
    for change in changes_in(old.mine()):
        key = change["kind"], (change["before"] or change["after"])["oid"]
        assert known.get(key) == change["before"] != change["after"]
        for column in (change["after"] or {}).get("columns", []):
            column.pop("reprinted", None)  # it is about this change, and no part of the definition
        known[key] = change["after"]
    assert not any(known.values())
