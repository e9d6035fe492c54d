"""Backups and archives as people keep them, and as they go wrong."""

import gzip
import shutil
import struct

import pytest

from harness import Cluster, scn, wait_for
from harness.mining import Backup, inserted, parse_lines

SEGMENT_SIZE = 1 << 20
BATCH = 300
ALL = list(range(3 * BATCH))


@pytest.fixture(scope="module")
def backup(module_sandbox):
    """Its archive ends with three segments that each hold one batch of rows."""
    source = Cluster.source(module_sandbox, settings=["autovacuum = off"])
    source.sql("create table t(id int, pad text default repeat('x', 100))")
    made = Backup(source)
    for first in range(0, len(ALL), BATCH):
        source.sql(f"insert into t select generate_series({first}, {first + BATCH - 1})")
        source.archive_all()
    source.stop("immediate")
    return made


@pytest.fixture
def archive(backup, request):
    copy = backup.sandbox.root / "".join(filter(str.isalnum, request.node.name))
    backup.sandbox.run("cp", "-a", backup.source.archive, copy)
    yield copy
    shutil.rmtree(copy)


@pytest.fixture
def middle(backup, archive):
    return archive / backup.source.segments()[-2]


def patch(path, offset, data):
    with open(path, "r+b") as file:
        file.seek(offset)
        file.write(data)


def assert_stops_at(backup, archive, *words, rows=BATCH):
    failed = backup.run(wal=archive, expect=1)
    assert all(word in failed.stderr for word in words), failed.stderr
    assert inserted(parse_lines(failed.stdout)) == ALL[:rows]


def test_compressed_segments_and_stray_files(backup, archive):
    for name, command in zip(backup.source.segments()[-3:], (["gzip"], ["lz4", "-qm", "--rm"], ["zstd", "-q", "--rm"])):
        backup.sandbox.run(*command, archive / name)
    backup.sandbox.write(archive / "README", "not a log")
    assert inserted(backup.mine(wal=archive)) == ALL


def test_a_partial_segment_is_read_as_far_as_it_goes(backup, archive):
    last = archive / backup.source.segments()[-1]
    partial = last.rename(f"{last}.partial")
    assert inserted(backup.mine(wal=archive)) == ALL
    backup.sandbox.write(partial, partial.read_bytes()[:20_000])
    assert inserted(backup.mine(wal=archive)) == ALL[:2 * BATCH]


def test_a_restore_command(backup):
    def mine(command, **how):
        return backup.sandbox.run(*backup.command()[:4], "--restore-command", command, **how)

    assert inserted(parse_lines(mine(f"gzip < {backup.source.archive}/%f > %p").stdout)) == ALL
    lost = backup.source.segments()[-2]
    assert lost in mine(f"test %f != {lost} && cp {backup.source.archive}/%f %p", expect=1).stderr.split("error")[1]
    assert "no such stanza" in mine("echo no such stanza %f %p; false", expect=1).stderr
    assert "no-such-tool" in mine("no-such-tool %f %p", expect=1).stderr
    assert "%p" in mine("cat %f", expect=2).stderr


def test_a_missing_segment_is_not_the_end(backup, archive, middle):
    middle.unlink()
    assert_stops_at(backup, archive, middle.name, "missing")


def test_a_fault_past_the_range_does_not_matter(backup, archive, middle):
    last_wanted = backup.mine()[0]
    patch(middle, 100, b"garbage")
    for option, bound in ("--to", "commit_scn"), ("--xid", "xid"):
        assert inserted(backup.mine(option, last_wanted[bound], wal=archive)) == ALL[:BATCH]


@pytest.mark.parametrize("spoil", [lambda whole: b"", lambda whole: whole[:SEGMENT_SIZE // 2],
                                   lambda whole: bytes(SEGMENT_SIZE), lambda whole: gzip.compress(whole)[:2000]],
                         ids=["empty", "short", "zeros", "cut gzip"])
def test_a_spoilt_last_segment_is_not_the_end(backup, archive, spoil):
    last = archive / backup.source.segments()[-1]
    backup.sandbox.write(last, spoil(last.read_bytes()))
    assert_stops_at(backup, archive, last.name, rows=2 * BATCH)


def test_a_changed_byte_is_named_with_its_record(backup, archive, middle):
    record = next(line["scn"] for line in backup.mine()[BATCH + 100:] if 100 < scn(line["scn"]) % 8192 < 7000)
    patch(middle, scn(record) % SEGMENT_SIZE + 80, b"y")
    assert_stops_at(backup, archive, f"log {middle.name} is damaged at {record}", "checksum")


@pytest.mark.parametrize("offset, data, reason", [
    (24, struct.pack("<Q", 7), "of cluster 7"), (8192 + 8, struct.pack("<Q", 8192), "belongs at 0/2000"),
    (8192, b"\0\0", "magic number"), (40, struct.pack("<I", 0x7FFFFFFF), "length")])
def test_a_wrong_header(backup, archive, middle, offset, data, reason):
    patch(middle, offset, data)
    assert_stops_at(backup, archive, middle.name, reason)


@pytest.mark.parametrize("offset, data, reason", [
    (0, struct.pack("<H", 0xD11F), "newer than 18"), (0, struct.pack("<H", 0xD106), "older PostgreSQL"),
    (0, struct.pack(">H", 0xD110), "big-endian"), (36, struct.pack("<I", 32768), "page size of 32768")])
def test_a_log_of_another_kind_is_refused_by_name(backup, archive, offset, data, reason):
    for name in backup.source.segments():
        patch(archive / name, offset, data)
    assert_stops_at(backup, archive, reason, rows=0)


@pytest.mark.parametrize("name, offset, data, reason", [
    ("PG_VERSION", 0, b"19", "PostgreSQL 19"), ("global/pg_control", 216, struct.pack("<I", 16384), "16384"),
    ("global/pg_control", 8, struct.pack(">I", 1300), "big-endian"), ("backup_label", 0, b"x", "damaged"),
    ("global/pg_control", 172, struct.pack("<I", 1), "wal_level")])
def test_a_backup_of_another_kind_is_refused_by_name(backup, name, offset, data, reason):
    path = backup.path / name
    good = path.read_bytes()
    patch(path, offset, data)
    try:
        assert_stops_at(backup, None, reason, rows=0)
    finally:
        path.write_bytes(good)


def test_the_logs_of_the_backup_itself_are_needed(backup):
    first = (backup.path / "backup_label").read_text().split()[5].rstrip(")")
    assert_stops_at(backup, backup.sandbox.folder("nothing"), first, rows=0)


def test_a_record_that_a_crash_cut_short_is_passed_over(source):
    source.sql("create table t(id int)")
    backup = Backup(source)
    source.sql("insert into t values (1)")
    source.archive_all()
    source.sql("alter system set archive_command = 'false'; select pg_reload_conf(); checkpoint;"
               "select pg_logical_emit_message(false, 'cut', repeat('x', 1500000)); select txid_current()")
    lost = source.value("select pg_walfile_name(pg_current_wal_insert_lsn())")
    source.stop("immediate")
    (source.data / "pg_wal" / lost).unlink()
    (source.data / "postgresql.auto.conf").write_text("")
    source.start()
    source.sql("insert into t values (2)")
    source.archive_all()
    assert [line.get("new") for line in backup.mine()] == [{"id": "1"}, {"id": "2"}]


def test_lowering_wal_level_stops_mining(source):
    source.sql("create table t(id int)")
    backup = Backup(source)
    source.sql("insert into t values (0)")
    source.stop()
    source.start(["wal_level = replica"])
    source.sql("insert into t values (1)")
    source.archive_all()
    assert_stops_at(backup, None, "wal_level", rows=1)


def test_promotions_are_followed_from_a_backup_of_either_server(sandbox, source):
    def replicate(standby):
        end = source.value("select pg_current_wal_lsn()")
        wait_for(lambda: standby.value("select pg_last_wal_replay_lsn() >= %s", [end]), "the standby")

    def ids_and_timelines(backup, *words):
        return [(line["new"]["id"], line["timeline"]) for line in backup.mine(*words)]

    source.sql("create table t(id int)")
    of_primary, standby = Backup(source), source.standby()
    of_standby = Backup(standby, "of_standby", "-X", "stream")
    source.sql("insert into t values (1); begin; insert into t values (3); prepare transaction 'p'")
    first_commit = of_primary.position()
    replicate(standby)
    last_shared = source.archive_all()
    replicate(standby)
    standby.sql("select pg_promote()")
    source.sql("insert into t values (99)")
    source.archive_all()
    standby.sql("insert into t values (2); commit prepared 'p'")
    standby.archive_all()
    for backup in of_primary, of_standby:
        # The source went on, so either server may be a trial of a restore.
        stopped = backup.run(expect=1)
        assert "--timeline 1 or --timeline 2" in stopped.stderr and inserted(parse_lines(stopped.stdout)) == [1]
        assert inserted(backup.mine("--timeline", 1)) == [1, 99]
        assert ids_and_timelines(backup, "--timeline", 2) == [("1", 1), ("2", 2), ("3", 2)]
    assert inserted(of_primary.mine("--to", first_commit)) == [1]
    assert "does not descend" in of_primary.run("--timeline", 3, expect=1).stderr
    assert "must be from 1" in of_primary.run("--timeline", 0, expect=2).stderr

    # As if the source had died at the fork.
    for name in source.segments():
        if name.startswith("00000001") and name > last_shared:
            (source.archive / name).unlink()
    for backup in of_primary, of_standby:
        assert ids_and_timelines(backup) == [("1", 1), ("2", 2), ("3", 2)]
    history = (source.archive / "00000002.history").read_text()
    sandbox.write(source.archive / "00000003.history", history)
    assert "--timeline 1 or --timeline 3" in of_primary.run(expect=1).stderr
    (source.archive / "00000003.history").unlink()
    (source.archive / "00000002.history").unlink()
    assert "00000002.history" in of_primary.run(expect=1).stderr


def test_a_running_server_is_mined_from_its_own_folder(source):
    source.sql("create table t(id int); alter system set wal_keep_size = '1GB'; select pg_reload_conf()")
    backup = Backup(source)
    source.sql("insert into t values (1); select pg_switch_wal(); insert into t values (2)")
    assert inserted(backup.mine(wal=source.data / "pg_wal")) == [1, 2]
