"""Capture's time for each change and its memory, when the log, the tables or one transaction grow tenfold."""

from typing import Callable, Iterator

from harness import Cluster, Pipeline, Sandbox

from .measure import Figure, PeakMemory, seconds
from .workloads import BATCH_ROWS, SALES, SETTINGS, insert_sales

MEMORY_LIMIT_MB = 256  # the default
ALLOWANCE_MB = 64

# Takes a factor and the scale. Returns the SQL before the build, the SQL to capture, and the changes in that.
Case = Callable[[int, float], tuple[str, str, int]]


def log(factor: int, scale: float) -> tuple[str, str, int]:
    starts = range(0, max(1, int(50 * scale)) * factor * BATCH_ROWS, BATCH_ROWS)
    return SALES, "".join(insert_sales(start, BATCH_ROWS) for start in starts), len(starts) * BATCH_ROWS


def transaction(factor: int, scale: float) -> tuple[str, str, int]:
    rows = int(500_000 * scale) * factor
    return SALES, insert_sales(0, rows), rows


def tables(factor: int, scale: float) -> tuple[str, str, int]:
    count, statements = max(10, int(1000 * scale)) * factor, int(200_000 * scale)
    return ("".join(f"create table t{table} (id int, price numeric, remark text);" for table in range(count)),
            f"""do $$ begin for n in 1..{statements} loop
                    execute format('insert into t%s select g, g / 8.0, md5(g::text) from generate_series(1, 20) g',
                                   n % {count});
                    commit;
                end loop; end $$""", 20 * statements)


def capture(case: Case, factor: int, scale: float) -> tuple[float, float]:
    """Microseconds for each change, and peak megabytes."""
    before, work, changes = case(factor, scale)
    with Sandbox() as sandbox:
        source = Cluster.source(sandbox, settings=[*SETTINGS, "fsync = off"], initdb=())
        source.sql(before)
        pipeline = Pipeline(sandbox, source)
        pipeline.set_up()
        pipeline.catch_up()
        source.sql(work)
        pipeline.ship()
        source.stop("immediate")
        sandbox.run("sync")
        run = pipeline.home.start("run", "--once")
        memory = PeakMemory(run.pid)
        took = seconds(run.wait)
        assert run.returncode == 0 and pipeline.home.status()["capture"]["changes"] == changes, run.log()
    return 1e6 * took / changes, memory.megabytes


def growth(scale: float) -> Iterator[Figure]:
    peak = 0.0
    for case in log, tables, transaction:
        (small, _), (large, megabytes) = capture(case, 1, scale), capture(case, 10, scale)
        peak = max(peak, megabytes)
        yield Figure(f"ten times the {case.__name__}", large, small, "µs a change", "the small case", 1.25, False)
    yield Figure("placer's peak memory", peak, MEMORY_LIMIT_MB + ALLOWANCE_MB, "MB", "limit", 1, False)
