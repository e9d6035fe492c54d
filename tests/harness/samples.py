"""Literals for each type: its edge cases, and a maker of random ones."""

import json
import math
import struct
from random import Random
from typing import Callable, NamedTuple

AWKWARD = "ab NUL{}()[],;:\"'\\\t\n\r\x0b\x0c\x01\x7f=>é漢😀"


class Sample(NamedTuple):
    make: Callable[[Random], str]
    edges: tuple[str, ...] = ()
    extension: str | None = None
    since: int = 14


def text(random: Random, longest: int = 12) -> str:
    return "".join(random.choices(AWKWARD, k=random.randint(0, longest)))


def word(random: Random) -> str:
    return "".join(random.choices("abcXYZ019_", k=random.randint(1, 18)))


def quoted(value: str, quote: str) -> str:
    return quote + value.replace("\\", "\\\\").replace(quote, "\\" + quote) + quote


def several(random: Random, make: Callable[[Random], str], separator: str, least: int = 1, most: int = 5) -> str:
    return separator.join(make(random) for _ in range(random.randint(least, most)))


def integer(bits: int, signed: bool = True) -> Sample:
    low, high = (-2 ** (bits - 1), 2 ** (bits - 1) - 1) if signed else (0, 2 ** bits - 1)
    return Sample(lambda random: str(random.randint(low, high) >> random.randrange(bits)), (str(low), str(high), "0"))


def any_float(random: Random, code: str) -> str:
    """Any finite pattern of bits, or a short decimal, which is where the shortest text is hardest to find."""
    if random.random() < 0.5:
        return f"{random.randint(-9999, 9999)}e{random.randint(*(-7, 0) if code == 'e' else (-25, 25))}"
    value, = struct.unpack(code, random.randbytes(struct.calcsize(code)))
    return repr(value) if math.isfinite(value) else "0"


def double(random: Random) -> str:
    return any_float(random, "d")


def single(random: Random) -> str:
    return any_float(random, "f")


def numeric(random: Random) -> str:
    digits = "".join(random.choices("0001239", k=random.randint(1, 40)))
    return f"{random.choice('+-')}{digits}e{random.randint(-90, 300) // random.choice((1, 10, 10))}"


def date(random: Random) -> str:
    year, era = random.choice(((random.randint(1900, 2100), ""), (random.randint(1, 4713), " BC"),
                               (random.randint(1, 294275), "")))
    return f"{year:04}-{random.randint(1, 12):02}-{random.randint(1, 28):02}{era}"


def time(random: Random) -> str:
    fraction = random.choice(("0", str(random.randrange(10 ** 6))[:random.randint(1, 6)]))
    return f"{random.randrange(24)}:{random.randrange(60):02}:{random.randrange(60):02}.{fraction}"


def timestamp(random: Random) -> str:
    return f"{date(random)} {time(random)}"


def zone(random: Random) -> str:
    return f"{random.choice('+-')}{random.randrange(16):02}:{random.choice((0, 30)):02}:{random.choice((0, 0, 7)):02}"


def interval(random: Random) -> str:
    units = ("years", "months", "days", "hours", "seconds", "microseconds")
    return " ".join(f"{random.choice((0, 0, 1, -1, random.randint(-9999, 9999))):+} {unit}" for unit in units)


def document(random: Random, depth: int = 3) -> object:
    size = random.choice((0, 1, 3, 3, 40 if depth == 1 else 2))
    if depth and random.random() < 0.4:
        return {text(random): document(random, depth - 1) for _ in range(size)}
    if depth and random.random() < 0.6:
        return [document(random, depth - 1) for _ in range(size)]
    return random.choice((None, True, False, text(random, 30), random.randint(-999, 10 ** 20), random.random()))


def address(random: Random) -> str:
    if random.random() < 0.3:
        return ".".join(map(str, random.randbytes(4)))
    return ":".join(random.choice(("0", "0", "0", "1", "ffff", f"{random.getrandbits(16):x}")) for _ in range(8))


def point(random: Random) -> str:
    return f"({coordinate(random)},{coordinate(random)})"


def coordinate(random: Random) -> str:
    return str(round(random.uniform(-89, 89), random.randint(1, 14)))


def lexeme(random: Random) -> str:
    return quoted("x" + text(random), "'")


def located_lexeme(random: Random) -> str:
    places = several(random, lambda _: f"{random.randint(1, 16383)}{random.choice('ABCD')}", ",", least=0)
    return lexeme(random) + (places and f":{places}")


def expression(random: Random, leaf: Callable[[Random], str], operators: tuple[str, ...], depth: int = 4) -> str:
    if not depth or random.random() < 0.25:
        return leaf(random)
    left, right = (expression(random, leaf, operators, depth - 1) for _ in range(2))
    return f"!({left})" if random.random() < 0.25 else f"({left}) {random.choice(operators)} ({right})"


def search_query(random: Random) -> str:
    return expression(random, lambda _: lexeme(random) + random.choice(("", "", ":*", ":AC", ":*BD")),
                      ("&", "|", "<->", "<0>", "<12>"))


def path_value(random: Random, depth: int = 3, methods: tuple[str, ...] = ()) -> str:
    def inner(_: Random = random) -> str:
        return path_value(random, depth - 1, methods)

    start = random.choice(("$", "$", "$v", "(1.50)", "(-2)", json.dumps(text(random)), "true", "false", "null"))
    if not depth:
        return start
    start = random.choice((start, start, f"({inner()} {random.choice('+-*/%')} {inner()})", f"(-{inner()})",
                           f"(+{inner()})"))
    steps = (lambda: "." + json.dumps(text(random)), lambda: f"[{inner()}, 2 to last]",
             lambda: f"?({path_test(random, depth - 1, methods)})",
             lambda: random.choice((".*", "[*]", ".**", ".**{2}", ".**{last}", ".**{1 to last}", ".**{last to 3}",
                                    ".type()", ".size()", ".abs()", ".floor()", ".ceiling()", ".double()",
                                    ".keyvalue()", ".datetime()", '.datetime("HH24")', *methods)))
    return start + "".join(random.choices(steps, (3, 1, 1, 4))[0]() for _ in range(random.randint(0, 2)))


def path_test(random: Random, depth: int, methods: tuple[str, ...]) -> str:
    def comparison(_: Random) -> str:
        value = path_value(random, depth, methods)
        return random.choice((
            f"@ {random.choice(('==', '!=', '<', '>', '<=', '>='))} {value}", f'{value} starts with "a"',
            f'{value} like_regex "^a\\\\d"' + random.choice(("", ' flag "i"', ' flag "sm"', ' flag "xq"')),
            f"exists ({value})", f"(@.a == {value}) is unknown"))
    return expression(random, comparison, ("&&", "||"), 2)


def label_pattern(random: Random) -> str:
    return word(random) + random.choice(("", "", "*", "@", "%", "@*%"))


def label_level(random: Random) -> str:
    level = random.choice(("*", random.choice(("", "!")) + several(random, label_pattern, "|")))
    return level + random.choice(("", "", "{0}", "{2}", "{,}", "{,3}", "{2,}", "{1,4}"))


def shape(random: Random, curves: bool) -> str:
    dimensions = random.choice(("", "Z", "M", "ZM"))

    def place(_: Random = random) -> str:
        return " ".join(coordinate(random) for _ in range(2 + len(dimensions)))

    def ring(_: Random = random) -> str:
        first = place()
        return f"({first},{place()},{place()},{first})"

    def part(_: Random = random, depth: int = 2) -> str:
        bodies = {"POINT": place(), "LINESTRING": several(random, place, ",", 2), "POLYGON": several(random, ring, ","),
                  "MULTIPOINT": several(random, place, ","), "MULTILINESTRING": ring(), "MULTIPOLYGON": f"({ring()})"}
        if curves:
            bodies |= {"CIRCULARSTRING": several(random, place, ",", 3, 3), "COMPOUNDCURVE": ring(), "TRIANGLE": ring(),
                       "CURVEPOLYGON": ring(), "MULTICURVE": ring(), "MULTISURFACE": f"({ring()})",
                       "POLYHEDRALSURFACE": f"({ring()})", "TIN": f"({ring()}),({ring()})"}
        if depth and random.random() < 0.3:
            return f"GEOMETRYCOLLECTION {dimensions} ({several(random, lambda _: part(depth=depth - 1), ',')})"
        name = random.choice(list(bodies))
        return f"{name} {dimensions} " + ("EMPTY" if random.random() < 0.2 else f"({bodies[name]})")

    return random.choice(("", "SRID=4326;", "SRID=999999;" if curves else "")) + part()


def ranges(bound: Callable[[int], str]) -> Callable[[Random], str]:
    def make(random: Random) -> str:
        low, high = (quoted(bound(number), '"') if random.random() < 0.9 else ""
                     for number in sorted(random.sample(range(1000, 3000), 2)))
        return f"{random.choice('([')}{low},{high}{random.choice(')]')}"
    return make


def multirange(bound: Callable[[int], str]) -> Sample:
    many = ",".join("[{},{}]".format(*(quoted(bound(1000 + 9 * step + end), '"') for end in (0, 3)))
                    for step in range(11))
    return Sample(lambda random: "{" + several(random, ranges(bound), ",") + "}", ("{}", "{" + many + "}"))


def text_bound(number: int) -> str:
    """Some are short enough for a header of one byte, and some are not."""
    return f"{number}" + AWKWARD[number % 27:][:number % 5] * (number % 70)


def hstore_pair(random: Random) -> str:
    return quoted(text(random), '"') + "=>" + random.choice(("NULL", quoted(text(random), '"')))


def one_of(*literals: str, since: int = 14) -> Sample:
    return Sample(lambda random: random.choice(literals), literals, since=since)


def bits(random: Random) -> str:
    return "".join(random.choices("01", k=random.randrange(70)))


FLOAT_EDGES = ("NaN", "Infinity", "-Infinity", "-0", "0", "1e-4", "9.999e-5", "999999", "1e6", "1e15", "9" * 15)
DATE_EDGES = ("infinity", "-infinity", "4714-11-24 BC", "0001-12-31 BC", "0001-01-01", "2000-02-29", "1900-03-01")
TEXT_EDGES = ("", "NULL", "null", " ", "x" * 126, "x" * 127)
NEWER_METHODS = (".bigint()", ".boolean()", ".date()", ".decimal()", ".decimal(5)", ".decimal(5,-2)", ".integer()",
                 ".number()", ".string()", ".time()", ".time_tz(2)", ".timestamp(3)", ".timestamp_tz()")

SETUP = """
    create type mood as enum ('sad', 'so so', 'NULL', '', 'a"b');
    create type text_range as range (subtype = text, collation = "C", multirange_type_name = text_multirange);
    create type small_range as range (subtype = int2, multirange_type_name = small_multirange);
    create domain pair as int[];
    create domain pairs as pair[];
    create role "Odd role";
    create schema "Odd schema";
    create table "Odd schema"."select" ();
    create table json ();
"""

SAMPLES = {
    "bool": one_of("t", "f"),
    "int2": integer(16),
    "int4": integer(32),
    "int8": integer(64),
    "oid": integer(32, signed=False),
    "xid": integer(32, signed=False),
    "cid": integer(32, signed=False),
    "xid8": integer(64, signed=False),
    "float4": Sample(single, (*FLOAT_EDGES, "3.4028235e38", *(repr(2.0 ** power) for power in range(-149, 128)))),
    "float8": Sample(double, (*FLOAT_EDGES, "1.7976931348623157e308", "1e23", "9007199254740993",
                              *(repr(2.0 ** power) for power in range(-1074, 1024)))),
    "numeric": Sample(numeric, ("NaN", "Infinity", "-Infinity", "0.000", "3e-40", "1e131071", "1e-16383")),
    "money": Sample(lambda random: f"{random.randint(-10 ** 17, 10 ** 17) >> random.randrange(60)}"[:16] + ".05",
                    ("-92233720368547758.08", "92233720368547758.07", "-0.01", "0", "1000")),
    "date": Sample(date, (*DATE_EDGES, "5874897-12-31")),
    "time": Sample(time, ("00:00", "24:00")),
    "timetz": Sample(lambda random: time(random) + zone(random), ("24:00-15:59:59", "00:00+00")),
    "timestamp": Sample(timestamp, (*DATE_EDGES, "294276-12-31 23:59:59.999999")),
    "timestamptz": Sample(lambda random: timestamp(random) + zone(random), DATE_EDGES),
    "interval": Sample(interval, ("0", "-178000000 years", "2147483647 days", "2147483647 hours")),
    "interval(6)": one_of("infinity", "-infinity", "-9223372036854775807 microseconds", since=17),
    "text": Sample(text, TEXT_EDGES),
    "varchar": Sample(text, TEXT_EDGES),
    "char(12)": Sample(text),
    "name": Sample(text, ("n" * 63,)),
    "refcursor": Sample(text),
    '"char"': one_of("", "a", "\\", '"', " "),
    "bytea": Sample(lambda random: "\\x" + random.randbytes(random.randrange(40)).hex()),
    "varbit": Sample(bits),
    "bit(3)": one_of("000", "101"),
    "uuid": Sample(lambda random: random.randbytes(16).hex()),
    "json": Sample(lambda random: json.dumps(document(random))),
    "jsonb": Sample(lambda random: json.dumps(document(random)), ("[" * 2000 + "]" * 2000, "1.500", "1e400")),
    "jsonpath": Sample(lambda random: random.choice(("", "strict ")) + path_value(random), ("$" + ".a" * 500, "1 < 2")),
    "pg_catalog.jsonpath": Sample(lambda random: path_value(random, 2, NEWER_METHODS),
                                  tuple(f"${method}" for method in NEWER_METHODS), since=17),
    "xml": one_of("", "text", "\n\n<a/>", "<a b='c'>&amp;é</a>", '<?xml version="1.0"?>\n<a/>',
                  "<?xml version='1.1' encoding='LATIN1' ?><a/>", "<?xml  version = '1.0'\nstandalone='no'?>\n<a/>",
                  '<?xml version="1.0" encoding="UTF-8" standalone="yes"?><a/>', '<?xml-stylesheet href="a"?><a/>'),
    "tsvector": Sample(lambda random: several(random, located_lexeme, " ", least=0)),
    "tsquery": Sample(search_query, ("", "!!a", " & ".join(["a"] * 200))),
    "inet": Sample(lambda random: address(random) + random.choice(("", "/0", "/32")),
                   ("::", "::1", "::1.2.3.4", "::ffff:1.2.3.4", "::0.0.1.0", "::0.1.0.0", "1::")),
    "cidr": Sample(address, ("10/8", "0/0", "::/0", "2001:db8::/32")),
    "macaddr": Sample(lambda random: random.randbytes(6).hex()),
    "macaddr8": Sample(lambda random: random.randbytes(8).hex()),
    "point": Sample(lambda random: f"({double(random)},{double(random)})", ("(NaN,-Infinity)",)),
    "lseg": Sample(lambda random: f"[{point(random)},{point(random)}]"),
    "box": Sample(lambda random: f"{point(random)},{point(random)}"),
    "line": Sample(lambda random: f"{{1.5,{coordinate(random)},{coordinate(random)}}}"),
    "circle": Sample(lambda random: f"<{point(random)},{random.random()}>"),
    "path": Sample(lambda random: random.choice(("[%s]", "(%s)")) % several(random, point, ",")),
    "polygon": Sample(lambda random: f"({several(random, point, ',')})"),
    "tid": one_of("(0,0)", "(65536,1)", "(4294967295,65535)"),
    "pg_lsn": one_of("0/0", "A/1B", "FFFFFFFF/FFFFFFFF"),
    "pg_snapshot": one_of("5:5:", "10:99999999999:10,14,15"),
    "txid_snapshot": one_of("5:5:", "10:20:10,14,15"),
    "int2vector": one_of("", "1", "-3 4 5"),
    "oidvector": one_of("", "4294967295 1"),
    "regclass": one_of("-", "pg_class", '"Odd schema"."select"', "public.json", "4000000000"),
    "regtype": one_of("-", "int4", "_bpchar", "bit", '"char"', "json", "timetz", "mood[]", "public.json", "4000000000"),
    "regnamespace": one_of("-", "public", '"Odd schema"'),
    "regrole": one_of("-", "postgres", "pg_monitor", '"Odd role"'),
    "aclitem": one_of("=r/postgres", '"Odd role"=a*rwdDxt*XUCTc/postgres'),
    "regproc": one_of("-", "now", "1397"),
    "regprocedure": one_of("-", "abs(int4)", "now()", "substr(text,int,int)"),
    "regoper": one_of("0", "||/", "551"),
    "regoperator": one_of("0", "+(int4,int8)", "-(none,int4)"),
    "regconfig": one_of("-", "english"),
    "regdictionary": one_of("-", "simple"),
    "regcollation": one_of("-", '"C"', '"default"'),
    "mood": one_of("sad", "so so", "NULL", "", 'a"b'),
    "pairs": one_of("{}", '{"{1,2}",NULL,"[0:0]={NULL}"}', "[-2:-1][7:7]={{NULL},{NULL}}"),
    "pair": one_of("{{{{{{1,2}}}}}}", "[-2147483648:-2147483648]={1}", "{" + "NULL,1," * 40 + "2}"),
}

RANGES: list[tuple[str, str, Callable[[int], str]]] = [
    ("int4range", "int4multirange", str), ("int8range", "int8multirange", str),
    ("small_range", "small_multirange", str), ("numrange", "nummultirange", "{}.50".format),
    ("daterange", "datemultirange", "{}-03-04".format), ("tsrange", "tsmultirange", "{}-03-04 05:06".format),
    ("tstzrange", "tstzmultirange", "{}-03-04 05:06+07".format), ("text_range", "text_multirange", text_bound)]
SAMPLES |= {name: Sample(ranges(bound), ("empty", "(,)")) for name, _, bound in RANGES}
SAMPLES |= {name: multirange(bound) for _, name, bound in RANGES}

SAMPLES |= {
    "citext": Sample(text, TEXT_EDGES, "citext"),
    "hstore": Sample(lambda random: several(random, hstore_pair, ",", least=0), ('n=>"NULL"',), "hstore"),
    "ltree": Sample(lambda random: several(random, word, ".", least=0), (), "ltree"),
    "lquery": Sample(lambda random: several(random, label_level, "."), (), "ltree"),
    "ltxtquery": Sample(lambda random: expression(random, label_pattern, ("&", "|")), (), "ltree"),
    "cube": Sample(lambda random: f"{point(random)},{point(random)}", ("()", "(1,2),(1,2)", "(NaN),(NaN)"), "cube"),
    "vector": Sample(lambda random: f"[{several(random, single, ',')}]", (), "vector"),
    "halfvec": Sample(lambda random: f"[{several(random, lambda _: any_float(random, 'e'), ',')}]", (), "vector"),
    "sparsevec": Sample(lambda random: f"{{1:{single(random)},70000:{single(random)}}}/99999", ("{}/3",), "vector"),
    "geometry": Sample(lambda random: shape(random, curves=True), ("GEOMETRYCOLLECTION EMPTY",), "postgis"),
    "geography": Sample(lambda random: shape(random, curves=False), (), "postgis"),
}
