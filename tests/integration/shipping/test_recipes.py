"""The scripts of docs/retention.md, as they stand there."""

import re

from harness.servers import ROOT


def block_under(heading, language):
    part = (ROOT / "docs/retention.md").read_text().split(f"### {heading}\n")[1]
    return re.search(f"```{language}\n(.*?)```", part, re.DOTALL)[1]


def run_recipe(site, heading, **variables):
    """A shell function gives the shipper its configuration, in place of the file in /etc."""
    function = f'placer-ship() {{ command placer-ship "$@" -c {site.shipper.config}; }}\n'
    environment = {"PGHOST": site.source.sockets, "PGUSER": "postgres", **variables}
    return site.sandbox.run("bash", "-c", function + block_under(heading, "sh"),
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
