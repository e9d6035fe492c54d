"""What a home keeps, and for whom."""

import pytest

from harness import scn, wait_for
from harness.capture import Captured

# Rows that are small in the log and large in the queue.
MEGABYTE_ROWS = "insert into item select g, repeat('x', 1000000) from generate_series({}, {}) g"


def holders(home, kind):
    return [item["held_by"] for item in home.json("retention", "show")["home"] if item["kind"] == kind]


def test_purge_keeps_what_capture_and_consumers_need(captured):
    home, source = captured.home, captured.source
    source.sql(MEGABYTE_ROWS.format(100, 117))
    mined = captured.insert_in_own_log(1)
    captured.catch_up()
    unmined = captured.insert_in_own_log(2)
    captured.ship()
    assert holders(home, "queue file") == ['subscriber "reader"'] * 2
    assert 'subscriber "reader"' in home.run("retention", "check", mined, "--policy", "applied", expect=1).stdout
    home.run("retention", "check", "--before", unmined)
    home.run("retention", "check", expect=2)
    home.run("retention", "check", "", expect=2)
    home.run("retention", "check", "00000009" + mined[8:], expect=1)

    before = captured.files("logs")
    assert "Would purge" in home.run("retention", "purge", "--dry-run").stdout
    assert captured.files("logs") == before
    home.run("retention", "purge")
    kept = [log.name for log in captured.files("logs")]
    assert unmined in kept and mined not in kept and len(captured.files("queue")) == 2

    assert captured.ids("--ack") == [*range(100, 118), 1]
    home.run("retention", "check", mined, "--policy", "applied")
    assert "1 queue file" in home.run("retention", "purge").stdout
    home.run("run", "--once")
    assert captured.ids() == [2]


def test_first_scn_drops_older_dictionary_history(captured):
    home, source = captured.home, captured.source
    captured.catch_up()
    early = home.status()["required_checkpoint_scn"]
    source.sql("alter table item add extra int")
    captured.catch_up()
    late = home.status()["required_checkpoint_scn"]
    home.run("retention", "purge")
    assert captured.position("first_scn") < scn(early) and len(captured.files("builds")) == 1
    assert "extra" not in home.run("dictionary", "show", "item", "--at", early).stdout

    home.run("retention", "purge", "--first-scn", "FF/0", expect=1)
    home.run("retention", "purge", "--first-scn", "soon", expect=2)
    home.run("retention", "purge", "--first-scn", late)
    assert home.status()["first_scn"] == late
    assert (len(captured.files("restart")), captured.files("builds")) == (1, [])
    home.run("dictionary", "show", "item", "--at", early, expect=1)
    captured.insert(1)
    captured.catch_up()
    assert captured.ids() == [1]
    assert [change["new"]["id"] for change in home.json_lines("mine", "--from", late)] == ["1"]


@pytest.mark.parametrize("setting", ["keep = 1s", "min_free = 900TB"])
def test_run_purges_by_age_and_for_space(captured, setting):
    log = captured.insert_in_own_log(1)
    captured.catch_up()
    assert (captured.home.path / "logs" / log).exists()
    captured.home.configure(f"[retention]\n{setting}\n")
    running = captured.home.start("run")
    wait_for(lambda: not (captured.home.path / "logs" / log).exists(), "the log to go")
    assert captured.ids() == [1]
    if "min_free" in setting:
        running.wait_for_log("less than min_free")


def test_max_hold_gives_up_only_the_consumer_that_is_behind(sandbox, shared_source):
    captured = Captured(sandbox, shared_source, "[retention]\nmax_hold = 3MB\n")
    home, start = captured.home, captured.home.status()["start_scn"]
    home.run("subscriber", "create", "stalled")
    home.run("subscriber", "create", "patient", "--max-hold", "1GB")
    for first in 1, 3:
        shared_source.sql(MEGABYTE_ROWS.format(first, first + 1))
        log = captured.catch_up()
        assert captured.ids("--ack") == [first, first + 1]
        assert ('"stalled" is given up as lost' in log) == (first == 3)
    assert "lost" in home.run("poll", "stalled", expect=1).stderr

    # What was in the queue before a consumer began does not count against it.
    home.run("subscriber", "create", "late", "--from", start)
    home.run("retention", "purge")
    assert len(home.json_lines("poll", "late")) == len(home.json_lines("poll", "patient")) == 4
