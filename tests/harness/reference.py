"""PostgreSQL's own decoding, through test_decoding, in the shape of placer's JSON lines."""

import re
from typing import Any, Iterator

from .cluster import Cluster

Change = dict[str, Any]
ROW_OPERATIONS = ("insert", "update", "delete", "truncate")

_NAME = re.compile(r'"((?:[^"]|"")*)"|([\w$]+)')
_TYPE = re.compile(r'\[(?:"[^"]*"|[^"])*?\]:')
_VALUE = re.compile(r"B?'((?:[^']+|'')*+)'|(\S+)")
_WORDS = {"null": None, "true": "t", "false": "f"}


class _Line:
    def __init__(self, text: str) -> None:
        self.text, self.at = text, 0

    def accept(self, word: str) -> bool:
        found = self.text.startswith(word, self.at)
        self.at += len(word) * found
        return found

    def take(self, pattern: re.Pattern) -> re.Match:
        found = pattern.match(self.text, self.at)
        assert found, f"cannot read test_decoding's line from {self.text[self.at:self.at + 80]!r}"
        self.at = found.end()
        return found

    def name(self) -> str:
        quoted, bare = self.take(_NAME).groups()
        return bare or quoted.replace('""', '"')

    def tables(self) -> Iterator[tuple[str, str]]:
        while not self.accept(": "):
            self.accept(", ")
            schema = self.name()
            self.accept(".")
            yield schema, self.name()

    def row(self) -> tuple[dict[str, str | None], list[str]]:
        values: dict[str, str | None] = {}
        unchanged = []
        while not self.text.startswith((" new-tuple:", " (no-tuple-data)"), self.at) and self.accept(" "):
            column = self.name()
            self.take(_TYPE)
            quoted, bare = self.take(_VALUE).groups()
            if bare == "unchanged-toast-datum":
                unchanged.append(column)
            else:
                values[column] = _WORDS.get(bare, bare) if bare else quoted.replace("''", "'")
        return values, unchanged


def _changes_in(text: str) -> Iterator[Change]:
    line = _Line(text)
    line.accept("table ")
    tables = list(line.tables())
    operation = line.name().lower()
    line.accept(":")
    old: dict[str, str | None] = {}
    new: dict[str, str | None] = {}
    unchanged: list[str] = []
    if operation == "delete" or line.accept(" old-key:"):
        old, _ = line.row()
        line.accept(" new-tuple:")
    if operation in ("insert", "update"):
        new, unchanged = line.row()
    for schema, table in tables:
        yield {"op": operation, "schema": schema, "table": table, "old": old, "new": new, "unchanged": unchanged}


def start_reference(source: Cluster, database: str = "app") -> None:
    source.sql("select pg_create_logical_replication_slot(current_database(), 'test_decoding')", database)


def reference_changes(source: Cluster, database: str = "app") -> list[Change]:
    """Every row change and truncate since start_reference(), each with its top-level xid."""
    changes: list[Change] = []
    xid = 0
    for text, in source.rows("select data from pg_logical_slot_peek_changes(current_database(), null, null)",
                             database=database):
        if text.startswith("BEGIN "):
            xid = int(text.split()[1])
        elif text.startswith("table "):
            changes += ({"xid": xid, **change} for change in _changes_in(text))
    return changes


def comparable(line: Change) -> Change:
    """What test_decoding would say of one of placer's lines. It leaves the nulls of an old row out."""
    old = {column: value for column, value in (line.get("old") or {}).items() if value is not None}
    return {"xid": line["xid"], "op": line["op"], "schema": line["schema"], "table": line["table"], "old": old,
            "new": line.get("new") or {}, "unchanged": line.get("unchanged", [])}


def assert_same_changes(mined: list[Change], reference: list[Change]) -> None:
    """mined is all of placer's lines. It may know an unchanged value, from a full old row."""
    assert reference, "PostgreSQL decoded no change"
    rows = [line for line in mined if line["op"] in ROW_OPERATIONS]
    for index, (line, wanted) in enumerate(zip(rows, reference)):
        found = comparable(line)
        for column in wanted["unchanged"]:
            if column in found["new"] and column in wanted["old"] and found["new"][column] == wanted["old"][column]:
                found["new"] = {name: value for name, value in found["new"].items() if name != column}
                found["unchanged"] = [name for name in wanted["unchanged"] if name not in found["new"]]
        assert found == wanted, f"change {index}, at {line['scn']}:\n{_difference(found, wanted)}"
    assert len(rows) == len(reference), f"placer has {len(rows)} changes, and PostgreSQL {len(reference)}"


def _difference(found: Any, wanted: Any, path: str = "") -> str:
    if isinstance(found, dict) and isinstance(wanted, dict):
        return "".join(_difference(found.get(key, ...), wanted.get(key, ...), f"{path}/{key}")
                       for key in {**found, **wanted})
    return "" if found == wanted else f"{path}: placer {found!r:.300}, PostgreSQL {wanted!r:.300}\n"
