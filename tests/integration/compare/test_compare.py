import pytest

from harness import Cluster, Pipeline, wait_for

SHAPES = """
    create table wide(id bigint primary key, v text);
    insert into wide select g * 7919 - 50000, 'v' from generate_series(1, 3000) g;
    insert into wide values (-9223372036854775808, 'least'), (9223372036854775807, 'most');
    create table named("a b" text, n int, j json, primary key ("a b", n));
    insert into named select 'é' || g, g % 3, '{}' from generate_series(1, 500) g;
    create table bag(k text, p point); alter table bag replica identity full;
    insert into bag values ('a', null), ('a', null), ('a', null), (null, '(1,2)');
    create table sale(id int, y int, primary key (id, y)) partition by list (y);
    create table sale1 partition of sale for values in (1); insert into sale values (1, 1);
    create table ticket(id int generated always as identity primary key, q int unique,
                        twice int generated always as (q * 2) stored);
    insert into ticket(q) values (1), (2);
    create table bare(); insert into bare default values;
"""


def test_each_difference_is_named_and_mended(copy_of):
    copy = copy_of(SHAPES, target_options="encoding LATIN1")
    report = copy.compare()
    assert (report["equal"], report["waited"]) == (True, False)
    assert sum(table["rows"] for table in report["tables"]) == 3510
    copy.tamper("""update wide set v = null where id = 29190; delete from wide where v = 'least';
        insert into wide values (0, 'new'); update named set j = '[]' where "a b" = 'é7'; delete from sale;
        delete from bare; delete from bag where ctid = '(0,1)'; insert into bag select * from bag where k is null;
        update ticket set q = 3 where id = 1; update ticket set q = 1 where id = 2;
        update ticket set q = 2 where id = 1""")
    wanted = [("bag", "extra", None, "(1,2)"), ("bag", "missing", "a", None), ("bare", "missing"),
              ("named", "changed", "é7", "1"), ("sale1", "missing", "1", "1"), ("ticket", "changed", "1"),
              ("ticket", "changed", "2"), ("wide", "changed", "29190"), ("wide", "extra", "0"),
              ("wide", "missing", "-9223372036854775808")]
    assert copy.differences() == copy.differences("--converge", "--dry-run") == wanted
    assert copy.differences("--table", "public.sale") == [("sale1", "missing", "1", "1")]
    done = copy.home.run("compare", "main", "--limit", "1", expect=1)
    assert "wide: 1 missing, 1 extra, 1 changed\n  missing id = -9223372036854775808\n  and 2 more\n" in done.stdout
    assert "judged as they stand" in done.stderr
    assert "no table matches" in copy.home.run("compare", "main", "--table", "public.nothing", expect=2).stderr

    assert copy.differences("--converge", expect=0) == wanted
    copy.assert_equal()
    copy.tamper("truncate wide; update named set j = null")
    mended = copy.compare("--converge")["tables"]
    assert [table["missing"] + table["changed"] for table in mended] == [0, 0, 500, 0, 0, 3002]
    copy.assert_equal()


def test_rules_and_transformations_hold(copy_of):
    copy = copy_of("""
        create table orders(id int primary key, region text, card text, name text);
        alter table orders replica identity full;
        insert into orders values (1, 'north', 'x', 'a'), (2, 'south', 'y', 'b'), (3, 'north', 'z', 'c');
        create table audit(id int primary key); insert into audit values (1); create table secret(id int)""", """
include = public.orders where region = 'north'
include = public.audit on insert
transform = rename table public.orders to north.sales
transform = rename column public.orders.name to title
transform = drop column public.orders.card""")
    copy.tamper("""alter table north.sales add note text default 'new'; update north.sales set note = 'mine';
                   truncate audit""")
    assert {table["name"]: "skipped" in table for table in copy.compare()["tables"]} == {"audit": True, "orders": False}
    copy.tamper("""update north.sales set title = 'wrong' where id = 1; delete from north.sales where id = 3;
                   insert into north.sales values (2, 'south', 'b')""")
    assert copy.differences("--keep-extra") == [("orders", "changed", "1"), ("orders", "missing", "3")]
    copy.compare("--converge")
    assert copy.tamper("select * from north.sales order by id") == "1|north|a|mine\n3|north|c|new"


def test_changes_on_their_way_do_no_harm_after_converging(copy_of):
    copy = copy_of("""create table t(id int primary key, n int); insert into t values (1, 0), (2, 0);
                      create table log(n int); create table other(id int primary key)""")
    copy.tamper("insert into t values (3, -1)")
    copy.write("""insert into t values (3, 3); delete from t where id = 2; insert into log values (1); truncate log;
                  insert into log values (2); create index later on t(n); insert into other values (1)""")
    copy.catch_up(expect=1)
    still_open = copy.source.session(copy.database)
    still_open.execute("begin; insert into log values (3)")
    copy.compare("--converge", "--table", "public.t", "--table", "public.log")
    still_open.execute("commit")
    copy.write("update t set n = 9 where id = 3")
    copy.catch_up()
    copy.assert_equal()
    assert copy.tamper("select 'later'::regclass") == "later"


def test_what_cannot_be_mended_is_said(copy_of):
    copy = copy_of("""create table t(id int primary key, n numeric); insert into t values (1, 1.25);
                      create table u(a int)""")
    copy.tamper("alter table t alter n type numeric(5, 1)")
    assert "does not store the rows as they are" in copy.home.run("compare", "main", "--converge", expect=1).stderr
    copy.tamper("alter table t alter n type numeric")
    copy.write("alter table u add b int")
    assert copy.compare(expect=1)["tables"][1]["problem"] == 'the target has no column "b"'
    assert 'cannot mend table "public"."u"' in copy.home.run("compare", "main", "--converge", expect=1).stderr
    copy.catch_up()
    copy.assert_equal()

    copy.write("drop table t; create table t(id int primary key, n numeric); insert into t values (2, 2)")
    copy.compare("--converge")
    assert "was converged before this change" in copy.catch_up(expect=1)
    copy.home.run("instantiate", "main", "--table", "public.t", "--reload")
    copy.catch_up()
    copy.assert_equal()


def test_rows_of_another_source_are_not_deleted_unasked(copy_of):
    copy = copy_of("create table t(id int primary key)")
    copy.tamper("insert into t values (1); insert into placer.apply values ('another', 1, 'app')")
    assert "--keep-extra" in copy.home.run("compare", "main", "--converge", expect=1).stderr
    assert copy.differences("--converge", "--yes", expect=0) == [("t", "extra", "1")]


@pytest.mark.slow
def test_lag_is_no_difference(copy_of):
    copy = copy_of("""
        create table hot(id int primary key, n int); insert into hot select g, 0 from generate_series(1, 50) g;
        create table bag(ok bool, c char(4), n int); alter table bag replica identity full;
        create table log(at timestamptz)""", live=True)
    script = copy.sandbox.write("writer.sql", """\\set id random(1, 40)
        begin;\nupdate hot set n = n + 1 where id = :id;\ninsert into log values (clock_timestamp());
        insert into bag values (true, 'a', :id);\ndelete from bag where n = :id + 1;\ncommit;""")
    shipper, run = copy.start()
    writers = copy.sandbox.start(copy.source.bin / "pgbench", "-n", "-c2", "-R400", "-T600", "-f", script,
                                 copy.source.conninfo_for(copy.database))
    wait_for(lambda: copy.tamper("select count(*) > 0 from log") == "t", "the first changes")
    wait_for(lambda: sum(table["in_flight"] for table in copy.compare()["tables"]) > 0, "apply to pass a snapshot")
    copy.tamper("update hot set n = -1 where id = 45")
    assert copy.differences() == [("hot", "changed", "45")]
    copy.compare("--converge")
    assert copy.compare()["waited"]
    writers.stop()
    copy.wait_until_equal()
    shipper.stop()
    assert "capture did not reach" in copy.home.run("compare", "main", "--wait", "100ms", expect=1).stderr
    run.stop()


@pytest.mark.slow
def test_converge_mends_an_apply_that_a_failover_stranded(sandbox, source, target):
    source.sql("create table t(id int primary key, v text); insert into t values (1, 'both')")
    pipeline = Pipeline(sandbox, source, target)
    pipeline.set_up()
    pipeline.catch_up()
    standby = source.standby()
    standby.stop()
    source.sql("update t set v = 'stranded'; insert into t values (2, 'stranded'), (3, 'stranded')")
    pipeline.catch_up()
    source.stop("immediate")
    (standby.data / "standby.signal").touch()
    standby.start()
    standby.sql("select pg_promote(); insert into t values (2, 'new')")
    pipeline.source = standby
    pipeline.shipper.source["conninfo"] = standby.conninfo
    pipeline.shipper.save()
    pipeline.configure()
    pipeline.catch_up(expect=1)
    pipeline.home.run("capture", "rewind")
    assert "--converge" in pipeline.catch_up(expect=1)

    pipeline.home.run("compare", "main", "--converge", "--table", "public.t", expect=2)
    assert "goes on from the fork" in pipeline.home.run("compare", "main", "--converge").stderr
    standby.sql("insert into t values (3, 'later')")
    pipeline.catch_up()
    pipeline.assert_equal()


@pytest.mark.slow
def test_mended_rows_do_not_travel_back(sandbox, source):
    target = Cluster.source(sandbox, "target")
    source.sql("create table t(id int primary key)")
    forward, back = Pipeline(sandbox, source, target), Pipeline(sandbox, target, source, "back")
    forward.set_up()
    back.shipper.run("build")
    back.home.run("instantiate", "main", "--no-copy")
    source.sql("insert into t values (1)")
    assert forward.home.json("compare", "main", "--converge")["tables"][0]["missing"] == 1
    back.catch_up()
    forward.catch_up()
    forward.assert_equal()
