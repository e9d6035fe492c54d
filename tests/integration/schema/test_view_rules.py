"""A materialized view shows no rows that the rules leave out of what it reads, unless an include names it."""

import re

import pytest

from harness.schemas import not_carried

TABLES = """
    create table sale (id int primary key, region text); alter table sale replica identity full;
    insert into sale values (1, 'north'), (2, 'south');
    create table visit (id int primary key) partition by list (id);
    create table visit_open partition of visit for values in (1);
    create table visit_shut partition of visit for values in (2); insert into visit values (1), (2);
    create table secret (id int primary key); insert into secret values (1), (2);
    create view secret_view as table secret; create table plain (id int primary key); insert into plain values (1);
    create function secrets() returns setof int stable language sql as 'table public.secret';"""
RULES = """exclude = public.sale where region = 'south'
exclude = public.visit_shut
exclude = public.secret
"""
LEFT_OUT = """
    create materialized view {0}_count as select count(*) from secret;
    create materialized view {0}_nested as table secret_view; create unique index on {0}_nested (id);
    comment on materialized view {0}_nested is 'all'; grant select on {0}_nested to public;
    create materialized view {0}_further as table {0}_nested;
    create materialized view {0}_plain as table plain;"""
REFUSED = {"where": "select count(*) from sale", "partition": "select count(*) from visit",
           "function": "select count(*) from secrets()"}


def views_on(target):
    return [name for name, in target.rows("""select relname from pg_class where relkind in ('r', 'm')
                                             and relname ~ '^(loaded|streamed)_' order by 1""")]


def lines_in(message, key):
    return "".join(f"{line}\n" for line in re.findall(f"`({key} = [^`]+)`", message))


def test_a_view_of_an_excluded_table_is_left_out(feed):
    feed.shipper.run("ddl-trigger", "install")
    feed.source.sql(TABLES + LEFT_OUT.format("loaded"))
    feed.configure(RULES)
    feed.set_up()
    feed.source.sql(LEFT_OUT.format("streamed") + """insert into secret values (3); delete from secret where id = 1;
        refresh materialized view loaded_count; refresh materialized view concurrently loaded_nested;
        alter table secret rename to hidden; refresh materialized view streamed_count;
        alter materialized view loaded_nested rename to loaded_other; drop materialized view streamed_nested cascade""")
    feed.catch_up()
    assert views_on(feed.target) == ["loaded_plain", "streamed_plain"] and not_carried(feed.target) == {}
    feed.home.run("compare", "main")
    assert "loaded_count" not in feed.home.run("dump", "main").stdout

    feed.configure(RULES + "include = *.*\ninclude = public.loaded_count\n")
    feed.home.run("instantiate", "main")
    feed.source.sql("insert into hidden values (4); refresh materialized view loaded_count")
    feed.catch_up()
    feed.home.run("cutover", "main", "--yes")
    assert feed.target.rows("table loaded_count") == [(3,)]


def test_the_target_keeps_what_it_has_of_a_view_whose_table_is_excluded_later(feed):
    feed.source.sql(TABLES + "create materialized view shown as table secret")
    feed.set_up()
    feed.configure("exclude = public.secret")
    feed.source.sql("insert into secret values (3); refresh materialized view shown")
    feed.catch_up()
    assert feed.target.value("select count(*) from shown") == 2
    feed.configure()
    feed.home.run("instantiate", "main", "--yes")
    feed.assert_equal()


@pytest.mark.parametrize("way", REFUSED)
def test_another_view_of_hidden_rows_stops_until_either_remedy_is_followed(feed, way):
    view = "create materialized view {} as " + REFUSED[way] + ";"
    feed.source.sql(TABLES + view.format("loaded_shut") + view.format("loaded_shown"))
    rules = RULES
    feed.configure(rules)
    feed.shipper.run("build")
    for name, key in ("loaded_shown", "include"), ("loaded_shut", "exclude"):
        refusal = feed.home.run("instantiate", "main", expect=2).stderr
        assert f'"public.{name}" may reveal rows' in refusal
        rules += lines_in(refusal, key)
        feed.configure(rules)
    feed.home.run("instantiate", "main")

    for name, key in ("streamed_shut", "exclude"), ("streamed_shown", "include"):
        feed.source.sql(view.format(name))
        stop = feed.catch_up(expect=1)
        assert f'"public.{name}" may reveal rows' in stop and name not in views_on(feed.target)
        rules += lines_in(stop, key)
        feed.configure(rules)
    feed.home.run("instantiate", "main")
    feed.catch_up()
    assert views_on(feed.target) == ["loaded_shown", "streamed_shown"]
    assert feed.target.rows("table loaded_shown union all table streamed_shown") == [(2,), (2,)]
    feed.home.run("compare", "main")
