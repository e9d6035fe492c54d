import pytest

from harness import Cluster, Sshd
from harness.shipping import Site


@pytest.fixture(scope="module")
def sshd(module_sandbox):
    return Sshd(module_sandbox)


@pytest.fixture(scope="module")
def shared_source(module_sandbox):
    return Cluster.source(module_sandbox, settings=["autovacuum = off"])


@pytest.fixture
def make_site(module_sandbox, shared_source, sshd):
    """Ends what a test left running, since the next one shares the source."""
    started = len(module_sandbox.processes)
    yield lambda **settings: Site(shared_source, sshd, **settings)
    for process in module_sandbox.processes[started:]:
        process.kill_group()


@pytest.fixture
def site(make_site):
    return make_site()
