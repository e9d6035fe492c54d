"""The rescues in docs/recovering-rows.md, from a base backup and an archive alone."""

import re

import pytest

from harness import Cluster, wait_for

SHOP = """create table customer(id int primary key, name text);
          create table orders(id int primary key, customer int references customer on delete cascade, total numeric);
          create table visit(id int primary key, page text);
          alter table customer replica identity full; alter table orders replica identity full;
          insert into customer values (1, 'O''Neill'), (2, 'Okafor');
          insert into orders values (1, 1, 9.50), (2, 1, 20), (3, 2, 7); insert into visit values (1, 'home')"""


@pytest.fixture(scope="module")
def source(module_sandbox):
    made = Cluster.source(module_sandbox)
    made.sql(SHOP)
    made.backup()
    return made


def mine(source, *options, **how):
    sandbox = source.sandbox
    return sandbox.run(sandbox.program("placer"), "mine", "--backup", sandbox.root / "backup", "--wal", source.archive,
                       "--database", "app", *options, **how)


def find_xid(source, start, counts):
    source.archive_all()
    summary = mine(source, "--from", start, "--to", source.sql("select now()"), "--format", "summary").stdout
    line, = (line for line in summary.splitlines() if counts in line)
    return line.split()[1]


def test_a_delete_with_no_where_is_taken_back(source):
    source.sql("insert into orders values (4, 2, 1)")
    before, start = source.contents(), source.sql("select now()")
    source.sql("delete from customer; insert into visit values (2, 'later')")
    xid = find_xid(source, start, "public.customer: 2 delete; public.orders: 4 delete")
    source.sql(mine(source, "--xid", xid, "--format", "undo").stdout)
    assert source.contents() == {**before, "visit": [*before["visit"], "(2,later)"]}


def test_undo_of_some_rows_never_turns_an_update_into_a_delete(source):
    source.sql("insert into orders values (10, 2, 5), (11, 2, 500), (12, 2, 6)")
    start = source.sql("select now()")
    source.sql("update orders set total = case id when 10 then 100 else 1 end where id >= 10")
    source.archive_all()
    done = mine(source, "--from", start, "--include", "public.orders where total >= 100", "--include", "public.ordres",
                "--format", "undo")
    assert done.stderr.count("matches no table") == 1 and "ordres" in done.stderr
    source.sql(done.stdout)
    assert source.rows("select id, total from orders where id >= 10 order by id") == [(10, 5), (11, 500), (12, 1)]


def test_the_settings_of_a_refusal_restore_the_rows(source):
    source.sql("insert into visit values (3, 'just before')")
    before, start = source.contents(), source.sql("select now()")
    source.sql("delete from visit")
    refusal = mine(source, "--xid", find_xid(source, start, "public.visit"), "--format", "undo", expect=1).stdout

    restored = Cluster(source.sandbox, "restored")
    source.sandbox.run("cp", "-a", "backup", restored.data)
    source.sandbox.write(restored.data / "recovery.signal", "")
    restored.start([f"restore_command = 'cp {source.archive}/%f %p'", *re.findall(r"^--   (.*)", refusal, re.M)])
    wait_for(lambda: not restored.value("select pg_is_in_recovery()"), "the end of recovery")
    assert restored.contents() == before
