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


def test_the_rows_alone_refresh_each_view_after_those_that_it_reads(module_sandbox, servers):
    source, target = servers
    schema = """create table sale (n int); create view step as select 0::bigint as total;
                create materialized view first as table step;
                create materialized view second as select sum(n) as total from sale;
                create or replace view step as table second"""
    restore(source, "ordered", schema, "insert into sale values (7)", "refresh materialized view second",
            "refresh materialized view first")
    rows = module_sandbox.run(module_sandbox.program("placer"), "dump", "--data-only", "--source",
                              source.conninfo_for("ordered")).stdout
    restore(target, "ordered", schema, rows)
    assert target.sql("table first", "ordered") == "7"


def test_a_dump_of_an_apply_equals_its_first_load(copy_of):
    copy = copy_of(SCHEMA + """alter table child replica identity full,
                                   add first text generated always as (left(card, 1)) stored""", """
include = public.child where region = 'north'
transform = rename table public.child to north.kid
transform = rename column public.child.region to area
transform = drop column public.child.card
transform = keep column public.child.first""")
    script = copy.home.run("dump", "main").stdout
    assert "4111" not in script
    restore(copy.target, "dumped", script)
    assert copy.target.contents("dumped") == copy.target.contents(copy.database) == {
        "north.kid": ["id integer, parent integer, area text, first text", "(1,1,north,4)"]}


def test_rows_of_one_table_harm_nothing_else(module_sandbox, servers):
    source, _ = servers
    source.sql("create database shop")
    source.sql("""create sequence ticket; create sequence shared; create table parent(id serial primary key);
                  create table item(id serial, n int default nextval('shared'), parent int references parent);
                  select nextval('ticket'); insert into parent default values; insert into item(parent) values (1)""",
               "shop")

    def dump(*words):
        return module_sandbox.run(module_sandbox.program("placer"), "dump", "--source", source.conninfo_for("shop"),
                                  "--data-only", *words).stdout

    def positions_after(script, position):
        names = "unnest('{ticket,parent_id_seq,shared,item_id_seq}'::regclass[]) name"
        source.sql(f"select setval(name, {position}) from {names};\n{script}", "shop")
        return [value for value, in source.rows(f"select nextval(name) from {names}", database="shop")]

    scripts, whole = [dump("--table", "public.item"), dump("--include", "public.item")], dump()
    for script in scripts:
        assert positions_after(script, 500) == [501, 501, 501, 501]
        assert positions_after(script, 2) == [3, 3, 34, 34]

    source.sql("truncate item, parent", "shop")
    for script, reason in (scripts[0], "no parent (1)"), (whole[:whole.index("CALL pg_temp.advance")], "endif"):
        done = source.run("psql", "-X1f", "-", "-d", source.conninfo_for("shop"), input=script, expect=3)
        assert reason in done.stderr and source.sql("select count(*) from item", "shop") == "0"
    assert positions_after(whole, 2) == [34, 34, 34, 34]


OWNED = """
    create role clerk; create role "o'dd; role"; create role bystander; create table secret(id int);
    create schema desk authorization clerk; grant usage on schema desk to "o'dd; role"; set role clerk;
    create function desk.whoami() returns text language sql security definer as 'select current_user::text';
    revoke all on function desk.whoami from public; grant execute on function desk.whoami to "o'dd; role";
    create table desk.item(id serial, note text); insert into desk.item default values;
    grant select (id) on desk.item to "o'dd; role" with grant option;
    create materialized view desk.made_by as select current_user::text;
    create view desk.peek as table desk.item;
    alter default privileges in schema desk grant select on tables to "o'dd; role";
    set role "o'dd; role"; grant select (id) on desk.item to public;
    reset role; grant select on secret to bystander"""
RIGHTS = """
    select relname, relowner::regrole, relacl, array(select attacl::text from pg_attribute where attrelid = c.oid)
    from pg_class c where relnamespace = 'desk'::regnamespace order by 1;
    select proowner::regrole, proacl from pg_proc where proname = 'whoami';
    select nspowner::regrole, nspacl from pg_namespace where nspname = 'desk';
    select defaclrole::regrole, defaclacl from pg_default_acl; table desk.made_by; select desk.whoami()"""


def test_code_keeps_the_rights_of_its_owner(module_sandbox, servers):
    source, target = servers
    source.sql("create database owned")
    source.sql(OWNED, "owned")
    script = module_sandbox.run(module_sandbox.program("placer"), "dump", "--source", source.conninfo_for("owned"),
                                "--exclude", "public.secret").stdout

    def load(database, *words, user="postgres", expect=0):
        return target.run("psql", "-Xf", "-", *words, "-d", target.conninfo_for(database, user), input=script,
                          expect=expect).stderr

    target.sql("create role loader login; create database plain owner loader")
    assert "trusted_roles=clerk" in load("plain", user="loader", expect=3) and not target.contents("plain")
    assert "could not give table desk.item" in load("plain", "-v", "trusted_roles=other, clerk", user="loader")
    assert target.sql("select proacl from pg_proc where proname = 'whoami'", "plain") == "{loader=X/loader}"

    restore(target, "owned", script)
    assert target.sql(RIGHTS, "owned") == source.sql(RIGHTS, "owned")
    assert target.sql("select desk.whoami(), to_regrole('bystander')", "owned") == "clerk|"

    restore(target, "namesakes", "alter role clerk superuser; create schema desk")
    assert "it is a superuser here" in load("namesakes", expect=3)
    target.sql("alter role clerk nosuperuser")
    load("namesakes")
    assert target.sql("select nspowner::regrole, nspacl from pg_namespace where nspname = 'desk'",
                      "namesakes") == "postgres|"
