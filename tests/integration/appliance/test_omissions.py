"""status --check fails while something does not reach a consumer, and each remedy that it gives clears it."""

import itertools
import json
import re
import shlex
import urllib.request

import pytest

from harness import Cluster, Home, Pipeline, free_port, kafka, wait_for
from harness.programs import section

NUMBERS = itertools.count(1)
ITEM = "create table item(id int primary key); insert into item values (1);"


class Copy(Pipeline):
    @classmethod
    def of(cls, sandbox, source, target, schema, settings):
        """A pipeline between two new databases on the module's servers."""
        name = f"shop{next(NUMBERS)}"
        for server in filter(None, (source, target)):
            server.sql(f"create database {name}")
        source.sql(schema, name)
        copy = cls(sandbox, source, target, name=name, database=name)
        copy.set(settings)
        copy.set_up()
        copy.catch_up()
        return copy

    def set(self, settings):
        (self.configure if self.target else self.home.configure)(settings)

    def change(self, script, expect=0):
        self.source.sql(script, self.database)
        self.catch_up(expect)

    def on_cluster(self, script):
        self.source.sql(script.replace("NAME", self.database), "postgres")
        self.catch_up()

    def subscribe(self, name, *words):
        self.home.run("subscriber", "create", name, *words)

    def problems(self, home=None):
        """All that would fail the check if `placer run` were up."""
        return [problem for problem in (home or self.home).status()["problems"]
                if problem["severity"] != "notice" and problem["kind"] != "not_running"]

    def found(self, home=None):
        return sorted((problem["subject"], problem["kind"]) for problem in self.problems(home))

    def follow_hint(self, problem, *starts, home=None):
        """Runs the commands in the hint that start with those words."""
        for start in starts:
            program, *words = shlex.split(re.search(f'"({start}.*?)"[ .]', problem["hint"])[1])
            (self.shipper if program == "placer-ship" else home or self.home).run(*words)

    def check(self):
        done = self.home.run("status", "--check", expect=None)
        return done.returncode, done.stdout

    def skip(self, script):
        session = self.source.session(self.database)
        session.execute(f"begin; {script}; select txid_current()")
        xid, = session.fetchone()
        self.catch_up()
        self.home.run("capture", "skip", xid)
        session.execute("commit")
        session.connection.close()
        self.catch_up()
        return xid


@pytest.fixture(scope="module")
def servers(module_sandbox):
    return Cluster.source(module_sandbox), Cluster.target(module_sandbox)


@pytest.fixture(autouse=True)
def drop_databases(servers):
    """Files are much quicker to remove before they have reached the disk."""
    yield
    for server in servers:
        for name, in server.rows("select datname from pg_database where datname like 'shop%'"):
            server.sql(f"drop database {name} with (force)")


@pytest.fixture
def copy_of(module_sandbox, servers):
    return lambda schema=ITEM, settings="": Copy.of(module_sandbox, *servers, schema, settings)


@pytest.fixture
def capture_of(module_sandbox, servers):
    return lambda schema=ITEM, settings="": Copy.of(module_sandbox, servers[0], None, schema, settings)


def deletion_in(problem):
    return problem["hint"][problem["hint"].index("DELETE FROM"):]


def test_an_ordinary_copy_is_ok(copy_of):
    copy = copy_of("""
        create role owner_of_all; create role clerk; create schema sales authorization owner_of_all;
        create extension pg_trgm; create table no_key(note text);
        set role owner_of_all;
        create table sales.item(id serial primary key, name text check (name <> ''), made timestamptz default now());
        create view sales.names as select name from sales.item; grant select on sales.names to clerk;
        create materialized view sales.total as select count(*) from sales.item; comment on table sales.item is 'x';
        create function sales.one() returns int language sql as 'select 1'""", "exclude = public.tmp_*")
    copy.subscribe("audit")
    copy.change("""
        insert into no_key values ('x'); create temporary table scratch(id int); create unlogged table tmp_x(id int);
        set role owner_of_all; insert into sales.item(name) values ('a'); refresh materialized view sales.total;
        create table sales.more(id int generated always as identity primary key, item int references sales.item);
        create index on sales.more(item); alter table sales.more rename to most""")
    assert copy.found() == []


def test_that_an_ordinary_role_owns_its_copy_is_only_a_notice(module_sandbox, servers):
    source, target = servers
    if target.version < 15:
        pytest.skip("an apply needs a superuser on PostgreSQL 14")
    source.sql("create database plain; create role app_owner")
    source.sql("""create extension pg_trgm; create schema sales authorization app_owner;
                  create table log(id int primary key); set role app_owner;
                  create table sales.item(id serial primary key, name text); comment on table sales.item is 'x';
                  create view sales.names as select name from sales.item""", "plain")
    target.sql("""create database plain; create role keeper login; grant create on database plain to keeper;
                  grant set on parameter session_replication_role to keeper""")
    target.sql("grant all on schema public to keeper", "plain")
    copy = Copy(module_sandbox, source, name="plain", database="plain")
    copy.home.configure(section("apply main", {"database": "plain", "source": source.conninfo_for("plain"),
                                               "target": target.conninfo_for("plain", "keeper")}))
    copy.shipper.run("build")
    copy.home.run("instantiate", "main")
    copy.change("set role app_owner; create table sales.more(id int primary key)")
    problem, = copy.problems()
    assert problem["message"].startswith("view sales.names was not carried: it acts with its owner's rights")
    target.sql(deletion_in(problem), "plain")
    copy.catch_up()
    assert copy.found() == [] and "notice   apply main: the owner of table public.log" in copy.home.run("status").stdout


def test_what_was_not_carried_fails_the_check_the_metrics_and_the_alerts_until_its_note_is_deleted(copy_of):
    port = free_port()
    copy = copy_of()
    alerts = copy.sandbox.write(f"{copy.database}.alerts", "")
    copy.set(f"[monitor]\nlisten = {port}\ninterval = 250ms\n"
             f"alert_command = echo $PLACER_STATE $PLACER_ALERT >>{alerts}")
    copy.change("""create view "it's" as select 1; create view other as select 2""")
    first, second = copy.problems()
    assert (first["severity"], first["kind"]) == ("warning", "not_carried")
    copy.target.sql(deletion_in(first), copy.database)
    copy.catch_up()
    assert copy.problems() == [second]

    def get(path):
        return urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"http://127.0.0.1:{port}{path}").read().decode()

    running = copy.home.start("run")
    wait_for(lambda: alerts.read_text() == "firing not_carried\n", "the alert")
    code, line = copy.check()
    assert code == 1 and line.startswith("PLACER WARNING - apply main: view public.other was not carried")
    assert 'placer_problems{severity="warning",kind="not_carried",subject="apply main"} 1\n' in get("/metrics")
    assert "placer_health 1\n" in get("/metrics") and json.loads(get("/status.json"))["health"] == "warning"
    copy.target.sql(deletion_in(second), copy.database)
    wait_for(lambda: copy.check()[0] == 0, "the idle apply to notice")
    wait_for(lambda: alerts.read_text().endswith("resolved not_carried\n"), "the end of the alert")
    running.stop()


def test_an_apply_that_was_never_loaded_is_not_ok(copy_of):
    copy = copy_of()
    copy.target.sql(f"create database {copy.database}_second")
    copy.set(section("apply second", {"database": copy.database, "source": copy.source.conninfo_for(copy.database),
                                      "target": copy.target.conninfo_for(f"{copy.database}_second")}))
    problem, = copy.problems()
    assert (problem["subject"], problem["kind"]) == ("apply second", "not_loaded")
    copy.follow_hint(problem, "placer instantiate")
    assert copy.found() == []


def test_an_interrupted_load_is_not_ok(copy_of):
    copy = copy_of()
    blocker = copy.target.session(copy.database)
    blocker.execute("begin; lock item")
    load = copy.home.start("instantiate", "main", "--reload")
    wait_for(lambda: copy.home.status()["applies"]["main"]["state"] == "loading", "the load")
    assert copy.found() == []
    load.kill_group()
    blocker.connection.close()
    wait_for(lambda: copy.found() == [("apply main", "not_loaded")], "the warning")
    copy.follow_hint(*copy.problems(), "placer instantiate")
    assert copy.found() == []


def test_an_include_that_matches_nothing_shows_for_every_kind(capture_of):
    copy = capture_of(ITEM + "create view names as select 1; create sequence ticket; create table secret(id int)")
    matching = "include = public.item\ninclude = public.names\ninclude = public.ticket\n"
    common = {"database": copy.database, "include": "public.itme"}
    copy.subscribe("audit", "--include", "public.secret")
    copy.subscribe("sound", "--include", "public.item", "--include", "*.* on message", "--exclude", "public.none")
    copy.set(f"[capture]\n{matching}include = sales.*\n" +
             section("apply main", {**common, "target": "host=/nowhere"}) + matching +
             section("kafka events", {**common, "brokers": "127.0.0.1:1", "topic_prefix": "shop"}) +
             section("propagate west", {**common, **copy.address}))
    assert [(each["subject"], each["message"]) for each in copy.problems() if each["kind"] == "unmatched"] == [
        ("capture", "`include = sales.*` matches no table"),
        ("apply main", "`include = public.itme` matches no table that is captured"),
        ("kafka events", "`include = public.itme` matches no table that is captured"),
        ("propagate west", "`include = public.itme` matches no table that is captured"),
        ("subscriber audit", "`include = public.secret` matches no table that is captured")]


def test_so_it_does_in_a_home_that_propagation_feeds(copy_of):
    copy = copy_of()
    far = Home(copy.sandbox, f"{copy.database}.far")
    copy.set(section("propagate west", far.listen(copy.sshd)))
    copy.catch_up()
    copy.target.sql(f"create database {copy.database}_far")
    apply = section("apply main", {"database": copy.database, "source": copy.source.conninfo_for(copy.database),
                                   "target": copy.target.conninfo_for(f"{copy.database}_far"),
                                   "include": "public.item"})
    far.configure(apply + "include = public.itme")
    far.run("instantiate", "main")
    assert [problem["message"] for problem in copy.problems(far)] == [
        "`include = public.itme` matched no table at its last load"]
    far.configure(apply)
    assert copy.found(far) == []


def test_an_include_follows_a_rename_and_shows_once_its_table_is_dropped(copy_of):
    copy = copy_of(ITEM + "create table old(id int primary key)", "include = public.item\ninclude = public.old")
    copy.change("alter table old rename to older")
    assert copy.found() == []
    copy.change("drop table older; insert into item values (2)")
    assert copy.found() == [("apply main", "unmatched")]
    copy.assert_equal()
    copy.set("include = public.item")
    copy.catch_up()
    assert copy.found() == []


def test_a_table_made_unlogged_shows_until_it_is_logged_again(copy_of):
    copy = copy_of()
    copy.subscribe("audit", "--database", copy.database)
    copy.change("alter table item set unlogged; insert into item values (2)")
    copy.home.run("poll", "audit", "--ack")
    assert copy.found() == [("apply main", "not_carried"), ("subscriber audit", "stale")]
    copy.change("alter table item set logged")
    copy.home.run("poll", "audit", "--ack")
    copy.assert_equal()
    assert copy.found() == []


@pytest.mark.parametrize("settings", ["mode = history", "exclude = *.* on ddl"])
def test_so_it_does_for_an_apply_that_does_not_follow_it(copy_of, settings):
    copy = copy_of(settings=settings)
    copy.change("alter table item set unlogged")
    problem, = copy.problems()
    assert 'table "public"."item" was made unlogged' in problem["message"]
    copy.follow_hint(problem, "placer accept")
    assert copy.found() == []


def test_a_table_that_leaves_the_rules_is_a_stale_copy(copy_of):
    copy = copy_of(settings="exclude = public.old_*")
    copy.subscribe("audit", "--exclude", "public.old_*")
    copy.change("alter table item rename to old_item")
    copy.home.run("poll", "audit", "--ack")
    problem, = copy.problems()
    assert (problem["subject"], problem["kind"]) == ("apply main", "stale")
    copy.follow_hint(problem, "placer accept")
    assert copy.found() == []


def test_a_subscriber_that_a_gap_has_stopped_is_critical(capture_of):
    copy = capture_of("create table tmp_item(id int primary key); insert into tmp_item values (1)")
    copy.subscribe("audit", "--exclude", "public.tmp_*")
    copy.change("alter table tmp_item rename to item")
    copy.home.run("poll", "audit", "--ack", expect=1)
    problem, = copy.problems()
    assert problem["severity"] == "critical" and "came under the rules" in problem["message"]
    copy.follow_hint(problem, "placer accept")
    assert copy.found() == []


def test_a_new_database_shows_until_it_is_built_or_accepted(sandbox, servers):
    pipeline = Copy(sandbox, servers[0])
    pipeline.source.sql(ITEM)
    pipeline.set_up()
    for name, *words in (("audit",), ("late",), ("one", "--database", "app"), ("narrow", "--include", "app.public.*"),
                         ("spare", "--exclude", "*ten*.*.*")):
        pipeline.subscribe(name, *words)
    pipeline.on_cluster("""create database "a ten'ant"; create database mould is_template true""")
    assert pipeline.found() == [("subscriber audit", "database"), ("subscriber late", "database")]
    audit, late = pipeline.problems()
    assert "would accept: database" in pipeline.home.run("accept", "late", "--dry-run").stdout
    pipeline.follow_hint(late, "placer accept")
    assert pipeline.problems() == [audit]
    pipeline.follow_hint(audit, "placer-ship build")
    assert pipeline.found() == []
    pipeline.on_cluster("create database second_tenant")
    assert len(pipeline.found()) == 2
    pipeline.on_cluster("drop database second_tenant")
    assert pipeline.found() == []
    assert sorted(pipeline.home.status()["capture"]["databases"]) == ["a ten'ant", "app"]


@pytest.mark.parametrize("same_oid", [False, True])
def test_a_database_that_is_dropped_and_made_again_needs_a_build_and_a_load(copy_of, same_oid):
    copy = copy_of()
    if same_oid and copy.source.version < 15:
        pytest.skip("CREATE DATABASE takes an OID from PostgreSQL 15 on")
    oid = copy.source.value("select oid from pg_database where datname = %s", [copy.database])
    copy.on_cluster("drop database NAME")
    problem, = copy.problems()
    assert "was dropped on the source" in problem["message"]
    copy.on_cluster(f"create database NAME {f'oid {oid}' if same_oid else ''}")
    copy.change("create table item(id int primary key); insert into item values (7)")
    copy.follow_hint(*copy.problems(), "placer-ship build")
    copy.change("insert into item values (8)", expect=1)
    problem, = copy.problems()
    assert problem["severity"] == "critical"
    assert copy.target.rows("table item", database=copy.database) == [(1,)]
    copy.follow_hint(problem, "placer instantiate")
    copy.change("insert into item values (9)")
    copy.assert_equal()
    assert copy.found() == []


def test_a_database_that_capture_has_dropped_shows(copy_of):
    copy = copy_of()
    copy.subscribe("audit", "--database", copy.database)
    copy.subscribe("all")
    copy.home.run("capture", "drop", copy.database)
    assert copy.found() == [("apply main", "database"), ("subscriber all", "database"),
                            ("subscriber audit", "database")]
    copy.follow_hint(copy.problems()[0], "placer-ship build")
    copy.catch_up(expect=1)
    assert copy.found() == [("apply main", "stopped"), ("subscriber all", "hole"), ("subscriber audit", "hole")]


def test_a_renamed_database_is_followed_through_a_new_build(copy_of):
    copy = copy_of()
    renamed = f"{copy.database}_renamed"
    copy.on_cluster(f"alter database NAME rename to {renamed}")
    copy.shipper.run("build", "--database", renamed)
    copy.source.sql("insert into item values (2)", renamed)
    copy.catch_up()
    assert copy.target.rows("table item order by 1", database=copy.database) == [(1,), (2,)]
    assert copy.found() == [] and f'is now named "{renamed}"' in copy.home.run("status").stdout
    copy.subscribe("audit", "--database", renamed)
    assert copy.found() == [("subscriber audit", "database")]


def test_no_consumer_changes_databases_in_silence_when_two_swap_names(copy_of):
    copy = copy_of()
    other = f"{copy.database}_b"
    for server in copy.source, copy.target:
        server.sql(f"create database {other}")
    copy.source.sql("create table item(id int primary key); insert into item values (100)", other)
    copy.shipper.run("build", "--database", other)
    copy.set(section("apply other", {"database": other, "source": copy.source.conninfo_for(other),
                                     "target": copy.target.conninfo_for(other)}))
    copy.home.run("instantiate", "other")
    copy.on_cluster("""alter database NAME rename to NAME_c; alter database NAME_b rename to NAME;
                       alter database NAME_c rename to NAME_b""")

    def ids():
        return [copy.target.value("select array_agg(id order by id) from item", database=name)
                for name in (copy.database, other)]

    copy.change("insert into item values (101)")
    assert ids() == [[1], [100, 101]]
    assert copy.found() == [("apply main", "database"), ("apply other", "database")]
    for command in ("instantiate", "main", "--reload"), ("compare", "main", "--converge"):
        assert "does not lead to the database" in copy.home.run(*command, expect=2).stderr

    copy.follow_hint(copy.problems()[0], "placer-ship build")
    copy.change("insert into item values (102)", expect=1)
    assert ids() == [[1], [100, 101]]
    assert copy.found() == [("apply main", "stopped"), ("apply other", "database"), ("apply other", "stopped")]
    copy.follow_hint(copy.problems()[2], "placer-ship build")
    for problem in copy.problems():
        copy.follow_hint(problem, "placer instantiate")
    copy.source.sql("insert into item values (2)", other)
    copy.change("insert into item values (103)")
    assert ids() == [[100, 101, 102, 103], [1, 2]] and copy.found() == []


def test_a_skipped_transaction_shows_for_each_consumer_that_missed_it(copy_of):
    copy = copy_of()
    far = Home(copy.sandbox, f"{copy.database}.far")
    far.run("subscriber", "create", "distant")
    bus = kafka.open_kafka(copy.sandbox)
    copy.set(section("propagate west", far.listen(copy.sshd)) + section("kafka events", {
        "database": copy.database, "brokers": bus.brokers, "topic_prefix": copy.database,
        "source": copy.source.conninfo_for(copy.database)}))
    copy.subscribe("audit", "--database", copy.database)
    copy.subscribe("apart", "--exclude", f"{copy.database}.*.*")
    xid = copy.skip("insert into item values (2)")
    copy.subscribe("later", "--database", copy.database)
    apply, events, west, audit = copy.problems()
    assert f"capture skipped transaction {xid}" in apply["message"]
    assert copy.found(far) == [("subscriber distant", "hole")]
    copy.follow_hint(*copy.problems(far), "placer accept", home=far)
    running = copy.home.start("run")
    copy.follow_hint(apply, "placer compare", "placer accept")
    running.stop()
    copy.follow_hint(events, "placer instantiate")
    for problem in west, audit:
        copy.follow_hint(problem, "placer accept")
    copy.catch_up()
    copy.assert_equal()
    assert copy.found() == copy.found(far) == []


def test_wider_rules_of_capture_stop_the_consumers_of_the_tables_that_they_add(copy_of):
    copy = copy_of(ITEM + "create table other(id int primary key)", "[capture]\nexclude = public.item on insert")
    copy.subscribe("apart", "--include", "public.other")
    copy.subscribe("audit", "--database", copy.database)
    copy.change("insert into item values (2); insert into other values (1)")
    copy.set("[capture]\nexclude = public.nothing")
    copy.change("insert into item values (3); insert into other values (2)", expect=1)
    assert copy.target.rows("table item", database=copy.database) == [(1,)]
    assert len(copy.home.json_lines("poll", "apart")) == 2
    assert [line["new"] for line in copy.home.json_lines("poll", "audit", "--ack", expect=1)] == [{"id": "1"}]
    assert copy.found() == [("apply main", "hole"), ("apply main", "stopped"), ("subscriber audit", "hole")]
    stopped, _, audit = copy.problems()
    assert 'changes of table "public"."item" are missing before that' in stopped["message"]
    copy.follow_hint(stopped, "placer instantiate")
    copy.follow_hint(audit, "placer accept")
    copy.change("insert into item values (4)")
    copy.assert_equal()
    assert [line["new"]["id"] for line in copy.home.json_lines("poll", "audit") if "new" in line] == ["3", "2", "4"]
    assert copy.found() == []


def test_narrower_rules_of_capture_show_for_them(copy_of):
    copy = copy_of()
    copy.set("[capture]\nexclude = public.item on delete")
    copy.change("delete from item; insert into item values (2)")
    problem, = copy.problems()
    assert problem["severity"] == "warning" and "are missing from then on" in problem["message"]
    copy.follow_hint(problem, "placer accept")
    assert copy.found() == []


def test_an_edit_shows_although_capture_was_behind_the_load(copy_of):
    copy = copy_of()
    copy.source.sql("insert into item values (2)", copy.database)
    copy.home.run("instantiate", "main", "--reload")
    copy.set("[capture]\nexclude = public.item")
    copy.catch_up()
    assert copy.found() == [("apply main", "hole")]


def test_an_include_of_capture_follows_its_table_across_restarts(capture_of):
    copy = capture_of(settings="[capture]\ninclude = public.item")
    copy.subscribe("audit", "--database", copy.database)
    copy.change("alter table item rename to thing")
    copy.change("insert into thing values (2)")
    assert [line["new"] for line in copy.home.json_lines("poll", "audit") if line["op"] == "insert"] == [{"id": "2"}]
    assert copy.found() == []


def test_a_table_that_leaves_the_rules_of_capture_shows_and_stops_on_its_return(capture_of):
    copy = capture_of(settings="[capture]\nexclude = public.old_*")
    copy.subscribe("audit", "--database", copy.database)
    copy.change("alter table item rename to old_item; insert into old_item values (2)")
    copy.home.run("poll", "audit", "--ack")
    assert copy.found() == [("subscriber audit", "stale")]
    copy.change("alter table old_item rename to item")
    assert "came under the rules" in copy.home.run("poll", "audit", expect=1).stderr


def test_a_table_that_an_exclude_of_capture_hides_under_a_captured_name_shows(copy_of):
    copy = copy_of(ITEM + "create table stage(id int primary key); insert into stage values (5)",
                   "[capture]\nexclude = public.stage")
    copy.change("begin; drop table item; alter table stage rename to item; commit", expect=None)
    copy.change("create table later(id int primary key)", expect=1)
    assert 'follows table "public"."item" through its rename' in copy.problems()[0]["message"]
    copy.set("")
    copy.catch_up(expect=None)
    copy.follow_hint(copy.problems()[-1], "placer instantiate")
    copy.change("insert into item values (6)")
    assert copy.target.rows("table item order by 1", database=copy.database) == [(5,), (6,)] and copy.found() == []
