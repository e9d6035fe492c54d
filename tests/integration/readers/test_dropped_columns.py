"""A dropped column's values arrive in no other column, unless the rules keep that one by name."""

import random
import re

import pytest

from harness import Cluster, Pipeline

DROP = "drop column public.customer.card"
WAYS = {
    "generated": "alter table customer add digits text generated always as (replace(card, ' ', '')) stored",
    "unreadable": """alter table customer add digits text
                     generated always as (case when null::xml is document then '' else card end) stored""",
    "view": "create materialized view shown as select id, upper(card) as digits from customer",
    "whole_row": "create materialized view shown as select to_json(c)::text as digits from customer c",
    "long_view": f"""create materialized view shown as select to_json(c)::text as digits from customer c
                     where id not in ({', '.join(map(str, random.Random(1).sample(range(9, 10 ** 9), 2000)))})""",
    "nested_view": """create view inner_view as select card from customer;
                      create materialized view shown as select card as digits from inner_view""",
    "grandchild": """create table middle() inherits (customer); create table shown() inherits (middle);
                     insert into shown values (7, 'Di', '4111 7')""",
}


@pytest.fixture(scope="module")
def pipeline(module_sandbox):
    return Pipeline(module_sandbox, Cluster.source(module_sandbox), Cluster.target(module_sandbox))


def start(pipeline, database):
    for cluster in pipeline.source, pipeline.target:
        cluster.sql(f"create database {database}")
    pipeline.source.sql("""create table customer(id int primary key, name text, card text,
                                                 initial text generated always as (left(name, 1)) stored);
                           insert into customer values (1, 'Ann', '4111 1')""", database)
    pipeline.shipper.run("build", "--database", database)


@pytest.fixture(scope="module")
def captured(pipeline):
    """Each way in a database of its own, with a subscriber that has been there from before it."""
    for way in WAYS:
        start(pipeline, way)
        pipeline.home.run("subscriber", "create", way, "--database", way, "--transform", DROP)
    for way, statement in WAYS.items():
        pipeline.source.sql(f"{statement}; insert into customer values (2, 'Bo', '4111 2')", way)
    pipeline.catch_up()
    return pipeline


def remedy_in(message):
    key, value = re.search(r"Add `(exclude|transform) = ([^`]+)`", message).groups()
    return f"--{key}", value


@pytest.mark.parametrize("way", WAYS)
def test_the_stream_stops_until_the_remedy_is_followed(captured, way):
    stopped = captured.home.run("poll", way, expect=2)
    assert "may reveal" in stopped.stderr and "4111" not in stopped.stdout
    captured.home.run("subscriber", "create", f"{way}_mended", "--from", "oldest", "--database", way,
                      "--transform", DROP, "--exclude", "public.middle", *remedy_in(stopped.stderr))
    lines = captured.home.run("poll", f"{way}_mended").stdout
    assert '"Bo"' in lines and "4111" not in lines


@pytest.mark.parametrize("way", WAYS)
def test_a_read_of_the_source_is_refused_until_the_remedy_is_followed(captured, way):
    words = "dump", "--data-only", "--source", captured.source.conninfo_for(way), "--transform", DROP, "--exclude", \
        "public.middle"
    refused = captured.home.run(*words, expect=2)
    script = captured.home.run(*words, *remedy_in(refused.stderr)).stdout
    assert "'Bo'" in script and "4111" not in script


@pytest.mark.parametrize("way", ["nested_view", "grandchild"])
def test_a_new_subscriber_is_refused(captured, way):
    refused = captured.home.run("subscriber", "create", "late", "--database", way, "--transform", DROP,
                                "--exclude", "public.middle", expect=2)
    assert '"public.shown" may reveal dropped column "card" of "public.customer"' in refused.stderr


def test_a_view_passes_once_its_columns_are_kept(captured):
    captured.home.run("subscriber", "create", "kept", "--from", "oldest", "--database", "view", "--transform", DROP,
                      "--transform", "drop column public.shown.digits", "--transform", "keep column public.shown.*")
    rows = [line["new"] for line in captured.home.json_lines("poll", "kept") if line.get("table") == "shown"]
    assert rows == [{"id": "1"}]


def test_an_apply_goes_on_by_either_remedy(pipeline):
    start(pipeline, "applied")
    pipeline.database, rules = "applied", f"transform = {DROP}\n"
    pipeline.source.sql("alter table customer add last text generated always as (right(card, 1)) stored", "applied")
    pipeline.configure(rules)
    assert '"last" of "public.customer" may reveal' in pipeline.home.run("instantiate", "main", expect=2).stderr
    rules += "transform = keep column public.customer.last\n"
    pipeline.configure(rules)
    pipeline.home.run("instantiate", "main")

    pipeline.source.sql(f"""{WAYS['generated']}; create index on customer(digits);
                            insert into customer values (2, 'Bo', '4111 2')""", "applied")
    pipeline.configure(rules + f"transform = {remedy_in(pipeline.catch_up(expect=1))[1]}")
    pipeline.catch_up()
    assert pipeline.target.rows("select * from customer order by id", database="applied") == [
        (1, "Ann", "A", "1"), (2, "Bo", "B", "2")]
    pipeline.home.run("compare", "main")


@pytest.mark.parametrize("name, key", [("by_column", "card"), ("by_expression", "lower(card)")])
def test_no_bound_shows_a_dropped_partition_key(pipeline, name, key):
    def partition(number):
        return f"""create table visit{number} partition of visit for values in ('secret{number}');
                   alter table visit{number} replica identity full;
                   insert into visit values ({number}, 'secret{number}');"""

    start(pipeline, name)
    pipeline.source.sql(f"create table visit(id int, card text) partition by list({key}); {partition(1)}", name)
    drop = "drop column public.*.card"
    pipeline.home.run("remove", "main", "--yes", expect=None)
    pipeline.database = name
    pipeline.configure(f"transform = {drop}")
    refused = pipeline.home.run("dump", "main", expect=2)
    assert "partition key needs a dropped column" in refused.stderr and "secret" not in refused.stdout
    assert "partitions yourself" in pipeline.home.run("instantiate", "main", expect=2).stderr
    pipeline.target.sql("create table visit(id int); create table visit1() inherits (visit)", name)
    pipeline.home.run("instantiate", "main")
    pipeline.catch_up()
    pipeline.home.run("subscriber", "create", name, "--database", name, "--transform", drop)

    pipeline.source.sql(f"""{partition(2)} drop table visit1;
                            create table kept(id int, card text) partition by list(id);
                            create table kept7 partition of kept for values in (7)""", name)
    said = pipeline.catch_up() + pipeline.home.run("poll", name).stdout
    said += pipeline.target.run("pg_dump", pipeline.target.conninfo_for(name)).stdout
    assert "secret" not in said and "FOR VALUES IN ('7')" in said and "ATTACH PARTITION public.kept7" in said
    assert pipeline.target.rows("table visit2", database=name) == [(2,)]
