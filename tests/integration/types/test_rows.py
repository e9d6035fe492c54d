"""How rows are stored: large values, columns that came or went, and values that have no text."""

import pytest

from harness import PG_VERSION

NOISE = "(select string_agg(md5(g::text), '') from generate_series(1, 3000) g)"


@pytest.fixture(scope="module", autouse=True)
def begun(log):
    log.source.sql("""create table aged (id int primary key, gone text, also_gone int8, kept int2);
                      alter table aged replica identity full;
                      insert into aged values (1, 'x', 2, 3)""")
    log.begin()


def changes(log, table):
    return [line for line in log.lines("--include", f"public.{table}") if line["op"] in ("insert", "update", "delete")]


@pytest.mark.parametrize("method", ["pglz", "lz4"])
def test_large_values_come_whole(log, method):
    if not log.source.value("select %s = any (enumvals) from pg_settings where name = 'default_toast_compression'",
                            [method]):
        pytest.skip("this server was built without it")
    log.source.sql(f"""
        create table {method} (id int primary key, inline text compression {method}, outside text compression {method},
                               plain text);
        alter table {method} alter plain set storage external;
        insert into {method} values (1, repeat('ab', 5000), repeat(left({NOISE}, 900), 2000), {NOISE});
        update {method} set id = 2""")
    (inline, outside, plain, *methods), = log.source.rows(
        f"select inline, outside, plain, pg_column_compression(inline), pg_column_compression(outside) from {method}")
    assert methods == [method, method]
    insert, update = changes(log, method)
    assert insert["new"] == {"id": "1", "inline": inline, "outside": outside, "plain": plain}
    assert (update["new"], update["unchanged"]) == ({"id": "2", "inline": inline}, ["outside", "plain"])


def test_a_compressed_field_inside_a_composite(log):
    log.source.sql("""create table inner_row (body text); insert into inner_row values (repeat('z', 9000));
                      create table outer_row (one inner_row, many inner_row[]);
                      insert into outer_row select r, array[r] from inner_row r""")
    assert changes(log, "outer_row")[0]["new"] == {"one": f"({'z' * 9000})", "many": f"{{({'z' * 9000})}}"}


def test_an_old_row_gets_later_defaults_and_loses_dropped_columns(log):
    log.source.sql("""alter table aged drop gone, drop also_gone, add late numeric default 1.50, add empty text,
                          add list text[] default '{a,NULL}', add long text default repeat('q', 5000);
                      alter table aged alter late set default 7;
                      delete from aged""")
    assert changes(log, "aged")[0]["old"] == {"id": "1", "kept": "3", "late": "1.50", "empty": None, "list": "{a,NULL}",
                                              "long": "q" * 5000}


def test_a_stored_composite_follows_its_altered_type(log):
    log.source.sql("""create type parcel as (gone text, kept int); create table post (p parcel);
                      insert into post values (('x', 1));
                      alter type parcel drop attribute gone, add attribute late date;
                      insert into post select * from post""")
    assert [change["new"]["p"] for change in changes(log, "post")] == ["(x,1)", "(1,)"]


def test_generated_columns(log):
    virtual = ", thrice int generated always as (q * 3) virtual" if PG_VERSION >= 18 else ""
    log.source.sql(f"""create table ticket (q int, twice int generated always as (q * 2) stored{virtual}, last int);
                       insert into ticket (q, last) values (4, 5)""")
    row = changes(log, "ticket")[0]["new"]
    assert (row["twice"], row.get("thrice"), row["last"]) == ("8", None, "5")


def test_the_widest_row(log):
    log.source.sql(f"""create table wide ({', '.join(f'c{number} int2' for number in range(1600))});
                       insert into wide (c0, c1599) values (1, 2)""")
    row = changes(log, "wide")[0]["new"]
    assert len(row) == 1600
    assert {name: value for name, value in row.items() if value} == {"c0": "1", "c1599": "2"}


def test_a_char_past_ascii(log):
    log.source.sql("""create table letter (c "char"); insert into letter values ((-23)::"char")""")
    assert changes(log, "letter")[0]["new"]["c"] == ("\\351" if PG_VERSION >= 15 else "\udce9")


def test_a_type_with_no_decoder_stops_only_its_readers(log):
    log.source.sql("""create extension isn; create table book (id int, codes isbn[]); create table shelf (id int);
                      insert into book values (1, '{978-0-393-04002-9}'); insert into shelf values (2)""")
    assert changes(log, "shelf")[0]["new"] == {"id": "2"}
    refusal = log.mine("--include", "public.book", expect=1).stderr
    assert "book" in refusal and '"codes"' in refusal and "isbn" in refusal


def test_nesting_past_the_limit_is_refused_by_name(log):
    script, value = "create type level0 as (n int);", "row(1)::level0"
    for level in range(1, 70):
        script += f"create type level{level} as (below level{level - 1});"
        value = f"row({value})::level{level}"
    log.source.sql(f"{script} create table deep (v level69); insert into deep values ({value})")
    assert 'column "v": a value of type "level69" is nested more than 64' in log.mine("--include", "public.deep",
                                                                                      expect=1).stderr
