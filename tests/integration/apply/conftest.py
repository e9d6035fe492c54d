import itertools

import pytest

from harness import Cluster, Pipeline

NUMBERS = itertools.count(1)


@pytest.fixture(scope="module")
def servers(module_sandbox):
    return Cluster.source(module_sandbox), Cluster.target(module_sandbox, settings=["track_commit_timestamp = on"])


@pytest.fixture(scope="module")
def replicate(module_sandbox, servers):
    """Makes an instantiated pipeline between two new databases on the module's servers."""
    def make(schema, settings="", on_target="", live=False, create=""):
        source, target = servers
        database = f"app{next(NUMBERS)}"
        for server in servers:
            server.sql(f"create database {database} {create}")
        source.sql(schema, database)
        target.sql(on_target, database)
        pipeline = Pipeline(module_sandbox, source, target, name=database, live=live, database=database)
        pipeline.configure(settings)
        pipeline.set_up()
        return Replica(pipeline)
    return make


class Replica:
    """A pipeline, with short ways to reach its two databases."""

    def __init__(self, pipeline):
        self.pipeline, self.home = pipeline, pipeline.home
        self.catch_up, self.assert_equal = pipeline.catch_up, pipeline.assert_equal

    def on_source(self, script, **how):
        return self.pipeline.source.sql(script, self.pipeline.database, **how)

    def on_target(self, script, **how):
        return self.pipeline.target.sql(script, self.pipeline.database, **how)

    def target_rows(self, query):
        return self.pipeline.target.rows(query, database=self.pipeline.database)

    def target_session(self):
        return self.pipeline.target.session(self.pipeline.database)

    def status(self):
        return self.home.status()["applies"]["main"]

    def errors(self):
        return self.home.json("errors", "list", "main")
