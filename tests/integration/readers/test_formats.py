"""Each output format, from poll, and the refusals of redo and undo."""

import itertools
import os
import re
import struct

import pytest

from harness import Cluster, Pipeline

NUMBERS = itertools.count(1)
BIG = "(select string_agg(md5(n::text), '') from generate_series(1, 3000) n)"


@pytest.fixture(scope="module")
def pipeline(module_sandbox):
    made = Pipeline(module_sandbox, Cluster.source(module_sandbox))
    made.source.sql("create database raw encoding 'SQL_ASCII' template template0")
    made.shipper.run("build", "--database", "app", "--database", "raw")
    return made


class Changes:
    """What a script changed after another had set things up."""

    def __init__(self, pipeline, setting_up, changing, database="app"):
        self.pipeline, self.name, self.database = pipeline, f"reader{next(NUMBERS)}", database
        pipeline.source.sql(setting_up, database=database)
        start = pipeline.source.value("select pg_current_wal_insert_lsn()")
        pipeline.source.sql(changing, database=database)
        pipeline.catch_up()
        pipeline.home.run("subscriber", "create", self.name, "--from", start)

    def lines(self):
        return self.pipeline.home.json_lines("poll", self.name)

    def poll(self, form, *options, **how):
        return self.pipeline.home.run("poll", self.name, "--format", form, *options, **how)

    def run(self, script, **how):
        source = self.pipeline.source
        return source.run("psql", "-X", "-d", source.conninfo_for(self.database), input=script, **how)


def test_json_lines(pipeline):
    insert, update, message, truncate, ddl = Changes(
        pipeline, "create table doc(id int primary key, note text, body text)",
        f"""begin; insert into doc values (1, E'"\\\\\\n\\x01é', {BIG}); update doc set id = 2, note = null;
            select pg_logical_emit_message(true, 'outbox', '\\x68ff'::bytea); commit;
            truncate doc; alter table doc add more int""").lines()
    assert insert["new"]["note"] == '"\\\n\x01é' and "old" not in insert
    assert update == {**insert, "op": "update", "scn": update["scn"], "seq": 2, "old": {"id": "1"},
                      "new": {"id": "2", "note": None}, "unchanged": ["body"]}
    assert list(update)[:11] == "op scn commit_scn commit_time xid timeline seq last database schema table".split()
    assert (message["prefix"], message["content"], message["last"]) == ("outbox", "h\udcff", True)
    assert (truncate["op"], truncate["table"], truncate["cascade"]) == ("truncate", "doc", False)
    assert ddl["changes"][0]["after"]["columns"][-1]["name"] == "more"


def test_summary_is_one_line_for_each_transaction(pipeline):
    changes = Changes(pipeline, 'create table a(n int primary key); create table "B\nc"(n int)',
                      """begin; insert into a values (1), (2); insert into "B\nc" values (1); delete from a where n = 1;
                         commit; alter table a add m int""")
    first = changes.lines()[0]
    rows, ddl = changes.poll("summary").stdout.splitlines()
    assert rows == (f"xid {first['xid']}  {first['commit_time']}  {first['commit_scn']}  app  "
                    'public.a: 2 insert, 1 delete; public."B\\x0ac": 1 insert')
    assert ddl.endswith("app  1 ddl")


def test_binary_has_the_documented_layout(pipeline):
    changes = Changes(pipeline, "create table bin(a text, b text)", "insert into bin values ('hi', null)")
    block = changes.poll("binary", input=b"").stdout
    assert struct.unpack_from("<3sBI", block) == (b"PLQ", 1, len(block) - 16)
    entries, at = [], 16
    while at < len(block):
        kind, size = struct.unpack_from("<BI", block, at)
        entries.append((kind, block[at + 5:at + 5 + size]))
        at += 5 + size
    assert [kind for kind, _ in entries] == [1, 3, 4, 2]
    assert struct.unpack_from("<Q", entries[0][1], 16)[0] == changes.lines()[0]["xid"]
    assert entries[0][1][40:] == b"\3\0\0\0app\0" + b"\0\0\0\0\0"
    oid = pipeline.source.value("select 'bin'::regclass::oid")
    assert entries[2][1][8:] == struct.pack("<I", oid) + b"\0\0\2\0\0\0hi\1"


def test_redo_needs_only_keys(pipeline):
    tables = """create table ticket(id int generated always as identity primary key, n int, body text);
                create table note(id int primary key, ticket int references ticket on delete cascade);
                create table emptied(n int); insert into emptied values (1); create table rewritten(n int primary key);
                insert into rewritten values (1);"""
    changes = Changes(pipeline, tables, f"""
        insert into ticket(n, body) values (1, {BIG}), (2, ''); insert into note values (1, 2);
        update ticket set n = n + 1; update ticket set id = default where id = 1; delete from ticket where id = 2;
        truncate emptied; alter table rewritten alter n type int using n + 1""")
    pipeline.source.sql("create database redone")
    pipeline.source.sql(tables + changes.poll("sql").stdout, database="redone")
    redone = pipeline.source.contents("redone")
    assert len(redone) == 4 and redone.items() <= pipeline.source.contents().items()
    assert pipeline.source.value("select nextval('ticket_id_seq')", database="redone") > 3


def test_redo_says_what_it_lacks(pipeline):
    done = Changes(pipeline, "", 'create table "x\n\\q"(n int)').poll("sql")
    assert '-- its DDL is not in this script: create table public."x\\x0a\\q"\n' in done.stdout
    assert "DDL is not in this script" in done.stderr


def test_undo_fires_no_trigger_and_refuses_a_row_changed_since(pipeline):
    changes = Changes(pipeline, """
        create table stock(id int primary key, n int, note text); alter table stock replica identity full;
        insert into stock values (1, 5), (2, 5);
        create function refuse() returns trigger language plpgsql as $$ begin raise 'fired'; end $$;
        create trigger only_down after update on stock for each row when (new.n > old.n) execute function refuse()""",
                      "update stock set n = 0")
    script = changes.poll("undo").stdout
    pipeline.source.sql("update stock set note = 'later' where id = 1")
    assert "hit 0 rows" in changes.run(script, expect=3).stderr
    assert pipeline.source.rows("select n from stock") == [(0,), (0,)]
    pipeline.source.sql("update stock set note = null")
    changes.run(script)
    assert pipeline.source.rows("select n from stock") == [(5,), (5,)]


@pytest.mark.parametrize("statement, reason", [
    ("update {0} set n = 2", "REPLICA IDENTITY FULL"),
    ("delete from {0}", "REPLICA IDENTITY FULL"),
    ("truncate {0}", "truncated table"),
    ("alter table {0} drop n", "it holds DDL (alter table public.lost"),
])
def test_undo_refuses_what_the_log_cannot_give_back(pipeline, statement, reason):
    table = f"lost{next(NUMBERS)}"
    changes = Changes(pipeline, f"create table {table}(id int primary key, n int)",
                      f"insert into {table} values (1, 1); {statement.format(table)}")
    done = changes.poll("undo", "--ack", expect=1)
    assert reason in done.stderr and not re.search("COMMIT|DELETE", done.stdout)
    assert f"recovery_target_lsn = '{changes.lines()[0]['commit_scn']}'" in done.stdout
    assert "nothing was undone" in changes.run(done.stdout, expect=3).stderr


def test_bytes_that_are_not_utf8_survive(pipeline):
    changes = Changes(pipeline, """set client_encoding = sql_ascii; create table "t\udce9"(v text);
                                   alter table "t\udce9" replica identity full;
                                   insert into "t\udce9" values (E'caf\\351')""",
                      'set client_encoding = sql_ascii; delete from "t\udce9"', database="raw")
    line, = changes.lines()
    assert (line["table"], line["old"]) == ("t\udce9", {"v": "caf\udce9"})
    changes.run(changes.poll("undo").stdout)
    assert pipeline.source.sql('set client_encoding = sql_ascii; table "t\udce9"', database="raw") == "caf\udce9"


def test_one_script_is_for_one_database(pipeline):
    changes = Changes(pipeline, "create table here(n int);\n\\c raw\ncreate table there(n int)",
                      "insert into here values (1);\n\\c raw\ninsert into there values (1)")
    assert "--database" in changes.poll("undo", expect=2).stderr
    assert "there" not in changes.poll("sql", "--database", "app").stdout


def test_undo_of_a_transaction_larger_than_memory(pipeline):
    changes = Changes(pipeline, "create table large(id int primary key, body text)",
                      "insert into large select n, repeat(md5(n::text), 1000) from generate_series(1, 1500) n")
    limit = [] if "asan" in os.environ.get("PLACER_BUILD", "") else ["prlimit", f"--data={16 << 20}"]
    script = pipeline.sandbox.run(*limit, *pipeline.home.command("poll", changes.name, "--format", "undo")).stdout
    assert len(script) > 45 << 20
    assert re.findall(r'"id" = \'(\d+)\'', script) == [str(number) for number in range(1500, 0, -1)]
    changes.run(script)
    assert pipeline.source.value("select count(*) from large") == 0
