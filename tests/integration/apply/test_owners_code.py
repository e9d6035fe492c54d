"""What a copied table's plain owner adds on the target never runs with the apply's rights."""

import pytest

from harness import wait_for

# A sequence keeps its count when the transaction that ran the code is rolled back.
SCHEMA = """create schema own authorization clerk; set role clerk;
    create domain own.label as text; create type own.mood as enum ('ok'); create type own.pair as (label own.label);
    create table own.item (id serial primary key, n int, pairs own.pair[], mood own.mood);
    create table own.sale (id int primary key) partition by range (id);
    create table own.sale_1 partition of own.sale for values from (0) to (1000000)"""
CODE = """set role clerk; create sequence own.runs;
    create function own.count() returns bool language sql
        as $$ select session_user <> 'postgres' or nextval('own.runs') > 0 $$;
    create function own.test(int) returns bool immutable language plpgsql as $$ begin return own.count(); end $$;
    create function own.fire() returns trigger language plpgsql as $$ begin perform own.count(); return new; end $$;
    reset role; create table public.seen (id int);
    create function public.run() returns trigger language plpgsql as $$ begin execute tg_argv[0]; return new; end $$;
    create function public.audit() returns trigger language plpgsql
        as $$ begin insert into public.seen values (new.id); return new; end $$"""
TRIGGER = """create trigger mine before insert or update or delete on own.item for each row execute function own.fire();
             alter table own.item enable always trigger mine"""
ALWAYS = "; alter table own.item enable always trigger mine"
UNTRIGGER = "drop trigger mine on own.item"
INDEX = "create index mine on own.item ((own.test(1) and n > 0))"
# What the owner adds, and what the operator then drops.
ADDITIONS = {
    "trigger": (TRIGGER, UNTRIGGER),
    "deferred replica trigger": ("""create constraint trigger mine after insert on own.item initially deferred for each
        row execute function own.fire(); alter table own.item enable replica trigger mine""", UNTRIGGER),
    "condition of a trigger": ("create trigger mine after insert on own.item for each row when (own.test(new.id))"
                               f" execute function public.audit() {ALWAYS}", UNTRIGGER),
    "arguments of a trigger": ("create trigger mine after insert on own.item for each row"
                               f" execute function public.run('select own.count()') {ALWAYS}", UNTRIGGER),
    "trigger of a partition": (TRIGGER.replace("own.item", "own.sale_1"), "drop trigger mine on own.sale_1"),
    "rule": ("""create rule mine as on insert to own.item do also select own.count();
                alter table own.item enable always rule mine""", "drop rule mine on own.item"),
    "check": ("alter table own.item add constraint mine check (own.test(id))",
              "alter table own.item drop constraint mine"),
    "the server's own function": ("""alter table own.item add constraint mine
        check (query_to_xml('select own.count()', true, true, '') is not null)""",
                                  "alter table own.item drop constraint mine"),
    "default": ("alter table own.item add mine bool; alter table own.item alter mine set default own.count()",
                "alter table own.item drop mine"),
    "default of a domain": ("create domain own.mine as bool default own.count();"
                            "alter table own.item add mine own.mine",
                            "drop domain own.mine cascade"),
    "generated column": ("alter table own.item add mine bool generated always as (own.test(id)) stored",
                         "alter table own.item drop mine"),
    "index": (INDEX, "drop index own.mine"),
    "predicate": ("create index mine on own.item (n) where own.test(n)", "drop index own.mine"),
    "statistics": ("create statistics own.mine on (own.test(1) and n > 0) from own.item", "drop statistics own.mine"),
    "nested domain": ("alter domain own.label add constraint mine check (own.test(1)) not valid",
                      "alter domain own.label drop constraint mine"),
    "negator": ("""create function own.other(int, int) returns bool language sql as 'select own.count()';
        create operator own.!== (function = own.other, leftarg = int, rightarg = int);
        create operator own.=== (function = int4eq, leftarg = int, rightarg = int, negator = operator(own.!==));
        alter table own.item add check (not id operator(own.===) 0)""", "drop operator own.=== (int, int) cascade"),
    "cast": ("""create function own.mine(text) returns own.mood language sql as $$ select 'ok'::own.mood
        where own.count() $$; create cast (text as own.mood) with function own.mine""", "drop cast (text as own.mood)"),
    "view": ("""alter table own.item rename to kept;
                create view own.item as select * from own.kept where own.count() with check option""",
             "drop view own.item; alter table own.kept rename to item"),
}
INSERT = """with sale as (insert into own.sale select nextval('own.item_id_seq') returning id)
            insert into own.item select id, 1, '{(a)}', 'ok' from sale"""
REFUSAL = 'would run code of role "clerk" with the apply\'s rights'


@pytest.fixture(scope="module", autouse=True)
def roles(servers):
    for server in servers:
        server.sql("create role clerk login")


@pytest.fixture(scope="module")
def copy(replicate):
    def make(settings="", **how):
        replica = replicate(SCHEMA, settings, **how)
        replica.on_target(CODE)
        return replica
    return make


@pytest.fixture(scope="module")
def running(copy):
    """An apply that goes on past what it refuses, so that it meets each addition with the table already known."""
    replica = copy("on_error = queue", live=True)
    processes = replica.pipeline.start()
    yield replica
    assert [process.stop() for process in processes] == [0, 0]


@pytest.fixture(scope="module")
def resting(copy):
    return copy()


def assert_never_ran(replica):
    assert replica.target_rows("select is_called from own.runs") == [(False,)]


def is_equal(replica, table):
    query = f"select id from {table} order by id"
    return replica.target_rows(query) == replica.pipeline.source.rows(query, database=replica.pipeline.database)


def write_and_wait(replica):
    replica.on_source(INSERT)
    wait_for(lambda: is_equal(replica, "own.sale"), "the rows")


def expect_refusal_then_mend(replica, remedy):
    wait_for(lambda: replica.target_rows("select from placer.error"), "the refusal")
    assert REFUSAL in replica.errors()[0]["message"]
    assert REFUSAL in replica.home.run("errors", "retry", "main", "--all", expect=1).stderr
    assert_never_ran(replica)
    replica.on_target(remedy)
    replica.home.run("errors", "retry", "main", "--all")


@pytest.mark.parametrize("kind", ADDITIONS)
def test_what_is_added_while_apply_runs_is_refused(running, kind):
    addition, remedy = ADDITIONS[kind]
    write_and_wait(running)
    running.on_target(addition, user="clerk")
    running.on_source(INSERT)
    expect_refusal_then_mend(running, remedy)


def test_a_trigger_that_commits_while_apply_waits_for_the_table_is_refused(running):
    write_and_wait(running)
    owner = running.pipeline.target.session(running.pipeline.database, "clerk")
    owner.execute(f"begin; {TRIGGER}")
    running.on_source(INSERT)
    wait_for(lambda: running.target_rows("select from pg_locks where not granted"), "apply to wait")
    owner.execute("commit")
    expect_refusal_then_mend(running, UNTRIGGER)


def test_the_key_of_a_new_parent_is_refused(running):
    write_and_wait(running)
    running.on_target("""create table own.mine (id int not null) partition by list (own.test(id));
                         alter table own.mine attach partition own.sale for values in (true)""", user="clerk")
    running.on_source(INSERT)
    expect_refusal_then_mend(running, "alter table own.mine detach partition own.sale; drop table own.mine")


def test_what_runs_no_code_of_the_owner_and_the_operators_trigger_need_nobody(running):
    write_and_wait(running)
    running.on_target("""create trigger origin before insert on own.item for each row execute function own.fire();
        alter table own.item add own serial, add at timestamptz default now(), add check (abs(n) < 9),
            alter n set default own.count()::int; create index on own.item ((n + 1))""", user="clerk")
    running.on_target(f"create trigger mine after insert on own.item for each row execute function audit() {ALWAYS}")
    write_and_wait(running)
    assert running.errors() == [] and len(running.target_rows("table seen")) == 1
    assert_never_ran(running)

    # The operator's function leads on to a table that is now the owner's.
    running.on_target("alter table seen owner to clerk")
    running.on_target("alter table seen add constraint mine check (own.test(id))", user="clerk")
    running.on_source(INSERT)
    expect_refusal_then_mend(running, "alter table seen drop constraint mine")
    assert len(running.target_rows("table seen")) == 2


@pytest.mark.parametrize("change, addition, remedy", [
    ("truncate own.item", f"create trigger mine before truncate on own.item execute function own.fire() {ALWAYS}",
     UNTRIGGER),
    ("alter table own.item add foreign key (id) references own.sale_1 not valid", INDEX, "drop index own.mine"),
    ("insert into own.sale select generate_series(100, 20000);"
     "insert into own.item (id) select generate_series(100, 20000)", TRIGGER, UNTRIGGER),
], ids=["truncate", "ddl", "many rows"])
def test_the_stream_stops_and_goes_on_after_the_remedy(resting, change, addition, remedy):
    resting.on_source(INSERT)
    resting.catch_up()
    resting.on_target(addition, user="clerk")
    resting.on_source(change)
    log = resting.catch_up(expect=1)
    assert REFUSAL in log and "Drop it there, or add clerk to `trusted_roles`" in log
    assert_never_ran(resting)
    resting.on_target(remedy)
    resting.catch_up()
    assert is_equal(resting, "own.item") and resting.errors() == []


def test_loads_and_comparisons_stop_until_the_role_is_trusted(copy):
    replica = copy()
    replica.on_source(INSERT)
    replica.catch_up()
    replica.on_target("update own.item set n = 2")
    replica.on_target(TRIGGER, user="clerk")
    assert REFUSAL not in replica.home.run("compare", "main", expect=1).stderr
    assert REFUSAL in replica.home.run("compare", "main", "--converge", "--yes", expect=None).stderr
    replica.on_target(f"{UNTRIGGER}; {INDEX}", user="clerk")
    assert REFUSAL in replica.home.run("compare", "main", expect=None).stderr
    replica.on_target(f"drop index own.mine; {TRIGGER}", user="clerk")
    reload = "instantiate", "main", "--reload", "--table", "own.item", "--yes"
    assert REFUSAL in replica.home.run(*reload, expect=1).stderr
    assert_never_ran(replica)

    replica.pipeline.configure("trusted_roles = clerk")
    replica.home.run(*reload)
    assert replica.target_rows("select n, is_called from own.item, own.runs") == [(1, True)]


@pytest.mark.parametrize("addition, remedy", [ADDITIONS["trigger"], ADDITIONS["default"], ADDITIONS["index"]],
                         ids=["trigger", "default", "index"])
def test_a_first_load_into_the_owners_table_stops(replicate, addition, remedy):
    pipeline = replicate(SCHEMA, on_target=SCHEMA + "; reset role;" + CODE).pipeline
    pipeline.home.run("remove", "main", "--yes")
    pipeline.configure()
    pipeline.source.sql(INSERT, pipeline.database)
    pipeline.target.sql(addition, pipeline.database, "clerk")
    assert REFUSAL in pipeline.home.run("instantiate", "main", expect=1).stderr
    assert pipeline.target.rows("select is_called from own.runs", database=pipeline.database) == [(False,)]
    pipeline.target.sql(remedy, pipeline.database)
    pipeline.home.run("instantiate", "main")
    assert pipeline.target.rows("select n from own.item", database=pipeline.database) == [(1,)]


def test_a_handler_does_not_lead_to_the_owners_code(copy):
    replica = copy()
    replica.on_target("""create function keep(op text, old jsonb, new jsonb) returns void language sql
                         as $$ insert into own.item (id) values ((new ->> 'id')::int) $$""")
    replica.pipeline.configure("handler = own.sale_1 call keep")
    replica.on_target(TRIGGER, user="clerk")
    replica.on_source("insert into own.sale values (7)")
    assert REFUSAL in replica.catch_up(expect=1)
    assert_never_ran(replica)
    replica.on_target(UNTRIGGER)
    replica.catch_up()
    assert replica.target_rows("select id from own.item") == [(7,)]


def test_a_source_superusers_code_runs_until_someone_can_be_its_namesake(replicate):
    replica = replicate("""create role dba superuser; set role dba;
        create function small(int) returns bool immutable language sql as 'select $1 < 9';
        create table item (id int primary key check (small(id))); insert into item values (1)""")
    replica.on_source("insert into item values (2)")
    replica.catch_up()
    replica.assert_equal()
    replica.on_target("grant dba to clerk")
    replica.on_source("insert into item values (3)")
    assert 'would run code of role "dba"' in replica.catch_up(expect=1)
