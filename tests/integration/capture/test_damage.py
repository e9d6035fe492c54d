"""Each remedy that a hint about damage or a lost position gives, followed to the end."""

import itertools
import json
import shutil
import uuid
from pathlib import Path

import pytest

from harness import Cluster, Home, Pipeline, kafka, wait_for
from harness.capture import Captured, promote, wait_for_replay
from harness.damage import flip, flip_text, hide_entries
from harness.programs import section

NUMBERS = itertools.count()


@pytest.fixture(scope="module")
def shared_target(module_sandbox):
    return Cluster.target(module_sandbox)


class Copy(Pipeline):
    """Copies table item of a database of its own."""

    def __init__(self, sandbox, source, target):
        name = f"copy{next(NUMBERS)}"
        for cluster in source, target:
            cluster.sql(f"create database {name}")
        super().__init__(sandbox, source, target, name=name, database=name)
        source.sql("create table item(id serial primary key, note text)", name)
        self.set_up()
        self.insert("first")
        self.catch_up()

    def insert(self, note):
        self.source.sql(f"insert into item(note) values ('{note}')", self.database)

    def assert_goes_on(self):
        self.insert("later")
        self.catch_up()
        self.assert_equal()
        self.home.run("repair", "--dry-run")


@pytest.fixture
def copy(sandbox, shared_source, shared_target):
    return Copy(sandbox, shared_source, shared_target)


def dictionary_of(home):
    return home.path / "dictionary" / "data.mdb"


def last_queue_file(home):
    return max((home.path / "queue").glob("*.queue"))


def problems(home):
    return " ".join(f"{problem['message']} {problem['hint']}" for problem in home.status()["problems"])


def damage_unapplied_change(copy):
    copy.home.run("pause", "main")
    copy.insert("spoilt")
    copy.catch_up()
    flip_text(last_queue_file(copy.home), b"spoilt")
    copy.home.run("resume", "main")


def fill_and_purge_a_queue_file(pipeline, insert):
    for rows in insert * 17, insert:
        pipeline.source.sql(rows, pipeline.database)
        pipeline.catch_up()
    assert "queue file" in pipeline.home.run("retention", "purge").stdout


def test_hidden_dictionary_entries_are_named_and_mined_again(copy):
    copy.insert("second")
    copy.ship()
    hide_entries(dictionary_of(copy.home), b"item\0")
    said = copy.home.run("run", "--once", expect=1).stderr
    assert 'data.mdb" is damaged' in said and "placer repair" in said and "capture skip" not in said
    assert "data.mdb" in copy.home.run("repair", "--dry-run", expect=1).stdout
    assert "mines again" in copy.home.run("repair").stdout
    copy.assert_goes_on()
    assert "nothing is damaged" in copy.home.run("repair").stdout


def test_damage_under_a_running_capture_is_named_and_repaired_beside_it(captured):
    home = captured.home
    captured.source.sql("drop table if exists unseen; create table unseen(id int)")
    captured.insert(1)
    captured.catch_up()
    running = home.start("run")
    captured.insert(2)
    captured.ship()
    wait_for(lambda: captured.ids() == [1, 2] and captured.position() > captured.source.value(
        "select pg_current_wal_lsn() - '0/0'") - 4096, "a checkpoint")
    hide_entries(dictionary_of(home), b"unseen\0")
    captured.source.sql("insert into unseen values (1); select pg_sleep(1)")
    captured.insert(3)
    captured.ship()
    running.wait_for_log('data.mdb" is damaged')
    assert captured.ids() == [1, 2]
    home.run("repair")
    captured.wait_for_ids([1, 2, 3])
    assert [change["op"] for change in captured.changes("--include", "public.unseen")].count("insert") == 1


@pytest.mark.parametrize("harm", ["gone", "overwritten"])
def test_a_dictionary_with_no_commit_point_left_is_mined_again(captured, harm):
    captured.source.sql("begin; insert into item values (9); prepare transaction 'across'")
    captured.insert(1, 2)
    captured.catch_up()
    captured.source.sql("commit prepared 'across'")
    captured.home.run("retention", "purge")
    if harm == "gone":
        dictionary_of(captured.home).unlink()
    else:
        captured.sandbox.write(dictionary_of(captured.home), b"x" * 10000)
    captured.home.run("backup", captured.sandbox.root / "saved", expect=1)
    assert "placer repair" in captured.home.run("run", "--once", expect=1).stderr
    captured.home.run("repair")
    captured.insert(3)
    captured.catch_up()
    assert captured.ids() == [1, 2, 9, 3]


def test_with_no_sound_restart_point_the_hinted_build_and_load_work(copy):
    copy.home.run("subscriber", "create", "reader", "--from", "oldest")
    for dictionary in copy.home.path.glob("**/data.mdb"):
        hide_entries(dictionary, b"pg_class\0")
    copy.insert("missed")
    said = copy.home.run("repair").stdout
    assert f"placer-ship build --database {copy.database}" in said and "--reload" in said
    copy.shipper.run("build", "--database", copy.database)
    copy.home.run("instantiate", "main", "--reload")
    copy.assert_goes_on()
    assert [line.get("mark") or line["new"]["note"] for line in copy.home.json_lines("poll", "reader")
            if line["op"] in ("insert", "mark")] == ["first", "break", "later"]


def test_a_database_that_was_dropped_stays_so_when_the_commit_point_is_lost(captured):
    captured.source.sql("create database spare; \\c spare \n create table item(id int)")
    captured.shipper.run("build", "--database", "spare")
    captured.catch_up()
    captured.home.run("capture", "drop", "spare")
    dictionary_of(captured.home).unlink()
    captured.home.run("repair")
    captured.source.sql("insert into item values (9)", "spare")
    captured.insert(1)
    captured.catch_up()
    assert captured.ids() == [1]


@pytest.mark.parametrize("name", ["manifest.json", "1259", "pg_xact/0000"])
def test_a_damaged_build_that_is_not_taken_yet_is_replaced(captured, name):
    (build,) = captured.files("builds")
    flip(build / name)
    captured.insert(1)
    said = captured.shipper.run("run", "--once", expect=None).stderr + captured.home.run(
        "run", "--once", expect=1).stderr
    assert f'{name}" is damaged' in said and "placer repair" in said
    assert "placer-ship build --database app" in captured.home.run("repair").stdout
    captured.shipper.run("build")
    captured.insert(2)
    captured.catch_up()
    assert [change.get("mark") or change["new"]["id"] for change in captured.changes()] == ["break", "2"]


def test_a_damaged_queue_block_is_mined_again(copy):
    damage_unapplied_change(copy)
    said = copy.home.run("run", "--once", expect=1).stderr
    assert last_queue_file(copy.home).name in said and "placer repair" in said
    assert "mines again" in copy.home.run("repair").stdout
    copy.assert_goes_on()


def test_a_reload_starts_after_a_damaged_queue_block(copy):
    damage_unapplied_change(copy)
    copy.home.run("instantiate", "main", "--reload")
    copy.assert_goes_on()


def test_a_queue_block_whose_logs_are_purged_is_passed(sandbox, copy):
    home = copy.home
    home.run("subscriber", "create", "reader")
    damage_unapplied_change(copy)
    home.run("retention", "purge")
    said = home.run("repair").stdout
    assert "placer instantiate main --reload" in said and "placer subscriber drop reader" in said
    assert "--reload" in home.run("run", "--once", expect=1).stderr
    assert "Drop a subscriber" in home.run("poll", "reader", expect=1).stderr
    assert home.status()["subscribers"]["reader"]["state"] == "failed"
    home.run("instantiate", "main", "--reload")
    home.run("subscriber", "drop", "reader")
    home.run("subscriber", "create", "reader", "--from", "oldest")
    copy.assert_goes_on()
    assert [line["new"]["note"] for line in home.json_lines("poll", "reader") if line["op"] == "insert"] == ["later"]
    home.run("backup", sandbox.root / "saved")
    assert "queue file" in home.run("retention", "purge").stdout
    copy.assert_goes_on()


@pytest.mark.parametrize("harm", ["gone", "cut short"])
def test_a_lost_queue_file_is_mined_again(captured, harm):
    captured.insert(1, 2)
    captured.catch_up()
    file = last_queue_file(captured.home)
    if harm == "gone":
        file.unlink()
    else:
        captured.sandbox.write(file, file.read_bytes()[:-1])
    assert "placer repair" in captured.home.run("run", "--once", expect=1).stderr
    captured.home.run("repair")
    captured.insert(3)
    captured.catch_up()
    assert captured.ids() == [1, 2, 3]


def test_a_damaged_timeline_history_is_shipped_again(sandbox, source):
    captured = Captured(sandbox, source)
    second = source.standby("second")
    captured.insert(1)
    captured.catch_up()
    wait_for_replay(source, second)
    source.stop("immediate")
    promote(second)
    captured.follow(second)
    captured.insert(2)
    captured.catch_up()
    (history,) = captured.files("logs", "*.history")
    flip(history, history.read_bytes().index(b"/") + 1)
    dictionary_of(captured.home).unlink()
    assert "00000002.history" in captured.home.run("repair").stdout
    captured.insert(3)
    captured.catch_up()
    assert captured.ids() == [1, 2, 3]


@pytest.mark.parametrize("harm", ["flipped", "gone", "folder gone"])
def test_an_apply_without_its_record_stops_until_it_is_loaded_again(copy, harm):
    record = copy.home.path / "consumers" / "main" / "consumer.json"
    {"flipped": flip, "gone": Path.unlink, "folder gone": lambda path: shutil.rmtree(path.parent)}[harm](record)
    copy.insert("second")
    assert "consumer.json" in copy.catch_up(expect=1)
    assert copy.home.status()["applies"]["main"]["state"] == "failed"
    assert "placer instantiate main --reload" in problems(copy.home)
    copy.home.run("instantiate", "main", "--reload")
    copy.assert_goes_on()


def test_repair_gives_up_consumers_whose_records_are_damaged(copy):
    home = copy.home
    for name in "reader", "other":
        home.run("subscriber", "create", name)
    for path in home.path.glob("consumers/*/*.json"):
        flip(path)
    assert "consumer.json" in home.run("poll", "other", expect=1).stderr
    home.run("subscriber", "drop", "other")
    assert "reader/consumer.json" in problems(home)
    said = home.run("repair").stdout
    assert "placer instantiate main --reload" in said and "placer subscriber drop reader" in said
    assert "record was damaged" in home.run("poll", "reader", expect=1).stderr
    assert "max_hold" not in problems(home)
    home.run("subscriber", "drop", "reader")
    home.run("instantiate", "main", "--reload")
    copy.assert_goes_on()


def test_with_no_backup_a_home_without_its_identity_is_made_anew(sandbox, copy):
    home = copy.home
    flip(home.path / "source.json")
    assert "placer init" in home.run("repair", expect=1).stdout
    aside = home.path.rename(sandbox.root / "aside")
    home.run("init")
    home.configure((aside / "placer.conf").read_text())
    copy.shipper.run("build")
    refusal = home.run("instantiate", "main", "--reload", expect=1).stderr
    copy.target.sql(refusal.split("run there instead: ")[1], database=copy.database)
    home.run("instantiate", "main", "--reload")
    copy.assert_goes_on()


def test_a_home_that_propagation_feeds_goes_on_past_damage_or_is_made_anew(sandbox, captured):
    far = Home(sandbox, "far")
    far.run("subscriber", "create", "reader")
    captured.home.configure(section("propagate onward", far.listen(captured.sshd)))

    def forward(number):
        captured.insert(number)
        captured.catch_up()
        return [int(line["new"]["id"]) for line in far.json_lines("poll", "reader") if line["op"] == "insert"]

    assert forward(1) == [1]
    flip(last_queue_file(far))
    assert "placer repair" in far.run("poll", "reader", expect=1).stderr
    assert "placer subscriber drop reader" in far.run("repair").stdout
    far.run("subscriber", "drop", "reader")
    far.run("subscriber", "create", "reader")
    assert forward(2) == [2]

    flip(far.path / "relay.json")
    assert "placer resume NAME" in far.run("repair", expect=1).stdout
    shutil.rmtree(far.path)
    far.run("init")
    far.run("subscriber", "create", "reader")
    captured.home.run("remove", "onward")
    captured.home.run("resume", "onward")
    assert forward(3) == [1, 2, 3]

    flip(captured.home.path / "consumers" / "onward" / "consumer.json")
    assert "placer remove onward" in captured.home.run("run", "--once", expect=1).stderr
    captured.home.run("remove", "onward")
    captured.home.run("resume", "onward")
    assert forward(4) == [1, 2, 3, 4]


def test_a_kafka_section_is_loaded_again_past_a_damaged_record_and_queue(sandbox, captured):
    home, cluster, topic = captured.home, kafka.open_kafka(sandbox), f"t{uuid.uuid4().hex}"
    home.configure(section("kafka bus", {"database": "app", "brokers": cluster.brokers, "topic_prefix": topic,
                                         "source": captured.source.conninfo, "include": "public.item"}))
    captured.insert(1)
    captured.catch_up()
    flip(home.path / "consumers" / "bus" / "consumer.json")
    captured.insert(2)
    assert "placer instantiate bus --reload" in captured.catch_up(expect=1)
    flip(last_queue_file(home))
    home.run("instantiate", "bus", "--reload")
    captured.insert(3)
    captured.catch_up()
    events = [message.value["payload"] for message in cluster.messages(f"{topic}.public.item")]
    assert sorted((event["after"]["id"], event["op"]) for event in events if event["op"] != "t") == [
        (1, "c"), (1, "r"), (2, "r"), (3, "c")]


def test_a_damaged_home_is_not_backed_up_and_the_last_backup_keeps_its_logs(sandbox, shared_source):
    captured = Captured(sandbox, shared_source, "[capture]\nmemory_limit = 64kB")
    home, good = captured.home, sandbox.root / "good"
    captured.catch_up()
    home.run("backup", good)
    shared_source.sql("begin; insert into item select generate_series(100, 5000); prepare transaction 'across'")
    held = captured.insert_in_own_log(1)
    captured.catch_up()
    shared_source.sql("rollback prepared 'across'")
    for pattern in ("dictionary/data.mdb", "spill/*", "queue/*.queue", "builds/*/1259", "consumers/*/consumer.json",
                    "source.json"):
        path = next(home.path.glob(pattern))
        sound = path.read_bytes()
        if path.name == "data.mdb":
            hide_entries(path, b"pg_class\0")
        else:
            flip(path)
        assert str(path) in home.run("backup", sandbox.root / "bad", expect=1).stderr
        assert list((sandbox.root / "bad").iterdir()) == []
        sandbox.write(path, sound)
        assert "backup" in home.run("retention", "check", held, expect=1).stdout
    shutil.rmtree(home.path)
    home.run("restore", good)
    captured.catch_up()
    assert captured.ids() == [1]


def test_a_backup_that_was_damaged_since_is_named_and_can_be_repaired(sandbox, captured):
    home, saved = captured.home, sandbox.root / "saved"
    captured.insert(1)
    captured.catch_up()
    home.run("backup", saved)
    hide_entries(saved / "dictionary" / "data.mdb", b"pg_class\0")
    shutil.rmtree(home.path)
    assert "placer repair" in home.run("restore", saved, expect=1).stderr
    assert "placer-ship build" in home.run("repair").stdout
    captured.shipper.run("build")
    captured.insert(2)
    captured.catch_up()
    assert [change.get("mark") or change["new"]["id"] for change in captured.changes()] == ["1", "break", "2"]


def test_a_target_that_goes_back_to_before_a_purge_stops_until_it_is_loaded_again(sandbox, shared_source, target):
    shared_source.sql("create database restored")
    target.sql("create database restored")
    shared_source.sql("create table item(id serial primary key, note text)", "restored")
    pipeline = Pipeline(sandbox, shared_source, target, database="restored")
    pipeline.set_up()
    backup = target.backup()
    fill_and_purge_a_queue_file(pipeline, "insert into item(note) values (repeat('x', 1000000));")
    target.stop()
    shutil.rmtree(target.data)
    backup.rename(target.data)
    target.start()
    said = pipeline.catch_up(expect=1)
    assert "no longer holds" in said and "--reload" in said
    assert target.value("select count(*) from item", database="restored") == 0
    pipeline.home.run("instantiate", "main", "--reload")
    pipeline.catch_up()
    pipeline.assert_equal()

    home = pipeline.home
    assert "only holds" in home.run("subscriber", "create", "reader", "--from", "0/0", expect=1).stderr
    home.run("subscriber", "create", "reader", "--from", "oldest")
    oldest = home.json_lines("poll", "reader")
    assert oldest and "no longer holds" in home.run("poll", "reader", "--from", "0/0", expect=1).stderr

    # The first release wrote neither a checksum nor a roster, and 0/0 for the oldest file.
    record = home.path / "consumers" / "reader" / "consumer.json"
    sandbox.write(record, json.dumps({**json.loads(record.read_text()), "scn": None}, indent=2))
    (home.path / "roster" / "reader").unlink()
    assert home.json_lines("poll", "reader") == oldest


def test_what_poll_gave_can_be_acknowledged_after_a_crash_took_it_back(sandbox, captured):
    home, before = captured.home, sandbox.root / "before"
    captured.insert(1)
    captured.catch_up()
    shutil.copy(dictionary_of(home), before)
    log = home.path / "logs" / captured.insert_in_own_log(2)
    captured.catch_up()
    given = captured.changes()[-1]["commit_scn"]

    # As kill -9 before the checkpoint leaves it. Without its log, capture stays where it has cut the queue back to.
    sandbox.write(dictionary_of(home), before.read_bytes())
    log.unlink()
    home.run("run", "--once", expect=None)
    assert captured.ids() == [1]
    assert "only reaches" in home.run("ack", "reader", "1/0", expect=1).stderr
    home.run("ack", "reader", given)
    captured.insert(3)
    captured.catch_up()
    assert captured.ids() == [3]
