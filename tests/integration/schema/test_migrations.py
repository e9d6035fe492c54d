"""Years of migrations reach the target, so that its rows and pg_dump's schema equal the source's."""

from pathlib import Path

import pytest

from harness import Cluster, Pipeline
from harness.schemas import assert_same_schema, assert_sequences_ahead, not_carried

HERE = Path(__file__).parent
MIGRATIONS = sorted((HERE / "migrations").glob("*.sql"))
APPLICATIONS = sorted((HERE / "applications").glob("*.sql"))


def halves(paths):
    """The SQL for before the first load, and for after it."""
    return zip(*(path.read_text().split("-- capture starts here") for path in paths))


def in_one_transaction(script):
    return f"begin;\n{script}\ncommit;"


def assert_whole(pipeline, exact=True):
    pipeline.assert_equal()
    assert not_carried(pipeline.target) == {}
    assert_sequences_ahead(pipeline.source, pipeline.target)
    pipeline.home.run("cutover", "main", "--yes", "--force")
    assert_same_schema(pipeline.source, pipeline.target, exact)


@pytest.mark.parametrize("shape", [pytest.param(str, id="one by one", marks=pytest.mark.slow),
                                   pytest.param(in_one_transaction, id="net effect")])
def test_the_dictionary_alone_carries_structure(pipeline, shape):
    pipeline.set_up()
    for path in MIGRATIONS:
        pipeline.source.sql(shape(path.read_text()))
    pipeline.catch_up()
    assert_whole(pipeline, exact=False)


def test_the_trigger_carries_whole_schemas(pipeline):
    before, after = halves(APPLICATIONS)
    pipeline.shipper.run("ddl-trigger", "install")
    for script in before:
        pipeline.source.sql(script)
    pipeline.set_up()
    for script in *after, *(path.read_text() for path in MIGRATIONS):
        pipeline.source.sql(script)
    pipeline.catch_up()
    assert_whole(pipeline)
    counts = "table article_counts order by 1"
    assert pipeline.target.rows(counts) == pipeline.source.rows(counts)
    assert pipeline.target.value("select relispopulated from pg_class where relname = 'later'") is False


@pytest.mark.slow
def test_without_the_trigger_rows_still_arrive_and_the_rest_is_listed(pipeline):
    before, after = halves(APPLICATIONS)
    for script in before:
        pipeline.source.sql(script)
    pipeline.set_up()
    for script in after:
        pipeline.source.sql(script)
    pipeline.catch_up()
    # The partitioned table whose key calls a function is a plain, empty one on the target.
    pipeline.target.sql("drop table billing.entry")
    pipeline.assert_equal()
    listed = {note["object"] for note in pipeline.home.status()["applies"]["main"]["not_carried"]}
    assert listed >= {"view public.admins", "function public.touch()", "trigger touch on public.articles",
                      "index public.index_posts_on_slug", "the expression of column public.articles.slug",
                      "the partition key of table billing.entry", "materialized view public.article_counts"}


def test_the_first_load_makes_the_same_schema(sandbox, source):
    for path in *APPLICATIONS, *MIGRATIONS:
        source.sql(path.read_text())
    pipeline = Pipeline(sandbox, source, Cluster.target(sandbox))
    pipeline.set_up()
    assert_whole(pipeline)
