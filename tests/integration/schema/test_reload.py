"""A reload while the apply is behind DDL loses none of it, and keeps what only the target has."""

import pytest

from harness import wait_for
from harness.schemas import not_carried

LINK = """create table link (a int primary key, w int not null default 1, v int, constraint small check (a < 10));
          create unique index link_w on link (w); create index link_v on link (v); insert into link values (1, 1, 1);
          create table gone (id int primary key); create type mood as enum ('sad');"""
LOOSEN = """alter table link alter w drop not null, alter w set default 2, drop constraint small, alter v set not null;
            drop index link_w; alter index link_v rename to link_by_v;
            alter table link add constraint small check (a < 100); alter table link replica identity full;
            drop table gone; alter type mood add value 'glad';"""
DEFINITION = """select pg_get_indexdef(indexrelid) from pg_index where indrelid = 'link'::regclass
    union all select conname || pg_get_constraintdef(oid) from pg_constraint
        where conrelid = 'link'::regclass and contype <> 'n'
    union all select concat(column_name, is_nullable, column_default) from information_schema.columns
        where table_name = 'link'
    union all select relreplident::text from pg_class where oid = 'link'::regclass
    union all select enumlabel::text from pg_enum order by 1"""
ONE_TABLE, EVERYTHING = ("--reload", "--table", "public.link"), ("--reload",)


def fall_behind(feed, script, captured):
    feed.home.run("pause", "main")
    feed.source.sql(script)
    if captured:
        feed.catch_up()
    feed.home.run("resume", "main")


@pytest.mark.parametrize("words, captured", [(ONE_TABLE, False), (ONE_TABLE, True), (EVERYTHING, False),
                                             (EVERYTHING, True)])
def test_the_ddl_that_a_reload_overtakes_is_still_carried(feed, words, captured):
    feed.source.sql(LINK)
    feed.set_up()
    feed.target.sql("create index own on link (v, w); create view report as select a from link")
    fall_behind(feed, LOOSEN + "insert into link values (50, 1, 1), (51, null, 1)", captured)
    feed.home.run("instantiate", "main", *words)
    feed.source.sql("insert into link values (52, 1, 1), (53, null, 1)")
    feed.catch_up()
    feed.assert_equal()
    assert feed.target.value("select count(*) from report") == 5
    feed.target.sql("drop index own")
    assert feed.target.rows(DEFINITION) == feed.source.rows(DEFINITION)
    assert not_carried(feed.target) == {}


def test_a_reload_keeps_the_targets_own_constraint(feed):
    feed.source.sql(LINK)
    feed.set_up()
    feed.target.sql("alter table link add constraint own check (v < 5)")
    feed.source.sql("insert into link values (2, 2, 9)")
    with feed.target.session() as lock:
        lock.execute("begin; lock link")
        load = feed.home.start("instantiate", "main", *ONE_TABLE)
        wait_for(lambda: feed.target.value("select count(*) from pg_locks where not granted"), "the load")
        feed.catch_up(expect=None)
        lock.execute("commit")
    assert load.wait() == 1
    assert feed.target.value("select count(*) from pg_constraint where conname = 'own'") == 1


def test_a_reload_of_everything_takes_a_renamed_table_along(feed):
    feed.source.sql(LINK)
    feed.set_up()
    fall_behind(feed, "alter table gone rename to kept; insert into kept values (1)", captured=True)
    feed.home.run("instantiate", "main", *EVERYTHING)
    feed.catch_up()
    feed.assert_equal()
    assert feed.target.value("select count(*) from pg_index where indrelid = 'kept'::regclass") == 1


def test_a_reload_after_lost_ddl_lists_the_tables_that_differ(feed):
    feed.source.sql(LINK)
    feed.set_up()
    feed.source.sql("drop index link_w")
    feed.target.sql("delete from placer.apply")
    feed.home.run("instantiate", "main", *EVERYTHING)
    assert list(not_carried(feed.target)) == ["the definition of table public.link"]
    feed.target.sql("drop table link cascade")
    feed.home.run("instantiate", "main")
    assert feed.target.rows(DEFINITION) == feed.source.rows(DEFINITION)
    assert not_carried(feed.target) == {}


def test_a_table_is_not_made_again_without_the_targets_row_security(feed):
    feed.source.sql(LINK)
    feed.set_up()
    feed.target.sql("alter table link enable row level security")
    feed.source.sql("alter table link add x int")
    assert "would lose the row security" in feed.home.run("instantiate", "main", *ONE_TABLE, expect=1).stderr
    feed.catch_up()
    feed.assert_equal()


def test_a_reload_unlists_only_what_it_has_carried(feed):
    function = "create or replace function {}() returns int language sql as 'select {}';"
    feed.source.sql(function.format("old", 1) + """
        create table kept (id int primary key, n int); create table remade (id int primary key, n int);
        create trigger quiet before update on kept for each row execute function suppress_redundant_updates_trigger();
        alter table kept enable always trigger quiet""")
    feed.set_up()
    feed.source.sql(function.format("old", 2) + function.format("new", 1) + """
        alter table kept disable trigger quiet, alter n set default old(); create view unwanted as select 1;
        alter table remade alter n set default old(), add constraint small check (n < old());
        create policy shown on kept using (true)""")
    feed.catch_up()
    assert len(not_carried(feed.target)) == 8
    feed.source.sql("alter table remade add more int")
    feed.configure("exclude = public.unwanted")
    feed.home.run("instantiate", "main", *EVERYTHING, "--yes")
    feed.catch_up()
    assert sorted(not_carried(feed.target)) == [
        "function public.old()", "the default of column public.kept.n", "trigger quiet on public.kept"]
