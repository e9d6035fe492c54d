"""A redo or undo script does what was asked to the tables that were meant, or fails and commits nothing."""

import re

import pytest

from harness import PG_VERSION, Cluster
from harness.mining import Backup


@pytest.fixture(scope="module")
def backup(module_sandbox):
    source = Cluster.source(module_sandbox, settings=["autovacuum = off"])
    source.sql("create extension citext; create extension btree_gist")
    return Backup(source)


@pytest.fixture
def source(backup):
    backup.source.sql("set client_min_messages = warning; drop schema if exists s cascade; create schema s")
    return backup.source


def sql(source, script, **how):
    return source.sql(f"set search_path = s, public; {script}", **how)


def create(source, tables):
    sql(source, tables + r""";
        select format('alter table %s replica identity full', oid::regclass) from pg_class
        where relnamespace = 's'::regnamespace and relkind = 'r' \gexec""")


class Change:
    """A range of the source's log."""

    def __init__(self, backup, script):
        self.backup, self.start = backup, backup.position()
        sql(backup.source, script)
        self.end = backup.position()
        backup.source.archive_all()

    def mine(self, form, *words, **how):
        return self.backup.run("--database", "app", "--from", self.start, "--to", self.end, "--format", form, *words,
                               **how)


def psql(server, script, *words, database="app", expect=0):
    return server.run("psql", "-X", *words, "-d", server.conninfo_for(database), "-f", "-", input=script, expect=expect)


def refused(server, script, *words, database="app"):
    before = server.contents(database)
    said = psql(server, script, *words, database=database, expect=3).stderr
    assert server.contents(database) == before
    return said


PLAIN = "create table p(id {0} primary key); create table c(id int primary key, p {1} references p {2})"
FAMILIES = {
    "plain": PLAIN.format("int", "int", ""),
    "cascading": PLAIN.format("int", "bigint", "on delete cascade on update cascade deferrable initially deferred"),
    "padded": PLAIN.format("char(4)", "varchar", ""),
    "case-blind": PLAIN.format("citext", "citext", ""),
    "enum": "create type e as enum ('1', '2', '3');" + PLAIN.format("e", "e", ""),
    "collations": PLAIN.format('text collate "C"', 'text collate "POSIX"', ""),
    "partitioned": """
        create table p(id int primary key) partition by list (id); create table p1 partition of p for values in (1);
        create table p2 partition of p default partition by hash (id);
        create table p21(gone int, id int not null); alter table p21 drop gone;
        alter table p2 attach partition p21 for values with (modulus 1, remainder 0);
        create table c(id int primary key, p int references p) partition by range (id);
        create table c1(p int, id int not null); alter table c attach partition c1 default""",
    "inherited": PLAIN.format("int", "int", "") + "; create table h() inherits (p); insert into h values (1), (2)",
}
# What is there at first, what is to be undone, what happens later, and what the hint then asks for.
ORPHANINGS = [
    ("insert into p values ('1'); insert into c values (1, '1')", "delete from c", "delete from {p}",
     "insert into p values ('1')"),
    ("", "insert into p values ('1')", "insert into c values (1, '1')", "delete from c"),
    ("insert into p values ('1'), ('2'); insert into c values (1, '1')", "update c set p = '2'",
     "delete from {p} where id = '1'", "insert into p values ('1')"),
    ("insert into p values ('3')", "update {p} set id = '2'", "insert into c values (1, '2')", "delete from c"),
]


@pytest.mark.parametrize("family", FAMILIES)
def test_undo_leaves_no_orphan(backup, source, family):
    create(source, FAMILIES[family])
    for steps in ORPHANINGS:
        first, mistake, later, remedy = (step.format(p="p" if family == "partitioned" else "only p") for step in steps)
        sql(source, f"truncate c, {'p' if family == 'partitioned' else 'only p'}; {first}")
        before = sql(source, "table p order by 1; table c")
        script = Change(backup, mistake).mine("undo").stdout
        sql(source, later)
        assert 'against foreign key "c_p_fkey"' in refused(source, script)
        sql(source, remedy)
        assert psql(source, script).stdout == ""
        assert sql(source, "table p order by 1; table c") == before


def test_what_the_keys_allow_is_undone(backup, source):
    create(source, """
        create table p(id citext primary key, n int, up citext references p); create table c(p citext references p);
        create table pair(a int, b int, primary key (a, b));
        create table half(a int, b int, foreign key (a, b) references pair);
        create table legacy(p citext); insert into legacy values ('nobody');
        alter table legacy add foreign key (p) references p not valid;
        insert into p values ('Oak', 1, 'elm'), ('Elm', 2, 'OAK'), ('Ash', 3, null);
        insert into c values ('oak'), (null), ('ash'); insert into half values (1, null)""")
    before = source.contents()
    psql(source, Change(backup, """update p set n = 0, id = upper(id); delete from c where p is distinct from 'ash';
        delete from p where id <> 'ash'; delete from half; delete from legacy""").mine("undo").stdout)
    assert source.contents() == before


def test_a_key_that_is_newer_than_the_script_counts(backup, source):
    create(source, """create table pair(a int, b int, primary key (a, b)); create table half(a int, b int);
                      insert into half values (1, null)""")
    script = Change(backup, "delete from half").mine("undo").stdout
    sql(source, "alter table half add foreign key (a, b) references pair match full")
    assert "no parent (1,)" in refused(source, script)


@pytest.mark.skipif(PG_VERSION < 18, reason="PERIOD came with PostgreSQL 18")
def test_a_period_must_stay_covered(backup, source):
    create(source, """create table p(id int, at int4range, primary key (id, at without overlaps));
                      create table c(p int, at int4range, foreign key (p, period at) references p);
                      insert into p values (1, '[0,5)')""")
    script = Change(backup, "insert into p values (1, '[5,9)')").mine("undo").stdout
    sql(source, "insert into c values (1, '[1,3)'), (1, '[4,7)')")
    assert "[4,7)" in refused(source, script)
    sql(source, "delete from c where upper(at) = 7")
    psql(source, script)


def test_a_parent_cannot_go_while_undo_commits(backup, source):
    create(source, FAMILIES["plain"] + "; insert into p values (1); insert into c values (1, 1)")
    script = Change(backup, "delete from c").mine("undo").stdout
    rival = f"""\\! psql -X -d '{source.conninfo}' -c 'set lock_timeout = 100' -c 'delete from s.p'\nCOMMIT;\n"""
    assert "lock timeout" in psql(source, script.removesuffix("COMMIT;\n") + rival).stderr
    assert sql(source, "select count(*) from c join p on p.id = c.p") == "1"


@pytest.mark.parametrize("key, clash", [
    ("primary key (name)", "'OAK', '[7,8)'"), ("unique (name) include (at)", "'OAK', '[7,8)'"),
    ("exclude using gist ((at * '[0,9)') with &&) where (name <> 'free')", "'Elm', '[2,4)'")])
def test_undo_keeps_deferrable_keys(backup, source, key, clash):
    create(source, f"""create table t(name citext, at int4range, {key} deferrable);
                       insert into t values ('Oak', '[1,3)'), ('free', '[1,3)')""")
    script = Change(backup, "delete from t").mine("undo").stdout
    sql(source, f"insert into t values ({clash})")
    assert "is in use" in refused(source, script)
    sql(source, "update t set name = 'Ash', at = '[5,6)'")
    psql(source, script)
    assert sql(source, "select count(*) from t") == "3"


def test_redo_leaves_no_orphan(backup, source):
    tables = """create table p(id int primary key, code int unique);
                create table c(id int primary key, code int references p(code)); insert into p values (1, 10);"""
    sql(source, tables)
    source.sql("create database redone")
    sql(source, f"create schema s; {tables}", database="redone")
    script = Change(backup, "update p set code = 11").mine("sql").stdout
    sql(source, "insert into c values (1, 10)", database="redone")
    assert "no parent (10)" in refused(source, script, database="redone")
    sql(source, "delete from c", database="redone")
    child = Change(backup, "insert into c values (2, 11)").mine("sql").stdout
    assert "no parent (11)" in refused(source, child, database="redone")
    psql(source, script + child, database="redone")
    assert source.contents("redone") == source.contents()


@pytest.mark.parametrize("form", ["undo", "sql"])
def test_a_table_that_took_the_name_is_left_alone(backup, source, form):
    create(source, "create table t(id int); insert into t values (1)")
    change = Change(backup, "delete from t" if form == "undo" else "insert into t values (1)")
    script = change.mine(form).stdout
    sql(source, "truncate t; alter table t rename to old; create table t(id int)")
    assert "that one is now s.old" in refused(source, script)
    psql(source, change.mine(form, "--transform", "rename table s.t to s.old").stdout)
    assert sql(source, "select (select count(*) from old), (select count(*) from t)") == "1|0"
    sql(source, "drop table old")
    assert "that one is gone" in refused(source, script)
    psql(source, script, "-v", "by_name=on")
    assert sql(source, "table t") == "1"


def test_a_column_that_took_the_name_is_left_alone(backup, source):
    create(source, "create table t(gone int, id int, price int); alter table t drop gone; insert into t values (0, 5)")
    change = Change(backup, "delete from t")
    sql(source, "alter table t rename price to net; alter table t add price int")
    assert 'column "price"' in refused(source, change.mine("undo").stdout)
    psql(source, change.mine("undo", "--transform", "rename column s.t.price to net").stdout)
    assert sql(source, "table t") == "0|5|"


def test_undo_on_restored_copies(backup, source):
    create(source, "create table t(id int); insert into t values (1)")
    script = Change(backup, "delete from t").mine("undo").stdout
    physical = source.standby("physical", ["archive_mode = off"])
    physical.value("select pg_promote()")
    logical = Cluster.target(source.sandbox, "logical")
    logical.sql("create table first()")
    logical.sql(source.run("pg_dump", "-n", "s", source.conninfo).stdout)
    for copy in physical, logical:
        psql(copy, script)
        assert copy.sql("table s.t") == "1"
    sql(physical, "drop table t; create table t(id int)")
    assert "is not the table" in refused(physical, script)


def test_one_script_never_spans_a_swap_of_tables(backup, source):
    create(source, "create table t(id int); create table staging(id int)")
    change = Change(backup, "begin; drop table t; alter table staging rename to t; commit; insert into t values (1)")
    done = change.mine("sql", expect=1)
    assert "another table had that name" in done.stderr and "VALUES ('1')" not in done.stdout
    change.start = re.search(r" at (\S+), as", done.stderr)[1]
    assert "VALUES ('1')" in change.mine("sql", "--exclude", "*.* on ddl").stdout


@pytest.mark.parametrize("form", ["undo", "sql"])
@pytest.mark.parametrize("words", [(), ("-1",)])
def test_a_script_that_is_cut_off_fails(backup, source, form, words):
    create(source, "create table t(id int primary key); insert into t values (1), (2), (3)")
    script = Change(backup, "delete from t where id > 1" if form == "sql" else "insert into t values (4), (5)")
    script = script.mine(form).stdout
    sql(source, "insert into t values (2), (3) on conflict do nothing")
    statement = script.index('DELETE FROM ONLY "s"')
    for end in script.index(" WHERE", statement), script.index("\n", statement) + 1:
        assert "endif" in refused(source, script[:end], *words)
    assert "cut off" in refused(source, script[:end] + "COMMIT;", *words)


def test_redo_moves_sequences_only_forward(backup, source):
    sql(source, "create table t(id serial)")
    script = Change(backup, "insert into t default values").mine("sql").stdout
    for position, following in (500, "501"), (2, "34"):
        sql(source, f"select setval('t_id_seq', {position})")
        psql(source, script)
        assert sql(source, "select nextval('t_id_seq')") == following
