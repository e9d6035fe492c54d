"""The first load, and later ones."""

import pytest

from harness import PG_VERSION, Cluster, Pipeline, wait_for
from harness.schemas import assert_same_schema, not_carried

SHOP = """
create table customer (id serial primary key, name text, card text check (length(card) < 20));
create table orders (id serial primary key, customer_id int references customer, region text, total int);
create index on orders (region);
insert into customer (name, card) select 'c' || i, i from generate_series(1, 5) i;
insert into orders (customer_id, region, total)
select i % 5 + 1, (array['north', 'south'])[i % 2 + 1], i from generate_series(1, 20) i;"""
MORE = """insert into customer (name) values ('new');
insert into orders (customer_id, region) values (currval('customer_id_seq'), 'north')"""


def instantiate(feed, *words, expect=0):
    return feed.home.run("instantiate", "main", *words, expect=expect)


def state(feed):
    return feed.home.status()["applies"]["main"]["state"]


def test_a_table_with_rows_is_refused_until_told_what_to_do(feed):
    feed.source.sql(SHOP)
    feed.target.sql("create table customer (card text, id bigint primary key, name text, local int default 7);"
                    "insert into customer (id) values (99)")
    feed.shipper.run("build")
    said = instantiate(feed, expect=1).stderr
    assert '"customer" on the target already has rows' in said and "--reload" in said
    assert state(feed) == "new" and feed.target.value("select to_regclass('orders')") is None

    assert 'would empty and load "public"."customer"' in instantiate(feed, "--reload", "--dry-run").stdout
    assert feed.target.value("select id from customer") == 99
    instantiate(feed, "--reload")
    feed.source.sql(MORE)
    feed.catch_up()
    assert feed.target.rows("select id, name, card, 7 from customer order by 1") == \
        feed.source.rows("select *, 7 from customer order by 1")

    instantiate(feed, "--reload", "--table", "public.customer")
    assert feed.target.value("select min(local) from customer") == 7


def test_a_refused_row_fails_the_load_and_the_next_run_carries_on(feed):
    feed.source.sql(SHOP + "create table stock (qty int primary key); insert into stock values (5), (500)")
    feed.target.sql("create table stock (qty int primary key constraint small check (qty < 100))")
    feed.shipper.run("build")
    assert 'violates check constraint "small"' in instantiate(feed, expect=1).stderr
    assert state(feed) == "loading" and feed.target.value("select count(*) from stock") == 0

    feed.target.sql("alter table stock drop constraint small")
    feed.source.sql(MORE + "; insert into stock values (6)")
    assert "carrying on" in instantiate(feed).stderr
    feed.catch_up()
    feed.assert_equal()
    assert "instantiated already" in instantiate(feed).stderr


@pytest.mark.parametrize("meanwhile", [MORE, "alter table customer add born date default '2000-01-01';" + MORE],
                         ids=["rows", "DDL"])
def test_a_killed_load_is_resumed(feed, meanwhile):
    feed.source.sql(SHOP + "create table last (id int primary key references orders); insert into last values (1)")
    feed.target.sql("create table last (id int primary key)")
    feed.shipper.run("build")
    blocker = feed.target.session()
    blocker.execute("begin; lock last in share mode")
    load = feed.home.start("instantiate", "main", "--jobs", "3")
    wait_for(lambda: feed.target.value("select to_regclass('orders')") and
             feed.target.value("select count(*) from placer.snapshot") == 3, "the other tables")
    load.kill_group()
    blocker.execute("rollback")
    copied_by = feed.target.value("select min(xmin::text) from orders")

    feed.source.sql(meanwhile + "; insert into last values (21)")
    instantiate(feed)
    assert (feed.target.value("select min(xmin::text) from orders") == copied_by) == (meanwhile == MORE)
    feed.source.sql(MORE)
    feed.catch_up()
    feed.assert_equal()
    assert feed.target.value("select count(*) from pg_constraint where conname = 'orders_customer_id_fkey'") == 1


def test_a_table_joins_a_running_apply(feed):
    feed.source.sql("create type region as enum ('north', 'south');" + SHOP.replace("region text", "region region")
                    .replace("'south'])", "'south']::region[])"))
    feed.configure("include = public.customer")
    feed.set_up()
    running = feed.home.start("run")
    feed.wait_for_state("running")
    # This order is ahead of its customer on the target, so the foreign key has to wait.
    feed.source.sql(MORE)
    feed.configure("include = public.customer\ninclude = public.orders")
    instantiate(feed, "--table", "public.orders")
    feed.source.sql(MORE + "; update orders set total = 0")
    feed.ship()
    feed.wait_until_equal()
    wait_for(lambda: not_carried(feed.target) == {}, "the foreign key")
    assert_same_schema(feed.source, feed.target)
    assert running.stop() == 0


def test_tables_can_be_loaded_in_stages(feed):
    feed.source.sql(SHOP)
    feed.shipper.run("build")
    assert "matches no table" in instantiate(feed, "--table", "public.order", expect=2).stderr
    instantiate(feed, "--table", "public.customer")
    feed.source.sql(MORE + "; alter table orders add note text")
    feed.catch_up()
    assert list(not_carried(feed.target)) == ["the content of table public.orders"]
    instantiate(feed)
    feed.source.sql(MORE)
    feed.catch_up()
    feed.assert_equal()
    assert not_carried(feed.target) == {}
    assert_same_schema(feed.source, feed.target)


def test_reload_mends_rows_and_catches_up_with_the_structure(feed):
    feed.source.sql(SHOP + "create view names as select name from customer")
    feed.set_up()
    feed.target.sql("update orders set total = -1; delete from orders where id = 3")
    feed.source.sql("create index on orders (total); alter table customer drop card, add born date;" + MORE)
    instantiate(feed, "--reload", "--table", "public.orders", "--table", "public.customer")
    feed.source.sql(MORE)
    feed.catch_up()
    feed.assert_equal()
    assert_same_schema(feed.source, feed.target)


def test_rules_and_transformations_hold_in_the_load_and_in_ddl(feed):
    feed.source.sql(SHOP + """
        create table audit (id int primary key, order_id int references orders);
        create view audited as select * from audit;
        create table visit (id int primary key, date date, since date check (since <= date));""")
    feed.configure("""exclude = public.audit
        transform = rename table public.orders to north.sales
        transform = rename column public.orders.region to area
        transform = rename column public.visit.date to day
        transform = drop column public.customer.card
        transform = add column public.orders.site as 'one'""".replace("        ", ""))
    feed.set_up()
    feed.source.sql(MORE + """;
        alter table orders add number serial, alter region type varchar(9);
        create index by_region on orders (lower(region), total);
        alter table customer alter card type varchar(19), add unique (card), add unique (name);
        alter table audit add note text;""" + MORE.replace("'new'", "'newer'"))
    feed.catch_up()
    assert feed.target.rows("select id, customer_id, area, total, number, site from north.sales order by 1") == \
        feed.source.rows("select *, 'one' from orders order by 1")
    assert feed.target.rows("table customer order by 1") == feed.source.rows("select id, name from customer order by 1")
    indexes = feed.target.sql("select indexname from pg_indexes where schemaname in ('north', 'public') order by 1")
    assert indexes.split() == [
        "by_region", "customer_name_key", "customer_pkey", "orders_pkey", "orders_region_idx", "visit_pkey"]
    assert feed.target.value("select to_regclass('audit') is null and to_regclass('audited') is null")
    assert feed.target.value("select pg_typeof(min(since))::text from visit where day is null") == "date"
    assert not_carried(feed.target) == {}
    assert feed.target.value("insert into north.sales default values returning least(id, number)") > 22


def test_a_source_role_needs_only_to_read_what_is_included(feed):
    feed.source.sql(SHOP + """create table secret (id serial); create role loader login;
        grant select on customer, customer_id_seq to loader""")
    feed.shipper.run("build")
    section = f"[apply main]\ndatabase = app\nsource = {feed.source.conninfo_for(user='loader')}\n" \
              f"target = {feed.target.conninfo}\n"
    feed.home.configure(section)
    assert "pg_read_all_data" in instantiate(feed, expect=1).stderr
    feed.home.configure(section + "include = public.customer\n")
    instantiate(feed)
    assert feed.target.contents() == {"customer": feed.source.contents()["customer"]}


def test_a_large_table_is_copied_in_pieces(feed):
    feed.source.sql("create table wide (id int primary key, filler char(1000)) with (fillfactor = 10);"
                    "insert into wide select i, i from generate_series(1, 4200) i")
    feed.set_up()
    feed.assert_equal()
    assert feed.target.value("select count(distinct xmin::text) from wide") == 2


def test_no_copy_starts_now(feed):
    feed.source.sql(SHOP)
    feed.shipper.run("build")
    assert 'has no table "public"."customer"' in instantiate(feed, "--no-copy", expect=1).stderr
    feed.source.sql(MORE)
    feed.target.sql(feed.source.run("pg_dump", "-d", feed.source.conninfo).stdout)
    instantiate(feed, "--no-copy")
    feed.source.sql(MORE)
    feed.catch_up()
    feed.assert_equal()
    assert feed.target.value("select nextval('orders_id_seq')") > 22


@pytest.mark.parametrize("words", [["--at", "0/1"], ["--no-copy", "--reload"], ["--no-copy", "--at", "noon"],
                                   ["--jobs", "0"]])
def test_options_that_contradict_each_other_are_bad_usage(home, words):
    home.configure("[apply main]\ndatabase = app\ntarget = dbname=unused\n")
    assert words[-2] in home.run("instantiate", "main", *words, expect=2).stderr


def test_a_promoted_clone_starts_at_its_fork(sandbox, source):
    source.sql(SHOP)
    clone = source.standby("clone", ["archive_mode = off"])
    feed = Pipeline(sandbox, source, clone)
    feed.shipper.run("ddl-trigger", "install")
    feed.shipper.run("build")
    straddling = source.session()
    straddling.execute("begin; insert into customer (name) values ('straddles the fork')")
    source.sql(MORE)
    wait_for(lambda: clone.value("select count(*) from orders") == 21, "the clone")
    clone.value("select pg_promote()")
    fork = (clone.data / "pg_wal/00000002.history").read_text().split()[1]
    straddling.execute("commit")
    source.sql("alter table orders add note text; create view v as select 1;" + MORE)

    assert "no changes from before" in instantiate(feed, "--no-copy", "--at", "0/1", expect=1).stderr
    assert "has not reached" in instantiate(feed, "--no-copy", "--at", "FF/0", expect=2).stderr
    instantiate(feed, "--no-copy", "--at", fork)
    feed.catch_up()
    feed.assert_equal()
    assert_same_schema(source, clone)


@pytest.mark.slow
def test_the_servers_may_differ_in_version_encoding_and_settings(sandbox):
    source = Cluster.source(sandbox, initdb=("--wal-segsize=1", "-E", "WIN1251"), settings=[
        "timezone = 'Asia/Kathmandu'", "datestyle = 'SQL, DMY'", "intervalstyle = 'sql_standard'"])
    target = Cluster.target(sandbox, version=15 if PG_VERSION == 18 else 18, settings=[
        "timezone = 'America/St_Johns'", "datestyle = 'Postgres, MDY'"])
    rows = """values (%d, 'да', '2025-03-04 01:30', '2025-03-04 01:30+05:45', '-1 day -2 hours',
               '-92233720368547758.08'),
              (%d, null, '-infinity', '0001-01-01 00:00+00 BC', null, null)"""
    source.sql(f"""create table shift (id int primary key, "да" text, a timestamp, b timestamptz, i interval, m money);
                   insert into shift {rows % (1, 2)};
                   create table plain as select id, "да", a, b from shift""")
    feed = Pipeline(sandbox, source, target)
    feed.set_up()
    source.sql(f"""insert into shift {rows % (3, 4)};
                   alter table shift add "нет" timestamptz default '2025-03-04 01:30+01', add c text default 'да'""")
    feed.catch_up()
    feed.assert_equal()


def test_a_load_takes_along_the_table_that_still_has_its_name(feed):
    feed.source.sql("create table t (id int primary key); insert into t values (1)")
    feed.set_up()
    feed.home.run("pause", "main")
    feed.source.sql("alter table t rename to old; create table t (id int primary key); insert into t values (2)")
    feed.catch_up()
    assert instantiate(feed, "--dry-run").stdout == ""
    instantiate(feed, "--reload", "--table", "public.t")
    feed.home.run("resume", "main")
    feed.catch_up()
    feed.assert_equal()


def test_append_loads_beside_another_sources_rows(feed):
    feed.source.sql("create table t (id int primary key); insert into t values (1)")
    feed.target.sql("create table t (id int primary key); insert into t values (2)")
    feed.shipper.run("build")
    instantiate(feed, "--append")
    assert feed.target.rows("table t order by 1") == [(1,), (2,)]


def test_history_tables_get_the_first_rows(feed):
    feed.source.sql(SHOP)
    feed.configure("mode = history")
    feed.set_up()
    feed.source.sql("delete from orders where id = 1")
    feed.catch_up()
    assert feed.target.rows("select op, count(*) from orders group by 1 order by 1") == [("delete", 1), ("load", 20)]


@pytest.mark.slow
def test_ddl_that_waits_for_the_snapshot_does_not_hang_the_load(feed):
    feed.source.sql("create table big (id int primary key); insert into big select generate_series(1, 999);"
                    "create table small (id int primary key); insert into small values (1)")
    feed.target.sql("create table big (id int primary key)")
    feed.shipper.run("build")
    blocker = feed.target.session()
    blocker.execute("begin; lock big in share mode")
    load = feed.home.start("instantiate", "main", "--jobs", "1")
    waiting = "select count(*) from pg_locks where not granted"
    wait_for(lambda: feed.target.value(waiting), "the load to reach the first table")
    migration = feed.sandbox.start(feed.source.bin / "psql", "-d", feed.source.conninfo, "-c",
                                   "alter table small add n float8 default random()")
    wait_for(lambda: feed.source.value(waiting), "the DDL to wait")
    blocker.execute("rollback")
    assert (load.wait(60), migration.wait(60)) == (0, 0)
    feed.catch_up()
    feed.assert_equal()
