"""DDL on an enum changes values without writing a row. Neither a subset nor a load goes wrong by it."""

import pytest

from harness.schemas import not_carried

TABLE = """create type state as enum ('new', 'done', 'lost'); create domain own_state as state;
           create type pair as (state state, rank int);
           create table job(id int primary key, state state, own own_state, pair pair);
           alter table job replica identity full;
           insert into job values (1, 'new', 'new', '(new,1)'), (2, 'done', 'done', '(done,1)');"""
SWAP = """alter type state rename value 'new' to 'aside'; alter type state rename value 'done' to 'new';
          alter type state rename value 'aside' to 'done';"""
ADD = "alter type state add value 'first' before 'new'; insert into job(id, state) values (3, 'first');"
RENAME = "alter type state rename value 'new' to 'open';"
LABELS = "select enum_range(null::state)::text"
ONE_TABLE, EVERYTHING = ("--reload", "--table", "public.job"), ("--reload",)


def test_a_subset_stops_only_if_a_rename_changes_it(feed):
    stops = {"state = 'new'": True, "own > 'done'": True, "state::text like 'n%'": True, "pair::text = '(new,1)'": True,
             "state = 'lost'": False, "state is null": False, "id = 1": False}
    feed.source.sql(TABLE)
    feed.set_up()
    for number, condition in enumerate(stops):
        feed.home.run("subscriber", "create", f"s{number}", "--include", f"public.job where {condition}")
    feed.source.sql(f"begin; {SWAP} commit")
    feed.catch_up()
    feed.assert_equal()
    assert not_carried(feed.target) == {}
    for number, stop in enumerate(stops.values()):
        assert ("placer accept" in feed.home.run("poll", f"s{number}", expect=int(stop)).stderr) == stop


def test_a_subset_is_loaded_again_after_a_swap(feed):
    feed.source.sql(TABLE)
    feed.configure("include = public.job where state = 'new'")
    feed.set_up()
    feed.source.sql(f"begin; {SWAP} commit")
    assert "placer instantiate main" in feed.catch_up(expect=1)
    assert "placer accept main" in feed.home.run("instantiate", "main", expect=1).stderr
    feed.home.run("accept", "main", "--yes")
    feed.catch_up()
    feed.home.run("instantiate", "main", *ONE_TABLE)
    feed.catch_up()
    assert feed.target.rows("select id, state from job") == [(2, "new")]


@pytest.mark.parametrize("script, words", [(ADD, ONE_TABLE), (ADD + RENAME, EVERYTHING)], ids=["one table", "all"])
def test_a_reload_brings_the_labels_that_its_rows_need(feed, script, words):
    feed.source.sql(TABLE)
    feed.set_up()
    feed.source.sql(script)
    feed.home.run("instantiate", "main", *words)
    feed.catch_up()
    feed.assert_equal()
    assert feed.target.value(LABELS) == feed.source.value(LABELS)
    assert not_carried(feed.target) == {}


def test_the_swap_that_a_reload_overtakes_leaves_its_rows_alone(feed):
    feed.source.sql(TABLE)
    feed.set_up()
    feed.source.sql(SWAP)
    assert "has renamed labels" in feed.home.run("instantiate", "main", *ONE_TABLE, expect=1).stderr
    feed.home.run("instantiate", "main", *EVERYTHING)
    feed.catch_up()
    feed.assert_equal()
    assert list(not_carried(feed.target)) == ["the labels of type public.state"]
    feed.target.sql("drop type state, pair cascade")
    feed.home.run("instantiate", "main", *EVERYTHING)
    feed.catch_up()
    feed.assert_equal()
    assert feed.target.value(LABELS) == feed.source.value(LABELS)
    assert not_carried(feed.target) == {}
