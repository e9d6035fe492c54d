"""A subset target equals the same WHERE on the source, through the first load and through the stream."""

import random

import pytest

from harness import PG_VERSION

BIG = "(select string_agg(md5(n::text), '') from generate_series(1, 300) n)"
CONSTANTS = {
    "int": ["-3", "0", "9", "10", "100"],
    "bigint": ["9007199254740992", "9007199254740993", "-1"],
    "numeric": ["1.5", "1.50", "9.99", "10", "-0.001", "1e3", "'NaN'", "'-Infinity'"],
    "real": ["0.1", "'0.1'", "0.5", "'-0'", "'NaN'", "'Infinity'", "16777217"],
    "float8": ["0.1", "1e-300", "-2", "'NaN'"],
    "text": ["''", "'north'", "'North'", "'no'", "'10'", "'9'", "'é'", "'it''s'", "'5%'"],
    "varchar(9)": ["'a'", "'a '", "'b'"],
    "char(4)": ["'a'", "'a '", "'ab'", "''"],
    "boolean": ["true", "false", "'yes'"],
    "uuid": ["'00000000-0000-0000-0000-000000000001'", "'F0000000000000000000000000000000'"],
    "date": ["'2026-01-05'", "'2025-12-31'", "'0044-03-15 BC'", "'12026-01-01'", "'infinity'"],
    "timestamp": ["'2026-01-05'", "'2026-01-05 00:00:00.5'", "'-infinity'"],
    "timestamptz": ["'2026-01-05 10:30+01'", "'2026-01-05 09:30Z'", "'2026-01-05 09:45+05:45'",
                    "'2026-07-01 12:00 Europe/Paris'", "'2026-07-01 10:00 UTC'"],
    "time": ["'09:30'", "'10:00:00.25'", "'24:00'"],
    "timetz": ["'10:30+01'", "'09:30+00'", "'09:00-03'"],
    "interval": ["'1 mon'", "'30 days'", "'-1 day +2 hours'", "'90 minutes'", "'1.5 hours'", "'1 year'"],
    "money": ["'-4321.09'", "'$1,000'", "'999.5'"],
    "inet": ["'10.0.0.9'", "'10.0.0.10'", "'10.0.0.9/8'", "'10.1.0.0/16'", "'::1'"],
    "bytea": ["'\\x'", "'\\x0A'", "'\\x0aff'", "'\\xf0'"],
    "quantity": ["1", "2", "11"],
    "priority": ["'low'", "'normal'", "'high'"],
}
TYPES = "create domain quantity as int; create type priority as enum ('low', 'normal', 'high');"
LIKES = ["'no%'", "'_'", "'%o_th'", "'%\\%'", "'%'"]


class Table:
    def __init__(self, name, types, chance):
        self.name, self.chance = name, chance
        self.columns = {f"c{number}": kind for number, kind in enumerate(types)}
        self.condition = self.make_condition(chance.randrange(3))
        self.excludes = chance.random() < 0.25

    def create(self):
        columns = ", ".join(f"{name} {kind}" for name, kind in self.columns.items())
        key = self.chance.choice(["primary key", ""])
        return f"""create table {self.name}(id int {key}, {columns}, body text);
                   alter table {self.name} replica identity full, alter body set storage external;"""

    def constant(self, column):
        return "null" if self.chance.random() < 0.1 else self.chance.choice(CONSTANTS[self.columns[column]])

    def make_condition(self, depth):
        pick = self.chance.choice
        if depth:
            return f"{pick(['', 'not '])}({self.make_condition(depth - 1)} {pick(['and', 'or'])} " \
                   f"{self.make_condition(depth - 1)})"
        column, maybe_not = pick(list(self.columns)), pick(["", "not "])
        first, second = self.constant(column), self.constant(column)
        tests = [f"{pick(['=', '<>', '<', '<=', '>', '>='])} {first}"] * 3 + [
            f"{maybe_not}in ({first}, {second})", f"{maybe_not}between {first} and {second}",
            f"is {maybe_not}null", f"is {maybe_not}distinct from {first}"]
        if self.columns[column] == "text":
            tests += [f"{maybe_not}{pick(['like', 'ilike'])} {pick(LIKES)}"] * 3
        return f"{column} {pick(tests)}"

    def insert(self, key):
        body = BIG if self.chance.random() < 0.1 else "'short'"
        return f"insert into {self.name} values ({key}, {', '.join(map(self.constant, self.columns))}, {body});"

    def change(self, key):
        column, some = self.chance.choice(list(self.columns)), f"where id % 7 = {self.chance.randrange(7)}"
        return self.chance.choice([f"update {self.name} set {column} = {self.constant(column)} {some};"] * 4 + [
            self.insert(key), self.insert(key), f"update {self.name} set id = -id {some};",
            f"delete from {self.name} where id = {self.chance.randrange(key)};"])

    def rules(self):
        rule = f"public.{self.name} where {self.condition}"
        return f"include = public.{self.name}\nexclude = {rule}" if self.excludes else f"include = {rule}"

    def query(self, restricted):
        where = f"where ({self.condition}) is {'not ' * self.excludes}true" if restricted else ""
        return f"select id, md5(t::text) from {self.name} t {where} order by 1, 2"


def assert_subsets(pipeline, tables):
    source, target = pipeline.source.session(), pipeline.target.session()
    proper = 0
    for table in tables:
        source.execute(table.query(restricted=True))
        target.execute(table.query(restricted=False))
        wanted = source.fetchall()
        assert target.fetchall() == wanted, f"{table.rules()} on {table.columns}"
        source.execute(table.query(restricted=False))
        proper += 0 < len(wanted) < source.rowcount
    assert proper > len(tables) / 3, "too few conditions tell rows apart"


@pytest.mark.parametrize("seed", [PG_VERSION, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(6))])
def test_a_subset_equals_its_where(pipeline, seed):
    chance = random.Random(seed)
    tables = [Table(f"t{number}", [kind, *chance.sample(list(CONSTANTS), number % 2)], chance)
              for number, kind in enumerate(list(CONSTANTS) * 3)]
    pipeline.source.sql("\n".join([TYPES, *(table.create() for table in tables),
                                   *(table.insert(key) for table in tables for key in range(1, 15))]))
    pipeline.configure("\n".join(table.rules() for table in tables))
    pipeline.set_up()
    assert_subsets(pipeline, tables)

    pipeline.source.sql("\n".join(f"begin; {' '.join(table.change(key) for table in tables)} commit;"
                                  for key in range(20, 40)))
    pipeline.source.sql("\n".join(f"alter table {table.name} add rewritten float8 default random();"
                                  for table in tables[::5]))
    pipeline.catch_up()
    assert_subsets(pipeline, tables)
    pipeline.home.run("compare", "main")


@pytest.mark.parametrize("statement", [
    "alter table t alter name type citext",
    "alter table t rename name to was; alter table t rename other to name",
])
def test_ddl_that_changes_what_a_condition_means_stops_the_apply(pipeline, statement):
    pipeline.source.sql("""create extension citext; create table t(id int primary key, name varchar(5), other text);
                           alter table t replica identity full; insert into t values (1, 'a', 'a'), (2, 'A', 'a')""")
    pipeline.configure("include = public.t where name = 'a'")
    pipeline.set_up()
    pipeline.source.sql("alter table t alter name type text; insert into t values (3, 'a', 'a')")
    pipeline.catch_up()
    pipeline.source.sql(f"begin; {statement}; commit")
    assert "placer instantiate main" in pipeline.catch_up(expect=1)
    pipeline.home.run("instantiate", "main")
    pipeline.catch_up()
    assert pipeline.target.rows("select id from t order by 1") == [(1,), (2,), (3,)]
