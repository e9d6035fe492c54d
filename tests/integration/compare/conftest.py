import itertools

import pytest

from harness import Cluster, Pipeline

numbers = itertools.count()


@pytest.fixture(scope="module")
def servers(module_sandbox):
    return Cluster.source(module_sandbox), Cluster.target(module_sandbox)


class Copy(Pipeline):
    """A pipeline for a database of its own, on servers that others use too."""

    def write(self, script):
        return self.source.sql(script, self.database)

    def tamper(self, script):
        return self.target.sql(script, self.database)

    def compare(self, *words, expect=0):
        return self.home.json("compare", "main", *words, expect=expect)

    def differences(self, *words, expect=1):
        return sorted((table["name"], item["kind"], *item["key"].values())
                      for table in self.compare(*words, expect=expect)["tables"] for item in table.get("keys", []))


@pytest.fixture
def copy_of(module_sandbox, servers):
    """Makes a database with that script, and instantiates it."""
    def make(script, settings="", target_script="", target_options="", live=False):
        name = f"d{next(numbers)}"
        source, target = servers
        source.sql(f"create database {name}")
        target.sql(f"create database {name} template template0 {target_options}")
        copy = Copy(module_sandbox, source, target, name, live=live, database=name)
        copy.write(script)
        copy.tamper(target_script)
        copy.configure(settings)
        copy.set_up()
        return copy
    return make
