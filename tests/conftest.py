import pytest

from harness import Cluster, Home, Pipeline, Sandbox


@pytest.fixture
def sandbox():
    with Sandbox() as made:
        yield made


@pytest.fixture(scope="module")
def module_sandbox():
    with Sandbox() as made:
        yield made


@pytest.fixture
def source(sandbox):
    return Cluster.source(sandbox)


@pytest.fixture
def target(sandbox):
    return Cluster.target(sandbox)


@pytest.fixture
def home(sandbox):
    return Home(sandbox)


@pytest.fixture
def pipeline(sandbox, source, target):
    return Pipeline(sandbox, source, target)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item, call):
    """A failure shows the end of every background program's log."""
    report = (yield).get_result()
    if report.failed:
        for name in "sandbox", "module_sandbox":
            used = getattr(item, "funcargs", {}).get(name)
            if used and used.root.exists():
                report.sections.append((f"logs of {name}", used.log_tails()))
