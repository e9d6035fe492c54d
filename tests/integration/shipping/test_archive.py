"""Shipping from an archive as people keep one, with its gaps and damage."""

import bz2
import gzip
import lzma
import os
import signal
import stat
from pathlib import Path

import pytest

from harness import Cluster, scn, wait_for
from harness.shipping import SEGMENT_SIZE


def changed(contents, offset):
    return contents[:offset] + bytes([contents[offset] ^ 0xFF]) + contents[offset + 1:]


def test_logs_arrive_as_ordinary_private_segment_files(site):
    names = site.fill(2)
    site.shipper.run("run", "--once")
    assert site.held()[-2:] == names
    assert all((site.logs / name).read_bytes() == site.original(name) for name in site.held())
    assert stat.S_IMODE((site.logs / names[0]).stat().st_mode) == 0o600
    assert "shipped 0 archived logs" in site.shipper.run("run", "--once").stderr
    site.assert_all_captured()


def test_compressed_archives(site):
    """pzstd begins with a skippable frame."""
    commands = [["gzip"], ["zstd", "-q", "--rm"], ["lz4", "-q", "--rm", "-m"], ["xz"], ["bzip2"],
                ["pzstd", "-q", "--rm"]]
    names = site.fill(len(commands))
    archive = site.private_archive()
    for name, command in zip(names, commands):
        site.sandbox.run(*command, archive / name)
    site.shipper.run("run", "--once")
    assert all((site.logs / name).read_bytes() == site.original(name) for name in names)


def test_compressed_files_in_several_parts_or_cut_short(site):
    for suffix, compress in (".xz", lzma.compress), (".bz2", bz2.compress):
        name, = site.fill(1)
        good = site.original(name)
        packed = compress(good[:5000]) + compress(good[5000:])
        for bad in packed[:-5], changed(packed, 200):
            assert name in site.shipper.run("push", site.sandbox.write(name + suffix, bad), expect=1).stderr
        assert name not in site.held()
        site.shipper.run("push", site.sandbox.write(name + suffix, packed))
        assert (site.logs / name).read_bytes() == good


def assert_unhealthy(site, words):
    assert words in site.shipper.run("status", expect=1).stdout
    assert words in site.shipper.run("doctor", expect=1).stdout
    assert words in site.shipper.run("run", "--once", expect=1).stderr
    assert words in site.problem()


@pytest.mark.parametrize("live", ["on", "off"])
def test_a_suffix_that_is_not_known_is_named(site, live):
    site.fill(2)
    archive = site.private_archive()
    for path in list(archive.iterdir()):
        os.utime(path.rename(f"{path}.enc"), (1, 1))
    site.set(live=live)
    assert_unhealthy(site, '.enc": its suffix is not one that placer knows')
    site.set(restore_command=f"cp {archive}/%f.enc %p")
    site.shipper.run("run", "--once")
    site.shipper.run("status")
    site.assert_all_captured()


@pytest.mark.parametrize("settings", [{"live": "on"}, {"live": "off"}, {"conninfo": None}], ids=str)
def test_an_empty_mount_is_named_and_a_purged_archive_is_not(site, settings):
    site.fill(1)
    archive = site.private_archive()
    site.set(**settings)
    site.shipper.run("run", "--once")
    mounted = archive.rename(f"{archive}.away")
    site.sandbox.folder(archive)
    assert_unhealthy(site, "has no log in it")

    mounted.replace(archive)
    for path in list(archive.iterdir()):
        path.unlink()
    site.shipper.run("run", "--once")
    site.shipper.run("status")


def test_restore_command_with_no_folder(site):
    names = site.fill(3)
    archive = site.private_archive(without=names[1:2])
    site.set(archive_dir=None, restore_command=f"cp {archive}/%f %p")
    assert f'log "{names[1]}" is missing' in site.shipper.run("run", "--once", expect=1).stderr
    site.sandbox.write(archive / names[1], gzip.compress(site.original(names[1])))
    site.shipper.run("run", "--once")
    site.assert_all_captured()


def test_a_restore_command_that_cannot_run_is_not_the_end_of_the_archive(site):
    site.set(archive_dir=None, restore_command="no-such-tool %f %p")
    assert "restore_command failed" in site.shipper.run("run", "--once", expect=1).stderr


def test_a_gap_is_named_on_both_hosts_and_mended_by_the_file(site):
    first, missing, *later = site.fill(4)
    archive = site.private_archive(without=[missing])
    assert missing in site.shipper.run("run", "--once", expect=1).stderr
    assert site.held()[-3:] == [first, *later]
    assert missing in site.problem()
    assert missing in site.shipper.run("status", expect=1).stdout

    agent = site.shipper.start("run")
    agent.wait_for_log("If it is gone for good")
    site.sandbox.write(archive / missing, site.original(missing))
    wait_for(lambda: missing in site.held() and not site.problem(), "the gap to close")
    assert site.shipper.json("status")["problems"] == []
    site.assert_all_captured()


def bad_copies(good):
    """Each with its suffix, and what is to be said of it."""
    packed = gzip.compress(good)
    return [(".gz", packed[:len(packed) // 2], "cut short"), ("", b"", "short: it has 0 bytes"),
            ("", changed(good, 300), "is damaged at")]


def test_a_bad_copy_that_went_ahead_is_blamed_on_nobody_else(site):
    """Each log travels before the verdict on the last one is in."""
    names = site.fill(6)
    archive = site.private_archive()
    site.sandbox.write(archive / names[1], changed(site.original(names[1]), 300))
    site.sandbox.write(archive / names[3], site.original(names[3])[:SEGMENT_SIZE // 2])
    said = site.shipper.run("run", "--once", expect=1).stderr
    assert names[1] in said and "is damaged at" in said
    assert [name for name in names if name not in site.held()] == [names[1], names[3]]
    assert all((site.logs / name).read_bytes() == site.original(name) for name in site.held())


def test_push_names_each_bad_copy(site):
    name, = site.fill(1)
    for suffix, contents, words in bad_copies(site.original(name)):
        said = site.shipper.run("push", site.sandbox.write(f"{name}{suffix}", contents), expect=1).stderr
        assert name in said and words in said
    assert site.held() == []


@pytest.mark.slow
def test_the_agent_names_each_bad_copy_and_goes_on_with_a_good_one(site):
    victim, last = site.fill(2)
    archive, good = site.private_archive(without=[victim]), site.original(victim)
    agent = site.shipper.start("run")
    for suffix, contents, words in bad_copies(good):
        path = site.sandbox.write(archive / f"{victim}{suffix}", contents)
        wait_for(lambda: words in site.problem(), words)
        agent.wait_for_log(words)
        assert victim in site.problem()
        assert victim not in site.held() and last in site.held()
        path.unlink()
    site.sandbox.write(archive / victim, good)
    wait_for(lambda: victim in site.held(), "the good copy")
    site.assert_all_captured()


def test_a_file_that_is_being_copied_is_not_shipped_in_part(site):
    name, = site.fill(1)
    archive = site.private_archive(without=[name])
    site.sandbox.write(archive / name, site.original(name)[:SEGMENT_SIZE // 2])
    site.shipper.start("run")
    wait_for(lambda: site.held(), "the logs before it")
    assert not list(site.logs.glob(f"{name}*"))
    with open(archive / name, "ab") as copy:
        copy.write(site.original(name)[SEGMENT_SIZE // 2:])
    wait_for(lambda: name in site.held(), "the whole file")


@pytest.mark.slow
def test_a_log_that_rots_on_the_mining_host_is_sent_again(site):
    name, _ = site.fill(2)
    site.shipper.run("run", "--once")
    (site.logs / name).write_bytes(changed(site.original(name), 300))
    assert name in site.home.run("run", "--once", expect=1).stderr
    site.shipper.run("run", "--once")
    assert not list(site.logs.glob("*.damaged"))
    site.assert_all_captured()


@pytest.mark.slow
def test_a_good_file_that_was_refused_is_sent_once_the_bad_copy_is_set_aside(site):
    """The receiver cannot check the end of a record that began in the log before."""
    site.write(1000, width=50)
    site.source.archive_all()
    name = next(name for name in reversed(site.source.segments())
                if int.from_bytes(site.original(name)[16:20], "little") > 0)
    archive = site.private_archive()
    site.sandbox.write(archive / name, changed(site.original(name), 40))
    site.shipper.start("run")
    wait_for(lambda: site.source.segments()[-1] in site.held(), "the logs")
    site.sandbox.write(archive / name, site.original(name))
    wait_for(lambda: "differs" in site.problem(), "the good file to be refused")
    site.home.run("run", "--once", expect=1)
    wait_for(lambda: name in site.held() and not list(site.logs.glob("*.damaged")), "the logs to come again")
    site.assert_all_captured()


def test_the_same_name_again(site):
    """The same bytes, other bytes after the switch record only, and other records."""
    site.source.backup("twin", "-X", "stream")
    twin = Cluster(site.sandbox, "twin", archive=site.sandbox.folder("twin.archive"))
    twin.start([f"archive_command = 'cp %p {twin.archive}/%f'"])
    name, = site.fill(1)
    while twin.archive_all() < name:
        twin.sql(f"insert into {site.name} values (-txid_current())")
    twin.stop("immediate")
    archive, good = site.private_archive(), site.original(name)
    site.shipper.run("run", "--once")

    for contents in good, changed(good, SEGMENT_SIZE - 1000):
        site.shipper.run("push", site.sandbox.write(archive / name, contents))
        site.shipper.run("run", "--once")
    site.sandbox.write(archive / name, (twin.archive / name).read_bytes())
    for command in ("push", archive / name), ("run", "--once"):
        assert f'log "{name}" differs' in site.shipper.run(*command, expect=1).stderr
    assert (site.logs / name).read_bytes() == good


def test_another_clusters_log_is_refused(site):
    name, = site.fill(1)
    archive, good = site.private_archive(), site.original(name)
    site.sandbox.write(archive / name, changed(good, 24))  # in its system id
    for command in ("push", archive / name), ("run", "--once"):
        assert f'log "{name}" is from another cluster' in site.shipper.run(*command, expect=1).stderr
    assert name not in site.held()


def test_a_stray_timeline_in_the_archive_is_not_followed(site):
    site.fill(1)
    archive = site.private_archive()
    site.sandbox.write(archive / "00000002.history", "1\t0/100\ta trial of a restore\n")
    assert "timeline 2 in the archive is not followed" in site.shipper.run("run", "--once").stderr
    site.set(conninfo="host=/nonexistent")
    assert "only the archive was shipped" in site.shipper.run("run", "--once").stderr
    assert not list(site.logs.glob("*.history"))


def test_push_takes_whatever_an_archiver_offers(make_site):
    site = make_site(build=False)
    early = site.source.archive_all()
    site.shipper.run("push", site.source.archive / early)
    site.shipper.run("build")
    site.fill(1)
    for path in sorted(site.source.archive.iterdir()):
        if path.name > early:
            site.shipper.run("push", path)
    site.assert_all_captured()
    assert "log's name" in site.shipper.run("push", site.shipper.config, expect=2).stderr
    assert "pg_wal fills" in " ".join(site.shipper.run("push", "--help").stdout.split())


@pytest.mark.slow
def test_file_events_bring_a_log_before_any_rescan(site):
    site.set(rescan_interval="1h")
    name, _, later = site.fill(3)
    archive = site.private_archive(without=site.source.segments()[-3:])
    site.shipper.start("run")
    wait_for(lambda: site.held(), "the first logs")
    # Only a listing of the folder can show that there is a log beyond the gap.
    site.sandbox.write(archive / later, site.original(later))
    wait_for(lambda: later in site.held() and name in site.problem(), "the new file to be seen")


@pytest.mark.parametrize("events", ["overflowing", "unavailable"])
def test_a_rescan_finds_what_events_miss(site, events):
    name, = site.fill(1)
    archive = site.private_archive(without=[name])
    agent = site.shipper.start("run", env={"PATH": "/nonexistent"} if events == "unavailable" else {})
    wait_for(lambda: site.held(), "the first logs")
    if events == "overflowing":
        watcher = int(wait_for(Path(f"/proc/{agent.pid}/task/{agent.pid}/children").read_text, "inotifywait"))
        os.kill(watcher, signal.SIGSTOP)
        for number in range(min(int(Path("/proc/sys/fs/inotify/max_queued_events").read_text()), 20000) + 1):
            os.close(os.open(archive / f"noise{number % 2}", os.O_CREAT | os.O_WRONLY))
    else:
        agent.wait_for_log("inotifywait is not running")
    site.sandbox.write(archive / name, site.original(name))
    wait_for(lambda: name in site.held(), "the log")


def test_a_low_disk_leaves_the_logs_in_the_archive(site):
    site.fill(1)
    site.home.configure("[retention]\nmin_free = 1000TB\n")
    for command in ("run", "--once"), ("push", site.source.archive / site.source.segments()[-1]), ("build",):
        assert "disk is low" in site.shipper.run(*command, expect=1).stderr
    assert site.held() == [] and "disk is low" in site.problem()
    site.shipper.start("run").wait_for_log("disk is low")
    site.home.configure("")
    wait_for(lambda: site.source.segments()[-1] in site.held(), "shipping to go on")
    site.assert_all_captured()


def test_switch_ships_by_itself_or_waits_for_the_agent(site):
    site.write()
    assert site.shipper.run("switch").stdout.strip() == site.held()[-1]
    site.shipper.start("run")
    wait_for(lambda: site.shipper.status()["leader"], "the agent")
    site.write()
    assert site.shipper.run("switch").stdout.strip() == site.held()[-1]
    site.assert_all_captured()


def test_archive_lag_target_closes_a_log_that_holds_a_commit(site):
    site.set(archive_lag_target="400ms")
    site.shipper.start("run")
    for number in range(3):
        written = scn(site.source.value(f"insert into {site.name} values ({number}) "
                                        "returning pg_current_wal_insert_lsn()"))
        wait_for(lambda: site.received() >= written, "the log to be closed and shipped")


def test_a_later_releases_state_is_refused_and_a_damaged_one_is_only_a_lost_cache(site):
    state = site.sandbox.folder(site.shipper.source["state_dir"]) / "state.json"
    site.sandbox.write(state, '{"format_version": 2}')
    assert "format version is 2" in site.shipper.run("run", "--once", expect=1).stderr
    assert state.read_text() == '{"format_version": 2}'
    site.sandbox.write(state, '{"form')
    site.write()
    site.source.archive_all()
    site.shipper.run("run", "--once")
    site.assert_all_captured()
