"""What one source does to a whole table spares the rows of the table's other writers."""

import re

import pytest

from harness import Cluster
from harness.sites import Sites

STOCK = "create table stock(id int primary key, n int not null, note text); insert into stock values ({0}, {0}0, 'x');"
BOTH = [(1, 10), (2, 20)]
MARK = "transform = add column public.*.site as '{}'"
TWO_WAY = """create table stock(id int primary key, n int); alter table stock replica identity full;
             insert into stock values (1, 10)"""


@pytest.fixture(scope="module")
def server(module_sandbox):
    return Cluster.source(module_sandbox, settings=["track_commit_timestamp = on"])


@pytest.fixture
def hub(module_sandbox, server):
    def make(settings="", north=STOCK.format(1), south=STOCK.format(2)):
        sites = Sites(module_sandbox, server, {"north": north, "south": south, "hub": ""})
        sites.link("north", "hub", settings=settings.format("north"))
        sites.link("south", "hub", "--append", settings=settings.format("south"))
        return sites
    return make


@pytest.fixture
def two_way(module_sandbox, server):
    sites = Sites(module_sandbox, server, {"west": TWO_WAY, "east": TWO_WAY})
    sites.link("west", "east", "--no-copy", settings="conflict = public.* latest")
    sites.link("east", "west", "--no-copy", settings="conflict = public.* latest")
    return sites


def stock(sites, site="hub", columns="id, n", table="stock"):
    return sites.rows(site, f"select {columns} from {table} order by id")


def assert_stops(sites, apply, why):
    log = sites.catch_up(expect=1)
    assert why in log and f"placer accept {apply}" in log
    assert sites.home.json("errors", "list", apply) == []


def accept(sites, apply):
    sites.home.run("accept", apply, "--yes")
    sites.catch_up()


def test_a_truncate_and_a_drop_stop_where_nothing_tells_the_rows_apart(hub):
    sites = hub("on_error = queue")
    sites.sql("north", "begin; truncate stock; insert into stock values (3, 30); commit")
    assert_stops(sites, "north_hub", "was truncated")
    assert stock(sites) == BOTH
    sites.sql("hub", "delete from stock where id = 1")
    accept(sites, "north_hub")
    assert stock(sites) == [(2, 20), (3, 30)]

    sites.sql("north", "drop table stock")
    assert_stops(sites, "north_hub", "was dropped")
    accept(sites, "north_hub")
    assert stock(sites) == [(2, 20), (3, 30)]
    assert sites.rows("hub", "select indisprimary from pg_index where indrelid = 'stock'::regclass") == [(True,)]
    sites.sql("south", "drop table stock")
    sites.catch_up()
    assert sites.rows("hub", "select to_regclass('stock')") == [(None,)]


def test_one_source_does_not_open_the_others_rows(hub):
    sites = hub(north=STOCK.format(1) + """alter table stock enable row level security;
                                           create policy low on stock as restrictive using (n < 15)""")
    guards = "select relrowsecurity, (select count(*) from pg_policy) from pg_class where relname = 'stock'"
    for statement, why, before in (("drop policy low on stock", "lost restrictive policy", (True, 1)),
                                   ("alter table stock disable row level security", "lost its row", (True, 0))):
        sites.sql("north", statement)
        assert_stops(sites, "north_hub", why)
        assert sites.rows("hub", guards) == [before]
        accept(sites, "north_hub")
    assert sites.rows("hub", guards) == [(False, 0)]


def test_a_constant_column_keeps_each_source_to_its_own_rows(hub):
    sites = hub(MARK)
    sites.sql("north", "truncate stock; insert into stock values (3, 30, 'y'); alter table stock alter n type bigint "
                       "using n + 1; alter table stock drop note; alter table stock add size int default 1")
    sites.sql("south", "alter table stock add size int default 2")
    sites.catch_up()
    assert stock(sites, columns="id, n, note, size") == [(2, 20, "x", 2), (3, 31, None, 1)]

    sites.sql("hub", "update stock set n = 0 where id = 3; insert into stock(id, n, site) values (4, 0, 'north')")
    sites.home.run("instantiate", "north_hub", "--reload", "--yes")
    assert stock(sites) == [(2, 20), (3, 31)]
    sites.home.run("compare", "north_hub", "--converge")
    sites.sql("north", "drop table stock")
    sites.catch_up()
    assert stock(sites) == [(2, 20)]


def test_a_rewrite_updates_this_sources_rows_by_key(hub):
    sites = hub(north=STOCK.format(1) + "insert into stock select generate_series(100, 199), 0")
    sites.sql("north", "alter table stock alter n type bigint using n + 1, add token float8 default random()")
    sites.sql("south", "alter table stock alter n type bigint using n + 2")
    sites.catch_up()
    assert stock(sites, columns="id, n, token") == sorted(
        stock(sites, "north", "id, n, token") + stock(sites, "south", "id, n, null"))
    assert stock(sites)[:2] == [(1, 11), (2, 22)]


def test_a_rewrite_stops_if_it_would_cut_the_others_values_or_cannot_find_its_rows(hub):
    table = "create table stock(id int primary key, n numeric); insert into stock values ({}, {});"
    visit = "create table visit(n int); alter table visit replica identity full; insert into visit values (1)"
    sites = hub(north=table.format(1, 1) + visit, south=table.format(2, 2.5) + visit)
    sites.sql("north", "alter table stock alter n type int")
    assert_stops(sites, "north_hub", "not every value on the target fits")
    assert stock(sites) == [(1, 1), (2, 2.5)]
    sites.sql("south", "update stock set n = 2")
    sites.catch_up(expect=None)
    sites.catch_up()
    assert stock(sites) == [(1, 1), (2, 2)]

    sites.sql("north", "alter table visit alter n type bigint")
    assert_stops(sites, "north_hub", "was rewritten")
    accept(sites, "north_hub")
    assert sites.rows("hub", "select n from visit") == [(1,), (1,)]


def test_a_rewrite_that_changes_keys_does_not_take_another_sources_rows_for_its_own(hub):
    sites = hub()
    sites.sql("north", "alter table stock alter id type bigint")
    sites.catch_up()
    sites.sql("north", "alter table stock alter id type bigint using id * 2")
    assert_stops(sites, "north_hub", "If their keys have changed")
    assert stock(sites) == BOTH
    sites.sql("hub", "delete from stock where id = 1")
    sites.sql("north", "update stock set id = 3")
    sites.sql("south", "update stock set id = 4")
    sites.catch_up(expect=1)
    sites.home.run("instantiate", "north_hub", "--reload", "--append", "--table", "public.stock", "--yes")
    sites.catch_up()
    assert stock(sites) == [(3, 10), (4, 20)]


@pytest.mark.parametrize("change, rows", [("id type bigint using id * 10", [(2, 20), (10, 10)]),
                                          ("n type int using n + 1", [(1, 11), (2, 20)])], ids=["key", "same type"])
def test_a_conflict_line_hides_no_value_that_a_rewrite_has_changed(hub, change, rows):
    sites = hub("conflict = public.* overwrite")
    sites.sql("north", f"alter table stock alter {change}")
    assert_stops(sites, "north_hub", "was rewritten")
    sites.sql("hub", "delete from stock where id = 1")
    accept(sites, "north_hub")
    sites.home.run("compare", "north_hub", "--converge", "--keep-extra", expect=None)
    assert stock(sites) == rows


def test_a_table_that_is_logged_again_stops_since_its_deletes_are_unknown(hub):
    sites = hub(north=STOCK.format(1) + "insert into stock values (3, 30)")
    sites.sql("north", "alter table stock set unlogged")
    sites.catch_up()
    assert sites.rows("hub", "select relpersistence from pg_class where relname = 'stock'") == [("p",)]
    assert sites.rows("hub", "select object from placer.not_carried") == [("the content of table public.stock",)]
    sites.sql("north", "delete from stock where id = 3; alter table stock set logged")
    assert_stops(sites, "north_hub", "became logged again")
    sites.sql("hub", "delete from stock where id in (1, 3)")
    accept(sites, "north_hub")
    sites.home.run("compare", "north_hub", "--converge", "--keep-extra", expect=None)
    assert stock(sites) == BOTH
    assert sites.rows("hub", "select object from placer.not_carried") == []


@pytest.mark.parametrize("kind, value, change, later", [("enum ('a')", "a", "rename value 'a' to 'z'", "z"),
                                                        ("(x int, y int)", "(1,2)", "drop attribute y", "(1)")])
def test_a_change_of_a_type_stops_if_it_would_alter_the_others_values(hub, kind, value, change, later):
    table = f"create type t as {kind}; create table stock(id int, n t); insert into stock values ({{}}, '{value}')"
    sites = hub(north=table.format(1), south=table.format(2))
    sites.sql("north", f"alter type t {change}")
    assert_stops(sites, "north_hub", "had the labels or fields")
    assert stock(sites) == [(1, value), (2, value)]
    accept(sites, "north_hub")
    assert stock(sites) == [(1, later), (2, later)]


def test_the_first_source_to_detach_a_partition_stops(hub):
    table = """create table stock(id int primary key, n int) partition by range (id);
               create table early partition of stock default; insert into stock values ({0}, {0}0)"""
    sites = hub(north=table.format(1), south=table.format(2))
    sites.sql("north", "alter table stock detach partition early")
    assert_stops(sites, "north_hub", "was detached")
    assert stock(sites) == BOTH
    accept(sites, "north_hub")
    sites.sql("south", "alter table stock detach partition early")
    sites.catch_up()
    assert (stock(sites), stock(sites, table="early")) == ([], BOTH)


def test_an_extensions_table_keeps_the_rows_of_every_source(module_sandbox, server):
    if not server.rows("select from pg_available_extensions where name = 'address_standardizer_data_us'"):
        pytest.skip("this server has no PostGIS")
    rule = """create extension address_standardizer_data_us;
              insert into us_rules(id, rule) values ({0}0000, 'own')"""
    sites = Sites(module_sandbox, server, {"north": rule.format(1), "south": rule.format(2), "east": "", "hub": ""})
    sources = "north", "south", "east"
    for site in sources:
        sites.link(site, "hub")
    sites.sql("east", rule.format(3))
    sites.catch_up()
    rows = sorted({row for site in sources for row in stock(sites, site, "*", "us_rules")})
    assert stock(sites, columns="*", table="us_rules") == rows

    sites.sql("east", "drop extension address_standardizer_data_us")
    assert_stops(sites, "east_hub", "was dropped")
    accept(sites, "east_hub")
    assert stock(sites, columns="*", table="us_rules") == rows


@pytest.fixture
def interrupted(module_sandbox, server):
    """North's load has failed at table `late`, which comes first if it is the larger. Then south has been loaded."""
    def make(settings="", hub="", late_rows=1):
        north = STOCK.format(1) + f"""insert into stock select generate_series(100, 500), 0;
            alter table stock set (autovacuum_enabled = off); delete from stock where id > 1; analyze stock;
            create table late(n int primary key); insert into late select generate_series(1, {late_rows})"""
        sites = Sites(module_sandbox, server, {"north": north, "south": STOCK.format(2),
                                               "hub": hub + "create table late(n int constraint no check (n < 0))"})
        sites.configure("north", "hub", settings.format("north"))
        sites.home.run("instantiate", "north_hub", "--jobs", "1", expect=1)
        sites.link("south", "hub", "--append", settings=settings.format("south"))
        sites.sql("hub", "alter table late drop constraint no")
        return sites
    return make


def test_a_load_that_carries_on_does_not_empty_a_table_that_another_has_filled_meanwhile(interrupted):
    sites = interrupted(late_rows=1000)
    assert "--append" in sites.home.run("instantiate", "north_hub", expect=1).stderr
    assert stock(sites) == BOTH[1:]
    sites.home.run("instantiate", "north_hub", "--append")
    assert stock(sites) == BOTH


def test_a_load_that_starts_over_does_not_drop_a_table_that_another_has_filled_meanwhile(interrupted):
    sites = interrupted()
    sites.sql("north", "create table more(id int primary key)")
    assert "--reload --append --table" in sites.home.run("instantiate", "north_hub", expect=1).stderr
    assert stock(sites) == BOTH
    sites.sql("hub", "truncate stock")
    sites.home.run("instantiate", "north_hub")
    sites.home.run("instantiate", "south_hub", "--reload", "--append", "--table", "public.stock", "--yes")
    assert stock(sites) == BOTH
    sites.sql("north", "truncate stock")
    assert_stops(sites, "north_hub", "was truncated")


@pytest.mark.parametrize("marked", [False, True])
def test_a_load_that_starts_over_takes_back_only_its_own_rows(interrupted, marked):
    sites = interrupted(MARK.replace("*", "stock") if marked else "",
                        "create table stock(id int primary key, n int, note text, site text);")
    sites.sql("north", "create table more(id int primary key)")
    assert "--append" in sites.home.run("instantiate", "north_hub", expect=1).stderr
    assert stock(sites) == (BOTH[1:] if marked else BOTH)
    sites.sql("hub", "delete from stock where id = 1")
    sites.home.run("instantiate", "north_hub", "--append")
    assert stock(sites) == BOTH


def test_a_column_stays_for_its_last_writer_and_a_rename_waits_for_the_operator(hub):
    sites = hub()
    sites.sql("north", "alter table stock drop n; insert into stock values (3, 'y')")
    assert_stops(sites, "north_hub", 'lost column "n"')
    accept(sites, "north_hub")
    assert stock(sites) == [*BOTH, (3, None)]
    sites.sql("south", "alter table stock drop n")
    sites.sql("north", "alter table stock rename note to remark")
    assert_stops(sites, "north_hub", 'had column "note" renamed')
    accept(sites, "north_hub")
    sites.sql("south", "alter table stock rename note to remark")
    sites.sql("north", "alter table stock rename to goods")
    sites.catch_up(expect=1)
    assert_stops(sites, "north_hub", "was renamed")
    accept(sites, "north_hub")
    sites.sql("south", "alter table stock rename to goods; insert into goods values (4, 'z')")
    sites.catch_up()
    assert stock(sites, columns="*", table="goods") == [(1, "x"), (2, "x"), (3, "y"), (4, "z")]
    assert sites.rows("hub", "select object from placer.not_carried") == []


def test_a_reload_and_a_mending_leave_the_others_rows(hub):
    sites = hub()
    assert "--append" in sites.home.run("instantiate", "north_hub", "--reload", "--yes", expect=1).stderr
    assert "--keep-extra" in sites.home.run("compare", "north_hub", "--converge", expect=1).stderr
    assert stock(sites) == BOTH
    sites.sql("hub", "delete from stock where id = 1")
    sites.home.run("instantiate", "north_hub", "--reload", "--append", "--yes")
    assert stock(sites) == BOTH

    sites.sql("hub", "delete from placer.apply where apply like 'south%'")
    sites.home.run("instantiate", "north_hub", "--reload", "--yes")
    assert stock(sites) == BOTH[:1]


@pytest.mark.parametrize("released", [False, True])
def test_applies_that_feed_different_tables_do_not_stop_each_other(hub, released):
    schema = "create schema shop; set search_path = shop;"
    sites = hub(north=schema + STOCK.format(1), south=schema + STOCK.format(2).replace("stock", "parts"))
    if released:
        sites.sql("hub", """alter table placer.apply drop rules, drop is_listed, drop has_echoed, drop ended;
                            drop table placer.sequence, placer.reloaded, placer.writer""")
        sites.catch_up()
    sites.sql("north", """set search_path = shop; truncate stock; insert into stock values (3, 30);
                          alter table stock alter n type bigint, drop note; alter table stock rename to goods;
                          alter schema shop rename to store""")
    sites.sql("south", "insert into shop.parts values (4, 40)")
    sites.catch_up()
    assert stock(sites, columns="*", table="store.goods") == [(3, 30)]
    assert stock(sites, table="shop.parts") == [(2, 20), (4, 40)]
    sites.sql("hub", "insert into store.goods values (9, 9)")
    sites.home.run("compare", "north_hub", "--converge")
    sites.home.run("instantiate", "north_hub", "--reload", "--yes")
    sites.sql("north", "drop table store.goods")
    sites.catch_up()
    assert sites.rows("hub", "select to_regclass('store.goods')") == [(None,)]


def test_tables_that_the_rules_merge_and_tables_made_later_are_shared_too(hub):
    sites = hub("transform = rename table public.older to stock",
                north=STOCK.format(1) + STOCK.format(3).replace("stock", "older"), south="")
    for site in "north", "south":
        sites.sql(site, f"create table later(id text); insert into later values ('{site}')")
        sites.catch_up()
    sites.sql("north", "truncate older")
    sites.sql("south", "truncate later")
    assert_stops(sites, "north_hub", "public.stock also goes into it")
    assert_stops(sites, "south_hub", "also writes it")
    assert (stock(sites), stock(sites, columns="id", table="later")) == ([(1, 10), (3, 30)], [("north",), ("south",)])


def test_an_apply_with_no_source_counts_as_a_writer_of_what_its_rules_could_reach(hub):
    sites = hub("exclude = public.{}_only", south=STOCK.format(2) + STOCK.format(3).replace("stock", "north_only"))
    sites.sql("hub", "delete from placer.writer where apply like 'north%'; update placer.apply set is_listed = false")
    sites.sections["north_hub"] = re.sub("source = .*\n", "", sites.sections["north_hub"])
    sites.home.configure("".join(sites.sections.values()))
    sites.catch_up()
    sites.sql("south", "truncate north_only; truncate stock")
    assert_stops(sites, "south_hub", '"stock" was truncated')
    assert (stock(sites), stock(sites, table="north_only")) == (BOTH, [])


def test_a_refresh_replaces_only_its_sources_share_of_a_materialized_view(hub):
    view = "create materialized view copy as table stock; create unique index on copy(id)"
    sites = hub(MARK, north=STOCK.format(1) + view, south=STOCK.format(2) + view)
    sites.sql("north", "update stock set n = 11; refresh materialized view copy")
    sites.sql("south", "update stock set n = 22; refresh materialized view concurrently copy")
    sites.catch_up()
    assert stock(sites, table="copy") == [(1, 11), (2, 22)]


def assert_sides_hold(sites, rows, columns="id, n"):
    sites.catch_up()
    sites.catch_up()
    assert [stock(sites, site, columns) for site in ("west", "east")] == [rows, rows]


def follow_the_remedy(sites):
    accept(sites, "west_east")
    sites.home.run("compare", "west_east", "--converge", "--yes")


def test_two_way_a_rewrite_keeps_the_row_that_the_other_side_has_just_committed(two_way):
    two_way.sql("east", "insert into stock values (2, 20)")
    two_way.sql("west", "alter table stock alter n type bigint")
    assert_sides_hold(two_way, BOTH)
    two_way.sql("west", "alter table stock add token float8 not null default random(), "
                        "add serial int generated always as identity")
    assert_sides_hold(two_way, stock(two_way, "west", "*"), "*")
    assert two_way.rows("east", "select object from placer.not_carried") == []

    two_way.sql("east", "update stock set n = 21 where id = 2")
    two_way.sql("west", "alter table stock alter n type int")
    assert_stops(two_way, "west_east", "was rewritten")
    follow_the_remedy(two_way)
    assert_sides_hold(two_way, [(1, 10), (2, 21)])


def test_two_way_a_truncate_stops_and_a_reload_is_refused(two_way):
    two_way.sql("east", "insert into stock values (2, 20)")
    two_way.sql("west", "truncate stock")
    assert_stops(two_way, "west_east", "was truncated")
    assert stock(two_way, "east") == BOTH
    follow_the_remedy(two_way)
    assert_sides_hold(two_way, [(2, 20)])

    assert "--converge" in two_way.home.run("instantiate", "west_east", "--reload", "--yes", expect=1).stderr
    two_way.home.run("remove", "east_west", "--yes")
    two_way.home.run("instantiate", "west_east", "--reload", "--yes")
    two_way.link("east", "west", "--no-copy", settings="conflict = public.* latest")
    two_way.sql("east", "insert into stock values (3, 30)")
    assert_sides_hold(two_way, [(2, 20), (3, 30)])


def test_two_way_the_load_of_a_further_table_does_not_go_back(module_sandbox, server):
    sites = Sites(module_sandbox, server, {"west": TWO_WAY, "east": ""})
    sites.link("west", "east", settings="exclude = public.stock")
    sites.link("east", "west", "--no-copy")
    sites.configure("west", "east")
    sites.home.run("instantiate", "west_east", "--yes")
    assert_sides_hold(sites, BOTH[:1])


def test_the_way_back_after_a_cutover_is_no_loop(module_sandbox, server):
    sites = Sites(module_sandbox, server, {"old": TWO_WAY, "new": ""})
    sites.link("old", "new")
    sites.catch_up()
    sites.home.run("cutover", "old_new", "--yes")
    sites.link("new", "old", "--no-copy")
    sites.sql("new", "truncate stock")
    sites.catch_up()
    assert stock(sites, "old") == []
