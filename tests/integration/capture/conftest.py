import pytest

from harness import Cluster
from harness.capture import Captured


@pytest.fixture(scope="module")
def shared_source(module_sandbox):
    return Cluster.source(module_sandbox)


@pytest.fixture
def captured(sandbox, shared_source):
    return Captured(sandbox, shared_source)
