"""A condition picks the rows that the source's own WHERE does, in the stream and in SQL, or both refuse it."""

import json
import random
import re

import psycopg2
import pytest

from harness import PG_VERSION, Cluster, Pipeline

DATABASES = {
    "bytes": "locale 'C'",
    "english": "locale 'en_US.UTF-8'",
    "turkish": "locale 'tr_TR.UTF-8'",
    "icu": "locale 'C' locale_provider icu icu_locale 'en'" if PG_VERSION >= 15 else "locale 'C.UTF-8'",
    "cyrillic": "locale 'C' encoding 'WIN1251'",
}
TYPES = """create extension citext; create extension ltree;
           create domain email as citext; create domain code as varchar(9); create domain sorted as text collate "C";
           create type pair as (a int, b int); create type mood as enum ('sad', 'fine', 'Glad');
           create collation blind (provider = icu, locale = '@colStrength=secondary', deterministic = false);
           create domain unseeing as text collate blind;"""
ASCII = ["", "a", "a ", "A", "B", "ab", "a b", "k", "K", "i", "I", "z", "5%", "_"]
BEYOND = {"cyrillic": ["я", "Я", "ё", "Ё"]}
LATIN = ["é", "É", "e\u0301", "\u212a", "\u0130", "ı", "ß"]
PATTERNS = ["a%", "A_", "_", "%k", "i%", "I", "% ", "%\\%", "\\_", "%"]
TEXTS = {"plain": "text", "varying": "varchar(9)", "padded": "char(4)", "named": "name", "caseless": "citext",
         "email": "email", "code": "code", "sorted": "sorted", "bytewise": 'text collate "C"',
         "unicode": 'text collate "en-x-icu"', "dotless": 'text collate "tr-x-icu"', "blind": "text collate blind",
         "unseeing": "unseeing"}
DAYS = ["2026-01-05", "2026-01-06", "2026-01-05 00:00", "2026-01-05 20:00", "2026-01-05 00:00+09", "2026-01-05 00:00Z",
        "2026-01-05 23:00 America/New_York", "2026-03-29 02:30 Europe/Paris", "2026-03-29 01:30+00", "infinity"]
# Columns that can meet in a test, the constants for them, and the types that a constant may be given.
FAMILIES = [
    ({"day": "date", "wall": "timestamp", "instant": "timestamptz"}, DAYS, ["date", "timestamp", "timestamptz"]),
    ({"clock": "time", "zoned": "timetz"}, ["09:30", "09:30+00", "10:30+01", "18:30+09", "24:00"], ["time", "timetz"]),
    ({"span": "interval"}, ["1 day", "24 hours", "-1 day 2 hours", "-1 day +2 hours", "-26 hours", "-22 hours"], []),
    ({"whole": "bigint", "exact": "numeric", "single": "real", "double": "float8"},
     ["0", "1", "16777216", "16777217", "9007199254740993", "-2"], ["numeric", "real", "float8", "bigint"]),
    ({"fraction": "numeric", "rough": "real", "fine": "float8"}, ["0.1", "0.5", "1e-3", "1.50", "2"],
     ["numeric", "real", "float8", "int"]),
    ({"mood": "mood"}, ["sad", "fine", "Glad"], ["text"]),
    ({"path": "ltree"}, ["a", "a.b", "B"], []),
    ({"pair": "pair"}, ["(1,2)", "(,)", "(1,)"], []),
    ({"host": "inet"}, ["10.0.0.9", "10.0.0.10", "10.0.0.0/8", "::1"], ["inet", "cidr"]),
]
SESSIONS = ["set timezone = 'Asia/Tokyo'; set intervalstyle = sql_standard",
            "set timezone = 'America/New_York'; set intervalstyle = postgres"]
ROW_COUNT = 60


def families_of(database):
    return [(TEXTS, ASCII + BEYOND.get(database, LATIN), ["text", "varchar", "bpchar", "name"]), *FAMILIES]


def make_table(database):
    columns = [(name, kind, constants) for named, constants, _ in families_of(database) for name, kind in named.items()]
    chance = random.Random(1)

    def row(key):
        values = ("null" if chance.random() < 0.08 else f"'{chance.choice(constants)}'" for _, _, constants in columns)
        return f"({key}, {', '.join(values)})"
    return (f"create table t(id int, {', '.join(f'{name} {kind}' for name, kind, _ in columns)});",
            f"insert into t values {', '.join(map(row, range(ROW_COUNT)))}")


@pytest.fixture(scope="module")
def pipeline(module_sandbox):
    locales = module_sandbox.folder("locales")
    for name in "en_US", "tr_TR":
        module_sandbox.run("localedef", "-i", name, "-f", "UTF-8", locales / f"{name}.UTF-8")
    source = Cluster.source(module_sandbox)
    source.stop()
    source.run("pg_ctl", "-w", "-D", source.data, "-l", f"{source.data}.log", "start", env={"LOCPATH": str(locales)})
    made = Pipeline(module_sandbox, source)
    for database, options in DATABASES.items():
        source.sql(f"create database {database} template template0 {options}")
        source.sql(TYPES + make_table(database)[0], database)
        made.shipper.run("build", "--database", database)
        made.home.run("subscriber", "create", database, "--database", database)
    for database in DATABASES:
        source.sql(make_table(database)[1], database)
    made.catch_up()
    made.sessions = {database: source.session(database) for database in DATABASES}
    return made


def by_source(pipeline, database, condition):
    """What each of the sessions picks; nothing if the source refuses the condition."""
    cursor, picks = pipeline.sessions[database], []
    for settings in SESSIONS:
        try:
            cursor.execute(f"{settings}; select id from t where {condition} order by 1")
        except psycopg2.Error:
            return []
        picks.append([key for key, in cursor.fetchall()])
    return picks


def by_placer(pipeline, database, condition):
    """The rows, or the refusal as a string."""
    rule = "--include", f"public.t where {condition}"
    streamed = pipeline.home.run("poll", database, *rule, expect=None)
    loaded = pipeline.home.run("dump", "--data-only", "--source", pipeline.source.conninfo_for(database), *rule,
                               expect=None)
    assert streamed.returncode == loaded.returncode, f"{condition}: {streamed.stderr} against {loaded.stderr}"
    if streamed.returncode != 0:
        assert streamed.returncode == 2, streamed.stderr
        return streamed.stderr
    lines = map(json.loads, streamed.stdout.splitlines())
    keys = [int(line["new"]["id"]) for line in lines if line["op"] == "insert"]
    assert keys == [int(key) for key in re.findall(r"VALUES \('(\d+)'", loaded.stdout)], condition
    return keys


def random_test(chance, database):
    pick = chance.choice
    families = families_of(database)
    columns, constants, casts = families[0] if chance.random() < 0.55 else pick(families)
    is_text = columns is TEXTS

    def column():
        return pick(list(columns)) + pick([""] * 6 + ["::text"]) + pick([""] * 3 + [' collate "C"' * is_text])

    def operand():
        constant = pick(constants)
        bare = constant if re.fullmatch(r"[-\d.e]+", constant) and "real" in casts else f"'{constant}'"
        return pick([f"'{constant}'", bare, bare, column(), f"'{constant}'::{pick(casts)}" if casts else "null"])
    maybe_not, pattern = pick(["", "not "]), pick(PATTERNS + constants[-2:])
    return pick([f"{column()} {pick(['=', '<>'])} {operand()}"] * 3 + [
        f"{column()} {pick(['<', '<=', '>', '>='])} {operand()}", f"{operand()} {pick(['<', '=', '>='])} {column()}",
        f"{column()} {maybe_not}in ({operand()}, {operand()}, {operand()})",
        f"{column()} {maybe_not}between {pick(['', 'symmetric '])}{operand()} and {operand()}",
        f"{column()} is {maybe_not}{pick(['null', f'distinct from {operand()}'])}",
    ] + [f"{column()} {maybe_not}{pick(['like', 'ilike'])} '{pattern}'"] * 3 * is_text)


@pytest.mark.parametrize("database", DATABASES)
@pytest.mark.parametrize("seed, count", [(PG_VERSION, 60), pytest.param(1, 400, marks=pytest.mark.slow)])
def test_random_conditions_agree_with_the_source(pipeline, database, seed, count):
    chance, judged = random.Random(f"{seed} {database}"), 0
    for _ in range(count):
        picks = []
        while not picks:
            condition = random_test(chance, database)
            if chance.random() < 0.2:
                condition = f"not ({condition} {chance.choice(['and', 'or'])} {random_test(chance, database)})"
            picks = by_source(pipeline, database, condition)
        found = by_placer(pipeline, database, condition)
        if not isinstance(found, str):
            assert [found, found] == picks, condition
            judged += 0 < len(found) < ROW_COUNT
    assert judged > count / 3, "too few conditions were judged"


@pytest.mark.parametrize("database, condition", [
    ("english", "plain = 'é' or varying in ('a', 'B') or plain like 'N\\_%'"),
    ("english", "plain ilike 'k'"),
    ("english", "plain ilike 'i'"),
    ("icu", "plain ilike 'i_'"),
    ("english", "caseless = 'K'"),
    ("english", "email in ('a', 'k')"),
    ("english", "padded = varying"),
    ("english", "padded = plain"),
    ("english", "bytewise < 'a' and sorted > 'A'"),
    ("bytes", "plain between 'B' and 'é'"),
    ("bytes", "caseless < 'B' or plain ilike 'É'"),
    ("english", "day between '2026-01-01' and '2026-01-05' and wall > day"),
    ("english", "instant < '2026-01-05 12:00 Europe/Paris'"),
    ("english", "span >= '1 day 0 hours' and mood > 'sad' and path <> 'a'"),
])
def test_what_can_be_judged_is(pipeline, database, condition):
    found = by_placer(pipeline, database, condition)
    assert [found, found] == by_source(pipeline, database, condition)
    assert 0 < len(found) < ROW_COUNT


@pytest.mark.parametrize("database, condition, hint, mended", [
    ("english", "plain < 'b'", 'collate "C"', "plain collate \"C\" < 'b'"),
    ("bytes", "unicode < 'b'", 'collate "C"', "unicode collate \"C\" < 'b'"),
    ("bytes", "blind = 'a'", 'collate "C"', "blind collate \"C\" = 'a'"),
    ("bytes", "unseeing in ('a', 'k')", 'collate "C"', "unseeing collate \"C\" in ('a', 'k')"),
    ("turkish", "plain ilike 'i'", 'collate "C"', "plain collate \"C\" ilike 'i'"),
    ("english", "plain ilike 'é'", 'collate "C"', "plain collate \"C\" ilike 'é'"),
    ("english", "email = 'é'", "::text", "email::text in ('é', 'É')"),
    ("turkish", "caseless = 'i'", "::text", "caseless::text in ('i', '\u0130')"),
    ("cyrillic", "plain < 'ё'", "ASCII constant", "plain < 'z'"),
    ("bytes", "instant >= '2026-01-05'", "'2026-01-05 00:00 UTC'", "instant >= '2026-01-05 00:00 UTC'"),
    ("bytes", "instant >= day", "name the zone", "instant >= '2026-01-05 00:00 Europe/Paris'"),
    ("bytes", "zoned = '09:30'", "'09:30+00'", "zoned = '09:30+00'"),
    ("bytes", "span < '-1 day 2 hours'", "'-1 day +2 hours'", "span < '-1 day +2 hours'"),
    ("bytes", "pair is null", "is not distinct from null", "pair is not distinct from null"),
    ("bytes", "pair = '(1,2)'", "::text", "pair::text = '(1,2)'"),
])
def test_the_rest_is_refused_with_a_remedy_that_works(pipeline, database, condition, hint, mended):
    refusal = by_placer(pipeline, database, condition)
    assert isinstance(refusal, str) and hint in refusal
    test_what_can_be_judged_is(pipeline, database, mended)


def test_a_new_subscriber_is_judged_by_the_dictionary(pipeline):
    rule = "--include", "public.t on insert where plain < 'b' and sorted > 'A'"
    pipeline.home.run("subscriber", "create", "ordered", "--database", "bytes", *rule)
    refused = pipeline.home.run("subscriber", "create", "collated", "--database", "english", *rule, expect=2)
    assert 'collate "C"' in refused.stderr
