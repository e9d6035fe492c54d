"""Until cut-over a target holds the source's values and runs none of its automation. Then it is the real thing."""

import psycopg2
import pytest

from harness import Cluster, Pipeline
from harness.schemas import assert_same_schema, not_carried
from harness.servers import PG_VERSION
from harness.waiting import wait_for

NOTE = """create table audit (id uuid primary key default gen_random_uuid(), what text);
    create function note() returns trigger language plpgsql
        as $$begin insert into public.audit (what) values (tg_name); return new; end$$;"""
SLUG = "create or replace function slug(text) returns text immutable language sql as $$select {}$$;"


def follow(feed):
    feed.catch_up()
    feed.assert_equal()
    assert not_carried(feed.target) == {}


def cut_over(feed, *words):
    """What differs afterwards, by object."""
    return {item["object"]: item["reason"] for item in feed.home.json("cutover", "main", "--yes", *words)["differs"]}


def kind_of(server, name):
    return server.value("select relkind from pg_class where oid = %s::regclass", [name])


def test_triggers_and_rules_fire_for_apply_only_if_they_are_the_targets_own(feed):
    automation = """
        create table {0} (id int primary key, n int) partition by range (id);
        create table {0}_low partition of {0} for values from (0) to (10);
        create table {0}_high partition of {0} for values from (10) to (20);
        create trigger a after insert or update on {0} for each row execute function note();
        create trigger "r; x" after insert on {0} for each row execute function note();
        create trigger gone after insert on {0} for each row execute function note();
        alter table {0} enable always trigger a, enable replica trigger "r; x", enable always trigger gone;
        alter table {0}_high disable trigger a;
        create table {0}_plain (id int primary key);
        create rule logs as on update to {0}_plain do also insert into audit (what) values ('rule');
        alter table {0}_plain enable always rule logs;"""
    rows = """insert into {0} values (1, 1), (11, 1); update {0} set n = 2;
              insert into {0}_plain values (1); update {0}_plain set id = 2;"""
    feed.shipper.run("ddl-trigger", "install")
    feed.source.sql(NOTE + automation.format("loaded") + """
        create function note_ddl() returns event_trigger language plpgsql
            as $$begin insert into public.audit (what) values (tg_tag); end$$;
        create event trigger watch on ddl_command_end execute function note_ddl();
        alter event trigger watch enable always""")
    feed.set_up()
    feed.source.sql(automation.format("streamed") + rows.format("loaded") + rows.format("streamed") + """
        create table loaded_more partition of loaded for values from (20) to (30); insert into loaded values (21);
        drop trigger gone on loaded; alter rule logs on loaded_plain rename to writes;
        create trigger gone after insert on loaded for each row execute function note();
        alter table streamed enable trigger gone; alter table streamed_plain rename to renamed;
        create trigger a before insert on renamed for each row execute function note();
        create trigger b before insert on renamed for each row execute function note();
        alter table renamed enable always trigger a""")
    follow(feed)
    feed.source.sql("""begin; alter trigger a on renamed rename to c; alter trigger b on renamed rename to a;
                       alter trigger c on renamed rename to b; commit""")
    feed.target.sql("""set session_replication_role = replica;
                       create trigger own before insert on renamed for each row execute function note();
                       alter table renamed enable replica trigger own""")
    feed.source.sql("insert into renamed values (5)")
    feed.catch_up()
    assert feed.target.rows("delete from audit where what = 'own' returning what") == [("own",)]
    feed.target.sql("set session_replication_role = replica; drop trigger own on renamed")

    assert "event trigger watch" in feed.home.json("cutover", "main", "--check")["held"]
    assert cut_over(feed) == {}
    feed.assert_equal()
    assert_same_schema(feed.source, feed.target)


def test_old_rows_that_break_a_check_stop_no_load_rewrite_or_update(feed):
    tables = """
        create domain {0}_amount as int;
        create table {0} (id int primary key, n int, a {0}_amount, list {0}_amount[],
                          due timestamptz constraint soon check (due > now() - current_setting('app.age')::interval),
                          code text constraint known check (slug(code) = code)) partition by range (id);
        create table {0}_part partition of {0} for values from (0) to (10);
        alter table {0} replica identity full; alter table {0}_part replica identity full;
        set app.age = '100 years'; insert into {0} values (1, -5, -5, '{{-5}}', '2000-01-01', 'a b');
        alter table {0} add constraint positive check (n > 0 or n = -100) not valid;
        comment on constraint positive on {0} is 'since last year';
        alter domain {0}_amount add constraint positive check (value > 0) not valid;
        create table {0}_fee (id int primary key, n int, a {0}_amount, at timestamptz);
        insert into {0}_fee values (1, -5, null, now() + interval '0.2 s');
        alter table {0}_fee add check (at > now() - interval '1 s'), add constraint later check (id > 0) not valid;
        alter table {0}_fee alter at drop not null, add check (n > 0) not valid;"""
    feed.shipper.run("ddl-trigger", "install")
    feed.source.sql(SLUG.format("$1") + tables.format("loaded") + "select pg_sleep(1.2)")
    feed.set_up()
    feed.source.sql(tables.format("streamed") + SLUG.format("replace($1, ' ', '-')") + "select pg_sleep(1.2)")
    feed.source.sql("set app.age = '100 years';" + "".join(
        f"""alter table {name}_fee alter id type bigint; alter table {name}_fee validate constraint later;
            alter table {name}_fee rename n to amount; alter table {name}_fee rename constraint later to checked;
            update {name} set n = 1, code = 'a-b';
            create table {name}_more (like {name} including all);
            alter table {name} attach partition {name}_more for values from (10) to (20);"""
        for name in ("loaded", "streamed")))
    follow(feed)
    feed.home.run("instantiate", "main", "--reload", "--yes")
    follow(feed)
    for refused in "insert into loaded_fee values (2, -1)", "select (-1)::streamed_amount":
        with pytest.raises(psycopg2.errors.CheckViolation):
            feed.target.rows(refused)

    feed.target.sql("alter database app set app.age = '100 years'")
    differs = cut_over(feed)
    assert sorted(differs) == ["the checks of public.loaded_fee", "the checks of public.streamed_fee"]
    assert "loaded_fee_at_check is NOT VALID" in differs["the checks of public.loaded_fee"]
    feed.source.sql("".join(f"""alter table {name}_fee drop constraint {name}_fee_at_check,
                                    add constraint {name}_fee_at_check check (at > now() - interval '1 s') not valid;"""
                            for name in ("loaded", "streamed")))
    assert_same_schema(feed.source, feed.target)


@pytest.mark.skipif(PG_VERSION < 18, reason="NOT NULL can be NOT VALID from PostgreSQL 18")
def test_old_nulls_under_a_not_null_stop_no_rewrite(feed):
    feed.source.sql("""create table fee (id int primary key, n int); insert into fee values (1, null);
                       alter table fee add constraint given not null n not valid""")
    feed.set_up()
    feed.source.sql("alter table fee alter id type bigint")
    follow(feed)
    with pytest.raises(psycopg2.errors.CheckViolation):
        feed.target.rows("insert into fee values (2, null)")
    assert cut_over(feed) == {}
    assert_same_schema(feed.source, feed.target)


PAGES = """
    create table {0} (title text, s text generated always as (slug(title)) stored not null,
                      id int generated always as identity (start 5) primary key, n serial,
                      twice int generated always as (n * 2) stored, body text collate "C" default 'x',
                      check (body <> ''), up text generated always as (upper(body)) stored,
                      unique (s, n) with (fillfactor = 50));
    create index on {0} (up) where n > 0; alter table {0} cluster on {0}_pkey, alter body set storage external;
    comment on column {0}.s is 'for links'; grant select (s) on {0} to public;
    create table {0}_link (id int primary key references {0} on delete cascade);
    create view {0}_view with (security_barrier) as select s, body from {0}; grant select on {0}_view to public;
    create policy shown on {0} using (up <> s); create statistics {0}_stats on s, n from {0};
    create trigger quiet before update of body on {0} for each row
        execute function suppress_redundant_updates_trigger();
    create table {0}_log (id int, title text, s text generated always as (slug(title)) stored, n int, primary key (id))
        partition by range (id);
    create table {0}_log_a partition of {0}_log for values from (0) to (10) partition by range (id);
    create table {0}_log_b partition of {0}_log_a for values from (0) to (5); create index on {0}_log (s, n);
    alter table {0}_log add low text generated always as (lower(title)) stored;
    insert into {0} (title) values ('One Two'); insert into {0}_link values (5);
    insert into {0}_log (id, title) values (1, 'Plain');"""


def test_generated_columns_hold_the_logged_values(feed):
    feed.shipper.run("ddl-trigger", "install")
    feed.source.sql(SLUG.format("lower($1)") + PAGES.format("loaded"))
    feed.set_up()
    feed.source.sql(PAGES.format("streamed") + SLUG.format("replace(lower($1), ' ', '-')") + """
        insert into loaded (title) values ('Three Four'); update streamed set body = 'y';
        alter table loaded rename title to "The Title"; alter table loaded rename s to "a, b";
        create table other (id int primary key, a text generated always as (upper(id::text)) stored,
                            b text generated always as (slug(id::text)) stored);
        insert into other values (1); alter table other alter a drop expression, drop b""")
    follow(feed)
    feed.home.run("instantiate", "main", "--reload", "--table", "public.loaded", "--yes")
    follow(feed)
    assert feed.target.rows('select "a, b" from loaded order by id') == [("one two",), ("three-four",)]
    assert feed.target.value("select attgenerated from pg_attribute where attname = 'twice' limit 1") == "s"

    differs = cut_over(feed)
    assert differs == {"the generated columns of public.loaded": 'column "a, b" has another value in 1 row (id = 5)'}
    feed.source.sql('update loaded set "The Title" = "The Title"')
    feed.assert_equal()
    assert_same_schema(feed.source, feed.target)
    assert feed.target.value("insert into streamed (title) values ('x') returning id") > 5


def test_a_generated_column_has_the_sources_value_under_another_locale(feed):
    feed.source.sql("drop database app; create database app template template0 locale 'C.UTF-8'", database="postgres")
    feed.source.sql("""create table city (folded text generated always as (lower(name)) stored, id int primary key,
                                          name text check (lower(name) !~ '[ÉÅ]'));
                       insert into city (id, name) values (1, 'ÉVORA')""")
    feed.set_up()
    feed.source.sql("insert into city (id, name) values (2, 'ÅRE')")
    follow(feed)
    differs = cut_over(feed)
    assert differs["the generated columns of public.city"].startswith(
        "column folded has another value in 2 rows (id = 1; id = 2); the generated columns now come last")
    assert "NOT VALID" in differs["the checks of public.city"]


VIEWS = """
    create materialized view {0} with (fillfactor = 70) as select id, amount, now() as at from sale group by id;
    create unique index on {0} (id); comment on materialized view {0} is 'all'; grant select on {0} to public;
    comment on column {0}.id is 'of the sale';
    create view {0}_view as select * from {0};
    create materialized view a_{0}_total as select sum(amount) from {0}_view;
    create function {0}_rows() returns setof {0} language sql as 'select * from public.{0}';
    create materialized view {0}_unused as select 1 as one with no data;
    create materialized view {0}_dropped as select * from sale;"""


def test_materialized_views_show_the_sources_rows(feed):
    source, target = feed.source, feed.target
    feed.shipper.run("ddl-trigger", "install")
    source.sql("create table sale (id int primary key, amount int); insert into sale values (1, 10);"
               + VIEWS.format("loaded") + "insert into sale values (2, 5)")
    feed.set_up()
    assert target.rows("table a_loaded_total") == [(10,)]
    source.sql(VIEWS.format("streamed") + "insert into sale values (3, 1); refresh materialized view loaded")
    follow(feed)

    source.sql("""begin; update sale set amount = 2 where id = 3; refresh materialized view concurrently loaded;
                  refresh materialized view concurrently streamed; commit;
                  refresh materialized view concurrently loaded; alter materialized view loaded rename at to made;
                  alter materialized view loaded rename to aside; alter materialized view aside rename to loaded;
                  drop materialized view loaded_dropped, streamed_dropped; alter table sale rename amount to price""")
    follow(feed)
    source.sql("refresh materialized view streamed")
    follow(feed)

    assert feed.home.json("compare", "main")["equal"]
    target.sql("update a_loaded_total set sum = 0")
    assert "public.a_loaded_total" in feed.home.run("compare", "main", expect=1).stdout
    feed.home.run("compare", "main", "--converge", "--yes")
    assert "CREATE MATERIALIZED VIEW public.loaded" in feed.home.run("dump", "main").stdout

    differs = cut_over(feed)
    assert differs["materialized view public.a_loaded_total"] == "the refresh lost 1 row and gained 1 row"
    assert "id = 3" in differs["materialized view public.loaded"] and len(differs) == 4
    assert target.rows("table a_loaded_total") == [(17,)]
    assert target.value("select count(*) from pg_matviews where not ispopulated") == 2
    assert_same_schema(source, target)


def test_a_concurrent_refresh_stops_an_apply_that_has_no_source(feed):
    feed.source.sql("""create table sale (id int primary key); insert into sale values (1);
                       create materialized view sold as table sale; create unique index on sold (id)""")
    feed.set_up()
    feed.home.configure(f"[apply main]\ndatabase = app\ntarget = {feed.target.conninfo}\n")
    feed.source.sql("update sale set id = 2; refresh materialized view concurrently sold")
    assert "Set `source`" in feed.catch_up(expect=1)
    feed.configure()
    follow(feed)
    assert feed.target.rows("table sold") == [(2,)]


def test_without_the_ddl_trigger_a_view_has_its_rows_and_a_reload_brings_its_query(feed):
    feed.source.sql("create table sale (id int primary key); insert into sale values (1)")
    feed.set_up()
    feed.source.sql("create materialized view sold as table sale; insert into sale values (2)")
    feed.catch_up()
    assert feed.target.rows("table sold") == [(1,)]
    assert "--reload --table" in feed.target.value("select remedy from placer.not_carried")
    feed.home.run("instantiate", "main", "--reload", "--table", "public.sold", "--yes")
    follow(feed)
    assert list(cut_over(feed)) == ["materialized view public.sold"]
    assert_same_schema(feed.source, feed.target)


EVERYTHING = NOTE + SLUG.format("lower($1)") + """
    create table pay (id int primary key, n int, who text, s text generated always as (slug(who)) stored);
    insert into pay values (1, -5, 'Ann'); alter table pay add constraint positive check (n > 0) not valid;
    create trigger logs after insert on pay for each row execute function note();
    alter table pay enable always trigger logs;
    create materialized view total as select sum(n) from pay; create view shown as table total;"""
WRITES = "insert into pay values (2, 1, 'Bob'); alter table pay alter id type bigint; refresh materialized view total;"


@pytest.mark.parametrize("how", ["--no-copy", "earlier release"])
def test_a_target_that_has_the_real_objects_is_made_passive(feed, how):
    for server in feed.source, feed.target:
        server.sql(EVERYTHING)
    feed.source.sql("create table other (id int primary key)")
    feed.target.sql("""create table other (id int primary key check (id < 10)); create table seen (id int);
        create function see() returns trigger language plpgsql
            as 'begin insert into public.seen values (1); return new; end';
        create trigger own after insert on pay for each row execute function see();
        alter table pay enable always trigger own; alter table other add check (id <> 5) not valid""")
    feed.shipper.run("build")
    feed.home.run("instantiate", "main", "--no-copy")
    if how == "earlier release":
        # Its refreshes were the target's own.
        feed.target.sql("""alter table pay drop constraint positive; update pay set n = 1;
                           refresh materialized view total; update pay set n = -5;
                           alter table pay add constraint positive check (n > 0) not valid""")
        assert feed.target.value("select to_regclass('placer.held')") is None
    feed.catch_up()
    assert feed.target.rows("table shown") == [(-5,)]
    feed.source.sql("insert into pay values (2, 1, 'Bob')")
    feed.catch_up()
    assert feed.target.rows("select count(*) from audit union all select count(*) from seen") == [(1,), (1,)]
    feed.source.sql("alter table pay alter id type bigint; insert into other values (5)")
    assert "other_id_check" in feed.catch_up(expect=1)
    assert feed.target.rows("select * from pay order by id") == [(1, -5, "Ann", "ann"), (2, 1, "Bob", "bob")]


def test_with_no_source_to_ask_the_status_says_so(feed):
    for server in feed.source, feed.target:
        server.sql(EVERYTHING)
    feed.shipper.run("build")
    feed.home.run("instantiate", "main", "--no-copy")
    feed.home.configure(f"[apply main]\ndatabase = app\ntarget = {feed.target.conninfo}\n")
    feed.catch_up()
    assert list(not_carried(feed.target)) == ["the holding back of triggers, jobs and generated columns"]
    feed.configure()
    feed.source.sql(WRITES)
    follow(feed)


def test_remove_leaves_the_real_objects(feed):
    feed.source.sql(EVERYTHING)
    feed.set_up()
    feed.home.run("remove", "main", "--yes")
    assert_same_schema(feed.source, feed.target)
    assert feed.target.value("select to_regnamespace('placer')") is None


def test_a_cutover_that_fails_or_is_killed_changes_nothing(feed):
    target = feed.target
    feed.source.sql(EVERYTHING)
    feed.set_up()
    reader = target.session()
    reader.execute("begin; table total")
    command = feed.home.start("cutover", "main", "--yes")
    wait_for(lambda: target.value("select count(*) from pg_locks where not granted") == 1, "cutover to wait")
    command.kill()
    reader.execute("commit")
    feed.source.sql(WRITES)
    follow(feed)

    target.sql("create table archive (was total)")
    assert "materialized view public.total" in feed.home.run("cutover", "main", "--yes", expect=1).stderr
    feed.source.sql("insert into pay values (3, 1, 'Cy'); refresh materialized view total")
    feed.catch_up()
    assert target.value("select count(*) from audit") == 2

    assert "still held back" in cut_over(feed, "--force")["materialized view public.total"]
    assert kind_of(target, "total") == "r"
    target.sql("drop table archive; alter table total enable row level security")
    assert "row security" in feed.home.run("cutover", "main", "--yes", expect=1).stderr
    target.sql("alter table total disable row level security")
    assert cut_over(feed) == {}
    assert_same_schema(feed.source, target)


def test_cutover_runs_no_code_that_a_tables_owner_has_added(feed):
    feed.source.sql(EVERYTHING + "create role keeper login; alter table pay owner to keeper")
    feed.target.sql("create role keeper login; create schema own authorization keeper")
    feed.set_up()
    feed.target.sql("""create function own.who() returns text immutable language sql as 'select current_user::text';
        alter table pay add constraint placer_generates_who check (true or row(who, own.who()) is null)""",
                    user="keeper")
    assert "keeper" in feed.home.run("cutover", "main", "--yes", "--force", expect=1).stderr
    assert "keeper" in feed.home.run("remove", "main", "--yes", expect=1).stderr
    assert feed.target.rows("select who from pay") == [("Ann",)]


def test_the_last_apply_to_end_restores_what_both_hold(feed):
    table = NOTE + """create table pay (id int primary key); create trigger logs after insert on pay
                      for each row execute function note(); alter table pay enable always trigger logs"""
    feed.source.sql("create database south")
    for database in "app", "south":
        feed.source.sql(table, database)
    south = Pipeline(feed.sandbox, feed.source, name="south", database="south")
    south.home.configure(f"[apply main]\ndatabase = south\nsource = {feed.source.conninfo_for('south')}\n"
                         f"target = {feed.target.conninfo}\n")
    feed.set_up()
    south.set_up()
    south.home.run("instantiate", "main", "--append")
    cut_over(feed)
    feed.source.sql("insert into pay values (1)", "south")
    south.catch_up()
    assert feed.target.value("select count(*) from audit") == 1
    cut_over(south)
    assert feed.target.value("select tgenabled from pg_trigger where tgname = 'logs'") == "A"


def test_two_way_and_onward(sandbox):
    west, east = Cluster.source(sandbox, "west"), Cluster.source(sandbox, "east")
    far = Cluster.target(sandbox)
    west.sql(EVERYTHING)
    there, onward, back = (Pipeline(sandbox, source, target, name=name) for source, target, name in (
        (west, east, "there"), (east, far, "onward"), (east, west, "back")))
    there.set_up()
    onward.set_up()
    back.shipper.run("build")
    back.home.run("instantiate", "main", "--no-copy")
    west.sql("""insert into pay values (2, 1, 'Bob'); refresh materialized view total;
                alter table pay add constraint small check (id < 1) not valid; alter table pay drop constraint small;
                alter table pay add constraint large check (id > 1) not valid;
                create table late (id int primary key, a text, b text generated always as (lower(a)) stored)""")
    follow(there)
    east.sql("create role clerk login; grant all on pay, audit to clerk")
    east.sql("insert into pay values (3, 1, 'Cy')", user="clerk")
    with pytest.raises(psycopg2.errors.CheckViolation):
        east.rows("insert into pay values (4, -1)")
    for link in back, there, onward:
        follow(link)
    assert west.rows("select s from pay order by id") == [("ann",), ("bob",), ("cy",)]
    assert west.value("select count(*) from audit") == 2 and kind_of(west, "total") == "m"

    assert cut_over(onward, "--force") == {}
    assert far.rows("select tgname, tgenabled from pg_trigger") == [("logs", "A")]
    assert far.rows("select attname from pg_attribute where attgenerated = 's' order by 1") == [("b",), ("s",)]


@pytest.mark.skipif(PG_VERSION != 15, reason="pg_cron is installed for PostgreSQL 15")
def test_pg_crons_jobs_start_at_cut_over(sandbox):
    settings = ["shared_preload_libraries = pg_cron", "cron.database_name = app", "cron.use_background_workers = on"]
    source, target = Cluster.source(sandbox, settings=settings), Cluster.target(sandbox, settings=settings)
    feed = Pipeline(sandbox, source, target)
    schedule = "select cron.schedule('{}', '0 0 31 2 *', 'select 1');"
    active = "select jobname from cron.job where active order by 1"
    source.sql("create extension pg_cron;" + "".join(map(schedule.format, ["loaded", "paused", "dropped"])))
    feed.set_up()
    source.sql(schedule.format("streamed") + schedule.format("resumed") + """select cron.unschedule('dropped');
        update cron.job set active = false where jobname in ('paused', 'resumed');
        update cron.job set active = true where jobname = 'resumed'""")
    feed.catch_up()
    assert target.rows(active) == [] and not_carried(target) == {}
    assert feed.home.json("compare", "main")["equal"]
    assert cut_over(feed) == {}
    assert target.rows(active) == [("loaded",), ("resumed",), ("streamed",)]
    assert target.rows("select tgname from pg_trigger") == source.rows("select tgname from pg_trigger")

    feed.home.run("instantiate", "main", "--no-copy")
    feed.catch_up()
    assert target.rows(active) == []
    source.sql("drop extension pg_cron; create extension pg_cron;" + schedule.format("anew"))
    feed.catch_up()
    assert "cron.alter_job(1, active := true)" in feed.home.run("remove", "main", "--yes").stderr
    assert target.rows("select jobname, active from cron.job") == [("anew", False)]
