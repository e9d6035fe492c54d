import json
import re
import subprocess
import sys

import pytest

from harness.sandbox import BUILD, ROOT


def test_init_makes_a_private_home(home):
    assert home.path.stat().st_mode & 0o777 == 0o700
    assert "#[apply main]" in (home.path / "placer.conf").read_text()


def test_init_keeps_existing_settings(home):
    home.configure("# mine\n")
    home.run("init")
    assert (home.path / "placer.conf").read_text() == "# mine\n"


def test_init_refuses_a_folder_in_other_use(sandbox):
    sandbox.write(sandbox.folder("letters") / "draft.txt", "")
    refusal = sandbox.run(sandbox.program("placer"), "init", "-D", "letters", expect=2)
    assert '"draft.txt"' in refusal.stderr


@pytest.mark.parametrize("program", ["placer", "placer-ship"])
def test_every_command_has_help_with_an_example(sandbox, program):
    path = sandbox.program(program)
    commands = json.loads(sandbox.run(path, "--help", "--json").stdout)["commands"]
    assert len(commands) > 5
    for command in commands:
        assert f"{program} {command['name']}" in command["example"]
        assert command["example"] in sandbox.run(path, *command["name"].split(), "--help").stdout
    assert re.fullmatch(rf"{program} \d+\.\d+\.\d+\n", sandbox.run(path, "--version").stdout)


@pytest.mark.parametrize("words, said", [
    (["stauts"], "status"),
    (["status", "--jsno"], "--json"),
    (["pause"], "NAME"),
    (["top", "--count", "many"], "many"),
    (["status", "extra"], "extra"),
])
def test_bad_usage_exits_2_and_says_what_was_meant(home, words, said):
    refusal = home.run(*words, expect=2)
    assert said in refusal.stderr and refusal.stdout == ""


def test_the_home_can_come_from_the_environment(home, sandbox):
    shown = sandbox.run(sandbox.program("placer"), "status", "--json", env={"PLACER_HOME": str(home.path)})
    assert json.loads(shown.stdout)["home"] == str(home.path)


def test_a_home_of_a_later_release_is_refused(home, sandbox):
    sandbox.write(home.path / "home.json", '{"format_version": 99, "id": "0"}')
    assert "version is 99" in home.run("status", expect=1).stderr


def test_the_command_reference_is_current():
    made = subprocess.run([sys.executable, ROOT / "appliance/packaging/reference.py", "markdown", BUILD / "placer",
                           BUILD / "placer-ship"], capture_output=True, text=True, check=True).stdout
    assert made == (ROOT / "docs/commands.md").read_text(), "run: make reference"
