import json
import os
import signal

import pytest

from harness import Cluster, Sshd, wait_for

PASSWORD = "it's a \\secret: $(x)"
QUOTED = "'" + PASSWORD.replace("\\", "\\\\").replace("'", "\\'") + "'"


class Site:
    """Two servers that ask every role but postgres for a password, and an sshd with no keys yet."""

    def __init__(self, sandbox):
        self.sandbox, self.home, self.ship_dir = sandbox, sandbox.root / "my home", sandbox.root / "ship"
        self.source, self.target, self.sshd = Cluster.source(sandbox), Cluster.target(sandbox), Sshd(sandbox)
        self.other_key = "# somebody else's key\n"
        sandbox.write(self.sshd.authorized_keys, self.other_key)
        sandbox.program("placer-ship")
        sandbox.on_exit(self.stop_daemons)
        for server in self.source, self.target:
            sandbox.write(server.data / "pg_hba.conf", "local all postgres trust\nlocal all all scram-sha-256\n"
                                                       "local replication all scram-sha-256\n")
            server.sql(f"create role admin login superuser password $p${PASSWORD}$p$; select pg_reload_conf()")
        self.source.sql("create table t(id serial primary key); insert into t select from generate_series(1, 100)")

    def stop_daemons(self):
        ship_pid = self.ship_dir / "state/setup.pid"
        pids = [self.home.exists() and self.status()["pid"], ship_pid.exists() and int(ship_pid.read_text())]
        for pid in filter(None, pids):
            os.kill(pid, signal.SIGKILL)

    def placer(self, *words, **how):
        return self.sandbox.run(self.sandbox.program("placer"), *words, "-D", self.home, **how)

    def status(self):
        return json.loads(self.placer("status", "--json").stdout)

    def login(self, server, user="admin"):
        return f"{server.conninfo_for(user=user)} password={QUOTED}"

    def setup(self, *words, user="admin", **how):
        return self.placer("setup", "--source", self.login(self.source, user), "--target", self.login(self.target),
                           "--port", self.sshd.port, "--authorized-keys", self.sshd.authorized_keys,
                           "--ship-dir", self.ship_dir, *words, **how)

    def assert_replicating(self):
        self.source.sql("insert into t default values")
        wait_for(lambda: self.source.contents() == self.target.contents(), "equal tables")

    def assert_untouched(self):
        assert not self.home.exists() and not list(self.ship_dir.glob("*"))
        assert self.sshd.authorized_keys.read_text() == self.other_key
        assert self.source.value("select count(*) from pg_roles where rolname = 'placer'") == 0
        assert self.target.value("select count(*) from pg_namespace where nspname = 'placer'") == 0


@pytest.fixture
def site(sandbox):
    return Site(sandbox)


def test_one_step_to_a_running_copy_and_back(site):
    done = site.setup("--via", "sh")
    site.assert_replicating()
    assert site.source.rows("select usename, usesuper from pg_stat_replication join pg_user using (usename)") == \
        [("placer", False)]
    assert site.sshd.authorized_keys.read_text().startswith(site.other_key + 'restrict,command="')
    holders = [path.name for folder in (site.home, site.ship_dir) for path in folder.rglob("*")
               if path.is_file() and path.stat().st_size < 100_000 and b"secret" in path.read_bytes()]
    assert holders == ["target.pgpass"] and "secret" not in done.stdout + done.stderr
    assert not list(site.home.rglob("id_ed25519"))
    site.placer("doctor")
    site.sandbox.run("placer-ship", "doctor", "-c", site.ship_dir / "ship.conf")

    assert "--remove" in site.placer("setup", "--rollback", expect=2).stderr
    assert "already has a set-up" in site.setup(expect=2).stderr
    site.placer("setup", "--remove", "--via", "sh", "--source", site.login(site.source))
    site.assert_untouched()
    assert site.target.value("select count(*) from t") == 101


def test_it_prints_one_command_for_production_and_resumes(site):
    site.source.sql(f"create role copier login password $p${PASSWORD}$p$")
    waiting = site.setup(user="copier", expect=1)
    assert waiting.stdout == f"sudo cat '{site.home}/setup/production.sh' | sudo sh\n"
    assert "--resume" in waiting.stderr
    site.sandbox.run("sh", "-c", waiting.stdout.replace("sudo ", ""), env={"PGUSER": "postgres"})
    assert site.placer("setup", "--resume").stdout == ""
    site.assert_replicating()


def test_rollback_undoes_a_failed_load(site):
    site.source.sql("create table u(id int primary key); insert into u values (1)")
    site.target.sql("create table u(id int primary key check (id > 1))")
    site.setup("--via", "sh", expect=1)
    site.placer("setup", "--rollback", "--via", "sh")
    site.assert_untouched()
    assert list(site.target.contents()) == ["u"]


def test_script_prints_every_step_does_none_and_works_when_run(site):
    script = site.setup("--script", "--via", "sh").stdout
    site.assert_untouched()
    assert "secret" not in script
    site.sandbox.run("sh", site.sandbox.write("setup.sh", script),
                     env={"SOURCE_PASSWORD": PASSWORD, "TARGET_PASSWORD": PASSWORD})
    site.assert_replicating()


def test_what_cannot_work_is_refused_before_anything_changes(site):
    site.source.sql("alter system set archive_command = 'true'; select pg_reload_conf()")
    assert "--archive-dir" in site.setup(expect=2).stderr
    assert "already has a role" in site.setup("--role", "postgres", expect=2).stderr
    assert "column" in site.setup("--include", "public.t where", expect=2).stderr
    swapped = site.placer("setup", "--source", site.target.conninfo, "--target", site.source.conninfo, expect=1)
    assert "wal_level = logical" in swapped.stderr
    site.assert_untouched()


@pytest.mark.parametrize("command, setting", [
    ("test ! -f /srv/wal/%f && cp %p /srv/wal/%f", "archive_dir = /srv/wal"),
    ('gzip <%p >"/srv/wal/%f.gz"', "archive_dir = /srv/wal"),
    ("pgbackrest --stanza=main archive-push %p", "restore_command = pgbackrest --stanza=main archive-get %f %p"),
    ('envdir /etc/wal-g wal-g wal-push "%p"', 'restore_command = envdir /etc/wal-g wal-g wal-fetch %f "%p"'),
], ids=range(4))
def test_the_archive_is_found_from_archive_command(module_sandbox, servers, command, setting):
    source, target = servers
    source.session().execute("alter system set archive_command = %s", [command])
    source.sql("select pg_reload_conf()")
    wait_for(lambda: source.value("show archive_command") == command, "the reload")
    script = module_sandbox.run(module_sandbox.program("placer"), "setup", "--script", "-D", "home",
                                "--source", source.conninfo, "--target", target.conninfo).stdout
    assert f"\n{setting}\n" in script


@pytest.fixture(scope="module")
def servers(module_sandbox):
    # Archiving is never due here, so none of those commands is run.
    return Cluster.source(module_sandbox, initdb=()), Cluster.target(module_sandbox)
