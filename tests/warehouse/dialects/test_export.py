"""`export`. Its statements for Spark are run in tests/warehouse/dialects/spark."""

import duckdb
import polars as pl
import pytest
import sqlglot

from tests.support import run

pytestmark = pytest.mark.slow


def test_plain_duckdb_gets_the_same_views_from_the_statements(examples, tmp_path):
    done = examples.export(tmp_path / "it's [out]")
    connection = duckdb.connect()
    connection.execute((done.folder / "views.sql").read_text())
    for view, count in done.rows.items():
        written = pl.read_parquet(done.folder / "views" / f"{view}.parquet", glob=False)
        computed = connection.sql(f"FROM {view}")
        assert (computed.columns, len(computed), len(written)) == (written.columns, count, count)
    fastest = connection.sql(
        "SELECT max(tokens_per_second) FROM configs WHERE model = 'granite-3.1-8b-instruct'"
    )
    assert fastest.fetchall() == [(42141.452494,)]


@pytest.mark.parametrize("dialect", ["spark", "trino", "bigquery"])
def test_each_dialect_has_a_statement_for_every_view(examples, tmp_path, dialect):
    done = examples.export(tmp_path, dialect)
    script = (tmp_path / "views.sql").read_text()
    made = {each.this.name for each in sqlglot.parse(script, dialect) if isinstance(each, sqlglot.exp.Create)}
    assert made >= set(done.rows)
    assert "runs" not in done.not_translated
    assert all((tmp_path / "views" / f"{name}.parquet").exists() for name in done.not_translated)
    assert ("No test runs" in script) == (dialect != "spark")
    # Trino's own median is approximate.
    assert "APPROX" not in script
    assert ("configs" in done.not_translated) == (dialect != "spark"), "each engine reads JSON in its own way"
    examples.export(tmp_path)


def test_it_replaces_only_an_export(load, cli, warehouse, tmp_path):
    assert cli("export", tmp_path / "out").exit_code == 0
    load([run()])
    assert cli("export", tmp_path / "out").exit_code == 0
    assert len(pl.read_parquet(tmp_path / "out/views/runs.parquet")) == 1
    (tmp_path / "out/views/team_costs.parquet").write_text("mine")
    assert cli("export", tmp_path / "out").exit_code == 2
    (mine := tmp_path / "views.sql").write_text("mine")
    assert [cli("export", folder).exit_code for folder in (tmp_path, mine, warehouse.path / "x")] == [2, 2, 2]
    assert mine.read_text() == "mine"
