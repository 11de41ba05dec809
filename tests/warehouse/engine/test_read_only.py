"""`sql` reads, in every form that DuckDB has, and never writes."""

import pytest

from warehouse import UsageError
from warehouse.ask.free_sql import run_sql


@pytest.mark.parametrize(
    "sql",
    [
        "COPY runs TO 'out.csv'",
        "/* é */ copy (select 1) to 'out.csv'",
        "COPY (PIVOT runs ON method USING count(*)) TO 'out.csv'",
        "WITH saved AS (COPY (SELECT 1) TO 'out.csv') SELECT 1",
        "EXPLAIN ANALYZE COPY (SELECT 1) TO 'out.csv'",
        "EXPLAIN (ANALYZE, FORMAT json) CREATE TABLE t AS SELECT 1",
        "SELECT 1; COPY runs TO 'out.csv'",
        "CREATE TABLE t AS PIVOT runs ON method USING count(*)",
        "ATTACH 'other.duckdb'",
        "EXPORT DATABASE 'out'",
        "DELETE FROM runs",
        "DROP VIEW runs",
        "SET threads = 1",
        "PRAGMA enable_profiling",
        "CALL checkpoint()",
        "FROM enable_logging(storage := 'file', storage_path := 'logs')",
        "SELECT * FROM query('SELECT 1')",
    ],
)
def test_a_write_is_refused(session, tmp_path, monkeypatch, sql):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match="only reads"):
        run_sql(session, sql)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    "sql",
    [
        "PIVOT runs ON method USING count(*) GROUP BY gpu_model",
        "WITH r AS (SELECT method, model FROM runs) PIVOT r ON method",
        "UNPIVOT (SELECT num_gpus, seq_len FROM runs) ON num_gpus, seq_len",
        "DESCRIBE runs",
        "SUMMARIZE SELECT num_gpus FROM runs",
        "SHOW TABLES",
        "EXPLAIN FROM runs",
        "EXPLAIN ANALYZE SELECT count(*) FROM runs",
        "EXPLAIN (FORMAT json) (SELECT 1)",
        "(VALUES (1));",
        "SELECT 'COPY runs TO x' AS \"copy\" -- copy to",
        "FROM main.runs",
        'FROM "RUNS"',
        "FROM stored . runs",
    ],
)
def test_a_read_is_run(session, sql):
    assert len(run_sql(session, sql).rows)


def test_a_users_file_can_be_joined(examples, tmp_path):
    (path := tmp_path / "teams.csv").write_text("model,team\nllama3.1-70b,a\n")
    sql = "SELECT DISTINCT team FROM runs JOIN read_csv(?) USING (model)"
    assert examples.sql(sql, [str(path)]).rows() == [("a",)]


@pytest.mark.parametrize("sql", ["", "/* nothing */", "SELECT 1; SELECT 2"])
def test_it_takes_one_query(cli, sql):
    result = cli("sql", sql)
    assert (result.exit_code, result.stderr[:15]) == (2, "Give one query.")


def test_a_file_that_is_not_text_is_told(cli, tmp_path):
    (path := tmp_path / "q.sql").write_bytes("SELECT 1".encode("utf-16"))
    assert "not UTF-8" in cli("sql", "-f", path).stderr
