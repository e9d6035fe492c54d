"""An apply is bound to its database and its rules: when they change, or a table moves under them, it stops until one
command has brought it into line."""

import re
import shlex

import pytest

from harness.schemas import not_carried

ORDERS = """create table orders (id int primary key, region text, card text); alter table orders replica identity full;
            insert into orders values (1, 'north', 'a'), (2, 'south', 'b');
            create table other (id int primary key); insert into other values (1);"""
PRICES = """create table price (id int primary key); insert into price values (1);
            create table tmp_price (id int primary key); insert into tmp_price values (2), (3);"""


def start(feed, schema, rules=""):
    feed.source.sql(schema)
    feed.configure(rules)
    feed.set_up()


def ids(feed, table):
    return [row[0] for row in feed.target.rows(f"select id from {table} order by id")]


def tables(feed):
    return sorted(row[0] for row in feed.target.rows("select tablename from pg_tables where schemaname = 'public'"))


def follow_hint(feed, log):
    """Runs the load that the log's hint gives."""
    command = re.search(r"""placer (instantiate main( --\w+( '[^']*'| \w+\.\w+)?)*)""", log).group(1)
    feed.home.run(*shlex.split(command))
    feed.catch_up()


@pytest.mark.parametrize("wrong", ["App", "app  # production", "postgres"])
def test_a_changed_database_stops_the_apply_and_loses_nothing(feed, wrong):
    start(feed, ORDERS)
    right = (feed.home.path / "placer.conf").read_text()
    feed.home.configure(right.replace("database = app", f"database = {wrong}"))
    feed.source.sql("insert into other values (2)")
    assert "Put back `database = app`" in feed.catch_up(expect=1)
    feed.home.run("accept", "main", expect=1)
    feed.home.configure(right)
    feed.catch_up()
    feed.assert_equal()


def test_a_mistyped_include_stops_the_apply_and_its_load(feed):
    start(feed, ORDERS, "include = public.orders\ninclude = public.other")
    feed.configure("include = public.ordres\ninclude = public.other")
    feed.source.sql("insert into orders values (3, 'west')")
    assert "`include = public.ordres` is new" in feed.catch_up(expect=1)
    assert "matches no table" in feed.home.run("instantiate", "main", expect=2).stderr
    feed.configure("include =  PUBLIC.Other\ninclude = public.orders")
    feed.catch_up()
    feed.assert_equal()


def test_an_include_may_outlive_its_table_or_come_before_it(feed):
    start(feed, ORDERS, "include = public.orders\ninclude = public.other")
    feed.source.sql("drop table orders; insert into other values (2)")
    feed.catch_up()
    feed.configure("include = public.orders\ninclude = public.other\ninclude = public.next")
    assert "public.next" in feed.home.run("accept", "main", "--dry-run").stdout
    feed.catch_up(expect=1)
    feed.home.run("accept", "main")
    feed.source.sql("create table next (id int primary key); insert into next values (7)")
    feed.catch_up()
    feed.assert_equal()


def test_a_changed_subset_is_loaded_and_other_tables_are_left_alone(feed):
    start(feed, ORDERS, "include = public.other\ninclude = public.orders where region = 'north'")
    feed.configure("include = public.other\ninclude = public.orders where region = 'south'")
    feed.source.sql("delete from orders where id = 1; insert into orders values (3, 'south');"
                    "insert into other values (2)")
    log = feed.catch_up(expect=1)
    assert (ids(feed, "orders"), ids(feed, "other")) == ([1], [1])
    assert feed.home.run("instantiate", "main", "--dry-run").stdout == 'would empty and load "public"."orders"\n'
    follow_hint(feed, log)
    assert (ids(feed, "orders"), ids(feed, "other")) == ([2, 3], [1, 2])


def test_a_table_that_was_excluded_for_a_while_has_no_hole(feed):
    start(feed, ORDERS)
    feed.source.sql("create table late (id int primary key); insert into late values (1)")
    feed.catch_up()
    feed.configure("exclude = public.orders\nexclude = public.late")
    feed.source.sql("delete from orders where id = 1; update late set id = 2; insert into other values (2)")
    feed.catch_up()
    assert (ids(feed, "orders"), ids(feed, "other")) == ([1, 2], [1, 2])
    feed.configure()
    follow_hint(feed, feed.catch_up(expect=1))
    feed.assert_equal()


def test_changed_transformations_make_the_table_again(feed):
    start(feed, ORDERS, "transform = rename table public.other to old_name")
    feed.configure("transform = drop column *.*.card\ntransform = rename table public.other to new_name")
    follow_hint(feed, feed.catch_up(expect=1))
    assert tables(feed) == ["new_name", "orders"]
    assert feed.target.rows("table orders order by id") == [(1, "north"), (2, "south")]
    assert feed.target.value("select count(*) from pg_index where indrelid = 'new_name'::regclass") == 1


def test_an_interrupted_load_remembers_the_stale_tables(feed):
    start(feed, ORDERS, "include = public.orders where region = 'north'")
    feed.target.sql("""create function refuse() returns trigger language plpgsql as 'begin raise exception ''no''; end';
                       create trigger no before insert on orders execute function refuse();
                       alter table orders enable always trigger no""")
    feed.configure("include = public.orders where region = 'south'")
    feed.home.run("instantiate", "main", expect=1)
    feed.target.sql("drop trigger no on orders")
    feed.home.run("instantiate", "main")
    assert ids(feed, "orders") == [2]


def test_rows_that_the_rules_kept_are_not_discarded_unasked(feed):
    kept = "exclude = *.* on delete\ninclude = public.orders where region "
    start(feed, ORDERS, kept + "= 'north'")
    feed.configure(kept + "is not null")
    assert "may hold rows that the source does not" in feed.home.run("instantiate", "main", expect=1).stderr
    feed.home.run("instantiate", "main", "--reload", "--table", "public.orders")
    feed.catch_up()
    assert ids(feed, "orders") == [1, 2]


@pytest.mark.parametrize("rules, swap, left", [
    ("exclude = public.tmp_*", "drop table price; alter table tmp_price rename to price", {}),
    ("exclude = public.tmp_*", "alter table price rename to old; alter table tmp_price rename to price",
     {"old": [1, 5]}),
    ("include = public.price", "alter table price rename to old; alter table tmp_price rename to price",
     {"old": [1, 5]}),
    ("include = public.p*", """alter table price rename to x; alter table tmp_price rename to price;
                               alter table x rename to tmp_price""", {}),
])
def test_a_staging_table_arrives_with_its_rows(feed, rules, swap, left):
    start(feed, PRICES, rules)
    feed.source.sql(f"insert into price values (5); begin; {swap}; commit; insert into price values (4)")
    log = feed.catch_up(expect=1)
    assert ids(feed, "price") == [1, 5]
    follow_hint(feed, log)
    feed.source.sql("update price set id = 6 where id = 2")
    feed.catch_up()
    assert {table: ids(feed, table) for table in tables(feed)} == {"price": [3, 4, 6], **left}
    assert not_carried(feed.target) == {}
    assert "has nothing to accept" in feed.home.run("accept", "main").stderr


def test_a_swap_of_partitioned_tables_arrives_whole(feed):
    family = """create table {0}.sale (id int primary key) partition by range (id);
                create table {0}.low partition of {0}.sale for values from (0) to (100);"""
    start(feed, "create schema stage; create schema old;" + family.format("public") + family.format("stage") +
          "insert into sale values (1); insert into stage.sale values (2)", "include = public.*")
    feed.source.sql("""begin; alter table sale set schema old; alter table low set schema old;
                       alter table stage.sale set schema public; alter table stage.low set schema public; commit;
                       insert into sale values (3)""")
    follow_hint(feed, feed.catch_up(expect=1))
    assert ids(feed, "sale") == [2, 3]


def test_an_attached_partition_is_loaded_or_accepted(feed):
    start(feed, "create table sale (id int, y int, primary key (id, y)) partition by list (y)", "include = public.sale")
    attach = """create table s{0} (y int not null, id int not null); insert into s{0} values ({0}, {0});
                alter table sale attach partition s{0} for values in ({0}); insert into sale values (1{0}, {0})"""
    feed.source.sql(attach.format(3))
    follow_hint(feed, feed.catch_up(expect=1))
    assert ids(feed, "sale") == [3, 13]

    feed.source.sql(attach.format(4))
    feed.catch_up(expect=1)
    feed.home.run("accept", "main")
    feed.catch_up()
    assert ids(feed, "sale") == [3, 13, 14]
    note, = feed.home.status()["applies"]["main"]["not_carried"]
    follow_hint(feed, note["remedy"])
    feed.assert_equal()
    assert not_carried(feed.target) == {}


def test_a_load_that_comes_before_capture_has_the_swap_is_found_out(feed):
    start(feed, PRICES, "exclude = public.tmp_*")
    feed.source.sql("insert into price values (5); drop table price; alter table tmp_price rename to price")
    feed.home.run("instantiate", "main", "--reload", "--table", "public.price")
    follow_hint(feed, feed.catch_up(expect=1))
    feed.assert_equal()


def test_an_exact_exclude_follows_its_table_and_covers_its_successor(feed):
    start(feed, "create table secret (id int primary key); create table plain (id int primary key)",
          "exclude = public.secret")
    feed.source.sql("""alter table secret rename to moved; insert into moved values (1);
                       create table secret (id int primary key); insert into secret values (2)""")
    feed.home.run("instantiate", "main")  # before capture has seen the rename
    feed.catch_up()
    feed.source.sql("alter table secret rename to second; insert into second values (3); insert into plain values (4)")
    feed.home.run("instantiate", "main", "--reload")
    feed.catch_up()
    assert tables(feed) == ["plain"] and ids(feed, "plain") == [4]


def test_an_exclude_that_would_hide_a_swapped_table_stops_the_apply(feed):
    start(feed, PRICES, "exclude = public.tmp_price")
    feed.source.sql("begin; drop table price; alter table tmp_price rename to price; commit")
    log = feed.catch_up(expect=1)
    assert "take that exclude out" in log and ids(feed, "price") == [1]
    feed.configure()
    follow_hint(feed, log)
    feed.assert_equal()


def history(feed, table):
    return feed.target.rows(f"select op, coalesce(new, old) ->> 'id' from {table} order by commit_scn, seq, 2")


def test_a_history_follows_its_table_and_keeps_changes_through_a_load(feed):
    start(feed, ORDERS, "mode = history\ninclude = public.other\ninclude = public.orders where id = 1")
    feed.source.sql("""alter table other rename to thing; insert into thing values (2);
                       alter table thing rename to other; insert into other values (3)""")
    feed.catch_up()
    assert history(feed, "other") + history(feed, "thing") == [("load", "1"), ("insert", "3"), ("insert", "2")]
    feed.source.sql("delete from orders where id = 1")
    feed.configure("mode = history\ninclude = public.other\ninclude = public.orders")
    follow_hint(feed, feed.catch_up(expect=1))
    assert history(feed, "orders") == [("load", "1"), ("delete", "1"), ("load", "2")]


def test_a_rewrite_reaches_a_table_whose_truncates_are_left_out(feed):
    start(feed, """create table price (id int primary key, amount numeric); insert into price values (1, 12);
                   create table tally (amount numeric); insert into tally values (5)""", "exclude = *.* on truncate")
    feed.target.sql("insert into price values (9, 7)")
    feed.source.sql("alter table price alter amount type bigint using amount * 100")
    feed.catch_up()
    assert feed.target.rows("table price order by id") == [(1, 1200), (9, 7)]
    feed.source.sql("alter table tally alter amount type bigint using amount * 100")
    follow_hint(feed, feed.catch_up(expect=1))
    assert feed.target.rows("table tally") == [(500,)]


@pytest.mark.parametrize("key, type", [
    ("add primary key (id)", "bigint"),
    ("add unique (id), replica identity using index price_id_key", "int")], ids=["retyped", "same type"])
def test_a_rewrite_of_the_key_stops_where_the_table_may_not_be_emptied(feed, key, type):
    start(feed, f"""create table price (id int not null, n int unique); insert into price values (1, 1);
                    alter table price {key.replace(", ", "; alter table price ")}""",
          "exclude = *.* on truncate\nconflict = *.* overwrite")
    feed.source.sql("alter table price alter n type bigint")
    feed.catch_up()
    feed.source.sql(f"alter table price alter id type {type} using id * 10")
    log = feed.catch_up(expect=1)
    assert "its keys may have changed" in log
    follow_hint(feed, log)
    assert ids(feed, "price") == [10]

    feed.source.sql("alter table price alter id type numeric, alter n type int using n + 1")
    assert "placer accept main" in feed.catch_up(expect=1)
    feed.home.run("accept", "main", "--yes")
    feed.catch_up()
    assert feed.target.rows("table price") == [(10, 2)]


def test_a_restored_target_is_judged_by_its_own_rules(feed):
    start(feed, ORDERS, "include = public.other")
    rules = feed.target.value("select rules from placer.apply")
    feed.configure()
    feed.home.run("instantiate", "main")
    feed.target.rows("update placer.apply set rules = %s returning 1", [rules])
    feed.target.sql("drop table orders")
    follow_hint(feed, feed.catch_up(expect=1))
    feed.assert_equal()
