"""Rules in placer.conf, as docs/rules.md describes them."""

import pytest

from harness import Cluster, Pipeline

RULES = """include = public.*
include = sales.orders where region = 'north'
include = sales.ordres
exclude = public.audit_*
exclude = public.customer on delete, truncate
exclude = *.* tagged maintenance
transform = rename table sales.orders to north.orders
transform = rename column public.customer.name to full_name
transform = drop column public.customer.card
transform = add column sales.orders.site as 'oslo'
transform = add column sales.orders.last_change as operation"""


@pytest.fixture(scope="module")
def pipeline(module_sandbox):
    made = Pipeline(module_sandbox, Cluster.source(module_sandbox), Cluster.target(module_sandbox))
    made.source.sql("""
        create schema sales;
        create table sales.orders(id int primary key, region text);
        create table customer(id int primary key, name text unique, card text check (card <> ''));
        create table audit_log(id int);
        create table event(id int primary key);
        create table sale(id int, year int, primary key (id, year)) partition by list (year);
        create table sales.sale_1 partition of sale for values in (1);
        create table sales.sale_2 partition of sale for values in (2);
        insert into sales.orders values (1, 'north'), (2, 'south');
        insert into customer values (1, 'Ann', '4111')""")
    made.configure(RULES)
    made.shipper.run("build")
    made.refusal = made.home.run("instantiate", "main", expect=None)
    made.source.sql("alter table sales.orders replica identity full")
    made.load_log = made.home.run("instantiate", "main").stderr
    return made


def test_a_condition_outside_the_identity_is_refused_with_its_remedy(pipeline):
    assert pipeline.refusal.returncode == 2
    assert 'ALTER TABLE "sales"."orders" REPLICA IDENTITY FULL;' in pipeline.refusal.stderr


def test_a_rule_that_matches_no_table_gets_a_warning(pipeline):
    assert 'column 11: "sales.ordres" matches no table' in pipeline.load_log
    assert pipeline.load_log.count("matches no") == 1


def test_transformations_hold_in_the_load_and_the_stream(pipeline):
    orders = "select * from north.orders order by id"
    assert pipeline.target.rows(orders) == [(1, "north", "oslo", "load")]
    pipeline.source.sql("""update sales.orders set region = 'north'; insert into audit_log values (1);
                           insert into customer values (2, 'Bo', '5500'); delete from customer where id = 1""")
    pipeline.catch_up()
    assert pipeline.target.rows(orders) == [(1, "north", "oslo", "update"), (2, "north", "oslo", "insert")]
    assert pipeline.target.rows("select to_json(c) from customer c order by id") == [
        ({"id": 1, "full_name": "Ann"},), ({"id": 2, "full_name": "Bo"},)]
    assert pipeline.target.value("select to_regclass('audit_log')") is None


def test_transformations_hold_in_ddl(pipeline):
    pipeline.source.sql("""alter table sales.orders add note text; alter table customer alter name type varchar(20);
                           create index by_name on customer(name, id); create index by_card on customer(card);
                           create table audit_more(id int); insert into sales.orders values (3, 'north', 'new')""")
    assert "placer accept main" in pipeline.catch_up(expect=1), "the rewrite cannot reach the customer that was kept"
    pipeline.home.run("accept", "main", "--yes")
    pipeline.catch_up()
    assert pipeline.target.rows("select note, site from north.orders where id = 3") == [("new", "oslo")]
    assert "(full_name, id)" in pipeline.target.value("select pg_get_indexdef('by_name'::regclass)")
    assert pipeline.target.rows("select to_regclass('by_card'), to_regclass('audit_more')") == [(None, None)]


def test_partitions_follow_their_parents_rule(pipeline):
    pipeline.source.sql("insert into sale values (1, 1); update sale set year = 2")
    pipeline.catch_up()
    assert pipeline.target.rows("select tableoid::regclass::text, * from sale") == [("sales.sale_2", 1, 2)]


def test_tagged_maintenance_stays_local(pipeline):
    pipeline.source.sql("insert into event values (1), (2); SELECT pg_replication_origin_create('maintenance');")
    pipeline.source.sql("""SELECT pg_replication_origin_session_setup('maintenance');
                           DELETE FROM event WHERE id = 1;
                           CREATE INDEX only_here ON event(id);
                           SELECT pg_replication_origin_session_reset();
                           DELETE FROM event WHERE id = 2;""")
    pipeline.catch_up()
    assert pipeline.target.rows("select id, to_regclass('only_here') from event") == [(1, None)]


def test_a_dropped_column_cannot_return_under_a_new_name(pipeline):
    pipeline.source.sql("alter table customer rename card to pan")
    assert 'was renamed to "public.customer.pan"' in pipeline.catch_up(expect=1)
    pipeline.configure(RULES + "\ntransform = drop column public.customer.pan")
    pipeline.source.sql("insert into customer values (9, 'Cy', '3400')")
    pipeline.catch_up()
    assert pipeline.target.rows("select * from customer where id = 9") == [(9, "Cy")]


def test_a_bad_rule_is_refused_at_start_with_its_line_and_column(home):
    home.configure("[capture]\n\nexclude = public.t on upsert\n")
    assert "line 3, column 23: expected an operation" in home.run("run", "--once", expect=2).stderr
