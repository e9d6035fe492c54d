"""placer dictionary list and show, on a home."""

import pytest

from harness import Cluster, Pipeline, scn

SECRET = "md5" + "5ec2e7" * 5 + "00"


@pytest.fixture(scope="module")
def pipeline(module_sandbox):
    return Pipeline(module_sandbox, Cluster.source(module_sandbox))


@pytest.fixture(scope="module")
def moments(pipeline):
    """The SCN after each step."""
    source = pipeline.source
    source.sql("create table item(id int primary key, price int check (price > 0)); create table loose(n int)")
    source.sql(f"create role early password '{SECRET}'")
    assert "has no database" in pipeline.home.run("dictionary", "list", expect=1).stderr
    pipeline.set_up()
    found = []
    for step in ("", "begin; alter table item add a int; insert into item values (1); alter table item rename a to b;"
                 "create index by_b on item(b); commit", "alter table item rename to thing", "drop table loose"):
        found.append(source.sql(f"{step}; select pg_current_wal_insert_lsn() - 1"))
        source.value("select pg_logical_emit_message(true, 'step', '')")
    pipeline.catch_up()
    return [source.value("select %s::pg_lsn + 1", [found[0]]), *found[1:]]


def names(entries):
    return [entry["table"]["name"] for entry in entries]


def columns(entry):
    return [column["name"] for column in entry["table"]["columns"]]


def test_list_now_and_then(pipeline, moments):
    assert [names(pipeline.home.json("dictionary", "list", "--at", at)) for at in moments] == [
        ["item", "loose"], ["item", "loose"], ["loose", "thing"], ["thing"]]
    assert names(pipeline.home.json("dictionary", "list")) == ["thing"]
    printed = pipeline.home.run("dictionary", "list", "l*", "--at", moments[0]).stdout
    rows = [line.split() for line in printed.splitlines()]
    assert [row[:5] for row in rows] == [["DATABASE", "TABLE", "KIND", "COLUMNS", "IDENTITY"],
                                         ["app", "public.loose", "table", "1", "none"]]


def test_show_has_the_parts_of_that_moment(pipeline, moments):
    [early], [later] = (pipeline.home.json("dictionary", "show", "public.item", "--at", at) for at in moments[:2])
    assert (columns(early), "indexes" in early) == (["id", "price"], False)
    assert (columns(later), later["indexes"][0]["name"]) == (["id", "price", "b"], "by_b")
    assert early["until"] == later["since"] and scn(moments[0]) <= scn(later["since"]) <= scn(moments[1])
    text = pipeline.home.run("dictionary", "show", "thing").stdout
    assert "constraint item_price_check: CHECK ((price > 0))" in text and "index by_b: USING btree (b)" in text


def test_history_follows_a_table_through_its_names(pipeline, moments):
    versions = pipeline.home.json("dictionary", "show", "thing", "--history")
    assert [(entry["table"]["name"], columns(entry)[-1]) for entry in versions] == [
        ("item", "price"), ("item", "b"), ("thing", "b")]


def test_a_time_stands_for_an_scn(pipeline, moments):
    renamed = next(line for line in pipeline.home.json_lines("mine") if line["op"] == "ddl"
                   and (line["changes"][0]["after"] or {}).get("name") == "thing")
    assert names(pipeline.home.json("dictionary", "list", "--at", renamed["commit_time"])) == ["loose", "thing"]


def test_what_is_not_there_is_said(pipeline, moments):
    home = pipeline.home
    assert 'no table "item"' in home.run("dictionary", "show", "item", expect=1).stderr
    assert "the dictionary begins at" in home.run("dictionary", "list", "--at", "0/1", expect=1).stderr
    assert "has no database" in home.run("dictionary", "list", "other.*.*", expect=1).stderr
    home.run("dictionary", "list", "--at", "soon", expect=2)


def test_a_first_scn_drops_older_history(pipeline, moments):
    home = pipeline.home
    home.run("retention", "purge", "--first-scn", moments[2])
    assert names(home.json("dictionary", "list", "--history")) == ["loose", "thing"]
    assert names(home.json("dictionary", "list", "--at", moments[2])) == ["loose", "thing"]
    assert f"begins at {moments[2]}" in home.run("dictionary", "list", "--at", moments[1], expect=1).stderr


def test_roles_are_known_by_name_and_their_passwords_are_not_kept(pipeline, moments):
    home, position = pipeline.home, pipeline.source.value("select pg_current_wal_insert_lsn()")
    pipeline.source.sql(f"""checkpoint; create role late password '{SECRET}'; alter role early password '{SECRET}';
        alter role late valid until '2099-01-01'; vacuum full pg_authid; alter role early rename to "Early Bird";
        create table rights as select '"Early Bird"'::regrole as who, 'late=r*w/postgres'::aclitem as what""")
    pipeline.catch_up()
    assert [line["new"] for line in home.json_lines("mine", "--from", position) if line["op"] == "insert"] == [
        {"who": '"Early Bird"', "what": "late=r*w/postgres"}]
    holders = {path.relative_to(home.path).parts[0] for path in home.path.rglob("*")
               if path.is_file() and SECRET.encode() in path.read_bytes()}
    assert holders == {"logs"}


@pytest.mark.parametrize("count", [300, pytest.param(5000, marks=pytest.mark.slow)])
def test_the_map_grows_while_others_read(pipeline, moments, count):
    run = pipeline.home.start("run")
    pipeline.source.sql("".join(f"create table many{count}_{at}(id int primary key, v text);" for at in range(count)))
    pipeline.ship()
    seen = 0
    while seen < count:
        now = len(pipeline.home.json("dictionary", "list", f"many{count}_*"))
        assert now >= seen and run.poll() is None
        seen = now
    run.stop()
