"""A reader that is already running when a rewind takes back commits that it has printed."""

from harness.capture import Captured, cut_off, promote, wait_for_replay


def test_a_running_poll_stops_when_a_rewind_strands_it(sandbox, source):
    captured = Captured(sandbox, source)
    standby = source.standby()
    captured.insert(1)
    wait_for_replay(source, standby)
    cut_off(standby)
    captured.insert(2)
    captured.catch_up()
    # Without --ack its stored position stays before the fork, so only the feed knows how far it has got.
    follower = captured.home.start("poll", "reader", "--follow")
    follower.wait_for_log('"id":"2"')

    source.stop("immediate")
    promote(standby)
    captured.insert(3, source=standby)
    captured.follow(standby)
    captured.ship()
    captured.home.run("run", "--once", expect=1)
    captured.home.run("capture", "rewind")
    captured.home.run("run", "--once")

    assert follower.wait(60) == 1
    assert "stranded commits" in follower.log() and '"id":"3"' not in follower.log()
    assert captured.ids() == [1, 3]
