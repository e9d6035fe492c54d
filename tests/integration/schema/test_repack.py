"""pg_repack, which swaps a table's file for that of a copy which it has filled."""

import pytest

from harness import wait_for
from harness.schemas import not_carried

WRITES = """\\set id random(1, 3000)
update item set n = n + 1 where id = :id;
delete from item where id = :id + 1;
insert into item values (:id + 1, 0, 'new') on conflict do nothing;
"""


@pytest.fixture
def repacked(feed):
    if not feed.source.rows("select from pg_available_extensions where name = 'pg_repack'"):
        pytest.skip("this server has no pg_repack")
    feed.source.sql("""create extension pg_repack;
        create table item (id int primary key, gone int, n int, body text); create index on item (n);
        insert into item select g, 0, 0, case when g % 100 = 0 then (select string_agg(md5(h::text), '')
            from generate_series(g, g + 300) h) end from generate_series(1, 3000) g;
        alter table item drop gone""")
    return feed


def repack(feed, *words):
    server = "-h", feed.source.sockets, "-U", "postgres", "-d", "app"
    return feed.source.bin / "pg_repack", *server, "--table", "item", *words


def test_a_table_that_is_being_written_stays_equal(repacked, module_sandbox):
    feed = repacked
    feed.shipper.run("ddl-trigger", "install")
    feed.set_up()
    feed.home.run("subscriber", "create", "all")
    writers = module_sandbox.start(*feed.source.pgbench("-n", "-T", 600, "-R", 300, "-f",
                                                        module_sandbox.write("writes.sql", WRITES)))
    wait_for(lambda: feed.source.value("select max(n) from item") > 0, "the writers")
    for words in (), ("--no-order",), ("--only-indexes",):
        module_sandbox.run(*repack(feed, *words))
    writers.stop()
    feed.source.sql("update item set body = body || 'x' where id % 100 = 0")
    feed.catch_up()
    feed.assert_equal()
    assert not_carried(feed.target) == {}
    assert {line["schema"] for line in feed.home.json_lines("poll", "all") if "table" in line} == {"public"}


def test_a_first_load_in_the_middle_leaves_its_objects_out(repacked):
    feed = repacked
    feed.source.sql("""select create_pktype, create_log, create_trigger, enable_trigger from repack.tables
                       where relname = 'public.item' \\gexec""")
    feed.set_up()
    feed.source.sql("update item set n = 1; select repack.repack_drop('item'::regclass, 3)")
    feed.catch_up()
    feed.assert_equal()
    assert feed.target.value("select count(*) from pg_trigger where tgrelid = 'item'::regclass") == 0


def test_a_table_cannot_hide_among_them(repacked):
    feed = repacked
    feed.set_up()
    feed.source.sql("""alter table item rename to table_1; alter table table_1 set schema repack;
        update repack.table_1 set n = 7; alter table repack.table_1 rename to item;
        alter table repack.item set schema public""")
    assert "placer instantiate main" in feed.catch_up(expect=1)
    feed.home.run("instantiate", "main")
    feed.catch_up()
    assert feed.target.rows("select n, count(*) from item group by n") == [(7, 3000)]
