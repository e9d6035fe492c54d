"""Column types, each with a maker of random SQL literals."""

import json
import struct
import uuid
from random import Random
from typing import Any, Callable

Maker = Callable[[Random], str]

TYPE_DEFINITIONS = """
create type mood as enum ('calm', 'a "quoted", one', 'ünï', 'NULL');
create domain positive as numeric(12, 3) check (value > 0);
create type place as (name text, at timestamptz, moods mood[], size positive);
create type floats as range (subtype = float8);
"""
_PIECES = ["a", "Z", " ", "'", '"', "\\", ",", "{", "}", "(", ")", "\n", "\t", "é", "中", "😀", "NULL", "\x01", "%", "0"]


def quote(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def _words(random: Random, most: int = 12) -> str:
    return "".join(random.choices(_PIECES, k=random.randint(0, most)))


def _text(random: Random) -> str:
    """Short, compressed in line, out of line, or both."""
    size = random.choices(["short", "medium", "repeating", "noisy", "both"], [80, 8, 4, 4, 4])[0]
    if size == "short":
        return quote(_words(random))
    if size == "medium":
        return quote(_words(random, 300))
    if size == "repeating":
        return f"repeat({quote(_words(random) + 'x')}, {random.randint(500, 3000)})"
    noise = quote(random.randbytes(random.randint(1200, 5000)).hex())
    return noise if size == "noisy" else f"regexp_replace({noise}, '(.{{40}})', '\\1\\1\\1', 'g')"


def _integer(bits: int) -> Maker:
    edge = 1 << (bits - 1)
    return lambda random: quote(str(random.choice([0, -edge, edge - 1, random.randrange(-edge, edge),
                                                   random.randint(-99, 99)])))


def _float(code: str) -> Maker:
    def make(random: Random) -> str:
        number, = struct.unpack(code, random.randbytes(struct.calcsize(code)))
        return quote(random.choice([repr(number), repr(number), "-0", "Infinity", "NaN", f"{random.random():.3f}"]))
    return make


def _numeric(random: Random) -> str:
    digits = "".join(random.choices("0001234599", k=random.randint(1, 30)))
    return quote(random.choice([f"{digits}e{random.randint(-40, 20)}", f"-{digits}.{digits}", "NaN", "0.00", digits]))


def _date(random: Random) -> str:
    year = random.choice([random.randint(1, 4000), random.randint(1990, 2040)])
    return f"{year:04}-{random.randint(1, 12):02}-{random.randint(1, 28):02}"


def _time(random: Random) -> str:
    fraction = random.choice(["", ".5", f".{random.randrange(10 ** 6):06}"])
    return f"{random.randrange(24):02}:{random.randrange(60):02}:{random.randrange(60):02}{fraction}"


def _moment(parts: Callable[[Random], str]) -> Maker:
    return lambda random: quote(random.choices([parts(random), f"{parts(random)} BC", "infinity", "-infinity"],
                                               [16, 2, 1, 1])[0])


def _interval(random: Random) -> str:
    units = random.sample(["years", "months", "days", "hours", "seconds", "microseconds"], random.randint(1, 4))
    return quote(" ".join(f"{random.randint(-500, 500)} {unit}" for unit in units))


def _document(random: Random, depth: int = 0) -> Any:
    kind = random.randrange(7 if depth < 3 else 5)
    if kind == 5:
        return [_document(random, depth + 1) for _ in range(random.randrange(5))]
    if kind == 6:
        return {_words(random, 4): _document(random, depth + 1) for _ in range(random.randrange(5))}
    return [None, random.random() < 0.5, random.randint(-10 ** 20, 10 ** 20), random.random(), _words(random)][kind]


def _array(element: str) -> Maker:
    def make(random: Random) -> str:
        width = random.randrange(4)
        rows = [", ".join(literal(random, element) for _ in range(width)) for _ in range(random.randint(1, 2))]
        return f"array[{rows[0]}]" if len(rows) == 1 or width == 0 else f"array[[{rows[0]}], [{rows[1]}]]"
    return make


def _range(random: Random) -> str:
    low = random.randint(-1000, 1000)
    return random.choice(["empty", f"[{low},{low + random.randrange(99)})", f"(,{low}]", f"({low},)", "(,)"])


MAKERS: dict[str, Maker] = {
    "smallint": _integer(16),
    "integer": _integer(32),
    "bigint": _integer(64),
    "real": _float("f"),
    "double precision": _float("d"),
    "numeric": _numeric,
    "boolean": lambda random: random.choice(["true", "false"]),
    "text": _text,
    "character varying(40)": lambda random: quote(_words(random, 8)),
    "character(9)": lambda random: quote(_words(random, 2)),
    "bytea": lambda random: quote("\\x" + random.randbytes(random.choice([0, 3, 130, 4000])).hex()),
    "uuid": lambda random: quote(str(uuid.UUID(bytes=random.randbytes(16)))),
    "date": _moment(_date),
    "time without time zone": lambda random: quote(_time(random)),
    "time with time zone": lambda random: quote(f"{_time(random)}{random.randint(-12, 12):+03}:30"),
    "timestamp without time zone": _moment(lambda random: f"{_date(random)} {_time(random)}"),
    "timestamp with time zone": _moment(lambda random: f"{_date(random)} {_time(random)}+05:45"),
    "interval": _interval,
    "json": lambda random: quote(json.dumps(_document(random), ensure_ascii=False)),
    "jsonb": lambda random: quote(json.dumps(_document(random))),
    "inet": lambda random: quote(random.choice([f"10.{random.randrange(256)}.0.1/{random.randint(8, 32)}",
                                                f"2001:db8::{random.randrange(65536):x}"])),
    "bit varying": lambda random: quote("".join(random.choices("01", k=random.randrange(20)))),
    "money": lambda random: quote(f"{random.randint(-10 ** 9, 10 ** 9) / 100:.2f}"),
    "point": lambda random: quote(f"({random.random()},{-random.randrange(99)})"),
    "int4range": lambda random: quote(_range(random)),
    "int8multirange": lambda random: quote(f"{{{_range(random)},{_range(random)}}}"),
    "public.floats": lambda random: quote(_range(random)),
    "public.mood": lambda random: f"(enum_range(null::public.mood))[{random.randint(1, 6)}]",
    "public.positive": lambda random: quote(f"{random.uniform(1, 10 ** 6):.4f}"),
    "public.place": lambda random: "row({})".format(", ".join(
        literal(random, part) for part in ("text", "timestamp with time zone", "public.mood[]", "public.positive"))),
    **{f"{element}[]": _array(element) for element in ("integer", "text", "numeric", "public.mood", "public.place")},
}


def literal(random: Random, column_type: str) -> str:
    """Null for a type that has no maker."""
    value = "null" if random.random() < 0.12 or column_type not in MAKERS else MAKERS[column_type](random)
    return f"({value})::{column_type}"
