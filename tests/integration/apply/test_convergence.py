"""Random changes at every site of a loop, with applies that lag at random, end the same everywhere."""

import random

import pytest

from harness import Cluster, wait_for
from harness.sites import Sites

KEYS = 60
RESOLVERS = {"by_time": "latest", "by_maximum": "maximum(n)", "by_minimum": "minimum(n)", "by_sum": "additive(n)",
             "by_rank": None}
SCHEMA = "".join(f"""create table {table}(id int primary key, n int, note text);
                     alter table {table} replica identity full;
                     insert into {table} select generate_series(1, {KEYS // 2}), 0, '';""" for table in RESOLVERS)
ALL_ROWS = " union all ".join(f"select '{table}', * from {table}" for table in RESOLVERS) + " order by 1, 2"


@pytest.fixture(scope="module")
def server(module_sandbox):
    return Cluster.source(module_sandbox, settings=["track_commit_timestamp = on"])


def make_loop(sandbox, server, names, more="", live=False):
    sites = Sites(sandbox, server, dict.fromkeys(names, SCHEMA), live=live)
    for at, name in enumerate(names):
        resolvers = {**RESOLVERS, "by_rank": "discard" if at else "overwrite"}
        if "parallelism" in more:  # without `latest`, transactions are merged
            resolvers["by_time"] = "maximum(n)"
        lines = "".join(f"conflict = public.{table} {resolver}\n" for table, resolver in resolvers.items())
        sites.link(name, names[(at + 1) % len(names)], "--no-copy", settings=lines + more)
    return sites


class Workload:
    """Few different values, so that a row often returns to one that it had."""

    def __init__(self, seed, sites):
        self.random, self.total, self.clock = random.Random(seed), 0, 0
        self.sessions = [sites.server.session(database) for database in sites.databases.values()]
        self.tables = [table for table in RESOLVERS if table != "by_rank" or len(self.sessions) == 2]

    def statement(self):
        draw = self.random.randint
        table, key, value = self.random.choice(self.tables), draw(1, KEYS), draw(0, self.random.choice([2, 1000]))
        if table == "by_sum":
            self.total += value
            self.clock += 1
            return f"""insert into by_sum as t values ({key}, {value}, '{self.clock:06}')
                       on conflict (id) do update set n = t.n + excluded.n, note = excluded.note"""
        other = draw(1, KEYS)
        return self.random.choices([
            f"insert into {table} values ({key}, {value}, '') on conflict do nothing",
            f"update {table} set n = {value} where id = {key}",
            f"update {table} set note = '{value}' where id = {key}",
            f"delete from {table} where id = {key}",
            f"update {table} set id = {other} where id = {key} and not exists (select from {table} where id = {other})",
        ], [6, 5, 2, 4, self.moves])[0]

    moves = 1

    def run(self, transactions, sizes=(1, 1, 1, 2, 12)):
        for _ in range(transactions):
            statements = [self.statement() for _ in range(self.random.choice(sizes))]
            self.random.choice(self.sessions).execute(";".join(statements))


def contents(sites):
    return [sites.rows(site, ALL_ROWS) for site in sites.databases]


def assert_converged(sites, workload):
    first, *others = contents(sites)
    for rows in others:
        assert sorted(set(rows) ^ set(first)) == []
    assert sum(n for table, _, n, _ in first if table == "by_sum") == workload.total
    kinds = {kind for site in sites.databases for kind, in sites.rows(site, "select kind from placer.conflict")}
    assert kinds == {"exists", "missing", "differs", "crossed"}


def settle(sites):
    """Until a round writes no row anywhere, which also shows that nothing circles."""
    versions = " union all ".join(f"select xmin::text from {table}" for table in RESOLVERS)
    earlier = None
    for _ in range(8 * len(sites.databases)):
        sites.catch_up()
        present = [sites.rows(site, versions) for site in sites.databases]
        if present == earlier:
            return
        earlier = present
    pytest.fail("changes keep circling")


def seeds(*quick):
    return [*quick, *(pytest.param(seed, names, more, marks=pytest.mark.slow)
                      for seed in range(10, 14) for names in ("ab", "abc") for more in ("", "parallelism = 2"))]


@pytest.mark.parametrize("seed, names, more", seeds((1, "ab", ""), (2, "abc", ""), (3, "ab", "parallelism = 2")))
def test_every_site_ends_the_same(module_sandbox, server, seed, names, more):
    sites = make_loop(module_sandbox, server, names, more)
    workload = Workload(seed, sites)
    for _ in range(5):
        points = []
        for _ in range(4):
            workload.run(40)
            points.append(server.value("select pg_current_wal_insert_lsn()"))
        for apply in sites.sections:
            sites.home.run("resume", apply, "--until", workload.random.choice(points))
        sites.catch_up()
    for apply in sites.sections:
        sites.home.run("resume", apply)
    settle(sites)
    assert_converged(sites, workload)


@pytest.mark.slow
@pytest.mark.parametrize("names", ["ab", "abc"])
def test_every_site_ends_the_same_while_the_applies_run(module_sandbox, server, names):
    """A transaction of one statement cannot deadlock with an apply's."""
    sites = make_loop(module_sandbox, server, names, live=True)
    workload = Workload(4, sites)
    workload.moves = 0
    workload.run(1500, sizes=[1])
    programs = sites.pipeline.start()
    wait_for(lambda: sites.rows("a", "select from placer.conflict limit 1"), "the applies to start")
    workload.run(6000, sizes=[1])
    for program in programs:
        program.stop()
    settle(sites)
    assert_converged(sites, workload)


@pytest.mark.parametrize("first, last, rows", [
    ("update by_time set n = 5 where id = 1", "delete from by_time where id = 1", []),
    ("delete from by_time where id = 1", "update by_time set n = 5 where id = 1", [(5,)])])
def test_the_later_of_a_delete_and_an_update_wins(module_sandbox, server, first, last, rows):
    sites = make_loop(module_sandbox, server, "ab")
    sites.sql("a", first)
    sites.sql("b", last)
    settle(sites)
    assert [sites.rows(site, "select n from by_time where id = 1") for site in "ab"] == [rows, rows]


def test_echoes_harm_nothing_where_no_changes_crossed(module_sandbox, server):
    """Not after DDL either, nor those of `compare --converge`, which deletes and inserts."""
    sites = make_loop(module_sandbox, server, "ab")
    sites.sql("a", "delete from by_time where id = 1; insert into by_time values (1, 0, '')")
    sites.sql("a", "update by_maximum set n = 9; update by_maximum set n = 1")
    sites.sql("a", "create table brief(id int primary key); insert into brief values (1); drop table brief")
    sites.sql("b", "update by_time set n = 2 where id = 2")
    settle(sites)
    sites.sql("b", """begin; update placer.progress set tag = (select source_tag from placer.apply);
                      update by_time set n = 99 where id = 2; commit""")
    sites.home.run("compare", "a_b", "--converge")
    settle(sites)
    for site in "ab":
        assert sites.rows(site, "select id, n from by_time where id < 3 order by 1") == [(1, 0), (2, 2)]
        assert sites.rows(site, "select distinct n from by_maximum") == [(1,)]
        assert sites.rows(site, "select from placer.conflict") == []
