"""The SQL in definitions, run in a second database, must give what the source has."""

import pytest

from harness import PG_VERSION, Cluster
from harness.mining import Backup

BASE = """
    create extension citext; create extension btree_gist; create extension pg_trgm; create extension "uuid-ossp";
    create schema "Odd Schema";
    create type "Odd Schema".mood as enum ('sad', 'it''s fine');
    create type pair as (x int, "Y" text);
    create domain short as varchar(5);
    create sequence "Odd Schema"."a""b";
    create function mine(int) returns int immutable language sql return $1;
    create table parent(id int, k text, unique (id, k));
    create table t(i int, b bigint, n numeric(8, 2), f float8, s text, v varchar(9), c char(3), ok bool, "select" date,
                   at timestamptz, j jsonb, a int[], m "Odd Schema".mood, p pair, d short, e citext, r int4range,
                   u uuid, "ü" text collate "C");
"""
DEFAULTS = {
    "i": "-7", "b": """nextval('"Odd Schema"."a""b"')""", "n": "1.50", "f": "random() * 1e-3", "s": r"'it''s \ here'",
    "v": "'abc'", "c": "'x'::char(3)", "ok": "not false", '"select"': "current_date + 1",
    "at": "current_timestamp(3) - interval '1 day'", "j": """'{"a": [1, null]}'""", "a": "array[]::int[]",
    "m": "'it''s fine'", "p": "row(1, 'y')", "d": "'ab'", "e": "'Mixed'", "r": "int4range(1, 5, '[]')",
    "u": "uuid_generate_v4()", '"ü"': "current_user",
}
CONSTRAINTS = [
    "check (i > 0 and (n <= 10.5 or not ok))", "check (i between -1 and 2 ^ 3) no inherit", "check (b <> -5) not valid",
    "check (v in ('a', 'b') and c not in ('a', 'b') and b in (1, 2) and d in ('x', 'y') and n = any (a))",
    "check (i <> all (a))", r"check (s ~ '^\d+$' and v like 'a%' and c <> 'x')",
    "check (s is not null and ok is not true and i is distinct from b)", "check (coalesce(i, b, 0) < greatest(n, f))",
    "check (case when i > 1 then 'a' else s end <> '')", "check (case i when 1 then ok when 2 then false end)",
    "check (nullif(s, '') collate \"C\" > 'a')", "check ((p).\"Y\" <> '' and a[1] > 0 and cardinality(a[2:]) < 3)",
    "check (m > 'sad' and e = 'x' and s::int > 0 and s::varchar(3) <> '' and s::short <> 'q')",
    "check (j ->> 'k' = 'v' and j ? 'k' and - i < 0)", "check (num_nonnulls(i, s) = 1 and num_nulls(variadic a) = 0)",
    "check (make_interval(days => i) > '1 day' and \"select\" > '2020-01-01')", "check (p is null or tableoid > 0)",
    "check (trim(v) <> trim(leading 'x' from s) and trim(trailing from s) <> substring(s from 2 for 3))",
    "check (extract(year from at at time zone 'UTC') > position('a' in overlay(s placing 'b' from 1)))",
    "check (i between 1 and 5 and (b not between 1 and 5 or (at, at) overlaps (at, at)) and s is normalized)",
    "check (normalize(v, nfkc) is nfd normalized)",
    "primary key (i, \"select\") include (s) with (fillfactor = 70)", "unique (s) deferrable initially deferred",
    "foreign key (i, s) references parent (id, k) match full on update cascade on delete set null not valid",
    "exclude using gist (i with =, r with &&) where (ok)", "exclude (lower(s) desc with =, e with =)",
    *(["unique nulls not distinct (b)", "foreign key (i, s) references parent (id, k) on delete set default (s)"]
      * (PG_VERSION >= 15)),
    *(["unique (b, r without overlaps)", "check (f > 0) not enforced"] * (PG_VERSION >= 18)),
]
INDEXES = [
    "(v, d, a, m)", "(i desc, b nulls first, n desc nulls last) include (s)", "(lower(v), (i + b)) where ok and i > 0",
    "(s text_pattern_ops, s collate \"C\", \"ü\" collate \"default\")", "(v bpchar_ops, e text_ops)", "using hash (u)",
    "using gin (j jsonb_path_ops) with (fastupdate = off)", "using gist (s gist_trgm_ops (siglen = 32))",
    "using gin (to_tsvector('english', s))", "((j ->> 'k') collate \"C\", (lower(\"ü\") collate \"default\"))",
]
PARTITIONS = [
    ("list (s)", "for values in ('a', null, 'it''s')"), ("list (m)", "default"), ("list (ok)", "for values in (true)"),
    ("range (i, at)", "for values from (minvalue, minvalue) to (-5, '2020-01-01 00:00+00')"),
    ("hash (u)", "for values with (modulus 4, remainder 3)"),
]
UNSAFE = ["mine(i) > 0", "current_setting('port') <> s", "nextval('\"Odd Schema\".\"a\"\"b\"') > 0",
          "query_to_xml('select 1', true, true, '') is null"]
PARTITIONED = "".join(f"create table p{at} (like t) partition by {key};" for at, (key, _) in enumerate(PARTITIONS))


@pytest.fixture(scope="module")
def source(module_sandbox):
    return Cluster.source(module_sandbox)


@pytest.fixture(scope="module")
def defined(source):
    """The last definition of each object, by name. Database `copy` has the same tables, without their parts."""
    source.sql("create database copy")
    source.sql(BASE + PARTITIONED, database="copy")
    source.sql(BASE + PARTITIONED)
    lines = Backup(source).changes_of(";".join([
        *(f"alter table t alter {column} set default {sql}" for column, sql in DEFAULTS.items()),
        *(f"alter table t add constraint c{at} {sql}" for at, sql in enumerate(CONSTRAINTS)),
        *(f"alter table t add constraint unsafe{at} check ({sql})" for at, sql in enumerate(UNSAFE)),
        *(f"create index i{at} on t {sql}" for at, sql in enumerate(INDEXES)),
        *(f"create table p{at}_1 partition of p{at} {bound}" for at, (_, bound) in enumerate(PARTITIONS)),
        "alter table t add constraint unknown check (xmlelement(name a, s) is document)",
        "alter domain short add constraint not_empty check (value <> '')"]), "--database", "app")
    return {change["after"]["name"]: change["after"] for line in lines if line["op"] == "ddl"
            for change in line["changes"]}


def assert_same(source, statement, query):
    source.sql(f"set search_path = ''; {statement}", database="copy")
    assert source.value(query, database="copy") == source.value(query) is not None, statement


def test_defaults(source, defined):
    statements = [f"""alter table public.t alter "{column["name"]}" set default {column["default"]["sql"]};"""
                  for column in defined["t"]["columns"]]
    assert_same(source, "".join(statements), """select array_agg(pg_get_expr(adbin, adrelid) order by adnum)
                                                from pg_attrdef where adrelid = 't'::regclass""")


@pytest.mark.parametrize("at", range(len(CONSTRAINTS)), ids=lambda at: CONSTRAINTS[at][:40])
def test_a_constraint(source, defined, at):
    statement = f"alter table public.t add constraint c{at} {defined[f'c{at}']['sql']}"
    assert_same(source, statement, f"select pg_get_constraintdef(oid) from pg_constraint where conname = 'c{at}'")


@pytest.mark.parametrize("at", range(len(INDEXES)), ids=lambda at: INDEXES[at][:40])
def test_an_index(source, defined, at):
    assert_same(source, f"create index i{at} on public.t {defined[f'i{at}']['sql']}",
                f"select pg_get_indexdef('i{at}'::regclass)")


@pytest.mark.parametrize("at", range(len(PARTITIONS)), ids=lambda at: PARTITIONS[at][0])
def test_a_partition_bound(source, defined, at):
    bound = defined[f"p{at}_1"]["partition_bound"]
    assert_same(source, f"create table public.p{at}_1 partition of public.p{at} {bound}",
                f"select pg_get_expr(relpartbound, oid) from pg_class where relname = 'p{at}_1'")


def test_the_check_of_a_domain(source, defined):
    assert_same(source, f"alter domain public.short add constraint not_empty {defined['not_empty']['sql']}",
                "select pg_get_constraintdef(oid) from pg_constraint where conname = 'not_empty'")


@pytest.mark.parametrize("at", range(len(UNSAFE)), ids=lambda at: UNSAFE[at][:12])
def test_what_is_not_safe_to_run_has_text_but_no_sql(defined, at):
    constraint = defined[f"unsafe{at}"]
    assert "sql" not in constraint and sorted(constraint["expression"]) == ["fingerprint", "text"]


def test_what_cannot_be_rendered_has_only_a_fingerprint(defined):
    assert "sql" not in defined["unknown"] and list(defined["unknown"]["expression"]) == ["fingerprint"]
