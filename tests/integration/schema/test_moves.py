"""The load that a stop asks for comes before the DDL that caused the stop. Afterwards the copy is whole, and status
has nothing to say."""

import pytest

SCHEMAS = """create schema live; create table live.item (id serial primary key); insert into live.item values (1);
             create schema next; create table next.item (id serial primary key); insert into next.item values (7);"""
TYPES = "".join(f"create type {name}.mood as enum ('ok'); alter table {name}.item add mood {name}.mood;"
                for name in ("live", "next"))
SWAP = "alter schema live rename to old; alter schema next rename to live"


def stop_and_load(feed, schema, rules, change):
    feed.source.sql(schema)
    feed.configure(rules)
    feed.set_up()
    feed.source.sql(change)
    assert "came under the rules" in feed.catch_up(expect=1)
    feed.home.run("instantiate", "main")
    feed.catch_up()


def rows(feed, table):
    return [row[0] for row in feed.target.rows(f"select id from {table} order by id")]


def lacks(feed):
    return feed.home.status()["applies"]["main"]["not_carried"]


@pytest.mark.parametrize("rules, swap", [
    ("include = live.*", f"begin; {SWAP}; commit"),
    ("include = live.*", f"begin; {SWAP}; alter schema old rename to next; commit"),
    ("include = live.item", f"{SWAP}; drop schema old cascade"),
    ("include = live.*", "drop schema live cascade; alter schema next rename to live"),
    ("include = live.*\ntransform = rename schema live to copy", f"begin; {SWAP}; commit"),
])
def test_a_swap_of_schemas_leaves_the_loaded_table_where_it_is(feed, rules, swap):
    stop_and_load(feed, SCHEMAS, rules, f"{swap}; insert into live.item values (8)")
    feed.source.sql("insert into live.item values (9)")
    feed.catch_up()
    assert rows(feed, "copy.item" if "copy" in rules else "live.item") == [7, 8, 9]
    assert lacks(feed) == []
    feed.home.run("compare", "main")


def test_a_table_that_was_not_loaded_goes_with_its_schema(feed):
    stop_and_load(feed, f"{SCHEMAS} create table next.kept (id int primary key)", "include = l*.*\ninclude = *.kept",
                  "insert into next.kept values (1); alter schema next rename to later;"
                  "insert into later.kept values (2)")
    assert (rows(feed, "later.item"), rows(feed, "later.kept"), lacks(feed)) == ([7], [1, 2], [])
    assert feed.target.value("select to_regnamespace('next')") is None


def test_a_type_that_the_load_has_made_is_not_moved_there_again(feed):
    stop_and_load(feed, SCHEMAS + TYPES, "include = live.*", SWAP)
    feed.source.sql("alter type live.mood add value 'new'; insert into live.item values (8, 'new')")
    feed.catch_up()
    assert (rows(feed, "live.item"), lacks(feed)) == ([7, 8], [])


def test_a_type_that_leaves_a_loaded_table_behind_is_named_with_a_remedy(feed):
    stop_and_load(feed, SCHEMAS + TYPES, "include = live.*", f"begin; {SWAP}; commit")
    lack, = lacks(feed)
    feed.target.sql(lack["remedy"].split("If not, run ")[1].split(" there")[0])
    feed.home.run("instantiate", "main")
    feed.source.sql("alter type live.mood add value 'new'; insert into live.item values (8, 'new')")
    feed.catch_up()
    assert (rows(feed, "live.item"), lacks(feed)) == ([7, 8], [])


def test_a_table_that_comes_back_needs_one_load(feed):
    stop_and_load(feed, SCHEMAS, "include = live.*", """begin; alter table live.item set schema public;
                  insert into item values (2); alter table item set schema live; commit""")
    assert (rows(feed, "live.item"), lacks(feed)) == ([1, 2], [])


@pytest.mark.parametrize("was_applied", [False, True])
def test_so_does_a_partition_that_is_attached_again(feed, was_applied):
    feed.source.sql("""create table whole (id int primary key) partition by range (id);
                       create table part partition of whole for values from (0) to (10)""")
    feed.configure("include = public.whole")
    feed.set_up()
    feed.source.sql("alter table whole detach partition part; insert into part values (1)")
    if was_applied:
        feed.catch_up()
    feed.source.sql("alter table whole attach partition part for values from (0) to (10); insert into whole values (2)")
    feed.catch_up(expect=1)
    feed.home.run("instantiate", "main")
    feed.catch_up()
    assert (rows(feed, "whole"), lacks(feed)) == ([1, 2], [])


def test_a_table_that_is_logged_again_stops_an_apply_that_may_not_empty_it(feed):
    feed.source.sql(SCHEMAS)
    feed.configure("exclude = live.item on truncate")
    feed.set_up()
    feed.source.sql("""insert into live.item values (2); alter table live.item set unlogged;
                       delete from live.item where id = 1; alter table live.item set logged""")
    feed.home.run(*feed.catch_up(expect=1).split('run "placer ')[1].split('"')[0].split())
    feed.catch_up()
    assert (rows(feed, "live.item"), lacks(feed)) == ([2], [])
