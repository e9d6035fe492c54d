"""DDL that meets something on the target, or comes from a role that must gain nothing by it."""

import pytest

from harness.schemas import not_carried

# It fails any statement that runs it as a superuser.
PROBE = """
create function public.probe(n int) returns int language plpgsql immutable as $$ begin
    if current_setting('is_superuser') = 'on' and current_user = 'postgres' then raise 'ran as a superuser'; end if;
    return n;
end $$;"""


def add_role(feed, name):
    feed.source.sql(f"create role {name} login; grant create on schema public to {name};"
                    f"grant create on database app to {name}")


def test_the_targets_own_views_survive_a_retype_or_are_reported(feed):
    feed.source.sql("create table t (id int primary key, a varchar(5), b int); insert into t values (1, 'x', 2);"
                    "create view stale as select b from t")
    feed.set_up()
    feed.target.sql("""create role analyst; create view report as select id, a from t;
        create view top as select * from report; create view on_b as select b from t;
        alter view report owner to analyst; grant select on top to analyst""")
    feed.source.sql("""alter table t alter a type varchar(9); alter table t alter id type bigint;
        create or replace view stale as select 0 as b; alter table t drop b; insert into t values (2, 'longer')""")
    feed.catch_up()
    feed.assert_equal()
    assert feed.target.value("select viewowner from pg_views where viewname = 'report'") == "analyst"
    assert feed.target.value("select has_table_privilege('analyst', 'top', 'select')")
    assert sorted(not_carried(feed.target)) == ["view public.on_b", "view public.stale"]
    assert "CREATE VIEW public.on_b" in feed.target.value("select remedy from placer.not_carried where object ~ 'on_b'")

    feed.source.sql("drop view stale")
    feed.catch_up()
    assert list(not_carried(feed.target)) == ["view public.on_b"]


def test_unlogged_tables_are_reported_until_they_are_logged(feed):
    feed.source.sql("create unlogged table early (id int primary key); insert into early values (1);"
                    "create table late (id int primary key); insert into late values (1)")
    feed.set_up()
    feed.source.sql("alter table late set unlogged; update late set id = 2")
    feed.catch_up()
    assert sorted(not_carried(feed.target)) == ["the content of table public.early", "the content of table public.late"]
    feed.source.sql("alter table early set logged; alter table late set logged")
    feed.catch_up()
    feed.assert_equal()
    assert not_carried(feed.target) == {}


def test_sequences_stay_ahead_of_every_key_that_the_source_used(feed):
    feed.source.sql("""create table early (id serial); insert into early default values;
        create sequence down increment -5; select nextval('down'); create sequence unused start 7""")
    feed.set_up()
    feed.source.sql("""insert into early select from generate_series(1, 20);
        select nextval('down') from generate_series(1, 50);
        create table undone (id int generated always as identity);
        begin; insert into undone default values; rollback; insert into undone select from generate_series(1, 20);
        create sequence moved; select setval('moved', 500); alter sequence moved rename to renamed;
        create sequence restarted; alter sequence restarted restart 900""")
    feed.catch_up()
    for name in "early_id_seq", "undone_id_seq", "renamed":
        assert feed.target.value("select nextval(%s)", [name]) >= feed.source.value("select nextval(%s)", [name])
    assert feed.target.value("select nextval('down')") <= feed.source.value("select nextval('down')")
    assert feed.target.rows("select nextval('unused'), nextval('restarted')") == [(7, 900)]


def test_ddl_runs_without_jit_where_the_target_has_it_on(feed):
    feed.source.sql("create table t (id int primary key)")
    feed.set_up()
    feed.target.sql("""alter database app set jit = on; create table seen (jit text);
        create function look() returns event_trigger language plpgsql
            as $$ begin insert into public.seen values (current_setting('jit')); end $$;
        create event trigger look on ddl_command_end execute function look(); alter event trigger look enable always""")
    feed.source.sql("alter table t add n int")
    feed.catch_up()
    assert feed.target.rows("select distinct jit from seen") == [("off",)]


def test_a_sequence_goes_back_with_the_sources(feed):
    feed.source.sql("""create table item (id serial primary key); select setval('item_id_seq', 2147483645);
        create sequence lowered; select setval('lowered', 900); create sequence emptied; select setval('emptied', 900);
        create sequence own; select nextval('own')""")
    feed.set_up()
    feed.target.sql("select setval('own', 1000000)")
    feed.source.sql("""insert into item select from generate_series(1, 2);
        alter sequence item_id_seq minvalue -2147483648 restart -2147483648; insert into item default values;
        select setval('lowered', 5); alter sequence emptied restart;
        select nextval('own') from generate_series(1, 40); alter sequence own cache 2""")
    feed.catch_up()
    assert -2147483648 < feed.target.value("insert into item default values returning id") < 0
    assert feed.target.rows("select nextval('lowered'), nextval('emptied'), nextval('own')") == [(6, 1, 1000001)]


def test_a_change_of_type_leaves_no_row_more_open(feed):
    add_role(feed, "reader")
    feed.source.sql("""create table pay (id int primary key, owner text, n int); grant select on pay to reader;
                       insert into pay values (1, 'reader', 1), (2, 'boss', 2)""")
    feed.set_up()
    feed.target.sql("""alter table pay enable row level security; create policy see on pay using (n > 0);
        create policy own on pay as restrictive for select to reader using (owner = current_user);
        create view everyone as select owner from pay; alter default privileges grant select on tables to reader""")
    visible = "set role reader; select id, has_table_privilege('everyone', 'select') from pay"
    feed.source.sql("alter table pay alter owner type varchar(40), alter n type bigint")
    feed.catch_up()
    assert feed.target.sql(visible) == "1|f" and not_carried(feed.target) == {}

    feed.source.sql("alter table pay drop owner")
    assert "policy own on table public.pay hides rows" in feed.catch_up(expect=1)
    assert feed.target.sql(visible) == "1|f"
    feed.target.sql("alter policy own on pay using (id = 1)")
    feed.catch_up()
    assert feed.target.sql("set role reader; select id from pay") == "1"


def test_a_roles_code_never_runs_with_the_applys_rights(feed):
    add_role(feed, "author")
    uses = """create table {0} (id int primary key check (probe(id) > 0),
                            twice int generated always as (probe(2) * id) stored);
        create index on {0} (probe(id)); create domain {0}_domain as int check (probe(value) > 0);
        alter table {0} add d {0}_domain default probe(1);
        create function {0}_fire() returns trigger language plpgsql as 'begin perform public.probe(1); return new; end';
        create trigger fire before insert on {0} for each row execute function {0}_fire();
        alter table {0} enable always trigger fire;
        create materialized view {0}_view as select probe(id) from {0};
        insert into {0} values (1); refresh materialized view {0}_view;"""
    feed.shipper.run("ddl-trigger", "install")
    feed.source.sql(PROBE + uses.format("early"), user="author")
    feed.set_up()
    feed.source.sql(uses.format("late") + "insert into early values (2)", user="author")
    feed.catch_up()
    feed.assert_equal()
    reasons = not_carried(feed.target)
    assert len(reasons) == 8 and all("trusted_roles" in reason for reason in reasons.values()), str(reasons)
    assert feed.target.rows("table early_view union all table late_view") == [(1,), (1,)]


def test_a_trusted_roles_code_is_carried(feed):
    add_role(feed, "trusted")
    feed.shipper.run("ddl-trigger", "install")
    feed.configure("trusted_roles = other, trusted")
    feed.source.sql("create function f(int) returns int immutable return $1; create table a (n int check (f(n) > 0))",
                    user="trusted")
    feed.set_up()
    feed.source.sql("create index on a (f(n))", user="trusted")
    feed.catch_up()
    assert not_carried(feed.target) == {}
    assert feed.target.value("select count(*) from pg_depend where refobjid = 'f'::regproc") == 2


def test_a_role_cannot_take_over_what_only_the_target_has(feed):
    add_role(feed, "namesake")
    feed.shipper.run("ddl-trigger", "install")
    feed.set_up()
    feed.target.sql("create table payroll (n int); create function handler() returns int return 1")
    feed.source.sql("""create table payroll (n int); grant all on payroll to public;
        create function handler() returns int return 2""", user="namesake")
    feed.catch_up()
    assert feed.target.rows("select handler(), has_table_privilege('namesake', 'payroll', 'select')") == [(1, False)]
    assert "function public.handler()" in not_carried(feed.target)


def test_only_the_real_trigger_is_believed(feed):
    add_role(feed, "forger")
    feed.configure("exclude = placer.*")
    feed.set_up()
    forged = """insert into placer.ddl values ('{"changes": [{"kind": "text",
        "after": {"is_superuser": true, "sql": "create table public.forged ()"}}]}')"""
    feed.source.sql("create schema placer; create table placer.ddl (changes text);" + forged, user="forger")
    assert "no superuser" in feed.shipper.run("ddl-trigger", "install", expect=1).stderr
    feed.source.sql("drop schema placer cascade; grant pg_write_all_data to forger")
    assert "--user" in feed.shipper.run("ddl-trigger", "install", "--user", "forger", expect=2).stderr
    feed.shipper.run("ddl-trigger", "install")
    feed.source.sql(forged, user="forger", tolerant=True)
    feed.catch_up()
    assert feed.target.value("select to_regclass('forged')") is None


def test_the_trigger_can_be_installed_again_and_leaves_nothing(feed):
    for action in "remove", "install", "install":
        feed.shipper.run("ddl-trigger", action)
    feed.set_up()
    feed.source.sql("create foreign data wrapper w; create view first as select 1")
    feed.shipper.run("ddl-trigger", "remove")
    feed.source.sql("create view second as select 2")
    feed.catch_up()
    assert sorted(not_carried(feed.target)) == ["foreign-data wrapper w", "view public.second"]
    assert feed.target.value("table first") == 1
    assert feed.source.value("select to_regnamespace('placer') is null and not exists (table pg_event_trigger)")


def test_a_sequence_made_in_an_open_transaction_is_not_lost_to_another_commit(feed):
    feed.source.sql("create table other (id int primary key); create sequence old")
    feed.set_up()
    slow = feed.source.session()
    slow.execute("""begin; create table t (id serial); insert into t select from generate_series(1, 5);
                    select nextval('old'); alter sequence old rename to new; select setval('new', 70)""")
    feed.source.sql("insert into other values (1)")
    slow.execute("commit")
    feed.catch_up()
    assert feed.target.rows("select nextval('t_id_seq') > 5, nextval('new') > 70") == [(True, True)]


def test_a_typed_table_follows_its_type(feed):
    feed.source.sql("create type pair as (id int, a int, b int); create table t of pair (primary key (id));"
                    "insert into t values (1, 2, 3)")
    feed.set_up()
    feed.source.sql("""alter type pair add attribute c text cascade; alter type pair drop attribute a cascade;
        alter type pair rename attribute b to d cascade; alter type pair alter attribute d type bigint cascade;
        update t set c = 'x'""")
    feed.catch_up()
    feed.assert_equal()


def test_the_target_role_needs_no_superuser(feed):
    if feed.target.version < 15:
        pytest.skip("the grant is new in 15")
    add_role(feed, "owner_elsewhere")
    feed.target.sql("""create role writer login; grant set on parameter session_replication_role to writer;
        alter database app owner to writer""")
    feed.shipper.run("ddl-trigger", "install")
    feed.source.sql("create table t (id serial primary key); insert into t default values;"
                    "create view v as table t", user="owner_elsewhere")
    feed.home.configure(f"[apply main]\ndatabase = app\nsource = {feed.source.conninfo}\n"
                        f"target = {feed.target.conninfo_for(user='writer')}\n")
    feed.set_up()
    feed.source.sql("alter table t add n float8 default random(); create table u (id serial primary key);"
                    "insert into u default values", user="owner_elsewhere")
    feed.catch_up()
    feed.assert_equal()
    listed = set(not_carried(feed.target))
    assert listed >= {"view public.v", "the owner of table public.t", "the owner of table public.u"}


@pytest.mark.slow
@pytest.mark.parametrize("early", [True, False], ids=["loaded", "streamed"])
def test_an_extensions_own_rows_arrive_once(feed, early):
    if not feed.source.value("select 1 from pg_available_extensions where name = 'postgis'"):
        pytest.skip("PostGIS is not installed")
    script = """create extension postgis; insert into spatial_ref_sys (srid, auth_name) values (990000, 'ours');
        create table place (id int primary key, at geometry(point, 4326)); create index on place using gist (at);
        insert into place values (1, 'SRID=4326;POINT(1 2)')"""
    feed.shipper.run("ddl-trigger", "install")
    feed.source.sql(script if early else "")
    feed.set_up()
    feed.source.sql("" if early else script)
    feed.catch_up()
    feed.assert_equal()
    assert not_carried(feed.target) == {}
