"""Every type, alone and nested, against the server's own text. PLACER_SEED and PLACER_SAMPLES vary the run."""

import collections
import io
import os
from random import Random

import pytest

from harness.samples import SAMPLES, SETUP

SEED = int(os.environ.get("PLACER_SEED", 1))
COUNT = int(os.environ.get("PLACER_SAMPLES", 100))
TABLES = {name: f"t{number}" for number, name in enumerate(SAMPLES)}

# The second table holds arrays of the type, and composites of it inside arrays, domains and composites. Each of its
# rows gathers about ten values, so some are compressed or stored out of line.
NEST = """
    create domain {table}_rows as {table}[];
    create type {table}_box as (pad bool, list {table}_rows, v {name});
    create table {table}_nested as
    select id, array[list[1].v, list[2].v, list[3].v] as list, row(true, list, list[1].v)::{table}_box as box
    from (select id / 10 as id, array_agg(t) as list from {table} t group by 1) groups order by 1
"""


def fill(session, name, literals):
    table, rows = TABLES[name], io.StringIO()
    rows.writelines("\n" if literal is None else '"' + literal.replace('"', '""') + '"\n' for literal in literals)
    rows.seek(0)
    session.execute(f"""create table {table} (id serial, pad "char" default 'x', v {name})""")
    session.copy_expert(f"copy {table} (v) from stdin (format csv)", rows)
    session.execute(NEST.format(table=table, name=name))


@pytest.fixture(scope="module")
def mined(log):
    source = log.source
    available = {name for name, in source.rows("select name from pg_available_extensions")}
    usable = {name: sample for name, sample in SAMPLES.items()
              if sample.extension in (None, *available) and sample.since <= source.version}
    source.sql(SETUP + "".join(f"create extension if not exists {sample.extension};"
                               for sample in usable.values() if sample.extension))
    log.begin()
    session = source.session()
    for name, sample in usable.items():
        random = Random(f"{SEED} {name}")
        fill(session, name, [*sample.edges, None, *(sample.make(random) for _ in range(COUNT))])
    session.execute("set search_path = ''")
    return session, usable


def server_rows(session, table, columns):
    texts = ", ".join(f"case num_nulls({column}) when 0 then format('%s', {column}) end" for column in columns)
    session.execute(f"select {texts} from public.{table} order by id")
    return [dict(zip(columns, row)) for row in session]


@pytest.fixture(scope="module")
def inserted(log, mined):
    rows = collections.defaultdict(list)
    for line in log.lines():
        if line["op"] == "insert":
            rows[line["table"]].append(line["new"])
    return rows


@pytest.mark.parametrize("name", SAMPLES)
def test_text_is_the_servers(mined, inserted, name):
    session, usable = mined
    if name not in usable:
        pytest.skip("this server does not have the type")
    for table, columns in (TABLES[name], ("id", "pad", "v")), (f"{TABLES[name]}_nested", ("id", "list", "box")):
        wanted = server_rows(session, table, columns)
        assert len(inserted[table]) == len(wanted) > 0
        for found_row, wanted_row in zip(inserted[table], wanted):
            assert found_row == wanted_row
