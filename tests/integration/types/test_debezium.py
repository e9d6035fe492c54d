"""--format debezium: the envelope, and each type's schema and value."""

import base64
import struct
from decimal import Decimal
from random import Random

import pytest

from harness.samples import date, numeric, time

UNAVAILABLE = "__debezium_unavailable_value"
NOISE = "(select string_agg(md5(g::text), '') from generate_series(1, 3000) g)"


def encoded(data):
    return base64.b64encode(data).decode()


POINT_WKB = encoded(struct.pack("<BIdd", 1, 1, 1.5, -2))

# A column's type and value; the field's type, the last part of its name, and its value.
MAPPINGS = [
    ("bool", "t", "boolean", None, True),
    ("bit(1)", "0", "boolean", None, False),
    ("bit(10)", "1000000011", "bytes", "Bits", encoded(b"\x03\x02")),
    ("int2", "-32768", "int16", None, -32768),
    ("int8", "9007199254740993", "int64", None, 9007199254740993),
    ("float4", "1e-5", "float", None, 1e-5),
    ("float8", "-Infinity", "double", None, "-Infinity"),
    ("text", 'a"\\\né', "string", None, 'a"\\\né'),
    ("bytea", "\\x00ff10aa", "bytes", None, "AP8Qqg=="),
    ("jsonb", '{"a":1}', "string", "Json", '{"a": 1}'),
    ("uuid", "0" * 32, "string", "Uuid", "00000000-0000-0000-0000-000000000000"),
    ("numeric(7,2)", "-1.28", "bytes", "Decimal", encoded(b"\x80")),
    ("numeric(7,2)", "1.28", "bytes", "Decimal", encoded(b"\x00\x80")),
    ("numeric", "0.000", "struct", "VariableScaleDecimal", {"scale": 3, "value": "AA=="}),
    ("money", "-1234.5", "bytes", "Decimal", encoded((-123450).to_bytes(3, "big", signed=True))),
    ("date", "1969-12-31", "int32", "Date", -1),
    ("time(3)", "01:00:00.5", "int32", "Time", 3600500),
    ("time", "24:00", "int64", "MicroTime", 86400 * 10 ** 6),
    ("timetz", "01:00:00.25+05:30", "string", "ZonedTime", "19:30:00.25Z"),
    ("timestamp(0)", "1969-12-31 23:59:59", "int64", "Timestamp", -1000),
    ("timestamp", "2018-06-20 15:13:16.945104", "int64", "MicroTimestamp", 1529507596945104),
    ("timestamp", "infinity", "int64", "MicroTimestamp", 9223372036825200000),
    ("timestamptz", "2020-01-01 01:00+02", "string", "ZonedTimestamp", "2019-12-31T23:00:00.000000Z"),
    ("timestamptz(0)", "0044-03-15 12:00+00 BC", "string", "ZonedTimestamp", "-0043-03-15T12:00:00Z"),
    ("interval", "1 year -1 day +00:00:00.5", "int64", "MicroDuration", int(364.25 * 86400 * 10 ** 6) + 500000),
    ("point", "(1.5,-2)", "struct", "Point", {"x": 1.5, "y": -2, "wkb": POINT_WKB, "srid": None}),
    ("int4range", "[1,3]", "string", None, "[1,4)"),
    ("int2vector", "1 2", "string", None, "1 2"),
    ("int4[]", "{1,NULL}", "array", None, [1, None]),
    ("text[]", '{"NULL","","a,\\"b"}', "array", None, ["NULL", "", 'a,"b']),
    ("box[]", "{(1,1),(0,0);(2,2),(0,0)}", "array", None, ["(1,1),(0,0)", "(2,2),(0,0)"]),
    ("timestamp(3)[]", '{"1970-01-01 00:00:01"}', "array", None, [1000]),
    ("hstore", '"a\\""=>NULL', "string", "Json", '{"a\\"":null}'),
    ("ltree", "a.b", "string", "Ltree", "a.b"),
    ("geometry", "SRID=4326;POINT(1 2)", "struct", "Geometry",
     {"wkb": encoded(struct.pack("<BIIdd", 1, 0x20000001, 4326, 1, 2)), "srid": 4326}),
    ("vector", "[1,2.5]", "array", "DoubleVector", [1, 2.5]),
    ("sparsevec", "{2:0.5,3:1}/5", "struct", "SparseVector", {"dimensions": 5, "vector": [[2, 0.5], [3, 1]]}),
    # What Debezium's types cannot hold.
    ("numeric(7,2)", "NaN", "string", None, "NaN"),
    ("date", "-infinity", "string", None, "-infinity"),
    ("timestamp", "294276-12-31", "string", None, "294276-12-31 00:00:00"),
    ("interval", "178000000 years", "string", None, "178000000 years"),
    ("int4[]", "{{1},{2}}", "string", None, "{{1},{2}}"),
    ("text[]", "[0:0]={a}", "string", None, "[0:0]={a}"),
]


@pytest.fixture(scope="module", autouse=True)
def begun(log):
    log.source.sql("".join(f"create extension {name};" for name in ("hstore", "ltree", "postgis", "vector")),
                   tolerant=True)
    log.begin()


def events(log, table):
    return log.lines("--format", "debezium", "--include", f"public.{table}")


def fields(event):
    after, = (field for field in event["schema"]["fields"] if field["field"] == "after")
    return {field["field"]: field for field in after["fields"]}


def assert_conforms(schema, value):
    """As Kafka Connect reads it, but refusing members that the schema lacks."""
    if value is None:
        assert schema["optional"], schema
    elif schema["type"] == "struct":
        assert sorted(value) == sorted(field["field"] for field in schema["fields"])
        for field in schema["fields"]:
            assert_conforms(field, value[field["field"]])
    elif schema["type"] == "array":
        for item in value:
            assert_conforms(schema["items"], item)
    else:
        wanted = {"boolean": bool, "string": str, "bytes": str, "map": list, "int16": int, "int32": int, "int64": int,
                  "float": (int, float, str), "double": (int, float, str)}[schema["type"]]
        assert isinstance(value, wanted), schema


def test_each_type_has_debeziums_schema_and_value(log):
    cases = {f"c{number}": case for number, case in enumerate(MAPPINGS)
             if log.source.value("select to_regtype(%s)", [case[0]])}
    session = log.source.session()
    session.execute(f"create table kinds ({', '.join(f'{name} {case[0]}' for name, case in cases.items())})")
    session.execute("insert into kinds values %s", [tuple(case[1] for case in cases.values())])
    session.execute("insert into kinds default values")
    event, nulls = events(log, "kinds")
    assert_conforms(event["schema"], event["payload"])
    for name, case in cases.items():
        field = fields(event)[name]
        short_name = field["name"].split(".")[-1] if "name" in field else None
        assert (*case[:2], field["type"], short_name, event["payload"]["after"][name]) == case
    assert fields(event)["c11"]["parameters"] == {"scale": "2", "connect.decimal.precision": "7"}
    assert set(nulls["payload"]["after"].values()) == {None}
    assert fields(nulls)[list(cases)[-1]]["type"] == "array", "text stands in for one event only"


def test_random_decimals_and_times_equal_the_servers_arithmetic(log):
    random, session = Random(1), log.source.session()
    session.execute("create table sums (id serial, n numeric, d date, t time)")
    session.executemany("insert into sums (n, d, t) values (%s, %s, %s)",
                        [(numeric(random), date(random), time(random)) for _ in range(300)])
    found = []
    for event in events(log, "sums"):
        row = event["payload"]["after"]
        unscaled = int.from_bytes(base64.b64decode(row["n"]["value"]), "big", signed=True)
        found.append((Decimal(f"{unscaled}e-{row['n']['scale']}"), row["d"], row["t"]))
    assert found == log.source.rows("select n, d - '1970-01-01', extract(epoch from t) * 1000000 from sums order by id")


def test_the_envelope_of_each_operation(log):
    log.source.sql("""create table "an é" (id int primary key, name text not null); insert into "an é" values (1, 'a');
                      update "an é" set name = 'b'; update "an é" set id = 2; delete from "an é"; truncate "an é" """)
    found = events(log, '"an é"')
    assert [(event["key"] and event["key"]["payload"], *map(event["payload"].get, ("op", "before", "after")))
            for event in found] == [
        ({"id": 1}, "c", None, {"id": 1, "name": "a"}),
        ({"id": 1}, "u", None, {"id": 1, "name": "b"}),
        ({"id": 1}, "d", {"id": 1, "name": None}, None),
        ({"id": 2}, "c", None, {"id": 2, "name": "b"}),
        ({"id": 2}, "d", {"id": 2, "name": None}, None),
        (None, "t", None, None)]
    for event in found:
        assert_conforms(event["schema"], event["payload"])
    assert_conforms(found[0]["key"]["schema"], found[0]["key"]["payload"])
    change = next(line for line in log.lines("--include", 'public."an é"') if line["op"] == "insert")
    source = found[0]["payload"]["source"]
    assert found[0]["topic"] == "app.public.an__u00e9"
    assert (source["db"], source["table"], source["txId"], source["commit_scn"]) == (
        "app", "an é", change["xid"], change["commit_scn"])


def test_unchanged_large_values(log):
    log.source.sql(f"""create table doc (id int primary key, body text, digits numeric);
                       alter table doc alter digits set storage external;
                       insert into doc values (1, {NOISE}, repeat('7', 9000)::numeric); update doc set id = 1;
                       alter table doc replica identity full; update doc set id = 1""")
    insert, blind, full = (event["payload"]["after"] for event in events(log, "doc"))
    assert blind == {"id": 1, "body": UNAVAILABLE, "digits": UNAVAILABLE}
    assert full == insert


def test_a_rewrite_is_a_truncate_and_reads(log):
    log.source.sql("create table part (w int); insert into part values (1); alter table part alter w type text")
    assert [(event["payload"]["op"], event["payload"]["after"]) for event in events(log, "part")] == [
        ("c", {"w": 1}), ("t", None), ("r", {"w": "1"})]


def test_a_logical_message(log):
    log.source.sql("select pg_logical_emit_message(true, 'outbox', 'hi')")
    event, = log.lines("--format", "debezium", "--include", "*.* on message")
    assert_conforms(event["schema"], event["payload"])
    assert (event["topic"], event["key"]["payload"], event["payload"]["message"]) == (
        "app.message", {"prefix": "outbox"}, {"prefix": "outbox", "content": "aGk="})


def test_a_key_that_the_log_lacks_is_refused(log):
    log.source.sql("create table seat (n int primary key deferrable); insert into seat values (1); delete from seat")
    refusal = log.mine("--format", "debezium", "--include", "public.seat", expect=1).stderr
    assert 'cannot tell the old key of a row of "public"."seat"' in refusal
