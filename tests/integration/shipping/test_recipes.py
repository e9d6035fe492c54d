"""The scripts of docs/retention.md, as they stand there."""

import re

import pytest

from harness import Cluster, Sshd
from harness.sandbox import USER
from harness.servers import ROOT
from harness.shipping import Site


def block_under(heading, language):
    part = (ROOT / "docs/retention.md").read_text().split(f"### {heading}\n")[1]
    return re.search(f"```{language}\n(.*?)```", part, re.DOTALL)[1]


def run_recipe(site, heading, expect=0, tools=None, **variables):
    """Each tool is given its configuration by a shell function, in place of the file in /etc."""
    tools = {"placer-ship": f'"$@" -c {site.shipper.config}', **(tools or {})}
    functions = "".join(f"{name}() {{ command {name} {words}; }}\n" for name, words in tools.items())
    environment = {"PGHOST": site.source.sockets, "PGUSER": "postgres", **variables}
    return site.sandbox.run("bash", "-c", functions + block_under(heading, "sh"), expect=expect,
                            env={name: str(value) for name, value in environment.items()})


def mine_all(site):
    site.shipper.run("run", "--once")
    site.home.run("run", "--once")


def test_a_plain_backup_script(site):
    unmined, = site.fill(1)
    run_recipe(site, "A plain backup script", BACKUP="monday")
    assert unmined in site.source.segments()
    site.fill(1)
    mine_all(site)
    run_recipe(site, "A plain backup script", BACKUP="tuesday")
    assert unmined not in site.source.segments()
    site.shipper.run("run", "--once")
    site.assert_all_captured()


def test_pg_archivecleanup(site):
    old, backed_up, mined = site.fill(3)
    mine_all(site)
    needed, newest = site.fill(2)
    for first, left in (backed_up, [backed_up, mined, needed, newest]), (newest, [needed, newest]):
        run_recipe(site, "pg_archivecleanup", ARCHIVE=site.source.archive, FIRST=first)
        assert site.source.segments() == left


@pytest.mark.slow
def test_pgbackrest_with_live_and_no_folder(sandbox):
    config = sandbox.root / "pgbackrest.conf"
    # Debian 12's pgBackRest knows no later server.
    source = Cluster.source(sandbox, version=15, settings=[
        f"archive_command = 'pgbackrest --config={config} --stanza=main archive-push %p'"])
    sandbox.write(config, f"""[global]
repo1-path={sandbox.folder("repository")}
lock-path={sandbox.folder("locks")}
log-level-file=off
compress-type=lz4
start-fast=y
expire-auto=n
[main]
pg1-path={source.data}
pg1-socket-path={source.sockets}
pg1-user=postgres
""")
    pgbackrest = "pgbackrest", f"--config={config}", "--stanza=main"
    sandbox.run(*pgbackrest, "stanza-create")
    command = block_under("pgBackRest", "ini").split(" = ")[1].strip().replace("pgbackrest", " ".join(pgbackrest[:2]))
    site = Site(source, Sshd(sandbox), live="on", archive_dir=None, restore_command=command)
    name, = site.fill(1)
    for _ in range(2):
        sandbox.run(*pgbackrest, "--type=full", "--exclude=base", "backup")
    assert not (source.data / "pg_wal" / name).exists()

    def expire(expect):
        run_recipe(site, "pgBackRest", expect, {"pgbackrest": f'--config={config} "$@"'}, FULLS=1)
        return bool(list((sandbox.root / "repository").rglob(f"{name}-*")))

    assert expire(expect=1)
    site.write()
    mine_all(site)
    assert not expire(expect=0)
    site.assert_all_captured()


@pytest.mark.slow
def test_barman(sandbox):
    store = sandbox.folder("barman")
    source = Cluster.source(sandbox, version=15, initdb=(),
                            settings=[f"archive_command = 'cp %p {store}/main/incoming/%f'"])
    config = sandbox.write("barman.conf", f"""[barman]
barman_home = {store}
barman_user = {USER.pw_name}
log_file = {sandbox.root}/barman.log
[main]
conninfo = {source.conninfo}
streaming_conninfo = {source.conninfo}
backup_method = postgres
immediate_checkpoint = true
archiver = on
path_prefix = {source.bin}
""")
    barman = "barman", "-c", config

    def archive():
        name = source.archive_all()
        sandbox.run(*barman, "archive-wal", "main")
        return name

    def back_up():
        sandbox.run(*barman, "backup", "main")
        archive()

    sandbox.run(*barman, "check", "main", expect=None)  # makes its folders
    archive()
    back_up()
    site = Site(source, Sshd(sandbox), archive_dir=None, restore_command=f"barman -c {config} get-wal main %f >%p")
    site.write()
    name = archive()
    back_up()

    def delete(expect):
        run_recipe(site, "Barman", expect, {"barman": f'-c {config} "$@"'}, BACKUPS=1)
        return bool(list(store.rglob(name)))

    assert delete(expect=1)
    mine_all(site)
    assert not delete(expect=0)
    site.assert_all_captured()
