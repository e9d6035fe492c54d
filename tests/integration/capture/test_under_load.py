"""An operator's commands and a planned switchover, while the source is being written."""

import random
import shutil

import pytest

from harness import Pipeline, wait_for
from harness.capture import promote

pytestmark = pytest.mark.slow
WRITTEN = "select count(*) from pgbench_history"


@pytest.fixture
def pipeline(sandbox, source, target):
    sandbox.run(*source.pgbench("-i", "-q"))
    made = Pipeline(sandbox, source, target, live=True)
    made.configure("[capture]\nmemory_limit = 256kB\n[retention]\nkeep = 1s")
    made.set_up()
    return made


def start_writer(pipeline):
    return pipeline.sandbox.start(*pipeline.source.pgbench("-n", "-c", 2, "-R", 300, "-T", 900))


def wait_for_more(pipeline):
    goal = pipeline.source.value(WRITTEN) + 20
    wait_for(lambda: pipeline.target.value(WRITTEN) >= goal, "more commits")


def test_backups_purges_pauses_and_a_lost_home(sandbox, pipeline):
    home, source, chance = pipeline.home, pipeline.source, random.Random(1)
    shipping, running = pipeline.start()
    writer = start_writer(pipeline)
    for number in range(4):
        source.sql("begin; insert into pgbench_history(delta) select generate_series(1, 9000); prepare transaction 'p'")
        steps = [[("backup", sandbox.root / f"backup{number}")], [("retention", "purge")],
                 [("capture", "pause"), ("capture", "resume")]]
        for step in chance.sample(steps, len(steps)):
            for words in step:
                home.run(*words)
            wait_for_more(pipeline)
        source.sql(f"commit prepared 'p'; create table t{number} as select 1 as n")
        wait_for_more(pipeline)
        pipeline.shipper.run("retention", "purge", "--no-backups")
        if number % 2:
            assert "error" not in running.log()
            running.kill_group()
            home.path.rename(sandbox.root / "lost")
            shutil.rmtree(sandbox.root / "lost", ignore_errors=True)
            home.run("restore", sandbox.root / f"backup{number}")
            running = home.start("run")
    writer.kill_group()
    pipeline.wait_until_equal()
    assert shipping.poll() is None


def test_two_planned_switchovers(sandbox, pipeline):
    home = pipeline.home
    running = home.start("run")
    for name in "second", "third":
        old = pipeline.source
        shipping, writer = pipeline.shipper.start("run"), start_writer(pipeline)
        standby = old.standby(name)
        wait_for_more(pipeline)
        old.stop()
        writer.wait()
        promote(standby)
        assert shipping.stop() == 0
        pipeline.source = standby
        pipeline.shipper.source["conninfo"] = standby.conninfo
        pipeline.shipper.save()
    pipeline.shipper.start("run")
    pipeline.source.sql("update pgbench_branches set bbalance = 1")
    pipeline.wait_until_equal()
    assert home.status()["timeline"] == 3 and "rewind" not in running.log()
