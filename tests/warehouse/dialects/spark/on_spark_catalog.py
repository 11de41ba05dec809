"""Every view and every question gives the same rows on Spark as on DuckDB."""

import shlex
import shutil

import pytest

from tests.warehouse.dialects.spark.same import assert_same
from warehouse import Warehouse
from warehouse.ask.answers import ask
from warehouse.engine import kept
from warehouse.sqlfiles.definitions import views
from warehouse.sqlfiles.includes import placeholders
from warehouse.sqlfiles.questions import saved_queries

# Examples that are about data which `fill` does not have, or that keep Spark busy for minutes.
INSTEAD = {"stale_data": ["days=0"], "next_runs": ["budget_gpu_hours=20 model=llama3-8b method=full"]}
CASES = [
    pytest.param(name, dict(pair.split("=", 1) for pair in shlex.split(example)), id=f"{name} {example}")
    for name, query in saved_queries().items()
    for example in INSTEAD.get(name) or query.field("example") or [""]
]


@pytest.mark.parametrize("view", views())
def test_view(on_duckdb, on_spark, view):
    expected = on_duckdb.select(f"FROM {view}")
    assert len(expected), "add rows for this view to tests/warehouse/dialects/spark/data.py"
    # By its name, a kept view would give Spark the rows that DuckDB computed.
    sql = views()[view].sql if views()[view].field("kept") else f"FROM {view}"
    assert_same(expected, on_spark.select(sql), in_order=False)


@pytest.mark.parametrize(("name", "params"), CASES)
def test_question(on_duckdb, on_spark, name, params):
    expected = ask(on_duckdb, name, params)
    assert len(expected.rows), "add rows for this question to tests/warehouse/dialects/spark/data.py"
    found = ask(on_spark, name, params)
    assert_same(expected.rows, found.rows)
    assert found.notes == expected.notes


def test_a_large_warehouse_reads_kept_rows_and_computes_those_that_it_lacks(filled, tmp_path, monkeypatch):
    monkeypatch.setattr("warehouse.dialects.spark.session._MOST_SMALL_ROWS", 0)
    copy = Warehouse(shutil.copytree(filled.path, tmp_path / "a copy [1]", symlinks=True))
    large = Warehouse(copy.path, engine="spark", spark_address="local[1]")
    cache, sql = (
        copy.path / kept.FOLDER,
        "SELECT run_id, measured_at, mfu_pct, settings FROM run_metrics ORDER BY 1",
    )
    with copy.session() as on_duckdb, large.session() as on_spark:
        for each in (sql, "SELECT config_id, traits FROM _measured_jobs ORDER BY 1"):
            assert_same(on_duckdb.select(each), on_spark.select(each))
        assert list(cache.glob("*/*.spark")) == []
        # As a write does.
        kept.clear(copy.path)
        assert_same(on_duckdb.select(sql), on_spark.select(sql))
    assert [path.name for path in cache.glob("*/*")] == ["run_metrics.spark"]


# A question's examples share this SQL, so one of them is enough.
@pytest.mark.parametrize(
    ("name", "params"),
    list({case.values[0]: case for case in CASES if saved_queries()[case.values[0]].empty_sql}.values()),
)
def test_reasons_for_no_rows(on_duckdb, on_spark, name, params):
    query = saved_queries()[name]
    values = {key: value for key, value in query.bind(params).items() if key in placeholders(query.empty_sql)}
    sql = query.typed(query.empty_sql)
    assert on_spark.select_shipped(sql, values).fetchall() == on_duckdb.select_shipped(sql, values).fetchall()
