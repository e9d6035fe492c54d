"""A subscriber stops at a gap, and its rules follow their tables."""

import pytest

from harness import Cluster, Pipeline


@pytest.fixture(scope="module")
def feed(module_sandbox):
    pipeline = Pipeline(module_sandbox, Cluster.source(module_sandbox))
    pipeline.set_up()
    return pipeline


def subscribe(feed, name, *rules):
    feed.catch_up()
    feed.home.run("subscriber", "create", name, *rules)


def inserts(feed, name, *words, **how):
    feed.catch_up()
    return [(line["table"], line["new"]["id"]) for line in feed.home.json_lines("poll", name, *words, **how)
            if line["op"] == "insert"]


def test_a_table_that_enters_stops_the_poll_until_it_is_accepted(feed):
    feed.source.sql("""create schema live; create table live.a (id int primary key);
                       create table b (id int primary key); insert into b values (1)""")
    subscribe(feed, "entering", "--include", "live.*")
    feed.source.sql("insert into live.a values (1); alter table b set schema live; insert into live.b values (2)")
    assert inserts(feed, "entering", "--ack", expect=1) == [("a", "1")]
    assert "placer accept entering" in feed.home.run("poll", "entering", expect=1).stderr
    feed.home.run("accept", "entering")
    assert inserts(feed, "entering", "--ack") == [("b", "2")]


def test_an_exclude_follows_a_rename_that_was_acknowledged_unread(feed):
    feed.source.sql("create table secret (id int primary key); create table plain (id int primary key)")
    subscribe(feed, "careful", "--exclude", "public.secret")
    feed.source.sql("alter table secret rename to moved; insert into plain values (1)")
    subscribe(feed, "marker")
    feed.home.run("ack", "careful", feed.home.status()["subscribers"]["marker"]["scn"])
    feed.source.sql("insert into moved values (2); insert into plain values (3)")
    assert inserts(feed, "careful") == [("plain", "3")]


def test_a_database_that_is_not_captured_is_refused_before_anything_is_passed_over(feed):
    feed.source.sql("create table kept (id int primary key)")
    subscribe(feed, "mistyped", "--database", "App")
    feed.source.sql("insert into kept values (1)")
    feed.catch_up()
    hint = feed.home.run("poll", "mistyped", "--ack", expect=1).stderr
    position = hint.split("--from ")[1].split('"')[0]
    feed.home.run("subscriber", "create", "mended", "--database", "app", "--from", position)
    assert inserts(feed, "mended") == [("kept", "1")]
