"""The README's and the install guide's commands, as they are written there."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from harness.sandbox import AS_ROOT, BUILD, ROOT

GUIDE, BY_HAND = (ROOT / "docs/install.md").read_text().split("## By hand")
# A commit after the set-up must arrive too.
EXPECT_COPY = """
runuser -u postgres -- psql -Xq app -c 'UPDATE pgbench_branches SET bbalance = 4711'
{nudge}
for _ in $(seq 300); do
    [ "$(PGPASSWORD=SECRET psql -XAt -h report -U postgres app -c 'select bbalance from pgbench_branches')" != 4711 ] ||
        break
    sleep 0.1
done
runuser -u placer -- placer compare main
"""
needs_root = pytest.mark.skipif(not AS_ROOT, reason="a throw-away machine needs root")


def commands(text):
    return re.findall(r"^```sh\n(.*?)^```", text, re.MULTILINE | re.DOTALL)


def shell(script, folder=ROOT):
    environment = {name: value for name, value in os.environ.items() if not name.startswith("MAKE")}
    done = subprocess.run(["bash", "-ec", script], cwd=folder, env=environment, stdin=subprocess.DEVNULL, text=True,
                          stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    assert done.returncode == 0, done.stdout[-4000:]
    return done.stdout


def on_new_machine(folder, script):
    (folder / "scratch").mkdir(exist_ok=True)
    (folder / "files/script").write_text(script)
    return shell(f"unshare --mount --net --pid --fork --kill-child {ROOT}/tests/harness/new_machine.sh scratch files "
                 "script", folder)


def test_the_readme_starts_with_the_two_commands_and_the_demo_runs():
    demo, test = (line.split("#")[0].strip() for line in commands((ROOT / "README.md").read_text())[0].splitlines())
    assert test in (ROOT / ".ci/run").read_text()
    shown = shell(f"{demo} BUILD={BUILD.name} -o all")
    assert '"new":{"id":"1","customer_id":"7","total":"19.90"' in shown
    assert "(exit 1: keep it)" in shown and "(exit 0: it may go)" in shown
    folder = re.search(r"/tmp/placer-demo-\w+", shown)[0]
    assert not Path(folder).exists()
    assert folder not in shell("cat /proc/[0-9]*/cmdline 2>/dev/null | tr -cd '[:print:]'")


def test_every_link_in_the_manual_leads_somewhere_and_the_readme_lists_every_page():
    pages = [ROOT / name for name in shell("find README.md docs common shipper dict miner apply appliance tests "
                                           "-name '*.md'").split()]
    broken = []
    for page in pages:
        for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            linked = page.parent / path if path else page
            headings = re.findall(r"^#+ (.*)", linked.read_text(), re.MULTILINE) if anchor and linked.exists() else []
            anchors = [re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings]
            if not linked.exists() or (anchor and anchor not in anchors):
                broken.append(f"{page.relative_to(ROOT)}: {path}#{anchor}")
    assert broken == []
    readme = (ROOT / "README.md").read_text()
    assert [page.name for page in (ROOT / "docs").glob("*.md") if f"docs/{page.name}" not in readme] == []


def test_make_install_honours_prefix_and_destdir(tmp_path):
    shell(f"make install BUILD={BUILD.name} PREFIX=/opt/p DESTDIR={tmp_path}")
    prefix = tmp_path / "opt/p"
    assert shell(f"{prefix}/bin/placer-ship --version", "/").startswith("placer-ship ")
    unit = (prefix / "lib/systemd/system/placer@.service").read_text()
    assert "ExecStart=/opt/p/bin/placer run" in unit and "ProtectSystem=strict" in unit
    assert "retention check" in (prefix / "share/man/man1/placer-ship.1").read_text()
    completions = shell(f"""source {prefix}/share/bash-completion/completions/placer
        COMP_WORDS=(placer capture re) COMP_CWORD=2; _placer placer re capture; echo ${{COMPREPLY[*]}}
        COMP_WORDS=(placer resume main --u) COMP_CWORD=3; _placer placer --u main; echo ${{COMPREPLY[*]}}""")
    assert completions == "replace-source resume rewind\n--until\n"


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    (folder / "files").mkdir()
    shell(f"git clone -q file://{ROOT} clone", folder)
    return folder


@pytest.fixture(scope="module")
def packages(clone):
    shell("make deb", clone / "clone")
    for package in (clone / "clone/build").glob("*.deb"):
        shutil.copy(package, clone / "files")
    return clone


@pytest.mark.slow
@needs_root
def test_the_install_guide_works_from_the_packages(packages):
    shown = on_new_machine(packages, "".join(commands(GUIDE)) + EXPECT_COPY.format(nudge="") + """
        runuser -u postgres -- psql -XAt -c 'select usename, usesuper from pg_stat_replication natural join pg_user'
        placer setup --remove --source password=SECRET --via 'ssh db1 sudo sh'
        apt-get purge -y placer placer-ship""")
    assert "equal: 4 of 4 tables" in shown and "placer|f\n" in shown


@pytest.mark.slow
@needs_root
def test_the_steps_by_hand_work_from_the_packages(packages):
    once = "runuser -u postgres -- placer-ship switch; runuser -u placer -- placer run --once"
    shown = on_new_machine(packages, "".join(commands(GUIDE)[:2] + commands(BY_HAND)) + EXPECT_COPY.format(nudge=once))
    assert "equal: 4 of 4 tables" in shown


@pytest.mark.slow
@needs_root
def test_the_install_guide_works_after_make_install(clone):
    shell(f"make -j$(nproc) install DESTDIR={clone}/tree && tar -C ../tree -cf ../files/tree.tar .", clone / "clone")
    install = """tar -C / -xf tree.tar --no-overwrite-dir; export PATH=/usr/local/bin:$PATH
                 systemd-sysusers; systemd-tmpfiles --create placer.conf placer-ship.conf\n"""
    shown = on_new_machine(clone, install + "".join(commands(GUIDE)[1:]) + EXPECT_COPY.format(nudge=""))
    assert "equal: 4 of 4 tables" in shown
