"""Schema placer under the target's publications and default privileges, new or as the first release made it."""

import pytest

TABLE = "create table item (id int primary key, note text)"
PUBLISHES = "set client_min_messages = error; create publication onward for all tables"
DEFAULTS = """alter default privileges grant all on schemas to reader;
              alter default privileges grant all on tables to reader with grant option;
              alter default privileges grant select on tables to public;
              alter default privileges grant all on sequences to reader"""
# What the first release left: no replica identities, no comments, and none of the later tables.
AS_RELEASED = r"""
    select format('alter table %s replica identity default; comment on table %1$s is null', oid::regclass)
    from pg_class where relnamespace = 'placer'::regnamespace and relkind = 'r' \gexec
    alter table placer.apply drop is_listed, drop has_echoed, drop ended;
    drop table placer.sequence, placer.reloaded, placer.writer"""
GRANTED = """select relname::text from pg_class, aclexplode(relacl)
             where relnamespace = 'placer'::regnamespace and grantee <> relowner and relname <> 'ddl'
             union select 'schema ' || grantee::regrole from pg_namespace, aclexplode(nspacl)
             where nspname = 'placer' and grantee <> nspowner order by 1"""


@pytest.fixture(scope="module", autouse=True)
def roles(servers):
    servers[1].sql("create role reader; create role watcher")


def granted(replica):
    return [name for name, in replica.target_rows(GRANTED)]


@pytest.mark.parametrize("released", [False, True])
def test_a_target_may_publish_all_its_tables(replicate, released):
    replica = replicate(TABLE, "conflict = public.item overwrite", on_target="" if released else PUBLISHES)
    if released:
        replica.on_target(f"{AS_RELEASED}; {PUBLISHES}")
    replica.on_target("insert into item values (1, 'ours')")
    replica.on_source("insert into item values (1, 'a'), (2, 'b'); update item set note = 'c'")
    replica.catch_up()
    replica.assert_equal()
    assert replica.status()["conflicts"] == 1
    if released:
        replica.on_target(AS_RELEASED)
    replica.home.run("instantiate", "main", "--reload", "--yes")
    replica.home.run("remove", "main", "--yes")
    assert replica.target_rows("select to_regnamespace('placer')") == [(None,)]


def test_new_books_take_no_default_privileges_and_keep_an_operators_grants(replicate):
    replica = replicate(TABLE, on_target=DEFAULTS)
    assert granted(replica) == []
    replica.on_target("grant usage on schema placer to reader; grant select on placer.error to reader")
    replica.catch_up()
    assert granted(replica) == ["error", "schema reader"]


def test_released_books_lose_their_default_privileges(replicate):
    replica = replicate(TABLE)
    replica.on_target(f"""{AS_RELEASED}; {DEFAULTS}; grant all on schema placer to reader;
        grant all on all tables in schema placer to reader with grant option;
        grant select on all tables in schema placer to public; grant all on all sequences in schema placer to reader;
        grant usage on schema placer to watcher; grant select on placer.error to watcher""")
    assert "revoked those of PUBLIC, reader" in replica.catch_up()
    assert granted(replica) == ["error", "schema watcher"]


def test_released_books_hide_their_rows_although_the_default_privileges_are_gone(replicate):
    replica = replicate(TABLE)
    replica.on_target(f"{AS_RELEASED}; grant select on all tables in schema placer to reader")
    replica.catch_up()
    assert "progress" in granted(replica) and not {"conflict", "error", "error_data"} & set(granted(replica))
