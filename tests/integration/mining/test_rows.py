"""Rows that other change capture tools have been reported to get wrong. Each is also compared with test_decoding."""

import pytest

from harness import Cluster
from harness.mining import Backup
from harness.reference import ROW_OPERATIONS, assert_same_changes, reference_changes, start_reference

BIG = "(select string_agg(md5(g::text), '') from generate_series(1, 3000) g)"
SCRIPT = rf"""
create table dose(n numeric, f float8);
insert into dose values (3e-40, 0.1::float8 + 0.2::float8), (123456789012345678901234567890.500, 5e-324),
    ('NaN', '-Infinity'), ('Infinity', '-0'), (null, 'NaN');

create table era(d date, t timestamptz);
insert into era values ('infinity', '-infinity'), ('0044-03-15 BC', '0001-01-01 00:00+00 BC'),
    ('5874897-12-31', '294276-12-31 00:00+00');

set timezone = 'Asia/Kathmandu'; set datestyle = 'SQL, DMY'; set intervalstyle = 'sql_standard';
create table shift(a timestamp, b timestamptz, i interval);
insert into shift values ('2025-03-04 01:30', '2025-03-04 01:30', '-1 day -2 hours');

create table doc(id int primary key, hits int, body text);
insert into doc values (1, 0, {BIG}); update doc set hits = 1; update doc set id = 2; update doc set body = null;

create table long_key(k text primary key, n int);
alter table long_key alter k set storage external;
insert into long_key values (left({BIG}, 2400), 0); update long_key set n = 1; delete from long_key;

create table wide(id int, body text);
alter table wide replica identity full;
insert into wide values (1, {BIG}); alter table wide add late int default 7; update wide set id = 2; delete from wide;

create table sale(id int, y int, primary key (id, y)) partition by list (y);
create table s1 partition of sale for values in (1);
create table s2(y int not null, id int not null);
alter table sale attach partition s2 for values in (2);
insert into sale values (9, 1); update sale set y = 2;

create table seat(n int primary key deferrable, who text);
insert into seat values (1, 'ant'), (2, 'bee'); update seat set n = 3 - n; delete from seat where n = 1;

create extension hstore; create extension citext; create extension ltree;
create table label(k citext primary key, h hstore, p ltree);
insert into label values ('Oak', hstore(array['x"y', 'n', 'w'], array['c:\d', null, 'NULL']), 'top.mid.low');
update label set k = 'OAK';

create table till(m money);
insert into till values ('-4321.09'), (null), ('-92233720368547758.08');
"""


@pytest.fixture(scope="module")
def backup(module_sandbox):
    source = Cluster.source(module_sandbox, settings=["autovacuum = off"])
    source.sql("create database russian template template0 encoding 'WIN1251';"
               "create database raw template template0 encoding 'SQL_ASCII'")
    return Backup(source)


@pytest.fixture(scope="module")
def lines(backup):
    start_reference(backup.source)
    mined = backup.changes_of(SCRIPT)
    assert_same_changes(mined, reference_changes(backup.source))
    return [line for line in mined if line["op"] in ROW_OPERATIONS]


def of(lines, *tables):
    return [line for line in lines if line["table"] in tables]


def values(lines, table):
    return [tuple(line["new"].values()) for line in of(lines, table)]


def test_numbers_keep_every_digit_and_their_special_values(lines):
    assert values(lines, "dose") == [
        ("0." + "0" * 39 + "3", "0.30000000000000004"), ("123456789012345678901234567890.500", "5e-324"),
        ("NaN", "-Infinity"), ("Infinity", "-0"), (None, "NaN")]
    assert values(lines, "till") == [("-$4,321.09",), (None,), ("-$92,233,720,368,547,758.08",)]


def test_times_are_neither_clamped_nor_shifted(lines):
    assert values(lines, "era") == [("infinity", "-infinity"), ("0044-03-15 BC", "0001-01-01 00:00:00+00 BC"),
                                    ("5874897-12-31", "294276-12-31 00:00:00+00")]
    assert values(lines, "shift") == [("2025-03-04 01:30:00", "2025-03-03 19:45:00+00", "-1 days -02:00:00")]


def test_an_unchanged_large_value_is_not_a_null(lines):
    insert, same_key, new_key, cleared = of(lines, "doc")
    assert len(insert["new"]["body"]) == 96_000
    assert (same_key["new"], same_key["unchanged"], "old" in same_key) == ({"id": "1", "hits": "1"}, ["body"], False)
    assert (new_key["old"], new_key["unchanged"]) == ({"id": "1"}, ["body"])
    assert cleared["new"]["body"] is None and "unchanged" not in cleared


def test_a_large_key_is_in_the_old_row(lines):
    insert, update, delete = of(lines, "long_key")
    assert update["old"] == delete["old"] == {"k": insert["new"]["k"]}


def test_a_full_old_row_has_its_large_values_and_later_defaults(lines):
    insert, update, _ = of(lines, "wide")
    assert update["old"] == {**insert["new"], "late": "7"}


def test_a_row_that_moves_between_partitions_keeps_its_columns(lines, backup):
    assert [(line["op"], line["table"], line.get("new")) for line in of(lines, "s1", "s2")] == [
        ("insert", "s1", {"id": "9", "y": "1"}), ("delete", "s1", None), ("insert", "s2", {"id": "9", "y": "2"})]
    assert backup.mine("--include", "public.sale on dml")[-1]["table"] == "s2"


def test_changes_with_no_old_key_still_appear(lines):
    assert [(line["op"], "old" in line) for line in of(lines, "seat")][2:] == [
        ("update", False), ("update", False), ("delete", False)]


def test_extension_types(lines):
    assert values(lines, "label")[1] == ("OAK", r'"n"=>NULL, "w"=>"NULL", "x\"y"=>"c:\\d"', "top.mid.low")


def test_other_encodings_become_utf8_or_keep_their_bytes(backup):
    start = backup.position()
    backup.source.sql("""create table t("Да" text); insert into t values ('Да')""", "russian")
    backup.source.sql(r"create table t(v text); insert into t values (E'caf\351')", "raw")
    assert [line["new"] for line in backup.since(start, "--include", "*.t on insert")] == [
        {"Да": "Да"}, {"v": "caf\udce9"}]


def test_a_type_with_no_decoder_stops_only_those_who_need_it(backup):
    start = backup.position()
    backup.source.sql("create extension seg; create table odd(id int, s seg); insert into till values (1);"
                      "insert into odd values (1, '1..2')")
    backup.source.archive_all()
    failed = backup.run("--from", start, expect=1)
    assert all(word in failed.stderr for word in ("odd", '"s"', "seg")) and '"$1.00"' in failed.stdout
    assert of(backup.mine("--from", start, "--include", "*.* on dml", "--exclude", "public.odd"), "till", "odd")[-1][
        "table"] == "till"
    assert backup.mine("--from", start, "--transform", "drop column public.odd.s")[-1]["new"] == {"id": "1"}
