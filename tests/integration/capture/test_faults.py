"""Whichever file operation fails, and whatever a power cut drops, the queue ends up the same."""

import shutil
import signal
from pathlib import Path

import pytest

from harness import Cluster, wait_for
from harness.capture import Captured, cut_off, promote, wait_for_replay
from harness.damage import flip, hide_entries
from harness.faults import MODES, Snapshot, each_fault

STEPS = ["first run", "later run", "rewind", "repair", "purge"]
SAMPLE_STRIDE = 31


class Story:
    """One home, saved before each step that is put through faults, with what its reader gets after that step."""

    def __init__(self, sandbox):
        source = Cluster.source(sandbox, "story")
        self.captured = captured = Captured(sandbox, source, "[capture]\nmemory_limit = 64kB\n")
        self.home, self.before, self.after = captured.home, {}, {}
        standby = source.standby()
        source.sql("""insert into item values (1);
                      begin; insert into item select g, md5(g::text) from generate_series(100, 2000) g;
                      prepare transaction 'spilled'; create table other(id int); insert into other values (1)""")
        captured.ship()
        self.step("first run", "run", "--once")
        source.sql("commit prepared 'spilled'; alter table item add extra int; insert into item values (2, 'b', 2)")
        wait_for_replay(source, standby)
        cut_off(standby)
        source.sql("alter table item drop extra; insert into item values (3, 'stranded')")
        captured.ship()
        self.step("later run", "run", "--once")
        source.stop("immediate")
        promote(standby)
        standby.sql("insert into item values (3, 'new', 3)")
        captured.follow(standby)
        captured.ship()
        self.step("rewind", "capture", "rewind")
        hide_entries(self.home.path / "dictionary" / "data.mdb", b"item\0")
        flip(captured.files("queue")[-1])
        self.step("repair", "repair")
        self.step("purge", "retention", "purge", "--first-scn", self.home.status()["required_checkpoint_scn"])

    def step(self, name, *words):
        self.before[name] = Snapshot(self.home, name.replace(" ", "_")), words
        self.home.run(*words)
        self.after[name] = self.settled_changes()

    def settled_changes(self):
        self.home.run("run", "--once")
        return self.home.run("poll", "reader").stdout


@pytest.fixture(scope="module")
def story(module_sandbox):
    return Story(module_sandbox)


def test_the_story_has_the_right_changes(story):
    assert [story.after[name].count('"op":"insert"') for name in story.after] == [2, 1905, 1905, 1905, 1905]
    assert "stranded" in story.after["later run"] and "stranded" not in story.after["rewind"]


@pytest.mark.parametrize("name, kind, stride", [
    *((name, "power cut", SAMPLE_STRIDE) for name in STEPS), ("later run", "full disk", SAMPLE_STRIDE),
    *(pytest.param(name, kind, 1, marks=pytest.mark.slow) for name in STEPS for kind in MODES)])
def test_a_fault_changes_nothing(story, name, kind, stride):
    snapshot, words = story.before[name]
    for number, code in each_fault(story.home, snapshot.restore, kind, stride, *words):
        if code != 0:
            again = story.home.run(*words, expect=None)
            assert again.returncode == 0 or "nothing to rewind" in again.stderr, f"operation {number}: {again.stderr}"
        assert story.settled_changes() == story.after[name], f"{kind} at operation {number}"


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["error", "power cut"])
def test_a_restore_that_was_cut_short_is_no_home_and_can_be_run_again(story, kind):
    home, saved = story.home, story.home.sandbox.root / f"saved {kind}"
    story.before["later run"][0].restore()
    home.run("backup", saved)

    def lose_home():
        shutil.rmtree(home.path)
        home.sandbox.folder(home.path)

    for number, code in each_fault(home, lose_home, kind, 1, "restore", saved):
        if code != 0 and (not (home.path / "home.json").exists() or not (home.path / "queue" / "head").exists()):
            home.run("restore", saved)
        assert story.settled_changes() == story.after["later run"], f"{kind} at operation {number}"


def test_capture_leaves_a_low_disk_alone_and_goes_on_by_itself(story):
    home = story.home
    story.before["later run"][0].restore()
    marker = home.sandbox.write("no_space", "")
    running = home.start("run", env={"LD_PRELOAD": str(home.sandbox.program("libfaults.so")),
                                     "FAULT_NO_SPACE": str(marker)})
    running.wait_for_log("capture waits until the home's disk has 64 MB free")
    assert home.run("poll", "reader").stdout == story.after["first run"]
    marker.unlink()
    wait_for(lambda: home.run("poll", "reader").stdout == story.after["later run"], "the rest")
    assert running.stop() == 0


def test_a_lost_dictionary_does_not_empty_the_queue(story):
    story.before["later run"][0].restore()
    shutil.rmtree(story.home.path / "dictionary")
    assert "placer repair" in story.home.run("run", "--once", expect=1).stderr
    assert story.home.run("poll", "reader").stdout == story.after["first run"]
    story.home.run("repair")
    assert story.settled_changes() == story.after["later run"]


@pytest.mark.slow
def test_a_second_copy_is_refused(story):
    story.before["later run"][0].restore()
    first = story.home.start("run")
    wait_for(lambda: story.home.run("poll", "reader").stdout == story.after["later run"], "the first copy's work")
    assert "already running" in story.home.run("run", "--once", expect=1).stderr
    assert first.stop() == 0
    assert story.settled_changes() == story.after["later run"]


@pytest.mark.slow
def test_the_dictionary_grows_beside_readers_that_are_killed(sandbox, source):
    captured = Captured(sandbox, source, live=True)
    home, data = captured.home, captured.home.path / "dictionary" / "data.mdb"
    captured.start()
    for batch in range(50):
        source.sql("".join(f"create table t{batch}_{n}(id int primary key, a text);" for n in range(100)))
        for _ in range(4):
            reader = home.start("dictionary", "list")
            wait_for(lambda: reader.poll() is not None or "data.mdb" in Path(f"/proc/{reader.pid}/maps").read_text(),
                     "the reader to open the dictionary")
            reader.send_signal(signal.SIGKILL)
            reader.wait()
    captured.insert(1)
    captured.wait_for_ids([1])
    wait_for(lambda: home.run("dictionary", "list").stdout.count("t49_") == 100, "a checkpoint with every table")

    sizes = []
    for number in range(2, 12):
        end = captured.position()
        captured.insert(number)
        wait_for(lambda: captured.position() > end, "a checkpoint")
        sizes.append(data.stat().st_size)
    assert sizes[-1] == sizes[4]
