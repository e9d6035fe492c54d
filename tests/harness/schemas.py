"""Comparing the schemas of two servers."""

import re

from .cluster import Cluster


def schema_statements(server: Cluster, exact: bool = True) -> set[str]:
    """What pg_dump --schema-only gives, without placer's own objects."""
    dump = server.run("pg_dump", "--schema-only", "--exclude-schema=placer", "-d", server.conninfo).stdout
    text = "".join(f"{line}\n" for line in dump.splitlines() if not re.match(r"--|\\|$", line))
    if not exact:
        text = re.sub(r"CONSTRAINT \S+ NOT NULL", "NOT NULL", text)
    return {statement for statement in text.split(";\n") if "EVENT TRIGGER placer_" not in statement}


def assert_same_schema(source: Cluster, target: Cluster, exact: bool = True) -> None:
    """Only the DDL trigger carries the names that NOT NULL constraints have from 18 on, which `exact` compares."""
    wanted, found = schema_statements(source, exact), schema_statements(target, exact)
    assert wanted == found, "\n".join(["only on the source:", *sorted(wanted - found)[:8],
                                       "only on the target:", *sorted(found - wanted)[:8]])


def assert_sequences_ahead(source: Cluster, target: Cluster) -> None:
    """The target would hand out no value that the source has."""
    query = """select schemaname || '.' || sequencename, last_value * sign(increment_by) from pg_sequences
               where last_value is not null and not cycle and schemaname <> 'placer'"""
    found = dict(target.rows(query))
    behind = {name: (used, found.get(name)) for name, used in source.rows(query) if found.get(name, used - 1) < used}
    assert not behind, behind


def not_carried(target: Cluster) -> dict[str, str]:
    """The reason for each object."""
    return dict(target.rows("select object, reason from placer.not_carried"))
