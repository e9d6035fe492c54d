import itertools

import pytest

from harness import Cluster, Pipeline

NUMBERS = itertools.count(1)


@pytest.fixture(scope="module")
def servers(module_sandbox):
    return Cluster.source(module_sandbox), Cluster.target(module_sandbox)


@pytest.fixture
def feed(module_sandbox, servers):
    """A pipeline with a home of its own, between emptied databases on servers that the module shares."""
    for server in servers:
        server.sql("drop database app with (force); create database app", database="postgres")
    return Pipeline(module_sandbox, *servers, name=f"home{next(NUMBERS)}")
