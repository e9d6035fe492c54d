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
