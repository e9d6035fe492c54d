import codecs

import pytest

CLEAN = "[apply main]\ndatabase = app\ntarget = host=/nowhere dbname=app\ndelay = 90s\n[retention]\nmin_free = 2MB\n"


def read_back(home, contents):
    home.sandbox.write(home.path / "placer.conf", contents)
    status = home.json("status")
    return status["applies"]["main"]["delay_seconds"], status["disk"]["min_free_bytes"]


@pytest.mark.parametrize("typed", [
    CLEAN,
    CLEAN.replace("\n", "\r\n"),
    CLEAN.replace("\n", "\r"),
    codecs.BOM_UTF8 + CLEAN.encode(),
    CLEAN.replace("\n", "\r\n").encode("utf-16"),
    CLEAN.rstrip(),
    CLEAN.replace("apply", "Apply").replace("delay", "DELAY").replace("2MB", "2 mb"),
    CLEAN.replace("\n", "  \n\n\t").replace(" = ", "="),
    CLEAN.replace("90s", "'90s'").replace("2MB", '"2MB"').replace("[apply main]", '[ apply "main" ]'),
    CLEAN.replace("90s", "1.5min  # against mistakes"),
    CLEAN.replace(" = ", "\xa0=\xa0").replace("\n", "\xa0\n").replace("apply ", "apply\xa0"),
], ids=range(11))
def test_a_file_means_the_same_however_it_was_typed(home, typed):
    assert read_back(home, typed) == (90, 2 << 20)


@pytest.mark.parametrize("text, said", [
    (CLEAN.replace("delay", "dealy"), ["line 4", '"dealy"', '"delay"']),
    (CLEAN + "min_free = 3MB\n", ["line 7", "already set on line 6"]),
    (CLEAN.replace("retention", "retension"), ["line 5", "[retention]"]),
    (CLEAN.replace("90s", "soon"), ["line 4", "soon"]),
    (CLEAN.replace("database = app\n", ""), ["line 1", '"database"']),
    (CLEAN + "memory_limit = 1GB\n", ["line 7", "[capture]"]),
    (CLEAN + "[apply main]\n", ["line 7", "line 1"]),
    ("[apply ../up]\n", ["line 1", "needs a name"]),
    ("keep = 1h\n", ["line 1", "before any section"]),
    ("[monitor]\nlisten = everywhere\n", ["line 2", "127.0.0.1:9540"]),
    ("[capture]\nexclude = " + "x" * 20000, ["line 2", "longer than"]),
    ("[capture]\0\n", ["not a text file"]),
], ids=range(12))
def test_a_fault_is_named_with_its_line(home, text, said):
    home.configure(text)
    refusal = home.run("run", "--once", expect=2).stderr
    assert all(part in refusal for part in said), refusal
    if "\0" not in text:
        shown = [problem for problem in home.json("status")["problems"] if problem["kind"] == "settings"]
        assert len(shown) == 1 and all(part in f"{shown[0]['message']} {shown[0]['hint']}" for part in said), shown


def test_status_shows_every_section_beside_those_that_are_refused(home):
    home.configure("stray = 1\n[capture]\nexclude = ((\n[nonsense]\nkey = 1\n[kafka events]\nno equals sign\n" +
                   CLEAN.replace("main", "sound") + "[apply faulty]\ndelay = soon\ndatabase = app\n")
    status = home.json("status")
    assert [problem["subject"] for problem in status["problems"] if problem["kind"] == "settings"] == [
        "placer.conf", "capture", "kafka events", "apply faulty"]
    assert list(status["applies"]) == ["sound", "faulty"] and list(status["kafka"]) == ["events"]
    assert status["applies"]["sound"]["delay_seconds"] == 90 and status["disk"]["min_free_bytes"] == 2 << 20
    assert "apply faulty: " in home.run("status").stdout


def test_a_broken_line_is_not_repeated_since_it_may_hold_a_password(home):
    home.configure(CLEAN.replace("dbname=app", "password=sesame 'open"))
    assert "sesame" not in home.run("run", "--once", expect=2).stderr + home.run("status").stdout


def test_the_template_is_valid_with_every_line_switched_on(home):
    template = (home.path / "placer.conf").read_text()
    home.configure("".join(line[1:] for line in template.splitlines(True) if line[0] == "#" and line[1] != " "))
    status = home.json("status")
    assert [list(status[group]) for group in ("applies", "kafka", "propagations")] == [["main"], ["events"], ["west"]]
