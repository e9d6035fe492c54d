"""Everyday migrations whose result is easy to carry almost, but not quite, as it is."""

from harness import PG_VERSION
from harness.schemas import assert_same_schema, not_carried

RESPELT = """
    create table {0}(id int primary key, state varchar(9) check (state in ('new', 'old')), size int,
                     check (size between 1 and 9 and id > 0), check (id not between 3 and 4 or size = 1));
    create view {0}_view as select id, '((a AND b) AND c)' as text from {0}
        where state not in ('a', 'b') and (size between 1 and 2 and trim(state) <> '');
    create view {0}_union as select *, exists (select 'x' from {0} order by 1) as found from (
        select id, state, array['a', 'b'] as tags, 1.5::numeric(3, 1) as part from {0}
        union all select null, 'x', array['c', 'd'], '2.5'::numeric(3, 1) union all select 1, 'y', '{{}}', null) u;
    create policy own on {0} using (state in ('new', 'old'));"""
INDEXED_PIECE_BY_PIECE = """
    create table log(id int not null, note text) partition by range (id);
    create table log_all partition of log default;
    alter table only log add primary key (id);
    create index by_note on only log(note);
    create index by_lower on only log(lower(note));
    alter table log_all add constraint own_key primary key (id);
    create index concurrently own_note on log_all(note);
    -- This is the name that the target gave its own index for by_note.
    create index concurrently log_all_note_idx on log_all(lower(note));
    alter index log_pkey attach partition own_key;
    alter index by_note attach partition own_note;
    alter index by_lower attach partition log_all_note_idx;
    insert into log values (1, 'x');"""
PARTITIONED_LATER = """
    create table event(id int not null);
    alter table event rename to event_old;
    create table event (like event_old) partition by range (id);
    alter table event attach partition event_old default;"""
# Its script makes functions, and then drops them for newer ones.
EXTENSION = "create extension pg_stat_statements;"


def test_the_target_prints_the_same_schema(feed):
    feed.source.sql(RESPELT.format("loaded"))
    feed.shipper.run("ddl-trigger", "install")
    feed.set_up()
    feed.source.sql(RESPELT.format("streamed") + INDEXED_PIECE_BY_PIECE + PARTITIONED_LATER + EXTENSION)
    feed.catch_up()
    feed.assert_equal()
    assert not_carried(feed.target) == {}
    assert_same_schema(feed.source, feed.target)


UNQUALIFIED = """
    create function inner_{0}(text) returns text immutable language sql as 'select lower($1)';
    create function outer_{0}(text) returns text immutable language sql as 'select inner_{0}($1)';
    create table {0}(id int primary key, name text check (outer_{0}(name) <> ''));
    insert into {0} values (1, 'A');
    alter table {0} add folded text generated always as (outer_{0}(name)) stored;
    insert into {0} values (2, 'B');"""
if PG_VERSION < 17:  # later servers build no such index themselves
    UNQUALIFIED += "create index on {0}(outer_{0}(name)); truncate {0}; insert into {0} values (1, 'A');"
    UNQUALIFIED += "alter table {0} alter id type bigint;"


def test_functions_find_unqualified_names_only_where_no_other_role_can_put_one(feed):
    # intarray puts operators on that path which could be taken for PostgreSQL's own.
    feed.source.sql("create extension intarray; create extension citext; create extension hstore;"
                    + UNQUALIFIED.format("loaded"))
    feed.shipper.run("ddl-trigger", "install")
    feed.set_up()
    feed.source.sql(UNQUALIFIED.format("streamed") + "update loaded set name = 'C'")
    feed.catch_up()
    feed.assert_equal()
    assert not_carried(feed.target) == {}

    feed.source.sql("create role guest; grant create on schema public to guest; insert into loaded values (3, 'D')")
    feed.ship()
    assert "inner_loaded(text) does not exist" in feed.home.run("run", "--once", expect=1).stderr

    feed.target.sql("revoke create on schema public from guest")
    feed.catch_up()
    feed.source.sql("revoke create on schema public from guest")
    feed.home.run("remove", "main", "--yes")
    assert_same_schema(feed.source, feed.target)
