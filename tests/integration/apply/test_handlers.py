"""Handlers, and history tables."""

import pytest

LOG = """create table log(n serial, op text, old jsonb, new jsonb, items bigint);
         create function note(op text, old jsonb, new jsonb) returns void language plpgsql as $$ begin
             insert into public.log(op, old, new, items) select op, old, new, count(*) from public.item; end $$"""


def test_a_handler_takes_the_place_of_a_change(replicate):
    replica = replicate("create table item(id int primary key); create table event(id int primary key, v text)",
                        "handler = public.item on delete, truncate call note\nhandler = public.event call public.note\n"
                        "handler = *.audit on message call note", on_target=LOG)
    replica.on_target("drop table event")
    replica.on_source(r"""insert into item values (1), (2); delete from item where id = 1; insert into item values (3);
                          insert into event values (1, '"); --'); update event set v = null; truncate item;
                          select pg_logical_emit_message(true, 'audit', 'text');
                          select pg_logical_emit_message(true, 'other', '');
                          select pg_logical_emit_message(true, 'audit', '\x00ff'::bytea)""")
    replica.catch_up()
    assert replica.target_rows("select op, old, new, items from log order by n") == [
        ("delete", {"id": "1"}, None, 2),
        ("insert", None, {"id": "1", "v": '"); --'}, 3),
        ("update", None, {"id": "1", "v": None}, 3),
        ("truncate", None, None, 3),
        ("message", None, {"prefix": "audit", "content": "text", "transactional": True}, 3),
        ("message", None, {"prefix": "audit", "content": {"hex": "00ff"}, "transactional": True}, 3)]

    replica.on_target("create role stranger; alter function note owner to stranger")
    assert 'would run code of role "stranger"' in replica.catch_up(expect=None)
    replica.pipeline.configure("handler = public.item on delete call note\ntrusted_roles = someone, stranger")
    replica.catch_up()
    replica.pipeline.configure("handler = public.item on delete call absent")
    assert 'the target has no function "absent"' in replica.catch_up(expect=None)


def test_history_appends_every_change(replicate):
    replica = replicate("""create table t(id int primary key, v text); alter table t replica identity full;
                           insert into t values (1, 'loaded')""", "mode = history")
    replica.on_source("""begin; insert into t values (2, 'a'); update t set v = null where id = 2; commit;
                         alter table t add n int; delete from t where id = 1; truncate t;
                         create schema later; create table later.u(n int);
                         insert into later.u select generate_series(1, 50)""")
    replica.catch_up()
    assert replica.target_rows("select op, seq, old, new from t order by commit_scn, seq") == [
        ("load", 0, None, {"id": "1", "v": "loaded"}),
        ("insert", 1, None, {"id": "2", "v": "a"}),
        ("update", 2, {"id": "2", "v": "a"}, {"id": "2", "v": None}),
        ("delete", 1, {"id": "1", "v": "loaded", "n": None}, None),
        ("truncate", 1, None, None)]
    xid = int(replica.on_source("select xmin from later.u limit 1"))
    assert replica.target_rows("""select count(*), max(seq), xid, bool_and(scn < commit_scn and commit_time < now())
                                  from later.u group by xid""") == [(50, 50, xid, True)]


@pytest.mark.parametrize("line, complaint", [
    ("conflict = public.t on update newest", "expected a resolver"),
    ("conflict = public.t on truncate discard", "a conflict happens only on"),
    ("conflict = public.t maximum(a, b)", 'expected ")"'),
    ("handler = public.t on ddl call f", "a handler takes"),
    ("mode = history\nconflict = public.t discard", "does not go with mode = history"),
])
def test_a_bad_line_is_refused(home, line, complaint):
    home.configure(f"[apply main]\ndatabase = app\ntarget = dbname=app\n{line}\n")
    assert complaint in home.run("run", "--once", expect=2).stderr
