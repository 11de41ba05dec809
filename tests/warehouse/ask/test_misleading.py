"""Warnings of SQL that misleads."""

import pytest

from tests.support import run, write_rows
from warehouse import Warehouse
from warehouse.ask.free_sql import run_sql
from warehouse.ask.misleading import warnings_for
from warehouse.cli.docs import example_of
from warehouse.sqlfiles.definitions import views
from warehouse.sqlfiles.questions import saved_queries

PAIRS = "FROM configs AS a JOIN configs AS b ON a.model = b.model AND a.num_gpus < b.num_gpus"


@pytest.fixture(scope="module")
def session(tmp_path_factory):
    def measured(version, gpus, rate, watts, seconds):
        return run(
            framework_version=version,
            num_gpus=gpus,
            tokens_per_second=rate,
            trainer_tokens_per_second=9000,
            gpu_power_avg_watts=watts,
            runtime_seconds=seconds,
        )

    folder = tmp_path_factory.mktemp("misleading")
    rows = [
        measured("2.4.0", 1, 1000, 100, 10),
        measured("2.4.0", 1, 1200, 100, 10),
        measured("2.10.0", 4, 2000, 200, 30),
    ]
    warehouse = Warehouse(folder / "warehouse")
    warehouse.ingest(write_rows(folder / "runs.csv", [*rows, measured("2.9.0", 8, "", "", "")]))
    with warehouse.session() as session:
        yield session


# 82,000 tokens and 26,000 joules in all.
@pytest.mark.parametrize(
    ("sql", "words", "better"),
    [
        ("SELECT avg(tokens_per_joule) FROM run_metrics", "mean of ratios", [82 / 26]),
        ("SELECT mean(tokens_per_joule) FROM run_metrics", "mean of ratios", [82 / 26]),
        ("SELECT avg(job_power_watts / tokens_per_second) FROM run_metrics", "mean of ratios", [1000 / 4200]),
        ("SELECT avg(100 * (runtime_seconds / job_power_watts)) FROM run_metrics", "mean of ratios", [5]),
        ("SELECT sum(gpu_power_avg_watts) FROM runs", "one GPU", [1000]),
        (
            "WITH r AS (FROM runs) SELECT sum(gpu_power_avg_watts * runtime_seconds) FROM r",
            "one GPU",
            [26_000],
        ),
        ("SELECT tokens_per_second / gpu_power_avg_watts FROM runs WHERE num_gpus = 4", "one GPU", [2.5]),
        ("SELECT max(framework_version) FROM runs", "is text", ["2.10.0"]),
        ("SELECT framework_version AS v FROM runs ORDER BY v DESC LIMIT 2", "is text", ["2.10.0", "2.9.0"]),
        (
            "SELECT framework_version FROM configs GROUP BY 1 ORDER BY 1",
            "is text",
            ["2.4.0", "2.9.0", "2.10.0"],
        ),
        ("SELECT num_gpus FROM runs WHERE framework_version > '2.9.0'", "is text", [4]),
        (
            "SELECT count(coalesce(tokens_per_second, trainer_tokens_per_second)) FROM runs",
            "cannot stand in",
            [3],
        ),
        (
            "SELECT count(CASE WHEN tokens_per_second IS NULL THEN trainer_tokens_per_second "
            "ELSE tokens_per_second END) FROM runs",
            "cannot stand in",
            [3],
        ),
    ],
)
def test_the_better_query_gives_the_right_answer_and_no_warning(session, sql, words, better):
    (warning,) = run_sql(session, sql).notes
    assert words in warning
    answer = run_sql(session, warning.partition("Better: ")[2])
    assert ([value for (value,) in answer.rows.fetchall()], answer.notes) == (pytest.approx(better), [])


@pytest.mark.parametrize(
    ("sql", "better"),
    [
        ("SELECT gpu_model, avg(tokens_per_second) FROM runs GROUP BY ALL", "compare(axis := 'gpu_model')"),
        ("SELECT median(tokens_per_second / num_gpus) FROM run_metrics AS m", "FROM configs"),
        (
            "WITH r AS (SELECT method, tokens_per_second AS t FROM runs) SELECT avg(t) FROM r GROUP BY method",
            "'method'",
        ),
        ("SELECT avg(tokens_per_second) OVER (PARTITION BY model) FROM configs", "compare("),
    ],
)
def test_a_mean_over_mixed_configurations(session, sql, better):
    (warning,) = run_sql(session, sql).notes
    assert "mixes configurations" in warning
    assert better in warning


def test_ratios_of_pairs_get_the_geometric_mean(examples):
    with examples.session() as session:
        (warning,) = run_sql(session, f"SELECT avg(b.tokens_per_second / a.tokens_per_second) {PAIRS}").notes
    assert "exp(avg(ln(" in warning


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT config_id, avg(tokens_per_second) FROM run_metrics GROUP BY ALL",
        "SELECT num_gpus, avg(tokens_per_second) FROM runs GROUP BY ALL",
        "SELECT avg(tokens_per_second) FROM runs WHERE num_gpus = 1",
        "SELECT avg(tokens_per_second) FILTER (WHERE num_gpus = 1) FROM runs",
        "SELECT max(tokens_per_second), avg(num_gpus), avg(runtime_seconds / 60) FROM runs",
        f"SELECT exp(avg(ln(b.tokens_per_second / a.tokens_per_second))) {PAIRS}",
        "SELECT avg(tokens_per_second) FROM (VALUES (1), (2)) AS mine (tokens_per_second)",
        "SELECT sum(gpu_power_avg_watts * num_gpus), avg(gpu_power_avg_watts) FROM runs",
        "SELECT sum(gpu_power_avg_watts * runtime_seconds) / sum(runtime_seconds) FROM runs",
        "SELECT tokens_per_second_per_gpu / gpu_power_avg_watts FROM run_metrics",
        "SELECT framework_version FROM configs WHERE framework_version = '2.4.0' ORDER BY version_key, 1",
        "SELECT max(framework_version) FROM run_metrics GROUP BY config_id",
        "SELECT trainer_tokens_per_second / tokens_per_second, coalesce(trainer_tokens_per_second, 0) FROM runs",
        "SUMMARIZE SELECT framework_version FROM runs",
    ],
)
def test_correct_sql_gets_no_warning(session, sql):
    assert run_sql(session, sql).notes == []


@pytest.mark.slow
def test_no_view_or_question_gets_one(examples):
    with examples.session() as session:
        found = {name: warnings_for(session, view.sql) for name, view in views().items()}
        for name, query in saved_queries().items():
            found[f"{name}()"] = warnings_for(
                session, query.typed(query.answer_sql), query.bind(example_of(query))
            )
    assert {name: each[0][:200] for name, each in found.items() if each} == {}


@pytest.mark.slow
def test_they_go_to_standard_error_and_can_be_switched_off(load, cli, warehouse, monkeypatch, caplog):
    load([run(gpu_power_avg_watts=100, num_gpus=2)])
    sql = "SELECT sum(gpu_power_avg_watts) AS w FROM runs"
    result = cli("sql", sql, "--format", "csv", "--dialect", "bigquery")
    assert (result.exit_code, result.stdout, result.stderr[:8]) == (0, "w\n100.0\n", "Warning:")
    assert cli("sql", sql, "--no-warn").stderr == ""
    monkeypatch.setenv("TUNEHOUSE_WARN", "0")
    assert cli("sql", sql).stderr == ""
    warehouse.sql(sql, warn=False)
    assert caplog.text == ""
    warehouse.sql(sql)
    assert "one GPU" in caplog.text
