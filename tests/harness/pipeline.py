"""The whole path: a source, a shipper, an sshd, a home, and an apply named main."""

from .cluster import Cluster
from .programs import Home, Shipper, section
from .sandbox import Process, Sandbox
from .sshd import Sshd
from .waiting import wait_for


class Pipeline:
    def __init__(self, sandbox: Sandbox, source: Cluster, target: Cluster | None = None, name: str = "home",
                 live: bool = False, database: str = "app") -> None:
        self.sandbox, self.source, self.target, self.database = sandbox, source, target, database
        self.home = Home(sandbox, name)
        self.sshd = Sshd(sandbox, f"{name}.sshd")
        self.address = self.home.listen(self.sshd)
        self.shipper = Shipper(sandbox, source, self.address, f"{name}.ship", live="on" if live else "off",
                               conninfo=source.conninfo_for(database))
        if target:
            self.configure()

    def configure(self, more: str = "") -> None:
        """Writes [apply main], followed by more of its lines or by other sections."""
        assert self.target
        self.home.configure(section("apply main", {
            "database": self.database, "source": self.source.conninfo_for(self.database),
            "target": self.target.conninfo_for(self.database)}) + more + "\n")

    def set_up(self) -> None:
        self.shipper.run("build")
        if self.target:
            self.home.run("instantiate", "main")

    def ship(self) -> None:
        self.source.archive_all()
        self.shipper.run("run", "--once")

    def catch_up(self, expect: int | None = 0) -> str:
        """Ships, captures and applies all that is committed. Returns placer's log."""
        self.ship()
        return self.home.run("run", "--once", expect=expect).stderr

    def start(self) -> tuple[Process, Process]:
        """The shipper and placer, in the background."""
        return self.shipper.start("run"), self.home.start("run")

    def wait_for_state(self, state: str, name: str = "main") -> None:
        wait_for(lambda: self.home.status()["applies"][name]["state"] == state, f"apply {name} to be {state}")

    def wait_until_equal(self) -> None:
        target = self.target
        assert target
        wait_for(lambda: self.source.contents(self.database) == target.contents(self.database), "equal tables")

    def assert_equal(self) -> None:
        assert self.target
        wanted, found = self.source.contents(self.database), self.target.contents(self.database)
        assert wanted, "the source has no tables"
        assert sorted(found) == sorted(wanted), f"the target has {sorted(found)}, the source {sorted(wanted)}"
        for table, rows in wanted.items():
            assert found[table] == rows, (
                f"{table} has {len(rows) - 1} rows on the source and {len(found[table]) - 1} on the target\n"
                f"only on the source: {str(sorted(set(rows) - set(found[table]))[:3])[:1500]}\n"
                f"only on the target: {str(sorted(set(found[table]) - set(rows))[:3])[:1500]}")
