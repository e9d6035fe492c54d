"""A load or a comparison goes by the rules of [capture] and of every propagation before it, as the stream has."""

import json

import pytest

from harness import Cluster, Home, Pipeline, Shipper, kafka
from harness.programs import section

CAPTURE = "[capture]\nexclude = public.scratch\n"
FIRST_HOP = """exclude = public.secret
exclude = public.customer where region <> 'west'
transform = drop column public.customer.card
transform = rename table public.customer to far.client
transform = rename column public.customer.name to full_name
transform = add column public.customer.site as 'oslo'
"""
SECOND_HOP = """exclude = far.client where full_name = 'Eve' and site = 'oslo'
transform = rename column far.client.full_name to label
"""
OWN = "exclude = far.client where label = 'Fay'\ntransform = drop column far.client.region\n"


class Chain:
    """Three homes. The last has an apply and a subscriber."""

    def __init__(self, sandbox):
        self.source, self.target = Cluster.source(sandbox), Cluster.target(sandbox)
        self.first = Pipeline(sandbox, self.source)
        self.middle, self.last = Home(sandbox, "middle"), Home(sandbox, "last")
        self.to_middle = self.middle.listen(self.first.sshd)
        self.configure_first(FIRST_HOP)
        self.middle.configure(section("propagate onward", self.last.listen(self.first.sshd)) + SECOND_HOP)
        self.last.configure(self.apply() + OWN)

    def apply(self, database="app"):
        return section("apply main", {"database": "app", "source": self.source.conninfo,
                                      "target": self.target.conninfo_for(database)})

    def configure_first(self, rules):
        self.first.home.configure(CAPTURE + section("propagate onward", self.to_middle) + rules)

    def forward(self, expect=0):
        self.first.catch_up()
        self.middle.run("run", "--once")
        return self.last.run("run", "--once", expect=expect).stderr

    def edit_first(self, rules):
        self.configure_first(rules)
        self.first.home.run("accept", "onward", "--yes")

    def labels(self):
        return self.target.value("select string_agg(label, ' ' order by id) from far.client")


@pytest.fixture(scope="module")
def chain(module_sandbox):
    made = Chain(module_sandbox)
    made.source.sql("""
        create table customer(id int primary key, name text unique, region text, card text check (card <> ''));
        alter table customer replica identity full;
        create table secret(id int primary key); create table scratch(id int primary key);
        create table plain(id int primary key);
        insert into customer values (1, 'Ann', 'west', '4111'), (2, 'Bo', 'east', '4111'), (3, 'Eve', 'west', '4111'),
                                    (4, 'Fay', 'west', '4111');
        insert into secret values (1); insert into scratch values (1); insert into plain values (1)""")
    made.first.set_up()
    made.forward(expect=None)
    made.last.run("instantiate", "main")
    made.last.run("subscriber", "create", "reader")
    return made


def tables_in(cluster, database="app"):
    return sorted(cluster.contents(database))


def test_the_first_load_holds_what_the_stream_would_bring(chain):
    assert tables_in(chain.target) == ["far.client", "plain"]
    assert chain.target.rows("select to_jsonb(c) from far.client c") == [({"id": 1, "label": "Ann", "site": "oslo"},)]
    script = chain.last.run("dump", "main").stdout
    assert "'Ann'" in script and not any(word in script for word in ("4111", "'Bo'", "secret", "scratch"))


def test_a_kafka_load_holds_the_same(chain, module_sandbox):
    cluster = kafka.open_kafka(module_sandbox)
    chain.last.configure(chain.apply() + OWN + section("kafka bus", {
        "database": "app", "brokers": cluster.brokers, "topic_prefix": "hops", "source": chain.source.conninfo}) + OWN)
    chain.last.run("instantiate", "bus")
    chain.last.run("remove", "bus", "--yes")
    chain.last.configure(chain.apply() + OWN)
    assert [message.value["payload"]["after"] for message in cluster.messages("hops.far.client")] == [
        {"id": 1, "label": "Ann", "site": "oslo"}]


def test_the_stream_joins_it_and_compare_agrees(chain):
    chain.source.sql("""insert into customer values (5, 'Gus', 'west', '4111'), (6, 'Hal', 'east', '4111');
                        update customer set name = 'Anna' where id = 1""")
    chain.forward()
    assert chain.labels() == "Anna Gus"
    chain.last.run("compare", "main")
    chain.target.sql("delete from far.client where id = 5")
    chain.last.run("compare", "main", expect=1)
    chain.last.run("compare", "main", "--converge", "--yes", expect=None)
    assert chain.labels() == "Anna Gus"


def test_a_load_in_the_mining_home_goes_by_capture(chain):
    chain.target.sql("create database near")
    home = Home(chain.first.sandbox, "near")
    home.configure(CAPTURE + chain.apply("near"))
    shipper = Shipper(home.sandbox, chain.source, home.listen(chain.first.sshd), "near.ship")
    shipper.run("build")
    home.run("instantiate", "main")
    assert tables_in(chain.target, "near") == ["customer", "plain", "secret"]


def test_a_slip_that_is_undone_stops_nothing_further_on(chain):
    chain.configure_first("")
    assert "placer accept onward" in chain.first.catch_up(expect=1)
    chain.configure_first(FIRST_HOP)
    chain.forward()


def test_wider_rules_stop_the_consumers_until_they_are_loaded_or_accepted(chain):
    chain.edit_first(FIRST_HOP.replace("region <> 'west'", "region = 'north'").replace("exclude = public.secret\n", ""))
    chain.source.sql("insert into plain values (2)")
    assert "placer instantiate main" in chain.forward(expect=1)
    assert chain.target.value("select count(*) from plain") == 1
    chain.last.run("instantiate", "main")
    chain.forward()
    assert chain.labels() == "Anna Bo Gus Hal"
    assert chain.target.rows("select (select count(*) from secret), (select count(*) from plain)") == [(1, 2)]
    chain.last.run("compare", "main")

    assert "placer accept reader" in chain.last.run("poll", "reader", expect=1).stderr
    chain.last.run("accept", "reader", "--yes")
    assert '"plain"' in chain.last.run("poll", "reader").stdout


def test_a_table_that_was_left_out_for_a_while_is_loaded_again(chain):
    rules = FIRST_HOP.replace("region <> 'west'", "region = 'north'").replace("exclude = public.secret\n", "")
    chain.configure_first(rules + "exclude = public.plain\n")
    chain.source.sql("insert into plain values (3)")
    chain.first.catch_up()
    chain.edit_first(rules)
    assert "`exclude = public.plain` is gone" in chain.forward(expect=1)
    chain.last.run("instantiate", "main")
    chain.forward()
    assert chain.target.value("select count(*) from plain") == 3


def test_what_came_before_a_refused_change_is_sent(chain):
    chain.source.sql("insert into plain values (4)")
    chain.source.sql("""begin; insert into plain values (5);
                        alter table customer add digits text generated always as (card || '') stored; commit""")
    assert "may reveal" in chain.first.catch_up(expect=1)
    chain.middle.run("run", "--once")
    chain.last.run("run", "--once")
    assert chain.target.value("select max(id) from plain") == 4


def test_a_sender_that_does_not_tell_its_rules_gets_no_load(chain):
    path = chain.last.path / "source.json"
    source = json.loads(path.read_text())
    path.write_text(json.dumps({key: value for key, value in source.items() if key not in ("upstream", "checksum")}))
    assert "has not said what its rules are" in chain.last.run("instantiate", "main", "--reload", expect=1).stderr
    chain.middle.run("run", "--once")
    assert "may reveal" in chain.last.run("instantiate", "main", "--reload", expect=2).stderr
