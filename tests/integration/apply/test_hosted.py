"""Servers behind PgBouncer, and targets that refuse what a hosted one does."""

import itertools
import shutil

import psycopg2
import pytest

from harness import PG_VERSION, Cluster, Pipeline, wait_for

SCHEMA = """create table item (id int primary key); create table audit (id int);
    create function note() returns trigger language plpgsql
        as $$ begin insert into public.audit values (new.id); return new; end $$;
    create trigger note after insert on item for each row execute function note(); insert into item values (1)"""
WAL_FUNCTIONS = "pg_current_wal_lsn, pg_current_wal_insert_lsn, pg_current_wal_flush_lsn, pg_walfile_name"
NUMBERS = itertools.count(1)
needs_15 = pytest.mark.skipif(PG_VERSION < 15, reason="GRANT SET ON PARAMETER came in 15")


@pytest.fixture
def link(module_sandbox, servers):
    """A pipeline between two new databases, built and not yet loaded."""
    database = f"hosted{next(NUMBERS)}"
    for server in servers:
        server.sql(f"create database {database}")
    servers[0].sql(SCHEMA, database)
    pipeline = Pipeline(module_sandbox, *servers, name=database, database=database)
    pipeline.shipper.run("build")
    return pipeline


def connect(link, source=None, target=None, more=""):
    link.home.configure(f"[apply main]\ndatabase = {link.database}\n"
                        f"source = {source or link.source.conninfo_for(link.database)}\n"
                        f"target = {target or link.target.conninfo_for(link.database)}\n{more}\n")


def start_pgbouncer(link, server, settings):
    """Returns its connection string. It listens on a Unix socket only."""
    sandbox, name = link.sandbox, f"pgbouncer{next(NUMBERS)}"
    folder = sandbox.folder(name)
    users = sandbox.write(f"{name}.users", '"postgres" ""\n')
    config = sandbox.write(f"{name}.ini", f"[databases]\n* = host={server.sockets}\n[pgbouncer]\nauth_type = trust\n"
                                          f"auth_file = {users}\nunix_socket_dir = {folder}\n{settings}\n")
    sandbox.start(shutil.which("pgbouncer") or "/usr/sbin/pgbouncer", config)
    wait_for((folder / ".s.PGSQL.6432").exists, "PgBouncer")
    return f"host={folder} port=6432 dbname={link.database} user=postgres"


def settings_of_pool(conninfo, size):
    """Holds that many of the pool's sessions at once, and gives what has been set in each."""
    clients = [psycopg2.connect(conninfo) for _ in range(size)]
    cursors = [client.cursor() for client in clients]
    for cursor in cursors:
        cursor.execute("select name from pg_settings where source = 'session' and name <> 'application_name'")
    settings = [cursor.fetchall() for cursor in cursors]
    for client in clients:
        client.rollback()
        client.close()
    return settings


def follow(link):
    link.home.run("instantiate", "main")
    link.source.sql("insert into item select generate_series(2, 50); alter table item add note text", link.database)
    link.catch_up()
    link.assert_equal()


@pytest.mark.parametrize("side, size, more", [("target", 1, ""), ("target", 2, "server_round_robin = 1"),
                                              ("target", 5, ""), ("source", 3, "")])
def test_transaction_mode_is_refused_before_anything_is_set(link, side, size, more):
    pooled = start_pgbouncer(link, getattr(link, side), f"pool_mode = transaction\ndefault_pool_size = {size}\n{more}")
    before = settings_of_pool(pooled, size)
    connect(link, **{side: pooled})
    refusal = link.home.run("instantiate", "main", expect=2).stderr
    assert f"the {side}: it is behind a pooler such as PgBouncer in transaction" in refusal
    assert "pool_mode = session" in refusal and "PgBouncer" in link.home.run("doctor", expect=1).stdout
    assert settings_of_pool(pooled, size) == before


def test_an_apply_that_is_moved_behind_transaction_mode_stops_and_goes_on_in_session_mode(link):
    link.home.run("instantiate", "main")
    link.source.sql("insert into item values (2)", link.database)
    connect(link, target=start_pgbouncer(link, link.target, "pool_mode = transaction"))
    link.ship()
    assert "pool_mode = session" in link.home.run("run", "--once", expect=None).stderr
    assert link.target.rows("select id from audit", database=link.database) == [(1,)]
    # The pool has no session to spare for the client that tells the modes apart.
    connect(link, target=start_pgbouncer(link, link.target, "pool_mode = session\ndefault_pool_size = 1"),
            more="parallelism = 1")
    link.catch_up()
    link.assert_equal()


def test_session_mode_works_for_both_servers(link):
    source, target = (start_pgbouncer(link, server, "pool_mode = session") for server in (link.source, link.target))
    before = settings_of_pool(target, 1)
    connect(link, source, target)
    follow(link)
    link.home.run("compare", "main")
    link.home.run("doctor")
    assert settings_of_pool(target, 4) == before * 4


@pytest.mark.parametrize("refused", [WAL_FUNCTIONS, f"{WAL_FUNCTIONS}, pg_control_system, pg_postmaster_start_time"],
                         ids=["log", "identity"])
def test_a_hosted_target_does_without_what_it_refuses(link, refused):
    """Its role writes as a replica without the grant, so it cannot make the seal either."""
    role = f"admin_{link.database}"
    link.target.sql(f"""create role {role} login; alter database {link.database} owner to {role};
                        alter role {role} set session_replication_role = replica;
                        revoke execute on function {refused} from public""", link.database)
    link.source.sql(f"create role {role}; alter table item owner to {role}; alter table audit owner to {role};"
                    f"alter function note owner to {role}", link.database)
    connect(link, target=link.target.conninfo_for(link.database, role))
    follow(link)
    link.home.run("doctor")
    applied = link.home.status()["applies"]["main"]["applied_scn"]
    assert "target: recovery_target_time" in link.home.run("scn", applied, "--apply", "main").stdout
    link.target.sql("delete from placer.not_carried", link.database)
    ended = link.home.json("cutover", "main", "--yes")
    assert ended["ended"] and ended["reverse_scn"] is None


@needs_15
def test_nothing_loops_between_two_targets_that_do_not_tell_who_they_are(sandbox):
    sites = [Cluster.source(sandbox, name) for name in ("west", "east")]
    for site in sites:
        site.sql(f"""create role writer login; grant set on parameter session_replication_role to writer;
                     alter database app owner to writer; set role writer; create table visit (site text); reset role;
                     revoke execute on function {WAL_FUNCTIONS}, pg_control_system from public""")
    links = [Pipeline(sandbox, *ends, name=f"from-{ends[0].name}") for ends in (sites, sites[::-1])]
    for link in links:
        connect(link, target=link.target.conninfo_for(user="writer"))
        link.shipper.run("build")
        link.home.run("instantiate", "main", "--no-copy")
    for site in sites:
        site.sql(f"insert into visit values ('{site.name}')")
    for link in links * 2:
        link.catch_up()
    assert [sorted(site.rows("select site from visit")) for site in sites] == [[("east",), ("west",)]] * 2
