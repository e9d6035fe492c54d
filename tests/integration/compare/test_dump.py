import re

from harness import scn

SCHEMA = r"""
    create schema "a b"; create type "a b".mood as enum ('sad', 'it''s ok');
    create table "a b"."t""x"(id int generated always as identity primary key, v text unique, m "a b".mood,
                              twice int generated always as (id * 2) stored, at timestamptz, f float8);
    insert into "a b"."t""x"(v, m, at, f) values
        (E'\'); drop table x; --\n\\q\n:x \\', 'it''s ok', '0044-03-15 BC', 0.1), (null, null, null, 'NaN');
    create table child(id serial primary key, parent int references "a b"."t""x", region text, card text);
    insert into child(parent, region, card) values (1, 'north', '4111'), (2, 'south', '4222');
    create table sale(y int) partition by list (y); create table sale1 partition of sale default;
    insert into sale values (1);
    create table bare(); insert into bare default values;
    create materialized view total as select count(*) from child;
"""


def restore(target, name, *scripts):
    target.sql(f"create database {name}")
    for script in scripts:
        target.sql(script, name)


def test_a_dump_restores_an_equal_database(module_sandbox, servers):
    source, target = servers
    source.sql(SCHEMA)

    def dump(*words, expect=0):
        return module_sandbox.run(module_sandbox.program("placer"), "dump", "--source", source.conninfo, *words,
                                  expect=expect).stdout

    before = source.value("select pg_current_wal_lsn()")
    script = dump()
    assert scn(re.match("-- placer dump as of SCN (.*?),", script)[1]) > scn(before)
    restore(target, "whole", script)
    restore(target, "halves", dump("--schema-only"), dump("--data-only"))
    assert target.contents("whole") == target.contents("halves") == source.contents()
    assert target.sql("select count, nextval('child_id_seq') > 2 from total", "whole") == "2|t"

    restore(target, "part", dump("--include", "public.child where region = 'north'"))
    assert list(target.contents("part")) == ["child"] and target.sql("select id from child", "part") == "1"
    restore(target, "one", dump("--table", '"a b".*'))
    assert list(target.contents("one")) == ['"a b"."t""x"']
    assert dump("--include", "public.child where nothing = 1", expect=2) == dump("main", expect=2) == ""


def test_a_dump_of_an_apply_equals_its_first_load(copy_of):
    copy = copy_of(SCHEMA + """alter table child replica identity full,
                                   add first text generated always as (left(card, 1)) stored""", """
include = public.child where region = 'north'
transform = rename table public.child to north.kid
transform = rename column public.child.region to area
transform = drop column public.child.card""")
    script = copy.home.run("dump", "main").stdout
    assert "4111" not in script
    restore(copy.target, "dumped", script)
    assert copy.target.contents("dumped") == copy.target.contents(copy.database) == {
        "north.kid": ["id integer, parent integer, area text, first text", "(1,1,north,4)"]}
