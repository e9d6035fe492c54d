"""subscriber, poll and ack, on one home that the tests share."""

import itertools
import json

import pytest

from harness import Cluster, Pipeline, wait_for

NUMBERS = itertools.count(1)


@pytest.fixture(scope="module")
def pipeline(module_sandbox):
    made = Pipeline(module_sandbox, Cluster.source(module_sandbox))
    made.source.sql("""create table orders(id int primary key, region text); alter table orders replica identity full;
                       create table secret(id int, body text); alter table secret alter body set storage external""")
    made.set_up()
    made.catch_up()
    return made


class Subscriber:
    def __init__(self, pipeline, *options):
        self.home, self.name = pipeline.home, f"reader{next(NUMBERS)}"
        self.home.run("subscriber", "create", self.name, *options)

    def poll(self, *options):
        return self.home.json_lines("poll", self.name, *options)

    def ids(self, *options):
        return [int(line["new"]["id"]) for line in self.poll(*options)]

    def listed(self):
        return self.home.json("subscriber", "list", self.name)[0]


@pytest.fixture
def subscribe(pipeline):
    pipeline.source.sql("truncate orders, secret")
    pipeline.catch_up()
    yield lambda *options: Subscriber(pipeline, *options)
    for listed in pipeline.home.json("subscriber", "list"):
        pipeline.home.run("subscriber", "drop", listed["name"])


def commit(pipeline, *transactions):
    """Each is the ids of its orders."""
    for ids in transactions:
        pipeline.source.sql(f"insert into orders select unnest(array{ids})")
    pipeline.catch_up()


def fill_a_queue_file(pipeline):
    pipeline.source.sql("insert into secret select n, repeat('x', 1000000) from generate_series(1, 17) n")


def test_only_an_ack_moves_the_position(pipeline, subscribe):
    commit(pipeline, [9])
    reader, other = subscribe(), subscribe()
    commit(pipeline, [1, 2], [3], [4])
    lines = reader.poll()
    assert [(line["seq"], line["last"]) for line in lines] == [(1, False), (2, True), (1, True), (1, True)]
    assert reader.poll() == lines
    pipeline.home.run("ack", reader.name, lines[2]["commit_scn"])
    assert reader.ids() == [4]
    assert "already at" in pipeline.home.run("ack", reader.name, lines[0]["commit_scn"]).stderr
    assert reader.ids() == [4]
    assert other.ids("--ack", "--limit", 1) == [1, 2]
    assert other.ids("--ack") == [3, 4]
    assert other.ids() == []


def test_an_ack_inside_a_transaction_does_not_finish_it(pipeline, subscribe):
    reader = subscribe()
    commit(pipeline, [1], [2, 3])
    pipeline.home.run("ack", reader.name, reader.poll()[-1]["scn"])
    assert reader.ids() == [2, 3]


def test_ranges_are_inclusive(pipeline, subscribe):
    reader = subscribe()
    commit(pipeline, [1], [2], [3])
    middle = reader.poll()[1]
    for bound in middle["commit_scn"], middle["commit_time"]:
        assert reader.ids("--from", bound) == [2, 3]
        assert reader.ids("--to", bound) == [1, 2]
        assert subscribe("--from", bound).ids() == [2, 3]
    assert reader.ids("--xid", middle["xid"]) == [2]


def test_rules_on_poll_can_only_narrow(pipeline, subscribe):
    reader = subscribe("--database", "app", "--include", "public.orders where id > 1",
                       "--transform", "drop column public.orders.region")
    pipeline.source.sql("insert into secret values (7)")
    commit(pipeline, [1, 2, 3])
    assert [line["new"] for line in reader.poll("--include", "*.*")] == [{"id": "2"}, {"id": "3"}]
    assert reader.ids("--exclude", "*.* where id = 2") == [3]
    assert reader.ids("--include", "public.secret") == []


def test_rules_are_held_against_the_dictionary(pipeline, subscribe):
    def create(rule, expect):
        return pipeline.home.run("subscriber", "create", "checked", "--include", rule, expect=expect).stderr

    assert 'Did you mean "region"?' in create("public.orders where regoin = 'a'", 2)
    assert 'ALTER TABLE "public"."secret" REPLICA IDENTITY FULL' in create("public.secret where id = 1", 2)
    assert '"public.ordres" matches no table' in create("public.ordres", 0)


def test_a_condition_on_the_key_needs_full_identity_only_for_large_values(pipeline, subscribe):
    pipeline.source.sql("""create table narrow(id int primary key, name varchar(40), total numeric(12, 2));
                           create table wide(id int primary key, name varchar(4000))""")
    pipeline.catch_up()
    refused = pipeline.home.run("subscriber", "create", "wide", "--include", "public.wide where id > 5", expect=2)
    assert "could lack a large value" in refused.stderr
    reader = subscribe("--include", "public.narrow where id > 5")
    pipeline.source.sql("""insert into narrow values (1, 'a'); update narrow set id = 6; update narrow set name = 'b';
                           update narrow set id = 2""")
    pipeline.catch_up()
    assert [line["op"] for line in reader.poll()] == ["insert", "update", "delete"]


def test_an_enum_is_ordered_by_its_labels_of_the_time(pipeline, subscribe):
    pipeline.source.sql("create type size as enum ('small', 'large'); create table box(id int, size size)")
    pipeline.catch_up()
    reader = subscribe("--include", "public.box on insert where size > 'small'")
    pipeline.source.sql("""insert into box values (1, 'small'), (2, 'large');
                           alter type size add value 'tiny' before 'small';
                           alter type size add value 'huge'; insert into box values (3, 'tiny'), (4, 'huge')""")
    pipeline.catch_up()
    assert reader.ids() == [2, 4]


def test_a_sequence_goes_with_its_table(pipeline, subscribe):
    pipeline.source.sql("create table ticket(id serial); create table other(id serial)")
    pipeline.catch_up()
    reader = subscribe("--include", "public.ticket on dml", "--transform", "rename table public.ticket to desk.ticket")
    pipeline.source.sql("insert into other default values; insert into ticket default values")
    pipeline.catch_up()
    assert [(line["schema"], line["name"]) for line in reader.poll() if line["op"] == "sequence"] == [
        ("desk", "ticket_id_seq")]


def test_output_that_was_not_written_is_not_acknowledged(pipeline, subscribe):
    reader = subscribe()
    commit(pipeline, [1])
    with open("/dev/full", "w") as full:
        assert "No space" in pipeline.home.run("poll", reader.name, "--ack", stdout=full, expect=1).stderr
    assert reader.ids() == [1]


def test_a_reader_that_leaves_early_loses_nothing(pipeline, subscribe):
    reader = subscribe()
    commit(pipeline, list(range(20000)))
    command = " ".join(map(str, pipeline.home.command("poll", reader.name, "--ack")))
    pipeline.sandbox.run("sh", "-c", f"{command} | head -n 1")
    assert reader.listed()["state"] == "behind"


def test_a_purge_takes_only_what_everyone_has_read(pipeline, subscribe):
    quick, slow, quiet = subscribe(), subscribe(), subscribe("--include", "public.nothing")
    start = slow.listed()["scn"]
    commit(pipeline, [1])
    fill_a_queue_file(pipeline)
    commit(pipeline, [2])
    quick.poll("--ack", "--include", "public.orders")
    pipeline.home.run("retention", "purge")
    assert slow.listed()["held_bytes"] > 17_000_000 and slow.listed()["waiting_since"]
    assert (quick.listed()["held_bytes"], quick.listed()["state"]) == (0, "current")
    assert slow.ids("--ack", "--include", "public.orders") == [1, 2]

    assert quiet.poll() == []
    pipeline.home.run("retention", "purge")
    assert "no longer holds" in pipeline.home.run("poll", slow.name, "--from", start, expect=1).stderr
    assert "only holds" in pipeline.home.run("subscriber", "create", "late", "--from", start, expect=1).stderr
    commit(pipeline, [3])
    assert subscribe("--from", "oldest").ids()[-1] == 3


def test_a_subscriber_past_its_limit_is_lost(pipeline, subscribe):
    reader = subscribe("--max-hold", "1MB")
    fill_a_queue_file(pipeline)
    commit(pipeline, [1])
    pipeline.home.run("retention", "purge")
    assert reader.listed()["state"] == "lost"
    assert "given up as lost" in pipeline.home.run("poll", reader.name, expect=1).stderr


def test_follow_goes_on_through_restarts_of_capture(pipeline, subscribe):
    reader = subscribe()
    follower = pipeline.home.start("poll", reader.name, "--follow", "--ack")
    for number in 1, 2, 3:
        commit(pipeline, [number])
        follower.wait_for_log(f'"id":"{number}"')
    wait_for(lambda: reader.ids() == [], "the ack")
    assert follower.stop() == 0
    assert [json.loads(line)["new"]["id"] for line in follower.log().splitlines()] == ["1", "2", "3"]


def test_a_remote_key_reaches_only_its_subscriber(pipeline, subscribe):
    reader, other = subscribe("--include", "public.orders"), subscribe()
    commit(pipeline, [1], [2])
    forced = " ".join(map(str, pipeline.home.command("subscriber", "serve", reader.name)))
    key = pipeline.sshd.authorize("reader", forced)

    def ssh(command, expect=0):
        return pipeline.sandbox.run("ssh", "-F", "none", "-i", key["identity_file"], "-p", key["port"], "-o",
                                    f"UserKnownHostsFile={key['known_hosts']}", "-o", "BatchMode=yes",
                                    f"{key['user']}@{key['host']}", command, expect=expect)

    line = json.loads(ssh(f"placer poll {reader.name} --include 'public.* where id = 1'").stdout)
    ssh(f"placer ack {reader.name} {line['commit_scn']}")
    assert reader.ids() == [2]
    for command in (f"placer poll {other.name}", f"placer subscriber drop {reader.name}", "",
                    f"placer poll {reader.name} -D {pipeline.home.path}"):
        refused = ssh(command, expect=2)
        assert "may only poll and ack" in refused.stderr and not refused.stdout


def test_drop_can_be_tried_first(pipeline, subscribe):
    reader = subscribe()
    assert "would drop" in pipeline.home.run("subscriber", "drop", reader.name, "--dry-run").stdout
    assert reader.name in pipeline.home.run("subscriber", "list").stdout
    pipeline.home.run("subscriber", "drop", reader.name)
    assert "no subscriber" in pipeline.home.run("poll", reader.name, expect=2).stderr


def test_bad_requests_are_refused(pipeline, subscribe):
    name = subscribe().name
    for words, code, message in [
        (("subscriber", "create", name), 1, "already"),
        (("subscriber", "create", "../x"), 2, "cannot be a subscriber's name"),
        (("subscriber", "create", "x", "--include", "orders"), 2, "--include, column 1"),
        (("subscriber", "create", "x", "--from", "soon"), 2, "needs an SCN"),
        (("poll", name, "--format", "xml"), 2, "The formats are json"),
        (("poll", name, "--format", "undo", "--follow"), 2, "until the end"),
        (("poll", name, "--limit", "0"), 2, "at least 1"),
        (("ack", name, "later"), 2, "not an SCN"),
        (("ack", name, "FF/0"), 1, "the queue only reaches"),
    ]:
        assert message in pipeline.home.run(*words, expect=code).stderr
    assert [listed["name"] for listed in pipeline.home.json("subscriber", "list")] == [name]


@pytest.mark.slow
def test_readers_get_each_change_once_while_capture_is_killed(sandbox, source):
    pipeline = Pipeline(sandbox, source, live=True)
    source.sql("create table orders(id serial primary key, body text)")
    pipeline.set_up()
    readers = {Subscriber(pipeline, "--include", "public.orders on insert"): [] for _ in range(2)}
    _, placer = pipeline.start()

    def read_a_batch():
        for reader, stored in readers.items():
            lines = pipeline.home.json_lines("poll", reader.name, expect=None)
            while lines and not lines[-1]["last"]:
                lines.pop()
            if lines and pipeline.home.run("ack", reader.name, lines[-1]["commit_scn"], expect=None).returncode == 0:
                stored += [int(line["new"]["id"]) for line in lines if line["op"] == "insert"]
        return min(map(len, readers.values()))

    for number in range(1, 21):
        source.sql("insert into orders(body) select repeat('x', 200) from generate_series(1, 2000)")
        read_a_batch()
        if number % 3 == 0:
            placer.kill_group()
            placer = pipeline.home.start("run")
    wait_for(lambda: read_a_batch() >= 40000, "every row")
    assert all(stored == list(range(1, 40001)) for stored in readers.values())
