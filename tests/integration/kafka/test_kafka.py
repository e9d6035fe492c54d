"""[kafka] sections. With PLACER_KAFKA_BROKERS they run on that cluster, which must create topics on first use."""

import uuid

import pytest

from harness import Cluster, Pipeline, free_port, kafka, wait_for
from harness.programs import section

needs_mock = pytest.mark.skipif(bool(kafka.REAL_BROKERS), reason="only the mock cluster takes injected faults")


class Bus:
    """One test's section, with a table and topics of its own."""

    def __init__(self, pipeline, cluster):
        self.pipeline, self.kafka, self.home, self.source = pipeline, cluster, pipeline.home, pipeline.source
        self.name = f"t{uuid.uuid4().hex[:12]}"
        self.position_topic = f"placer-position.{self.name}.{self.name}"
        self.sql("create schema {name}; create table item (id int primary key, note text)")
        self.configure()

    def sql(self, script):
        return self.source.sql(f"set search_path = {self.name}; {script.replace('{name}', self.name)}")

    def configure(self, more="", **settings):
        self.home.configure(section(f"kafka {self.name}", {
            "database": "app", "brokers": self.kafka.brokers, "topic_prefix": self.name, "source": self.source.conninfo,
            "include": f"{self.name}.*", **settings}) + more.replace("{name}", self.name) + "\n")

    def catch_up(self, expect=0):
        return self.pipeline.catch_up(expect)

    def instantiate(self, *words, **how):
        return self.home.run("instantiate", self.name, *words, **how).stderr

    def messages(self, table="item"):
        return self.kafka.messages(f"{self.name}.{self.name}.{table}")

    def history(self, table="item"):
        """For each id, its events in order, as (op, note); a tombstone is None."""
        events = {}
        for message in self.messages(table):
            payload = message.value and message.value["payload"]
            events.setdefault(message.key and message.key["payload"]["id"], []).append(
                payload and (payload["op"], (payload["after"] or {}).get("note")))
        return events

    def status(self):
        return self.home.status()["kafka"][self.name]


@pytest.fixture(scope="module")
def shared(module_sandbox):
    pipeline = Pipeline(module_sandbox, Cluster.source(module_sandbox))
    pipeline.set_up()
    return pipeline, kafka.open_kafka(module_sandbox)


@pytest.fixture
def bus(shared, module_sandbox):
    return Bus(*shared)


def test_changes_arrive_once_over_several_runs(bus):
    bus.sql("insert into item values (1, 'a'); update item set note = 'b'")
    bus.catch_up()
    bus.sql("update item set id = 2; delete from item; truncate item")
    bus.catch_up()
    bus.catch_up()
    assert bus.history() == {1: [("c", "a"), ("u", "b"), ("d", None), None], 2: [("c", "b"), ("d", None), None],
                             None: [("t", None)]}
    assert sorted(message.headers for message in bus.messages() if message.headers and message.value) == [
        ["__debezium.newkey", '{"id":2}'], ["__debezium.oldkey", '{"id":1}']]
    last_commit = max(message.value["payload"]["source"]["commit_scn"] for message in bus.messages() if not message.key)
    assert bus.kafka.messages(bus.position_topic)[-1].value["scn"] >= last_commit
    assert bus.status()["lag_bytes"] == 0


def test_kafkas_position_counts_when_the_homes_is_behind(bus):
    bus.catch_up()
    record = bus.home.path / "consumers" / bus.name / "consumer.json"
    stale = record.read_bytes()
    bus.sql("insert into item values (1, 'a')")
    bus.catch_up()
    record.write_bytes(stale)
    bus.sql("insert into item values (2, 'b')")
    bus.catch_up()
    assert bus.history() == {1: [("c", "a")], 2: [("c", "b")]}


def test_settings_and_rules_shape_the_events(bus):
    bus.configure("transform = rename table {name}.price to {name}.cost\ntransform = drop column {name}.price.secret",
                  schemas="off", tombstones="off", decimals="string")
    bus.sql("""create table price (id int primary key, n numeric, m money, secret text);
               insert into price values (1, 'NaN', -1234.5, 'x'); delete from price""")
    bus.catch_up()
    assert [(message.key, message.value["op"], message.value["after"]) for message in bus.messages("cost")] == [
        ({"id": 1}, "c", {"id": 1, "n": "NAN", "m": "-1234.50"}), ({"id": 1}, "d", None)]


def test_a_load_has_a_table_that_was_added_to_an_extension(bus):
    bus.sql("insert into item values (1, 'a'); create extension hstore; alter extension hstore add table item")
    bus.pipeline.ship()
    bus.instantiate()
    bus.sql("insert into item values (2, 'b'); alter extension hstore drop table item; drop extension hstore")
    bus.catch_up()
    assert bus.history() == {1: [("r", "a")], 2: [("c", "b")]}


def test_rows_with_no_key_keep_their_order(bus):
    bus.sql("create table log (n int); insert into log select generate_series(1, 300)")
    bus.catch_up()
    assert [(message.partition, message.value["payload"]["after"]["n"]) for message in bus.messages("log")] == [
        (0, number) for number in range(1, 301)]


def test_a_long_transaction_goes_on_where_it_was_cut(bus):
    bus.configure("producer.message.max.bytes = 20000", batch_size="1kB")
    bus.sql("insert into item select n, repeat('x', case n when 4 then 30000 else 1 end) from generate_series(1, 6) n")
    assert "max.message.bytes" in bus.catch_up(expect=1)
    assert sorted(bus.history()) == [1, 2, 3]
    bus.configure()
    bus.catch_up()
    assert {key: len(events) for key, events in bus.history().items()} == dict.fromkeys(range(1, 7), 1)


@pytest.mark.slow
def test_resume_until_stops_between_transactions(bus):
    bus.sql("insert into item values (1, 'a')")
    between = bus.source.value("select pg_current_wal_insert_lsn()")
    bus.sql("insert into item values (2, 'b')")
    bus.home.run("resume", bus.name, "--until", between)
    bus.catch_up()
    assert bus.history() == {1: [("c", "a")]}
    bus.home.run("resume", bus.name)
    bus.catch_up()
    assert bus.history() == {1: [("c", "a")], 2: [("c", "b")]}


def test_the_first_rows_are_reads_and_only_later_changes_follow(bus):
    bus.sql("insert into item values (1, 'a'), (2, 'gone'); delete from item where id = 2")
    writer = bus.source.session()
    writer.execute(f"begin; insert into {bus.name}.item values (3, 'open')")
    bus.instantiate()
    writer.execute("commit")
    bus.sql("update item set note = 'b' where id = 1")
    bus.catch_up()
    assert bus.history() == {1: [("r", "a"), ("u", "b")], 3: [("c", "open")]}


def test_reads_and_changes_have_the_same_schemas_and_values(bus):
    bus.sql("""create extension if not exists hstore schema public; create domain price as numeric(6, 2);
               create table kinds (id int primary key, p price, n numeric(6, 2), h public.hstore[], t timestamptz(3),
                                   m money, v int2vector, r regclass);
               insert into kinds values (1, 1.5, 1.5, '{a=>b}', now(), 3, '1 2', 'item')""")
    bus.instantiate()
    bus.sql("update kinds set id = 1")
    bus.catch_up()
    read, update = bus.messages("kinds")
    assert (read.value["payload"]["op"], read.value["payload"]["source"]["snapshot"]) == ("r", "true")
    assert (read.key, read.value["schema"]) == (update.key, update.value["schema"])
    assert read.value["payload"]["after"] == update.value["payload"]["after"]


def test_a_load_after_the_stream_has_begun_hides_no_delete(bus):
    bus.sql("insert into item values (1, 'a'), (2, 'b')")
    bus.catch_up()
    bus.sql("delete from item where id = 1")
    bus.instantiate("--table", f"{bus.name}.item")
    bus.catch_up()
    assert bus.history() == {1: [("c", "a"), ("d", None), None], 2: [("c", "b"), ("r", "b")]}


@needs_mock
@pytest.mark.slow
def test_a_changed_subset_stops_the_section_until_its_table_is_sent_again(bus):
    bus.sql("alter table item replica identity full; insert into item values (1, 'a'), (2, 'b');"
            "create table other (id int primary key, note text); insert into other values (1, 'x')")
    bus.configure("exclude = {name}.item where id = 2")
    bus.instantiate()
    bus.configure("exclude = {name}.item where id = 1")
    assert f"placer instantiate {bus.name}" in bus.catch_up(expect=1)
    bus.instantiate()
    bus.sql("update item set note = 'c'")
    bus.catch_up()
    assert bus.history() == {1: [("r", "a")], None: [("t", None)], 2: [("r", "b"), ("u", "c")]}
    assert bus.history("other") == {1: [("r", "x")]}


def test_a_swapped_table_stops_the_section_until_its_rows_are_sent(bus):
    bus.configure("exclude = {name}.tmp_*")
    bus.sql("""insert into item values (1, 'old'); create table tmp_item (like item including all);
               insert into tmp_item values (2, 'new');
               begin; drop table item; alter table tmp_item rename to item; commit""")
    assert "came under the rules" in bus.catch_up(expect=1)
    bus.instantiate()
    bus.catch_up()
    assert bus.history() == {1: [("c", "old")], None: [("t", None)], 2: [("r", "new")]}


def test_a_mistyped_database_loses_nothing(bus):
    bus.configure(database="ap")
    bus.sql("insert into item values (1, 'a')")
    assert 'The nearest is "app"' in bus.catch_up(expect=1)
    bus.configure()
    bus.catch_up()
    assert bus.history() == {1: [("c", "a")]}


def test_a_cluster_that_lost_the_position_is_refused_until_a_reload(bus):
    bus.sql("insert into item values (1, 'a')")
    bus.catch_up()
    bus.kafka = kafka.MockKafka(bus.pipeline.sandbox)
    bus.configure()
    assert "now shows no position" in bus.catch_up(expect=1)
    bus.instantiate("--reload")
    bus.sql("insert into item values (2, 'b')")
    bus.catch_up()
    assert bus.history() == {None: [("t", None)], 1: [("r", "a")], 2: [("c", "b")]}


@pytest.mark.parametrize("position, complaint", [
    ('{"format_version": 2}', "later release"), ("hello", "is not a position"),
    ('{"format_version": 1, "system_id": "7", "scn": "0/1"}', "system id 7")])
def test_a_position_that_is_not_ours_is_refused(bus, position, complaint):
    bus.kafka.send(bus.position_topic, position)
    assert complaint in bus.catch_up(expect=1)


def test_remove_takes_the_position_away(bus):
    bus.sql("insert into item values (1, 'a')")
    bus.catch_up()
    bus.home.run("remove", bus.name, "--yes")
    assert bus.kafka.messages(bus.position_topic)[-1].value is None


@needs_mock
def test_passing_faults_repeat_nothing(bus):
    bus.sql("insert into item select n, 'a' from generate_series(1, 50) n; update item set note = 'b'")
    bus.kafka.fail(kafka.INIT_PRODUCER_ID, kafka.COORDINATOR_NOT_AVAILABLE)
    bus.kafka.fail(kafka.ADD_PARTITIONS_TO_TXN, kafka.CONCURRENT_TRANSACTIONS)
    bus.kafka.fail(kafka.PRODUCE, kafka.NOT_LEADER, kafka.DISCONNECT, kafka.NOT_ENOUGH_REPLICAS)
    bus.kafka.fail(kafka.END_TXN, kafka.CONCURRENT_TRANSACTIONS, kafka.DISCONNECT)
    bus.catch_up()
    assert bus.history() == dict.fromkeys(range(1, 51), [("c", "a"), ("u", "b")])


@needs_mock
@pytest.mark.parametrize("request_kind, fault, remedy", [
    (kafka.PRODUCE, kafka.TOPIC_AUTHORIZATION_FAILED, "Grant Write"),
    (kafka.ADD_PARTITIONS_TO_TXN, kafka.INVALID_PRODUCER_EPOCH, "another placer")])
def test_a_refusal_stops_the_section_and_loses_nothing(bus, request_kind, fault, remedy):
    bus.sql("insert into item values (1, 'a')")
    bus.kafka.fail(request_kind, *[fault] * 20)
    log = bus.catch_up(expect=1)
    bus.kafka.recover(request_kind)
    assert remedy in log and remedy in bus.status()["problem"]["hint"]
    bus.catch_up()
    assert bus.history() == {1: [("c", "a")]}


@needs_mock
@pytest.mark.slow
def test_a_running_section_waits_for_the_brokers(bus):
    bus.configure(timeout="500ms")
    bus.sql("insert into item values (1, 'a')")
    bus.pipeline.ship()
    bus.kafka.set_up(False)
    running = bus.home.start("run")
    wait_for(lambda: bus.status()["state"] == "waiting", "the outage to show")
    assert "could not reach the Kafka brokers" in bus.status()["problem"]["message"]
    bus.kafka.set_up(True)
    wait_for(lambda: bus.status()["state"] == "running" and bus.status()["changes"] == 1, "the row")
    assert running.stop() == 0
    assert bus.history() == {1: [("c", "a")]}


@pytest.mark.slow
def test_kills_lose_nothing(bus):
    bus.configure(batch_size="20kB", schemas="off")
    bus.sql("insert into item select n, 'a' from generate_series(1, 3000) n; update item set note = 'b'")
    bus.pipeline.ship()
    for _ in range(3):
        running = bus.home.start("run")
        committed = len(bus.kafka.messages(bus.position_topic)) if bus.status()["scn"] else 0
        wait_for(lambda: bus.status()["scn"] and (len(bus.kafka.messages(bus.position_topic)) > committed
                                                  or bus.status()["lag_bytes"] == 0), "some progress")
        running.kill_group()
    bus.catch_up()
    events = [(message.key["id"], message.value["op"]) for message in bus.messages()]
    if not kafka.REAL_BROKERS:
        events = list(dict.fromkeys(events))  # the mock shows what was aborted
    assert sorted(events, key=lambda event: event[0]) == [(key, op) for key in range(1, 3001) for op in "cu"]


def test_secrets_stay_out_of_messages(bus):
    bus.configure("producer.sasl.password = hunter2\nproducer.security.protocol = sasl_plaintext\n"
                  "producer.sasl.mechanism = PLAIN\nproducer.sasl.username = placer\n"
                  "producer.client.id = hunter2\nproducer.debug = conf,security",
                  brokers=f"127.0.0.1:{free_port()}", timeout="100ms")
    said = bus.catch_up(expect=1) + str(bus.status()) + bus.home.run("doctor", expect=1).stdout
    assert "client.id = ***" in said and "could not reach the Kafka brokers" in said
    for mistake, complaint in ("sasl.pasword", "no property"), ("acks", "does not accept"):
        bus.configure(f"producer.{mistake} = hunter2")
        said += bus.home.run("run", "--once", expect=2).stderr
        assert complaint in said
    assert "hunter2" not in said


def test_a_rewrite_of_the_key_stops_a_section_that_sends_no_truncates(bus):
    bus.configure("exclude = {name}.* on truncate")
    bus.sql("insert into item values (1, 'a')")
    bus.catch_up()
    bus.sql("alter table item alter id type int using id * 10")
    assert "Nothing removes the old keys" in bus.catch_up(expect=1)
    bus.instantiate("--reload", "--table", f"{bus.name}.item")
    bus.catch_up()
    assert bus.history() == {1: [("c", "a")], 10: [("r", "a")]}


@pytest.mark.slow
def test_a_gap_in_capture_stops_the_section_until_a_reload(bus):
    bus.sql("insert into item values (1, 'a')")
    bus.catch_up()
    bus.home.run("capture", "drop", "app", "--yes")
    bus.sql("insert into item values (2, 'missed')")
    bus.pipeline.catch_up(expect=None)
    bus.pipeline.shipper.run("build")
    bus.sql("insert into item values (3, 'after')")
    assert "may be missing" in bus.catch_up(expect=1)
    bus.instantiate("--reload")
    bus.catch_up()
    assert bus.history() == {None: [("t", None)], 1: [("c", "a"), ("r", "a")], 2: [("r", "missed")],
                             3: [("r", "after")]}
