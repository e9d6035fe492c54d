"""Tags keep changes from looping."""

import pytest

from harness import Cluster, Pipeline

TABLES = """create table visit(site text); alter table visit replica identity full;
            create table stock(id int primary key, n int); alter table stock replica identity full;
            insert into stock values (1, 100)"""
ADDITIVE = "conflict = public.stock on update additive(n)"


def link(sandbox, source, target, *instantiate, settings=ADDITIVE):
    pipeline = Pipeline(sandbox, source, target, name=f"{source.name}-{target.name}")
    pipeline.configure(settings)
    pipeline.shipper.run("build")
    pipeline.home.run("instantiate", "main", *instantiate)
    return pipeline


def assert_each_change_arrives_once(sites, links):
    for site in sites:
        site.sql(f"insert into visit values ('{site.name}'); update stock set n = n + 1")
    for pipeline in links * 2:
        pipeline.catch_up()
    for site in sites:
        assert sorted(site.rows("select site from visit")) == sorted((other.name,) for other in sites)
        assert site.value("select n from stock") == 100 + len(sites)


@pytest.mark.slow
def test_a_ring(sandbox):
    north, east, south = sites = [Cluster.source(sandbox, name) for name in ("north", "east", "south")]
    north.sql(TABLES)
    assert_each_change_arrives_once(sites, [link(sandbox, north, east), link(sandbox, east, south),
                                            link(sandbox, south, north, "--no-copy")])


def test_two_way_with_a_promoted_clone(sandbox, source):
    source.sql(TABLES)
    clone = source.standby("clone", ["archive_mode = off"])
    clone.sql("select pg_promote()")
    clone.stop()
    clone.archive = sandbox.folder("clone.archive")
    clone.start(["archive_mode = on", f"archive_command = 'cp %p {clone.archive}/%f'"])
    assert_each_change_arrives_once([source, clone], [
        link(sandbox, source, clone, "--no-copy", settings=ADDITIVE + "\nparallelism = 2"),
        link(sandbox, clone, source, "--no-copy")])


@pytest.mark.slow
def test_many_to_one(sandbox, target):
    sites = [Cluster.source(sandbox, name) for name in ("north", "east")]
    for site in sites:
        site.sql(TABLES)
    links = [link(sandbox, sites[0], target), link(sandbox, sites[1], target, "--no-copy")]
    for site, pipeline in zip(sites, links):
        site.sql(f"insert into visit values ('{site.name}'); update stock set n = n + 1")
        pipeline.catch_up()
    assert target.rows("select site from visit order by 1") == [("east",), ("north",)]
    assert target.value("select n from stock") == 102
    links[0].home.run("remove", "main", "--yes")
    assert target.value("select count(*) from placer.apply") == 1
