"""A home and a shipper for tests of shipping, several of which can share one source and one sshd."""

import itertools
import re
from pathlib import Path
from typing import Iterable

from .cluster import Cluster
from .programs import Home, Shipper
from .sshd import Sshd
from .waiting import scn, wait_for

SEGMENT_SIZE = 1 << 20
_NUMBERS = itertools.count(1)


class Site:
    """Has a table of its own, and a build from just after that was made."""

    def __init__(self, source: Cluster, sshd: Sshd, build: bool = True, **settings: object) -> None:
        self.name = f"site{next(_NUMBERS)}"
        self.source, self.sandbox, self.sshd = source, source.sandbox, sshd
        self.home = Home(self.sandbox, self.name)
        self.logs = self.home.path / "logs"
        self.address = self.home.listen(sshd)
        self.shipper = self.agent(source, "ship", **settings)
        self.written = 0
        source.sql(f"create table {self.name}(id int primary key, filler text)")
        if build:
            self.shipper.run("build")

    def agent(self, server: Cluster, name: str, **settings: object) -> Shipper:
        return Shipper(self.sandbox, server, self.address, f"{self.name}.{name}",
                       **{"rescan_interval": "200ms", "node_name": server.name, **settings})

    def set(self, **settings: object) -> None:
        self.shipper.source.update(settings)
        self.shipper.save()

    def write(self, rows: int = 10, server: Cluster | None = None, width: int = 1) -> None:
        """One transaction of the next ids. A row has `width` times 32 characters that do not compress well."""
        (server or self.source).sql(f"""
            insert into {self.name}
            select n, (select string_agg(md5((n * g)::text), '') from generate_series(1, {width}) g)
            from generate_series({self.written + 1}, {self.written + rows}) n""")
        self.written += rows

    def fill(self, segments: int, server: Cluster | None = None) -> list[str]:
        """Archives that many segments with a few rows in each, and returns their names."""
        names = []
        for _ in range(segments):
            self.write(server=server)
            names.append((server or self.source).archive_all())
        return names

    def private_archive(self, without: Iterable[str] = ()) -> Path:
        """Points the shipper at a copy of the archive, from the home's first log on, for the test to tamper with."""
        archive, first = self.sandbox.folder(f"{self.name}.archive"), self.oldest()
        for name in sorted(set(self.source.segments()) - set(without)):
            if name[8:] >= first[8:]:
                self.sandbox.write(archive / name, self.original(name))
        self.set(archive_dir=archive)
        return archive

    def original(self, name: str) -> bytes:
        assert self.source.archive
        return (self.source.archive / name).read_bytes()

    def oldest(self, *words: str) -> str:
        return self.shipper.run("retention", "oldest", *words).stdout.strip()

    def held(self) -> list[str]:
        return sorted(path.name for path in self.logs.iterdir() if re.fullmatch("[0-9A-F]{24}", path.name))

    def received(self) -> int:
        return scn(self.home.status()["received_scn"] or "0/0")

    def wait_until_received(self, server: Cluster | None = None) -> None:
        end = scn((server or self.source).value("select pg_current_wal_flush_lsn()"))
        wait_for(lambda: self.received() >= end, "the source's log to be received")

    def problem(self) -> str:
        """What the mining host shows of shipping."""
        return (self.home.status()["receive"].get("problem") or {}).get("message", "")

    def captured_ids(self) -> list[int]:
        """Captures what has arrived, and returns this site's ids in the queue's order."""
        self.home.run("run", "--once")
        lines = self.home.json_lines("mine", "--database", "app", "--include", f"public.{self.name}")
        return [int(line["new"]["id"]) for line in lines if line["op"] == "insert"]

    def assert_all_captured(self) -> None:
        assert self.captured_ids() == list(range(1, self.written + 1))
