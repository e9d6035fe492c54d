"""Every change finds its row. Each case runs twice: merged, and one by one after a conflict in its transaction."""

import pytest

from harness import PG_VERSION

BIG = "(select string_agg(md5(g::text), '') from generate_series(1, 3000) g)"
FULL = "alter table t replica identity full;"
VIRTUAL = ", v int generated always as (q + 1) virtual" if PG_VERSION >= 18 else ""

# name: (the table t, its changes)
CASES = {
    "exact_numbers": (
        "create table t(id int8 primary key, n numeric check (n > 0), f float8);" + FULL,
        """insert into t values (9007199254740993, 3e-40, 0.1::float8 + 0.2), (2, 1234567890123456789012.500, 5e-324),
                                (3, 'NaN', '-0'), (4, 'Infinity', 'NaN');
           update t set id = id + 10"""),
    "far_dates_and_money": (
        "create table t(id int primary key, d date, z timestamptz, i interval, m money);" + FULL,
        """insert into t values (1, 'infinity', '-infinity', '-1 day -2 hours', '-92233720368547758.08'),
                                (2, '0044-03-15 BC', '294276-12-31 00:00+00', null, null);
           update t set id = -id"""),
    "binary_forms": (
        """create table t(id serial primary key, a int2, b int4, c int8, d bool, e text, f char(3), g jsonb, h float4,
                          i float8, j numeric, k numeric(9, 2), l bytea, m uuid, n date, o timestamp, p timestamptz);
           create table updated(like t including indexes); insert into updated(id) select generate_series(1, 299)""",
        """select setseed(0.5);
           insert into t(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p)
           select r * 32767, r * 2147483647, r * 9e18, r > 0, nullif(repeat('é', g % 3), 'é'), 'x', to_jsonb(r),
                  r * 10 ^ (g % 60 - 30), r * 10 ^ (g - 150), round(r::numeric * 10::numeric ^ (g % 30 - 12), g % 19),
                  r * 1000, substr(sha256(g::text::bytea), g % 34), md5(g::text)::uuid, stamp, stamp, stamp
           from (select g, r, timestamp '4000-01-01' + r * 3990 * interval '365 days' as stamp
                 from (select g, random() * 2 - 1 as r from generate_series(1, 299) g) s) s;
           insert into t(a, c, j, n) values (-32768, -9223372036854775808, 'NaN', '0001-12-31 BC');
           update updated u set (a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p) =
               (select a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p from t where id = u.id)"""),
    "unchanged_large_values": (
        f"""create table t(id int primary key, hits int, body text);
            insert into t select g, 0, {BIG} from generate_series(1, 6) g""",
        f"""update t set hits = 1; update t set body = 'short' where id = 2; update t set id = 9 where id = 1;
            insert into t values (20, 0, {BIG}); update t set hits = 2"""),
    "large_key": (
        f"""create table t(k text primary key, hits int); alter table t alter k set storage external;
            insert into t values (left({BIG}, 2400), 0), (right({BIG}, 2400), 0)""",
        "update t set hits = 1; update t set hits = 2; delete from t where k like 'c4ca%'"),
    "large_values_under_full": (
        f"create table t(hits int, body text); {FULL} insert into t select g, {BIG} from generate_series(1, 3) g",
        "update t set hits = hits + 10; delete from t where hits = 12"),
    "identity_and_generated": (
        f"""create table t(id int generated always as identity primary key, q int,
                           dbl int generated always as (q * 2) stored, body text {VIRTUAL})""",
        f"insert into t(q, body) values (4, {BIG}), (5, 'x'); update t set q = q + 1; update t set id = default"),
    "identity_outside_the_key": (
        """create table t(k int primary key, n int generated always as identity, q int);
           insert into t(k) values (1), (2), (3)""",
        "update t set q = 1; update t set n = default where k = 2"),
    "only_a_key": (
        """create table t(id int generated always as identity primary key);
           insert into t select from generate_series(1, 3)""",
        "insert into t default values; update t set id = default where id = 1; delete from t where id = 2"),
    "no_columns": ("create table t();" + FULL,
                   "insert into t select from generate_series(1, 40); delete from t where ctid = '(0,1)'"),
    "duplicates_and_nulls": (
        "create table t(k text, n int);" + FULL,
        """insert into t select 'a', 7 from generate_series(1, 4);
           insert into t values (null, null), ('', null), (null, null);
           update t set n = 8 where ctid = (select min(ctid) from t);
           delete from t where ctid = (select min(ctid) from t where n = 7);
           update t set n = 1 where ctid = (select min(ctid) from t where k is null); delete from t where k = ''"""),
    "many_duplicates": (
        f"create table t(k int, j json); {FULL} insert into t select g % 50, '{{}}' from generate_series(1, 400) g",
        """delete from t where k < 10 and ctid::text like '%1)'; update t set k = k + 1 where k between 20 and 40;
           insert into t select 30, '{}' from generate_series(1, 5); delete from t where k in (30, 31)"""),
    "one_scan_for_many": (
        f"""create table t(k int, j json, body text); {FULL} insert into t values (3, null, {BIG});
            insert into t select nullif(g % 20, 0), '{{}}' from generate_series(1, 100) g""",
        """update t set k = k + 1 where k < 8; update t set j = '[]' where k = 5;
           delete from t where ctid in (select ctid from t where k > 15 or k is null limit 17)"""),
    "no_equality": (
        "create table t(j json, p point, x xml, b box, a json[]);" + FULL,
        """insert into t select format('{"n":  %s}', g)::json, point(g, 0.1), '<a/>',
                                box(point(0, 0), point(g, 6.0 / g)), array['[1]'::json] from generate_series(1, 3) g;
           update t set x = '<b/>' where p[0] = 2; delete from t where p[0] = 3"""),
    "equal_but_not_the_same": (
        "create table t(n numeric, c citext, i interval);" + FULL,
        """insert into t values (1.0, 'a', '1 day'), (1.00, 'a', '1 day'), (1.0, 'A', '1 day'), (1.0, 'a', '24 hours');
           delete from t where n::text = '1.00'; update t set n = 2 where c::text = 'A' or i::text = '24:00:00'"""),
    "key_that_ignores_case": (
        "create table t(k citext primary key, h hstore); insert into t values ('Elm', ''), ('Ash', '')",
        r"""insert into t values ('Oak', hstore(array['x"y', 'n', 'w'], array['c:\d', null, 'NULL']));
            update t set k = 'OAK' where k = 'oak'; update t set h = h || 'a=>1';
            delete from t where k = 'elm'; insert into t values ('ELM', 'b=>2')"""),
    "deferrable_key": (
        f"create table t(n int primary key deferrable, who text); {FULL} insert into t values (1, 'ant'), (2, 'bee')",
        "update t set n = 3 - n; delete from t where n = 1"),
    "swapped_unique_values": (
        "create table t(id int primary key, u int unique); insert into t values (1, 1), (2, 2)",
        "update t set u = 0 where id = 1; update t set u = 1 where id = 2; update t set u = 2 where id = 1"),
    "awkward_types_in_sets": (
        """create type mood as enum ('a b', 'NULL'); create domain feeling as mood not null;
           create domain code as varchar(3); create type pair as (a int, b text);
           create table t(m feeling, id int, c code, p pair, a text[], b box, s char(4), bits bit(3),
                          primary key (m, id));
           insert into t select 'NULL', g from generate_series(1, 5) g;""" + FULL,
        r"""update t set c = '"\,', p = (null, case when id > 2 then '{"}' end), a = '{{NULL,"NULL"},{"\\",""}}',
                         b = '((0,0),(1,1))', s = 'x', bits = '101' where id > 1"""),
    "awkward_names": (
        '''create table t("a""b" int primary key, "$1; --" text, t text, v text, "p1" text); ''' + FULL,
        r"""insert into t select g, E'\t\n\\N', '\.' from generate_series(1, 40) g; update t set v = 'it''s'"""),
    "other_identity_index": (
        """create table t(id int primary key, a int not null, b text not null, unique (b, a));
           alter table t replica identity using index t_b_a_key; insert into t values (1, 1, 'x'), (2, 2, 'x')""",
        "update t set id = id + 10; update t set b = 'y' where a = 1; delete from t where a = 2"),
    "partitions": (
        """create table t(id int, y int, primary key (id, y)) partition by list (y);
           create table t1 partition of t for values in (1); create table t2(y int not null, id int not null);
           alter table t attach partition t2 for values in (2); insert into t values (7, 2)""",
        "truncate t; insert into t values (1, 1), (2, 1); update t set y = 2 where id = 1"),
    "inheritance": (
        """create table t(id int primary key, n int); create table child(primary key (id)) inherits (t);
           insert into t values (1, 0), (2, 0); insert into child values (1, 0), (2, 0)""",
        "update only t set n = 1; delete from only t where id = 2; truncate only t"),
    "triggers_and_foreign_keys": (
        """create table t(id int primary key); create table line(id int primary key references t on delete cascade);
           create function add_line() returns trigger language plpgsql as $$ begin
               execute format('insert into %I.line values ($1)', tg_table_schema) using new.id; return null; end $$;
           create trigger add_line after insert on t for each row execute function add_line()""",
        "insert into t values (1), (2); delete from t where id = 1"),
}
WAYS = "merged", "singly"


@pytest.fixture(scope="module")
def contents(replicate):
    """Both databases' tables, after every case has run in a schema of its own."""
    schema = "create extension citext; create extension hstore; create table spoiler(id serial primary key);"
    changes = dict.fromkeys(WAYS, "")
    for name, (table, statements) in CASES.items():
        for way in WAYS:
            enter = f"set search_path = {name}_{way}, public;"
            schema += f"create schema {name}_{way}; {enter} {table};\n"
            spoil = "insert into spoiler default values;" if way == "singly" else ""
            changes[way] += f"{enter} begin; {spoil} {statements}; {spoil} commit;\n"
    replica = replicate(schema, "conflict = public.spoiler on insert overwrite")
    replica.on_target(f"insert into spoiler select generate_series(1, {2 * len(CASES)})")
    for way in WAYS:
        replica.on_source(changes[way])
        replica.catch_up()
    assert replica.status()["conflicts"] == 2 * len(CASES)
    pipeline = replica.pipeline
    return pipeline.source.contents(pipeline.database), pipeline.target.contents(pipeline.database)


@pytest.mark.parametrize("way", WAYS)
@pytest.mark.parametrize("case", CASES)
def test_the_tables_end_equal(contents, case, way):
    source, target = ({name: rows for name, rows in side.items() if name.startswith(f"{case}_{way}.")}
                      for side in contents)
    assert source and target == source


def test_a_batch_is_one_commit_with_no_redo(replicate):
    replica = replicate(f"""create table t(k int, j json); {FULL} create table u(id int primary key, n int);
                            insert into t select g % 9, '{{}}' from generate_series(1, 90) g;
                            insert into u values (0, 0)""")
    replica.on_target(f"alter database {replica.pipeline.database} set default_transaction_read_only = on")
    replica.on_source("""update t set k = k + 1; delete from t where k > 6; insert into u select generate_series(1, 50);
                         update u set n = 1; update u set n = 2; delete from u where id % 7 = 1""")
    loaded, = replica.target_rows("select distinct xmin::text from t")
    replica.home.run("pause", "main")
    replica.catch_up(expect=None)
    replica.home.run("resume", "main")
    replica.home.run("run", "--once")
    replica.assert_equal()
    assert len(set(replica.target_rows("select xmin::text from t union select xmin::text from u")) - {loaded}) == 1


def test_a_target_with_another_shape(replicate):
    replica = replicate("""create table t(id int generated always as identity primary key, n int, note varchar);
                           create table parent(id int primary key); create table watched(id int primary key, n int);
                           insert into t(n) values (1), (2); insert into parent values (1)""")
    replica.on_target("""alter table t add own text default 'default', alter n type bigint, alter note type varchar(3);
                         update t set own = 'kept'; create table own_child(id int references parent);
                         create table seen(n int);
                         create function see() returns trigger language plpgsql
                             as $$ begin insert into public.seen values (new.n); return null; end $$;
                         create trigger see after insert or update on watched for each row execute function see();
                         alter table watched enable always trigger see""")
    replica.on_source("""update t set n = n + 10; update t set id = default where id = 1; insert into t(n) values (3);
                         truncate parent; insert into watched values (1, 1); update watched set n = 2;
                         update watched set n = 3; update t set note = 'too long'""")
    assert "too long for type character varying(3)" in replica.catch_up(expect=1)
    assert replica.target_rows("select id, n, own from t order by id") == [
        (2, 12, "kept"), (3, 11, "kept"), (4, 3, "default")]
    assert replica.target_rows("select * from parent") == []
    assert replica.target_rows("select n from seen") == [(1,), (2,), (3,)]


def test_a_table_with_no_identity_is_reported_then_refused(replicate):
    replica = replicate("create table seat(n int primary key deferrable, who text)")
    remedy = 'ALTER TABLE "public"."seat" REPLICA IDENTITY FULL'
    replica.on_source("insert into seat values (1, 'ant'), (2, 'bee')")
    assert remedy in replica.catch_up()
    replica.on_source("update seat set n = 3 - n")
    log = replica.catch_up(expect=1)
    assert 'update on "public"."seat": the log does not say which row' in log and remedy in log

    replica.on_source(remedy)
    replica.home.run("instantiate", "main", "--reload", "--table", "public.seat", "--yes")
    replica.on_source("delete from seat where n = 1")
    replica.catch_up()
    replica.assert_equal()
    assert replica.status()["errors"] == 0


def test_bytes_reach_a_sql_ascii_target(replicate):
    replica = replicate("create table t(k text primary key, v text); alter table t replica identity full",
                        create="template template0 encoding 'SQL_ASCII'")
    replica.on_source(r"insert into t select E'caf\351' || g from generate_series(1, 20) g")
    replica.catch_up()
    replica.on_source(r"update t set v = E'\377'")
    replica.catch_up()
    assert replica.on_target(r"select count(*) from t where k like E'caf\351%' and v = E'\377'") == "20"
