"""Every character of every server encoding, against the server's own conversion."""

import contextlib
import shutil

import pytest

SINGLE_BYTE = [*(f"LATIN{number}" for number in range(1, 11)), *(f"WIN{number}" for number in range(1250, 1259)),
               *(f"ISO_8859_{number}" for number in range(5, 9)), "WIN866", "WIN874", "KOI8R", "KOI8U"]
EUC = ["EUC_CN", "EUC_KR", "EUC_JP", "EUC_JIS_2004", "EUC_TW"]
EVERYDAY = ["LATIN1", "WIN1251", "WIN1258", "EUC_CN", "EUC_JIS_2004"]
HIGH = range(0xA1, 0xFF)
PAIRS = [bytes((first, second)) for first in HIGH for second in HIGH]

SETUP = """
    create table sample (code bytea, letter text);
    create function utf8_of(letter text) returns bytea language plpgsql as $$
    begin
        return convert_to(letter, 'UTF8');
    exception when untranslatable_character then
        return null;
    end $$"""


def characters(encoding):
    if encoding in SINGLE_BYTE:
        return [bytes([byte]) for byte in range(0x80, 0x100)] + [b"a\xec", b"\xe0\xc8"]  # letters, then accents
    if encoding == "EUC_TW":
        return PAIRS + [bytes((0x8E, plane)) + pair for plane in range(0xA1, 0xA4) for pair in PAIRS]
    if encoding in ("EUC_JP", "EUC_JIS_2004"):
        return PAIRS + [b"\x8f" + pair for pair in PAIRS] + [bytes((0x8E, byte)) for byte in range(0xA1, 0xE0)]
    return PAIRS


@contextlib.contextmanager
def mined_database(log, encoding, script):
    database = encoding.lower()
    log.source.sql(f"create database {database} encoding '{encoding}' template template0")
    log.begin(f"{database}.backup")
    log.source.sql(script, database)
    yield [line for line in log.lines(database=database) if line["op"] == "insert"]
    log.source.sql(f"drop database {database}")
    shutil.rmtree(log.backup.path)


@pytest.mark.parametrize("encoding", [pytest.param(name, marks=() if name in EVERYDAY else pytest.mark.slow)
                                      for name in SINGLE_BYTE + EUC])
def test_characters_convert_as_on_the_server_or_keep_their_bytes(log, encoding):
    codes = ",".join(code.hex() for code in characters(encoding))
    script = f"""{SETUP};
        insert into sample select code, convert_from(code, '{encoding}')
        from unnest('{{{codes}}}'::text[]) digits, decode(digits, 'hex') code"""
    with mined_database(log, encoding, script) as inserts:
        rows = log.source.rows("select code, utf8_of(letter) from sample", database=encoding.lower())
    wanted = {"\\x" + code.hex(): bytes(utf8).decode() if utf8 else bytes(code).decode("ascii", "surrogateescape")
              for code, utf8 in rows}
    assert len(wanted) == len(characters(encoding))
    assert {line["new"]["code"]: line["new"]["letter"] for line in inserts} == wanted


def test_names_and_nested_text_are_converted(log):
    script = """create type ответ as enum ('да'); create table таблица (имя ответ[], документ jsonb);
                insert into таблица values ('{да}', '{"ключ": "я"}')"""
    with mined_database(log, "WIN1251", script) as (line,):
        assert (line["table"], line["new"]) == ("таблица", {"имя": "{да}", "документ": '{"ключ": "я"}'})


def test_sql_ascii_keeps_bytes_that_are_not_utf8(log):
    script = r"create table t (v text); insert into t values ('café'), (E'caf\351')"
    with mined_database(log, "SQL_ASCII", script) as lines:
        assert [line["new"]["v"] for line in lines] == ["café", "caf\udce9"]
