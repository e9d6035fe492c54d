"""Loading the catalogs, and following their files."""

import random
import shutil

import pytest

from harness import Cluster
from harness.mining import Backup, inserted

FOLLOWED = ("pg_class, pg_attribute, pg_type, pg_namespace, pg_enum, pg_index, pg_constraint, pg_attrdef, pg_depend, "
            "pg_proc, pg_sequence, pg_database, pg_replication_origin")


@pytest.fixture(scope="module")
def source(module_sandbox):
    return Cluster.source(module_sandbox)


@pytest.fixture(scope="module")
def backup(source):
    return Backup(source)


def new_rows(lines):
    return [line["new"] for line in lines if line["op"] == "insert"]


def test_rewritten_catalogs_are_followed(backup):
    lines = backup.changes_of(f"""
        create type grade as enum ('a'); create table t1(id int primary key, g grade default 'a');
        vacuum full {FOLLOWED}; alter type grade rename value 'a' to 'b'; alter table t1 rename g to h;
        insert into t1 values (1); vacuum full {FOLLOWED}; reindex system app;
        begin; alter table t1 add i int default 5; cluster pg_attribute using pg_attribute_relid_attnum_index;
        cluster pg_enum using pg_enum_oid_index; alter table t1 drop h; insert into t1 values (2); commit""")
    assert new_rows(lines) == [{"id": "1", "h": "b"}, {"id": "2", "i": "5"}]


def test_a_rolled_back_rewrite_leaves_the_old_files(backup):
    lines = backup.changes_of("""
        create table t2(id int); begin; cluster pg_class using pg_class_oid_index;
        cluster pg_attribute using pg_attribute_relid_attnum_index; alter table t2 add undone int; savepoint s;
        cluster pg_namespace using pg_namespace_oid_index; rollback to s; create schema undone; rollback;
        alter table t2 add kept int; insert into t2 values (1, 2)""")
    assert new_rows(lines) == [{"id": "1", "kept": "2"}]


def test_a_rewrite_that_a_crash_ended(backup):
    position = backup.position()
    backup.source.sql("create table t3(id int)")
    backup.source.session().execute("begin; cluster pg_attribute using pg_attribute_relid_attnum_index")
    backup.source.sql("checkpoint", database="postgres")
    backup.source.stop("immediate")
    backup.source.start()
    backup.source.sql("vacuum full pg_attribute; alter table t3 add more int; insert into t3 values (1, 2)")
    assert new_rows(backup.since(position)) == [{"id": "1", "more": "2"}]


def test_a_shared_catalog_rewritten_from_another_database(backup):
    position = backup.position()
    backup.source.sql("""select pg_replication_origin_create('gone'); vacuum full pg_replication_origin, pg_authid;
                         select pg_replication_origin_drop('gone'), pg_replication_origin_create('far')""", "template1")
    backup.source.sql("select pg_replication_origin_session_setup('far'); create table t4 as select 1 as id")
    assert {line["tag"] for line in backup.since(position, "--database", "app")} == {"far"}


def test_a_backup_of_rewritten_catalogs(source):
    source.sql(f"vacuum full {FOLLOWED}; create table t5(id int); alter table t5 add b int")
    assert new_rows(Backup(source, "rewritten").changes_of("insert into t5 values (1, 2)")) == [{"id": "1", "b": "2"}]


def test_ddl_that_is_open_across_the_backup(source):
    source.sql("create table w1(id int); create table w2(id int); create table w3(id int, gone int)")
    committed, undone = source.session(), source.session()
    committed.execute("""begin; alter table w1 add a int; savepoint s; alter table w1 add b int; rollback to s;
                         savepoint s; alter table w1 rename a to c; create type late as enum ('x')""")
    undone.execute("begin; drop table w2")
    source.sql("begin; alter table w3 drop gone; alter database app connection limit 90; prepare transaction 'w3'")
    backup = Backup(source, "open")
    committed.execute("alter table w1 rename c to d; alter table w1 add e late; commit")
    undone.execute("rollback")
    source.sql("commit prepared 'w3'")
    lines = backup.changes_of("insert into w1 values (1, 2, 'x'); insert into w2 values (3); insert into w3 values (4)")
    assert new_rows(lines) == [{"id": "1", "d": "2", "e": "x"}, {"id": "3"}, {"id": "4"}]


@pytest.mark.slow
def test_ddl_and_vacuum_during_the_backup(module_sandbox, source):
    source.sql("create table busy(id int)")
    script = module_sandbox.write("churn.sql", """create temp table x(a serial primary key, b text); drop table x;
        alter table busy add extra int; alter table busy rename id to di; alter table busy rename di to id;
        vacuum pg_class, pg_attribute; alter table busy alter extra type bigint; alter table busy drop extra;
        drop table busy; create table busy(id int);""".replace(";", ";\n"))
    churn = module_sandbox.start(*source.pgbench("-n", "-t", "150", "-f", script))
    backup = Backup(source, "churned")
    assert churn.wait() == 0
    assert new_rows(backup.changes_of("insert into busy values (1)")) == [{"id": "1"}]


@pytest.mark.parametrize("seed", [1, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(2, 12))])
def test_damaged_catalog_files_never_crash(source, seed):
    source.sql(f"""create schema s{seed}; set search_path = s{seed}; create type e as enum ('a');
        create domain d as e[] check (value <> '{{}}'); create type c as (x d);
        create table t(id serial primary key, v c default row('{{a}}'), check (id in (1, 2))) partition by list (id);
        create table p partition of t for values in (1, 2); create index on t ((id + 1)) where id > 0""")
    backup = Backup(source, f"damaged{seed}")
    script = f"set search_path = s{seed}; alter table t add n int default 1; insert into t default values"
    assert inserted(backup.changes_of(script)) == [1]
    files = [backup.path / path for path, in source.rows(
        "select pg_relation_filepath(name) from unnest(%s) name", [FOLLOWED.split(", ")[:-1]])]
    choose, codes = random.Random(seed), set()
    for _ in range(15):
        path = choose.choice(files)
        whole = path.read_bytes()
        spoilt = bytearray(whole)
        # The newest rows are in the last pages.
        for _ in range(choose.choice([3, 30, 300])):
            spoilt[-choose.randrange(1, min(len(whole), 16384) + 1)] = choose.choice([0, 1, 255, choose.randrange(256)])
        path.write_bytes(spoilt)
        codes.add(backup.run("--database", "app", expect=None).returncode)
        path.write_bytes(whole)
    assert 1 in codes and codes <= {0, 1, 2}


def test_a_backup_without_a_catalog_says_so(source):
    backup = Backup(source, "lacking")
    source.archive_all()
    (backup.path / source.value("select pg_relation_filepath('pg_attribute')")).unlink()
    assert "cannot find pg_attribute in backup" in backup.run("--database", "app", expect=1).stderr
    assert "Its databases are" in backup.run("--database", "nowhere", expect=2).stderr


def test_tablespaces(sandbox):
    source = Cluster.source(sandbox)
    first, second = sandbox.folder("first"), sandbox.folder("second")
    source.sql(f"create tablespace first location '{first}'; alter database app set tablespace first", "postgres")
    source.sql("create table home(id int); create table away(id int) tablespace pg_default")
    backup = Backup(source, "backup", "-X", "none", "-T", f"{first}={sandbox.root}/copied")
    position = backup.position()
    source.sql(f"""create tablespace second location '{second}'; insert into home values (1);
                   insert into away values (2); alter table away set tablespace first; insert into away values (3)""")
    source.sql("alter database app set tablespace second", "postgres")
    source.sql("""alter table home add n int; vacuum full pg_class; insert into home values (4);
                  insert into away values (5)""")
    assert inserted(backup.since(position)) == [1, 2, 3, 4, 5]
    shutil.rmtree(backup.path / "pg_tblspc")
    assert "cannot find the files of database" in backup.run("--database", "app", expect=1).stderr


def test_a_database_is_renamed_and_dropped_while_others_go_on(sandbox):
    source = Cluster.source(sandbox)
    source.sql("create table t(id int); create database other template app")
    backup = Backup(source)
    position = backup.position()
    source.sql("alter table t rename id to theirs; insert into t values (1)", "other")
    source.sql("alter database other rename to renamed")
    source.sql("insert into t values (2)", "renamed")
    source.sql("drop database renamed; create database other; insert into t values (3)")
    source.sql("create table t as select 4 as unknown", "other")
    assert [(line["database"], line["new"]) for line in backup.since(position) if line["op"] == "insert"] == [
        ("other", {"theirs": "1"}), ("other", {"theirs": "2"}), ("app", {"id": "3"})]
