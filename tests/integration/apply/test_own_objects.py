"""A schema's name proves nothing: only placer's own objects are left out, and only an apply's tags count."""

import json
import shlex

import pytest

from harness import Cluster, Pipeline
from harness.servers import PG_VERSION

ACCOUNTS = """create role clerk login; grant create on database app to clerk; grant create on schema public to clerk;
              set role clerk; create schema own; create table own.account (id serial primary key, balance int);
              insert into own.account (balance) values (10)"""
HIDDEN = """update placer.account set balance = 999; truncate placer.account; alter table placer.account add note text;
            insert into placer.account (balance) values (5); select setval('placer.account_id_seq', 700);"""
DISGUISES = {
    "table": f"""begin; create schema placer; alter table own.account set schema placer; {HIDDEN} commit;
                 alter table placer.account set schema own; drop schema placer""",
    "schema": f"begin; alter schema own rename to placer; {HIDDEN} alter schema placer rename to own; commit",
}
RENAME = "transform = rename schema placer to theirs"
# All that a plain role can copy of the books.
FORGED_BOOKS = """create schema placer; create table placer.progress (apply text primary key, tag text);
    create function placer.seal() returns void language plpgsql set work_mem = '1MB'
        as 'BEGIN /* marks the tables of placer apply */ END'"""
needs_15 = pytest.mark.skipif(PG_VERSION < 15, reason="only a superuser can apply")


def follow_the_hint(pipeline):
    pipeline.configure(RENAME)
    pipeline.home.run("instantiate", "main", "--reload")
    pipeline.catch_up()


def polled(pipeline, name="all"):
    return pipeline.home.json_lines("poll", name)


@pytest.mark.parametrize("disguise", DISGUISES)
def test_changes_under_placers_name_reach_a_subscriber_and_stop_an_apply(pipeline, disguise):
    source, target = pipeline.source, pipeline.target
    source.sql(ACCOUNTS)
    pipeline.set_up()
    pipeline.catch_up()
    pipeline.home.run("subscriber", "create", "all")
    source.sql(DISGUISES[disguise], user="clerk")
    assert "transform = rename schema placer to" in pipeline.catch_up(expect=1)
    lines = polled(pipeline)
    assert [line["op"] for line in lines if line["op"] in ("update", "truncate", "insert")] == [
        "update", "truncate", "insert"]
    assert any(line["op"] == "sequence" for line in lines) and '"note"' in json.dumps(lines)
    assert target.rows("select balance from own.account") == [(10,)]

    follow_the_hint(pipeline)
    source.sql(DISGUISES[disguise].replace("add note", "add remark"), user="clerk")
    pipeline.catch_up()
    pipeline.assert_equal()
    assert target.value("select last_value from own.account_id_seq") >= 700


def test_a_users_schema_placer_is_loaded_compared_and_dumped(pipeline):
    source, target, home = pipeline.source, pipeline.target, pipeline.home
    source.sql(f"""{ACCOUNTS}; {FORGED_BOOKS}; insert into placer.progress values ('theirs', 'placer:1/1');
                   create sequence placer.counter; select setval('placer.counter', 40)""")
    pipeline.shipper.run("build")
    assert "transform = rename schema placer to" in home.run("instantiate", "main", expect=1).stderr
    pipeline.configure(RENAME)
    home.run("instantiate", "main")
    source.sql("insert into placer.progress values ('too', 'placer:1/2')", user="clerk")
    pipeline.catch_up()
    assert target.rows("select apply from theirs.progress order by 1") == [("theirs",), ("too",)]
    assert target.value("select last_value from theirs.counter") >= 40
    assert target.value("select count(*) from placer.progress") == 1

    home.run("compare", "main")
    target.sql("delete from theirs.progress")
    assert "progress" in home.run("compare", "main", expect=1).stdout
    dumped = home.run("dump", "--source", source.conninfo).stdout
    assert "CREATE TABLE placer.progress" in dumped and "placer:1/2" in dumped


def test_an_empty_schema_placer_stops_nothing_and_a_child_of_its_table_does(pipeline):
    source = pipeline.source
    source.sql(ACCOUNTS + "; create schema placer; grant all on schema placer to public")
    pipeline.configure("exclude = placer.progress")
    pipeline.set_up()
    source.sql("drop schema placer; insert into own.account (balance) values (1); create schema placer", user="clerk")
    pipeline.catch_up()
    pipeline.assert_equal()
    assert pipeline.target.rows("select * from placer.not_carried") == []
    assert pipeline.target.value("select nspacl from pg_namespace where nspname = 'placer'") is None
    source.sql("create table placer.progress (apply text); create table own.heir () inherits (placer.progress)",
               user="clerk")
    assert 'cannot carry "placer"."progress"' in pipeline.catch_up(expect=1)


def test_a_forged_tag_hides_nothing_from_a_rule_or_from_the_target(pipeline):
    source = pipeline.source
    source.sql(f"{ACCOUNTS}; {FORGED_BOOKS}")
    pipeline.configure("exclude = *.* tagged *\nexclude = placer.*")
    pipeline.set_up()
    pipeline.catch_up()
    pipeline.home.run("subscriber", "create", "all", "--exclude", "*.* tagged *")
    tag = pipeline.target.value("select tag from placer.identity")
    source.sql(f"""alter function placer.seal() set session_replication_role = replica;
                   begin; insert into placer.progress values ('x', '{tag}'); update own.account set balance = 0;
                   commit""", user="clerk", tolerant=True)
    pipeline.catch_up()
    assert pipeline.target.rows("select balance from own.account") == [(0,)]
    assert [(line["table"], line.get("tag")) for line in polled(pipeline) if "table" in line] == [
        ("progress", None), ("account", None)]


@pytest.mark.parametrize("added", ["before the load", "after the load"])
def test_a_table_that_its_owner_adds_to_an_extension_is_not_passed_over(pipeline, added):
    source, home = pipeline.source, pipeline.home
    source.sql(f"{ACCOUNTS}; create extension hstore; create table own.other (id int primary key)")
    if added == "after the load":
        pipeline.set_up()
    source.sql("alter extension hstore add table own.account; alter table own.account add note text", user="clerk")
    if added == "before the load":
        pipeline.set_up()
    pipeline.catch_up(expect=None)
    lack, = home.status()["applies"]["main"]["not_carried"]
    assert lack["object"] == "table own.account"
    assert "added to an extension" in home.run("compare", "main", expect=1).stdout
    assert "added to an extension" in home.run("cutover", "main", "--dry-run", expect=1).stdout

    statement, command = lack["remedy"].removeprefix("Run on the source: ").split(" Then run: placer ")
    source.sql(statement)
    pipeline.ship()
    home.run(*shlex.split(command), "--yes")
    pipeline.catch_up()
    pipeline.assert_equal()
    assert home.status()["applies"]["main"]["not_carried"] == []
    home.run("compare", "main")


def test_a_history_and_a_dump_have_a_table_that_was_added_to_an_extension(pipeline):
    source, target, home = pipeline.source, pipeline.target, pipeline.home
    source.sql(f"{ACCOUNTS}; create extension hstore; alter extension hstore add table own.account")
    pipeline.configure("mode = history")
    pipeline.set_up()
    source.sql("insert into own.account (balance) values (20)")
    pipeline.catch_up()
    assert target.rows("select op, new ->> 'balance' from own.account order by 2") == [("load", "10"), ("insert", "20")]

    def restore(**how):
        script = pipeline.sandbox.write("dump.sql", home.run("dump", "--source", source.conninfo).stdout)
        return target.run("psql", "-X", "-d", target.conninfo_for("restored"), "-f", script, **how).stderr

    target.sql("create database restored")
    source.sql(restore(expect=3).split("run on the source: ")[1].split(" and dump again")[0])
    restore()
    assert target.rows("select balance from own.account order by 1", database="restored") == [(10,), (20,)]


@pytest.fixture
def chain(sandbox, source):
    """Two links, of which the first applies as a role that is no superuser, and has not been loaded yet."""
    middle = Cluster.source(sandbox, "middle")
    source.sql("create table account (id int primary key, balance int); insert into account values (1, 10)")
    middle.sql("""create role keeper login; grant set on parameter session_replication_role to keeper;
                  grant create on database app to keeper; grant all on schema public to keeper""")
    first = Pipeline(sandbox, source, middle, name="first")
    conf = first.home.path / "placer.conf"
    first.home.configure(conf.read_text().replace(middle.conninfo, middle.conninfo_for(user="keeper")))
    return first, Pipeline(sandbox, middle, Cluster.target(sandbox), name="second")


@needs_15
@pytest.mark.parametrize("trigger", [False, True])
def test_the_books_are_never_carried_and_give_tags(chain, trigger):
    first, second = chain
    middle = second.source
    middle.sql("create table local (id int primary key)")
    second.set_up()
    second.catch_up()
    second.home.run("subscriber", "create", "all")
    if trigger:
        second.shipper.run("ddl-trigger", "install")
        first.configure()  # as a superuser, who alone can share the trigger's schema
    first.set_up()
    first.source.sql("update account set balance = 11")
    first.catch_up()
    second.catch_up()
    assert second.target.rows("select balance from account") == [(11,)]
    second.home.run("compare", "main")
    dumped = second.home.run("dump", "--source", middle.conninfo).stdout
    assert "public.account" in dumped and "SCHEMA placer" not in dumped
    own = middle.rows("""select relname from pg_class where relnamespace = 'placer'::regnamespace
                         union select proname from pg_proc where pronamespace = 'placer'::regnamespace""")
    assert ("progress",) in own and not [name for name, in own if f"placer.{name}" in dumped]

    first.home.run("remove", "main", "--yes")
    if trigger:
        second.shipper.run("ddl-trigger", "remove")
    second.catch_up()
    lines = polled(second)
    assert '"placer"' not in json.dumps([line for line in lines if line["op"] != "message"])
    assert [line["tag"][:7] for line in lines if line["op"] == "update"] == ["placer:"]
    assert middle.value("select to_regnamespace('placer')") is None


@needs_15
def test_a_role_that_may_write_any_table_cannot_write_a_tag(chain):
    first, second = chain
    first.set_up()
    second.source.sql("create role clerk login in role pg_read_all_data, pg_write_all_data")
    with pytest.raises(AssertionError, match="written_by_an_apply"):
        second.source.sql("update placer.progress set tag = 'placer:1/1'", user="clerk")


@needs_15
def test_books_with_no_seal_get_one_when_their_apply_starts(chain):
    first, second = chain
    first.set_up()
    second.source.sql("drop function placer.seal; alter table placer.progress drop constraint written_by_an_apply")
    second.shipper.run("build")
    first.catch_up()
    second.home.run("instantiate", "main")
    second.catch_up()
    second.home.run("subscriber", "create", "all")
    first.source.sql("update account set balance = 11")
    first.catch_up()
    second.catch_up()
    second.assert_equal()
    assert [(line["table"], line["tag"]) for line in polled(second) if "table" in line] == [
        ("account", second.source.value("select source_tag from placer.apply"))]
