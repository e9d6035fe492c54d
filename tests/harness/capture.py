"""A pipeline with no target, whose queue is read through a subscriber."""

import itertools
from pathlib import Path
from typing import Any, Iterable

from .cluster import Cluster
from .pipeline import Pipeline
from .sandbox import Sandbox
from .waiting import scn, wait_for


class Captured(Pipeline):
    """Captures table item(id, note) of database app, which it makes anew."""

    names = (f"home{number}" for number in itertools.count())

    def __init__(self, sandbox: Sandbox, source: Cluster, settings: str = "", live: bool = False) -> None:
        super().__init__(sandbox, source, name=next(self.names), live=live)
        source.sql("""set lock_timeout = '5s'; drop table if exists item;
                      create table item(id int primary key, note text); alter table item replica identity full""")
        self.home.configure(settings)
        self.set_up()
        self.home.run("subscriber", "create", "reader")

    def insert(self, *ids: int, source: Cluster | None = None) -> None:
        """A transaction for each."""
        (source or self.source).sql("".join(f"insert into item values ({number});" for number in ids))

    def insert_in_own_log(self, *ids: int) -> str:
        """Returns the name of the archived log that has the commits."""
        self.insert(*ids)
        return self.source.archive_all()

    def changes(self, *words: object) -> list[Any]:
        return self.home.json_lines("poll", "reader", *words)

    def ids(self, *words: object) -> list[int]:
        return [int(change["new"]["id"]) for change in self.changes(*words)
                if change["op"] == "insert" and change["table"] == "item"]

    def wait_for_ids(self, ids: Iterable[int]) -> None:
        wanted = list(ids)
        wait_for(lambda: self.ids() == wanted, f"rows {wanted}")

    def position(self, member: str = "required_checkpoint_scn") -> int:
        return scn(self.home.status()[member] or "0/0")

    def follow(self, source: Cluster) -> None:
        """Points the shipper at another server."""
        self.source = source
        self.shipper.source.update(conninfo=source.conninfo, archive_dir=source.archive)
        self.shipper.save()

    def files(self, folder: str, pattern: str = "[0-9A-F]*") -> list[Path]:
        return sorted((self.home.path / folder).glob(pattern))


def wait_for_replay(primary: Cluster, standby: Cluster) -> None:
    flushed = primary.value("select pg_current_wal_flush_lsn()")
    wait_for(lambda: standby.value("select pg_last_wal_replay_lsn() >= %s", [flushed]), "the standby")


def cut_off(standby: Cluster) -> None:
    """The standby gets nothing more from its primary."""
    standby.sql("alter system set primary_conninfo = ''; select pg_reload_conf()")
    wait_for(lambda: not standby.value("select count(*) from pg_stat_wal_receiver"), "the WAL receiver to end")


def promote(standby: Cluster) -> None:
    standby.sql("select pg_promote(); checkpoint")
