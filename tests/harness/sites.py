"""Databases of one server that feed each other, through one home."""

import itertools

from .cluster import Cluster
from .pipeline import Pipeline
from .programs import section
from .sandbox import Sandbox

NUMBERS = itertools.count(1)


class Sites:
    """`schemas` gives each site's first SQL. An apply is named after its ends: "north_hub"."""

    def __init__(self, sandbox: Sandbox, server: Cluster, schemas: dict[str, str], live: bool = False) -> None:
        number = next(NUMBERS)
        self.server, self.databases = server, {site: f"{site}{number}" for site in schemas}
        self.sections: dict[str, str] = {}
        for site, schema in schemas.items():
            server.sql(f"create database {self.databases[site]}")
            self.sql(site, schema)
        self.pipeline = Pipeline(sandbox, server, name=f"sites{number}", live=live)
        self.home, self.catch_up = self.pipeline.home, self.pipeline.catch_up
        self.pipeline.shipper.run("build", *(f"--database={name}" for name in self.databases.values()))

    def configure(self, source: str, target: str, settings: str = "") -> None:
        self.sections[f"{source}_{target}"] = section(f"apply {source}_{target}", {
            "database": self.databases[source], "source": self.server.conninfo_for(self.databases[source]),
            "target": self.server.conninfo_for(self.databases[target])}) + settings + "\n"
        self.home.configure("".join(self.sections.values()))

    def link(self, source: str, target: str, *instantiate: str, settings: str = "") -> None:
        self.configure(source, target, settings)
        self.home.run("instantiate", f"{source}_{target}", *instantiate)

    def sql(self, site: str, script: str) -> str:
        return self.server.sql(script, self.databases[site])

    def rows(self, site: str, query: str) -> list[tuple]:
        return self.server.rows(query, database=self.databases[site])
