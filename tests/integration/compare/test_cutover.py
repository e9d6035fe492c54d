import pytest

from harness import Cluster, Pipeline


def lacks(copy, *words):
    return sorted(lack["object"] for lack in copy.home.json("cutover", "main", *words, expect=1)["lacks"])


def test_a_cutover_sets_sequences_and_ends_the_apply(copy_of):
    copy = copy_of("create table t(id serial primary key); create unlogged table cache(id serial)",
                   "exclude = public.cache")
    processes = copy.start()
    writer = copy.source.session(copy.database)
    writer.execute("begin; insert into t default values; select pg_backend_pid()")
    assert lacks(copy) == [f"the work of process {writer.fetchone()[0]}"]
    writer.execute("commit; select setval('t_id_seq', 500)")
    report = copy.home.json("cutover", "main")
    assert (report["ready"], report["ended"]) == (True, True)
    copy.wait_for_state("stopped")
    assert copy.tamper("select count(*), nextval('t_id_seq') > 500 from t") == "1|t"
    assert copy.tamper(f"select pg_current_wal_lsn() >= '{report['reverse_scn']}'") == "t"
    for process in processes:
        process.stop()
    assert "has been cut over" in copy.home.run("compare", "main", "--converge", expect=1).stderr
    copy.write("insert into t default values")
    copy.catch_up()
    assert copy.tamper("select count(*) from t") == "1"


def test_whatever_was_not_carried_is_listed(copy_of):
    copy = copy_of("""create table t(id int primary key); create table u(id serial); grant select (id) on u to public;
                      create function f(int) returns int language sql return 1""", "on_error = queue")
    assert "has everything" in copy.home.run("cutover", "main", "--check").stdout
    settings = (copy.home.path / "placer.conf").read_text()
    copy.home.configure(settings.replace(str(copy.source.sockets), str(copy.target.sockets)))
    assert "whose logs this home receives" in copy.home.run("cutover", "main", expect=2).stderr
    copy.home.configure(settings)
    copy.write("insert into u default values")
    assert lacks(copy, "--check") == ["rows of public.u"]
    copy.tamper("insert into t values (1)")
    copy.write("""insert into t values (1); create unlogged table cache(n int); select lo_create(0);
        grant select on t to public; grant usage on u_id_seq to public; create role keeper;
        alter table u owner to keeper; revoke execute on function f from public; create view v as select 1""")
    copy.catch_up(expect=None)
    found = lacks(copy)
    assert found[:-1] == ["1 of the source's transactions", "large objects", "the content of table public.cache",
                          "the grants of public.f(integer)", "the grants of public.t", "the grants of public.u_id_seq",
                          "the owner of public.u", "the owner of public.u_id_seq"] and "public.v" in found[-1]
    assert "lacks the grants of public.t: the source has SELECT to public, and the target none" in copy.home.run(
        "cutover", "main", "--check", "--force", expect=1).stdout
    assert copy.home.json("cutover", "main", "--force")["ended"]


@pytest.mark.slow
def test_a_reverse_feed_gets_only_what_the_target_did_itself(sandbox, source):
    target = Cluster.source(sandbox, "target")
    source.sql("create table t(id serial primary key, v text); insert into t(v) values ('loaded')")
    forward, back = Pipeline(sandbox, source, target), Pipeline(sandbox, target, source, "back")
    forward.set_up()
    back.shipper.run("build")
    source.sql("insert into t(v) values ('applied')")
    forward.catch_up()
    start = forward.home.json("cutover", "main")["reverse_scn"]
    target.sql("insert into t(v) values ('own')")
    back.home.run("instantiate", "main", "--no-copy", "--at", start)
    back.catch_up()
    back.assert_equal()
