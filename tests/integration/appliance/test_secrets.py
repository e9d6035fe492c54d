"""What a connection string keeps secret reaches no command line, log or report."""

import json
import os

import pytest

from harness import Cluster, Pipeline, free_port
from harness.programs import section

PASSWORD, PASSPHRASE = "hush-password", "hush = it's #1"
QUOTED_PASSPHRASE = "'" + PASSPHRASE.replace("'", "\\'") + "'"


@pytest.fixture(scope="module")
def site(module_sandbox):
    """A source that wants both a password and a certificate, whose key has a passphrase."""
    sandbox, port = module_sandbox, free_port()
    source = Cluster.source(sandbox)
    pipeline = Pipeline(sandbox, source, Cluster.target(sandbox))
    source.sql(f"""create role copier login superuser password '{PASSWORD}';
                   create table t(id int primary key); insert into t values (1)""")
    pipeline.shipper.run("build")
    sandbox.run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                "-subj", "/CN=copier", "-passout", f"pass:{PASSPHRASE}", "-keyout", "locked.key", "-out", "copier.crt")
    sandbox.run("openssl", "pkey", "-in", "locked.key", "-passin", f"pass:{PASSPHRASE}", "-out", "open.key")
    sandbox.write(source.data / "pg_hba.conf", "local all all trust\n"
                                               "hostssl all all 127.0.0.1/32 scram-sha-256 clientcert=verify-ca\n")
    source.stop()
    source.start(["listen_addresses = '127.0.0.1'", f"port = {port}", "ssl = on", "ssl_key_file = '../open.key'",
                  "ssl_cert_file = '../copier.crt'", "ssl_ca_file = '../copier.crt'"])
    source.conninfo_for = lambda database="app", user="postgres": \
        f"host={source.sockets} port={port} dbname={database} user={user}"
    pipeline.login = {"host": "127.0.0.1", "port": port, "dbname": "app", "user": "copier",
                      "sslcert": sandbox.root / "copier.crt", "sslkey": sandbox.root / "locked.key"}
    os.chmod(sandbox.write("pg_dump", f'#!/bin/sh\necho "$@" >{sandbox.root}/words\nexec {source.bin}/pg_dump "$@"\n'),
             0o700)
    return pipeline


def conninfo(site, **changes):
    return " ".join(f"{key}={value}" for key, value in {**site.login, **changes}.items())


def dump_with(site, source, **how):
    """Returns pg_dump's command line."""
    site.home.configure(section("apply main", {"database": "app", "source": source,
                                               "target": f"{site.target.conninfo} port=5432"}))
    done = site.home.run("instantiate", "main", "--reload", "--yes", "--pg-dump", site.sandbox.root / "pg_dump", **how)
    assert site.target.rows("select id from t") == [(1,)]
    words = (site.sandbox.root / "words").read_text()
    assert "--snapshot" in words and "hush" not in words + done.stderr + json.dumps(site.home.status())
    return words


def test_pg_dump_gets_its_secrets_unseen_and_the_same_time_limits(site):
    words = dump_with(site, conninfo(site, password=PASSWORD, sslpassword=QUOTED_PASSPHRASE))
    assert "tcp_user_timeout=30000" in words and "keepalives_idle=15" in words


def test_pg_dump_gets_what_a_service_sets_too(site):
    site.sandbox.write(".pg_service.conf", "[production]\npassword=stale\n" + conninfo(site).replace(" ", "\n") + "\n")
    dump_with(site, f"service=production password={PASSWORD} sslpassword={QUOTED_PASSPHRASE}")
    dump_with(site, f"password={PASSWORD} sslkey={site.sandbox.root}/open.key", env={"PGSERVICE": "production"})


def test_doctor_moves_a_passphrase_to_a_service(site):
    def doctor(source):
        dump_with(site, source, env={"PGPASSWORD": PASSWORD})
        return site.home.run("doctor", expect=None, env={"PGPASSWORD": PASSWORD}).stdout
    said = doctor(conninfo(site, sslpassword=QUOTED_PASSPHRASE))
    assert "sets sslpassword" in said and ".pg_service.conf" in said and "hush" not in said
    site.sandbox.write(".pg_service.conf", f"[locked]\nsslpassword={PASSPHRASE}\n")
    assert "sslpassword" not in doctor(conninfo(site, service="locked"))


def test_setup_puts_no_passphrase_in_a_script(site):
    def setup(source, **how):
        return site.sandbox.run(site.sandbox.program("placer"), "setup", "--script", "-D", "new", "--source", source,
                                "--target", site.target.conninfo, **how)
    refused = setup(conninfo(site, password=PASSWORD, sslpassword=QUOTED_PASSPHRASE), expect=2)
    assert "openssl pkey" in refused.stderr and "hush" not in refused.stdout + refused.stderr
    assert "hush" not in setup(conninfo(site, password=PASSWORD, sslkey=site.sandbox.root / "open.key")).stdout


@pytest.mark.parametrize("target", [
    "postgresql://me:so@hush@localhost/app", "postgresql://localhost:hush/x@localhost/app",
    "host=/nowhere user= password=hush", "host= sslpassword=hush", "password=so hush"])
def test_a_password_in_the_wrong_place_is_not_repeated(site, target):
    site.home.configure(section("apply main", {"database": "app", "target": target}))
    said = site.home.run("run", "--once", expect=2).stderr
    assert "malformed" in said and "hush" not in said


def test_the_shippers_doctor_finds_a_passphrase_that_all_can_read(site):
    site.shipper.source["conninfo"] = conninfo(site, sslpassword=QUOTED_PASSPHRASE)
    site.shipper.save()
    for mode, found in (0o644, True), (0o600, False):
        site.shipper.config.chmod(mode)
        said = site.shipper.run("doctor", expect=None, env={"PGPASSWORD": PASSWORD}).stdout
        assert ("the password in" in said) == found and "hush" not in said
