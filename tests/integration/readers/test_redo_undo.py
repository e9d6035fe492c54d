"""Redo brings a copy forward and undo takes it back, whatever the tables, names and values."""

import random

import pytest

from harness import PG_VERSION, Cluster

BIG = "(select string_agg(md5(n::text), '') from generate_series(1, 300) n)"
VALUES = {
    "int": ["0", "-7"],
    "numeric": ["1.5", "1.50", "'NaN'", "3e-40"],
    "float8": ["0", "'-0'", "0.1::float8 + 0.2::float8", "'-Infinity'"],
    "boolean": ["true", "false"],
    "text": ["''", "'$$; drop table t; --'", r"E'\\'", r"E'a\n\\.\n\\q\r\t\x01'", "':ROW_COUNT `x`'", "'é''😀'", BIG],
    "char(3)": ["''", "'a'"],
    "citext": ["'Oak'", "'OAK'"],
    "text collate caseless": ["'Oak'", "'OAK'"],
    "bytea": [r"'\x'", r"'\x00275c'"],
    "json": ["'{\"a\":  1}'", "'{\"a\": 1}'", "'null'"],
    "jsonb": ["'[1.0]'", "'[1.00]'"],
    "xml": ["'<a/>'", "'text'"],
    "point": ["'(1,2)'", "'(0.1,NaN)'"],
    "interval": ["'1 mon'", "'30 days'", "'-1 day -2 hours'"],
    "timestamptz": ["'2025-03-04 01:30+05:45'", "'0001-01-01 BC'", "'infinity'"],
    "money": ["'-4321.09'", "'0'"],
    "bit(3)": ["'101'", "'000'"],
    "text[]": ["'{}'", "'{NULL,\"NULL\"}'", "'[0:0]={a}'"],
    "mood": ["'sad'", "'it''s'"],
    "pair": ["'(,)'", "'(1,\"a b\")'"],
}
NAMES = ["plain", "Mixed Case", 'quo"te', "it's", "semi;colon --", "new\nline", ":ROW_COUNT", "back\\slash",
         "é$$", "gone"]
KEYS = ["int", "int primary key", "int primary key deferrable", "int generated always as identity primary key",
        "citext primary key", "numeric not null unique"]
CASELESS = "create collation caseless (provider = icu, locale = '@colStrength=secondary', deterministic = false);"
NOT_CASELESS = 'create collation caseless from "C";'  # for a server built without ICU
HOSTILE_SETTINGS = """set datestyle = 'SQL, DMY'; set timezone = 'Asia/Kathmandu'; set intervalstyle = sql_standard;
                      set extra_float_digits = -3; set standard_conforming_strings = off; set bytea_output = escape;
                      set client_encoding = latin1; set array_nulls = off; set xmloption = document;\n"""


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


class Table:
    def __init__(self, number, chance):
        self.chance, self.key = chance, KEYS[number % len(KEYS)]
        self.name = quoted(f"{chance.choice(NAMES)}{number}")
        kinds = [list(VALUES)[number % len(VALUES)], *chance.sample(list(VALUES), chance.randrange(3))]
        self.columns = dict(zip(map(quoted, chance.sample(NAMES, len(kinds))), kinds))

    def create(self):
        columns = "".join(f", {name} {kind}" for name, kind in self.columns.items())
        return f"""create table {self.name}(id {self.key}{columns},
                       twice text generated always as (id::text || 'x') stored);
                   alter table {self.name} replica identity full;"""

    def value(self, column):
        return self.chance.choice(["null", *VALUES[self.columns[column]]])

    def new_key(self, serial):
        return "default" if "identity" in self.key else 1 if self.key == "int" else serial

    def insert(self, serial):
        return f"insert into {self.name} values ({self.new_key(serial)}, {', '.join(map(self.value, self.columns))});"

    def change(self, serial):
        column = self.chance.choice(list(self.columns))
        one = f"where ctid = (select ctid from {self.name} offset {self.chance.randrange(4)} limit 1)"
        return self.chance.choice([
            self.insert(serial), f"delete from {self.name} {one};",
            f"update {self.name} set {column} = {self.value(column)} {self.chance.choice([one, ''])};",
            f"update {self.name} set id = {self.new_key(serial)} {one};"])


@pytest.fixture(scope="module")
def server(module_sandbox):
    return Cluster.source(module_sandbox)


@pytest.mark.parametrize("seed", [PG_VERSION, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(8))])
def test_redo_then_undo_restores_any_tables(server, seed):
    chance, original, copy = random.Random(seed), f"original{seed}", f"copy{seed}"
    tables = [Table(number, chance) for number in range(42)]
    server.sql(f"create database {original}")
    server.sql("\n".join([
        "create extension citext; create type mood as enum ('sad', 'it''s'); create type pair as (a int, b text);",
        CASELESS if server.value("select count(*) from pg_collation where collprovider = 'i'") else NOT_CASELESS,
        *(table.create() for table in tables), *(table.insert(serial) for table in tables for serial in range(1, 6))
    ]), database=original)
    server.sql(f"create database {copy} template {original}")
    before, backup = server.contents(original), server.backup(f"backup{seed}")

    server.sql("\n".join(f"begin; {' '.join(table.change(serial) for table in tables)}"
                         f"{'commit' if serial % 6 else 'rollback'};" for serial in range(10, 30)), database=original)
    server.archive_all()

    def script(form):
        mined = server.sandbox.run(server.sandbox.program("placer"), "mine", "--backup", backup, "--wal",
                                   server.archive, "--database", original, "--format", form)
        return HOSTILE_SETTINGS + mined.stdout

    server.sql(script("sql"), database=copy)
    assert server.contents(copy) == server.contents(original) != before
    server.sql(script("undo"), database=copy)
    assert server.contents(copy) == before
